"""Vectors whose entries have names, such as a Series, are matched by those and not by position."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from dragsim.report.words import listed
from dragsim.runtime.errors import InputValueError

Names = tuple[Hashable, ...]


def names_of(vector: Any) -> Names | None:
    """Return the names in a Series, a dict or a named tuple, if they are all different."""
    if isinstance(vector, Mapping):
        return tuple(vector)
    if isinstance(vector, tuple):
        return getattr(vector, "_fields", None)
    if hasattr(vector, "iloc") and vector.ndim == 1:
        return distinct(vector.index.tolist())
    return None


def distinct(labels: Sequence[Hashable]) -> Names | None:
    """Return labels that can serve as names, since none is repeated."""
    return tuple(labels) if len(set(labels)) == len(labels) else None


def are_numbering(names: Names) -> bool:
    """Tell 0, 1, 2, …, which pandas gives to entries that have no names."""
    return names == tuple(range(len(names)))


def places(wanted: Names, given: Names) -> list[int] | None:
    """Return the place of each wanted name among the given ones, or None if one is not there."""
    place_of = {name: place for place, name in enumerate(given)}
    return [place_of[name] for name in wanted] if place_of.keys() >= set(wanted) else None


def check_may_go_by_position(
    argument: str, what: str, given: Names, other: str, wanted: Names
) -> None:
    """Refuse two vectors that have different names, if both have any."""
    if not are_numbering(given) and not are_numbering(wanted):
        raise InputValueError(
            argument,
            f"{what} has the names {listed(given, 6)}, but {other} has {listed(wanted, 6)}. Rename "
            "them so that they agree; or give either without names, to match them by position.",
        )
