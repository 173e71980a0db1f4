"""Draws of T, kept as their first few powers in narrow bins, so that b need not meet each draw.

The bins cut an even grid of cells at every T where some b + √v·T meets a knot. A rule without bags
is then linear within each bin, and a bagged one is a polynomial, to rounding, within each cell.
"""

import math

import numpy as np

from dragsim.arrays import Floats
from dragsim.theory.limit.normal import z_score
from dragsim.theory.limit.rules.piecewise import Piecewise

POWERS = 8  # 0 to 7, as `kernels.bin_draws` adds them
REACH = 16.0  # NumPy's ziggurat can draw no normal beyond 13.8
_NODES = np.sort(np.polynomial.chebyshev.chebpts1(POWERS))
_FROM_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True))


def crossings(g: Piecewise, b: Floats, sd: float) -> Floats:
    """Return the T at which b + sd·T meets each knot: knots × values of b."""
    return np.clip(z_score(g.knots[:, None] - b, sd), -REACH, REACH)


def _shifted(sums: Floats, shift: Floats, factor: float = 1.0) -> Floats:
    """Turn Σ uᵏ into Σ (shift + factor·u)ᵏ, for k = 0 to 4, by the binomial theorem."""
    moved = np.array([sums[k] * factor**k for k in range(5)])
    for lowest in range(1, 5):  # Pascal's triangle, a row at a time
        for k in range(4, lowest - 1, -1):
            moved[k] += shift * moved[k - 1]
    return moved


class Bins:
    """The bins' layout. Their sums are kept apart, as each task has its own."""

    def __init__(self, cell_width: float, cuts: Floats) -> None:
        cells = 2 ** math.ceil(math.log2(2 * REACH / cell_width))
        grid = np.linspace(-REACH, REACH, cells + 1)
        self._radius = REACH / cells
        self._cell_middles = grid[:-1] + self._radius
        self._edges = np.union1d(grid, cuts)
        self._first_bins = np.searchsorted(self._edges, grid[:-1])  # of each cell
        bins_in_cell = np.diff(self._first_bins, append=self._edges.size - 1)
        self._middles = np.repeat(self._cell_middles, bins_in_cell)

        # With many more parts than bins, the lookup leaves almost no search to do.
        parts = min(2 ** math.ceil(math.log2(8 * self._edges.size)), 2**20)
        part_starts = np.linspace(-REACH, REACH, parts + 1)[:-1]
        self._lookup = (np.searchsorted(self._edges, part_starts, "right") - 1).astype(np.uint32)

    def empty(self) -> Floats:
        """Return the sums of no draws: bins × powers."""
        return np.zeros((self._middles.size, POWERS))

    def add(self, draws: Floats, sums: Floats) -> None:
        """Count some more draws."""
        from dragsim.theory.limit.montecarlo import kernels

        kernels.bin_draws()(draws, self._edges, self._middles, self._lookup, sums)

    def weighted_nodes(self, sums: Floats) -> tuple[Floats, Floats]:
        """Return sorted values of T, and weights that sum a polynomial as each cell's draws do."""
        by_cell = np.add.reduceat(sums, self._first_bins)
        occupied = by_cell[:, 0] > 0
        nodes = self._cell_middles[occupied, None] + self._radius * _NODES
        weights = (by_cell[occupied] / self._radius ** np.arange(POWERS)) @ _FROM_POWERS
        return nodes.ravel(), weights.ravel()

    def linear_sums(
        self, sums: Floats, g: Piecewise, b: Floats, sd: float, centres: Floats
    ) -> Floats:
        """Return the power sums of g(b + sd·T) − b − centre, which on a piece is α + β·T."""
        by_bin = _shifted(sums.T, self._middles)  # Σ Tᵏ
        below = np.zeros((5, self._edges.size))  # the same for all draws below each edge
        np.cumsum(by_bin, axis=1, out=below[:, 1:])

        outermost = np.full((1, b.size), REACH)
        ends = np.vstack([-outermost, crossings(g, b, sd), outermost])
        on_piece = np.diff(below[:, np.searchsorted(self._edges, ends)], axis=1)
        alphas = g.line_errors(b) - centres
        total = np.zeros((5, b.size))
        for piece, slope in enumerate(g.slopes):
            total += _shifted(on_piece[:, piece], alphas[piece], sd * slope)
        return total[1:]
