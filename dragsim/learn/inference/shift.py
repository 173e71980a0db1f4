"""Do the labelled and the unlabelled rows come from one distribution? A permutation test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dragsim.arrays import Floats
from dragsim.learn.models import kernels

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
    X = X[rng.permutation(len(X))[:_MOST_ROWS]]
    U = U[rng.permutation(len(U))[:_MOST_ROWS]]
    ranks = _z_scores(pd.DataFrame(np.vstack([X, U])).rank().to_numpy())
    single = np.hstack([ranks, _z_scores(ranks**2)])
    centres = ranks[rng.permutation(len(ranks))[:_LANDMARKS]]
    bandwidth = kernels.median_distance(centres, centres) / 2
    joint = _z_scores(kernels.gaussian(ranks, centres, bandwidth))

    # Row 0 marks the rows that are labelled, and every other row a random set of as many.
    labeled = np.tile(np.arange(len(ranks)) < len(X), (_PERMUTATIONS + 1, 1))
    rng.permuted(labeled[1:], axis=1, out=labeled[1:])
    by_column = np.abs(labeled @ single)
    by_kernel = np.sum((labeled @ joint) ** 2, axis=1)

    # Bonferroni, for the two statistics.
    p_columns = 2 * _share_as_large(by_column.max(axis=1))
    p_value = min(1.0, p_columns, 2 * _share_as_large(by_kernel))
    column = names[int(by_column[0].argmax()) % len(names)] if p_columns < _LEVEL else None
    return Shift(p_value, p_value < _LEVEL, column)


def _share_as_large(statistics: Floats) -> float:
    """Return the share of the statistics that reach the first one, up to rounding."""
    return float(np.mean(statistics >= statistics[0] * (1 - 1e-9)))


def _z_scores(values: Floats) -> Floats:
    """Standardise each column; a constant one becomes 0."""
    sd = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(sd > 1e-9, sd, np.inf))
