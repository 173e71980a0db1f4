"""The Monte Carlo engine. It shares no moment formula with the exact one: each checks the other."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.methods import FOUR
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import Seed, resolve_seed, stream
from dragsim.runtime.threads import checkpoint, thread_map, worker_count
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.moments import sample_moments
from dragsim.theory.limit.setting import Law, Setting, grid, method_names

MAX_DRAWS = 10**11
MAX_WORK = 10**14  # draws × (values of b + bags): about a day on two cores
_CHUNK = 2**16  # draws with one random stream; changing it changes what a seed gives
_B_BLOCK = 32  # values of b for one kernel call, which then takes 0.2 s at the very worst
_BAG_BLOCK = 2**17  # bags and values of b for one kernel call


def mc_curves(
    rho: float = defaults.RHO,
    c: float = defaults.C,
    b: ArrayLike | None = None,
    *,
    x: float = defaults.X,
    methods: str | Iterable[str] = FOUR,
    bags: int | None = None,
    bag_fraction: float = defaults.BAG_FRACTION,
    draws: int = defaults.DRAWS,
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

    References
    ----------
    Bühlmann, P. and Yu, B. (2002). Analyzing bagging. Annals of Statistics 30, 927-961.

    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> import dragsim
    >>> dragging = dragsim.mc_curves(b=[2.0], draws=100_000, rng=0)["dragging"]
    >>> bool(abs(dragging.mse[0] - 1.2036) < 3 * dragging.mse_se[0])
    True
    """
    setting = Setting(rho, c, x, bags, bag_fraction)
    points = grid(b)
    names = method_names(methods)
    draws = check_draws(draws, setting, points)
    simulation = Simulation(draws, worker_count(workers), resolve_seed(rng), progress)
    return simulate(setting, points, names, simulation)


@dataclass(frozen=True)
class Simulation:
    """Checked settings of a Monte Carlo run."""

    draws: int
    workers: int
    seed: int
    progress: bool


def check_draws(draws: int, setting: Setting, b: Floats) -> int:
    """Check the number of draws, and refuse a run that would take days."""
    draws = checks.integer("draws", draws, at_least=2, at_most=MAX_DRAWS)
    work = draws * (b.size + (setting.bags or 0))
    if work > MAX_WORK:
        raise InputValueError(
            "draws", f"draws × (values of b + bags) must be at most {MAX_WORK:.0e}, not {work:.1e}"
        )
    return draws


def simulate(setting: Setting, b: Floats, methods: Sequence[str], run: Simulation) -> Curves:
    """Return simulated curves, for arguments that have been checked."""
    ascending, position = np.unique(b, return_inverse=True)
    sampler = _Sampler([setting.law(name) for name in methods], ascending, run)
    chunks = range(math.ceil(run.draws / _CHUNK))
    total = np.zeros((len(methods), 4, ascending.size))
    with (
        progress_bar("Drawing", len(chunks), enabled=run.progress) as advance,
        closing(thread_map(sampler.chunk, chunks, run.workers)) as results,
    ):
        for sums in results:  # in the chunks' order, so that rounding is the same for any workers
            total += sums
            advance()
    moments = {
        name: sample_moments(centres[position], sums[:, position], run.draws, setting.x)
        for name, centres, sums in zip(methods, sampler.centres, total, strict=True)
    }
    return Curves("mc", setting, b, moments, run.draws, run.seed)


class _Sampler:
    """Draws one chunk at a time, and runs every method's kernel on it."""

    def __init__(self, laws: Sequence[Law], b: Floats, run: Simulation) -> None:
        from dragsim.theory.limit import kernels

        self._laws = laws
        self._b = b
        self._run = run
        self._bags = max(law.bags or 0 for law in laws)
        self._thresholded = kernels.thresholded_sums()
        self._smoothed = kernels.smoothed_sums()
        if self._bags:
            self._bagged = kernels.bagged_sums()
        self.centres = [median_errors(law, b) for law in laws]

    def chunk(self, index: int) -> Floats:
        """Return the chunk's power sums: methods × 4 × values of b."""
        rng = stream(self._run.seed, index)
        size = min(_CHUNK, self._run.draws - index * _CHUNK)
        normals = np.sort(rng.standard_normal(size))  # T, in Z = b + √v·T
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
            b = self._b[block]
            if law.tau == 0:
                self._thresholded(offsets, b, law.c, centres[block], sums[:, block])  # eq. 8
            else:
                self._smoothed(offsets, b, math.sqrt(law.tau), law.c, sums[:, block])  # eq. 9

    def _add_real_bags(self, rng: np.random.Generator, normals: Floats, sums: Floats) -> None:
        rows = max(1, _BAG_BLOCK // (self._bags + self._b.size // 16))
        for start in range(0, normals.size, rows):
            checkpoint()
            t = normals[start : start + rows, None]
            w = np.sort(rng.standard_normal((t.size, self._bags)))
            for law, centres, out in zip(self._laws, self.centres, sums, strict=True):
                if law.bags:
                    offsets = math.sqrt(law.v) * t + math.sqrt(law.tau) * w  # Z + √τ·W − b
                    self._bagged(offsets, self._b, np.full(t.size, law.c), centres, out)


def median_errors(law: Law, b: Floats) -> Floats:
    """Return the error at Z = b, about which the kernels take their sums."""
    from dragsim.theory.limit import kernels

    if law.tau == 0:
        return np.where(np.abs(b) > law.c, 0.0, -b)
    centres = np.empty(b.size)
    kernels.smoothed_centres()(b, math.sqrt(law.tau), law.c, centres)
    return centres
