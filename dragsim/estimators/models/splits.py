"""Split rows into training and validation parts, also where a class has a single row."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv

from dragsim.arrays import Indices, Targets
from dragsim.data.frames import Rows
from dragsim.estimators.models.wrapping import draw_seeds
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError

Split = tuple[Indices, Indices]  # the training rows, and the held-out ones


def validation_splits(
    validation: Any, X: Rows, y: Targets, groups: ArrayLike | None, seed: int, *, classes: bool
) -> list[Split]:
    """Return the splits that a fraction, or any scikit-learn cv, asks for."""
    if isinstance(validation, numbers.Real) and not isinstance(validation, numbers.Integral):
        if groups is not None:
            message = "groups needs a splitter as validation, such as GroupKFold()"
            raise InputValueError("groups", message)
        if not 0 < checks.real("validation", validation) < 1:
            message = f"validation must be a fraction between 0 and 1, not {validation}"
            raise InputValueError("validation", message)
        strata = y if classes else np.zeros(len(y))
        splits = [_by_fraction(float(validation), strata, seed)]
    else:
        splits = list(check_cv(validation, y, classifier=classes).split(X, y, groups))
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise InputValueError(
            "validation",
            f"validation leaves the training or the validation part empty, with {len(y)} sample(s)",
        )
    return splits


def _by_fraction(fraction: float, strata: Targets, seed: int) -> Split:
    """Hold out a share of each stratum, but never all of it."""
    rng = np.random.default_rng(draw_seeds(seed, 1))
    held = np.zeros(len(strata), bool)
    for label in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == label))
        count = min(int(fraction * rows.size + 0.5), rows.size - 1)
        held[rows[:count]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)


def dealt_folds(y: Targets, rng: np.random.Generator, count: int, *, classes: bool) -> list[Split]:
    """Deal shuffled rows into `count` folds like cards, class by class."""
    order = rng.permutation(len(y))
    if classes:
        order = order[np.argsort(y[order], kind="stable")]
    tests = [np.sort(order[start::count]) for start in range(min(count, len(y)))]
    return [(np.setdiff1d(order, test), test) for test in tests]
