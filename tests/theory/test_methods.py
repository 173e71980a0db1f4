"""A `Method` gives what the call with its choices gives, beside any other methods."""

import csv
import io
import json
import math
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dragsim
from dragsim import Method, Rule, exact_curves, finite_curves
from dragsim.methods import METHODS
from dragsim.traits import TRAITS

LASSO = Method("lasso", rule="soft", c=1)
SUB = Method("sub", like="bagging", bag_fraction=0.5, replace=False)
FEW = Method("few", like="dragging-refit", bags=3, test_se="own", bag_fraction=0.8)
OWN = Method(
    "own",
    like="dragging",
    rule=Rule(lambda z, c: z * (np.abs(z) > 2 * c), lambda c: [-2 * c, 2 * c]),
    c=0.6,
)
ALL = [LASSO, SUB, FEW, OWN]
B = [0, 1, 2.5]
SMALL = {"b": B, "n": 40, "unlabeled": 300, "reps": 60, "bags": 5, "rng": 0}
each = pytest.mark.parametrize("method", ALL, ids=lambda one: one.name)


@each
def test_both_engines(method):
    for engine, options in ((exact_curves, {}), (dragsim.mc_curves, {"draws": 3000, "rng": 0})):
        together = engine(b=B, methods=[*ALL, Method("many", like="bagging", bags=7)], **options)
        alone = engine(b=B, methods=method.like, **method.choices, **options)
        assert together[method].mse == pytest.approx(alone[method.like].mse, rel=1e-10)


@each
def test_summaries_and_tuning(method):
    ours = dragsim.risk_summary(methods=["base", method])[method]
    assert ours == dragsim.risk_summary(methods=method.like, **method.choices)[method.like]
    choices = {key: value for key, value in method.choices.items() if key != "c"}
    alone = dragsim.tune(methods=method.like, c_range=(0.5, 2), **choices)[method.like]
    assert dragsim.tune(methods=[method, "base"], c_range=(0.5, 2))[method] == alone


def test_a_subagged_method_is_tuned_below_1_beside_one_that_is_not():
    found = dragsim.tune(over="bag_fraction", methods=["bagging", replace(SUB, bag_fraction=None)])
    alone = dragsim.tune(over="bag_fraction", methods="bagging", replace=False)["bagging"]
    assert found["sub"] == alone
    assert found["bagging"].bag_fraction > 1
    found.plot()


def test_intervals_and_distributions():
    ours = dragsim.coverage(b=B, methods=[LASSO, SUB])
    for method in (LASSO, SUB):
        alone = dragsim.coverage(b=B, methods=method.like, **method.choices)[method.like]
        assert (*ours[method].coverage, ours[method].least) == (*alone.coverage, alone.least)
    assert dragsim.distribution(LASSO, 0).atom == pytest.approx(1 - 2 * stats.norm.sf(1))
    with pytest.raises(ValueError, match="'few' with 3 bags"):
        dragsim.coverage(methods=FEW)


def test_wins_finds_where_two_rules_cross():
    (start, end), *_ = dragsim.wins(LASSO, SUB)
    curves = exact_curves(b=[(start + end) / 2, end], methods=[LASSO, SUB])
    gap = curves["lasso"].mse - curves["sub"].mse
    assert gap[0] < -0.01
    assert gap[1] == pytest.approx(0, abs=1e-10)


def test_infinitely_many_bags_beside_a_few():
    endless = Method("endless", like="bagging", bags=math.inf)
    curves = exact_curves(bags=5, methods=["bagging", endless])
    assert (curves["endless"].mse == exact_curves()["bagging"].mse).all()
    with pytest.raises(ValueError, match="'endless' with infinitely many"):
        finite_curves(methods=endless)


@given(st.lists(st.sampled_from([*ALL, "dragging-refit", "base"]), unique=True, max_size=3))
def test_no_finite_result_depends_on_the_other_methods(others):
    methods = [SUB, "dragging", *(one for one in others if one != SUB)]
    options = SMALL | {"reps": 5}
    together, alone = (finite_curves(methods=one, **options) for one in (methods, methods[:2]))
    assert all((together[name].mse == alone[name].mse).all() for name in alone)


