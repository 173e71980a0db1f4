"""The Bayes risk: a method's MSE at x = 1, averaged over a prior on b."""

from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtri

from dragsim.arrays import Floats
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.theory.distributions import is_distribution, quantiles
from dragsim.theory.limit import quadrature, scan
from dragsim.theory.limit.exact_moments import mean_squared_error
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.risk.criteria import keeps_growing
from dragsim.theory.limit.rules.piecewise import Piecewise

_FARTHEST_ATOM = 10_000
_PRIOR_REACH = 8.0  # in normal scores; the mass beyond is about 1e-15


def _has_far_atoms(prior: Any) -> bool:
    """Tell a discrete prior for whose far quantiles SciPy would search without end."""
    from scipy.stats import rv_discrete

    is_discrete = isinstance(getattr(prior, "dist", prior), rv_discrete)
    return is_discrete and prior.cdf(-_FARTHEST_ATOM) + prior.sf(_FARTHEST_ATOM) > 1e-15


def check_prior(prior: Any) -> None:
    """Refuse what is not a proper distribution of one number."""
    if not is_distribution(prior):
        raise InputTypeError(
            "prior",
            "prior must be a proper scipy.stats distribution, such as scipy.stats.norm(0, 2), not "
            f"{prior!r:.60}",
        )
    try:
        too_long = _has_far_atoms(prior)
        sample = np.zeros(1) if too_long else quantiles(prior, np.linspace(-12, 12, 25))
    except (TypeError, ValueError) as error:
        raise InputValueError("prior", f"prior must be one distribution of b: {error}") from None
    if too_long:
        message = f"prior has too long a tail: a discrete one must lie within ±{_FARTHEST_ATOM:,}"
        raise InputValueError("prior", message)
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
    return float(quadrature.mean(at_normal_score, np.zeros(1), 1.0, lambda *_: cuts)[0])


def _check_tails(law: Law, prior: Any, farthest: float) -> None:
    """Refuse a prior with weight beyond the b that are searched, if the MSE still grows there."""
    if isinstance(law.g, Piecewise):
        return
    for end, beyond in ((-farthest, prior.cdf(-farthest)), (farthest, 1 - prior.cdf(farthest))):
        if beyond > 0:
            mse = mean_squared_error(law, end * np.array([0.01, 0.1, 1]))
            if keeps_growing(mse) and beyond * mse[-1] > 1e-6:
                raise InputValueError(
                    "prior",
                    f"prior has weight beyond b = {end:.3g}, where the rule's MSE still grows: the "
                    "Bayes risk cannot be computed, and may be infinite",
                )
