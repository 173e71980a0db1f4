"""Each figure and its Monte Carlo error, against values worked out by hand and real spreads."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dragsim import InputError, simulate, summarise
from dragsim.simulation.results.metrics import BUILT_IN

ROWS = {
    "estimate": [1.0, 2, 3, 6, np.nan],
    "se": [1.0, 1, 2, 2, 1],
    "p": [0.01, 0.05, 0.2, 0.9, 0.5],
}


def test_four_replications_by_hand():
    one = summarise(ROWS, 2, se="se", p_value="p")["estimate"]
    z = stats.norm.ppf(0.975)
    assert (one.reps, one.failures) == (4, 1)
    assert (one.bias, one.bias_se) == pytest.approx((1, np.sqrt(14 / 3 / 4)))
    assert (one.mse, one.mse_se) == pytest.approx((4.5, stats.sem([1, 0, 1, 16])))
    # The deviations are −2, −1, 0 and 3, so m₄ = 98/4.
    expected = 14 / 3, np.sqrt((98 / 4 - (14 / 3) ** 2 / 3) / 4)
    assert (one.variance, one.variance_se) == pytest.approx(expected)
    assert (one.coverage, one.coverage_se) == pytest.approx((0.75, 0.25))
    assert (one.length, one.length_se) == pytest.approx((3 * z, 2 * z * stats.sem([1, 1, 2, 2])))
    expected = np.sqrt(2.5), stats.sem([1, 1, 4, 4]) / (2 * np.sqrt(2.5))
    assert (one.model_se, one.model_se_se) == pytest.approx(expected)
    assert one.rejection == 0.5
    assert summarise(ROWS, 2, se="se", level=0.5)["estimate"].rejection == 1
    assert summarise(ROWS, 2)["estimate"].coverage is None


def test_the_further_metrics_by_hand():
    one = summarise(ROWS, 2, se="se")["estimate"]
    assert (one.empirical_se, one.rmse) == pytest.approx((np.sqrt(14 / 3), np.sqrt(4.5)))
    assert (one.relative_bias, one.median_bias, one.median_error) == (0.5, 0.5, 1)
    assert one.se_error == pytest.approx(np.sqrt(2.5 / (14 / 3)) - 1)
    assert one.centred_coverage == 0.75  # of 3, which 1 ± 1.96 misses
    assert np.isnan(summarise(ROWS, 0)["estimate"].relative_bias)


def test_an_interval_on_either_side_of_0_rejects():
    rows = {"estimate": [-2, -1, 1, 2], "low": [-3, -2, -1, 1], "high": [-1, 1, 2, 3]}
    assert summarise(rows, 0, low="low", high="high")["estimate"].rejection == 0.5


def test_each_figure_rests_on_the_replications_that_have_what_it_needs():
    estimates = [[1, 5], [0, np.nan], [3, 7], [np.nan, np.nan], [4, 9]]
    rows = {"estimate": estimates, "se": [[1, 1], [np.nan, 1], [1, np.nan], [1, 1], [1, 1]]}
    result = summarise(rows, [2, 6], se="se")
    one = result["estimate"]
    assert (one.reps, one.failures) == (4, 1)
    assert one.bias.tolist() == [0, 1]
    assert one.variance == pytest.approx([10 / 3, 4])
    assert one.bias_se == pytest.approx([stats.sem([1, 0, 3, 4]), stats.sem([5, 7, 9])])
    assert one.coverage == pytest.approx([2 / 3, 1 / 2])
    table = result.to_pandas()
    assert table[["reps", "coverage_reps"]].to_numpy().tolist() == [[4, 3], [3, 2]]
    assert "(component 1) rest on fewer replications: coverage on 2" in " ".join(
        str(result).split()
    )


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA, np.ma.masked])
def test_a_missing_error_keeps_its_estimate_and_a_missing_estimate_is_a_failure(gap):
    def pretest(z):
        if z < -1:
            return gap
        return {"estimate": z, "se": 1.0} if z > 1 else {"estimate": 0.0, "se": gap}

    methods = {"scalar": pretest}
    result = simulate(lambda rng: rng.normal(), methods, 1, reps=60, rng=0)
    z = np.array([result.replay(k) for k in range(60)])
    one = result["scalar"]
    assert one.bias == pytest.approx(np.mean((z * (z > 1))[z >= -1]) - 1)
    assert (one.failures, one.counts["coverage"]) == (np.sum(z < -1), np.sum(z > 1))
    assert f"failed in {one.failures} replications because its estimate was NaN" in str(result)
    assert summarise(result.replications(), 1, se="se", method="method")["scalar"] == one

    both = {
        "list": lambda z: [z, gap if z < 0 else 1],
        "array": lambda z: np.ma.masked_less([z, 1], 0),
    }
    vectors = simulate(lambda rng: rng.normal(), both, [0, 0], reps=60, rng=0)
    assert vectors["list"].bias == pytest.approx([z.mean(), 1])
    assert vectors["array"].bias == pytest.approx([z[z >= 0].mean(), 1])


def test_a_constant_figure_has_few_digits():
    rows = {"estimate": 1e4 + np.random.default_rng(0).normal(size=200), "se": np.full(200, 1.0)}
    assert "3.92±0" in str(summarise(rows, 1e4, se="se")).split()
    assert summarise({"estimate": [0.1] * 30}, 0)["estimate"].variance == 0


def test_the_table_for_misim(data_dir):
    rows = pd.read_csv(data_dir / "misim.csv.gz")
    result = summarise(rows, 0.5, estimate="b", se="se", method="method", replication="dataset")
    expected = {
        "CC": [0.0168, 0.0048, 0.0231, 0.0011, 0.9430, 0.0073, 0.1471, 0.1511],
        "MI_LOGT": [0.0009, 0.0042, 0.0174, 0.0009, 0.9490, 0.0070, 0.1349, 0.1320],
    }
    for name, values in expected.items():
        one = result[name]
        found = [one.bias, one.bias_se, one.mse, one.mse_se, one.coverage, one.coverage_se]
        assert np.round([*found, one.model_se, one.variance**0.5], 4).tolist() == values
    further = {
        "empirical_se": (0.1511, 0.0036),
        "relative_bias": (0.0335, 0.0098),
        "median_bias": (0.0070, 0.0065),
        "median_error": (0.0991, 0.0041),
        "se_error": (-0.0266, 0.023),
        "centred_coverage": (0.940, 0.008),
    }
    for metric, (value, bootstraps_se) in further.items():
        assert round(getattr(result["CC"], metric), 4) == value
        assert getattr(result["CC"], f"{metric}_se") == pytest.approx(bootstraps_se, rel=0.15)
    variances = result.ratio("MI_LOGT", "CC", metric="variance")
    assert (round(variances.value, 4), round(variances.se, 3)) == (0.7631, 0.024)


@pytest.mark.parametrize("law", [stats.norm(1), stats.expon()], ids=["normal", "exponential"])
def test_reported_errors_match_the_real_spread(law):
    rng = np.random.default_rng(0)
    count, studies = 1000, 600
    first = law.rvs((count, studies), random_state=rng)  # each study is a component
    second = 0.9 * first + 0.2 * rng.normal(size=first.shape)
    estimates = np.vstack([first, second])
    rows = {"estimate": estimates, "se": 0.3 + np.abs(estimates) / 2}
    rows |= {"how": np.repeat(["a", "b"], count), "run": np.tile(np.arange(count), 2)}
    result = summarise(rows, np.ones(studies), se="se", method="how", replication="run")
    for metric in BUILT_IN:
        figures = [result["a"].metric(metric)]
        if "median" not in metric:  # whose bootstrap is tested on fewer studies
            figures.append(result.difference("a", "b", metric=metric))
        if metric in ("mse", "length", "rmse"):
            figures.append(result.ratio("a", "b", metric=metric))
        for one in figures:
            assert np.sqrt(np.mean(one.se**2)) == pytest.approx(one.value.std(), rel=0.1), metric


def test_the_difference_of_two_medians_has_a_bootstraps_error():
    """Two independent normal medians differ with the variance 2·(π/2)/R."""
    rng = np.random.default_rng(0)
    rows = {"estimate": rng.normal(size=(800, 50)), "how": np.repeat(["a", "b"], 400)}
    result = summarise(
        rows | {"run": [*range(400)] * 2}, np.zeros(50), method="how", replication="run"
    )
    found = result.difference("a", "b", metric="median_bias")
    assert found.value == pytest.approx(result["a"].median_bias - result["b"].median_bias)
    assert found.se.mean() == pytest.approx(np.sqrt(np.pi / 400), rel=0.1)


def test_a_difference_is_over_the_data_sets_that_both_methods_have():
    rows = pd.DataFrame(
        {"run": [3, 1, 2, 4, 1, 2, 3], "how": [*"aaaabbb"], "estimate": [3, 1, 2, 9, 0, np.nan, 1]}
    )
    result = summarise(rows, 0, method="how", replication="run")
    difference = result.difference("a", "b")
    assert (difference.value, difference.se, difference.reps) == pytest.approx((4.5, 3.5, 2))
    assert (result["b"].reps, result["b"].failures) == (2, 1)
    assert len(result.replications()) == 7
    with pytest.raises(InputError, match="give `replication`"):
        summarise(rows, 0, method="how").difference("a", "b")
    with pytest.raises(InputError, match="coverage needs more than method 'a' returns"):
        result.difference("a", "b", metric="coverage")


@given(st.lists(st.floats(-1e3, 1e3), min_size=2, max_size=30), st.floats(-10, 10))
def test_the_mse_is_the_squared_bias_and_the_variance(estimates, truth):
    one = summarise({"estimate": estimates}, truth)["estimate"]
    assert one.mse == pytest.approx(one.bias**2 + one.variance * (1 - 1 / one.reps), abs=1e-6)


@pytest.mark.parametrize("kind", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_studys_own_rows_summarise_to_the_same_figures(kind):
    def mean(x):
        return {"estimate": x.mean() if x[0] < 2 else np.nan, "se": 0.5}

    methods = {"mean": mean, "first": lambda x: x[0]}
    grid = {"shift": [0.5, 1.5]}
    ran = simulate(
        lambda rng, shift: shift + rng.normal(size=4),
        methods,
        lambda shift: shift,
        grid=grid,
        reps=60,
        rng=0,
    )
    columns = {"se": "se", "method": "method", "by": "shift", "replication": "replication"}
    for truth in (lambda shift: shift, "shift"):
        summary = summarise(kind(ran.replications()), truth, **columns)
        pd.testing.assert_frame_equal(summary.to_pandas(), ran.to_pandas(), check_dtype=False)


def test_a_figure_that_rests_on_fewer_rows_says_so():
    rows = {"estimate": [1, 2, 3], "se": [1, None, 1]}
    assert "rest on fewer replications: coverage on 2" in str(summarise(rows, 2, se="se"))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {"se": "SE"}, "Did you mean 'se'"),
        (ROWS, {"low": "se"}, "low and high must be given together"),
        (ROWS, {"replication": "se"}, "replication 1 has several rows"),
        (ROWS, {"method": "estimate"}, "missing at position 4"),
        (ROWS, {"truth": [1, 2]}, r"truth has the shape \(2,\)"),
        (ROWS | {"se": [1]}, {"se": "se"}, "1 values of 'se', but 5 of 'estimate'"),
        ({"estimate": ["1,5"]}, {}, "must hold numbers"),
        ({"estimate": []}, {}, "rows is empty"),
        ("rows.csv", {}, "a frame or a dict of columns"),
    ],
)
def test_bad_input(rows, options, message):
    with pytest.raises(InputError, match=message):
        summarise(rows, **{"truth": 0} | options)