def test_the_finite_run_approaches_each_methods_limit():
    result = finite_curves(0.5, b=B, reps=1500, bags=10, methods=ALL, rng=0)
    assert result.agreement.within_error
    same_bags = finite_curves(methods=[LASSO, Method("twin", like="dragging")], **SMALL)
    assert (same_bags["twin"].mse == finite_curves(**SMALL)["dragging"].mse).all()
    assert (same_bags["lasso"].mse == finite_curves(rule="soft", c=1, **SMALL)["base"].mse).all()
    gap = result.difference(LASSO, SUB)
    assert (gap.se < np.hypot(result["lasso"].mse_se, result["sub"].mse_se)).all()


def test_a_store_never_answers_for_a_changed_method():
    changed = [
        replace(LASSO, c=2),
        replace(OWN, rule=Rule(np.maximum)),
        Method("bagging", like="bagging", c=1),
    ]
    for method in ["base", LASSO, OWN, *changed]:
        stored, fresh = (
            finite_curves(methods=method, store=one, **SMALL) for one in ("store", None)
        )
        assert (stored[method].mse == fresh[method].mse).all()
    units = set(Path("store/units").iterdir())
    finite_curves(methods=replace(LASSO, name="renamed"), store="store", **SMALL)
    assert set(Path("store/units").iterdir()) == units


def test_a_new_row_of_the_table_works_or_is_refused_by_name(monkeypatch):
    for name, v, tau in (("twin", "rho", "rho"), ("odd", "1", "rho")):
        monkeypatch.setitem(TRAITS, name, replace(TRAITS["dragging"], name=name, v=v, tau=tau))
        monkeypatch.setitem(METHODS, name, Method(name, like=name))
    result = finite_curves(methods=["twin", "dragging-refit"], **SMALL)
    assert (result["twin"].mse == result["dragging-refit"].mse).all()
    with pytest.raises(ValueError, match="'odd', which has no real procedure"):
        finite_curves(methods="odd")


def test_selection_with_one_coefficient_gives_the_exact_curves():
    methods = [LASSO, SUB, FEW, "dragging"]
    problem = dragsim.Problem(1, 1, 0.4)
    found = dragsim.selection_curves(problem, scale=B, methods=methods, rng=0)
    exact = exact_curves(0.4, b=B, methods=methods)
    for name in exact:
        assert (np.abs(found[name].risk - exact[name].mse) < 4 * found[name].risk_se).all()
    assert "lasso: like base, with the soft rule, c = 1." in found.to_markdown()
    with pytest.raises(ValueError, match="backward"):
        dragsim.selection_curves(problem, methods=Method("x", rule="scad"))


def test_rows_have_each_methods_own_settings_and_names_stay_text():
    awkward = replace(LASSO, name="=a_b & <i>$x$")
    curves = exact_curves(b=1, methods=[awkward, replace(SUB, name="_sub"), "base"])
    rows = list(csv.DictReader(io.StringIO(curves.to_csv())))
    assert [(row["c"], row["rule"], row["replace"]) for row in rows] == [
        ("1.0", "soft", "True"),
        ("1.96", "hard", "False"),
        ("1.96", "hard", "True"),
    ]
    assert rows[0]["method"].startswith("'=")
    assert "<i>" not in curves._repr_html_()
    assert json.loads(curves.to_json())["settings"]["own_methods"]["_sub"]["like"] == "bagging"
    figure = curves.plot()
    assert len(figure.legends[0].get_texts()) == 3
    assert len({line.get_color() for line in figure.axes[0].lines}) == 3


