"""The difference between two groups' means, shares or quantiles."""

import math
from dataclasses import dataclass, replace

import numpy as np

from dragsim.arrays import Floats
from dragsim.inference.estimates.allowances import HANDFUL, unseen_in_pairs
from dragsim.inference.estimates.correction import (
    Control,
    Correction,
    Plain,
    best_correction,
    no_correction,
)
from dragsim.inference.estimates.estimate import (
    Caution,
    Estimate,
    Gain,
    Interval,
    no_interval,
    t_quantile,
    two_sided,
)
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.weights import effective_count


@dataclass(frozen=True)
class Errors:
    """The units' influences on one estimate. A quantile has a row for each of some thresholds."""

    plain: Plain
    control: Control | None
    correction: Correction
    outcome: Outcome
    thresholds: int = 1
    slope: float = 1.0  # of the estimate in what they are influences on, which for a quantile is F

    def in_own_units(self, influences: Floats) -> Floats:
        """Return influences whose squares sum to a variance of the estimate itself."""
        return self.slope / math.sqrt(self.thresholds) * influences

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


def paired_difference(
    first: Summary, second: Summary, level: float
) -> tuple[Interval, Interval, Gain]:
    """Return the same for groups that share clusters. Their difference is corrected by itself.

    Each group's own λ would bring in the predictions' errors, which the pairs do not share.
    """
    df = first.df, second.df
    correlation = _correlation(first, second, corrected=False)
    plain = _combined(first.estimate.plain, second.estimate.plain, correlation, df, level)
    a, b = first.errors, second.errors
    if a is None or b is None or not math.isfinite(plain.se):
        return plain, plain, Gain()

    errors = _plain_of_difference(a, b)
    has_enough = all(
        effective_count(one.outcome.sampling.unit_weights) >= HANDFUL for one in (a, b)
    )
    before = no_correction(errors)
    after = best_correction(errors, _control_of_difference(a, b), np.array([has_enough]))
    if a.thresholds > 1:  # Woodruff's interval keeps its shape
        best = _narrowed(plain, float(after.shift[0]), after.gains[0].rho_effective, min(df), level)
    elif before.se[0]:
        plain, best = (one.interval(0, plain.estimate, level) for one in (before, after))
        if a.outcome.is_share and b.outcome.is_share:
            plain, best = (
                replace(one, low=max(one.low, -1.0), high=min(one.high, 1.0))
                for one in (plain, best)
            )
    else:
        plain = best = no_interval(plain.estimate)
    return best if after.weight[0] else plain, plain, after.gains[0]


def _plain_of_difference(a: Errors, b: Errors) -> Plain:
    """Return u = u_a − u_b, with the allowance for disagreements not yet seen."""
    u = a.in_own_units(a.plain.u) - b.in_own_units(b.plain.u)
    seen = a.plain.seen | b.plain.seen
    most_df = np.array([max(seen.sum() - 1.0, 1.0)])
    if a.thresholds > 1:
        return Plain(u, seen, most_df, np.zeros(1))
    whole = a.outcome.sampling.with_rows_of(b.outcome.sampling)
    unseen = np.array([unseen_in_pairs(a.outcome, b.outcome)])
    return Plain(u, seen, np.minimum(most_df, whole.df_over_strata(u)), unseen)


def _control_of_difference(a: Errors, b: Errors) -> Control | None:
    """Return d = d_a − d_b, with the larger of the groups' allowances."""
    ours, theirs = a.control, b.control
    if ours is None or theirs is None:
        return None
    return Control(
        noise=a.slope * ours.noise - b.slope * theirs.noise,
        d=a.in_own_units(ours.d) - b.in_own_units(theirs.d),
        on_labeled_fit=a.in_own_units(ours.on_labeled_fit) - b.in_own_units(theirs.on_labeled_fit),
        shortfall=np.maximum(ours.shortfall, theirs.shortfall),
        unseen=np.maximum(
            a.in_own_units(ours.unseen**0.5) ** 2, b.in_own_units(theirs.unseen**0.5) ** 2
        ),
    )


def _narrowed(plain: Interval, shift: float, rho: float, df: float, level: float) -> Interval:
    """Move an interval by −shift, and leave it the share ρ of its variance."""
    below, above, se = math.sqrt(rho) * np.array(
        [plain.estimate - plain.low, plain.high - plain.estimate, plain.se]
    )
    return _about(plain.estimate - shift, se, below, above, df, level)


def _about(
    estimate: float, se: float, below: float, above: float, df: float, level: float
) -> Interval:
    """The p-value is that of the t interval which has the same end on the side of 0."""
    p_value = two_sided(estimate, (below if estimate > 0 else above) / t_quantile(df, level), df)
    return Interval(estimate, float(se), float(estimate - below), float(estimate + above), p_value)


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
    has_error = 0 < a.se + b.se < math.inf
    share = (a.se / math.hypot(a.se, b.se)) ** 2 if has_error else 0.5
    welch = 1 / (share**2 / df[0] + (1 - share) ** 2 / df[1])
    return _about(estimate, combined(a.se, b.se), below, above, welch, level)
