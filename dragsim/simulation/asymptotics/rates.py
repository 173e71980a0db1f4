"""How fast errors shrink with n, and whether a claimed rate holds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.simulation.asymptotics.gaps import earlier_size
from dragsim.simulation.asymptotics.laws import centre_and_scale, nearest_normal
from dragsim.simulation.asymptotics.scalings import Scaling
from dragsim.simulation.asymptotics.verdicts import (
    AGREES,
    DISAGREES,
    LEAST_ESTIMATES,
    UNDETERMINED,
    Check,
    by_chance,
    is_within_chance,
    sizes_in_words,
)

BAND = 0.7, 0.9  # of the absolute errors. Quantiles need no moments, and a band smooths a lattice.
LARGEST = 3  # the sizes over which a rate is taken
_FEW_VALUES = 10  # distinct ones in the band: a coarse lattice
_LEAST_DRIFT = 0.05  # in the exponent; finite n explains as much, over a ladder of `_USUAL_SPAN`
_USUAL_SPAN = 64
_WIDEST_SPAN = 1e12  # that is worth advising
_MOST_SE = 0.025  # of a rate that agrees
_NOT_FADING = 0.7  # of the largest step


@dataclass(frozen=True)
class Sizes:
    """At each n, the logarithm of the errors' size and its Monte Carlo error."""

    n: Floats
    log: Floats  # −∞ if most errors are 0, and NaN if there are too few
    se: Floats
    is_coarse: bool

    @classmethod
    def of(cls, n: Floats, errors: list[Floats]) -> "Sizes":
        """Average log|error| over the band. That trimmed mean varies as the clipped values do."""
        log, se = np.full((2, len(n)), np.nan)
        counts = []
        for k, own in enumerate(errors):
            if len(own) < LEAST_ESTIMATES:
                continue
            ordered = np.sort(np.abs(own))
            band = ordered[int(BAND[0] * len(own)) : int(BAND[1] * len(own)) + 1]
            if band[0] == 0:
                log[k] = -np.inf
                continue
            clipped = np.log(np.clip(ordered, band[0], band[-1]))
            log[k] = np.log(band).mean()
            se[k] = clipped.std() * np.sqrt(len(own)) / len(band)
            if k >= len(n) - LARGEST:
                counts.append(
                    len(np.unique(np.log(band).round(9))) / min(len(band) / 2, _FEW_VALUES)
                )
        return cls(n, log, se, is_coarse=min(counts, default=1) < 1)

    def slope(self, factors: Floats | float = 1.0) -> tuple[float, float]:
        """Return the slope of log(factor × size) in log n over the largest sizes, and its error."""
        x = np.log(self.n[-LARGEST:])
        weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
        y = (self.log + np.log(factors))[-LARGEST:]
        if not np.isfinite(y).all():
            return np.nan, np.nan
        return float(weights @ (y - y[0])), float(np.linalg.norm(weights * self.se[-LARGEST:]))

    def why_no_slope(self) -> str:
        """Say it, if there is none."""
        top = slice(-LARGEST, None)
        if np.isnan(self.log[top]).any():
            n = self.n[top][np.isnan(self.log[top])][-1]
            return f"at n = {n:,.0f} it gave fewer than {LEAST_ESTIMATES} estimates"
        n = self.n[top][np.isinf(self.log[top])][-1]
        return (
            f"at n = {n:,.0f} its error was exactly 0 in {BAND[0]:.0%} of the replications or more"
        )


