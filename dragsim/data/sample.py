"""A user's rows as named numeric columns, with notes on all that was dropped or filled in."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dragsim.arrays import Indices
from dragsim.data import reader
from dragsim.data.coding import Category, Coding, Number
from dragsim.data.coding_notes import assumed
from dragsim.data.columns import ColumnReader, Reading
from dragsim.data.frames import Rows, Values, as_pandas, as_rows, is_frame
from dragsim.data.reader import FileOptions
from dragsim.data.sheet import Sheet, sheet_of_frame
from dragsim.data.table import Table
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
    table: Table
    coding: Coding
    labeled_rows: Indices  # positions in `table`
    unlabeled_rows: Indices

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
        _, first = table.sources[0]
        if not isinstance(first, Sheet):
            return table.features.set_axis(table.places())
        typed = {**dict(table.features.items()), table.target.name: table.target}
        columns = []
        for column in first.columns:
            if column.name in typed:
                columns.append(typed[column.name])
                continue
            cells = column.text.tolist()
            for _, later in table.sources[1:]:
                assert isinstance(later, Sheet)
                same = later.find(column.name)
                cells += same[0].text.tolist() if same else [""] * len(later.rows)
            columns.append(pd.Series([cell or None for cell in cells], name=column.name))
        return pd.concat(columns, axis=1).set_axis(table.places())

    def transform(self, rows: PathLike | Rows) -> pd.DataFrame:
        """Code later rows in the columns of ``X``.

        A gap gets the mean of ``X``'s rows. A category that was never seen counts as "(other)", or
        else as the reference, with a warning.

        Parameters
        ----------
        rows : path or DataFrame
            With every column that ``X`` was made from. The target and others may be there or not.

        Returns
        -------
        DataFrame
        """
        coded, notes = self.coded(self.opened(rows))
        for note in notes:
            warnings.warn(note, DragsimWarning, stacklevel=2)
        return coded.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else coded

    def opened(self, rows: PathLike | Rows) -> Sheet | pd.DataFrame:
        """Return later rows as a file's sheet, or as a frame with named columns."""
        if isinstance(rows, str | os.PathLike):
            names = [column.name for column in self.coding.columns]
            return (self.table.options or FileOptions()).open(rows, names)
        rows = as_rows(rows, "rows")
        frame = as_pandas(rows)
        if is_frame(rows):
            return frame.rename(columns=str)
        names = list(self.table.features.columns)
        if rows.shape[1] != len(names):
            message = f"rows has {rows.shape[1]} columns, and needs {len(names)}: {listed(names)}"
            raise InputValueError("rows", message)
        return frame.set_axis(names, axis=1)

    def coded(self, later: Sheet | pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """Return what `opened` gave in the columns of ``X``, and notes on what was assumed."""
        columns = self.coding.columns
        options = self.table.options
        if options is not None and not isinstance(later, Sheet):
            later = sheet_of_frame("the frame", later)  # its text is read as the file's was
        notes = []
        if isinstance(later, Sheet):
            likes = {
                one.name: self.table.readings.get(one.name) or _reading(one) for one in columns
            }
            conventions = (options or FileOptions()).conventions
            values = reader.read_alike(ColumnReader(later, conventions), likes, "rows")
            notes += later.notes
        else:
            if absent := [repr(one.name) for one in columns if one.name not in later.columns]:
                raise InputValueError("rows", f"rows lacks the column(s) {listed(absent)}")
            values = {one.name: later[one.name] for one in columns}

        by_position: list[Values] = [values.get(name) for name in self.table.features.columns]
        for column in columns:
            notes += assumed(column, values[column.name])
        return self.coding.table(by_position), notes


def _reading(column: Number | Category) -> Reading:
    return Reading("categories") if isinstance(column, Category) else Reading()
