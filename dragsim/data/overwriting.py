"""Never write over a file that holds labels which the new one lacks."""

import re
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from dragsim.data.files.header import read_sheet
from dragsim.data.files.sheet import Sheet, key
from dragsim.data.spelling import numbers
from dragsim.data.values.table import SourceTable
from dragsim.report.result import Result
from dragsim.report.words import counted
from dragsim.runtime.errors import InputError, InputValueError
from dragsim.runtime.files import MARKS, PathLike, check_not_marked, is_stream

_MOST_COMPARED = 5  # other columns, which tell the rows apart


class ResultOnRows(Result):
    """A result on a user's table. It knows the target, and so which cells are labels."""

    @property
    def _table(self) -> SourceTable:
        raise NotImplementedError

    def _inputs(self) -> list[Path | None]:
        return [sheet.path for sheet in self._table.sources]

    def _check_no_labels_are_lost(self, argument: str, path: PathLike, text: str) -> None:
        _check_against(argument, Path(path), text, self._table)


def _check_against(argument: str, path: Path, text: str, table: SourceTable) -> None:
    """Refuse to replace a file of such rows as a table's by some text without all its labels."""
    if not path.is_file() or is_stream(path) or path.read_bytes() == text.encode():
        return
    target = str(table.target.name)
    columns = [one.name for one in table.sources[0].columns if key(one.name) != key(target)]
    old = _sheet(path, target, table)
    if old is None or not old.find(target) or not any(map(old.find, [MARKS, *columns])):
        check_not_marked(argument, path)
        return
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8")
        new = _sheet(draft, target, table, encoding="utf-8")
    # In a file of `choose`, labels may have been typed for another target.
    others = [name for name in columns if old.find(MARKS) and _has_gained(old, table, name)]
    for name in (target, *others):
        if lost := _lost(old, new, name, [one for one in columns if one != name]):
            raise InputValueError(
                argument,
                f"{argument} would overwrite {path}, which has {counted(lost, 'label')} in "
                f"{name!r} that the new file lacks. Give another path, or delete that file first.",
            )


def _sheet(
    path: Path, target: str, table: SourceTable, encoding: str | None = None
) -> Sheet | None:
    for one in (encoding, table.options.encoding):
        options = replace(table.options, encoding=one, sheet=None, header_rows=None)
        try:
            return read_sheet(path, [target], options)
        except InputError:
            continue
    return None


def _cells(sheet: Sheet | None, name: str) -> list[str]:
    """Return a column as a spreadsheet would leave it: 1.50 is 1.5, and True is TRUE."""

    def plain(cell: str) -> str:
        if re.fullmatch(r"-?\d+([.,]\d*)?([eE][-+]?\d+)?", cell):
            return f"{float(cell.replace(',', '.')):z.12g}"
        return cell.casefold()

    found = sheet.find(name) if sheet else []
    return list(map(plain, found[0].text())) if found else []


def _has_gained(old: Sheet, table: SourceTable, name: str) -> bool:
    def filled(cells: list[str]) -> int:
        return sum(not numbers.is_gap(cell) for cell in cells)

    has_the_same_rows = len(old.rows) == len(table.target)
    return has_the_same_rows and filled(_cells(old, name)) > filled(table.text(name))


def _lost(old: Sheet, new: Sheet | None, target: str, columns: list[str]) -> int:
    """Count the old labels that stand neither in the same row, nor in one that is just like it."""
    ours, theirs = _cells(old, target), _cells(new, target)
    labeled = [row for row, cell in enumerate(ours) if not numbers.is_gap(cell)]
    moved = [row for row in labeled if theirs[row : row + 1] != [ours[row]]]
    if not moved or not theirs:
        return len(moved)
    shared = [name for name in columns if old.find(name) and new and new.find(name)]

    def rows(sheet: Sheet | None) -> list[tuple[str, ...]]:
        return list(
            zip(*(_cells(sheet, one) for one in [target, *shared[:_MOST_COMPARED]]), strict=True)
        )

    old_rows = rows(old)
    return (Counter(old_rows[row] for row in labeled) - Counter(rows(new))).total()
