"""Which of point and comma is a column's decimal mark. A wrong guess is off a thousandfold."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from dragsim.data.files.sheet import Cell
from dragsim.data.spelling import numbers


def unclear(cells: list[Cell]) -> str:
    """Return the first cell whose value depends on the mark, such as 1.234, or an empty one."""
    return next((cell for cell in cells if len(set(numbers.readings(cell).values())) > 1), "")


@dataclass(frozen=True)
class DecimalMarks:
    """What a file says about its marks, from the first cells of each column that is used."""

    samples: Collection[list[Cell]]
    delimiter: str | None
    option: str | None

    @cached_property
    def _witnesses(self) -> Counter[str]:
        """The number of columns of numbers that show each mark."""
        numeric = (sample for sample in self.samples if all(map(numbers.readings, sample)))
        return Counter(mark for sample in numeric for mark in set(numbers.shown_marks(sample)))

    def of(self, cells: list[Cell], earlier: str | None) -> str | None:
        """Decide by the option, else the column, else the file. `earlier` is another file's."""
        if self.option:
            return numbers.MARKS[self.option]
        if own := next(numbers.shown_marks(cells), None):
            return own
        if not (cell := unclear(cells)):
            return None
        if not self._witnesses:
            return earlier or ("." if "." in cell and self.delimiter not in (";", None) else None)
        (mark, count), *against = self._witnesses.items()
        # One column may hold lists such as "1,3", so its word needs another's or the delimiter's.
        if "." in cell:
            settled = mark == "." or (count > 1 and self.delimiter != ",")
        else:
            settled = count > 1 or self.delimiter == {".": ",", ",": ";"}[mark]
        return mark if (settled or mark == earlier) and not against else None

    def notes(self, name: str, cells: list[Cell], mark: str | None) -> list[str]:
        """Point out a comma that may be a list's, and a separator of thousands that is a guess."""
        if self.option or not mark:
            return []
        if mark == "." and any(numbers.shown_marks(cells[:1])):
            return []
        marked = [cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)]
        if not any(numbers.shown_marks(marked)) and marked and mark not in marked[0]:
            cell = marked[0]
            remark = "as other columns suggest; `decimal` overrides that"
        elif mark == "," and marked and (self.delimiter == "," or "." in self._witnesses):
            cell = max(marked, key=lambda cell: "," in cell)
            remark = "with a decimal comma. If it is a list, name the column in `categorical`"
        else:
            return []
        return [f"Read {cell!r} in {name} as {numbers.readings(cell)[mark]:g}, {remark}."]
