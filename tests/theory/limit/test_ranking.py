import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from dragsim import exact_curves, wins
from dragsim.methods import METHODS


@given(
    st.permutations(list(METHODS)),
    st.sampled_from(["mse", "variance", "bias2"]),
    st.floats(0.01, 3),
    st.floats(0, 8),
    st.sampled_from([None, 5]),
    st.sampled_from([0.3, 1, 2]),
)
def test_intervals_match_a_fine_grid(names, metric, rho, c, bags, f):
    setting = {"rho": rho, "c": c, "bags": bags, "bag_fraction": f}
    curves = exact_curves(b=np.linspace(0.001, 25, 1500), methods=names[:2], **setting)
    gap = getattr(curves[names[0]], metric) - getattr(curves[names[1]], metric)
    inside = np.zeros(gap.size, bool)
    for start, end in wins(*names[:2], metric, **setting):
        inside |= (start < curves.b) & (curves.b < end)
    assert inside[gap < -1e-9].all()
    assert not inside[gap > 1e-9].any()


def test_ends_are_the_roots_that_scipy_finds():
    def gap(b):
        curves = exact_curves(0.8, 4, b)
        return curves["dragging"].mse[0] - curves["bagging"].mse[0]

    expected = (brentq(gap, 0.1, 1), brentq(gap, 2, 4))
    assert wins("bagging", "dragging", rho=0.8, c=4) == [pytest.approx(expected, abs=1e-10)]


def test_ties_are_not_wins():
    assert wins("dragging", "bagging", rho=1) == []
    assert wins("dragging", "dr-ssl", c=0) == []
    assert wins("dragging", "bagging", c=0) == [(0, math.inf)]
    assert "Lowest MSE: DR-SSL = dragging for every b." in str(exact_curves(c=0))


def test_an_unknown_metric_is_refused():
    with pytest.raises(ValueError, match="metric must be one of bias2, variance, mse"):
        wins("dragging", metric="rmse")


def test_rounding_is_never_an_interval():
    found = wins("dr-ssl", "dragging-refit", "bias2", rho=1e6, bag_fraction=1e-4)
    assert len(found) == 1
    with pytest.raises(ValueError, match="rho must be at least 1e-12"):
        wins("dragging-refit", "dr-ssl", rho=1e-40)
    assert "rounding hides" in str(exact_curves(1e-40))
