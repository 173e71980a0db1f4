"""Give a sheet's columns their types: numbers, dates or categories. Every guess gets a note."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from dragsim.arrays import Floats, Mask
from dragsim.data import dates, numbers
from dragsim.data.sheet import Column, Sheet, bad_file, tidy
from dragsim.data.workbook import UNSAVED_FORMULA
from dragsim.runtime import checks

LARGEST = 1e100
_SAMPLE = 300  # cells of each column, for the decimal mark of the file
_CODE = re.compile(r"0\d{3,}", re.ASCII)


@dataclass(frozen=True)
class Conventions:
    """The options that settle what a file leaves open."""

    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.decimal is not None:
            checks.choice("decimal", self.decimal, numbers.MARKS)
        if self.dates is not None:
            checks.choice("dates", self.dates, dates.ORDERS)


@dataclass(frozen=True)
class Reading:
    """How a column was read, so that the same column of a later file is read alike."""

    kind: str | None = None  # "numbers", "dates", "clock times" or "categories"; None if unknown
    keeps_marks: bool = False  # whether NA and the like are categories
    decimal_mark: str | None = None
    unit: str = ""
    date_format: dates.DateFormat = field(default_factory=dates.DateFormat)


Typed = tuple["pd.Series[Any]", Reading]


class ColumnReader:
    """Types a sheet's columns one at a time, so that an unused column can hold anything."""

    def __init__(self, sheet: Sheet, conventions: Conventions) -> None:
        self.sheet = sheet
        self.notes: list[str] = []
        self.marks_seen: set[str] = set()
        self._conventions = conventions
        self._own_marks = {"", *(mark.strip().casefold() for mark in conventions.missing)}

    def read(self, column: Column, like: Reading | None = None) -> Typed:
        """Return a column as floats, times or text, and how it was read."""
        like = like or Reading()
        values, reading = self._typed(column, like)
        if values.isna().all():
            return values, like
        if like.kind not in (None, reading.kind) or (
            like.unit and reading.unit not in ("", like.unit)
        ):
            expected = f"{like.kind} in {like.unit}" if like.unit else like.kind
            self._refuse(
                column,
                column.text[values.notna().argmax()],
                f"does not match the {expected} of this column in the first table. Correct it, or "
                "name the column in `categorical`.",
            )
        return values, reading

    def _typed(self, column: Column, like: Reading) -> Typed:
        as_categories = like.kind == "categories"
        overruled = column.as_typed and self._conventions.decimal == "comma"
        if column.cells.dtype.kind == "f" and not (as_categories or overruled):
            mark = "." if column.as_typed else None
            return self._finished(column, column.cells, Reading("numbers", decimal_mark=mark))
        if not as_categories and (plain := self._plain(column, column.text == "", like)):
            return plain

        counts = Counter(column.text.tolist())
        if UNSAVED_FORMULA in counts:
            problem = (
                "is a formula. Open the workbook in a spreadsheet and save it, or save as CSV."
            )
            self._refuse(column, UNSAVED_FORMULA, problem)
        marks = self._own_marks if like.keeps_marks else self._own_marks | numbers.GAPS
        self._take_as_gaps(counts, marks)
        if as_categories:
            return self._categories(column, counts), like
        words = Counter(
            {c: n for c, n in counts.items() if c.casefold() not in numbers.GAPS_AMONG_NUMBERS}
        )
        is_gap = ~pd.Series(column.text.tolist(), dtype=object).isin(words.keys()).to_numpy()
        typed = (words and self._plain(column, is_gap, like)) or self._cell_by_cell(
            column, words, like
        )
        if typed is None:
            return self._categories(column, counts), Reading("categories")
        self._take_as_gaps(counts, numbers.GAPS_AMONG_NUMBERS)
        return typed

    def _take_as_gaps(self, counts: Counter[str], marks: frozenset[str] | set[str]) -> None:
        for cell in [cell for cell in counts if cell.casefold() in marks]:
            del counts[cell]
            if cell:
                self.marks_seen.add(cell)

    def _refuse(self, column: Column, cell: str, problem: str) -> NoReturn:
        raise bad_file(self.sheet.place(column, cell), problem)

    def _categories(self, column: Column, counts: Counter[str]) -> "pd.Series[Any]":
        spelled = {cell: tidy(cell) for cell in counts}
        return pd.Series([spelled.get(cell) for cell in column.text.tolist()], dtype=object)

    def _plain(self, column: Column, is_gap: Mask, like: Reading) -> Typed | None:
        """Read the usual column, whose numbers need no look at each cell; None for any other."""
        filled = column.text[~is_gap] if is_gap.any() else column.text
        try:
            found = filled.astype(np.float64)
        except ValueError:
            return None
        if not np.isfinite(found).all() or (np.strings.find(filled, "_") >= 0).any():
            return None  # Python takes nan, inf and 1_000 as numbers
        sample = filled[:_SAMPLE].tolist()
        points = "." in numbers.telling_marks(sample) and self._conventions.decimal != "comma"
        natives = column.native is not None and column.native[~is_gap].all()
        open_question = not (points or natives) and (np.strings.find(filled, ".") >= 0).any()
        if open_question and self._usual_mark(like) != ".":
            return None  # 1.234 may be a thousand and more
        if any(map(_CODE.fullmatch, sample)):
            self.notes.append(
                f"Read {column.name} as numbers; if it holds codes, use `categorical`."
            )
        values = np.full(is_gap.size, np.nan)
        values[~is_gap] = found
        return self._finished(
            column, values, Reading("numbers", decimal_mark="." if points else None)
        )

    def _cell_by_cell(self, column: Column, words: Counter[str], like: Reading) -> Typed | None:
        """Read dressed numbers, dates or clock times; None for categories. A stray is an error."""
        if not words:
            return None
        if all(dates.clock_hours(cell) is not None for cell in words):
            return self._clock_times(column, list(words))
        if all(map(dates.is_date, words)):
            return self._dates(column, list(words), like)
        unit = numbers.shared_unit(words)
        readings = {
            cell: found for cell in words if (found := numbers.readings(cell.removesuffix(unit)))
        }
        if column.native is not None:
            natives = set(column.text[column.native].tolist()) & words.keys()
            readings |= {cell: dict.fromkeys(".,", float(cell)) for cell in natives}
        if len(readings) == len(words):
            return self._numbers(column, readings, unit.strip(), like)

        days = [cell for cell in words if cell not in readings and dates.is_day(cell)]
        typed = set(readings if len(readings) >= len(days) else days)
        strays = [cell for cell in words if cell not in typed]
        many_kinds = len(typed) > max(4, len(strays))
        most_rows = sum(words[cell] for cell in typed) >= sum(words[cell] for cell in strays)
        if not (typed and (many_kinds or most_rows)):
            return None
        kind = "a number" if len(readings) >= len(days) else "a date"
        problem = (
            f"is not {kind}, unlike the column's other cells. Correct it, mark it as a gap with "
            "`missing`, or name the column in `categorical` or `ignore`."
        )
        if strays[0] == column.text[0]:
            problem += " If this row belongs to the header, give `header_rows=2`."
        self._refuse(column, strays[0], problem)

    def _spread(self, column: Column, values: dict[str, float]) -> Floats:
        """Return each row's value, given each distinct cell's."""
        return np.array([values.get(cell, np.nan) for cell in column.text.tolist()])

    def _clock_times(self, column: Column, cells: list[str]) -> Typed:
        hours = {cell: dates.clock_hours(cell) or 0.0 for cell in cells}
        self.notes.append(f"Read {column.name} as hours: {cells[0]!r} is {hours[cells[0]]:.4g}.")
        return pd.Series(self._spread(column, hours)), Reading("clock times")

    def _dates(self, column: Column, cells: list[str], like: Reading) -> Typed:
        refuse = functools.partial(self._refuse, column)
        times, found = dates.read_dates(cells, self._conventions.dates, like.date_format, refuse)
        first = times.iloc[0]
        example = f"{first.day} {first.month_name()} {first.year}"
        if first.hour or first.minute:
            example += f", {first.hour:02}:{first.minute:02} UTC"
        note = f"Read {column.name} as dates: {cells[0]!r} is {example}"
        if found.middle_year:
            note += f", and the years run from {times.min().year} to {times.max().year}"
        if found.order and not self._conventions.dates:
            note += "; `dates` sets another order"
        self.notes.append(f"{note}.")
        values = times.reindex(column.text.tolist()).reset_index(drop=True)
        return values, Reading("dates", date_format=found)

    def _numbers(
        self, column: Column, readings: dict[str, dict[str, float]], unit: str, like: Reading
    ) -> Typed:
        currencies = numbers.currencies(readings)
        if len(currencies) > 1:
            first, second, *_ = currencies.values()
            self._refuse(
                column,
                second,
                f"is in another currency than {first!r}. Convert them to one, or name the column "
                "in `ignore`.",
            )
        if unit:
            self.notes.append(f"Read {column.name} as numbers, in {unit}.")
        mark = self._decimal_mark(column, readings, like)
        percents = [cell for cell in readings if "%" in cell]
        if 0 < len(percents) < len(readings):
            self.notes.append(
                f"Only some cells of {column.name} have %: {percents[0]!r} was read as "
                f"{readings[percents[0]][mark]:g}, and those without as they stand."
            )
        values = self._spread(column, {cell: found[mark] for cell, found in readings.items()})
        reading = Reading("numbers", decimal_mark=mark, unit=unit or next(iter(currencies), ""))
        return self._finished(column, values, reading)

    def _finished(self, column: Column, values: Floats, reading: Reading) -> Typed:
        """Refuse huge numbers, and turn the user's numeric marks into gaps."""
        huge = np.abs(values) > LARGEST
        if huge.any():
            self._refuse(column, column.text[huge.argmax()], "is beyond the limit of 1e100.")
        series = pd.Series(values, dtype=np.float64)
        for cell in self._conventions.missing:
            is_mark = series == numbers.readings(cell).get(reading.decimal_mark or ".", np.nan)
            if is_mark.any():
                self.marks_seen.add(cell)
                series = series.mask(is_mark)
        return series, reading

    # The decimal mark

    @functools.cached_property
    def _marks_in_file(self) -> set[str]:
        marks = set()
        for column in self.sheet.columns:
            if column.as_typed or column.cells.dtype.kind != "f":
                typed = slice(None) if column.native is None else ~column.native[:_SAMPLE]
                marks.update(numbers.telling_marks(column.text[:_SAMPLE][typed].tolist()))
        return marks

    def _usual_mark(self, like: Reading) -> str | None:
        """Return the mark for a column that does not show its own, if anything settles it."""
        if self._conventions.decimal:
            return numbers.MARKS[self._conventions.decimal]
        if len(self._marks_in_file) == 1:
            return next(iter(self._marks_in_file))
        return None if self._marks_in_file else like.decimal_mark

    def _decimal_mark(
        self, column: Column, readings: dict[str, dict[str, float]], like: Reading
    ) -> str:
        """Decide by the option, else by the column, else by the rest of the file."""
        telling = {cell: next(iter(found)) for cell, found in readings.items() if len(found) == 1}
        unclear = [cell for cell, found in readings.items() if len(set(found.values())) > 1]
        mark = self._usual_mark(like)
        if telling and not self._conventions.decimal:
            mark = max(".,", key=list(telling.values()).count)
            if mark == "," and ("." in self._marks_in_file or self.sheet.delimiter == ","):
                cell = next(cell for cell in telling if telling[cell] == ",")
                self.notes.append(
                    f"Read {cell!r} in {column.name} as {readings[cell][',']:g}, with a decimal "
                    "comma. If it is a list, name the column in `categorical`."
                )
        elif mark is None and unclear:
            points_are_usual = self.sheet.delimiter not in (";", None) and not self._marks_in_file
            if "," in unclear[0] or not points_are_usual:
                either = " or ".join(f"{value:g}" for value in readings[unclear[0]].values())
                options = 'give `decimal="point"` or `decimal="comma"`'
                self._refuse(column, unclear[0], f"could be {either}: {options}.")
        mark = mark or "."
        for cell, found in readings.items():
            if mark not in found:
                word = "point" if mark == "." else "comma"
                self._refuse(
                    column, cell, f"does not fit the decimal {word} of this column (`decimal`)."
                )
        return mark
