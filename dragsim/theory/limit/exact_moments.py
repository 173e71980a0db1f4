"""Exact bias and variance of a rule and of its bagged version, at x = 1.

Throughout, Z = b + √v·T with T standard normal.

Every variance here is a sum of terms that are not negative. E[g²] − E[g]² would lose all its
digits at large b, and MSE − bias² at large c.
"""

import math
from collections.abc import Iterable

import numpy as np

from dragsim.arrays import Floats
from dragsim.theory.limit import quadrature
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.normal import FAR, between, pdf, z_score
from dragsim.theory.limit.quadrature import NODES, PANEL_EDGES, REACH, WEIGHTS, Cuts
from dragsim.theory.limit.rules.own import Rule
from dragsim.theory.limit.rules.piecewise import Piecewise
from dragsim.theory.limit.setting import Setting

_MAX_TRAPEZOID_NODES = 600
_BLOCK = 128  # values of b at a time, to bound memory


def bias_and_variance(law: Law, b: Floats) -> tuple[Floats, Floats]:
    """Return a method's bias and variance at each b, for the coefficient of interest.

    Its estimate's error is r·(m(Z) − b), plus an independent normal part that no rule touches.
    """
    bias, variance = _of_the_tested_coefficient(law, b)
    return law.corr * bias, law.untouched + law.corr**2 * variance


def _of_the_tested_coefficient(law: Law, b: Floats) -> tuple[Floats, Floats]:
    # One bag is g(Z + √τ·W), which is g at variance v + τ. More bags leave that bias alone.
    bias, one_bag = one_bag_moments(law, b)
    if law.tau == 0:
        return bias, one_bag
    all_bags = _bagged_variance(law, b)
    if law.bags is None:
        return bias, all_bags
    return bias, all_bags + (one_bag - all_bags) / law.bags  # V_M = V_∞ + (V_one − V_∞)/M


def mean_squared_error(law: Law, b: Floats) -> Floats:
    """Return bias² + variance at each b."""
    bias, variance = bias_and_variance(law, b)
    return bias**2 + variance


def one_bag_moments(law: Law, b: Floats) -> tuple[Floats, Floats]:
    """Return the bias and variance of g(b + √(v + τ)·T): eqs 8 and 17, if τ is 0."""
    g = law.g
    if isinstance(g, Piecewise):
        bias, variance = _piece_by_piece(g, np.abs(b), law.bag_sd)
        return np.sign(b) * bias, variance  # the bias is odd in b, and the variance even
    mean, variance = quadrature.mean_and_variance(g, b, law.bag_sd, g.knots_within)
    return mean - g.target(b), variance


def check_own_rule(setting: Setting, methods: Iterable[str], b: Floats) -> None:
    """Try a user's rule before it is simulated: a sample shows no sign of an infinite variance."""
    for name in methods:
        if isinstance(setting.of(name).rule, Rule):
            setting.of(name).check_resolution(b)
            one_bag_moments(setting.law(name), b)


def _piece_by_piece(g: Piecewise, b: Floats, sd: float) -> tuple[Floats, Floats]:
    """Return the bias and variance of g(b + sd·T). On each piece, the error is α + β·T."""
    ends = np.empty((g.knots.size + 2, b.size))  # of the pieces, in T
    ends[0] = -FAR
    ends[1:-1] = z_score(g.knots[:, None] - b, sd)
    ends[-1] = FAR
    density = pdf(ends)
    moment = ends * density
    chance = between(ends[:-1], ends[1:])  # P(piece)
    first = density[:-1] - density[1:]  # E[T; piece]
    second = chance + moment[:-1] - moment[1:]  # E[T²; piece]

    alpha = g.line_errors(b)
    beta = sd * g.slopes[:, None]
    bias = (alpha * chance + beta * first).sum(axis=0)
    gap = alpha - bias
    # Σ E[(gap + β·T)²; piece], in an order in which a huge gap meets a chance of 0 first.
    variance = (gap * (gap * chance + 2 * beta * first) + beta**2 * second).sum(axis=0)
    return bias, np.maximum(variance, 0)


def _bagged_variance(law: Law, b: Floats) -> Floats:
    """Return the variance of m(Z), eqs 9 and 18, by quadrature over T."""
    g = law.g
    if not isinstance(g, Piecewise):
        return quadrature.mean_and_variance(law.predict, b, law.sd, turns(law))[1]

    variance = np.empty(b.size)
    for start in range(0, b.size, _BLOCK):
        block = np.abs(b[start : start + _BLOCK, None])
        t, weights = _nodes(law, block)
        values = g.smoothed_change(block, law.sd * t, law.s)  # a constant changes no variance
        mean = (weights * values).sum(axis=1, keepdims=True)
        variance[start : start + _BLOCK] = (weights * (values - mean) ** 2).sum(axis=1)
    return variance


def turns(law: Law) -> Cuts:
    """Return what cuts the predictor into smooth panels, for adaptive quadrature."""
    if 2 * law.s >= law.sd:
        return law.knots_within
    return around_knots(law, law.s * PANEL_EDGES)


def around_knots(law: Law, distances: Floats) -> Cuts:
    """Return cuts at some distances from each knot."""
    return lambda low, high: np.add.outer(law.knots_within(low, high), distances).ravel()


def _nodes(law: Law, b: Floats) -> tuple[Floats, Floats]:
    """Return nodes and weights for E f(T), where f turns within s/sd of each knot."""
    # The trapezoid rule's error falls like exp(−2π²·width²/step²), so a step of 0.6 widths
    # leaves nothing.
    width = 1 / math.sqrt(1 + 2 * (law.sd / law.s) ** 2)
    half = math.ceil(REACH / (0.6 * width))
    if 2 * half < _MAX_TRAPEZOID_NODES:
        step = REACH / half
        t = np.arange(-half, half + 1, dtype=np.float64) * step
        return t, pdf(t) * step

    # The turns are too sharp for that, so Gauss-Legendre panels crowd around them.
    everywhere = np.tile(PANEL_EDGES, (len(b), 1))
    near_knots = [z_score((knot - b) + law.s * PANEL_EDGES, law.sd) for knot in law.g.knots]
    edges = np.hstack([everywhere, *near_knots])
    edges = np.sort(np.clip(edges, -REACH, REACH))[..., None]
    radius = np.diff(edges, axis=1) / 2
    t = (edges[:, :-1] + radius * (1 + NODES)).reshape(len(b), -1)
    return t, (radius * WEIGHTS).reshape(len(b), -1) * pdf(t)
