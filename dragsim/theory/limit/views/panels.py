"""The panels of Figure 1: exact values as lines, simulated values as points."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dragsim.report.chart import (
    Axis,
    Chart,
    Crossline,
    Look,
    Mark,
    Note,
    Panel,
    Series,
    guide,
)
from dragsim.report.display import METRICS, Display
from dragsim.report.view import Shown, View
from dragsim.runtime.errors import InputValueError
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.exact import compute
from dragsim.theory.limit.moments import PAPERS_METRICS
from dragsim.theory.limit.views.arrangement import arranged, check_rows
from dragsim.theory.limit.views.grids import evenly_spaced, fine_grid

_MAX_POINTS = 11
_CHARACTERS_PER_INCH = 11
_LONGEST_PLAIN_TITLE = 105  # characters that fit the page's width
# Matplotlib's layout engine would draw the figure twice, a tenth of the default command's time.
_MARGINS = {"left": 0.085, "right": 0.985, "bottom": 0.24, "top": 0.873, "wspace": 0.36}


@dataclass(frozen=True)
class Row:
    """One setting's exact curves, its simulated ones, or both."""

    lines: Curves | None
    points: Curves | None
    title: str = ""


class PanelsView(View[Shown]):
    """A view whose figure has a panel for each setting and metric."""

    choices = ("metric", "unthresholded")
    symbols = "bcnxNV"

    @abstractmethod
    def rows(self) -> list[Row]:
        """Return what to draw."""

    @abstractmethod
    def figure_title(self) -> str:
        """Return the settings that the rows share."""

    def chart(self) -> Chart:
        return chart_of(self.rows(), self.figure_title(), self.display)


def metrics_of(display: Display) -> Sequence[str]:
    """Return the chosen metrics, or else those of Figure 1."""
    return display.metrics or PAPERS_METRICS


def chart_of(rows: Sequence[Row], title: str, display: Display) -> Chart:
    """Return a row of panels for each setting; or, for one metric, a grid of the settings."""
    check_rows(len(rows))
    metrics = metrics_of(display)
    abreast = len(metrics) if len(metrics) > 1 else {1: 1, 2: 2, 4: 2}.get(len(rows), 3)
    panels = [panel for row in rows for panel in _panels(row, display)]
    chart = arranged(panels, abreast, display, title)

    # A setting's title stands over the middle of its row, or over the first of its column.
    spanned = min(len(metrics), chart.columns)
    room = int(_CHARACTERS_PER_INCH * chart.size[0] * spanned / chart.columns)
    for index, row in enumerate(rows):
        at = index * len(metrics) + (spanned - 1) // 2
        panels[at] = replace(panels[at], title=_broken_at_commas(row.title, room))

    labels = {mark.look.label for mark in panels[-1].marks if not isinstance(mark, Note)}
    has_one_line_each = (
        len(title) <= _LONGEST_PLAIN_TITLE and len(labels) <= 5 and len("".join(labels)) <= 60
    )
    is_figure_1 = not (rows[0].title or display.metrics or display.has_own_look)
    margins = _MARGINS if is_figure_1 and has_one_line_each else None
    return replace(chart, panels=panels, margins=margins)


def _panels(row: Row, display: Display) -> Iterator[Panel]:
    """Yield each metric against b, for one setting."""
    lines = row.lines or row.points
    assert lines is not None
    if row.lines:
        laws = [lines.setting.law(name) for name in lines]
        lines = compute(lines.setting, fine_grid(laws, lines.b))
    order = np.argsort(lines.b)
    for metric in metrics_of(display):
        marks: list[Mark] = [
            Series(lines.b[order], getattr(lines[name], metric)[order], method.curve(order.size))
            for name, method in lines.setting.traits.items()
        ]
        if row.points:
            marks += _points(row.points, metric)
        if display.unthresholded and metric in ("variance", "mse"):
            marks += _unthresholded(lines)
        yield Panel(marks, Axis("b"), Axis(METRICS[metric], reaches=[0], group=metric))


def _points(curves: Curves, metric: str) -> Iterator[Series]:
    """Yield some of the simulated values, and an entry for the legend that explains them."""
    shown = np.argsort(curves.b)[evenly_spaced(curves.b.size, _MAX_POINTS)]
    for name, method in curves.setting.traits.items():
        values, errors = curves[name].with_error(metric)
        look = method.look().as_points(is_hollow=True)
        yield Series(curves.b[shown], values[shown], look, errors[shown])
    yield Series([], [], Look("0.35", "simulated ± 2 s.e.", None, "o", is_hollow=True))


def _unthresholded(curves: Curves) -> list[Crossline]:
    """Mark the risks of Z itself: 1 for the plain fit, and ρ for the weighted one."""
    if not all(one.estimates_b for one in curves.setting.each()):
        message = "unthresholded marks the risks of estimates of b, which is not this rule's target"
        raise InputValueError("unthresholded", message)
    return [
        Crossline(curves.x**2, guide("no threshold: 1")),
        Crossline(curves.x**2 * curves.rho, guide("no threshold: ρ", "--")),
    ]


def _broken_at_commas(title: str, room: int) -> str:
    lines = [""]
    for part in title.split(", "):
        if lines[-1] and len(lines[-1]) + len(part) > room:
            lines.append("")
        lines[-1] += f"{part}, "
    return "\n".join(line.rstrip() for line in lines).removesuffix(",")
