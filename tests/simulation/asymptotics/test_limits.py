"""Rates, gaps and verdicts, by hand and on estimators whose limits are known."""

import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dragsim import InputError, Resampling, asymptotics, distribution, exact_curves
from dragsim.simulation.asymptotics.gaps import Distance, law_check
from dragsim.simulation.asymptotics.laws import ClaimedLaw, Values
from dragsim.simulation.asymptotics.rates import Sizes, rate_check
from dragsim.simulation.asymptotics.scalings import Rate

pytestmark = pytest.mark.filterwarnings("error")
N = np.array([100.0, 400, 1600, 6400])
FAST = {"batch": 2000, "rng": 0, "workers": 1}
SMALL = {"n": [10, 20, 40], "reps": 40, "rng": 0, "workers": 1}


def normal_mean(rng, size, n):
    return rng.normal(0, n**-0.5, size)


def words(found):
    return " ".join(str(found).split())


@given(st.floats(-1, 2), st.floats(1e-6, 1e6))
def test_errors_that_are_a_power_of_n_have_that_rate(rate, unit):
    shape = stats.norm.ppf(np.linspace(0.01, 0.99, 99))
    assert Sizes.of(N, [unit * shape * n**-rate for n in N]).slope()[0] == pytest.approx(
        -rate, abs=1e-9
    )


def test_the_rates_error_is_its_real_spread():
    rng = np.random.default_rng(0)
    slopes = np.array(
        [Sizes.of(N, list(rng.standard_cauchy((4, 500)))).slope() for _ in range(300)]
    )
    assert slopes[:, 1].mean() == pytest.approx(slopes[:, 0].std(), rel=0.1)


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        ([0.3, 0.01, -0.01], "agrees"),
        ([0.2, 0.2, 0.2], "disagrees"),
        ([-0.2, -0.2, -0.15], "disagrees"),
        ([0.4, 0.3, 0.2], "undetermined"),  # it fades
        ([-0.1, 0.2, 0.2], "undetermined"),  # it changes its sign
        ([0.06, 0.06, 0.06], "undetermined"),  # it is within 0.05 and three errors
    ],
)
def test_a_claimed_rate_is_refuted_only_by_a_steady_drift(steps, verdict):
    sizes = Sizes(N, np.cumsum([0, *steps]) * np.log(4), np.full(4, 0.02), is_coarse=False)
    assert rate_check(sizes, sizes, Rate(0).scaling(N)).verdict == verdict


def test_the_gap_by_hand():
    """If u is spread evenly below 1/2, then θ₁ = −√3/2 and θ₃ = √7/8."""
    x = (np.arange(1000) + 0.5) / 2000
    places = ClaimedLaw(stats.uniform.cdf).places(Values(x))
    distance = places.distance(np.random.default_rng(0))
    assert distance.gap == pytest.approx(np.sqrt(3 / 4 + 7 / 64 - 4 / 1000), rel=1e-5)
    assert places.covered(0.9).mean() == 0.9


def test_a_true_law_with_atoms_gives_chi_squared():
    rng = np.random.default_rng(0)
    law = stats.binom(3, 0.3)
    found = []
    for _ in range(200):
        x, draws = law.rvs((2, 200), random_state=rng) * (0.1 + 0.2) / 0.3  # not quite whole
        claims = ClaimedLaw(law.cdf), ClaimedLaw(draws=np.sort(np.round(draws)))
        found.append([one.places(Values(x)).distance(rng).chi_squared for one in claims])
    of_law, of_draws = np.mean(found, axis=0)
    assert of_law == pytest.approx(4, abs=0.6)
    assert 2 < of_draws < 4  # the draws' own atoms are spread evenly, and add no noise


@pytest.mark.parametrize(
    ("n", "gaps", "verdict"),
    [
        (N, [9, 0.5, 0.02, 0.05], "agrees"),
        (N, [9, 0.5, 0.08, 0.08], "undetermined"),  # each alone is within chance
        (N, [9, 0.5, 0.3, 0.36], "disagrees"),
        (N, [0.1, 0.5, 0.3, 0.34], "undetermined"),
        ([100, 200, 400], [0.5, 0.4, 0.41], "undetermined"),  # 0.7 has become √0.7
    ],
)
def test_a_limit_is_refuted_only_by_a_gap_that_is_not_closing(n, gaps, verdict):
    distances = [
        Distance(np.array([np.sqrt(gap**2 + 4 / 2000), 0, 0, 0]), 1 / 2000) for gap in gaps
    ]
    assert law_check("It", np.array(n), distances).verdict == verdict


