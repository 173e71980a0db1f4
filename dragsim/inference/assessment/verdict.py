"""Which gains the evidence of an assessment supports."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import ndtri

from dragsim.inference.assessment.rho import Coefficient, WorkingFit
from dragsim.inference.predictor.held_out import Loss
from dragsim.inference.sampling.shift import Shift
from dragsim.inference.terms.terms import INTERCEPT
from dragsim.traits import TRAITS

_LEVEL = 0.025  # one-sided, for each kind of claim
_CLEARLY_BELOW_1 = 0.95  # for the upper bound of the effective ρ


def better_predictor(losses: Sequence[Loss]) -> Loss | None:
    """Return a weighted method that clearly beats its rival, and is below both unweighted ones."""
    best_unweighted = min(one.loss for one in losses if not TRAITS[one.method].weighted)
    clear = [
        one
        for one in losses
        if TRAITS[one.method].weighted
        and one.p_value is not None
        and one.p_value < _LEVEL
        and one.loss < best_unweighted
    ]
    return min(clear, key=lambda one: one.loss, default=None)


@dataclass(frozen=True)
class Claim:
    """A quantity that clearly gains, and the upper bound of its effective ρ."""

    quantity: Coefficient
    bound: float


def _sharpest(candidates: Sequence[Coefficient], fit: WorkingFit, shift: Shift) -> Claim | None:
    """Return the one whose effective ρ is most surely low, if it is clearly below 1.

    The best of many looks better than it is, so the level is divided among them (Bonferroni).
    """
    if not candidates or shift.detected:
        return None
    z = -ndtri(_LEVEL / len(candidates))

    def log_upper_bound(one: Coefficient) -> float:
        return float(math.log(one.rho_effective) + z * fit.gains[one].effective_log_se)

    best = min(candidates, key=log_upper_bound)
    if log_upper_bound(best) >= math.log(_CLEARLY_BELOW_1):
        return None
    return Claim(best, math.exp(log_upper_bound(best)))


def sharper_mean(fit: WorkingFit, shift: Shift) -> Claim | None:
    """Return the mean, or a class's share, if `infer` clearly sharpens it."""
    return _sharpest(fit.means, fit, shift)


def sharper_coefficient(fit: WorkingFit, shift: Shift) -> Claim | None:
    """Return a slope that `infer` clearly sharpens."""
    slopes = [one for one in fit.coefficients if not one.name.endswith(INTERCEPT)]
    return _sharpest(slopes, fit, shift)
