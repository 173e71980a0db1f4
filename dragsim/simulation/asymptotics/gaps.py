"""The gap between two laws, by Neyman's smooth test, and the verdict that its course gives.

With u = F(value), let θⱼ be the mean of the j-th orthonormal Legendre polynomial of u. If F is
right, R·Σθⱼ² over j = 1 to 4 is χ² with 4 degrees of freedom. The gap is √max(Σθⱼ² − 4/R, 0).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import chdtri, ndtri

from dragsim.arrays import Floats, frozen
from dragsim.simulation.asymptotics.verdicts import (
    AGREES,
    DISAGREES,
    LEAST_ESTIMATES,
    UNDETERMINED,
    Check,
    by_chance,
)

DEGREE = 4
NOT_CLOSING = 0.7  # of the gap at an n that is `_SPAN` times smaller; 1/√n would leave 0.25
_SPAN = 16
_CHANCE = 0.001  # that a true law's gap is called real


def legendre_terms(u: Floats) -> Floats:
    """Return the four polynomials, along a new first axis. For uniform u, each has variance 1."""
    x = 2 * u - 1
    x2 = x * x
    return np.array(
        [
            math.sqrt(3) * x,
            math.sqrt(5) * (3 * x2 - 1) / 2,
            math.sqrt(7) * (5 * x2 - 3) * x / 2,
            math.sqrt(9) * ((35 * x2 - 30) * x2 + 3) / 8,
        ]
    )


@dataclass(frozen=True)
class Distance:
    """The θⱼ of one comparison, or in rows those of several, and their variance by chance."""

    thetas: Floats = field(default_factory=lambda: np.full(DEGREE, np.nan))
    own: Any = np.nan  # 1/R
    shared: Any = 0.0  # 1/R′, of a claim's draws, which serve at every n
    # A bootstrap's law may also vary from sample to sample. That adds to the squared gap.
    varying: float = 0.0
    varying_se: float = 0.0

    @classmethod
    def of(cls, u: Floats, shared: float = 0.0) -> "Distance":
        """Measure how far some values are from uniform ones."""
        if len(u) < LEAST_ESTIMATES:
            return cls()
        return cls(legendre_terms(u).mean(axis=1), 1 / len(u), shared)

    @classmethod
    def together(cls, several: Sequence["Distance"]) -> "Distance":
        """Join comparisons, among which the chance of a false alarm is divided."""
        thetas, own, shared = ([getattr(one, key) for one in several] for key in _JOINED)
        return cls(np.array(thetas), np.array(own), np.array(shared))

    @property
    def chi_squared(self) -> Floats:
        """Σθⱼ² over their variance, for each comparison."""
        return np.asarray(np.sum(self.thetas**2, axis=-1) / (self.own + self.shared))

    @property
    def chance(self) -> float:
        """The variance of a θⱼ in the comparison that is farthest off."""
        return float(np.ravel(self.own + self.shared)[np.argmax(self.chi_squared)])

    @property
    def gap(self) -> float:
        """√max(Σθⱼ² − 4/R, 0), in that comparison."""
        squares = (self.chi_squared.max() - DEGREE) * self.chance + self.varying
        return float(np.sqrt(np.maximum(squares, 0)))

    @property
    def _critical(self) -> float:
        return float(chdtri(DEGREE, _CHANCE / self.chi_squared.size))

    @property
    def is_chance(self) -> bool:
        """Whether the right law would give so much, once in a thousand runs or more."""
        is_steady = self.varying <= -ndtri(_CHANCE / 2) * self.varying_se
        return bool(self.chi_squared.max() <= self._critical and is_steady)

    @property
    def by_chance(self) -> float:
        """The largest gap that counts as chance."""
        return math.sqrt((self._critical - DEGREE) * self.chance)

    def averaged(self, other: "Distance") -> "Distance":
        """Return the mean θⱼ of two sizes."""
        own = (self.own + other.own) / 4
        return replace(self, thetas=(self.thetas + other.thetas) / 2, own=own)


_JOINED = ("thetas", "own", "shared")


def earlier_size(n: Floats, known: Sequence[int]) -> tuple[int, float]:
    """Return the size with which the largest is compared, and the share that is not closing."""
    earlier = max([k for k in known if n[k] <= n[-1] / _SPAN], default=known[0])
    return earlier, NOT_CLOSING ** min(math.log(n[-1] / n[earlier], _SPAN), 1)


def law_check(
    subject: str, n: Floats, distances: Sequence[Distance], *, over_two_sizes: bool = True
) -> Check:
    """Judge the gaps over n. One that is real refutes a limit only if it is not closing."""
    gaps = frozen([one.gap for one in distances])
    rate, rate_se = _gap_rate(n, distances)

    def found(verdict: str, reason: str) -> Check:
        verb = "is undetermined" if verdict == UNDETERMINED else verdict
        return Check(verdict, gaps, f"{subject} {verb}: {reason}.", rate, rate_se)

    *_, before, last = distances
    at_last = f"at n = {n[-1]:,.0f}"
    if np.isnan(gaps[-1]):
        return found(UNDETERMINED, f"{at_last} the values were too few, or never varied")
    if last.is_chance:
        if over_two_sizes and not np.isnan(gaps[-2]) and not last.averaged(before).is_chance:
            return found(
                UNDETERMINED,
                f"{at_last} the gap is within chance, but pooled with that at n = {n[-2]:,.0f} it "
                "is not. Larger n would tell whether it closes, and more replications whether it "
                "is real",
            )
        return found(
            AGREES, f"{at_last} the gap is within chance, which can give {last.by_chance:.2f}"
        )

    known = np.flatnonzero(~np.isnan(gaps[:-1])).tolist()
    if not known:
        reason = f"the gap is {gaps[-1]:.2f} {at_last}, and no smaller n shows if it is closing"
        return found(UNDETERMINED, reason)
    earlier, share = earlier_size(n, known)
    course = f"the gap is {gaps[earlier]:.2f} at n = {n[earlier]:,.0f} and {gaps[-1]:.2f} {at_last}"
    if gaps[-1] > share * gaps[earlier]:
        return found(DISAGREES, f"{course}, so it is not closing. Larger n could still change this")
    is_clearly_closing = rate > by_chance(rate_se)
    trend = f"closing like n^{-rate:.2f}" if is_clearly_closing else "may be closing"
    return found(UNDETERMINED, f"{course}, and {trend}. Larger n would tell if it goes to 0")


def _gap_rate(n: Floats, distances: Sequence[Distance]) -> tuple[float, float]:
    """Return minus the slope of the log gap in log n, over the gaps that are beyond chance."""
    real = [k for k, one in enumerate(distances) if one.gap > 0 and not one.is_chance]
    if len(real) < 2:
        return np.nan, np.nan
    gaps, chance, varying_se = np.transpose(
        [(distances[k].gap, distances[k].chance, distances[k].varying_se) for k in real]
    )
    weights = 1 / (chance / gaps**2 + (varying_se / (2 * gaps**2)) ** 2)  # 1/Var(log gap)
    x = np.log(n[real]) - np.average(np.log(n[real]), weights=weights)
    squares = weights @ x**2
    return float(-(weights * x) @ np.log(gaps) / squares), float(squares**-0.5)
