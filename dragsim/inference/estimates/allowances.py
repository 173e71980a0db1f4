"""What the labelled rows may fail to show: the extreme rows, and a good predictor's rare errors."""

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.inference.sampling.sampling import Sampling
from dragsim.weights import effective_count

HANDFUL = 8  # labelled rows; from fewer, neither λ nor a variance can be trusted
_NEAR = 0.15  # of the plain residuals' standard deviation
_RARE = 0.1  # of the rows
_ERRORS_NOT_SEEN = 2  # as in Bonett and Price (2012), for paired shares


def shortfall(on_labeled_fit: Floats, on_pooled_fit: Floats, sampling: Sampling) -> Floats:
    """Return the factor, at least 1, by which the labelled rows understate γ̂'s variance.

    A small sample of skewed columns often lacks the extreme rows, which the pooled rows have. A
    row with the influence p on γ̂′ has p/π on γ̂ if it is labelled, so that variance is Σ p²/π.
    """
    true = np.einsum("ij,ij,i->j", on_pooled_fit, on_pooled_fit, 1 / sampling.scaled_chances)
    return np.asarray(np.maximum(true / (np.sum(on_labeled_fit**2, axis=0) + 1e-300), 1))


def unseen_by_predictions(
    y: Floats, m: Floats, residuals: Floats, levers: Floats, sampling: Sampling
) -> Floats:
    """Return the variance of errors not yet seen, if the predictions m are nearly always right.

    `residuals` are those of the plain fit, and a row's influence is its lever times its residual.
    """
    spread = _spread(residuals, sampling)
    wrong = np.abs(y - m) > _NEAR * spread
    is_better = wrong.sum() < np.sum(np.abs(residuals) > _NEAR * spread)
    if not (is_better and _are_rare(wrong, sampling)):
        return np.zeros(levers.shape[1])
    return _of_unseen_errors(y, spread, levers, sampling)


def unseen_by_design(y: Floats, variance: float, sampling: Sampling) -> float:
    """Return the same for a plain mean, if y is nearly always its stratum's usual value.

    That is so in strata by a good judge's verdict, or for an event that the heavy rows do not
    show. The allowance stops at the variance of as many simple random rows, so those get none.
    """
    spread = _spread(y - sampling.weights @ y, sampling)
    if not _are_rare(np.abs(sampling.about_strata(y)) > _NEAR * spread, sampling):
        return 0.0
    room = spread**2 / effective_count(sampling.weights) - variance
    allowance = _of_unseen_errors(y, spread, sampling.weights[:, None], sampling)[0]
    return float(min(allowance, room)) if room > 1e-9 * variance else 0.0


def unseen_in_pairs(first: Outcome, second: Outcome) -> float:
    """Return the same for a difference of two means, if few clusters show a difference.

    For G pairs of zeros and ones that is 2/G², as if one more pair disagreed in each direction.
    """
    y = np.concatenate([first.y, second.y])
    values, counts = np.unique(y, return_counts=True)
    usual = values[counts.argmax()]  # it stands in where a cluster has labels in one group only
    levers = np.maximum(first.sampling.unit_weights, second.sampling.unit_weights)
    gaps = first.sampling.unit_means(first.y - usual) - second.sampling.unit_means(second.y - usual)
    levers, gaps = levers[levers > 0], gaps[levers > 0]
    differs = np.abs(gaps) > 1e-9 * np.ptp(y)
    is_share = first.is_share and second.is_share
    if _effective_cases(differs, levers) >= HANDFUL or not (is_share or differs.mean() <= 0.5):
        return 0.0
    size = np.sqrt(np.mean(gaps[differs] ** 2)) if differs.any() else 1.0 * is_share
    size = size if is_share else max(size, 2 * y.std())
    return float(_ERRORS_NOT_SEEN * size**2 * np.sum(levers**2) / effective_count(levers))


def _effective_cases(is_case: Mask, weights: Floats) -> float:
    """Count some rows, of which light ones count for less."""
    share = float(np.sum(weights[is_case] ** 2) / np.sum(weights**2))
    return effective_count(weights) * share + 1e-6  # so that rounding loses none


def _spread(residuals: Floats, sampling: Sampling) -> float:
    return float(np.sqrt(sampling.weights @ residuals**2))


def _are_rare(wrong: Mask, sampling: Sampling) -> bool:
    """Tell errors that are too few to show their own variance."""
    weights = sampling.weights
    return bool(_effective_cases(wrong, weights) < HANDFUL and weights[wrong].sum() <= _RARE + 1e-9)


def _of_unseen_errors(y: Floats, spread: float, levers: Floats, sampling: Sampling) -> Floats:
    """Return 2·size²·(a typical lever)². For a share of n simple random rows, that is 2/n²."""
    size = 1.0 if np.isin(y, (0, 1)).all() else 2 * spread
    typical = np.sum(levers**2, axis=0) / effective_count(sampling.weights)
    return np.asarray(_ERRORS_NOT_SEEN * size**2 * typical)
