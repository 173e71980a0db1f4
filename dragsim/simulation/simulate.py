"""Run a simulation study."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from dragsim import defaults
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.generators import held_generators
from dragsim.runtime.seeds import Seed
from dragsim.runtime.units import Execution
from dragsim.runtime.workers.pool import WorkerPool
from dragsim.simulation.precision import MOST_FOR_A_TARGET, run_in_rounds, targets_of, warn_if_short
from dragsim.simulation.results.result import Scenario, Simulation, replaying, warn_of_names
from dragsim.simulation.running.archive import Archive
from dragsim.simulation.running.arguments import UserFunction, factors_taken, named_methods, wanted
from dragsim.simulation.running.grid import Factors, settings_of
from dragsim.simulation.running.replications import Replicator
from dragsim.simulation.running.runner import Runner, WorkersDroppedError
from dragsim.simulation.running.truth import Truth, true_value, truth_function

MAX_ESTIMATES = 100_000_000  # replications × settings × methods × parts of a vector


_REPS = defaults.NotGiven(1000)  # which sets no limit to `target_se`
Function = Callable[..., Any]


def simulate(
    draw: Function,
    methods: Mapping[str, Function] | Iterable[Function] | Function,
    truth: Truth,
    *,
    grid: Mapping[str, Any] | Sequence[Factors] | None = None,
    reps: int = _REPS,
    target_se: float | Mapping[str, float] | None = None,
    level: float = defaults.LEVEL,
    rng: Seed = None,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    progress: bool = False,
) -> Simulation:
    """Apply some methods to many simulated data sets, and measure how well they do.

    With estimates θ̂₁, …, θ̂_R of the truth θ, the bias is the mean of θ̂ − θ and the MSE that of
    (θ̂ − θ)². `Performance` lists the other figures, and the Monte Carlo error of each.

    All methods see the same data sets. A data set depends only on the seed, its setting's values
    and its number, so adding settings, methods, replications or workers changes no other number.

    Parameters
    ----------
    draw : function
        ``draw(rng, **setting)`` returns one data set, of any type. It takes its random numbers
        from ``rng``, a NumPy generator. NumPy's and Python's global ones are seeded too.
    methods : dict of functions, by name
        ``f(data)`` returns an estimate, which is a number or a vector, or a dict with "estimate"
        and any of "se", "low", "high" and "p_value". After its first parameter, it may name
        factors of the grid, and ``rng`` for a generator of its own. Arrays reach it read-only. If
        it raises or returns NaN, it has failed on that data set, which is counted and not redrawn.
    truth : number, vector or function
        A function is called as ``truth(**setting)``. The names of a dict or a Series are the
        components', and estimates that have names too are matched by them.
    grid : dict or list of dicts, optional
        Factors with their values, such as ``{"n": [50, 200], "df": [3, 30]}``, which are crossed;
        or the settings themselves.
    reps : int
        The replications of each setting.
    target_se : float or dict, optional
        Stop each setting once no bias or MSE has a larger Monte Carlo error. A dict, such as
        ``{"coverage": 0.005}``, names other metrics. `reps`, if it is given, is then the limit;
        otherwise that is a million.
    level : float
        Of the intervals that are made from a standard error. Tests are at 1 − level.
    rng : int or numpy.random.Generator, optional
    workers : int, optional
        Processes. By default one for each core, once the run has lasted half a second.
    store : path, optional
        A folder in which to save the work, and from which to go on. It needs a seed. A few stored
        replications are run again first, to check that your code still gives them.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.

    Returns
    -------
    Simulation

    References
    ----------
    Morris, T. P., White, I. R. and Crowther, M. J. (2019). Using simulation studies to evaluate
    statistical methods. Statistics in Medicine.

    Examples
    --------
    >>> import numpy as np
    >>> import dragsim
    >>> def mean(x):
    ...     return {"estimate": x.mean(), "se": x.std(ddof=1) / np.sqrt(len(x))}
    >>> def draw(rng, n):
    ...     return rng.exponential(size=n)
    >>> result = dragsim.simulate(draw, {"mean": mean}, truth=1, grid={"n": [10, 100]}, rng=0)
    >>> one = result.at(n=10)["mean"]
    >>> one.coverage + 3 * one.coverage_se < 0.95
    True
    """
    settings = settings_of(grid)
    factors = list(settings[0])
    truth_at = truth_function(truth, factors)
    truths = [true_value(truth_at, setting) for setting in settings]
    level = checks.fraction("level", level)
    targets = targets_of(target_se)
    drawing = wanted("draw", "draw", draw, factors, first=1, rest=True)
    named = named_methods(methods, factors)
    _check_factors_are_used(factors, [drawing, *named.values(), truth_at])
    most = MAX_ESTIMATES // (len(named) * sum(one.values.size for one in truths))
    limit = checks.integer("reps", reps)
    if targets and reps is _REPS:
        limit = min(most, MOST_FOR_A_TARGET)
    if not 2 <= limit <= most:
        message = f"reps must be from 2 to {most:,} for so many settings and methods, not {limit:,}"
        raise InputValueError("reps", message)
    seed = Execution.checked(rng, workers, store, scheduler, checks.flag("progress", progress)).seed
    levels = {id(value): value for setting in settings for value in setting.values()}
    held = held_generators([draw, [one.function for one in named.values()], levels])
    components = [one.components for one in truths]
    replicator = Replicator(drawing, named, settings, components, seed, held)

    with WorkerPool(replicator, workers, scheduler, Replicator.__module__) as pool:
        archive = None if store is None else Archive(store, replicator)
        runner = Runner(replicator, pool, archive, progress, replaying(replicator, settings))
        runner.reuse(limit)

        def scenario(position: int, count: int) -> Scenario:
            outputs = runner.outputs(position, count)
            return Scenario(settings[position], truths[position], outputs, range(count), level)

        try:
            scenarios = run_in_rounds(runner, scenario, len(settings), targets, limit)
        except WorkersDroppedError:
            scenarios = run_in_rounds(runner, scenario, len(settings), targets, limit)

    warn_if_short(scenarios, targets, limit)
    remarks = (*warn_of_names(scenarios), *_on_factors(named))
    return Simulation(
        tuple(scenarios), level, seed, replicator, target_se=targets or None, remarks=remarks
    )


def _check_factors_are_used(factors: list[str], functions: list[UserFunction]) -> None:
    """Refuse a factor that changes nothing, as a misspelt one does."""
    used = {name for one in functions for name in one.keywords}
    if unused := [name for name in factors if name not in used]:
        message = f"grid has the factor {unused[0]!r}, which neither draw nor any method takes"
        raise InputValueError("grid", message)


def _on_factors(methods: Mapping[str, UserFunction]) -> list[str]:
    """Say which factors reach which method."""
    taken = {name: factors_taken(method) for name, method in methods.items()}
    parts = [f"{name} takes {listed(factors)}" for name, factors in taken.items() if factors]
    return [f"Of the factors, {'; '.join(parts)}."] if parts else []
