"""What a check of a claim finds."""

from dataclasses import dataclass
from typing import Final

from dragsim.arrays import Floats
from dragsim.report.difference import CLEAR

AGREES: Final = "agrees"
DISAGREES: Final = "disagrees"
UNDETERMINED: Final = "undetermined"
LEAST_ESTIMATES = 30  # at each n, for any rate or gap
ROUNDING = 1e-9  # values that differ by less than this share of their size are the same


@dataclass(frozen=True, eq=False)
class Check:
    """A verdict, what it rests on at each n, and a sentence that says both."""

    verdict: str
    gap: Floats
    sentence: str
    coverage: Floats | None = None  # of the interval that a claimed limit gives
    coverage_se: Floats | None = None


def by_chance(se: float) -> float:
    """Return how far from 0 an estimate with this error may lie, by chance or by rounding."""
    return CLEAR * se + ROUNDING


def is_within_chance(value: float, se: float) -> bool:
    """Tell an estimate that cannot be told from 0."""
    return abs(value) <= by_chance(se)


def sizes_in_words(n: Floats) -> str:
    """Return "n = 400 to 6,400"."""
    return f"n = {n[0]:,.0f} to {n[-1]:,.0f}"
