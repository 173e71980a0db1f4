"""The linear or logistic working model, whose misspecification is what unlabelled rows can use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from dragsim.learn.newton import logistic_fit
from dragsim.runtime.checks import Floats

SPARE_ROWS = 5  # with fewer rows than this beyond the coefficients, residuals say nothing


def independent_columns(X: Floats) -> NDArray[np.intp]:
    """Return the columns that are not constant and not combinations of earlier ones."""
    basis = np.empty((min(X.shape), len(X)))
    kept: list[int] = []
    for j, column in enumerate((X - X.mean(axis=0)).T):
        used, rest = basis[: len(kept)], column
        for _ in range(2):  # a second pass removes the first one's rounding
            rest = rest - (used @ rest) @ used
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(X[:, j]) and len(kept) < len(basis):
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(j)
    return np.array(kept, dtype=np.intp)


@dataclass(frozen=True)
class WorkingModel:
    """E[y|x] = μ((1, x)ᵀβ), with the identity or the logistic function for μ.

    Attributes
    ----------
    separation : {None, "partial", "complete"}
        Whether a line separates the classes in some rows, or in all. No maximum-likelihood fit
        exists then, and a ridge penalty of 1 is used.
    """

    columns: NDArray[np.intp]
    coef: Floats
    logistic: bool
    separation: str | None

    @classmethod
    def fit(
        cls, X: Floats, y: Floats, columns: NDArray[np.intp], *, logistic: bool
    ) -> "WorkingModel":
        """Fit on some standardised columns."""
        design = np.column_stack([np.ones(len(X)), X[:, columns]])
        if not logistic:
            return cls(columns, np.linalg.lstsq(design, y)[0], False, None)
        if (coef := logistic_fit(design, y)) is not None:
            return cls(columns, coef, True, None)
        coef, loose = (logistic_fit(design, y, ridge=ridge) for ridge in (1.0, 1e-6))
        assert coef is not None
        complete = loose is None or np.array_equal(design @ loose > 0, y > 0)
        return cls(columns, coef, True, "complete" if complete else "partial")

    def is_perfect(self, X: Floats, y: Floats) -> bool:
        """Tell whether the model fits its rows without error, which leaves nothing to learn."""
        exact = np.ptp(y) == 0 or np.ptp(y - self.mean(X)) <= 1e-9 * np.ptp(y)
        return bool(exact or self.separation == "complete")

    def design(self, X: Floats) -> Floats:
        """Return (1, x)."""
        return np.column_stack([np.ones(len(X)), X[:, self.columns]])

    def mean(self, X: Floats) -> Floats:
        """Return the fitted values."""
        linear = self.design(X) @ self.coef
        return np.asarray(expit(linear) if self.logistic else linear)

    def slope(self, X: Floats) -> Floats:
        """Return μ′ at the fitted values, which weights each row in E[∇u]."""
        if not self.logistic:
            return np.ones(len(X))
        mean = self.mean(X)
        return mean * (1 - mean) + 1e-9

    def tangent(self, X: Floats) -> Floats:
        """Return the fitted values' derivatives in the coefficients."""
        return self.design(X) * self.slope(X)[:, None]


def responses(y: Any, *, classes: bool) -> list[Floats]:
    """Return what working models are fitted to: y, a class's indicator, or one for each class."""
    if not classes:
        return [np.asarray(y, dtype=np.float64)]
    labels = np.unique(y)
    return [(y == label).astype(np.float64) for label in labels[int(labels.size <= 2) :]]
