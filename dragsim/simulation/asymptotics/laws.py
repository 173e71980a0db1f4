"""The gap between the scaled errors' law and another, by Neyman's smooth test.

With u = F(error), let θⱼ be the mean of the j-th orthonormal Legendre polynomial of u. If F is
right, R·Σθⱼ² over j = 1 to 4 is χ² with 4 degrees of freedom. The gap is √max(Σθⱼ² − 4/R, 0).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtri, ndtr, ndtri

from dragsim.arrays import Floats, frozen
from dragsim.simulation.asymptotics.verdicts import (
    AGREES,
    DISAGREES,
    LEAST_ESTIMATES,
    ROUNDING,
    UNDETERMINED,
    Check,
)

_DEGREE = 4
_CHANCE = 0.001  # that a true law's gap is called real
_NOT_CLOSING = 0.7  # of the gap at an n that is `_SPAN` times smaller; 1/√n would leave 0.25
_SPAN = 16


class Distance(NamedTuple):
    """Σθⱼ², and the variance that each θⱼ has by chance."""

    squares: float = np.nan
    chance: float = np.nan

    @property
    def gap(self) -> float:
        """√max(Σθⱼ² − 4/R, 0)."""
        return float(np.sqrt(np.maximum(self.squares - _DEGREE * self.chance, 0)))

    @property
    def is_chance(self) -> bool:
        """Whether the right law would give so much, once in a thousand runs or more."""
        return bool(self.squares <= chdtri(_DEGREE, _CHANCE) * self.chance)


def _thetas(u: Floats) -> Floats:
    norms = np.sqrt(2 * np.arange(_DEGREE + 1) + 1)
    return np.asarray(legvander(2 * u - 1, _DEGREE).mean(axis=0) * norms)[1:]


def _rounding(x: Floats) -> Floats:
    """Return how far each value may be from an atom that it stands for."""
    return np.asarray(ROUNDING * (np.abs(x) + np.quantile(np.abs(x), 0.99)) + 1e-300)


def distance_of_samples(x: Floats, draws: Floats, rng: np.random.Generator) -> Distance:
    """Take u from the pooled ranks, with ties broken at random, and compare the two means."""
    if min(len(x), len(draws)) < LEAST_ESTIMATES:
        return Distance()
    pooled = np.concatenate([x, draws])
    order = np.lexsort(
        (rng.random(len(pooled)), pooled + _rounding(pooled) * rng.random(len(pooled)))
    )
    u = np.empty(len(pooled))
    u[order] = (np.arange(len(pooled)) + 0.5) / len(pooled)
    thetas = _thetas(u[: len(x)]) - _thetas(u[len(x) :])
    return Distance(float(thetas @ thetas), 1 / len(x) + 1 / len(draws))


@dataclass(frozen=True, eq=False)
class ClaimedLaw:
    """A distribution function, or sorted draws that stand for it."""

    function: Callable[[Floats], Floats] | None = None
    draws: Floats | None = None

    def cdf(self, x: Floats) -> Floats:
        """Return P(X ≤ x)."""
        if self.function is not None:
            return self.function(x)
        assert self.draws is not None
        return np.searchsorted(self.draws, x, side="right") / len(self.draws)

    def quantiles(self, shares: Floats) -> Floats:
        """Invert the distribution function by bisection on asinh(x), which spans every scale."""
        low, high = np.full((2, len(shares)), [[-60.0], [60.0]])
        for _ in range(40):
            middle = (low + high) / 2
            is_below = self.cdf(1e-9 * np.sinh(middle)) < shares
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return np.asarray(1e-9 * np.sinh(high))

    def held_against(
        self, x: Floats, level: float, rng: np.random.Generator
    ) -> tuple[Distance, float]:
        """Return the distance, and how often x lies in this law's central interval."""
        if len(x) < LEAST_ESTIMATES:
            return Distance(), np.nan
        below, above = self.cdf(x - _rounding(x)), self.cdf(x + _rounding(x))
        covers = float(np.mean((above >= (1 - level) / 2) & (below <= (1 + level) / 2)))
        if self.draws is not None:
            return distance_of_samples(x, self.draws, rng), covers
        thetas = _thetas(below + rng.random(len(x)) * (above - below))  # an atom is spread out
        return Distance(float(thetas @ thetas), 1 / len(x)), covers


def nearest_normal(x: Floats) -> tuple[float, float]:
    """Return a centre and a scale from quantiles; if most values are equal, the sd as the scale."""
    low, centre, high = np.quantile(x, [0.1, 0.5, 0.9])
    scale = (high - low) / (2 * ndtri(0.9))
    return float(centre), float(scale if scale > ROUNDING * abs(centre) else x.std())


def distance_from_normal(x: Floats) -> Distance:
    """Return the distance from the nearest normal law. Errors that never vary have none."""
    if len(x) < LEAST_ESTIMATES or np.ptp(x) <= ROUNDING * np.abs(x).max():
        return Distance()
    centre, scale = nearest_normal(x)
    thetas = _thetas(ndtr((x - centre) / scale))
    return Distance(float(thetas @ thetas), 1 / len(x))


def law_check(subject: str, n: Floats, distances: list[Distance]) -> Check:
    """Judge the gaps over n. One that is real refutes a limit only if it is not closing."""
    gaps = frozen([one.gap for one in distances])
    last = f"n = {n[-1]:,.0f}"
    if np.isnan(gaps[-1]):
        reason = "the estimates were too few, or never varied"
        return Check(UNDETERMINED, gaps, f"{subject} is undetermined: at {last} {reason}.")
    if distances[-1].is_chance:
        most = math.sqrt((chdtri(_DEGREE, _CHANCE) - _DEGREE) * distances[-1].chance)
        reason = f"at {last} the gap is within chance, which can give {most:.2f}"
        return Check(AGREES, gaps, f"{subject} agrees: {reason}.")

    known = np.flatnonzero(~np.isnan(gaps[:-1]))
    if not len(known):
        reason = f"the gap is {gaps[-1]:.2f} at {last}, and no smaller n shows if it is closing"
        return Check(UNDETERMINED, gaps, f"{subject} is undetermined: {reason}.")
    earlier = max([k for k in known if n[k] <= n[-1] / _SPAN], default=known[0])
    share = _NOT_CLOSING ** min(math.log(n[-1] / n[earlier], _SPAN), 1)
    course = f"the gap is {gaps[earlier]:.2f} at n = {n[earlier]:,.0f} and {gaps[-1]:.2f} at {last}"
    if gaps[-1] > share * gaps[earlier]:
        sentence = f"{course}, so it is not closing. Larger n could still change this"
        return Check(DISAGREES, gaps, f"{subject} disagrees: {sentence}.")
    settle = f"Sizes such as {4 * n[-1]:,.0f} and {16 * n[-1]:,.0f} would tell"
    return Check(UNDETERMINED, gaps, f"{subject} is undetermined: {course}, and closing. {settle}.")
