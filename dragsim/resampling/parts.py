"""A data set's parts, and the samples that they belong to.

A data set is one part, or a tuple, list or dict of parts. A sample is the parts whose rows belong
together, such as X and y.
"""

import dataclasses
import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from dragsim.arrays import Indices
from dragsim.report.words import listed
from dragsim.runtime.errors import InputValueError

Lengths = dict[Hashable, int | None]  # of each part, by its key; None for one that has no rows
_CELLS = (numbers.Number, np.generic, str, bytes, type(None))
_MOST_IN_A_LIST = 3  # arrays; more of them may well be clusters


def _is_cell(value: Any) -> bool:
    return isinstance(value, _CELLS) or getattr(value, "shape", None) == ()


def _holds_cells(values: Any) -> bool:
    return type(values) in (list, tuple) and all(map(_is_cell, values))


def is_list_of_arrays(data: Any) -> bool:
    """Tell a list that may hold parts, or clusters."""
    return isinstance(data, list) and not _holds_cells(data)


def _library(part: Any) -> str:
    packages = (kind.__module__.partition(".")[0] for kind in type(part).__mro__)
    known = ("numpy", "pandas", "polars", "pyarrow", "scipy")
    return next((name for name in packages if name in known), "")


def _length(part: Any, is_batch: bool) -> int | None:
    """Return a part's rows, or None for a number or the like. A batch has them second."""
    if isinstance(part, np.ndarray):
        return part.shape[is_batch] if part.ndim > is_batch else None
    if _is_cell(part):
        return None
    if not is_batch:
        if hasattr(part, "tocsr"):
            return int(part.shape[0])
        is_rows = isinstance(part, list) and (
            len(part) > _MOST_IN_A_LIST or all(map(_holds_cells, part))
        )
        is_table = _library(part) in ("pandas", "polars", "pyarrow") and isinstance(part, Sized)
        if is_rows or is_table or _holds_cells(part):
            return len(part)
    is_record = isinstance(part, SimpleNamespace) or dataclasses.is_dataclass(part)
    if not (isinstance(part, Sized) or is_record or hasattr(part, "shape")):
        return None
    kinds = "arrays" if is_batch else "arrays, frames or lists of numbers"
    raise InputValueError(
        "draw",
        f"a {type(part).__name__} in a data set cannot be resampled. Let draw return {kinds}, in "
        "one tuple or dict; or, if that part is to stay as it is, give it None in `samples`.",
    )


def taken(part: Any, rows: Indices) -> Any:
    """Return some rows of one part. For a batch, `rows` has those of each data set."""
    if isinstance(part, np.ndarray):
        return part[rows] if rows.ndim == 1 else part[np.arange(len(rows))[:, None], rows]
    if isinstance(part, list | tuple):
        return type(part)([part[row] for row in rows.tolist()])
    if hasattr(part, "iloc"):  # joins go wrong on repeats, so mere row numbers are made anew
        is_numbering = part.index.names == [None] and part.index.dtype.kind in "iu"
        return part.iloc[rows].reset_index(drop=True) if is_numbering else part.iloc[rows]
    if hasattr(part, "tocsr"):
        return part.tocsr()[rows].asformat(part.format)
    return part[rows] if _library(part) == "polars" else part.take(rows)


@dataclass(frozen=True)
class Membership:
    """Which sample each part of a data set belongs to: 0, 1 and so on, or None if it stays."""

    of_part: Mapping[Hashable, int | None]
    is_one_part: bool  # even if it is a list

    def split(self, data: Any) -> dict[Hashable, Any]:
        """Return a data set's parts by their keys, or by their positions."""
        parts = _parts(data, self.is_one_part)
        if parts.keys() != self.of_part.keys():
            message = (
                f"draw gave the parts {listed(list(self.of_part))}, and then {listed(list(parts))}"
            )
            raise InputValueError("draw", f"{message}: resampling needs the same ones each time")
        return parts

    def joined(self, like: Any, parts: Mapping[Hashable, Any]) -> Any:
        """Return some parts in the container that a data set has."""
        if self.is_one_part:
            return parts[0]
        if isinstance(like, Mapping):
            return dict(parts)
        return getattr(like, "_make", type(like))(parts.values())

    def lengths(self, parts: Mapping[Hashable, Any], *, is_batch: bool = False) -> list[int]:
        """Return the rows of each sample, which all its parts must have."""
        found: dict[int, list[int | None]] = {}
        for key, sample in self.of_part.items():
            if sample is not None:
                found.setdefault(sample, []).append(_length(parts[key], is_batch))
        for own in found.values():
            if len(set(own)) > 1:
                message = f"samples joins parts that have {listed(own)} rows, but needs the same"
                raise InputValueError("samples", f"{message} rows in each part of a sample")
        return [own[0] or 0 for own in found.values()]

    def resampled(self, parts: Mapping[Hashable, Any], rows: Sequence[Indices]) -> dict[Any, Any]:
        """Return the parts with these rows of each sample."""
        return {
            key: part if (sample := self.of_part[key]) is None else taken(part, rows[sample])
            for key, part in parts.items()
        }

    def __str__(self) -> str:
        def parts_of(sample: int | None) -> str:
            keys = [repr(key) for key, own in self.of_part.items() if own == sample]
            return f"part{'s' * (len(keys) > 1)} {listed(keys)}"

        if self.is_one_part:
            return ""
        drawn = [parts_of(one) for one in dict.fromkeys(self.of_part.values()) if one is not None]
        words = f"of {' and, apart from those, of '.join(drawn)}"
        return words + (f", and not {parts_of(None)}" if None in self.of_part.values() else "")


