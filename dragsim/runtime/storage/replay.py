"""Check outputs that came from a store or a worker, by running some of them again here.

No reading of Python code can see all that a function depends on. An experiment can.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

TOLERANCE = 1e-9  # relative; another processor may sum in another order
Part = TypeVar("Part")


class Differing(NamedTuple):
    """The parts of a result that came out otherwise here, by their names."""

    changed: list[str]  # they come out alike twice here, so other code made the given ones
    unrepeatable: list[str]


def differing(given: Mapping[str, Part], run: Callable[[], Mapping[str, Part]]) -> Differing:
    """Compare some outputs with a run in this process; if any differ, compare two such runs."""
    first = run()
    names = [name for name in given if not alike(given[name], first[name])]
    second = run() if names else {}
    repeatable = [name for name in names if alike(first[name], second[name])]
    return Differing(repeatable, [name for name in names if name not in repeatable])


def alike(first: Any, second: Any) -> bool:
    """Compare numbers, or dicts of them, within the tolerance. Text is not compared."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(alike(first[k], second[k]) for k in first)
    if isinstance(first, str) and isinstance(second, str):  # a message may hold an address
        return True
    if np.shape(first) != np.shape(second):
        return False
    return bool(np.allclose(first, second, rtol=TOLERANCE, atol=0, equal_nan=True))
