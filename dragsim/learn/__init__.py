"""Density ratios, DR-SSL, dragging and blending as scikit-learn estimators.

The names below are public, and need the ``learn`` extra.
"""

from typing import TYPE_CHECKING

from dragsim.runtime.lazy import exports

if TYPE_CHECKING:
    from dragsim.data.reading import read_data as read_data
    from dragsim.data.sample import Data as Data
    from dragsim.estimators.blending.ambiguity import Ambiguity as Ambiguity
    from dragsim.estimators.blending.ambiguity import ambiguity as ambiguity
    from dragsim.estimators.blending.bias_variance import BiasVariance as BiasVariance
    from dragsim.estimators.blending.bias_variance import bias_variance as bias_variance
    from dragsim.estimators.blending.estimators import BlendingClassifier as BlendingClassifier
    from dragsim.estimators.blending.estimators import BlendingRegressor as BlendingRegressor
    from dragsim.estimators.blending.perceptron import PocketPerceptron as PocketPerceptron
    from dragsim.estimators.blending.quiz import quiz_blend as quiz_blend
    from dragsim.estimators.blending.stump import DecisionStump as DecisionStump
    from dragsim.estimators.blending.vote_plot import plot_vote as plot_vote
    from dragsim.estimators.dragging.drssl import DensityRatioClassifier as DensityRatioClassifier
    from dragsim.estimators.dragging.drssl import DensityRatioRegressor as DensityRatioRegressor
    from dragsim.estimators.dragging.estimators import DraggingClassifier as DraggingClassifier
    from dragsim.estimators.dragging.estimators import DraggingRegressor as DraggingRegressor
    from dragsim.estimators.dragging.functions import methods_for as methods_for
    from dragsim.estimators.ratios.calibrated import CalibratedRatio as CalibratedRatio
    from dragsim.estimators.ratios.kulsif import KuLSIF as KuLSIF
    from dragsim.estimators.ratios.loglinear import LogLinearRatio as LogLinearRatio
    from dragsim.inference.answers.infer import infer as infer
    from dragsim.inference.answers.result import Inference as Inference
    from dragsim.inference.assessment.assess import Assessment as Assessment
    from dragsim.inference.assessment.assess import assess as assess
    from dragsim.inference.choosing.choose import Choice as Choice
    from dragsim.inference.choosing.choose import choose as choose
    from dragsim.inference.estimates.estimate import Estimate as Estimate
    from dragsim.inference.prediction.predict import Prediction as Prediction
    from dragsim.inference.prediction.predict import predict as predict
    from dragsim.inference.selection.estimators import SelectingClassifier as SelectingClassifier
    from dragsim.inference.selection.estimators import SelectingRegressor as SelectingRegressor
    from dragsim.inference.selection.finite import FiniteSelection as FiniteSelection
    from dragsim.inference.selection.finite import finite_selection as finite_selection

_HOMES = {
    "LogLinearRatio": "estimators.ratios.loglinear",
    "KuLSIF": "estimators.ratios.kulsif",
    "CalibratedRatio": "estimators.ratios.calibrated",
    "DensityRatioRegressor": "estimators.dragging.drssl",
    "DensityRatioClassifier": "estimators.dragging.drssl",
    "DraggingRegressor": "estimators.dragging.estimators",
    "DraggingClassifier": "estimators.dragging.estimators",
    "methods_for": "estimators.dragging.functions",
    "BlendingRegressor": "estimators.blending.estimators",
    "BlendingClassifier": "estimators.blending.estimators",
    "quiz_blend": "estimators.blending.quiz",
    "ambiguity": "estimators.blending.ambiguity",
    "Ambiguity": "estimators.blending.ambiguity",
    "bias_variance": "estimators.blending.bias_variance",
    "BiasVariance": "estimators.blending.bias_variance",
    "PocketPerceptron": "estimators.blending.perceptron",
    "DecisionStump": "estimators.blending.stump",
    "plot_vote": "estimators.blending.vote_plot",
    "assess": "inference.assessment.assess",
    "Assessment": "inference.assessment.assess",
    "infer": "inference.answers.infer",
    "Inference": "inference.answers.result",
    "Estimate": "inference.estimates.estimate",
    "choose": "inference.choosing.choose",
    "Choice": "inference.choosing.choose",
    "predict": "inference.prediction.predict",
    "Prediction": "inference.prediction.predict",
    "finite_selection": "inference.selection.finite",
    "FiniteSelection": "inference.selection.finite",
    "SelectingRegressor": "inference.selection.estimators",
    "SelectingClassifier": "inference.selection.estimators",
    "read_data": "data.reading",
    "Data": "data.sample",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES, extra="learn")
