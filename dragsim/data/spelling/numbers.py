"""Numbers as people write them: with either decimal mark, separators, currencies and units."""

import re
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from typing import Any

GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "?", ".", "-", "--", "–", "—"}
    | {"#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
    | {"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!"}
)
GAPS_AMONG_NUMBERS = frozenset({"none", "nil", "missing", "unknown"})  # elsewhere, real categories
_DASHES = {"-", "--", "–", "—"}
GAPS_OR_ZEROS = frozenset({"none", "nil", *_DASHES})
GAPS_OR_CLASSES = frozenset({"na", "n/a", "n.a.", "null", *_DASHES})
MARKS = {"point": ".", "comma": ","}

_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])? ?{_CURRENCY}? ?(?P<inner>-)?(?P<digits>[\d.,' ]*\d[.,]?)"
    rf"(?:[eE](?P<exponent>[+-]?\d+))?(?P<after>-)? ?(?:(?P<percent>%)|{_CURRENCY})?(?(open)\))"
)
_PLAIN = re.compile(r"-?\d{1,99}\.(?!\d{3}$)\d{1,99}", re.ASCII)  # most cells; 1.234 is not plain
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<gap>[{other}' ])(?:\d{{2,3}}(?P=gap))*\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d*))?"
    )
    for mark, other in (".,", ",.")
}
_SPELLING = str.maketrans(
    {"−": "-", "–": "-", "’": "'", "．": ".", **dict.fromkeys("\xa0\u202f\u2009", " ")}
)
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]*( ?°?[^\W\d]{1,6}(?:/[^\W\d]{1,3})?)")
_LONGEST = 400  # characters; a float written in full has fewer


def is_gap(cell: str) -> bool:
    """Tell an empty cell, or a usual mark for one."""
    return cell.casefold() in GAPS


def without_gaps(cells: Iterable[Any], marks: Collection[str] = GAPS) -> list[Any]:
    """Return the cells that are none of these marks, which are in lower case."""
    return [cell for cell in cells if str(cell).casefold() not in marks]


def readings(cell: object) -> dict[str, float]:
    """Return a cell's value under each decimal mark with which it is a number."""
    if not isinstance(cell, str):
        return dict.fromkeys(".,", float(cell)) if isinstance(cell, float | int | Decimal) else {}
    if _PLAIN.fullmatch(cell):
        return {".": float(cell)}
    match = len(cell) <= _LONGEST and _DRESSED.fullmatch(
        cell.translate(_SPELLING).removeprefix("'")
    )
    if not match:
        return {}
    negative = match["open"] or match["inner"] or match["after"] or match["sign"] == "-"
    power = int(match["exponent"] or 0)
    if match["percent"]:
        power -= 2
    found = {}
    for mark, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(match["digits"]):
            whole = re.sub(r"\D", "", parts["whole"])
            value = float(f"{whole}.{parts['fraction'] or ''}e{power}")
            found[mark] = -value if negative else value
    return found


def shown_marks(cells: Iterable[object]) -> Iterator[str]:
    """Yield the decimal mark of each cell that is a number with only one of them."""
    return (next(iter(found)) for found in map(readings, cells) if len(found) == 1)


def shared_unit(cells: Collection[object]) -> str:
    """Return the unit in distinct cells like "72 kg", if five or more all have the same one."""
    units = set()
    for cell in cells:
        match = isinstance(cell, str) and _WITH_UNIT.fullmatch(cell)
        if not match:
            return ""
        units.add(match[1])
    return units.pop() if len(units) == 1 and len(cells) >= 5 else ""


def currencies(cells: Collection[object]) -> dict[str, str]:
    """Return the first cell with each currency, by its sign."""
    found: dict[str, str] = {}
    for cell in cells:
        if isinstance(cell, str) and (match := re.search(_CURRENCY, cell)):
            found.setdefault(_CURRENCY_SIGNS.get(match[0], match[0]), cell)
    return found
