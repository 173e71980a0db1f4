"""Numba kernels of the four rules.

A model is its kept set S, and D is the rest. All that a rule needs of a model is H *swept* on S:

    M_SS = −(H_SS)⁻¹,   M_DS = H_DS·(H_SS)⁻¹,

so that the refit is A_S·Z = Z_S + M_SD·Z_D. `models[slot]` is M, and `variances[slot]` is
A_S·V·A_Sᵀ. Slot 0 is the full model. If every model has a slot, it is D's bits. Otherwise there
are two slots, and a rule changes the second as it goes.

Numba's cache notices only edits to this file, so the kernels use no constant from another.
"""

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.runtime.jit import helper, inlined, kernel

RULES = ("hard", "backward", "subset", "soft")
_HARD, _BACKWARD, _SUBSET, _SOFT = range(4)


@helper
def _sweep(
    models: Floats, variances: Floats, old: int, new: int, k: int, with_variance: bool
) -> None:
    """Write into slot `new` the model of slot `old`, with k dropped, or taken in if it was out."""
    p = models.shape[1]
    if old != new:
        for i in range(p):  # loops compile much sooner than slices
            for j in range(p):
                models[new, i, j] = models[old, i, j]
                variances[new, i, j] = variances[old, i, j]
    M = models[new]
    pivot = M[k, k]
    if with_variance:  # dropping k turns β into (I − u·eₖᵀ)·β, where u = M[:, k]/M[k, k]
        C = variances[new]
        for i in range(p):
            if i != k:
                u = M[k, i] / pivot
                rest = C[k, i] - u * C[k, k]
                for j in range(p):
                    C[i, j] -= u * C[k, j] + rest * M[k, j] / pivot
    for i in range(p):
        if i != k:
            ratio = M[i, k] / pivot
            for j in range(p):
                M[i, j] -= ratio * M[k, j]
    for i in range(p):
        M[k, i] /= abs(pivot)  # it is negative for a kept coefficient
        M[i, k] = M[k, i]
    M[k, k] = -1 / pivot


@kernel("void(f8[:, :, ::1], f8[:, :, ::1])")
def tabulate(models: Floats, variances: Floats) -> None:
    """Fill in every model from the full one, each by one sweep of an earlier one."""
    for k in range(models.shape[1]):
        for slot in range(1 << k):
            _sweep(models, variances, slot, slot + (1 << k), k, True)


@inlined
def _refit(z: Floats, models: Floats, slot: int, kept: Floats, beta: Floats) -> None:
    """Write A_S·Z = Z_S + M_SD·Z_D."""
    p = z.size
    for j in range(p):
        beta[j] = z[j]
    for k in range(p):
        dropped = z[k] * (1 - kept[k])
        for j in range(p):
            beta[j] += models[slot, k, j] * dropped
    for j in range(p):
        beta[j] *= kept[j]


@inlined
def _best_subset(
    z: Floats, free: Indices, steps: Floats, c: float, scores: Floats, parts: Floats
) -> int:
    """Return the bits, among the free terms, of the D with the least Z_Dᵀ(V_DD)⁻¹Z_D − c²|D|.

    Adding to D a coefficient above all of its own adds the square of `steps[:, D]`·Z.
    """
    scores[0] = 0.0
    for top in range(free.size):
        size = np.uint64(1 << top)  # unsigned, to spare the tests for a negative index
        for D in range(size):
            parts[D] = 0.0
        for k in range(top + 1):
            value = z[free[k]]
            for D in range(size):
                parts[D] += steps[k, size + D] * value
        for D in range(size):
            scores[size + D] = scores[D] + (parts[D] * parts[D] - c * c)
    best = 0
    least = 0.0
    for D in range(scores.size):
        if scores[D] < least:
            best = D
            least = scores[D]
    return best


@inlined
def _backward(
    limits: Floats,
    models: Floats,
    variances: Floats,
    is_table: bool,
    c: float,
    kept: Floats,
    beta: Floats,
) -> None:
    """Drop from β the coefficient with the least |t|, and refit, while that is at most c."""
    p = beta.size
    slot = 0
    while True:
        k = -1
        least = np.inf
        for j in range(p):
            t2 = beta[j] * beta[j] / variances[slot, j, j]
            t2 = t2 if kept[j] > 0 and limits[j] >= 0 else np.inf
            k = j if t2 < least else k
            least = t2 if t2 < least else least
        if least > c * c:
            return
        step = beta[k] / models[slot, k, k]
        kept[k] = 0.0
        for j in range(p):
            beta[j] = (beta[j] - step * models[slot, k, j]) * kept[j]
        if is_table:
            slot += 1 << k
        else:
            _sweep(models, variances, slot, 1, k, True)
            slot = 1


