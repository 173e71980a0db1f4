"""One method in one setting: all that an engine needs to know of it."""

import math
from dataclasses import dataclass
from functools import cached_property

from dragsim.arrays import Floats
from dragsim.theory.limit.rules.own import OwnRule, Rule
from dragsim.theory.limit.rules.piecewise import Piecewise


@dataclass(frozen=True)
class Law:
    """One method in one setting: Z ~ N(b, v), and each bag applies the rule to Z + √τ·W at c."""

    v: float
    tau: float  # 0 without bags
    c: float
    bags: int | None  # None for infinitely many, or none at all
    rule: str | Rule

    @cached_property
    def g(self) -> Piecewise | OwnRule:
        """The rule at this threshold."""
        return rule_at(self.rule, self.c)

    @property
    def sd(self) -> float:
        """The standard deviation of Z, √v."""
        return math.sqrt(self.v)

    @property
    def s(self) -> float:
        """The standard deviation of a bag's estimate about Z, √τ."""
        return math.sqrt(self.tau)

    @property
    def bag_sd(self) -> float:
        """The standard deviation of a bag's estimate about b, √(v + τ)."""
        return math.sqrt(self.v + self.tau)

    def predict(self, z: Floats) -> Floats:
        """Return the predictor m(z): g itself without bags, or its mean over infinitely many."""
        return self.g(z) if self.tau == 0 else self.g.smoothed(z, self.s)


def rule_at(rule: str | Rule, c: float) -> Piecewise | OwnRule:
    """Return a rule at one threshold."""
    return OwnRule(rule, c) if isinstance(rule, Rule) else Piecewise(rule, c)
