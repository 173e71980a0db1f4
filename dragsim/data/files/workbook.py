"""The sheets of an xlsx workbook, as a user sees them."""

import functools
import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dragsim.arrays import Indices
from dragsim.data.files.sheet import Cell, Row, SheetColumn, as_cell, bad_file, check_size
from dragsim.report.escape import unescaped
from dragsim.runtime import checks
from dragsim.runtime.errors import InputError

UNSAVED_FORMULA = "=(no saved value)"

# Calamine shows errors and formulas without a saved value as empty cells, and makes room for
# every cell up to the farthest. These patterns look at a sheet's XML for just those things.
_CELL = rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]{1,3})(\d+)"'
_FILLED = re.compile(_CELL + rb"[^>]*(?<!/)>\s*<(?!/)")
_ERROR = re.compile(_CELL + rb'[^>]*\bt="e"')
_FORMULA = re.compile(
    _CELL + rb'(?![^>]*\bt="str")[^>]*(?<!/)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[\w:]+>)\s*'
    rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v></[\w:]+>)?\s*</"
)
_FORMULA_WITH_VALUE = re.compile(
    _CELL + rb"[^>]*(?<!/)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[\w:]+>)\s*<(?:\w+:)?v>([^<]+)<"
)
_ASKS_TO_CALCULATE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the parsers of zip, XML and cells each have errors of their own
        raise bad_file(path, f"is not an xlsx workbook, or is damaged: {error}") from None


@dataclass(frozen=True)
class Worksheet:
    """A `Grid` of cells with their own types."""

    load: Callable[[], list[list[Cell]]]
    notes: list[str]
    delimiter = None

    @functools.cached_property
    def lines(self) -> list[list[Cell]]:
        """The rows, read only if this sheet is tried."""
        return self.load()

    @property
    def length(self) -> int:
        """The number of rows."""
        return len(self.lines)

    def starts(self, first: int) -> Indices:
        """Return the rows from `first` on."""
        return np.arange(first, self.length + 1)

    def irregular(self, first: int, header: int, width: int) -> Iterable[int]:
        """Return the rows from `first` on, any of which may be no data."""
        return range(first, len(self.lines) + 1)

    def rows(self, row_numbers: Iterable[int]) -> Iterator[Row]:
        """Yield these rows."""
        return ((number, self.lines[number - 1]) for number in row_numbers)

    def columns(self, row_numbers: Indices, names: list[str]) -> list[SheetColumn]:
        """Return the first columns of these rows."""
        columns = zip(*(cells for _, cells in self.rows(row_numbers)), strict=True)
        values = (pd.Series(cells, dtype=object) for cells in columns)
        return [
            SheetColumn(name, one.mask(one == "")) for name, one in zip(names, values, strict=False)
        ]


def worksheets(path: Path, data: bytes, wanted: str | None) -> Iterator[Worksheet]:
    """Yield the wanted sheet, or each one, the visible ones first."""
    with _parsing(path):
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_size(path, size=sum(part.file_size for part in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            kind = "OpenDocument (ods)" if "content.xml" in archive.namelist() else "zip or xlsb"
            raise bad_file(path, f"is in the format {kind}: save the table as xlsx or CSV")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        parts = _sheet_parts(archive)
        asks = bool(_ASKS_TO_CALCULATE.search(archive.read("xl/workbook.xml")))
    sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda one: one.visible != SheetVisibleEnum.Visible)
    titles = [one.name for one in sheets]

    def cells(title: str) -> list[list[Cell]]:
        with _parsing(path):
            return _cells(path, book, title, archive.read(parts[title]), asks_to_calculate=asks)

    for title in titles if wanted is None else [checks.choice("sheet", wanted, titles)]:
        note = f"{path.name}: read the sheet {title!r}; `sheet` picks another."
        notes = [note] if wanted is None and len(titles) > 1 else []
        yield Worksheet(functools.partial(cells, title), notes)


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return each sheet's file within the archive, by its title."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    parts = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        (link,) = (value for name, value in sheet.items() if name.endswith("}id"))
        parts[sheet.attrib["name"]] = posixpath.join("/xl", targets.get(link, "")).lstrip("/")
    return parts


def _position(letters: bytes) -> int:
    """Return the position of a column such as AB, from 0."""
    return functools.reduce(lambda total, code: 26 * total + code - ord("A") + 1, letters, 0) - 1


def _unescaped_cell(value: object) -> Cell:
    return as_cell(unescaped(value) if isinstance(value, str) else value)


def _never_calculated(xml: bytes) -> list[tuple[bytes, bytes]]:
    """Return the formulas of each column in which all have the 0 that XlsxWriter saves."""
    cells = _FORMULA_WITH_VALUE.findall(xml)
    calculated = {column for column, _, value in cells if value != b"0"}
    return [(column, number) for column, number, _ in cells if column not in calculated]


def _cells(
    path: Path, book: CalamineWorkbook, title: str, xml: bytes, *, asks_to_calculate: bool
) -> list[list[Cell]]:
    letters = set()
    height = 0
    for match in _FILLED.finditer(xml):
        letters.add(match[1])
        height = max(height, int(match[2]))
    width = max(map(_position, letters), default=-1) + 1
    check_size(f"{path}, sheet {title!r},", columns=width, cells=width * height)

    sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    grid = [list(map(_unescaped_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
    grid += [[] for _ in range(height - len(grid))]
    for row in grid:
        row += [""] * (width - len(row))
    unsaved = _FORMULA.findall(xml) + (_never_calculated(xml) if asks_to_calculate else [])
    for places, text in ((_ERROR.findall(xml), "#N/A"), (unsaved, UNSAVED_FORMULA)):
        for column, number in places:
            if int(number) <= height and _position(column) < width:
                grid[int(number) - 1][_position(column)] = text

    # A merged cell holds for all its rows. Text across columns is a title, and stays in the first.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top < len(grid) and left < len(grid[top]):
            value = grid[top][left]
            last = left if type(value) is str else min(right, len(grid[top]) - 1)
            for row in grid[top : bottom + 1]:
                row[left : last + 1] = [value] * (last + 1 - left)
    return grid
