"""Dates and durations. pandas reads the dates, by one order of day, month and year a column."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import pandas as pd

ORDERS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}
Fault = Callable[[Any, str], Exception]  # takes a cell, and what is wrong with it

# The formats are for dates whose parts have been put apart by single spaces.
_IN_ANY_ORDER = [
    "%Y %m %d",
    "%d %b %Y",
    "%b %d %Y",
    "%Y %b %d",
    "%b %d %y",
    "%Y %m",
    "%Y %b",
    "%b %Y",
]
_BY_ORDER = {
    "dmy": ["%d %m %Y", "%d %m %y", "%d %b %y"],
    "mdy": ["%m %d %Y", "%m %d %y", "%d %b %y"],
    "ymd": ["%y %m %d", "%y %b %d"],
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"(?:\d{4}|\d\d?)(?P<mark>[./-])\d\d?(?P=mark)(?:\d{4}|\d\d?)"
    rf"|(?:\d{{4}}|\d\d?)(?:st|nd|rd|th|\.)?[ /-]?{_MONTH},?[ /-]?(?:\d{{4}}|\d\d?)"
    rf"|{_MONTH}[ /-]\d\d?(?:st|nd|rd|th)?,?[ /-](?:\d{{4}}|\d\d)"
)
_PERIOD = rf"(?:1[6-9]|2[01])\d\d(?:-0[1-9]|-1[0-2]|m\d\d?|[ -]?q[1-4]|[ -]{_MONTH})"
_PERIOD += rf"|{_MONTH}[ -]?\d{{4}}"
_CLOCK = (
    r"(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = (
    r"(?: ?(?P<zone>[a-z]{1,5}))? ?"
    r"(?:(?P<sign>[+-])(?P<ahead>\d\d?):?(?P<ahead_minutes>\d\d)?)?(?: \(.*\)| ?\[.*\])?"
)
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<date>{_DAY}|(?P<period>{_PERIOD}))"
    rf"(?:(?:[T:]|,? (?:at )?){_CLOCK}{_ZONE}|Z)?",
    re.IGNORECASE | re.ASCII,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|\+00:00)?)?", re.ASCII)
# As a spreadsheet writes a duration, -9:30, or as pandas and Python do: -1 days +14:30:00.
_DURATION = re.compile(
    rf"(?:(?P<days>-?\d{{1,9}}) day(?:s$|s?,? \+?)|(?P<minus>-))?(?:{_CLOCK})?(?<=[\dsm.])",
    re.IGNORECASE | re.ASCII,
)
# Hours ahead of UTC: the names of RFC 5322, and those of Europe.
_ZONES = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1}
_ZONES |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def _spaced(cell: str) -> str:
    return " ".join(cell.split())


def is_date(cell: object, *, periods: bool = False) -> bool:
    """Tell a day, with or without a time. With `periods`, 2021-03 and 2021q1 count too."""
    if not isinstance(cell, str):
        return isinstance(cell, date)
    if _ISO.fullmatch(cell):
        return True
    match = _DATE.fullmatch(_spaced(cell))
    return bool(match and (periods or not match["period"]))


def seconds_in(cell: object) -> float | None:
    """Return the seconds of a duration or of a time of day, or None if the cell is neither."""
    if isinstance(cell, timedelta):
        return cell / timedelta(seconds=1)
    if isinstance(cell, time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    match = isinstance(cell, str) and _DURATION.fullmatch(_spaced(cell))
    if not match:
        return None
    return 86400 * int(match["days"] or 0) + _seconds(match) * (-1 if match["minus"] else 1)


def _seconds(match: re.Match[str]) -> float:
    hours = int(match["hours"] or 0)
    if match["half"] and hours <= 12:
        hours = hours % 12 + (12 if match["half"] in "pP" else 0)
    seconds = float((match["seconds"] or "0").replace(",", "."))
    return 3600 * hours + 60 * int(match["minutes"] or 0) + seconds


@dataclass(frozen=True)
class DateFormat:
    """What a column's dates leave open, and a later file's should share."""

    order: str | None = None
    middle_year: int | None = None  # a year of two digits is the one nearest to this


def read_dates(
    cells: Sequence[Any], given: str | None, earlier: DateFormat, fault: Fault
) -> "tuple[pd.Series[Any], DateFormat]":
    """Return the times of distinct cells, in UTC, and the format that they had.

    `given` is the order that the user named, and `earlier` the column's format in another file.
    """
    clear = [cell if not isinstance(cell, str) or _ISO.fullmatch(cell) else None for cell in cells]
    times = pd.to_datetime(
        pd.Series(clear, dtype=object), format="ISO8601", errors="coerce", utc=True
    )
    times = times.dt.as_unit("us").copy()
    for index in times.index[times.isna()]:
        if not isinstance(cells[index], str):  # pandas 2 goes by nanoseconds, which end in 2262
            far = pd.Timestamp(cells[index])
            times[index] = far.tz_convert("UTC") if far.tz else far.tz_localize("UTC")
    if times.notna().all():
        return times, DateFormat(middle_year=earlier.middle_year)
    rest = [str(cells[index]) for index in times.index[times.isna()]]
    times[times.isna()], found = _spelled_dates(rest, given, earlier, fault)
    return times, found


def _spelled_dates(
    cells: Sequence[str], given: str | None, earlier: DateFormat, fault: Fault
) -> tuple[Any, DateFormat]:
    matches = [match for cell in cells if (match := _DATE.fullmatch(_spaced(cell)))]
    parts = pd.Series([_parts(match["date"]) for match in matches], index=list(cells))
    readings = {order: _in_order(parts, order) for order in ([given] if given else ORDERS)}
    order = _order(readings, earlier.order, fault)
    days = readings[order]
    depends_on_order = _parsed(parts, _IN_ANY_ORDER).isna().any()

    middle = earlier.middle_year
    two_digits = ~parts.str.contains(r"\d{4}")
    if two_digits.any():
        years = days[two_digits].dt.year
        middle = middle or _middle_year(years.to_numpy() % 100)
        centuries = np.floor((middle - years) / 100 + 0.5).astype(int)
        for shift in set(centuries) - {0}:
            moved = centuries.index[centuries == shift]
            days[moved] += pd.DateOffset(years=100 * shift)

    offsets = _offsets(cells, matches, fault)
    seconds = np.array([_seconds(match) for match in matches]) - offsets
    times = days + np.round(1e6 * seconds).astype("timedelta64[us]")
    return times.dt.tz_localize("UTC").array, DateFormat(
        order if depends_on_order else None, middle
    )


def _parts(text: str) -> str:
    """Return a date's numbers and its month's three letters, with single spaces between them."""
    text = text.lower()
    if quarter := re.fullmatch(r"(\d{4})[ -]?q(\d)", text):
        return f"{quarter[1]} {3 * int(quarter[2]) - 2}"
    return " ".join(
        part[:3] if part.isalpha() else part for part in re.findall(rf"\d+|{_MONTH[:-3]}", text)
    )


def _parsed(parts: "pd.Series[Any]", formats: Sequence[str]) -> "pd.Series[Any]":
    days = pd.Series(pd.NaT, index=parts.index, dtype="datetime64[us]")
    for format in formats:
        open_cells = days.isna()
        if "%Y" in format:  # it would take a year of two digits too
            open_cells &= parts.str.contains(r"^\d{4}" if format.startswith("%Y") else r"\d{4}$")
        if open_cells.any():
            found = pd.to_datetime(parts[open_cells], format=format, errors="coerce")
            days[open_cells] = found.astype(days.dtype)
    return days


def _in_order(parts: "pd.Series[Any]", order: str) -> "pd.Series[Any]":
    return _parsed(parts, _IN_ANY_ORDER + _BY_ORDER[order])


def _order(readings: "dict[str, pd.Series[Any]]", earlier: str | None, fault: Fault) -> str:
    """Return the one order in which all cells are dates, or refuse them."""
    fitting = [order for order, days in readings.items() if days.notna().all()]
    if not fitting:
        nearest = min(readings.values(), key=lambda days: days.isna().sum())
        raise fault(
            str(nearest.isna().idxmax()),
            "is not a valid date in the order of its column. Correct it, mark it as a gap with "
            "`missing`, or name the order with `dates`.",
        )
    if earlier in fitting:
        return str(earlier)
    first = readings[fitting[0]]
    if "dmy" in fitting and "mdy" in fitting and all("." in cell for cell in first.index):
        fitting.remove("mdy")  # nobody writes month.day.year
    if "ymd" in fitting[1:] and _unlikely_year_first(readings["ymd"], first):
        fitting.remove("ymd")
    differs = np.any([readings[order] != first for order in fitting], axis=0)
    if differs.any():
        either = " or ".join(ORDERS[order] for order in fitting)
        options = " or ".join(f'`dates="{order}"`' for order in fitting)
        raise fault(str(first.index[differs.argmax()]), f"could be {either}: give {options}.")
    return fitting[0]


def _unlikely_year_first(year_first: "pd.Series[Any]", year_last: "pd.Series[Any]") -> bool:
    """Tell days that were mistaken for years, by their scattering the dates over a longer time."""
    monthly = (year_first.dt.is_month_start | year_first.dt.is_month_end).all()
    return bool(not monthly and year_first.dt.year.nunique() > year_last.dt.year.nunique())


def _middle_year(two_digits: Any) -> int:
    """Return the middle of the shortest run of years that ends in these digits, in 1930 to 2029."""
    years = np.unique(two_digits)
    steps = np.diff(years, append=years[0] + 100)
    first = years[(steps.argmax() + 1) % years.size]
    middle = int(first + (100 - steps.max()) // 2) % 100
    return middle + (1900 if middle >= 30 else 2000)


def _offsets(cells: Sequence[str], matches: Sequence[re.Match[str]], fault: Fault) -> Any:
    """Return each time's seconds ahead of UTC. GMT+2 is two hours ahead, as people mean it."""
    offsets = np.zeros(len(cells))
    for index, (cell, match) in enumerate(zip(cells, matches, strict=True)):
        if match["sign"]:
            ahead = 3600 * int(match["ahead"]) + 60 * int(match["ahead_minutes"] or 0)
            offsets[index] = ahead if match["sign"] == "+" else -ahead
        elif match["zone"]:
            if match["zone"].upper() not in _ZONES:
                raise fault(
                    cell,
                    "has a time zone whose name is unknown or ambiguous. Write its offset, as in "
                    "+05:30, or name the column in `ignore`.",
                )
            offsets[index] = 3600 * _ZONES[match["zone"].upper()]
    return offsets
