"""Seed, fit and read the users' estimators, through scikit-learn's public interface alone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from dragsim.arrays import Floats, Indices, Targets
from dragsim.data.frames import Rows, take
from dragsim.estimators.models.protocols import Estimator, RandomState
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.seeds import SKLEARN_SEEDS

VOTING = ("soft", "hard")


def draw_seeds(random_state: RandomState, count: int) -> list[int]:
    """Draw seeds from an integer, None, a RandomState or a Generator."""
    if isinstance(random_state, np.random.Generator):
        seeds = random_state.integers(SKLEARN_SEEDS, size=count)
    else:
        seeds = check_random_state(random_state).randint(SKLEARN_SEEDS, size=count)
    return list(map(int, seeds))


def random_states(estimator: Estimator) -> dict[str, Any]:
    """Return the parameters called ``random_state``, at any depth."""
    parameters = estimator.get_params().items()
    return {key: value for key, value in parameters if key.split("__")[-1] == "random_state"}


def unset_seeds(estimator: Estimator, seed: int) -> dict[str, int]:
    """Return `seed` for every ``random_state`` that the user left unset."""
    return {key: seed for key, value in random_states(estimator).items() if value is None}


def seeded(estimator: Estimator, seed: int | None) -> Estimator:
    """Return a clone with those seeds set, unless `seed` is None."""
    copy: Estimator = clone(estimator)
    if seed is not None and (seeds := unset_seeds(estimator, seed)):
        copy.set_params(**seeds)
    return copy


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Name the member in any error that it raises."""
    try:
        yield
    except Exception as error:
        message = f"member {name!r} failed: {error}"
        if isinstance(error, NotFittedError):
            message += " To keep a fit through cloning, use FrozenEstimator."
        if isinstance(error, ValueError):
            raise InputValueError(None, message) from error
        if isinstance(error, TypeError):
            raise InputTypeError(None, message) from error
        raise RuntimeError(message) from error


def check_classifier(argument: str, member: Estimator, role: str) -> None:
    """Refuse a regressor where labels are needed. `role` is what the message calls it."""
    if hasattr(member, "__sklearn_tags__") and is_regressor(member):
        message = f"{role} must be a classifier, and {member!r} is a regressor"
        raise InputTypeError(argument, message)


def inherit_input_tags(tags: Tags, members: Sequence[Estimator]) -> Tags:
    """Say that an ensemble takes the kinds of input that all its members take."""
    for kind in ("allow_nan", "sparse", "string"):
        taken = all(getattr(get_tags(member).input_tags, kind) for member in members)
        setattr(tags.input_tags, kind, taken)
    return tags


def takes_unlabeled(estimator: Estimator) -> bool:
    """Tell whether an estimator, or one that it wraps, can use unlabelled rows."""
    if has_fit_parameter(estimator, "X_unlabeled"):
        return True
    wrapped = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    if not any(hasattr(part, "fit") and has_fit_parameter(part, "X_unlabeled") for part in wrapped):
        return False
    return bool(get_routing_for_object(estimator).consumes("fit", ["X_unlabeled"]))


def fit_with_unlabeled(estimator: Estimator, X: Rows, y: Targets, U: Rows | None) -> None:
    """Fit a clone in place. It gets `U` if it can use it, transformed by any pipeline."""
    if U is None or not takes_unlabeled(estimator):
        estimator.fit(X, y)
        return
    if has_fit_parameter(estimator, "X_unlabeled"):
        estimator.fit(X, y, X_unlabeled=U)
        return
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, Pipeline):
            part.set_params(transform_input=sorted({"X_unlabeled", *(part.transform_input or ())}))
    if U.shape[0] == X.shape[0]:  # a search would slice it like a column of X
        U = take(U, np.arange(U.shape[0] - 1))
    with sklearn.config_context(enable_metadata_routing=True):
        estimator.fit(X, y, X_unlabeled=U)


def mean_attribute(
    members: Sequence[Estimator], name: str, weights: Floats | None = None
) -> Floats:
    """Return the mean, or the weighted sum, of an attribute that all members must have."""
    values = [np.asarray(getattr(member, name)) for member in members]
    if len({value.shape for value in values}) != 1:
        raise AttributeError(f"the members have no {name} of one shape")
    if weights is None:
        return np.asarray(np.mean(values, axis=0))
    return np.tensordot(weights, values, axes=1)


def predicted_numbers(member: Estimator, X: Rows) -> Floats:
    """Return a regressor's predictions as a flat array."""
    return np.asarray(member.predict(X), dtype=np.float64).reshape(X.shape[0])


def class_scores(member: Estimator, X: Rows, classes: Targets, *, soft: bool) -> Floats:
    """Return a member's probabilities, or else its votes, with a column for each of `classes`."""
    scores = np.zeros((X.shape[0], len(classes)))
    if soft and hasattr(member, "predict_proba"):
        scores[:, _positions(member.classes_, classes)] = member.predict_proba(X)
    else:
        votes = _positions(np.ravel(member.predict(X)), classes)
        scores[np.arange(len(scores)), votes] = 1
    return scores


def _positions(labels: Targets, classes: Targets) -> Indices:
    """Return each label's place among the sorted `classes`."""
    places: Indices = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    unknown = np.asarray(labels)[classes[places] != labels]
    if unknown.size:
        message = f"the label {unknown.tolist()[0]!r} is not among y's: {classes.tolist()}"
        raise InputValueError("y", message)
    return places
