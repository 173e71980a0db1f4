"""ρ = V₂/V₁ of eq. 7 for the mean and for each coefficient, as `infer` reaches it."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from dragsim import defaults
from dragsim.arrays import Floats, Indices, Mask
from dragsim.data.coding.coding import Number
from dragsim.data.sample import Data
from dragsim.estimators.models import crossfit, glm
from dragsim.estimators.models.working import Separation, WorkingModel
from dragsim.inference.answers.means import mean
from dragsim.inference.answers.models import coefficients
from dragsim.inference.estimates.estimate import Gain
from dragsim.inference.predictor.blend import Predictor
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.inference.terms.target import Target
from dragsim.inference.terms.terms import INTERCEPT, design_of
from dragsim.inference.terms.variables import variable
from dragsim.runtime.errors import InputValueError

# Labels that lack the extreme rows overstate ρ, and understate its error too. With this factor on
# the lower margin, the interval covers over 90% on Gaussian x, and without it 83%.
_DOWNWARDS = 1.75


@dataclass(frozen=True)
class Coefficient:
    """A coefficient of the plain supervised fit, and what unlabelled rows can do for it.

    Attributes
    ----------
    rho, rho_low, rho_high : float
        The share of its variance that no number of unlabelled rows removes, with a 95% interval.
    rho_effective : float
        The share that `infer` leaves at this n and N.
    extra_rows : float
        The further labelled rows that would remove as much, and at most N.
    """

    name: str
    estimate: float
    rho: float
    rho_low: float
    rho_high: float
    rho_effective: float
    extra_rows: float


@dataclass(frozen=True)
class WorkingFit:
    """The mean, or each class's share; the coefficients, the intercept last; what limits them.

    There are no coefficients if the columns are too many for the labelled rows.
    """

    means: tuple[Coefficient, ...]
    coefficients: tuple[Coefficient, ...]
    gains: dict[Coefficient, Gain]
    collinear: tuple[str, ...]
    separations: tuple[Separation, ...]
    explained: float  # the highest held-out R² of the predictions
    complete: Mask  # the rows that the model describes


def complete_rows(data: Data) -> Mask:
    """Tell the rows without a gap among their numbers, the labelled ones first."""
    complete = np.ones(len(data.X) + len(data.X_unlabeled), dtype=bool)
    for one in data.coding.columns:
        if isinstance(one, Number):
            complete &= ~np.isnan(variable(data, "X", one.name).values)
    return complete


def working_fit(predictor: Predictor, target: Target, complete: Mask) -> WorkingFit:
    """Do what `infer` does for the mean, and for the model with every column as a term."""
    X = predictor.X
    U = predictor.U
    n = len(X)
    classes = bool(target.classes)
    family = glm.family_of(classes=classes)
    outcomes = glm.responses(target.values, classes=classes)
    prefixes = [f"{label}: " for label in target.classes] if len(outcomes) > 1 else [""]
    mean_names = [f"share of {label}" for label in target.classes[-len(outcomes) :]] or ["mean"]

    rows = np.vstack([X, U])
    rows[~complete] = np.nan
    ours = rows[:n][complete[:n]]
    has_model = len(ours) > glm.SPARE_ROWS
    if has_model:
        centre = ours.mean(axis=0)
        parts = [one for one in (ours, rows[n:][complete[n:]]) if len(one)]
        sd = np.sqrt(sum(len(one) * one.var(axis=0) for one in parts) / complete.sum())
        sd[sd <= 1e-14 * np.abs(centre)] = np.inf
        standard = (ours - centre) / sd
        columns = glm.independent_columns(standard)
        has_model = 0 < len(columns) <= len(ours) - 1 - glm.SPARE_ROWS
        terms = [*(predictor.names[j] for j in columns), INTERCEPT]
    design = None
    with contextlib.suppress(InputValueError):  # a model that `infer` refuses gets no promise
        design, _, _ = design_of(predictor.names, list(rows.T), n)
    del rows

    gains = {}

    def reported(name: str, estimate: float, gain: Gain) -> Coefficient:
        one = coefficient(name, estimate, gain, n, len(U))
        gains[one] = gain
        return one

    means = []
    slopes = []
    separations = []
    explained = 0.0
    for prefix, mean_name, y in zip(prefixes, mean_names, outcomes, strict=True):
        outcome = Outcome(y, predictor(y), predictor.sampling)
        explained = max(explained, outcome.explained)
        one = mean(mean_name, outcome, defaults.LEVEL, is_share=outcome.is_share).estimate
        means.append(reported(mean_name, one.plain.estimate, one.gain))
        if not has_model:
            continue
        model = WorkingModel.fit(family, standard, y[complete[:n]], columns)
        if model.separation and model.separation not in separations:
            separations.append(model.separation)
        by_term = {}
        if design is not None:
            found = coefficients(family, design, outcome.only(complete), defaults.LEVEL)
            by_term = {one.name: one.gain for one in found.estimates}
        for term, estimate in zip(terms, _to_units(centre, sd, columns) @ model.coef, strict=True):
            slopes.append(reported(prefix + term, float(estimate), by_term.get(term, Gain())))
    collinear = [name for j, name in enumerate(predictor.names) if has_model and j not in columns]
    return WorkingFit(
        tuple(means),
        tuple(slopes),
        gains,
        tuple(collinear),
        tuple(separations),
        explained,
        complete,
    )


def _to_units(mean: Floats, sd: Floats, columns: Indices) -> Floats:
    """Return the map from standardised coefficients, intercept first, to the user's, it last."""
    to_units = np.zeros((len(columns) + 1, len(columns) + 1))
    to_units[:-1, 1:] = np.diag(1 / sd[columns])  # slope = β/sd
    to_units[-1] = [1, *-(mean / sd)[columns]]  # intercept = β₀ − Σ β·mean/sd
    return to_units


def coefficient(name: str, estimate: float, gain: Gain, n: int, N: int) -> Coefficient:
    """Return an estimate with its gain, and the interval of ρ by the delta method."""
    margin = ndtri(0.975) * gain.log_se
    undetectable = crossfit.GATE**2 / n  # a share too small for these labels to show
    low = max(gain.rho - gain.unseen, 0) * math.exp(-_DOWNWARDS * margin)
    low /= 1 + undetectable + 2 * gain.missed
    high = min(gain.rho * math.exp(min(margin, 700)), 1.0)
    extra_rows = float(min(n / gain.rho_effective - n, N))
    return Coefficient(name, estimate, gain.rho, low, high, gain.rho_effective, extra_rows)
