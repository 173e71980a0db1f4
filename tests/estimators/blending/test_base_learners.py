import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dragsim.learn import DecisionStump, PocketPerceptron


@given(st.integers(0, 999), st.integers(2, 3))
def test_the_stump_is_the_best_of_all_stumps(seed, classes):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.integers(5, size=(12, 2)), rng.integers(classes, size=12), rng.random(12)
    stumps = itertools.product(range(2), range(5), range(classes), range(classes))
    best = max(
        weights @ (np.where(X[:, j] > t, above, below) == y) for j, t, below, above in stumps
    )
    assert weights @ (DecisionStump().fit(X, y, weights).predict(X) == y) >= best - 1e-12


@given(st.integers(0, 999), st.booleans())
def test_the_perceptron_meets_novikoffs_bound(seed, pocket):
    X = np.random.default_rng(seed).uniform(-1, 1, (80, 2))
    X = X[np.abs(X[:, 0]) > 0.2]
    model = PocketPerceptron(pocket=pocket, random_state=seed).fit(X, X[:, 0] > 0)
    assert model.score(X, X[:, 0] > 0) == 1
    assert model.n_updates_ <= 3 / 0.2**2


def test_only_the_pocket_never_gets_worse(data):
    def scores(pocket):
        models = (PocketPerceptron(k, pocket=pocket, random_state=0) for k in range(1, 60))
        return [model.fit(data.X, data.labels).score(data.X, data.labels) for model in models]

    assert np.diff(scores(True)).min() >= 0 > np.diff(scores(False)).min()
