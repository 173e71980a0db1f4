"""The working model, whose misspecification is what unlabelled rows can use."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dragsim.arrays import Floats, Indices, Targets
from dragsim.learn.models.families import LINEAR, LOGISTIC, Family, Linear
from dragsim.learn.models.newton import maximum_likelihood

SPARE_ROWS = 5  # with fewer rows than this beyond the coefficients, residuals say nothing
_RIDGE = 1.0  # on standardised columns, where no maximum-likelihood fit exists

Separation = Literal["partial", "complete"] | None


def independent_columns(X: Floats) -> Indices:
    """Return the columns that are not constant and not combinations of earlier ones."""
    basis = np.empty((min(X.shape), len(X)))  # orthonormal rows, by Gram and Schmidt
    kept: list[int] = []
    for j, column in enumerate((X - X.mean(axis=0)).T):
        earlier = basis[: len(kept)]
        rest = column
        for _ in range(2):  # a second pass removes the first one's rounding
            rest = rest - (earlier @ rest) @ earlier
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(X[:, j]) and len(kept) < len(basis):
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(j)
    return np.array(kept, dtype=np.int64)


@dataclass(frozen=True)
class WorkingModel:
    """E[y|x] = μ((1, x)ᵀβ), fitted by eq. 4: Σ u(xᵢ, yᵢ; β) = 0.

    Attributes
    ----------
    columns : ndarray
        The columns of X that make up x.
    hessian : ndarray
        H = −Σ ∇u over the fitted rows, plus any ridge penalty.
    separation : {None, "partial", "complete"}
        Whether a line separates the classes in some rows, or in all. No maximum-likelihood fit
        exists then, and a ridge penalty is used.
    """

    family: Family
    columns: Indices
    coef: Floats
    hessian: Floats
    separation: Separation

    @classmethod
    def fit(cls, family: Family, X: Floats, y: Floats, columns: Indices) -> "WorkingModel":
        """Fit on some standardised columns."""
        design = _design(X, columns)
        coef, separation = _coefficients(family, design, y)
        slopes = family.slope(design @ coef) + family.least_slope
        hessian = (design.T * slopes) @ design
        if separation:
            hessian += _RIDGE * np.eye(coef.size)
        return cls(family, columns, coef, hessian, separation)

    def design(self, X: Floats) -> Floats:
        """Return (1, x)."""
        return _design(X, self.columns)

    def mean(self, X: Floats) -> Floats:
        """Return the fitted values μ."""
        return self.family.mean(self.design(X) @ self.coef)

    def slope(self, X: Floats) -> Floats:
        """Return μ′ at the fitted values, which weights each row in the Hessian."""
        return self.family.slope(self.design(X) @ self.coef) + self.family.least_slope

    def tangent(self, X: Floats) -> Floats:
        """Return the fitted values' derivatives in the coefficients, (1, x)·μ′."""
        return self.design(X) * self.slope(X)[:, None]

    def score(self, X: Floats, y: Floats) -> Floats:
        """Return each row's u = (1, x)·(y − μ)."""
        return self.design(X) * (y - self.mean(X))[:, None]

    def influence(self, X: Floats, y: Floats) -> Floats:
        """Return each row's H⁻¹·u. Their outer products sum to V₁/n, the sandwich of eq. 5."""
        return np.asarray(np.linalg.solve(self.hessian, self.score(X, y).T).T)

    def is_perfect(self, X: Floats, y: Floats) -> bool:
        """Tell whether the model fits its rows without error, which leaves nothing to learn."""
        exact = np.ptp(y) == 0 or np.ptp(y - self.mean(X)) <= 1e-9 * np.ptp(y)
        return bool(exact or self.separation == "complete")


def _design(X: Floats, columns: Indices) -> Floats:
    return np.column_stack([np.ones(len(X)), X[:, columns]])


def _coefficients(family: Family, design: Floats, y: Floats) -> tuple[Floats, Separation]:
    if isinstance(family, Linear):
        return np.asarray(np.linalg.lstsq(design, y)[0]), None
    coef = maximum_likelihood(family, design, y)
    if coef is not None:
        return coef, None
    coef = maximum_likelihood(family, design, y, ridge=_RIDGE)
    assert coef is not None
    nearly_free = maximum_likelihood(family, design, y, ridge=1e-6)
    if nearly_free is None or np.array_equal(design @ nearly_free > 0, y > 0):
        return coef, "complete"
    return coef, "partial"


def family_of(*, classes: bool) -> Family:
    """Return the working model's family for a task."""
    return LOGISTIC if classes else LINEAR


def responses(y: Targets, *, classes: bool) -> list[Floats]:
    """Return what working models are fitted to: y, a class's indicator, or one for each class."""
    if not classes:
        return [np.asarray(y, dtype=np.float64)]
    labels = np.unique(y)
    if labels.size <= 2:
        labels = labels[1:]  # the first class's model would mirror the second's
    return [(y == label).astype(np.float64) for label in labels]
