"""Read a column of text as numbers, dates or categories, and never guess where it matters."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dragsim.data.formats import NATIVE
from dragsim.data.header import Sheet
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "?", ".", "-", "--", "–", "—"}
    | {"#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
MISSING_NUMBERS = frozenset({"none", "nil", "missing", "unknown"})  # elsewhere, real categories

_PLAIN = re.compile(r"(?:(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)?\n)*+", re.ASCII)
_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])? ?{_CURRENCY}? ?(?P<inner>-)?(?P<digits>[\d.,' ]*\d[.,]?)"
    rf"(?P<exponent>[eE][+-]?\d+)?(?P<after>-)? ?(?:(?P<percent>%)|{_CURRENCY})?(?(open)\))",
    re.ASCII,
)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}' ])(\d{{2,3}}\2)*\d{{3}})([{mark}]\d*)?", re.ASCII
    )
    for mark, other in (".,", ",.")
}
_SPELLING = str.maketrans({"−": "-", "–": "-", "’": "'", **dict.fromkeys("\xa0\u202f\u2009", " ")})
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]*( ?°?[^\W\d]{1,6}(?:/[^\W\d]{1,3})?)")
_CODE = re.compile(r"0\d{3,}", re.ASCII)
_DAY_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d\d)((?:[ T,].*)?)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_OTHER_DATE = re.compile(
    rf"\d{{4}}([./-])\d\d?\1\d\d?([ T].*)?"
    rf"|(\w+, )?(\d\d?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -]\d{{2,4}}( .*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Conventions:
    """The options that settle what a file leaves open."""

    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.decimal is not None:
            checks.choice("decimal", self.decimal, ("point", "comma"))
        if self.dates is not None:
            checks.choice("dates", self.dates, ("dmy", "mdy"))


def _readings(cell: str) -> dict[str, float]:
    """Return a cell's value under each decimal mark with which it is a number."""
    if cell.startswith(NATIVE):
        return dict.fromkeys(".,", float(cell[1:]))
    match = _DRESSED.fullmatch(cell.translate(_SPELLING).removeprefix("'"))
    if match is None:
        return {}
    negative = match["open"] or match["inner"] or match["after"] or match["sign"] == "-"
    readings = {}
    for mark, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(match["digits"]):
            whole = parts[1].replace(parts[2], "") if parts[2] else parts[1]
            power = int((match["exponent"] or "e0")[1:]) - 2 * bool(match["percent"])
            readings[mark] = float(f"{'-' * bool(negative)}{whole}.{(parts[4] or '.')[1:]}e{power}")
    return readings


def _is_date(cell: str) -> bool:
    return bool(_DAY_MONTH.fullmatch(cell) or _OTHER_DATE.fullmatch(cell))


def whole_number(cell: str) -> float | None:
    """Return the whole number that a cell can be read as, if any."""
    return next((value for value in _readings(cell).values() if value.is_integer()), None)


def shared_unit(cells: Sequence[str]) -> str:
    """Return the unit in cells like "72 kg", if five or more differ and all have the same one."""
    matches = [_WITH_UNIT.fullmatch(cell) for cell in cells]
    units = {match and match[1] for match in matches}
    return (units.pop() or "") if len(units) == 1 and len(set(cells)) >= 5 else ""


def is_word(cell: str) -> bool:
    """Tell a cell that is neither a number nor a date."""
    return not (_readings(cell) or _is_date(cell))


