"""What one method returned in some replications."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Indices, Mask
from dragsim.data.names import Names, are_numbering, mismatch, names_of, places
from dragsim.report.words import listed
from dragsim.runtime.checks import suggestion
from dragsim.runtime.errors import InputValueError

KEYS = ("estimate", "se", "low", "high", "p_value")
_MAPPINGS = (dict, Mapping)  # the first is quick to tell
_MOST_ORDERS = 10  # of a vector's names; two are enough for a warning


@dataclass(frozen=True)
class Components:
    """The shape of the truth, and its names if it has any."""

    shape: tuple[int, ...]
    names: Names | None = None

    @property
    def labels(self) -> list[int | str]:
        """What each component is called in tables: its name, or else its position."""
        names = range(int(np.prod(self.shape))) if self.names is None else self.names
        return [name if isinstance(name, int) else str(name) for name in names]


@dataclass(frozen=True, eq=False)
class Outputs:
    """Arrays with a row for each replication, by key, and messages by the row's position.

    An entry is NaN where the method failed, or did not give it.
    """

    components: Components
    done: Mask  # the rows that have been run
    values: dict[str, Floats]
    failures: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)
    mismatches: dict[str, str] = field(default_factory=dict)  # a warning on names, by key
    orders: set[Names] = field(default_factory=set)  # of the estimate's names, if truth has none

    @classmethod
    def empty(cls, count: int, components: Components) -> "Outputs":
        """Return room for `count` replications."""
        estimates = np.full((count, *components.shape), np.nan)
        return cls(components, np.zeros(count, dtype=bool), {"estimate": estimates})

    def __len__(self) -> int:
        return len(self.done)

    def _array(self, key: str) -> Floats:
        if key not in self.values:
            self.values[key] = np.full((len(self), *self.components.shape), np.nan)
        return self.values[key]

    # Taking in a method's output

    def put(self, row: int, output: Any, who: str) -> None:
        """Take in what a method returned. What no method may return is an error."""
        values = self.values
        is_scalar = not self.components.shape
        if is_scalar and isinstance(output, float):
            values["estimate"][row] = output
            return
        parts = output if self._has_keys(output) else {"estimate": output}
        if parts.keys() != values.keys():  # most outputs have just the keys that were seen before
            _check_keys(parts, who)
        for key, value in parts.items():
            if not (is_scalar and isinstance(value, float)):
                value = self._fitted(value, parts["estimate"], who, key)
            (values[key] if key in values else self._array(key))[row] = value

    def _has_keys(self, output: Any) -> bool:
        """Tell a dict of outputs from an estimate that is a dict of components."""
        if not isinstance(output, _MAPPINGS):
            return False
        names = self.components.names
        return names is None or "estimate" in output or output.keys().isdisjoint(names)

    def _fitted(self, value: Any, estimate: Any, who: str, key: str) -> Any:
        """Return a value in the truth's shape and order. A lone NaN stands for all components."""
        shape = self.components.shape
        what = f"{who} returned the {key}"
        array = as_floats(value)
        if array is None:
            message = f"{what} {value!r:.60}, which is not a number or a vector"
            raise InputValueError("methods", message)
        if shape and (given := names_of(value)) is not None:
            array = self._by_name(array, given, names_of(estimate), who, key)
        if array.shape == shape:
            return array
        if array.size == 1 and (shape in ((), (1,)) or np.isnan(array).all()):
            return array.item()
        raise InputValueError(
            "truth",
            f"{what} in the shape {array.shape}, but truth has the shape {shape}. For an estimate "
            'with its standard error, return {"estimate": ..., "se": ...}.',
        )

    def _by_name(
        self, array: Floats, given: Names, own: Names | None, who: str, key: str
    ) -> Floats:
        """Put a vector in the order of the truth's names; failing that, of the estimate's `own`."""
        wanted = self.components.names
        if wanted is not None and not (are_numbering(wanted) and len(given) != len(wanted)):
            if (order := places(wanted, given)) is not None:
                return array[order]
            if len(given) < len(wanted) and not are_numbering(given):
                lacking = listed([name for name in wanted if name not in given], 6)
                raise InputValueError(
                    "methods",
                    f"{who} returned the {key} without {lacking}, which truth has. Give 0 for a "
                    "term that was dropped, or NaN for one that is unknown, as reindex does.",
                )
            if warning := mismatch(f"the {key} of {who}", given, "truth", wanted):
                self.mismatches.setdefault(key, warning)
        if key == "estimate" and len(self.orders) < _MOST_ORDERS:
            self.orders.add(given)
        order = None if own is None else places(own, given)
        return array if order is None else array[order]

    def settle(self) -> None:
        """Count what cannot be right as a failure, and empty the rows that failed.

        A missing error or p-value is no failure, nor is a vector that lacks only some components.
        """
        found = self.values
        is_missing = np.isnan(found["estimate"])
        faults = {
            "its estimate was NaN": is_missing.reshape(len(self), -1).all(axis=1),
            "its estimate was infinite": np.isinf(found["estimate"]),
        }
        if "se" in found:
            faults["its se was negative"] = found["se"] < 0
        if "low" in found:
            faults["its low was above its high"] = found["low"] > found["high"]
        if "p_value" in found:
            faults["its p_value was not between 0 and 1"] = np.abs(found["p_value"] - 0.5) > 0.5
        for message, where in faults.items():
            for row in np.flatnonzero(where.reshape(len(self), -1).any(axis=1) & self.done):
                self.failures.setdefault(int(row), message)
        for array in found.values():
            array[is_missing] = np.nan
            array[list(self.failures)] = np.nan

    # Moving rows

    def paste(self, rows: Indices, part: "Outputs") -> None:
        """Copy in another's rows at these places, wherever there is room that is still empty."""
        is_new = part.done & (rows < len(self))
        is_new[is_new] = ~self.done[rows[is_new]]
        targets = rows[is_new]
        self.done[targets] = True
        for key, array in part.values.items():
            self._array(key)[targets] = array[is_new]
        for ours, theirs in ((self.failures, part.failures), (self.warnings, part.warnings)):
            ours.update((int(rows[row]), text) for row, text in theirs.items() if is_new[row])
        self.note_names(part)

    def note_names(self, part: "Outputs") -> None:
        """Take over what another run has found out about the components' names."""
        self.mismatches.update(part.mismatches | self.mismatches)
        if len(self.orders) < _MOST_ORDERS:
            self.orders.update(part.orders)

    def forget(self, rows: Indices) -> None:
        """Empty some rows, so that they are run again."""
        self.done[rows] = False
        for array in self.values.values():
            array[rows] = np.nan
        for row in rows.tolist():
            self.failures.pop(row, None)
            self.warnings.pop(row, None)

    def with_room(self, count: int) -> "Outputs":
        """Return these outputs with at least so many rows."""
        if count <= len(self):
            return self
        larger = Outputs.empty(count, self.components)
        larger.paste(np.arange(len(self)), self)
        return larger

    def first(self, count: int) -> "Outputs":
        """Return the first rows. A key that is missing in all of them is none of the method's."""
        values = {key: array[:count] for key, array in self.values.items()}
        keys = {key for key in values if key == "estimate" or not np.isnan(values[key]).all()}
        if not {"low", "high"} <= keys:
            keys -= {"low", "high"}
        return replace(
            self,
            done=self.done[:count],
            values={key: values[key] for key in values if key in keys},
            failures={row: text for row, text in self.failures.items() if row < count},
            warnings={row: text for row, text in self.warnings.items() if row < count},
        )

    def doubt_on_names(self, who: str) -> str | None:
        """Say where matching the components by position may have gone wrong."""
        if self.mismatches or len(self.orders) == len(set(map(frozenset, self.orders))):
            return next(iter(self.mismatches.values()), None)
        return (
            f"{who} names its components in an order that varies, and they are matched by "
            "position. To match them by name, give `truth` as a dict or a Series."
        )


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


def _check_keys(keys: Collection[Any], who: str) -> None:
    for key in keys:
        if key not in KEYS:
            message = f"{who} returned the key {key!r}, which is not one of {', '.join(KEYS)}."
            raise InputValueError("methods", message + suggestion(str(key), KEYS))
    if "estimate" not in keys:
        raise InputValueError("methods", f"{who} returned a dict without the key 'estimate'")
    if ("low" in keys) != ("high" in keys):
        message = f"{who} returned only one of low and high: give an open end as infinity"
        raise InputValueError("methods", message)
