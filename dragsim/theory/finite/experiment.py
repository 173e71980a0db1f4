"""The checked settings of a finite-sample run."""

import dataclasses
import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.methods import chosen_methods
from dragsim.runtime import checks
from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.theory.finite.designs import Design, Population, population
from dragsim.theory.finite.effective_rho import REFERENCES, effective_rho
from dragsim.theory.limit.exact_moments import check_own_rule
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.rules.own import Rule, check_scale
from dragsim.theory.limit.setting import Setting, check_sweep_size
from dragsim.traits import FOUR

THRESHOLDS = ("oracle", "sandwich")
MAX_LABELED = 1_000_000
MAX_UNLABELED = 5_000_000
MAX_BAG_SIZE = 10_000_000
MAX_DEGREE = 8
MAX_REPS = 10**9
MAX_WORK = 10**14  # in the units of `Experiment.whole_work`: about a day on two cores
_SIMULATED = [("1", None), ("rho", None), ("1", "1"), ("rho", "1"), ("rho", "rho")]  # v and τ


class BagPlan(NamedTuple):
    """How bags are drawn. Methods with the same plan share their bags."""

    bags: int
    size: int  # N′, the rows in each
    replace: bool

    @classmethod
    def of(cls, setting: Setting, n: int) -> "BagPlan":
        """Return the plan of a setting that has a number of bags."""
        assert setting.bags is not None
        return cls(setting.bags, round(setting.bag_fraction * n), setting.replace)


@dataclass(frozen=True)
class Procedure:
    """What all the experiments of one call share."""

    population: Population
    degree: int
    reference: str
    threshold: str
    template: Setting  # but for ρ and c
    reps: int  # with a target, the most
    target_se: float | None = None
    is_capped: bool = True  # whether `reps` is the user's, or only the limit

    @classmethod
    def checked(
        cls,
        *,
        design: str | Design,
        degree: int,
        reference: str,
        threshold: str,
        methods: Any,
        reps: int | None,
        target_se: float | None,
        bags: int,
        **setting: Any,
    ) -> "Procedure":
        """Check the arguments of `dragsim.finite_curves`. Without `reps`, the target decides."""
        degree = checks.integer("degree", degree, at_most=MAX_DEGREE)
        if target_se is not None:
            target_se = checks.real("target_se", target_se, above=0)
        return cls(
            reps=checks.integer(
                "reps", MAX_REPS if reps is None else reps, at_least=2, at_most=MAX_REPS
            ),
            template=Setting(
                defaults.RHO,
                defaults.C,
                bags=checks.integer("bags", bags),
                methods=chosen_methods(methods),
                **setting,
            ),
            population=population(design, degree),
            degree=degree,
            reference=checks.choice("reference", reference, REFERENCES),
            threshold=checks.choice("threshold", threshold, THRESHOLDS),
            target_se=target_se,
            is_capped=reps is not None,
        )

    @property
    def bags(self) -> int:
        """The number of bags."""
        assert self.template.bags is not None
        return self.template.bags


@dataclass(frozen=True)
class Experiment:
    """A procedure at one ρ, c, n and N."""

    procedure: Procedure
    setting: Setting
    n: int
    unlabeled: int

    @cached_property
    def methods(self) -> tuple[str, ...]:
        """The methods that are run. The paper's four always are, so a store serves any of them."""
        return tuple(dict.fromkeys([*FOUR, *self.setting.traits]))

    @cached_property
    def plan(self) -> BagPlan:
        """The call's own bags."""
        return BagPlan.of(self.setting, self.n)

    @cached_property
    def plans(self) -> dict[str, BagPlan]:
        """Each method's bags."""
        return {name: BagPlan.of(self.setting.of(name), self.n) for name in self.methods}

    @cached_property
    def refitted_plans(self) -> set[BagPlan]:
        """The bags in which eq. 2 is solved again, which costs more than all the rest."""
        return {self.plans[name] for name, one in self.setting.traits.items() if one.refits_weights}

    @cached_property
    def limit(self) -> Setting:
        """The setting of the closed forms that this run should approach."""
        explained = (1 - self.setting.rho) * self.procedure.population.in_span  # P
        rounded = tuple(
            one
            if one.bag_fraction is None
            else dataclasses.replace(one, bag_fraction=self.plans[one.name].size / self.n)
            for one in self.setting.methods
        )
        return dataclasses.replace(
            self.setting,
            methods=rounded,
            rho=effective_rho(explained, self.n, self.unlabeled, self.procedure.reference),
            bag_fraction=self.plan.size / self.n,
            # The reference rows are the same in every bag, so their noise is in v but not in τ.
            rho_among_bags=max(1 - explained, self.setting.rho),
        )

    @cached_property
    def laws(self) -> list[Law]:
        """Each method's limit, which has its rule and its threshold."""
        return [self.limit.law(name) for name in self.methods]

    def work(self, points: int) -> int:
        """Return the cost of one replication by which chunks are sized. Seeds depend on it."""
        drawing_bags = self.plan.bags * (self.plan.size + 20)
        solving_eq_2 = 25 * (self.n + self.unlabeled)
        return drawing_bags + solving_eq_2 + 10 * points

    def whole_work(self, points: int) -> int:
        """Return that cost with what the options add to it, in units of about two nanoseconds."""
        work = self.work(points)
        for bags in {self.plan, *self.plans.values()}:
            in_each_bag = 0 if bags == self.plan else bags.size + 20
            if bags in self.refitted_plans:
                in_each_bag += 10 * bags.size + self.unlabeled
            if not bags.replace:
                in_each_bag += 5 * self.n
            work += bags.bags * in_each_bag
        own_rules = [law for law in self.laws if isinstance(law.rule, Rule)]
        return work + sum(2 * points * (law.bags or 1) for law in own_rules)


