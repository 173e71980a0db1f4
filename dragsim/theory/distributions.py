"""Users' distributions, from either generation of scipy.stats."""

from typing import Any

import numpy as np
from scipy.special import expit

from dragsim.arrays import Floats


def is_distribution(candidate: object) -> bool:
    """Tell whether an object has the quantiles of a scipy.stats distribution."""
    return hasattr(candidate, "ppf") or hasattr(candidate, "icdf")


def quantiles(distribution: Any, log_odds: Floats) -> Floats:
    """Return the quantiles at expit(log_odds), which reaches far into both tails."""
    from_below = distribution.ppf if hasattr(distribution, "ppf") else distribution.icdf
    from_above = distribution.isf if hasattr(distribution, "ppf") else distribution.iccdf
    lower = log_odds <= 0
    values = np.empty_like(log_odds)
    with np.errstate(all="ignore"):
        values[lower] = from_below(expit(log_odds[lower]))
        values[~lower] = from_above(expit(-log_odds[~lower]))
    return values
