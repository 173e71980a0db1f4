"""Make a user's columns numeric, and notice what would mislead an assessment."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dragsim.data.encoding import MAX_CATEGORIES, as_numbers
from dragsim.data.frames import check_dense
from dragsim.report.words import listed
from dragsim.runtime.errors import InputValueError

MAX_COLUMNS = 2000  # after categories have become indicators
Mask = NDArray[np.bool_]


def as_table(features: pd.DataFrame, labeled: Mask) -> tuple[pd.DataFrame, list[Any], list[str]]:
    """Return the numeric table, the columns that it uses, and notes."""
    columns: dict[str, Any] = {}
    used, constant, filled, coded = [], [], [], []
    for name, column in features.items():
        values = as_numbers(column)
        seen = column[labeled] if values is None else pd.Series(values[labeled]).dropna()
        if seen.nunique(dropna=False) < 2:
            constant.append(str(name))
            continue
        used.append(name)
        if values is None:
            indicators, remark = _indicators(str(name), column, labeled)
            columns |= indicators
            coded.append(remark)
            continue
        if np.isinf(values).any():
            raise InputValueError(None, f"column {name!r} contains infinity")
        if column.dtype.kind == "M":
            coded.append(f"{name} as days since 1970")
        if (gaps := np.isnan(values)).any():
            filled.append(f"{name} ({gaps.sum():,})")
        columns[str(name)] = np.where(gaps, np.nanmean(values[labeled]), values)
    if not columns:
        raise InputValueError(None, "no column varies among the labelled rows")
    if len(columns) > MAX_COLUMNS:
        raise InputValueError(
            None, f"there are {len(columns):,} columns, above the limit of {MAX_COLUMNS:,}"
        )
    check_dense(len(features), len(columns), "the table")
    remarks = {
        "Dropped as constant among the labelled rows": constant,
        "Filled gaps with the labelled rows' mean": filled,
        "Coded": coded,
    }
    notes = [f"{what}: {listed(names, 30)}." for what, names in remarks.items() if names]
    return pd.DataFrame(columns, dtype=np.float64), used, notes


def _indicators(name: str, column: "pd.Series[Any]", labeled: Mask) -> tuple[dict[str, Any], str]:
    """Return an indicator for each category but the first that has labels.

    All rows choose the categories. If the labelled ones did, the samples would seem to differ.
    """
    labels = column.astype("string").fillna("(missing)")
    counts, present = labels.value_counts().sort_index(), set(labels[labeled])
    common = counts.nlargest(MAX_CATEGORIES).index
    baseline, *others = sorted(common, key=lambda c: (c not in present, c == "(missing)", c))
    remark = f"{name} as {len(common)} categories against {baseline!r}"
    if lone := [repr(label) for label in common if counts[label] == 1]:
        remark += f" (in one row only: {listed(lone, 3)})"
    if len(counts) > len(common):
        remark += f" ({len(counts) - len(common):,} rarer ones count as {baseline!r})"
    return {f"{name}={other}": (labels == other).to_numpy(dtype=bool) for other in others}, remark


def copies_of(X: pd.DataFrame, U: pd.DataFrame) -> Mask:
    """Mark one copy of each labelled row, if far more of them recur in `U` than its own rows do."""
    ours, theirs = (pd.util.hash_pandas_object(rows, index=False) for rows in (X, U))
    wanted = theirs.map(ours.value_counts()).fillna(0)
    copies = (theirs.groupby(theirs).cumcount() < wanted).to_numpy()
    chance = theirs.duplicated(keep=False).mean()
    allowed = chance + max(0.1, 4 * np.sqrt(chance * (1 / len(X) + 2 / len(U))))
    return copies & bool(copies.sum() > max(4, allowed * len(X)))


def wild_value(column: "pd.Series[Any]") -> str | None:
    """Point out a value far beyond all others, such as a total or a code for a gap."""
    values = as_numbers(column)
    if values is None or column.dtype.kind == "M":
        return None
    distinct = np.unique(values[np.isfinite(values)])
    if distinct.size < 10:
        return None
    for extreme, rest in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
        if np.abs(rest - extreme).min() > 5 * np.ptp(rest):
            return (
                f"Check the value {extreme:g} in {column.name}: all others lie between {rest[0]:g} "
                f"and {rest[-1]:g}, so it can decide every result here. If it marks a gap, give it "
                "to `missing`."
            )
    return None
