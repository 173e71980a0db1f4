"""Figures of the full study, drawn from its committed tables, since it takes an hour to run."""

import functools
from typing import TYPE_CHECKING

from dragsim.figures.recipe import Numbers, Recipe
from dragsim.study import differences
from dragsim.study.published import read_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_USED = ("dataset", "learner", "labeled", "trials", "bagging", "difference", "difference_se")


def _rows(ratio: str) -> Numbers:
    rows = read_table(ratio)
    kept = [{key: row[key] for key in (*_USED, "p_holm", "p_worse_holm")} for row in rows]
    return {"settings": differences.settings_line(rows[0]), "rows": kept}


def _draw(numbers: Numbers, figure: "Figure") -> None:
    layout = differences.layout(numbers["rows"])
    figure.set_size_inches(layout.size)
    axes = figure.subplots(layout.rows, layout.columns, squeeze=False)
    differences.draw(list(axes.flat), numbers["rows"])
    figure.suptitle(differences.title(numbers["settings"]))


RECIPES = tuple(
    Recipe(f"study_{ratio}", functools.partial(_rows, ratio), _draw, (7.5, 9))
    for ratio in ("kulsif", "calibrated")
)
