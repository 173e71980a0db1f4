"""Read a user's labelled and unlabelled rows from one file or two, and say what was done."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dragsim.data.columns import ColumnReader, Conventions, is_word, shared_unit, whole_number
from dragsim.data.header import Sheet, read_sheet
from dragsim.report.words import listed
from dragsim.runtime.checks import suggestion
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike

_ID_WORD = re.compile(r"(^|[\W_])(id|uuid|index|idx|rowid|row|unnamed)([\W_]|$)|^#$", re.IGNORECASE)
_ID_ENDING = re.compile(r"[a-z](ID|Id)$")
_COUNTS_SOMETHING = re.compile(
    r"(^|[\W_])([tx]|time|hour|day|week|month|year|age|dose|step)s?([\W_]|$)", re.IGNORECASE
)
_MANY_CATEGORIES = 50


@dataclass(frozen=True)
class Inputs:
    """All rows' features, their targets with gaps for the unlabelled ones, and notes."""

    features: pd.DataFrame
    target: "pd.Series[Any]"
    notes: list[str]


def _resolve(sheet: Sheet, option: str, name: str) -> str:
    if (found := sheet.find(name)) is None:
        hint = suggestion(name, sheet.columns) or f" It has: {listed(list(sheet.columns))}."
        raise InputValueError(option, f"{option} {name!r} is not a column of {sheet.path}.{hint}")
    return found


def read_inputs(
    path: PathLike,
    target: str,
    *,
    unlabeled: PathLike | None,
    features: Sequence[str],
    ignore: Sequence[str],
    categorical: Sequence[str],
    conventions: Conventions,
    encoding: str | None,
    sheet: str | None,
) -> Inputs:
    """Read the files. `dragsim.learn.read_data` describes the arguments."""
    first = read_sheet(path, [target], encoding=encoding, sheet=sheet)
    if sheet is not None and first.delimiter is not None:
        raise InputValueError(
            "sheet", f"sheet has no effect on {first.path}, which is not a workbook"
        )
    target = _resolve(first, "target", target)
    wanted, unwanted, textual = (
        [_resolve(first, option, name) for name in names]
        for option, names in (
            ("features", features),
            ("ignore", ignore),
            ("categorical", categorical),
        )
    )
    if clash := [name for name in wanted if name == target or name in unwanted]:
        raise InputValueError(
            "features", f"features {clash[0]!r} is also the target, or is ignored"
        )
    names = [
        name for name in dict.fromkeys(wanted or first.columns) if name not in (target, *unwanted)
    ]
    notes = list(first.notes)
    if not wanted and (ids := [name for name in names if _is_id(name, first.columns[name])]):
        notes.append(f"Dropped as identifiers or free text (`features` keeps them): {listed(ids)}.")
        names = [name for name in names if name not in ids]
    if not names:
        raise InputValueError(
            None, f"{first.path} has no column to use beside the target {target!r}"
        )

    readers = [ColumnReader(first, conventions)]
    if unlabeled is not None:
        second = read_sheet(unlabeled, list(first.columns), encoding=encoding)
        readers.append(ColumnReader(second, conventions))
        used = [_resolve(second, "unlabeled column", name) for name in names]
        if unused := [name for name in second.columns if name not in used]:
            notes.append(f"{second.path.name}: did not use {listed(unused)}.")
        notes += second.notes
    frame = pd.DataFrame({name: _joined(readers, name, name in textual, notes) for name in names})
    y = _joined(readers[:1], target, target in textual, notes).reindex(frame.index)
    notes += dict.fromkeys(note for reader in readers for note in reader.notes)
    if marks := sorted(set().union(*(reader.marks_seen for reader in readers))):
        notes.append(f"Took as missing: {listed([repr(mark) for mark in marks])}.")
    return Inputs(frame, y.rename(target), notes)


def _is_id(name: str, cells: Sequence[str]) -> bool:
    """Tell row numbers, codes and free text: columns that say which row it is, not what it is."""
    filled = list(filter(None, cells))
    distinct = set(filled)
    if len(distinct) <= len(filled) / 2:
        return False
    numbers = list(itertools.takewhile(lambda value: value is not None, map(whole_number, filled)))
    whole = len(numbers) == len(filled)
    if whole and len(filled) >= 10 and (np.diff(np.array(numbers)) == 1).all():
        return not _COUNTS_SOMETHING.search(name)
    wordy = all(map(is_word, filled[:100])) and not shared_unit(filled[:100])
    if _ID_WORD.search(name) or _ID_ENDING.search(name):
        return len(distinct) == len(filled) and (whole or wordy)
    return wordy and len(distinct) > _MANY_CATEGORIES


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _joined(
    readers: Sequence[ColumnReader], name: str, textual: bool, notes: list[str]
) -> "pd.Series[Any]":
    """Return a column of every file, with one type and one spelling for each category."""
    places = [(reader, str(reader.sheet.find(name))) for reader in readers]
    parts = [reader.categories(own) if textual else reader.column(own) for reader, own in places]
    kinds = {part.dtype.kind: part.dtype for part in parts if part.notna().any()}
    if len(kinds) > 1:
        odd = int(parts[1].notna().argmax())
        raise InputValueError(
            None,
            f"{places[1][0].sheet.where(places[1][1], odd)}: this column holds another kind of "
            f"value than in {readers[0].sheet.path}. Correct it, or name it in `categorical`.",
        )
    dtype = next(iter(kinds.values()), np.dtype(np.float64))
    column = pd.concat([part.astype(dtype) for part in parts], ignore_index=True)
    if column.dtype != object:
        return column
    spellings = Counter(column.dropna())
    usual: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda s: (-spellings[s], s)):
        usual.setdefault(_folded(spelling), spelling)
    renamed = {spelling: usual[_folded(spelling)] for spelling in spellings}
    if merged := [repr(old) for old, new in renamed.items() if old != new]:
        notes.append(f"In {name}, letter case did not count for {listed(merged)}.")
    return column.map(renamed).astype(object)
