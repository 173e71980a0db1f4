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
from dragsim.estimators.models import kernels
from dragsim.estimators.models.glm import sums_by
from dragsim.estimators.models.isolation import isolated
from dragsim.inference.sampling.sampled import IF_A_RANDOM_PART, OPTIONS, Sampled
from dragsim.inference.sampling.sampling import Sampling
from dragsim.report.view import Caveat
from dragsim.runtime.errors import InputValueError, warn

_LEVEL = 0.01
_REFUSED_BELOW = 1e-4
_EMPTY_ROWS_REFUSED_BELOW = 1e-3  # they are few, and are seldom left empty at random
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

    @property
    def where(self) -> str:
        """That column, for a sentence."""
        return f", most of all in {self.column}" if self.column else ""

    @property
    def warning(self) -> str:
        """What a result says if a shift was detected."""
        return Caveat(
            f"Warning: the two samples differ more than that allows (p = {self.p_value:.2g})"
            f"{self.where}. Unless that is chance, neither set of intervals holds."
        )


def checked_shift(rows: Sampled, rng: np.random.Generator) -> Shift:
    """Test the labels that `choose` did not draw, and refuse those that are plainly not random.

    Without any such labels or any columns, the p-value is NaN.
    """
    is_assumed = "random" in rows.data.assumed
    shift = _of_some_rows(rows, rows.undrawn, rng, _LEVEL if is_assumed else _REFUSED_BELOW)
    if is_assumed:
        return shift
    if shift.p_value < _REFUSED_BELOW:
        raise InputValueError(
            None,
            f"the labelled and unlabelled rows differ{shift.where} (p < {_REFUSED_BELOW:g}), so no "
            f"interval would hold. If they were drawn by a design, give it in {OPTIONS}. If you "
            'know that the labelled rows are a random sample, give `assume="random"`.',
        )
    empty = _of_some_rows(rows, rows.marked, rng, _EMPTY_ROWS_REFUSED_BELOW)
    if empty.p_value < _EMPTY_ROWS_REFUSED_BELOW:
        raise InputValueError(
            None,
            f"the marked rows that were left empty differ from the filled ones{empty.where} (p < "
            f"{_EMPTY_ROWS_REFUSED_BELOW:g}), so no interval would hold. Fill them in; or, if you "
            'know that they are a random part, give `assume="random"`.',
        )
    for note in rows.notes:
        if note.endswith(IF_A_RANDOM_PART):
            warn(note)
    return shift


def _of_some_rows(
    rows: Sampled, part: tuple[Indices, Sampling] | None, rng: np.random.Generator, down_to: float
) -> Shift:
    if part is None or not rows.data.coding.columns:
        return Shift(np.nan, False, None)
    places, sampling = part
    X, U = rows.data.X.to_numpy(), rows.data.X_unlabeled.to_numpy()
    if sampling is not rows.sampling:
        X, U = np.split(np.vstack([X, U])[places], sampling.sizes[:1])
    with isolated():
        return compare_samples(X, U, list(rows.data.X.columns), sampling, rng, down_to)


