"""Studentised errors, tests, joint limits, and the tables and figures that show them."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dragsim import InputError, asymptotics
from dragsim.simulation.asymptotics.laws import normal_law

pytestmark = pytest.mark.filterwarnings("error")
FAST = {"batch": 2000, "rng": 0, "workers": 1}
V = np.array([[1, 0.7], [0.7, 1]])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def normal(rng, size, n):
    return rng.normal(size=size)


def correlated(rng, size, n):
    return rng.multivariate_normal([0, 0], V, size) / np.sqrt(n)


def visible(latex):
    return " ".join(line for line in latex.splitlines() if not line.startswith("%"))


def mean_with(factor=1.0, **more):
    def method(x, n):
        se = factor * x.std(axis=1, ddof=1) / np.sqrt(n)
        return {"estimate": x.mean(axis=1), "se": se} | dict.fromkeys(more, n - 1)

    return method


@pytest.fixture(scope="module")
def means():
    methods = {"t": mean_with(df=True), "z": mean_with(), "narrow": mean_with(1 / 3)}
    return asymptotics(
        lambda rng, size, n: rng.normal(size=(size, n)),
        methods,
        0,
        n=[3, 12, 48],
        rate=1 / 2,
        limit=stats.norm(),
        **FAST,
    )


def test_studentised_errors_are_held_against_t_where_there_are_degrees_of_freedom(means):
    t, z, narrow = (means[name].studentised for name in means)
    assert (t.verdict, narrow.verdict) == ("agrees", "disagrees")
    assert t.gap[0] < 0.085 < z.gap[0]
    df = np.array(means.n) - 1
    for check, reach in ((z, 1.96), (narrow, 1.96 / 3)):
        assert np.all(
            np.abs(check.coverage - (2 * stats.t.cdf(reach, df) - 1)) < 3.5 * check.coverage_se
        )


def test_the_methods_coverage_is_not_the_claims(means):
    rows = means.to_pandas().query("method == 'narrow' and n == 48").iloc[0]
    assert (rows["coverage"], rows["claim_coverage"]) == pytest.approx((0.48, 0.95), abs=0.03)
    table = means.pivot(["se_error", "coverage", "scaled_mse", "claim_coverage"])
    cells = table.to_pandas().set_index(["method", "n"]).loc["narrow", 48]
    assert cells["coverage"] == rows["coverage"]
    assert cells["claim's coverage"] == rows["claim_coverage"]
    assert (cells["scaled MSE"], cells["scaled MSE_se"]) == pytest.approx(
        (rows["mse"], rows["mse_se"])
    )
    assert cells["s.e. error"] == pytest.approx(-2 / 3, abs=0.02)
    assert r"method's own 95\% interval" in visible(table.to_latex())
    assert r"$\sqrt{n}$" in visible(table.to_latex())
    assert means.pivot("coverage").to_pandas().columns[:3].tolist() == ["n", "t", "t_se"]


@pytest.mark.parametrize(
    ("tail", "size"),
    [(None, stats.norm.sf(1.645 - 0.5)), ("lower", stats.norm.cdf(-2.145)), ("both", 0.0791)],
)
def test_a_statistic_rejects_beyond_the_claims_critical_value(tail, size):
    found = asymptotics(
        normal, {"z": lambda z: z + 0.5}, None, limit=stats.norm(), tail=tail, **FAST
    )
    check = found["z"].claimed_limit
    assert check.verdict == "disagrees"
    se = np.sqrt(size * (1 - size) / 2000)
    assert check.rejection[0.05] == pytest.approx(np.full(4, size), abs=3.5 * se)
    assert check.rejection_se[0.05].mean() == pytest.approx(se, rel=0.1)
    assert found.pivot("rejection").to_pandas()["z"].tolist() == check.rejection[0.05].tolist()
    assert found.pivot().to_pandas()["rejects at 1%"].tolist() == check.rejection[0.01].tolist()
    assert all([found.plot().axes, found.plot(x="n").axes, found.to_latex(), found.to_json()])


def test_a_p_value_is_uniform_beside_a_statistic_with_its_limit():
    methods = {
        "wald": np.square,
        "inflated": lambda z: 1.166 * z**2,
        "p": lambda z: {"p_value": stats.chi2.sf(z**2, 1)},
    }
    found = asymptotics(normal, methods, None, limit=stats.chi2(1), **FAST)
    wald, inflated, p = (found[name].claimed_limit for name in found)
    assert (wald.verdict, p.verdict) == ("agrees", "agrees")
    assert inflated.verdict != "agrees"
    assert wald.rejection[0.1].tolist() == p.rejection[0.1].tolist()


def test_an_atom_of_the_limit_is_not_rejected_and_is_a_spike():
    class Half:
        def cdf(self, x):
            return (x >= 0) * (1 + stats.chi2.cdf(x, 1)) / 2

    found = asymptotics(normal, {"lr": lambda z: np.maximum(z, 0) ** 2}, None, limit=Half(), **FAST)
    check = found["lr"].claimed_limit
    assert check.verdict == "agrees"
    assert check.rejection[0.1] == pytest.approx(np.full(4, 0.1), abs=0.02)
    ax = found.plot(kind="density").axes[-1]
    limit, ours, theirs = ax.lines
    assert (*ours.get_xydata()[0], *theirs.get_xydata()[0]) == pytest.approx(
        (0, 0.5, 0, 0.5), abs=0.03
    )
    width = ax.patches[0].get_width()
    areas = width * sum(bar.get_height() for bar in ax.patches), width * limit.get_ydata().sum()
    assert areas == pytest.approx((0.49, 0.49), abs=0.035)


def test_a_figure_takes_some_methods_and_components_and_shows_the_studentised_check():
    def with_se(x):
        return {"estimate": x.mean(axis=0), "se": x.std(axis=0) / np.sqrt(len(x)) / 2}

    methods = {"bare": lambda x: x.mean(axis=0), "with se": with_se}
    options = {"n": [20, 80, 320], "reps": 1000, "rng": 0}
    found = asymptotics(lambda rng, n: rng.normal(size=(n, 5)), methods, [0] * 5, **options)
    with pytest.raises(InputError, match="`only`"):
        found.plot(kind="density")
    assert len(found.plot(kind="density", only=["with se", 1, 3]).axes) == 2 * 3
    titles = [ax.get_title() for ax in found.plot(only=0).axes]
    assert titles[4].endswith("not checked")
    assert re.fullmatch(r"studentised.*\ndisagrees", titles[9])


def test_a_joint_limit_sees_the_correlation():
    wrong = [[1, 0.5], [0.5, 1]]
    limits = {
        "right": stats.multivariate_normal([0, 0], V),
        "wrong": stats.multivariate_normal([0, 0], wrong),
        "draws": pd.DataFrame(correlated(np.random.default_rng(1), 5000, 1), columns=["b", "a"]),
        "heavy": stats.multivariate_t([0, 0], V, df=3),
        "margins": stats.norm(0, [1, 1]),
    }
    found = asymptotics(
        correlated,
        dict.fromkeys(limits, np.array),
        {"a": 0, "b": 0},
        rate=0.5,
        limit=limits,
        **FAST,
    )
    verdicts = [one and one.verdict for one in found.joint.values()]
    assert verdicts == ["agrees", "disagrees", "agrees", "disagrees", None]
    assert found["wrong", "a"].claimed_limit.verdict == "agrees"
    assert "the difference of components a and b" in found.joint["wrong"].sentence
    assert "not checked: only margins are claimed" in str(found)
    assert found.covariance["right"] == pytest.approx(np.tile(V, (4, 1, 1)), abs=0.1)


def test_each_component_has_its_rate_and_a_singular_limit_skips_what_is_constant():
    def three(z, n):
        return np.c_[z / n**0.5, np.log1p(z / n**0.5 / 9), z[::-1] / n**1.5]

    law = stats.multivariate_normal(
        cov=[[1, 1 / 9, 0], [1 / 9, 1 / 81, 0], [0, 0, 1]], allow_singular=True
    )
    found = asymptotics(normal, three, [0, 0, 0], rate=[1 / 2, 1 / 2, 3 / 2], limit=law, **FAST)
    assert found.joint["three"].verdict == found["three", 2].claimed_rate.verdict == "agrees"
    assert "holds constant: the difference of components 0 and 1" in found.joint["three"].sentence
    assert r"$n^{3/2}$ (three, component 2)" in visible(found.to_latex())
    line = found.plot(x="component", metric="variance").axes[0].containers[0][0]
    assert line.get_ydata() == pytest.approx([1, 1 / 81, 1], rel=0.1)


def test_beyond_30_components_there_is_no_joint_check_and_print_has_only_the_verdicts():
    found = asymptotics(
        lambda rng, size, n: rng.normal(size=(size, 31)),
        np.array,
        np.zeros(31),
        rate=0,
        limit=stats.multivariate_normal(np.zeros(31)),
        reps=50,
        batch=50,
        rng=0,
    )
    assert found.joint == {"array": None}
    assert "over 30 components" in str(found)
    assert "at each n" not in str(found).split("A gap is")[0].replace("figures at each n", "")


def test_a_skewed_means_gap_closes_as_edgeworth_says():
    found = asymptotics(
        lambda rng, size, n: rng.gamma(n, 1 / n, size),
        np.array,
        1,
        n=[4, 16, 64],
        rate=0.5,
        limit=stats.norm(),
        reps=100_000,
        **FAST,
    )
    check = found["array"].claimed_limit
    assert check.gap_rate == pytest.approx(0.5, abs=0.05)
    assert 0 < check.gap_rate_se < 0.03
    assert f"closing like n^-{check.gap_rate:.2f}" in check.sentence


def test_a_gap_that_narrows_by_chance_is_not_said_to_close():
    claim = {"n": [20, 40, 80], "rate": 0, "limit": stats.norm(scale=0.5), "reps": 200}
    checks = [
        asymptotics(normal, np.array, 0, **claim, batch=200, rng=seed)["array"].claimed_limit
        for seed in range(20)
    ]
    assert any("may be closing" in check.sentence for check in checks)
    assert not any("closing like" in check.sentence for check in checks)


@pytest.mark.parametrize(
    "law",
    [
        stats.Binomial(n=5, p=0.3) if hasattr(stats, "Binomial") else stats.binom(5, 0.3),
        stats.yulesimon(3),
        stats.hypergeom(20, 7, 12),
        stats.poisson(2, loc=0.1),
        stats.rv_discrete(values=([0.25, 0.5, 2], [0.2, 0.5, 0.3])),
    ],
    ids=["binomial", "yulesimon", "hypergeom", "shifted", "own values"],
)
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_discrete_limits_agree(law, precision):
    def draw(rng, size, n):
        x = (law.icdf if hasattr(law, "icdf") else law.ppf)(rng.random(size))
        return (x / n).astype(precision)

    found = asymptotics(draw, np.array, 0, rate=1, limit=law, **FAST)
    assert found["array"].claimed_limit.verdict == "agrees"
    assert found.plot(kind="density").axes


def test_a_limit_and_a_rate_may_name_n_and_factors():
    found = asymptotics(
        lambda rng, size, n, power: rng.standard_t(n - 1, size) / n**power,
        {"exponent": np.array, "factor": np.array},
        0,
        n=[3, 12, 48],
        grid={"power": [0.25, 1]},
        rate={"exponent": lambda power: power, "factor": lambda n, power: n**power},
        limit=lambda n: stats.t(n - 1),
        **FAST,
    )
    assert found.to_pandas()["claim_coverage"].between(0.93, 0.97).all()
    axes = found.plot(x="power", lines="n", metric="claim_coverage").axes
    expected = [found.at(power=one)["factor"].claimed_limit.coverage[0] for one in (0.25, 1)]
    assert axes[1].containers[0][0].get_ydata().tolist() == expected


@pytest.mark.parametrize(
    "sample", [stats.gumbel_r.rvs(size=3000, random_state=1), np.arange(3000) % 2]
)
def test_an_ecdf_is_its_sample(sample):
    limits = {"ecdf": stats.ecdf(sample), "draws": sample, "law": stats.gumbel_r()}
    found = asymptotics(
        lambda rng, size, n: rng.choice(sample, size),
        dict.fromkeys(limits, np.array),
        0,
        rate=0,
        limit=limits,
        **FAST,
    )
    assert found["ecdf"].claimed_limit.verdict == found["draws"].claimed_limit.verdict == "agrees"


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1, 1e100])
def test_quantiles_in_any_unit(scale):
    shares = np.array([0.01, 0.3, 0.99])
    assert normal_law(scale, scale).quantiles(shares) / scale == pytest.approx(
        stats.norm(1).ppf(shares)
    )


@pytest.mark.parametrize(
    ("error", "n", "verdict", "words"),
    [
        (lambda z, n: z * n**-0.45, [10**3, 10**6, 10**9], "disagrees", "not fading"),
        (lambda z, n: z * n**-0.46, [100, 800, 6400], "undetermined", "span a factor of 1e5"),
        (
            lambda z, n: z * n**-0.5 + 3 * n**-0.55,
            [10**3, 10**6, 10**9],
            "undetermined",
            "lower order",
        ),
        (lambda z, n: z * n**-0.5, [250, 900, 950, 1000], "undetermined", "too rough"),
    ],
)
def test_a_rate_claims_no_more_than_the_ladder_can_show(error, n, verdict, words):
    check = asymptotics(normal, {"m": error}, 0, n=n, rate=0.5, reps=20_000, **FAST)[
        "m"
    ].claimed_rate
    assert (check.verdict, words in check.sentence) == (verdict, True)


def test_a_normal_limit_is_about_the_truth():
    methods = {
        "steady": lambda z, n: (z + 1) / n**0.5,
        "inconsistent": lambda z, n: z / n**0.5 + 0.005,
    }
    found = asymptotics(normal, methods, 0, **FAST)
    assert [found[name].normal.verdict for name in found] == ["agrees", "disagrees"]
    assert "their shape is normal" in found["inconsistent"].normal.sentence


def test_a_dimension_that_grows_is_stated_in_every_format():
    found = asymptotics(
        lambda rng, size, n: rng.normal(size=(size, n // 5)),
        np.array,
        lambda n: np.zeros(n // 5),
        n=[10, 20, 40],
        rate=0,
        limit=lambda n: stats.multivariate_normal(np.zeros(n // 5)),
        **FAST,
    )
    texts = (
        visible(found.to_latex()),
        visible(found.pivot().to_latex()),
        found.plot().get_suptitle(),
    )
    assert all("Of 8 components, only the 2" in one for one in texts)
    assert set(found.to_pandas()["components_left_out"]) == {6}
    assert found.joint == {"array": None}


class Holes:
    def cdf(self, x):
        return np.where(np.abs(x) < 0.2, stats.norm.cdf(x), np.nan)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"truth": None}, "limit is needed"),
        ({"truth": None, "limit": stats.norm(), "rate": 1}, "rate is for an estimate"),
        ({"tail": "upper"}, "whose truth is None"),
        ({"truth": None, "limit": stats.norm(), "tail": "two"}, "upper, lower, both"),
        ({"rate": [1, 1, 1]}, "rate has 3 entries, but an estimate has 2"),
        ({"rate": {"m": [1, None]}, "limit": stats.norm()}, "limit needs the `rate`"),
        ({"rate": 1, "limit": stats.multivariate_normal([0, 0, 0])}, "has 3 components"),
        ({"rate": 1, "limit": np.ones((200, 3))}, "has 3 components"),
        ({"rate": 1, "limit": [stats.norm()]}, "has 1 components"),
        ({"rate": 1, "limit": np.r_[np.ones(200), np.nan]}, "NaN or ∞ among its draws"),
        ({"rate": 1, "limit": stats.norm.cdf}, "A cdf alone is no limit"),
        ({"rate": 1, "limit": Holes()}, "cdf is NaN"),
    ],
)
def test_bad_input_ends_the_run_at_once(options, words):
    calls = []
    study = {"draw": lambda rng, n: calls.append(1) or rng.normal(size=2), "truth": [0, 0]}
    with pytest.raises(InputError, match=words):
        asymptotics(methods={"m": np.array}, **study | options)
    assert len(calls) <= 12
