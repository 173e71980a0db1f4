"""Which gains the evidence of an assessment supports."""

from collections.abc import Sequence

from dragsim.learn.inference.held_out import Loss
from dragsim.learn.inference.rho import INTERCEPT, Coefficient
from dragsim.learn.inference.shift import Shift
from dragsim.methods import METHODS

_LEVEL = 0.025  # one-sided, for each of DR-SSL and dragging
_CLEARLY_BELOW_1 = 0.95  # for the upper end of ρ's interval, and for the effective ρ


def better_predictor(losses: Sequence[Loss]) -> Loss | None:
    """Return a weighted method that clearly beats its rival, and is below both unweighted ones."""
    best_unweighted = min(one.loss for one in losses if not METHODS[one.method].weighted)
    clear = [
        one
        for one in losses
        if METHODS[one.method].weighted
        and one.p_value is not None
        and one.p_value < _LEVEL
        and one.loss < best_unweighted
    ]
    return min(clear, key=lambda one: one.loss, default=None)


def most_promising(coefficients: Sequence[Coefficient]) -> Coefficient | None:
    """Return the slope whose ρ is most surely low."""
    slopes = [one for one in coefficients if not one.name.endswith(INTERCEPT)]
    return min(slopes, key=lambda one: (one.rho_high, one.rho), default=None)


def sharper_coefficient(coefficients: Sequence[Coefficient], shift: Shift) -> Coefficient | None:
    """Return the most promising slope, if its ρ is clearly below 1 and the theory applies."""
    best = most_promising(coefficients)
    if best is None or shift.detected:
        return None
    return best if max(best.rho_high, best.rho_effective) < _CLEARLY_BELOW_1 else None
