"""Intervals where the labelled rows show little, and differences between groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from dragsim.inference.estimates.estimate import Gain
from dragsim.learn import infer

NOISE = np.random.default_rng(0).normal(size=(1100, 1))


def plainly(X, y, **options):
    return infer(X[: len(y)], y, X[len(y) :], predictor=DummyRegressor(), assume="blind", **options)


def notes(result):
    return " ".join(result.to_text().split())


def test_a_judge_that_made_no_error_yet_may_have_made_two():
    verdict = 1.0 * (np.arange(20_100) % 5 > 0)[:, None]
    result = infer(verdict[:100], verdict[:100, 0], verdict[100:], assume="blind")
    found = result["mean"]
    assert found.se == pytest.approx(np.sqrt(2 / 100**2 + 0.16 / 20_100), rel=0.03)
    assert found.high - found.low < 0.6 * (found.plain.high - found.plain.low)
    assert found.high - found.low == pytest.approx(2 * 1.98 * found.se, rel=0.03)
    assert "nearly always right" in notes(result)


def test_book_values_that_are_all_right_so_far_leave_room_for_a_loss():
    book = np.random.default_rng(0).lognormal(0, 0.7, (20_100, 1))
    found = infer(book[:100], book[:100, 0], book[100:], assume="blind")["mean"]
    assert found.low < 0.985 * book.mean() < found.high


def test_rows_are_worth_no_more_than_their_labels():
    found = plainly(NOISE[:130], NOISE[:100, 0])["mean"]
    worth = [replace(found, gain=Gain(rho_effective=left)).extra_rows for left in (0.8, 0.5)]
    assert worth == [25, 30]


@pytest.mark.parametrize("value", [0, 1])
def test_a_share_with_one_outcome_has_wilsons_interval(value):
    result = infer(NOISE[:100], np.full(100, value), NOISE[100:])
    found = result["mean"]
    expected = proportion_confint(100 * value, 100, method="wilson")
    assert (found.estimate, found.low, found.high) == pytest.approx((value, *expected), abs=1e-12)
    assert "assumed to be a share" in notes(result)


def test_a_group_with_one_value_has_no_interval():
    X = pd.DataFrame({"g": np.arange(400) % 2})
    result = plainly(X, np.where(X["g"][:100], 7.5, NOISE[:100, 0]), by="g")
    assert result["1"].estimate == pytest.approx(7.5)
    assert np.isnan([result["1"].low, result["1"].se, result.difference(1, 0).high]).all()
    assert "No interval for mean: g=1" in notes(result)
    result.plot()


def test_a_few_dominant_rows_get_a_note():
    assert "dominate" in notes(plainly(NOISE, np.exp(1.5 * NOISE[:60, 0])))
    assert "dominate" not in notes(plainly(NOISE, NOISE[:60, 0]))


def test_only_a_hypothesis_gets_a_printed_p_value():
    y = 5 + NOISE[:100, 0] + NOISE[100:200, 0]
    assert "<.001" not in plainly(NOISE, y).to_text()
    assert "<.001" in plainly(NOISE, y, terms=[0]).to_text()
    assert "do not predict the target" in notes(plainly(NOISE, y))


# Differences


@pytest.fixture
def groups():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=2000), "g": rng.choice(["a", "b", "c"], 2000)})
    X["pair"] = np.arange(2000) // 10
    return X, (2 * X["x"] + (X["g"] == "b") + rng.normal(size=200)[X["pair"]])[:400].to_numpy()


def test_a_difference_of_means_is_welchs(groups):
    X, y = groups
    found = plainly(X[["x", "g"]], y, by="g").difference("b", "a")
    welch = stats.ttest_ind(y[X["g"][:400] == "b"], y[X["g"][:400] == "a"], equal_var=False)
    assert found.estimate / found.se == pytest.approx(welch.statistic, rel=0.01)
    assert (found.low, found.high) == pytest.approx(welch.confidence_interval(), abs=0.01)
    assert np.log(found.p_value) == pytest.approx(np.log(welch.pvalue), rel=0.06)


def test_a_difference_of_shares_is_newcombes(groups):
    X, y = groups
    found = plainly(X[["x", "g"]], y > 0, by="g").difference("b", "a")
    b, a = ((y > 0)[X["g"][:400] == name] for name in "ba")
    expected = confint_proportions_2indep(b.sum(), len(b), a.sum(), len(a), method="newcomb")
    assert (found.low, found.high) == pytest.approx(expected)


def test_groups_that_share_clusters_have_correlated_errors(groups):
    X, y = groups
    result = plainly(X, y, by="g", cluster="pair")
    slope = plainly(X, y, terms="C(g, a)", cluster="pair")["g=b"]
    found = result.difference("b", "a")
    assert (found.estimate, found.se) == pytest.approx((slope.estimate, slope.se))
    assert found.se < 0.9 * np.hypot(result["a"].se, result["b"].se)


def test_versus_gives_every_difference_and_gains_as_the_groups_do(groups):
    X, y = groups
    X = X[["x", "g"]]
    result = infer(X[:400], y, X[400:], by="g", versus="b", predictor=LinearRegression())
    assert [one.group for one in result] == ["a", "b", "c", "a - b", "c - b"]
    found = result["mean: g=c - b"]
    assert found == result.difference("c", "b")
    assert found.estimate == pytest.approx(result["c"].estimate - result["b"].estimate)
    assert found.se < 0.7 * found.plain.se
    with pytest.raises(KeyError, match="no group with an estimate: a, b, c"):
        result.difference("d", "b")


def test_a_chosen_reference(groups):
    X, y = groups
    result = plainly(X[["x", "g"]], y, terms="C(g, c)")
    design = sm.add_constant(pd.get_dummies(X["g"][:400], dtype=float)[["a", "b"]])
    expected = sm.OLS(y, design).fit().params[["a", "b", "const"]]
    assert [one.name for one in result] == ["g=a", "g=b", "(intercept)"]
    assert [one.estimate for one in result] == pytest.approx(expected.to_numpy())
    with pytest.raises((KeyError, ValueError), match="'d'"):
        plainly(X[["x", "g"]], y, terms="C(g, d)")
