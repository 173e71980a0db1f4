"""The parameters of the limit experiment, their limits, and what they mean for each method."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dragsim.runtime import checks
from dragsim.runtime.checks import Floats
from dragsim.theory.methods import METHODS

DEFAULT_RHO = 0.8
DEFAULT_C = 1.96
MAX_POINTS = 100_001
MAX_BAGS = 1_000_000


@dataclass(frozen=True)
class Law:
    """One method in one setting: Z ~ N(b, v), and each bag thresholds Z + √τ·W at c."""

    v: float
    tau: float  # 0 without bags
    c: float
    bags: int | None  # None for infinitely many, or none at all


@dataclass(frozen=True)
class Setting:
    """Checked parameters of the limit experiment."""

    rho: float
    c: float
    x: float = 1.0
    bags: int | None = None
    bag_fraction: float = 1.0

    def __post_init__(self) -> None:
        checked = {
            "rho": checks.real("rho", self.rho, above=0, at_most=1e6),
            "c": checks.real("c", self.c, at_least=0, at_most=1e6),
            "x": checks.real("x", self.x, at_least=-1e100, at_most=1e100),
            "bag_fraction": checks.real(
                "bag_fraction", self.bag_fraction, at_least=1e-6, at_most=1e6
            ),
        }
        if self.bags is not None:
            checked["bags"] = checks.integer("bags", self.bags, at_most=MAX_BAGS)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def law(self, method: str) -> Law:
        """Return a method's law. Bags of f·n rows have variance τ/f and threshold c/√f."""
        v, tau = METHODS[method].variances(self.rho)
        if tau == 0:
            return Law(v, 0.0, self.c, None)
        f = self.bag_fraction
        return Law(v, tau / f, self.c / math.sqrt(f), self.bags)

    def words(self) -> list[str]:
        """Describe the setting: first what a sweep varies, then the rest."""
        parts = [f"ρ = {self.rho:g}, c = {self.c:g}", f"x = {self.x:g}"]
        if self.bags is not None:
            parts.append(f"{self.bags:,} bag{'s' * (self.bags > 1)}")
        if self.bag_fraction != 1:
            parts.append(f"bag fraction {self.bag_fraction:g}")
        return parts

    def __str__(self) -> str:
        return ", ".join(self.words())


def grid(b: ArrayLike | None) -> Floats:
    """Check the values of b. None stands for 101 points from 0 to 5."""
    if b is None:
        return checks.frozen(np.arange(101) / 20)
    if isinstance(b, range) and len(b) > MAX_POINTS:
        raise ValueError(f"b must hold at most {MAX_POINTS:,} values, not {len(b):,}")
    values = np.atleast_1d(b)
    if values.dtype.kind not in "fiu":
        raise TypeError(f"b must be a number or a sequence of numbers, not {b!r}")
    if values.ndim != 1:
        raise ValueError(f"b must have one dimension, not shape {values.shape}")
    if values.size == 0:
        raise ValueError("b must hold at least one value")
    if values.size > MAX_POINTS:
        raise ValueError(f"b must hold at most {MAX_POINTS:,} values, not {values.size:,}")
    if not np.isfinite(values).all():
        raise ValueError(f"b must be finite, not {values[~np.isfinite(values)][0]}")
    return checks.frozen(values)


def method_names(methods: str | Iterable[str]) -> tuple[str, ...]:
    """Check one method's name, or several."""
    names = checks.one_or_many("methods", methods)
    return tuple(checks.choice("method", name, METHODS) for name in names)


def thresholds(
    c: float | Iterable[float] | None, alpha: float | Iterable[float] | None
) -> tuple[float, ...]:
    """Return the values of c, given directly or as two-sided levels: c = −Φ⁻¹(α/2)."""
    from scipy.special import ndtri

    if alpha is None:
        return checks.one_or_many("c", DEFAULT_C if c is None else c)
    if c is not None:
        raise ValueError("alpha and c both set the threshold: give only one of them")
    levels = checks.one_or_many("alpha", alpha)
    return tuple(abs(float(ndtri(checks.real("alpha", a, above=0, at_most=1) / 2))) for a in levels)
