"""DR-SSL's default learners: scikit-learn's linear models, made indifferent to units.

scikit-learn's least squares drops directions a million times shorter than the longest, and its
logistic regression has one penalty for all columns. So these fit each column in the power of ten
that brings its standard deviation nearest to 1, and give their coefficients in the user's units.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import linear_model
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

from dragsim.arrays import Floats
from dragsim.data.frames import Matrix, Rows

_FAR_FROM_ZERO = 10  # standard deviations; such a column is centred too


def _units(X: Matrix, sample_weight: ArrayLike | None) -> tuple[Floats, Floats]:
    """Return each column's origin and unit. An indicator keeps its own."""
    scaler = StandardScaler(with_mean=False).fit(X, sample_weight=sample_weight)
    sd = scaler.scale_  # 1 for a constant column
    is_indicator = np.isclose(scaler.var_, scaler.mean_ * (1 - scaler.mean_), rtol=1e-9, atol=0)
    unit = np.where(is_indicator, 1.0, 10 ** np.round(np.log10(sd)))
    far = (np.abs(scaler.mean_) > _FAR_FROM_ZERO * sd) & ~is_indicator
    return np.where(far & (not sparse.issparse(X)), scaler.mean_, 0.0), unit


def _fit_in_own_units(
    model: Any, plain: Any, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None
) -> None:
    """Fit the `plain` model on rescaled columns, and give `model` its results."""
    X = validate_data(model, X, accept_sparse="csr", dtype=[np.float64, np.float32])
    origin, unit = _units(X, sample_weight)
    if not model.fit_intercept:
        origin = np.zeros_like(origin)
    scaled = X @ sparse.diags_array(1 / unit) if sparse.issparse(X) else (X - origin) / unit
    plain.set_params(**model.get_params()).fit(scaled, y, sample_weight=sample_weight)
    vars(model).update({name: value for name, value in vars(plain).items() if name.endswith("_")})
    model.coef_ = plain.coef_ / unit
    model.intercept_ = plain.intercept_ - model.coef_ @ origin


class LinearRegression(linear_model.LinearRegression):  # type: ignore[misc]
    """Least squares."""

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit on rescaled columns."""
        _fit_in_own_units(self, linear_model.LinearRegression(), X, y, sample_weight)
        return self


class LogisticRegression(linear_model.LogisticRegression):  # type: ignore[misc]
    """Logistic regression, with scikit-learn's default penalty on the rescaled columns."""

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit on rescaled columns."""
        _fit_in_own_units(self, linear_model.LogisticRegression(), X, y, sample_weight)
        return self
