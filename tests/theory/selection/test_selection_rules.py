"""Each rule's kernel against a plain twin, with and without the table of all models."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

from dragsim.runtime.seeds import stream
from dragsim.theory.selection.draw_kernels import add_errors, correlate, draw_normals
from dragsim.theory.selection.rules import Selector


def refit(H, S):
    A = np.zeros_like(H)
    A[S] = np.linalg.solve(H[np.ix_(S, S)], H[S]) if S else 0
    return A


def hard(z, c, V, H, keep):
    return refit(H, [j for j in range(len(z)) if j in keep or abs(z[j]) > c * V[j, j] ** 0.5]) @ z


def backward(z, c, V, H, keep):
    S = list(range(len(z)))
    while True:
        A = refit(H, S)
        t = {j: abs(A[j] @ z) / np.sqrt(A[j] @ V @ A[j]) for j in S if j not in keep}
        if not t or min(t.values()) > c:
            return A @ z
        S.remove(min(t, key=t.get))


def subset(z, c, V, H, keep):
    def score(D):
        return (z[D] @ np.linalg.solve(V[np.ix_(D, D)], z[D]) if D else 0) - c**2 * len(D)

    free = [j for j in range(len(z)) if j not in keep]
    sets = (list(D) for size in range(len(free) + 1) for D in itertools.combinations(free, size))
    dropped = min(sets, key=score)
    return refit(H, [j for j in range(len(z)) if j not in dropped]) @ z


def soft(z, c, V, H, keep):
    """Coordinate descent."""
    penalty = c * np.sqrt(np.diag(H @ V @ H)) * ~np.isin(np.arange(len(z)), keep)
    beta = z.copy()
    for _ in range(100_000):
        before = beta.copy()
        for j in range(len(z)):
            pull = H[j] @ (z - beta) + H[j, j] * beta[j]
            beta[j] = np.sign(pull) * max(abs(pull) - penalty[j], 0) / H[j, j]
        if np.abs(beta - before).max() < 1e-12:
            break
    return beta


TWINS = {"hard": hard, "backward": backward, "subset": subset, "soft": soft}


def definite(rng, p):
    root = rng.normal(size=(p, p + 2)) + rng.normal(size=p + 2)
    return root @ root.T / p + 0.05 * np.eye(p)


@pytest.mark.parametrize("rule", TWINS)
@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    p=st.integers(1, 7),
    c=st.sampled_from([0, 0.3, 1.96]),
    many=st.booleans(),
)
def test_a_kernel_agrees_with_its_twin(rule, seed, p, c, many):
    rng = np.random.default_rng(seed)
    V, H = definite(rng, p), definite(rng, p)
    keep = np.flatnonzero(rng.random(p) < 0.2).tolist()
    Z, W = 3 * rng.normal(size=(3, p)), rng.normal(size=(3, 2, p))
    selector = Selector(rule, c, V, keep)
    if many:
        means, shares = selector.for_one_loss(H)(Z, W)
    else:
        each = selector.for_own_losses((Z[:, None] + W).reshape(6, p), np.array([H] * 6))
        means, shares = (one.reshape(3, 2, p).mean(axis=1) for one in each)
    expected = np.array(
        [[TWINS[rule](z + w, c, V, H, keep) for w in own] for z, own in zip(Z, W, strict=True)]
    )
    np.testing.assert_allclose(means, expected.mean(axis=1), atol=1e-8)
    np.testing.assert_array_equal(shares, (expected != 0).mean(axis=1))


@pytest.mark.parametrize(("rule", "p"), [("hard", 50), ("backward", 50), ("subset", 12)])
def test_many_coefficients(rule, p):
    rng = np.random.default_rng(0)
    V, H, z = definite(rng, p), definite(rng, p), 4 * rng.normal(size=p)
    found, _ = Selector(rule, 1.96, V, [0]).for_one_loss(H)(z[None], np.zeros((1, 1, p)))
    np.testing.assert_allclose(found[0], TWINS[rule](z, 1.96, V, H, [0]), atol=1e-8)


@pytest.mark.parametrize("p", [1, 8, 9, 10])
def test_the_hard_rule_in_vector_lanes_and_groups_of_eight(p):
    rng = np.random.default_rng(0)
    V, H = definite(rng, p), definite(rng, p)
    Z, W = 3 * rng.normal(size=(37, p)), rng.normal(size=(37, 3, p))
    means, shares = Selector("hard", 1.96, V, []).for_one_loss(H)(Z, W)
    expected = np.apply_along_axis(hard, 2, Z[:, None] + W, 1.96, V, H, [])
    np.testing.assert_allclose(means, expected.mean(axis=1), atol=1e-8)
    np.testing.assert_allclose(shares, (expected != 0).mean(axis=1))


def test_the_lasso_with_many_coefficients_is_scikit_learns():
    rng = np.random.default_rng(0)
    H, z = definite(rng, 50), 2 * rng.normal(size=50)
    V = np.linalg.inv(H @ H)  # every penalty is then c
    found, _ = Selector("soft", 1.5, V, []).for_one_loss(H)(z[None], np.zeros((1, 1, 50)))
    X = np.linalg.cholesky(H).T
    theirs = Lasso(1.5 / 50, fit_intercept=False, tol=1e-14, max_iter=10**6).fit(X, X @ z).coef_
    assert 5 < np.count_nonzero(theirs) < 45
    np.testing.assert_allclose(found[0], theirs, atol=1e-7)


def test_the_sums_agree_with_their_twin():
    rng = np.random.default_rng(0)
    b, loss = rng.normal(size=3), definite(rng, 3)
    first, second, first_kept, second_kept = rng.random((4, 20, 3))
    losses, sums = np.empty(20), np.zeros((2, 3, 3))
    draws_last = (one.T.copy() for one in (first, second, first_kept, second_kept))
    add_errors()(b, loss, *draws_last, losses, sums)
    terms = np.array(
        [(first + second) / 2 - b, (first - b) * (second - b), (first_kept + second_kept) / 2]
    )
    np.testing.assert_allclose(losses, np.einsum("ij,jk,ik->i", first - b, loss, second - b))
    np.testing.assert_allclose(sums, [terms.sum(axis=1), (terms**2).sum(axis=1)])


@pytest.mark.parametrize("signs", [[1], [1, -1]])
def test_the_correlated_draws_agree_with_their_twin(signs):
    rng = np.random.default_rng(0)
    normals, spread = rng.normal(size=(37, 2, 3)), np.tril(definite(rng, 3))
    out = np.empty((3, 2 * len(signs), 37))
    correlate()(normals, spread, out)
    expected = [sign * normals[:, bag] @ spread.T for bag in range(2) for sign in signs]
    np.testing.assert_allclose(out.T, np.stack(expected, axis=1))


def test_the_normal_draws_are_numpys():
    ours, numpys = stream(0), stream(0)
    out = np.empty(100_000)  # enough to reach the tails, which have a method of their own
    draw_normals()(ours, out)
    np.testing.assert_allclose(out, numpys.standard_normal(out.size), rtol=1e-14)
    assert ours.random() == numpys.random()
