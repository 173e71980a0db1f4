"""Data sets on their way to the methods: kept from change, and perhaps in batches.

A batch is an array, or a tuple or dict of arrays, with a data set at each place of the first axis.
"""

import copy
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from dragsim.runtime.errors import InputValueError

MAX_BATCH = 1_000_000
_CONSTANTS = {bool, int, float, complex, str, bytes, type(None), np.float64, np.int64}


def protected(data: Any, shared: Mapping[int, Any]) -> Any:
    """Return read-only views of the arrays in plain containers, and copies of everything else.

    The `shared` objects, given by their ids, are not copied.
    """
    kind = type(data)
    if kind is np.ndarray and not data.dtype.hasobject:
        view = data.view()
        view.setflags(write=False)
        return view
    if kind in _CONSTANTS:
        return data
    if kind is tuple or kind is list:
        if _CONSTANTS.issuperset(map(type, data)):
            return kind(data)
        return kind([protected(part, shared) for part in data])
    if isinstance(data, tuple) and hasattr(data, "_make"):  # a named tuple
        return data._make(protected(part, shared) for part in data)
    is_record = isinstance(data, SimpleNamespace) or hasattr(kind, "__dataclass_fields__")
    if isinstance(data, dict) or (is_record and _has_all_in_its_dict(data)):
        twin = copy.copy(data)
        parts = vars(twin) if is_record else twin
        parts.update({name: protected(part, shared) for name, part in parts.items()})
        return twin
    return copy.deepcopy(data, dict(shared))


def _has_all_in_its_dict(record: Any) -> bool:
    return hasattr(record, "__dict__") and not hasattr(record, "__slots__")


def check_batch(data: Any, size: int) -> None:
    """Refuse what is not `size` data sets."""
    parts = (
        data.values() if isinstance(data, Mapping) else data if isinstance(data, tuple) else [data]
    )
    shapes = [part.shape if hasattr(part, "shape") else np.shape(part) for part in parts]
    if {shape[0] for shape in shapes if shape} != {size}:
        raise InputValueError(
            "batch",
            f"batch is {size:,}, but draw returned the shape {' and '.join(map(str, shapes))}. "
            "Each array must have `size` data sets along its first axis.",
        )


def one_of(data: Any, place: int) -> Any:
    """Return the data set at a place in a batch. A plain number holds for them all."""
    if isinstance(data, Mapping):
        return {name: one_of(part, place) for name, part in data.items()}
    if isinstance(data, tuple):
        return getattr(data, "_make", tuple)(one_of(part, place) for part in data)
    return getattr(data, "iloc", data)[place] if np.ndim(data) else data


def whole_batches(count: int, batch: int | None) -> int:
    """Round a number of replications up, since a batch is always drawn whole."""
    return -(-count // (batch or 1)) * (batch or 1)
