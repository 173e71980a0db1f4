"""Build `Data` from files or arrays: tell labelled rows from unlabelled ones, and code both."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dragsim.data import screening
from dragsim.data.coding import Coding
from dragsim.data.coding_notes import coding_notes
from dragsim.data.columns import Conventions
from dragsim.data.frames import Rows
from dragsim.data.reader import FileOptions
from dragsim.data.sample import Data
from dragsim.data.table import Table, table_of_arrays, table_of_files
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike

MAX_COLUMNS = 2000  # after categories have become indicators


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
