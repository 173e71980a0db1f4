"""Each predictor's errors on given draws: by the kernels for a built-in rule, else by NumPy."""

from collections.abc import Iterator

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime.threads import checkpoint
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.rules.piecewise import Piecewise

BLOCK = 2**17  # values for one step, which bounds both memory and the wait after Ctrl-C
_B_BLOCK = 16  # values of b for one call of the bagged kernel: 0.2 s at the very worst


def central_errors(law: Law, b: Floats) -> Floats:
    """Return the error at Z = b, about which the power sums are taken."""
    g = law.g
    if not isinstance(g, Piecewise):
        return law.predict(b) - g.target(b)
    unbagged = g.line_errors(b)[g.piece_of(b), np.arange(b.size)]
    return unbagged if law.tau == 0 else unbagged + g.smoothed_change(b, np.zeros(1), law.s)


def predictor_sums(law: Law, t: Floats, weights: Floats, b: Floats, centres: Floats) -> Floats:
    """Return the weighted power sums of the errors of m(b + √v·T), for sorted values of T."""
    from dragsim.theory.limit.montecarlo import kernels

    g = law.g
    offsets = law.sd * t
    sums = np.zeros((4, b.size))
    if isinstance(g, Piecewise):
        knots = np.column_stack([g.knots, g.jumps, g.bends])
        pieces = g.piece_of(b)
        size = max(_B_BLOCK, BLOCK // t.size)
        for block in _blocks(b.size, size):
            kernels.smoothed_sums()(
                offsets, weights, b[block], pieces[block], law.s, knots, g.slopes, sums[:, block]
            )
        return sums

    at_b = g.target(b) + centres
    for block in _blocks(b.size, max(1, BLOCK // 8 // t.size)):
        d = law.predict(b[block, None] + offsets) - at_b[block, None]
        power = weights * d
        for k in range(4):
            sums[k, block] = power.sum(axis=1)
            power *= d
    return sums


def bag_errors(law: Law, offsets: Floats, b: Floats, scale: Floats) -> Floats:
    """Return the error of the mean over real bags: rows × values of b.

    Bag j of row r estimates b + offsets[r, j], and its threshold is scale[r]·c. Each row of
    offsets is sorted, and so is b.
    """
    from dragsim.theory.limit.montecarlo import kernels

    g = law.g
    errors = np.empty((len(offsets), b.size))
    if isinstance(g, Piecewise):
        kernels.bag_errors()(offsets, b, scale, g.knots, g.intercepts, g.slopes, errors)
        return errors

    for factor in np.unique(scale):  # a user's rule takes one threshold at a time
        rows = scale == factor
        rule = g if factor == 1 else law.rule_at(float(factor))
        chosen = offsets[rows, None, :]
        for block in _blocks(b.size, max(1, BLOCK // chosen.size)):
            errors[rows, block] = rule(b[block, None] + chosen).mean(axis=2)
    return errors - g.target(b)


def _blocks(count: int, size: int) -> Iterator[slice]:
    for start in range(0, count, size):
        checkpoint()
        yield slice(start, start + size)
