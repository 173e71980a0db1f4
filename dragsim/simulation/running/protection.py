"""Give each method a data set in which it cannot change what the next one sees."""

import copy
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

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
