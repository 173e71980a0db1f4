"""Draw the panels of Figure 1: exact values as lines, simulated values as points."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dragsim.methods import METHODS
from dragsim.report.view import Layout
from dragsim.runtime.errors import InputValueError
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.moments import METRICS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_ROWS = 24
_MAX_POINTS = 11


def check_rows(rows: int) -> None:
    """Refuse a figure too tall to read."""
    if rows > MAX_ROWS:
        raise InputValueError(None, f"a figure can show at most {MAX_ROWS} settings, not {rows}")


def layout(rows: int) -> Layout:
    """Return the layout for `rows` settings, each a row of three panels as wide as a page."""
    check_rows(rows)
    return Layout(rows, len(METRICS), (7.5, 0.7 + 2.3 * rows))


def row_of(axes: Sequence["Axes"], row: int) -> Sequence["Axes"]:
    """Return one setting's panels, from those of a whole figure."""
    return axes[row * len(METRICS) : (row + 1) * len(METRICS)]


def evenly_spaced(count: int, most: int) -> list[int]:
    """Return at most `most` of the positions 0 to count − 1, with both ends."""
    return [round(position) for position in np.linspace(0, count - 1, min(count, most)).tolist()]


def draw_panel(ax: "Axes", metric: str, lines: Curves | None, points: Curves | None) -> None:
    """Draw one metric against b. Points carry bars of two standard errors."""
    curves = lines or points
    assert curves is not None
    order = np.argsort(curves.b)
    marked = order[evenly_spaced(order.size, _MAX_POINTS)]
    for name in curves:
        method = METHODS[name]
        ax.plot(
            curves.b[order],
            getattr(curves[name], metric)[order],
            marker=method.marker if order.size == 1 else "",
            **method.line(),
        )
        if points is not None:
            values, errors = points[name].with_error(metric)
            ax.errorbar(
                points.b[marked],
                values[marked],
                2 * errors[marked],
                color=method.colour,
                linestyle="none",
                marker=method.marker,
                markersize=3,
                markerfacecolor="white",
                markeredgewidth=0.7,
                elinewidth=0.7,
            )
    ax.set(xlabel="b", ylabel=METRICS[metric])
    ax.locator_params(axis="x", nbins=6)
    ax.update_datalim([(curves.b[0], 0)])  # the axis starts at 0


def draw_row(
    axes: Sequence["Axes"], lines: Curves | None, points: Curves | None, title: str = ""
) -> None:
    """Draw squared bias, variance and MSE."""
    for ax, metric in zip(axes, METRICS, strict=True):
        draw_panel(ax, metric, lines, points)
    if title:
        axes[1].set_title(title)


def decorate(figure: "Figure", title: str) -> None:
    """Put the title above the panels, and the first panel's legend below them.

    The margins are fixed, and tick labels kept short to fit them. Matplotlib's layout engine
    would draw the figure twice, which is a tenth of the default command's time.
    """
    height = figure.get_figheight()
    top_margin = 0.58 if figure.axes[1].get_title() else 0.38  # inches
    figure.set_layout_engine(None)
    figure.subplots_adjust(
        left=0.085,
        right=0.985,
        bottom=0.72 / height,
        top=1 - top_margin / height,
        wspace=0.36,
        hspace=0.55,
    )
    for ax in figure.axes:
        ax.ticklabel_format(scilimits=(-2, 4))
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="lower center", ncols=min(len(labels), 5), borderaxespad=0)
    figure.suptitle(title, y=1 - 0.06 / height)
