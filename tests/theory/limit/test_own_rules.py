import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import dragsim
from dragsim import DragsimWarning, InputError, Rule, exact_curves, mc_curves, sweep_curves, wins
from dragsim.methods import METHODS

B = [-3, -0.5, 0, 1, 2, 6]
ALL = list(METHODS)


def assert_same_curves(ours, theirs, atol=1e-10):
    for name in ours:
        for metric, values in vars(ours[name]).items():
            expected = getattr(theirs[name], metric)
            np.testing.assert_allclose(values, expected, atol=atol, rtol=atol, err_msg=metric)


@pytest.mark.filterwarnings("error")
@given(
    rule=st.sampled_from(["hard", "soft", "scad"]),
    rho=st.sampled_from([1e-6, 0.05, 0.8, 30]),
    c=st.floats(0, 6),
    bags=st.sampled_from([None, 3]),
    fraction=st.sampled_from([0.2, 0.999]),
    replace=st.booleans(),
    test_se=st.sampled_from(["plain", "own"]),
)
def test_a_built_in_rule_given_as_ones_own_matches(
    twins, rule, rho, c, bags, fraction, replace, test_se
):
    """SCAD's outer kinks are not listed, so they must be found."""
    setting = {"bags": bags, "bag_fraction": fraction, "replace": replace, "test_se": test_se}
    own = exact_curves(rho, c, B, rule=Rule(twins[rule]), methods=ALL, **setting)
    assert_same_curves(own, exact_curves(rho, c, B, rule=rule, methods=ALL, **setting))


@pytest.mark.parametrize("bags", [None, 4])
def test_and_sees_the_same_draws(twins, bags):
    options = {"b": B, "methods": ALL, "bags": bags, "draws": 70_000, "rng": 2}
    assert_same_curves(mc_curves(rule=Rule(twins["hard"]), **options), mc_curves(**options))


def test_and_wins_on_the_same_intervals(twins):
    found = wins("bagging", "dragging", c=4, rule=Rule(twins["hard"]))
    assert found == [pytest.approx(wins("bagging", "dragging", c=4)[0], abs=1e-9)]
    assert wins("dragging", "bagging", rule=Rule(twins["soft"])) == [
        pytest.approx(ends, abs=1e-8) for ends in wins("dragging", "bagging", rule="soft")
    ]


def test_bagging_an_indicator_makes_it_uniform():
    indicator = Rule(lambda z, c: z > 0, target=lambda b: b > 0)
    curves = exact_curves(b=[0, 1], rule=indicator)
    assert curves["base"].variance[0] == pytest.approx(1 / 4, abs=1e-12)
    assert curves["bagging"].variance[0] == pytest.approx(1 / 12, abs=1e-12)
    assert curves["base"].bias[1] == pytest.approx(-stats.norm.cdf(-1), abs=1e-12)
    assert sweep_curves(b=B, rule=indicator, draws=20_000, rng=0).agreement[0].within_error


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("breakpoints", [None, lambda c: (c + 0.3 for _ in "1"), [2.3]])
def test_a_rule_that_is_neither_odd_nor_monotone(lopsided, breakpoints):
    def integral(f, centre, sd):
        def integrand(z):
            return f(z) * math.exp(-0.5 * ((z - centre) / sd) ** 2) / (sd * math.sqrt(2 * math.pi))

        ends = (centre - 9 * sd, centre + 9 * sd)
        return integrate.quad(integrand, *ends, points=[0, 2.3], epsabs=1e-11)[0]

    def bagged(z):
        return integral(lambda u: float(lopsided(u, 2)), z, 1)

    found = exact_curves(0.5, 2, -1, rule=Rule(lopsided, breakpoints))["dragging"]
    expected = integral(lambda z: (bagged(z) + 1) ** 2, -1, math.sqrt(0.5))
    assert found.mse[0] == pytest.approx(expected, abs=1e-9)


def test_such_a_rule_is_ranked_on_both_sides_of_0(lopsided):
    rule = Rule(lopsided)
    curves = exact_curves(b=np.linspace(-9, 9, 361), rule=rule)
    gap = curves["bagging"].mse - curves["base"].mse
    inside = sum(
        (low < curves.b) & (curves.b < high) for low, high in wins("bagging", "base", rule=rule)
    )
    np.testing.assert_array_equal(inside[abs(gap) > 1e-8], gap[abs(gap) > 1e-8] < 0)
    # The text ranks every pair of methods, which is slow if the jump must be searched for.
    text = str(exact_curves(b=B, rule=Rule(lopsided, lambda c: [c + 0.3])))
    assert "for -" in text or "< -" in text
    assert sweep_curves(b=B, rule=rule, bags=3, draws=20_000, rng=0).agreement[0].within_error


@pytest.mark.filterwarnings("error")
@given(st.floats(-4, 4))
def test_a_jump_is_found_wherever_it_is(place):
    step = Rule(lambda z, c: z > place, target=np.zeros_like)
    found = exact_curves(b=0, rule=step, methods="base")["base"]
    assert found.bias[0] == pytest.approx(stats.norm.sf(place), abs=1e-11)


def test_a_fast_but_finite_growth_is_integrated():
    found = exact_curves(b=0, rule=Rule(lambda z, c: np.exp(z)), methods="base")["base"]
    assert found.variance[0] == pytest.approx((math.e - 1) * math.e, rel=1e-10)


def test_a_rule_that_fails_only_far_out_can_still_be_printed():
    assert "not ranked" in str(exact_curves(b=2, rule=Rule(lambda z, c: np.exp(z), target=np.exp)))


