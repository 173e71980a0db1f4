"""How the rows were drawn: each row's weight, the folds, and the units of the variance.

Arrays have the n labelled rows first. A unit is a cluster, or without clusters a row. Units are
independent, so an estimate's variance is the sum of the squares of their influences on it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dragsim.arrays import Floats, Indices, Mask
from dragsim.estimators.models.glm import sums_by
from dragsim.estimators.models.splits import dealt_folds


@dataclass(frozen=True, eq=False)
class Sampling:
    """The design of all rows, and the rows among them that an estimate is about."""

    survey_weights: Floats  # w
    chances: Floats  # π, each row's chance of a label
    stands_for: Floats  # 1/π for each labelled row; in a stratum they sum to its rows
    rows: Indices  # those that the estimate is about
    clusters: Indices | None = None  # numbered from 0, as the strata are
    strata: Indices | None = None
    may_correct: bool = True  # not if unlabelled rows were deleted, or no column predicts

    @classmethod
    def simple(cls, n: int, N: int) -> "Sampling":
        """Return a simple random sample of n labelled and N unlabelled rows."""
        share = n / (n + N)
        return cls(np.ones(n + N), np.full(n + N, share), np.full(n, 1 / share), np.arange(n + N))

    def only(self, wanted: Mask) -> "Sampling":
        """Return the same design, for an estimate about some of these rows."""
        return replace(self, rows=self.rows[wanted])

    def with_rows_of(self, other: "Sampling") -> "Sampling":
        """Return the same design, for an estimate about the rows of both."""
        return replace(self, rows=np.union1d(self.rows, other.rows))

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of labelled and of unlabelled rows in the whole sample."""
        return len(self.stands_for), len(self.chances) - len(self.stands_for)

    @cached_property
    def labeled_rows(self) -> Indices:
        """The labelled ones among `rows`."""
        return self.rows[self.rows < len(self.stands_for)]

    # Weights

    @cached_property
    def weights(self) -> Floats:
        """Each labelled row's share w/π in a fit to the labelled rows. They sum to 1."""
        weights = self.survey_weights[self.labeled_rows] * self.stands_for[self.labeled_rows]
        return np.asarray(weights / weights.sum())

    @cached_property
    def pooled_weights(self) -> Floats:
        """Each row's share w in a fit to all rows. They sum to 1."""
        weights = self.survey_weights[self.rows]
        return np.asarray(weights / weights.sum())

    @cached_property
    def scaled_chances(self) -> Floats:
        """Each row's π, scaled so that the labelled rows stand for just as much as all rows."""
        labeled = self.survey_weights[self.labeled_rows] @ self.stands_for[self.labeled_rows]
        return np.asarray(self.chances[self.rows] * labeled / self.survey_weights[self.rows].sum())

    # Units

    @cached_property
    def units(self) -> Indices:
        """The unit of each row in the whole sample."""
        return np.arange(len(self.chances)) if self.clusters is None else self.clusters

    def clusters_of(self, rows: Indices) -> Indices | None:
        """Return these rows' clusters, if there are clusters."""
        return None if self.clusters is None else self.clusters[rows]

    @cached_property
    def unit_weights(self) -> Floats:
        """Each unit's share in a fit to the labelled rows."""
        return self._by_unit(self.weights, self.labeled_rows)

    def unit_means(self, values: Floats) -> Floats:
        """Return the weighted mean of each unit's labelled values, and 0 if it has none."""
        totals = self._by_unit(self.weights * values, self.labeled_rows)
        return np.asarray(totals / np.where(self.seen, self.unit_weights, 1))

    @property
    def seen(self) -> Mask:
        """Which units have a labelled row."""
        return self.unit_weights > 0

    @property
    def has_whole_units(self) -> bool:
        """Whether each unit has labels in all of its rows, or in none."""
        return not self.seen[self.units[len(self.stands_for) :]].any()

    def folds(self, rng: np.random.Generator, count: int) -> Indices:
        """Return the fold of each row in the whole sample. A cluster stays in one fold.

        A model that had seen a row's cluster would know its effect, and promise too much.
        """
        n, N = self.sizes
        labeled_units = np.unique(self.units[:n])
        fold_of_unit = np.full(self.units.max() + 1, -1)
        dealt = dealt_folds(labeled_units, rng, count, classes=False)
        for fold, (_, held_out) in enumerate(dealt):
            fold_of_unit[labeled_units[held_out]] = fold
        folds = fold_of_unit[self.units]
        folds[n:] = np.where(folds[n:] < 0, np.arange(N) % len(dealt), folds[n:])
        return folds

    # The variance

    def by_cluster(self, values: Floats) -> Floats | None:
        """Sum the labelled rows' values in each cluster that has any, if there are clusters."""
        return (
            None if self.clusters is None else self._by_unit(values, self.labeled_rows)[self.seen]
        )

    def pooled_totals(self, influences: Floats) -> Floats:
        """Return each unit's influence on a fit to all rows, from its rows' influences."""
        return self._by_unit(influences, self.rows)

    def totals(self, influences: Floats) -> Floats:
        """Return each unit's influence on a fit to the labelled rows, from their influences a.

        In a stratum of M rows, let ā = Σa/M. A labelled row then has a − ā/π, and every row has
        ā. This is two-phase sampling: the stratum's size is known as well as all rows tell it.
        """
        if self.strata is None:
            return self._by_unit(influences, self.labeled_rows)
        n = len(self.stands_for)
        own = np.zeros((n, influences.shape[1]))
        own[self.labeled_rows] = influences
        strata = self.strata[:n]
        sizes = np.bincount(self.strata)
        means = sums_by(strata, own, len(sizes)) / sizes[:, None]

        # Centring takes one of a stratum's G labelled units. If G is 1, it would leave nothing.
        G = self.labeled_units_by_stratum
        means[G == 1] = 0
        restored = np.sqrt(G / np.maximum(G - 1, 1))
        by_row = means[self.strata]
        by_row[:n] += (own - self.stands_for[:, None] * by_row[:n]) * restored[strata, None]
        return self._by_unit(by_row, np.arange(len(by_row)))

    @cached_property
    def labeled_units_by_stratum(self) -> Indices:
        """The number of units with a labelled row in each stratum."""
        n = len(self.stands_for)
        strata = np.zeros(n, int) if self.strata is None else self.strata[:n]
        return np.bincount(np.unique(np.column_stack([strata, self.units[:n]]), axis=0)[:, 0])

    def df_over_strata(self, influences: Floats) -> Floats:
        """Return Satterthwaite's (Σv)²/Σ(v²/(G − 1)) for the units' influences on each quantity.

        A stratum has G labelled units, whose squared influences sum to v.
        """
        if self.strata is None:
            return np.full(influences.shape[1], np.inf)
        units, first_rows = np.unique(self.units[self.labeled_rows], return_index=True)
        strata = self.strata[self.labeled_rows[first_rows]]
        df = np.maximum(self.labeled_units_by_stratum - 1, 1)
        v = sums_by(strata, influences[units] ** 2, len(df))
        shares = v / (np.sum(influences**2, axis=0) + 1e-300)
        return np.asarray(1 / (np.sum(shares**2 / df[:, None], axis=0) + 1e-300))

    def about_strata(self, values: Floats) -> Floats:
        """Return the labelled rows' values less their stratum's mean; without strata, the mean."""
        if self.strata is None:
            return np.asarray(values - self.weights @ values)
        _, strata = np.unique(self.strata[self.labeled_rows], return_inverse=True)
        means = np.bincount(strata, self.weights * values) / np.bincount(strata, self.weights)
        return np.asarray(values - means[strata])

    def _by_unit(self, values: Floats, rows: Indices) -> Floats:
        return sums_by(self.units[rows], values, int(self.units.max()) + 1)
