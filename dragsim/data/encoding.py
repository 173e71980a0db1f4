"""Turn users' columns into standardised numbers, for the ratios' own use."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from dragsim.arrays import Floats
from dragsim.data.frames import Rows, check_dense, dense
from dragsim.runtime.errors import DragsimWarning, InputValueError

MAX_CATEGORIES = 50  # for each column; the rarer ones share the all-zero code
_NUMERIC_OBJECTS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")


def as_numbers(column: "pd.Series[Any]") -> Floats | None:
    """Return a column of numbers or times as floats, with NaN for gaps; None for any other."""
    column = column.infer_objects()
    if column.dtype.kind in "mM":
        zero: Any = (
            pd.Timedelta(0) if column.dtype.kind == "m" else pd.Timestamp(0, tz=column.dt.tz)
        )
        column = (column - zero) / pd.Timedelta(days=1)
    elif column.dtype == object and pd.api.types.infer_dtype(column) in _NUMERIC_OBJECTS:
        column = pd.to_numeric(column)
    if column.dtype.kind not in "fiub":
        return None
    return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan), dtype=np.float64)


def _frame(X: Rows) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(dense(X), copy=False)


def _labels(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column.astype("string").fillna("\0missing")


class Encoder:
    """Learns its codes and scales from both samples together.

    Text becomes indicators. A missing number becomes the mean, beside an indicator of the gap.
    Constant columns are dropped. Sparse rows stay sparse, and are scaled but not centred.
    """

    def fit_transform(self, X: Rows, U: Rows) -> tuple[Any, Any]:
        """Return both samples, encoded."""
        self._sparse = sparse.issparse(X) or sparse.issparse(U)
        self._categories: dict[int, pd.Index[Any]] = {}
        self._gappy: list[int] = []
        if not self._sparse:
            self._learn_columns(_frame(X), _frame(U))
        parts = self._expanded(X), self._expanded(U)
        with np.errstate(invalid="ignore", divide="ignore"):  # a column may be all gaps
            scaler = StandardScaler(with_mean=False).partial_fit(parts[0])
            for start in range(0, parts[1].shape[0], 2**16):
                scaler.partial_fit(parts[1][start : start + 2**16])
        sd = np.sqrt(
            scaler.var_ * scaler.n_samples_seen_ / (X.shape[0] + U.shape[0])
        )  # once filled
        self._kept = np.flatnonzero(sd > 1e-14 * np.abs(scaler.mean_))
        self._mean, self._sd = scaler.mean_[self._kept], sd[self._kept]
        return self._scaled(parts[0]), self._scaled(parts[1])

    def transform(self, X: Rows) -> Any:
        """Encode new rows. An unseen category gets the all-zero code."""
        return self._scaled(self._expanded(X))

    def _learn_columns(self, X: pd.DataFrame, U: pd.DataFrame) -> None:
        apart, width = [], X.shape[1]
        for j, name in enumerate(X.columns):
            columns = X.iloc[:, j], U.iloc[:, j]
            ours, theirs = map(as_numbers, columns)
            if ours is not None and theirs is not None:
                if np.isnan(ours).any() or np.isnan(theirs).any():
                    self._gappy.append(j)
                if _outside(ours, theirs) or _outside(theirs, ours):
                    apart.append(name)
                continue
            if any(part is not None and not np.isnan(part).all() for part in (ours, theirs)):
                raise InputValueError(
                    None, f"column {name!r} holds numbers in one sample and text in the other"
                )
            counts = pd.concat(map(_labels, columns)).value_counts().sort_index()
            self._categories[j] = counts.nlargest(MAX_CATEGORIES).index
            width += len(self._categories[j])
        check_dense(len(X) + len(U), width, "the encoded rows")
        if apart:
            warnings.warn(
                f"X and X_unlabeled are on plainly different scales in column(s) {apart[:5]}. If X "
                "came through a Pipeline, X_unlabeled did not: put the preprocessing inside the "
                'estimator, or route it with Pipeline(transform_input=["X_unlabeled"]).',
                DragsimWarning,
                stacklevel=4,
            )

    def _expanded(self, X: Rows) -> Any:
        if self._sparse:
            return sparse.csr_array(X, dtype=np.float64)
        frame, columns = _frame(X), []
        for j, (name, column) in enumerate(frame.items()):
            if j in self._categories:
                codes = self._categories[j].get_indexer(pd.Index(_labels(column)))
                columns += [codes == code for code in range(len(self._categories[j]))]
                continue
            values = as_numbers(column)
            if values is None or np.isinf(values).any():
                raise InputValueError(
                    None, f"column {name!r} must hold finite numbers, not text or infinity"
                )
            columns += [values, np.isnan(values)] if j in self._gappy else [values]
        return np.column_stack(columns).astype(np.float64, copy=False)

    def _scaled(self, values: Any) -> Any:
        values = values[:, self._kept]
        if self._sparse:
            values.data = np.where(np.isnan(values.data), self._mean[values.indices], values.data)
            values.data /= self._sd[values.indices]
            return values
        values -= self._mean
        values /= self._sd
        values[np.isnan(values)] = 0
        return np.ascontiguousarray(values)


def _outside(ours: Floats, theirs: Floats) -> bool:
    """Tell whether our range misses most of their values, by more than chance could."""
    ours, theirs = ours[~np.isnan(ours)], theirs[~np.isnan(theirs)]
    if min(ours.size, theirs.size) < 5:
        return False
    covered = np.sum((theirs >= ours.min()) & (theirs <= ours.max()))
    chance = (1e-7 / ours.size) ** (1 / (ours.size - 1))
    return bool((covered + 1) / (theirs.size + 1) < min(0.5, chance))
