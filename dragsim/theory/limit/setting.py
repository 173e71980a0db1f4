"""The parameters of the limit experiment, their limits, and what they mean for each method."""

import dataclasses
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.arrays import Floats, frozen
from dragsim.methods import (
    METHODS,
    Method,
    check_effect_of_bags,
    checked_choice,
    rule_name,
    traits_of,
)
from dragsim.runtime import checks
from dragsim.runtime.errors import InputError, InputTypeError, InputValueError
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.rules.own import MAX_B, Rule
from dragsim.theory.limit.rules.piecewise import PIECES
from dragsim.traits import Traits

LEAST_RHO = 1e-12  # below it, the weighted methods' variances are within rounding of 0
MAX_POINTS = 100_001
MAX_SETTINGS = 1000
MAX_SWEEP_POINTS = 250_000
_RECORDED = ("rho", "c", "x", "bags", "bag_fraction", "rule", "test_se", "replace", "corr")


def _only(rho: Any) -> Any:
    """Unpack the ρ of a sandwich with one parameter, which has the form of its start."""
    values = list(rho.values()) if isinstance(rho, dict) else rho
    is_one = isinstance(rho, dict) or getattr(rho, "ndim", 0) == 1
    return next(iter(values)) if is_one and len(values) == 1 else rho


@dataclass(frozen=True)
class Setting:
    """A call's checked parameters of the limit experiment, and the methods that it compares."""

    rho: float
    c: float
    x: float = defaults.X
    bags: int | None = None
    bag_fraction: float = defaults.BAG_FRACTION
    rule: str | Rule = defaults.RULE
    test_se: str = defaults.TEST_SE
    replace: bool = True
    corr: float = defaults.CORR
    methods: tuple[Method, ...] = ()
    # Refitted weights leave this much variance among the bags. It is ρ, except at finite N.
    rho_among_bags: float | None = None

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "rho": checks.real("rho", _only(self.rho), above=0, at_most=1e6),
            "x": checks.real("x", self.x, at_least=-1e100, at_most=1e100),
            "corr": checks.real("corr", self.corr, at_least=-1, at_most=1),
        }
        for name in ("c", "bag_fraction", "test_se", "replace"):
            checked[name] = checked_choice(name, getattr(self, name))
        if 0 < abs(checked["x"]) < 1e-100:  # its square would vanish
            raise InputValueError("x", f"x must be 0, or at least 1e-100 in size, not {self.x:g}")
        if self.bags is not None:
            checked["bags"] = checked_choice("bags", self.bags)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self._check_rule()
        if not self.replace and self.bag_fraction >= 1:
            raise InputValueError(
                "bag_fraction",
                f"bag_fraction must be below 1 for subagging, such as 0.5, not "
                f"{self.bag_fraction:g}: a bag of all the rows would be the sample itself",
            )

    def _check_rule(self) -> None:
        if callable(self.rule):
            raise InputTypeError(
                "rule", "rule needs its function wrapped, as dragsim.Rule(function)"
            )
        if not isinstance(self.rule, Rule):
            checks.choice("rule", self.rule, PIECES, besides="a dragsim.Rule")
            return
        self.check_resolution(np.zeros(1))
        if self.corr != 1 and not self.estimates_b:
            message = "corr needs a rule whose target is b, as the other coefficient is corrected"
            raise InputValueError("corr", f"{message} by an estimate of b")

    @property
    def estimates_b(self) -> bool:
        """Whether the rule's target is b itself."""
        return not isinstance(self.rule, Rule) or self.rule.target is None

    # The methods

    @cached_property
    def traits(self) -> dict[str, Traits]:
        """Each method's traits, by its name."""
        return traits_of(self.methods)

    def method(self, name: str) -> Method:
        """Return one of the methods, or else the built-in one."""
        return next((one for one in self.methods if one.name == name), None) or METHODS[name]

    def of(self, name: str, **changes: Any) -> "Setting":
        """Return one method's setting: its own choices over the call's, and `changes` over both."""
        method = self.method(name)
        changes = method.settings() | changes
        if not changes:
            return self
        try:
            return dataclasses.replace(self, **changes, methods=(Method(name, like=method.like),))
        except InputError as error:
            if method.is_built_in:
                raise
            raise type(error)("methods", f"methods has {name!r}, whose {error}") from None

    def each(self) -> list["Setting"]:
        """Return every method's setting."""
        return [self.of(method.name) for method in self.methods]

    def law(self, name: str) -> Law:
        """Return a method's law."""
        traits = self.method(name).traits
        own = self.of(name)
        v, tau = traits.variances(self.rho)
        if traits.refits_weights and self.rho_among_bags is not None:
            tau = self.rho_among_bags
        c, se = own.c, 1.0
        if own.test_se == "own" and traits.tests_weighted_fits:
            se = math.sqrt(self.rho)  # the weighted fit's standard error
        if not traits.bagged:
            return Law(v, 0.0, c * se, None, own.rule, se, self.corr)

        f = own.bag_fraction
        tau = tau / f if own.replace else tau * (1 - f) / f
        # A bag of f·n rows runs the same test on its own size.
        return Law(v, tau, c * se / math.sqrt(f), own.bags, own.rule, se / math.sqrt(f), self.corr)

    def record(self, *, without: Collection[str] = ()) -> dict[str, Any]:
        """Return the parameters as they stand in CSV and JSON, but for any that do not apply."""
        values = {name: getattr(self, name) for name in _RECORDED if name not in without}
        return values | {"rule": rule_name(self.rule)}

    def check_resolution(self, b: Floats) -> None:
        """Refuse what would be lost in rounding by work on Z itself, rather than on Z − b."""
        work = "your own rule" if isinstance(self.rule, Rule) else "a coverage or a distribution"
        if self.rho < LEAST_RHO:
            raise InputValueError("rho", f"rho must be at least {LEAST_RHO:g} for {work}")
        if np.abs(b).max() > MAX_B:
            raise InputValueError("b", f"b must be at most {MAX_B:g} in size for {work}")

    def check_endless_bags(self, argument: str) -> None:
        """Refuse a method with a number of bags, for what is known only with infinitely many."""
        for method in self.methods:
            if bags := self.of(method.name).bags:
                raise InputValueError(
                    argument,
                    f"{argument} has {method.name!r} with {bags:,} bags, but a coverage or a "
                    "distribution is computed only for infinitely many: leave its bags out",
                )

    def check_effect(self) -> None:
        """Refuse options on bags when no method has any."""
        changed = {
            "replace": not self.replace,
            "bags": self.bags is not None,
            "bag_fraction": self.bag_fraction != defaults.BAG_FRACTION,
        }
        check_effect_of_bags(filter(changed.get, changed), self.methods)


