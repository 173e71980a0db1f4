"""The figures of a simulation study: a metric against a factor, and the zip plot."""

import itertools
import math
import numbers
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dragsim.report import escape, style
from dragsim.report.fitting import legend_below
from dragsim.report.view import Layout
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.performance import METRICS, intervals
from dragsim.simulation.results.result import Scenario, Simulation
from dragsim.simulation.running.grid import GridPoint
from dragsim.traits import TRAITS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 24
_MOST_INTERVALS = 1000  # in a panel
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9")
_MISSED = "#D55E00"


def _layout(panels: int, columns: int) -> Layout:
    if panels > MAX_PANELS:
        message = f"the figure would have {panels:,} panels, above the limit of {MAX_PANELS}"
        raise InputValueError(None, f"{message}: choose some settings with at()")
    columns = columns if 1 < columns <= 4 else min(panels, 2 if panels == 4 else 3)
    rows = math.ceil(panels / columns)
    size = (max(5.0, 2.9 * columns), 1.0 + 2.4 * rows)
    return Layout(rows, columns, size, blank=rows * columns - panels)


def _text(*parts: str, width: int = 40) -> str:
    return textwrap.fill(escape.plot_label(", ".join(filter(None, parts))), width)


def _written(setting: GridPoint, names: Sequence[str]) -> str:
    return ", ".join(f"{name} = {setting.text(name)}" for name in names)


def _component(scenario: Scenario, part: int) -> str:
    name = scenario.components[part]
    return name if isinstance(name, str) else f"component {name}" * scenario.truth.ndim


def _varying(result: Simulation) -> list[str]:
    settings = result.points
    return [name for name in settings[0] if len({one.text(name) for one in settings}) > 1]


def _title(result: Simulation, what: str, metrics: Sequence[str]) -> str:
    """Return what is shown, with the factors that do not vary and the replications."""
    fixed = [name for name in result.settings[0] if name not in _varying(result)]
    every = (one for scenario in result.scenarios for one in scenario.performances.values())
    counts = np.unique(
        np.hstack([one.counts[name] for one in every for name in metrics if name in one.counts])
    )
    reps = f"{counts[0]:,}" + (f" to {counts[-1]:,}" if len(counts) > 1 else "")
    settings = _text(_written(result.points[0], fixed), f"{reps} replications", width=200)
    return f"{what}\n{settings}"


class MetricFigure:
    """A line for each method, and a panel for each metric, other factors' value and component."""

    def __init__(self, result: Simulation, metrics: Sequence[str]) -> None:
        self._result = result
        self._x = result.x_factor or next(iter(_varying(result)), None)
        others = [name for name in _varying(result) if name != self._x]
        groups = defaultdict(list)
        for scenario in result.scenarios:
            for part in range(scenario.truth.size):
                component = _component(scenario, part)
                groups[_text(_written(scenario.setting, others), component), part].append(scenario)
        for metric in metrics:
            every = (one for each in result.scenarios for one in each.performances.values())
            if all(getattr(one, metric) is None for one in every):
                raise InputValueError(
                    "metric", f"metric {metric} needs more than the methods return"
                )
        self._metrics = metrics
        self._columns = len(groups)
        self._panels = list(itertools.product(metrics, groups.items()))

    def layout(self) -> Layout:
        """Return the grid of panels."""
        return _layout(len(self._panels), self._columns)

    def _look(self, name: str) -> dict[str, Any]:
        """Return a method's colour, line and marker. The paper's methods keep their own."""
        if all(one in TRAITS for one in self._result.methods):
            return TRAITS[name].line() | {"marker": TRAITS[name].marker}
        k = self._result.methods.index(name)
        line = ("-", "--", "-.", ":")[k % 4]
        return {"color": _COLOURS[k % len(_COLOURS)], "linestyle": line, "marker": "os^Dv"[k % 5]}

    def draw(self, axes: Sequence["Axes"]) -> None:
        """Draw each panel."""
        for ax, (metric, ((title, part), scenarios)) in zip(axes, self._panels, strict=True):
            places, is_numeric = self._horizontal_axis(ax, scenarios)
            methods = self._result.methods
            for k, name in enumerate(methods):
                shift = (
                    k
                    if self._x is None
                    else 0.5 * ((k + 0.5) / len(methods) - 0.5) * (not is_numeric)
                )
                points = sorted(
                    (
                        place + shift,
                        *(np.ravel(getattr(one, key))[part] for key in (metric, f"{metric}_se")),
                    )
                    for place, scenario in zip(places, scenarios, strict=True)
                    if (one := scenario.performances.get(name)) and getattr(one, metric) is not None
                )
                if points:
                    x, y, se = np.transpose(points)
                    look = self._look(name)
                    look["label"] = _text(name)
                    look |= {} if is_numeric else {"linestyle": "none"}
                    ax.errorbar(x, y, 2 * se, capsize=2, elinewidth=0.9, **look)
            level = self._result.level
            if (
                nominal := {"bias": 0, "coverage": level, "rejection": 1 - level}.get(metric)
            ) is not None:
                ax.axhline(nominal, color="0.7", linewidth=0.8, zorder=0)
            ax.set(title=title, ylabel=METRICS[metric])

    def _horizontal_axis(self, ax: "Axes", scenarios: list[Scenario]) -> tuple[list[float], bool]:
        """Label the axis. Return the scenarios' places on it, and whether it is numeric."""
        if self._x is None:
            names = [_text(name, width=14) for name in self._result.methods]
            ax.set_xticks(range(len(names)), names, rotation=0 if len(names) < 6 else 90)
            ax.set_xlim(-0.5, len(names) - 0.5)
            return [0.0], False
        ax.set_xlabel(_text(self._x))
        values = [one.setting[self._x] for one in scenarios]
        labels = [_text(one.setting.text(self._x), width=14) for one in scenarios]
        if not all(
            isinstance(one, numbers.Real) and not isinstance(one, bool) and math.isfinite(one)
            for one in values
        ):
            ax.set_xticks(range(len(values)), labels)
            ax.set_xlim(-0.5, len(values) - 0.5)
            return list(range(len(values))), False
        values = list(map(float, values))
        if min(values) > 0 and max(values) > 3 * np.median(values):  # they grow by factors
            ax.set_xscale("log")
            ax.minorticks_off()
        if len(values) <= 6:
            ax.set_xticks(values, labels)
        return values, True

    def decorate(self, figure: "Figure") -> None:
        """Add the title and the legend."""
        what = "Bars are two Monte Carlo standard errors each way"
        figure.suptitle(_title(self._result, what, self._metrics))
        if self._x is not None:
            drawn = {one.get_label(): one for ax in figure.axes for one in ax.containers}
            legend_below(figure, list(drawn.values()), list(drawn))  # type: ignore[arg-type]


