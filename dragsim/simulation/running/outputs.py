"""What one method returned in a run of replications."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime.checks import suggestion
from dragsim.runtime.errors import InputValueError

KEYS = ("estimate", "se", "low", "high", "p_value")
_MAPPINGS = (dict, Mapping)  # the first is quick to tell


@dataclass(frozen=True, eq=False)
class Outputs:
    """Arrays with a row for each replication, by key, and messages by the row's position.

    A row is NaN where the method failed, or did not give that key.
    """

    values: dict[str, Floats]
    failures: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)

    @classmethod
    def empty(cls, count: int, shape: tuple[int, ...]) -> "Outputs":
        """Return room for `count` estimates of this shape."""
        return cls({"estimate": np.full((count, *shape), np.nan)})

    def __len__(self) -> int:
        return len(self.values["estimate"])

    def _array(self, key: str) -> Floats:
        if key not in self.values:
            self.values[key] = np.full_like(self.values["estimate"], np.nan)
        return self.values[key]

    def put(self, row: int, output: Any, who: str) -> None:
        """Take in what a method returned. What no method may return is an error."""
        values = self.values
        is_scalar = values["estimate"].ndim == 1
        if is_scalar and isinstance(output, float):
            values["estimate"][row] = output
            return
        parts = output if isinstance(output, _MAPPINGS) else {"estimate": output}
        if parts.keys() != values.keys():  # most outputs have just the keys that were seen before
            _check_keys(parts, who)
        for key, value in parts.items():
            if is_scalar and isinstance(value, float):
                is_nan = value != value
            else:
                value = _as_numbers(value, values["estimate"].shape[1:], who, key)
                is_nan = np.isnan(value).any()
            (values[key] if key in values else self._array(key))[row] = value
            if is_nan:
                self.failures.setdefault(row, f"its {key} was NaN")

    def settle(self, rows: Any = True) -> None:
        """Count what cannot be right, in these rows, as a failure. Empty all failed rows."""
        found = self.values
        faults = {
            "its estimate was NaN": np.isnan(found["estimate"]),
            "its estimate was infinite": np.isinf(found["estimate"]),
        }
        if "se" in found:
            faults["its se was negative"] = found["se"] < 0
        if "low" in found:
            faults["its low was above its high"] = found["low"] > found["high"]
        if "p_value" in found:
            faults["its p_value was not between 0 and 1"] = np.abs(found["p_value"] - 0.5) > 0.5
        for message, where in faults.items():
            for row in np.flatnonzero(where.reshape(len(self), -1).any(axis=1) & rows).tolist():
                self.failures.setdefault(row, message)
        for array in found.values():
            array[list(self.failures)] = np.nan

    def paste(self, start: int, part: "Outputs") -> None:
        """Copy in a run that began at the row `start`, as far as there is room."""
        room = max(0, min(len(part), len(self) - start))
        for key, array in part.values.items() if room else ():
            self._array(key)[start : start + room] = array[:room]
        for ours, theirs in ((self.failures, part.failures), (self.warnings, part.warnings)):
            ours.update((start + row, message) for row, message in theirs.items() if row < room)

    def stored(self) -> dict[str, Any]:
        """Return what JSON can hold."""
        messages = {"failures": [*self.failures.items()], "warnings": [*self.warnings.items()]}
        return {"values": {key: array.tolist() for key, array in self.values.items()}, **messages}

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> "Outputs":
        """Undo `stored`."""
        values = {key: np.array(rows, dtype=float) for key, rows in stored["values"].items()}
        return cls(values, dict(stored["failures"]), dict(stored["warnings"]))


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


def _as_numbers(value: Any, shape: tuple[int, ...], who: str, key: str) -> Any:
    """Return a value that fits the truth's shape. None, or a lone NaN, stands for a failure."""
    try:
        array = np.asarray(np.nan if value is None else value)
    except ValueError:  # parts of different lengths
        array = np.asarray("")
    what = f"{who} returned the {key}"
    if array.dtype.kind not in "fiub":
        raise InputValueError("methods", f"{what} {value!r:.60}, which is not a number or a vector")
    if array.shape == shape:
        return array
    if array.size == 1 and (shape in ((), (1,)) or np.isnan(array).all()):
        return float(array.item())
    raise InputValueError(
        "truth",
        f"{what} in the shape {array.shape}, but truth has the shape {shape}. For an estimate "
        'with its standard error, return {"estimate": ..., "se": ...}.',
    )
