"""Find the table in a grid of text: its header, and the rows that are data."""

import itertools
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from dragsim.data.formats import NATIVE, Grid, Row, grids
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike

MAX_COLUMNS = 5000
MAX_CELLS = 40_000_000
_LOOKAHEAD = 200
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|average|mean|median|min|max|count|n|sd"
    r"|std\.? ?(dev)?):?",
    re.IGNORECASE,
)


def key(name: str) -> str:
    """Return what is left of a name when case, spaces, underscores and hyphens do not count."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()


@dataclass(frozen=True)
class Sheet:
    """A file's table, as text.

    Attributes
    ----------
    columns : dict
        Each column's cells, by its name.
    rows : list of int
        Each data row's number in the file.
    notes : list of str
        What was skipped or filled in.
    """

    path: Path
    columns: dict[str, tuple[str, ...]]
    rows: list[int]
    delimiter: str | None
    notes: list[str] = field(default_factory=list)

    def find(self, name: str) -> str | None:
        """Return the column that a user or another file means by `name`, if there is just one."""
        if name.strip() in self.columns:
            return name.strip()
        found = [column for column in self.columns if key(column) == key(name)]
        return found[0] if len(found) == 1 else None

    def where(self, column: str, index: int) -> str:
        """Say where a cell is."""
        return f"{self.path}, row {self.rows[index]}, column {column!r}"


def read_sheet(
    path: PathLike,
    expected: Collection[str],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Sheet:
    """Read a file's table. The `expected` names help to find the delimiter and the header."""
    path, wanted, found, errors = Path(path), set(map(key, expected)), [], []
    readings = grids(path, encoding, sheet)
    for grid in readings:
        try:
            head = list(itertools.islice(filter(_has_content, grid.rows()), _LOOKAHEAD))
        except ValueError as error:
            errors.append(error)
            continue
        if head:
            at = _header_position(head, wanted)
            names = head[at][1]
            split = statistics.mean(len(cells) > 1 for _, cells in head[at:]) > 0.8
            if grid.delimiter == " " and (not split or re.search("[,;|\t]", "".join(names))):
                continue  # those spaces are inside names
            found.append(((len(wanted & set(map(key, names))), split), grid, at))
    if not found or (errors and max(score for score, _, _ in found) == (0, False)):
        raise errors[-1] if errors else InputValueError(None, f"{path} is empty")
    _, grid, at = max(found, key=lambda entry: entry[0])
    table = _table(path, grid, at)
    if grid.sheet is not None and len(readings) > 1:
        table.notes.insert(0, f"{path.name}: read the sheet {grid.sheet!r}; `sheet` picks another.")
    return table


def _has_content(row: Row) -> bool:
    return any(map(str.strip, row[1]))


def _header_position(head: list[Row], wanted: set[str]) -> int:
    """Return the first row that is as wide as the data; a title above it is narrower."""
    filled = [[j for j, cell in enumerate(cells) if cell.strip()] for _, cells in head]
    usual = statistics.median_low(map(len, filled[len(filled) // 2 :]))
    for index, (_, cells) in enumerate(head):  # an index column may have no name
        if wanted & set(map(key, cells)) and len(filled[index]) >= max(usual - 1, min(usual, 2)):
            return index
    return next(index for index, places in enumerate(filled) if len(places) >= usual)


def _table(path: Path, grid: Grid, header_at: int) -> Sheet:
    rows = filter(_has_content, grid.rows())
    *above, (header_row, header) = itertools.islice(rows, header_at + 1)
    width = len(header)
    if width > MAX_COLUMNS:
        raise InputValueError(
            None, f"{path} has {width:,} columns, above the limit of {MAX_COLUMNS:,}"
        )
    body = list(itertools.islice(rows, MAX_CELLS // width + 1))
    if len(body) * width > MAX_CELLS:
        raise InputValueError(None, f"{path} has more than the limit of {MAX_CELLS:,} cells")

    skipped = {"above the header": [number for number, _ in above], "below the data": []}
    leading = Counter(cells[0].strip() for _, cells in body)
    while body and _is_footer(body[-1][1], body[0][1], leading):
        skipped["below the data"].insert(0, body.pop()[0])
    skipped["repeating the header"] = [number for number, cells in body if cells == header]
    skipped["as comments"] = [
        n for n, cells in body if cells[0].startswith("# ") and not any(cells[1:])
    ]
    left_out = set(itertools.chain(*skipped.values()))
    body = [row for row in body if row[0] not in left_out]
    notes = [f"{path.name}: skipped {_listed(at)} {why}." for why, at in skipped.items() if at]
    if not body:
        raise InputValueError(None, f"{path} has a header in row {header_row}, but no rows of data")

    named = max(j for j, name in enumerate(header) if name.strip()) + 1
    for number, cells in body:
        if len(cells) > named and any(map(str.strip, cells[named:])):
            raise InputValueError(
                None,
                f"{path}, row {number}: there are more cells than the {named} names in the header, "
                f"row {header_row}. A cell that holds the separator needs quotes around it.",
            )
    if grid.delimiter and (short := [number for number, cells in body if len(cells) < named]):
        notes.append(
            f"{path.name}: took the cells missing at the end of {_listed(short)} as empty."
        )
    padded = (cells if len(cells) == named else (cells + [""] * named)[:named] for _, cells in body)
    columns: dict[str, tuple[str, ...]] = {}
    for j, values in enumerate(zip(*padded, strict=True)):
        name = " ".join(unicodedata.normalize("NFC", header[j]).lstrip(NATIVE).split())
        if name in columns:
            raise InputValueError(
                None, f"{path}, row {header_row}: two columns are called {name!r}; rename one"
            )
        if name or any(map(str.strip, values)):
            columns[name or f"unnamed {j + 1}"] = tuple(map(str.strip, values))
    return Sheet(path, columns, [number for number, _ in body], grid.delimiter, notes)


def _is_footer(cells: list[str], first_row: list[str], leading: Counter[str]) -> bool:
    """Tell a row of totals, whose name no other row has, or a lone remark under the table."""
    filled, usual = ([cell.strip() for cell in row if cell.strip()] for row in (cells, first_row))
    if _TOTAL.fullmatch(cells[0].strip()) and leading[cells[0].strip()] == 1:
        return cells is not first_row
    return len(filled) == 1 and len(usual) > 2 and bool(re.search(r"[^\W\d]{3}", filled[0]))


def _listed(numbers: list[int]) -> str:
    if len(numbers) > 3:
        return f"{len(numbers):,} rows (the first is row {numbers[0]})"
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
