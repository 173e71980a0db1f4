"""The Gaussian kernel, in blocks so that memory does not grow with the unlabelled rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from dragsim.runtime.checks import Floats

_BLOCK_VALUES = 2**17


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Split rows into slices whose `width` columns fit in the processor's cache."""
    step = max(64, _BLOCK_VALUES // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def spaced(X: Any, most: int) -> Any:
    """Return at most `most` rows, evenly spaced, so that a sorted table is covered too."""
    return X[np.linspace(0, X.shape[0] - 1, min(most, X.shape[0])).astype(int)]


def stacked(A: Any, B: Any) -> Any:
    """Return the rows of A, then those of B."""
    return sparse.vstack([A, B], format="csr") if sparse.issparse(A) else np.vstack([A, B])


def _exponents(A: Any, B: Any, bandwidth: float) -> Floats:
    """Return −‖a − b‖²/2σ² for every pair."""
    a, b = (-0.5 * row_norms(rows, squared=True)[:, None] for rows in (A, B))
    if sparse.issparse(A):
        return np.asarray((safe_sparse_dot(A, B.T, dense_output=True) + a + b.T) / bandwidth**2)
    left = np.hstack([A, a, np.ones_like(a)]) / bandwidth**2
    return np.asarray(left @ np.hstack([B, np.ones_like(b), b]).T)


def kernel(A: Any, B: Any, bandwidth: float) -> Floats:
    """Return exp(−‖a − b‖²/2σ²) for every pair."""
    values = _exponents(A, B, bandwidth)
    return np.exp(values, out=values)


def kernel_mean(A: Any, B: Any, bandwidth: float) -> Floats:
    """Return each row of A's mean kernel value over the rows of B."""
    total = np.zeros(A.shape[0])
    for ours in blocks(A.shape[0], 256):
        part = A[ours]
        for theirs in blocks(B.shape[0], part.shape[0]):
            total[ours] += kernel(B[theirs], part, bandwidth).sum(axis=0)
    return total / int(B.shape[0])


def median_distance(X: Any, U: Any) -> float:
    """Return the median distance between unequal rows, among up to 200 of each sample."""
    rows = stacked(spaced(X, 200), spaced(U, 200))
    squares = -2 * _exponents(rows, rows, 1.0)[np.triu_indices(rows.shape[0], 1)]
    squares = squares[squares > 1e-9]
    return float(np.median(np.sqrt(squares))) if squares.size else 1.0


def inverse_root(gram: Floats) -> Floats:
    """Return R with Rᵀ·gram·R = I, leaving out the directions in which `gram` vanishes."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-12 * values[-1]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))
