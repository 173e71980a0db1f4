"""The curves of `asymptotics`: a figure against a factor, the components or n."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragsim.arrays import Floats
from dragsim.report.chart import Axis, Chart, Look, Mark, Panel, Series
from dragsim.report.display import METRICS
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.asymptotics.behaviour import Behaviour
from dragsim.simulation.asymptotics.claims import ladders_of
from dragsim.simulation.asymptotics.result import Asymptotics, Case
from dragsim.simulation.asymptotics.views.figures import check_rows, title_of
from dragsim.simulation.results.cells import written
from dragsim.simulation.results.figures import (
    SHARES,
    factor_axis,
    flowing,
    method_look,
    nominal,
    on_failures,
    plot_text,
)
from dragsim.simulation.running.levels import is_real


def moment(found: Behaviour, metric: str) -> Floats:
    """Return a scaled moment over n, and below it its Monte Carlo error."""
    if (scaled := found.scaled) is None:
        raise InputValueError("metric", f"metric {metric} needs a truth, and a test has none")
    if metric == "bias2":
        return np.array([scaled.bias**2, 2 * np.abs(scaled.bias) * scaled.bias_se])
    return np.array([getattr(scaled, metric), getattr(scaled, f"{metric}_se")])


class _Point(NamedTuple):
    """One case at one size."""

    case: Case
    k: int
    n: int

    def level(self, dimension: str) -> tuple[str, object]:
        """Return its place along a dimension, as text and as it was given."""
        if dimension in self.case.setting:
            return self.case.setting.text(dimension), self.case.setting[dimension]
        if dimension == "n":
            return f"{self.n:,}", self.n
        own = self.case.method if dimension == "method" else self.case.component
        return "" if own is None else str(own), own

    def in_words(self, dimension: str) -> str:
        text, value = self.level(dimension)
        if dimension in self.case.setting:
            return written(self.case.setting, [dimension])
        return f"{dimension} {text}" if isinstance(value, int) else text


def _figures(result: Asymptotics, metric: str) -> dict[int, Floats]:
    """Return each case's values over n, and their errors, by the id of what was found."""
    if metric in METRICS:
        return {id(one.found): moment(one.found, metric) for one in result.cases}
    result.study.cells.checked([metric])
    figures = {}
    wholes = iter(result.wholes)
    for ladder, _ in itertools.product(ladders_of(result.study.scenarios), result.methods):
        whole = next(wholes)
        for label, case in zip(ladder.labels, whole.cases, strict=True):
            figures[id(case.found)] = ladder.figure(whole.method, label, metric)
    return figures


def curves_chart(result: Asymptotics, x: str, lines: str | None, metrics: Sequence[str]) -> Chart:
    """Return a panel for each metric, in a row for each of the other settings."""
    first = result.cases[0]
    checks.choice(
        "x", x, [*first.setting, "n", *([] if first.component is None else ["component"])]
    )
    lines = checks.choice("lines", lines or "method", ("method", "n"))
    if x == lines:
        raise InputValueError("lines", "lines cannot be n, which is on the horizontal axis")
    metrics = metrics or (("bias2", "variance", "mse") if first.found.scaled else ("rejection",))

    sizes = list(enumerate(result.n))[None if "n" in (x, lines) else -1 :]
    points = [_Point(case, k, n) for case in result.cases for k, n in sizes]
    others = [name for name in ("method", "component", *result.varying) if name not in (x, lines)]
    rows = defaultdict(list)
    for point in points:
        rows[plot_text(*map(point.in_words, others))].append(point)
    check_rows(len(rows) if len(metrics) > 1 else -(-len(rows) // 3))
    levels = dict(point.level(x) for point in points)
    axis, places = factor_axis(x, levels)
    looks = {name: method_look(result.methods, name) for name in result.methods}
    if lines == "n":
        looks = {f"{n:,}": _size_look(k, len(result.n), n) for k, n in sizes}

    figures = {metric: _figures(result, metric) for metric in metrics}
    panels = []
    for (title, own), metric in itertools.product(rows.items(), metrics):
        marks: list[Mark] = []
        for name, look in looks.items():
            at, values, se, failed = np.transpose(
                sorted(
                    (
                        places[one.level(x)[0]],
                        *figures[metric][id(one.case.found)][:, one.k],
                        one.case.found.failed[one.k],
                    )
                    for one in own
                    if one.level(lines)[0] == name
                )
            )
            is_joined = x != "component" and all(map(is_real, levels.values()))
            marks.append(Series(at, values, look if is_joined else look.as_points(), se, failed))
        marks += nominal(metric, result.simulation.level)
        panels.append(Panel(marks, axis, _y_axis(result, metric), title))

    scalings = dict.fromkeys(one.found.scaling.formula for one in result.cases if one.found.scaling)
    is_scaled = any(one in METRICS or one.startswith("scaled") for one in metrics)
    what = f"Errors times {' or '.join(scalings)}" if is_scaled else "Simulated values"
    what += "" if "n" in (x, lines) else f" at n = {result.n[-1]:,}"
    rings = on_failures(one.case.found.failed[one.k] for one in points)
    heading = title_of(result, f"{what}, with bars of two Monte Carlo errors") + rings
    return flowing(panels, len(metrics), heading)


def _y_axis(result: Asymptotics, metric: str) -> Axis:
    if metric in METRICS:
        least = None if metric == "bias" else 0
        return Axis(f"scaled {METRICS[metric]}", limits=(least, None), group=metric)
    title = result.study.scenarios[0].title_of(metric)
    return Axis(title, group=metric, always=metric.startswith(SHARES))


def _size_look(k: int, count: int, n: int) -> Look:
    """Return a shade of blue that darkens as n grows."""
    light, dark = np.array([(0.55, 0.78, 0.92), (0.05, 0.1, 0.4)])
    colour = tuple(light + (dark - light) * k / (count - 1))
    return Look(colour, f"n = {n:,}", (":", "-.", "--", "-")[(k - count) % 4], "os^Dv"[k % 5])
