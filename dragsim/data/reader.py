"""Which of a file's columns are features, and their values in one file or two."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dragsim.data import dates, numbers
from dragsim.data.columns import ColumnReader, Conventions, Reading
from dragsim.data.header import read_sheet
from dragsim.data.sheet import Column, Sheet, bad_file
from dragsim.report.words import listed
from dragsim.runtime.checks import suggestion
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike

_ID_WORD = re.compile(r"(^|[\W_])(id|uuid|index|idx|rowid|row|unnamed)([\W_]|$)|^#$", re.IGNORECASE)
_ID_ENDING = re.compile(r"[a-z](ID|Id)$")
_COUNTS_SOMETHING = re.compile(
    r"(^|[\W_])([tx]|time|hour|day|week|month|year|age|dose|step)s?([\W_]|$)", re.IGNORECASE
)


@dataclass(frozen=True)
class FileOptions:
    """The checked arguments of `dragsim.learn.read_data`, which describes them."""

    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    conventions: Conventions = Conventions()  # noqa: RUF009  (it is frozen)
    encoding: str | None = None
    sheet: str | None = None
    header_rows: int | None = None

    def open(self, path: PathLike, expected: Sequence[str], *, first: bool = False) -> Sheet:
        """Read a file's table. Only the first file's sheet can be chosen by name."""
        sheet = self.sheet if first else None
        return read_sheet(
            path, expected, encoding=self.encoding, sheet=sheet, header_rows=self.header_rows
        )


def matching(sheet: Sheet, argument: str, name: str) -> list[Column]:
    """Return the columns of this name, or say what the sheet has instead."""
    if found := sheet.find(name):
        return found
    names = [column.name for column in sheet.columns]
    hint = suggestion(name, names) or f" It has: {listed(names)}."
    if sum(bool(numbers.readings(name)) for name in names) >= len(names) / 2:
        hint += (
            " If its first row is data and not a header, give `header_rows=0`: the columns are "
            "then called 'column 1', 'column 2' and so on."
        )
    raise InputValueError(
        argument, f"{argument} names {name!r}, which is not a column of {sheet.name}.{hint}"
    )


def only(sheet: Sheet, argument: str, name: str) -> Column:
    """Return the one column of this name."""
    first, *others = matching(sheet, argument, name)
    if others:
        raise bad_file(
            f"{sheet.name}:",
            f"two columns are called {first.name!r}. Rename one, or leave both out with `ignore`.",
        )
    return first


def feature_columns(
    sheet: Sheet, target: Column, options: FileOptions
) -> tuple[list[Column], list[str]]:
    """Return the columns to use, and the names of those that were left out as identifiers."""
    ignored = [one for name in options.ignore for one in matching(sheet, "ignore", name)]
    wanted = list(dict.fromkeys(only(sheet, "features", name) for name in options.features))
    for column in wanted:
        if column is target or column in ignored:
            message = f"features has {column.name!r}, which is also the target, or is ignored"
            raise InputValueError("features", message)
    if wanted:
        return wanted, []
    candidates = [one for one in sheet.columns if one is not target and one not in ignored]
    identifiers = [one for one in candidates if _is_identifier(one)]
    used = [only(sheet, "features", one.name) for one in candidates if one not in identifiers]
    if not used:
        raise bad_file(sheet.name, f"has no column to use beside the target {target.name!r}")
    return used, [one.name for one in identifiers]


def _is_identifier(column: Column) -> bool:
    """Tell row numbers and codes: columns that say which row it is, not what it is."""
    named_so = _ID_WORD.search(column.name) or _ID_ENDING.search(column.name)
    if not named_so and not _counts_up([column.cell(i) for i in range(min(10, len(column.cells)))]):
        return False
    filled = [cell for cell in column.text.tolist() if cell]
    if len(filled) >= 10 and _counts_up(filled):
        return not _COUNTS_SOMETHING.search(column.name)
    if not named_so or not filled or len(set(filled)) < len(filled):
        return False
    values = [numbers.readings(cell).get(".") for cell in filled[:100]]
    measured = any(value is not None and not value.is_integer() for value in values)
    return not (
        measured or all(map(dates.is_day, filled[:100])) or numbers.shared_unit(filled[:100])
    )


def _counts_up(cells: Sequence[str]) -> bool:
    """Tell whole numbers that rise by one from cell to cell."""
    values = []
    for cell in filter(None, cells):
        whole = [value for value in numbers.readings(cell).values() if value.is_integer()]
        if not whole or numbers.currencies([cell]):
            return False
        values.append(max(whole))
    return bool((np.diff(values) == 1).all())


def forced_categories(column: Column, *, gaps_elsewhere: bool, needs_gaps: bool) -> Reading:
    """Return how to read a column that the user named in `categorical`.

    NA and the like are categories there, unless they are its only gaps and must be gaps: in a
    column of numeric codes, or in a target that would have no unlabelled rows without them.
    """
    distinct = set(column.text.tolist())
    codes = all(numbers.is_gap(cell) or numbers.readings(cell) for cell in distinct)
    has_own_gaps = gaps_elsewhere or "" in distinct
    return Reading("categories", keeps_marks=has_own_gaps or not (codes or needs_gaps))


def read_alike(
    reader: ColumnReader, readings: Mapping[str, Reading], argument: str
) -> "dict[str, pd.Series]":
    """Return a later sheet's values, for the columns that were read in these ways before."""
    return {
        name: reader.read(only(reader.sheet, argument, name), like)[0]
        for name, like in readings.items()
    }
