"""Tables given in Python. What a user passes reaches their estimator unchanged."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array

from dragsim.arrays import Floats
from dragsim.runtime.errors import InputValueError

Rows = Any  # a DataFrame, a two-dimensional array or a CSR matrix
Matrix = Any  # rows of numbers alone: an array or a CSR matrix

MAX_DENSE_VALUES = 250_000_000


def as_rows(X: Rows, name: str = "X") -> Rows:
    """Return a table that `take` can index. Text and missing values pass; infinity does not."""
    if hasattr(X, "columns") and hasattr(X, "to_pandas"):  # polars and its kin
        X = pd.DataFrame({column: np.asarray(X[column]) for column in X.columns})
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # or NumPy would turn the numbers beside the text into text
    if name != "X" and (X.shape[0] if hasattr(X, "shape") else len(X)) == 0:
        message = f"{name} has no rows; leave it out to fit without unlabelled rows"
        raise InputValueError(name, message)
    if not (isinstance(X, pd.DataFrame) and X.size):
        X = check_array(
            X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name=name
        )
    if infinite := _infinite_columns(X):
        raise InputValueError(name, f"{name} contains infinity, in column {infinite[0]!r}")
    return X


def _infinite_columns(X: Rows) -> list[Any]:
    if isinstance(X, pd.DataFrame):
        numbers = X.loc[:, [dtype.kind == "f" for dtype in X.dtypes]]
        return list(numbers.columns[np.isinf(numbers.to_numpy(float, na_value=np.nan)).any(0)])
    if X.dtype.kind != "f":
        return []
    if sparse.issparse(X):
        return list(X.indices[np.isinf(X.data)].tolist())
    return list(np.flatnonzero(np.isinf(X).any(axis=0)).tolist())


def take(X: Rows, rows: Any) -> Rows:
    """Return some rows by position, in the table's own type."""
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def unlabeled_rows(X: Rows, X_unlabeled: Rows | None) -> Rows | None:
    """Check that the unlabelled rows have the labelled rows' columns, in their order."""
    if X_unlabeled is None:
        return None
    U = as_rows(X_unlabeled, "X_unlabeled")
    if problem := _mismatch(X, U):
        raise InputValueError("X_unlabeled", f"X_unlabeled {problem}")
    return U


def _mismatch(X: Rows, U: Rows) -> str | None:
    if isinstance(X, pd.DataFrame) and isinstance(U, pd.DataFrame):
        ours = list(X.columns)
        theirs = list(U.columns)
        problems = [f"lacks {name!r}" for name in ours if name not in theirs]
        problems += [f"has the extra column {name!r}" for name in theirs if name not in ours]
        if problems:
            return f"must have X's columns, but {', '.join(problems[:5])}"
        if ours != theirs:
            return "has X's columns in another order: use X_unlabeled[X.columns]"
    if U.shape[1] != X.shape[1]:
        return f"has {U.shape[1]} columns, but X has {X.shape[1]}"
    return None


def check_dense(rows: int, columns: int, what: str) -> None:
    """Refuse a matrix of more than 2 GB."""
    if rows * columns > MAX_DENSE_VALUES:
        raise InputValueError(
            None,
            f"{what} would hold {rows:,} × {columns:,} values, above the limit of "
            f"{MAX_DENSE_VALUES:,}: use fewer unlabelled rows or fewer columns",
        )


def dense(X: Matrix) -> Floats:
    """Return rows of numbers as an array."""
    if sparse.issparse(X):
        check_dense(X.shape[0], X.shape[1], "the sparse rows, made dense,")
        X = X.toarray()
    return np.asarray(X)
