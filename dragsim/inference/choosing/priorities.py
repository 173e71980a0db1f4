"""How much each row's label would tell.

The variance Σ (w·reach·error)²/π is least, for a given Σπ, where π ∝ w·reach·error (Neyman).
"""

from typing import Any

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.estimators.models import glm
from dragsim.estimators.models.families import LOGISTIC, Family
from dragsim.inference.estimates.fits import in_range
from dragsim.inference.predictor.blend import Predictor
from dragsim.inference.predictor.outcomes import outcomes_of
from dragsim.inference.sampling.sampled import Sampled
from dragsim.inference.terms.target import family_and_target, summarised_target
from dragsim.inference.terms.terms import design_of, terms_of


def priorities(rows: Sampled, predictor: Predictor, terms: Any, family_name: str) -> Floats:
    """Return each row's expected influence on the asked quantities, in their own standard errors.

    The mean counts as much as one slope.
    """
    n, N = rows.sampling.sizes
    if terms is None:
        target = summarised_target(rows.data, is_rate=rows.exposure is not None)
    else:
        family, target = family_and_target(rows.data, family_name)
        made = terms_of(rows.data, terms)
        model, complete, _ = design_of(made.names, made.columns, n)
        design = np.vstack([model.labeled, model.unlabeled])

    squares = np.zeros(n + N)
    for outcome in outcomes_of(target, rows, predictor):
        m = np.concatenate([outcome.predicted.held_out, outcome.predicted.others])
        weights = outcome.sampling.pooled_weights
        reach = weights[:, None]
        if terms is not None:
            reach = np.hstack([reach, _on_slopes(family, design, m, weights, complete, n)])
        influences = reach * _expected_errors(outcome.y, m, predictor)[:, None]
        squares += np.sum((influences / np.linalg.norm(influences, axis=0)) ** 2, axis=1)
    return np.asarray(np.sqrt(squares))


def _on_slopes(
    family: Family, design: Floats, m: Floats, weights: Floats, complete: Mask, n: int
) -> Floats:
    """Return w·H⁻¹·x. H is of the fit to all rows' predictions, so it knows every category."""
    unit = 1.0 if family == LOGISTIC else np.abs(m).mean()
    m = in_range(family, m[complete] / unit, n)
    fit = glm.fit(family, design, m, glm.Basis(design), weights[complete])
    if fit is None:
        return np.empty((len(complete), 0))
    reach = np.zeros((len(complete), design.shape[1] - 1))
    reach[complete] = fit.levers[:, :-1]
    return reach


def _expected_errors(y: Floats, m: Floats, predictor: Predictor) -> Floats:
    """Return √(m·(1 − m)) for zeros and ones, and otherwise a prediction of |y − m|."""
    n = len(y)
    if np.isin(y, (0, 1)).all():
        m = in_range(LOGISTIC, m, n)
        return np.asarray(np.sqrt(m * (1 - m)))
    errors = np.abs(y - m[:n])
    if not errors.any():
        return np.ones(len(m))
    predicted = predictor.by_default(errors / errors.mean())
    return np.concatenate([predicted.held_out, predicted.others]).clip(0.1)
