"""The nested-loop plot (Rücker and Schwarzer, 2014): every setting along one axis."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dragsim.report.fitting import legend_below
from dragsim.report.view import Layout
from dragsim.report.words import listed
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.cells import Cells
from dragsim.simulation.results.figures import (
    check_panels,
    figure_title,
    grouped,
    mark_failures,
    mark_nominal,
    method_look,
    on_failures,
    plot_text,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 8
_PANEL_INCHES = 2.3
_FACTOR_INCHES = 0.42


class LoopsFigure:
    """A panel for each metric and component. Steps under each show where a factor changes."""

    def __init__(self, cells: Cells, metrics: Sequence[str]) -> None:
        if not cells.varying:
            raise InputValueError("kind", "kind loops needs a factor with several levels")
        self._cells = cells
        self._figures = sorted(cells.of(metrics), key=lambda one: metrics.index(one.metric))
        self._panels = grouped(self._figures, ["metric", "component"])
        check_panels(len(self._panels), _MOST_PANELS)
        points = [one.setting for one in cells.scenarios]
        self._levels = {
            name: list(dict.fromkeys(one.text(name) for one in points)) for name in cells.varying
        }
        # Each setting's place among each factor's levels. The first factor changes most slowly.
        self._steps = {
            one: [levels.index(one.setting.text(name)) for name, levels in self._levels.items()]
            for one in cells.scenarios
        }
        self._order = sorted(cells.scenarios, key=self._steps.__getitem__)

    def layout(self) -> Layout:
        """Return a column of wide panels, with the factors' own at the bottom."""
        height = 1.0 + _PANEL_INCHES * len(self._panels) + _FACTOR_INCHES * len(self._levels)
        return Layout(len(self._panels) + 1, 1, (min(7 + len(self._order) / 60, 14), height))

    def draw(self, axes: Sequence["Axes"]) -> None:
        """Draw each method as steps, within a band of two Monte Carlo errors."""
        edges = np.arange(len(self._order) + 1)
        for ax, (key, figures) in zip(axes, self._panels.items(), strict=False):
            for name in self._cells.methods:
                own = {
                    one.scenario: (one.value, one.se, one.left_out)
                    for one in figures
                    if one.method == name
                }
                if own:
                    value, se, left_out = np.transpose(
                        [own.get(one, (np.nan,) * 3) for one in self._order]
                    )
                    look = method_look(self._cells.methods, name)
                    look.update(marker="", linewidth=1)
                    low, high = (
                        np.append(one, one[-1]) for one in (value - 2 * se, value + 2 * se)
                    )
                    ax.fill_between(
                        edges, low, high, step="post", color=look["color"], alpha=0.2, lw=0
                    )
                    ax.step(edges, np.append(value, value[-1]), where="post", **look)
                    mark_failures(ax, edges[1:] - np.float64(0.5), value, left_out, look["color"])
            mark_nominal(ax, figures[0].metric, figures[0].scenario.level)
            ax.set(ylabel=plot_text(*key, width=30), xticks=[], xlim=(0, len(self._order)))
        self._draw_factors(axes[-1])

    def _draw_factors(self, ax: "Axes") -> None:
        steps = np.array([self._steps[one] for one in self._order])
        edges = np.arange(len(steps) + 1)
        for k, (name, levels) in enumerate(self._levels.items()):
            heights = -k + 0.4 * steps[:, k] / (len(levels) - 1)
            ax.stairs(heights, edges, baseline=None, color="0.35", linewidth=0.8)
            ax.text(0, 0.47 - k, plot_text(f"{name} = {listed(levels)}", width=150), va="bottom")
        ax.set(xlim=(0, len(steps)), ylim=(0.9 - len(self._levels), 1))
        ax.set_axis_off()

    def decorate(self, figure: "Figure") -> None:
        """Add the title and the legend, and give the factors no more room than they need."""
        heights = [_PANEL_INCHES] * len(self._panels) + [_FACTOR_INCHES * len(self._levels)]
        grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
        for place, ax in enumerate(figure.axes):
            ax.set_subplotspec(grid[place])
        what = f"{len(self._order):,} settings; bands are two Monte Carlo standard errors each way"
        rings = on_failures(one.left_out for one in self._figures)
        figure.suptitle(figure_title(self._cells, what, self._figures) + rings)
        drawn = {
            label: handle
            for ax in figure.axes
            for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
        }
        legend_below(figure, list(drawn.values()), list(drawn))
