"""Apply a metric to the replications that have its terms, for one method or for a pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Mask, frozen
from dragsim.simulation.results.metrics import (
    Linearised,
    Measure,
    Replicates,
    error_of_mean,
    in_own_units,
    median,
    ratio,
)

ROUNDING = 1e-9  # relative; a length is the difference of two ends that may be far larger
_RESAMPLES = 400
_MOST_RESAMPLED = 5000  # replications; the error from so many is scaled to them all

Combination = Callable[[Linearised, Linearised], Linearised]


@dataclass(frozen=True)
class Measured:
    """A metric's value, its Monte Carlo error, and the replications that it rests on."""

    value: Any
    se: Any
    reps: Any  # a number, unless it differs between components or settings


def terms_of(measure: Measure, replicates: Replicates) -> list[Floats] | None:
    """Return a metric's terms, or None if the method does not return what they need."""
    with np.errstate(all="ignore"):
        terms = list(measure.terms(replicates))
    return None if any(one is None for one in terms) else terms  # type: ignore[return-value]


def measured(measure: Measure, replicates: Replicates) -> Measured | None:
    """Return one method's figure."""

    def with_error(*terms: Floats) -> tuple[Floats, Floats]:
        linearised = measure.statistic(*terms)
        return linearised.value, measure.error(linearised)

    terms = terms_of(measure, replicates)
    return None if terms is None else _where_known(with_error, terms, measure.degree)


def compared(
    measure: Measure, combined: Combination, ours: Sequence[Floats], theirs: Sequence[Floats]
) -> Measured:
    """Combine two methods' terms. What the same data sets give to both cancels in the error."""

    def both(*terms: Floats) -> Linearised:
        first, second = terms[: len(ours)], terms[len(ours) :]
        return combined(measure.statistic(*first), measure.statistic(*second))

    def with_error(*terms: Floats) -> tuple[Floats, Floats]:
        linearised = both(*terms)
        if measure.statistic is not median:
            return linearised.value, error_of_mean(linearised)
        R = len(terms[0])
        size = min(R, _MOST_RESAMPLED)
        resamples = np.random.default_rng(0).integers(R, size=(_RESAMPLES, size))
        values = [both(*(one[rows] for one in terms)).value for rows in resamples]
        return linearised.value, np.std(values, axis=0, ddof=1) * np.sqrt(size / R)

    return _where_known(with_error, [*ours, *theirs], 0 if combined is ratio else measure.degree)


@np.errstate(all="ignore")  # too few replications give NaN
def _where_known(
    with_error: Callable[..., tuple[Floats, Floats]], terms: list[Floats], degree: int
) -> Measured:
    """Leave out, for each component, the replications in which some term is NaN."""
    shape = terms[0].shape[1:]
    terms = [one.reshape(len(one), -1) for one in terms]
    value, se = np.full((2, terms[0].shape[1]), np.nan)
    reps = np.zeros(len(value), dtype=int)
    groups: list[tuple[slice, Mask | slice]] = [(slice(None), slice(None))]
    if any(np.isnan(one.max(initial=0)) for one in terms):
        known = ~np.any([np.isnan(one) for one in terms], axis=0)
        groups = [(slice(j, j + 1), rows) for j, rows in enumerate(known.T)]
        if (known == known[:, :1]).all():
            groups = [(slice(None), known[:, 0])]
    for columns, rows in groups:
        own = [one[rows, columns] for one in terms]
        reps[columns] = len(own[0])
        if len(own[0]):
            scaled, k = in_own_units(own)
            value[columns], se[columns] = np.ldexp(with_error(*scaled), degree * k)
    counts = reps if np.ptp(reps) else int(reps[0])
    if not shape:
        return Measured(value.item(), se.item(), counts)
    return Measured(frozen(value.reshape(shape)), frozen(se.reshape(shape)), counts)


def never_varied(values: Floats) -> Mask:
    """Tell the components whose terms are all the same but for rounding, if there are several."""
    if len(values) > 1 and (np.abs(values[0] - values[1]) > 1e-6 * np.abs(values[0])).all():
        return np.zeros(values.shape[1:], dtype=bool)
    several = np.sum(~np.isnan(values), axis=0) > 1
    ends = np.fmax.reduce(values, axis=0), np.fmin.reduce(values, axis=0)
    return np.asarray(np.isclose(*ends, rtol=ROUNDING, atol=0) & several)
