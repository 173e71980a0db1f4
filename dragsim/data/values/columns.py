"""Give a sheet's columns their types: numbers, dates or categories. Every guess gets a note."""

import functools
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dragsim.data.files.options import FileOptions
from dragsim.data.files.sheet import Cell, Sheet, SheetColumn, shown, tidy
from dragsim.data.files.workbook import UNSAVED_FORMULA
from dragsim.data.spelling import dates, numbers
from dragsim.data.values.decimal_mark import DecimalMarks, unclear

LARGEST = 1e100
_CODE = re.compile(r"\x000\d{3,}\x00", re.ASCII)  # among cells that are joined by NUL


@dataclass(frozen=True)
class Reading:
    """How a column was read, so that the same column of a later file is read alike."""

    kind: str | None = None  # "numbers", "dates", "clock times" or "categories"; None if unknown
    keeps_marks: bool = False  # whether NA and the like are categories
    is_text: bool = False  # whether the categories came as text, and not with that type
    decimal_mark: str | None = None
    unit: str = ""
    date_format: dates.DateFormat = field(default_factory=dates.DateFormat)


DAYS = Reading("numbers", unit="days")
Typed = tuple["pd.Series[Any]", Reading]


class ColumnReader:
    """Types the columns that are used, each like a given reading. The others can hold anything."""

    def __init__(
        self, sheet: Sheet, likes: Mapping[SheetColumn, Reading], options: FileOptions
    ) -> None:
        self.notes: list[str] = []
        self.marks_seen: set[str] = set()
        self._sheet = sheet
        self._likes = likes
        self._options = options
        self._own_marks = frozenset({"", *(mark.strip().casefold() for mark in options.missing)})
        self._number_marks = self._own_marks | numbers.GAPS | numbers.GAPS_AMONG_NUMBERS
        self._samples = {
            column: numbers.without_gaps(column.first, self._number_marks)
            for column, like in likes.items()
            if like.kind != "categories" and column.values.dtype != "category"
        }
        self._decimal = DecimalMarks(self._samples.values(), sheet.delimiter, options.decimal)

    def read(self, column: SheetColumn) -> Typed:
        """Return a column as floats, times or categories, and how it was read."""
        like = self._likes[column]
        values, reading = self._typed(column, like)
        if pd.isna(values.array).all():
            return pd.Series(np.nan, values.index), like
        if like.kind not in (None, reading.kind) or (
            like.unit and reading.unit not in ("", like.unit)
        ):
            expected = f"{like.kind} in {like.unit}" if like.unit else like.kind
            problem = (
                f"does not match the {expected} of this column in the first table. Correct it, or "
                "name the column in `categorical`."
            )
            raise self._sheet.fault(column, column.cells()[values.notna().argmax()], problem)
        if reading.kind == "numbers":
            values = self._finished(column, values, reading.decimal_mark)
        return values, reading

    def read_target(self, column: SheetColumn) -> Typed:
        """Read the target. Beside other gaps, a mark such as `none` or NA may be a label."""
        seen_before, self.marks_seen = self.marks_seen, set()
        values, reading = self.read(column)
        is_a_number = reading.kind == "numbers"
        two_meanings = numbers.GAPS_OR_ZEROS if is_a_number else numbers.GAPS_OR_CLASSES
        marks = {one for one in self.marks_seen if one.casefold() in two_meanings - self._own_marks}
        if marks and reading.kind in ("numbers", "categories"):
            cells = pd.Series(column.text())
            is_marked = cells.isin(marks) & values.isna()
            if is_marked.any() and ((values.isna() & ~is_marked).any() or self._options.unlabeled):
                if "values" not in self._options.assume:
                    meaning = "0" if is_a_number else "a class"
                    raise self._sheet.fault(
                        column,
                        cells[is_marked].iloc[0],
                        f"may be a gap or {meaning}, since other rows without a label are marked "
                        "otherwise. If it is a gap, give it to `missing`. If it is "
                        f'{meaning}, give `assume="values"`.',
                    )
                self.marks_seen -= marks
                values = (
                    values.mask(is_marked, 0.0)
                    if is_a_number
                    else (values.astype(object).mask(is_marked, cells).astype("category"))
                )
        self.marks_seen |= seen_before
        return values, reading

    def _typed(self, column: SheetColumn, like: Reading) -> Typed:
        as_categories = column not in self._samples
        if not as_categories and (typed := self._ready_numbers(column, like)):
            return typed
        rows, cells = column.distinct()
        cells = list(map(shown, cells)) if as_categories else cells
        if UNSAVED_FORMULA in cells:
            advice = "Open the workbook in a spreadsheet and save it, or save as CSV."
            raise self._sheet.fault(column, UNSAVED_FORMULA, f"is a formula. {advice}")

        kept = numbers.without_gaps(dict.fromkeys(cells), self._number_marks)
        typed = None if as_categories or not kept else self._parsed(column, kept, like)
        if typed is None:
            declared = column.values.dtype == "category"
            marks = self._own_marks | (set() if like.keeps_marks or declared else numbers.GAPS)
            kept = numbers.without_gaps(dict.fromkeys(cells), marks)
            labels = [tidy(shown(cell)) for cell in kept]
            values = pd.Series(labels, dtype=pd.CategoricalDtype(pd.Index(dict.fromkeys(labels))))
            typed = values, Reading("categories", like.keeps_marks, is_text=not declared)
        places = pd.Index(kept, dtype=object).get_indexer(pd.Index(cells, dtype=object))
        self.marks_seen |= {shown(cells[k]) for k in np.flatnonzero(places < 0)} - {""}
        return typed[0].reindex(places[rows]).reset_index(drop=True), typed[1]

    def _ready_numbers(self, column: SheetColumn, like: Reading) -> Typed | None:
        """Take numbers that came with their type, or that pandas parsed with the right mark."""
        kind = column.values.dtype.kind
        if kind not in "fiu":
            return None
        values = column.values.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            return None
        mark = None
        if column.mark and kind == "f":
            # Any later cell may be of the kind that the first ones leave open.
            sample = self._samples[column]
            mark = self._decimal.of([*sample, f"1{column.mark}000"], like.decimal_mark)
            if mark != column.mark:
                return None
            self.notes += self._decimal.notes(column.name, sample, mark)
            self.marks_seen.update(column.gaps if np.isnan(values).any() else ())
        return pd.Series(values), Reading("numbers", decimal_mark=mark)

    def _parsed(self, column: SheetColumn, cells: list[Cell], like: Reading) -> Typed | None:
        """Read distinct cells as numbers, dates or durations; None for categories."""
        if all(dates.seconds_in(cell) is not None for cell in cells):
            return self._durations(column, cells, like)
        if all(dates.is_date(cell, periods=True) for cell in cells):
            return self._dates(column, cells, like)
        unit = numbers.shared_unit(cells)
        readings = {
            cell: found
            for cell in cells
            if (found := numbers.readings(cell.removesuffix(unit) if unit else cell))
        }
        if len(readings) == len(cells):
            return self._numbers(column, readings, unit, like)

        # A few strays among numbers or dates are a mistake. Many make a column of categories.
        others = [cell for cell in cells if cell not in readings]
        kinds = {
            "a number": set(readings),
            "a date": set(filter(dates.is_date, others)),
            "a duration": {c for c in others if not isinstance(c, str) and not dates.is_date(c)},
        }
        kind, typed = max(kinds.items(), key=lambda item: len(item[1]))
        strays = [cell for cell in cells if cell not in typed]
        many_kinds = len(typed) > max(4, len(strays))
        counts = Counter(column.cells() if typed else strays)
        most_rows = sum(counts[cell] for cell in typed) >= sum(counts[cell] for cell in strays)
        if not (many_kinds or most_rows):
            return None
        problem = (
            f"is not {kind}, unlike the column's other cells. Correct it, mark it as a gap with "
            "`missing`, or name the column in `categorical` or `ignore`."
        )
        if strays[:1] == column.first[:1]:
            problem += " If this row belongs to the header, give `header_rows=2`."
        raise self._sheet.fault(column, strays[0], problem)

    def _durations(self, column: SheetColumn, cells: list[Cell], like: Reading) -> Typed:
        """Read hours, as a clock shows them; or days, as pandas writes them and frames count."""
        in_days = any("day" in shown(cell).lower() for cell in cells)
        in_days = like.unit == DAYS.unit or (in_days and like.kind != "clock times")
        unit, seconds = ("days", 86400) if in_days else ("hours", 3600)
        values = pd.Series(map(dates.seconds_in, cells), dtype=float) / seconds
        self.notes.append(f"Read {column.name} as {unit}: {shown(cells[0])!r} is {values[0]:.4g}.")
        return values, DAYS if in_days else Reading("clock times")

    def _dates(self, column: SheetColumn, cells: list[Cell], like: Reading) -> Typed:
        fault = functools.partial(self._sheet.fault, column)
        times, found = dates.read_dates(cells, self._options.dates, like.date_format, fault)
        first = times.iloc[0]
        example = f"{first.day} {first.month_name()} {first.year}"
        if first.hour or first.minute:
            example += f", {first.hour:02}:{first.minute:02} UTC"
        note = f"Read {column.name} as dates: {shown(cells[0])!r} is {example}"
        if found.middle_year:
            note += f", and the years run from {times.min().year} to {times.max().year}"
        if found.order and not self._options.dates:
            note += "; `dates` sets another order"
        self.notes.append(f"{note}.")
        return times, Reading("dates", date_format=found)

    def _numbers(
        self, column: SheetColumn, readings: dict[Cell, dict[str, float]], unit: str, like: Reading
    ) -> Typed:
        fault = functools.partial(self._sheet.fault, column)
        currencies = numbers.currencies(readings)
        if len(currencies) > 1:
            first, second, *_ = currencies.values()
            advice = "Convert them to one, or name the column in `ignore`."
            raise fault(second, f"is in another currency than {first!r}. {advice}")
        if unit:
            self.notes.append(f"Read {column.name} as numbers, in {unit.strip()}.")
        cells = [cell.removesuffix(unit) if unit else cell for cell in readings]
        mark = self._decimal.of(cells, like.decimal_mark)
        if not mark and (cell := unclear(cells)):
            either = " or ".join(f"{value:g}" for value in numbers.readings(cell).values())
            options = 'give `decimal="point"` or `decimal="comma"`'
            raise fault(cell + unit, f"could be {either}: {options}.")
        for cell, found in readings.items():
            if mark and mark not in found:
                word = "point" if mark == "." else "comma"
                raise fault(cell, f"does not fit the decimal {word} of this column (`decimal`).")
        self.notes += self._decimal.notes(column.name, cells, mark)
        values = {cell: found[mark or "."] for cell, found in readings.items()}
        percents = [cell for cell in readings if "%" in str(cell)]
        bare = [cell for cell in readings if "%" not in str(cell) and values[cell]]
        if percents and bare:
            if "values" not in self._options.assume:
                raise fault(
                    bare[0],
                    f"has no %, unlike {percents[0]!r}, which is {values[percents[0]]:g}. Write "
                    'all cells alike; or, if each is meant as written, give `assume="values"`.',
                )
            self.notes.append(
                f"Only some cells of {column.name} have %: {percents[0]!r} was read as "
                f"{values[percents[0]]:g}, and those without as they stand."
            )
        unit = unit.strip() or next(iter(currencies), "")
        return pd.Series(values.values()), Reading("numbers", decimal_mark=mark, unit=unit)

    def _finished(self, column: SheetColumn, series: "pd.Series[Any]", mark: str | None) -> Any:
        """Refuse huge numbers, point out codes, and turn the user's numeric marks into gaps."""
        huge = np.abs(series.to_numpy()) > LARGEST
        if huge.any():
            cell = column.cells()[huge.argmax()]
            raise self._sheet.fault(column, cell, "is beyond the limit of 1e100.")
        if _CODE.search("\0".join(["", *map(str, column.first), ""])):
            self.notes.append(
                f"Read {column.name} as numbers; if it holds codes, use `categorical`."
            )
        for cell in self._options.missing:
            is_mark = series == numbers.readings(cell).get(mark or ".", np.nan)
            if is_mark.any():
                self.marks_seen.add(cell)
                series = series.mask(is_mark)
        return series
