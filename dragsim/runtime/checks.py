"""Argument checks. Each takes the argument's name, for its error, and returns the checked value."""

import difflib
import itertools
import math
import numbers
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from dragsim.runtime.errors import InputTypeError, InputValueError

MAX_VALUES = 100_000  # of one argument


def real(
    name: str,
    value: object,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
) -> float:
    """Return `value` as a finite float within the bounds."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputTypeError(name, f"{name} must be a number, not {value!r}")
    try:
        number = float(value)
    except OverflowError:
        raise InputValueError(name, f"{name} must be finite, and is beyond 1e308") from None
    if not math.isfinite(number):
        raise InputValueError(name, f"{name} must be finite, not {number}")
    if above is not None and number <= above:
        raise InputValueError(name, f"{name} must be above {above:g}, not {number:.15g}")
    if at_least is not None and number < at_least:
        raise InputValueError(name, f"{name} must be at least {at_least:g}, not {number:.15g}")
    if at_most is not None and number > at_most:
        raise InputValueError(name, f"{name} must be at most {at_most:g}, not {number:.15g}")
    return number


def fraction(name: str, value: object) -> float:
    """Return `value` as a float strictly between 0 and 1."""
    number = real(name, value)
    if not 0 < number < 1:
        raise InputValueError(name, f"{name} must be between 0 and 1, such as 0.9, not {number:g}")
    return number


def integer(name: str, value: object, *, at_least: int = 1, at_most: int | None = None) -> int:
    """Return `value` as an int within the bounds. A whole float such as 1e6 is accepted."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        count = int(value)
        real(name, count)  # a longer one could not even be printed
    else:
        number = real(name, value)
        if not number.is_integer():
            raise InputValueError(name, f"{name} must be a whole number, not {number:.15g}")
        count = int(number)
    if count < at_least:
        raise InputValueError(name, f"{name} must be at least {at_least:,}, not {count:,}")
    if at_most is not None and count > at_most:
        raise InputValueError(name, f"{name} must be at most {at_most:,}, not {count:,}")
    return count


def flag(name: str, value: object) -> bool:
    """Return `value` if it is True or False. The text "False" would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise InputTypeError(name, f"{name} must be True or False, not {value!r}")
    return bool(value)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known word, or "" if none is near."""
    by_lowercase = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(word.lower(), by_lowercase, n=1)
    return f" Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""


def choice(name: str, value: object, known: Collection[str], *, besides: str = "") -> str:
    """Return `value` if it is one of `known`; otherwise list them, and what else may be given."""
    if isinstance(value, str) and value in known:
        return value
    others = f", or {besides}" if besides else ""
    message = f"{name} must be one of {', '.join(known)}{others}, not {value!r}."
    if not isinstance(value, str):
        raise InputTypeError(name, message)
    raise InputValueError(name, message + suggestion(value, known))


def one_or_many(name: str, values: object, *, may_be_empty: bool = False) -> tuple[Any, ...]:
    """Return one value, or an iterable's distinct values in order, as a tuple."""
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (values,)
    given = list(itertools.islice(values, MAX_VALUES + 1))
    if len(given) > MAX_VALUES:
        raise InputValueError(name, f"{name} holds more than the limit of {MAX_VALUES:,} values")
    if not given and not may_be_empty:
        raise InputValueError(name, f"{name} must hold at least one value")
    try:
        return tuple(dict.fromkeys(given))
    except TypeError:  # some have no hash
        return tuple({id(one): one for one in given}.values())
