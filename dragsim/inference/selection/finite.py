"""Tell whether dragging beats bagging on a user's own regression."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.arrays import Floats, frozen
from dragsim.data.frames import Rows
from dragsim.data.gathering import gathered
from dragsim.data.overwriting import ResultOnRows
from dragsim.data.sample import Data
from dragsim.data.values.table import SourceTable
from dragsim.estimators.models.glm import SPARE_ROWS
from dragsim.estimators.models.isolation import isolated
from dragsim.estimators.ratios.choice import RatioChoice, check_ratio
from dragsim.inference.selection.population import limit_problem, table_model
from dragsim.inference.selection.replication import EVERY_TERM, EXTRAS, Replication
from dragsim.runtime import checks
from dragsim.runtime.assumptions import OF_A_STORE, Assume, assumed
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.seeds import Seed
from dragsim.runtime.threads import worker_count
from dragsim.runtime.units import Execution
from dragsim.simulation.results.result import Simulation
from dragsim.simulation.simulate import simulate
from dragsim.theory.selection.curves import usual_draws
from dragsim.theory.selection.experiment import LimitExperiment
from dragsim.theory.selection.problem import Problem
from dragsim.theory.selection.result import ComparedRisks, Risks, SelectionCurves, SelectionSetting
from dragsim.theory.selection.rules import check_rule
from dragsim.traits import FOUR

MAX_LABELED = 100_000
MAX_UNLABELED = 1_000_000
MAX_BAGS = 1000
_MOST_IN_BAGS = 20_000_000  # rows of all bags together
_LINE_POINTS = 12


@dataclass(frozen=True, eq=False, repr=False)
class FiniteSelection(ResultOnRows, ComparedRisks):
    """What `finite_selection` found. Index it by a method's name, as `SelectionCurves` is.

    Its arrays are over ``n``, and are scaled as the limit's are: the bias is that of √n·β̂.
    ``found["every term"]`` is the plain fit with no selection, which `difference` takes too.

    Attributes
    ----------
    n : ndarray
    limit : SelectionCurves
        At the same n, N and bags.
    problem : Problem
        The table's own, with the intercept last.
    plain_risk : float
    unlabeled, reps, seed : int

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import finite_selection
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> found = finite_selection(X[:, :2], X[:, 0] + X[:, 2], n=[40, 80], unlabeled=200, reps=5)
    >>> found["bagging"].kept.shape, found.problem.names
    ((2, 3), ('x0', 'x1', '(intercept)'))
    """

    view_name = "dragsim.inference.selection.view:FiniteSelectionView"

    n: Any
    unlabeled: int
    reps: int
    limit: SelectionCurves
    line: SelectionCurves  # the limit at more n, for the figure
    amiss: Mapping[str, Mapping[str, Floats]]  # by method and kind, the share of fits at each n
    data: Data
    family: str
    ratio: str
    rows: int
    remarks: Sequence[str]

    @property
    def methods(self) -> tuple[str, ...]:
        """The four methods' names."""
        return FOUR

    @property
    def _table(self) -> SourceTable:
        return self.data.table


