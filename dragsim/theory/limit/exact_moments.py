"""Exact bias and variance of the thresholded and the bagged predictor, at x = 1.

Throughout, Z = b + √v·T with T standard normal.

Every variance here is a sum of terms that are not negative. E[g²] − E[g]² would lose all its
digits at large b, and MSE − bias² at large c.
"""

import math

import numpy as np
from scipy.special import ndtr

from dragsim.arrays import Floats
from dragsim.theory.limit.rules import pdf, z_score
from dragsim.theory.limit.setting import Law

_REACH = 12.0  # standard deviations; the mass beyond is below 1e-32
_MAX_TRAPEZOID_NODES = 600
_PANEL_EDGES = np.linspace(-_REACH, _REACH, 13)
_BLOCK = 256  # values of b at a time, to bound memory


def bias_and_variance(law: Law, b: Floats) -> tuple[Floats, Floats]:
    """Return a method's bias and variance at each b."""
    size = np.abs(b)  # the bias is odd in b, and the variance even
    # One bag is g(Z + √τ·W), which is g at variance v + τ. More bags leave that bias alone.
    bias, one_bag = _thresholded(size, law.v + law.tau, law.c)
    bias = np.sign(b) * bias
    if law.tau == 0:
        return bias, one_bag

    blocks = [size[start : start + _BLOCK] for start in range(0, size.size, _BLOCK)]
    all_bags = np.concatenate([_bagged_variance(block, law) for block in blocks])
    if law.bags is None:
        return bias, all_bags
    return bias, all_bags + (one_bag - all_bags) / law.bags  # V_M = V_∞ + (V_one − V_∞)/M


def _thresholded(b: Floats, v: float, c: float) -> tuple[Floats, Floats]:
    """Return the bias and variance of g(Z), eqs 8 and 17, for b ≥ 0.

    The estimate is dropped while T lies in (low, high). The error is then −b, and otherwise √v·T.
    """
    sd = math.sqrt(v)
    low = z_score(-c - b, sd)
    high = z_score(c - b, sd)
    dropped = ndtr(high) - ndtr(low)  # P(dropped)
    kept = ndtr(low) + ndtr(-high)  # P(kept)
    first = pdf(high) - pdf(low)  # E[T; kept]
    second = kept + high * pdf(high) - low * pdf(low)  # E[T²; kept]

    lost = b * dropped
    bias = sd * first - lost
    # Var(−b·1(dropped)) + 2·Cov + Var(√v·T·1(kept))
    variance = lost * (b * kept + 2 * sd * first) + v * (second - first**2)
    return bias, variance


def _bagged_variance(b: Floats, law: Law) -> Floats:
    """Return the variance of g_B(Z), eqs 9 and 18, by quadrature over T, for b ≥ 0."""
    sd = math.sqrt(law.v)
    s = math.sqrt(law.tau)
    c = law.c
    b = b[:, None]
    t, weights = _quadrature(b, sd, s, c)
    offset = sd * t  # Z − b
    low = z_score((-c - b) - offset, s)
    high = z_score((c - b) - offset, s)

    # Eq. 9 is g_B(Z) = Z·[1 − Φ(high) + Φ(low)] + s·[φ(high) − φ(low)]. A constant does not change
    # a variance, so integrate whichever is small and keeps its digits: g_B(Z) if b is below the
    # threshold, and g_B(Z) − b = Z·[−Φ(high) + Φ(low)] + s·[…] + (Z − b) if it is above.
    below = b < c
    side = np.where(below, 1.0, -1.0)
    factor = side * ndtr(-side * high) + ndtr(low)
    values = (b + offset) * factor + s * (pdf(high) - pdf(low))
    values += np.where(below, 0.0, offset)

    mean = np.sum(weights * values, axis=1, keepdims=True)
    return np.asarray(np.sum(weights * (values - mean) ** 2, axis=1))


def _quadrature(b: Floats, sd: float, s: float, c: float) -> tuple[Floats, Floats]:
    """Return nodes and weights for E f(T), where f turns within s/sd of Z = ±c."""
    # The trapezoid rule's error falls like exp(−2π²·width²/step²), so a step of 0.6 widths
    # leaves nothing.
    width = 1 / math.sqrt(1 + 2 * (sd / s) ** 2)
    half = math.ceil(_REACH / (0.6 * width))
    if 2 * half < _MAX_TRAPEZOID_NODES:
        step = _REACH / half
        t = np.arange(-half, half + 1, dtype=np.float64) * step
        return t, pdf(t) * step

    # The turns are too sharp for that, so Gauss-Legendre panels crowd around them.
    everywhere = np.tile(_PANEL_EDGES, (len(b), 1))
    around_turns = [z_score((turn - b) + s * _PANEL_EDGES, sd) for turn in (-c, c)]
    edges = np.hstack([everywhere, *around_turns])
    edges = np.sort(np.clip(edges, -_REACH, _REACH))[..., None]
    nodes, weights = np.polynomial.legendre.leggauss(16)
    radius = np.diff(edges, axis=1) / 2
    t = (edges[:, :-1] + radius * (1 + nodes)).reshape(len(b), -1)
    return t, (radius * weights).reshape(len(b), -1) * pdf(t)
