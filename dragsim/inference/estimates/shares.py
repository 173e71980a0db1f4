"""Intervals for a share, which are skewed and stay between 0 and 1."""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaincinv, ndtri

from dragsim.arrays import Floats
from dragsim.inference.estimates.allowances import HANDFUL
from dragsim.inference.estimates.correction import Correction, Plain
from dragsim.inference.estimates.estimate import Interval, t_quantile
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.weights import effective_count

# With no event in n rows, Wilson's interval ends at 3.84/n, and the exact one-sided bound at 3/n.
_DAMPING = 0.8


def share_intervals(
    outcome: Outcome, plain: Interval, best: Interval, level: float
) -> tuple[Interval, Interval]:
    """Turn a share's plain and corrected t intervals into Wilson's.

    That interval is for a number of simple random rows. Here it is the number that would have the
    estimate's standard error, less a factor for few degrees of freedom (Korn and Graubard, 1998).
    """
    n = len(outcome.y)
    p = plain.estimate
    units = effective_count(outcome.sampling.unit_weights)
    if math.isnan(plain.se):  # nothing shows how alike a cluster's rows are
        alone = wilson(p, None, units, level)
        return alone, alone
    rows = p * (1 - p) * (n / (n - 1) / plain.se) ** 2  # n for a simple random sample
    few_units = t_quantile(max(units - 1, 1), level) / t_quantile(n - 1, level)
    alone = wilson(p, plain.se, rows / few_units**2, level)
    if best.se >= plain.se:
        return alone, alone
    # The variance that is left is estimated, so t takes the normal quantile's place.
    t_over_z = (best.high - best.estimate) / best.se / t_quantile(np.inf, level)
    rho_effective = (best.se / plain.se) ** 2
    return alone, wilson(best.estimate, best.se, rows / rho_effective / t_over_z**2, level)


def stratified(
    outcome: Outcome,
    errors: Plain,
    after: Correction,
    plain: Interval,
    best: Interval,
    level: float,
) -> tuple[Interval, Interval]:
    """Return a share's two intervals with the ends that its strata give.

    Those allow for events not yet seen, so the plain variance's own allowance is left out. So is
    the factor n/(n − 1) of HC3, as it is for Wilson's interval.
    """
    n = len(outcome.y)
    df = max(errors.seen.sum() - len(_strata(outcome)[0]), 1)  # Σ(G − 1), for G units in each
    variance = float(np.sum(errors.u**2)) * ((n - 1) / n) ** 2
    plain = _scored(plain, outcome, variance, t_quantile(df, level))
    if not after.weight[0]:
        return plain, plain
    t = t_quantile(min(df, float(after.df[0])), level)
    return plain, _scored(best, outcome, variance * after.gains[0].rho_effective, t)


def _scored(share: Interval, outcome: Outcome, variance: float, t: float) -> Interval:
    """Give a share the score interval of Σ W·p, over strata with the weights W and the shares p.

    It has the θ with (estimate − θ)² ≤ t²·V(θ), where V(θ) is the `variance` at the likeliest
    shares p̃ that give θ. A stratum without events has no variance at p = 0, but has some at p̃,
    and the more the heavier it is. But for `_DAMPING`, one stratum would get Wilson's interval.
    """
    W, p, m = _strata(outcome)
    varies = (p > 0) & (p < 1)
    factors = W**2 / m
    # The predictions, or clusters of unlike rows, leave less than a binomial variance.
    factors[varies] *= min(variance / (float(factors @ (p * (1 - p))) + 1e-300), 1.0)
    floor = np.where(m < HANDFUL, p * (1 - p), 0)  # a few rows' p̃ says nothing on their variance

    def moved(multiplier: float) -> tuple[float, float]:
        """Return Σ W·(p − p̃) and V, where p − p̃ = k·p̃·(1 − p̃) by Lagrange's method."""
        k = multiplier * W / m
        likeliest = (1 + k - np.sqrt((1 + k) ** 2 - 4 * k * p)) / (2 * k)
        change = np.maximum(likeliest * (1 - likeliest), floor) - p * (1 - p)
        return float(W @ (p - likeliest)), max(variance + _DAMPING * float(factors @ change), 0.0)

    def margin(sign: int) -> float:
        def excess(log_multiplier: float) -> float:
            distance, V = moved(sign * math.exp(log_multiplier))
            return abs(distance) - t * math.sqrt(V) - 1e-9

        ends = -5, math.log(1e6 * np.max(m / W))
        root = brentq(excess, *ends) if excess(ends[0]) < 0 < excess(ends[1]) else ends[1]
        return t * math.sqrt(moved(sign * math.exp(root))[1]) if excess(ends[1]) > 0 else 1.0

    low = max(share.estimate - margin(1), 0.0)
    return replace(share, low=low, high=min(share.estimate + margin(-1), 1.0))


def _strata(outcome: Outcome) -> tuple[Floats, Floats, Floats]:
    """Return each stratum's weight, its share, and its effective labelled units."""
    sampling = outcome.sampling
    assert sampling.strata is not None
    rows = sampling.labeled_rows
    strata = np.unique(sampling.strata[rows], return_inverse=True)[1]
    W = np.bincount(strata, sampling.weights).astype(float)
    p = np.bincount(strata, sampling.weights * outcome.y) / W
    cells, cell_of_row = np.unique(np.c_[strata, sampling.units[rows]], axis=0, return_inverse=True)
    squares = np.bincount(cells[:, 0], np.bincount(cell_of_row.ravel(), sampling.weights) ** 2)
    return W, p, W**2 / squares


def wilson(estimate: float, se: float | None, rows: float, level: float) -> Interval:
    """Return Wilson's interval for a share as sure as one of `rows` rows. It stays in [0, 1].

    Without a standard error, that at the interval's centre is taken. The p-value is that of the
    same test, by which any share above 0 refutes a true share of 0.
    """
    p = min(max(estimate, 0.0), 1.0)
    k = float(ndtri((1 + level) / 2)) ** 2 / rows
    centre = (p + k / 2) / (1 + k)
    margin = math.sqrt(k * p * (1 - p) + k**2 / 4) / (1 + k)
    low = max(min(centre - margin, _poisson_bound(p, rows, level)), 0.0)
    high = min(max(centre + margin, 1 - _poisson_bound(1 - p, rows, level)), 1.0)
    if se is None:
        se = math.sqrt(centre * (1 - centre) / (rows * (1 + k)))
    return Interval(p, se, low, high, float(p == 0))


def _poisson_bound(p: float, rows: float, level: float) -> float:
    """Return a bound on Wilson's lower end, which is too high for up to three events.

    It is that of Brown, Cai and DasGupta (2001, section 4.1.1), for up to two in 50 rows or fewer.
    """
    events = p * rows
    if not 0 < events < (2 if rows < 50.5 else 3) + 1e-6:
        return p
    return float(gammaincinv(events, 1 - level)) / rows
