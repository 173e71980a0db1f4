import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from dragsim import g, g_bagged


def test_g_drops_the_threshold_itself():
    assert g([-3, -2, 0, 2, 2.01], 2).tolist() == [-3, 0, 0, 0, 2.01]


@given(st.floats(-8, 8), st.floats(0, 6))
def test_g_bagged_is_the_papers_eq_9(z, c):
    cdf, pdf = stats.norm.cdf, stats.norm.pdf
    expected = z - (z * cdf(c - z) - pdf(c - z) - z * cdf(-c - z) + pdf(-c - z))
    assert g_bagged(z, c) == pytest.approx(expected, abs=1e-14)


def test_g_bagged_is_the_mean_of_g_over_bags():
    mean = integrate.quad(lambda u: g(u, 2) * stats.norm.pdf(u - 1.3), -12, 14, points=[-2, 2])[0]
    assert g_bagged(1.3, 2) == pytest.approx(mean, abs=1e-12)


@pytest.mark.parametrize("predictor", [g, g_bagged])
def test_they_behave_like_ufuncs(predictor):
    assert predictor(np.zeros((3, 1)), [1, 2]).shape == (3, 2)
    assert isinstance(predictor(1.0, 2.0), float)
    np.testing.assert_equal(predictor([np.nan, np.inf, -1e300], 2), [np.nan, np.inf, -1e300])
    with pytest.raises(ValueError, match="c must be"):
        predictor(1, -1)
