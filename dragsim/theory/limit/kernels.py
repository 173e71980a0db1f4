"""Numba kernels that evaluate the predictors on draws, and sum the powers of their errors.

Each kernel adds Σ (error − centre)^k, for k = 1 to 4, into ``sums[k − 1, i]`` for each b[i]. The
centre is the error at Z = b. The predictors rise with Z, so that is the median error, and the
sums lose no digits however large the bias is.

Numba's cache notices only edits to this file, so the kernels use no constant from another.
"""

import math

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime.jit import helper, kernel, vectorised

_DEGREE = 7
_RUN = 0.125  # in bag standard deviations; the Taylor remainder is below 1e-13·(c + s)
_FAR = 40.0  # φ underflows to 0 this many standard deviations out


@vectorised
def _add_thresholded(
    offsets: Floats, b: float, low: float, high: float, centre: float, sums: Floats
) -> None:
    s1 = s2 = s3 = s4 = 0.0
    dropped = -b - centre
    for i in range(offsets.size):
        offset = offsets[i]
        d = offset - centre if (offset < low) | (offset > high) else dropped  # eq. 8, minus b
        s1 += d
        s2 += d * d
        s3 += (d * d) * d
        s4 += (d * d) * (d * d)
    sums[0] += s1
    sums[1] += s2
    sums[2] += s3
    sums[3] += s4


@kernel("void(f8[::1], f8[::1], f8, f8[::1], f8[:, :])")
def thresholded_sums(offsets: Floats, b: Floats, c: float, centres: Floats, sums: Floats) -> None:
    """Evaluate g(Z) at each Z = b + offset."""
    for i in range(b.size):
        _add_thresholded(offsets, b[i], -c - b[i], c - b[i], centres[i], sums[:, i])


@helper
def _add_tail(b: float, offset: float, s: float, c: float, sign: float, series: Floats) -> None:
    """Add the Taylor series, in units of s, of one half of eq. 9 about z = b + offset.

    Eq. 9 is A(z) − A(−z), where A(z) = z·Φ(a) + s·φ(a) and a = (z − c)/s. Beyond the threshold,
    b is left out of the value.
    """
    b = sign * b
    offset = sign * offset
    a = min(max(((b - c) + offset) / s, -_FAR), _FAR)
    density = math.exp(-0.5 * a * a) / math.sqrt(2 * math.pi)  # φ(a)
    if b > c:
        below = 0.5 * math.erfc(a / math.sqrt(2))  # Φ(−a)
        above = 1 - below
        value = offset - (b + offset) * below  # z·Φ(a) − b
    else:
        above = 0.5 * math.erfc(-a / math.sqrt(2))  # Φ(a)
        value = (b + offset) * above  # z·Φ(a)
    series[0] += sign * (value + s * density)
    series[1] += c * density + s * above  # dA/da

    # For k ≥ 2 the k-th derivative is c·φ⁽ᵏ⁻¹⁾ + s·φ⁽ᵏ⁻²⁾.
    previous = density
    current = -a * density
    factor = 1.0
    for k in range(2, _DEGREE + 1):
        factor *= sign / k
        series[k] += factor * (c * current + s * previous)
        following = -a * current - (k - 1) * previous  # φ⁽ᵏ⁾ = −a·φ⁽ᵏ⁻¹⁾ − (k − 1)·φ⁽ᵏ⁻²⁾
        previous = current
        current = following


@helper
def _expand(b: float, offset: float, s: float, c: float, series: Floats) -> None:
    """Write the Taylor series of eq. 9 about z = b + offset."""
    for k in range(series.size):
        series[k] = 0.0
    _add_tail(b, offset, s, c, 1.0, series)
    _add_tail(b, offset, s, c, -1.0, series)


@vectorised
def _add_polynomial(steps: Floats, series: Floats, sums: Floats) -> None:
    s1 = s2 = s3 = s4 = 0.0
    # As scalars, the coefficients stay in registers.
    a0, a1, a2, a3 = series[0], series[1], series[2], series[3]
    a4, a5, a6, a7 = series[4], series[5], series[6], series[7]
    for i in range(steps.size):
        u = steps[i]
        d = a0 + u * (a1 + u * (a2 + u * (a3 + u * (a4 + u * (a5 + u * (a6 + u * a7))))))
        s1 += d
        s2 += d * d
        s3 += (d * d) * d
        s4 += (d * d) * (d * d)
    sums[0] += s1
    sums[1] += s2
    sums[2] += s3
    sums[3] += s4


@kernel("void(f8[::1], f8, f8, f8[::1])")
def smoothed_centres(b: Floats, s: float, c: float, centres: Floats) -> None:
    """Write the bagged predictor's error at Z = b."""
    series = np.empty(_DEGREE + 1)
    for i in range(b.size):
        _expand(b[i], 0.0, s, c, series)
        centres[i] = series[0] if abs(b[i]) > c else series[0] - b[i]


@kernel("void(f8[::1], f8[::1], f8, f8, f8[:, :])")
def smoothed_sums(offsets: Floats, b: Floats, s: float, c: float, sums: Floats) -> None:
    """Evaluate the bagged predictor at each Z = b + offset.

    A loop over erfc and exp does not vectorise, and one over a polynomial does. So the offsets
    come sorted, and each short run of them shares one Taylor expansion of eq. 9.
    """
    series = np.empty(_DEGREE + 1)
    at_b = np.empty(b.size)
    for i in range(b.size):
        _expand(b[i], 0.0, s, c, series)
        at_b[i] = series[0]
    steps = np.empty(offsets.size)
    start = 0
    while start < offsets.size:
        end = start + 1
        while end < offsets.size and offsets[end] - offsets[start] <= _RUN * s:
            end += 1
        middle = 0.5 * (offsets[start] + offsets[end - 1])
        run = steps[: end - start]
        for j in range(run.size):
            run[j] = (offsets[start + j] - middle) / s
        for i in range(b.size):
            _expand(b[i], middle, s, c, series)
            series[0] -= at_b[i]
            _add_polynomial(run, series, sums[:, i])
        start = end


@kernel("void(f8[:, ::1], f8[::1], f8[::1], f8[::1], f8[:, :])")
def bagged_sums(offsets: Floats, b: Floats, c: Floats, centres: Floats, sums: Floats) -> None:
    """Average g over real bags: bag j of draw r estimates b + offsets[r, j], against c[r].

    Each row of offsets and b come sorted. The bags that are dropped then form one stretch of the
    row, which only slides down as b rises.
    """
    bags = offsets.shape[1]
    running = np.zeros(bags + 1)  # running[j] is the sum of the first j offsets
    for r in range(offsets.shape[0]):
        row = offsets[r]
        for j in range(bags):
            running[j + 1] = running[j] + row[j]
        low = high = bags  # bags low to high − 1 are dropped
        for i in range(b.size):
            while high > 0 and row[high - 1] > c[r] - b[i]:
                high -= 1
            while low > 0 and row[low - 1] >= -c[r] - b[i]:
                low -= 1
            # A kept bag's error is its offset, and a dropped one's is −b.
            kept = running[low] + (running[bags] - running[high])
            d = (kept - b[i] * (high - low)) / bags - centres[i]
            sums[0, i] += d
            sums[1, i] += d * d
            sums[2, i] += d * d * d
            sums[3, i] += d * d * d * d
