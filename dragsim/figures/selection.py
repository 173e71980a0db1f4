"""Selection on real tables, drawn from the committed table of `benchmarks/selection.py`."""

import csv
from importlib import resources
from typing import TYPE_CHECKING

import numpy as np

from dragsim.figures.recipe import Numbers, Recipe
from dragsim.report.fitting import legend_below
from dragsim.traits import FOUR, TRAITS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = 4


def _rows() -> Numbers:
    text = resources.files("dragsim.figures").joinpath("selection.csv").read_text("utf-8")
    tables: Numbers = {}
    for row in csv.DictReader(text.splitlines()):
        columns = tables.setdefault(f"{row.pop('table')} ({row.pop('family')})", {})
        for key, value in row.items():
            columns.setdefault(key, []).append(float(value))
    return tables


def _draw(numbers: Numbers, figure: "Figure") -> None:
    axes = figure.subplots(-(-len(numbers) // _COLUMNS), _COLUMNS, sharex=True)
    by_rho = sorted(numbers.items(), key=lambda item: item[1]["rho"][0])
    sizes = sorted({one for columns in numbers.values() for one in columns["n"]})
    for ax, (title, columns) in zip(axes.flat, by_rho, strict=True):
        n = np.array(columns["n"])
        for k, name in enumerate(FOUR):
            method = TRAITS[name]
            across = n if n.size > 1 else n * [0.8, 1.25]  # a line needs two ends
            ax.plot(across, np.resize(columns[f"{name} limit"], across.size), **method.line())
            ax.errorbar(
                n * 1.07 ** (k - 1.5),  # so that no bar hides another
                columns[name],
                2 * np.array(columns[f"{name} se"]),
                color=method.colour,
                marker=method.marker,
                linestyle="none",
                elinewidth=0.8,
            )
        ax.axhline(1, color="0.75", linewidth=0.8, zorder=0)
        size = f"{columns['rows'][0]:,.0f} rows"
        ax.set(title=f"{title}\nρ = {columns['rho'][0]:.2f}, {size}", xscale="log", ylim=(0, None))
        ax.set_xticks(sizes, [f"{one:,.0f}" for one in sizes])
        ax.minorticks_off()
    for ax in axes[-1]:
        ax.set_xlabel("n")
    figure.supylabel("risk / tr(H·V₁)", fontsize="medium")
    figure.suptitle(
        "The limit (lines) and the real procedure (points, ±2 s.e.); 1 is keeping every term\n"
        "hard rule, c = 1.96, N = 4,000, 100 bags, calibrated weights, 100 replications"
    )
    lines, labels = axes[0, 0].get_legend_handles_labels()
    points = [bars[0] for bars in axes[0, 0].containers]
    legend_below(figure, list(zip(lines, points, strict=True)), labels)  # type: ignore[arg-type]


RECIPES = (Recipe("selection", _rows, _draw, (9, 7.2)),)
