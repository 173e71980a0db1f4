"""Run a study over a ladder of sample sizes, and analyse each method's errors."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim import defaults
from dragsim.report.words import unused
from dragsim.resampling import rows
from dragsim.runtime import checks
from dragsim.runtime.assumptions import Assume
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.seeds import Seed
from dragsim.simulation.asymptotics import claims
from dragsim.simulation.asymptotics.behaviour import behaviour
from dragsim.simulation.asymptotics.result import Asymptotics, Case
from dragsim.simulation.asymptotics.verdicts import LEAST_ESTIMATES
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.running.arguments import later_parameters, named_methods, wanted
from dragsim.simulation.running.grid import Factors, GridPoint, settings_of
from dragsim.simulation.running.truth import Truth, true_value, truth_function
from dragsim.simulation.running.tuning import tuning_of
from dragsim.simulation.simulate import Function, simulate
from dragsim.simulation.wrapper import Wrapper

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
    bootstrap: bool = False,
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
    methods, truth
        As in `simulate`. The truth may depend on n, as under local alternatives.
    n : sequence of int
        From 3 to 12 sizes, of which the largest is at least 4 times the smallest.
    rate : float, function or dict, optional
        The claimed exponent, such as 1/3, or a function of n that returns the factor a(n). A
        `limit` needs it. With neither, errors are scaled by √n. A dict has each method's claim.
    limit : distribution, array, function or dict, optional
        The claimed law of the scaled error: anything with a ``cdf``, or an array of draws, or a
        function of the setting that returns one of those. A dict has a claim for each method. For
        vectors, a claim may be a list of laws, a dict by component, or draws in columns.
    bootstrap : bool
        Whether to resample each data set's rows once, and check that θ̂* − θ̂ has the law of θ̂ − θ:
        the paper's eq. 11. Rows are the first axis of an array or a frame, or of each in a tuple.
        A third part with the first one's columns and another length is unlabelled, and stays.
    level : float
        Of the interval that a claimed limit gives.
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
    if truth is None:
        raise InputValueError("truth", "truth is needed, since the errors are estimate − truth")
    reps = checks.integer("reps", reps, at_least=LEAST_ESTIMATES)
    crossed = [{**setting, "n": size} for setting in settings for size in sizes]
    drawing = wanted("draw", "draw", draw, crossed[0], first=2 if batch else 1, rest=True)
    if "n" not in drawing.keywords:
        raise InputValueError(
            "draw", f"draw must take n, as draw(rng, {'size, ' * bool(batch)}n) does"
        )
    named = named_methods(methods, [*crossed[0], *tunings[0]], level)

    scalings = {
        name: claims.scaling_of(claim, np.array(sizes, dtype=float))
        for name, claim in claims.by_method("rate", rate, named).items()
    }
    limits = claims.by_method("limit", limit, named)
    for name, claim in limits.items():
        if claim is not None and not scalings[name].is_claimed:
            message = f"limit needs the `rate` that scales the errors of {name!r}, such as rate=1/2"
            raise InputValueError("limit", message)
    _check_limits(limits, truth, crossed[len(sizes) - 1 :: len(sizes)], tunings)

    functions: dict[str, Function] = {name: one.function for name, one in named.items()}
    resampled: dict[str, str] = {}
    if checks.flag("bootstrap", bootstrap):
        for name in named:
            resampled[name] = unused(f"{name} (resampled)", {*named, *resampled.values()})
        functions |= {
            resampled[name]: _Resampled(
                functions[name], later_parameters(functions[name], 1), batch
            )
            for name in named
        }
    study = simulate(
        draw,
        functions,
        truth,
        grid=crossed,
        tuning=tuning,
        batch=batch,
        reps=reps,
        level=level,
        rng=rng,
        workers=workers,
        store=store,
        scheduler=scheduler,
        progress=progress,
        assume=assume,
    )

    cases = []
    for setting, ladder in _ladders(study.scenarios):
        largest = ladder[-1]
        labels = [
            one
            for one in largest.components
            if all(one in each.truth.components.positions for each in ladder)
        ]
        for name in named:
            laws = claims.laws_of(
                claims.limit_at(limits[name], largest.setting), largest.components
            )
            for label in labels:
                part = largest.truth.components.positions[label]
                found = behaviour(
                    ladder, name, label, scalings[name], laws[part], resampled.get(name)
                )
                cases.append(Case(setting, name, label if largest.is_vector else None, found))
    return Asymptotics(cases, sizes, study, assumed=study.assumed)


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


def _check_limits(
    limits: Mapping[str, Any],
    truth: Truth,
    largest: Sequence[Factors],
    tunings: Sequence[GridPoint],
) -> None:
    """Read each claimed law before the run. A truth of the data tells no components yet."""
    truth_at = truth_function(truth, largest[0])
    for setting in settings_of(largest) if any(one is not None for one in limits.values()) else ():
        labels = None if truth_at.takes_data else true_value(truth_at, setting).components.labels
        for limit in limits.values():
            for tuned in tunings:
                law = claims.limit_at(limit, {**setting, **tuned})
                if labels is not None:
                    claims.laws_of(law, labels)


@dataclass(frozen=True)
class _Resampled(Wrapper):
    """A method on one bootstrap sample of the rows."""

    batch: int | None

    def public_call(self) -> tuple[Any, ...]:
        return "asymptotics", "bootstrap", self.function

    def check(self, data: Any, keywords: Mapping[str, Any], batch: int | None) -> None:
        rows.labeled_parts(data, "bootstrap", axis=1 if batch else 0)

    def __call__(self, data: Any, /, rng: np.random.Generator, **keywords: Any) -> Any:
        labeled, unlabeled, n = rows.labeled_parts(data, "bootstrap", axis=1 if self.batch else 0)
        sample = rows.taken(labeled, rng.integers(n, size=(self.batch, n) if self.batch else n))
        if unlabeled is not None:
            sample = getattr(data, "_make", tuple)([*sample, unlabeled])
        return self.function(sample, **keywords, **({"rng": rng} if "rng" in self.takes else {}))


def _ladders(scenarios: Sequence[Scenario]) -> list[tuple[GridPoint, list[Scenario]]]:
    """Return each setting without n, and its scenarios in the order of rising n."""
    others = [name for name in scenarios[0].setting if name != "n"]
    ladders = defaultdict(list)
    for scenario in scenarios:
        ladders[tuple(map(scenario.setting.text, others))].append(scenario)
    return [
        (GridPoint({name: ladder[0].setting.levels[name] for name in others}), ladder)
        for ladder in ladders.values()
    ]
