"""Open a file by its content: delimited text (gzipped or not), a workbook, or Parquet."""

import codecs
import csv
import functools
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from bs4 import UnicodeDammit

from dragsim.data import sheet as sheets
from dragsim.data.sheet import Grid, Row, Sheet, bad_file, check_size, sheet_of_frame
from dragsim.data.workbook import workbook_grids
from dragsim.runtime.errors import InputValueError, MissingExtraError

MAX_LINE_BYTES = 20_000_000
_BLOCK = 2**20
_DELIMITERS = "\t;|, "
_ENCODINGS = ("utf-8", "windows-1252")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SIGNATURES = {b"PK\x03\x04": "workbook", b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "old workbook"}


def open_file(path: Path, encoding: str | None, sheet: str | None) -> Sheet | list[Grid]:
    """Return a file's table if it has named columns, or else the ways to read it."""
    with _unpacked(path) as file:
        kind = _SIGNATURES.get(file.read(4), "text")
        if sheet is not None and kind != "workbook":
            raise InputValueError(
                "sheet", f"sheet has no effect on {path}, which is not a workbook"
            )
        if kind == "old workbook":
            raise bad_file(path, "is an old or encrypted Excel file: save it as xlsx or CSV")
        file.seek(0)
        _screen(path, file, is_text=kind == "text")
        file.seek(0)
        data = file.read()
    if not data.removeprefix(codecs.BOM_UTF8):
        raise bad_file(path, "is empty")
    if kind == "workbook":
        return workbook_grids(path, data, sheet)
    if kind == "parquet":
        return _parquet(path, data)
    text, notes = _decoded(path, data, encoding)
    declared = re.match(r'\ufeff?"?sep=([^"\r\n])"?\r?\n', text)  # Excel's own hint
    grids = []
    for delimiter in declared[1] if declared else _DELIMITERS:
        own_notes = list(notes)
        rows = functools.partial(_delimited, path, text, delimiter, own_notes)
        grids.append(Grid(rows, delimiter, own_notes, text))
    return grids


@contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    """Yield a file's bytes as a stream that can be read twice, even from a pipe."""
    check_size(path, size=path.stat().st_size)
    with path.open("rb") as raw:
        file = raw if raw.seekable() else io.BytesIO(raw.read(sheets.MAX_BYTES + 1))
        gzipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        try:
            yield gzip.GzipFile(fileobj=file) if gzipped else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise bad_file(path, f"is truncated or damaged: {error}") from None


def _screen(path: Path, file: Any, *, is_text: bool) -> None:
    """Refuse a file beyond the limits before it is held in memory, by counting its separators."""
    size = lines = line_bytes = 0
    separators = np.zeros(len(_DELIMITERS), dtype=np.int64)
    while block := file.read(_BLOCK):
        size += len(block)
        check_size(path, size=size)
        if not is_text:
            continue
        codes = np.frombuffer(block, dtype=np.uint8)
        breaks = max(np.count_nonzero(codes == ord(end)) for end in "\n\r")
        lines += int(breaks)
        line_bytes = 0 if breaks else line_bytes + len(block)
        if line_bytes > MAX_LINE_BYTES:
            raise bad_file(
                path, f"has a line longer than the limit of {MAX_LINE_BYTES // 10**6} MB"
            )
        spaces = codes == ord(" ")
        separators[:-1] += [np.count_nonzero(codes == ord(mark)) for mark in _DELIMITERS[:-1]]
        separators[-1] += np.count_nonzero(spaces[1:] & ~spaces[:-1])
        if size > MAX_LINE_BYTES:  # a smaller file gets its exact counts soon enough
            commonest = separators[:-1].max()
            cells = lines + int(commonest if 2 * commonest > lines else separators[-1])
            check_size(path, columns=cells // (lines + 1), cells=cells)


def _decoded(path: Path, data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """Return a file's text, and a note if its encoding is a guess."""
    notes = []
    if encoding is None:
        decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
        text = decoded.unicode_markup or ""
        if text and not str(decoded.original_encoding).startswith("utf"):
            notes.append(
                f"{path.name} is not UTF-8, and was read as {decoded.original_encoding}; "
                "`encoding` names another."
            )
        readable = not decoded.contains_replacement_characters
    else:
        try:
            text = data.decode(encoding)
        except LookupError:
            raise InputValueError("encoding", f"encoding {encoding!r} is not known") from None
        except UnicodeError as error:
            raise InputValueError("encoding", f"encoding does not fit {path}: {error}") from None
        readable = True
    if "\0" in text or not readable:
        raise bad_file(
            path,
            "is a binary file, or text in another encoding: give a CSV, TSV, xlsx or Parquet file, "
            "or name its `encoding`",
        )
    return text.lstrip("\ufeff").rstrip("\x1a"), notes


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which it holds for the whole process."""
    before = csv.field_size_limit(sheets.MAX_BYTES)
    try:
        yield
    finally:
        if before != sheets.MAX_BYTES:  # or another thread has lifted it, and will put it back
            csv.field_size_limit(before)


def _delimited(path: Path, text: str, delimiter: str, notes: list[str]) -> Iterator[Row]:
    """Yield the rows of delimited text, and note the first whose quotes hold a line break."""
    lines = map(re.Match.group, _LINE.finditer(text))
    # A quote that is never closed swallows this last line, which is how it is noticed.
    reader = csv.reader(itertools.chain(lines, ["\0"]), delimiter=delimiter, skipinitialspace=True)
    number = 1
    width = 0
    noted = False
    for cells in reader:
        if cells == ["\0"]:
            return
        if reader.line_num > number:
            where = f"{path}, row {number}:"
            if cells[-1].endswith("\0"):
                raise bad_file(where, "it opens a quote that is never closed")
            span = f"a quote opens in row {number} and closes in row {reader.line_num}"
            if any(_holds_rows(cell, delimiter, width) for cell in cells):
                raise bad_file(
                    where, f"{span}, around whole rows. Remove or double the stray quotes."
                )
            note = f"{path.name}: {span}; such lines count as one row."
            if not noted and note not in notes:
                notes.append(note)
            noted = True
        yield number, cells
        number = reader.line_num + 1
        width = len(cells) or width


def from_line(text: str, number: int) -> str:
    """Return text from the start of a line on, without the line breaks at its end."""
    line = next(itertools.islice(_LINE.finditer(text), number - 1, None))
    return text[line.start() :].rstrip("\r\n")


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    """Tell a quoted cell whose lines are rows of the table, and not a text's own lines."""
    lines = cell.splitlines()
    if delimiter == "\t":  # nobody types a tab into a cell
        return len(lines) > 1 and cell.count("\t") >= width - 1 > 0
    inner = [line for line in lines[1:-1] if line.strip()]
    return width > 1 and len(inner) > 1 and all(s.count(delimiter) == width - 1 for s in inner)


def _parquet(path: Path, data: bytes) -> Sheet:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise MissingExtraError(f"{path} is a Parquet file: run pip install pyarrow") from None
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        shape = file.metadata
        size = sum(shape.row_group(group).total_byte_size for group in range(shape.num_row_groups))
        check_size(
            path, size=size, columns=shape.num_columns, cells=shape.num_columns * shape.num_rows
        )
        frame = file.read().to_pandas(ignore_metadata=True)
    except (ArrowException, OSError) as error:
        raise bad_file(path, f"is a damaged Parquet file: {error}") from None
    return sheet_of_frame(str(path), frame)
