"""Numba kernels of the Monte Carlo engine, for the built-in rules.

A rule comes as the arrays of rules/piecewise.py. Power sums are Σ (error − centre)^k for k = 1 to
4, in ``sums[k − 1, i]`` for each b[i]. The centre is the error at Z = b, so the sums lose no digits
however large the bias is.

Numba's cache notices only edits to this file, so the kernels use no constant from another.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dragsim.arrays import Floats, Indices
from dragsim.runtime.jit import helper, kernel, vectorised

_DEGREE = 7
_RUN = 0.125  # in bag standard deviations; the Taylor remainder is below 1e-13·(c + s)
_FAR = 40.0  # φ underflows to 0 this many standard deviations out


@kernel("void(f8[::1], f8[::1], f8[::1], u4[::1], f8[:, ::1])")
def bin_draws(
    draws: Floats, edges: Floats, middles: Floats, lookup: NDArray[np.uint32], sums: Floats
) -> None:
    """Add (T − middle)^k into sums[i, k], for k = 0 to 7, where edges[i] < T ≤ edges[i + 1].

    `lookup` cuts the edges' range evenly, and holds the first bin of each part.
    """
    lowest = edges[0]
    parts_per_unit = lookup.size / (edges[-1] - lowest)
    one = np.uint64(1)  # unsigned, to spare the tests for a negative index
    for t in draws:
        i = np.uint64(lookup[np.uint32((t - lowest) * parts_per_unit)])
        i += np.uint64(t > edges[i + one])  # the usual step, without a branch to mispredict
        while t > edges[i + one]:
            i += one
        u = t - middles[i]
        u2 = u * u
        u4 = u2 * u2
        sums[i, 0] += 1.0
        sums[i, 1] += u
        sums[i, 2] += u2
        sums[i, 3] += u2 * u
        sums[i, 4] += u4
        sums[i, 5] += u4 * u
        sums[i, 6] += u4 * u2
        sums[i, 7] += u4 * (u2 * u)


@helper
def _add_knot(d: float, side: float, jump: float, bend: float, s: float, series: Floats) -> None:
    """Add the Taylor series in a = d/s of side·(jump + bend·d)·Φ(side·a) + bend·s·φ(a)."""
    a = min(max(d / s, -_FAR), _FAR)
    density = math.exp(-0.5 * a * a) / math.sqrt(2 * math.pi)  # φ(a)
    beyond = side * 0.5 * math.erfc(-side * a / math.sqrt(2))  # side·Φ(side·a)
    series[0] += (jump + bend * d) * beyond + bend * s * density
    series[1] += jump * density + bend * s * beyond

    # For k ≥ 2 the k-th derivative is jump·φ⁽ᵏ⁻¹⁾ + bend·s·φ⁽ᵏ⁻²⁾.
    previous = density
    current = -a * density
    factor = 1.0
    for k in range(2, _DEGREE + 1):
        factor /= k
        series[k] += factor * (jump * current + bend * s * previous)
        following = -a * current - (k - 1) * previous  # φ⁽ᵏ⁾ = −a·φ⁽ᵏ⁻¹⁾ − (k − 1)·φ⁽ᵏ⁻²⁾
        previous = current
        current = following


@helper
def _expand(
    b: float, piece: int, offset: float, s: float, knots: Floats, slopes: Floats, series: Floats
) -> None:
    """Write the Taylor series of m(z) − g(b) about z = b + offset, in units of s."""
    for k in range(series.size):
        series[k] = 0.0
    series[0] = slopes[piece] * offset
    series[1] = slopes[piece] * s
    for k in range(knots.shape[0]):
        side = 1.0 if k >= piece else -1.0
        _add_knot((b - knots[k, 0]) + offset, side, knots[k, 1], knots[k, 2], s, series)


@vectorised
def _add_polynomial(steps: Floats, weights: Floats, series: Floats, sums: Floats) -> None:
    s1 = s2 = s3 = s4 = 0.0
    # As scalars, the coefficients stay in registers.
    a0, a1, a2, a3 = series[0], series[1], series[2], series[3]
    a4, a5, a6, a7 = series[4], series[5], series[6], series[7]
    for i in range(steps.size):
        u = steps[i]
        d = a0 + u * (a1 + u * (a2 + u * (a3 + u * (a4 + u * (a5 + u * (a6 + u * a7))))))
        weighted = weights[i] * d
        s1 += weighted
        s2 += weighted * d
        s3 += weighted * (d * d)
        s4 += (weighted * d) * (d * d)
    sums[0] += s1
    sums[1] += s2
    sums[2] += s3
    sums[3] += s4


@kernel("void(f8[::1], f8[::1], f8[::1], i8[::1], f8, f8[:, ::1], f8[::1], f8[:, :])")
def smoothed_sums(
    offsets: Floats,
    weights: Floats,
    b: Floats,
    pieces: Indices,
    s: float,
    knots: Floats,
    slopes: Floats,
    sums: Floats,
) -> None:
    """Add the weighted power sums of the bagged predictor's error at each Z = b + offset.

    `knots` has a row of place, jump and bend for each. erfc and exp cost far more than a
    polynomial, so the offsets come sorted, and each short run of them shares one Taylor series.
    """
    series = np.empty(_DEGREE + 1)
    at_b = np.empty(b.size)
    for i in range(b.size):
        _expand(b[i], pieces[i], 0.0, s, knots, slopes, series)
        at_b[i] = series[0]
    steps = np.empty(offsets.size)
    start = 0
    while start < offsets.size:
        end = start + 1
        while end < offsets.size and offsets[end] - offsets[start] <= _RUN * s:
            end += 1
        middle = 0.5 * (offsets[start] + offsets[end - 1])
        run = steps[: end - start]
        run_weights = weights[start:end]
        for j in range(run.size):
            run[j] = (offsets[start + j] - middle) / s
        for i in range(b.size):
            _expand(b[i], pieces[i], middle, s, knots, slopes, series)
            series[0] -= at_b[i]
            _add_polynomial(run, run_weights, series, sums[:, i])
        start = end


@kernel("void(f8[:, ::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[:, ::1])")
def bag_errors(
    offsets: Floats,
    b: Floats,
    scale: Floats,
    knots: Floats,
    intercepts: Floats,
    slopes: Floats,
    errors: Floats,
) -> None:
    """Write the mean of g over real bags, minus b. Bag j of row r estimates b + offsets[r, j].

    Row r has scale[r] times the rule's threshold. Each row of offsets and b come sorted, so the
    bags on one piece of the rule form a stretch of the row, which only slides down as b rises.
    """
    bags = offsets.shape[1]
    running = np.zeros(bags + 1)  # running[j] is the sum of the first j offsets, over `bags`
    starts = np.empty(b.size, np.int64)
    for r in range(offsets.shape[0]):
        row = offsets[r]
        for j in range(bags):
            running[j + 1] = running[j] + row[j] * (1 / bags)
        for i in range(b.size):
            starts[i] = 0
            errors[r, i] = 0.0
        for piece in range(slopes.size):
            knot = scale[r] * knots[piece] if piece < knots.size else math.inf
            intercept = scale[r] * intercepts[piece]
            slope = slopes[piece]
            lower_half = 2 * piece < knots.size  # there, a knot belongs to the piece above it
            end = bags
            for i in range(b.size):
                limit = knot - b[i]
                while end > 0 and (row[end - 1] > limit or (lower_half and row[end - 1] == limit)):
                    end -= 1
                share = (end - starts[i]) * (1 / bags)
                line_error = intercept + (slope - 1) * b[i]
                errors[r, i] += line_error * share + slope * (running[end] - running[starts[i]])
                starts[i] = end


@kernel("void(f8[:, ::1], f8[::1], f8[:, ::1])")
def add_powers(errors: Floats, centres: Floats, sums: Floats) -> None:
    """Add the power sums of each column of errors."""
    for r in range(errors.shape[0]):
        for i in range(centres.size):
            d = errors[r, i] - centres[i]
            sums[0, i] += d
            sums[1, i] += d * d
            sums[2, i] += d * d * d
            sums[3, i] += d * d * d * d
