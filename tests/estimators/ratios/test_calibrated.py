import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from dragsim import DragsimWarning
from dragsim.estimators.models import crossfit, ridge
from dragsim.estimators.models.families import LINEAR
from dragsim.estimators.models.working import WorkingModel
from dragsim.estimators.ratios.calibrated import calibrate
from dragsim.learn import CalibratedRatio


def removed(truth, *, classes, trials, ratio=None, n=100):
    """The share of the working model's squared coefficient error that the weights remove."""
    rng = np.random.default_rng(7)

    def draw(rows):
        X = rng.normal(size=(rows, 2))
        return X, rng.random(rows) < truth(X) if classes else truth(X) + rng.normal(0, 0.2, rows)

    def coefficients(X, y, weights=None):
        model = LogisticRegression(C=np.inf) if classes else LinearRegression()
        return np.append(model.fit(X, y, sample_weight=weights).coef_, model.intercept_)

    best, errors = coefficients(*draw(200_000)), []
    for _ in range(trials):
        X, y = draw(n)
        w = (ratio or CalibratedRatio()).fit(X, y, X_unlabeled=draw(1000)[0]).weights_
        errors.append([np.sum((coefficients(X, y, one) - best) ** 2) for one in (None, w)])
    plain, weighted = np.mean(errors, axis=0)
    return 1 - weighted / plain


def quadratic(X):
    return X.sum(axis=1) + 0.5 * (X**2).sum(axis=1)


def test_it_gains_on_misspecified_models():
    assert removed(quadratic, classes=False, trials=40) > 0.65
    assert (
        removed(
            lambda X: expit(3 * quadratic(X) - 2 * X.sum(axis=1) - 3),
            classes=True,
            trials=50,
            n=200,
        )
        > 0.2
    )


@pytest.mark.parametrize("classes", [False, True])
def test_it_does_no_harm_on_well_specified_ones(classes):
    link = expit if classes else np.positive
    assert removed(lambda X: link(X.sum(axis=1)), classes=classes, trials=60) > -0.03


def test_any_model_can_be_m_hat(data):
    forest = CalibratedRatio(ExtraTreesRegressor(10))
    assert removed(quadratic, classes=False, trials=20, ratio=forest) > 0.4
    ring = np.digitize(np.hypot(*data.X[:, :2].T), [0.9, 1.5])
    for model in (None, KNeighborsClassifier()):
        ratio = CalibratedRatio(model, task="classification")
        assert ratio.fit(data.X[:, :2], ring, X_unlabeled=data.U[:, :2]).shrinkage_ > 0


def test_a_rows_departure_does_not_depend_on_its_own_target(data, monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([1e-2]))
    monkeypatch.setattr(crossfit, "_BANDWIDTHS", ())
    found = []
    for y in (data.y, data.y + 5 * np.eye(80)[3]):
        model = WorkingModel.fit(LINEAR, data.X, y, np.arange(3))
        found.append(crossfit.cross_fit_kernels(model, data.X, y, data.U))
    assert np.flatnonzero(np.abs(found[0] - found[1]) < 1e-9).tolist() == [3]


def test_the_dual_solves_the_stated_problem():
    basis, ridge = np.random.default_rng(0).normal(0.6, 1, (25, 2)), np.array([0.01, 0.1])

    def primal(w):
        return np.mean((w - 1) ** 2) + np.sum((w @ basis / 25) ** 2 / ridge)

    direct = optimize.minimize(primal, np.ones(25), bounds=[(0, None)] * 25, tol=1e-14).x
    assert (direct == 0).any()
    np.testing.assert_allclose(calibrate(basis, ridge), direct, atol=1e-4)


@pytest.mark.parametrize("y", [lambda X: 0 * X[:, 0], lambda X: 2 * X[:, 0], lambda X: X[:, 0] > 0])
def test_a_model_that_fits_perfectly_keeps_uniform_weights(data, y):
    assert (CalibratedRatio().fit(data.X, y(data.X), X_unlabeled=data.U).weights_ == 1).all()


def test_too_few_rows_give_uniform_weights_and_a_warning(data):
    with pytest.warns(DragsimWarning, match="more labelled rows than coefficients"):
        assert CalibratedRatio().fit(data.X[:6], data.y[:6], X_unlabeled=data.U).shrinkage_ == 0


def test_the_shrinkage_at_twice_the_gate():
    """With d̂ = ±1 and noise ±1 orthogonal to it, a slope of 0.6 on 100 rows has t = 6."""
    d = np.tile([1.0, -1.0], 50)
    noise = np.repeat([1.0, -1.0], 50)
    evidence = crossfit.evidence(d, 0.6 * d + noise)
    assert (evidence.shrinkage, evidence.unexplained) == pytest.approx((1 - 1 / 16, 1 / 1.36))
    assert crossfit.evidence(d, 0.3 * d + noise).shrinkage == pytest.approx(0)
