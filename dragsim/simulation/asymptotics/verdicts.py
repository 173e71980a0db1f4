"""What a check of a claim finds."""

from dataclasses import dataclass
from typing import Final

from dragsim.arrays import Floats

AGREES: Final = "agrees"
DISAGREES: Final = "disagrees"
UNDETERMINED: Final = "undetermined"
LEAST_ESTIMATES = 30  # at each n, for any rate or gap


@dataclass(frozen=True, eq=False)
class Check:
    """A verdict, what it rests on at each n, and a sentence that says both."""

    verdict: str
    gap: Floats
    sentence: str
    coverage: Floats | None = None  # of the interval that a claimed limit gives
    coverage_se: Floats | None = None


def sizes_in_words(n: Floats) -> str:
    """Return "n = 400 to 6,400"."""
    return f"n = {n[0]:,.0f} to {n[-1]:,.0f}"
