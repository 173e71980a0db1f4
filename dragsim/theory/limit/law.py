"""One method in one setting: all that an engine needs to know of it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dragsim.arrays import Floats
from dragsim.theory.limit.quadrature import REACH
from dragsim.theory.limit.rules.own import MAX_BREAKPOINTS, OwnRule, Rule, check_scale
from dragsim.theory.limit.rules.piecewise import Piecewise


@dataclass(frozen=True)
class Law:
    """One method in one setting: Z ~ N(b, v), and each bag applies the rule to Z + √τ·W at c."""

    v: float
    tau: float  # 0 without bags
    c: float
    bags: int | None  # None for infinitely many, or none at all
    rule: str | Rule
    se: float = 1.0  # the standard error that the test assumes; c is already multiplied by it
    corr: float = 1.0  # r, between Z and the estimate of interest

    @cached_property
    def g(self) -> Piecewise | OwnRule:
        """The rule at this threshold."""
        if isinstance(self.rule, Rule):
            check_scale(self.rule, self.c, self.se)
        return self.rule_at(1.0)

    def rule_at(self, factor: float) -> Piecewise | OwnRule:
        """Return the rule of a test whose standard error is `factor` times as large."""
        if isinstance(self.rule, Rule):
            return OwnRule(self.rule, factor * self.c, factor * self.se)
        return Piecewise(self.rule, factor * self.c)

    def knots_within(self, low: float, high: float) -> Floats:
        """Return where the rule jumps or bends, as far as bags reach from a range of Z."""
        if isinstance(self.g, Piecewise):
            return self.g.knots
        knots = self.g.knots_within(low - REACH * self.s, high + REACH * self.s)
        is_a_staircase = self.tau > 0 and knots.size > MAX_BREAKPOINTS  # which the bags smooth out
        return self.s * np.unique(np.round(knots / self.s)) if is_a_staircase else knots

    @property
    def untouched(self) -> float:
        """The variance that no rule changes: v·(1 − r²), and τ·(1 − r²)/M from M bags."""
        return (1 - self.corr**2) * (self.v + (self.tau / self.bags if self.bags else 0))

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
