"""Expectations under a user's distribution, from its quantile function.

With u = expit(t), E f(X) is an integral over t whose tails fall geometrically if the expectation
exists. Adaptive panels find the jumps of a discrete X or a discontinuous f.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from dragsim.arrays import Floats
from dragsim.runtime.errors import InputValueError
from dragsim.theory.distributions import quantiles

_REACH = 80.0  # quantiles down to 1e-35
_STEP = 0.25
_TOLERANCE = 1e-11
_MAX_PANELS = 20_000
_NODES = np.linspace(0, 1, 5)  # within a panel
_BOOLE = np.array([7, 32, 12, 32, 7])  # Boole's rule, over 90
_FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1])  # over 12: Simpson's rule, whole minus halved


def _density(t: Floats) -> Floats:
    """Return du/dt."""
    return np.asarray(expit(t) * expit(-t))


def adaptive_nodes(
    distribution: Any, f: Callable[[Floats], Floats]
) -> tuple[Floats, Floats, Floats]:
    """Return t, the quantiles there and their probabilities, in order, refined for `f`."""
    edges = np.arange(-_REACH, _REACH + _STEP, _STEP)
    # Some distributions cannot give their farthest quantiles, and return NaN or infinity.
    edges = edges[np.isfinite(quantiles(distribution, edges))]
    if edges.size < 2 or edges[0] > -20 or edges[-1] < 20:
        message = "design has a distribution whose quantiles are NaN: check its parameters"
        raise InputValueError("design", message)

    starts = edges[:-1]
    width = _STEP
    kept = []
    while starts.size:  # keep the smooth panels, and halve the rough ones
        t = starts[:, None] + width * _NODES
        x = quantiles(distribution, t)
        integrand = f(x.ravel()).reshape(t.shape) * _density(t)
        error = np.abs(integrand @ _FOURTH_DIFFERENCE) * width / 12
        rough = (error > _TOLERANCE) & (width > 1e-10) & (starts.size < _MAX_PANELS)
        weights = _density(t) * width * _BOOLE / 90
        kept.append(np.stack([t, x, weights])[:, ~rough].reshape(3, -1))
        width /= 2
        starts = np.concatenate([starts[rough], starts[rough] + width])
    nodes = np.hstack(kept)
    t, x, weights = nodes[:, np.argsort(nodes[0])]
    return t, x, weights / weights.sum()


def converges(t: Floats, terms: Floats) -> bool:
    """Tell whether a sum of terms that are not negative has settled before the tails end."""
    outermost = (t < t[0] + 5) | (t > t[-1] - 5)
    return bool(np.isfinite(terms).all() and terms[outermost].sum() <= 1e-3 * terms.sum())
