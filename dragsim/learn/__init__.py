"""Density ratios, DR-SSL, dragging and blending as scikit-learn estimators.

The names below are public, and need the ``learn`` extra.
"""

from typing import TYPE_CHECKING

from dragsim.runtime.lazy import exports

if TYPE_CHECKING:
    from dragsim.learn.assessing.data import read_data as read_data
    from dragsim.learn.assessing.run import assess as assess
    from dragsim.learn.blending import BlendingClassifier as BlendingClassifier
    from dragsim.learn.blending import BlendingRegressor as BlendingRegressor
    from dragsim.learn.calibrated import CalibratedRatio as CalibratedRatio
    from dragsim.learn.decomposition import bias_variance as bias_variance
    from dragsim.learn.disagreement import ambiguity as ambiguity
    from dragsim.learn.dragging import DraggingClassifier as DraggingClassifier
    from dragsim.learn.dragging import DraggingRegressor as DraggingRegressor
    from dragsim.learn.drssl import DensityRatioClassifier as DensityRatioClassifier
    from dragsim.learn.drssl import DensityRatioRegressor as DensityRatioRegressor
    from dragsim.learn.kulsif import KuLSIF as KuLSIF
    from dragsim.learn.loglinear import LogLinearRatio as LogLinearRatio
    from dragsim.learn.perceptron import PocketPerceptron as PocketPerceptron
    from dragsim.learn.quiz import quiz_blend as quiz_blend
    from dragsim.learn.stump import DecisionStump as DecisionStump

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
    "assess": "assessing.run",
    "read_data": "assessing.data",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES, extra="learn")
