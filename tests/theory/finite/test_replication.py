"""The finite-sample kernels against a plain NumPy twin, on the same data and bags."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from dragsim.methods import METHODS
from dragsim.resampling.bag_kernel import alias_table
from dragsim.runtime.seeds import stream
from dragsim.theory.finite.designs import population
from dragsim.theory.finite.experiment import Experiment, Procedure
from dragsim.theory.finite.gauss import gauss_rules
from dragsim.theory.finite.ratio_kernel import refitted_slopes, solve_weights
from dragsim.theory.finite.replication import fit
from dragsim.theory.limit.setting import Setting


def table(weights):
    keep, alias = np.empty(len(weights)), np.empty(len(weights), np.int64)
    alias_table(np.array(weights, float), keep, alias)
    return keep, alias


def twin_weights(x, reference, degree):
    """Solve eq. 2 with the η of eq. 3, as the paper writes them."""
    phi, phi_reference = np.vander(x, degree + 1), np.vander(reference, degree + 1)

    def eta(basis, theta):
        return basis / (1 + np.exp(basis @ theta) * len(reference) / len(x))[:, None]

    def eq2(theta):
        labeled = eta(phi, theta) * np.exp(phi @ theta)[:, None]
        return labeled.mean(axis=0) - eta(phi_reference, theta).mean(axis=0)

    return np.exp(phi @ optimize.root(eq2, np.zeros(degree + 1), tol=1e-13).x)


def slope(x, y, weights=1):
    root = np.sqrt(weights)
    return np.linalg.lstsq((root * x)[:, None], root * y)[0][0]


@pytest.mark.parametrize(
    ("design", "degree", "reference", "size"),
    [("uniform", 3, "unlabeled", 60), ("gaussian", 2, "pooled", 30), ("uniform", 5, "pooled", 90)],
)
def test_the_kernels_equal_the_twin(design, degree, reference, size):
    n, bags, model = 60, 7, population(design, degree)
    setting = Setting(0.5, 1.96, bags=bags, bag_fraction=size / n, methods=tuple(METHODS.values()))
    rng = np.random.default_rng(0)
    xs, unlabeled = model.draw_x(rng, (3, n)), model.draw_x(rng, (3, 700))
    ys = model.residuals(rng, xs, 0.5)
    procedure = Procedure(model, degree, reference, "sandwich", setting, reps=3)
    experiment = Experiment(procedure, setting, n, 700)
    fits = fit(experiment, xs, ys, unlabeled, {experiment.plan: (ours := stream(1))})

    uniforms = (numpys := stream(1)).random((3, bags, size)) * n
    assert ours.random() == numpys.random()
    for r, (x, y, others, u) in enumerate(zip(xs, ys, unlabeled, uniforms, strict=True)):
        matched = np.r_[x, others] if reference == "pooled" else others
        weights = twin_weights(x, matched, degree)
        (keep, alias), rows = table(weights), u.astype(int)
        weighted_rows = np.where(u - rows < keep[rows], rows, alias[rows])
        twin = {
            "base": [slope(x, y)],
            "dr-ssl": [slope(x, y, weights)],
            "bagging": [slope(x[bag], y[bag]) for bag in rows],
            "dragging": [slope(x[bag], y[bag]) for bag in weighted_rows],
            "dragging-refit": [
                slope(x[bag], y[bag], twin_weights(x[bag], matched, degree)) for bag in rows
            ],
        }
        for name, values in twin.items():
            np.testing.assert_allclose(fits.errors[name][r] / np.sqrt(n), values, atol=1e-10)
        v1 = np.mean((x * (y - slope(x, y) * x)) ** 2) / np.mean(x**2) ** 2
        assert fits.threshold_scale[r] ** 2 == pytest.approx(v1)


@given(st.lists(st.floats(0, 1e6), max_size=40))
def test_the_alias_table_draws_with_the_probabilities_of_eq_12(weights):
    weights = np.array([*weights, 1.0])
    keep, alias = table(weights)
    keep = np.minimum(keep, 1)
    chance = (keep + np.bincount(alias, 1 - keep, minlength=keep.size)) / keep.size
    np.testing.assert_allclose(chance, weights / weights.sum(), atol=1e-13)


@pytest.mark.parametrize(
    ("n", "unlabeled", "degree"), [(4, 5, 1), (5, 8, 3), (6, 40, 3), (30, 300, 3)]
)
def test_eq_2_fails_exactly_when_a_polynomial_separates_the_samples(n, unlabeled, degree):
    rng, reps = np.random.default_rng(2), 4000
    x, others = rng.standard_normal((reps, n)), rng.standard_normal((reps, unlabeled))
    weights, failed = np.empty_like(x), np.empty(reps, bool)
    solve_weights()(x, others, degree, weights, failed, np.zeros(1, bool))
    alternations = np.diff(np.argsort(np.hstack([x, others])) < n).sum(axis=1)
    np.testing.assert_array_equal(failed, alternations <= degree)
    assert (weights[failed] == 1).all()
    assert np.isfinite(weights).all()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.uniform(-1.7, 1.7, size),
        lambda rng, size: rng.standard_t(7, size),
        lambda rng, size: rng.exponential(size=size) - 1,
        lambda rng, size: rng.binomial(6, 0.3, size) - 1.8,
    ],
)
@pytest.mark.parametrize(("n", "degree"), [(400, 3), (15, 3), (100, 6)])
def test_gauss_rules_stand_in_for_the_reference_rows(draw, n, degree):
    rng, never = np.random.default_rng(0), np.zeros(1, bool)
    x, reference = draw(rng, n), draw(rng, 3000)
    xy, rows = x * rng.normal(size=n), rng.integers(n, size=(40, n))
    slopes = np.empty(40)
    rules = gauss_rules(reference)
    failures = refitted_slopes()(x, xy, rows, reference, *rules, degree, slopes, never)

    weights, failed = np.empty((40, n)), np.empty(40, bool)
    solve_weights()(x[rows], np.tile(reference, (40, 1)), degree, weights, failed, never)
    expected = (weights * xy[rows]).sum(axis=1) / (weights * x[rows] ** 2).sum(axis=1)
    assert failures == failed.sum()
    np.testing.assert_allclose(np.sqrt(n) * slopes, np.sqrt(n) * expected, atol=1e-8)
    for nodes, masses in rules:
        assert masses @ np.vander(nodes, 9) == pytest.approx(np.vander(reference, 9).sum(axis=0))
