import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from dragsim import InputError, Method, Problem, exact_curves, selection_curves
from dragsim.methods import METHODS
from dragsim.traits import FOUR

REFERENCE = pd.read_csv(Path(__file__).parents[2] / "data/selection.csv")
H = 0.6 ** np.abs(np.subtract.outer(range(4), range(4)))
G = np.linalg.inv(H)
FOUR_TERMS = Problem([1, 3, -2, 0], G / 2 + G @ np.diag([0.2, 0.5, 1, 0.3]) @ G, G / 2, H, keep=0)


def assert_within_error(found, se, expected):
    assert np.all(np.abs(found - expected) <= 4 * se + 1e-9)


@pytest.mark.parametrize("rule", ["hard", "backward", "subset", "soft"])
def test_the_reference_values(rule):
    curves = selection_curves(FOUR_TERMS, scale=1, rule=rule, draws=400_000, rng=0)
    for row in REFERENCE[REFERENCE["rule"] == rule].itertuples():
        one = curves[row.method]
        assert one.risk_se < 0.012
        assert_within_error(one.risk, np.hypot(one.risk_se, row.risk_se), row.risk)
        assert_within_error(
            one.mse[0, 0], np.hypot(one.mse_se[0, 0], row.first_mse_se), row.first_mse
        )
        assert one.kept[0, 0] == 1


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        ("hard", {}),
        ("backward", {"bags": 3}),
        ("subset", {"bag_fraction": 0.5}),
        ("soft", {"test_se": "own"}),
    ],
)
def test_one_coefficient_gives_the_exact_curves(rule, options):
    b = [0, 1, 2.5]
    curves = selection_curves(
        Problem(1, 1, 0.4), scale=b, rule=rule, methods=METHODS, rng=0, **options
    )
    exact = exact_curves(
        0.4, b=b, rule="soft" if rule == "soft" else "hard", methods=METHODS, **options
    )
    for name in METHODS:
        assert_within_error(curves[name].risk, curves[name].risk_se, exact[name].mse)
        assert_within_error(curves[name].bias[:, 0], curves[name].bias_se[:, 0], exact[name].bias)


def test_independent_coefficients_add_up():
    v, rho, h, t = np.array([[1, 4, 9.0], [0.2, 0.5, 0.9], [2, 1, 0.1], [0.5, -2, 3]])
    problem = Problem(t * v**0.5, np.diag(v), np.diag(rho * v), np.diag(h))
    curves = selection_curves(problem, scale=1, rng=0)
    assert curves.plain_risk == pytest.approx(h @ v)
    for name in FOUR:
        single = [exact_curves(r, b=[one])[name].mse[0] for r, one in zip(rho, t, strict=True)]
        assert_within_error(curves[name].risk, curves[name].risk_se, h * v @ single)
    for name, sd in (("base", 1), ("bagging", 2**0.5)):
        kept = norm.sf(1.96, t, sd) + norm.cdf(-1.96, t, sd)
        assert_within_error(curves[name].kept, curves[name].kept_se, kept)


def test_the_errors_match_the_spread_over_seeds():
    runs = [
        selection_curves(FOUR_TERMS, scale=1, draws=300, rng=seed, workers=1) for seed in range(400)
    ]
    gaps = [one.difference("dragging", "bagging") for one in runs]
    for pairs in (
        [(one.value, one.se) for one in gaps],
        [(one["dragging"].risk, one["dragging"].risk_se) for one in runs],
        [(one["bagging"].mse[0], one["bagging"].mse_se[0]) for one in runs],
    ):
        values, errors = np.transpose(pairs, (1, 0, 2))
        np.testing.assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.12)


