"""The Numba kernel that draws bootstrap bags and refits least squares in each."""

import numpy as np

from dragsim.arrays import Floats, Indices, Mask
from dragsim.runtime.jit import helper, kernel


@helper
def alias_table(weights: Floats, keep: Floats, alias: Indices) -> None:
    """Fill Walker's table for eq. 12: a row i is kept with chance keep[i], or else is alias[i]."""
    n = weights.size
    total = 0.0
    for i in range(n):
        total += weights[i]
    # Rows below the mean weight stack up from the front, and the others from the back.
    stack = np.empty(n, np.int64)
    light = 0
    heavy = n
    for i in range(n):
        keep[i] = weights[i] * (n / total)
        alias[i] = i
        if keep[i] < 1:
            stack[light] = i
            light += 1
        else:
            heavy -= 1
            stack[heavy] = i
    # A heavy row fills up a light row's slot, and may become light by it.
    while light > 0 and heavy < n:
        taker = stack[light - 1]
        giver = stack[heavy]
        alias[taker] = giver
        keep[giver] -= 1 - keep[taker]
        if keep[giver] < 1:
            stack[light - 1] = giver
            heavy += 1
        else:
            light -= 1


@kernel("void(npy_rng, f8[:, ::1], f8[:, ::1], f8[:, ::1], i8, f8[:, ::1], f8[:, ::1], b1[::1])")
def refit_bags(
    rng: np.random.Generator,
    xy: Floats,
    xx: Floats,
    weights: Floats,
    size: int,
    bagged: Floats,
    dragged: Floats,
    stop: Mask,
) -> None:
    """Write Σxy/Σx² over `size` resampled rows, for each replication and bag.

    One uniform number picks a row for bagging by its whole part, and for dragging by its whole
    and fractional parts. Each method's bags have exactly their own distribution, and uniform
    weights give dragging the very bags of bagging.
    """
    n = xy.shape[1]
    keep = np.empty(n)
    alias = np.empty(n, np.int64)
    for r in range(xy.shape[0]):
        alias_table(weights[r], keep, alias)
        top = xy[r]
        bottom = xx[r]
        for bag in range(bagged.shape[1]):
            if stop[0]:
                return
            plain_top = plain_bottom = weighted_top = weighted_bottom = 0.0
            for _ in range(size):
                u = rng.random() * n
                i = np.uint32(u)  # bagging's row; unsigned, to spare the test for a negative index
                other = np.uint32(alias[i])
                j = i if u - i < keep[i] else other  # dragging's row
                plain_top += top[i]
                plain_bottom += bottom[i]
                weighted_top += top[j]
                weighted_bottom += bottom[j]
            bagged[r, bag] = plain_top / plain_bottom
            dragged[r, bag] = weighted_top / weighted_bottom
