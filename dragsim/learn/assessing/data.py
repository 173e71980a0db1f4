"""A user's rows as named numeric columns, with notes on all that was dropped or filled in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dragsim.io.inputs import listed, read_inputs
from dragsim.io.values import Conventions
from dragsim.learn import samples
from dragsim.learn.encoding import MAX_CATEGORIES, as_numbers, check_dense, dense
from dragsim.runtime import checks
from dragsim.runtime.files import PathLike

MAX_COLUMNS = 2000  # after categories have become indicators


@dataclass(frozen=True, eq=False)
class Data:
    """Numeric labelled rows, their targets and unlabelled rows. It unpacks as ``X, y, U``.

    Attributes
    ----------
    X, X_unlabeled : DataFrame
    y : Series
    notes : tuple of str
        What was read, dropped and filled in.
    source : str or None
        The call that reads these rows again, if they came from a file.
    """

    X: pd.DataFrame
    y: "pd.Series[Any]"
    X_unlabeled: pd.DataFrame
    notes: tuple[str, ...]
    source: str | None = None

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
    X = samples.as_rows(X)
    U = samples.unlabeled_rows(X, X_unlabeled)
    if y is None or np.shape(y) not in ((X.shape[0],), (X.shape[0], 1)):
        raise ValueError(f"y must hold one target for each of the {X.shape[0]} rows of X")
    names = (
        list(map(str, X.columns)) if hasattr(X, "columns") else [f"x{j}" for j in range(X.shape[1])]
    )
    if len(set(names)) < len(names):
        raise ValueError("X has two columns with the same name")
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
    n, N = int(labeled.sum()), int((~labeled).sum())
    if not n:
        raise ValueError(f"target {target.name!r} is empty in every row, so no row is labelled")
    if not N:
        raise ValueError(
            f"there are no unlabelled rows: leave {target.name!r} empty in some rows, or give "
            "them with --unlabeled (in Python, X_unlabeled)"
        )
    columns: dict[str, Any] = {}
    used, constant, filled, coded = [], [], [], []
    for name, column in features.items():
        values = as_numbers(column)
        if (column[labeled] if values is None else pd.Series(values[labeled])).nunique(
            values is not None
        ) < 2:
            constant.append(name)
            continue
        used.append(name)
        if values is None:
            indicators, remark = _indicators(str(name), column, labeled)
            columns |= indicators
            coded.append(remark)
            continue
        if np.isinf(values).any():
            raise ValueError(f"column {name!r} contains infinity")
        if column.dtype.kind == "M":
            coded.append(f"{name} as days since 1970")
        if (gaps := np.isnan(values)).any():
            filled.append(f"{name} ({gaps.sum():,})")
        columns[str(name)] = np.where(gaps, np.nanmean(values[labeled]), values)
    if not columns:
        raise ValueError("no column varies among the labelled rows")
    if len(columns) > MAX_COLUMNS:
        raise ValueError(f"there are {len(columns):,} columns, above the limit of {MAX_COLUMNS:,}")
    check_dense(n + N, len(columns), "the table")
    remarks: dict[str, list[Any]] = {
        "Dropped as constant among the labelled rows": constant,
        "Filled gaps with the labelled rows' mean": filled,
        "Coded": coded,
    }
    summary = f"Read {n:,} labelled and {N:,} unlabelled rows. Columns used: {listed(used, 30)}."
    notes = [summary, *notes, *(f"{what}: {listed(on, 30)}." for what, on in remarks.items() if on)]
    table = pd.DataFrame(columns, dtype=np.float64)
    X, U = (table[rows].reset_index(drop=True) for rows in (labeled, ~labeled))
    return Data(X, target[labeled].reset_index(drop=True).infer_objects(), U, tuple(notes), source)


def _indicators(name: str, column: "pd.Series[Any]", labeled: Any) -> tuple[dict[str, Any], str]:
    """Return an indicator for each of the labelled rows' categories but the first."""
    labels = column.astype("string").fillna("(missing)")
    counts = labels[labeled].value_counts().sort_index()
    baseline, *others = sorted(
        counts.nlargest(MAX_CATEGORIES).index, key=lambda c: (c == "(missing)", c)
    )
    remark = f"{name} as {len(others) + 1} categories against {baseline!r}"
    if lone := [repr(label) for label, count in labels.value_counts().items() if count == 1]:
        remark += f" (in one row only: {listed(sorted(lone), 3)})"
    if rest := int((~labels.isin([baseline, *others])).sum()):
        remark += f" ({rest:,} row(s) of categories with few or no labels count as {baseline!r})"
    return {f"{name}={other}": (labels == other).to_numpy(dtype=float) for other in others}, remark
