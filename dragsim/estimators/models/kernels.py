"""The Gaussian kernel, in blocks so that memory does not grow with the unlabelled rows."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from dragsim.arrays import Floats
from dragsim.data.frames import Matrix

_BLOCK_VALUES = 2**17


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Split rows into slices whose `width` columns fit in the processor's cache."""
    step = max(64, _BLOCK_VALUES // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def spaced(X: Matrix, most: int) -> Matrix:
    """Return at most `most` rows, evenly spaced, so that a sorted table is covered too."""
    return X[np.linspace(0, X.shape[0] - 1, min(most, X.shape[0])).astype(int)]


def stacked(A: Matrix, B: Matrix) -> Matrix:
    """Return the rows of A, then those of B."""
    return sparse.vstack([A, B], format="csr") if sparse.issparse(A) else np.vstack([A, B])


def _exponents(A: Matrix, B: Matrix, bandwidth: float) -> Floats:
    """Return −‖a − b‖²/2σ² = (a·b − ‖a‖²/2 − ‖b‖²/2)/σ² for every pair."""
    half_a = -0.5 * row_norms(A, squared=True)[:, None]
    half_b = -0.5 * row_norms(B, squared=True)[:, None]
    if sparse.issparse(A):
        products = safe_sparse_dot(A, B.T, dense_output=True)
        return np.asarray((products + half_a + half_b.T) / bandwidth**2)
    # Two more columns on each side let one matrix product do the whole sum.
    left = np.hstack([A, half_a, np.ones_like(half_a)]) / bandwidth**2
    right = np.hstack([B, np.ones_like(half_b), half_b])
    return np.asarray(left @ right.T)


def gaussian(A: Matrix, B: Matrix, bandwidth: float) -> Floats:
    """Return k(a, b) = exp(−‖a − b‖²/2σ²) for every pair."""
    values = _exponents(A, B, bandwidth)
    return np.exp(values, out=values)


def gaussian_mean(A: Matrix, B: Matrix, bandwidth: float) -> Floats:
    """Return each row of A's mean kernel value over the rows of B."""
    total = np.zeros(A.shape[0])
    for ours in blocks(A.shape[0], 256):
        part = A[ours]
        for theirs in blocks(B.shape[0], part.shape[0]):
            total[ours] += gaussian(B[theirs], part, bandwidth).sum(axis=0)
    return total / int(B.shape[0])


def median_distance(X: Matrix, U: Matrix) -> float:
    """Return the median distance between unequal rows, among up to 200 of each sample."""
    rows = stacked(spaced(X, 200), spaced(U, 200))
    pairs = np.triu_indices(rows.shape[0], 1)
    squares = -2 * _exponents(rows, rows, 1.0)[pairs]
    squares = squares[squares > 1e-9]
    return float(np.median(np.sqrt(squares))) if squares.size else 1.0


def at_landmarks(centres: Floats, bandwidth: float) -> tuple[Callable[[Floats], Floats], Floats]:
    """Return the features k(x, centres), and the R that whitens them (Nyström's method).

    A ridge penalty on the coefficients of k(x, centres)·R is the kernel's norm.
    """
    features = functools.partial(gaussian, B=centres, bandwidth=bandwidth)
    return features, inverse_root(features(centres))


def bumps(values: Floats, knots: Floats, width: float) -> Floats:
    """Return exp(−(x − knot)²/2·width²) as rows × knots × columns, for an additive model."""
    return np.asarray(np.exp(-0.5 * ((values[:, None, :] - knots) / width) ** 2))


def inverse_root(gram: Floats) -> Floats:
    """Return R with Rᵀ·gram·R = I, leaving out the directions in which `gram` vanishes."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-12 * values[-1]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))
