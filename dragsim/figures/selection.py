"""Selection on real tables, drawn from the committed table of `benchmarks/selection.py`."""

import numpy as np

from dragsim.figures.recipe import Numbers, Recipe, committed_table
from dragsim.report.chart import (
    Axis,
    Chart,
    Crossline,
    Mark,
    Panel,
    Series,
    beside,
    size_axis,
)
from dragsim.traits import FOUR, TRAITS

_COLUMNS = 4


def _rows() -> Numbers:
    return committed_table("selection.csv", lambda row: f"{row.pop('table')} ({row.pop('family')})")


def _chart(numbers: Numbers) -> Chart:
    x = size_axis({one for columns in numbers.values() for one in columns["n"]})
    by_rho = sorted(numbers.items(), key=lambda item: item[1]["rho"][0])
    panels = []
    for place, (title, columns) in enumerate(by_rho):
        n = np.array(columns["n"])
        across = n if n.size > 1 else n * [0.8, 1.25]  # a line needs two ends
        marks: list[Mark] = [Crossline(1)]
        for k, name in enumerate(FOUR):
            look = TRAITS[name].look()
            limit = np.resize(columns[f"{name} limit"], across.size)
            real = Series(beside(n, k, 4), columns[name], look.as_points(), columns[f"{name} se"])
            marks += [Series(across, limit, look.as_line()), real]
        y = Axis("" if place % _COLUMNS else "risk / tr(H·V₁)", limits=(0, None), reaches=[0])
        size = f"ρ = {columns['rho'][0]:.2f}, {columns['rows'][0]:,.0f} rows"
        panels.append(Panel(marks, x, y, f"{title}\n{size}"))
    heading = (
        "The limit (lines) and the real procedure (points, ±2 s.e.); 1 is keeping every term\n"
        "hard rule, c = 1.96, N = 4,000, 100 bags, calibrated weights, 100 replications"
    )
    return Chart(panels, _COLUMNS, (9, 7.8), heading)


RECIPES = (Recipe("selection", _rows, _chart),)
