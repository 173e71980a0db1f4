"""The Numba kernel that solves eq. 2 for one x and the basis 1, x, …, x^degree.

With the optimal η of eq. 3, eq. 2 is the score equation of a logistic regression of "is a
reference row" on the basis, with offset log(N/n). Its loss is convex, so damped Newton steps find
the solution whenever there is one. If the samples are separable, the steps never get short.
"""

import math

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.runtime.jit import helper, kernel, vectorised

_BLOCK = 512
_MAX_STEPS = 200
_SETTLED = 1e-6  # a step this short leaves an error near its square
_LOG_2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12))  # good to 7e-15 within ±log(2)/2


@vectorised
def _polynomial(coefficients: Floats, x: Floats, out: Floats) -> None:
    """Write θᵀφ(x) by Horner's rule, four coefficients to a pass over the memory."""
    size = coefficients.size
    for i in range(x.size):
        out[i] = 0.0
    for k in range((size - 1) // 4 * 4, -1, -4):
        a0 = coefficients[k]
        a1 = coefficients[k + 1] if k + 1 < size else 0.0
        a2 = coefficients[k + 2] if k + 2 < size else 0.0
        a3 = coefficients[k + 3] if k + 3 < size else 0.0
        for i in range(x.size):
            out[i] = a0 + x[i] * (a1 + x[i] * (a2 + x[i] * (a3 + x[i] * out[i])))


@vectorised
def _add_power_sums(terms: Floats, x: Floats, sums: Floats) -> None:
    """Add Σ terms·x^k into sums[k], four powers to a pass, using up `terms`."""
    for k in range(0, sums.size, 4):
        s0 = s1 = s2 = s3 = 0.0
        for i in range(x.size):
            term = terms[i]
            square = x[i] * x[i]
            s0 += term
            s1 += term * x[i]
            term *= square
            s2 += term
            s3 += term * x[i]
            terms[i] = term * square
        for j, total in enumerate((s0, s1, s2, s3)):
            if k + j < sums.size:
                sums[k + j] += total


@vectorised
def _decay(log_odds: Floats, out: Floats, scales: Floats) -> None:
    """Write exp(−|log_odds|), as 2ᵏ·exp(r). A loop that calls the C library does not vectorise."""
    bits = scales.view(np.int64)
    for i in range(log_odds.size):
        y = max(-abs(log_odds[i]), -708.0)  # 2ᵏ stays a normal number
        k = np.rint(y * (1 / _LOG_2))
        r = y - k * _LOG_2
        value = 0.0
        for coefficient in _EXP_SERIES[::-1]:
            value = value * r + coefficient
        out[i] = value
        bits[i] = (np.int64(k) + 1023) << 52  # the float 2ᵏ
    for i in range(log_odds.size):
        out[i] *= scales[i]


@vectorised
def _add_derivatives(
    theta: Floats, x: Floats, sign: float, gradient: Floats, curvature: Floats, work: Floats
) -> None:
    """Add the derivatives of Σ log(1 + exp(sign·θᵀφ)). The Hessian's (j, k) is curvature[j + k]."""
    is_constant = not theta[1:].any()  # as at the first step
    constant = math.exp(-abs(theta[0]))
    for start in range(0, x.size, _BLOCK):
        block = x[start : start + _BLOCK]
        first = work[0, : block.size]
        second = work[1, : block.size]
        _polynomial(theta, block, first)
        if is_constant:
            for i in range(block.size):
                second[i] = constant
        else:
            _decay(first, second, work[2])
        for i in range(block.size):
            # With p = expit(sign·θᵀφ), `large` is max(p, 1 − p), and small·large the other.
            small = second[i]
            large = 1 / (1 + small)
            second[i] = small * large * large  # p·(1 − p)
            first[i] = sign * large * (1.0 if sign * first[i] > 0 else small)  # sign·p
        _add_power_sums(first, block, gradient)
        _add_power_sums(second, block, curvature)


@helper
def _loss(theta: Floats, x: Floats, sign: float, work: Floats) -> float:
    """Return Σ log(1 + exp(sign·θᵀφ))."""
    total = 0.0
    for start in range(0, x.size, _BLOCK):
        block = x[start : start + _BLOCK]
        _polynomial(theta, block, work)
        for i in range(block.size):
            total += max(sign * work[i], 0.0) + math.log1p(math.exp(-abs(work[i])))
    return total


@helper
def _largest(coefficients: Floats, x: Floats, work: Floats) -> float:
    """Return the largest |θᵀφ(x)|."""
    bits = work.view(np.int64)  # without its sign bit, a float ranks as this integer, in SIMD
    largest = 0
    for start in range(0, x.size, _BLOCK):
        block = x[start : start + _BLOCK]
        _polynomial(coefficients, block, work)
        for i in range(block.size):
            largest = max(largest, bits[i] & 0x7FFF_FFFF_FFFF_FFFF)
    bits[0] = largest
    return float(work[0])


@helper
def _newton_step(curvature: Floats, step: Floats, matrix: Floats) -> bool:
    """Turn the gradient in `step` into H⁻¹·gradient by elimination. False if H is singular."""
    size = step.size
    for j in range(size):
        for k in range(size):
            matrix[j, k] = curvature[j + k]
    for j in range(size):
        if not matrix[j, j] > 1e-14 * curvature[2 * j]:
            return False
        for row in range(size):
            if row != j:
                factor = matrix[row, j] / matrix[j, j]
                step[row] -= factor * step[j]
                for k in range(j, size):
                    matrix[row, k] -= factor * matrix[j, k]
    for j in range(size):
        step[j] /= matrix[j, j]
    return True


@helper
def _solve(x: Floats, reference: Floats, theta: Floats, stop: Mask) -> bool:
    """Minimise the loss from `theta`, whose intercept includes the offset."""
    size = theta.size
    work = np.empty((3, _BLOCK))
    matrix = np.empty((size, size))
    trial = np.empty(size)
    identity = np.array([0.0, 1.0])
    widest = max(_largest(identity, x, work[0]), _largest(identity, reference, work[0]))
    for _ in range(_MAX_STEPS):
        step = np.zeros(size)
        curvature = np.zeros(2 * size - 1)
        _add_derivatives(theta, x, 1.0, step, curvature, work)
        _add_derivatives(theta, reference, -1.0, step, curvature, work)
        if stop[0] or not _newton_step(curvature, step, matrix):
            return False
        move = 0.0  # at least the largest change in log-odds
        for k in range(size):
            move += abs(step[k]) * widest**k
        if move > 1:
            move = max(_largest(step, x, work[0]), _largest(step, reference, work[0]))
        # A Newton step that moves no log-odds by more than 1 always lowers a logistic loss.
        length = 1.0
        if move > 1:
            loss = _loss(theta, x, 1.0, work[0]) + _loss(theta, reference, -1.0, work[0])
            while length * move > 1 and not stop[0]:
                for k in range(size):
                    trial[k] = theta[k] - length * step[k]
                if _loss(trial, x, 1.0, work[0]) + _loss(trial, reference, -1.0, work[0]) < loss:
                    break
                length /= 2
        for k in range(size):
            theta[k] -= length * step[k]
        if move < _SETTLED:
            return True
    return False


@kernel("void(f8[:, ::1], f8[:, ::1], i8, f8[:, ::1], b1[::1], b1[::1])")
def solve_weights(
    x: Floats,
    reference: Floats,
    degree: int,
    weights: Floats,
    failed: Mask,
    stop: Mask,
) -> None:
    """Write w(x; θ̂) of eq. 1 for each row of x, or ones where eq. 2 has no solution.

    `reference` has a row for each of them, or one for them all.
    """
    offset = math.log(reference.shape[1] / x.shape[1])  # log(N/n)
    for r in range(x.shape[0]):
        theta = np.zeros(degree + 1)
        theta[0] = offset
        failed[r] = not _solve(x[r], reference[r % reference.shape[0]], theta, stop)
        _polynomial(theta, x[r], weights[r])
        for i in range(x.shape[1]):
            weights[r, i] = 1.0 if failed[r] else math.exp(min(weights[r, i] - offset, 600.0))
