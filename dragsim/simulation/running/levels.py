"""A factor's values, or levels: the label that seeds each one's data, and the text shown for it."""

import datetime
import enum
import functools
import inspect
import math
import numbers
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.runtime.storage.code import CodeDigests, is_frozen_law
from dragsim.runtime.storage.content import Walker
from dragsim.runtime.users_code import is_users_module


@dataclass(frozen=True, eq=False)
class Level:
    """One value of a factor. Two levels of a factor have the same text only if they are equal."""

    value: Any
    label: str  # all lambdas share one, as closures from one factory do, and so their seeds
    text: str
    old_label: str | None = None  # by which an earlier release seeded it, in the store at hand

    @property
    def as_argument(self) -> str:
        """What finds this level in a call of `at` or `replay`."""
        if isinstance(self.value, str):
            return repr(str(self.value))
        is_literal = isinstance(_unboxed(self.value), int | float | None)
        return self.text if is_literal and self.text not in ("inf", "-inf") else repr(self.text)

    @property
    def as_cell(self) -> Any:
        """The value itself if a table's cell can hold it, and otherwise the text."""
        value = _unboxed(self.value)
        return value if isinstance(value, str | numbers.Number | None) else self.text


class _NamesAndData(Walker):
    """Reads no code, and nothing that an object of the user's has worked out since it was made."""

    def parts(self, value: Any) -> list[Any] | None:
        if isinstance(value, functools.partial):
            return parts_of_a_partial(value, None)
        return [_member_name(value)] if isinstance(value, enum.Enum) else None

    def caches(self, value: Any, attributes: Iterable[Any]) -> list[str]:
        kind = type(value)
        own = map(str, attributes) if is_users_module(kind.__module__) else ()
        return [one for one in own if isinstance(getattr(kind, one, 0), functools.cached_property)]


def parts_of_a_partial(value: functools.partial[Any], no_attributes: object) -> list[Any]:
    """Return what pickle takes. That has None for no attributes, until someone has looked."""
    state = value.func, value.args, value.keywords, vars(value) or no_attributes
    return [type(value), (value.func,), state]


def _member_name(member: enum.Enum) -> str:
    return f"{type(member).__name__}.{member.name}"


def _by_names_and_data(value: Any) -> str:
    if isinstance(value, enum.Enum):
        return _member_name(value)
    if inspect.isfunction(value):
        return "lambda"
    return f"{type(value).__name__} {_NamesAndData().of(value)[:6]}"


Labelling = Callable[[Any], str]  # of an object that has no words of its own


def label(value: Any, otherwise: Labelling = _by_names_and_data) -> str:
    """Return the text by which a value is known. 50 and 50.0 have the same.

    Seeds are made from it, so it holds names and data, and never code.
    """
    value = _unboxed(value)
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if value is None or isinstance(value, str | numbers.Number):
        return str(value)
    if isinstance(value, list | tuple):
        return f"({', '.join(label(one, otherwise) for one in value)})"
    if is_frozen_law(value):
        return _call(value.dist.name, value.args, value.kwds, otherwise)
    return _own_words(value) or otherwise(value)


def quoted_label(value: Any, otherwise: Labelling = _by_names_and_data) -> str:
    """Return a label that tells the text "5" from the number."""
    return repr(str(value)) if isinstance(value, str) else label(value, otherwise)


