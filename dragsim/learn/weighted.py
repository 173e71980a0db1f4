"""The first step of DR-SSL and of dragging: estimate the weights, once."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.frozen import FrozenEstimator

from dragsim.learn.calibrated import CalibratedRatio
from dragsim.learn.kulsif import KuLSIF
from dragsim.learn.loglinear import LogLinearRatio
from dragsim.learn.members import check_classifier, inherit_input_tags
from dragsim.learn.ratio import Ratio, effective_sample_size, normalised, warn_if_concentrated
from dragsim.learn.samples import Rows
from dragsim.runtime import checks
from dragsim.runtime.checks import Floats

RATIOS = {"kulsif": KuLSIF, "loglinear": LogLinearRatio, "calibrated": CalibratedRatio}


def new_ratio(ratio: Any, *, classes: bool) -> Any:
    """Return an unfitted ratio, from its name or from the user's object."""
    if isinstance(ratio, str):
        ratio = RATIOS[checks.choice("ratio", ratio, RATIOS)]()
    if isinstance(ratio, type) or not hasattr(ratio, "fit"):
        raise TypeError(
            f"ratio must be one of {', '.join(RATIOS)} or an object with fit, not {ratio!r}"
        )
    ratio = clone(ratio, safe=False)
    if isinstance(ratio, CalibratedRatio) and ratio.task == "auto":
        ratio.set_params(task="classification" if classes else "regression")
    return ratio


def fit_ratio(ratio: Any, X: Rows, y: Any, U: Rows) -> Floats:
    """Fit a ratio in place, and return weights that are at least 0 and have mean 1."""
    ratio.fit(X, y, X_unlabeled=U)
    if not hasattr(ratio, "weights_"):
        raise TypeError(f"ratio must set weights_ when it is fitted, and {ratio!r} does not")
    if isinstance(ratio, Ratio):
        return ratio.weights_
    weights = normalised(ratio.weights_, X.shape[0])
    warn_if_concentrated(weights)
    return weights


class Weighted(BaseEstimator):  # type: ignore[misc]
    """The base of estimators that wrap a learner and a density ratio."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"X_unlabeled": True}
    _default: ClassVar[type]
    estimator: Any
    ratio: Any

    def _learner(self) -> Any:
        return self._default() if self.estimator is None else self.estimator

    def _fit_weights(self, X: Rows, y: Any, U: Rows | None) -> None:
        if is_classifier(self):
            check_classifier("estimator", self._learner())
        if isinstance(self._learner(), FrozenEstimator):
            raise TypeError("estimator is frozen, so weights and bags could not change it")
        ratio = new_ratio(self.ratio, classes=is_classifier(self))
        self.weights_ = np.ones(X.shape[0]) if U is None else fit_ratio(ratio, X, y, U)
        self.ratio_ = None if U is None else ratio
        self.effective_sample_size_ = effective_sample_size(self.weights_)

    def __sklearn_tags__(self) -> Any:
        return inherit_input_tags(super().__sklearn_tags__(), [self._learner()])
