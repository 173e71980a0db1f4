"""Give sample weights to a user's estimator, through whatever wraps its final learners."""

import sklearn
from sklearn.base import is_classifier
from sklearn.feature_selection import RFECV
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from dragsim.arrays import Floats, Targets
from dragsim.data.frames import Rows
from dragsim.estimators.models.protocols import Estimator
from dragsim.runtime.users_code import signature_of


def _inner_learners(estimator: Estimator) -> list[Estimator]:
    """Return the learners that a pipeline, a search or an ensemble passes its weights on to."""
    if isinstance(estimator, Pipeline):
        return [estimator.steps[-1][1]]
    parameters = signature_of(estimator.fit).parameters.values()
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return []
    inner = [member for _, member in getattr(estimator, "estimators", ())]
    inner += [
        getattr(estimator, name, None) for name in ("estimator", "regressor", "final_estimator")
    ]
    return [learner for learner in inner if hasattr(learner, "fit")]


def takes_weights(estimator: Estimator) -> bool:
    """Tell whether weights can reach every final learner."""
    if has_fit_parameter(estimator, "sample_weight"):
        return True
    inner = _inner_learners(estimator)
    return bool(inner) and all(map(takes_weights, inner))


def _keyword(estimator: Estimator) -> str:
    """Return the keyword for the weights, where metadata routing is off."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_keyword(last)}"
    inner = _inner_learners(estimator)
    if has_fit_parameter(estimator, "sample_weight") or hasattr(estimator, "estimators"):
        return "sample_weight"
    return _keyword(inner[0])


def _request_weights(estimator: Estimator, *, wanted: bool) -> None:
    """Say, for metadata routing, that the final learners take the weights and nothing else does."""
    if has_fit_parameter(estimator, "sample_weight") and hasattr(estimator, "set_fit_request"):
        estimator.set_fit_request(sample_weight=wanted)
    if hasattr(estimator, "set_score_request"):
        estimator.set_score_request(sample_weight=False)
    scoring = getattr(estimator, "scoring", None)
    if scoring is None and isinstance(estimator, RFECV):  # it does not use its learner's score
        scoring = "accuracy" if is_classifier(estimator) else "r2"
    if isinstance(scoring, str):
        estimator.set_params(scoring=get_scorer(scoring).set_score_request(sample_weight=False))
    final = _inner_learners(estimator) if wanted else []
    steps = [step for _, step in getattr(estimator, "steps", ()) if hasattr(step, "fit")]
    for part in [*final, *(step for step in steps if step not in final)]:
        _request_weights(part, wanted=part in final)


def fit_weighted(estimator: Estimator, X: Rows, y: Targets, weights: Floats) -> None:
    """Fit a clone in place, whether or not the user has switched metadata routing on."""
    try:
        with sklearn.config_context(enable_metadata_routing=False):
            estimator.fit(X, y, **{_keyword(estimator): weights})
    except (ValueError, TypeError):
        # Some wrappers pass weights on only by routing. If the fault lay elsewhere, it comes again.
        with sklearn.config_context(enable_metadata_routing=True):
            _request_weights(estimator, wanted=True)
            routing = get_routing_for_object(estimator)
            if not (
                isinstance(routing, MetadataRouter) and routing.consumes("fit", ["sample_weight"])
            ):
                raise
            estimator.fit(X, y, sample_weight=weights)
