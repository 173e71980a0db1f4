"""A factor's values, or levels: the label that seeds each one's data, and the text shown for it."""

import datetime
import enum
import functools
import inspect
import math
import numbers
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.runtime.storage.code import CodeDigests
from dragsim.runtime.storage.content import digest


@dataclass(frozen=True, eq=False)
class Level:
    """One value of a factor. Two levels of a factor have the same text only if they are equal."""

    value: Any
    label: str  # two closures from one factory share it, and so share their random numbers
    text: str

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


def label(value: Any) -> str:
    """Return the text by which a value is known. 50 and 50.0 have the same.

    Seeds and stores are made from it, so it must never change.
    """
    value = _unboxed(value)
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if value is None or isinstance(value, str | numbers.Number):
        return str(value)
    if isinstance(value, list | tuple):
        return f"({', '.join(map(label, value))})"
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # a distribution of scipy.stats
        return _call(value.dist.name, value.args, value.kwds)
    return _own_words(value) or f"{type(value).__name__} {digest(value)[:6]}"


def _quoted_label(value: Any) -> str:
    return repr(str(value)) if isinstance(value, str) else label(value)


def _unboxed(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _call(name: str, first: Sequence[Any], named: Mapping[str, Any]) -> str:
    arguments = [*map(label, first), *(f"{key}={_quoted_label(named[key])}" for key in named)]
    return f"{name}({', '.join(arguments)})"


def _own_words(value: Any) -> str | None:
    """Return an object's name or repr, if that tells the object."""
    if isinstance(value, set | frozenset) and any(isinstance(one, str) for one in value):
        members = f"{{{', '.join(sorted(map(repr, value)))}}}"  # each process has its own order
        return members if isinstance(value, set) else f"frozenset({members})"
    text = getattr(value, "__name__", None) or " ".join(repr(value).split())
    return None if text.startswith("<") or "..." in text or " at 0x" in text else text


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
    if hasattr(value, "dist") and hasattr(value, "kwds"):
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
        return _quoted_label(value)
    closed = inspect.getclosurevars(value).nonlocals if inspect.isfunction(value) else {}
    plain = {name: one for name, one in closed.items() if np.isscalar(one)}
    return _call(_short_text(value), (), plain) if plain else _short_text(value)


def _is_plain(value: Any) -> bool:
    """Tell a value of which the label says everything."""
    value = _unboxed(value)
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | numbers.Number | None)


def _is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _rounding(values: Sequence[Any]) -> float:
    """Return how far a level may be from 0 by rounding, as arange(-0.3, 0.4, 0.1) is."""
    reals = [float(one) for one in values if _is_real(one)]
    return 1e-14 * max(map(abs, reals)) if reals and min(reals) < 0 else 0.0


def levels_of(values: Sequence[Any]) -> list[Level]:
    """Return the level of each of a factor's values, among which some may be repeated."""
    objects = {id(value): value for value in values}
    labels = {number: _quoted_label(value) for number, value in objects.items()}
    rounding = _rounding(list(objects.values()))
    namesakes = defaultdict(list)
    for number, value in objects.items():
        is_zero = _is_real(value) and abs(value) <= rounding and rounding > 0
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
    """Return what tells apart two values with one label. Each digest sees what the other misses."""
    return "" if _is_plain(value) else CodeDigests().of(value) + digest(value)


def texts_matching(levels: Sequence[Level], value: Any) -> set[str]:
    """Return the texts of the levels that a user means by a value, or by a level's own text."""
    if same := {one.text for one in levels if one.value is value}:
        return same
    quoted = _quoted_label(value)
    if same := {one.text for one in levels if one.label == quoted}:
        content = _content(value) if len(same) > 1 else None
        kinds = {one.text: one.value for one in levels if one.text in same}
        return {text for text in same if content is None or _content(kinds[text]) == content}
    plain = label(value)
    if same := {one.text for one in levels if plain in (one.text, one.label)}:
        return same
    if not _is_real(value):
        return set()
    rounding = _rounding([one.value for one in levels])
    return {
        one.text
        for one in levels
        if _is_real(one.value) and math.isclose(one.value, value, abs_tol=rounding)
    }
