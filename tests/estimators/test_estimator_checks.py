"""scikit-learn's own checks. Only one is expected to fail, as for its own bagging."""

import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from dragsim import learn

pytestmark = pytest.mark.filterwarnings("ignore")

REGRESSORS = [("line", LinearRegression()), ("tree", DecisionTreeRegressor(random_state=0))]
CLASSIFIERS = [("line", LogisticRegression()), ("tree", DecisionTreeClassifier(random_state=0))]
RULES = ["select", "uniform", "linear", "conditional"]
ESTIMATORS = [
    learn.LogLinearRatio(),
    learn.KuLSIF(),
    learn.CalibratedRatio(),
    learn.DensityRatioRegressor(),
    learn.DensityRatioClassifier(),
    learn.DraggingRegressor(n_estimators=5),
    learn.DraggingClassifier(n_estimators=5),
    learn.DraggingClassifier(LogisticRegression(), n_estimators=5, voting="hard"),
    learn.PocketPerceptron(100),
    learn.PocketPerceptron(100, pocket=False),
    learn.DecisionStump(),
    learn.SelectingRegressor(),
    learn.SelectingRegressor("soft"),
    learn.SelectingClassifier(),
    learn.SelectingClassifier("backward"),
    *(learn.BlendingRegressor(REGRESSORS, blend=rule) for rule in [*RULES, LinearRegression()]),
    *(learn.BlendingClassifier(CLASSIFIERS, blend=rule) for rule in [*RULES, LogisticRegression()]),
]


def expected_failures(estimator):
    if not isinstance(estimator, learn.DraggingRegressor | learn.DraggingClassifier):
        return {}
    why = "a weight of 2 gives other random bags than a repeated row"
    return {f"check_sample_weight_equivalence_on_{kind}_data": why for kind in ("dense", "sparse")}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
