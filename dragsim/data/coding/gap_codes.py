"""Tell a number that stands for a gap, such as −999, from a heavy tail or a top code."""

import re
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Floats
from dragsim.data.frames import as_numbers
from dragsim.runtime.errors import InputValueError

_AS_CODEBOOKS_HAVE = re.compile(r"-?(9*[6-9]|8+|7+|66+)(\.9+[6-9]?)?")
_MOST_CODES = 5  # at one end of a column
_LAST_DAY = 2_932_896  # 31 December 9999, in days since 1970
_FAR = 5  # times the range of the other values
_APART = 1.5


def codes_in(column: "pd.Series[Any]") -> list[float]:
    """Return the values at a column's ends that are codes, by their digits and their distance."""
    numbers = as_numbers(column)
    if numbers is None:
        return []
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if column.dtype.kind == "M":
        return [float(one) for one in values[values >= _LAST_DAY]]

    def codes_at_the_start(values: Floats, counts: Any, ignored: int) -> Floats:
        """`ignored` values at the other end may be codes too."""
        last = len(values) - ignored
        for k in range(min(_MOST_CODES, last - 2), 0, -1):
            if _are_codes(values[:k], counts[:k].sum(), values[k:last], counts[k:last]):
                return values[:k]
        return values[:0]

    found: list[float] = []
    for own, own_counts in ((values, counts), (values[::-1], counts[::-1])):
        at_the_other_end = len(own) > 3 and abs(own[-1]) >= 99 and _has_a_codes_digits(own[-1])
        codes = codes_at_the_start(own, own_counts, 0)
        if not codes.size and at_the_other_end and own[0] * own[-1] < 0:
            codes = codes_at_the_start(own, own_counts, 1)
        found += codes.tolist()
    return found


def _has_a_codes_digits(value: float) -> bool:
    return bool(_AS_CODEBOOKS_HAVE.fullmatch(f"{value:.12g}"))


def _are_codes(ends: Floats, count: int, rest: Floats, counts: Any) -> bool:
    """Judge the values at one end, which `count` rows have. `rest` begins with the nearest."""
    distance = abs(ends[-1] - rest[0]) / np.ptp(rest)
    is_below_zero_alone = ends.max() < 0 <= rest.min()
    if ends.tolist() == [-1]:  # which a scale from −1 to 1, or a difference of counts, has too
        has_no_zero = rest.min() >= 1 and len(rest) >= 4
        return bool(is_below_zero_alone and count >= 3 and (has_no_zero or len(rest) >= 20))
    if not all(map(_has_a_codes_digits, ends)):  # any other must be a spike far from the rest
        return bool(
            len(ends) == 1 and ends[0] and count >= 3 and len(rest) >= 9 and distance > _FAR
        )
    if is_below_zero_alone:
        return bool(count >= 2 or abs(ends[-1]) > 9 or distance > _APART)
    if abs(ends[-1]) < 10:  # as 9 on a scale of five, but not in the tail of a count
        is_a_scale = rest[-1] in (0, 1) and (np.diff(rest) == -1).all() and counts[0] >= 3
        return bool(ends[-1] >= 7 and is_a_scale and count >= 3 and distance >= 0.75)
    is_outwards = abs(ends[-1]) > abs(rest[0])
    return bool(is_outwards and distance > (_APART if count >= 2 else _FAR))


def check_no_codes(column: "pd.Series[Any]", role: str) -> None:
    """Refuse a target or a term in which a code would count as a value."""
    if codes := codes_in(column):
        shown = (
            "9999-12-31" if column.dtype.kind == "M" else " and ".join(f"{x:.12g}" for x in codes)
        )
        raise InputValueError(
            None,
            f"{role} {column.name!r} has {shown}, apart from its other values, which looks like a "
            "code for a gap. If it is one, give it to `missing` when the file is read, or put NaN "
            'in its place. If it is meant as written, give `assume="values"`.',
        )
