"""Read numbers as people type them, and refuse what Python would misread."""

import math
import re
from decimal import Decimal
from fractions import Fraction

import typer

from dragsim.runtime.errors import InputValueError

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)


def _decimal(text: str) -> Decimal:
    text = str(text).strip().replace("−", "-")
    if re.fullmatch(r"[+-]?\d+,\d+", text) and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise typer.BadParameter(
            f"{text!r} is not a number.\nWrite {text.replace(',', '.')} with a decimal point.\n"
            "For several values, repeat the option."
        )
    if "," in text:
        raise typer.BadParameter(
            f"{text!r} is not one number.\nLeave out separators of thousands. For several values, "
            "repeat the option, where it is repeatable."
        )
    if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        raise typer.BadParameter(f"{text!r} is not a finite number such as 0.8, 400 or 1e6.")
    return Decimal(text)


def list_items(text: str) -> list[str]:
    """Split 0.2,0.5 and 1,2,3. Leave 1,96 and 1,000,000 whole: they may be one number."""
    items = [item.strip() for item in text.split(",")]
    decimal_comma = re.fullmatch(r"[+-]?\d+,\d+", text)
    thousands = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text)
    return [text] if decimal_comma or thousands else items


def number(text: str) -> float:
    """Read a finite number. Python's own rules would take nan, 1e999, and 0_8 as 8."""
    return float(_decimal(text))


def count(text: str) -> int:
    """Read a whole number, which may be written as 1e6."""
    value = _decimal(text)
    if value != value.to_integral_value():
        raise typer.BadParameter(f"{text!r} is not a whole number.")
    return int(value)


def grid(text: str | None) -> list[float] | None:
    """Read the values of b: START:STOP:POINTS, or a list with commas."""
    if text is None:
        return None
    try:
        if ":" in text:
            return _range(text)
        return [number(part) for part in text.split(",")] if text.strip() else []
    except typer.BadParameter as error:
        message = f"b must look like 0:5:101 or 0,1,2.5: {error.message}"
        raise InputValueError("b", message) from None


def _range(text: str) -> list[float]:
    from dragsim.theory.limit.setting import MAX_POINTS

    if text.count(":") != 2:
        raise typer.BadParameter(f"{text!r} is neither a range nor a list.")
    first, last, size = text.split(":")
    start = Fraction(_decimal(first))
    stop = Fraction(_decimal(last))
    points = count(size)
    if not 1 <= points <= MAX_POINTS:
        raise InputValueError("b", f"b must hold from 1 to {MAX_POINTS:,} values, not {points:,}")
    if points == 1 and start != stop:
        message = f"b cannot run from {first} to {last} in one point: it is START:STOP:POINTS"
        raise InputValueError("b", message)
    # Exact arithmetic gives 0.15 where floating point would give 0.15000000000000002.
    step = (stop - start) / max(points - 1, 1)
    return [float(start + index * step) for index in range(points)]
