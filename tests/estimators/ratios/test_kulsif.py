import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from dragsim.estimators.ratios import kulsif
from dragsim.learn import KuLSIF


def brute_force(X, U, at, alpha, bandwidth):
    """Minimise the objective over all expansions in the kernels of both samples."""
    both = np.vstack([X, U])

    def k(rows):
        return rbf_kernel(rows, both, gamma=0.5 / bandwidth**2)

    system = k(X).T @ k(X) / len(X) + alpha * k(both)
    return k(at) @ np.linalg.solve(system, k(U).mean(axis=0))


@pytest.fixture
def small(data):
    both = scale(np.vstack([data.X[:12], data.U[:20] + 0.7]))
    return both[:12], both[12:]


def test_the_ratio_minimises_its_objective(small):
    X, U = small
    ratio = KuLSIF(alpha=0.01, bandwidth=1.2).fit(X, X_unlabeled=U)
    at = np.vstack([X, U + 0.3])
    expected = brute_force(X, U, at, 0.01, 1.2)
    assert expected.min() < 0
    np.testing.assert_allclose(ratio.predict(at) * ratio.scale_, expected.clip(0), atol=1e-7)


def refitted(X, U, alpha, bandwidth):
    labeled = [brute_force(np.delete(X, i, 0), U, X[[i]], alpha, bandwidth) for i in range(len(X))]
    others = [brute_force(X, np.delete(U, j, 0), U[[j]], alpha, bandwidth) for j in range(len(U))]
    return np.ravel(labeled), np.ravel(others)


@pytest.mark.parametrize("solver", [kulsif.Exact, kulsif.LowRank])
def test_leave_one_out_equals_refitting(small, solver):
    alphas = np.array([0.01, 0.5])
    labeled, others = solver(*small, 1.2).left_out(alphas, small[1])
    for index, alpha in enumerate(alphas):
        expected = refitted(*small, alpha, 1.2)
        np.testing.assert_allclose(labeled[:, index], expected[0], atol=1e-7)
        np.testing.assert_allclose(others[:, index], expected[1], atol=1e-7)


def test_the_defaults_are_the_median_distance_and_the_best_score(small):
    ratio = KuLSIF().fit(small[0], X_unlabeled=small[1])
    assert ratio.bandwidth_ == pytest.approx(np.median(pdist(np.vstack(small))))

    def score(alpha):
        labeled, others = (values.clip(0) for values in refitted(*small, alpha, ratio.bandwidth_))
        return np.mean(labeled**2) / 2 - others.mean()

    assert score(ratio.alpha_) < min(score(ratio.alpha_ * 2), score(ratio.alpha_ / 2))


def test_a_known_shift_is_recovered_by_the_exact_and_the_low_rank_form(monkeypatch):
    rng = np.random.default_rng(0)
    X, U = rng.normal(size=(900, 2)), rng.normal([0.5, 0], 1, (4000, 2))
    exact = KuLSIF().fit(X, X_unlabeled=U)
    assert np.median(np.abs(exact.weights_ - np.exp(0.5 * X[:, 0] - 0.125))) < 0.1
    monkeypatch.setattr(kulsif, "MAX_EXACT_ROWS", 100)
    np.testing.assert_allclose(KuLSIF().fit(X, X_unlabeled=U).predict(X), exact.weights_, atol=1e-4)
