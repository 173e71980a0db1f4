"""One test for each row of the table of claims in docs/findings.md."""

import itertools
import math

import pytest

from dragsim import exact_curves, wins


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


def test_dr_ssl_is_not_safe_after_thresholding():
    curves = exact_curves(0.05, 1.96, 1.7)
    assert (curves["dr-ssl"].mse[0], curves["base"].mse[0]) == near(2.554, 2.241)


def test_refitting_the_weights_in_each_bag_loses_for_middling_b():
    assert wins("dragging", "dragging-refit") == [near(0.690, 3.744)]
