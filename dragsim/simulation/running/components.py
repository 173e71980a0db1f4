"""A truth's shape and names, and the numbers in whatever a user's function returns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.data.names import Names, are_numbering, distinct, names_of, places
from dragsim.report.words import listed

_FEW_SETS = 10


@dataclass(frozen=True)
class Components:
    """The shape of one estimate, and its names if it has any."""

    shape: tuple[int, ...] = ()
    names: Names | None = None
    named_by: str = "truth"

    @cached_property
    def labels(self) -> list[int | str]:
        """What each component is called in tables: its name, or else its position."""
        names = range(int(np.prod(self.shape))) if self.names is None else self.names
        return [name if isinstance(name, int) else str(name) for name in names]

    @cached_property
    def positions(self) -> dict[int | str, int]:
        """Each component's position, by its label."""
        return {label: position for position, label in enumerate(self.labels)}

    @cached_property
    def plain_names(self) -> Names:
        """The names, as a store holds them."""
        return tuple(map(plain_name, self.names or ()))

    def order_of(self, given: Names) -> list[int] | None:
        """Return what puts a vector with these names in order, if it has all the components."""
        if self.names is None or (are_numbering(self.names) and len(given) != len(self.names)):
            return None
        return places(self.names, given)


def varying_order(orders: Iterable[Names]) -> tuple[Names, Names] | None:
    """Return two of a vector's lists of names that cannot both go by position.

    Many different sets of names, as of a sample's three largest rows, are no components' at all.
    """
    orders = list(dict.fromkeys(orders))
    first_of_set: dict[frozenset[Any], Names] = {}
    for order in orders[:_FEW_SETS]:
        if (first := first_of_set.setdefault(frozenset(order), order)) != order:
            return first, order
    if len(set(map(frozenset, orders))) > _FEW_SETS:
        return None
    return next(((orders[i], orders[j]) for i, j in names_that_move(orders)), None)


def names_that_move(orders: Sequence[Names], kind: type = object) -> Iterator[tuple[int, int]]:
    """Yield the numbers of two lists, for each name of a kind that has moved between them."""
    first_seen: dict[Any, tuple[int, int]] = {}
    for number, order in enumerate(orders):
        for place, name in enumerate(order):
            first, its_place = first_seen.setdefault(name, (number, place))
            if its_place != place and isinstance(name, kind):
                yield first, number


def moved_names(who: str, first: Names, second: Names, other: str = "a later one") -> str:
    """Say why two vectors cannot be matched by position."""
    return (
        f"{who} has the names {listed(first, 6)}, and {other} has {listed(second, 6)}. To match "
        "them by name, give `truth` as a dict or a Series. If the positions are meant, return an "
        "array."
    )


def plain_name(name: Any) -> Any:
    """Return a name as a store can hold it."""
    if isinstance(name, tuple | list):
        return tuple(map(plain_name, name))
    if isinstance(name, np.number | np.bool_ | np.str_):
        name = name.item()
    return name if type(name) in (str, int, float, bool) and name == name else str(name)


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
    except (TypeError, ValueError, OverflowError):  # no number, or parts of different lengths
        return None


def is_gap(cell: Any) -> bool:
    """Tell each way to say that a single value is missing."""
    if isinstance(cell, float):
        return cell != cell
    return cell is None or cell is np.ma.masked or type(cell).__name__ == "NAType"