class ZipFigure:
    """Each method's intervals, ranked by how far the truth is from them."""

    def __init__(self, result: Simulation, metrics: Sequence[str]) -> None:
        if metrics:
            raise InputValueError("metric", "metric has no effect on a zip plot")
        self._result = result
        self._panels = [
            (scenario, name, part)
            for scenario in result.scenarios
            for part in range(scenario.truth.size)
            for name, one in scenario.performances.items()
            if one.coverage is not None
        ]
        if not self._panels:
            raise InputValueError(
                "kind", "kind zip needs a method that returns se, or low and high"
            )

    def layout(self) -> Layout:
        """Return the grid of panels."""
        return _layout(len(self._panels), len({name for _, name, _ in self._panels}))

    def draw(self, axes: Sequence["Axes"]) -> None:
        """Draw each panel. Those of one setting and component share their horizontal axis."""
        varying = _varying(self._result)
        first_axes: dict[tuple[Scenario, int], Axes] = {}
        for ax, (scenario, name, part) in zip(axes, self._panels, strict=True):
            if (first := first_axes.setdefault((scenario, part), ax)) is not ax:
                ax.sharex(first)
            self._draw_intervals(ax, scenario, name, part)
            coverage = np.ravel(scenario.performances[name].coverage)[part]
            title = _text(name, _written(scenario.setting, varying), _component(scenario, part))
            ax.set(title=f"{title}\ncovers {coverage:.1%}", xlabel="interval", ylim=(0, 100))
            ax.set_ylabel("rank by distance, %")

    def _draw_intervals(self, ax: "Axes", scenario: Scenario, name: str, part: int) -> None:
        found = scenario.outputs[name]
        ends = intervals(found, scenario.level)
        assert ends is not None
        table = np.array(
            [one.reshape(len(one), -1)[:, part] for one in (found.values["estimate"], *ends)]
        )
        estimate, low, high = table[:, ~np.isnan(table).any(axis=0)]
        truth = scenario.truth.ravel()[part]
        missed = (truth < low) | (high < truth)
        with np.errstate(all="ignore"):  # in units of the interval's side that faces the truth
            distance = np.abs(
                (truth - estimate) / (np.where(truth < estimate, low, high) - estimate)
            )
        order = np.lexsort((np.nan_to_num(distance), missed))
        ranks = np.linspace(0, len(order) - 1, min(len(order), _MOST_INTERVALS)).astype(int)
        shown = order[ranks]
        finite = np.concatenate(
            [[truth], *(one[np.isfinite(one)] for one in (estimate, low, high))]
        )
        low, high = (np.clip(one[shown], finite.min(), finite.max()) for one in (low, high))
        heights = 100 * (ranks + 0.5) / max(len(order), 1)
        for rows, colour, text in (
            (~missed[shown], style.LIGHT, "covers"),
            (missed[shown], _MISSED, "misses"),
        ):
            ax.hlines(heights[rows], low[rows], high[rows], colour, linewidth=0.6, label=text)
        ax.axvline(truth, color=style.DARK, linewidth=0.9, label="truth")
        ax.axhline(100 * scenario.level, color="0.3", linewidth=0.8, linestyle="--", label="level")

    def decorate(self, figure: "Figure") -> None:
        """Add the title and the legend."""
        figure.suptitle(
            _title(self._result, f"{100 * self._result.level:g}% intervals", ["coverage"])
        )
        legend_below(figure, *figure.axes[0].get_legend_handles_labels())
