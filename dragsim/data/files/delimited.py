"""Delimited text. pandas reads every cell of data, once the rows that are data are known."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Indices
from dragsim.data.files.sheet import SAMPLE, Row, SheetColumn, bad_file
from dragsim.data.spelling import numbers
from dragsim.runtime.isolation import quiet

_BLOCK = 5000  # lines
_LONGEST_GAP = max(map(len, numbers.GAPS))
# From pandas 3.1 on, every digit counts by default.
_ROUNDS_FLOATS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _ROUNDS_FLOATS else {}


class DelimitedText:
    """A `Grid` of lines in UTF-8, each of which ends in a line feed."""

    def __init__(self, path: Path, data: bytes, delimiter: str, notes: list[str]) -> None:
        self.delimiter = delimiter
        self.notes = notes
        self._path = path
        self._data = data
        self._ends = np.append(0, _positions(data, "\n") + 1)  # line k is from end k − 1 to end k
        self._begins_in = np.arange(len(self._ends))  # the first line of each line's row
        self.length = len(self._ends) - 1

    def _line(self, number: int) -> bytes:
        return self._data[self._ends[number - 1] : self._ends[number]]

    def starts(self, first: int) -> Indices:
        """Return the lines from `first` on in which a row begins."""
        return first + np.flatnonzero(self._begins_in[first:] == np.arange(first, self.length + 1))

    def irregular(self, first: int, header: int, width: int) -> list[int]:
        """Return the lines from `first` on that may be anything but one whole row of data."""
        delimiter = re.escape(self.delimiter.encode())
        quoted_cell = rb'"(?<![^%s\n]")[^"\n]*+(?:""[^"\n]*+)*+"' % delimiter
        bare, count = re.subn(quoted_cell, b"x", self._data)
        ends = np.append(0, _positions(bare, "\n") + 1) if count else self._ends
        is_odd = _counts_by_line(bare, ends, self.delimiter) != width - 1
        is_odd |= _counts_by_line(bare, ends, '"') > 0

        blank = b'" \t\xc2\xa0' + self.delimiter.encode()
        names = re.escape(self._line(header).strip(blank + b"\n"))
        no_data = rb'\n(?="?#|[%s]*+(?:%s[%s]*+)?\n)' % (re.escape(blank), names, re.escape(blank))
        starts = [found.end() for found in re.finditer(no_data, self._data)]
        is_odd[self._ends.searchsorted(starts)] = True
        return (first + np.flatnonzero(is_odd[first - 1 :])).tolist()

    def rows(self, row_numbers: Iterable[int]) -> Iterator[Row]:
        """Yield the rows that begin in these lines, to tell what kind of row each is."""
        for number in row_numbers:
            lines = (self._line(k).decode() for k in range(number, self.length + 1))
            # A quote that is never closed swallows a last line, which is how it is noticed.
            reader = csv.reader(
                itertools.chain(lines, ["\0"]), delimiter=self.delimiter, skipinitialspace=True
            )
            cells = next(reader) if self._begins_in[number] == number else []
            if reader.line_num > 1:
                self._join_lines(number, number + reader.line_num - 1, cells)
            yield number, cells

    def _join_lines(self, first: int, last: int, cells: list[str]) -> None:
        """Make one row of lines within quotes, unless they are rows of the table themselves."""
        where = f"{self._path}, row {first}:"
        if last > self.length:
            raise bad_file(where, "it opens a quote that is never closed")
        span = f"a quote opens in row {first} and closes in row {last}"
        marks = len(cells) - 1
        for lines in (cell.splitlines() for cell in cells if "\n" in cell):
            inner = [line.count(self.delimiter) for line in lines[1:-1] if line.strip()]
            has_tabs = self.delimiter == "\t" and "".join(lines).count("\t") >= marks
            if marks and (has_tabs or (len(inner) > 1 and set(inner) == {marks})):
                raise bad_file(
                    where, f"{span}, around whole rows. Remove or double the stray quotes."
                )
        if not any(note.endswith("one row.") for note in self.notes):
            self.notes.append(f"{self._path.name}: {span}; such lines count as one row.")
        self._begins_in[first : last + 1] = first

    def columns(self, row_numbers: Indices, names: list[str]) -> list[SheetColumn]:
        """Read these rows. A column that begins with numbers is parsed, if all its cells are."""
        is_read = np.isin(self._begins_in, row_numbers)
        runs = self._ends[np.flatnonzero(np.diff(is_read, append=False))].reshape(-1, 2)
        header = self.delimiter.join("x" * len(names)).encode() + b"\n"
        body = b"".join([header, *(memoryview(self._data)[start:end] for start, end in runs)])
        read = functools.partial(_read, body, self.delimiter, len(names))
        sample = read(dtype=object, nrows=SAMPLE, na_filter=False)
        cells = {j: set(column.tolist()) for j, column in sample.items()}
        short = (
            cell for column in cells.values() for cell in column if 0 < len(cell) <= _LONGEST_GAP
        )
        gaps = set(filter(numbers.is_gap, short))
        # R's mark may come late. Any other late one has its column read as text, which is slower.
        if re.search(rb"NA[%s\n](?<!\wNA.)" % re.escape(self.delimiter.encode()), body, re.DOTALL):
            gaps.add("NA")
        some = {j: sorted(column - gaps - {""})[-10:] for j, column in cells.items()}
        numeric = {j for j in cells if all(map(numbers.readings, some[j]))}
        marks = list(numbers.shown_marks(cell for j in numeric for cell in some[j]))
        mark = max(".,", key=marks.count)
        frame = read(
            dtype=dict.fromkeys(cells.keys() - numeric, object),
            na_values={j: ["", *gaps] if j in numeric else [""] for j in cells},
            decimal=mark,
        )
        text = _CellsAsText(read, sample, frame, numeric)
        return [
            SheetColumn(name, frame[j], functools.partial(text.column, j), mark, gaps)
            for j, name in enumerate(names)
        ]


@dataclass(frozen=True)
class _CellsAsText:
    """The columns as they were typed. Those that pandas parsed are read again only on demand."""

    read: Callable[..., Any]
    first_rows: pd.DataFrame
    frame: pd.DataFrame
    parsed: set[int]

    @functools.cached_property
    def _unparsed(self) -> Any:
        return self.read(dtype=object, usecols=list(self.parsed))

    def column(self, j: int, most: int) -> Any:
        if most <= SAMPLE:
            return self.first_rows[j]
        return (self._unparsed if j in self.parsed else self.frame)[j]


def _positions(data: bytes, character: str) -> Indices:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord(character))


def _counts_by_line(data: bytes, ends: Indices, character: str) -> Indices:
    """Count a character in each line, in blocks that fit the processor's cache."""
    counts = []
    for block in (ends[k : k + _BLOCK + 1] for k in range(0, len(ends) - 1, _BLOCK)):
        places = _positions(data[block[0] : block[-1]], character)
        counts.append(np.diff(places.searchsorted(block - block[0])))
    return np.concatenate(counts)


def _read(body: bytes, delimiter: str, width: int, **options: Any) -> Any:
    options = {"usecols": range(width), "na_values": [""], **_EXACT_FLOATS, **options}
    with quiet():  # a column that turns out to hold text is read again as such
        return pd.read_csv(
            io.BytesIO(body),
            sep=delimiter,
            header=0,
            names=range(width),
            index_col=False,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            **options,
        )
