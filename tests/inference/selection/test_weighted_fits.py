"""The weighted methods of `finite_selection`, against least squares and the limit's formula."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.base import BaseEstimator

from dragsim import Problem, selection_curves
from dragsim.learn import finite_selection

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 1))
X = (X - X.mean()) / X.std()
Y = X[:, 0] + X[:, 0] ** 2 + 0.3 * RNG.normal(size=200)
Y = (Y - Y.mean()) / Y.std()
SMALL = {"n": 40, "bags": 2, "reps": 2, "workers": 1}


def test_dr_ssl_is_weighted_least_squares():
    samples = []

    class Tilt(BaseEstimator):
        def fit(self, X, y, X_unlabeled):
            self.weights_ = np.exp(X[:, 0])
            samples.append((y, sm.add_constant(X, prepend=False), self.weights_))
            return self

    found = finite_selection(X, Y, c=0, ratio=Tilt(), unlabeled=50, **SMALL)
    truth = sm.OLS(Y, sm.add_constant(X, prepend=False)).fit().params
    weighted = np.mean([sm.WLS(*sample).fit().params for sample in samples], axis=0)
    assert len(samples) == 2
    assert np.ravel(found["dr-ssl"].bias) == pytest.approx(np.sqrt(40) * (weighted - truth))


def test_the_limit_keeps_the_share_n_over_n_plus_N_of_what_weights_remove():
    found = finite_selection(X, Y, unlabeled=120, **SMALL)
    whole = found.problem
    V2 = whole.V2 + (whole.V1 - whole.V2) * 40 / (40 + 120)
    at_this_N = Problem(whole.b, whole.V1, V2, whole.H, keep=whole.keep)
    expected = selection_curves(at_this_N, scale=np.sqrt(40), methods="dr-ssl", rng=0)["dr-ssl"]
    limit = found.limit["dr-ssl"]
    assert abs(limit.risk - expected.risk) < 4 * np.hypot(limit.risk_se, expected.risk_se)
