"""How fast errors shrink with n, and whether a claimed rate holds."""

from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats, frozen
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
_LEAST_DRIFT = 0.05  # in the exponent; finite n explains as much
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


def rate_check(sizes: Sizes, factors: Floats, claim: str) -> Check:
    """Tell whether the errors times `factors` keep their size. The gap is that size at each n.

    A drift refutes the claim only if it keeps its sign and does not fade, since a bias of a lower
    order, or rare events, make true rates drift too.
    """
    scaled = sizes.log + np.log(factors)
    gap = frozen(np.exp(scaled))
    slope, se = sizes.slope(factors)
    subject = f"The claimed rate, {claim},"
    if np.isnan(slope):
        return Check(UNDETERMINED, gap, f"{subject} is undetermined: {sizes.why_no_slope()}.")
    over = sizes_in_words(sizes.n[-LARGEST:])
    drift = f"over {over} the scaled errors go like n^{slope:+.3f} (± {se:.3f})"
    if is_within_chance(slope, se):
        return Check(AGREES, gap, f"{subject} agrees: {drift}, which is flat within chance.")

    widths = np.diff(np.log(sizes.n))
    with np.errstate(invalid="ignore"):
        steps = np.diff(scaled) / widths
    last_se = np.hypot(*sizes.se[-2:]) / widths[-1]
    steps = steps[np.isfinite(steps)]
    least = max(_LEAST_DRIFT + by_chance(last_se), _NOT_FADING * np.abs(steps).max())
    if len(set(np.sign(steps))) == 1 and abs(steps[-1]) > least:
        sentence = f"{drift}, and that drift is not fading. Larger n could still change this"
        return Check(DISAGREES, gap, f"{subject} disagrees: {sentence}.")
    settle = f"Sizes beyond {sizes.n[-1]:,.0f}, or more replications, would tell"
    sentence = f"{drift}, but that drift is small, fading or uneven. {settle}"
    return Check(UNDETERMINED, gap, f"{subject} is undetermined: {sentence}.")
