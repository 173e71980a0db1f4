"""The rows of a user's data set."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dragsim.arrays import Indices
from dragsim.runtime.errors import InputValueError


def shape_of(part: Any) -> tuple[int, ...]:
    """Return the shape of an array, a frame or a list of numbers. Anything else has none."""
    if isinstance(part, list):
        return np.shape(np.array(part, dtype=object))
    return tuple(getattr(part, "shape", ()))


def labeled_parts(data: Any, argument: str, axis: int = 0) -> tuple[Any, Any, int]:
    """Return a data set without any unlabelled rows, those rows or None, and the others' number.

    Rows lie along `axis`. A tuple's third part is unlabelled if it has the first one's columns and
    another length.
    """
    unlabeled = None
    if isinstance(data, tuple) and len(data) == 3:
        first, _, third = map(shape_of, data)
        if len(first) == len(third) > axis and first[axis + 1 :] == third[axis + 1 :]:
            if first == third:
                raise InputValueError(
                    argument,
                    f"{argument} cannot tell whether the data set's third part is unlabelled, as "
                    f"it has the first one's shape, {first}. Give it another length, or join them.",
                )
            data, unlabeled = data[:2], data[2]
    return data, unlabeled, row_count(data, argument, axis)


def row_count(data: Any, argument: str, axis: int = 0, who: str = "") -> int:
    """Return the number of rows that all parts of a data set must have."""
    parts = (
        data.values() if isinstance(data, Mapping) else data if isinstance(data, tuple) else [data]
    )
    lengths = [shape[axis] for shape in map(shape_of, parts) if len(shape) > axis]
    if not lengths:
        message = (
            f"{who or argument} needs rows: an array, a frame or a tuple of them, not {data!r:.40}"
        )
        raise InputValueError(argument, message)
    if len(set(lengths)) > 1:
        message = f"{who or argument} needs the same rows in each part of a data set, not {lengths}"
        raise InputValueError(argument, message)
    return lengths[0]


def taken(data: Any, rows: Indices) -> Any:
    """Return some rows of each part. For a batch, `rows` has those of each data set."""
    if type(data) is np.ndarray and rows.ndim == 1 and data.ndim:
        return data.take(rows, axis=0)
    if isinstance(data, Mapping):
        return {name: taken(part, rows) for name, part in data.items()}
    if isinstance(data, tuple):
        return getattr(data, "_make", tuple)([taken(part, rows) for part in data])
    if len(shape_of(data)) < rows.ndim:
        return data
    if rows.ndim == 2:
        return data[np.arange(len(rows))[:, None], rows]
    if hasattr(data, "iloc"):  # joins go wrong on repeats, so mere row numbers are made anew
        is_numbering = data.index.names == [None] and data.index.dtype.kind in "iu"
        return data.iloc[rows].reset_index(drop=True) if is_numbering else data.iloc[rows]
    return [data[row] for row in rows] if isinstance(data, list) else data[rows]