def plan(
    procedure: Procedure, rho: object, cs: Sequence[float], n: object, unlabeled: object, b: Floats
) -> list[Experiment]:
    """Return an experiment for every (ρ, c, n, N), or refuse them before any work."""
    rhos = [checks.real("rho", one, above=0, at_most=1) for one in checks.one_or_many("rho", rho)]
    sizes = _sizes(n, unlabeled, procedure.degree)
    check_sweep_size(len(rhos) * len(cs) * len(sizes), b)
    _check_methods(procedure.template)
    experiments = []
    for one_rho, c, (labeled, others) in itertools.product(rhos, cs, sizes):
        setting = dataclasses.replace(procedure.template, rho=one_rho, c=c)
        experiments.append(Experiment(procedure, setting, labeled, others))
        for bags in {experiments[-1].plan, *experiments[-1].plans.values()}:
            _check_bags(experiments[-1], bags)

    work_each = sum(experiment.whole_work(b.size) for experiment in experiments)
    if not procedure.is_capped:
        procedure = dataclasses.replace(
            procedure, reps=max(2, min(MAX_REPS, MAX_WORK // work_each))
        )
        experiments = [dataclasses.replace(one, procedure=procedure) for one in experiments]
    work = procedure.reps * work_each
    if work > MAX_WORK:
        raise InputValueError(
            "reps",
            f"reps of this size would take {work / MAX_WORK:.1f} times the limit of about a day on "
            "two cores: lower `reps`, `bags`, `n` or `unlabeled`",
        )
    for experiment in experiments:
        check_own_rule(experiment.limit, experiment.methods, b)
        for law in experiment.laws:
            if procedure.threshold == "sandwich" and isinstance(law.rule, Rule):
                check_scale(law.rule, 1.1 * law.c, 1.1 * law.se)  # as V₁ is estimated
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


def _check_methods(setting: Setting) -> None:
    for name, traits in setting.traits.items():
        if (traits.v, traits.tau) not in _SIMULATED:
            raise InputValueError("methods", f"methods has {name!r}, which has no real procedure")
        if setting.of(name).bags is None:
            message = f"methods has {name!r} with infinitely many bags, which cannot be drawn"
            raise InputValueError("methods", message)


def _check_bags(experiment: Experiment, bags: BagPlan) -> None:
    size = bags.size
    if not 1 <= size <= MAX_BAG_SIZE:
        raise InputValueError(
            "bag_fraction",
            f"bag_fraction must give bags of 1 to {MAX_BAG_SIZE:,} rows, not {size:,}",
        )
    if not bags.replace and size >= experiment.n:
        message = f"bag_fraction rounds to all {size:,} rows, and subagging must leave some out"
        raise InputValueError("bag_fraction", message)
    if bags in experiment.refitted_plans and size <= experiment.procedure.degree:
        raise InputValueError(
            "bag_fraction",
            f"bag_fraction gives bags of {size} rows, too few for dragging-refit to solve eq. 2 "
            f"with {experiment.procedure.degree + 1} basis functions",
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
