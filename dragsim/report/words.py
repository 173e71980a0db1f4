"""Numbers and lists as they stand in tables and sentences."""

import math
from collections.abc import Container, Sequence


def number(value: float | None, decimals: int = 3) -> str:
    """Format a value for a table: fixed decimals, or an exponent if it is huge."""
    if value is None or math.isnan(value):
        return "-"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:z.{decimals}f}" if abs(value) < 1e7 else f"{value:.3e}"


def p_value(value: float | None) -> str:
    """Format a p-value, which is never quite 0."""
    return "<.001" if value is not None and value < 0.001 else number(value)


def with_error(value: float | None, se: float | None, decimals: int = 3) -> str:
    """Format a value and its standard error, if it has one."""
    if se is None or math.isnan(se):
        return number(value, decimals)
    return f"{number(value, decimals)}±{number(se, decimals)}"


def decimals_for(scale: float) -> int:
    """Return the decimals that show four digits of values as large as `scale`, or three below 1."""
    if not 0 < scale < math.inf:
        return 3
    digits = 4 if scale >= 1 else 3
    whole_digits = math.floor(math.log10(scale)) + 1
    return min(12, max(0, digits - whole_digits))


def percent(share: float) -> str:
    """Format a share so that it reads as 0% or 100% only if it is."""
    nearest_end = min(share, 1 - share)
    decimals = math.ceil(-math.log10(100 * nearest_end)) if 0 < nearest_end < 0.01 else 0
    return f"{share:.{decimals}%}"


def counted(count: int, noun: str) -> str:
    """Return "1 bag" or "1,000 bags"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[object], most: int = 12) -> str:
    """Join names for a sentence, and count those beyond the first few."""
    shown = ", ".join(map(str, names[:most]))
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown


def to_error(value: float, se: float, decimals: int | None = None) -> str:
    """Format a value to the second digit of a standard error, unless `decimals` are given."""
    if decimals is not None:
        return f"{value:z,.{decimals}f}"
    if not (0 < se < math.inf and math.isfinite(value)):
        return f"{value:z.5g}"
    last = math.floor(math.log10(se)) - 1  # the power of ten of the last digit shown
    if -7 <= last <= 7:
        return f"{round(value, -last):z,.{max(-last, 0)}f}"
    first = math.floor(math.log10(abs(value))) if value else last
    return f"{value:.{min(max(first - last, 0), 15)}e}"


def unused(name: str, taken: Container[str], mark: str = "′") -> str:
    """Return a name that dragsim has made, with a mark after it if the user has taken that."""
    while name in taken:
        name += mark
    return name
