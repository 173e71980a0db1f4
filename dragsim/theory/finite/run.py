"""Run the real procedure at finite n, beside the closed forms."""

import dataclasses
import warnings
from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.methods import Methods
from dragsim.runtime import checks
from dragsim.runtime.assumptions import Assume
from dragsim.runtime.errors import DragsimWarning
from dragsim.runtime.files import PathLike
from dragsim.runtime.seeds import Seed
from dragsim.runtime.units import Execution
from dragsim.theory.finite.designs import Design
from dragsim.theory.finite.experiment import Procedure, plan
from dragsim.theory.finite.result import FiniteResult, FiniteSweep
from dragsim.theory.finite.simulation import simulate
from dragsim.theory.limit.rules.own import Rule
from dragsim.theory.limit.setting import grid, thresholds
from dragsim.traits import FOUR

_UNLABELED_NOT_GIVEN = defaults.NotGiven(defaults.N_UNLABELED)
_REPS_NOT_GIVEN = defaults.NotGiven(defaults.REPS)


def _most_reps(reps: int, target_se: float | None) -> int | None:
    """Return the replications, or None if only the target is to decide them."""
    return None if target_se is not None and reps is _REPS_NOT_GIVEN else reps


def finite_curves(
    rho: float = defaults.RHO,
    c: float = defaults.C,
    b: ArrayLike | None = None,
    *,
    n: int = defaults.N_LABELED,
    unlabeled: int = _UNLABELED_NOT_GIVEN,
    reps: int = _REPS_NOT_GIVEN,
    target_se: float | None = None,
    bags: int = defaults.FINITE_BAGS,
    bag_fraction: float = defaults.BAG_FRACTION,
    rule: str | Rule = defaults.RULE,
    test_se: str = defaults.TEST_SE,
    replace: bool = True,
    design: str | Design = defaults.DESIGN,
    degree: int = defaults.DEGREE,
    reference: str = defaults.REFERENCE,
    threshold: str = defaults.THRESHOLD,
    x: float = defaults.X,
    methods: Methods = FOUR,
    rng: Seed = None,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    progress: bool = False,
    assume: Assume = None,
) -> FiniteResult:
    """Simulate variable selection in a misspecified linear model, with real weights and bags.

    The data follow y = β·x + a·h(x) + σ·ε with β = b/√n, V₁ = 1 and V₂ = ρ. Each replication
    fits y = β·x, solves eq. 2 for the weights, fits again with them (eq. 6), refits in real
    bootstrap bags (eq. 12), and keeps each estimate only if it exceeds c·√(V₁/n). If eq. 2 has no
    solution, the replication is counted as a failure and uses uniform weights.

    Parameters
    ----------
    rho : float
        V₂/V₁ for N ≫ n and a rich enough basis, in (0, 1].
    c, b, x
        As in `exact_curves`.
    n, unlabeled : int
        The numbers of labelled and unlabelled rows, n and N.
    reps : int
        The number of replications. Memory does not grow with it.
    target_se : float, optional
        Go on until no MSE has a larger standard error, with at least 1,000 replications. `reps`
        is then an upper limit, if it is given. The result's ``reps`` repeats the run.
    bags, bag_fraction
        The number of bags, and their size over n, which is rounded to whole rows.
    rule, test_se, replace
        As in `exact_curves`. The own-error test uses the effective ρ. Subagging gives each row a
        chance in proportion to its weight, by systematic sampling in a random order.
    design : {"uniform", "gaussian"} or Design
        The distribution of x, with h(x) = x² − 1 and normal noise; or your own model.
    degree : int
        The weights' basis is 1, x, …, x^degree.
    reference : {"unlabeled", "pooled"}
        The sample that eq. 2 matches: the paper's, or all n + N rows.
    threshold : {"oracle", "sandwich"}
        Whether the test uses the true V₁, or its estimate from the labelled rows.
    methods : str, Method, or a sequence of them
        As in `exact_curves`. ``dragging-refit`` solves eq. 2 in every bag, which takes about ten
        times as long. No method's results depend on which others are chosen.
    rng, workers, progress
        As in `mc_curves`.
    store : path, optional
        A folder for finished work. The same call goes on from it, also with more `reps`.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on, instead of `workers` threads.
    assume : {"unchanged"}, optional
        As in `simulate`.

    Returns
    -------
    FiniteResult

    Warns
    -----
    DragsimWarning
        If N ≤ n with the paper's reference, whose weights are then useless or harmful; if `n`
        is raised while `unlabeled` is left at its default; and if `reps` falls short of the target.

    References
    ----------
    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Qin, J. (1998). Inferences for case-control and semiparametric two-sample density ratio models.
    Biometrika 85, 619-630.

    Examples
    --------
    >>> import dragsim
    >>> result = dragsim.finite_curves(0.3, n=200, unlabeled=2000, reps=2000, bags=20, rng=0)
    >>> round(result.rho_effective, 2), result.failures
    (0.37, 0)
    >>> abs(result.v2.value - 0.37) < 3 * result.v2.se
    True
    """
    points = grid(b)
    procedure = Procedure.checked(
        design=design,
        degree=degree,
        reference=reference,
        threshold=threshold,
        x=x,
        bags=bags,
        bag_fraction=bag_fraction,
        rule=rule,
        test_se=test_se,
        replace=replace,
        methods=methods,
        reps=_most_reps(reps, target_se),
        target_se=target_se,
    )
    experiments = plan(
        procedure,
        checks.real("rho", rho),
        [checks.real("c", c)],
        checks.integer("n", n),
        checks.integer("unlabeled", unlabeled),
        points,
    )
    if unlabeled is _UNLABELED_NOT_GIVEN and n > defaults.N_LABELED:
        warnings.warn(
            f"unlabeled stays at its default of {unlabeled:,} although n is {int(n):,}, which puts "
            f"the effective ρ at {experiments[0].limit.rho:.3g}. Give `unlabeled` too.",
            DragsimWarning,
            stacklevel=2,
        )
    execution = Execution.checked(rng, workers, store, scheduler, progress, assume)
    (result,) = simulate(experiments, points, execution)
    return dataclasses.replace(result, assumed=execution.assume)


