"""Notice what would mislead an analysis: rows given twice, and wild values."""

from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Mask
from dragsim.data.frames import as_numbers


def copies_of(X: pd.DataFrame, U: pd.DataFrame) -> Mask:
    """Mark one copy of each labelled row, if far more of them recur in `U` than its own rows do."""
    ours = pd.util.hash_pandas_object(X, index=False)
    theirs = pd.util.hash_pandas_object(U, index=False)
    candidates = theirs[theirs.isin(ours)]
    earlier_copies = candidates.groupby(candidates).cumcount()
    copies = np.zeros(len(U), dtype=bool)
    copies[candidates.index] = earlier_copies < candidates.map(ours.value_counts())

    # Coarse columns repeat rows by chance, about as often as `U` repeats its own.
    chance = theirs.duplicated(keep=False).mean()
    allowed = chance + max(0.1, 4 * np.sqrt(chance * (1 / len(X) + 2 / len(U))))
    return copies if copies.sum() > max(4, allowed * len(X)) else np.zeros_like(copies)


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
