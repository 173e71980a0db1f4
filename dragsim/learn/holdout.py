"""Named members, and the splits on which a blend is learned."""

import numbers
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import check_cv

from dragsim.learn.members import draw_seeds
from dragsim.learn.samples import Rows, Splits
from dragsim.runtime import checks


def named_members(estimators: Any, reserved: Any) -> dict[str, Any]:
    """Check a list of (name, estimator) pairs."""
    if not isinstance(estimators, list | tuple) or not estimators:
        raise ValueError("estimators must be a list of (name, estimator) pairs, and not empty")
    members: dict[str, Any] = {}
    for pair in estimators:
        if not (isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)):
            raise ValueError(f"estimators must hold (name, estimator) pairs, not {pair!r}")
        name, member = pair
        if name in members:
            raise ValueError(f"estimators has the duplicate name {name!r}")
        if name in reserved or "__" in name:
            raise ValueError(f"estimators cannot use {name!r}: it has __ or is a parameter's name")
        if not hasattr(member, "fit") and not hasattr(member, "predict"):
            raise TypeError(f"member {name!r} is not an estimator: {member!r}")
        members[name] = member
    return members


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Name the member in any error that it raises."""
    try:
        yield
    except Exception as error:
        kind = next((k for k in (ValueError, TypeError) if isinstance(error, k)), RuntimeError)
        hint = " To keep a fit through cloning, use FrozenEstimator." * isinstance(
            error, NotFittedError
        )
        raise kind(f"member {name!r} failed: {error}{hint}") from error


def splits(
    validation: Any, X: Rows, y: Any, groups: Any, random_state: Any, *, classes: bool
) -> Splits:
    """Return (training, validation) pairs, from a fraction or from any scikit-learn cv."""
    if isinstance(validation, numbers.Real) and not isinstance(validation, numbers.Integral):
        if groups is not None:
            raise ValueError("groups needs a splitter as validation, such as GroupKFold()")
        if not 0 < checks.real("validation", validation) < 1:
            raise ValueError(f"validation must be a fraction between 0 and 1, not {validation}")
        found = [_by_fraction(float(validation), y if classes else np.zeros(len(y)), random_state)]
    else:
        found = list(check_cv(validation, y, classifier=classes).split(X, y, groups))
    if not found or not all(len(train) and len(test) for train, test in found):
        raise ValueError(
            f"validation leaves the training or the validation part empty, with {len(y)} sample(s)"
        )
    return found


def _by_fraction(fraction: float, strata: Any, random_state: Any) -> tuple[Any, Any]:
    """Hold out a share of each class. Unlike train_test_split, this takes a class of one row."""
    rng, held = np.random.default_rng(draw_seeds(random_state, 1)), np.zeros(len(strata), bool)
    for label in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == label))
        held[rows[: min(int(fraction * rows.size + 0.5), rows.size - 1)]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)