def sweep_finite(
    rho: float | Iterable[float] = defaults.RHO,
    c: float | Iterable[float] | None = None,
    b: ArrayLike | None = None,
    *,
    alpha: float | Iterable[float] | None = None,
    n: int | Iterable[int] = defaults.N_LABELED,
    unlabeled: int | Iterable[int] | None = None,
    reps: int = _REPS_NOT_GIVEN,
    target_se: float | None = None,
    bags: int = defaults.FINITE_BAGS,
    bag_fraction: float = defaults.BAG_FRACTION,
    rule: str | Rule = defaults.RULE,
    test_se: str = defaults.TEST_SE,
    replace: bool = True,
    design: str | Design = defaults.DESIGN,
    degree: int = defaults.DEGREE,
    reference: str = defaults.REFERENCE,
    threshold: str = defaults.THRESHOLD,
    x: float = defaults.X,
    methods: Methods = FOUR,
    rng: Seed = None,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    progress: bool = False,
    assume: Assume = None,
) -> FiniteSweep:
    """Run `finite_curves` at every (ρ, c, n, N), for a table of |observed − theory| against n.

    Parameters
    ----------
    rho, c, alpha
        As in `sweep_curves`.
    n : int or sequence of int
        The numbers of labelled rows.
    unlabeled : int or sequence of int, optional
        The numbers of unlabelled rows. By default 10·n, which holds the effective ρ fixed.
    b, reps, target_se, bags, bag_fraction, rule, test_se, replace
        As in `finite_curves`.
    design, degree, reference, threshold, x, methods, rng, workers, store, scheduler, progress
        As in `finite_curves`.
    assume : {"unchanged"}, optional
        As in `simulate`.

    Returns
    -------
    FiniteSweep

    References
    ----------
    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> import dragsim
    >>> sweep = dragsim.sweep_finite(n=[50, 200], reps=100, rng=0)
    >>> [(run.n, run.unlabeled) for run in sweep.runs]
    [(50, 500), (200, 2000)]
    """
    points = grid(b)
    procedure = Procedure.checked(
        design=design,
        degree=degree,
        reference=reference,
        threshold=threshold,
        x=x,
        bags=bags,
        bag_fraction=bag_fraction,
        rule=rule,
        test_se=test_se,
        replace=replace,
        methods=methods,
        reps=_most_reps(reps, target_se),
        target_se=target_se,
    )
    experiments = plan(procedure, rho, thresholds(c, alpha), n, unlabeled, points)
    execution = Execution.checked(rng, workers, store, scheduler, progress, assume)
    return FiniteSweep(simulate(experiments, points, execution), assumed=execution.assume)
