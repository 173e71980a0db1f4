"""What all density ratios share: their inputs, and turning raw ratios into weights."""

import warnings
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from dragsim.arrays import Floats
from dragsim.data.frames import Rows, unlabeled_rows
from dragsim.estimators.models import inputs
from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.weights import effective_count

MAX_BASIS = 2000  # functions in a ratio's basis
_FEW = 0.1  # warn when the effective sample size falls below this share of n


def normalised(raw: ArrayLike, count: int) -> Floats:
    """Clip raw ratios at 0 and scale them to mean 1, which is n times eq. 12's probabilities."""
    weights = np.asarray(raw, dtype=np.float64)
    if weights.shape != (count,):
        message = f"ratio must give {count} weights, one for each row, not {weights.shape}"
        raise InputValueError("ratio", message)
    if not np.isfinite(weights).all():
        raise InputValueError("ratio", "ratio gave weights that are NaN or infinite")
    if weights.max() <= 0:
        raise InputValueError(
            "ratio",
            "ratio gave every labelled row a weight of zero or less: the unlabelled rows may lie "
            "far from all of them",
        )
    weights = np.maximum(weights, 0) / weights.max()  # so that their sum cannot overflow
    return np.asarray(weights / weights.mean())


def is_concentrated(weights: Floats) -> bool:
    """Tell whether a few rows carry nearly all the weight."""
    return effective_count(weights) < max(_FEW * weights.size, min(3, weights.size / 3))


def warn_if_concentrated(weights: Floats) -> None:
    """Warn of such weights."""
    if is_concentrated(weights):
        size = effective_count(weights)
        warnings.warn(
            f"a few rows carry nearly all the weight: the effective sample size is {size:.1f} of "
            f"{weights.size}. Check that the samples overlap, or use a smoother ratio.",
            DragsimWarning,
            stacklevel=3,
        )


class Ratio(BaseEstimator):  # type: ignore[misc]
    """The base of dragsim's estimators of w(x) = unlabelled density / labelled density."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"X_unlabeled": True}

    def fit(self, X: Rows, y: ArrayLike | None = None, X_unlabeled: Rows | None = None) -> Self:
        """Estimate a weight for each labelled row.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The labelled rows. Text columns and missing values are encoded.
        y : array of shape (n,), optional
            The targets, which only `CalibratedRatio` uses.
        X_unlabeled : array, DataFrame or sparse matrix of shape (N, d)
            With the same columns. Without it, the weights are uniform and there is a warning.

        Returns
        -------
        self
        """
        X = inputs.fit_rows(self, X)
        U = unlabeled_rows(X, X_unlabeled)
        self._check_parameters(y)
        self._uniform = U is None
        if U is None:
            message = "no X_unlabeled= was given, so the weights are uniform"
            warnings.warn(message, DragsimWarning, stacklevel=2)
        raw = np.ones(X.shape[0]) if U is None else self._fit(X, y, U)
        self.weights_ = normalised(raw, X.shape[0])
        self.scale_ = float(np.maximum(raw, 0).mean())
        self.effective_sample_size_ = effective_count(self.weights_)
        warn_if_concentrated(self.weights_)
        return self

    def _check_parameters(self, y: ArrayLike | None) -> None:
        raise NotImplementedError

    def _fit(self, X: Rows, y: ArrayLike | None, U: Rows) -> Floats:
        """Return the raw ratios at the labelled rows."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags


class FunctionRatio(Ratio):
    """A ratio that is a function of x alone, and so has a value at new rows."""

    def predict(self, X: Rows) -> Floats:
        """Evaluate the ratio at new rows, on the scale of ``weights_``.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (m, d)
            The new rows.

        Returns
        -------
        ndarray of shape (m,)
        """
        X = inputs.new_rows(self, X)
        if self._uniform:
            return np.ones(X.shape[0])
        return np.maximum(self._evaluate(X), 0) / self.scale_

    def _evaluate(self, X: Rows) -> Floats:
        """Return the raw ratios at new rows."""
        raise NotImplementedError
