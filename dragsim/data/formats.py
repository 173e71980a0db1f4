"""Turn a file into a grid of text: CSV, TSV (gzipped or not) or xlsx."""

import codecs
import csv
import gzip
import io
import itertools
import re
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError

MAX_BYTES = 500_000_000  # after unpacking
Row = tuple[int, list[str]]  # a row's number in the file, and its cells
NATIVE = "\u2063"  # begins a cell that a workbook held as a number, so its point is a decimal one
_DELIMITERS = "\t;|, "


@dataclass(frozen=True)
class Grid:
    """One way to read a file: with one delimiter, or as one sheet of a workbook."""

    rows: Callable[[], Iterator[Row]]
    delimiter: str | None = None
    sheet: str | None = None


def grids(path: Path, encoding: str | None, sheet: str | None) -> list[Grid]:
    """Return the possible readings of a file, the likelier first."""
    data = _content(path)
    if data.startswith(b"PK\x03\x04"):
        return _sheets(path, data, sheet)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputValueError(
            None, f"{path} is an old or encrypted Excel file: save it as xlsx or CSV"
        )
    text = _text(path, data, encoding)
    declared = re.match(r'"?sep=(.)"?\r?\n', text)  # Excel's own hint

    def reading(delimiter: str) -> Grid:
        return Grid(lambda: _delimited(path, text, delimiter), delimiter)

    return [reading(delimiter) for delimiter in (declared[1] if declared else _DELIMITERS)]


def _content(path: Path) -> bytes:
    too_large = InputValueError(
        None, f"{path} holds more than the limit of {MAX_BYTES // 10**6} MB"
    )
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (EOFError, OSError, zlib.error) as error:
            raise InputValueError(None, f"{path} is truncated or damaged: {error}") from None
    if len(data) > MAX_BYTES:
        raise too_large
    return data


def _text(path: Path, data: bytes, encoding: str | None) -> str:
    if encoding is not None:
        candidates = [encoding]
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        candidates = ["utf-16"]
    else:
        candidates = ["utf-8", "cp1252"]
    for candidate in candidates:
        try:
            text = data.decode(candidate).lstrip("\ufeff").rstrip("\x1a")
        except LookupError:
            raise InputValueError("encoding", f"encoding {candidate!r} is not known") from None
        except UnicodeError:
            continue
        if "\0" not in text:
            return text
    raise InputValueError(
        None,
        f"{path} is a binary file, or text in an encoding other than {' or '.join(candidates)}: "
        "give a CSV, TSV or xlsx file, or name its `encoding`",
    )


def _delimited(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    # A quote that is never closed swallows this last line, which is how it is noticed.
    reader = csv.reader(itertools.chain(lines, ["\0"]), delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if cells == ["\0"]:
                return
            if cells and cells[-1].endswith("\0"):
                raise csv.Error("it opens a quote that is never closed")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputValueError(None, f"{path}, row {number}: {error}") from None


def _cell_text(value: object) -> str:
    return "" if value is None else NATIVE * isinstance(value, float) + str(value)


def _sheets(path: Path, data: bytes, wanted: str | None) -> list[Grid]:
    import zipfile

    import openpyxl

    unreadable = f"{path} is not an xlsx workbook, or is damaged"
    try:
        size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if size <= MAX_BYTES:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about styles and extensions
                book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputValueError(None, f"{unreadable}: {error}") from None
    if size > MAX_BYTES:
        raise InputValueError(
            None, f"{path} unpacks to more than the limit of {MAX_BYTES // 10**6} MB"
        )
    sheets = {sheet.title: sheet for sheet in book.worksheets}

    def rows(title: str) -> Iterator[Row]:
        sheets[title].reset_dimensions()  # some writers state them wrongly
        try:
            values: Iterable[tuple[object, ...]] = sheets[title].iter_rows(values_only=True)
            for number, row in enumerate(values, start=1):
                yield number, list(map(_cell_text, row))
        except Exception as error:
            raise InputValueError(None, f"{unreadable}: {error}") from None

    def reading(title: str) -> Grid:
        return Grid(lambda: rows(title), sheet=title)

    if wanted is not None:
        return [reading(checks.choice("sheet", wanted, sheets))]
    return [
        reading(title) for title in sorted(sheets, key=lambda t: sheets[t].sheet_state != "visible")
    ]