@pytest.mark.parametrize(
    "limit",
    [stats.norm, stats.Normal, lambda: np.random.default_rng(1).normal(size=50_000)],
    ids=["frozen", "new", "draws"],
)
def test_a_wrong_variance_is_caught(limit):
    methods = {"right": np.array, "wider": lambda mean: 1.25**0.5 * mean}
    found = asymptotics(normal_mean, methods, 0, rate=np.sqrt, limit=limit(), **FAST)
    right, wider = found["right"], found["wider"]
    assert right.rate == pytest.approx(0.5, abs=3 * right.rate_se)
    assert {one.verdict for one in (right.claimed_limit, wider.claimed_rate, wider.normal)} == {
        "agrees"
    }
    assert wider.claimed_limit.verdict == "disagrees"
    covers = 2 * stats.norm.cdf(1.96 / 1.25**0.5) - 1
    assert (
        np.abs(wider.claimed_limit.coverage - covers) < 3.5 * wider.claimed_limit.coverage_se
    ).all()


def test_a_bias_that_outgrows_the_spread_is_named():
    found = asymptotics(normal_mean, {"biased": lambda mean: mean + 0.05}, 0, **FAST)
    one = found["biased"]
    assert one.rate < 0.2 < 0.45 < one.spread_rate
    assert (one.claimed_rate, one.claimed_limit, one.bootstrap) == (None, None, None)
    assert (np.abs(one.scaled.bias - 0.05 * np.sqrt(N)) < 3.5 * one.scaled.bias_se).all()
    assert "A bias outgrows their spread" in words(found)
    assert "scaled by √n, as no rate was claimed" in words(found)


@pytest.mark.parametrize(
    ("rate", "text", "formula"),
    [(1 / 2, "√n", r"\sqrt{n}"), (1 / 3, "n^(1/3)", "n^{1/3}"), (0.45, "n^0.45", "n^{0.45}")],
)
def test_a_rate_is_text_in_a_sentence_and_a_formula_on_an_axis(rate, text, formula):
    found = asymptotics(normal_mean, {"mean": lambda mean: mean}, 0, rate=rate, **FAST)
    assert f"scaled by {text}." in words(found)
    assert found.plot().axes[1].get_ylabel() == f"error × ${formula}$"


def test_the_hard_rule_under_local_alternatives_gives_figure_1():
    class Error:
        def __init__(self, b):
            self.cdf = lambda x: distribution("base", b).cdf(x + b)

    found = asymptotics(
        lambda rng, size, n, b: b / np.sqrt(n) + normal_mean(rng, size, n),
        {"base": lambda mean, n: mean * (np.abs(mean) * np.sqrt(n) > 1.96)},
        lambda n, b: b / np.sqrt(n),
        grid={"b": [0, 1, 2, 3]},
        rate=1 / 2,
        limit=Error,
        **FAST,
    )
    exact = exact_curves(b=[0, 1, 2, 3])["base"]
    for b in range(4):
        one = found.at(b=b)["base"]
        for key in ("bias", "variance", "mse"):
            gaps = getattr(one.scaled, key) - getattr(exact, key)[b]
            assert (np.abs(gaps) < 3.5 * getattr(one.scaled, f"{key}_se")).all()
        assert (one.claimed_limit.verdict, one.normal.verdict) == ("agrees", "disagrees")
    panels = found.plot(x="b").axes
    assert panels[2].containers[0][0].get_ydata()[2] == found.at(b=2)["base"].scaled.mse[-1]
    assert panels[0].containers[0][0].get_ydata()[2] == found.at(b=2)["base"].scaled.bias[-1] ** 2
    plt.close("all")


def test_the_bootstrap_holds_for_a_mean_and_fails_for_a_maximum():
    found = asymptotics(
        lambda rng, size, n: rng.random((size, n)),
        {"mean": lambda x: 2 * x.mean(axis=1), "max": lambda x: x.max(axis=1)},
        1,
        n=[25, 100, 400],
        bootstrap=True,
        **FAST,
    )
    assert [found[name].bootstrap.verdict for name in found] == ["agrees", "disagrees"]
    assert found["max"].rate == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("frame", [np.array, pd.DataFrame, pl.DataFrame])
def test_a_resample_keeps_rows_together_and_unlabelled_rows_as_they_are(frame):
    def draw(rng, n):
        X = rng.normal(size=(n, 2))
        return frame(X), X[:, 0], frame(np.arange(14.0).reshape(7, 2))

    def facts(data, rng, n, unused=3):
        X, y, U = map(np.asarray, data)
        seen.append(
            [np.abs(X[:, 0] - y).max(), np.abs(U.ravel() - np.arange(14)).max(), len(set(y)) / n]
        )
        return 0.0

    seen = []
    asymptotics(draw, facts, 0, bootstrap=Resampling(samples=(0, 0, None)), **SMALL | {"reps": 30})
    assert np.mean(seen[-1000:], axis=0) == pytest.approx([0, 0, 0.645], abs=0.02)


