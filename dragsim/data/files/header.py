"""Find the table in a file: its delimiter or sheet, its header, and the rows that are data."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from dragsim.data.files import footer, formats
from dragsim.data.files.formats import Grid
from dragsim.data.files.options import FileOptions
from dragsim.data.files.sheet import (
    SAMPLE,
    Cell,
    Row,
    Sheet,
    as_text,
    bad_file,
    check_size,
    key,
    tidy,
)
from dragsim.data.spelling import numbers
from dragsim.runtime.errors import InputError
from dragsim.runtime.files import PathLike

Preview = Callable[[list[str], Iterable[Sequence[Cell]]], None]
_DASHES = re.compile(r"[-–—]+")
_LONGEST_FOOTER = 50  # rows
_TOO_LONG = "too long"
_TOO_SHORT = "took the cells missing at the end of {} as empty"


def read_sheet(
    path: PathLike,
    expected: Collection[str],
    options: FileOptions,
    preview: Preview = lambda *_: None,
) -> Sheet:
    """Read a file's table. The `expected` names help to find the delimiter and the header.

    `preview` gets the columns' names and first cells, and can refuse them before the rest is read.
    """
    path = Path(path)
    opened = formats.open_file(path, options.encoding, options.sheet)
    if isinstance(opened, Sheet):
        preview([one.name for one in opened.columns], (one.first for one in opened.columns))
        return opened
    with formats.long_cells():
        grid, head, at = _best_grid(path, opened, set(map(key, expected)))
        return _table(path, grid, head, at, options.header_rows, preview)


def _is_filled(cells: list[Cell]) -> bool:
    return any(str(cell).strip() for cell in cells)


def _text(rows: Iterable[Row]) -> list[list[str]]:
    return [as_text(cells) for _, cells in rows]


def _best_grid(path: Path, grids: Iterable[Grid], wanted: set[str]) -> tuple[Grid, list[Row], int]:
    """Return the way to read a file, its first rows, and the header's position among them."""
    # By the number of expected names that it finds, and by whether it splits the rows.
    by_fit: dict[tuple[int, bool], tuple[Grid, list[Row], int]] = {}
    errors = []
    for grid in grids:
        head = []
        try:
            rows = grid.rows(range(1, grid.length + 1))
            for row in itertools.islice((row for row in rows if _is_filled(row[1])), SAMPLE):
                check_size(path, columns=len(row[1]))
                head.append(row)
        except InputError as error:  # it is raised again if this reading is the one
            errors.append(error)
        if not head:
            continue
        text = _text(head)
        at = _header_position(text, wanted)
        splits = statistics.mean(len(cells) > 1 for cells in text[at:]) > 0.8
        if grid.delimiter == " " and (not splits or re.search("[,;|\t]", "".join(text[at]))):
            continue  # those spaces are inside names
        found = len(wanted & set(map(key, text[at])))
        by_fit.setdefault((found, splits), (grid, head, at))
        if found == len(wanted) and splits:
            break
    if not by_fit or (errors and max(by_fit)[0] == 0):
        raise errors[0] if errors else bad_file(path, "is empty")
    return by_fit[max(by_fit)]


