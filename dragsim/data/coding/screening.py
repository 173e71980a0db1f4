"""Notice what would mislead an analysis: rows given twice, leaked targets, wild values."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Mask
from dragsim.data.frames import as_numbers

_LEAST_FOR_A_TWIN = 10  # labelled rows
_MOST_CODES = 12  # more numbers are measurements, even if they repeat, as a cluster's does


def only_labeled(labeled: "pd.Series[Any]", unlabeled: "pd.Series[Any]") -> bool:
    """Tell a column that is filled in for labelled rows, and beyond chance for hardly any other."""
    ours, theirs = (int(pd.notna(one.array).sum()) for one in (labeled, unlabeled))
    if theirs / len(unlabeled) >= 0.1 * ours / len(labeled):
        return False
    from scipy.stats import hypergeom  # slow to load

    rows = len(labeled) + len(unlabeled)
    return bool(hypergeom.cdf(theirs, rows, ours + theirs, len(unlabeled)) < 0.01)


def twins_of(y: "pd.Series[Any]", columns: Iterable["pd.Series[Any]"]) -> list[str]:
    """Name the columns that say just what the labelled targets say, if in other units or words."""
    targets, classes = pd.factorize(y)
    if len(y) < _LEAST_FOR_A_TWIN or len(classes) < 2:
        return []
    numbers = as_numbers(y) if len(classes) > min(len(y) / 4, _MOST_CODES) else None

    def is_twin(column: "pd.Series[Any]") -> bool:
        if numbers is None:  # each class has its own value, and no value has two
            cells = pd.factorize(column, use_na_sentinel=False)[0]
            return len(classes) <= len(y) / 4 and np.array_equal(cells, targets)
        values = as_numbers(column)
        if values is None:
            return False
        with np.errstate(all="ignore"):
            a, b = values - values.mean(), numbers - numbers.mean()
            return bool((a @ b) ** 2 > (1 - 1e-10) * (a @ a) * (b @ b))

    return [str(column.name) for column in columns if is_twin(column)]


def repeats(ours: "pd.Series[int]", y: "pd.Series[Any]", theirs: "pd.Series[int]") -> int:
    """Count the labelled rows that repeat an earlier one, if they are too many for chance.

    `ours` and `theirs` are the hashes of the labelled and the unlabelled rows' columns.
    """

    def pairs(counts: "pd.Series[int]") -> float:
        return float((counts * (counts - 1.0)).sum() / 2)

    n = len(ours)
    counts = pd.DataFrame({"row": ours, "y": y}).value_counts()
    if len(counts) == n:
        return 0
    # The pairs with an unlabelled row in them tell how often two rows are alike by chance.
    alike = pairs(pd.concat([ours, theirs]).value_counts()) - pairs(ours.value_counts())
    expected = math.comb(n, 2) * alike / (math.comb(n + len(theirs), 2) - math.comb(n, 2))
    all_multiplied = len(counts) >= 10 and math.gcd(*counts) > 1
    return n - len(counts) if all_multiplied or pairs(counts) > 2 * expected + 4 + n / 50 else 0


def copies_of(ours: "pd.Series[int]", theirs: "pd.Series[int]") -> Mask:
    """Mark one copy of each labelled row, if far more recur than the unlabelled rows' own do."""
    candidates = theirs[theirs.isin(ours)]
    earlier_copies = candidates.groupby(candidates).cumcount()
    copies = np.zeros(len(theirs), dtype=bool)
    copies[candidates.index] = earlier_copies < candidates.map(ours.value_counts())

    if copies.sum() <= 4:
        return np.zeros_like(copies)
    # Coarse columns repeat rows by chance, about as often as the unlabelled rows repeat their own.
    chance = theirs.duplicated(keep=False).mean()
    allowed = chance + max(0.1, 4 * np.sqrt(chance * (1 / len(ours) + 2 / len(theirs))))
    return copies if copies.sum() > allowed * len(ours) else np.zeros_like(copies)


def wild_value(column: "pd.Series[Any]") -> str | None:
    """Point out a value far beyond all others, such as a total or a code for a gap."""
    values = as_numbers(column)
    if values is None:
        return None
    values = values[np.isfinite(values)]

    def shown(value: float) -> str:
        if column.dtype.kind == "M":
            return str(np.datetime64(int(value // 1), "D"))
        return f"{value:g}"

    for extreme in (values.min(initial=np.inf), values.max(initial=-np.inf)):
        rest = values[values != extreme]
        if rest.size < 9:
            return None
        low = rest.min()
        high = rest.max()
        if max(low - extreme, extreme - high) > 5 * (high - low) and np.unique(rest).size >= 9:
            return (
                f"Check the value {shown(extreme)} in {column.name}: all others lie between "
                f"{shown(low)} and {shown(high)}, so it can decide every result here. If "
                "it marks a gap, give it to `missing`."
            )
    return None
