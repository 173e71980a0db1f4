"""Density ratios, DR-SSL, dragging and blending as scikit-learn estimators.

The names below are public, and need the ``learn`` extra.
"""

from typing import TYPE_CHECKING

from dragsim.runtime.lazy import exports

if TYPE_CHECKING:
    from dragsim.data.gathering import read_data as read_data
    from dragsim.data.sample import Data as Data
    from dragsim.learn.assessment.assess import Assessment as Assessment
    from dragsim.learn.assessment.assess import assess as assess
    from dragsim.learn.blending.ambiguity import Ambiguity as Ambiguity
    from dragsim.learn.blending.ambiguity import ambiguity as ambiguity
    from dragsim.learn.blending.bias_variance import BiasVariance as BiasVariance
    from dragsim.learn.blending.bias_variance import bias_variance as bias_variance
    from dragsim.learn.blending.estimators import BlendingClassifier as BlendingClassifier
    from dragsim.learn.blending.estimators import BlendingRegressor as BlendingRegressor
    from dragsim.learn.blending.perceptron import PocketPerceptron as PocketPerceptron
    from dragsim.learn.blending.quiz import quiz_blend as quiz_blend
    from dragsim.learn.blending.stump import DecisionStump as DecisionStump
    from dragsim.learn.blending.vote_plot import plot_vote as plot_vote
    from dragsim.learn.choosing.choose import Choice as Choice
    from dragsim.learn.choosing.choose import choose as choose
    from dragsim.learn.dragging.drssl import DensityRatioClassifier as DensityRatioClassifier
    from dragsim.learn.dragging.drssl import DensityRatioRegressor as DensityRatioRegressor
    from dragsim.learn.dragging.estimators import DraggingClassifier as DraggingClassifier
    from dragsim.learn.dragging.estimators import DraggingRegressor as DraggingRegressor
    from dragsim.learn.dragging.functions import methods_for as methods_for
    from dragsim.learn.estimates.estimate import Estimate as Estimate
    from dragsim.learn.inference.infer import infer as infer
    from dragsim.learn.inference.result import Inference as Inference
    from dragsim.learn.prediction.predict import Prediction as Prediction
    from dragsim.learn.prediction.predict import predict as predict
    from dragsim.learn.ratios.calibrated import CalibratedRatio as CalibratedRatio
    from dragsim.learn.ratios.kulsif import KuLSIF as KuLSIF
    from dragsim.learn.ratios.loglinear import LogLinearRatio as LogLinearRatio
    from dragsim.learn.selection.estimators import SelectingClassifier as SelectingClassifier
    from dragsim.learn.selection.estimators import SelectingRegressor as SelectingRegressor
    from dragsim.learn.selection.finite import FiniteSelection as FiniteSelection
    from dragsim.learn.selection.finite import finite_selection as finite_selection

_HOMES = {
    "LogLinearRatio": "learn.ratios.loglinear",
    "KuLSIF": "learn.ratios.kulsif",
    "CalibratedRatio": "learn.ratios.calibrated",
    "DensityRatioRegressor": "learn.dragging.drssl",
    "DensityRatioClassifier": "learn.dragging.drssl",
    "DraggingRegressor": "learn.dragging.estimators",
    "DraggingClassifier": "learn.dragging.estimators",
    "methods_for": "learn.dragging.functions",
    "BlendingRegressor": "learn.blending.estimators",
    "BlendingClassifier": "learn.blending.estimators",
    "quiz_blend": "learn.blending.quiz",
    "ambiguity": "learn.blending.ambiguity",
    "Ambiguity": "learn.blending.ambiguity",
    "bias_variance": "learn.blending.bias_variance",
    "BiasVariance": "learn.blending.bias_variance",
    "PocketPerceptron": "learn.blending.perceptron",
    "DecisionStump": "learn.blending.stump",
    "plot_vote": "learn.blending.vote_plot",
    "assess": "learn.assessment.assess",
    "Assessment": "learn.assessment.assess",
    "infer": "learn.inference.infer",
    "Inference": "learn.inference.result",
    "Estimate": "learn.estimates.estimate",
    "choose": "learn.choosing.choose",
    "Choice": "learn.choosing.choose",
    "predict": "learn.prediction.predict",
    "Prediction": "learn.prediction.predict",
    "finite_selection": "learn.selection.finite",
    "FiniteSelection": "learn.selection.finite",
    "SelectingRegressor": "learn.selection.estimators",
    "SelectingClassifier": "learn.selection.estimators",
    "read_data": "data.gathering",
    "Data": "data.sample",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES, extra="learn")
