"""Do the labelled and the unlabelled rows come from one distribution? A permutation test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dragsim.learn import gaussian
from dragsim.runtime.checks import Floats

_LEVEL = 0.01
_PERMUTATIONS = 999
_MOST_ROWS = 3000  # of each sample
_LANDMARKS = 60


@dataclass(frozen=True)
class Shift:
    """The test's p-value, whether it is below 1%, and the column that differs most by itself."""

    p_value: float
    detected: bool
    column: str | None


def compare_samples(X: Floats, U: Floats, names: Sequence[str], rng: np.random.Generator) -> Shift:
    """Test each column's ranks for location and spread, and the rows as a whole by a kernel."""
    X, U = (rows[rng.permutation(len(rows))[:_MOST_ROWS]] for rows in (X, U))
    ranks = _standardised(pd.DataFrame(np.vstack([X, U])).rank().to_numpy())
    single = np.hstack([ranks, _standardised(ranks**2)])
    centres = ranks[rng.permutation(len(ranks))[:_LANDMARKS]]
    bandwidth = gaussian.median_distance(centres, centres) / 2
    joint = _standardised(gaussian.kernel(ranks, centres, bandwidth))

    memberships = np.tile(np.arange(len(ranks)) < len(X), (_PERMUTATIONS + 1, 1))
    rng.permuted(memberships[1:], axis=1, out=memberships[1:])
    by_column, by_kernel = np.abs(memberships @ single), np.sum((memberships @ joint) ** 2, axis=1)
    p_values = [
        np.mean(values >= values[0] * (1 - 1e-9)) for values in (by_column.max(axis=1), by_kernel)
    ]
    p_value = float(min(1, 2 * min(p_values)))  # Bonferroni, for the two statistics
    column = names[int(by_column[0].argmax()) % len(names)] if 2 * p_values[0] < _LEVEL else None
    return Shift(p_value, p_value < _LEVEL, column)


def _standardised(values: Floats) -> Floats:
    sd = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(sd > 1e-9, sd, np.inf))