def _unboxed(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _call(
    name: str,
    first: Sequence[Any],
    named: Mapping[str, Any],
    otherwise: Labelling = _by_names_and_data,
) -> str:
    arguments = [label(one, otherwise) for one in first]
    arguments += [f"{key}={quoted_label(one, otherwise)}" for key, one in named.items()]
    return f"{name}({', '.join(arguments)})"


def _own_words(value: Any) -> str | None:
    """Return an object's name or repr, if that tells the object."""
    text = getattr(value, "__name__", None) or " ".join(repr(value).split())
    if isinstance(value, set | frozenset) and any(map(_has_a_hash_that_varies, value)):
        members = f"{{{', '.join(sorted(map(repr, value)))}}}"
        text = members if isinstance(value, set) else f"frozenset({members})"
        return None if " at 0x" in text else text
    return None if text.startswith("<") or "..." in text or " at 0x" in text else text


def _has_a_hash_that_varies(member: Any) -> bool:
    """Tell what each process puts at another place in a set: all that holds a text or a name."""
    return not isinstance(member, numbers.Number) and not {*repr(member)}.isdisjoint("'\"<")


def _short_text(value: Any) -> str:
    if isinstance(value, np.datetime64 | datetime.date | datetime.timedelta | os.PathLike):
        return str(value)
    value = _unboxed(value)
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.6g}"
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_short_text, value))})"
    if isinstance(value, enum.Enum) and not isinstance(value, enum.ReprEnum):
        return str(value.name)
    if is_frozen_law(value):
        return label(value).replace("Distribution()", type(value.dist).__name__)  # it has no name
    if _is_plain(value):
        return label(value)
    if isinstance(value, functools.partial):
        return _call(_short_text(value.func), value.args, value.keywords)
    if words := _own_words(value):
        return words
    return "lambda" if inspect.isfunction(value) else type(value).__name__.removesuffix("_frozen")


def _long_text(value: Any) -> str:
    """Return a text that may tell apart two values with the same short one."""
    if _is_plain(value):
        return quoted_label(value)
    closed = inspect.getclosurevars(value).nonlocals if inspect.isfunction(value) else {}
    plain = {name: one for name, one in closed.items() if np.isscalar(one)}
    return _call(_short_text(value), (), plain) if plain else _short_text(value)


def _is_plain(value: Any) -> bool:
    """Tell a value of which the label says everything."""
    value = _unboxed(value)
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | numbers.Number | None)


def is_real(value: Any) -> bool:
    """Tell a number that has a place on an axis."""
    is_number: bool = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and bool(abs(value) < 1e308)


def _rounding(values: Sequence[Any]) -> float:
    """Return how far a level may be from 0 by rounding, as arange(-0.3, 0.4, 0.1) is."""
    reals = [float(one) for one in values if is_real(one)]
    return 1e-14 * max(map(abs, reals)) if reals and min(reals) < 0 else 0.0


def levels_of(values: Sequence[Any]) -> list[Level]:
    """Return the level of each of a factor's values, among which some may be repeated."""
    objects = {id(value): value for value in values}
    labels = {number: quoted_label(value) for number, value in objects.items()}
    rounding = _rounding(list(objects.values()))
    namesakes = defaultdict(list)
    for number, value in objects.items():
        is_zero = is_real(value) and abs(value) <= rounding and rounding > 0
        namesakes["0" if is_zero else _short_text(value)].append(number)

    texts: dict[int, str] = {}
    for short, group in namesakes.items():
        kinds = {
            number: (labels[number], _content(objects[number]) if len(group) > 1 else "")
            for number in group
        }
        distinct = {kind: _long_text(objects[number]) for number, kind in kinds.items()}
        if len(distinct) == 1:
            distinct = dict.fromkeys(distinct, short)
        elif len(set(distinct.values())) < len(distinct):
            distinct = {kind: f"{short} {count}" for count, kind in enumerate(distinct, 1)}
        texts |= {number: distinct[kind] for number, kind in kinds.items()}
    return [Level(value, labels[id(value)], texts[id(value)]) for value in values]


def _content(value: Any) -> str:
    """Return what tells apart two values with one label."""
    return "" if _is_plain(value) else CodeDigests().of(value)


def texts_matching(levels: Sequence[Level], value: Any) -> set[str]:
    """Return the texts of the levels that a user means by a value, or by a level's own text."""
    if same := {one.text for one in levels if one.value is value}:
        return same
    quoted = quoted_label(value)
    if same := {one.text for one in levels if one.label == quoted}:
        content = _content(value) if len(same) > 1 else None
        kinds = {one.text: one.value for one in levels if one.text in same}
        return {text for text in same if content is None or _content(kinds[text]) == content}
    plain = label(value)
    if same := {one.text for one in levels if plain in (one.text, one.label)}:
        return same
    if not is_real(value):
        return set()
    rounding = _rounding([one.value for one in levels])
    return {
        one.text
        for one in levels
        if is_real(one.value) and math.isclose(one.value, value, abs_tol=rounding)
    }
