"""The sampling distribution of one method's predictor."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from dragsim import defaults
from dragsim.arrays import Floats, Indices
from dragsim.methods import MethodLike, one_method
from dragsim.report.result import Result
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.theory.limit.exact_moments import bias_and_variance, turns
from dragsim.theory.limit.intervals.level_sets import Comparison, LevelSets
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.normal import z_score
from dragsim.theory.limit.quadrature import REACH, mean_of_each
from dragsim.theory.limit.rules.own import Rule
from dragsim.theory.limit.setting import Setting

_LEAST_ATOM = 1e-30
_BISECTIONS = 60


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(Result):
    """The result of `distribution`, with ``cdf`` and ``ppf`` as in scipy.stats.

    Attributes
    ----------
    method : str
    b, mean, variance : float
    atom : float
        The probability that the predictor is exactly 0.
    atoms : dict
        Every value that has a probability of its own, with that probability. Bags leave none.

    Examples
    --------
    >>> import dragsim
    >>> base = dragsim.distribution("base", 1.96, c=1.96)
    >>> round(base.atom, 3), float(base.ppf(0.25))
    (0.5, 0.0)
    """

    view_name = "dragsim.theory.limit.views.distribution:DistributionView"

    method: str
    b: float
    setting: Setting
    mean: float
    variance: float

    @cached_property
    def _law(self) -> Law:
        return self.setting.law(self.method)

    def _given(self, z: Floats) -> Floats:
        """Return the estimate's mean given Z, b + r·(m(Z) − b). At |r| = 1 it is the estimate."""
        r = self._law.corr
        return r * self._law.predict(z) + (1 - r) * self.b

    @cached_property
    def _level_sets(self) -> LevelSets:
        return LevelSets(self._given, self._law, np.array([self.b]))

    def _chance(self, holds: Comparison, levels: Floats) -> Floats:
        return self._level_sets.chance(holds, levels, np.full(levels.size, self.b))

    def _at_most(self, levels: Floats) -> Floats:
        """Return the cdf, which for |r| < 1 is E Φ((level − the mean given Z)/σ)."""
        law = self._law
        if not law.untouched:
            return self._chance(np.less_equal, levels)

        def given(z: Floats, positions: Indices) -> Floats:
            gaps = np.nan_to_num(levels[positions, None, None]) - self._given(z)
            return np.asarray(ndtr(z_score(gaps, math.sqrt(law.untouched))))

        return mean_of_each(given, np.full(levels.size, self.b), law.sd, turns(law))

    @cached_property
    def atoms(self) -> dict[float, float]:
        """The values that the predictor takes on a whole interval of Z, and their probabilities."""
        if self._law.tau or self._law.untouched:
            return {}
        z = self._level_sets.z
        values = self._level_sets.values
        apart = np.diff(z) > 1e-9 * np.abs(z[1:])  # closer points can be equal by rounding
        flats = np.unique(values[1:][apart & (np.diff(values) == 0)]) + 0.0
        chances = self._chance(np.equal, flats)
        pairs = zip(flats.tolist(), chances.tolist(), strict=True)
        return {value: chance for value, chance in pairs if chance > _LEAST_ATOM}

    @property
    def atom(self) -> float:
        """The probability that the predictor is exactly 0."""
        return self.atoms.get(0.0, 0.0)

    def cdf(self, value: ArrayLike) -> Any:
        """Return P(predictor ≤ value), for a number or an array.

        Parameters
        ----------
        value : float or array
            Values of the estimate.
        """
        levels = _numbers("value", value)
        chances = self._at_most(levels.ravel()).reshape(levels.shape)
        return np.where(np.isnan(levels), np.nan, chances)[()]

    def ppf(self, probability: ArrayLike) -> Any:
        """Return the least value whose `cdf` reaches a probability, for a number or an array.

        Parameters
        ----------
        probability : float or array
            The chances below the quantiles.
        """
        p = _numbers("probability", probability)
        if not ((p >= 0) & (p <= 1)).all():
            raise InputValueError("probability", "probability must be from 0 to 1")
        inner = (p > 0) & (p < 1)
        found = np.where(p > 0, np.inf, -np.inf)
        if not self._law.untouched and self._level_sets.never_falls():
            found[inner] = self._given(self.b + self._law.sd * ndtri(p[inner]))
        else:
            found[inner] = self._inverted(p[inner])
        return (found + 0.0)[()]

    def _inverted(self, p: Floats) -> Floats:
        """Return quantiles by bisection on the cdf. One that falls on an atom is exactly it."""
        blur = REACH * math.sqrt(self._law.untouched)
        low = np.full(p.size, self._level_sets.values.min() - blur)
        high = np.full(p.size, self._level_sets.values.max() + blur)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            reached = self.cdf(middle) >= p
            low = np.where(reached, low, middle)
            high = np.where(reached, middle, high)
        for value, chance in self.atoms.items():
            up_to = self.cdf(value)
            high[(up_to - chance < p) & (p <= up_to)] = value
        return high


def _numbers(name: str, given: ArrayLike) -> Floats:
    values = np.asarray(given)
    if values.dtype.kind not in "fiu":
        raise InputTypeError(
            name, f"{name} must be a number or an array of them, not {given!r:.60}"
        )
    return values.astype(np.float64)


def distribution(
    method: MethodLike,
    b: float,
    *,
    rho: float = defaults.RHO,
    c: float = defaults.C,
    bag_fraction: float = defaults.BAG_FRACTION,
    rule: str | Rule = defaults.RULE,
    test_se: str = defaults.TEST_SE,
    replace: bool = True,
    corr: float = defaults.CORR,
) -> Distribution:
    """Give the exact law of a method's predictor m(Z), for Z ~ N(b, v) and infinitely many bags.

    P(m(Z) ≤ t) is the normal probability of a union of intervals in Z. Without bags, a built-in
    rule has an atom at 0, of probability Φ((c − b)/√v) − Φ((−c − b)/√v). Bagging spreads it out.

    With `corr`, it is the law of the estimate of the coefficient of interest. That coefficient is
    given the value b too, so that the error is still the estimate less b.

    Parameters
    ----------
    method : str or Method
        As in `exact_curves`.
    b : float
        The scaled true coefficient, at most 1e6 in size.
    rho, c, bag_fraction, rule, test_se, replace, corr
        As in `exact_curves`, with ρ at least 1e-12.

    Returns
    -------
    Distribution

    Examples
    --------
    >>> import dragsim
    >>> dragsim.distribution("base", 2.0).cdf([-0.1, 0, 1.9]).round(3)
    array([0.   , 0.484, 0.484])
    >>> dragsim.distribution("bagging", 2.0).ppf([0.025, 0.5, 0.975]).round(2)
    array([0.01, 1.43, 3.92])
    """
    one = one_method("method", method)
    setting = Setting(rho, c, defaults.X, None, bag_fraction, rule, test_se, replace, corr, (one,))
    setting.check_endless_bags("method")
    point = np.array([checks.real("b", b)])
    setting.check_resolution(point)
    law = setting.law(one.name)
    bias, variance = bias_and_variance(law, point)
    mean = law.g.target(point) + bias
    return Distribution(one.name, float(point[0]), setting, float(mean[0]), float(variance[0]))
