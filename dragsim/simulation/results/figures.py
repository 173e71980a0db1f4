"""A study's metrics against a factor, in panels; and what its other figures share."""

import itertools
import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.report import escape
from dragsim.report.fitting import legend_below
from dragsim.report.view import Layout
from dragsim.report.words import percent
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.cells import Arrangement, Cells, FigureCell, replications_in_words
from dragsim.simulation.results.metrics import measure_of
from dragsim.simulation.running.levels import is_real
from dragsim.traits import TRAITS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 24
_MOST_SHARES = 12  # of failures, written along one line
MAX_SHARED_PANELS = 64  # they need less room
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9")
Key = tuple[str, ...]


def check_panels(panels: int, most: int = MAX_PANELS) -> None:
    """Refuse a figure that could not be read."""
    if panels > most:
        raise InputValueError(
            None,
            f"the figure would have {panels:,} panels, above the limit of {most}: choose some "
            'settings with at(), lay them out with `rows` and `columns`, or give kind="loops"',
        )


def flowing_layout(panels: int, columns: int) -> Layout:
    """Return panels in rows of so many, if that is from two to four."""
    check_panels(panels)
    columns = columns if 1 < columns <= 4 else min(panels, 2 if panels == 4 else 3)
    rows = math.ceil(panels / columns)
    size = (max(5.0, 2.9 * columns), 1.0 + 2.4 * rows)
    return Layout(rows, columns, size, blank=rows * columns - panels)


def plot_text(*parts: str, width: int = 40) -> str:
    """Join a user's texts, which stay text, and wrap them."""
    return textwrap.fill(escape.plot_label(", ".join(filter(None, parts))), width)


def place_in_words(cell: FigureCell, dimension: str) -> str:
    """Return "n = 50", or a component's name."""
    if dimension in cell.scenario.setting:
        return f"{dimension} = {cell.text(dimension)}"
    is_number = dimension == "component" and isinstance(cell.component, int)
    return f"component {cell.component}" if is_number else cell.text(dimension)


def figure_title(cells: Cells, what: str, figures: Sequence[FigureCell]) -> str:
    """Return what is shown, with the factors that do not vary and the replications."""
    return f"{what}\n{plot_text(cells.fixed, replications_in_words(figures), width=200)}"


def method_look(methods: Sequence[str], name: str) -> dict[str, Any]:
    """Return a method's colour, line, marker and label. The paper's methods keep their look."""
    if all(one in TRAITS for one in methods):
        return TRAITS[name].line(plot_text(name)) | {"marker": TRAITS[name].marker}
    k = methods.index(name)
    line = ("-", "--", "-.", ":")[k % 4]
    colour = _COLOURS[k % len(_COLOURS)]
    return {"color": colour, "linestyle": line, "marker": "os^Dv"[k % 5], "label": plot_text(name)}


def mark_nominal(ax: "Axes", metric: str, level: float) -> None:
    """Draw the value that a metric should have, if there is one."""
    nominal = dict.fromkeys(("bias", "relative_bias", "median_bias", "se_error"), 0.0)
    nominal |= {"coverage": level, "centred_coverage": level, "rejection": 1 - level}
    if metric in nominal:
        ax.axhline(nominal[metric], color="0.7", linewidth=0.8, zorder=0)


def mark_failures(ax: "Axes", x: Floats, y: Floats, shares: Floats, colour: Any) -> None:
    """Ring each point that leaves out failed replications, and write their share beside it."""
    marked = np.flatnonzero((shares > 0) & np.isfinite(y))
    if len(marked):
        ax.plot(x[marked], y[marked], "o", markersize=9, markerfacecolor="none", color=colour)
    for k in marked[np.argsort(-shares[marked])[:_MOST_SHARES]]:
        text = percent(shares[k])
        ax.annotate(
            text, (x[k], y[k]), (6, 4), textcoords="offset points", color=colour, size="small"
        )


def on_failures(shares: Iterable[float]) -> str:
    """Return the line of a title that explains those rings, if there are any."""
    most = max(shares, default=0)
    return (
        f"\nRinged points leave out the replications that failed: up to {percent(most)}"
        if most
        else ""
    )


def grouped(
    figures: Sequence[FigureCell], dimensions: Sequence[str]
) -> dict[Key, list[FigureCell]]:
    """Return the figures at each place along some dimensions."""
    groups = defaultdict(list)
    for cell in figures:
        groups[tuple(place_in_words(cell, name) for name in dimensions)].append(cell)
    return groups


