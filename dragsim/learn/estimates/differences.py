"""The difference between two groups' means, shares or quantiles."""

import math
from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats
from dragsim.learn.estimates.correction import Control, Correction, Plain
from dragsim.learn.estimates.estimate import (
    Caution,
    Estimate,
    Gain,
    Interval,
    no_interval,
    t_quantile,
    two_sided,
)


@dataclass(frozen=True)
class Errors:
    """The units' influences on one estimate. A quantile has a row for each of some thresholds."""

    plain: Plain
    control: Control | None
    correction: Correction
    thresholds: int = 1

    def standardised(self, *, corrected: bool) -> Floats:
        """Return one influence for each unit, over the standard error."""
        u, se = self.plain.u, np.sqrt(self.plain.variance)
        if corrected and self.control is not None:
            u, se = u - self.correction.weight * self.control.d, self.correction.se
        by_unit = u.reshape(-1, self.thresholds).sum(axis=1) / math.sqrt(self.thresholds)
        return np.asarray(by_unit / se)


@dataclass(frozen=True)
class Summary:
    """A mean, a share or a quantile of some rows, and what a note or a difference needs."""

    estimate: Estimate
    caution: Caution | None = None
    df: float = math.inf
    errors: Errors | None = None


def independent_difference(
    first: Summary, second: Summary, level: float
) -> tuple[Interval, Interval, Gain]:
    """Return the difference of the two corrected estimates, that of the plain ones, and the gain.

    The groups share no cluster, but strata can still make their errors correlated.
    """
    a, b = first.estimate, second.estimate
    df = first.df, second.df
    plain = _combined(a.plain, b.plain, _correlation(first, second, corrected=False), df, level)
    best = _combined(a, b, _correlation(first, second, corrected=True), df, level)
    if not best.se < plain.se < math.inf:
        return best, plain, Gain()
    rho_effective = (best.se / plain.se) ** 2
    rho = np.average([a.gain.rho, b.gain.rho], weights=[a.plain.se**2, b.plain.se**2])
    return best, plain, Gain(rho_effective=rho_effective, rho=min(float(rho), rho_effective))


def _correlation(first: Summary, second: Summary, *, corrected: bool) -> float:
    if first.errors is None or second.errors is None or math.isinf(first.df + second.df):
        return 0.0
    a, b = (one.standardised(corrected=corrected) for one in (first.errors, second.errors))
    return float(a @ b)


def _combined(
    a: Interval, b: Interval, correlation: float, df: tuple[float, float], level: float
) -> Interval:
    """Combine the distances to the intervals' ends as standard errors are combined.

    This is Zou and Donner's (2008) method, and for shares Newcombe's. It keeps a skewed interval's
    shape, and the t quantile of each group.
    """

    def combined(x: float, y: float) -> float:
        if math.isinf(x + y):
            return math.inf
        return math.sqrt(max(x**2 + y**2 - 2 * correlation * x * y, 0))

    estimate = a.estimate - b.estimate
    if math.isnan(a.se + b.se):
        return no_interval(estimate)
    below = combined(a.estimate - a.low, b.high - b.estimate)
    above = combined(a.high - a.estimate, b.estimate - b.low)

    # The p-value is that of the t interval which has the same end on the side of 0.
    has_error = 0 < a.se + b.se < math.inf
    share = (a.se / math.hypot(a.se, b.se)) ** 2 if has_error else 0.5
    welch = 1 / (share**2 / df[0] + (1 - share) ** 2 / df[1])
    p_value = two_sided(
        estimate, (below if estimate > 0 else above) / t_quantile(welch, level), welch
    )
    return Interval(estimate, combined(a.se, b.se), estimate - below, estimate + above, p_value)