def compare_samples(
    X: Floats,
    U: Floats,
    names: Sequence[str],
    sampling: Sampling,
    rng: np.random.Generator,
    down_to: float = _LEVEL,
) -> Shift:
    """Test each column's ranks for location and spread, and the rows as a whole by a kernel.

    While no permutation reaches a statistic, more are drawn, until p is below `down_to`.
    """
    rows, is_labeled, blocks, log_odds = _compared_units(X, U, sampling, rng)
    ranks = _z_scores(pd.DataFrame(rows).rank().to_numpy())
    single = np.hstack([ranks, _z_scores(ranks**2)])
    centres = ranks[rng.permutation(len(ranks))[:_LANDMARKS]]
    bandwidth = kernels.median_distance(centres, centres) / 2
    joint = _z_scores(kernels.gaussian(ranks, centres, bandwidth))
    edges = [0, *(np.flatnonzero(np.diff(blocks)) + 1), len(blocks)]
    slices = list(itertools.starmap(slice, itertools.pairwise(edges)))
    variances = np.empty(len(blocks))  # of whether a unit has a label
    for block in slices:
        for values in (single, joint, log_odds):
            values[block] -= values[block].mean(axis=0)
        variances[block] = is_labeled[block].var()
    # The odds still differ a little within a block. What follows them is no shift.
    pull = variances * log_odds
    if pull @ log_odds > 1e-12:
        for values in (single, joint):
            values -= np.outer(log_odds, pull @ values / (pull @ log_odds))

    # Row 0 marks the units that are labelled, and every other row as many in each block at random.
    labeled = np.tile(is_labeled, (_PERMUTATIONS + 1, 1))
    as_large = np.ones(2)  # the samples that reach each statistic, among them the real one
    count = 1
    while count == 1 or (as_large.min() == 1 and 2 / count >= down_to):
        for block in slices:
            rng.permuted(labeled[1:, block], axis=1, out=labeled[1:, block])
        by_column = np.abs(labeled @ single)
        by_kernel = np.sum((labeled @ joint) ** 2, axis=1)
        as_large += _count_as_large(by_column.max(axis=1)), _count_as_large(by_kernel)
        count += _PERMUTATIONS

    # Bonferroni, for the two statistics and for the chances.
    p_columns, p_kernel = 2 * (as_large / count)
    p_value = float(min(1.0, p_columns, p_kernel, _labels_fit_chances(sampling) / _CHANCES_SHARE))
    column = names[int(by_column[0].argmax()) % len(names)] if p_columns < _LEVEL else None
    return Shift(p_value, p_value < _LEVEL, column)


def _compared_units(
    X: Floats, U: Floats, sampling: Sampling, rng: np.random.Generator
) -> tuple[Floats, Mask, Indices, Floats]:
    """Return some rows or clusters' mean rows, which are labelled, their blocks and log odds.

    A block's units have the same odds of a label, as given and as scaled to the labels' number.
    """
    chances = np.column_stack([sampling.scaled_chances, sampling.chances[sampling.rows]]).clip(
        1e-12, 1 - 1e-12
    )
    strata = np.zeros(len(chances), int) if sampling.strata is None else sampling.strata
    if _labels_came_by_cluster(sampling, chances[:, 0]):
        sizes = np.bincount(sampling.units)
        means = sums_by(sampling.units, np.vstack([X, U]), len(sizes)) / sizes[:, None]
        X, U = means[sampling.seen], means[~sampling.seen]  # labelled clusters are numbered first
        chances = sums_by(sampling.units, chances, len(sizes)) / sizes[:, None]
        strata = strata[np.unique(sampling.units, return_index=True)[1]]

    ours = rng.permutation(len(X))[:_MOST_ROWS]
    theirs = rng.permutation(len(U))[:_MOST_ROWS]
    chosen = np.concatenate([ours, len(X) + theirs])
    log_odds = np.log(chances[chosen] / (1 - chances[chosen]))
    bins = np.round((log_odds - log_odds[0]) / _SAME_ODDS)
    _, blocks = np.unique(np.column_stack([strata[chosen], bins]), axis=0, return_inverse=True)
    order = np.argsort(blocks, kind="stable")
    rows = np.vstack([X[ours], U[theirs]])
    return rows[order], (chosen < len(X))[order], blocks[order], log_odds[order, 1]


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
    # The rows with the least chances may have no label, so their part comes from all rows.
    expected = np.sum(
        (sampling.pooled_weights * (ranks - pooled)[:, 0]) ** 2 * (1 / sampling.chances - 1)
    )
    se = max(np.linalg.norm(d), np.sqrt(expected))
    return float(2 * ndtr(-abs(ours - pooled)[0] / (se + 1e-9)))


def _count_as_large(statistics: Floats) -> int:
    """Count the later statistics that reach the first one, up to rounding."""
    return int(np.sum(statistics[1:] >= statistics[0] * (1 - 1e-9) - 1e-9))


def _z_scores(values: Floats) -> Floats:
    """Standardise each column; a constant one becomes 0."""
    sd = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(sd > 1e-9, sd, np.inf))
