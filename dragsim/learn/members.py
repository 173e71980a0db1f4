"""Seed, fit and read the users' estimators, through scikit-learn's public interface alone."""

import inspect
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from dragsim.learn.samples import Rows
from dragsim.runtime.checks import Floats


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """Draw seeds from an integer, None, a RandomState or a Generator."""
    if isinstance(random_state, np.random.Generator):
        return list(map(int, random_state.integers(2**31 - 1, size=count)))
    return list(map(int, check_random_state(random_state).randint(2**31 - 1, size=count)))


def parameters_named(estimator: Any, name: str) -> dict[str, Any]:
    """Return the parameters called `name`, at any depth."""
    return {k: v for k, v in estimator.get_params().items() if k.rpartition("__")[2] == name}


def seeded(estimator: Any, seed: int | None) -> Any:
    """Return a clone in which every ``random_state`` that the user left unset is `seed`."""
    states = {} if seed is None else parameters_named(estimator, "random_state")
    unset = {key: seed for key, value in states.items() if value is None}
    return clone(estimator).set_params(**unset) if unset else clone(estimator)


def check_classifier(name: str, member: Any) -> None:
    """Refuse a regressor where labels are needed."""
    if hasattr(member, "__sklearn_tags__") and is_regressor(member):
        raise TypeError(f"{name} must be a classifier, and {member!r} is a regressor")


def inherit_input_tags(tags: Any, members: list[Any]) -> Any:
    """Say that an ensemble takes the kinds of input that all its members take."""
    for kind in ("allow_nan", "sparse", "string"):
        setattr(tags.input_tags, kind, all(getattr(get_tags(m).input_tags, kind) for m in members))
    return tags


def weight_keyword(estimator: Any) -> str | None:
    """Return the keyword by which weights reach the final learner, or None if they cannot."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{name}__{inner}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    passes_on = any(
        p.kind is p.VAR_KEYWORD for p in inspect.signature(estimator.fit).parameters.values()
    )
    wrapped = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return weight_keyword(wrapped) if passes_on and wrapped is not None else None


def fit_weighted(estimator: Any, X: Rows, y: Any, weights: Floats) -> Any:
    """Fit with sample weights, whether or not the user has switched metadata routing on."""
    with sklearn.config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **{str(weight_keyword(estimator)): weights})


def takes_unlabeled(estimator: Any) -> bool:
    """Tell whether an estimator, or one that it wraps, can use unlabelled rows."""
    if has_fit_parameter(estimator, "X_unlabeled"):
        return True
    wrapped = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    if not any(hasattr(part, "fit") and has_fit_parameter(part, "X_unlabeled") for part in wrapped):
        return False
    return bool(get_routing_for_object(estimator).consumes("fit", ["X_unlabeled"]))


def fit_with_unlabeled(estimator: Any, X: Rows, y: Any, U: Rows | None) -> Any:
    """Fit a clone in place. It gets `U` if it can use it, transformed by any pipeline."""
    if U is None or not takes_unlabeled(estimator):
        return estimator.fit(X, y)
    if has_fit_parameter(estimator, "X_unlabeled"):
        return estimator.fit(X, y, X_unlabeled=U)
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, Pipeline):
            part.set_params(transform_input=sorted({"X_unlabeled", *(part.transform_input or ())}))
    if U.shape[0] == X.shape[0]:  # a search would slice it like a column of X
        U = U[:-1]
    with sklearn.config_context(enable_metadata_routing=True):
        return estimator.fit(X, y, X_unlabeled=U)


def class_scores(member: Any, X: Rows, classes: Any, *, soft: bool) -> Floats:
    """Return a member's probabilities, or else its votes, with a column for each of `classes`."""
    scores = np.zeros((X.shape[0], len(classes)))
    if soft and hasattr(member, "predict_proba"):
        scores[:, positions(member.classes_, classes)] = member.predict_proba(X)
    else:
        scores[np.arange(len(scores)), positions(np.ravel(member.predict(X)), classes)] = 1
    return scores


def positions(labels: Any, classes: Any) -> Any:
    """Return each label's place among the sorted `classes`."""
    places = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    if (unknown := np.asarray(labels)[classes[places] != labels]).size:
        raise ValueError(f"the label {unknown.tolist()[0]!r} is not among y's: {classes.tolist()}")
    return places
