"""The checked settings of a finite-sample run."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.runtime import checks
from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.runtime.store import Identity
from dragsim.theory.finite.designs import Design, Population, population
from dragsim.theory.finite.effective_rho import REFERENCES, effective_rho
from dragsim.theory.limit.setting import Setting, check_sweep_size

THRESHOLDS = ("oracle", "sandwich")
MAX_LABELED = 1_000_000
MAX_UNLABELED = 5_000_000
MAX_BAG_SIZE = 10_000_000
MAX_DEGREE = 8
MAX_REPS = 10**9
MAX_WORK = 10**14  # in the units of `Experiment.work`: about a day on two cores


@dataclass(frozen=True)
class Procedure:
    """What all the experiments of one call share."""

    population: Population
    degree: int
    reference: str
    threshold: str
    x: float
    bags: int
    bag_fraction: float
    reps: int

    @classmethod
    def checked(
        cls,
        *,
        design: str | Design,
        degree: int,
        reference: str,
        threshold: str,
        x: float,
        bags: int,
        bag_fraction: float,
        reps: int,
    ) -> "Procedure":
        """Check the arguments of `dragsim.finite_curves` that have these names."""
        degree = checks.integer("degree", degree, at_most=MAX_DEGREE)
        return cls(
            reps=checks.integer("reps", reps, at_least=2, at_most=MAX_REPS),
            bags=checks.integer("bags", bags),
            population=population(design, degree),
            degree=degree,
            reference=checks.choice("reference", reference, REFERENCES),
            threshold=checks.choice("threshold", threshold, THRESHOLDS),
            x=x,
            bag_fraction=bag_fraction,
        )


@dataclass(frozen=True)
class Experiment:
    """A procedure at one ρ, c, n and N."""

    procedure: Procedure
    setting: Setting
    n: int
    unlabeled: int

    @property
    def bag_size(self) -> int:
        """The rows in a bag, N′."""
        return round(self.setting.bag_fraction * self.n)

    @property
    def limit(self) -> Setting:
        """The setting of the closed forms that this run should approach."""
        explained = (1 - self.setting.rho) * self.procedure.population.in_span  # P
        rho = effective_rho(explained, self.n, self.unlabeled, self.procedure.reference)
        return replace(self.setting, rho=rho, bag_fraction=self.bag_size / self.n)

    def work(self, points: int) -> int:
        """Return one replication's cost, in units of about two nanoseconds."""
        drawing_bags = self.procedure.bags * (self.bag_size + 20)
        solving_eq_2 = 25 * (self.n + self.unlabeled)
        return drawing_bags + solving_eq_2 + 10 * points


def plan(
    procedure: Procedure, rho: object, cs: Sequence[float], n: object, unlabeled: object, b: Floats
) -> list[Experiment]:
    """Return an experiment for every (ρ, c, n, N), or refuse them before any work."""
    rhos = [checks.real("rho", one, above=0, at_most=1) for one in checks.one_or_many("rho", rho)]
    sizes = _sizes(n, unlabeled, procedure.degree)
    check_sweep_size(len(rhos) * len(cs) * len(sizes), b)
    experiments = []
    for one_rho, c, (labeled, others) in itertools.product(rhos, cs, sizes):
        setting = Setting(one_rho, c, procedure.x, procedure.bags, procedure.bag_fraction)
        experiments.append(Experiment(procedure, setting, labeled, others))
        _check_bags(experiments[-1])

    work = procedure.reps * sum(experiment.work(b.size) for experiment in experiments)
    if work > MAX_WORK:
        raise InputValueError(
            "reps",
            f"reps of this size would take {work / MAX_WORK:.1f} times the limit of about a day on "
            "two cores: lower `reps`, `bags`, `n` or `unlabeled`",
        )
    _warn_of_few_unlabeled(experiments)
    return experiments


def _sizes(n: object, unlabeled: object, degree: int) -> list[tuple[int, int]]:
    """Return every pair (n, N)."""

    def rows(name: str, value: object, most: int) -> int:
        count = checks.integer(name, value, at_most=most)
        if count <= degree:
            raise InputValueError(
                name,
                f"{name} must be at least the {degree + 1} basis functions of degree {degree}, "
                f"not {count}",
            )
        return count

    sizes = []
    for labeled in [rows("n", one, MAX_LABELED) for one in checks.one_or_many("n", n)]:
        given = defaults.UNLABELED_PER_LABELED * labeled if unlabeled is None else unlabeled
        if unlabeled is None and defaults.UNLABELED_PER_LABELED * labeled > MAX_UNLABELED:
            raise InputValueError(
                "n",
                f"n of {labeled:,} makes the default N = 10·n exceed the limit of "
                f"{MAX_UNLABELED:,}: lower it, or give `unlabeled`",
            )
        for others in checks.one_or_many("unlabeled", given):
            sizes.append((labeled, rows("unlabeled", others, MAX_UNLABELED)))
    return sizes


def _check_bags(experiment: Experiment) -> None:
    size = experiment.bag_size
    if not 1 <= size <= MAX_BAG_SIZE:
        raise InputValueError(
            "bag_fraction",
            f"bag_fraction must give bags of 1 to {MAX_BAG_SIZE:,} rows, not {size:,}",
        )
    fewest = min(experiment.n, size)
    if experiment.procedure.population.at_zero**fewest > 1e-15:
        raise InputValueError(
            "design",
            f"design has x at its mean so often that {fewest} rows could all be there, leaving no "
            "slope to fit: raise `n` or `bag_fraction`",
        )


def _warn_of_few_unlabeled(experiments: Sequence[Experiment]) -> None:
    for one in experiments:
        if one.procedure.reference == "unlabeled" and one.unlabeled <= one.n:
            warnings.warn(
                f"with N = {one.unlabeled:,} ≤ n = {one.n:,} the paper's weights are useless or "
                f'harmful (effective ρ = {one.limit.rho:.3g}). Use `reference="pooled"`, which '
                "never adds variance in the limit.",
                DragsimWarning,
                stacklevel=4,
            )
            return


def identity(experiments: Sequence[Experiment], b: Floats, seed: int) -> Identity:
    """Return all that a stored unit depends on. Neither x nor the choice of methods is part."""
    procedure = experiments[0].procedure
    settings = {
        "command": "finite",
        "rho": [one.setting.rho for one in experiments],
        "c": [one.setting.c for one in experiments],
        "n": [one.n for one in experiments],
        "unlabeled": [one.unlabeled for one in experiments],
        "b": b.tolist(),
        "bags": procedure.bags,
        "bag_fraction": experiments[0].setting.bag_fraction,
        "design": procedure.population.fingerprint(),
        "degree": procedure.degree,
        "reference": procedure.reference,
        "threshold": procedure.threshold,
        "seed": seed,
    }
    contents = {}
    if procedure.population.is_users_own:
        contents["store"] = {"the moments of design": procedure.population.moments()}
    return Identity({"store": settings}, contents, libraries=("numpy",))
