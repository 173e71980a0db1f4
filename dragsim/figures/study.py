"""Figures of the full study, drawn from its committed tables, since it takes an hour to run."""

import functools

from dragsim.figures.recipe import Numbers, Recipe
from dragsim.report.chart import Chart
from dragsim.study import differences
from dragsim.study.published import read_table

_USED = ("dataset", "learner", "labeled", "trials", "bagging", "difference", "difference_se")


def _rows(ratio: str) -> Numbers:
    rows = read_table(ratio)
    kept = [{key: row[key] for key in (*_USED, "p_holm", "p_worse_holm")} for row in rows]
    return {"settings": differences.settings_line(rows[0]), "rows": kept}


def _chart(numbers: Numbers) -> Chart:
    return differences.chart(numbers["rows"], numbers["settings"])


RECIPES = tuple(
    Recipe(f"study_{ratio}", functools.partial(_rows, ratio), _chart)
    for ratio in ("kulsif", "calibrated")
)