@pytest.mark.parametrize("rule", ["hard", "backward", "subset", "soft"])
def test_neither_units_nor_workers_matter(rule):
    units = np.array([1e-6, 1, 1e7, 3])
    square = np.outer(units, units)
    old = FOUR_TERMS
    new = Problem(old.b * units, old.V1 * square, old.V2 * square, old.H / square, keep=0)
    options = {"scale": [0.5, 1], "rule": rule, "draws": 9000, "rng": 0}
    before, after = (selection_curves(one, **options, workers=1) for one in (old, new))
    np.testing.assert_allclose(after["dragging"].risk, before["dragging"].risk)
    np.testing.assert_allclose(after["dragging"].bias, before["dragging"].bias * units)
    assert selection_curves(old, **options, workers=2).to_json() == before.to_json()


def test_a_methods_draws_do_not_depend_on_the_other_methods():
    few = Method("few", like="bagging", bags=3)
    options = {"scale": 1, "draws": 100, "rng": 0}
    alone = selection_curves(FOUR_TERMS, methods=[few], **options)
    second = selection_curves(FOUR_TERMS, methods=["bagging", few], **options)
    np.testing.assert_allclose(second["few"].risk, alone["few"].risk)


def test_a_focus_and_a_rule_of_ones_own():
    problem = Problem([2, 30], np.diag([1, 100]), np.diag([0.5, 70]), names=["age", "pay"])
    options = {"scale": 1, "draws": 2000, "rng": 0}
    built_in = selection_curves(problem, **options)["dragging"]
    for rule in (
        lambda Z: Z * (np.abs(Z) > [1.96, 19.6]),
        lambda Z, c: Z * (np.abs(Z) > [c, 10 * c]),
    ):
        own = selection_curves(problem, rule=rule, **options)["dragging"]
        np.testing.assert_allclose([*own.risk, *own.kept[0]], [*built_in.risk, *built_in.kept[0]])
    focused = selection_curves(problem, focus="pay", **options)
    assert focused["dragging"].risk == pytest.approx(built_in.mse[0, 1])
    assert selection_curves(problem, focus=[2, 1], **options).plain_risk == 104


def test_every_format():
    curves = selection_curves(FOUR_TERMS, draws=5000, rng=0)
    assert "dragging is below it at every scale" in " ".join(str(curves).split())
    assert max(map(len, str(curves).splitlines())) <= 80
    assert len(json.loads(curves.to_json())["rows"]) == len(curves.to_pandas()) == 21 * 4 * 4
    assert "tabular" in curves.to_latex()
    curves.save_figure("figure.png")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Problem([1, 2], [[1, 0.5], [0.4, 1]], np.eye(2)), "V1 must be symmetric"),
        (lambda: Problem([1, 2], np.eye(2), [[1, 2], [2, 1]]), "V2 must be positive definite"),
        (lambda: Problem([1, 2], np.eye(2), np.eye(2), np.ones((2, 2))), "H must be positive"),
        (lambda: Problem([1, 2], np.eye(3), np.eye(2)), r"V1 has the shape \(3, 3\)"),
        (lambda: Problem([1, np.nan], np.eye(2), np.eye(2)), "finite numbers"),
        (lambda: Problem(1, 1, 1, keep=1), "keep must be at most 0"),
        (lambda: Problem([1, 2], np.eye(2), np.eye(2), names=["a", "a"]), "2 different names"),
        (lambda: Problem(np.ones(61), np.eye(61), np.eye(61)), "limit of 60"),
        (
            lambda: selection_curves(Problem(np.ones(15), np.eye(15), np.eye(15)), rule="subset"),
            "at most 14",
        ),
        (lambda: selection_curves(FOUR_TERMS, rule="scad"), "hard, backward, subset, soft"),
        (
            lambda: selection_curves(FOUR_TERMS, rule=lambda Z: Z[0]),
            "in the shape that it is given",
        ),
        (lambda: selection_curves(FOUR_TERMS, focus=[1, 0]), "4 weights"),
        (lambda: selection_curves(FOUR_TERMS, methods="base", bags=5), "no effect"),
        (lambda: selection_curves(np.eye(2)), "must be a dragsim.Problem"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(InputError, match=message):
        make()
