"""The zip plot: each method's intervals, ranked by how far the truth is from them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dragsim.report import style
from dragsim.report.fitting import legend_below
from dragsim.report.view import Layout
from dragsim.report.words import percent
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.cells import Cells, FigureCell
from dragsim.simulation.results.figures import (
    figure_title,
    flowing_layout,
    place_in_words,
    plot_text,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_INTERVALS = 1000  # in a panel
_MISSED = "#D55E00"


class ZipFigure:
    """A panel for each setting, component and method that has intervals."""

    def __init__(self, cells: Cells, metrics: Sequence[str]) -> None:
        if metrics:
            raise InputValueError("metric", "metric has no effect on a zip plot")
        self._cells = cells
        places = {one: place for place, one in enumerate(cells.scenarios)}
        self._panels = sorted(
            cells.of(["coverage"]), key=lambda one: (places[one.scenario], one.part or 0)
        )
        if not self._panels:
            message = "kind zip needs a method that returns se, or low and high, and a truth"
            raise InputValueError("kind", message)

    def layout(self) -> Layout:
        """Return the grid of panels."""
        return flowing_layout(len(self._panels), len({one.method for one in self._panels}))

    def draw(self, axes: Sequence["Axes"]) -> None:
        """Draw each panel. Those of one setting and component share their horizontal axis."""
        first_axes: dict[object, Axes] = {}
        for ax, cell in zip(axes, self._panels, strict=True):
            if (first := first_axes.setdefault((cell.scenario, cell.part), ax)) is not ax:
                ax.sharex(first)
            self._draw_intervals(ax, cell)
            places = (place_in_words(cell, name) for name in (*self._cells.varying, "component"))
            title = f"{plot_text(cell.method, *places)}\ncovers {cell.value:.1%}"
            title += f", but {percent(cell.left_out)} failed" if cell.left_out else ""
            ax.set(title=title, ylim=(0, 100), ylabel="rank by distance, %")

    def _draw_intervals(self, ax: "Axes", cell: FigureCell) -> None:
        found = cell.scenario.replicates(cell.method)
        assert found.interval is not None
        assert found.truth is not None
        estimates = found["estimate"]
        centres = sum(found.interval) / 2 if estimates is None else estimates
        columns = np.broadcast_arrays(centres, *found.interval, found.truth)
        table = np.array([one.reshape(len(one), -1)[:, cell.part or 0] for one in columns])
        truth = table[3, 0]
        if truth_varies := found["truth"] is not None:
            table, truth = table - table[3], 0.0
        ax.set_xlabel("interval − truth" if truth_varies else "interval")
        estimate, low, high, _ = table[:, ~np.isnan(table).any(axis=0)]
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
        ax.axhline(
            100 * cell.scenario.level, color="0.3", linewidth=0.8, linestyle="--", label="level"
        )

    def decorate(self, figure: "Figure") -> None:
        """Add the title and the legend."""
        what = f"{100 * self._panels[0].scenario.level:g}% intervals"
        figure.suptitle(figure_title(self._cells, what, self._panels))
        legend_below(figure, *figure.axes[0].get_legend_handles_labels())
