"""Every metric: the terms that each replication gives, and the statistic that is made of them.

A statistic returns its value, and terms whose mean varies as it does (the delta method). So one
rule gives every error, and pairs every difference and ratio. Terms are replications × components.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from dragsim.arrays import Floats, Mask
from dragsim.simulation.running.outputs import Outputs, rounding_of

_LEAST_SCALED = 100  # terms from 2⁻¹⁰⁰ to 2¹⁰⁰ stay as they are


class Linearised(NamedTuple):
    """A statistic's value, and terms whose mean varies as it does."""

    value: Floats
    terms: Floats


@dataclass(frozen=True, eq=False)
class Replicates:
    """One method's outputs in one setting, and what several metrics make of them."""

    outputs: Outputs
    fixed_truth: Floats | None
    level: float
    own_terms: Mapping[str, Floats]  # of the user's metrics

    def __getitem__(self, key: str) -> Floats | None:
        found = self.outputs.values
        if key == "estimate" and not found and self.fixed_truth is not None:  # it always failed
            return np.full((len(self.outputs), *self.fixed_truth.shape), np.nan)
        return found.get(key)

    @cached_property
    def truth(self) -> Floats | None:
        """Each replication's own truth, or else the setting's."""
        own = self["truth"]
        if own is None or self.fixed_truth is None:
            return self.fixed_truth if own is None else own
        return np.where(np.isnan(own), self.fixed_truth, own)

    @cached_property
    def errors(self) -> Floats | None:
        """θ̂ − θ."""
        estimates = self["estimate"]
        return None if estimates is None or self.truth is None else estimates - self.truth

    @property
    def varying(self) -> Floats | None:
        """What the variance is of: the errors, or without a truth the estimates."""
        return self["estimate"] if self.errors is None else self.errors

    @cached_property
    def interval(self) -> tuple[Floats, Floats] | None:
        """The method's own interval, or else estimate ± t·se, or without a df ± z·se."""
        low, high, estimate, se, df = map(self.__getitem__, ("low", "high", "estimate", "se", "df"))
        if low is not None and high is not None:
            return low, high
        if estimate is None or se is None:
            return None
        share = (1 + self.level) / 2
        if df is None:
            margin = ndtri(share) * se
        else:  # the t quantile is slow, and most methods have one df
            t = stdtrit(np.fmin.reduce(df, axis=None), share) * np.ones_like(df)
            others = df != np.fmin.reduce(df, axis=None)
            t[others] = stdtrit(df[others], share)
            margin = t * se
        return estimate - margin, estimate + margin


Terms = tuple[Floats | None, ...]  # with NaN where a replication has none, and None if none has


def _indicator(holds: Mask, *sources: Floats) -> Floats:
    """Return 1 or 0, and NaN where what it was made from is NaN."""
    terms = holds.astype(float)
    for source in sources:
        if np.isnan(source.sum()):
            terms[np.isnan(np.broadcast_to(source, terms.shape))] = np.nan
    return terms


def _covers(one: Replicates) -> Terms:
    if one.interval is None or one.truth is None:
        return (None,)
    low, high = one.interval
    return (_indicator((low <= one.truth) & (one.truth <= high), low, high, one.truth),)


def _rejects(one: Replicates) -> Terms:
    if (p := one["p_value"]) is not None:
        alpha = 1 - one.level
        is_at_most_alpha = (p - alpha <= np.minimum(rounding_of(p), alpha / 1000)) | (
            p == np.float16(alpha)
        )
        return (_indicator(is_at_most_alpha, p),)
    if one.interval is None:
        return (None,)
    low, high = one.interval
    return (_indicator((low > 0) | (high < 0), low, high),)


def _lengths(one: Replicates) -> Terms:
    return (None if one.interval is None else one.interval[1] - one.interval[0],)


def _ends_and_errors(one: Replicates) -> Terms:
    truth = 0.0 if one.truth is None else one.truth
    return (
        (None,) if one.interval is None else (*(end - truth for end in one.interval), one.varying)
    )


def _errors_and_truths(one: Replicates) -> Terms:
    if one.errors is None or one.truth is None:
        return (None,)
    return one.errors, np.broadcast_to(one.truth, one.errors.shape)


def _applied(function: Callable[[Floats], Floats], values: Floats | None) -> Floats | None:
    return None if values is None else function(values)


def mean(terms: Floats) -> Linearised:
    """The mean. That of equal terms is exact."""
    value = terms.mean(axis=0)
    if (terms[0] == terms[-1]).any():
        value = np.clip(value, terms.min(axis=0), terms.max(axis=0))
    return Linearised(value, terms)


def _variance(errors: Floats) -> Linearised:
    R = np.float64(len(errors))
    squares = errors - mean(errors).value
    squares *= squares
    squares *= R / (R - 1)
    return mean(squares)


def _root(of: Linearised) -> Linearised:
    root = np.sqrt(of.value)
    return Linearised(root, of.terms / (2 * np.where(root > 0, root, 1)))


def ratio(above: Linearised, below: Linearised) -> Linearised:
    """A/B, which varies as (a − (A/B)·b)/B. It is NaN where B is 0."""
    divisor = np.where(below.value == 0, np.nan, below.value)
    value = above.value / divisor
    return Linearised(value, (above.terms - value * below.terms) / divisor)


