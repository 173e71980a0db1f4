"""Open a file by its content: delimited text (gzipped or not), a workbook, or Parquet."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from dragsim.data.files import sheet as sheets
from dragsim.data.files.delimited import DelimitedText
from dragsim.data.files.sheet import Sheet, bad_file, check_size, sheet_of_frame, tidy
from dragsim.data.files.workbook import Worksheet, worksheets
from dragsim.runtime.errors import InputValueError, MissingExtraError

# One way to read a file. Its lines are numbered from 1 to `length`, and make `rows` or `columns`.
Grid = DelimitedText | Worksheet

MAX_LINE_BYTES = 20_000_000
_BLOCK = 2**20
_DELIMITERS = "\t;|, "
_ENCODINGS = ("utf-8", "windows-1252")
_SIGNATURES = {b"PK\x03\x04": "workbook", b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "old workbook"}


def open_file(path: Path, encoding: str | None, sheet: str | None) -> Sheet | Iterable[Grid]:
    """Return a file's table if it has named columns, or else the ways to read it."""
    data = _unpacked(path)
    kind = _SIGNATURES.get(data[:4], "text")
    if sheet is not None and kind != "workbook":
        raise InputValueError("sheet", f"sheet has no effect on {path}, which is not a workbook")
    if kind == "old workbook":
        raise bad_file(path, "is an old or encrypted Excel file: save it as xlsx or CSV")
    if data in (b"", codecs.BOM_UTF8):
        raise bad_file(path, "is empty")
    if kind == "workbook":
        return worksheets(path, data, sheet)
    if kind == "parquet":
        return _parquet(path, data)
    if len(data) > MAX_LINE_BYTES:  # a smaller file gets its exact counts soon enough
        _screen(path, data)
    data, notes = _as_utf8(path, data, encoding)
    declared = re.match(rb'"?sep=([^"\n])"?\n', data)  # Excel's own hint
    present = [one for one in _DELIMITERS if one == "," or one.encode() in data]
    delimiters = [declared[1].decode()] if declared else present
    return (DelimitedText(path, data, one, notes.copy()) for one in delimiters)


def _unpacked(path: Path) -> bytes:
    check_size(path, size=path.stat().st_size)
    data = io.BytesIO()
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            while data.write(stream.read(_BLOCK)):
                check_size(path, size=data.tell())
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise bad_file(path, f"is truncated or damaged: {error}") from None
    return data.getvalue()


def _screen(path: Path, data: bytes) -> None:
    """Refuse text beyond the limits before it is decoded, by counting its separators."""
    lines = line_bytes = 0
    separators = np.zeros(len(_DELIMITERS), dtype=np.int64)
    for codes in np.array_split(np.frombuffer(data, dtype=np.uint8), len(data) // _BLOCK):
        breaks = max(np.count_nonzero(codes == ord(end)) for end in "\n\r")
        lines += int(breaks)
        line_bytes = 0 if breaks else line_bytes + len(codes)
        if line_bytes > MAX_LINE_BYTES:
            limit = MAX_LINE_BYTES // 10**6
            raise bad_file(path, f"has a line longer than the limit of {limit} MB")
        spaces = codes == ord(" ")
        separators[:-1] += [np.count_nonzero(codes == ord(mark)) for mark in _DELIMITERS[:-1]]
        separators[-1] += np.count_nonzero(spaces[1:] & ~spaces[:-1])
    commonest = separators[:-1].max()
    cells = lines + int(commonest if 2 * commonest > lines else separators[-1])
    check_size(path, columns=cells // (lines + 1), cells=cells)


def _as_utf8(path: Path, data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """Return a file's lines, each ending in a line feed, and a note if its encoding is a guess."""
    notes = []
    if encoding is None:
        decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
        text = decoded.unicode_markup or ""
        guess = decoded.original_encoding or "utf-8"
        readable = guess.startswith(("utf", *_ENCODINGS))
        readable &= not decoded.contains_replacement_characters
        if guess == "windows-1252":
            notes.append(
                f"{path.name} is not UTF-8, and was read as {guess}; `encoding` names another."
            )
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
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if len(text) != len(data) or not data.isascii():  # or these are the same bytes
        data = text.encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n", notes


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which it holds for the whole process."""
    before = csv.field_size_limit(sheets.MAX_BYTES)
    try:
        yield
    finally:
        if before != sheets.MAX_BYTES:  # or another thread has lifted it, and will put it back
            csv.field_size_limit(before)


def _parquet(path: Path, data: bytes) -> Sheet:
    try:
        from pyarrow import ArrowException, array, parquet, string, types
    except ImportError:
        raise MissingExtraError(f"{path} is a Parquet file: run pip install pyarrow") from None
    try:
        # Spark's timestamps reach the year 9999, which nanoseconds cannot hold.
        file = parquet.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us")
        shape = file.metadata
        size = sum(shape.row_group(group).total_byte_size for group in range(shape.num_row_groups))
        check_size(
            path, size=size, columns=shape.num_columns, cells=shape.num_columns * shape.num_rows
        )
        table = file.read()
    except (ArrowException, OSError) as error:
        raise bad_file(path, f"is a damaged Parquet file: {error}") from None
    for place, field in enumerate(table.schema):
        if types.is_nested(field.type):  # lists and records count as text
            cells = [None if one is None else str(one) for one in table.column(place).to_pylist()]
            table = table.set_column(place, field.name, array(cells, string()))
    frame = table.to_pandas(types_mapper=_nullable_type)
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    # Categories that are numbers come back as plain numbers, though the file records their type.
    for saved in (file.schema_arrow.pandas_metadata or {}).get("columns", ()):
        if saved["pandas_type"] == "categorical" and saved["name"] in frame:
            frame[saved["name"]] = frame[saved["name"]].astype("category")
    sheet = sheet_of_frame(str(path), frame.rename(columns=lambda label: tidy(str(label))))
    return replace(sheet, rows=sheet.rows + 1, path=path.absolute())


def _nullable_type(arrow_type: Any) -> Any:
    """Return pandas' type with gaps. With NumPy's own, a gap would round long whole numbers."""
    name = str(arrow_type)
    if re.fullmatch(r"u?int\d+", name):
        return pd.api.types.pandas_dtype(name.title().replace("Uint", "UInt"))
    return {"bool": pd.BooleanDtype(), "string": pd.StringDtype()}.get(name)
