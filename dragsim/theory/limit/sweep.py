"""Both engines over several settings: what `dragsim curves` runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.methods import Methods, chosen_methods
from dragsim.report.by_method import BySetting
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.runtime.threads import worker_count
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.exact import compute
from dragsim.theory.limit.moments import Moments
from dragsim.theory.limit.montecarlo.agreement import Agreement, agreement
from dragsim.theory.limit.montecarlo.run import MonteCarlo, check_draws, simulate
from dragsim.theory.limit.rules.own import Rule
from dragsim.theory.limit.setting import Setting, check_sweep_size, grid, thresholds
from dragsim.traits import FOUR

ENGINES = ("both", "exact", "mc")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(BySetting[Moments]):
    """Curves for each (ρ, c), in order. An engine that did not run leaves an empty tuple.

    ``sweep[name, rho, c]`` holds a method's `Moments`: the exact ones, if there are any. For a
    single setting, ``sweep[name]`` does.

    Attributes
    ----------
    exact, mc : tuple of Curves
    agreement : tuple
        If both engines ran: the gaps between them, with ``largest`` and ``within_error``.

    Examples
    --------
    >>> import dragsim
    >>> [curves.c for curves in dragsim.sweep_curves(c=[1, 2], engine="exact").exact]
    [1.0, 2.0]
    """

    view_name = "dragsim.theory.limit.views.sweep:SweepView"

    exact: tuple[Curves, ...]
    mc: tuple[Curves, ...]
    agreement: tuple[Agreement, ...]

    def _by_setting(self) -> Mapping[tuple[float, ...], Curves]:
        return {(one.rho, one.c): one for one in self.exact or self.mc}


def sweep_curves(
    rho: float | Iterable[float] = defaults.RHO,
    c: float | Iterable[float] | None = None,
    b: ArrayLike | None = None,
    *,
    alpha: float | Iterable[float] | None = None,
    x: float = defaults.X,
    methods: Methods = FOUR,
    bags: int | None = None,
    bag_fraction: float = defaults.BAG_FRACTION,
    rule: str | Rule = defaults.RULE,
    test_se: str = defaults.TEST_SE,
    replace: bool = True,
    corr: float = defaults.CORR,
    engine: str = defaults.ENGINE,
    draws: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> Sweep:
    """Run the exact and the Monte Carlo engine at every (ρ, c), and compare them.

    The comparison is the largest |simulated − exact| / standard error over bias, variance and
    MSE. With the defaults, the result's figure is the paper's Figure 1.

    Parameters
    ----------
    rho, c : float or sequence of float
        Every pair is run, on the same draws. By default c is 1.96.
    alpha : float or sequence of float, optional
        The other way to give c: the level of the two-sided test, so that c = −Φ⁻¹(α/2). It is
        the level of the weighted methods' test only with ``test_se="own"``.
    engine : {"both", "exact", "mc"}
        Which engines to run.
    b, x, methods, bags, bag_fraction, rule, test_se, replace, corr, draws, rng, workers, progress
        As in `mc_curves`.

    Returns
    -------
    Sweep

    References
    ----------
    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> import dragsim
    >>> sweep = dragsim.sweep_curves(rho=[0.5, 0.8], draws=50_000, rng=0)
    >>> [gaps.within_error for gaps in sweep.agreement]
    [True, True]
    """
    rhos = checks.one_or_many("rho", rho)
    cs = thresholds(c, alpha)
    points = grid(b)
    chosen = chosen_methods(methods)
    check_sweep_size(len(rhos) * len(cs), points)
    settings = [
        Setting(one_rho, one_c, x, bags, bag_fraction, rule, test_se, replace, corr, chosen)
        for one_rho in rhos
        for one_c in cs
    ]
    if checks.choice("engine", engine, ENGINES) == "exact" and draws is not None:
        raise InputValueError("draws", "draws has no effect on the exact engine: leave it out")
    settings[0].check_effect()
    draws = check_draws(defaults.DRAWS if draws is None else draws, settings[0], points)
    simulation = MonteCarlo(draws, worker_count(workers), resolve_seed(rng), progress)

    exact: tuple[Curves, ...] = ()
    mc: tuple[Curves, ...] = ()
    if engine != "mc":
        exact = tuple(compute(setting, points) for setting in settings)
    if engine != "exact":
        mc = tuple(simulate(setting, points, simulation) for setting in settings)
    return Sweep(exact, mc, tuple(map(agreement, mc, exact)))