def rate_check(sizes: Sizes, spreads: Sizes, scaling: Scaling) -> Check:
    """Tell whether the scaled errors keep their size. The gap is that size at each n.

    A drift refutes the claim only if it keeps its sign and does not fade, since a bias of a lower
    order, or rare events, make true rates drift too. A small one must show in the spread as well.
    """
    n, factors = sizes.n, scaling.factors
    gap = frozen(np.exp(sizes.log + np.log(factors)))

    def found(verdict: str, reason: str) -> Check:
        verb = "is undetermined" if verdict == UNDETERMINED else verdict
        return Check(verdict, gap, f"The claimed rate, {scaling.text}, {verb}: {reason}.")

    slope, se = sizes.slope(factors)
    if np.isnan(slope):
        return found(UNDETERMINED, sizes.why_no_slope())
    drift = (
        f"over {sizes_in_words(n[-LARGEST:])} the scaled errors go like n^{slope:+.3f} (± {se:.3f})"
    )
    if is_within_chance(slope, se):
        if se < _MOST_SE:
            return found(AGREES, f"{drift}, which is flat within chance")
        more = math.ceil((se / _MOST_SE) ** 2)
        advice = f"{more:,} times the replications would tell, or three largest sizes further apart"
        return found(UNDETERMINED, f"{drift}, which is too rough. {advice}")

    step = _Step.last(sizes, factors)
    floor = _LEAST_DRIFT * min(math.log(_USUAL_SPAN) / math.log(n[-1] / n[0]), 1)
    of_spread = _Step.last(spreads, factors)
    is_in_spread = of_spread.exceeds(floor) and of_spread.slope * step.slope > 0
    if step.exceeds(_LEAST_DRIFT) or (step.exceeds(floor) and is_in_spread):
        return found(
            DISAGREES, f"{drift}, and that drift is not fading. Larger n could still change this"
        )
    if not step.is_steady:
        return found(
            UNDETERMINED, f"{drift}, but that drift is fading or uneven. Larger n may tell"
        )
    if step.exceeds(floor):
        reason = "but their spread does not, so a bias of a lower order may explain it"
        return found(UNDETERMINED, f"{drift}, {reason}")
    if abs(step.slope) - step.se > floor:
        reason = "but its last step is too rough to refute the claim. More replications would tell"
        return found(UNDETERMINED, f"{drift}, {reason}")
    # Over that span, the floor would be half of the drift.
    digits = math.log10(_USUAL_SPAN) * 2 * _LEAST_DRIFT / abs(slope)
    advice = f". Sizes that span a factor of 1e{math.ceil(digits)} would tell"
    reason = f"{drift}, which finite n can explain"
    return found(UNDETERMINED, reason + (advice if digits <= math.log10(_WIDEST_SPAN) else ""))


class _Step(NamedTuple):
    """The slope of the scaled size between the two largest n."""

    slope: float
    se: float
    is_steady: bool  # whether all steps have its sign, and it has not faded

    @classmethod
    def last(cls, sizes: Sizes, factors: Floats) -> "_Step":
        widths = np.diff(np.log(sizes.n))
        with np.errstate(invalid="ignore"):
            steps = np.diff(sizes.log + np.log(factors)) / widths
        if not np.isfinite(steps[-1]):
            return cls(np.nan, np.nan, is_steady=False)
        known = steps[np.isfinite(steps)]
        is_steady = len(set(np.sign(known))) == 1 and abs(steps[-1]) > _NOT_FADING * max(abs(known))
        return cls(steps[-1], np.hypot(*sizes.se[-2:]) / widths[-1], is_steady)

    def exceeds(self, floor: float) -> bool:
        return bool(self.is_steady and abs(self.slope) > floor + by_chance(self.se))


def bias_outgrows_spread(n: Floats, errors: list[Floats]) -> bool:
    """Tell errors whose centre moves away from 0, in units of their spread."""
    known = [k for k, one in enumerate(errors) if nearest_normal(one)]
    if len(known) < 2 or known[-1] != len(n) - 1:
        return False
    earlier, share = earlier_size(n, known[:-1])

    def offset(k: int) -> float:
        """The trimmed mean, which a lattice does not make jump as it does the median."""
        middle = np.sort(errors[k])[len(errors[k]) // 10 : -(len(errors[k]) // 10)]
        return float(abs(middle.mean()) / centre_and_scale(errors[k])[1])

    se = math.sqrt(1.2 * (1 / len(errors[-1]) + 1 / len(errors[earlier])))
    return share * offset(-1) > offset(earlier) and offset(-1) - offset(earlier) > by_chance(se)
