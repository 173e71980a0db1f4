import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from dragsim.learn import quiz_blend


def contest(seed, models, spread=1.0):
    rng = np.random.default_rng(seed)
    y = rng.normal(3, 1, 200)
    Z = y[:, None] + rng.normal(size=(200, 1)) + spread * rng.normal(size=(200, models))
    return Z, y, np.sqrt(np.mean((Z - y[:, None]) ** 2, axis=0)), np.sqrt(np.mean(y**2))


@given(st.integers(0, 999), st.integers(1, 8), st.sampled_from([0, 0.3]))
def test_it_equals_regression_on_the_hidden_targets(seed, models, alpha):
    Z, y, rmse, zero = contest(seed, models)
    expected = Ridge(200 * alpha, fit_intercept=False).fit(Z, y).coef_
    np.testing.assert_allclose(quiz_blend(Z, rmse, zero, alpha=alpha), expected, atol=1e-10)


def test_identical_models_share_their_weight():
    Z, y, rmse, zero = contest(0, 2, spread=0)
    np.testing.assert_allclose(quiz_blend(Z, rmse, zero), np.linalg.lstsq(Z, y)[0])


def test_the_penalty_rescues_rounded_scores():
    """Two models this near could not differ by the 0.01 that rounding puts between them."""
    Z, y, rmse, zero = contest(0, 2, spread=0.001)
    rounded = [1.03, 1.04]
    assert rmse == pytest.approx(rounded, abs=0.011)
    with pytest.raises(ValueError, match="raise alpha"):
        quiz_blend(Z, rounded, zero)
    weights = quiz_blend(Z, rounded, zero, alpha=0.01 * zero * 2**0.5)
    assert np.sqrt(np.mean((Z @ weights - y) ** 2)) < rmse.min()


@pytest.mark.parametrize(
    ("rmse", "message"),
    [
        ([1, 9], "model 1 is impossible"),
        ([1, -1], "at least 0"),
        ([1], "each of the 2 columns"),
        ([0, 0], "all at once"),
    ],
)
def test_impossible_scores(rmse, message):
    with pytest.raises(ValueError, match=message):
        quiz_blend([[1, -1], [1, 1]], rmse, 1.0)
