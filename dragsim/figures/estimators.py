"""Ten estimators, bagged and dragged, from the committed table of `benchmarks/any_estimator.py`."""

import numpy as np

from dragsim.figures.recipe import Numbers, Recipe, committed_table
from dragsim.methods import Method, chosen_methods, traits_of
from dragsim.report.chart import (
    Axis,
    Chart,
    Crossline,
    Look,
    Mark,
    Panel,
    Series,
    beside,
    size_axis,
)

_METHODS = ("base", "bagging", Method("subagging", like="bagging"), "dragging")


def _rows() -> Numbers:
    return committed_table("estimators.csv", lambda row: row.pop("estimator"))


def _chart(numbers: Numbers) -> Chart:
    base, *others = traits_of(chosen_methods(_METHODS)).values()
    abreast = len(numbers) // 2
    y = Axis("MSE over that of base", limits=(0, 1.15))
    panels = []
    for place, (title, columns) in enumerate(numbers.items()):
        n = columns["n"]
        marks: list[Mark] = [Crossline(1, base.look())]
        if "explained" in columns:
            left = (1 - 10 / 11 * columns["explained"][0]) * np.array(columns["bagging"])
            marks.append(Series(n, left, Look("0.8", "bagging × effective ρ", width=4)))
        for k, method in enumerate(others):
            ratios, se = columns[method.name], columns[f"{method.name} se"]
            marks.append(Series(beside(n, k, len(others)), ratios, method.look(), se))
        panels.append(Panel(marks, size_axis(n), y.bare() if place % abreast else y, title))
    heading = (
        "What bagging and dragging leave of an estimator's error (±2 s.e.)\n"
        "N = 10·n, cubic weights, 100 bags, 1,000 replications"
    )
    return Chart(panels, abreast, (9, 5.4), heading)


RECIPES = (Recipe("estimators", _rows, _chart),)
