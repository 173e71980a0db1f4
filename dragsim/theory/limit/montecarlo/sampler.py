"""Draw T chunk by chunk, and sum the powers of each method's errors."""

import copy
import math
from collections.abc import Sequence

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime.seeds import stream
from dragsim.runtime.threads import checkpoint
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.montecarlo import errors
from dragsim.theory.limit.montecarlo.bins import Bins, crossings
from dragsim.theory.limit.rules.piecewise import Piecewise

CHUNK = 2**16  # draws with one random stream; changing it changes what a seed gives
_BINNED_CHUNKS = 4  # in one task, if all methods use the bins, so that adding these costs little
_CELL = 0.125  # a cell's greatest width, in units of T and of the bags' standard deviation
_NARROWEST_CELL = 2.0**-10


def _cell_width(law: Law) -> float | None:
    """Return how narrow a method needs the bins' cells, or None if it needs each draw."""
    if law.bags is not None:
        return None
    if law.tau == 0:
        return _CELL if isinstance(law.g, Piecewise) else None
    width = _CELL * min(1, law.s / law.sd)
    return width if width >= _NARROWEST_CELL else None


class Sampler:
    """One run for some methods, at ascending values of b. Its tasks can go to any thread."""

    def __init__(self, laws: Sequence[Law], b: Floats, draws: int, seed: int) -> None:
        self._laws = laws
        self._b = b
        self._draws = draws
        self._seed = seed
        self._bag_counts = {law.bags for law in laws if law.bags}
        self.centres = [errors.central_errors(law, b) for law in laws]

        widths = [_cell_width(law) for law in laws]
        self._binned = [width is not None for width in widths]
        cuts = [
            crossings(law.g, b, law.sd).ravel()
            for law in laws
            if law.tau == 0 and isinstance(law.g, Piecewise)
        ]
        self._bins = Bins(min(filter(None, widths), default=_CELL), np.concatenate([[], *cuts]))

        chunks = math.ceil(draws / CHUNK)
        self.tasks = range(0, chunks, _BINNED_CHUNKS if all(self._binned) else 1)  # first chunks
        self._load_kernels()

    def _load_kernels(self) -> None:
        from dragsim.theory.limit.montecarlo import kernels

        kernels.bin_draws()
        if self._bag_counts:
            kernels.bag_errors()
            kernels.add_powers()
        if any(law.tau and not law.bags for law in self._laws):
            kernels.smoothed_sums()

    def task(self, first: int) -> tuple[Floats, Floats]:
        """Return some chunks' sums in the bins, and those of the methods that need each draw."""
        in_bins = self._bins.empty()
        direct = np.zeros((0 if all(self._binned) else len(self._laws), 4, self._b.size))
        for index in range(first, min(first + self.tasks.step, self.tasks.stop)):
            rng = stream(self._seed, index)
            t = rng.standard_normal(min(CHUNK, self._draws - index * CHUNK))  # Z = b + √v·T
            self._bins.add(t, in_bins)
            if direct.size:
                self._add_each_draw(rng, np.sort(t), direct)
        return in_bins, direct

    def power_sums(self, in_bins: Floats, direct: Floats) -> list[Floats]:
        """Turn the tasks' totals into each method's power sums: 4 × values of b."""
        nodes, weights = self._bins.weighted_nodes(in_bins)
        sums = []
        for index, (law, centres) in enumerate(zip(self._laws, self.centres, strict=True)):
            if not self._binned[index]:
                sums.append(direct[index])
            elif law.tau == 0 and isinstance(law.g, Piecewise):
                sums.append(self._bins.linear_sums(in_bins, law.g, self._b, law.sd, centres))
            else:
                sums.append(errors.predictor_sums(law, nodes, weights, self._b, centres))
        return sums

    def _add_each_draw(self, rng: np.random.Generator, t: Floats, sums: Floats) -> None:
        for index, law in enumerate(self._laws):
            if law.bags is None and not self._binned[index]:
                ones = np.ones(t.size)
                sums[index] += errors.predictor_sums(law, t, ones, self._b, self.centres[index])
        for bags in self._bag_counts:  # each count gets the numbers that it would get alone
            self._add_real_bags(copy.deepcopy(rng), bags, t, sums)

    def _add_real_bags(
        self, rng: np.random.Generator, bags: int, all_t: Floats, sums: Floats
    ) -> None:
        from dragsim.theory.limit.montecarlo import kernels

        rows = max(1, errors.BLOCK // (bags + self._b.size))
        for start in range(0, all_t.size, rows):
            checkpoint()
            t = all_t[start : start + rows, None]
            w = np.sort(rng.standard_normal((t.size, bags)))
            for law, centres, out in zip(self._laws, self.centres, sums, strict=True):
                if law.bags == bags:
                    offsets = law.sd * t + law.s * w  # Z + √τ·W − b
                    found = errors.bag_errors(law, offsets, self._b, np.ones(t.size))
                    kernels.add_powers()(found, centres, out)
