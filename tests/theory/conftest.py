"""The built-in rules as a user would write them, which are the tests' independent twins."""

import numpy as np
import pytest


def hard(z, c):
    return np.where(np.abs(z) > c, z, 0)


def soft(z, c):
    return np.sign(z) * np.maximum(np.abs(z) - c, 0)


def scad(z, c, a=3.7):
    middle = ((a - 1) * z - np.sign(z) * a * c) / (a - 2)
    return np.select([np.abs(z) <= 2 * c, np.abs(z) <= a * c], [soft(z, c), middle], z)


@pytest.fixture(scope="session")
def twins():
    return {"hard": hard, "soft": soft, "scad": scad}


@pytest.fixture(scope="session")
def lopsided():
    """A rule that is neither odd nor monotone, with a jump away from 0 and ±c."""
    return lambda z, c: np.where(z > c + 0.3, z, np.where(z < 0, np.sin(2 * z) + z / 2, 0))