@inlined
def _lasso(
    limits: Floats,
    models: Floats,
    variances: Floats,
    is_table: bool,
    kept: Floats,
    beta: Floats,
    work: Floats,
) -> None:
    """Follow the minimum of ½(β − Z)ᵀH(β − Z) + t·Σ λⱼ|βⱼ| from t = 0, where it is Z, to t = 1.

    With s = λ·sign(β) on S, both β_S and the pull H(Z − β) on D change at the rate M·s, until a
    kept coefficient reaches 0 or the pull on a dropped one reaches ±t·λ.
    """
    p = beta.size
    for j in range(p):
        work[0, j] = max(limits[j], 0.0) * (1.0 if beta[j] >= 0 else -1.0)  # s
    slot = 0
    t = 0.0
    for _ in range(20 * p):  # β holds the pull on the dropped ones meanwhile
        for j in range(p):
            work[1, j] = 0.0
        for k in range(p):
            s = work[0, k]
            for j in range(p):
                work[1, j] += models[slot, k, j] * s
        k = -1
        step = 1.0 - t
        for j in range(p):
            rate = work[1, j]
            if kept[j] > 0:
                room = abs(beta[j])
                speed = -rate * np.sign(work[0, j])
            else:
                room = t * limits[j] - beta[j] * np.sign(rate)
                speed = abs(rate) - limits[j] * (1 + 1e-12)
            if speed > 0 and room < step * speed:
                k = j
                step = max(room, 0.0) / speed
        t += step
        for j in range(p):
            beta[j] += step * work[1, j]
        if k < 0:
            break
        beta[k] = t * work[0, k]  # the pull on one that leaves; 0 for one that enters
        work[0, k] = 0.0 if kept[k] > 0 else limits[k] * np.sign(work[1, k])
        kept[k] = 1 - kept[k]
        if is_table:
            slot ^= 1 << k
        else:
            _sweep(models, variances, slot, 1, k, False)
            slot = 1
    for j in range(p):
        beta[j] *= kept[j]


@kernel(
    "void(i8, f8, i8[::1], f8[:, ::1], f8[::1], f8[:, :, ::1], f8[:, :, ::1], b1,"
    " f8[:, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1])"
)
def bagged_rule(
    rule: int,
    c: float,
    free: Indices,
    steps: Floats,
    limits: Floats,
    models: Floats,
    variances: Floats,
    is_table: bool,
    estimates: Floats,
    bags: Floats,
    means: Floats,
    shares: Floats,
) -> None:
    """Add the mean over k of G(estimates[i] + bags[i, k]), and the share that keep each term.

    `limits` has each test's threshold, or the lasso's λ; it is negative for one that is never
    dropped. `free` lists the others.
    """
    p = limits.size
    z = np.empty(p)
    beta = np.empty(p)
    kept = np.empty(p)
    work = np.empty((2, p))
    scores = np.empty(steps.shape[1])
    parts = np.empty(steps.shape[1])
    share = 1 / bags.shape[1]
    for i in range(estimates.shape[0]):
        for bag in range(bags.shape[1]):
            for j in range(p):
                z[j] = beta[j] = estimates[i, j] + bags[i, bag, j]
                kept[j] = 1.0
            if rule == _BACKWARD:
                _backward(limits, models, variances, is_table, c, kept, beta)
            elif rule == _SOFT:
                _lasso(limits, models, variances, is_table, kept, beta, work)
            else:
                if rule == _HARD:
                    for j in range(p):
                        kept[j] = abs(z[j]) > limits[j]
                else:
                    dropped = _best_subset(z, free, steps, c, scores, parts)
                    for j in range(free.size):
                        kept[free[j]] = 1 - (dropped >> j & 1)
                slot = 0
                if is_table:
                    for j in range(p):
                        slot += (kept[j] == 0) << j
                else:
                    for j in range(p):
                        if kept[j] == 0:
                            _sweep(models, variances, slot, 1, j, False)
                            slot = 1
                _refit(z, models, slot, kept, beta)
            for j in range(p):
                means[i, j] += share * beta[j]
                shares[i, j] += share * kept[j]


@inlined
def _add_refits(z: Floats, refits: Floats, slots: Indices, means: Floats) -> None:
    """Add eight coefficients of each draw's A_S·Z. Their sums stay in registers."""
    for i in range(slots.size):
        A = refits[np.uint64(slots[i])]  # unsigned, to spare the test for a negative index
        b0, b1, b2, b3 = means[0, i], means[1, i], means[2, i], means[3, i]
        b4, b5, b6, b7 = means[4, i], means[5, i], means[6, i], means[7, i]
        for k in range(len(z)):
            b0 += A[k, 0] * z[k, i]
            b1 += A[k, 1] * z[k, i]
            b2 += A[k, 2] * z[k, i]
            b3 += A[k, 3] * z[k, i]
            b4 += A[k, 4] * z[k, i]
            b5 += A[k, 5] * z[k, i]
            b6 += A[k, 6] * z[k, i]
            b7 += A[k, 7] * z[k, i]
        means[0, i], means[1, i], means[2, i], means[3, i] = b0, b1, b2, b3
        means[4, i], means[5, i], means[6, i], means[7, i] = b4, b5, b6, b7


@kernel("void(f8[::1], f8[:, :, :, ::1], f8[:, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1])")
def bagged_hard_rule(
    limits: Floats, refits: Floats, estimates: Floats, bags: Floats, means: Floats, shares: Floats
) -> None:
    """Do what `bagged_rule` does for the hard rule, but sooner, from a table of each A_Sᵀ.

    The draws are along the last axis, as in `estimates[j, i]` and `bags[j, k, i]`.
    `refits[g, slot]` has the columns 8g to 8g + 7, and `means` has a row for each column.
    """
    p, draws = estimates.shape
    z = np.empty((p, draws))
    slots = np.empty(draws, np.int64)
    share = 1 / bags.shape[1]
    for bag in range(bags.shape[1]):
        for i in range(draws):
            slots[i] = 0
        for j in range(p):
            limit = limits[j]
            for i in range(draws):  # in vector lanes
                fit = estimates[j, i] + bags[j, bag, i]
                is_dropped = abs(fit) <= limit  # |Zⱼ + Wⱼ| ≤ c·√Vⱼⱼ
                slots[i] |= is_dropped << j
                shares[j, i] += 0.0 if is_dropped else share
                z[j, i] = share * fit  # so that the refits add up to their mean
        for group in range(len(refits)):
            _add_refits(z, refits[group], slots, means[8 * group :])
