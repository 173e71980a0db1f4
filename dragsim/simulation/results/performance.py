"""A method's bias, variance, MSE, coverage and so on, each with its Monte Carlo error."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtri

from dragsim.arrays import Floats, Mask, frozen
from dragsim.report.difference import Difference
from dragsim.simulation.running.outputs import Outputs

METRICS = {
    "bias": "bias",
    "variance": "variance",
    "mse": "MSE",
    "coverage": "coverage",
    "length": "length",
    "model_se": "model s.e.",
    "rejection": "rejection rate",
}
ROUNDING = 1e-9  # relative; a length is the difference of two ends that may be far larger
Figure = Any  # a float; an array for a vector of estimates; None if the outputs do not allow it


@dataclass(frozen=True)
class Performance:
    """How one method did in one setting, over the R replications in which it did not fail.

    Each figure has a Monte Carlo standard error, named as in ``bias_se``. For a mean, that is s/√R
    of its terms. For the variance s² it is √((m₄ − s⁴·(R − 3)/(R − 1))/R), with m₄ the fourth
    central moment, which holds for skewed estimates too. Figures are arrays if the estimates are
    vectors, and None if the method's output does not allow them.

    Attributes
    ----------
    bias, variance, mse
    coverage, length
        Of the method's interval; if it gives only a standard error, of the normal one.
    model_se
        The root of the mean squared standard error that the method gives.
    rejection
        How often its p-value is at most 1 − level; without one, how often its interval excludes 0.
    reps, failures, warnings : int
        R; the replications in which it failed; and those in which there was a warning.
    counts : dict
        By metric, the replications that it rests on. They are fewer than R where the method left
        out a standard error, or one component of a vector.

    Examples
    --------
    >>> import dragsim
    >>> one = dragsim.summarise({"estimate": [1, 2, 3, 6]}, truth=2)["estimate"]
    >>> one.bias, round(one.bias_se, 3), one.mse, one.coverage
    (1.0, 1.08, 4.5, None)
    """

    reps: int
    failures: int
    warnings: int
    bias: Figure = None
    bias_se: Figure = None
    variance: Figure = None
    variance_se: Figure = None
    mse: Figure = None
    mse_se: Figure = None
    coverage: Figure = None
    coverage_se: Figure = None
    length: Figure = None
    length_se: Figure = None
    model_se: Figure = None
    model_se_se: Figure = None
    rejection: Figure = None
    rejection_se: Figure = None
    counts: Mapping[str, Any] = field(default_factory=dict, compare=False)


def intervals(outputs: Outputs, level: float) -> tuple[Floats, Floats] | None:
    """Return the method's own intervals, or else estimate ± z·se."""
    found = outputs.values
    if "low" in found:
        return found["low"], found["high"]
    if "se" in found:
        margin = ndtri((1 + level) / 2) * found["se"]
        return found["estimate"] - margin, found["estimate"] + margin
    return None


def terms(metric: str, outputs: Outputs, truth: Floats, level: float) -> Floats | None:
    """Return each replication's part in a metric, with NaN where it has none."""
    found = outputs.values
    if metric in ("bias", "variance"):
        return found["estimate"] - truth
    if metric == "mse":
        return (found["estimate"] - truth) ** 2
    if metric == "model_se":
        return found["se"] ** 2 if "se" in found else None
    if metric == "rejection" and "p_value" in found:
        p = found["p_value"]
        return np.where(np.isnan(p), np.nan, p <= round(1 - level, 12))
    if (ends := intervals(outputs, level)) is None:
        return None
    low, high = ends
    if metric == "length":
        return high - low
    holds = (low <= truth) & (truth <= high) if metric == "coverage" else (low > 0) | (high < 0)
    return np.where(np.isnan(low) | np.isnan(high), np.nan, holds)


def never_varied(values: Floats) -> Mask:
    """Tell the components whose terms are all the same but for rounding, if there are several."""
    largest = np.fmax.reduce(values, axis=0)
    smallest = np.fmin.reduce(values, axis=0)
    several = np.sum(~np.isnan(values), axis=0) > 1
    return np.asarray(np.isclose(largest, smallest, rtol=ROUNDING, atol=0) & several)


def _count(values: Floats) -> Any:
    """Return R, for each component."""
    return np.sum(~np.isnan(values), axis=0)


def _mean(values: Floats) -> Floats:
    """Return the mean of the terms that are known; that of equal ones is exact."""
    mean = np.nansum(values, axis=0) / _count(values)
    return np.asarray(np.clip(mean, np.fmin.reduce(values), np.fmax.reduce(values)))


def _linearised(metric: str, values: Floats) -> tuple[Floats, Floats]:
    """Return a metric, and terms whose mean varies as it does (the delta method)."""
    mean = _mean(values)
    if metric == "variance":
        R = _count(values)
        squares = (values - mean) ** 2 * (R / (R - 1))
        return _mean(squares), squares
    if metric == "model_se":
        root = np.sqrt(mean)
        return root, values / (2 * np.where(root > 0, root, 1))
    return mean, values


def _error_of_mean(values: Floats) -> Floats:
    """Return s/√R. It is unknown if a term is infinite."""
    squares = np.where(np.isinf(values), np.inf, (values - _mean(values)) ** 2)
    se = np.sqrt(_mean(squares) / (_count(values) - 1))
    return np.where(np.isinf(se), np.nan, se)


def _error_of_variance(values: Floats, variance: Floats) -> Floats:
    """Return √((m₄ − s⁴·(R − 3)/(R − 1))/R)."""
    R = _count(values)
    fourth_moment = _mean((values - _mean(values)) ** 4)
    return np.asarray(np.sqrt(np.maximum(fourth_moment - variance**2 * (R - 3) / (R - 1), 0) / R))


def _as_figure(value: Floats) -> Figure:
    return frozen(value) if np.ndim(value) else float(value)


def _as_count(counts: Any) -> Any:
    return counts if np.ptp(counts) else int(np.max(counts))


@np.errstate(all="ignore")  # too few replications give NaN
def performance(outputs: Outputs, truth: Floats, level: float) -> Performance:
    """Compute every figure that a method's outputs allow, each from the terms that it has."""
    figures: dict[str, Figure] = {}
    counts = {}
    for metric in METRICS:
        if (values := terms(metric, outputs, truth, level)) is not None:
            value, linear = _linearised(metric, values)
            se = (
                _error_of_variance(values, value)
                if metric == "variance"
                else _error_of_mean(linear)
            )
            figures |= {metric: _as_figure(value), f"{metric}_se": _as_figure(se)}
            counts[metric] = _as_count(_count(values))
    failures = len(outputs.failures)
    reps = int(outputs.done.sum()) - failures
    return Performance(reps, failures, len(outputs.warnings), **figures, counts=counts)


@np.errstate(all="ignore")
def paired_difference(metric: str, ours: Floats, theirs: Floats) -> Difference:
    """Compare two methods' `terms`. What the same data sets give to both cancels in the error."""
    either_lacks = np.isnan(ours) | np.isnan(theirs)
    first, first_terms = _linearised(metric, np.where(either_lacks, np.nan, ours))
    second, second_terms = _linearised(metric, np.where(either_lacks, np.nan, theirs))
    se = _error_of_mean(first_terms - second_terms)
    reps = _as_count(np.sum(~either_lacks, axis=0))
    return Difference(_as_figure(first - second), _as_figure(se), reps)
