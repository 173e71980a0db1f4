"""A law that values are held against, and where each value lies in it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from dragsim.arrays import Floats, Mask
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.isolation import quiet
from dragsim.simulation.asymptotics.gaps import Distance
from dragsim.simulation.asymptotics.verdicts import LEAST_ESTIMATES, ROUNDING

_SIGN = np.int64(-(2**63))


def rounding_of(estimates: Floats) -> Floats:
    """Return how far estimates may be off by rounding, in single precision if they all fit that."""
    known = estimates[~np.isnan(estimates)]
    with np.errstate(over="ignore"):
        is_single = (known.astype(np.float32) == known).all() and (known % 1).any()
    return np.asarray(
        (4 * np.finfo(np.float32).eps.item() if is_single else 1e-13) * np.abs(estimates)
    )


class Values(NamedTuple):
    """One number from each replication, or NaN, and how far it may be from an atom by rounding."""

    x: Floats
    rounding: Floats | float = 0.0

    @property
    def known(self) -> Floats:
        """Those that are not NaN."""
        return self.x[~np.isnan(self.x)]

    def times(self, factor: float) -> "Values":
        """Return them on another scale."""
        return Values(factor * self.x, factor * self.rounding)

    def ends(self) -> tuple[Floats, Floats]:
        """Return the least and the greatest number that each may stand for."""
        sizes = np.abs(self.x[np.isfinite(self.x)])
        usual = np.mean(np.minimum(sizes, 10 * np.median(sizes) or np.inf)) if len(sizes) else 0.0
        margin = self.rounding + ROUNDING * (np.nan_to_num(np.abs(self.x), posinf=0) + usual)
        return self.x - margin - 1e-300, self.x + margin + 1e-300


class Places(NamedTuple):
    """For each value x, P(X < x) and P(X ≤ x) under a law. They differ at an atom."""

    below: Floats
    above: Floats
    shared: float = 0.0  # 1/R′, if the law is that of R′ draws

    def uniform(self, rng: np.random.Generator) -> Floats:
        """Return u, with an atom spread at random. If the law is right, u is uniform."""
        return self.below + rng.random(self.below.shape) * (self.above - self.below)

    def distance(self, rng: np.random.Generator) -> Distance:
        """Return how far the values are from the law."""
        u = self.uniform(rng)
        return Distance.of(u[~np.isnan(u)], self.shared)

    def covered(self, level: float) -> Floats:
        """Return 1 for a value within the law's central interval, and otherwise 0."""
        return self.where_known((self.above >= (1 - level) / 2) & (self.below <= (1 + level) / 2))

    def p_values(self, tail: str) -> Floats:
        """Return the chance of a value at least as extreme."""
        both = np.minimum(2 * np.minimum(self.above, 1 - self.below), 1)
        return np.asarray({"upper": 1 - self.below, "lower": self.above, "both": both}[tail])

    def where_known(self, holds: Mask) -> Floats:
        """Return 1 or 0, and NaN where there is no value."""
        return np.where(np.isnan(self.below), np.nan, holds)


@dataclass(frozen=True, eq=False)
class ClaimedLaw:
    """A distribution function, or sorted draws that stand for it."""

    function: Callable[[Floats], Floats] | None = None
    draws: Floats | None = None

    def cdf(self, x: Floats) -> Floats:
        """Return P(X ≤ x)."""
        if self.draws is not None:
            return np.searchsorted(self.draws, x, side="right") / len(self.draws)
        assert self.function is not None
        with quiet(), np.errstate(all="ignore"):  # far in a tail, Gumbel's overflows to the right 0
            shares = np.asarray(self.function(x), dtype=float)
        if shares.shape == x.shape and np.isnan(shares).any():
            where = x[np.isnan(shares)][0]
            message = f"limit's cdf is NaN at {where:g}, and must rise from 0 to 1"
            raise InputValueError("limit", f"{message}: check its parameters, or give draws")
        return shares

    def places(self, values: Values) -> Places:
        """Return where some values lie. Among R′ draws, a value has one of R′ + 1 ranks."""
        known = ~np.isnan(values.x)
        below, above = np.full((2, *known.shape), np.nan)
        low, high = values.ends()
        if known.any():
            below[known], above[known] = self.cdf(low[known]), self.cdf(high[known])
        if self.draws is None:
            return Places(below, above)
        R = len(self.draws)
        return Places(below * R / (R + 1), (above * R + 1) / (R + 1), 1 / R)

    def quantiles(self, shares: Floats) -> Floats:
        """Invert the distribution function by bisection on the floats in their order."""
        ends = np.array([-2.0, 2.0])
        while ends[1] < 1e150 and not np.array_equal(self.cdf(ends) >= shares[[0, -1]], [0, 1]):
            ends *= min(ends[1], 1e4)
        low, high = (np.full(len(shares), end) for end in _in_order(ends.view(np.int64)))
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            is_below = self.cdf(_in_order(middle).view(np.float64)) < shares
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return np.asarray(_in_order(high).view(np.float64))


def _in_order(bits: np.ndarray) -> np.ndarray:
    """Turn the bits of floats into whole numbers of the same order, or back."""
    return np.where(bits < 0, _SIGN - bits, bits)


def _normal_cdf(centre: float, scale: float, x: Floats) -> Floats:
    return np.asarray(ndtr((x - centre) / scale))


def normal_law(centre: float, scale: float) -> ClaimedLaw:
    """Return N(centre, scale²), which may be a single atom."""
    if not scale:
        return ClaimedLaw(functools.partial(np.less_equal, centre))
    return ClaimedLaw(functools.partial(_normal_cdf, centre, scale))


UNIFORM = ClaimedLaw(functools.partial(np.clip, a_min=0, a_max=1))


def centre_and_scale(x: Floats) -> tuple[float, float]:
    """Return those of the nearest normal law, by quantiles; if most values are equal, their sd."""
    low, centre, high = np.quantile(x, [0.1, 0.5, 0.9])
    scale = (high - low) / (2 * ndtri(0.9))
    if scale <= ROUNDING * abs(centre):
        unit = np.abs(x).max() or 1
        scale = unit * np.std(x / unit)
    return float(centre), float(scale)


def nearest_normal(x: Floats) -> ClaimedLaw | None:
    """Return that law. Values that are few, or never vary, have none."""
    if len(x) < LEAST_ESTIMATES or np.ptp(x) <= ROUNDING * np.abs(x).max():
        return None
    return normal_law(*centre_and_scale(x))
