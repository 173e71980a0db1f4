"""Where one method beats another: intervals of b, by root finding on the exact moments."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.methods import METHODS
from dragsim.runtime import checks
from dragsim.theory.limit.exact_moments import bias_and_variance
from dragsim.theory.limit.moments import METRICS
from dragsim.theory.limit.setting import Law, Setting, method_names

Intervals = list[tuple[float, float]]

_TIE = 1e-13  # differences below this, relative for values above 1, are rounding
LEAST_RHO = 1e-12  # below it, the weighted methods' variances are within rounding of 0
_SCAN = np.linspace(-12, 12, 241)


def wins(
    method: str,
    over: str | Iterable[str] = "bagging",
    metric: str = "mse",
    *,
    rho: float = defaults.RHO,
    c: float = defaults.C,
    bags: int | None = None,
    bag_fraction: float = defaults.BAG_FRACTION,
) -> Intervals:
    """Find the intervals of b ≥ 0 on which metric(method) < metric(over).

    The curves are symmetric in b, and x does not affect their order. Where two curves differ by
    less than 1e-13, as they do far out in b, the neighbouring interval is extended. Methods that
    tie everywhere win nowhere.

    Parameters
    ----------
    method : str
        The method that should win.
    over : str or sequence of str
        The method or methods to beat.
    metric : {"mse", "variance", "bias2"}
        What to compare.
    rho, c, bags, bag_fraction
        As in `exact_curves`, with ρ at least 1e-12.

    Returns
    -------
    list of (float, float)
        In ascending order. The last may end at infinity.

    References
    ----------
    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> import dragsim
    >>> found = dragsim.wins("dragging", over="bagging", metric="mse", rho=0.8, c=4)
    >>> [(round(start, 3), round(end, 3)) for start, end in found]
    [(0.0, 0.567), (2.839, inf)]
    """
    setting = Setting(rho, c, bags=bags, bag_fraction=bag_fraction)
    checks.real("rho", rho, at_least=LEAST_RHO)
    checks.choice("method", method, METHODS)
    rivals = method_names(over, name="over")
    checks.choice("metric", metric, METRICS)
    return Ranking(setting, [method, *rivals], metric).wins(method, rivals)


@dataclass(frozen=True, order=True)
class Stretch:
    """An interval of b ≥ 0, with its lowest method and any that tie it everywhere."""

    start: float
    end: float
    methods: list[str]


@dataclass(frozen=True)
class Standings:
    """Which method has the lowest MSE where, and where dragging's is above bagging's."""

    lowest: list[Stretch]
    dragging_worse: Intervals | None  # None unless both are among the methods


def standings(setting: Setting, methods: Sequence[str]) -> Standings:
    """Rank some methods by their MSE, over all b ≥ 0."""
    ranking = Ranking(setting, methods)
    if "bagging" in methods and "dragging" in methods:
        return Standings(ranking.lowest(), ranking.wins("bagging", ["dragging"]))
    return Standings(ranking.lowest(), None)


class Ranking:
    """The order of some methods along b ≥ 0, in one setting and metric."""

    def __init__(self, setting: Setting, methods: Sequence[str], metric: str = "mse") -> None:
        self._laws = {name: setting.law(name) for name in methods}
        self._metric = metric
        self._b = _scan_points(self._laws.values())
        self._scanned = {name: self._values(name, self._b) for name in methods}
        self._won: dict[tuple[str, str], Intervals] = {}

    def wins(self, method: str, rivals: Iterable[str]) -> Intervals:
        """Return the intervals on which `method` is below every rival."""
        shared = [(0.0, math.inf)]
        for rival in rivals:
            if (method, rival) not in self._won:
                ours, theirs = self._duel(method, rival)
                self._won[method, rival] = ours
                self._won[rival, method] = theirs
            shared = _intersection(shared, self._won[method, rival])
        return shared

    def lowest(self) -> list[Stretch]:
        """Return the stretches of b in order."""
        stretches = []
        for method in self._laws:
            equals = [name for name in self._laws if not self._signs(method, name).any()]
            if method == equals[0]:  # the first of equal methods stands for them all
                rivals = [name for name in self._laws if name not in equals]
                stretches += [Stretch(*ends, equals) for ends in self.wins(method, rivals)]
        return sorted(stretches)

    def _values(self, method: str, b: Floats) -> Floats:
        bias, variance = bias_and_variance(self._laws[method], b)
        if self._metric == "bias2":
            return np.abs(bias)  # orders methods as bias² does, and stays above rounding for longer
        if self._metric == "variance":
            return variance
        return bias**2 + variance

    def _signs(self, method: str, rival: str) -> Floats:
        """Return the sign of method − rival at the scanned points, and 0 where they tie."""
        ours = self._scanned[method]
        theirs = self._scanned[rival]
        size = np.maximum(1, np.maximum(ours, theirs))
        if self._metric == "bias2":  # a small bias is a difference of terms as large as the noise
            laws = (self._laws[method], self._laws[rival])
            size = np.maximum(size, max(math.sqrt(law.v + law.tau) for law in laws))
        resolved = np.abs(ours - theirs) > _TIE * size
        return np.where(resolved, np.sign(ours - theirs), 0.0)

    def _duel(self, method: str, rival: str) -> tuple[Intervals, Intervals]:
        """Return the intervals that `method` wins, and those that `rival` wins."""
        signs = self._signs(method, rival)
        b = self._b[signs != 0]
        signs = signs[signs != 0]
        if not signs.size:
            return [], []
        roots = [
            self._crossing(method, rival, b[i], b[i + 1], signs[i])
            for i in np.flatnonzero(np.diff(signs))
        ]
        # The two take turns from one root to the next.
        stretches = list(itertools.pairwise([0.0, *roots, math.inf]))
        if signs[0] < 0:
            return stretches[::2], stretches[1::2]
        return stretches[1::2], stretches[::2]

    def _crossing(self, method: str, rival: str, low: float, high: float, sign: float) -> float:
        """Return where the difference loses `sign`, cutting the bracket into 16 at each step.

        Importing scipy.optimize for this would take as long as the default simulation.
        """
        while high - low > 1e-12 * max(high, 1e-6):
            b = np.linspace(low, high, 17)
            difference = self._values(method, b[1:-1]) - self._values(rival, b[1:-1])
            unchanged = np.append(difference * sign > 0, False)
            last = np.argmin(unchanged)
            low = b[last]
            high = b[last + 1]
        return float(low + high) / 2


def _intersection(first: Intervals, second: Intervals) -> Intervals:
    overlaps = [
        (max(one[0], other[0]), min(one[1], other[1]))
        for one, other in itertools.product(first, second)
    ]
    return [(start, end) for start, end in overlaps if start < end]


def _scan_points(laws: Iterable[Law]) -> Floats:
    """Return points a tenth of a standard deviation apart wherever a curve can turn."""
    turns = {(law.c, math.sqrt(law.v + law.tau)) for law in laws}
    near_zero = np.geomspace(1e-6, 1, 40)  # all biases vanish at 0, so they can cross close to it
    points = np.concatenate([[0], near_zero, *(c + sd * _SCAN for c, sd in turns)])
    return np.unique(points[points >= 0])
