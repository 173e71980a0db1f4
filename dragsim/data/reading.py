"""Read a user's file as `Data`."""

from collections.abc import Iterable
from typing import Any

from dragsim.data.files.options import FileOptions
from dragsim.data.gathering import MIN_LABELED, coded, uncoded
from dragsim.data.sample import Data
from dragsim.data.values.table import table_of_files
from dragsim.runtime import checks
from dragsim.runtime.assumptions import OF_A_DESIGN, Assume, assumed
from dragsim.runtime.files import PathLike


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
    needs_unlabeled: bool = True,
    needs_labeled: bool = True,
    assume: Assume = None,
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
        The column to estimate or predict.
    unlabeled : path, optional
        A second file of unlabelled rows, with its columns in any order.
    features, ignore : str or sequence of str, optional
        The columns to use, or not to use. By default all but identifiers and free text.
    categorical : str or sequence of str, optional
        Columns to take as categories, although they hold numbers, dates or a mark such as NA.
    missing : str or sequence of str, optional
        Further marks for a gap, such as "-999".
    decimal : {"point", "comma"}, optional
        The decimal mark, where the file does not settle it.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, where several fit.
    encoding : str, optional
        By default UTF-8, UTF-16 with a byte-order mark, or else Windows-1252.
    sheet : str, optional
        By default the first sheet that has the target.
    header_rows : int, optional
        The rows of the header, of which the first has the names. By default one, and any rows of
        units or questions under it. With 0, the columns are called "column 1" and so on.
    needs_unlabeled : bool
        False also takes a file in which every row is labelled, for `finite_selection`.
    needs_labeled : bool
        False also takes a file in which few rows or none are labelled yet, for `choose`.
    assume : str or sequence of str, optional
        "values" says that what looks like a code for a gap, or like two units in one column, is
        meant as written. The result hands this and any other word on to the function that gets it.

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
    if header_rows is not None:
        header_rows = checks.integer("header_rows", header_rows, at_least=0, at_most=100)
    options = FileOptions(
        unlabeled=None if unlabeled is None else str(unlabeled),
        decimal=decimal,
        dates=dates,
        encoding=encoding,
        sheet=sheet,
        header_rows=header_rows,
        features=_names(features),
        ignore=_names(ignore),
        categorical=_names(categorical),
        missing=_names(missing),
        assume=list(assumed(assume, (*OF_A_DESIGN, "population"))),
    )
    given = [
        f", {name}={value!r}" for name, value in vars(options).items() if value not in (None, [])
    ]
    given += [] if needs_unlabeled else [", needs_unlabeled=False"]
    given += [] if needs_labeled else [", needs_labeled=False"]
    call = f"read_data({str(path)!r}, {target!r}{''.join(given)})"
    table = table_of_files(path, str(target), options)
    if not needs_labeled and table.target.count() < MIN_LABELED:
        return uncoded(table, call)
    return coded(table, call, needs_unlabeled)


def _names(names: Any) -> list[str]:
    """Return no name, one or several as a list."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(dict.fromkeys(map(str, names if several else [names])))
