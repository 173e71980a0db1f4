"""P(f(Z) > level) and the like, for Z ~ N(b, v), from the roots of f − level.

The set is a union of intervals in Z. On a grid that holds f's turning points, f is monotone from
each point to the next, so each root is bracketed, and bisection finds it even at a jump.
"""

from collections.abc import Callable

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.theory.limit import scan
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.normal import between, z_score
from dragsim.theory.limit.quadrature import REACH, Function

Comparison = Callable[[Floats, Floats], Mask]

_PER_SD = 16  # points of the grid
_BISECTIONS = 48
_BLOCK = 256  # levels at a time, to bound memory


class LevelSets:
    """A function of Z, scanned as far as Z reaches from some neighbouring values of b."""

    def __init__(self, f: Function, law: Law, b: Floats) -> None:
        self._f = f
        self._sd = law.sd
        self.z = _grid(law, b.min() - REACH * law.sd, b.max() + REACH * law.sd)
        self.values = f(self.z)
        turning_points = np.concatenate([self._peaks(1), self._peaks(-1)])
        if turning_points.size:
            self.z = np.union1d(self.z, turning_points)
            self.values = f(self.z)

    def _peaks(self, sign: int) -> Floats:
        found = scan.summits(sign * self.values)
        # The edge of a flat stretch is no peak.
        found = found[np.diff(self.values)[found] * np.diff(self.values)[found - 1] != 0]
        if not found.size:
            return np.empty(0)
        return scan.climb(lambda z: sign * self._f(z), self.z[found - 1], self.z[found + 1])[0]

    def never_falls(self, sign: int = 1) -> bool:
        """Tell whether sign·f never falls, beyond rounding."""
        rounding = 1e-11 * np.maximum(1, np.abs(self.values[1:]))
        return bool((sign * np.diff(self.values) >= -rounding).all())

    def chance(self, holds: Comparison, levels: Floats, b: Floats) -> Floats:
        """Return P(holds(f(Z), level)) for each pair of a level and a b."""
        blocks = (slice(start, start + _BLOCK) for start in range(0, levels.size, _BLOCK))
        return np.concatenate([[], *(self._chance(holds, levels[one], b[one]) for one in blocks)])

    def _chance(self, holds: Comparison, levels: Floats, b: Floats) -> Floats:
        # Beyond the grid the comparison counts as false, so each interval has two ends.
        on_grid = np.pad(holds(self.values, levels[:, None]), [(0, 0), (1, 1)])
        which, after = np.nonzero(np.diff(on_grid))
        low = self.z[np.maximum(after - 1, 0)]
        high = self.z[np.minimum(after, self.z.size - 1)]
        holds_below = on_grid[which, after]
        for _ in range(_BISECTIONS if which.size else 0):
            middle = low + (high - low) / 2
            as_below = holds(self._f(middle), levels[which]) == holds_below
            low = np.where(as_below, middle, low)
            high = np.where(as_below, high, middle)

        ends = z_score((low - b[which]) + (high - low) / 2, self._sd)
        ends[after == 0] = -np.inf
        ends[after == self.z.size] = np.inf
        chances = between(ends[::2], ends[1::2])
        return np.bincount(which[::2], chances, minlength=levels.size).astype(np.float64)


def _grid(law: Law, low: float, high: float) -> Floats:
    """Return values of z close enough for Z's spread, and near each knot for the bags' too."""
    knots = law.knots_within(low, high)
    parts = [
        np.linspace(low, high, round(_PER_SD * (high - low) / law.sd) + 1),
        knots,
        (knots[:-1] + knots[1:]) / 2,
        np.nextafter(knots, -np.inf),
        np.nextafter(knots, np.inf),
    ]
    if 0 < law.s < law.sd:
        steps = np.arange(-REACH * _PER_SD, REACH * _PER_SD + 1) / _PER_SD
        parts.append((knots[:, None] + law.s * steps).ravel())
    z = np.unique(np.concatenate(parts))
    return z[(low <= z) & (z <= high)]
