"""Draw bags from the weighted empirical distribution (eq. 12), and fit a member on each."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dragsim.learn import holdout
from dragsim.learn.blend_base import Blend
from dragsim.learn.members import parameters_named
from dragsim.learn.samples import Indices, Rows, Splits, take
from dragsim.runtime.checks import Floats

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
        self, learner: Any, X: Rows, y: Any, weights: Floats, size: int, *, classes: bool, seed: int
    ) -> None:
        self.learner, self.X, self.y, self.weights, self.size = learner, X, y, weights, size
        self.classes = classes
        self.seed_keys = list(parameters_named(learner, "random_state"))
        self.by_counts = size >= _LARGE_BAG and _counts_equal_copies(learner)
        self.splits = _own_splits(learner, X, y, seed)

    def fit(self, seeds: list[int]) -> list[Any]:
        """Return a fitted member for each seed."""
        return [self._member(seed) for seed in seeds]

    def _member(self, seed: int) -> Any:
        bag = draw_bag(self.weights, self.size, seed)
        counts = {}
        if self.by_counts:
            bag, counts["sample_weight"] = np.unique(bag, return_counts=True)
        X, y = take(self.X, bag), self.y[bag]
        if self.classes and (y == y[0]).all():  # many classifiers refuse a single class
            return DummyClassifier().fit(X, y)
        settings: dict[str, Any] = {key: seed + i for i, key in enumerate(self.seed_keys)}
        settings |= {key: self._in_bag(splits, bag) for key, splits in self.splits.items()}
        member = clone(self.learner)
        if settings:
            member.set_params(**settings)
        member.fit(X, y, **counts)
        return member

    def _in_bag(self, splits: Splits, bag: Indices) -> Splits:
        """Put every copy of a row on the side where the row itself is."""
        usable = []
        for split in splits:
            train, test = (np.flatnonzero(np.isin(bag, side)) for side in split)
            if test.size and np.unique(self.y[bag[train]]).size > self.classes:
                usable.append((train, test))
        everything = np.arange(bag.size)
        return usable or [(everything, everything)]  # too few distinct rows to hold any out


def _counts_equal_copies(learner: Any) -> bool:
    """Tell a plain tree, which grows alike, but a third faster, from distinct rows and counts."""
    return (
        type(learner) in (DecisionTreeRegressor, DecisionTreeClassifier)
        and (learner.min_samples_split, learner.min_samples_leaf) == (2, 1)
        and type(learner.min_samples_leaf) is int
        and learner.class_weight is None
        and learner.criterion != "absolute_error"
    )


def _own_splits(learner: Any, X: Rows, y: Any, seed: int) -> dict[str, Splits]:
    """Split the original rows for each part of a learner that validates itself, by parameter.

    Left alone it would split the bag, and validate on copies of its training rows. A part inside
    another such part sees only some of the bag, so it cannot be given positions.
    """
    parts = {"": learner, **{f"{name}__": part for name, part in learner.get_params().items()}}
    found: dict[str, Splits] = {}
    for prefix, part in sorted(parts.items()):  # a part comes before those inside it
        name = "validation" if isinstance(part, Blend) else "cv"
        if prefix + name + "__" not in parts or isinstance(rule := getattr(part, name), str):
            continue
        if not any(prefix.startswith(key[: key.rfind("_") + 1]) for key in found):
            found[prefix + name] = holdout.splits(
                rule, X, y, None, seed, classes=is_classifier(part)
            )
    return found
