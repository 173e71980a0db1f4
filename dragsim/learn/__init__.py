"""Density ratios, DR-SSL, dragging and blending as scikit-learn estimators."""

from dragsim.runtime.lazy import exports

_HOMES = {
    "LogLinearRatio": "loglinear",
    "KuLSIF": "kulsif",
    "CalibratedRatio": "calibrated",
    "DensityRatioRegressor": "drssl",
    "DensityRatioClassifier": "drssl",
    "DraggingRegressor": "dragging",
    "DraggingClassifier": "dragging",
    "BlendingRegressor": "blending",
    "BlendingClassifier": "blending",
    "quiz_blend": "quiz",
    "ambiguity": "disagreement",
    "bias_variance": "decomposition",
    "PocketPerceptron": "perceptron",
    "DecisionStump": "stump",
    "assess": "assessment",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES, extra="learn")
