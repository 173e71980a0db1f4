"""The ``ratio`` argument: a name or the user's own object, and the weights that it gives."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from dragsim.arrays import Floats, Targets
from dragsim.data.frames import Rows
from dragsim.estimators.models.inputs import task_name
from dragsim.estimators.models.protocols import DensityRatio
from dragsim.estimators.ratios.base import Ratio, normalised, warn_if_concentrated
from dragsim.estimators.ratios.calibrated import CalibratedRatio
from dragsim.estimators.ratios.kulsif import KuLSIF
from dragsim.estimators.ratios.loglinear import LogLinearRatio
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError

RATIOS = {"kulsif": KuLSIF, "loglinear": LogLinearRatio, "calibrated": CalibratedRatio}
RatioChoice = str | DensityRatio


def check_ratio(ratio: RatioChoice) -> None:
    """Refuse what is neither a ratio's name nor an object that can be fitted."""
    if isinstance(ratio, str):
        checks.choice("ratio", ratio, RATIOS)
    elif isinstance(ratio, type) or not hasattr(ratio, "fit"):
        message = f"ratio must be one of {', '.join(RATIOS)} or an object with fit, not {ratio!r}"
        raise InputTypeError("ratio", message)


def fitted_ratio(
    ratio: RatioChoice, X: Rows, y: Targets, U: Rows, *, classes: bool | None
) -> tuple[DensityRatio, Floats]:
    """Fit a copy of a checked ratio. Return it, and weights that are at least 0 with mean 1."""
    if isinstance(ratio, FrozenEstimator):
        return ratio, _checked(_frozen_values(ratio, X), X)
    if len(X.shape) != 2 and isinstance(ratio, str | Ratio):
        raise InputValueError(
            "X",
            "X must be a table of rows and columns for dragsim's ratios. Turn it into features "
            "first, or give a ratio of your own that takes it as it is.",
        )
    copy = RATIOS[ratio]() if isinstance(ratio, str) else clone(ratio, safe=False)
    if isinstance(copy, CalibratedRatio) and copy.task == "auto" and classes is not None:
        copy.set_params(task=task_name(classes=classes))
    copy.fit(X, y, X_unlabeled=U)
    if isinstance(copy, Ratio):
        return copy, copy.weights_
    if not hasattr(copy, "weights_"):
        message = f"ratio must set weights_ when it is fitted, and {copy!r} does not"
        raise InputTypeError("ratio", message)
    return copy, _checked(copy.weights_, X)


def _frozen_values(ratio: FrozenEstimator, X: Rows) -> ArrayLike:
    """Evaluate a fitted ratio on the rows at hand. Its ``weights_`` belong to other rows."""
    if not hasattr(ratio, "predict"):
        raise InputValueError(
            "ratio",
            "ratio is frozen and has no predict, so its weights cannot be found for these rows: "
            "give it unfrozen, or give its weights_ as sample_weight",
        )
    return np.asarray(ratio.predict(X))


def _checked(raw: ArrayLike, X: Rows) -> Floats:
    weights = normalised(raw, X.shape[0])
    warn_if_concentrated(weights)
    return weights
