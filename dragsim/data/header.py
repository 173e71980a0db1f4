"""Find the table in a file: its delimiter or sheet, its header, and the rows that are data."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dragsim.data import formats, numbers
from dragsim.data.regular import regular_columns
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
    head = candidate.head
    at = candidate.header_at
    header_number, header = head[at]
    check_size(path, columns=len(header))
    if header_rows is None:
        header_rows = _count_header_rows([cells for _, cells in head[at + 1 :]])
    first_data = at + header_rows
    sample = [cells for _, cells in head[first_data:]]
    names = _names(header if header_rows else None, sample, candidate.grid.delimiter)

    body = _Body(path, candidate.grid, names)
    body.skipped["above the header"] = [number for number, _ in head[:at]]
    extra = [number for number, _ in head[at + 1 : first_data]]
    body.skipped["as part of the header (`header_rows` overrides that)"] = extra
    if not (len(head) == _LOOKAHEAD and body.read_at_once(head[first_data][0], sample)):
        body.read_row_by_row(first_data, header if header_rows else None)

    count = _rows_above_footer(body.columns, len(body.numbers))
    if not count:
        raise bad_file(path, f"has a header in row {header_number}, but no rows of data")
    body.skipped["below the data"] = list(body.numbers[count:])
    last = body.numbers[count - 1]
    if body.too_long and body.too_long[0] <= last:
        raise bad_file(
            f"{path}, row {body.too_long[0]}:",
            f"there are more cells than the {len(names)} names in the header, row {header_number}. "
            "A cell that holds the separator needs quotes around it.",
        )

    notes = list(candidate.grid.notes)
    notes += [
        f"{path.name}: skipped {_listed(at)} {why}." for why, at in body.skipped.items() if at
    ]
    short = [number for number in body.too_short if number <= last]
    if short and candidate.grid.delimiter:
        notes.append(
            f"{path.name}: took the cells missing at the end of {_listed(short)} as empty."
        )
    columns = [column.first(count) for column in body.columns]
    kept = [
        replace(column, name=column.name or f"unnamed {j + 1}")
        for j, column in enumerate(columns)
        if column.name or (column.text != "").any()
    ]
    return Sheet(str(path), kept, np.asarray(body.numbers[:count]), candidate.grid.delimiter, notes)


def _count_header_rows(below: list[list[str]]) -> int:
    """Count the row of names, and up to two rows of units or questions under it."""
    count = 1
    for row in below[:2]:
        if not _is_header_too(row, below[2:]):
            break
        count += 1
    return count


def _names(header: list[str] | None, sample: list[list[str]], delimiter: str | None) -> list[str]:
    if header is None:
        return [f"column {j + 1}" for j in range(len(sample[0]))]
    names = [tidy(name) for name in header]
    if _has_row_names(names, sample, delimiter):
        names.insert(0, "")
    while not names[-1]:
        names.pop()
    return names


class _Body:
    """The rows under the header, as columns, and the numbers of those that were odd."""

    def __init__(self, path: Path, grid: Grid, names: list[str]) -> None:
        self.columns: list[Column] = []
        self.numbers: Sequence[int] = []
        self.skipped: defaultdict[str, list[int]] = defaultdict(list)
        self.too_long: list[int] = []
        self.too_short: list[int] = []
        self._path = path
        self._grid = grid
        self._names = names

    def read_at_once(self, first_line: int, sample: list[list[str]]) -> bool:
        """Read a regular table, and tell whether this was one."""
        if self._grid.delimiter is None:
            return False
        lines = formats.from_line(self._grid.text, first_line)
        self.columns = regular_columns(lines, self._grid.delimiter, self._names, sample) or []
        if self.columns:
            self.numbers = range(first_line, first_line + len(self.columns[0].cells))
            check_size(self._path, cells=len(self.numbers) * len(self.columns))
        return bool(self.columns)

    def read_row_by_row(self, skip: int, header: list[str] | None) -> None:
        """Read any table, a chunk at a time: Python's strings take four times the memory."""
        width = len(self._names)
        rows = self._data_rows(skip, header)
        numbers: list[int] = []
        texts = [[np.array([], TEXT)] for _ in range(width)]
        natives: list[list[bool]] = [[] for _ in range(width)]
        in_workbook = self._grid.delimiter is None
        while chunk := list(itertools.islice(rows, 1 + _CHUNK_CELLS // width)):
            numbers += [number for number, _ in chunk]
            check_size(self._path, cells=len(numbers) * width)
            for j, cells in enumerate(zip(*(cells for _, cells in chunk), strict=True)):
                texts[j].append(np.array(list(map(str.strip, cells)), dtype=TEXT))
                if in_workbook:
                    natives[j] += [isinstance(cell, Native) for cell in cells]
        self.numbers = numbers
        for name, chunks, native in zip(self._names, texts, natives, strict=True):
            mask = np.array(native, dtype=bool) if in_workbook else None
            self.columns.append(Column(name, np.concatenate(chunks), mask))
            chunks.clear()

    def _data_rows(self, skip: int, header: list[str] | None) -> Iterator[Row]:
        """Yield the rows that are data, each with a cell for every name."""
        width = len(self._names)
        for number, cells in itertools.islice(_filled_rows(self._grid), skip, None):
            if cells == header:
                self.skipped["repeating the header"].append(number)
            elif cells[0].startswith("# ") and not any(cells[1:]):
                self.skipped["as comments"].append(number)
            elif len(cells) < width:
                self.too_short.append(number)
                yield number, cells + [""] * (width - len(cells))
            else:
                if any(map(str.strip, cells[width:])):
                    self.too_long.append(number)
                yield number, cells[:width]


def _rows_above_footer(columns: list[Column], count: int) -> int:
    """Count the rows above any totals, whose names no other row has, and any lone remarks."""
    leading = columns[0]
    usual_width = sum(1 for column in columns if count and column.cell(0))
    while count > 1:
        name = leading.cell(count - 1)
        filled = [cell for column in columns if (cell := column.cell(count - 1))]
        is_total = _TOTAL.fullmatch(name) and np.count_nonzero(leading.cells == name) == 1
        is_remark = len(filled) == 1 and usual_width > 2 and re.search(r"[^\W\d]{3}", filled[0])
        if not (is_total or is_remark):
            break
        count -= 1
    return count


def _listed(rows: list[int]) -> str:
    if len(rows) > 3:
        return f"{len(rows):,} rows (the first is row {rows[0]})"
    return f"row {rows[0]}" if len(rows) == 1 else f"rows {', '.join(map(str, rows))}"
