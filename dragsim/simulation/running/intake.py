"""Check what a method returns, put it in the truth's order, and tell which replications failed."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.data.names import Names, are_numbering, check_may_go_by_position, names_of, places
from dragsim.report.words import listed
from dragsim.runtime.checks import suggestion
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.running.components import Components, named_numbers, plain_name
from dragsim.simulation.running.outputs import KEYS, RESAMPLES, Outputs, has_numbers, rounding_of

Place = int | slice  # one replication's row, or a batch's rows
_MAPPINGS = (dict, Mapping)  # the first is quick to tell


class Intake:
    """Fills one method's `Outputs`. What no method may return is an error."""

    def __init__(
        self, who: str, count: int, components: Components, own_keys: Collection[str] = ()
    ) -> None:
        self.outputs = Outputs.empty(count, components)
        self._who = who
        self._shape = components.shape
        self._known = (*KEYS, *own_keys)
        self._estimates = self.outputs.array("estimate", self._shape)
        self._lacks_estimate = np.zeros(count, dtype=bool)  # as a test's output does
        self._usual_keys: Collection[str] = ()
        self._names: dict[Names, Names] = {}  # rows with the same names share one tuple

    def put(self, place: Place, output: Any) -> None:
        """Take in an estimate, or a dict of outputs."""
        is_number = not self._shape and type(place) is int
        if is_number and isinstance(output, float):
            self._estimates[place] = output
            return
        parts = output if self._has_keys(output) else {"estimate": output}
        if parts.keys() != self._usual_keys:
            self._check_keys(parts)
            self._usual_keys = set(parts)
        values = self.outputs.values
        for key, value in parts.items():
            if is_number and isinstance(value, float) and key in values and key in KEYS:
                values[key][place] = value
            else:
                self.put_one(
                    place, key, value, None if key == "estimate" else parts.get("estimate")
                )
        if "estimate" not in parts:
            self._lacks_estimate[place] = True

    def fail(self, place: Place, message: str) -> None:
        """Count a replication, or a whole batch, as failed."""
        rows = range(place.start, place.stop) if isinstance(place, slice) else [place]
        self.outputs.failures.update(dict.fromkeys(rows, message))

    def warn(self, place: Place, message: str) -> None:
        """Record a warning. That of a batch stands with its first replication."""
        if isinstance(place, slice):
            place, message = place.start, f"{message} (somewhere in this batch)"
        self.outputs.warnings[place] = message

    def _has_keys(self, output: Any) -> bool:
        """Tell a dict of outputs from an estimate that is a dict of components."""
        if not isinstance(output, _MAPPINGS):
            return False
        names = self.outputs.components.names
        return names is None or "estimate" in output or output.keys().isdisjoint(names)

    def _check_keys(self, keys: Collection[Any]) -> None:
        who = self._who
        for key in keys:
            if key not in self._known:
                raise InputValueError(
                    "methods",
                    f"{who} returned the key {key!r}, which is not one of {', '.join(KEYS)}, and "
                    f"which none of `metrics` names.{suggestion(str(key), self._known)}",
                )
        if "estimate" not in keys and ("se" in keys or set(keys) <= {"df", "truth"}):
            raise InputValueError("methods", f"{who} returned a dict without the key 'estimate'")
        if ("low" in keys) != ("high" in keys):
            message = f"{who} returned only one of low and high: give an open end as infinity"
            raise InputValueError("methods", message)

    def put_one(self, place: Place, key: str, value: Any, estimate: Any = None) -> None:
        """Take in one key's value. Its names are the truth's, or else those of the `estimate`."""
        batch = (place.stop - place.start,) if isinstance(place, slice) else ()
        array, names = named_numbers(value, is_batch=bool(batch))
        if array is None:
            message = f"{self._who} returned the {key} {value!r:.60}, which is not a number"
            raise InputValueError("methods", f"{message} or a vector")
        if not array.ndim and np.isnan(array):  # a lone gap stands for all
            return
        if names is None and key in (*KEYS, RESAMPLES) and self._shape and estimate is not None:
            names = _names_like(estimate, array, is_batch=bool(batch))
        if names and (self._shape or key not in KEYS):
            if (order := self.outputs.components.order_of(names)) is None:
                own = named_numbers(estimate, is_batch=bool(batch))[1]
                order = self._order_without_the_truth(place, key, names, own)
            array = array if order is None else array[..., order]
        if batch:
            array = self._as_batch(array, batch[0], key)
        if key in KEYS:
            self.outputs.array(key, self._shape)[place] = self._in_shape(array, batch, key)
        else:
            self.outputs.array(key, array.shape[len(batch) :])[place] = array
            given = np.asarray(list(value.values()) if isinstance(value, Mapping) else value)
            self.outputs.note_kind(key, {"b": "b", "i": "i", "u": "i"}.get(given.dtype.kind, "f"))

    def _as_batch(self, array: Floats, size: int, key: str) -> Floats:
        """Return a value for each data set. One standard error, say, may hold for them all."""
        if array.shape[:1] == (size,):
            return array
        if key in ("se", "df", "truth") and array.shape in ((), self._shape):
            return np.broadcast_to(array, (size, *array.shape))
        raise InputValueError(
            "batch",
            f"{self._who} returned the {key} in the shape {array.shape} for a batch of {size:,} "
            "data sets. It must have one for each along its first axis, as x.mean(axis=1) has.",
        )

    def _in_shape(self, array: Floats, batch: tuple[int, ...], key: str) -> Floats:
        shape = array.shape[len(batch) :]
        if shape == self._shape:
            return array
        is_single = np.prod(shape) == 1
        if is_single and (self._shape in ((), (1,)) or key == "df" or np.isnan(array).all()):
            return array.reshape(batch + (1,) * len(self._shape))
        raise InputValueError(
            "truth",
            f"{self._who} returned the {key} in the shape {shape}, but truth has the shape "
            f"{self._shape}. For an estimate with its standard error, return "
            '{"estimate": ..., "se": ...}.',
        )

    def _order_without_the_truth(
        self, place: Place, key: str, given: Names, own: Names | None
    ) -> list[int] | None:
        """Follow the estimate's `own` names if a vector has them all, and keep the row's names."""
        components = self.outputs.components
        wanted = components.names
        if wanted is not None and key in KEYS:
            what = f"the {key} of {self._who}"
            if len(given) < len(wanted) and set(given) < set(wanted) and not are_numbering(given):
                lacking = listed([name for name in wanted if name not in given], 6)
                raise InputValueError(
                    "methods",
                    f"{self._who} returned the {key} without {lacking}, which "
                    f"{components.named_by} has. Give 0 for a term that was dropped, or NaN for "
                    "one that is unknown, as reindex does.",
                )
            check_may_go_by_position("methods", what, given, components.named_by, wanted)
        if key not in KEYS and are_numbering(given) and type(given[0]) is int:
            return None
        order = places(own, given) if own and self._shape else None
        names = own if own and order else given
        if names not in self._names:
            self._names[names] = plain_name(names)
        rows = slice(place, place + 1) if isinstance(place, int) else place
        self.outputs.names_under(key)[rows].fill(self._names[names])
        return order

    def settled(self, done: Any = slice(None)) -> Outputs:
        """Count what cannot be right in the `done` rows as a failure, and empty those that failed.

        A missing error or p-value is no failure, nor is a vector that lacks only some components.
        """
        outputs = self.outputs
        outputs.done[done] = True
        found = outputs.values

        def by_row(entries: Any) -> Mask:
            return np.reshape(entries, (len(outputs), -1))

        is_missing = np.isnan(self._estimates)
        is_missing[self._lacks_estimate] = False
        faults = {
            "its estimate was NaN": by_row(is_missing).all(axis=1),
            "its estimate was infinite": np.isinf(self._estimates),
        }
        if self._lacks_estimate.any():
            gaps = [by_row(np.isnan(found[key])) for key in found.keys() - {"df", "truth"}]
            faults["its output was NaN"] = np.hstack(gaps).all(axis=1)
        if "se" in found:
            faults["its se was negative"] = found["se"] < 0
        if "df" in found:
            faults["its df was not positive"] = found["df"] <= 0
        if "low" in found and "high" in found:
            faults["its low was above its high"] = found["low"] > found["high"]
        if "p_value" in found:
            p = found["p_value"]
            faults["its p_value was not between 0 and 1"] = np.abs(p - 0.5) > 0.5 + rounding_of(p)
            np.clip(p, 0, 1, out=p)
        for message, where in faults.items():
            if where.any():
                for row in np.flatnonzero(by_row(where).any(axis=1) & outputs.done).tolist():
                    outputs.failures.setdefault(row, message)

        for key, array in list(found.items()):
            array[list(outputs.failures)] = np.nan
            if key in KEYS and is_missing.any():
                array[is_missing] = np.nan
            if not has_numbers(array):
                del found[key]
        return outputs


def _names_like(estimate: Any, array: Floats, *, is_batch: bool) -> Names | None:
    """An se or an end without names is in the order of the estimate that it comes with."""
    names = named_numbers(estimate, is_batch=True)[1] if is_batch else names_of(estimate)
    return names if names and array.ndim > is_batch and array.shape[-1] == len(names) else None
