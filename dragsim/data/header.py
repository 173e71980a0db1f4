"""Find the table in a file: its delimiter or sheet, its header, and the rows that are data."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dragsim.arrays import Mask
from dragsim.data import formats, numbers
from dragsim.data.sheet import (
    TEXT,
    Column,
    Grid,
    Native,
    Row,
    Sheet,
    bad_file,
    check_size,
    key,
    tidy,
)
from dragsim.runtime.errors import InputError
from dragsim.runtime.files import PathLike

_LOOKAHEAD = 200
_CHUNK_CELLS = 20_000
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|average|mean|median|min|max|count|n|sd"
    r"|std\.? ?(dev)?):?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Candidate:
    """A way to read a file, with its first rows and the position of the header among them."""

    grid: Grid
    head: list[Row]
    header_at: int
    fit: tuple[int, bool]  # the expected names that it finds, and whether it splits the rows


def read_sheet(
    path: PathLike,
    expected: Collection[str],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    header_rows: int | None = None,
) -> Sheet:
    """Read a file's table. The `expected` names help to find the delimiter and the header."""
    path = Path(path)
    opened = formats.open_file(path, encoding, sheet)
    if isinstance(opened, Sheet):
        return opened
    with formats.long_cells():
        return _table(path, _best_candidate(path, opened, set(map(key, expected))), header_rows)


def _filled_rows(grid: Grid) -> Iterator[Row]:
    return (row for row in grid.rows() if any(map(str.strip, row[1])))


def _best_candidate(path: Path, grids: list[Grid], wanted: set[str]) -> _Candidate:
    candidates = []
    errors = []
    for grid in grids:
        head: list[Row] = []
        try:
            head.extend(itertools.islice(_filled_rows(grid), _LOOKAHEAD))
        except InputError as error:  # it is raised again if this reading is the one
            errors.append(error)
        if not head:
            continue
        at = _header_position(head, wanted)
        names = head[at][1]
        splits = statistics.mean(len(cells) > 1 for _, cells in head[at:]) > 0.8
        if grid.delimiter == " " and (not splits or re.search("[,;|\t]", "".join(names))):
            continue  # those spaces are inside names
        found = len(wanted & set(map(key, names)))
        candidates.append(_Candidate(grid, head, at, (found, splits)))
        if found == len(wanted) and splits:
            break
    best = max(candidates, key=lambda candidate: candidate.fit, default=None)
    if best is None or (errors and best.fit[0] == 0):
        raise errors[0] if errors else bad_file(path, "is empty")
    return best


