"""Eqs 8 and 9 as the paper writes them, at x = 1. The engines use piecewise.py instead."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.runtime.errors import InputValueError
from dragsim.theory.limit.normal import pdf, z_score


def _checked_threshold(c: ArrayLike) -> Floats:
    threshold = np.asarray(c, dtype=np.float64)
    if not np.all(np.isfinite(threshold) & (threshold >= 0)):
        raise InputValueError("c", f"c must be finite and at least 0, not {c!r}")
    return threshold


def g(z: ArrayLike, c: ArrayLike = defaults.C) -> Any:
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

    References
    ----------
    Bühlmann, P. and Yu, B. (2002). Analyzing bagging. Annals of Statistics 30, 927-961.

    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> import dragsim
    >>> dragsim.g([1.0, 2.5, -3.0], 1.96)
    array([ 0. ,  2.5, -3. ])
    """
    z = np.asarray(z, dtype=np.float64)
    c = _checked_threshold(c)
    return np.where(np.abs(z) <= c, 0.0, z)[()]  # eq. 8; [()] turns a 0-d array into a float


def g_bagged(z: ArrayLike, c: ArrayLike = defaults.C) -> Any:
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

    References
    ----------
    Bühlmann, P. and Yu, B. (2002). Analyzing bagging. Annals of Statistics 30, 927-961.

    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> import dragsim
    >>> dragsim.g_bagged([1.0, 2.5, -3.0], 1.96).round(4)
    array([ 0.4167,  2.1083, -2.7848])
    """
    z = np.asarray(z, dtype=np.float64)
    c = _checked_threshold(c)
    above = z_score(z - c, 1.0)
    below = z_score(-z - c, 1.0)
    kept = ndtr(above) + ndtr(below)  # P(|z + W| > c)
    return z * kept + (pdf(above) - pdf(below))  # eq. 9
