"""The Numba kernels that draw bags: with replacement, and without."""

import numpy as np
from numpy.typing import NDArray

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


@kernel("void(u8[::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], i8, f8[:, ::1], f8[:, ::1], b1[::1])")
def refit_bags(
    state: NDArray[np.uint64],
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

    The numbers are those of ``Generator(SFC64).random``, whose `state` is stepped here: a call
    for each would take longer than all the rest.
    """
    n = xy.shape[1]
    keep = np.empty(n)
    alias = np.empty(n, np.int64)
    terms = np.empty((n, 2, 2))  # xy and x² of each row, and beside them those of its alias
    a = state[0]
    b = state[1]
    c = state[2]
    counter = state[3]
    for r in range(xy.shape[0]):
        alias_table(weights[r], keep, alias)
        for i in range(n):
            terms[i, 0, 0] = xy[r, i]
            terms[i, 0, 1] = xx[r, i]
            terms[i, 1, 0] = xy[r, alias[i]]
            terms[i, 1, 1] = xx[r, alias[i]]
        for bag in range(bagged.shape[1]):
            if stop[0]:
                return
            plain_top = plain_bottom = weighted_top = weighted_bottom = 0.0
            for _ in range(size):
                word = a + b + counter  # one step of SFC64
                counter += np.uint64(1)
                a = b ^ (b >> np.uint64(11))
                b = c + (c << np.uint64(3))
                c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
                u = np.int64(word >> np.uint64(11)) * (n * 2.0**-53)  # uniform on [0, n)

                row = np.uint64(np.int64(u))  # unsigned, to spare the test for a negative index
                aliased = np.uint64(u - np.floor(u) >= keep[row])
                plain_top += terms[row, 0, 0]
                plain_bottom += terms[row, 0, 1]
                weighted_top += terms[row, aliased, 0]
                weighted_bottom += terms[row, aliased, 1]
            bagged[r, bag] = plain_top / plain_bottom
            dragged[r, bag] = weighted_top / weighted_bottom
    state[0] = a
    state[1] = b
    state[2] = c
    state[3] = counter


@helper
def _systematic(order: Indices, chances: Floats, start: float, rows: Indices) -> None:
    """Lay the rows' chances end to end, and take the rows at start, start + 1, and so on."""
    taken = 0
    reached = 0.0
    for place in range(order.size):
        reached += chances[order[place]]
        rows[taken] = order[place]
        none_to_spare = order.size - place == rows.size - taken  # rounding must not leave it short
        taken += (reached > start + taken) | none_to_spare
        if taken == rows.size:
            return


@kernel("void(npy_rng, f8[::1], i8[:, ::1], i8[:, ::1])")
def subsample_rows(
    rng: np.random.Generator, chances: Floats, plain_rows: Indices, weighted_rows: Indices
) -> None:
    """Draw each bag's distinct rows by systematic sampling in a random order.

    A row is among `weighted_rows` with its own chance, which drawing one row after another in
    proportion to the weights would not achieve. Equal chances give the very `plain_rows`.
    """
    n = chances.size
    equal = np.full(n, plain_rows.shape[1] / n)
    order = np.arange(n)
    for bag in range(plain_rows.shape[0]):
        for i in range(n - 1, 0, -1):  # Fisher and Yates's shuffle
            j = int(rng.random() * (i + 1))
            held = order[i]
            order[i] = order[j]
            order[j] = held
        start = rng.random()
        _systematic(order, equal, start, plain_rows[bag])
        _systematic(order, chances, start, weighted_rows[bag])
