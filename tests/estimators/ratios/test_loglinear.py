import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from dragsim.learn import LogLinearRatio
from dragsim.theory.finite.ratio_kernel import solve_weights


@pytest.mark.parametrize("reference", ["unlabeled", "pooled"])
def test_eq_2_holds(data, reference):
    ratio = LogLinearRatio(2, reference=reference).fit(data.X, X_unlabeled=data.U)
    others = data.U if reference == "unlabeled" else np.vstack([data.X, data.U])

    def eta_and_w(rows):
        w = ratio.predict(rows)[:, None] * ratio.scale_
        return PolynomialFeatures(2).fit_transform(rows) / (1 + w * len(others) / 80), w

    (eta, w), (eta_others, _) = eta_and_w(data.X), eta_and_w(others)
    np.testing.assert_allclose((eta * w).mean(axis=0), eta_others.mean(axis=0), atol=1e-12)


def test_it_is_unpenalised_logistic_regression_on_the_users_basis(data):
    def basis(rows):
        return np.column_stack([np.sin(rows[:, 0]), rows[:, 1] * rows[:, 2]])

    ratio = LogLinearRatio(basis=basis).fit(data.X, X_unlabeled=data.U)
    odds = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    odds.fit(basis(np.vstack([data.X, data.U])), np.arange(580) >= 80)
    expected = np.exp(odds.decision_function(basis(data.U))) * 80 / 500
    np.testing.assert_allclose(ratio.predict(data.U) * ratio.scale_, expected, rtol=1e-8)


def test_it_agrees_with_the_finite_sample_kernel(data):
    x, others = data.X[:, :1].copy(), data.U[:, :1].copy()
    kernel = np.empty((1, 80))
    solve_weights()(x.reshape(1, -1), others.reshape(1, -1), 3, kernel, *np.zeros((2, 1), bool))
    ours = LogLinearRatio(3).fit(x, X_unlabeled=others).weights_
    np.testing.assert_allclose(ours, kernel[0] / kernel.mean(), rtol=1e-9)


@pytest.mark.filterwarnings("ignore::dragsim.DragsimWarning")
@pytest.mark.parametrize(
    ("X", "U"), [([0, 1, 2], [3, 4, 5]), ([0, 0, 0, 0], [0, 0, 1, 1]), ([0, 1, 2], [2, 3, 4])]
)
def test_separable_samples_get_advice(X, U):
    with pytest.raises(ValueError, match=r"separable.*KuLSIF"):
        LogLinearRatio().fit(np.c_[X], X_unlabeled=np.c_[U])


def test_too_large_a_basis_gets_advice(data):
    with pytest.raises(
        ValueError, match=r"20 functions, too many for 10 labelled.*Lower the degree"
    ):
        LogLinearRatio(3).fit(data.X[:10], X_unlabeled=data.U)
    with pytest.raises(ValueError, match="2,000 is the most"):
        LogLinearRatio(9).fit(np.tile(data.X, 9), X_unlabeled=np.tile(data.U, 9))