def finite_selection(
    X: Rows | Data,
    y: ArrayLike | None = None,
    *,
    terms: str | Sequence[str | int] | None = None,
    keep: str | int | Iterable[str | int] = (),
    n: int | Iterable[int] | None = None,
    unlabeled: int = defaults.N_UNLABELED,
    c: float = defaults.C,
    rule: str = defaults.RULE,
    family: str = "auto",
    ratio: RatioChoice = defaults.OUR_RATIO,
    bags: int = defaults.SELECTION_BAGS,
    reps: int = defaults.SELECTION_REPS,
    rng: Seed = 0,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    progress: bool = False,
    assume: Assume = None,
) -> FiniteSelection:
    """Take a labelled table as the population, and compare the four methods on samples from it.

    The table's own fit β is the truth. Each replication draws n labelled and N unlabelled rows with
    replacement, and fits the ratio. Every fit and bag is tested against the labelled sample's
    sandwich errors, and refitted on its own rows. The risk is E[n·(β̂ − β)ᵀH(β̂ − β)].

    The limit stands beside it, at the scale √n and with V₂ + (V₁ − V₂)·n/(n + N) for V₂. For the
    weighted methods it is a best case, as it takes the weights to know what the whole table shows.

    Parameters
    ----------
    X : array or DataFrame, or what `read_data` returns
        The table that serves as the population.
    y : array
        Numbers, or two classes. Rows without a target are left out.
    terms : list of columns, or a formula, optional
        By default all columns. The weights are learned from the terms alone.
    keep : terms, by name or position
        Those that are never dropped. The intercept never is.
    n : int or sequence of int, optional
        By default 400, or half the table's rows if that is less.
    unlabeled : int
        The number N of unlabelled rows.
    c, rule
        As in `dragsim.selection_curves`, for a built-in rule.
    family : {"auto", "linear", "logistic"}
        The model. "auto" is logistic for a target with two classes.
    ratio : {"calibrated", "kulsif", "loglinear"} or object
        The density ratio that gives the weights.
    bags, reps : int
        The number of bags, and that of samples at each n.
    rng, workers, store, scheduler, progress
        As in `dragsim.simulate`.
    assume : str or sequence of str, optional
        "population" allows an n above half the table, which is then the whole population. "values"
        is as in `infer`, and "unchanged" as in `dragsim.simulate`.

    Returns
    -------
    FiniteSelection

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import finite_selection
    >>> X = np.random.default_rng(0).normal(size=(450, 2))
    >>> found = finite_selection(X, X[:, 0] + X[:, 1] ** 2, n=100, unlabeled=1000, reps=10)
    >>> bool(found["dragging"].risk < found["bagging"].risk)
    True
    """
    given = checks.one_or_many("n", defaults.N_LABELED if n is None else n)
    sizes = sorted({checks.integer("n", one, at_most=MAX_LABELED) for one in given})
    words = assumed(assume, ("population", "values", *OF_A_STORE))
    unlabeled = checks.integer("unlabeled", unlabeled, at_least=2, at_most=MAX_UNLABELED)
    c = checks.real("c", c, at_least=0, at_most=1e6)
    bags = checks.integer("bags", bags, at_most=min(MAX_BAGS, _MOST_IN_BAGS // sizes[-1]))
    reps = checks.integer("reps", reps, at_least=2)
    checks.choice("family", family, ("auto", "linear", "logistic"))
    check_ratio(ratio)
    seed = Execution.checked(rng, workers, store, scheduler, progress).seed
    data = gathered(X, y, assume=words, needs_unlabeled=False)
    model, remarks = table_model(data, terms, keep, family)
    rule = check_rule(rule, model.X.shape[1] - len(model.keep))
    rows = len(model.y)
    if n is None:
        sizes = [min(sizes[0], rows // 2)]
    if sizes[-1] > rows / 2 and "population" not in data.assumed:
        raise InputValueError(
            "n",
            f"n must be at most half the table's {rows:,} rows, not {sizes[-1]:,}. Larger samples "
            "repeat rows, which the weights learn by heart, so a gain shows where there is none. "
            'If the table is the whole population, give `assume="population"`.',
        )
    if sizes[0] < (least := len(model.coef) + SPARE_ROWS):
        message = f"n gives too few rows: {len(model.coef)} coefficients need at least {least}"
        raise InputValueError("n", message)

    procedure = SelectionSetting(rule, c, bags)
    with isolated():
        problem = limit_problem(model)
    line_sizes = np.geomspace(sizes[0] / 2, 2 * sizes[-1], _LINE_POINTS)
    draws = usual_draws(problem, rule)  # real bags take longer than endless ones, so fewer will do
    limit = _limit(problem, procedure, np.array(sizes), unlabeled, draws // 5, seed, workers)
    line = _limit(problem, procedure, line_sizes, unlabeled, draws // 25, seed, workers)
    study = simulate(
        Replication(model, model.hessian(), unlabeled, ratio, rule, c, bags),
        {name: operator.itemgetter(name) for name in (*FOUR, EVERY_TERM)},
        np.zeros(2 * len(model.coef) + len(EXTRAS)),
        grid={"n": sizes},
        reps=reps,
        rng=seed,
        workers=workers,
        store=store,
        scheduler=scheduler,
        progress=progress,
        assume=[word for word in words if word in OF_A_STORE],
    )
    risks, covariance, amiss = _risks(study, len(model.coef))
    return FiniteSelection(
        problem,
        procedure,
        risks,
        covariance,
        seed,
        n=np.array(sizes),
        unlabeled=unlabeled,
        reps=reps,
        limit=limit,
        line=line,
        amiss=amiss,
        data=data,
        family=model.family.name,
        ratio=ratio if isinstance(ratio, str) else type(ratio).__name__,
        rows=rows,
        remarks=tuple(remarks),
        assumed=data.assumed,
    )


def _limit(
    problem: Problem,
    procedure: SelectionSetting,
    n: Floats,
    N: int,
    draws: int,
    seed: int,
    workers: int | None,
) -> SelectionCurves:
    """With N unlabelled rows, the weights remove only the share N/(n + N) of V₁ − V₂."""
    weighted = [problem.V2 + (problem.V1 - problem.V2) * size / (size + N) for size in n]
    experiment = LimitExperiment(problem, procedure, np.sqrt(n), weighted)
    return experiment.run(draws, seed, worker_count(workers), progress=False)


def _risks(
    study: Simulation, p: int
) -> tuple[dict[str, Risks], Floats, dict[str, dict[str, Floats]]]:
    """Return the methods' figures, the covariance of their risks, and what was amiss how often."""
    vectors = np.array(
        [[each.replicates(name)["estimate"] for name in each.outputs] for each in study.scenarios]
    )
    errors, kept, extras = np.split(vectors, [p, 2 * p], axis=3)  # n × methods × replications × …
    reps = vectors.shape[2]
    losses = extras[..., 0]
    covariance = np.array([np.cov(one) for one in losses]) / reps
    terms = np.stack([errors, errors**2, kept], axis=3)
    means, sds = terms.mean(axis=2), terms.std(axis=2, ddof=1)
    risks = {}
    amiss = {}
    for m, name in enumerate(study.methods):
        risk_se = np.sqrt(covariance[:, m, m])
        risks[name] = Risks.of(
            losses[:, m].mean(axis=1), risk_se, means[:, m], sds[:, m] / np.sqrt(reps)
        )
        amiss[name] = dict(zip(EXTRAS[1:], extras[:, m, :, 1:].mean(axis=1).T, strict=True))
    return risks, frozen(covariance), amiss
