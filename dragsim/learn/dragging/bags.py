"""Draw bags from the weighted empirical distribution (eq. 12), and fit a member on each."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dragsim.arrays import Floats, Indices, Targets
from dragsim.data.frames import Rows, take
from dragsim.learn.blending.procedure import Blend
from dragsim.learn.models.protocols import Estimator
from dragsim.learn.models.splits import Split, validation_splits
from dragsim.learn.models.wrapping import random_states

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
        self._splits = _own_splits(learner, X, y, seed)

    def fit(self, seeds: list[int]) -> list[Estimator]:
        """Return a fitted member for each seed."""
        return [self._member(seed) for seed in seeds]

    def _member(self, seed: int) -> Any:
        bag = draw_bag(self._weights, self._size, seed)
        options = {}
        if self._by_counts:
            bag, options["sample_weight"] = np.unique(bag, return_counts=True)
        X = take(self._X, bag)
        y = self._y[bag]
        if self._classes and (y == y[0]).all():  # many classifiers refuse a single class
            return DummyClassifier().fit(X, y)
        settings: dict[str, Any] = {key: seed + i for i, key in enumerate(self._seed_keys)}
        settings |= {key: self._in_bag(splits, bag) for key, splits in self._splits.items()}
        member = clone(self._learner)
        if settings:
            member.set_params(**settings)
        member.fit(X, y, **options)
        return member

    def _in_bag(self, splits: list[Split], bag: Indices) -> list[Split]:
        """Put every copy of a row on the side where the row itself is."""
        least_distinct = 2 if self._classes else 1
        usable = []
        for split in splits:
            train, test = (np.flatnonzero(np.isin(bag, side)) for side in split)
            if test.size and np.unique(self._y[bag[train]]).size >= least_distinct:
                usable.append((train, test))
        everything = np.arange(bag.size)
        return usable or [(everything, everything)]  # too few distinct rows to hold any out


def _counts_equal_copies(learner: Estimator) -> bool:
    """Tell a plain tree, which grows alike, but a third faster, from distinct rows and counts."""
    return (
        type(learner) in (DecisionTreeRegressor, DecisionTreeClassifier)
        and (learner.min_samples_split, learner.min_samples_leaf) == (2, 1)
        and type(learner.min_samples_leaf) is int
        and learner.class_weight is None
        and learner.criterion != "absolute_error"
    )


def _own_splits(learner: Estimator, X: Rows, y: Targets, seed: int) -> dict[str, list[Split]]:
    """Split the original rows for each part of a learner that validates itself, by parameter.

    Left alone it would split the bag, and validate on copies of its training rows. A part inside
    another such part sees only some of the bag, so it cannot be given positions.
    """
    parts = {"": learner, **{f"{name}__": part for name, part in learner.get_params().items()}}
    found: dict[str, list[Split]] = {}
    for prefix, part in sorted(parts.items()):  # a part comes before those inside it
        name = "validation" if isinstance(part, Blend) else "cv"
        if prefix + name + "__" not in parts or isinstance(rule := getattr(part, name), str):
            continue
        if not any(prefix.startswith(key[: key.rfind("_") + 1]) for key in found):
            found[prefix + name] = validation_splits(
                rule, X, y, None, seed, classes=is_classifier(part)
            )
    return found