class ColumnReader:
    """Types a sheet's columns one at a time, so that an unused column can hold anything."""

    def __init__(self, sheet: Sheet, conventions: Conventions) -> None:
        self.sheet, self.conventions = sheet, conventions
        self.marks_seen: set[str] = set()
        self.notes: list[str] = []
        self._missing = MISSING | {mark.strip().casefold() for mark in conventions.missing}

    def categories(self, name: str) -> "pd.Series[Any]":
        """Return a column as text, with None for a gap."""
        cells = self.sheet.columns[name]
        spelled = {
            c: " ".join(unicodedata.normalize("NFC", c).lstrip(NATIVE).split())
            for c in self._present(cells)
        }
        return pd.Series([spelled.get(cell) for cell in cells], dtype=object)

    def column(self, name: str) -> "pd.Series[Any]":
        """Return a column as floats, times or text. A stray word among numbers is an error."""
        cells = self.sheet.columns[name]
        if any(map(_CODE.fullmatch, cells[:1000])):
            self.notes.append(f"Read {name} as numbers; if it holds codes, use `categorical`.")
        if self._is_plain(cells):
            return self._finite(name, [float(cell) if cell else np.nan for cell in cells])
        present = self._present(cells)
        words = [cell for cell in present if cell.casefold() not in MISSING_NUMBERS]
        if unit := shared_unit(words):
            self.notes.append(f"Read {name} as numbers, in {unit.strip()}.")
        numbers = {cell: found for cell in words if (found := _readings(cell.removesuffix(unit)))}
        dates = [cell for cell in words if cell not in numbers and _is_date(cell)]
        typed = set(numbers if len(numbers) >= len(dates) else dates)
        strays = set(words) - typed
        many = len(typed) > max(4, len(strays))
        if not typed or (
            not many and sum(c in typed for c in cells) < sum(c in strays for c in cells)
        ):
            return self.categories(name)
        if strays:
            kind = "a number" if len(numbers) >= len(dates) else "a date"
            self._refuse(
                name,
                next(cell for cell in words if cell in strays),
                f"is not {kind}, unlike the column's other cells. Correct it, mark it as a gap "
                "with `missing`, or name the column in `categorical` or `ignore`.",
            )
        self.marks_seen.update(set(present) - set(words))
        if dates:
            return self._dates(name, dates)
        mark = self._decimal_mark(name, numbers)
        gaps = [found[mark] for found in map(_readings, self.conventions.missing) if mark in found]
        values = self._finite(name, [numbers[c][mark] if c in numbers else np.nan for c in cells])
        return values.mask(values.isin(gaps))

    def _is_plain(self, cells: Sequence[str]) -> bool:
        """Tell the usual column, which needs no look at each cell."""
        text = "\n".join(cells) + "\n"
        options = self.conventions
        if options.missing or options.decimal == "comma" or text.count("\n") != len(cells):
            return False
        if not _PLAIN.fullmatch(text):
            return False
        if options.decimal or "." not in text or re.search(r"\.(?!\d{3}\n)", text):
            return True
        return self.sheet.delimiter == "," and "," not in self._marks_in_file

    def _present(self, cells: Sequence[str]) -> list[str]:
        """Return the distinct cells that are no gaps, in order."""
        distinct = dict.fromkeys(cells)
        gaps = {cell for cell in distinct if cell.casefold() in self._missing}
        self.marks_seen.update(gaps - {""})
        return [cell for cell in distinct if cell not in gaps]

    def _refuse(self, name: str, cell: str, problem: str) -> None:
        where = self.sheet.where(name, self.sheet.columns[name].index(cell))
        raise InputValueError(None, f"{where}: {cell.lstrip(NATIVE)[:40]!r} {problem}")

    def _finite(self, name: str, values: list[float]) -> "pd.Series[Any]":
        if (huge := np.flatnonzero(np.abs(values) > 1e100)).size:
            self._refuse(name, self.sheet.columns[name][huge[0]], "is beyond the limit of 1e100.")
        return pd.Series(values, dtype=np.float64)

    def _decimal_mark(self, name: str, numbers: dict[str, dict[str, float]]) -> str:
        """Decide by the option, else by the column, else by the rest of the file."""
        telling = [next(iter(found)) for found in numbers.values() if len(found) == 1]
        unclear = next((c for c, found in numbers.items() if len(set(found.values())) > 1), None)
        if self.conventions.decimal:
            mark = "." if self.conventions.decimal == "point" else ","
        elif telling or unclear is None:
            mark = max(".,", key=telling.count)
        elif len(self._marks_in_file) == 1:
            (mark,) = self._marks_in_file
        elif (
            "," not in unclear
            and self.sheet.delimiter not in (";", None)
            and not self._marks_in_file
        ):
            mark = "."
        else:
            either = " or ".join(f"{value:g}" for value in numbers[unclear].values())
            problem = f'could be {either}: give `decimal="point"` or `decimal="comma"`.'
            self._refuse(name, unclear, problem)
        for cell, found in numbers.items():
            if mark not in found:
                word = "point" if mark == "." else "comma"
                self._refuse(
                    name, cell, f"does not fit the decimal {word} of this column (`decimal`)."
                )
        return mark

    @cached_property
    def _marks_in_file(self) -> set[str]:
        samples = (_readings(c) for cells in self.sheet.columns.values() for c in cells[:300])
        return {next(iter(found)) for found in samples if len(found) == 1}

    def _dates(self, name: str, distinct: list[str]) -> "pd.Series[Any]":
        parts = {cell: match for cell in distinct if (match := _DAY_MONTH.fullmatch(cell))}
        order = self.conventions.dates
        if order is None and any(int(m[1]) > 12 or m[2] == "." for m in parts.values()):
            order = "dmy"
        elif order is None and any(int(m[3]) > 12 for m in parts.values()):
            order = "mdy"
        spelled = dict(zip(distinct, distinct, strict=True))
        for cell, m in parts.items():
            if order is None and int(m[1]) != int(m[3]):
                self._refuse(
                    name,
                    cell,
                    'could be day/month or month/day: give `dates="dmy"` or `dates="mdy"`.',
                )
            day, month = map(int, (m[1], m[3]) if order == "dmy" else (m[3], m[1]))
            year = int(m[4]) + (len(m[4]) == 2) * (1900 if int(m[4]) > 68 else 2000)
            spelled[cell] = f"{year}-{month:02}-{day:02}{m[5]}" if month <= 12 else "invalid"
        times = pd.to_datetime(pd.Series(spelled), format="mixed", errors="coerce", utc=True)
        if times.isna().any():
            self._refuse(name, str(times.isna().idxmax()), "is not a valid date.")
        return times.reindex(self.sheet.columns[name]).reset_index(drop=True)
