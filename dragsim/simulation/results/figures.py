"""A study's metrics against a factor, in panels; and what its other figures share."""

import itertools
import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dragsim.report import escape
from dragsim.report.chart import (
    Axis,
    Chart,
    Crossline,
    Look,
    Mark,
    Panel,
    Series,
    list_axis,
)
from dragsim.report.words import percent
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.cells import Arrangement, Cells, FigureCell, replications_in_words
from dragsim.simulation.running.levels import is_real
from dragsim.traits import TRAITS

MAX_PANELS = 24
MAX_SHARED_PANELS = 64  # they need less room
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9")
SHARES = (
    "coverage",
    "centred_coverage",
    "claim_coverage",
    "rejection",
)  # which any two panels can be compared in
Key = tuple[str, ...]


def check_panels(panels: int, most: int = MAX_PANELS) -> None:
    """Refuse a figure that could not be read."""
    if panels > most:
        raise InputValueError(
            None,
            f"the figure would have {panels:,} panels, above the limit of {most}: choose some "
            'settings with at(), lay them out with `rows` and `columns`, or give kind="loops"',
        )


def flowing(panels: Sequence[Panel], columns: int, title: str) -> Chart:
    """Return panels in rows of so many, if that is from two to four."""
    count = len(panels)
    columns = columns if 1 < columns <= 4 else min(count, 2 if count == 4 else 3)
    rows = math.ceil(count / columns)
    return Chart(panels, columns, (max(5.0, 2.9 * columns), 1.0 + 2.4 * rows), title)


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


def method_look(methods: Sequence[str], name: str) -> Look:
    """Return a method's colour, line, marker and label. The paper's methods keep their look."""
    if all(one in TRAITS for one in methods):
        return TRAITS[name].look(plot_text(name))
    k = methods.index(name)
    line = ("-", "--", "-.", ":")[k % 4]
    return Look(_COLOURS[k % len(_COLOURS)], plot_text(name), line, "os^Dv"[k % 5])


def nominal(metric: str, level: float) -> list[Mark]:
    """Return a line at the value that a metric should have, if there is one."""
    values = dict.fromkeys(("bias", "relative_bias", "median_bias", "se_error"), 0.0)
    values |= dict.fromkeys(("coverage", "centred_coverage", "claim_coverage"), level)
    values |= {
        "rejection": 1 - level,
        "rejection_10": 0.1,
        "rejection_5": 0.05,
        "rejection_1": 0.01,
    }
    return [Crossline(values[metric])] if metric in values else []


def factor_axis(name: str, levels: Mapping[str, Any]) -> tuple[Axis, dict[str, float]]:
    """Return a factor's axis, and the place on it of each level, which is given by its text."""
    labels = [plot_text(text, width=14) for text in levels]
    if not all(map(is_real, levels.values())):
        return list_axis(labels, plot_text(name)), {text: k for k, text in enumerate(levels)}
    values = list(map(float, levels.values()))
    grows_by_factors = min(values) > 0 and max(values) > 3 * float(np.median(values))
    ticks = dict(zip(values, labels, strict=True)) if len(values) <= 6 else None
    return Axis(plot_text(name), grows_by_factors, ticks), dict(zip(levels, values, strict=True))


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


def metric_chart(cells: Cells, metrics: Sequence[str], arrangement: Arrangement) -> Chart:
    """Return a line for each method, and a panel for each metric, other level and component."""
    figures = sorted(cells.of(metrics), key=lambda one: metrics.index(one.metric))
    placed = [*arrangement.rows, *arrangement.columns]
    free = [name for name in cells.varying if name not in placed]
    x = arrangement.x or next(iter(free), None)
    others = [name for name in (*free, "component") if name != x and name not in placed]
    what = "Bars are two Monte Carlo standard errors each way"
    title = figure_title(cells, what, figures) + on_failures(one.left_out for one in figures)
    if placed:
        across = [*arrangement.columns] or others
        down = [*arrangement.rows, *(name for name in others if name not in across)]
        down = down if "metric" in placed else ["metric", *down]
        return replace(_table_of_panels(cells, figures, x, down, across), title=title)
    groups = grouped(figures, ["metric", *others])
    check_panels(len(groups))
    panels = [
        replace(_panel(cells, own, x, own), title=plot_text(*places))
        for (_, *places), own in groups.items()
    ]
    return flowing(panels, len(grouped(figures, others)), title)


def _panel(
    cells: Cells, figures: Sequence[FigureCell], x: str | None, on_the_axis: Sequence[FigureCell]
) -> Panel:
    methods = cells.methods
    places: dict[str, float] = {}
    if x is None:
        axis = list_axis([plot_text(name, width=14) for name in methods])
        is_numeric = False
    else:
        levels = {one.text(x): one.scenario.setting[x] for one in on_the_axis}
        axis, places = factor_axis(x, levels)
        is_numeric = all(map(is_real, levels.values()))
    marks: list[Mark] = []
    for k, name in enumerate(methods):
        shift = 0 if is_numeric else 0.5 * ((k + 0.5) / len(methods) - 0.5)
        points = sorted(
            (k if x is None else places[one.text(x)] + shift, one.value, one.se, one.left_out)
            for one in figures
            if one.method == name
        )
        if points:
            at, values, se, left_out = np.transpose(points)
            look = method_look(methods, name)
            look = look if is_numeric else look.as_points()
            marks.append(Series(at, values, look if x else replace(look, label=""), se, left_out))
    if not figures:
        return Panel([], axis)
    metric = figures[0].metric
    y = Axis(plot_text(figures[0].text("metric")), group=metric, always=metric.startswith(SHARES))
    return Panel([*marks, *nominal(metric, figures[0].scenario.level)], axis, y)


def _table_of_panels(
    cells: Cells, figures: list[FigureCell], x: str | None, down: list[str], across: list[str]
) -> Chart:
    """Give all panels one horizontal axis, and each metric a vertical one. Label the edges."""
    rows, columns = list(grouped(figures, down)), list(grouped(figures, across))
    check_panels(len(rows) * len(columns), MAX_SHARED_PANELS)
    groups = grouped(figures, [*down, *across])
    panels = []
    for row, column in itertools.product(rows, columns):
        panel = _panel(cells, groups.get(row + column, []), x, figures)
        metric = (row + column)[[*down, *across].index("metric")]
        y = Axis(plot_text(metric, width=20), group=metric, always=True)
        horizontal = replace(panel.x, group="x", always=True)
        side = [text for name, text in zip(down, row, strict=True) if name != "metric"]
        panels.append(
            Panel(
                panel.marks,
                horizontal if row == rows[-1] else horizontal.bare(),
                y if column == columns[0] or "metric" in across else y.bare(),
                plot_text(*column, width=24) if row == rows[0] else "",
                plot_text(*side, width=20) if column == columns[-1] else "",
            )
        )
    size = (max(5.0, 1.0 + 1.9 * len(columns)), 1.5 + 1.5 * len(rows))
    return Chart(panels, len(columns), size)
