"""A method's largest MSE, largest regret and Bayes risk, over all b and at x = 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtri

from dragsim.arrays import Floats
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.theory.distributions import is_distribution, quantiles
from dragsim.theory.limit import quadrature, scan
from dragsim.theory.limit.exact_moments import mean_squared_error
from dragsim.theory.limit.rules.piecewise import Piecewise
from dragsim.theory.limit.setting import Law

Loss = Callable[[Floats, Floats], Floats]  # of b and the MSE there

_LEVEL_WITH = 1e-10  # a height this close to the largest counts as the largest
_MOST_SUMMITS = 4
_FARTHEST_ATOM = 10_000
_PRIOR_REACH = 8.0  # in normal scores; the mass beyond is about 1e-15


@dataclass(frozen=True)
class Peak:
    """A least upper bound over b, and where it is reached or approached."""

    value: float
    b: float


def regret(law: Law, b: Floats, mse: Floats) -> Floats:
    """Return the MSE's excess over v·b²/(v + b²), that of the best linear rule which knows b."""
    return mse - law.v * b**2 / (law.v + b**2)


def largest_mse(law: Law) -> Peak:
    """Return the supremum of the MSE."""
    return largest(law, lambda _, mse: mse)


def largest_regret(law: Law) -> Peak:
    """Return the supremum of the regret."""
    return largest(law, lambda b, mse: regret(law, b, mse))


def largest(law: Law, loss: Loss) -> Peak:
    """Return the supremum of a loss. A built-in rule is searched on b ≥ 0 alone."""
    near = scan.near_knots([law], step=0.25, reach=8)
    far = scan.far_out(law)
    farthest = far[-1]
    b = np.concatenate([near, np.linspace(near[0], near[-1], 17), far])
    if isinstance(law.g, Piecewise):
        b = np.unique(b)
        b = np.concatenate([[-b[1]], b])  # so that 0 can be a summit like any other
    else:
        b = np.unique(np.concatenate([b, -far]))

    def height(b: Floats) -> Floats:
        return loss(b, mean_squared_error(law, b))

    heights = height(b)
    if np.isposinf(heights).any():
        return Peak(math.inf, float(b[heights.argmax()]))
    highest = _highest(height, b, heights)
    if isinstance(law.g, Piecewise):
        highest = Peak(highest.value, abs(highest.b))

    ends = [end for end in (-1, 0) if abs(b[end]) >= farthest]
    for end in ends:
        if _keeps_growing(height(b[end] * np.array([0.01, 0.1, 1]))):
            return Peak(math.inf, math.copysign(math.inf, b[end]))

    # Of several places at that height, name the plainest.
    places = {0.0: heights[b == 0][0]}
    places |= {math.copysign(math.inf, b[end]): heights[end] for end in ends}
    if highest.b < 0:
        places[-highest.b] = height(np.array([-highest.b]))[0]
    level = highest.value - _LEVEL_WITH * abs(highest.value)
    return Peak(highest.value, next((one for one in places if places[one] >= level), highest.b))


def _highest(height: Callable[[Floats], Floats], b: Floats, heights: Floats) -> Peak:
    """Return the highest point of a scanned curve, after climbing its highest summits."""
    found = scan.summits(heights)[:_MOST_SUMMITS]
    if found.size:
        tops, peaks = scan.climb(height, b[found - 1], b[found + 1])
        b = np.concatenate([b, tops])
        heights = np.concatenate([heights, peaks])
    return Peak(float(heights.max()), float(b[heights.argmax()]))


def _keeps_growing(by_decade: Floats) -> bool:
    """Tell whether three values, a decade of b apart, rise without levelling off."""
    earlier, later = np.diff(by_decade)
    return bool(later > 1e-6 * max(1, abs(by_decade[-1])) and later > 0.5 * earlier)


def _is_discrete(prior: Any) -> bool:
    from scipy.stats import rv_discrete

    return isinstance(getattr(prior, "dist", prior), rv_discrete)


def check_prior(prior: Any) -> None:
    """Refuse what is not a proper distribution of one number."""
    if not is_distribution(prior):
        raise InputTypeError(
            "prior",
            "prior must be a proper scipy.stats distribution, such as scipy.stats.norm(0, 2), not "
            f"{prior!r:.60}",
        )
    try:
        if _is_discrete(prior) and prior.cdf(-_FARTHEST_ATOM) + prior.sf(_FARTHEST_ATOM) > 1e-15:
            raise RuntimeError(f"a discrete one must lie within ±{_FARTHEST_ATOM:,}")
        if _is_discrete(prior):  # SciPy's search for a far quantile can fail
            quantiles(prior, np.array([-35.0, 35.0]))
        sample = quantiles(prior, np.linspace(-12, 12, 25))
    except RuntimeError as error:
        raise InputValueError("prior", f"prior has too long a tail: {error}") from None
    except (TypeError, ValueError) as error:
        raise InputValueError("prior", f"prior must be one distribution of b: {error}") from None
    if not np.isfinite(sample).all():
        message = "prior is improper: its quantiles are NaN or infinite. Check its parameters."
        raise InputValueError("prior", message)


def bayes_risk(law: Law, prior: Any) -> float:
    """Return the mean of the MSE under a prior, as E MSE(Q(Φ(T))) for its quantile function Q."""
    farthest = scan.far_out(law)[-1]

    def at_normal_score(t: Floats) -> Floats:
        t = np.clip(t, -_PRIOR_REACH, _PRIOR_REACH)
        b = quantiles(prior, log_ndtr(t) - log_ndtr(-t))
        # Some distributions cannot give their farthest quantiles.
        b = np.clip(np.where(np.isnan(b), np.sign(t) * farthest, b), -farthest, farthest)
        if isinstance(law.g, Piecewise):
            b = np.abs(b)
        distinct, position = np.unique(b, return_inverse=True)
        return mean_squared_error(law, distinct)[position].reshape(t.shape)

    _check_tails(law, prior, farthest)
    # However wide the prior is, its panels must resolve the MSE's turns.
    turns = scan.near_knots([law], step=2, reach=8)
    with np.errstate(all="ignore"):
        cuts = ndtri(prior.cdf(np.concatenate([-turns, turns])))
    cuts = cuts[np.abs(cuts) < _PRIOR_REACH].round(9)
    return float(quadrature.mean(at_normal_score, np.zeros(1), 1.0, cuts)[0])


def _check_tails(law: Law, prior: Any, farthest: float) -> None:
    """Refuse a prior with weight beyond the b that are searched, if the MSE still grows there."""
    if isinstance(law.g, Piecewise):
        return
    for end, beyond in ((-farthest, prior.cdf(-farthest)), (farthest, 1 - prior.cdf(farthest))):
        if beyond > 0:
            mse = mean_squared_error(law, end * np.array([0.01, 0.1, 1]))
            if _keeps_growing(mse) and beyond * mse[-1] > 1e-6:
                raise InputValueError(
                    "prior",
                    f"prior has weight beyond b = {end:.3g}, where the rule's MSE still grows: the "
                    "Bayes risk cannot be computed, and may be infinite",
                )
