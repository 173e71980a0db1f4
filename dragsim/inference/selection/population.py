"""A user's labelled table as a population: its model, and the `Problem` of its limit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from dragsim.arrays import Floats
from dragsim.data.sample import Data
from dragsim.estimators.models import glm, kernels
from dragsim.estimators.models.families import LINEAR, Family
from dragsim.inference.predictor.blend import Predictor
from dragsim.inference.sampling.sampling import Sampling
from dragsim.inference.selection.fitting import standardised
from dragsim.inference.terms.target import family_and_target
from dragsim.inference.terms.terms import INTERCEPT, terms_of
from dragsim.inference.terms.variables import column_name
from dragsim.report.words import listed
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.units import Execution
from dragsim.theory.selection.problem import MAX_COEFFICIENTS, Problem, inverse, positions

LEAST_ROWS = 30
_MOST_FOR_V2 = 20_000  # rows
_LEAST_SHARE = 1e-4  # of V₁, in any direction, that V₂ is taken to keep


@dataclass(frozen=True, eq=False)
class TableModel:
    """A table's complete rows in standard units, and their own fit, which counts as the truth."""

    family: Family
    X: Floats
    y: Floats
    coef: Floats  # the intercept is last
    names: tuple[str, ...]
    keep: tuple[int, ...]  # among the columns of X
    units: Floats  # what turns each coefficient into the user's units
    y_mean: float
    y_sd: float

    @property
    def design(self) -> Floats:
        """The terms, and a column of ones."""
        return np.column_stack([self.X, np.ones(len(self.X))])

    def hessian(self) -> Floats:
        """Return H = E[μ′·x·xᵀ]."""
        design = self.design
        return np.asarray((design.T * self.family.slope(design @ self.coef)) @ design / len(design))


def table_model(
    data: Data, terms: Any, keep: Any, family_name: str
) -> tuple[TableModel, list[str]]:
    """Fit a model to the labelled rows. Return it, and notes."""
    family, target = family_and_target(data, family_name)
    if len(target.classes) > 2:
        message = f"target {target.name!r} has {len(target.classes)} classes; selection takes two"
        raise InputValueError("target", message)
    made = terms_of(data, [one.name for one in data.coding.columns] if terms is None else terms)
    rows = np.column_stack([target.values, *(one[: len(target.values)] for one in made.columns)])
    complete = np.isfinite(rows).all(axis=1)
    notes = list(made.notes)
    if not complete.all():
        notes.append(f"Left out {np.sum(~complete):,} rows with a gap in a term.")
    _check_sizes(int(complete.sum()), len(made.names))

    X, _, sd = standardised(rows[complete, 1:])
    y, y_mean, y_sd = (
        standardised(rows[complete, 0]) if family == LINEAR else (rows[complete, 0], 0.0, 1.0)
    )
    independent = glm.independent_columns(X)
    if collinear := [name for j, name in enumerate(made.names) if j not in independent]:
        message = f"terms are constant, or collinear with earlier ones: {listed(collinear)}"
        raise InputValueError("terms", message)
    design = np.column_stack([X, np.ones(len(X))])
    fit = glm.fit(family, design, y, glm.Basis(design))
    if fit is None or np.abs(fit.residuals).max() < 1e-7:
        message = f"terms fit some or all values of {target.name!r} exactly (separation): use fewer"
        raise InputValueError("terms", message)
    names = (*made.names, INTERCEPT)
    kept = tuple(j for j in _kept(data, keep, names) if j < len(sd))
    model = TableModel(
        family, X, y, fit.coef, names, kept, y_sd / np.append(sd, 1), float(y_mean), float(y_sd)
    )
    return model, notes


def _check_sizes(rows: int, terms: int) -> None:
    if not 0 < terms < MAX_COEFFICIENTS:
        message = f"terms must give from 1 to {MAX_COEFFICIENTS - 1} coefficients, not {terms:,}"
        raise InputValueError("terms", message)
    if rows < (least := max(LEAST_ROWS, 3 * (terms + 1))):
        message = (
            f"there are too few rows: {rows:,} complete labelled ones, where {least} are needed"
        )
        raise InputValueError(None, message)


def _kept(data: Data, keep: Any, names: tuple[str, ...]) -> tuple[int, ...]:
    """Return the positions of the terms to keep. A column's name stands for all its categories."""
    chosen: list[Any] = []
    for one in [keep] if isinstance(keep, str | int) else keep:
        if isinstance(one, str) and one not in names:
            one = column_name(data, "keep", one)
            chosen += [name for name in names if name.startswith(f"{one}=")] or [one]
        else:
            chosen.append(one)
    return positions("keep", chosen, names)


def limit_problem(model: TableModel) -> Problem:
    """Return the table's limit, in the user's units, with the intercept at the columns' means.

    V₁ is the sandwich of the model's residuals (eq. 5). V₂ is that of what a cross-fitted flexible
    model leaves of them (eq. 7).
    """
    design = model.design
    H = model.hessian()
    levers = design @ inverse(H)
    residuals = model.family.residual(design @ model.coef, model.y)

    def sandwich(rows: Any, errors: Floats) -> Floats:
        return np.asarray((levers[rows].T * errors**2) @ levers[rows] / len(errors))

    def root(rows: Any) -> Floats:  # a category of one row has no residual
        V = sandwich(rows, residuals[rows]) + 1e-8 * np.mean(residuals**2) * inverse(H)
        return np.linalg.cholesky(V)

    # V₂ is found on some of the rows, as a share of their own V₁ in each direction. Estimated
    # shares can exceed 1, which true ones cannot.
    rows = kernels.spaced(np.arange(len(design)), _MOST_FOR_V2)
    whitening = solve_triangular(root(rows), np.eye(len(H)), lower=True)
    left = _left_by_a_flexible_model(model.X[rows], model.y[rows], residuals[rows])
    shares, directions = np.linalg.eigh(whitening @ sandwich(rows, left) @ whitening.T)
    spread = root(slice(None)) @ directions * model.units[:, None]
    V2 = (spread * np.clip(shares, _LEAST_SHARE, 1)) @ spread.T

    b = model.coef * model.units
    b[-1] += model.y_mean
    own_H = H * model.y_sd**2 / np.outer(model.units, model.units)
    return Problem(
        b, spread @ spread.T, V2, own_H, keep=[*model.keep, len(b) - 1], names=model.names
    )


def _left_by_a_flexible_model(X: Floats, y: Floats, residuals: Floats) -> Floats:
    """Return e − λ·d̂, where d̂ is what `infer`'s held-out predictions add to the model's fit."""
    execution = Execution(0, 1, None, None, progress=False)
    predictor = Predictor(X, X[:1], [], None, execution, Sampling.simple(len(X), 1))
    departure = predictor(y).held_out - (y - residuals)
    weight = np.clip(departure @ residuals / (departure @ departure), 0, 1)
    return np.asarray(residuals - weight * departure)
