"""How far simulated curves are from exact ones, in standard errors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from dragsim.theory.limit.curves import Curves

_FALSE_ALARMS = 1e-3  # the chance that some gap passes `limit` although the curves agree
_ROUNDING = 1e-12
LEAST_DRAWS = 20  # with fewer, a sample's standard errors are too rough to judge a gap by
_POWERS_OF_X = {"bias": 1, "variance": 2, "mse": 2}


@dataclass(frozen=True)
class Agreement:
    """The gaps in bias, variance and MSE, over every method and b.

    Attributes
    ----------
    largest : float
        The largest gap, in standard errors.
    limit : float
        The largest that chance allows among this many values (Bonferroni, at 0.1%). It is infinite
        for fewer than 20 draws.
    values : int
        The number of values compared.
    rare : int
        How many of them turn on an event too rare for the draws to measure.
    within_error : bool
        Whether Monte Carlo error explains every gap.
    """

    largest: float
    limit: float
    values: int
    rare: int
    within_error: bool


def agreement(simulated: Curves, exact: Curves) -> Agreement:
    """Measure the gaps, allowing for events that were too rare to be drawn.

    When crossing the threshold is rare, the sample shows few crossings or none, and its standard
    error is too small or 0. So, as in the Agresti-Coull interval, each standard error gains the
    effect of two more crossings, or less where even one is very unlikely.
    """
    draws = simulated.draws
    assert draws is not None
    gaps = []
    rare = 0
    for name in simulated.methods:
        law = exact.setting.law(name)
        sd = math.sqrt(law.v + law.tau)
        with np.errstate(over="ignore"):
            # The expected number of draws on the other side of the threshold from b.
            crossings = draws * ndtr(-np.abs(np.abs(exact.b) - law.c) / sd)
        unseen_share = 2 * np.sqrt(np.minimum(crossings, 1)) / draws
        jump = abs(exact.x) * (law.c + 2 * sd)  # how far one crossing moves the predictor

        for metric, power in _POWERS_OF_X.items():
            value, se = simulated[name].with_error(metric)
            truth = getattr(exact[name], metric)
            allowance = unseen_share * jump**power
            rounding = _ROUNDING * np.maximum(np.abs(truth), abs(exact.x) ** power or 1)
            gaps.append(np.abs(value - truth) / (np.hypot(se, allowance) + rounding))
            rare += int(np.sum((allowance > se + rounding) & (crossings < 10)))

    values = len(gaps) * exact.b.size
    largest = float(np.max(gaps))
    limit = float(-ndtri(_FALSE_ALARMS / (2 * values)))  # Bonferroni, two-sided
    if draws < LEAST_DRAWS:
        limit = math.inf
    return Agreement(largest, limit, values, rare, within_error=largest <= limit)
