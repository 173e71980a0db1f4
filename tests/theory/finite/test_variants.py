"""Other rules, the own-error test, subagging and refitted weights, run for real."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragsim import InputError, Rule, exact_curves, finite_curves
from dragsim.methods import METHODS
from dragsim.resampling.bag_kernel import subsample_rows
from dragsim.weights import inclusion_chances

B = [0, 1, 2, 3, 8]
LARGE = {"b": B, "n": 400, "unlabeled": 800, "reps": 4000, "rng": 0}


def far_from(observed, theory):
    return (abs(observed.mse - theory.mse) > 0.02 + 4 * observed.mse_se).any()


@pytest.mark.parametrize(
    "options",
    [
        {"rule": "soft"},
        {"rule": "scad", "c": 1, "test_se": "own"},
        {"test_se": "own", "reference": "pooled", "threshold": "sandwich"},
        {"replace": False, "bag_fraction": 0.4},
    ],
)
def test_each_follows_its_closed_form(options):
    result = finite_curves(0.3, bags=3, methods=list(METHODS), **LARGE | options)
    assert result.agreement.within_error
    assert not any(far_from(result.observed[name], result.theory[name]) for name in METHODS)
    assert abs(result.bag_variance.value / result.bag_variance.theory - 1) < 0.06


def test_refitted_bags_do_not_carry_the_reference_rows_noise():
    """The effective ρ is 0.65, which the own-error test uses. Among the bags it is 0.3."""
    result = finite_curves(0.3, bags=1, methods="dragging-refit", test_se="own", **LARGE)
    observed, theory = result.observed["dragging-refit"], result.theory["dragging-refit"]
    one_bag = exact_curves(0.65 + 0.3, 1.96 * 0.65**0.5, B)["dr-ssl"]
    np.testing.assert_allclose(theory.mse, one_bag.mse)
    assert not far_from(observed, theory)
    for rho in (0.65, 0.3):
        wrong = exact_curves(rho, b=B, bags=1, methods="dragging-refit", test_se="own")
        assert far_from(observed, wrong["dragging-refit"])


def test_subagging_delivers_the_weights_whole_correction():
    """Drawing row after row would deliver the share 0.516 of it, at f = 0.7."""
    setting = {"bags": 10, "bag_fraction": 0.7, "replace": False}
    result = finite_curves(0.1, **LARGE | setting | {"unlabeled": 16_000, "reps": 2000})
    rho = result.rho_effective
    halfway = exact_curves(rho + (1 - 0.516) ** 2 * (1 - rho), b=B, **setting)
    assert not far_from(result.observed["dragging"], result.theory["dragging"])
    assert far_from(result.observed["dragging"], halfway["dragging"])


def test_each_row_is_in_a_bag_with_its_own_chance():
    chances = inclusion_chances(np.array([1, 2, 3, 4, 5, 30.0]), 4)
    np.testing.assert_allclose(chances, [0.2, 0.4, 0.6, 0.8, 1, 1])
    plain, weighted = np.empty((2, 40_000, 4), np.int64)
    subsample_rows()(np.random.default_rng(0), chances, plain, weighted)
    assert (np.diff(np.sort([plain, weighted])) > 0).all()
    np.testing.assert_allclose(np.bincount(weighted.ravel()) / 40_000, chances, atol=0.01)
    subsets = np.unique(np.sort(plain), axis=0, return_counts=True)[1]
    np.testing.assert_allclose(subsets / 40_000, np.full(15, 1 / 15), atol=0.005)


@given(st.lists(st.floats(0, 1e9), min_size=2, max_size=30), st.floats(0, 0.99))
def test_chances_fill_the_bag(weights, share):
    weights, size = np.array([*weights, 1.0]), 1 + int(share * len(weights))
    chances = inclusion_chances(weights, size)
    assert chances.sum() == pytest.approx(size)
    assert (np.diff(chances[np.argsort(weights)]) >= 0).all()


SMALL = {"b": B, "n": 30, "unlabeled": 100, "reps": 60, "bags": 5, "rng": 1}


@pytest.mark.parametrize("threshold", ["oracle", "sandwich"])
def test_a_users_twin_gives_the_same_run(twins, threshold):
    own, built_in = (
        finite_curves(rule=rule, threshold=threshold, **SMALL)
        for rule in (Rule(twins["scad"]), "scad")
    )
    for name in own.observed:
        np.testing.assert_allclose(own.observed[name].mse, built_in.observed[name].mse, atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"replace": False, "bag_fraction": 0.5}])
def test_refitting_changes_no_other_method(options):
    four = finite_curves(**SMALL | options, store="store")
    five = finite_curves(**SMALL | options, store="store", methods=list(METHODS))
    assert (four.observed["dragging"].mse == five.observed["dragging"].mse).all()


def test_what_went_wrong_in_the_bags_is_told():
    options = {"n": 10, "replace": False, "bag_fraction": 0.5, "methods": list(METHODS)}
    result = finite_curves(**SMALL | options | {"unlabeled": 12})
    text = " ".join(str(result).split())
    assert f"in {result.bag_failures} of dragging-refit's 300 bags" in text
    assert f"In {result.capped} replications, some weight" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replace": False}, "below 1"),
        ({"replace": False, "bag_fraction": 0.999}, "rounds to all 30 rows"),
        ({"methods": "dragging-refit", "bag_fraction": 0.1}, "too few for dragging-refit"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        finite_curves(**SMALL | options)


def test_a_store_is_held_to_a_users_rule(twins):
    finite_curves(rule=Rule(twins["soft"], name="mine"), store="store", **SMALL)
    finite_curves(rule=Rule(twins["soft"], name="renamed"), store="store", **SMALL)
    with pytest.raises(InputError, match="rule is 'own-"):
        finite_curves(rule=Rule(twins["scad"], name="mine"), store="store", **SMALL)