def _header_position(head: list[Row], wanted: set[str]) -> int:
    """Return the first row that is as wide as the data; a title above it is narrower."""
    filled = [sum(1 for cell in cells if cell.strip()) for _, cells in head]
    usual = statistics.median_low(filled[len(filled) // 2 :])
    narrowest = max(usual - 1, min(usual, 2))  # an index column may have no name
    for index, (_, cells) in enumerate(head):
        if filled[index] >= narrowest and wanted & set(map(key, cells)):
            return index
    return next(index for index, count in enumerate(filled) if count >= usual)


def _is_header_too(row: list[str], below: list[list[str]]) -> bool:
    """Tell a row of units or questions: one that is out of place in two columns, and fits none."""
    out_of_place = 0
    for j, cell in enumerate(map(str.strip, row)):
        others = [cells[j].strip() for cells in below if j < len(cells)]
        others = [other for other in others if not numbers.is_gap(other)]
        counts = Counter(others)
        if numbers.is_gap(cell) or len(others) < 2:
            continue
        if all(map(numbers.readings, counts)):
            fits = bool(numbers.readings(cell))
        elif min(counts.values()) >= 3:
            fits = cell in counts
        else:
            continue
        if fits:
            return False
        out_of_place += 1
    return out_of_place >= 2


def _has_row_names(names: list[str], body: list[list[str]], delimiter: str | None) -> bool:
    """Tell the output of R's write.table, whose header has no cell for the rows' own names."""
    if not body or any(len(cells) != len(names) + 1 for cells in body):
        return False
    firsts = [cells[0] for cells in body]
    counting = firsts == [str(number) for number in range(1, len(body) + 1)]
    # With commas, an unquoted decimal comma would also give every row one cell more.
    plausible = delimiter != "," or counting or not any(map(numbers.readings, firsts))
    return plausible and len(set(firsts)) == len(firsts) and any(cells[-1] for cells in body)


def _table(path: Path, candidate: _Candidate, header_rows: int | None) -> Sheet:
    grid = candidate.grid
    at = candidate.header_at
    header_number, header = candidate.head[at]
    check_size(path, columns=len(header))
    below = [cells for _, cells in candidate.head[at + 1 :]]
    if header_rows is None:
        header_rows = 1
        while header_rows <= min(2, len(below)) and _is_header_too(
            below[header_rows - 1], below[2:]
        ):
            header_rows += 1

    if header_rows == 0:
        names = [f"column {j + 1}" for j in range(len(header))]
    else:
        names = [tidy(name) for name in header]
        if _has_row_names(names, below[header_rows - 1 :], grid.delimiter):
            names.insert(0, "")
        while not names[-1]:
            names.pop()

    rows = _filled_rows(grid)
    skipped = defaultdict(list)
    skipped["above the header"] = [number for number, _ in itertools.islice(rows, at)]
    heading = [number for number, _ in itertools.islice(rows, header_rows)]
    skipped["as part of the header (`header_rows` overrides that)"] = heading[1:]
    body = _Body(path, len(names), keeps_natives=grid.delimiter is None)
    for number, cells in rows:
        if header_rows and cells == header:
            skipped["repeating the header"].append(number)
        elif cells[0].startswith("# ") and not any(cells[1:]):
            skipped["as comments"].append(number)
        else:
            body.add(number, cells)
    columns = body.columns(names)
    count = _rows_above_footer(columns, len(body.numbers))
    skipped["below the data"] = body.numbers[count:]
    if not count:
        raise bad_file(path, f"has a header in row {header_number}, but no rows of data")

    last = body.numbers[count - 1]
    if body.too_long and body.too_long[0] <= last:
        raise bad_file(
            f"{path}, row {body.too_long[0]}:",
            f"there are more cells than the {len(names)} names in the header, row {header_number}. "
            "A cell that holds the separator needs quotes around it.",
        )
    notes = grid.notes + [
        f"{path.name}: skipped {_listed(at)} {why}." for why, at in skipped.items() if at
    ]
    short = [number for number in body.too_short if number <= last]
    if short and grid.delimiter:
        notes.append(
            f"{path.name}: took the cells missing at the end of {_listed(short)} as empty."
        )
    kept = [
        Column(one.name or f"unnamed {j + 1}", one.cells[:count], _first(one.native, count))
        for j, one in enumerate(columns)
        if one.name or (one.cells[:count] != "").any()
    ]
    return Sheet(str(path), kept, np.array(body.numbers[:count]), grid.delimiter, notes)


def _first(mask: Mask | None, count: int) -> Mask | None:
    return None if mask is None else mask[:count]


class _Body:
    """Gathers rows into columns, a chunk at a time: Python's strings take four times the memory."""

    def __init__(self, path: Path, width: int, *, keeps_natives: bool) -> None:
        self.numbers: list[int] = []
        self.too_long: list[int] = []
        self.too_short: list[int] = []
        self._path = path
        self._width = width
        self._keeps_natives = keeps_natives
        self._waiting: list[list[str]] = []
        self._texts: list[list[np.ndarray]] = [[np.array([], TEXT)] for _ in range(width)]
        self._natives: list[list[bool]] = [[] for _ in range(width)]

    def add(self, number: int, cells: list[str]) -> None:
        if len(cells) != self._width:
            if len(cells) < self._width:
                self.too_short.append(number)
            elif any(map(str.strip, cells[self._width :])):
                self.too_long.append(number)
            cells = (cells + [""] * self._width)[: self._width]
        self.numbers.append(number)
        self._waiting.append(cells)
        if len(self._waiting) * self._width >= _CHUNK_CELLS:
            self._pack()

    def _pack(self) -> None:
        check_size(self._path, cells=len(self.numbers) * self._width)
        for j, cells in enumerate(zip(*self._waiting, strict=True)):
            self._texts[j].append(np.array(list(map(str.strip, cells)), dtype=TEXT))
            if self._keeps_natives:
                self._natives[j] += [isinstance(cell, Native) for cell in cells]
        self._waiting.clear()

    def columns(self, names: list[str]) -> list[Column]:
        self._pack()
        columns = []
        for name, chunks, natives in zip(names, self._texts, self._natives, strict=True):
            native = np.array(natives, dtype=bool) if self._keeps_natives else None
            columns.append(Column(name, np.concatenate(chunks), native))
            chunks.clear()
        return columns


def _rows_above_footer(columns: list[Column], count: int) -> int:
    """Count the rows above any totals, whose names no other row has, and any lone remarks."""
    leading = columns[0].cells
    usual_width = sum(1 for column in columns if count and column.cells[0])
    while count > 1:
        name = leading[count - 1]
        filled = [column.cells[count - 1] for column in columns if column.cells[count - 1]]
        is_total = _TOTAL.fullmatch(name) and np.count_nonzero(leading == name) == 1
        is_remark = len(filled) == 1 and usual_width > 2 and re.search(r"[^\W\d]{3}", filled[0])
        if not (is_total or is_remark):
            break
        count -= 1
    return count


def _listed(rows: list[int]) -> str:
    if len(rows) > 3:
        return f"{len(rows):,} rows (the first is row {rows[0]})"
    return f"row {rows[0]}" if len(rows) == 1 else f"rows {', '.join(map(str, rows))}"
