"""Search over all b: where to look, and how to close in on a peak."""

from collections.abc import Callable, Iterable

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.rules.own import MAX_B
from dragsim.theory.limit.rules.piecewise import Piecewise

_ZOOM = np.linspace(0, 1, 33)
_SETTLED = 1e-11  # of a peak's height, or absolutely below 1
_MAX_ZOOMS = 12


def near_knots(laws: Iterable[Law], step: float, reach: float) -> Floats:
    """Return values of b, `step` standard deviations apart, within `reach` of them of any knot.

    A built-in rule's curves turn nowhere else. They are symmetric, so only b ≥ 0 is returned.
    """
    parts = [np.zeros(1)]
    for law in laws:
        spacing = step * law.bag_sd
        count = round(reach / step)
        # On one lattice, the points of neighbouring knots coincide.
        knots = law.g.knots if isinstance(law.g, Piecewise) else law.g.landmarks
        multiples = np.round(knots / spacing)[:, None] + np.arange(-count, count + 1)
        points = spacing * multiples.ravel()
        parts.append(points[points >= 0] if isinstance(law.g, Piecewise) else points)
    return np.unique(np.concatenate(parts))


def far_out(law: Law) -> Floats:
    """Return values of b beyond the knots, six to a decade, for the last four decades searched."""
    scale = max(1.0, law.bag_sd, np.abs(law.g.knots).max())
    end = 1e4 * scale if isinstance(law.g, Piecewise) else min(1e4 * scale, MAX_B)
    return end * np.logspace(-4, 0, 25)


def distinct(points: Floats) -> Floats:
    """Sort points, and keep one of any that differ by rounding: twins would halve a bracket."""
    points = np.unique(points)
    apart = np.diff(points) > 1e-9 * np.abs(points[1:])
    return np.compress(np.concatenate([[True], apart]), points)


def summits(heights: Floats) -> Indices:
    """Return the positions of the local maxima, highest first. Ripples of rounding are none."""
    middle = heights[1:-1]
    over_left = middle - heights[:-2]
    over_right = middle - heights[2:]
    stands_out = np.maximum(over_left, over_right) > _SETTLED * np.maximum(1, np.abs(middle))
    found = np.flatnonzero((over_left >= 0) & (over_right >= 0) & stands_out) + 1
    return found[np.argsort(-heights[found], kind="stable")]


def climb(f: Callable[[Floats], Floats], low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return where f peaks in each bracket, and its value there. The peak may be a kink."""
    rows = np.arange(low.size)
    for _ in range(_MAX_ZOOMS):
        points = low[:, None] + (high - low)[:, None] * _ZOOM
        heights = f(points.ravel()).reshape(points.shape)
        best = heights.argmax(axis=1)
        left = np.maximum(best - 1, 0)
        right = np.minimum(best + 1, _ZOOM.size - 1)
        peaks = heights[rows, best]
        drop = peaks - np.minimum(heights[rows, left], heights[rows, right])
        if (drop <= _SETTLED * np.maximum(1, np.abs(peaks))).all():
            break
        low = points[rows, left]
        high = points[rows, right]
    return points[rows, best], peaks
