"""Run the real procedure at finite n, beside the closed forms."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dragsim.runtime import checks
from dragsim.runtime.backends import open_backend
from dragsim.runtime.checks import Floats
from dragsim.runtime.files import PathLike
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.runtime.store import Store
from dragsim.runtime.units import run_units
from dragsim.theory.designs import Design, population
from dragsim.theory.experiment import REFERENCES, THRESHOLDS, Chunk, Experiment, load_kernels
from dragsim.theory.finite_result import FiniteResult, FiniteSweep, summarise
from dragsim.theory.methods import FOUR
from dragsim.theory.setting import DEFAULT_C, DEFAULT_RHO, Setting, grid, method_names, thresholds
from dragsim.theory.sweep import check_size

MAX_LABELED = 1_000_000
MAX_UNLABELED = 5_000_000
MAX_BAG_SIZE = 10_000_000
MAX_DEGREE = 8
MAX_REPS = 10**9
MAX_WORK = 10**14  # about a day on two cores
DEFAULT_BAGS = 200


def finite_curves(
    rho: float = DEFAULT_RHO,
    c: float = DEFAULT_C,
    b: ArrayLike | None = None,
    *,
    n: int = 400,
    unlabeled: int = 4000,
    reps: int = 20_000,
    bags: int = DEFAULT_BAGS,
    bag_fraction: float = 1.0,
    design: str | Design = "uniform",
    degree: int = 3,
    reference: str = "unlabeled",
    threshold: str = "oracle",
    x: float = 1.0,
    methods: str | Iterable[str] = FOUR,
    rng: Seed = None,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    progress: bool = False,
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
    bags, bag_fraction
        The number of bags, and their size over n, which is rounded to whole rows.
    design : {"uniform", "gaussian"} or Design
        The distribution of x, with h(x) = x² − 1 and normal noise; or your own model.
    degree : int
        The weights' basis is 1, x, …, x^degree.
    reference : {"unlabeled", "pooled"}
        The sample that eq. 2 matches: the paper's, or all n + N rows.
    threshold : {"oracle", "sandwich"}
        Whether the test uses the true V₁, or its estimate from the labelled rows.
    methods : str or sequence of str
        Which of the paper's four methods to report.
    rng, workers, progress
        As in `mc_curves`.
    store : path, optional
        A folder for finished work. The same call goes on from it, also with more `reps`.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on, instead of `workers` threads.

    Returns
    -------
    Result
        With ``observed`` and ``theory`` (`Curves`; the theory is at ``rho_effective``),
        ``failures``, ``agreement``, and ``v1``, ``v2`` (eq. 13) and ``bag_variance`` (eq. 14),
        each with ``value``, ``se`` and ``theory``.

    Warns
    -----
    DragsimWarning
        If N ≤ n with the paper's reference, whose weights are then useless or harmful.

    Examples
    --------
    >>> import dragsim
    >>> result = dragsim.finite_curves(0.3, n=200, unlabeled=2000, reps=2000, bags=20, rng=0)
    >>> round(result.rho_effective, 2), result.failures
    (0.37, 0)
    >>> abs(result.v2.value - 0.37) < 3 * result.v2.se
    True
    """
    (result,) = sweep_finite(
        checks.real("rho", rho),
        checks.real("c", c),
        b,
        n=checks.integer("n", n),
        unlabeled=checks.integer("unlabeled", unlabeled),
        reps=reps,
        bags=bags,
        bag_fraction=bag_fraction,
        design=design,
        degree=degree,
        reference=reference,
        threshold=threshold,
        x=x,
        methods=methods,
        rng=rng,
        workers=workers,
        store=store,
        scheduler=scheduler,
        progress=progress,
    ).runs
    return result


