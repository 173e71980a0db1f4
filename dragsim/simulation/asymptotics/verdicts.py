"""What a check of a claim finds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.report.difference import CLEAR

AGREES: Final = "agrees"
DISAGREES: Final = "disagrees"
UNDETERMINED: Final = "undetermined"
LEAST_ESTIMATES = 30  # at each n, for any rate or gap
ROUNDING = 1e-9  # values that differ by less than this share of their size are the same


@dataclass(frozen=True, eq=False)
class Check:
    """A verdict, what it rests on at each n, and a sentence that says both. See `Asymptotics`."""

    verdict: str
    gap: Floats
    sentence: str
    gap_rate: float = np.nan
    gap_rate_se: float = np.nan
    coverage: Floats | None = None
    coverage_se: Floats | None = None
    percentile_coverage: Floats | None = None
    percentile_coverage_se: Floats | None = None
    rejection: Mapping[float, Floats] | None = None
    rejection_se: Mapping[float, Floats] | None = None


def shares(indicators: list[Floats]) -> tuple[Floats, Floats]:
    """Return the share of ones at each n, and its binomial error. NaN is left out."""
    counts = np.array([np.sum(~np.isnan(one)) for one in indicators])
    counts = np.where(counts < LEAST_ESTIMATES, np.nan, counts)
    share = np.array([np.nansum(one) for one in indicators]) / counts
    return frozen(share), frozen(np.sqrt(share * (1 - share) / counts))


def by_chance(se: float) -> float:
    """Return how far from 0 an estimate with this error may lie, by chance or by rounding."""
    return CLEAR * se + ROUNDING


def is_within_chance(value: float, se: float) -> bool:
    """Tell an estimate that cannot be told from 0."""
    return abs(value) <= by_chance(se)


def sizes_in_words(n: Floats) -> str:
    """Return "n = 400 to 6,400"."""
    return f"n = {n[0]:,.0f} to {n[-1]:,.0f}"
