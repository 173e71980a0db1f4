"""A user's rows as named numeric columns, with notes on all that was dropped or filled in."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dragsim.data import coding
from dragsim.data.columns import Conventions
from dragsim.data.files import read_inputs
from dragsim.data.frames import as_rows, dense, unlabeled_rows
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.files import PathLike


@dataclass(frozen=True, eq=False)
class Data:
    r"""Numeric labelled rows, their targets and unlabelled rows. It unpacks as ``X, y, U``.

    Attributes
    ----------
    X, X_unlabeled : DataFrame
    y : Series
    notes : tuple of str
        What was read, dropped and filled in.
    source : str or None
        The call that reads these rows again, if they came from a file.
    suspect : bool
        Whether the notes point out a value far beyond all others.

    Examples
    --------
    >>> from pathlib import Path
    >>> from dragsim.learn import read_data
    >>> _ = Path("rooms.csv").write_text("size,rent\n20,400\n31,520\n25,\n")
    >>> read_data("rooms.csv", "rent")
    <Data: Read 2 labelled and 1 unlabelled rows. Columns used: size.>
    """

    X: pd.DataFrame
    y: "pd.Series[Any]"
    X_unlabeled: pd.DataFrame
    notes: tuple[str, ...]
    source: str | None
    suspect: bool

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y, self.X_unlabeled))

    def __repr__(self) -> str:
        return f"<Data: {self.notes[0]}>"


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
) -> Data:
    """Read a CSV, TSV or xlsx file as people save them, for `assess` or for fitting.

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
        Columns to take as categories, although they hold numbers.
    missing : str or sequence of str, optional
        Further marks for a gap, such as "-999".
    decimal : {"point", "comma"}, optional
    dates : {"dmy", "mdy"}, optional
    encoding : str, optional
        By default UTF-8, UTF-16 with a byte-order mark, or else Windows-1252.
    sheet : str, optional
        By default the first sheet that has the target.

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
    given = {"features": features, "ignore": ignore, "categorical": categorical, "missing": missing}
    lists = {
        name: [str(item) for item in checks.one_or_many(name, value)]
        for name, value in given.items()
        if value is not None and value not in ([], ())
    }
    inputs = read_inputs(
        path,
        target,
        unlabeled=unlabeled,
        features=lists.get("features", []),
        ignore=lists.get("ignore", []),
        categorical=lists.get("categorical", []),
        conventions=Conventions(decimal, dates, lists.get("missing", [])),
        encoding=encoding,
        sheet=sheet,
    )
    words = {
        "unlabeled": unlabeled,
        "decimal": decimal,
        "dates": dates,
        "encoding": encoding,
        "sheet": sheet,
    }
    options = {**{name: str(value) for name, value in words.items() if value is not None}, **lists}
    arguments = [repr(str(path)), repr(target), *(f"{k}={v!r}" for k, v in options.items())]
    return _numeric(
        inputs.features, inputs.target, inputs.notes, f"read_data({', '.join(arguments)})"
    )


def from_arrays(X: Any, y: Any, X_unlabeled: Any) -> Data:
    """Gather rows given in Python. Those with a missing target are unlabelled too."""
    if isinstance(X, str | os.PathLike):
        raise InputTypeError(None, "X is a path: use assess(read_data(path, target))")
    X = as_rows(X)
    U = unlabeled_rows(X, X_unlabeled)
    if y is None or np.shape(y) not in ((X.shape[0],), (X.shape[0], 1)):
        raise InputValueError("y", f"y must hold one target for each of the {X.shape[0]} rows of X")
    names = (
        list(map(str, X.columns)) if hasattr(X, "columns") else [f"x{j}" for j in range(X.shape[1])]
    )
    if len(set(names)) < len(names):
        raise InputValueError(None, "X has two columns with the same name")
    frames = [
        (rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(dense(rows))).set_axis(
            names, axis=1
        )
        for rows in (X, U)
        if rows is not None
    ]
    features = pd.concat(frames, ignore_index=True)
    target = pd.Series(np.ravel(np.asarray(y, dtype=object)), name=getattr(y, "name", None) or "y")
    return _numeric(features, target.reindex(features.index), [], None)


def _numeric(
    features: pd.DataFrame, target: "pd.Series[Any]", notes: list[str], source: str | None
) -> Data:
    labeled = target.notna().to_numpy()
    if not labeled.any():
        raise InputValueError(
            "target", f"target {target.name!r} is empty in every row, so no row is labelled"
        )
    if labeled.all():
        raise InputValueError(
            None,
            f"there are no unlabelled rows: leave {target.name!r} empty in some rows, name their "
            "mark with `missing`, or give them with `unlabeled`",
        )
    table, used, remarks = coding.as_table(features, labeled)
    X, y = table[labeled], target[labeled].reset_index(drop=True).infer_objects()
    copies = coding.copies_of(X, table[~labeled])
    U = table[~labeled][~copies]
    if U.empty:
        raise InputValueError(
            None, "there are no unlabelled rows: all that were given repeat labelled ones"
        )
    if copies.any():
        remarks.append(f"Dropped {copies.sum():,} unlabelled rows that repeat labelled ones.")
    wild = list(filter(None, map(coding.wild_value, [*(features[name] for name in used), y])))
    summary = f"Read {len(X):,} labelled and {len(U):,} unlabelled rows."
    notes = [f"{summary} Columns used: {listed(used, 30)}.", *notes, *remarks, *wild]
    return Data(
        X.reset_index(drop=True), y, U.reset_index(drop=True), tuple(notes), source, bool(wild)
    )
