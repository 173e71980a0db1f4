"""The paper's four methods on one learner, against plain scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV

from dragsim.learn.learners import Learner, dealt_folds, four_methods, tuned


@pytest.mark.parametrize("signal", [0, 3])
def test_tuning_picks_what_a_grid_search_picks(data, signal):
    y = signal * data.X[:, 0] + np.random.default_rng(1).normal(size=80)
    grid = {"alpha": [30, 1e-3, 1e6]}
    chosen = tuned(
        Learner("ridge", Ridge(), grid=grid), data.X, y, np.random.default_rng(0), classes=False
    )

    twin = np.random.default_rng(0)
    twin.integers(2**31 - 1)  # the learner's seed is drawn before the folds
    folds = dealt_folds(y, twin, classes=False)
    search = GridSearchCV(Ridge(), grid, cv=folds, scoring="neg_mean_squared_error").fit(data.X, y)
    assert chosen.alpha == search.best_params_["alpha"] == (1e-3 if signal else 1e6)


def test_the_weighted_methods_follow_the_weights_and_the_others_do_not(data):
    weights = np.exp(data.X[:, 1]) / np.exp(data.X[:, 1]).mean()
    line, rng = Learner("line", LinearRegression()), np.random.default_rng(0)
    found = four_methods(line, data.X, data.y, weights, data.U, rng, classes=False, bags=300)

    plain = LinearRegression().fit(data.X, data.y).predict(data.U)
    weighted = LinearRegression().fit(data.X, data.y, sample_weight=weights).predict(data.U)
    np.testing.assert_allclose(found["base"], plain)
    np.testing.assert_allclose(found["dr-ssl"], weighted)
    apart = np.linalg.norm(plain - weighted)
    assert np.linalg.norm(found["bagging"] - plain) < apart / 10
    assert np.linalg.norm(found["dragging"] - weighted) < apart / 10
