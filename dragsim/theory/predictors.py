"""The thresholded predictor and its bagged version: the paper's eqs 8 and 9, at x = 1."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from dragsim.runtime.checks import Floats

_FAR = 40.0  # φ underflows to 0 this many standard deviations out


def standardised(distance: Floats, sd: float) -> Floats:
    """Return distance / sd, held finite where the normal density is 0 in any case."""
    with np.errstate(over="ignore"):
        return np.clip(distance / sd, -_FAR, _FAR)


def pdf(t: Floats) -> Floats:
    """Return φ(t)."""
    return np.exp(-0.5 * t * t) / math.sqrt(2 * math.pi)


def _arguments(z: ArrayLike, c: ArrayLike) -> tuple[Floats, Floats]:
    threshold = np.asarray(c, dtype=np.float64)
    if not np.all(np.isfinite(threshold) & (threshold >= 0)):
        raise ValueError(f"c must be finite and at least 0, not {c!r}")
    return np.asarray(z, dtype=np.float64), threshold


def g(z: ArrayLike, c: ArrayLike = 1.96) -> Any:
    """Keep an estimate only if it is significant: g(z) = z·1(|z| > c), the paper's eq. 8.

    Parameters
    ----------
    z : array_like
        The scaled estimate. NaN gives NaN.
    c : array_like
        The threshold, at least 0. It broadcasts against `z`.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> import dragsim
    >>> dragsim.g([1.0, 2.5, -3.0], 1.96)
    array([ 0. ,  2.5, -3. ])
    """
    z, c = _arguments(z, c)
    return np.where(np.abs(z) <= c, 0.0, z)[()]


def g_bagged(z: ArrayLike, c: ArrayLike = 1.96) -> Any:
    """Average `g` over infinitely many bags: g_B(z) = E g(z + W), the paper's eq. 9.

    With W standard normal,

        g_B(z) = z·[Φ(z − c) + Φ(−z − c)] + φ(c − z) − φ(c + z).

    This is eq. 9 with 1 − Φ(c − z) written as Φ(z − c), which keeps its digits when it is small.

    Parameters
    ----------
    z : array_like
        The scaled estimate. NaN gives NaN.
    c : array_like
        The threshold, at least 0. It broadcasts against `z`.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> import dragsim
    >>> dragsim.g_bagged([1.0, 2.5, -3.0], 1.96).round(4)
    array([ 0.4167,  2.1083, -2.7848])
    """
    z, c = _arguments(z, c)
    above, below = standardised(z - c, 1.0), standardised(-z - c, 1.0)
    return z * (ndtr(above) + ndtr(below)) + (pdf(above) - pdf(below))
