"""A quantile, by correcting the distribution function and inverting it.

F(t) is the mean of the indicator of y ≤ t, so it is corrected as any mean is. The predictor works
on the normal scores z of y, and P(y ≤ t | x) is taken as Φ((z(t) − m̂(x))/σ). If that is a poor
model, the gain is smaller, and the interval still holds.
"""

import math

import numpy as np
from scipy.special import ndtr

from dragsim.arrays import Floats
from dragsim.learn.inference.estimates.coefficients import HANDFUL, Found
from dragsim.learn.inference.estimates.correction import Influences, best_correction
from dragsim.learn.inference.estimates.estimate import Estimate, Interval, t_quantile, two_sided
from dragsim.learn.inference.predictor.blend import Predictions

_GRID = 200  # scores at which the correction is computed; it is smooth between them
_NEARBY = np.linspace(-2, 2, 9)  # standard errors of F, over which its variance is averaged


def quantile(
    tau: float, y: Floats, scores: Floats, predicted: Predictions, level: float, labeled: int
) -> Found:
    """Estimate the quantile τ of y. `scores` are in y's order, with its ties broken."""
    n = len(y)
    order = np.argsort(scores)
    levels = np.linspace(0, 1, n)  # of the sorted values, as in numpy.quantile
    plain_se = math.sqrt(tau * (1 - tau) / n)
    plain = _inverted(y[order], levels, tau, plain_se, n - 1, level)
    thin = n * min(tau, 1 - tau) < HANDFUL

    m = np.concatenate([predicted.held_out, predicted.others])
    sigma = max(float(np.std(scores - m[:n])), 0.02)

    def below(score: float) -> Floats:
        return np.asarray(ndtr((score - m) / sigma))

    # Only the rows near a threshold tell the variance there, so several thresholds are stacked.
    thresholds = np.quantile(scores, np.clip(tau + plain_se * _NEARBY, 0, 1))
    is_below = (scores[:, None] <= thresholds).astype(float)
    p = np.column_stack([below(threshold) for threshold in thresholds])
    pooled = (p - p.mean(axis=0)) / len(p)
    influences = Influences(
        labeled=((p[:n] - p[:n].mean(axis=0)) / n).reshape(-1, 1),
        pooled=pooled[:n].reshape(-1, 1),
        unlabeled_variance=np.array([np.sum(pooled[n:] ** 2)]),
        labeled_share=n / len(m),
    )
    u = ((is_below - is_below.mean(axis=0)) / n).reshape(-1, 1)
    after = best_correction(u, influences, np.array([not thin]), len(u))

    best = plain
    if after.weight[0]:
        grid = np.quantile(scores, np.linspace(0, 1, min(n, _GRID)))
        noise = [chance[:n].mean() - chance.mean() for chance in map(below, grid)]
        corrected = np.sort(levels - after.weight[0] * np.interp(scores[order], grid, noise))
        se = plain_se * math.sqrt(after.gains[0].rho_effective)
        df = min(n - 1, max(2, after.df[0] / math.sqrt(len(_NEARBY))))
        best = _inverted(y[order], corrected, tau, se, df, level)
    one = Estimate(**vars(best), name="quantile", plain=plain, gain=after.gains[0], labeled=labeled)
    return Found([one], thin=[one.name] if thin else [], absent=[])


def _inverted(
    values: Floats, levels: Floats, tau: float, se: float, df: float, level: float
) -> Interval:
    """Return the values at which F is τ and τ ± t·se (Woodruff's interval).

    An end that lies beyond the labelled values is infinite.
    """
    t = t_quantile(df, level)
    low, high = np.interp([tau - t * se, tau + t * se], levels, values, -np.inf, np.inf).tolist()
    # F jumps at 0 if some values are 0. The hypothesis holds if τ is within the jump.
    at_zero = levels[values == 0] if (values == 0).any() else np.interp([0.0], values, levels)
    distance = tau - float(np.clip(tau, at_zero.min(), at_zero.max()))
    estimate = float(np.interp(tau, levels, values))
    return Interval(estimate, (high - low) / (2 * t), low, high, two_sided(distance, se, df))
