"""A user's rows in their own columns, from files or from Python, before they are coded."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dragsim.data.coding.coding import usual_spellings
from dragsim.data.files.header import read_sheet
from dragsim.data.files.options import FileOptions
from dragsim.data.files.sheet import Sheet, sheet_of_frame
from dragsim.data.frames import Rows, as_pandas, as_rows, column_names, unlabeled_rows
from dragsim.data.values import choice
from dragsim.data.values.columns import ColumnReader, Reading
from dragsim.report.words import listed
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.files import PathLike

_LEAST_SHARED = 0.9  # of two indexes' labels, from which they may be meant as the same rows


@dataclass(frozen=True, eq=False)
class SourceTable:
    """All rows of all files or frames, one source after the other."""

    features: pd.DataFrame  # numbers, times and categories; from a frame, whatever it holds
    target: "pd.Series[Any]"  # with gaps for the unlabelled rows
    sources: Sequence[Sheet]
    notes: list[str] = field(default_factory=list)
    identifiers: Sequence[str] = ()
    options: FileOptions = field(default_factory=FileOptions)
    readings: Mapping[str, Reading] = field(default_factory=dict)  # how a file's features were read
    index: "pd.Index[Any] | None" = None  # the rows' own labels, if all came in pandas frames

    @property
    def assumed(self) -> tuple[str, ...]:
        """The words of `assume` that were given with these rows."""
        return tuple(self.options.assume)

    def assuming(self, words: Sequence[str]) -> "SourceTable":
        """Return the same rows with some more of those."""
        every = list(dict.fromkeys([*self.assumed, *words]))
        return replace(self, options=replace(self.options, assume=every))

    @property
    def from_text(self) -> set[str]:
        """The features that are held as categories, but that a file had as text."""
        return {name for name, reading in self.readings.items() if reading.is_text}

    def places(self) -> pd.MultiIndex:
        """Return each row's source, and its number in that file or its position in that frame."""
        rows = [sheet.rows for sheet in self.sources]
        names = np.repeat([sheet.name for sheet in self.sources], list(map(len, rows)))
        return pd.MultiIndex.from_arrays([names, np.concatenate(rows)], names=["source", "row"])

    def text(self, name: str) -> list[str]:
        """Return a column's cells as they were typed. They are empty where a source lacks it."""
        cells = []
        for sheet in self.sources:
            found = sheet.find(name)
            cells += found[0].text() if found else [""] * len(sheet.rows)
        return cells


def _stacked(parts: "Sequence[pd.Series[Any]]") -> "pd.Series[Any]":
    """Return one column of several sources. A source in which it is empty sets no type."""
    if len(parts) == 1:
        return parts[0].reset_index(drop=True)
    if any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        labels = pd.concat([part.astype(object) for part in parts], ignore_index=True)
        return labels.astype("category")
    model = max(parts, key=lambda part: part.notna().any()).iloc[:0]
    typed = [part if part.notna().any() else model.reindex(range(len(part))) for part in parts]
    return pd.concat(typed, ignore_index=True)


def table_of_files(path: PathLike, target: str, options: FileOptions) -> SourceTable:
    """Read one file, or two."""
    preview = partial(choice.check_first_rows, target, options)
    first = read_sheet(path, [target], options, preview)
    sources = [first]
    target_column = choice.only(first, "target", target)
    columns, identifiers = choice.feature_columns(first, target_column, options)
    likes = dict.fromkeys([*columns, target_column], Reading())
    for column in {choice.only(first, "categorical", name) for name in options.categorical} & set(
        likes
    ):
        is_target = column is target_column
        marked = bool(options.missing or (is_target and options.unlabeled))
        likes[column] = choice.forced_categories(
            column, gaps_elsewhere=marked, needs_gaps=is_target
        )
    readers = [ColumnReader(first, likes, options)]
    typed = {column.name: readers[0].read(column) for column in columns}
    y, y_reading = readers[0].read_target(target_column)
    parts = {name: [values] for name, (values, _) in typed.items()}
    readings = {name: reading for name, (_, reading) in typed.items()}
    notes = list(first.notes)

    if options.unlabeled is not None:
        second = read_sheet(options.unlabeled, parts, replace(options, sheet=None))
        sources.append(second)
        likes = {choice.only(second, "unlabeled", name): readings[name] for name in parts}
        readers.append(ColumnReader(second, likes, options))
        for name, column in zip(parts, likes, strict=True):
            parts[name].append(readers[1].read(column)[0])
        if unused := [column.name for column in second.columns if column not in likes]:
            notes.append(f"{Path(second.name).name}: did not use {listed(unused)}.")
        notes += second.notes

    features = pd.DataFrame({name: _stacked(one) for name, one in parts.items()}, copy=False)
    as_text = [name for name, reading in readings.items() if reading.is_text]
    for name in as_text:
        features[name] = _one_spelling(name, features[name], notes)
    y = _one_spelling(target_column.name, y, notes) if y_reading.is_text else y
    y = y.reindex(features.index).rename(target_column.name)
    notes += dict.fromkeys(note for one in readers for note in one.notes)
    if marks := sorted(set().union(*(one.marks_seen for one in readers))):
        note = f"Took as missing: {listed([repr(mark) for mark in marks])}."
        if as_text or y_reading.is_text:
            note += " Where such a mark is a category, name its column in `categorical`."
        notes.append(note)
    y = y.astype(object) if y.dtype == "category" else y
    return SourceTable(features, y, sources, notes, identifiers, options, readings)


