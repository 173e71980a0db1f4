"""One method's interval as a function of Z: its coverage and length, at each b and over all b.

At r = 1 the interval is centre(Z) ± half-width(Z), and is to cover b. Otherwise its centre has the
error r·(centre(Z) − b) + σ·ε, where ε is standard normal and σ² = v·(1 − r²).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from dragsim.arrays import Floats, Indices
from dragsim.runtime.errors import InputValueError
from dragsim.theory.limit import quadrature
from dragsim.theory.limit.exact_moments import around_knots, turns
from dragsim.theory.limit.intervals.level_sets import LevelSets
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.risk.criteria import Peak, supremum
from dragsim.theory.limit.rules.piecewise import Piecewise

IntervalChoice = str | Callable[[Floats, float], Any]
_ROUNDING = 1e-14  # an end this close to the target covers it
_MOST_DOUBLINGS = 10


@dataclass(frozen=True)
class Band:
    """An interval of `coverage`, with the normal quantile z, and `factor` times its half-width."""

    law: Law
    interval: IntervalChoice
    z: float
    factor: float = 1.0

    def centre(self, estimate: Floats) -> Floats:
        """Return the predictor m(Z), or the middle of the bags' quantiles."""
        if self.interval == "percentile":
            return sum(self._quantiles(estimate), np.zeros(1)) / 2
        return self.law.predict(estimate)

    def half_width(self, estimate: Floats) -> Floats:
        """Return z·√(v·(1 − r²) + v·r²·slope²), for the slope that the interval takes m to have."""
        law = self.law
        if callable(self.interval):
            return self.factor * _own_half_width(self.interval, estimate, law.c)
        if self.interval == "percentile":
            low, high = self._quantiles(estimate)
            return self.factor * np.abs(high - low) / 2
        if self.interval == "smoothed":
            slope = law.g.smoothed_slope(estimate, law.s)
        elif self.interval == "naive":  # as if the chosen model had been fixed in advance
            slope = 1.0 * (law.g(estimate) != 0)
        else:
            slope = np.ones_like(estimate)
        se = np.hypot(math.sqrt(law.untouched), law.sd * law.corr * slope)
        return np.asarray(self.factor * self.z * se)

    def _quantiles(self, estimate: Floats) -> list[Floats]:
        return [self.law.g(estimate + side * self.z * self.law.s) for side in (-1, 1)]

    def length(self, b: Floats) -> Floats:
        """Return the mean length at each b."""
        law = self.law
        if self.interval == "fixed":
            return 2 * self.half_width(b)
        cuts = turns(law)
        if self.interval == "percentile":
            cuts = around_knots(law, self.z * law.s * np.array([-1, 1]))
        return 2 * quadrature.mean(self.half_width, b, law.sd, cuts)

    def coverage(self, b: Floats) -> Floats:
        """Return the chance that the interval covers, at each b."""
        if self.law.untouched:
            return self._coverage_of_another(b)
        chances = np.empty(b.size)
        for group in quadrature.neighbourhoods(b, self.law.sd):
            chances[group] = self._coverage_of_b(b[group])
        return chances

    def _coverage_of_b(self, b: Floats) -> Floats:
        """Return 1 − P(the lower end is too high) − P(the upper end is too low)."""
        if self.interval == "percentile":
            _check_monotone(self.law, b)

        def end(side: int) -> LevelSets:
            return LevelSets(lambda Z: self.centre(Z) + side * self.half_width(Z), self.law, b)

        target = self.law.g.target(b)
        slack = _ROUNDING * np.maximum(1, np.abs(target))
        too_high = end(-1).chance(np.greater, target + slack, b)
        too_low = end(+1).chance(np.less, target - slack, b)
        return np.maximum(1 - too_high - too_low, 0)

    def _coverage_of_another(self, b: Floats) -> Floats:
        """Return E[Φ((h − e)/σ) − Φ((−h − e)/σ)], with the half-width h and e = r·(m(Z) − b)."""
        law = self.law
        sigma = math.sqrt(law.untouched)

        def given(estimate: Floats, positions: Indices) -> Floats:
            e = law.corr * (self.centre(estimate) - b[positions, None, None])
            h = self.half_width(estimate)
            return np.asarray(ndtr((h - e) / sigma) - ndtr((-h - e) / sigma))

        return quadrature.mean_of_each(given, b, law.sd, turns(law))

    def least(self) -> Peak:
        """Return the least coverage over all b, and where it is reached or approached."""
        is_even = isinstance(self.law.g, Piecewise) and not callable(self.interval)
        # At r = 1 the coverage jumps, as beside b = 0, so the scan is finer.
        step = 0.25 if self.law.untouched else 0.05
        found = supremum(self.law, lambda b: -self.coverage(b), is_even=is_even, step=step)
        return Peak(max(-found.value, 0.0), found.b)

    def calibrated(self, level: float) -> "Band | None":
        """Return the band whose least coverage is `level`, if any factor gives one."""
        from scipy.optimize import brentq

        gaps: dict[float, float] = {}

        def gap(factor: float) -> float:
            if factor not in gaps:
                gaps[factor] = replace(self, factor=factor).least().value - level
            return gaps[factor]

        if abs(gap(1.0)) < 1e-11:
            return self
        step = 2.0 if gap(1.0) < 0 else 0.5
        for factor in step ** np.arange(1.0, _MOST_DOUBLINGS + 1):
            if gap(factor) * gap(1.0) <= 0:
                brentq(gap, factor / step, factor, xtol=1e-9)
                # The least coverage may jump past the level, so the root alone might not hold it.
                return replace(self, factor=float(min(k for k in gaps if gaps[k] >= -1e-10)))
        return None


def _own_half_width(function: Callable[[Floats, float], Any], estimate: Floats, c: float) -> Floats:
    flat = estimate.ravel()
    try:
        with np.errstate(all="ignore"):
            widths = np.broadcast_to(np.asarray(function(flat.copy(), c), float), flat.shape)
    except Exception as error:  # the user's code can raise anything
        raise InputValueError(
            "interval",
            f"interval must map an array z and a number c to a half-width for each z, but gave "
            f"{type(error).__name__}: {error}",
        ) from error
    is_bad = ~(np.isfinite(widths) & (widths >= 0))
    if is_bad.any():
        first = np.argmin(np.where(is_bad, np.abs(flat), np.inf))
        raise InputValueError(
            "interval",
            f"interval must give a half-width that is finite and not negative, not "
            f"{widths[first]:.4g} at z = {flat[first]:.4g}",
        )
    return widths.reshape(estimate.shape)


def _check_monotone(law: Law, b: Floats) -> None:
    """Refuse a rule for which the bags' quantiles are not the rule's values at theirs."""
    scanned = LevelSets(law.g, replace(law, v=law.v + law.tau, tau=0.0), b)
    if not (scanned.never_falls() or scanned.never_falls(sign=-1)):
        message = "interval percentile needs a monotone rule, and this one both rises and falls"
        raise InputValueError("interval", message)
