"""A table as it stands in a file or a frame, before its text is parsed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Indices
from dragsim.report.escape import unescaped
from dragsim.runtime.errors import InputValueError

MAX_BYTES = 500_000_000  # after unpacking
MAX_COLUMNS = 5000
MAX_CELLS = 40_000_000
SAMPLE = 200  # the first rows, from which a table's layout and its columns' spelling are judged

Cell = Any  # text, which is empty for a gap; or a number, date, time or duration with its type
Row = tuple[int, list[Cell]]  # a row's number in the file, and its cells
_TYPES = (float, int, Decimal, date, time, timedelta)


def bad_file(where: object, problem: str) -> InputValueError:
    """Return the error for a file, or for a place in it."""
    return InputValueError(None, f"{where} {problem}")


def check_size(path: object, *, size: int = 0, columns: int = 0, cells: int = 0) -> None:
    """Refuse a file beyond a limit."""
    if size > MAX_BYTES:
        raise bad_file(path, f"holds more than the limit of {MAX_BYTES // 10**6} MB")
    if columns > MAX_COLUMNS:
        raise bad_file(path, f"has {columns:,} columns, above the limit of {MAX_COLUMNS:,}")
    if cells > MAX_CELLS:
        raise bad_file(path, f"has more than the limit of {MAX_CELLS:,} cells")


def tidy(text: str) -> str:
    """Return text with single spaces, and one way to write each accented letter."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def key(name: str) -> str:
    """Return what is left of a name when case, spaces, underscores and hyphens do not count."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()


def as_cell(value: object) -> Cell:
    """Return a workbook's or a frame's value as a cell. True and False are words in every file."""
    keeps_type = isinstance(value, _TYPES) and not isinstance(value, bool)
    return value if keeps_type else str(value).strip()


def shown(cell: Cell) -> str:
    """Write a cell with every digit, and a workbook's duration as a spreadsheet does."""
    if isinstance(cell, str):
        return cell
    if type(cell) is timedelta:
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def as_text(cells: Iterable[Cell]) -> list[str]:
    """Return a file's cells without the spaces around them, or an apostrophe that dragsim added."""
    texts = [(cell if type(cell) is str else shown(cell)).strip() for cell in cells]
    return list(map(unescaped, texts)) if "'" in "".join(texts) else texts


@dataclass(frozen=True, eq=False)
class SheetColumn:
    """A column's values as its library gave them, with NaN for a gap.

    Those of delimited text are numbers if pandas could parse all, given a decimal `mark` and some
    marks for `gaps`. `as_typed` gives at least so many of such a column's cells as text.
    """

    name: str
    values: "pd.Series[Any]"
    as_typed: "Callable[[int], pd.Series[Any]] | None" = None
    mark: str | None = None
    gaps: Collection[str] = ()

    def distinct(self, most: int = MAX_CELLS) -> tuple[Indices, list[Cell]]:
        """Return the place of each of the first rows, by default of all, in a list of the cells."""
        values = (self.as_typed(most) if self.as_typed else self.values).iloc[:most]
        if self.as_typed:
            places, distinct = pd.factorize(values.to_numpy(object))
            return places, [*as_text(distinct), ""]  # a gap's place is −1
        cells = np.where(values.isna(), "", values.to_numpy(object))
        places, distinct = pd.factorize(np.fromiter(map(as_cell, cells), dtype=object))
        return places, list(distinct)

    def cells(self, most: int = MAX_CELLS) -> list[Cell]:
        """Return the first cells, by default all."""
        places, cells = self.distinct(most)
        return list(map(cells.__getitem__, places.tolist()))

    @cached_property
    def first(self) -> list[Cell]:
        """The first cells, from which the column's spelling is judged."""
        if self.as_typed is None:
            return self.cells(SAMPLE)
        return as_text(self.as_typed(SAMPLE).tolist())

    def text(self) -> list[str]:
        """Return the cells for people to read, or as the labels of categories."""
        return list(map(shown, self.cells()))


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns, each row's number in its file or place in its frame, and what was assumed."""

    name: str
    columns: list[SheetColumn]
    rows: Indices
    path: Path | None = None  # absolute; a frame has none
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def _by_key(self) -> dict[str, list[SheetColumn]]:
        found = defaultdict(list)
        for column in self.columns:
            found[key(column.name)].append(column)
        return found

    def find(self, name: str) -> list[SheetColumn]:
        """Return the columns that a user or another file can mean by `name`."""
        alike = self._by_key.get(key(name), [])
        exact = [column for column in alike if column.name == name]
        return exact or [column for column in alike if tidy(column.name) == tidy(name)] or alike

    def fault(self, column: SheetColumn, cell: Cell, problem: str) -> InputValueError:
        """Return the error for a cell, with the place where it first stands in its column."""
        row = self.rows[column.cells().index(cell)]
        place = f"{self.name}, row {row}, column {column.name!r}:"
        return bad_file(place, f"{shown(cell)[:40]!r} {problem}")

    def as_given(self) -> pd.DataFrame:
        """Return a frame's own values, or a file's cells as text."""
        cells = [
            pd.Series(one.text(), dtype=object) if self.path else one.values for one in self.columns
        ]
        return pd.concat(cells, axis=1).set_axis([one.name for one in self.columns], axis=1)


def sheet_of_frame(name: str, frame: pd.DataFrame) -> Sheet:
    """Return a frame as a sheet."""
    columns = [SheetColumn(str(label), values) for label, values in frame.items()]
    return Sheet(name, columns, np.arange(len(frame)))
