"""Where one method beats another: intervals of b, by root finding on the exact moments."""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from dragsim.runtime import checks
from dragsim.runtime.checks import Floats
from dragsim.theory.formulas import bias_and_variance
from dragsim.theory.methods import METHODS
from dragsim.theory.moments import METRICS
from dragsim.theory.setting import DEFAULT_C, DEFAULT_RHO, Law, Setting, method_names

Intervals = list[tuple[float, float]]

_TIE = 1e-13  # differences below this, relative for values above 1, are rounding
_SCAN = np.linspace(-12, 12, 241)


def wins(
    method: str,
    over: str | Iterable[str] = "bagging",
    metric: str = "mse",
    *,
    rho: float = DEFAULT_RHO,
    c: float = DEFAULT_C,
    bags: int | None = None,
    bag_fraction: float = 1.0,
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
        As in `exact_curves`.

    Returns
    -------
    list of (float, float)
        In ascending order. The last may end at infinity.

    Examples
    --------
    >>> import dragsim
    >>> found = dragsim.wins("dragging", over="bagging", metric="mse", rho=0.8, c=4)
    >>> [(round(start, 3), round(end, 3)) for start, end in found]
    [(0.0, 0.567), (2.839, inf)]
    """
    setting = Setting(rho, c, 1.0, bags, bag_fraction)
    checks.choice("method", method, METHODS)
    rivals, metric = method_names(over), checks.choice("metric", metric, METRICS)
    return Ranking(setting, [method, *rivals], metric).wins(method, rivals)


class Ranking:
    """The order of some methods along b ≥ 0, in one setting and metric."""

    def __init__(self, setting: Setting, methods: Sequence[str], metric: str = "mse") -> None:
        self._laws = {name: setting.law(name) for name in methods}
        self._metric = metric
        self._b = _scan_points(self._laws.values())
        self._scanned = {name: self._values(name, self._b) for name in methods}
        self._pairs: dict[tuple[str, str], Intervals] = {}

    def wins(self, method: str, rivals: Iterable[str]) -> Intervals:
        """Return the intervals on which `method` is below every rival."""
        shared = [(0.0, math.inf)]
        for rival in rivals:
            if (method, rival) not in self._pairs:
                self._pairs[method, rival], self._pairs[rival, method] = self._duel(method, rival)
            overlaps = itertools.product(shared, self._pairs[method, rival])
            shared = [(max(a[0], b[0]), min(a[1], b[1])) for a, b in overlaps]
            shared = [(start, end) for start, end in shared if start < end]
        return shared

    def lowest(self) -> list[tuple[float, float, list[str]]]:
        """Return the stretches of b in order, each with its lowest method and any that tie it."""
        stretches = []
        for method in self._laws:
            equals = [name for name in self._laws if not self._signs(method, name).any()]
            if method == equals[0]:
                rivals = [name for name in self._laws if name not in equals]
                stretches += [(start, end, equals) for start, end in self.wins(method, rivals)]
        return sorted(stretches)

    def _values(self, method: str, b: Floats) -> Floats:
        bias, variance = bias_and_variance(self._laws[method], b)
        # |bias| orders methods as bias² does, and stays above rounding for longer.
        return {"bias2": np.abs(bias), "variance": variance, "mse": bias**2 + variance}[
            self._metric
        ]

    def _signs(self, method: str, rival: str) -> Floats:
        ours, theirs = self._scanned[method], self._scanned[rival]
        resolved = np.abs(ours - theirs) > _TIE * np.maximum(1, np.maximum(ours, theirs))
        return np.asarray(np.sign(ours - theirs) * resolved)

    def _duel(self, method: str, rival: str) -> tuple[Intervals, Intervals]:
        """Return the intervals that `method` wins, and those that `rival` wins."""
        signs = self._signs(method, rival)
        b, signs = self._b[signs != 0], signs[signs != 0]
        if not signs.size:
            return [], []
        roots = [
            self._crossing(method, rival, b[i], b[i + 1], signs[i])
            for i in np.flatnonzero(np.diff(signs))
        ]
        stretches = list(itertools.pairwise([0.0, *roots, math.inf]))
        first, second = stretches[::2], stretches[1::2]
        return (first, second) if signs[0] < 0 else (second, first)

    def _crossing(self, method: str, rival: str, low: float, high: float, sign: float) -> float:
        """Find where the difference loses `sign`, cutting the bracket into 16 at each step.

        Importing scipy.optimize for this would take as long as the default simulation.
        """
        while high - low > 1e-12 * max(high, 1e-6):
            b = np.linspace(low, high, 17)
            difference = self._values(method, b[1:-1]) - self._values(rival, b[1:-1])
            last = np.argmin(np.append(difference * sign > 0, False))
            low, high = b[last], b[last + 1]
        return float(low + high) / 2


def _scan_points(laws: Iterable[Law]) -> Floats:
    """Return points a tenth of a standard deviation apart wherever a curve can turn."""
    turns = {(law.c, math.sqrt(law.v + law.tau)) for law in laws}
    near_zero = np.geomspace(1e-6, 1, 40)  # all biases vanish at 0, so they can cross close to it
    points = np.concatenate([[0], near_zero, *(c + sd * _SCAN for c, sd in turns)])
    return np.unique(points[points >= 0])


def describe(start: float, end: float) -> str:
    """Put an interval of b ≥ 0 into words."""
    low, high = (f"{value:.3f}" if value >= 0.01 else f"{value:.2g}" for value in (start, end))
    if start == 0:
        return "every b" if end == math.inf else f"b < {high}"
    return f"b > {low}" if end == math.inf else f"{low} < b < {high}"


def findings(setting: Setting, methods: Sequence[str]) -> tuple[list[str], dict[str, object]]:
    """Say which method has the lowest MSE where, in sentences and as data."""
    if setting.x == 0 or len(methods) < 2:
        return [], {}
    ranking = Ranking(setting, methods)
    lowest = ranking.lowest()
    ranges: dict[str, list[str]] = {}
    for start, end, names in lowest:
        label = " = ".join(METHODS[name].label for name in names)
        ranges.setdefault(label, []).append(describe(start, end))
    words = [f"{label} for {' and '.join(where)}" for label, where in ranges.items()]
    sentences = [f"Lowest MSE: {'; '.join(words)}."]
    data: dict[str, object] = {
        "lowest_mse": [{"methods": names, "from": lo, "to": hi} for lo, hi, names in lowest]
    }
    if {"bagging", "dragging"} <= set(methods):
        data["dragging_worse_than_bagging"] = losses = ranking.wins("bagging", ["dragging"])
        where = " and ".join(describe(*interval) for interval in losses)
        sentences.append(
            f"Dragging has a higher MSE than bagging for {where}."
            if losses
            else "Dragging's MSE is never above bagging's."
        )
    return sentences, data
