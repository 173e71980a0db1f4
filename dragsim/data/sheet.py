"""A table as it stands in a file, before its columns have types."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dragsim.arrays import Indices, Mask
from dragsim.runtime.errors import InputValueError

MAX_BYTES = 500_000_000  # after unpacking
MAX_COLUMNS = 5000
MAX_CELLS = 40_000_000

TEXT = np.dtypes.StringDType()
Row = tuple[int, list[str]]  # a row's number in the file, and its cells


class Native(str):
    """The text of a cell that its file held as a number, so that its point is a decimal one."""

    __slots__ = ()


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


@dataclass(frozen=True)
class Grid:
    """One way to read a file: with one delimiter, or as one sheet of a workbook."""

    rows: Callable[[], Iterator[Row]]
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    text: str = ""  # the whole file's, if it is delimited


@dataclass(frozen=True, eq=False)
class Column:
    """A column's cells: text, or floats if its source held nothing else."""

    name: str
    cells: NDArray[Any]
    native: Mask | None = None  # which of the cells of text are `Native`
    as_typed: Callable[[], NDArray[Any]] | None = None  # gives the text that floats were read from

    @cached_property
    def text(self) -> NDArray[Any]:
        """The cells as text."""
        if self.cells.dtype.kind != "f":
            return self.cells
        if self.as_typed:
            return self.as_typed()[: len(self.cells)]
        return np.array([number_text(value) for value in self.cells.tolist()], dtype=TEXT)

    def first(self, count: int) -> "Column":
        """Return the first cells alone."""
        native = None if self.native is None else self.native[:count]
        return replace(self, cells=self.cells[:count], native=native)

    def cell(self, index: int) -> str:
        """Return one cell as text, without the cost of them all."""
        value = self.cells[index]
        return value if isinstance(value, str) else number_text(float(value))


def number_text(value: float) -> str:
    """Write a number so that it reads back exactly; NaN is an empty cell."""
    return "" if np.isnan(value) else Native(repr(value).removesuffix(".0"))


@dataclass(frozen=True, eq=False)
class Sheet:
    """A file's columns, each data row's number in the file, and what was skipped or assumed."""

    name: str
    columns: list[Column]
    rows: Indices
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)

    def find(self, name: str) -> list[Column]:
        """Return the columns that a user or another file can mean by `name`."""
        exact = [column for column in self.columns if column.name == tidy(name)]
        return exact or [column for column in self.columns if key(column.name) == key(name)]

    def place(self, column: Column, cell: str) -> str:
        """Say where a cell first stands in a column, and what it holds."""
        row = self.rows[np.argmax(column.text == cell)]
        return f"{self.name}, row {row}, column {column.name!r}: {cell[:40]!r}"


def sheet_of_frame(name: str, frame: pd.DataFrame) -> Sheet:
    """Return a frame as a sheet, so that it is read by the same rules as a file."""
    columns = []
    for label, values in frame.items():
        if values.dtype.kind == "f":
            cells = values.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            filled = values.astype(object).where(values.notna(), "")
            cells = np.array([cell_text(value) for value in filled], dtype=TEXT)
        columns.append(Column(tidy(str(label)), cells))
    return Sheet(name, columns, np.arange(1, len(frame) + 1))


def cell_text(value: object) -> str:
    """Return the text of a workbook's or a frame's cell."""
    if isinstance(value, float):
        return number_text(float(value))
    if hasattr(value, "total_seconds"):  # a duration, as a spreadsheet shows it
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(value).strip()
