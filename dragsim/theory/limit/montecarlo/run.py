"""Simulated curves of the limit experiment."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.methods import Methods, chosen_methods
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.runtime.threads import thread_map, worker_count
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.exact_moments import check_own_rule
from dragsim.theory.limit.moments import sample_moments
from dragsim.theory.limit.montecarlo.sampler import Sampler
from dragsim.theory.limit.rules.own import Rule
from dragsim.theory.limit.setting import Setting, grid
from dragsim.traits import FOUR

MAX_DRAWS = 10**11
MAX_WORK = 10**14  # draws × (values of b + bags): about a day on two cores
MAX_WORK_OF_OWN_RULE = 10**13  # draws × values of b × bags


def mc_curves(
    rho: float = defaults.RHO,
    c: float = defaults.C,
    b: ArrayLike | None = None,
    *,
    x: float = defaults.X,
    methods: Methods = FOUR,
    bags: int | None = None,
    bag_fraction: float = defaults.BAG_FRACTION,
    rule: str | Rule = defaults.RULE,
    test_se: str = defaults.TEST_SE,
    replace: bool = True,
    corr: float = defaults.CORR,
    draws: int = defaults.DRAWS,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> Curves:
    """Simulate each method's limiting bias, variance and MSE, with standard errors.

    Each draw is one standard normal T, shared by every method and b: Z = b + √v·T goes through
    g (eq. 8) or g_B (eq. 9). With `bags`, each draw also gets M normals W, and the predictor is
    the mean of g(Z + √τ·W) over them. With `corr`, the part of the error that no rule touches is
    not drawn: its variance is known, and is added.

    Parameters
    ----------
    rho, c, b, x, methods, bags, bag_fraction, rule, test_se, replace, corr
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
    chosen = chosen_methods(methods)
    setting = Setting(rho, c, x, bags, bag_fraction, rule, test_se, replace, corr, chosen)
    points = grid(b)
    draws = check_draws(draws, setting, points)
    simulation = MonteCarlo(draws, worker_count(workers), resolve_seed(rng), progress)
    return simulate(setting, points, simulation)


@dataclass(frozen=True)
class MonteCarlo:
    """Checked settings of a Monte Carlo run."""

    draws: int
    workers: int
    seed: int
    progress: bool


def check_draws(draws: int, setting: Setting, b: Floats) -> int:
    """Check the number of draws, and refuse a run that would take days."""
    draws = checks.integer("draws", draws, at_least=2, at_most=MAX_DRAWS)
    for one in setting.each():
        formula = "draws × (values of b + bags)"
        work = draws * (b.size + (one.bags or 0))
        most = MAX_WORK
        if isinstance(one.rule, Rule):
            formula = "with your own rule, draws × values of b × bags"
            work = draws * b.size * (one.bags or 1)
            most = MAX_WORK_OF_OWN_RULE
        if work > most:
            raise InputValueError("draws", f"{formula} must be at most {most:.0e}, not {work:.1e}")
    return draws


def simulate(setting: Setting, b: Floats, run: MonteCarlo) -> Curves:
    """Return simulated curves, for arguments that have been checked."""
    ascending, position = np.unique(b, return_inverse=True)
    laws = {name: setting.law(name) for name in setting.traits}
    check_own_rule(setting, laws, ascending)
    sampler = Sampler(list(laws.values()), ascending, run.draws, run.seed)
    in_bins = direct = np.zeros(1)
    with (
        progress_bar("Drawing", len(sampler.tasks), enabled=run.progress) as advance,
        closing(thread_map(sampler.task, sampler.tasks, run.workers)) as results,
    ):
        for more_in_bins, more_direct in results:  # in order, so that any workers round alike
            in_bins = in_bins + more_in_bins
            direct = direct + more_direct
            advance()
    all_sums = sampler.power_sums(in_bins, direct)
    moments = {}
    for (name, law), centres, sums in zip(laws.items(), sampler.centres, all_sums, strict=True):
        factor, known = setting.x * law.corr, setting.x**2 * law.untouched
        moments[name] = sample_moments(
            centres[position], sums[:, position], run.draws, factor, known
        )
    return Curves("mc", setting, b, moments, run.draws, run.seed)
