"""A user's rows in their own columns, from files or from Python, before they are coded."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dragsim.data import reader
from dragsim.data.coding import usual_spellings
from dragsim.data.columns import ColumnReader, Reading
from dragsim.data.frames import Rows, as_pandas, as_rows, column_names, unlabeled_rows
from dragsim.data.reader import FileOptions
from dragsim.data.sheet import Sheet
from dragsim.report.words import listed
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.files import PathLike


@dataclass(frozen=True, eq=False)
class Table:
    """All rows of all sources, one source after the other.

    Attributes
    ----------
    features : DataFrame
        Numbers, times and text.
    target : Series
        With gaps for the unlabelled rows.
    sources : dict
        Each file's sheet, or each frame given in Python, by its name.
    options, readings
        For files: how they were read, and how each feature was.
    """

    features: pd.DataFrame
    target: "pd.Series[Any]"
    sources: Sequence[tuple[str, Sheet | pd.DataFrame]]
    notes: list[str] = field(default_factory=list)
    identifiers: Sequence[str] = ()
    options: FileOptions | None = None
    readings: Mapping[str, Reading] = field(default_factory=dict)

    def places(self) -> pd.MultiIndex:
        """Return each row's source, and its number in that file or its position in that frame."""
        rows = [
            source.rows if isinstance(source, Sheet) else np.arange(len(source))
            for _, source in self.sources
        ]
        names = np.repeat([name for name, _ in self.sources], list(map(len, rows)))
        return pd.MultiIndex.from_arrays([names, np.concatenate(rows)], names=["source", "row"])


def _stacked(parts: "Sequence[pd.Series[Any]]") -> "pd.Series[Any]":
    """Return one column of several sources. A source in which it is empty sets no type."""
    filled = [part for part in parts if part.notna().any()] or list(parts)
    if any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return pd.concat([part.astype(object) for part in parts], ignore_index=True).astype(
            "category"
        )
    typed = [
        part if part.notna().any() else filled[0].iloc[:0].reindex(range(len(part)))
        for part in parts
    ]
    return pd.concat(typed, ignore_index=True)


def table_of_files(
    path: PathLike, target: str, unlabeled: PathLike | None, options: FileOptions
) -> Table:
    """Read one file, or two."""
    first = options.open(path, [target], first=True)
    target_column = reader.only(first, "target", target)
    columns, identifiers = reader.feature_columns(first, target_column, options)
    forced = [reader.only(first, "categorical", name) for name in options.categorical]
    readers = [ColumnReader(first, options.conventions)]
    notes = list(first.notes)

    parts = {}
    readings = {}
    for column in [*columns, target_column]:
        like = None
        if column in forced:
            is_target = column is target_column
            marked = bool(options.conventions.missing) or (is_target and unlabeled is not None)
            like = reader.forced_categories(column, gaps_elsewhere=marked, needs_gaps=is_target)
        values, readings[column.name] = readers[0].read(column, like)
        parts[column.name] = [values]
    (y,) = parts.pop(target_column.name)
    del readings[target_column.name]

    if unlabeled is not None:
        second = options.open(unlabeled, list(parts))
        readers.append(ColumnReader(second, options.conventions))
        for name, values in reader.read_alike(readers[1], readings, "unlabeled").items():
            parts[name].append(values)
        used = [column for name in parts for column in second.find(name)]
        if unused := [column.name for column in second.columns if column not in used]:
            notes.append(f"{Path(second.name).name}: did not use {listed(unused)}.")
        notes += second.notes

    features = pd.DataFrame(
        {name: _one_spelling(name, _stacked(one), notes) for name, one in parts.items()}, copy=False
    )
    y = _one_spelling(target_column.name, y, notes).reindex(features.index)
    notes += dict.fromkeys(note for one in readers for note in one.notes)
    if marks := sorted(set().union(*(one.marks_seen for one in readers))):
        note = f"Took as missing: {listed([repr(mark) for mark in marks])}."
        if y.dtype == object or any(one.kind == "categories" for one in readings.values()):
            note += " Where such a mark is a category, name its column in `categorical`."
        notes.append(note)
    sources = [(one.sheet.name, one.sheet) for one in readers]
    return Table(
        features, y.rename(target_column.name), sources, notes, identifiers, options, readings
    )


def _one_spelling(name: str, column: "pd.Series[Any]", notes: list[str]) -> "pd.Series[Any]":
    if column.dtype != object:
        return column
    usual = usual_spellings(Counter(column.dropna()), ignore_case=True)
    if merged := [repr(label) for label in usual if usual[label] != label]:
        notes.append(f"In {name}, letter case and a last .0 did not count for {listed(merged)}.")
    return column.map(usual).astype(object)


def table_of_arrays(X: Rows, y: ArrayLike | None, X_unlabeled: Rows | None) -> Table:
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
    target = pd.Series(np.ravel(np.asarray(y, dtype=object)), name=getattr(y, "name", None) or "y")
    return Table(features, target.reindex(features.index), list(frames.items()))