def _parts(data: Any, is_one_part: bool) -> dict[Hashable, Any]:
    if is_one_part:
        return {0: data}
    return dict(data) if isinstance(data, Mapping) else dict(enumerate(data))


def samples_of(
    ladders: Iterable[Sequence[Any]], given: Any, *, is_batch: bool = False
) -> Membership:
    """Tell the samples, as they are `given` or by their lengths.

    Each of `ladders` has one data set, or two that were drawn at the least and the greatest n.
    """
    rungs: list[list[Lengths]] = []
    for data_sets in ladders:
        if not rungs:
            is_one_part = _is_one_part(data_sets, given, is_batch)
        if given is not None:
            return _as_given(_parts(data_sets[0], is_one_part), given, is_one_part, is_batch)
        split = [_parts(data, is_one_part) for data in data_sets]
        rungs.append([{key: _length(one[key], is_batch) for key in one} for one in split])

    every = [lengths for ladder in rungs for lengths in ladder]
    keys = [key for key, length in every[0].items() if length is not None]
    courses = {key: tuple(one.get(key) for one in every) for key in keys}
    if len(every) == 1 and len(set(courses.values())) > 1:
        lengths = listed([f"{one:,}" for (one,) in courses.values()])
        raise InputValueError(
            "samples",
            f"the parts of a data set have {lengths} rows. If that is meant, say which belong "
            f"together, as with Resampling(samples={_example(every[0], courses)}); None leaves a "
            "part as it is.",
        )
    for key in keys:
        if any(len(one) > 1 and (one[-1].get(key) or 0) <= (one[0].get(key) or 0) for one in rungs):
            what = "a data set" if is_one_part else f"part {key!r} of a data set"
            example = 0 if is_one_part else _example(every[0], courses)
            raise InputValueError(
                "samples",
                f"{what} does not grow with n, so it may be a constant, and no sample. To resample "
                f"it, give Resampling(samples={example}); None in its place leaves it as it is.",
            )
    return _numbered({key: courses.get(key) for key in every[0]}, is_one_part)


def _is_one_part(data_sets: Sequence[Any], given: Any, is_batch: bool) -> bool:
    data = data_sets[0]
    if not isinstance(data, Mapping | tuple | list) or (_holds_cells(data) and not is_batch):
        return True
    if given is not None:
        return not isinstance(given, Mapping | tuple)
    if not is_list_of_arrays(data):
        return False
    if len(data_sets) > 1:
        return len(data_sets[-1]) > len(data)  # clusters grow in number
    if len(data) > _MOST_IN_A_LIST:
        raise InputValueError(
            "samples",
            f"a data set is a list of {len(data):,} entries, which may be its parts, or its rows "
            "or clusters. Give parts as a tuple or dict. To resample the entries, give "
            "Resampling(samples=0).",
        )
    return False


def _as_given(
    parts: Mapping[Hashable, Any], given: Any, is_one_part: bool, is_batch: bool
) -> Membership:
    labels = _parts(given, not isinstance(given, Mapping | tuple))
    lacking = [key for key in parts if key not in labels and not _is_cell(parts[key])]
    if lacking or not labels.keys() <= parts.keys():
        raise InputValueError(
            "samples",
            f"samples is for the parts {listed(list(labels))}, but a data set has "
            f"{listed(list(parts))}. Give a tuple for a tuple or list, and a dict for a dict.",
        )
    drawn = [
        key
        for key, label in labels.items()
        if label is not None and _length(parts[key], is_batch) is not None
    ]
    return _numbered({key: labels[key] if key in drawn else None for key in parts}, is_one_part)


def _numbered(labels: Mapping[Hashable, Hashable], is_one_part: bool) -> Membership:
    """Number the labels in the order in which they come."""
    distinct = [one for one in dict.fromkeys(labels.values()) if one is not None]
    if not distinct:
        message = "resampling needs rows: let draw return an array, a frame or a tuple of them"
        raise InputValueError("draw", message)
    numbers = {key: None if one is None else distinct.index(one) for key, one in labels.items()}
    return Membership(numbers, is_one_part)


def _example(lengths: Lengths, courses: Mapping[Hashable, Hashable]) -> str:
    numbers = _numbered({key: courses.get(key) for key in lengths}, is_one_part=False).of_part
    by_position = list(numbers) == list(range(len(numbers)))
    return repr(tuple(numbers.values()) if by_position else numbers)