def difference(first: Linearised, second: Linearised) -> Linearised:
    """A − B."""
    return Linearised(first.value - second.value, first.terms - second.terms)


def _mean_square(terms: Floats) -> Linearised:
    return mean(np.square(terms))


def _root_mean_square(terms: Floats) -> Linearised:
    return _root(_mean_square(terms))


def _se_error(ses: Floats, errors: Floats) -> Linearised:
    value, terms = ratio(_root_mean_square(ses), _root(_variance(errors)))
    return Linearised(value - 1, terms)


def _centred_coverage(low: Floats, high: Floats, errors: Floats) -> Linearised:
    """The centre is estimated too, so its error counts by the coverage's slope there."""

    def covers(point: Floats) -> Floats:
        return ((low <= point) & (point <= high)).astype(float)

    centre = mean(errors).value
    step = errors.std(axis=0) * len(errors) ** -0.2
    rise = covers(centre + step).mean(axis=0) - covers(centre - step).mean(axis=0)
    slope = np.divide(rise, 2 * step, out=np.zeros_like(rise), where=step > 0)
    return Linearised(covers(centre).mean(axis=0), covers(centre) + slope * (errors - centre))


def in_own_units(terms: Sequence[Floats]) -> tuple[Sequence[Floats], Any]:
    """Divide huge or tiny terms by 2^k, so that their fourth powers can be held. Return k too."""
    sizes = [np.maximum(one.max(axis=0), -one.min(axis=0)) for one in terms]
    k = np.frexp(np.max(np.nan_to_num(sizes, posinf=0), axis=0))[1]
    return (
        (terms, 0) if np.abs(k).max() < _LEAST_SCALED else ([np.ldexp(one, -k) for one in terms], k)
    )


def error_of_mean(linearised: Linearised) -> Floats:
    """Return s/√R of the terms."""
    (terms,), k = in_own_units([linearised.terms])
    R = np.float64(len(terms))
    centred = terms - mean(terms).value
    return np.asarray(np.ldexp(np.sqrt(np.einsum("ij,ij->j", centred, centred) / (R * (R - 1))), k))


def _error_of_variance(linearised: Linearised) -> Floats:
    """Return √((m₄ − s⁴·(R − 3)/(R − 1))/R). The terms are the squared deviations × R/(R − 1)."""
    variance, terms = linearised
    R = np.float64(len(terms))
    fourth_moment = np.einsum("ij,ij->j", terms, terms) / R * ((R - 1) / R) ** 2
    return np.asarray(np.sqrt(np.maximum(fourth_moment - variance**2 * (R - 3) / (R - 1), 0) / R))


def median(terms: Floats) -> Linearised:
    """The median. It has no terms of the delta method, and hands on its own."""
    return Linearised(np.median(terms, axis=0), terms)


def _error_of_median(linearised: Linearised) -> Floats:
    """Return the distance of the order statistics at R/2 ± 2·√R/2, over 4."""
    terms = linearised.terms
    margin = min(1 / np.sqrt(len(terms)), 0.5)
    low, high = np.quantile(terms, [0.5 - margin, 0.5 + margin], axis=0)
    se = (high - low) / (4 * margin * np.sqrt(len(terms)))
    return np.asarray(se if len(terms) > 1 else se * np.nan)


@dataclass(frozen=True)
class Measure:
    """A metric: its title, its terms, its statistic and that one's Monte Carlo error."""

    title: str
    terms: Callable[[Replicates], Terms]
    statistic: Callable[..., Linearised] = mean
    error: Callable[[Linearised], Floats] = error_of_mean
    degree: int = 1  # terms times a give the value times a^degree


def _errors(one: Replicates) -> Terms:
    return (one.errors,)


USUAL = {
    "bias": Measure("bias", _errors),
    "variance": Measure("variance", lambda one: (one.varying,), _variance, _error_of_variance, 2),
    "mse": Measure("MSE", _errors, _mean_square, degree=2),
    "coverage": Measure("coverage", _covers),
    "length": Measure("length", _lengths),
    "model_se": Measure("model s.e.", lambda one: (one["se"],), _root_mean_square),
    "rejection": Measure("rejection rate", _rejects),
}
BUILT_IN = USUAL | {
    "empirical_se": Measure(
        "empirical s.e.", lambda one: (one.varying,), lambda x: _root(_variance(x))
    ),
    "rmse": Measure("RMSE", _errors, _root_mean_square),
    "relative_bias": Measure(
        "relative bias",
        _errors_and_truths,
        lambda errors, truths: ratio(mean(errors), mean(truths)),
        degree=0,
    ),
    "median_bias": Measure("median bias", _errors, median, _error_of_median),
    "median_error": Measure(
        "median error", lambda one: (_applied(np.abs, one.errors),), median, _error_of_median
    ),
    "se_error": Measure("s.e. error", lambda one: (one["se"], one.varying), _se_error, degree=0),
    "centred_coverage": Measure("centred coverage", _ends_and_errors, _centred_coverage, degree=0),
}


@functools.lru_cache(maxsize=1000)
def measure_of(name: str) -> Measure:
    """Return a built-in metric, or the mean of the terms that a user's own has given."""
    title = f"{name} (own)" if any(name == one.title for one in BUILT_IN.values()) else name
    return BUILT_IN.get(name) or Measure(title, lambda one: (one.own_terms.get(name),))
