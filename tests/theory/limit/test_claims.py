"""One test for each row of the table of claims in docs/findings-theory.md."""

import itertools
import math

import numpy as np
import pytest

from dragsim import distribution, exact_curves, wins


def near(*ends):
    return pytest.approx(ends, abs=5e-4)


def test_dragging_has_a_smaller_variance_than_bagging():
    for rho, c in itertools.product([0.01, 0.3, 0.8, 0.99], [0, 0.5, 1.96, 4, 8]):
        assert wins("dragging", "bagging", "variance", rho=rho, c=c) == [(0, math.inf)]


def test_dragging_has_the_smallest_mse_for_middling_b():
    assert wins("dragging", ["base", "bagging", "dr-ssl"]) == [near(0.390, 3.556)]


def test_dragging_has_the_smallest_variance_for_middling_b():
    assert wins("dragging", ["base", "bagging", "dr-ssl"], "variance") == [near(0.596, 3.605)]


def test_dragging_has_a_larger_bias_than_bagging_only_for_small_b():
    assert wins("bagging", "dragging", "bias2") == [near(0, 2.914)]


def test_dragging_has_a_smaller_bias_than_the_unbagged_only_for_small_b():
    assert wins("dragging", "base", "bias2") == [near(0, 2.644)]
    assert wins("dragging", "dr-ssl", "bias2") == [near(0, 2.574)]


def test_dragging_can_be_worse_than_bagging():
    assert wins("bagging", "dragging", c=3.35) == []
    assert wins("bagging", "dragging", c=3.36) != []
    assert wins("bagging", "dragging", c=4) == [near(0.567, 2.839)]
    assert wins("bagging", "dragging", rule="soft") == [pytest.approx((0.86, 2.50), abs=5e-3)]
    assert wins("bagging", "dragging", rule="scad") == [pytest.approx((0.94, 2.25), abs=5e-3)]


def test_dr_ssl_is_not_safe_with_the_papers_test():
    curves = exact_curves(0.05, 1.96, 1.7)
    assert (curves["dr-ssl"].mse[0], curves["base"].mse[0]) == near(2.554, 2.241)
    assert exact_curves(0.05, 1.96, 1.7, test_se="own")["dr-ssl"].mse[0] == pytest.approx(
        0.05, abs=1e-6
    )


def test_the_papers_weighted_test_is_not_at_its_level():
    def level(rho, test_se):
        return 1 - distribution("dr-ssl", 0, rho=rho, test_se=test_se).atom

    assert level(0.8, "plain") == pytest.approx(0.028, abs=5e-4)
    assert level(0.2, "plain") == pytest.approx(1.2e-5, abs=5e-7)
    assert level(0.2, "own") == pytest.approx(0.05, abs=1e-5)


def largest_excess(method, over, **setting):
    """Search ρ from 0.02 to 0.99, and c from 0.5 to 7."""
    b = np.linspace(0, 30 if setting.get("rule") == "scad" else 12, 241)
    largest = -math.inf
    for rho, c in itertools.product([0.02, 0.1, 0.3, 0.8, 0.99], np.arange(1, 15) / 2):
        curves = exact_curves(rho, c, b, methods=[method, over], **setting)
        largest = max(largest, np.max(curves[method].mse / curves[over].mse) - 1)
    return largest


def test_what_each_variant_can_lose():
    assert largest_excess("dragging", "bagging") == pytest.approx(0.18, abs=5e-3)
    assert largest_excess("dragging-refit", "bagging") == pytest.approx(1.44, abs=1e-2)
    assert largest_excess("dr-ssl", "base") == pytest.approx(0.575, abs=5e-3)
    assert largest_excess("dr-ssl", "base", test_se="own") == pytest.approx(0.004, abs=5e-4)


@pytest.mark.parametrize(
    "setting",
    [{}, {"rule": "soft"}, {"rule": "scad"}, {"bags": 25}, {"bag_fraction": 0.5, "replace": False}],
)
def test_refitted_weights_at_their_own_error_are_never_worse_than_bagging(setting):
    assert largest_excess("dragging-refit", "bagging", test_se="own", **setting) < 1e-12


def test_unless_the_bags_hardly_smooth():
    own = {"method": "dragging-refit", "over": "bagging", "test_se": "own"}
    assert largest_excess(**own, bags=1) == pytest.approx(0.0046, abs=3e-4)
    assert largest_excess(**own, bag_fraction=0.99, replace=False) == pytest.approx(
        0.0012, abs=1e-4
    )


def test_they_are_bagging_on_a_smaller_scale():
    b = np.linspace(0, 6, 13)
    refit = exact_curves(0.3, 2, b, methods="dragging-refit", test_se="own")["dragging-refit"]
    bagging = exact_curves(0.3, 2, b / math.sqrt(0.3))["bagging"]
    np.testing.assert_allclose(refit.mse, 0.3 * bagging.mse, atol=1e-13)


def test_refitting_the_weights_in_each_bag_loses_for_middling_b():
    assert wins("dragging", "dragging-refit") == [near(0.690, 3.744)]
