"""Seed, fit and read the users' estimators, through scikit-learn's public interface alone."""

import inspect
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
from dragsim.data.frames import Rows
from dragsim.learn.models.protocols import Estimator, RandomState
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


def seeded(estimator: Estimator, seed: int | None) -> Estimator:
    """Return a clone in which every ``random_state`` that the user left unset is `seed`."""
    copy: Estimator = clone(estimator)
    if seed is not None:
        unset = [key for key, value in random_states(estimator).items() if value is None]
        if unset:
            copy.set_params(**dict.fromkeys(unset, seed))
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


def weight_keyword(estimator: Estimator) -> str | None:
    """Return the keyword by which weights reach the final learner, or None if they cannot."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return None if inner is None else f"{name}__{inner}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    parameters = inspect.signature(estimator.fit).parameters.values()
    passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    wrapped = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return weight_keyword(wrapped) if passes_on and wrapped is not None else None


def fit_weighted(estimator: Estimator, X: Rows, y: Targets, weights: Floats) -> None:
    """Fit with sample weights, whether or not the user has switched metadata routing on."""
    with sklearn.config_context(enable_metadata_routing=False):
        estimator.fit(X, y, **{str(weight_keyword(estimator)): weights})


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
        U = U[:-1]
    with sklearn.config_context(enable_metadata_routing=True):
        estimator.fit(X, y, X_unlabeled=U)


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