def _one_spelling(name: str, column: "pd.Series[Any]", notes: list[str]) -> "pd.Series[Any]":
    counts = Counter({str(label): n for label, n in column.value_counts(sort=False).items()})
    usual = usual_spellings(counts, ignore_case=True)
    if merged := [repr(label) for label in usual if usual[label] != label]:
        notes.append(f"In {name}, letter case and a last .0 did not count for {listed(merged)}.")
    return column.map(usual).astype("category") if merged else column


def table_of_arrays(X: Rows, y: ArrayLike | None, X_unlabeled: Rows | None) -> SourceTable:
    """Gather rows given in Python."""
    if isinstance(X, str | os.PathLike):
        raise InputTypeError("X", "X is a path: give read_data(path, target) in its place")
    X = as_rows(X)
    U = unlabeled_rows(X, X_unlabeled)
    if y is None or np.shape(y) not in ((X.shape[0],), (X.shape[0], 1)):
        raise InputValueError("y", f"y must hold one target for each of the {X.shape[0]} rows of X")
    names = list(map(str, column_names(X)))
    if len(set(names)) < len(names):
        raise InputValueError("X", "X has two columns with the same name")

    given = {"X": X} if U is None else {"X": X, "X_unlabeled": U}
    frames = {label: as_pandas(rows).set_axis(names, axis=1) for label, rows in given.items()}
    features = pd.DataFrame(
        {name: _stacked([frame[name] for frame in frames.values()]) for name in names}, copy=False
    )
    y = in_the_rows_order("y", y, X.index if isinstance(X, pd.DataFrame) else None)
    target = pd.Series(np.ravel(np.asarray(y, dtype=object)), name=getattr(y, "name", None) or "y")
    sources = [sheet_of_frame(label, frame) for label, frame in frames.items()]
    index = None
    if all(isinstance(rows, pd.DataFrame) for rows in given.values()):
        index = X.index if U is None else X.index.append(U.index)
    return SourceTable(features, target.reindex(features.index), sources, index=index)


def in_the_rows_order(argument: str, values: Any, index: "pd.Index[Any] | None") -> Any:
    """Match a Series with the rows: by its index if both have the same labels, or else by position.

    It is refused where the two readings differ and either may be meant, as with the index
    0, 1, 2, …, which may hold labels or be a mere count.
    """
    if index is None or not isinstance(values, pd.Series | pd.DataFrame):
        return values
    own = values.index
    if own.equals(index) or own.nlevels != index.nlevels:
        return values
    is_shared = index.isin(own)
    if not is_shared.all() and min(is_shared.mean(), own.isin(index).mean()) < _LEAST_SHARED:
        return values
    by_position = values.reset_index(drop=True)
    is_a_count = [one.equals(pd.RangeIndex(len(one))) for one in (own, index)]
    if is_a_count[0] and _are_counts(index):
        return values
    if own.is_unique:
        by_index: Any = values.iloc[own.get_indexer(index[is_shared])]
        if is_shared.all() and index.is_unique and not any(is_a_count):
            return by_index
        if by_position[is_shared].equals(by_index.set_axis(np.flatnonzero(is_shared))):
            return values
    elif (own == index)[is_shared].all() or len(by_position.drop_duplicates()) == 1:
        return values
    raise InputValueError(
        argument,
        f"{argument} has the rows in another order by its index than by position, and either may "
        f"be meant. To follow the index, give {argument}.reindex(...) with the index of the rows. "
        f"To follow the order, give {argument}.to_numpy().",
    )


def _are_counts(index: "pd.Index[Any]") -> bool:
    """Tell 0, 1, 2, … that starts anew for each of several frames."""
    if index.dtype.kind not in "iu":
        return False
    labels = index.to_numpy()
    return bool(labels[0] == 0 and ((np.diff(labels) == 1) | (labels[1:] == 0)).all())
