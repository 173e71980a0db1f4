"""Estimate ρ = V₂/V₁ of eq. 7 for each coefficient of the working model.

Coefficient j's error is the sum of aⱼ(x)·e, where a = H⁻¹·(1, x) and e is the residual. So V₁ goes
as E[aⱼ²e²], and V₂ as E[aⱼ²(e − d)²] with d = E[e|x]. A cross-fitted d̂ that is poor can only
raise the estimate of V₂, so the estimate of ρ errs toward "no gain".
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from dragsim.arrays import Floats, Indices, Targets
from dragsim.learn.models import crossfit, glm, kernels
from dragsim.learn.models.glm import Separation, WorkingModel
from dragsim.theory.finite.effective_rho import effective_rho

INTERCEPT = "(intercept)"
_TINY = 1e-300  # keeps a logarithm finite


@dataclass(frozen=True)
class Coefficient:
    """A coefficient of the plain supervised fit, and what unlabelled rows can do for it.

    Attributes
    ----------
    rho, rho_low, rho_high : float
        The share of its variance that no number of unlabelled rows removes, with a 95% interval.
    rho_effective : float
        The share left at this n and N, by weights that match the pooled rows.
    extra_rows : float
        The further labelled rows that would remove as much.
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
    """The coefficients, the intercept last, and what limits them.

    There are none if the columns are too many for the labelled rows.
    """

    coefficients: tuple[Coefficient, ...] = ()
    collinear: tuple[str, ...] = ()
    separations: tuple[Separation, ...] = ()


def working_fit(
    X: Floats, y: Targets, U: Floats, names: Sequence[str], class_names: Sequence[str]
) -> WorkingFit:
    """Fit the working model, or one for each class, and estimate each coefficient's ρ."""
    n = len(X)
    N = len(U)
    classes = bool(class_names)
    mean = X.mean(axis=0)
    sd = np.sqrt((n * X.var(axis=0) + N * U.var(axis=0)) / (n + N))
    X = (X - mean) / sd
    U = (U - mean) / sd
    columns = glm.independent_columns(X)
    if n < len(columns) + 1 + glm.SPARE_ROWS:
        return WorkingFit()
    to_units = _to_units(mean, sd, columns)
    terms = [*(names[j] for j in columns), INTERCEPT]

    outcomes = glm.responses(y, classes=classes)
    prefixes = [f"{label}: " for label in class_names] if len(outcomes) > 1 else [""]
    coefficients = []
    separations = []
    for prefix, outcome in zip(prefixes, outcomes, strict=True):
        model = WorkingModel.fit(glm.family_of(classes=classes), X, outcome, columns)
        if model.separation and model.separation not in separations:
            separations.append(model.separation)
        table = np.column_stack([to_units @ model.coef, *_rho(model, X, outcome, U, to_units)])
        for term, (estimate, rho, low, high) in zip(terms, table.tolist(), strict=True):
            left = effective_rho(1 - rho, n, N, "pooled")
            extra_rows = n / left - n  # V/(n + extra) = left·V/n
            coefficients.append(
                Coefficient(prefix + term, estimate, rho, low, high, left, extra_rows)
            )
    collinear = [name for j, name in enumerate(names) if j not in columns]
    return WorkingFit(tuple(coefficients), tuple(collinear), tuple(separations))


def _to_units(mean: Floats, sd: Floats, columns: Indices) -> Floats:
    """Return the map from standardised coefficients, intercept first, to the user's, it last."""
    to_units = np.zeros((len(columns) + 1, len(columns) + 1))
    to_units[:-1, 1:] = np.diag(1 / sd[columns])  # slope = β/sd
    to_units[-1] = [1, *-(mean / sd)[columns]]  # intercept = β₀ − Σ β·mean/sd
    return to_units


def _rho(
    model: WorkingModel, X: Floats, y: Floats, U: Floats, to_units: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return ρ for each coefficient, and the ends of its interval."""
    n = len(X)
    if model.is_perfect(X, y):
        return np.ones(len(to_units)), np.zeros(len(to_units)), np.ones(len(to_units))

    def squared_influence(rows: Floats, residuals: Floats) -> Floats:
        """Return aⱼ(x)²·e², as rows × coefficients."""
        influence = model.influence(rows, model.mean(rows) + residuals) @ to_units.T
        return np.asarray(influence**2 + _TINY)

    e = y - model.mean(X)
    departure = crossfit.cross_fit_kernels(model, X, y, U)
    shrinkage = crossfit.evidence(departure.held_out, e).shrinkage
    # The residuals have lost what the working model can fit on these rows, so d̂ must lose it too.
    refit = np.linalg.solve(model.hessian, model.design(X).T @ departure.held_out)
    d = departure.held_out - model.tangent(X) @ refit

    # ρ, with d̂ shrunk as the calibrated weights shrink it, and with all of it.
    plain = squared_influence(X, e)
    v1 = plain.mean(axis=0)
    log_rho = np.log(squared_influence(X, e - shrinkage * d).mean(axis=0) / v1)
    left = squared_influence(X, e - d)
    v2 = left.mean(axis=0)
    log_rho_unshrunk = np.log(v2 / v1)

    # The delta method: log V̂₂ − log V̂₁ varies as the mean of left/V₂ − plain/V₁.
    variance = (left / v2 - plain / v1).var(axis=0) / (n - 1)
    margin = ndtri(0.975) * np.sqrt(variance)

    # The lower end allows for two things that these labels may not show: a departure too small for
    # the t statistic, and the rare, extreme rows on which V₁ turns, which the unlabelled rows have.
    undetectable = crossfit.GATE**2 / n
    others = kernels.spaced(U, 20_000)
    explained_there = squared_influence(others, departure(others)).mean(axis=0)
    explained_here = squared_influence(X, d).mean(axis=0)
    missed = np.maximum(explained_there - explained_here, 0) / v1
    lowest = np.minimum(np.minimum(log_rho, log_rho_unshrunk), 0)
    log_low = lowest - margin - np.log1p(undetectable + missed)
    log_high = log_rho + margin
    return np.exp(np.minimum(log_rho, 0)), np.exp(log_low), np.exp(np.minimum(log_high, 0))
