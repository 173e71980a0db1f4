"""A user's rows as named numeric columns, with notes on all that was dropped or filled in."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Indices, Mask
from dragsim.data.coding.coding import Category, Coding, Number
from dragsim.data.coding.notes import on_later_values
from dragsim.data.files.header import read_sheet
from dragsim.data.files.sheet import Sheet, sheet_of_frame
from dragsim.data.frames import Rows, as_pandas, as_rows, column_names, is_frame
from dragsim.data.values.choice import only
from dragsim.data.values.columns import DAYS, ColumnReader, Reading
from dragsim.data.values.table import SourceTable
from dragsim.report.words import listed
from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.runtime.files import PathLike


@dataclass(frozen=True, eq=False)
class Data:
    r"""Numeric labelled rows, their targets and unlabelled rows. It unpacks as ``X, y, U``.

    Attributes
    ----------
    X, X_unlabeled : DataFrame
    y : Series
    frame, frame_unlabeled : DataFrame
        The same rows in the user's own columns, the unused ones too. The index has each row's
        ``source`` and its ``row`` number in that file.
    notes : tuple of str
        What was read, dropped and filled in.
    source : str or None
        The call that reads these rows again, if they came from a file.
    suspect : bool
        Whether the notes point out a value far beyond all others.

    Examples
    --------
    >>> from pathlib import Path
    >>> import pandas as pd
    >>> from dragsim.learn import read_data
    >>> _ = Path("rooms.csv").write_text("floor,rent\nlow,400\ntop,520\nlow,410\ntop,\n")
    >>> data = read_data("rooms.csv", "rent")
    >>> data.frame_unlabeled.index.tolist()
    [('rooms.csv', 5)]
    >>> data.transform(pd.DataFrame({"Floor": ["top", "low"]}))
       floor=top
    0        1.0
    1        0.0
    """

    X: pd.DataFrame
    y: "pd.Series[Any]"
    X_unlabeled: pd.DataFrame
    notes: tuple[str, ...]
    source: str | None
    suspect: bool
    warnings: tuple[str, ...]  # for every analysis of these rows
    table: SourceTable
    coding: Coding
    labeled_rows: Indices  # positions in `table`
    unlabeled_rows: Indices
    copies: Mask  # the rows of `table` that were dropped, as they repeat labelled ones
    twins: tuple[str, ...] = ()  # the columns that equal the target in every labelled row
    left_out: tuple[str, ...] = ()  # those, once an analysis has taken them out of X
    repeated: int = 0  # the labelled rows that repeat others, if they are too many for chance

    @property
    def assumed(self) -> tuple[str, ...]:
        """The words that were given as `assume`."""
        return self.table.assumed

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y, self.X_unlabeled))

    def __repr__(self) -> str:
        return f"<Data: {self.notes[0]}>"

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The labelled rows in the user's own columns."""
        return self._own_columns().iloc[self.labeled_rows]

    @cached_property
    def frame_unlabeled(self) -> pd.DataFrame:
        """The unlabelled rows in the user's own columns."""
        return self._own_columns().iloc[self.unlabeled_rows]

    def _own_columns(self) -> pd.DataFrame:
        table = self.table
        features = table.features.astype(dict.fromkeys(table.from_text, object))
        typed = {**dict(features.items()), table.target.name: table.target}
        names = [column.name for column in table.sources[0].columns]
        columns = [
            typed[name] if name in typed else pd.Series([cell or None for cell in table.text(name)])
            for name in names
        ]
        return pd.concat(columns, axis=1).set_axis(names, axis=1).set_axis(table.places())

    def transform(self, rows: PathLike | Rows) -> pd.DataFrame:
        """Code later rows in the columns of ``X``.

        A gap gets the mean of ``X``'s rows. A category that was never seen counts as "(other)" if
        there is such a level, and otherwise has NaN in its indicators. Each gets a warning.

        Parameters
        ----------
        rows : path or DataFrame
            With every column that ``X`` was made from. The target and others may be there or not.

        Returns
        -------
        DataFrame
        """
        columns, notes = self.columns_of(self.opened(rows))
        coded = self.coding.table(columns)
        for one, names in zip(self.coding.columns, self.coding.names(), strict=True):
            if isinstance(one, Category):
                coded.loc[one.has_no_level(columns[one.position]), names] = np.nan
        for note in notes:
            warnings.warn(note, DragsimWarning, stacklevel=2)
        return coded.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else coded

    def opened(self, rows: PathLike | Rows) -> Sheet:
        """Return later rows with named columns."""
        if isinstance(rows, str | os.PathLike):
            names = [column.name for column in self.coding.columns]
            return read_sheet(rows, names, replace(self.table.options, sheet=None))
        rows = as_rows(rows, "rows")
        names = column_names(rows if is_frame(rows) else self.table.features)
        if rows.shape[1] != len(names):
            message = f"rows has {rows.shape[1]} columns, and needs {len(names)}: {listed(names)}"
            raise InputValueError("rows", message)
        return sheet_of_frame("the frame", as_pandas(rows).set_axis(names, axis=1))

    def columns_of(self, later: Sheet) -> tuple[list[Any], list[str]]:
        """Return what `opened` gave as the columns that `coding` takes, and notes on it."""
        found = {one: only(later, "rows", one.name) for one in self.coding.columns}
        values = {one.name: column.values for one, column in found.items()}
        if self.source or later.path:  # a frame's text is read as the file's was
            likes = {column: self._reading(one) for one, column in found.items()}
            reader = ColumnReader(later, likes, self.table.options)
            values = {one.name: reader.read(column)[0] for one, column in found.items()}
        notes = [note for one in found for note in on_later_values(one, values[one.name])]
        return [values.get(name) for name in self.table.features.columns], later.notes + notes

    def _reading(self, column: Number | Category) -> Reading:
        if column.name in self.table.readings:
            return self.table.readings[column.name]
        if isinstance(column, Category):
            return Reading("categories")
        return DAYS if self.table.features[column.name].dtype.kind == "m" else Reading()