@pytest.mark.parametrize("place", [30, -500])
def test_searches_over_all_b_find_a_far_notch(place):
    def notch(z, c):
        return np.where(abs(z - place) < 2, 0, z)

    found, listed = (
        dragsim.risk_summary(rule=Rule(notch, ends), methods="base")["base"]
        for ends in (None, [place - 2, place + 2])
    )
    assert found.max_regret == pytest.approx(listed.max_regret, rel=1e-9)
    assert found.max_regret > 0.9 * place**2


def test_a_rough_rule_gets_a_warning_and_a_rougher_one_is_refused():
    def noisy(size):
        return exact_curves(b=0, rule=Rule(lambda z, c: z + size * np.sin(1e9 * z)), methods="base")

    with pytest.warns(DragsimWarning, match="three sure decimals"):
        assert noisy(1e-4)["base"].mse == pytest.approx(1, abs=1e-3)
    with pytest.raises(InputError, match="too rough"):
        noisy(0.1)


@pytest.mark.filterwarnings("error")
@given(
    start=st.floats(-3, 3),
    width=st.sampled_from([0.001, 0.0013, 0.02]),
    shift=st.sampled_from([0, 300]),
)
def test_a_narrow_step_is_found(start, width, shift):
    ends = shift + start + np.array([0, width])

    def rule(z, c):
        return np.where((ends[0] < z) & (z < ends[1]), shift + 20.0, z)

    options = {"b": shift + 1.0, "methods": ["base", "bagging"]}
    assert_same_curves(
        exact_curves(rule=Rule(rule), **options),
        exact_curves(rule=Rule(rule, ends), **options),
        1e-8,
    )
    atom = 1 - dragsim.distribution("base", shift + 1.0, rule=Rule(rule)).cdf(shift + 19)
    assert atom == pytest.approx(np.diff(stats.norm(shift + 1).cdf(ends))[0], rel=1e-5)


def test_a_search_over_all_b_finds_a_narrow_step():
    def rule(z, c):
        return np.where(abs(z - 30) < 0.001, 0, z)

    found = dragsim.risk_summary(rule=Rule(rule), methods="base")["base"]
    assert found.max_mse == pytest.approx(1 + 0.002 * 30**2 * stats.norm.pdf(0), rel=0.01)


@pytest.mark.filterwarnings("error")
def test_a_staircase_and_a_jump_without_a_value_are_integrated():
    rounded = exact_curves(b=0.3, rule=Rule(lambda z, c: z.round(2)), methods="base")["base"]
    assert rounded.mse == pytest.approx(1 + 0.01**2 / 12, abs=1e-10)  # Sheppard's correction
    sign = Rule(lambda z, c: (z - 1) / abs(z - 1))
    assert exact_curves(b=1, rule=sign, methods="base")["base"].variance == pytest.approx(1)


def test_a_rule_may_alter_its_argument():
    def in_place(z, c):
        z[np.abs(z) <= c] = 0
        return z

    assert_same_curves(exact_curves(b=B, rule=Rule(in_place)), exact_curves(b=B))


ENTRANCES = [
    lambda rule: exact_curves(b=B, rule=rule),
    lambda rule: mc_curves(b=B, rule=rule, draws=100),
    lambda rule: dragsim.finite_curves(b=B, rule=rule, reps=2),
    lambda rule: dragsim.risk_summary(rule=rule),
    lambda rule: dragsim.distribution("base", 0, rule=rule),
    lambda rule: dragsim.coverage(b=B, rule=rule),
]


@pytest.mark.parametrize("run", ENTRANCES)
@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (Rule(lambda z, c: z if abs(z) > c else 0), "raised ValueError.*whole array"),
        (Rule(lambda z: z), "raised TypeError"),
        (Rule(lambda z, c: np.sqrt(z)), "NaN from its function at z = -"),
        (Rule(lambda z, c: 1.0), r"to shape \(\)"),
        (Rule(lambda z, c: None), "real numbers"),
        (Rule(lambda z, c: z + 0j), "real numbers"),
        (Rule(lambda z, c: np.exp(z**2 / 3)), "grows too fast|infinite"),
        (Rule(lambda z, c: 1 / (z - 0.7)), "unbounded near z = 0.7"),
        (Rule(lambda z, c: z, lambda c: [np.nan]), "breakpoint that is NaN"),
        (Rule(lambda z, c: z, target=lambda b: 0), "target that maps"),
        (Rule(lambda z, c: z - z.mean()), "array as a whole"),
        (lambda z, c: z, "wrapped"),
        ("lasso", "one of hard, soft, scad"),
    ],
)
def test_a_bad_rule_is_named(run, rule, message):
    with pytest.raises(InputError, match=message) as caught:
        run(rule)
    assert caught.value.argument == "rule"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replace": False}, "below 1 for subagging"),
        ({"replace": False, "bag_fraction": 2}, "below 1 for subagging"),
        ({"replace": "False"}, "True or False"),
        ({"test_se": "mine"}, "plain, own"),
        ({"rule": Rule(np.copysign), "b": 1e7}, "b must be at most"),
        ({"rule": Rule(np.copysign), "rho": 1e-13}, "rho must be at least"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        exact_curves(**options)


def test_a_rules_name_stays_text(twins):
    curves = exact_curves(b=B, rule=Rule(twins["soft"], name=r"=$\x_1$ 5%"))
    assert r",'=$\x_1$ 5%," in curves.to_csv()
    assert r"=\$\textbackslash{}x\_1\$ 5\% rule" in curves.to_latex()
    curves.save_figure("figure.png")  # it would fail as mathematics
