"""Run a simulation study."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

from dragsim import defaults, migrations
from dragsim.report.view import Caveat
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.assumptions import Assume
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.generators import held_generators
from dragsim.runtime.isolation import quiet
from dragsim.runtime.seeds import Seed
from dragsim.runtime.storage.inputs import Opened
from dragsim.runtime.units import Execution
from dragsim.runtime.users_code import nested
from dragsim.simulation.conductor import Conductor
from dragsim.simulation.precision import targets_of
from dragsim.simulation.results.own_metrics import OwnMetric, own_keys, own_metrics
from dragsim.simulation.results.result import Simulation
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.running.arguments import (
    UserFunction,
    check_no_default_is_taken,
    factors_taken,
    later_parameters,
    named_methods,
    wanted,
)
from dragsim.simulation.running.data_sets import MAX_BATCH
from dragsim.simulation.running.grid import Factors, GridPoint, settings_of
from dragsim.simulation.running.replications import Replicator
from dragsim.simulation.running.truth import Truth, true_value, truth_function
from dragsim.simulation.running.tuning import Variants, tuning_of
from dragsim.simulation.wrapper import Wrapper

_REPS = defaults.NotGiven(1000)  # which sets no limit to `target_se`
Function = Callable[..., Any]


def simulate(
    draw: Function,
    methods: Mapping[str, Function] | Iterable[Function] | Function,
    truth: Truth = None,
    *,
    grid: Mapping[str, Any] | Sequence[Factors] | None = None,
    tuning: Mapping[str, Any] | Sequence[Factors] | None = None,
    metrics: Mapping[str, Function] | None = None,
    batch: int | None = None,
    reps: int = _REPS,
    target_se: float | Mapping[str, float] | None = None,
    level: float = defaults.LEVEL,
    rng: Seed = None,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    progress: bool = False,
    assume: Assume = None,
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
        ``f(data)`` returns an estimate, which is a number or a vector, or a dict with any of
        "estimate", "se", "df", "low", "high", "p_value", "truth" and the keys that `metrics` name.
        After its first parameter, it may name factors, ``level``, and ``rng`` for a generator of
        its own. If it raises or returns NaN, it has failed on that data set, which is counted and
        not redrawn.
    truth : number, vector or function, optional
        A function is called as ``truth(**setting)``, and also with ``data`` if it names that. The
        names of a dict or a Series are the components', and estimates that have names too are
        matched by them. Tests need no truth.
    grid : dict or list of dicts, optional
        Factors with their values, such as ``{"n": [50, 200], "df": [3, 30]}``, which are crossed;
        or the settings themselves.
    tuning : dict or list of dicts, optional
        Factors that only methods take, crossed with the grid. Their levels share the data sets.
    metrics : dict of functions, by name, optional
        Each is called for each replication, with what it names among the method's keys, ``truth``,
        the factors, ``level`` and ``rng``. Its mean is a figure like any other.
    batch : int, optional
        Draw so many data sets at once, by ``draw(rng, size, **setting)``, along the first axis of
        an array, or of each array in a tuple or dict. Methods, metrics and a truth of the data then
        give a value for each. It is part of the seed.
    reps : int
        The replications of each setting.
    target_se : float or dict, optional
        Stop each setting once no bias or MSE has a larger Monte Carlo error. A dict, such as
        ``{"coverage": 0.005}``, names other metrics. `reps`, if it is given, is then the limit;
        otherwise that is a million. Without a truth, a number is for the rejection rate, or for
        your own metrics if there are any.
    level : float
        Of the intervals that are made from a standard error. Tests are at 1 − level.
    rng : int or numpy.random.Generator, optional
        The seed. Without one, a seed is drawn, and the result records it.
    workers : int, optional
        Processes. By default one for each core, once the run has lasted half a second.
    store : path, optional
        A folder in which to save the work, and from which to go on. It needs a seed. A few stored
        replications are run again first, to check that your code still gives them.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.
    assume : {"unchanged"}, optional
        That a function which is not repeatable is still the one that filled the store.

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
    execution = Execution.checked(
        rng, workers, store, scheduler, checks.flag("progress", progress), assume
    )
    study = prepared(
        draw,
        methods,
        truth,
        execution,
        grid,
        tuning,
        level,
        batch=batch,
        reps=reps,
        metrics=metrics,
        target_se=target_se,
    )
    return study.run()


class Prepared(NamedTuple):
    """A study whose arguments have been checked."""

    replicator: Replicator
    run: Callable[[], Simulation]


def prepared(
    draw: Function,
    methods: Any,
    truth: Truth,
    execution: Execution,
    grid: Any,
    tuning: Any,
    level: float,
    *,
    batch: int | None,
    reps: int,
    metrics: Mapping[str, Function] | None = None,
    target_se: float | Mapping[str, float] | None = None,
    further_keys: tuple[str, ...] = (),
    on_trial: Callable[[Sequence[Scenario]], None] | None = None,
) -> Prepared:
    """Check the arguments of `simulate`.

    Methods may return `further_keys` that no metric names. `on_trial` is shown the first
    replications, in place of the check that something can be measured.
    """
    settings: Sequence[GridPoint] = settings_of(grid)
    tunings = tuning_of(tuning, settings)
    level = checks.fraction("level", level)
    batch = None if batch is None else checks.integer("batch", batch, at_most=MAX_BATCH)
    truth_at = truth_function(truth, settings[0])
    drawing = wanted("draw", "draw", draw, settings[0], first=2 if batch else 1, rest=True)
    named = named_methods(methods, [*settings[0], *tunings[0]], level)
    own = own_metrics(metrics)
    names = tuple(one.name for one in own)
    targets = targets_of(
        target_se, ("bias", "mse") if truth is not None else names or ("rejection",), names
    )
    _check_factors_are_used("grid", settings[0], [drawing, *named.values(), truth_at], own)
    _check_factors_are_used("tuning", tunings[0], list(named.values()), [])
    _check_defaults(drawing, named, own)
    seed, store = execution.seed, execution.store
    settings = migrations.with_old_seeds(store, settings)

    variants = Variants.of(named, tunings)
    levels = {id(value): value for point in (*settings, *tunings) for value in point.values()}
    held = held_generators([draw, [one.function for one in (*named.values(), truth_at)], levels])
    of_data = truth_at if truth_at.takes_data else None
    opened = None if store is None else Opened()
    keys = (*own_keys(own), *further_keys)
    replicator = Replicator(
        drawing, variants.methods, settings, [], seed, held, of_data, keys, batch, opened
    )
    _check_wrappers(replicator)
    conductor = Conductor(tunings, variants, own, level, targets, reps, execution, on_trial)

    def run() -> Simulation:
        if truth is not None and not of_data:
            scenarios = conductor.run(
                replicator, [true_value(truth_at, setting) for setting in settings]
            )
        else:
            scenarios = conductor.run_without_a_fixed_truth(replicator)

        remarks = (*_on_old_seeds(settings), *_on_factors(named), *_on_sharing(tunings[0]))
        return Simulation(
            scenarios=tuple(scenarios),
            level=level,
            seed=seed,
            replicator=replicator,
            target_se=targets or None,
            remarks=remarks,
            own_metrics=names,
            batch=batch,
            assumed=execution.assume,
        )

    return Prepared(replicator, run)


def _check_factors_are_used(
    argument: str, factors: Iterable[str], functions: list[UserFunction], metrics: list[OwnMetric]
) -> None:
    """Refuse a factor that changes nothing, as a misspelt one does."""
    used = {name for one in functions for name in one.keywords} | set(own_keys(metrics))
    if unused := [name for name in factors if name not in used]:
        who = "neither draw nor any method" if argument == "grid" else "no method"
        raise InputValueError(
            argument, f"{argument} has the factor {unused[0]!r}, which {who} takes"
        )


def _check_defaults(
    draw: UserFunction, methods: Mapping[str, UserFunction], metrics: list[OwnMetric]
) -> None:
    # With **setting, it names a factor as in setting["k"].
    code = getattr(draw.function, "__code__", None)
    texts = [one for part in (nested(code) if code else ()) for one in part.co_consts]
    named_by_draw = {*later_parameters(draw.function, 1), *texts}.intersection(draw.keywords)
    for name, one in methods.items():
        factors = named_by_draw.intersection(one.keywords)
        check_no_default_is_taken("methods", f"method {name!r}", one.function, factors)
    for metric in metrics:
        factors = named_by_draw.intersection(metric.is_required)
        check_no_default_is_taken("metrics", f"metric {metric.name!r}", metric.function, factors)


def _check_wrappers(replicator: Replicator) -> None:
    """Show each setting's first data set to the methods that resample its rows."""
    methods = [one for one in replicator.methods.values() if isinstance(one.function, Wrapper)]
    for setting in replicator.settings if methods else ():
        try:
            with quiet():
                data = replicator.repeat(setting, 0)
        except (Exception, SystemExit):  # the run reports an error of `draw` itself
            return
        for method in methods:
            wrapper = cast(Wrapper, method.function)
            wrapper.check(data, method.arguments(setting), replicator.batch)


def _on_old_seeds(settings: Sequence[GridPoint]) -> list[str]:
    old = [one for one in settings if any(level.old_label for level in one.levels.values())]
    if not old:
        return []
    places = listed([f"({one.as_arguments()})" for one in old], 3)
    return [
        Caveat(
            f"At {places}, the data sets have the seeds with which an earlier release began this "
            "store. Without that store, the same seed gives others."
        )
    ]


def _on_sharing(tuned: GridPoint) -> list[str]:
    return [f"All levels of {listed(list(tuned))} saw the same data sets."] if tuned else []


def _on_factors(methods: Mapping[str, UserFunction]) -> list[str]:
    """Say which factors reach which method."""
    taken = {name: factors_taken(method) for name, method in methods.items()}
    parts = [f"{name} takes {listed(factors)}" for name, factors in taken.items() if factors]
    return [f"Of the factors, {'; '.join(parts)}."] if parts else []