def test_each_component_has_its_own_claim():
    def draw(rng, size, n):
        return rng.normal(0, [1, 2], (size, 2)) / np.sqrt(n)

    wide = stats.norm(0, 2)
    limits = {
        "vector": stats.norm(0, [1, 2]),
        "list": [stats.norm(), wide],
        "dict": {"b": wide},
        "one": wide,
    }
    found = asymptotics(
        draw, dict.fromkeys(limits, np.array), {"a": 0, "b": 0}, rate=0.5, limit=limits, **FAST
    )
    assert {found[name, "b"].claimed_limit.verdict for name in limits} == {"agrees"}
    on_a = [found[name, "a"].claimed_limit for name in limits]
    assert [one and one.verdict for one in on_a] == ["agrees", "agrees", None, "disagrees"]
    with pytest.raises(KeyError, match="name one of the components a, b"):
        found["one"]


AWKWARD = {
    "exact": (lambda z: 0 * z, "There is no rate: at n = 6,400 its error was exactly 0"),
    "constant": (lambda z: 0 * z + 1, "the errors do not measurably shrink: the rate is 0.000"),
    "lattice": (lambda z, n: np.round(z * np.sqrt(n)) / np.sqrt(n), "take few values"),
    "no moments": (lambda z, n: 1 / z / n, "may have no variance"),
    "failing": (lambda z: np.where(z > 0, np.nan, z), "It gave no estimate in up to 5"),
    "failing late": (lambda z, n: z if n < 6400 else z * np.nan, "it gave fewer than 30 estimates"),
    "growing": (lambda z, n: z * n, "the errors grow like n^0."),
}


def test_awkward_estimates_get_a_true_sentence_in_every_format():
    methods = {name: method for name, (method, _) in AWKWARD.items()}
    found = asymptotics(normal_mean, methods, 0, rate=1 / 2, limit=stats.norm(), **FAST)
    for name, (_, sentence) in AWKWARD.items():
        assert sentence in " ".join(found[name].sentences)
    assert (
        found["failing late"].claimed_limit.verdict
        == found["exact"].normal.verdict
        == "undetermined"
    )
    assert max(map(len, str(found).splitlines())) <= 80
    assert len(json.loads(found.to_json())["rows"]) == len(found.to_csv().splitlines()) - 1 == 28
    assert all([found.to_latex(), found.to_markdown(), found._repr_html_()])
    assert pickle.loads(pickle.dumps(found)).to_csv() == found.to_csv()
    axes = found.plot().axes
    assert len(axes) == 7 * 5
    quantiles = axes[-1].lines[1]
    assert quantiles.get_xdata() == pytest.approx(
        stats.norm.ppf(np.linspace(0.01, 0.99, 50)), abs=1e-6
    )
    plt.close("all")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": [10, 100]}, "from 3 to 12 different sizes"),
        ({"n": [10, 20, 39]}, "span a factor of 4"),
        ({"limit": stats.norm()}, "limit needs the `rate`"),
        ({"draw": lambda rng: 1}, "draw must take n"),
        ({"grid": {"n": [5]}}, "argument of its own"),
        ({"rate": {"maen": 1}}, "Did you mean 'mean'"),
        ({"rate": -0.5}, "at least 0"),
        ({"rate": lambda n: 0}, "above 0"),
        ({"rate": 1, "limit": "normal"}, "limit must have a cdf"),
        ({"rate": 1, "limit": [0, 1]}, "at least 100 draws"),
        ({"rate": 1, "limit": stats.norm(0, -1)}, "must rise from 0 to 1"),
        ({"rate": 1, "limit": lambda b: 1}, "limit cannot be called"),
    ],
)
def test_bad_input_ends_a_long_run_at_once(options, message):
    study = {"draw": lambda rng, n: rng.normal(size=n), "methods": np.mean, "truth": 0}
    with pytest.raises(InputError, match=message):
        asymptotics(**study | SMALL | {"reps": 10**5} | options)


def test_a_limit_by_component_is_matched_by_name():
    draws = np.random.default_rng(0).normal(size=(2, 3000))
    for limit in (
        {"b": stats.norm(0, 3), "a": stats.norm()},
        pd.DataFrame({"b": 3 * draws[0], "a": draws[1]}),
    ):
        found = asymptotics(
            lambda rng, size, n: rng.normal(size=(size, 2)) * [1, 3] / np.sqrt(n),
            np.array,
            {"a": 0, "b": 0},
            rate=1 / 2,
            limit=limit,
            batch=2000,
            rng=0,
        )
        assert [found["array", name].claimed_limit.verdict for name in "ab"] == ["agrees"] * 2
