"""Each kernel against a plain NumPy twin, on the same draws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragsim import g_bagged, mc_curves
from dragsim.runtime.seeds import stream
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.montecarlo import errors
from dragsim.theory.limit.setting import Setting

B = np.array([-30, -2.5, -0.3, 0, 1, 1.96, 4, 12.0])
RULES = st.sampled_from(["hard", "soft", "scad"])


def draws(seed, *shape):
    return np.sort(np.random.default_rng(seed).standard_normal(shape))


@given(RULES, st.integers(0, 99), st.floats(0, 40), st.floats(0.001, 30))
def test_smoothed(rule, seed, c, s):
    law, t, weights = Law(1, s * s, c, None, rule), draws(seed, 301), draws(seed + 1, 301)
    centres = errors.central_errors(law, B)
    d = law.predict(B + t[:, None]) - B - centres
    twin = [weights @ d**k for k in range(1, 5)]
    found = errors.predictor_sums(law, t, weights, B, centres)
    np.testing.assert_allclose(found, twin, rtol=1e-9, atol=1e-9)


@given(st.floats(0, 50))
def test_g_bagged_is_right_to_1e_10_at_the_edge_of_a_run(c):
    """Two of the three draws stand as far from the point of expansion as any can."""
    law, b, t = (
        Law(1, 1, c, None, "hard"),
        np.linspace(-c - 8, c + 8, 2001),
        np.array([0, 0, 0.125]),
    )
    centres = errors.central_errors(law, b)
    sums = errors.predictor_sums(law, t, np.ones(3), b, centres)
    expected = g_bagged(b + t[:, None], c).sum(axis=0)
    np.testing.assert_allclose(sums[0] + 3 * (centres + b), expected, rtol=0, atol=1e-10)


@given(rule=RULES, seed=st.integers(0, 99), bags=st.integers(1, 30))
def test_bagged(twins, rule, seed, bags):
    offsets, scale = 2 * draws(seed, 40, bags), np.linspace(0, 2, 40)
    twin = twins[rule](B + offsets[..., None], 2 * scale[:, None, None]).mean(axis=1) - B
    found = errors.bag_errors(Law(1, 1, 2, bags, rule), offsets, B, scale)
    np.testing.assert_allclose(found, twin, rtol=0, atol=1e-12)


def test_a_bag_right_on_the_threshold_is_dropped():
    offsets = np.array([[-2.0], [2.0]])
    found = errors.bag_errors(Law(1, 0, 2, None, "hard"), offsets, np.zeros(1), np.ones(2))
    assert not found.any()


@pytest.mark.parametrize("rule", ["hard", "soft", "scad"])
@pytest.mark.parametrize(
    "setting", [{}, {"rho": 40, "c": 3}, {"rho": 1e-4, "c": 1}, {"bag_fraction": 1e5, "c": 500}]
)
def test_the_bins_lose_nothing_of_the_draws(twins, rule, setting):
    """The last setting is too sharp for bins, and takes each draw."""
    setting = {"rho": 0.8, "c": 1.96, "rule": rule, **setting}
    size = 70_000
    t = np.r_[stream(3, 0).standard_normal(2**16), stream(3, 1).standard_normal(size - 2**16)]
    found = mc_curves(b=B, draws=size, rng=3, methods=["dr-ssl", "dragging"], **setting)
    for name in found:
        law = Setting(**setting).law(name)
        z = B + law.sd * t[:, None]
        error = (law.predict(z) if law.tau else twins[rule](z, law.c)) - B
        close = {"rtol": 1e-10, "atol": 1e-10}
        np.testing.assert_allclose(found[name].bias, error.mean(axis=0), **close)
        np.testing.assert_allclose(found[name].variance, error.var(axis=0), **close)
        se = (error**2).std(axis=0, ddof=1) / np.sqrt(size)
        np.testing.assert_allclose(found[name].mse_se, se, **close)


def test_values_of_b_closer_than_the_bins_lookup():
    b = np.r_[1.5 + np.arange(40) * 1e-4, 4]
    z = b + stream(0, 0).standard_normal(2**16)[:, None]
    found = mc_curves(b=b, draws=2**16, rng=0, methods="base")["base"]
    np.testing.assert_allclose(found.bias, np.mean(z * (abs(z) > 1.96) - b, axis=0), atol=1e-12)
