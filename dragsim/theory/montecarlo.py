"""The Monte Carlo engine. It shares no moment formula with the exact one: each checks the other."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np
from numpy.typing import ArrayLike

from dragsim.runtime import checks
from dragsim.runtime.checks import Floats
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import Seed, resolve_seed, stream
from dragsim.runtime.threads import checkpoint, thread_map, worker_count
from dragsim.theory.curves import Curves
from dragsim.theory.methods import FOUR
from dragsim.theory.moments import Moments
from dragsim.theory.setting import DEFAULT_C, DEFAULT_RHO, Law, Setting, grid, method_names

DEFAULT_DRAWS = 1_000_000
MAX_DRAWS = 10**11
MAX_WORK = 10**14  # draws × (values of b + bags): about a day on two cores
_CHUNK = 2**16  # draws with one random stream; changing it changes what a seed gives
_B_BLOCK = 32  # values of b for one kernel call, which then takes 0.2 s at the very worst
_BAG_BLOCK = 2**17  # bags and values of b for one kernel call


def mc_curves(
    rho: float = DEFAULT_RHO,
    c: float = DEFAULT_C,
    b: ArrayLike | None = None,
    *,
    x: float = 1.0,
    methods: str | Iterable[str] = FOUR,
    bags: int | None = None,
    bag_fraction: float = 1.0,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> Curves:
    """Simulate each method's limiting bias, variance and MSE, with standard errors.

    Each draw is one standard normal T, shared by every method and b: Z = b + √v·T goes through
    g (eq. 8) or g_B (eq. 9). With `bags`, each draw also gets M normals W, and the predictor is
    the mean of g(Z + √τ·W) over them.

    Parameters
    ----------
    rho, c, b, x, methods, bags, bag_fraction
        As in `exact_curves`.
    draws : int
        The number of draws. Memory does not grow with it.
    rng : int or numpy.random.Generator, optional
        The seed. The result's ``seed`` reproduces the run in any case.
    workers : int, optional
        The number of threads, by default one for each core. It does not affect the result.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.

    Returns
    -------
    Curves

    Notes
    -----
    A standard error knows only what was drawn. If crossing the threshold is too rare to have
    happened, the value and its standard error both miss it; `sweep_curves` allows for that.

    Examples
    --------
    >>> import dragsim
    >>> dragging = dragsim.mc_curves(b=[2.0], draws=100_000, rng=0)["dragging"]
    >>> bool(abs(dragging.mse[0] - 1.2036) < 3 * dragging.mse_se[0])
    True
    """
    setting, points, names = Setting(rho, c, x, bags, bag_fraction), grid(b), method_names(methods)
    draws, workers = check_draws(draws, setting, points), worker_count(workers)
    seed = resolve_seed(rng)
    ascending, position = np.unique(points, return_inverse=True)
    sampler = _Sampler([setting.law(name) for name in names], ascending, draws, seed)
    chunks = range(math.ceil(draws / _CHUNK))
    total = np.zeros((len(names), 4, ascending.size))
    with (
        progress_bar("Drawing", len(chunks), enabled=progress) as advance,
        closing(thread_map(sampler.chunk, chunks, workers)) as results,
    ):
        for sums in results:
            total += sums
            advance()
    moments = {
        name: Moments.sampled(centres[position], sums[:, position], draws, setting.x)
        for name, centres, sums in zip(names, sampler.centres, total, strict=True)
    }
    return Curves("mc", setting, points, moments, draws, seed)


def check_draws(draws: int, setting: Setting, b: Floats) -> int:
    """Check the number of draws, and refuse a run that would take days."""
    draws = checks.integer("draws", draws, at_least=2, at_most=MAX_DRAWS)
    if (work := draws * (b.size + (setting.bags or 0))) > MAX_WORK:
        raise ValueError(
            f"draws × (values of b + bags) must be at most {MAX_WORK:.0e}, not {work:.1e}"
        )
    return draws


class _Sampler:
    """Draws one chunk at a time, and runs every method's kernel on it."""

    def __init__(self, laws: Sequence[Law], b: Floats, draws: int, seed: int) -> None:
        from dragsim.theory import limit_kernels

        self._laws, self._b, self._draws, self._seed = laws, b, draws, seed
        self._thresholded = limit_kernels.thresholded_sums()
        self._smoothed = limit_kernels.smoothed_sums()
        self._bags = max(law.bags or 0 for law in laws)
        if self._bags:
            self._bagged = limit_kernels.bagged_sums()
        self.centres = [median_errors(law, b) for law in laws]

    def chunk(self, index: int) -> Floats:
        """Return the chunk's power sums: methods × 4 × values of b."""
        rng = stream(self._seed, index)
        normals = np.sort(rng.standard_normal(min(_CHUNK, self._draws - index * _CHUNK)))
        sums = np.zeros((len(self._laws), 4, self._b.size))
        for law, centres, out in zip(self._laws, self.centres, sums, strict=True):
            if law.bags is None:
                self._add_closed_form(law, math.sqrt(law.v) * normals, centres, out)
        if self._bags:
            self._add_real_bags(rng, normals, sums)
        return sums

    def _add_closed_form(self, law: Law, offsets: Floats, centres: Floats, sums: Floats) -> None:
        for start in range(0, self._b.size, _B_BLOCK):
            checkpoint()
            block = slice(start, start + _B_BLOCK)
            b, out = self._b[block], sums[:, block]
            if law.tau == 0:
                self._thresholded(offsets, b, law.c, centres[block], out)
            else:
                self._smoothed(offsets, b, math.sqrt(law.tau), law.c, np.empty_like(b), out)

    def _add_real_bags(self, rng: np.random.Generator, normals: Floats, sums: Floats) -> None:
        rows = max(1, _BAG_BLOCK // (self._bags + self._b.size // 16))
        for start in range(0, normals.size, rows):
            checkpoint()
            block = normals[start : start + rows, None]
            noise = np.sort(rng.standard_normal((block.size, self._bags)))
            for law, centres, out in zip(self._laws, self.centres, sums, strict=True):
                if law.bags:
                    offsets = math.sqrt(law.v) * block + math.sqrt(law.tau) * noise
                    self._bagged(offsets, self._b, np.full(block.size, law.c), centres, out)


def median_errors(law: Law, b: Floats) -> Floats:
    """Return the error at Z = b, about which the kernels take their sums."""
    from dragsim.theory import limit_kernels

    centres = np.where(np.abs(b) > law.c, 0.0, -b)
    if law.tau > 0:
        no_draws, no_sums = np.empty(0), np.empty((4, b.size))
        limit_kernels.smoothed_sums()(no_draws, b, math.sqrt(law.tau), law.c, centres, no_sums)
    return centres
