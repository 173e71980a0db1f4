"""The working model, whose misspecification is what unlabelled rows can use."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.estimators.models import glm
from dragsim.estimators.models.families import Family

_RIDGE = 1.0  # on standardised columns, where no maximum-likelihood fit exists

Separation = Literal["partial", "complete"] | None


@dataclass(frozen=True)
class WorkingModel:
    """E[y|x] = μ((1, x)ᵀβ), fitted by eq. 4.

    Attributes
    ----------
    columns : ndarray
        The columns of X that make up x.
    separation : {None, "partial", "complete"}
        Whether a line separates the classes in some rows, or in all. No maximum-likelihood fit
        exists then, and a ridge penalty is used.
    """

    family: Family
    columns: Indices
    coef: Floats
    separation: Separation

    @classmethod
    def fit(cls, family: Family, X: Floats, y: Floats, columns: Indices) -> "WorkingModel":
        """Fit on some standardised columns."""
        design = _design(X, columns)
        if found := glm.fit(family, design, y, glm.Basis(design)):
            return cls(family, columns, found.coef, None)
        coef = glm.maximum_likelihood(family, design, y, ridge=_RIDGE)
        assert coef is not None
        everywhere = glm.separated_rows(family, design, y).all()
        return cls(family, columns, coef, "complete" if everywhere else "partial")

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

    def is_perfect(self, X: Floats, y: Floats) -> bool:
        """Tell whether the model fits its rows without error, which leaves nothing to learn."""
        exact = np.ptp(y) == 0 or np.ptp(y - self.mean(X)) <= 1e-9 * np.ptp(y)
        return bool(exact or self.separation == "complete")


def _design(X: Floats, columns: Indices) -> Floats:
    return np.column_stack([np.ones(len(X)), X[:, columns]])
