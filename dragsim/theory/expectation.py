"""Expectations under a user's distribution, from its quantile function.

With u = expit(t), E f(X) is an integral over t whose tails fall geometrically if the expectation
exists. Adaptive Simpson panels find the jumps of a discrete X or a discontinuous f.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from dragsim.runtime.checks import Floats

_REACH = 80.0  # quantiles down to 1e-35
_STEP = 0.25
_TOLERANCE = 1e-11
_MAX_PANELS = 20_000
_FIVE = np.linspace(0, 1, 5)


def quantiles(distribution: Any, t: Floats) -> Floats:
    """Return the quantiles at expit(t), for either generation of SciPy's distributions."""
    old = hasattr(distribution, "ppf")
    lower, upper = (
        (distribution.ppf, distribution.isf) if old else (distribution.icdf, distribution.iccdf)
    )
    values = np.empty_like(t)
    with np.errstate(all="ignore"):
        values[t <= 0], values[t > 0] = lower(expit(t[t <= 0])), upper(expit(-t[t > 0]))
    return values


def _density(t: Floats) -> Floats:
    return np.asarray(expit(t) * expit(-t))


def rule(distribution: Any, f: Callable[[Floats], Floats]) -> tuple[Floats, Floats, Floats]:
    """Return t, the quantiles there and their probabilities, in order, refined for `f`."""
    edges = np.arange(-_REACH, _REACH + _STEP, _STEP)
    # Some distributions cannot give their farthest quantiles, and return NaN or infinity.
    edges = edges[np.isfinite(quantiles(distribution, edges))]
    if edges.size < 2 or edges[0] > -20 or edges[-1] < 20:
        raise ValueError("design has a distribution whose quantiles are NaN: check its parameters")
    starts, width, kept = edges[:-1], _STEP, []
    while starts.size:
        t = starts[:, None] + width * _FIVE
        x = quantiles(distribution, t)
        values = f(x.ravel()).reshape(t.shape) * _density(t)
        error = np.abs(values @ [1, -4, 6, -4, 1]) * width / 12
        rough = (error > _TOLERANCE) & (width > 1e-10) & (starts.size < _MAX_PANELS)
        weights = _density(t) * width * np.array([7, 32, 12, 32, 7]) / 90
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
