"""How far simulated curves are from exact ones, in standard errors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.normal import z_score
from dragsim.theory.limit.rules.own import Rule

_FALSE_ALARMS = 1e-3  # the chance that some gap passes `limit` although the curves agree
_MANY_CROSSINGS = 100  # with these, a sample's own standard error can be trusted
LEAST_DRAWS = 20  # with fewer, a sample's standard errors are too rough to judge a gap by
_POWERS_OF_X = {"bias": 1, "variance": 2, "mse": 2}


@dataclass(frozen=True)
class Widest:
    """The gap of most standard errors, by the sample's own, as the tables show them."""

    size: float  # |gap|/se
    gap: float
    se: float
    method: str
    metric: str
    b: float


@dataclass(frozen=True)
class Agreement:
    """The gaps in bias, variance and MSE, over every method and b.

    Attributes
    ----------
    largest : float
        The largest gap, in standard errors that allow for two more crossings of the threshold.
    limit : float
        The largest that chance allows among this many values (Bonferroni, at 0.1%). It is infinite
        for fewer than 20 draws.
    values : int
        The number of values compared.
    rare : int
        How many of them turn on an event too rare for the draws to measure.
    within_error : bool
        Whether Monte Carlo error can explain every gap: `largest` is at most `limit`, and so is
        each gap without the allowance, where 100 crossings or more are expected.
    widest
        The largest gap without that allowance: its ``size`` in standard errors, and where it is.
    could_miss : float
        A gap in MSE up to this size might have passed: `limit` + 2 of the largest standard errors.
    """

    largest: float
    limit: float
    values: int
    rare: int
    within_error: bool
    widest: Widest
    could_miss: float


def agreement(simulated: Curves, exact: Curves) -> Agreement:
    """Measure the gaps, allowing for events that were too rare to be drawn.

    When crossing the threshold is rare, the sample shows few crossings or none, and its standard
    error is too small or 0. So, as in the Agresti-Coull interval, each standard error gains the
    effect of two more crossings, or less where even one is very unlikely.
    """
    draws = simulated.draws
    assert draws is not None
    gaps = []
    widest = []
    rare = 0
    well_measured = 0.0  # the largest gap that needs no allowance
    largest_mse_se = 0.0
    for name in simulated.methods:
        law = exact.setting.law(name)
        accuracy = 1e-10 if isinstance(law.rule, Rule) else 1e-12  # of the exact values
        to_nearest_knot = np.abs(law.g.knots[:, None] - exact.b).min(axis=0)
        # The expected number of draws on the other side of it from b.
        crossings = draws * ndtr(-z_score(to_nearest_knot, law.bag_sd))
        unseen_share = 2 * np.sqrt(np.minimum(crossings, 1)) / draws
        # One crossing moves the predictor this far.
        jump = abs(exact.x * law.corr) * (law.c + 2 * law.bag_sd)

        for metric, power in _POWERS_OF_X.items():
            value, se = simulated[name].with_error(metric)
            truth = getattr(exact[name], metric)
            allowance = unseen_share * jump**power
            rounding = accuracy * np.maximum(np.abs(truth), abs(exact.x) ** power or 1)
            padded_se = np.hypot(se, allowance)
            gaps.append(np.abs(value - truth) / (padded_se + rounding))
            rare += int(np.sum((allowance > se + rounding) & (crossings < 10)))
            if metric == "mse":
                largest_mse_se = max(largest_mse_se, float(padded_se.max()))

            # A standard error of 0 means that no draw crossed, and measures nothing.
            sizes = np.where(se > rounding, np.abs(value - truth) / (se + rounding), 0)
            well_measured = max(
                well_measured, float(np.max(sizes * (crossings >= _MANY_CROSSINGS)))
            )
            at = sizes.argmax()
            size, gap, error, b = (float(one[at]) for one in (sizes, value - truth, se, exact.b))
            widest.append(Widest(size, gap, error, name, metric, b))

    values = len(gaps) * exact.b.size
    largest = float(np.max(gaps))
    limit = float(-ndtri(_FALSE_ALARMS / (2 * values)))  # Bonferroni, two-sided
    if draws < LEAST_DRAWS:
        limit = math.inf
    return Agreement(
        largest=largest,
        limit=limit,
        values=values,
        rare=rare,
        within_error=max(largest, well_measured) <= limit,
        widest=max(widest, key=lambda one: one.size),
        could_miss=(limit + 2) * largest_mse_se,
    )