def _header_position(rows: list[list[str]], wanted: set[str]) -> int:
    """Return the first row that is as wide as the data; a title above it is narrower."""
    filled = [len(cells) - cells.count("") for cells in rows]
    usual = statistics.median_low(filled[len(filled) // 2 :])
    narrowest = max(usual - 1, min(usual, 2))  # an index column may have no name
    for index, cells in enumerate(rows):
        if filled[index] >= narrowest and wanted & set(map(key, cells)):
            return index
    return next(index for index, count in enumerate(filled) if count >= usual)


def _is_header_too(row: list[str], below: list[list[str]]) -> bool:
    """Tell a row of units or questions: one that is out of place in two columns, and fits none.

    A dash stands for no unit, so a row of nothing but dashes is one too.
    """
    dashes = len(list(filter(_DASHES.fullmatch, row)))
    out_of_place = 0
    for cell, *others in itertools.zip_longest(row, *below, fillvalue=""):
        counts = Counter(other for other in others if not numbers.is_gap(other))
        if numbers.is_gap(cell) or counts.total() < 2:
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
    return out_of_place + min(dashes, 1) >= 2 or dashes + row.count("") == len(row)


def _has_row_names(names: list[str], body: list[list[str]], delimiter: str | None) -> bool:
    """Tell the output of R's write.table, whose header has no cell for the rows' own names."""
    if not body or any(len(cells) != len(names) + 1 for cells in body):
        return False
    firsts = [cells[0] for cells in body]
    counting = firsts == [str(number) for number in range(1, len(body) + 1)]
    # With commas, an unquoted decimal comma would also give every row one cell more.
    plausible = delimiter != "," or counting or not any(map(numbers.readings, firsts))
    return plausible and len(set(firsts)) == len(firsts) and any(cells[-1] for cells in body)


def _table(
    path: Path,
    grid: Grid,
    head: list[Row],
    at: int,
    header_rows: int | None,
    preview: Preview,
) -> Sheet:
    """Read the rows under the header, which is at the position `at` among the first rows."""
    header_number, header = head[at]
    text = _text(head[at:])
    if header_rows is None:  # up to two rows of units or questions follow the names
        units = itertools.takewhile(lambda row: _is_header_too(row, text[3:]), text[1:3])
        header_rows = 1 + len(list(units))
    names = _names(text[0] if header_rows else None, text[header_rows:], grid.delimiter)
    preview(names, itertools.zip_longest(*text[header_rows:], fillvalue=""))
    odd: defaultdict[str, list[int]] = defaultdict(list)  # rows' numbers, by what was done
    odd["skipped {} above the header"] = [number for number, _ in head[:at]]
    odd["skipped {} as part of the header (`header_rows` overrides that)"] = [
        number for number, _ in head[at + 1 : at + header_rows]
    ]

    first = head[: at + header_rows][-1][0] + 1 if header_rows else header_number
    looked_at = grid.rows(grid.irregular(first, header_number, len(names)))
    skipped = list(_no_data(looked_at, header if header_rows else None, len(names), odd))
    rows = np.setdiff1d(grid.starts(first), skipped, assume_unique=True)
    if not rows.size:
        raise bad_file(path, f"has a header in row {header_number}, but no rows of data")
    check_size(path, cells=len(rows) * len(names))

    def sheet_of(count: int) -> Sheet:
        columns = [
            replace(column, name=column.name or f"unnamed {j + 1}")
            for j, column in enumerate(grid.columns(rows[:count], names))
        ]
        return Sheet(str(path), columns, rows[:count], path.absolute(), grid.delimiter)

    tail = [row + [""] * len(names) for row in _text(grid.rows(rows[-_LONGEST_FOOTER:]))]
    sheet, kept = footer.cut_off(sheet_of, len(rows), _text(grid.rows(rows[:1]))[0], tail)
    odd["skipped {} below the data"] = rows[len(sheet.rows) :].tolist()
    odd["kept {} as data: the first cell names a statistic, but the numbers do not"] = [
        rows[position] for position in kept
    ]
    for fault in (_TOO_LONG, _TOO_SHORT):
        odd[fault] = [number for number in odd[fault] if number <= sheet.rows[-1]]
    if odd[_TOO_LONG]:
        raise bad_file(
            f"{path}, row {odd[_TOO_LONG][0]}:",
            f"there are more cells than the {len(names)} names in the header, row {header_number}. "
            "A cell that holds the separator needs quotes around it.",
        )
    notes = [f"{path.name}: {what.format(_listed(rows))}." for what, rows in odd.items() if rows]
    named = zip(sheet.columns, names, strict=True)
    columns = [column for column, name in named if name or column.values.count()]
    return replace(sheet, columns=columns, notes=grid.notes + notes)


def _names(header: list[str] | None, sample: list[list[str]], delimiter: str | None) -> list[str]:
    if header is None:
        return [f"column {j + 1}" for j in range(len(sample[0]))]
    names = [tidy(name) for name in header]
    if _has_row_names(names, sample, delimiter):
        names.insert(0, "")
    while not names[-1]:
        names.pop()
    return names


def _no_data(
    rows: Iterable[Row], header: list[Cell] | None, width: int, odd: dict[str, list[int]]
) -> Iterator[int]:
    """Yield the numbers of the rows to skip. All odd rows but empty ones are added to `odd`."""
    for number, cells in rows:
        if not _is_filled(cells):
            yield number
        elif cells == header:
            odd["skipped {} repeating the header"].append(number)
            yield number
        elif str(cells[0]).startswith("# ") and not _is_filled(cells[1:]):
            odd["skipped {} as comments"].append(number)
            yield number
        elif len(cells) < width:
            odd[_TOO_SHORT].append(number)
        elif _is_filled(cells[width:]):
            odd[_TOO_LONG].append(number)


def _listed(rows: list[int]) -> str:
    if len(rows) > 3:
        return f"{len(rows):,} rows (the first is row {rows[0]})"
    return f"row {rows[0]}" if len(rows) == 1 else f"rows {', '.join(map(str, rows))}"
