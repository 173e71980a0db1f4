"""Fit a learner on resampled rows, so that it never validates on copies of its training rows."""

import warnings
from collections.abc import Mapping

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

from dragsim.arrays import Indices, Targets
from dragsim.data.frames import Rows, take
from dragsim.estimators.models.protocols import Estimator
from dragsim.estimators.models.splits import Split, validation_splits
from dragsim.estimators.models.wrapping import fit_with_unlabeled
from dragsim.runtime.errors import DragsimWarning, InputValueError

_SPLIT_PARAMETERS = ("cv", "validation")  # scikit-learn's, and a blend's


def check_not_pairwise(argument: str, learner: Estimator) -> None:
    """Refuse a learner whose columns stand for its training rows, where those are resampled."""
    if hasattr(learner, "__sklearn_tags__") and get_tags(learner).input_tags.pairwise:
        raise InputValueError(
            argument,
            f"{learner!r} takes precomputed distances or kernels, whose columns would no longer "
            "match its rows once those are resampled or split. Give it the features, and a "
            "function as its metric or kernel.",
        )


def warn_of_distinct_rows(count: int, total: int) -> None:
    """Say how many fits had to do without the copies among their rows, if any did."""
    if count:
        warnings.warn(
            f"{count} of {total} fits could not take folds that keep a row's copies together. Each "
            "got its distinct rows instead, and all rows of a class too rare for its folds.",
            DragsimWarning,
            stacklevel=3,
        )


class Resampled:
    """Fits copies of one learner on rows that are drawn with replacement from one data set.

    Left alone, a part of the learner that validates itself would split the drawn rows. So the
    original rows are split once, and every copy of a row goes where the row itself is.
    """

    def __init__(self, learner: Estimator, X: Rows, y: Targets, seed: int) -> None:
        self._learner = learner
        self._X = X
        self._y = y
        self._splits = _own_splits(learner, X, y, seed)

    def fit(
        self, rows: Indices, settings: dict[str, int], U: Rows | None = None
    ) -> tuple[Estimator, bool]:
        """Return a copy with these settings, and whether it had to do with the distinct rows."""
        if not self._splits:
            return self._fitted(rows, settings, U), False
        try:
            own = {key: self._within(splits, rows) for key, splits in self._splits.items()}
            return self._fitted(rows, {**settings, **own}, U), False
        except (ValueError, TypeError, IndexError):
            # It takes no given splits, or these leave it too little of a class. Its own splits
            # are safe where there are no copies.
            return self._fitted(self._distinct(rows), settings, U), True

    def _fitted(self, rows: Indices, settings: Mapping[str, object], U: Rows | None) -> Estimator:
        member: Estimator = clone(self._learner)
        if settings:
            member.set_params(**settings)
        fit_with_unlabeled(member, take(self._X, rows), self._y[rows], U)
        return member

    def _within(self, splits: list[Split], rows: Indices) -> list[Split]:
        """Return the splits as positions among the drawn rows."""
        least_distinct = 2 if is_classifier(self._learner) else 1
        usable = []
        for split in splits:
            train, test = (np.flatnonzero(np.isin(rows, side)) for side in split)
            if test.size and np.unique(self._y[rows[train]]).size >= least_distinct:
                usable.append((train, test))
        everything = np.arange(rows.size)
        return usable or [(everything, everything)]  # too few distinct rows to hold any out

    def _distinct(self, rows: Indices) -> Indices:
        """Return each drawn row once, and all rows of a class that would not fill the folds."""
        kept = np.isin(np.arange(len(self._y)), rows)
        if is_classifier(self._learner):
            folds = max(map(len, self._splits.values()))
            for label in np.unique(self._y):
                of_class = self._y == label
                if np.count_nonzero(kept & of_class) < folds:
                    kept |= of_class
        return np.flatnonzero(kept)


def _own_splits(learner: Estimator, X: Rows, y: Targets, seed: int) -> dict[str, list[Split]]:
    """Split the original rows for each part of a learner that validates itself, by parameter.

    A part inside another such part sees only some of the rows, so it cannot be given positions.
    """
    parameters = learner.get_params()
    found: dict[str, list[Split]] = {}
    outer_parts: list[str] = []
    for key in sorted(parameters, key=lambda key: key.count("__")):  # the outer parts first
        path, _, name = key.rpartition("__")
        rule = parameters[key]
        if name not in _SPLIT_PARAMETERS or isinstance(rule, str | bool) or hasattr(rule, "fit"):
            continue
        if not any(key.startswith(outer) for outer in outer_parts):
            part = parameters[path] if path else learner
            found[key] = validation_splits(rule, X, y, None, seed, classes=is_classifier(part))
            outer_parts.append(key.removesuffix(name))
    return found
