"""A user's rows as named numeric columns, with notes on all that was dropped or filled in."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dragsim.arrays import Indices
from dragsim.data import reader, screening
from dragsim.data.coding import Category, Coding, Number
from dragsim.data.coding_notes import assumed, coding_notes
from dragsim.data.columns import ColumnReader, Conventions, Reading
from dragsim.data.frames import Rows, Values, as_pandas, as_rows, is_frame
from dragsim.data.reader import FileOptions
from dragsim.data.sheet import Sheet, sheet_of_frame
from dragsim.data.table import Table, table_of_arrays, table_of_files
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.runtime.files import PathLike

MAX_COLUMNS = 2000  # after categories have become indicators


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


def read_data(
    path: PathLike,
    target: str,
    *,
    unlabeled: PathLike | None = None,
    features: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    categorical: str | Iterable[str] | None = None,
    missing: str | Iterable[str] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header_rows: int | None = None,
) -> Data:
    """Read a CSV, TSV, xlsx or Parquet file as people save them, for `assess` or for fitting.

    Categories become indicators, dates become days since 1970, and a gap in a numeric column
    becomes the labelled rows' mean. Where a file is ambiguous, the error names the row, the column
    and the argument that settles it. Column names match whatever their case and spacing.

    Parameters
    ----------
    path : path
        It may be gzipped. Rows with an empty target are unlabelled.
    target : str
    unlabeled : path, optional
        A second file of unlabelled rows, with its columns in any order.
    features, ignore : str or sequence of str, optional
        The columns to use, or not to use. By default all but identifiers and free text.
    categorical : str or sequence of str, optional
        Columns to take as categories, although they hold numbers, dates or a mark such as NA.
    missing : str or sequence of str, optional
        Further marks for a gap, such as "-999".
    decimal : {"point", "comma"}, optional
    dates : {"dmy", "mdy", "ymd"}, optional
    encoding : str, optional
        By default UTF-8, UTF-16 with a byte-order mark, or else Windows-1252.
    sheet : str, optional
        By default the first sheet that has the target.
    header_rows : int, optional
        The rows of the header, of which the first has the names. By default one, and any rows of
        units or questions under it. With 0, the columns are called "column 1" and so on.

    Returns
    -------
    Data
        It unpacks as ``X, y, X_unlabeled``, and has ``notes`` on what was done.

    Examples
    --------
    >>> from dragsim.learn import read_data
    >>> with open("rooms.csv", "w") as file:
    ...     print("Size;Rent", "20,5;400", "31;520", "25;?", sep=chr(10), file=file)
    >>> X, y, U = read_data("rooms.csv", "rent")
    >>> X["Size"].tolist(), y.tolist(), U["Size"].tolist()
    ([20.5, 31.0], [400.0, 520.0], [25.0])
    """
    lists = {
        "features": _names(features),
        "ignore": _names(ignore),
        "categorical": _names(categorical),
        "missing": _names(missing),
    }
    if header_rows is not None:
        header_rows = checks.integer("header_rows", header_rows, at_least=0, at_most=100)
    options = FileOptions(
        features=lists["features"],
        ignore=lists["ignore"],
        categorical=lists["categorical"],
        conventions=Conventions(decimal, dates, lists["missing"]),
        encoding=encoding,
        sheet=sheet,
        header_rows=header_rows,
    )
    given = {
        "unlabeled": None if unlabeled is None else str(unlabeled),
        "decimal": decimal,
        "dates": dates,
        "encoding": encoding,
        "sheet": sheet,
        "header_rows": header_rows,
        **{name: values or None for name, values in lists.items()},
    }
    arguments = [repr(str(path)), repr(target)]
    arguments += [f"{name}={value!r}" for name, value in given.items() if value is not None]
    table = table_of_files(path, str(target), unlabeled, options)
    return _coded(table, f"read_data({', '.join(arguments)})")


def _names(names: Any) -> list[str]:
    """Return no name, one or several as a list."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(dict.fromkeys(map(str, names if several else [names])))


def gathered(X: Rows | Data, y: ArrayLike | None, X_unlabeled: Rows | None) -> Data:
    """Return what `read_data` gave, or the same for rows given in Python.

    Those with a missing target are unlabelled too.
    """
    if not isinstance(X, Data):
        return _coded(table_of_arrays(X, y, X_unlabeled), None)
    if y is not None or X_unlabeled is not None:
        message = "y and X_unlabeled are in what read_data returned: leave them out"
        raise InputValueError("y", message)
    return X


def _coded(table: Table, source: str | None) -> Data:
    target = table.target
    is_labeled = target.notna().to_numpy()
    if not is_labeled.any():
        message = f"target {target.name!r} is empty in every row, so no row is labelled"
        raise InputValueError("target", message)
    if is_labeled.all():
        remedy = "name their mark with `missing`, or give them with `unlabeled`"
        raise InputValueError(
            None,
            f"there are no unlabelled rows: leave {target.name!r} empty in some rows, "
            + (remedy if source else "or give them as X_unlabeled"),
        )

    ours = [column[is_labeled] for _, column in table.features.items()]
    theirs = [column[~is_labeled] for _, column in table.features.items()]
    names = list(table.features.columns)
    chosen = table.options is not None and bool(table.options.features)
    everything = Coding.fit(
        names, ours, theirs, keep=names if chosen else (), ignore_case=source is not None
    )
    coding = everything.only([column.name for column in everything.columns if column.varies])
    _check_width(coding, everything)
    X = coding.table(ours)
    U = coding.table(theirs)
    y = target[is_labeled].reset_index(drop=True).infer_objects()

    remarks = coding_notes(table, everything)
    copies = screening.copies_of(X, U)
    if copies.all():
        raise InputValueError(
            None, "there are no unlabelled rows: all that were given repeat labelled ones"
        )
    if copies.any():
        U = U[~copies].reset_index(drop=True)
        remarks.append(f"Dropped {copies.sum():,} unlabelled rows that repeat labelled ones.")
    used = [column.name for column in coding.columns]
    wild = list(
        filter(None, map(screening.wild_value, [*(table.features[name] for name in used), y]))
    )
    summary = f"Read {len(X):,} labelled and {len(U):,} unlabelled rows."
    summary += f" Columns used: {listed(used, 30)}."
    return Data(
        X=X,
        y=y,
        X_unlabeled=U,
        notes=(summary, *table.notes, *remarks, *wild),
        source=source,
        suspect=bool(wild),
        table=table,
        coding=coding,
        labeled_rows=np.flatnonzero(is_labeled),
        unlabeled_rows=np.flatnonzero(~is_labeled)[~copies],
    )


def _check_width(coding: Coding, everything: Coding) -> None:
    width = sum(map(len, coding.names()))
    if not width:
        message = "no column varies among the labelled rows"
        if everything.free_text:
            message += f", but for free text: {listed(everything.free_text)}"
        raise InputValueError(None, message)
    if width > MAX_COLUMNS:
        raise InputValueError(
            None, f"there are {width:,} columns, above the limit of {MAX_COLUMNS:,}"
        )
