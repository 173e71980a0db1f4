"""Exact bias and variance of the thresholded and the bagged predictor, at x = 1.

Every variance here is a sum of terms that are not negative. E[g²] − E[g]² would lose all its
digits at large b, and MSE − bias² at large c.
"""

import math

import numpy as np
from scipy.special import ndtr

from dragsim.runtime.checks import Floats
from dragsim.theory.predictors import pdf, standardised
from dragsim.theory.setting import Law

_REACH = 12.0  # standard deviations; the mass beyond is below 1e-32
_MAX_TRAPEZOID_NODES = 600
_PANEL_EDGES = np.linspace(-_REACH, _REACH, 13)
_BLOCK = 256  # values of b at a time, to bound memory


def bias_and_variance(law: Law, b: Floats) -> tuple[Floats, Floats]:
    """Return a method's bias and variance at each b.

    One bag is g(Z + √τ·W), which is g at variance v + τ. More bags leave that bias alone, and
    M of them have the variance V_∞ + (V_one − V_∞)/M.
    """
    size = np.abs(b)
    bias, variance = _thresholded(size, law.v + law.tau, law.c)
    if law.tau > 0:
        blocks = [size[start : start + _BLOCK] for start in range(0, size.size, _BLOCK)]
        limit = np.concatenate([_smoothed_variance(block, law) for block in blocks])
        variance = limit if law.bags is None else limit + (variance - limit) / law.bags
    return np.sign(b) * bias, variance


def _thresholded(b: Floats, v: float, c: float) -> tuple[Floats, Floats]:
    """Return the bias and variance of g(Z), eqs 8 and 17, for Z = b + √v·T and b ≥ 0.

    The error is −b while T lies in (low, high), and √v·T otherwise.
    """
    sd = math.sqrt(v)
    low, high = standardised(-c - b, sd), standardised(c - b, sd)
    dropped, kept = ndtr(high) - ndtr(low), ndtr(low) + ndtr(-high)
    first = pdf(high) - pdf(low)  # E[T; kept]
    second = kept + high * pdf(high) - low * pdf(low)  # E[T²; kept]
    lost = b * dropped
    return sd * first - lost, lost * (b * kept + 2 * sd * first) + v * (second - first**2)


def _smoothed_variance(b: Floats, law: Law) -> Floats:
    """Return the variance of the bagged predictor, eqs 9 and 18, by quadrature, for b ≥ 0."""
    sd, s, c = math.sqrt(law.v), math.sqrt(law.tau), law.c
    b = b[:, None]
    t, weights = _rule(b, sd, s, c)
    offset = sd * t
    low, high = standardised((-c - b) - offset, s), standardised((c - b) - offset, s)
    # A constant does not change a variance. Below the threshold the predictor is small, and
    # above it the predictor minus b is, so each side integrates the one that keeps its digits.
    side = np.where(b < c, 1.0, -1.0)
    values = (b + offset) * (side * ndtr(-side * high) + ndtr(low)) + s * (pdf(high) - pdf(low))
    values += (b >= c) * offset
    values -= np.sum(weights * values, axis=1, keepdims=True)
    return np.asarray(np.sum(weights * values**2, axis=1))


def _rule(b: Floats, sd: float, s: float, c: float) -> tuple[Floats, Floats]:
    """Return nodes and weights for E f(T), where f turns within s/sd of Z = ±c.

    The trapezoid rule's error falls like exp(−2π²·width²/step²), so a step of 0.6 widths leaves
    nothing. If the turns are too sharp for that, Gauss-Legendre panels crowd around them.
    """
    width = 1 / math.sqrt(1 + 2 * (sd / s) ** 2)
    half = math.ceil(_REACH / (0.6 * width))
    if 2 * half < _MAX_TRAPEZOID_NODES:
        t = np.arange(-half, half + 1, dtype=np.float64) * (_REACH / half)
        return t, pdf(t) * (_REACH / half)
    turns = [standardised((edge - b) + s * _PANEL_EDGES, sd) for edge in (-c, c)]
    edges = np.hstack([np.tile(_PANEL_EDGES, (len(b), 1)), *turns])
    edges = np.sort(np.clip(edges, -_REACH, _REACH))[..., None]
    nodes, weights = np.polynomial.legendre.leggauss(16)
    radius = np.diff(edges, axis=1) / 2
    t = (edges[:, :-1] + radius * (1 + nodes)).reshape(len(b), -1)
    return t, (radius * weights).reshape(len(b), -1) * pdf(t)
