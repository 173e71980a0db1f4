"""Draw bags from the weighted empirical distribution (eq. 12), and fit a member on each."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dragsim.arrays import Floats, Indices, Targets
from dragsim.data.frames import Rows, take
from dragsim.estimators.models.copies import Resampled
from dragsim.estimators.models.protocols import Estimator
from dragsim.estimators.models.wrapping import random_states
from dragsim.runtime.errors import InputValueError

_LARGE_BAG = 500


def draw_bag(weights: Floats, size: int, seed: int) -> Indices:
    """Draw rows with probability weights/n, for weights of mean 1.

    A uniform draw is kept with probability min(w, 1), and is otherwise replaced by a row chosen
    by its weight above 1. With one seed, dragging and bagging thus share all the rows that they
    can, and a comparison of the two carries the least noise.
    """
    rng = np.random.default_rng(seed)
    rows = rng.integers(weights.size, size=size)
    excess = np.maximum(weights - 1, 0)
    if excess.any():
        replaced = np.flatnonzero(rng.random(size) >= weights[rows])
        rows[replaced] = rng.choice(weights.size, replaced.size, p=excess / excess.sum())
    return rows


@dataclass(frozen=True)
class Member:
    """A fitted member, and whether it had to do with its bag's distinct rows."""

    model: Estimator
    without_copies: bool = False


class BagFitter:
    """Fits copies of one learner on bags of one data set."""

    def __init__(
        self,
        learner: Estimator,
        X: Rows,
        y: Targets,
        weights: Floats,
        size: int,
        *,
        classes: bool,
        seed: int,
    ) -> None:
        self._learner = learner
        self._X = X
        self._y = y
        self._weights = weights
        self._size = size
        self._classes = classes
        self._seed_keys = list(random_states(learner))
        self._by_counts = size >= _LARGE_BAG and _counts_equal_copies(learner)
        self._resampled = Resampled(learner, X, y, seed)

    def fit(self, seeds: list[int]) -> list[Member]:
        """Return a member for each seed."""
        return [self._member(seed) for seed in seeds]

    def _member(self, seed: int) -> Member:
        bag = draw_bag(self._weights, self._size, seed)
        y = self._y[bag]
        if self._classes and (y == y[0]).all():  # many classifiers refuse a single class
            return Member(DummyClassifier().fit(take(self._X, bag), y))
        seeds = {key: seed + i for i, key in enumerate(self._seed_keys)}
        if self._by_counts:
            rows, counts = np.unique(bag, return_counts=True)
            tree = clone(self._learner).set_params(**seeds)
            return Member(tree.fit(take(self._X, rows), self._y[rows], sample_weight=counts))
        try:
            return Member(*self._resampled.fit(bag, seeds))
        except ValueError as error:
            raise InputValueError("estimator", self._failure(bag, error)) from error

    def _failure(self, bag: Indices, error: Exception) -> str:
        distinct = np.unique(bag)
        holds = f"{distinct.size:,} of the {len(self._y):,} rows"
        if self._classes:
            labels, counts = np.unique(self._y[distinct], return_counts=True)
            holds += f", and {counts.min():,} of the class {labels.tolist()[counts.argmin()]!r}"
        return f"estimator failed on a bag that holds {holds}: {error}"


def _counts_equal_copies(learner: Estimator) -> bool:
    """Tell a plain tree, which grows alike, but a third faster, from distinct rows and counts."""
    return (
        type(learner) in (DecisionTreeRegressor, DecisionTreeClassifier)
        and (learner.min_samples_split, learner.min_samples_leaf) == (2, 1)
        and type(learner.min_samples_leaf) is int
        and learner.class_weight is None
        and learner.criterion != "absolute_error"
    )
