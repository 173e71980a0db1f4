"""Intervals for a share, which are skewed and stay between 0 and 1."""

import math

import numpy as np
from scipy.special import gammaincinv, ndtri

from dragsim.learn.estimates.estimate import Interval, t_quantile
from dragsim.learn.predictor.outcomes import Outcome
from dragsim.weights import effective_count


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
