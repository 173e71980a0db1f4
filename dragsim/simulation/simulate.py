"""Run a simulation study."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dragsim import defaults
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import DragsimWarning, InputTypeError, InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.seeds import Seed
from dragsim.runtime.units import Execution
from dragsim.simulation.results.performance import METRICS
from dragsim.simulation.results.result import Scenario, Simulation, replaying
from dragsim.simulation.running.archive import Archive
from dragsim.simulation.running.grid import (
    Factors,
    Truth,
    called_with,
    settings_of,
    truth_function,
    wanted,
)
from dragsim.simulation.running.pool import open_mapper
from dragsim.simulation.running.replications import Replicator, UserFunction
from dragsim.simulation.running.runner import TRIAL, Runner

MAX_ESTIMATES = 100_000_000  # replications × settings × methods × parts of a vector
_MOST_FOR_A_TARGET = 1_000_000  # replications of a setting, unless `reps` is given
_FIRST_FOR_A_TARGET = 200  # fewer would not tell their own error


class _Unchosen(int):
    """The default number of replications, which sets no limit to `target_se`."""


_REPS = _Unchosen(1000)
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
        ``draw(rng, **setting)`` returns one data set, of any type. It must take all its random
        numbers from ``rng``, a NumPy generator.
    methods : dict of functions, by name
        ``f(data)`` returns an estimate, which is a number or a vector, or a dict with "estimate"
        and any of "se", "low", "high" and "p_value". After its first parameter, it may name
        factors of the grid, and ``rng`` for a generator of its own. Arrays reach it read-only. If
        it raises or returns NaN, it has failed on that data set, which is counted and not redrawn.
    truth : number, vector or function
        A function is called as ``truth(**setting)``.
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
        A folder in which to save the work, and from which to go on. It needs a seed.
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
    truths = list(map(truth_function(truth, factors), settings))
    level = checks.fraction("level", level)
    targets = _targets(target_se)
    drawing = UserFunction(draw, wanted("draw", "draw", draw, factors, first=1, rest=True))
    named = _named(methods, factors)
    _check_factors_are_used(factors, [drawing, *named.values()], truth)
    most = MAX_ESTIMATES // (len(named) * sum(one.size for one in truths))
    limit = checks.integer("reps", reps)
    if targets and reps is _REPS:
        limit = min(most, _MOST_FOR_A_TARGET)
    if not 2 <= limit <= most:
        message = f"reps must be from 2 to {most:,} for so many settings and methods, not {limit:,}"
        raise InputValueError("reps", message)
    execution = Execution.checked(rng, workers, store, scheduler, checks.flag("progress", progress))
    replicator = Replicator(drawing, named, settings, [one.shape for one in truths], execution.seed)

    with open_mapper(replicator, workers, scheduler) as mapper:
        archive = None if store is None else Archive(store, replicator)
        runner = Runner(replicator, mapper, archive, progress, replaying(replicator, settings))
        runner.try_out(min(TRIAL, limit))

        def scenario(position: int, count: int) -> Scenario:
            outputs = runner.outputs(position, count)
            return Scenario(settings[position], truths[position], outputs, range(count), level)

        # Each round runs the settings that need more, and then asks again how many they need.
        counts = [min(_FIRST_FOR_A_TARGET, limit) if targets else limit] * len(settings)
        scenarios = {}
        unfinished = list(range(len(settings)))
        while unfinished:
            runner.reach(counts)
            for at in unfinished:
                scenarios[at] = scenario(at, counts[at])
                counts[at] = min(_needed(scenarios[at], targets), limit)
            unfinished = [at for at in unfinished if counts[at] > len(scenarios[at].ids)]

    found = tuple(scenarios.values())
    _warn_if_short(found, targets, limit)
    return Simulation(found, level, execution.seed, replicator, target_se=targets or None)


def _warn_if_short(scenarios: Sequence[Scenario], targets: Mapping[str, float], limit: int) -> None:
    short = [f"({called_with(one.setting)})" for one in scenarios if _needed(one, targets) > limit]
    if short:
        where = f" at {listed(short, 3)}" if scenarios[0].setting else ""
        message = f"target_se was not reached{where} in {limit:,} replications: raise `reps`"
        warnings.warn(message, DragsimWarning, stacklevel=3)


def _targets(target_se: Any) -> dict[str, float]:
    """Return the wanted error of each metric."""
    if target_se is None:
        return {}
    given = target_se if isinstance(target_se, Mapping) else {"bias": target_se, "mse": target_se}
    return {
        checks.choice("target_se", metric, METRICS): checks.real("target_se", se, above=0)
        for metric, se in given.items()
    }


def _needed(scenario: Scenario, targets: Mapping[str, float]) -> int:
    """Return the replications that a setting should have next: R·(se/target)², and a little more.

    An error from few replications is rough, so they grow at most fourfold at a time.
    """
    count = len(scenario.ids)
    worst = 0.0
    for metric, target in targets.items():
        found = [one for one in scenario.performances.values() if one.reps]
        errors = [se for one in found if (se := getattr(one, f"{metric}_se")) is not None]
        if found and not errors:
            message = f"target_se names {metric}, but no method returns what that needs"
            raise InputValueError("target_se", message)
        for se in errors:
            if metric in ("coverage", "rejection"):  # a share of 0 or 1 is not yet certain
                se = np.maximum(se, 1 / count)
            worst = max(worst, np.nan_to_num(se / target, nan=0).max())
    return count if worst <= 1 else math.ceil(count * min(1.05 * min(worst, 2) ** 2, 4))


def _named(methods: Any, factors: list[str]) -> dict[str, UserFunction]:
    """Check a dict of methods; or functions, which go by their own names."""
    given = [methods] if callable(methods) else methods
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise InputTypeError("methods", f"methods must be a dict of functions, not {methods!r}")
    named = {}
    function: Any
    for one in given.items() if isinstance(given, Mapping) else given:
        is_pair = isinstance(one, tuple) and len(one) == 2
        name, function = one if is_pair else (getattr(one, "__name__", "method"), one)
        if not isinstance(name, str) or not name.strip():
            raise InputTypeError("methods", f"methods must have text as names, not {name!r}")
        if name in named:
            message = f"methods has the name {name!r} twice: give a dict, with a name for each"
            raise InputValueError("methods", message)
        keywords = wanted(
            "methods", f"method {name!r}", function, [*factors, "rng"], first=1, rest=False
        )
        named[name] = UserFunction(function, keywords)
    if not named:
        raise InputValueError("methods", "methods must hold at least one function")
    return named


def _check_factors_are_used(
    factors: list[str], functions: list[UserFunction], truth: Truth
) -> None:
    """Refuse a factor that changes nothing, as a misspelt one does."""
    used = {name for one in functions for name in one.keywords}
    if callable(truth):
        used.update(wanted("truth", "truth", truth, factors, first=0, rest=True))
    if unused := [name for name in factors if name not in used]:
        message = f"grid has the factor {unused[0]!r}, which neither draw nor any method takes"
        raise InputValueError("grid", message)
