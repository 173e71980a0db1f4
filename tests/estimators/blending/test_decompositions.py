import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from dragsim.estimators.blending.bias_variance import _terms
from dragsim.learn import DensityRatioRegressor, DraggingRegressor, ambiguity, bias_variance

GRID = np.linspace(-1, 1, 20)[:, None]


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=2), elements=st.floats(-1e3, 1e3))
)
def test_the_ambiguity_identity(table):
    parts = ambiguity(table[:, 1:], table[:, 0])
    assert parts.average_error == pytest.approx(
        parts.ambiguity + parts.ensemble_error, rel=1e-12, abs=1e-20
    )


def test_votes_are_not_truncated():
    parts = ambiguity(np.array([[1, 1, -1], [1, 1, 1]], dtype=np.int8), [1, 1])
    assert (parts.ensemble_error, parts.ensemble_error_se) == pytest.approx((2 / 9, 2 / 9))
    assert "ambiguity" in parts.to_latex()
    assert len(parts.plot(plt.figure().subplots()).axes[0].patches) == 3
    with pytest.raises(ValueError, match="rows × members"):
        ambiguity(np.ones((2, 5)), np.ones(5))


def parabola(rng):
    return GRID, GRID[:, 0] ** 2 + rng.normal(size=20)


def test_least_squares_has_its_textbook_terms():
    """On a fixed design the variance is σ²·p/n, and the best line through x² is flat."""
    truth = GRID[:, 0] ** 2
    parts = bias_variance(LinearRegression(), parabola, GRID, truth, rounds=1000, random_state=0)
    assert abs(parts.variance - 2 / 20) < 3 * parts.variance_se
    assert abs(parts.bias2 - truth.var()) < 3 * parts.bias2_se
    assert parts.virtual(1) == pytest.approx(parts.mse)
    assert parts.virtual(10) == pytest.approx(truth.var() + 0.01, abs=0.002)
    assert "noise" not in str(parts)


def test_standard_errors_are_the_jackknifes():
    errors = np.random.default_rng(0).exponential(size=(12, 5, 2))
    left_out = [_terms(np.delete(errors, t, 0), 0) for t in range(12)]
    for term in ("bias2", "variance", "mse"):
        expected = np.std([getattr(one, term) for one in left_out]) * np.sqrt(11)
        assert getattr(_terms(errors, 0), f"{term}_se") == pytest.approx(expected)


def test_a_fixed_data_set_is_labelled_with_noise():
    X, y = parabola(np.random.default_rng(0))
    parts = bias_variance(DummyRegressor(), (X, y), X, y, rounds=600, random_state=0)
    assert abs(parts.variance - y.var() / 20) < 3 * parts.variance_se
    assert "bias² plus noise" in str(parts)
    assert "bias2_plus_noise" in parts.to_pandas()


def test_bagging_comes_nearer_to_the_consensus():
    compare = {"$bagged$": DraggingRegressor(n_estimators=10)}
    parts = bias_variance(
        DecisionTreeRegressor(),
        parabola,
        GRID,
        GRID[:, 0] ** 2,
        rounds=30,
        compare=compare,
        random_state=0,
    )
    assert parts.distance == pytest.approx(parts.variance)
    assert parts.others["$bagged$"].distance < 0.7 * parts.distance
    assert parts.plot().axes[0].get_yticklabels()[1].get_text() == r"\$bagged\$"
    plt.close("all")


def test_unlabelled_rows_reach_the_estimator():
    def draw(rng):
        X = rng.normal(size=(550, 1))
        return X[:50], X[:50, 0] ** 2, X[50:]

    compare = {"weighted": DensityRatioRegressor(ratio="calibrated")}
    parts = bias_variance(
        LinearRegression(), draw, GRID, np.ones(20), rounds=30, compare=compare, random_state=0
    )
    assert parts.others["weighted"].variance < parts.variance / 2


@pytest.mark.parametrize(("labels", "variance"), [([-1, 1], 1), (["a", "b"], 0.5)])
def test_a_coin_toss_is_decomposed_by_squared_error(labels, variance):
    coin, y = DummyClassifier(strategy="uniform"), labels * 10
    parts = bias_variance(coin, lambda rng: (GRID, y), GRID, y, rounds=300, random_state=0)
    assert (parts.bias2, parts.variance) == pytest.approx((variance, variance), rel=0.06)
    assert "not error rates" in str(parts)


def test_distance_is_from_the_first_estimators_consensus():
    three, five = (DummyRegressor(strategy="constant", constant=value) for value in (3, 5))
    parts = bias_variance(three, parabola, GRID, np.zeros(20), rounds=2, compare={"five": five})
    assert (parts.others["five"].distance, parts.others["five"].bias2) == (4, 25)
