"""The first step of DR-SSL and of dragging: estimate the weights, once."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags

from dragsim.arrays import Floats, Targets
from dragsim.data.frames import Rows
from dragsim.estimators.models.inputs import sample_weights
from dragsim.estimators.models.protocols import DensityRatio, Estimator
from dragsim.estimators.models.scaling import check_same_scale
from dragsim.estimators.models.wrapping import check_classifier, inherit_input_tags
from dragsim.estimators.ratios.base import normalised
from dragsim.estimators.ratios.choice import RatioChoice, check_ratio, fitted_ratio
from dragsim.runtime.assumptions import Assume, assumed
from dragsim.runtime.errors import InputTypeError
from dragsim.weights import effective_count


class Weighted(BaseEstimator):  # type: ignore[misc]
    """The base of estimators that wrap a learner and a density ratio."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"X_unlabeled": True}
    _default: ClassVar[type[Estimator]]
    estimator: Estimator | None
    ratio: RatioChoice | None
    assume: Assume

    def _learner(self) -> Estimator:
        return self._default() if self.estimator is None else self.estimator

    def _fit_weights(
        self, X: Rows, y: Targets, U: Rows | None, sample_weight: ArrayLike | None
    ) -> Floats:
        """Set ``weights_``, and return them on the scale of `sample_weight`."""
        given = sample_weights(sample_weight, len(y))
        if is_classifier(self):
            check_classifier("estimator", self._learner(), "estimator")
        if isinstance(self._learner(), FrozenEstimator):
            message = "estimator is frozen, so weights and bags could not change it"
            raise InputTypeError("estimator", message)
        if self.ratio is not None:
            check_ratio(self.ratio)
        self.ratio_: DensityRatio | None = None
        ratios = np.ones(len(y))
        is_shifted = "shift" in assumed(self.assume, ["shift"])
        if U is not None and self.ratio is not None:
            if not is_shifted:
                check_same_scale(X, U)
            self.ratio_, ratios = fitted_ratio(self.ratio, X, y, U, classes=is_classifier(self))
        self.weights_ = ratios if sample_weight is None else normalised(ratios * given, len(y))
        self.effective_sample_size_ = effective_count(self.weights_)
        return ratios * given

    def __sklearn_tags__(self) -> Tags:
        return inherit_input_tags(super().__sklearn_tags__(), [self._learner()])
