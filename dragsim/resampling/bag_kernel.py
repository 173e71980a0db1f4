"""The Numba kernels that draw bags: with replacement, and without."""

import numpy as np
from numpy.typing import NDArray

from dragsim.arrays import Floats, Indices, Mask
from dragsim.runtime.jit import helper, kernel, vectorised

_SLOTS = 5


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


@helper
def _fill_table(xy: Floats, xx: Floats, weights: Floats, table: Floats) -> None:
    """Write for each row: its xy, its alias's, the same for x², and the u that takes the alias."""
    keep = np.empty(weights.size)
    alias = np.empty(weights.size, np.int64)
    alias_table(weights, keep, alias)
    for i in range(weights.size):
        cut = i + keep[i]
        if cut - i < keep[i]:  # rounded down, but u − i < keep[i] must decide
            cut = np.nextafter(cut, np.inf)
        table[_SLOTS * i] = xy[i]
        table[_SLOTS * i + 1] = xy[alias[i]]
        table[_SLOTS * i + 2] = xx[i]
        table[_SLOTS * i + 3] = xx[alias[i]]
        table[_SLOTS * i + 4] = cut


@vectorised
def _one_bag(state: NDArray[np.uint64], table: Floats, size: int) -> tuple[float, float]:
    """Return Σxy/Σx² over `size` rows, drawn uniformly and by the weights."""
    scale = table.size // _SLOTS * 2.0**-53
    share = 1 / size  # means, not sums: multiply-adds run beside the conversions, and adds do not
    a = state[0]
    b = state[1]
    c = state[2]
    counter = state[3]
    last = counter + np.uint64(size)
    plain_top = plain_bottom = weighted_top = weighted_bottom = 0.0
    while counter != last:
        word = a + b + counter  # one step of SFC64
        counter += np.uint64(1)
        a = b ^ (b >> np.uint64(11))
        b = c + (c << np.uint64(3))
        c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
        u = np.int64(word >> np.uint64(11)) * scale  # uniform on [0, n)

        plain = np.uint64(np.int64(u) * _SLOTS)  # unsigned, to spare the tests for a negative index
        weighted = plain + np.uint64(u >= table[plain + np.uint64(4)])
        plain_top += share * table[plain]
        plain_bottom += share * table[plain + np.uint64(2)]
        weighted_top += share * table[weighted]
        weighted_bottom += share * table[weighted + np.uint64(2)]
    state[0] = a
    state[1] = b
    state[2] = c
    state[3] = counter
    return plain_top / plain_bottom, weighted_top / weighted_bottom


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
    table = np.empty(_SLOTS * xy.shape[1])  # flat, so that the compiler knows each slot's place
    for r in range(xy.shape[0]):
        _fill_table(xy[r], xx[r], weights[r], table)
        for bag in range(bagged.shape[1]):
            if stop[0]:
                return
            bagged[r, bag], dragged[r, bag] = _one_bag(state, table, size)


@kernel("void(npy_rng, f8[::1], i8[:, ::1])")
def bootstrap_rows(rng: np.random.Generator, weights: Floats, rows: Indices) -> None:
    """Draw each bag's rows with chances in proportion to the weights (eq. 12)."""
    n = weights.size
    keep = np.empty(n)
    alias = np.empty(n, np.int64)
    alias_table(weights, keep, alias)
    for bag in range(rows.shape[0]):
        for place in range(rows.shape[1]):
            u = rng.random() * n  # its whole part picks a row, and the rest perhaps the alias
            row = int(u)
            rows[bag, place] = row + (u - row >= keep[row]) * (alias[row] - row)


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
