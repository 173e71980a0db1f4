"""Ten estimators, bagged and dragged, from the committed table of `benchmarks/any_estimator.py`."""

import csv
from importlib import resources
from typing import TYPE_CHECKING

import numpy as np

from dragsim.figures.recipe import Numbers, Recipe
from dragsim.methods import Method, chosen_methods, traits_of
from dragsim.report.fitting import legend_below

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METHODS = ("base", "bagging", Method("subagging", like="bagging"), "dragging")


def _rows() -> Numbers:
    text = resources.files("dragsim.figures").joinpath("estimators.csv").read_text("utf-8")
    estimators: Numbers = {}
    for row in csv.DictReader(text.splitlines()):
        columns = estimators.setdefault(row.pop("estimator"), {})
        for key, value in row.items():
            if value != "nan":
                columns.setdefault(key, []).append(float(value))
    return estimators


def _draw(numbers: Numbers, figure: "Figure") -> None:
    axes = figure.subplots(2, len(numbers) // 2, sharex=True, sharey=True)
    base, *others = traits_of(chosen_methods(_METHODS)).values()
    for ax, (title, columns) in zip(axes.flat, numbers.items(), strict=True):
        n = np.array(columns["n"])
        ax.axhline(1, **base.line())
        if "explained" in columns:
            left = (1 - 10 / 11 * columns["explained"][0]) * np.array(columns["bagging"])
            label = "bagging × effective ρ"
            ax.plot(n, left, color="0.8", linewidth=4, label=label, zorder=0)
        for k, method in enumerate(others):
            ax.errorbar(
                n * 1.05 ** (k - 1),  # so that no bar hides another
                columns[method.name],
                2 * np.array(columns[f"{method.name} se"]),
                marker=method.marker,
                elinewidth=0.8,
                **method.line(),
            )
        ax.set(title=title, xscale="log", xlim=(n[0] / 1.5, n[-1] * 1.5), ylim=(0, 1.15))
        ax.set_xticks(n, [f"{one:,.0f}" for one in n])
        ax.minorticks_off()
    for ax in axes[-1]:
        ax.set_xlabel("n")
    figure.supylabel("MSE over that of base", fontsize="medium")
    figure.suptitle(
        "What bagging and dragging leave of an estimator's error (±2 s.e.)\n"
        "N = 10·n, cubic weights, 100 bags, 1,000 replications"
    )
    legend_below(figure, *axes[0, 0].get_legend_handles_labels())


RECIPES = (Recipe("estimators", _rows, _draw, (9, 5.2)),)
