"""Estimate ρ = V₂/V₁ of eq. 7 for each coefficient of the working model.

Coefficient j's error is the mean of aⱼ(x)·e, where a = E[∇u]⁻¹·(1, x) and e is the residual. So
V₁ = E[aⱼ²e²], and V₂ = E[aⱼ²(e − d)²] with d = E[e|x]. A cross-fitted d̂ that is poor can only
raise the estimate of V₂, so the estimate of ρ errs toward "no gain".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from dragsim.io.inputs import listed
from dragsim.learn import departure, gaussian
from dragsim.learn.working import SPARE_ROWS, WorkingModel, independent_columns, responses
from dragsim.runtime.checks import Floats
from dragsim.theory.experiment import effective_rho

INTERCEPT = "(intercept)"
_SEPARATION = {
    "complete": "A line separates the labelled classes perfectly, so the data cannot show that the "
    "logistic model is wrong: ρ is unknown. The estimates have a ridge penalty.",
    "partial": "Some rows are perfectly separated, so the plain logistic fit does not exist. The "
    "estimates have a ridge penalty.",
}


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


def coefficients(
    X: Floats, y: Any, U: Floats, names: Sequence[str], class_names: Sequence[str]
) -> tuple[list[Coefficient], list[str]]:
    """Return the coefficients, the intercept last, and notes on what limits them."""
    n, N, classes = len(X), len(U), bool(class_names)
    mean, sd = X.mean(axis=0), np.sqrt((n * X.var(axis=0) + N * U.var(axis=0)) / (n + N))
    X, U = (X - mean) / sd, (U - mean) / sd
    columns = independent_columns(X)
    if n < len(columns) + 1 + SPARE_ROWS:
        return [], [
            f"ρ cannot be estimated: {len(names):,} columns are too many for {n:,} labelled rows. "
            "Choose fewer with --feature."
        ]
    notes = []
    if collinear := [name for j, name in enumerate(names) if j not in columns]:
        why = "constant, or collinear with earlier columns, among the labelled rows"
        notes.append(f"No coefficient for {listed(collinear)}: {why}.")
    # From standardised coefficients, the intercept first, to the user's units, the intercept last.
    to_units = np.roll(np.diag([1, *(1 / sd[columns])]), -1, axis=0)
    to_units[-1, 1:] = -(mean / sd)[columns]

    found, outcomes = [], responses(y, classes=classes)
    prefixes = [f"{label}: " for label in class_names] if len(outcomes) > 1 else [""]
    for prefix, outcome in zip(prefixes, outcomes, strict=True):
        model = WorkingModel.fit(X, outcome, columns, logistic=classes)
        if model.separation and _SEPARATION[model.separation] not in notes:
            notes.append(_SEPARATION[model.separation])
        labels = [prefix + name for name in [*(names[j] for j in columns), INTERCEPT]]
        rows = np.column_stack([to_units @ model.coef, *_rho(model, X, outcome, U, to_units)])
        for label, (estimate, rho, low, high) in zip(labels, rows.tolist(), strict=True):
            left = effective_rho(1 - rho, n, N, "pooled")
            found.append(Coefficient(label, estimate, rho, low, high, left, n / left - n))
    return found, notes


def _rho(model: WorkingModel, X: Floats, y: Floats, U: Floats, to_units: Floats) -> Floats:
    """Return ρ and the ends of its interval, as three rows."""
    n, ones = len(X), np.ones(len(to_units))
    if model.is_perfect(X, y):
        return np.array([ones, 0 * ones, ones])
    design, tangent, residuals = model.design(X), model.tangent(X), y - model.mean(X)
    hessian = design.T @ tangent + bool(model.separation) * np.eye(len(ones))
    influence = np.linalg.solve(hessian, to_units.T)
    fitted = departure.cross_fit_kernels(model, X, y, U)
    shrinkage = departure.evidence(fitted.held_out, residuals)[0]
    # The residuals have lost what the working model can fit on these rows, so d̂ must lose it too.
    d = fitted.held_out - tangent @ np.linalg.solve(hessian, design.T @ fitted.held_out)
    squares = (design @ influence) ** 2
    total = squares * residuals[:, None] ** 2 + 1e-300

    def ratio(d: Floats) -> tuple[Floats, Floats]:
        """Return log ρ and its variance, by the delta method."""
        left = squares * (residuals - d)[:, None] ** 2 + 1e-300
        terms = left / left.mean(axis=0) - total / total.mean(axis=0)
        return np.log(left.mean(axis=0) / total.mean(axis=0)), terms.var(axis=0) / (n - 1)

    log_rho, (free, variance) = ratio(shrinkage * d)[0], ratio(d)
    margin = ndtri(0.975) * np.sqrt(variance)
    # The lower end allows for two things that these labels may not show: a departure too small for
    # the t statistic, and the rare, extreme rows on which V₁ turns, which the unlabelled rows have.
    others = gaussian.spaced(U, 20_000)
    pooled = np.mean((model.design(others) @ influence * fitted(others)[:, None]) ** 2, axis=0)
    missed = np.maximum(pooled - d**2 @ squares / n, 0) / total.mean(axis=0)
    low = (
        np.minimum(np.minimum(log_rho, free), 0) - margin - np.log1p(departure.GATE**2 / n + missed)
    )
    return np.asarray(np.exp(np.minimum([log_rho, low, log_rho + margin], 0)))
