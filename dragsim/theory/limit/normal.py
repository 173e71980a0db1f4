"""The standard normal law, in forms that keep their digits in the tails."""

import math

import numpy as np
from scipy.special import ndtr

from dragsim.arrays import Floats

FAR = 40.0  # φ underflows to 0 this many standard deviations out


def z_score(distance: Floats, sd: float) -> Floats:
    """Return distance / sd, held finite where the normal density is 0 in any case."""
    with np.errstate(over="ignore"):
        return np.minimum(np.maximum(distance / sd, -FAR), FAR)


def pdf(t: Floats) -> Floats:
    """Return φ(t)."""
    return np.exp(-0.5 * t * t) / math.sqrt(2 * math.pi)


def between(low: Floats, high: Floats) -> Floats:
    """Return Φ(high) − Φ(low), from the tail in which it is a difference of small numbers."""
    side = np.where(low > 0, -1.0, 1.0)
    return np.asarray(side * (ndtr(side * high) - ndtr(side * low)))
