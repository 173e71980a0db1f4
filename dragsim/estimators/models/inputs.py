"""Checks on what an estimator's ``fit`` and ``predict`` receive."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from dragsim.arrays import Floats, Targets
from dragsim.data.frames import Rows, as_rows, unlabeled_rows
from dragsim.runtime.errors import InputValueError

TASKS = ("regression", "classification")


def task_name(*, classes: bool) -> str:
    """Return "classification" or "regression"."""
    return "classification" if classes else "regression"


def targets(y: ArrayLike | None, count: int, *, classes: bool) -> Targets:
    """Check one target for each of `count` rows: the user's own labels, or numbers."""
    if y is None:
        # scikit-learn's checks look for these words.
        message = "this estimator requires y to be passed, but the target y is None"
        raise InputValueError("y", message)
    values: Targets = column_or_1d(y, warn=True)
    missing = np.flatnonzero(pd.isna(values))
    if missing.size:
        raise InputValueError(
            "y",
            f"y is missing (NaN) in {missing.size} row(s), first at position {missing[0]}: "
            "pass rows without a target as X_unlabeled",
        )
    if len(values) != count:
        message = f"X and y have inconsistent numbers of samples: {count} and {len(values)}"
        raise InputValueError("y", message)
    if not classes:
        return np.asarray(check_array(values, ensure_2d=False, dtype=np.float64, input_name="y"))
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise InputValueError("y", "y contains infinity")
    check_classification_targets(values)
    return values


def sample_weights(sample_weight: ArrayLike | None, count: int) -> Floats:
    """Check a weight for each of `count` rows. None stands for ones."""
    if sample_weight is None:
        return np.ones(count)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (count,) or not np.all(np.isfinite(weights) & (weights >= 0)):
        message = "sample_weight must hold one finite weight, at least 0, for each row"
        raise InputValueError("sample_weight", message)
    if not weights.any():
        message = "sample_weight must hold at least one weight that is not zero"
        raise InputValueError("sample_weight", message)
    return weights


def fit_rows(estimator: BaseEstimator, X: Rows) -> Rows:
    """Check the rows that `estimator` is fitted on, and record their columns on it."""
    return validate_data(estimator, as_rows(X), skip_check_array=True)


def fit_inputs(
    estimator: BaseEstimator, X: Rows, y: ArrayLike, X_unlabeled: Rows | None
) -> tuple[Rows, Targets, Rows | None]:
    """Check all that a wrapper's ``fit`` receives. X need not be a table."""
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(estimator, name):
            delattr(estimator, name)
    X = as_rows(X, any_shape=True)
    if len(X.shape) == 2:
        validate_data(estimator, X, skip_check_array=True)
    checked = targets(y, X.shape[0], classes=is_classifier(estimator))
    return X, checked, unlabeled_rows(X, X_unlabeled, any_shape=True)


def new_rows(estimator: BaseEstimator, X: Rows) -> Rows:
    """Check that `estimator` is fitted, and that these rows have the columns it was fitted on."""
    check_is_fitted(estimator)
    if not hasattr(estimator, "n_features_in_"):  # it was not fitted on a table
        return as_rows(X, any_shape=True)
    return validate_data(estimator, as_rows(X), skip_check_array=True, reset=False)
