"""The Numba kernels before and after a rule: draw and correlate the normals, and sum the errors.

Their loops run along the draws, in vector lanes. BLAS could do their products, but its own threads
would hold up ours.
"""

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime.jit import kernel, vectorised


@kernel("void(npy_rng, f8[::1])")
def draw_normals(rng: np.random.Generator, out: Floats) -> None:
    """Write the numbers of `rng.standard_normal`, sooner than NumPy does."""
    for i in range(out.size):
        out[i] = rng.standard_normal()


@kernel("void(f8[:, :, ::1], f8[:, ::1], f8[:, :, ::1])")
def correlate(normals: Floats, spread: Floats, out: Floats) -> None:
    """Write W = spread·normals[i, k] into out[:, k, i], for a lower triangle `spread`.

    If `out` has twice as many bags, each W is followed by −W.
    """
    draws, bags, p = normals.shape
    signs = out.shape[1] // bags
    omega = np.empty((p, draws))
    for bag in range(bags):
        for j in range(p):
            W = out[j, signs * bag]
            for i in range(draws):
                omega[j, i] = normals[i, bag, j]
                W[i] = 0.0
            for k in range(j + 1):
                weight = spread[j, k]
                for i in range(draws):
                    W[i] += weight * omega[k, i]
            if signs == 2:
                for i in range(draws):
                    out[j, 2 * bag + 1, i] = -W[i]


@vectorised
def _add_term(
    b: float, first: Floats, second: Floats, kept: Floats, other_kept: Floats, j: int, sums: Floats
) -> None:
    errors = errors2 = products = products2 = shares = shares2 = 0.0
    for i in range(first.shape[1]):
        one = first[j, i] - b
        other = second[j, i] - b
        share = (kept[j, i] + other_kept[j, i]) / 2
        errors += (one + other) / 2
        errors2 += ((one + other) / 2) ** 2
        products += one * other
        products2 += (one * other) ** 2
        shares += share
        shares2 += share**2
    sums[0, 0, j], sums[0, 1, j], sums[0, 2, j] = errors, products, shares
    sums[1, 0, j], sums[1, 1, j], sums[1, 2, j] = errors2, products2, shares2


@kernel(
    "void(f8[::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], f8[:, ::1],"
    " f8[::1], f8[:, :, ::1])"
)
def add_errors(
    b: Floats,
    loss: Floats,
    first: Floats,
    second: Floats,
    first_kept: Floats,
    second_kept: Floats,
    losses: Floats,
    sums: Floats,
) -> None:
    """Write each draw's (Ĝ₁ − b)ᵀ·loss·(Ĝ₂ − b), and the sums of each coefficient's terms.

    The draws are along the last axis.
    `sums[0]` gets the error, the product of the errors and the share kept; `sums[1]` their squares.
    """
    for i in range(losses.size):
        losses[i] = 0.0
    for j in range(b.size):
        _add_term(b[j], first, second, first_kept, second_kept, j, sums)
        for k in range(j + 1):
            weight = loss[j, k] / 2 if j == k else loss[j, k]  # the loss is symmetric
            bj, bk = b[j], b[k]
            for i in range(losses.size):
                losses[i] += weight * (
                    (first[j, i] - bj) * (second[k, i] - bk)
                    + (first[k, i] - bk) * (second[j, i] - bj)
                )
