"""A truth's shape and names, and the numbers in whatever a user's function returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.data.names import Names, distinct, names_of


@dataclass(frozen=True)
class Components:
    """The shape of one estimate, and its names if it has any."""

    shape: tuple[int, ...] = ()
    names: Names | None = None

    @property
    def labels(self) -> list[int | str]:
        """What each component is called in tables: its name, or else its position."""
        names = range(int(np.prod(self.shape))) if self.names is None else self.names
        return [name if isinstance(name, int) else str(name) for name in names]


def named_numbers(value: Any, *, is_batch: bool) -> tuple[Floats | None, Names | None]:
    """Return a value's numbers, and the names along their last axis. A batch's first is its own."""
    array = as_floats(value)
    if not is_batch or array is None:
        return array, names_of(value)
    if hasattr(value, "columns"):
        return array, distinct(list(value.columns))
    if isinstance(value, Mapping) or hasattr(value, "_fields"):  # an array for each name
        return array.T, names_of(value)
    return array, None


def as_floats(value: Any) -> Floats | None:
    """Return a value's numbers, with NaN for None and for what is masked. None if it has others."""
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.filled(value.astype(float), np.nan) if value.dtype.kind in "fiub" else None
    if isinstance(value, Mapping):
        value = list(value.values())
    try:
        if not (isinstance(value, list | tuple) and any(map(np.ma.isMaskedArray, value))):
            value = np.asarray(value)
            if value.dtype.kind != "O":
                return np.asarray(value, float) if value.dtype.kind in "fiub" else None
            if not value.ndim:  # None, pandas' NA, or a number such as a Fraction
                return np.array(np.nan if is_gap(value.item()) else float(value.item()))
        parts = [as_floats(part) for part in value]
        return None if any(part is None for part in parts) else np.array(parts, float)
    except (TypeError, ValueError):  # no number, or parts of different lengths
        return None


def is_gap(cell: Any) -> bool:
    """Tell each way to say that a single value is missing."""
    if isinstance(cell, float):
        return cell != cell
    return cell is None or cell is np.ma.masked or type(cell).__name__ == "NAType"
