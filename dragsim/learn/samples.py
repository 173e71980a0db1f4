"""Checks on labelled and unlabelled rows. What a user passes reaches their estimator unchanged."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

Indices = NDArray[np.int64]
Splits = list[tuple[Indices, Indices]]
Rows = Any  # a DataFrame, a two-dimensional array or a CSR matrix


def as_rows(X: Any, name: str = "X") -> Rows:
    """Return a table that `take` can index. Text and missing values pass; infinity does not."""
    if hasattr(X, "columns") and hasattr(X, "to_pandas"):  # polars and its kin
        X = pd.DataFrame({column: np.asarray(X[column]) for column in X.columns})
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # or NumPy would turn the numbers beside the text into text
    if name != "X" and (X.shape[0] if hasattr(X, "shape") else len(X)) == 0:
        raise ValueError(f"{name} has no rows; leave it out to fit without unlabelled rows")
    if isinstance(X, pd.DataFrame) and X.size:
        numbers = X.loc[:, [dtype.kind == "f" for dtype in X.dtypes]]
        infinite: list[Any] = list(
            numbers.columns[np.isinf(numbers.to_numpy(float, na_value=np.nan)).any(0)]
        )
    else:
        X = check_array(
            X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name=name
        )
        infinite = []
        if X.dtype.kind == "f" and sparse.issparse(X):
            infinite = X.indices[np.isinf(X.data)].tolist()
        elif X.dtype.kind == "f":
            infinite = np.flatnonzero(np.isinf(X).any(axis=0)).tolist()
    if infinite:
        raise ValueError(f"{name} contains infinity, in column {infinite[0]!r}")
    return X


def take(X: Rows, rows: Any) -> Rows:
    """Return some rows by position, in the table's own type."""
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def targets(y: Any, count: int, *, classes: bool) -> Any:
    """Check one target for each of `count` rows: the user's own labels, or numbers."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    y = column_or_1d(y, warn=True)
    if (missing := np.flatnonzero(pd.isna(y))).size:
        raise ValueError(
            f"y is missing (NaN) in {missing.size} row(s), first at position {missing[0]}: "
            "pass rows without a target as X_unlabeled"
        )
    if len(y) != count:
        raise ValueError(f"X and y have inconsistent numbers of samples: {count} and {len(y)}")
    if not classes:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("y contains infinity")
    check_classification_targets(y)
    return y


def unlabeled_rows(X: Rows, X_unlabeled: Any) -> Rows | None:
    """Check that the unlabelled rows have the labelled rows' columns, in their order."""
    if X_unlabeled is None:
        return None
    U = as_rows(X_unlabeled, "X_unlabeled")
    if isinstance(X, pd.DataFrame) and isinstance(U, pd.DataFrame):
        ours, theirs = list(X.columns), list(U.columns)
        problems = [f"lacks {name!r}" for name in ours if name not in theirs]
        problems += [f"has the extra column {name!r}" for name in theirs if name not in ours]
        if problems:
            raise ValueError(f"X_unlabeled must have X's columns, but {', '.join(problems[:5])}")
        if ours != theirs:
            raise ValueError(
                "X_unlabeled has X's columns in another order: use X_unlabeled[X.columns]"
            )
    if U.shape[1] != X.shape[1]:
        raise ValueError(f"X_unlabeled has {U.shape[1]} columns, but X has {X.shape[1]}")
    return U


def fit_rows(estimator: Any, X: Any) -> Rows:
    """Check the rows that `estimator` is fitted on, and record their columns on it."""
    return validate_data(estimator, as_rows(X), skip_check_array=True)


def fit_inputs(estimator: Any, X: Any, y: Any, X_unlabeled: Any) -> tuple[Rows, Any, Rows | None]:
    """Check all that a regressor's or a classifier's ``fit`` receives."""
    X = fit_rows(estimator, X)
    y = targets(y, X.shape[0], classes=is_classifier(estimator))
    return X, y, unlabeled_rows(X, X_unlabeled)


def new_rows(estimator: Any, X: Any) -> Rows:
    """Check that `estimator` is fitted, and that these rows have the columns it was fitted on."""
    check_is_fitted(estimator)
    return validate_data(estimator, as_rows(X), skip_check_array=True, reset=False)
