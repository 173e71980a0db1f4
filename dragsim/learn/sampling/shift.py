"""Test whether the labelled and the unlabelled rows differ more than their design allows.

Labels are shuffled among units that had the same chance of getting one.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import rankdata

from dragsim.arrays import Floats, Indices, Mask
from dragsim.learn.models import kernels
from dragsim.learn.models.glm import sums_by
from dragsim.learn.sampling.sampled import Sampled
from dragsim.learn.sampling.sampling import Sampling

_LEVEL = 0.01
_PERMUTATIONS = 999
_MOST_ROWS = 3000  # of each sample
_LANDMARKS = 60
_SAME_ODDS = 0.05  # log odds of a label that differ by less count as the same
_CHANCES_SHARE = 0.1  # of the level, for the test of the chances themselves


@dataclass(frozen=True)
class Shift:
    """The test's p-value, whether it is below 1%, and the column that differs most by itself."""

    p_value: float
    detected: bool
    column: str | None


def shift_of(rows: Sampled, rng: np.random.Generator) -> Shift:
    """Test the labels that `choose` did not draw. Without any, the p-value is NaN."""
    if rows.undrawn is None:
        return Shift(np.nan, False, None)
    places, sampling = rows.undrawn
    X, U = rows.data.X.to_numpy(), rows.data.X_unlabeled.to_numpy()
    if sampling is not rows.sampling:
        X, U = np.split(np.vstack([X, U])[places], sampling.sizes[:1])
    return compare_samples(X, U, list(rows.data.X.columns), sampling, rng)


def compare_samples(
    X: Floats, U: Floats, names: Sequence[str], sampling: Sampling, rng: np.random.Generator
) -> Shift:
    """Test each column's ranks for location and spread, and the rows as a whole by a kernel."""
    rows, is_labeled, blocks = _compared_units(X, U, sampling, rng)
    ranks = _z_scores(pd.DataFrame(rows).rank().to_numpy())
    single = np.hstack([ranks, _z_scores(ranks**2)])
    centres = ranks[rng.permutation(len(ranks))[:_LANDMARKS]]
    bandwidth = kernels.median_distance(centres, centres) / 2
    joint = _z_scores(kernels.gaussian(ranks, centres, bandwidth))

    # Row 0 marks the units that are labelled, and every other row as many in each block at random.
    labeled = np.tile(is_labeled, (_PERMUTATIONS + 1, 1))
    edges = [0, *(np.flatnonzero(np.diff(blocks)) + 1), len(blocks)]
    for block in itertools.starmap(slice, itertools.pairwise(edges)):
        rng.permuted(labeled[1:, block], axis=1, out=labeled[1:, block])
        single[block] -= single[block].mean(axis=0)
        joint[block] -= joint[block].mean(axis=0)
    by_column = np.abs(labeled @ single)
    by_kernel = np.sum((labeled @ joint) ** 2, axis=1)

    # Bonferroni, for the two statistics and for the chances.
    p_columns = 2 * _share_as_large(by_column.max(axis=1))
    p_chances = _labels_fit_chances(sampling) / _CHANCES_SHARE
    p_value = min(1.0, p_columns, 2 * _share_as_large(by_kernel), p_chances)
    column = names[int(by_column[0].argmax()) % len(names)] if p_columns < _LEVEL else None
    return Shift(p_value, p_value < _LEVEL, column)


def _compared_units(
    X: Floats, U: Floats, sampling: Sampling, rng: np.random.Generator
) -> tuple[Floats, Mask, Indices]:
    """Return some rows or clusters' mean rows, which are labelled, and their blocks, in order."""
    chances = sampling.scaled_chances.clip(1e-12, 1 - 1e-12)
    strata = np.zeros(len(chances), int) if sampling.strata is None else sampling.strata
    if _labels_came_by_cluster(sampling, chances):
        sizes = np.bincount(sampling.units)
        means = sums_by(sampling.units, np.vstack([X, U]), len(sizes)) / sizes[:, None]
        X, U = means[sampling.seen], means[~sampling.seen]  # labelled clusters are numbered first
        chances = np.bincount(sampling.units, chances) / sizes
        strata = strata[np.unique(sampling.units, return_index=True)[1]]

    ours = rng.permutation(len(X))[:_MOST_ROWS]
    theirs = rng.permutation(len(U))[:_MOST_ROWS]
    chosen = np.concatenate([ours, len(X) + theirs])
    log_odds = np.log(chances[chosen] / (1 - chances[chosen]))
    bins = np.round((log_odds - log_odds[0]) / _SAME_ODDS)
    _, blocks = np.unique(strata[chosen] * (np.ptp(bins) + 1) + bins, return_inverse=True)
    order = np.argsort(blocks, kind="stable")
    return np.vstack([X[ours], U[theirs]])[order], (chosen < len(X))[order], blocks[order]


def _labels_came_by_cluster(sampling: Sampling, chances: Floats) -> bool:
    """Tell whole clusters with labels, or clearly fewer than labelling row by row would reach."""
    if sampling.clusters is None or sampling.seen.all():
        return False
    expected = np.sum(1 - np.exp(np.bincount(sampling.clusters, np.log1p(-chances))))
    return bool(sampling.has_whole_units or sampling.seen.sum() < 0.8 * expected)


def _labels_fit_chances(sampling: Sampling) -> float:
    """Return the p-value that the weighted labelled rows have the mean rank of π that all have."""
    if np.ptp(sampling.chances) == 0:
        return 1.0
    n, _ = sampling.sizes
    ranks = rankdata(sampling.chances)[:, None] / len(sampling.chances)
    ours = sampling.weights @ ranks[:n]
    pooled = sampling.pooled_weights @ ranks
    d = sampling.totals(sampling.weights[:, None] * (ranks[:n] - pooled))
    d -= sampling.pooled_totals(sampling.pooled_weights[:, None] * (ranks - pooled))
    return float(2 * ndtr(-abs(ours - pooled)[0] / (np.linalg.norm(d) + 1e-9)))


def _share_as_large(statistics: Floats) -> float:
    """Return the share of the statistics that reach the first one, up to rounding."""
    return float(np.mean(statistics >= statistics[0] * (1 - 1e-9) - 1e-9))


def _z_scores(values: Floats) -> Floats:
    """Standardise each column; a constant one becomes 0."""
    sd = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(sd > 1e-9, sd, np.inf))
