import csv
import functools
import pickle
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragsim import exact_curves
from dragsim.methods import METHODS

REFERENCE = Path(__file__).parents[2] / "data" / "asymptotic.csv"
TIGHT = {"rel": 1e-12, "abs": 1e-12}


def test_the_reference_table():
    """The table holds 30-digit quadratures of eqs 8 and 9."""
    rows = list(csv.DictReader(REFERENCE.read_text().splitlines()))
    assert len(rows) == 74
    for row in rows:
        ours = exact_curves(
            *(float(row[name]) for name in ("rho", "c", "b")),
            methods=row["method"],
            bags=int(row["bags"]) if row["bags"] else None,
            bag_fraction=float(row["bag_fraction"]),
        )[row["method"]]
        for metric in ("bias", "variance", "mse"):
            assert getattr(ours, metric)[0] == pytest.approx(float(row[metric]), **TIGHT), row


def test_the_reference_table_of_rules():
    rows = list(csv.DictReader(REFERENCE.with_name("rules.csv").read_text().splitlines()))
    assert len(rows) == 72
    for row in rows:
        ours = exact_curves(
            *(float(row[name]) for name in ("rho", "c", "b")),
            methods=row["method"],
            bags=int(row["bags"]) if row["bags"] else None,
            bag_fraction=float(row["bag_fraction"]),
            rule=row["rule"],
            test_se=row["test_se"],
            replace=row["replace"] == "True",
        )[row["method"]]
        for metric in ("bias", "variance", "mse"):
            assert getattr(ours, metric)[0] == pytest.approx(float(row[metric]), **TIGHT), row


def high_precision(v, tau, c, b):
    """Integrate the predictor as the paper writes it, to 20 digits from values with 40."""
    with mp.workdps(40):
        sd, s, c, b = mp.sqrt(v), mp.sqrt(tau), mp.mpf(c), mp.mpf(b)

        @functools.cache
        @mp.workdps(40)
        def error(t):
            z = b + sd * t
            if not tau:
                return z * (abs(z) > c) - b
            high, low = (c - z) / s, (-c - z) / s
            return z - z * (mp.ncdf(high) - mp.ncdf(low)) + s * (mp.npdf(high) - mp.npdf(low)) - b

        turns = [(edge - b + k * s) / sd for edge in (-c, c) for k in (-10, -3, 0, 3, 10)]
        cuts = sorted({t for t in [-14, -6, 0, 6, 14, *turns] if abs(t) <= 14})
    with mp.workdps(20):
        bias = mp.quad(lambda t: error(t) * mp.npdf(t), cuts, method="gauss-legendre")
        variance = mp.quad(
            lambda t: (error(t) - bias) ** 2 * mp.npdf(t), cuts, method="gauss-legendre"
        )
        return float(bias), float(variance)


@pytest.mark.parametrize(
    ("rho", "c", "b", "f"),
    [
        (1e-12, 1.96, 1.96, 1),
        (1e-12, 1.96, 1.960001, 1),
        (1e-4, 0.01, -0.003, 1),
        (50, 3, 1, 1),
        (1e6, 1.96, 700, 1),
        (1e6, 1e3, -40, 4**9),
        (0.8, 40, 33, 1),
        (0.8, 1e6, 1e6 - 7, 1),
        (0.8, 1e6, 1e6 + 0.5, 1),
        (0.8, 1e6, 1e6 + 9, 1),
        (0.5, 1e-9, 1, 1),
        (0.8, 1.96, 0.02, 4**6),
        (0.8, 1.96, 900, 4**-9),
    ],
)
def test_the_corners_of_the_domain(rho, c, b, f):
    laws = {
        "dr-ssl": (rho, 0, c),
        "dragging": (rho, 1 / f, c / f**0.5),
        "dragging-refit": (rho, rho / f, c / f**0.5),
    }
    curves = exact_curves(rho, c, b, methods=list(laws), bag_fraction=f)
    for name, law in laws.items():
        ours = (curves[name].bias[0], curves[name].variance[0])
        assert ours == pytest.approx(high_precision(*law, b), **TIGHT), name


def magnitudes(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rule", ["hard", "soft", "scad"])
@given(magnitudes(-300, 6), magnitudes(-6, 6), magnitudes(-6, 308), magnitudes(-6, 6))
def test_symmetry_and_signs_hold_everywhere(rule, rho, c, b, f):
    curves = exact_curves(rho, c, [b, -b, c, 0], methods=list(METHODS), bag_fraction=f, rule=rule)
    for name in curves:
        moments = curves[name]
        assert np.isfinite(moments.mse).all()
        assert (moments.variance >= 0).all()
        assert moments.bias[0] == -moments.bias[1]
        assert moments.variance[0] == moments.variance[1]


@given(magnitudes(-6, 4), st.floats(-50, 50), st.sampled_from([1, 7]))
def test_without_a_threshold_only_the_noise_is_left(rho, b, bags):
    dragging = exact_curves(rho, 0, b, bags=bags)["dragging"]
    assert dragging.bias[0] == pytest.approx(0, **TIGHT)
    assert dragging.variance[0] == pytest.approx(rho + 1 / bags, **TIGHT)


def test_x_scales_the_moments():
    one, other = (exact_curves(x=x)["dragging"] for x in (1, -3))
    np.testing.assert_allclose(other.bias, -3 * one.bias)
    np.testing.assert_allclose(other.mse, 9 * one.mse)


def test_results_are_frozen_and_pickle():
    curves = exact_curves()
    with pytest.raises(ValueError, match="read-only"):
        curves["base"].mse[0] = 1
    with pytest.raises(AttributeError):
        curves.b = None
    assert pickle.loads(pickle.dumps(curves)).to_csv() == curves.to_csv()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"rho": 0}, ValueError, "rho must be above 0"),
        ({"rho": "0.8"}, TypeError, "rho must be a number"),
        ({"c": -1}, ValueError, "c must be at least 0"),
        ({"x": np.inf}, ValueError, "x must be finite"),
        ({"b": []}, ValueError, "b must hold at least one"),
        ({"b": [1, np.nan]}, ValueError, "b must be finite"),
        ({"b": range(10**12)}, ValueError, "b must hold at most"),
        ({"b": [[1, 2]]}, ValueError, "one dimension"),
        ({"b": "0:5:3"}, TypeError, "b must be a number"),
        ({"methods": "draging"}, ValueError, "Did you mean 'dragging'"),
        ({"methods": []}, ValueError, "at least one"),
        ({"bags": 2.5}, ValueError, "whole number"),
        ({"bags": True}, TypeError, "bags must be a number"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        exact_curves(**arguments)
