"""The paper's four methods on one learner, against plain scikit-learn."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV

from dragsim.estimators.dragging.four_methods import Comparison, tuned
from dragsim.estimators.dragging.learners import Learner
from dragsim.estimators.models.splits import dealt_folds


@pytest.mark.parametrize("signal", [0, 3])
def test_tuning_picks_what_a_grid_search_picks(data, signal):
    y = signal * data.X[:, 0] + np.random.default_rng(1).normal(size=80)
    grid = {"alpha": [30, 1e-3, 1e6]}
    chosen = tuned(
        Learner("ridge", Ridge(), grid=grid), data.X, y, np.random.default_rng(0), classes=False
    )

    twin = np.random.default_rng(0)
    twin.integers(2**31 - 1)  # the learner's seed is drawn before the folds
    folds = dealt_folds(y, twin, 5, classes=False)
    search = GridSearchCV(Ridge(), grid, cv=folds, scoring="neg_mean_squared_error").fit(data.X, y)
    assert chosen.alpha == search.best_params_["alpha"] == (1e-3 if signal else 1e6)


def test_the_weighted_methods_follow_the_weights_and_the_others_do_not(data):
    weights = np.exp(data.X[:, 1]) / np.exp(data.X[:, 1]).mean()
    comparison = Comparison(Learner("line", LinearRegression()), "kulsif", bags=300, classes=False)
    found = comparison.predictions(data.X, data.y, weights, data.U, np.random.default_rng(0))

    plain = LinearRegression().fit(data.X, data.y).predict(data.U)
    weighted = LinearRegression().fit(data.X, data.y, sample_weight=weights).predict(data.U)
    np.testing.assert_allclose(found["base"], plain)
    np.testing.assert_allclose(found["dr-ssl"], weighted)
    apart = np.linalg.norm(plain - weighted)
    assert np.linalg.norm(found["bagging"] - plain) < apart / 10
    assert np.linalg.norm(found["dragging"] - weighted) < apart / 10


class Inconsistent(DummyClassifier):
    """It votes for the first class, and gives all its probability to the second."""

    def predict(self, X):
        return np.full(len(X), self.classes_[0])

    def predict_proba(self, X):
        return np.tile([0.0, 1.0], (len(X), 1))


def test_bagged_classifiers_vote_as_in_the_paper(data):
    comparison = Comparison(Learner("odd", classifier=Inconsistent()), "kulsif", 3, classes=True)
    found = comparison.predictions(
        data.X, data.labels, np.ones(80), data.U, np.random.default_rng(0)
    )
    assert {*found["bagging"], *found["dragging"]} == {"high"}
