"""Run a study over a ladder of sample sizes, and analyse each method's errors."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dragsim import defaults
from dragsim.resampling.scheme import Resampling
from dragsim.runtime import checks
from dragsim.runtime.assumptions import Assume
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.seeds import Seed
from dragsim.runtime.units import Execution
from dragsim.simulation.asymptotics.behaviour import errors_of, of_a_test, of_an_estimator
from dragsim.simulation.asymptotics.bootstrap import Bootstrap, DrawFailedError, bootstrap_check
from dragsim.simulation.asymptotics.claims import TAILS, Claims, Ladder, MethodClaim, ladders_of
from dragsim.simulation.asymptotics.joint import joint_check
from dragsim.simulation.asymptotics.limits import MAX_JOINT
from dragsim.simulation.asymptotics.resampled import FURTHER_KEYS
from dragsim.simulation.asymptotics.result import Asymptotics, Case, Whole
from dragsim.simulation.asymptotics.scalings import by_method
from dragsim.simulation.asymptotics.verdicts import LEAST_ESTIMATES
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.running.arguments import named_methods, wanted
from dragsim.simulation.running.grid import Factors, settings_of
from dragsim.simulation.running.truth import Truth
from dragsim.simulation.running.tuning import tuning_of
from dragsim.simulation.simulate import Function, prepared
from dragsim.simulation.wrapper import OwnScheme, checked_scheme

MAX_SIZES = 12
_LEAST_SPAN = 4


def asymptotics(
    draw: Function,
    methods: Mapping[str, Function] | Iterable[Function] | Function,
    truth: Truth,
    *,
    n: Iterable[int] = (100, 400, 1600, 6400),
    grid: Mapping[str, Any] | Sequence[Factors] | None = None,
    tuning: Mapping[str, Any] | Sequence[Factors] | None = None,
    rate: Any = None,
    limit: Any = None,
    tail: str | None = None,
    bootstrap: bool | Resampling | OwnScheme = False,
    reps: int = 2000,
    batch: int | None = None,
    level: float = defaults.LEVEL,
    rng: Seed = None,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    progress: bool = False,
    assume: Assume = None,
) -> Asymptotics:
    """Measure how fast some estimators converge and to what, and check a theorem about them.

    A theorem says that a(n)·(θ̂ − θ) tends to some law. The measured rate is minus the slope of the
    errors' log size against log n. A claim "agrees" if these replications cannot tell it from the
    errors at the largest n, and "disagrees" if the gap is real and is not closing. Otherwise it is
    "undetermined". No verdict is a proof.

    Parameters
    ----------
    draw : function
        ``draw(rng, n, **setting)`` returns one data set.
    methods : dict of functions, by name
        As in `simulate`. If one returns "se", its studentised errors are checked too.
    truth : number, vector, function or None
        As in `simulate`. It may depend on n, as under local alternatives. With None, a method's
        value is a test statistic, which is not scaled; or its "p_value", whose claim is uniform.
    n : sequence of int
        From 3 to 12 sizes, of which the largest is at least 4 times the smallest.
    rate : float, function, list or dict, optional
        The claimed exponent, such as 1/3, or a function of n that returns the factor a(n). It may
        name factors too; a function of those alone returns the exponent. A list has each
        component's, and a dict each method's or component's. A `limit` needs it. With neither,
        errors are scaled by √n.
    limit : distribution, array, function or dict, optional
        The claimed law of the scaled error: anything with a ``cdf``, or an array of draws, or a
        function of the factors and n that returns one of those. A dict has a claim for each method.
        For a vector, a list of laws or a dict by component claims the margins. Draws in columns, or
        a law such as ``multivariate_normal``, claim the joint law of up to 30 components.
    tail : {"upper", "lower", "both"}, optional
        Where a test rejects. By default in a statistic's upper tail, and a p-value's lower one.
    bootstrap : bool, Resampling or function
        Check the paper's eq. 11: that, given nearly any sample, θ̂* − θ̂ has the law of θ̂ − θ. True
        resamples the rows. A function ``bootstrap(rng, data)`` returns one resample, and may name
        factors. A quarter of the data sets are resampled, and at least 200.
    level : float
        Of the intervals: a claimed limit's, a method's own, and the bootstrap's.
    grid, tuning, reps, batch, rng, workers, store, scheduler, progress, assume
        As in `simulate`.

    Returns
    -------
    Asymptotics

    References
    ----------
    Neyman, J. (1937). "Smooth test" for goodness of fit. Skandinavisk Aktuarietidskrift.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> import dragsim
    >>> def draw(rng, n):
    ...     return rng.normal(size=n)
    >>> claim = {"rate": 1 / 2, "limit": stats.norm(0, np.sqrt(np.pi / 2))}
    >>> found = dragsim.asymptotics(draw, [np.median, np.mean], 0, n=[25, 100, 400], **claim, rng=0)
    >>> [found[name].claimed_limit.verdict for name in found]
    ['agrees', 'disagrees']
    """
    sizes = _sizes(n)
    settings = settings_of(grid)
    tunings = tuning_of(tuning, settings)
    if "n" in settings[0] or "n" in tunings[0]:
        raise InputValueError(
            "n", "n is an argument of its own: leave it out of `grid` and `tuning`"
        )
    scheme = _scheme(bootstrap)
    _check_fits_the_truth(truth, rate, tail, scheme)
    reps = checks.integer("reps", reps, at_least=LEAST_ESTIMATES)
    crossed = [{**setting, "n": size} for setting in settings for size in sizes]
    drawing = wanted("draw", "draw", draw, crossed[0], first=2 if batch else 1, rest=True)
    if "n" not in drawing.keywords:
        raise InputValueError(
            "draw", f"draw must take n, as draw(rng, {'size, ' * bool(batch)}n) does"
        )
    named = named_methods(methods, [*crossed[0], *tunings[0]], level)
    claims = Claims(
        rates=by_method("rate", rate, named),
        limits=by_method("limit", limit, named),
        is_by_method=isinstance(limit, Mapping) and not limit.keys().isdisjoint(named),
        tail=tail,
        has_truth=truth is not None,
        resizes=False,
    )
    execution = Execution.checked(
        rng, workers, store, scheduler, checks.flag("progress", progress), assume
    )
    prepare = functools.partial(
        prepared,
        draw,
        truth=truth,
        execution=execution,
        grid=crossed,
        tuning=tuning,
        level=level,
        batch=batch,
    )

    def check_claims(first: Sequence[Scenario]) -> None:
        for ladder in ladders_of(first):
            for name in named:
                claims.on(ladder, name)

    functions = {name: one.function for name, one in named.items()}
    main = prepare(functions, reps=reps, on_trial=check_claims)
    resampling = second = None
    if scheme is not None:
        try:
            resampling = Bootstrap.of(scheme, named, main.replicator, len(sizes), level)
        except DrawFailedError:
            main.run()
            raise InputValueError("draw", "draw failed once, and is not repeatable") from None
        claims = replace(claims, resizes=resampling.resizes)
        wrapped = {_resampled(name): one for name, one in resampling.methods.items()}
        second = prepare(wrapped, reps=Bootstrap.data_sets(reps), further_keys=FURTHER_KEYS)

    study = main.run()
    ladders = ladders_of(study.scenarios)
    resampled = ladders_of(second.run().scenarios) if second else [None] * len(ladders)
    wholes = [
        _whole(ladder, name, claims.on(ladder, name), own, scheme)
        for ladder, own in zip(ladders, resampled, strict=True)
        for name in named
    ]
    words = resampling.words if resampling else ""
    return Asymptotics(wholes, sizes, study, words, assumed=study.assumed)


def _resampled(method: str) -> str:
    """Name the resamples of a method, for their seeds and in a store."""
    return f"{method} (resamples)"


def _whole(
    ladder: Ladder, method: str, claim: MethodClaim, resampled: Ladder | None, scheme: Any
) -> Whole:
    """Analyse one method on one ladder: each of its components, and then all together."""
    cases = []
    for label in ladder.labels:
        found = (of_a_test if claim.tail else of_an_estimator)(ladder, method, label, claim)
        if resampled is not None:
            errors = [errors_of(one, method, label) for one in ladder.scenarios]
            replace_rows = getattr(scheme, "replace", True)
            check = bootstrap_check(
                resampled, _resampled(method), label, errors, claim.rates[label], replace_rows
            )
            found = replace(found, bootstrap=check)
        component = label if ladder.scenarios[-1].is_vector else None
        cases.append(Case(ladder.setting, method, component, found))

    whole = Whole(ladder.setting, method, cases, ladder.left_out)
    if len(cases) == 1 or not any(one.found.claimed_limit for one in cases):
        return whole
    if ladder.left_out:
        return replace(whole, why_no_joint="the dimension grows")
    if any(one.draws is None for one in claim.limits):
        return replace(whole, why_no_joint="only margins are claimed")
    if len(cases) > MAX_JOINT:
        return replace(whole, why_no_joint=f"over {MAX_JOINT} components")
    return replace(whole, joint=joint_check(ladder.n, whole.values, claim.limits))


def _scheme(bootstrap: Any) -> Resampling | OwnScheme | None:
    if bootstrap is None or isinstance(bootstrap, bool | np.bool_):
        return Resampling() if bootstrap else None
    return checked_scheme("bootstrap", bootstrap)


def _check_fits_the_truth(truth: Truth, rate: Any, tail: str | None, scheme: Any) -> None:
    if tail is not None:
        checks.choice("tail", tail, TAILS)
        if truth is not None:
            raise InputValueError("tail", "tail is for a test statistic, whose truth is None")
    for name, value in {"rate": rate, "bootstrap": scheme}.items():
        if truth is None and value is not None:
            message = f"{name} is for an estimate, so truth is needed. With None, a method's value"
            raise InputValueError(name, f"{message} is a test statistic, and is not scaled.")


def _sizes(n: Any) -> tuple[int, ...]:
    sizes = sorted({checks.integer("n", one) for one in checks.one_or_many("n", n)})
    if not 3 <= len(sizes) <= MAX_SIZES:
        message = f"n must hold from 3 to {MAX_SIZES} different sizes, not {len(sizes)}"
        raise InputValueError("n", message)
    if sizes[-1] < _LEAST_SPAN * sizes[0]:
        message = (
            f"n must span a factor of {_LEAST_SPAN}, and {sizes[0]:,} to {sizes[-1]:,} does not"
        )
        raise InputValueError("n", message)
    return tuple(sizes)
