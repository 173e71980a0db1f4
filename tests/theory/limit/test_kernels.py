"""Each kernel against a plain NumPy twin, on the same draws."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dragsim import g, g_bagged
from dragsim.theory.limit.simulation import kernels

B = np.array([-30, -2.5, -0.3, 0, 1, 1.96, 4, 12.0])


def power_sums(errors):
    return np.array([np.sum(errors**k, axis=0) for k in range(1, 5)])


def draws(seed, *shape):
    return np.sort(np.random.default_rng(seed).standard_normal(shape))


@given(st.integers(0, 99), st.floats(0, 5))
def test_thresholded(seed, c):
    offsets, centres, sums = draws(seed, 301), B / 7, np.zeros((4, B.size))
    kernels.thresholded_sums()(offsets, B, c, centres, sums)
    twin = power_sums(g(B + offsets[:, None], c) - B - centres)
    np.testing.assert_allclose(sums, twin, rtol=1e-11, atol=1e-10)


@given(st.integers(0, 99), st.floats(0, 40), st.floats(0.001, 30))
def test_smoothed(seed, c, s):
    offsets, centres, sums = draws(seed, 301), np.empty(B.size), np.zeros((4, B.size))
    kernels.smoothed_centres()(B, s, c, centres)
    kernels.smoothed_sums()(offsets, B, s, c, sums)
    twin = power_sums(s * g_bagged((B + offsets[:, None]) / s, c / s) - B - centres)
    np.testing.assert_allclose(sums, twin, rtol=1e-10, atol=1e-9)


@given(st.floats(0, 50))
def test_g_bagged_is_right_to_1e_10_at_the_edge_of_a_run(c):
    """Two of the three draws stand as far from the point of expansion as any can."""
    b, offsets = np.linspace(-c - 8, c + 8, 2001), np.array([0, 0, 0.125])
    centres, sums = np.empty(b.size), np.zeros((4, b.size))
    kernels.smoothed_centres()(b, 1.0, c, centres)
    kernels.smoothed_sums()(offsets, b, 1.0, c, sums)
    expected = g_bagged(b + offsets[:, None], c).sum(axis=0)
    np.testing.assert_allclose(sums[0] + 3 * (centres + b), expected, rtol=0, atol=1e-10)


@given(st.integers(0, 99), st.integers(1, 30))
def test_bagged(seed, bags):
    offsets, c = 2 * draws(seed, 40, bags), np.linspace(0, 4, 40)
    centres, sums = B / 7, np.zeros((4, B.size))
    kernels.bagged_sums()(offsets, B, c, centres, sums)
    twin = power_sums(g(B + offsets[..., None], c[:, None, None]).mean(axis=1) - B - centres)
    np.testing.assert_allclose(sums, twin, rtol=1e-11, atol=1e-10)