@pytest.mark.parametrize(
    "command",
    [
        "curves --draws 100",
        "curves --summary",
        "tune",
        "coverage",
        "finite --reps 30 --n 20 --n 40",
    ],
)
def test_the_command_lines_spelling(cli, command):
    methods = "--method 'the lasso:rule=soft, c=1' --method bagging:bag-fraction=0.5,replace=no"
    assert cli(f"{command} {methods} --out found.csv").exit_code == 0
    rows = {
        row["method"]: row for row in csv.DictReader(Path("found.csv").read_text().splitlines())
    }
    assert (rows["the lasso"]["rule"], rows["bagging"]["replace"]) == ("soft", "False")
    assert "the lasso: like base" in cli(f"{command} {methods} --no-figure").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule=soft", "must look like"),
        ("a:rul=soft", "Did you mean 'rule'"),
        ("a:c=1,5", "must look like"),
        ("a:c=1,c=2", "given twice"),
        ("a:like=baging", "Did you mean 'bagging'"),
        ("a:rule=lasso", "'a', whose rule must be one of"),
    ],
)
def test_a_misspelled_method(cli, text, message):
    assert message in " ".join(cli(f"curves --method {text}").stderr.split())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exact_curves(methods=[LASSO, LASSO]), "'lasso' twice"),
        (lambda: exact_curves(methods=["base", Method("base", c=1)]), "'base' twice"),
        (lambda: dragsim.wins(LASSO, replace(LASSO, c=2)), "'lasso' twice"),
        (lambda: Method("a", like="boosting"), "like must be one of base, "),
        (lambda: Method("bagging", c=1), "like='bagging'"),
        (lambda: Method("a", bags=5), "no effect on a method like base"),
        (lambda: Method("a", c=-1), "c must be at least 0"),
        (lambda: Method(" "), "not be empty"),
        (
            lambda: exact_curves(methods=Method("a", like="bagging", replace=False)),
            "'a', whose bag_",
        ),
        (lambda: exact_curves(methods="lasso"), "or a dragsim.Method"),
        (lambda: exact_curves(rule="lasso"), "or a dragsim.Rule"),
        (lambda: finite_curves(design="normal"), "or a dragsim.Design"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(dragsim.InputError, match=message):
        call()


def test_results_index_alike():
    assert finite_curves(**SMALL)["base"].mse.shape == (3,)
    sweep = dragsim.sweep_curves([0.3, 0.8], engine="exact")
    assert sweep["dr-ssl", 0.3, 1.96] is sweep.exact[0]["dr-ssl"]
    runs = dragsim.sweep_finite(**SMALL)
    assert runs["base"] is runs["base", 0.8, 1.96, 40, 300] is runs.runs[0].observed["base"]
    with pytest.raises(KeyError, match=r"such as \('base', 0.3, 1.96\)"):
        sweep["base"]


# A user's rule at another standard error


def smooth(z, c):
    return z**3 / (1 + z**2)


def test_rescale_decides_what_a_rule_is_at_another_standard_error():
    def mse(**choice):
        rule = Rule(smooth, **choice)
        return exact_curves(0.3, b=0, rule=rule, test_se="own")["dr-ssl"].mse[0]

    for choice in ({}, {"target": np.abs}):
        with pytest.raises(dragsim.InputError, match="rescale=True"):
            mse(**choice)
    with warnings.catch_warnings(action="error"):
        assert mse(rescale=False) == pytest.approx(0.0603, abs=5e-5)
        assert mse(rescale=True) == pytest.approx(
            0.3 * exact_curves(b=0, rule=Rule(smooth))["base"].mse[0]
        )
        mse(target=np.sign)
        exact_curves(methods=OWN, bag_fraction=0.5)


def test_a_rescaled_rule_follows_an_estimated_standard_error(twins):
    fixed_threshold = Rule(lambda z, c: twins["hard"](z, 1.96), [-1.96, 1.96], rescale=True)
    options = SMALL | {"threshold": "sandwich", "bag_fraction": 0.5}
    ours, built_in = finite_curves(rule=fixed_threshold, c=0, **options), finite_curves(**options)
    assert ours["bagging"].mse == pytest.approx(built_in["bagging"].mse)
    assert ours.theory["bagging"].mse == pytest.approx(built_in.theory["bagging"].mse)
    with pytest.raises(dragsim.InputError, match="rescale=True"):
        finite_curves(rule=Rule(smooth), threshold="sandwich", **SMALL)


def test_notes_say_only_what_holds_for_these_methods():
    options = SMALL | {"n": 12}
    assert "chance above 1" not in finite_curves(methods=[SUB, "dragging"], **options).to_markdown()
    assert (
        "chance above 1"
        in finite_curves(methods=replace(SUB, like="dragging"), **options).to_markdown()
    )
    title = dragsim.tune(methods=[LASSO, "dr-ssl"]).to_latex().split(r"\toprule")[0]
    assert "lasso: like base, with the soft rule. The regret is" in title
