"""Components are matched by name, and each level of a factor is told apart and reads well."""

import collections
import datetime
import enum
import functools
import json
from fractions import Fraction

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from dragsim import InputError, simulate

pytestmark = pytest.mark.filterwarnings("error::dragsim.DragsimWarning")


def run(method, truth, draw=lambda rng: rng.random(), **options):
    return simulate(draw, {"m": method}, truth, **{"reps": 12, "rng": 0, "workers": 1} | options)


def test_statsmodels_coefficients_are_matched_by_name():
    def draw(rng):
        x = rng.normal(size=20)
        return pd.DataFrame({"x": x, "y": 4 + x + 0.01 * rng.normal(size=20)})

    def ols(rows):
        fit = smf.ols("y ~ x", rows).fit()
        return {"estimate": fit.params, "se": fit.bse.sort_values()}

    by_position = run(ols, [4, 1], draw)["m"]
    result = run(ols, pd.Series({"x": 1, "Intercept": 4}), draw)
    assert np.abs(result["m"].bias).max() < 0.01
    assert result["m"].model_se.tolist() == by_position.model_se[::-1].tolist()
    assert result.to_pandas()["component"].tolist() == ["x", "Intercept"]
    assert run(ols, {"x": 1}, draw)["m"].bias == pytest.approx(result["m"].bias[:1])


Pair = collections.namedtuple("Pair", "b a")


@pytest.mark.parametrize(
    "method",
    [
        lambda u: pd.Series({"a": 1, "b": 2}).sort_values(ascending=u < 0.5),
        lambda u: {"b": 2, "a": 1},
        lambda u: {"estimate": {"b": 2, "a": 1}},
        lambda u: Pair(2, 1),
        lambda u: pd.Series([1, 2]),
        lambda u: [1, 2],
    ],
)
def test_any_named_vector_is(method):
    assert run(method, {"a": 1, "b": 2})["m"].mse.tolist() == [0, 0]


def test_names_that_cannot_be_matched():
    with pytest.raises(InputError, match=r"names const, x, but truth has Intercept, x\. Rename"):
        run(lambda u: pd.Series({"const": 1, "x": 2}), {"Intercept": 1, "x": 2})
    assert run(lambda u: pd.Series({"const": 1, "x": 2}), [1, 2])["m"].mse.tolist() == [0, 0]
    with pytest.raises(InputError, match="a later one has"):
        run(lambda u: pd.Series({"a": u, "b": 0.5}).sort_values(), [0, 0])
    with pytest.raises(InputError, match="without b, which truth has"):
        run(lambda u: pd.Series({"a": 1}), {"a": 1, "b": 2})


def student(df):
    def noise(rng):
        return rng.standard_t(df)

    return noise


Law = enum.Enum("Law", ["NORMAL", "WIDE"])
LEVELS = {
    "closures": ([student(3), student(30)], ["noise(df=3)", "noise(df=30)"]),
    "lambdas": ([lambda: 1, lambda: 2], ["lambda 1", "lambda 2"]),
    "partials": (
        [functools.partial(round, ndigits=k) for k in (1, 2)],
        ["round(ndigits=1)", "round(ndigits=2)"],
    ),
    "enums": (list(Law), ["NORMAL", "WIDE"]),
    "fractions": ([Fraction(1, 3), Fraction(1, 2)], ["1/3", "1/2"]),
    "dates": (
        [datetime.date(2020, 1, 2), np.datetime64("2021-03-04")],
        ["2020-01-02", "2021-03-04"],
    ),
    "ends": ([np.inf, -np.inf, None, 1], ["inf", "-inf", "None", "1"]),
    "mixed": ([1, "auto", (2, 3), True], ["1", "auto", "(2, 3)", "True"]),
    "laws": (
        [stats.multivariate_normal([k, 0]) for k in (0, 1)],
        ["multivariate_normal 1", "multivariate_normal 2"],
    ),
    "histograms": (
        [stats.rv_histogram(([k, 1], [0, 1, 2]), density=False)() for k in (1, 2)],
        ["rv_histogram 1", "rv_histogram 2"],
    ),
}


@pytest.mark.parametrize(("levels", "texts"), LEVELS.values(), ids=LEVELS)
def test_a_level_is_found_and_shown_in_every_format(levels, texts):
    def method(u, law):
        return next(k for k, level in enumerate(levels) if level is law)

    run(method, 0, grid={"law": levels}, store="store")
    result = run(method, 0, grid={"law": levels}, store="store")
    for k, (level, text) in enumerate(zip(levels, texts, strict=True)):
        assert result.at(law=level)["m"].bias == result.at(law=text)["m"].bias == k
        assert text in str(result)
    assert [line.split(",m,")[0].strip('"') for line in result.to_csv().splitlines()[1:]] == texts
    assert len({repr(row["law"]) for row in json.loads(result.to_json())["rows"]}) == len(levels)
    ticks = ["".join(tick.get_text().split()) for tick in result.plot().axes[0].get_xticklabels()]
    assert ticks == [text.replace(" ", "") for text in texts]
    plt.close("all")


def test_closures_from_one_factory_keep_their_own_outputs_in_a_store():
    def biases(*dfs, store="store"):
        grid = {"law": [student(df) for df in dfs]}
        found = run(float, 0, lambda rng, law: law(rng), grid=grid, store=store)
        return [found.at(law=student(df))["m"].bias for df in dfs]

    alone = biases(3)
    assert biases(30, 3) == biases(30, 3) == [*biases(30, store=None), *alone]
    with pytest.raises(InputError, match="twice"):
        biases(3, 3)


def test_equal_laws_in_a_list_of_settings_are_one_level():
    used = stats.t(3)
    used.rvs(random_state=0), used.var(), used.ppf(0.3)
    grid = [{"n": 1, "law": used}, {"n": 2, "law": stats.t(3)}]
    result = run(lambda u, n, law: u, 0, grid=grid)
    assert len(result.at(law=stats.t(3)).settings) == len(result.at(law="t(3)").settings) == 2


def test_a_level_is_found_in_spite_of_rounding():
    result = run(lambda u, b: b, 0, grid={"b": np.arange(-0.3, 0.45, 0.1)})
    for b in (-0.1, 0, 0.3):
        assert result.at(b=b)["m"].bias == pytest.approx(b)
    assert [point.text("b") for point in result.points][2:5] == ["-0.1", "0", "0.1"]
    close = run(lambda u, b: b, 0, grid={"b": [1e-30, 0, 0.3, 0.1 + 0.2]})
    assert [close.at(b=b)["m"].bias for b in (0, 0.3)] == [0, 0.3]


def test_a_levels_data_are_the_same_in_every_process(python):
    script = (
        "import dragsim; from scipy import stats\n"
        "grid = {'law': [stats.multivariate_normal([0, 1]), {'a', 'b', 'c'}]}\n"
        "print(dragsim.simulate(lambda rng, law: rng.random(), float, 0, grid=grid, rng=0))"
    )
    one, two = (python("-c", script, PYTHONHASHSEED=seed).stdout for seed in "12")
    assert one == two != ""
