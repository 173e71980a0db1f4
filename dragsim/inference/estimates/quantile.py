"""A quantile, by correcting the distribution function and inverting it.

F(t) is the mean of the indicator of y ≤ t, so it is corrected as any mean is. The predictor works
on the normal scores z of y, and P(y ≤ t | x) is taken as Φ((z(t) − m̂(x))/σ). If that is a poor
model, the gain is smaller, and the interval still holds.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from dragsim.arrays import Floats
from dragsim.inference.estimates import allowances
from dragsim.inference.estimates.allowances import HANDFUL
from dragsim.inference.estimates.correction import Control, Plain, best_correction
from dragsim.inference.estimates.differences import Errors, Summary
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
from dragsim.inference.sampling.sampling import Sampling
from dragsim.weights import effective_count

NAME = "quantile"
_GRID = 200  # scores at which the correction is computed; it is smooth between them
_NEARBY = np.linspace(-2, 2, 9)  # standard errors of F, over which its variance is averaged


def untied_scores(y: Floats, rng: np.random.Generator) -> Floats:
    """Return Φ⁻¹ of each value's rank, with ties broken at random."""
    ranks = np.argsort(np.lexsort((rng.random(len(y)), y)))
    return np.asarray(ndtri((ranks + 0.5) / len(y)))


def quantile(tau: float, y: Floats, of_scores: Outcome, level: float) -> Summary:
    """Estimate the quantile τ of y, from the predictions of its `untied_scores`."""
    scores, predicted, sampling = of_scores.y, of_scores.predicted, of_scores.sampling
    n = len(y)
    order = np.argsort(scores)
    levels = _levels(sampling.weights[order])
    if np.ptp(y) == 0 or sampling.seen.sum() == 1:
        alone = no_interval(np.interp(tau, levels, y[order]))
        caution = Caution.ONE_CLUSTER if np.ptp(y) else Caution.CONSTANT
        return Summary(Estimate.of(NAME, alone, alone, Gain(), sampling.sizes), caution)

    # Only the rows near a threshold tell the variance there, so several thresholds are stacked.
    effective_rows = effective_count(sampling.weights)
    nearby = tau + math.sqrt(tau * (1 - tau) / effective_rows) * _NEARBY
    thresholds = np.interp(nearby, levels, scores[order])
    is_below = (scores[:, None] <= thresholds).astype(float)
    errors = _plain_errors(is_below, sampling)

    # The design changes τ·(1 − τ)/n by the factor by which it changes the indicators' F·(1 − F)/n.
    F = sampling.weights @ is_below
    plain_se = math.sqrt(tau * (1 - tau) * errors.variance[0] / np.sum(F * (1 - F)))
    plain_df = max(effective_count(sampling.unit_weights) - 1, 1)
    thin = min(effective_rows * min(tau, 1 - tau), plain_df + 1) < HANDFUL - 1e-6
    by_threshold = errors.u.reshape(-1, len(_NEARBY))
    plain_df = min(
        plain_df, sampling.df_over_strata(np.linalg.norm(by_threshold, axis=1)[:, None])[0]
    )
    plain = _inverted(y[order], levels, tau, plain_se, plain_df, level)

    m = np.concatenate([predicted.held_out, predicted.others])
    sigma = max(float(np.std(scores - m[:n])), 0.02)

    def below(score: float) -> Floats:
        return np.asarray(ndtr((score - m) / sigma))

    chances = np.column_stack([below(one) for one in thresholds])
    control = _control(is_below, chances, sampling) if sampling.may_correct else None
    after = best_correction(errors, control, np.array([not thin]))
    best, df = plain, plain_df
    if after.weight[0]:
        grid = np.quantile(scores, np.linspace(0, 1, min(n, _GRID)))
        noise = [sampling.weights @ p[:n] - sampling.pooled_weights @ p for p in map(below, grid)]
        corrected = np.sort(levels - after.weight[0] * np.interp(scores[order], grid, noise))
        se = plain_se * math.sqrt(after.gains[0].rho_effective)
        df = min(plain_df, max(2, after.df[0] / math.sqrt(len(_NEARBY))))
        best = _inverted(y[order], corrected, tau, se, df, level)

    return Summary(
        Estimate.of(NAME, best, plain, after.gains[0], sampling.sizes),
        Caution.THIN if thin else None,
        df,
        Errors(errors, control, after, of_scores, len(_NEARBY), slope=-plain.se / plain_se),
    )


def _levels(weights: Floats) -> Floats:
    """Return F at the middle of each sorted value's weight, stretched to run from 0 to 1.

    With equal weights these are the levels of numpy.quantile.
    """
    middles = np.cumsum(weights) - weights / 2
    return np.asarray((middles - middles[0]) / (middles[-1] - middles[0]))


def _on_labeled_mean(values: Floats, sampling: Sampling) -> Floats:
    """Return the labelled rows' influences on each column's mean.

    Each is over 1 − its unit's weight, as in CR3, but relative to that of a simple random row.
    """
    weights = sampling.weights
    unit_weights = sampling.unit_weights[sampling.units[sampling.labeled_rows]]
    levers = weights * (1 - 1 / len(weights)) / (1 - unit_weights)
    return np.asarray(levers[:, None] * (values - weights @ values))


def _stacked(by_threshold: Floats) -> Floats:
    return by_threshold.reshape(-1, 1)


def _plain_errors(is_below: Floats, sampling: Sampling) -> Plain:
    u = sampling.totals(_on_labeled_mean(is_below, sampling))
    unseen = sum(
        allowances.unseen_by_design(indicator, variance, sampling)
        for indicator, variance in zip(is_below.T, np.sum(u**2, axis=0), strict=True)
    )
    seen = np.repeat(sampling.seen, len(_NEARBY))
    return Plain(_stacked(u), seen, np.array([seen.sum()]), np.array([unseen]))


def _control(is_below: Floats, chances: Floats, sampling: Sampling) -> Control:
    """Return the errors of the predicted chances of being below each threshold."""
    n = len(is_below)
    weights = sampling.weights
    on_labeled_fit = _on_labeled_mean(chances[:n], sampling)
    on_pooled_fit = sampling.pooled_weights[:, None] * (chances - sampling.pooled_weights @ chances)
    totals = sampling.totals(on_labeled_fit)
    unseen = sum(
        allowances.unseen_by_predictions(y, m, y - weights @ y, weights[:, None], sampling)[0]
        for y, m in zip(is_below.T, chances[:n].T, strict=True)
    )
    as_one_column = [
        np.linalg.norm(one, axis=1)[:, None] for one in (on_labeled_fit, on_pooled_fit)
    ]
    middle = chances[:, len(_NEARBY) // 2]
    return Control(
        noise=np.array([weights @ middle[:n] - sampling.pooled_weights @ middle]),
        d=_stacked(totals - sampling.pooled_totals(on_pooled_fit)),
        on_labeled_fit=_stacked(totals),
        shortfall=allowances.shortfall(as_one_column[0], as_one_column[1], sampling),
        unseen=np.array([unseen]),
    )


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
