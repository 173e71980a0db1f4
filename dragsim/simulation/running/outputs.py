"""What one method returned in some replications."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Indices, Mask
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.running.components import Components

# Each of these has the truth's shape. A key that only a metric names has any.
KEYS = ("estimate", "se", "low", "high", "p_value", "df", "truth")
RESAMPLES = "estimates of resamples"  # a row for each, in the order of the sample's own estimate


@dataclass(frozen=True, eq=False)
class Outputs:
    """Arrays with a row for each replication, by key, and messages by the row's position.

    An entry is NaN where the method failed, or did not give it.
    """

    components: Components
    done: Mask  # the rows that have been run
    values: dict[str, Floats] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)  # "b", "i" or "f", for a metric's own keys
    names: dict[str, Any] = field(default_factory=dict)  # each row's, unless they are the truth's

    @classmethod
    def empty(cls, count: int, components: Components) -> "Outputs":
        """Return room for `count` replications."""
        return cls(components, np.zeros(count, dtype=bool))

    def __len__(self) -> int:
        return len(self.done)

    def array(self, key: str, shape: tuple[int, ...]) -> Floats:
        """Return a key's array, in which one replication's entry has this shape."""
        if key not in self.values:
            self.values[key] = np.full((len(self), *shape), np.nan)
        if (before := self.values[key].shape[1:]) != shape:
            message = f"{key!r} was returned in the shape {before}, and then in the shape {shape}"
            raise InputValueError("methods", f"{message}: give it the same one each time")
        return self.values[key]

    def names_under(self, key: str) -> Any:
        """Return the array of a key's names. A row without any has None."""
        if key not in self.names:
            self.names[key] = np.empty(len(self), dtype=object)
        return self.names[key]

    def note_kind(self, key: str, kind: str) -> None:
        """Remember that a key held truth values or whole numbers, unless it also held others."""
        self.kinds[key] = max(kind, self.kinds.get(key, "b"), key="bif".index)

    def paste(self, rows: Indices, part: "Outputs") -> None:
        """Copy in another's rows at these rising places, wherever there is room that is empty."""
        is_new = part.done & (rows < len(self))
        is_new[is_new] = ~self.done[rows[is_new]]
        sources: slice | Mask = is_new
        targets: slice | Indices = rows[is_new]
        if len(rows) and is_new.all() and rows[-1] - rows[0] == len(rows) - 1:  # as is usual
            sources, targets = slice(None), slice(rows[0], rows[-1] + 1)
        self.done[targets] = True
        for key, array in part.values.items():
            self.array(key, array.shape[1:])[targets] = array[sources]
        for ours, theirs in ((self.failures, part.failures), (self.warnings, part.warnings)):
            ours.update((int(rows[row]), text) for row, text in theirs.items() if is_new[row])
        for key, kind in part.kinds.items():
            self.note_kind(key, kind)
        for key, names in part.names.items():
            self.names_under(key)[targets] = names[sources]

    def only(self, rows: Indices) -> "Outputs":
        """Return some rows, in rising order, as outputs of their own."""
        targets = np.full(len(self), len(rows))
        targets[rows] = np.arange(len(rows))
        part = Outputs.empty(len(rows), self.components)
        part.paste(targets, self)
        return part

    def forget(self, rows: Indices) -> None:
        """Empty some rows, so that they are run again."""
        self.done[rows] = False
        for array in self.values.values():
            array[rows] = np.nan
        for names in self.names.values():
            names[rows] = None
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
        keys = {key for key in values if has_numbers(values[key])}
        if not {"low", "high"} <= keys:
            keys -= {"low", "high"}
        return replace(
            self,
            done=self.done[:count],
            values={key: values[key] for key in values if key in keys},
            names={key: names[:count] for key, names in self.names.items()},
            failures={row: text for row, text in self.failures.items() if row < count},
            warnings={row: text for row, text in self.warnings.items() if row < count},
        )


def rounding_of(p: Floats) -> Floats:
    """Return how far a p-value may be off by rounding, in single precision if it fits into that."""
    with np.errstate(over="ignore"):
        return np.where(p.astype(np.float32) == p, 4 * float(np.finfo(np.float32).eps), 1e-13)


def has_numbers(array: Floats) -> bool:
    """Tell an array that is not all NaN. The first row mostly shows it."""
    return not (np.isnan(array[:1]).all() and np.isnan(array).all())