class MetricFigure:
    """A line for each method, and a panel for each metric, other factors' value and component."""

    def __init__(self, cells: Cells, metrics: Sequence[str], arrangement: Arrangement) -> None:
        self._cells = cells
        self._figures = sorted(cells.of(metrics), key=lambda one: metrics.index(one.metric))
        placed = [*arrangement.rows, *arrangement.columns]
        free = [name for name in cells.varying if name not in placed]
        self._x = arrangement.x or next(iter(free), None)
        others = [name for name in (*free, "component") if name != self._x and name not in placed]
        self._shares_axes = bool(placed)
        if not placed:
            self._panels = list(grouped(self._figures, ["metric", *others]).items())
            self._columns = len(grouped(self._figures, others))
            return
        across = [*arrangement.columns] or others
        down = [*["metric"] * ("metric" not in placed), *arrangement.rows]
        self._rows = down + [name for name in others if name not in across]
        self._across = across
        rows, columns = grouped(self._figures, self._rows), grouped(self._figures, across)
        check_panels(len(rows) * len(columns), MAX_SHARED_PANELS)
        at = grouped(self._figures, [*self._rows, *across])
        keys = itertools.starmap(tuple.__add__, itertools.product(rows, columns))
        self._panels = [(key, at.get(key, [])) for key in keys]
        self._columns = len(columns)

    def layout(self) -> Layout:
        """Return the grid of panels."""
        if not self._shares_axes:
            return flowing_layout(len(self._panels), self._columns)
        rows, columns = len(self._panels) // self._columns, self._columns
        return Layout(rows, columns, (max(5.0, 1.0 + 1.9 * columns), 1.5 + 1.5 * rows))

    def draw(self, axes: Sequence["Axes"]) -> None:
        """Draw each panel."""
        methods = self._cells.methods
        for ax, (key, figures) in zip(axes, self._panels, strict=True):
            places, is_numeric = self._horizontal_axis(
                ax, self._figures if self._shares_axes else figures
            )
            for k, name in enumerate(methods):
                shift = 0.5 * ((k + 0.5) / len(methods) - 0.5) * (not is_numeric)
                points = sorted(
                    (
                        k if self._x is None else places[one.text(self._x)] + shift,
                        one.value,
                        one.se,
                        one.left_out,
                    )
                    for one in figures
                    if one.method == name
                )
                if points:
                    x, y, se, left_out = np.transpose(points)
                    look = method_look(methods, name)
                    look |= {} if is_numeric else {"linestyle": "none"}
                    ax.errorbar(x, y, 2 * se, capsize=2, elinewidth=0.9, **look)
                    mark_failures(ax, x, y, left_out, look["color"])
            if figures:
                mark_nominal(ax, figures[0].metric, figures[0].scenario.level)
                ax.set_ylabel(plot_text(measure_of(figures[0].metric).title))
            if not self._shares_axes:
                ax.set_title(plot_text(*key[1:]))
        if self._shares_axes:
            self._share(axes)

    def _share(self, axes: Sequence["Axes"]) -> None:
        """Give all panels one horizontal axis, and each metric a vertical one. Label the edges."""
        first_of_metric: dict[str, Axes] = {}
        for place, (ax, (key, _)) in enumerate(zip(axes, self._panels, strict=True)):
            words = dict(zip([*self._rows, *self._across], key, strict=True))
            metric = words["metric"]
            if ax is not axes[0]:
                ax.sharex(axes[0])
            if (first := first_of_metric.setdefault(metric, ax)) is not ax:
                ax.sharey(first)
            row, column = divmod(place, self._columns)
            is_lowest = place >= len(axes) - self._columns
            has_labels = column == 0 or "metric" in self._across
            ax.tick_params(labelbottom=is_lowest, labelleft=has_labels)
            ax.set_xlabel(ax.get_xlabel() * is_lowest)
            ax.set_ylabel(plot_text(metric, width=20) * has_labels)
            if row == 0:
                ax.set_title(plot_text(*(words[name] for name in self._across), width=24))
            if column == self._columns - 1:
                text = plot_text(
                    *(words[name] for name in self._rows if name != "metric"), width=20
                )
                ax.text(1.04, 0.5, text, transform=ax.transAxes, rotation=270, va="center")
        for ax in first_of_metric.values():  # sharing keeps the first panel's limits
            ax.autoscale(axis="y")

    def _horizontal_axis(
        self, ax: "Axes", figures: list[FigureCell]
    ) -> tuple[dict[str, float], bool]:
        """Label the axis. Return each level's place on it, and whether it is numeric."""
        if self._x is None:
            names = [plot_text(name, width=14) for name in self._cells.methods]
            ax.set_xticks(range(len(names)), names, rotation=0 if len(names) < 6 else 90)
            ax.set_xlim(-0.5, len(names) - 0.5)
            return {}, False
        ax.set_xlabel(plot_text(self._x))
        levels = {one.text(self._x): one.scenario.setting[self._x] for one in figures}
        labels = [plot_text(text, width=14) for text in levels]
        if not all(map(is_real, levels.values())):
            ax.set_xticks(range(len(levels)), labels)
            ax.set_xlim(-0.5, len(levels) - 0.5)
            return {text: place for place, text in enumerate(levels)}, False
        values = list(map(float, levels.values()))
        if min(values) > 0 and max(values) > 3 * np.median(values):  # they grow by factors
            ax.set_xscale("log")
            ax.minorticks_off()
        if len(values) <= 6:
            ax.set_xticks(values, labels)
        return dict(zip(levels, values, strict=True)), True

    def decorate(self, figure: "Figure") -> None:
        """Add the title and the legend."""
        what = "Bars are two Monte Carlo standard errors each way"
        rings = on_failures(one.left_out for one in self._figures)
        figure.suptitle(figure_title(self._cells, what, self._figures) + rings)
        if self._x is not None:
            drawn = {one.get_label(): one for ax in figure.axes for one in ax.containers}
            legend_below(figure, list(drawn.values()), list(drawn))  # type: ignore[arg-type]