def grid(b: ArrayLike | None) -> Floats:
    """Check the values of b. None stands for 101 points from 0 to 5."""
    if b is None:
        return frozen(np.arange(101) / 20)
    if isinstance(b, range):  # a huge one is refused before it fills the memory
        _check_points(len(b))
    values = np.atleast_1d(b)
    if values.dtype.kind not in "fiu":
        raise InputTypeError("b", f"b must be a number or a sequence of numbers, not {b!r}")
    if values.ndim != 1:
        raise InputValueError("b", f"b must have one dimension, not shape {values.shape}")
    _check_points(values.size)
    if not np.isfinite(values).all():
        raise InputValueError("b", f"b must be finite, not {values[~np.isfinite(values)][0]}")
    return frozen(values)


def _check_points(count: int) -> None:
    if count == 0:
        raise InputValueError("b", "b must hold at least one value")
    if count > MAX_POINTS:
        raise InputValueError("b", f"b must hold at most {MAX_POINTS:,} values, not {count:,}")


def thresholds(
    c: float | Iterable[float] | None, alpha: float | Iterable[float] | None
) -> tuple[float, ...]:
    """Return the values of c, given directly or as two-sided levels α."""
    from scipy.special import ndtri

    if alpha is None:
        return checks.one_or_many("c", defaults.C if c is None else c)
    if c is not None:
        raise InputValueError("alpha", "alpha and c both set the threshold: give only one of them")
    given = checks.one_or_many("alpha", alpha)
    levels = [checks.real("alpha", level, above=0, at_most=1) for level in given]
    return tuple(abs(float(ndtri(level / 2))) for level in levels)  # c = −Φ⁻¹(α/2)


def check_sweep_size(settings: int, b: Floats) -> None:
    """Refuse a sweep whose table would not fit in memory."""
    if settings > MAX_SETTINGS or settings * b.size > MAX_SWEEP_POINTS:
        raise InputValueError(
            None,
            f"a sweep may have {MAX_SETTINGS:,} settings and {MAX_SWEEP_POINTS:,} values of b in "
            f"all, not {settings:,} and {settings * b.size:,}",
        )
