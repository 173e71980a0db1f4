import numpy as np

from dragsim.learn import DraggingRegressor, bias_variance


def test_without_a_ratio_it_is_bagging_even_with_unlabelled_rows():
    def draw(rng):
        X = rng.normal(size=(40, 1))
        return X, X[:, 0] ** 2, rng.normal(1, size=(200, 1))

    def fits(ratio, rows):
        model = DraggingRegressor(ratio=ratio, n_estimators=3, random_state=0)
        found = bias_variance(model, rows, [[0.0], [1.0]], [0, 1], rounds=3, random_state=0)
        return found.variance

    plain = fits("kulsif", lambda rng: draw(rng)[:2])
    assert fits(None, draw) == plain != fits("kulsif", draw)
    assert DraggingRegressor(ratio=None).fit(*draw(np.random.default_rng(0))[:2]).ratio_ is None
