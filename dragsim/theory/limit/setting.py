"""The parameters of the limit experiment, their limits, and what they mean for each method."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.arrays import Floats, frozen
from dragsim.methods import METHODS
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError

MAX_POINTS = 100_001
MAX_BAGS = 1_000_000
MAX_SETTINGS = 1000
MAX_SWEEP_POINTS = 250_000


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
    x: float = defaults.X
    bags: int | None = None
    bag_fraction: float = defaults.BAG_FRACTION

    def __post_init__(self) -> None:
        checked = {
            "rho": checks.real("rho", self.rho, above=0, at_most=1e6),
            "c": checks.real("c", self.c, at_least=0, at_most=1e6),
            "x": checks.real("x", self.x, at_least=-1e100, at_most=1e100),
            "bag_fraction": checks.real(
                "bag_fraction", self.bag_fraction, at_least=1e-6, at_most=1e6
            ),
        }
        if 0 < abs(checked["x"]) < 1e-100:  # its square would vanish
            raise InputValueError("x", f"x must be 0, or at least 1e-100 in size, not {self.x:g}")
        if self.bags is not None:
            checked["bags"] = checks.integer("bags", self.bags, at_most=MAX_BAGS)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def law(self, method: str) -> Law:
        """Return a method's law. Bags of f·n rows have variance τ/f and threshold c/√f."""
        v, tau = METHODS[method].variances(self.rho)
        if not METHODS[method].bagged:
            return Law(v=v, tau=0.0, c=self.c, bags=None)
        f = self.bag_fraction
        return Law(v=v, tau=tau / f, c=self.c / math.sqrt(f), bags=self.bags)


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


def method_names(
    methods: str | Iterable[str], *, name: str = "methods", known: Iterable[str] = METHODS
) -> tuple[str, ...]:
    """Check one method's name, or several, given as the argument `name`."""
    return tuple(checks.choice(name, one, list(known)) for one in checks.one_or_many(name, methods))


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