def sweep_finite(
    rho: float | Iterable[float] = DEFAULT_RHO,
    c: float | Iterable[float] | None = None,
    b: ArrayLike | None = None,
    *,
    alpha: float | Iterable[float] | None = None,
    n: int | Iterable[int] = 400,
    unlabeled: int | Iterable[int] | None = None,
    reps: int = 20_000,
    bags: int = DEFAULT_BAGS,
    bag_fraction: float = 1.0,
    design: str | Design = "uniform",
    degree: int = 3,
    reference: str = "unlabeled",
    threshold: str = "oracle",
    x: float = 1.0,
    methods: str | Iterable[str] = FOUR,
    rng: Seed = None,
    workers: int | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    progress: bool = False,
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
    b, reps, bags, bag_fraction, design, degree, reference, threshold, x, methods
        As in `finite_curves`.
    rng, workers, store, scheduler, progress
        As in `finite_curves`.

    Returns
    -------
    Result
        With ``runs``, the results that `finite_curves` gives for the same seed.

    Examples
    --------
    >>> import dragsim
    >>> sweep = dragsim.sweep_finite(n=[50, 200], reps=100, rng=0)
    >>> [(run.n, run.unlabeled) for run in sweep.runs]
    [(50, 500), (200, 2000)]
    """
    points, names = grid(b), method_names(methods)
    for name in names:
        checks.choice("method", name, FOUR)
    reps = checks.integer("reps", reps, at_least=2, at_most=MAX_REPS)
    bags, degree = (
        checks.integer("bags", bags),
        checks.integer("degree", degree, at_most=MAX_DEGREE),
    )
    rhos = [checks.real("rho", one, above=0, at_most=1) for one in checks.one_or_many("rho", rho)]
    cs, sizes = thresholds(c, alpha), _sizes(n, unlabeled, degree)
    check_size(len(rhos) * len(cs) * len(sizes), points)
    procedure = (
        population(design, degree),
        degree,
        checks.choice("reference", reference, REFERENCES),
        checks.choice("threshold", threshold, THRESHOLDS),
    )
    experiments = [
        Experiment(Setting(one_rho, one_c, x, bags, bag_fraction), labeled, others, *procedure)
        for one_rho, one_c, (labeled, others) in itertools.product(rhos, cs, sizes)
    ]
    _check_experiments(experiments, reps, points.size)
    if store is not None and rng is None:
        raise ValueError("store needs a seed, so that the run can go on: give rng")
    seed = resolve_seed(rng)

    ascending = np.unique(points)
    with open_backend(workers, scheduler, processes=False) as backend:
        saved = None if store is None else Store(store, _identity(experiments, ascending, seed))
        if scheduler is None:
            load_kernels()
        totals: list[dict[str, Any]] = [{} for _ in experiments]
        results = run_units(
            lambda: _chunks(experiments, ascending, reps, seed),
            backend,
            saved,
            label="Replications",
            progress=progress,
        )
        with closing(results):
            for chunk, sums in results:
                total = totals[chunk.run]
                total.update({key: total.get(key, 0) + np.array(sums[key]) for key in sums})
    runs = zip(experiments, totals, strict=True)
    return FiniteSweep(tuple(summarise(*run, points, names, reps, seed) for run in runs))


def _sizes(n: object, unlabeled: object, degree: int) -> list[tuple[int, int]]:
    def rows(name: str, value: object, most: int) -> int:
        count = checks.integer(name, value, at_most=most)
        if count <= degree:
            raise ValueError(
                f"{name} must be at least the {degree + 1} basis functions of degree {degree}, "
                f"not {count}"
            )
        return count

    sizes = []
    for labeled in [rows("n", one, MAX_LABELED) for one in checks.one_or_many("n", n)]:
        others = checks.one_or_many("unlabeled", 10 * labeled if unlabeled is None else unlabeled)
        sizes += [(labeled, rows("unlabeled", one, MAX_UNLABELED)) for one in others]
    return sizes


def _check_experiments(experiments: Sequence[Experiment], reps: int, points: int) -> None:
    for experiment in experiments:
        n, size = experiment.n, experiment.bag_size
        if not 1 <= size <= MAX_BAG_SIZE:
            raise ValueError(
                f"bag_fraction must give bags of 1 to {MAX_BAG_SIZE:,} rows, not {size:,}"
            )
        if experiment.population.at_zero ** min(n, size) > 1e-15:
            raise ValueError(
                f"design has x at its mean so often that {min(n, size)} rows could all be there, "
                "leaving no slope to fit: raise n or bag_fraction"
            )
    if (work := reps * sum(experiment.work(points) for experiment in experiments)) > MAX_WORK:
        raise ValueError(
            f"reps of this size would take {work / MAX_WORK:.1f} times the limit of about a day on "
            "two cores: lower reps, bags, n or unlabeled"
        )
    few = [one for one in experiments if one.reference == "unlabeled" and one.unlabeled <= one.n]
    if few:
        warnings.warn(
            f"with N = {few[0].unlabeled:,} ≤ n = {few[0].n:,} the paper's weights are useless or "
            f"harmful (effective ρ = {few[0].limit.rho:.3g}). Use --reference pooled "
            '(reference="pooled"), which never adds variance in the limit.',
            checks.DragsimWarning,
            stacklevel=3,
        )


def _chunks(experiments: Sequence[Experiment], b: Floats, reps: int, seed: int) -> Iterator[Chunk]:
    for run, experiment in enumerate(experiments):
        size = experiment.chunk_size(b.size)
        for index, start in enumerate(range(0, reps, size)):
            yield Chunk(experiment, b, seed, run, index, min(size, reps - start))


def _identity(experiments: Sequence[Experiment], b: Floats, seed: int) -> dict[str, Any]:
    """Return all that a stored unit depends on. Neither x nor the choice of methods is part."""
    first = experiments[0]
    return {
        "command": "finite",
        "rho": [one.setting.rho for one in experiments],
        "c": [one.setting.c for one in experiments],
        "n": [one.n for one in experiments],
        "unlabeled": [one.unlabeled for one in experiments],
        "b": b.tolist(),
        "bags": first.bags,
        "bag_fraction": first.setting.bag_fraction,
        "design": first.population.fingerprint(),
        "degree": first.degree,
        "reference": first.reference,
        "threshold": first.threshold,
        "seed": seed,
    }
