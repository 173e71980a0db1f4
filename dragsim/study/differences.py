"""Plot the paired differences of dragging from bagging, from a study's tidy rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from scipy.special import stdtrit

from dragsim.report import escape
from dragsim.report.chart import (
    Axis,
    Chart,
    Crossline,
    Look,
    Mark,
    Panel,
    list_axis,
    with_intervals,
)
from dragsim.traits import TRAITS

Rows = Sequence[Mapping[str, Any]]
LEVEL = 0.05


def chart(rows: Rows, settings: str) -> Chart:
    """Return a panel for each L, with a line for each data set and learner."""
    lines = list(dict.fromkeys((row["dataset"], row["learner"]) for row in rows))
    sizes = sorted({int(row["labeled"]) for row in rows})
    names = list_axis([escape.plot_label(", ".join(line)) for line in lines], downwards=True)
    panels = []
    for size in sizes:
        marks: list[Mark] = [
            Crossline(0, replace(TRAITS["bagging"].look(""), width=0.8), is_upright=True)
        ]
        for row in rows:
            if row["labeled"] == size and row["bagging"] and not math.isnan(row["bagging"]):
                marks += _change(row, lines.index((row["dataset"], row["learner"])))
        datasets = [dataset for dataset, _ in lines]
        starts = [datasets.index(name) for name in dict.fromkeys(datasets)]
        marks += [Crossline(at - 0.5, Look("0.88", width=0.6)) for at in starts[1:]]
        y = replace(names, shows_numbers=size == sizes[0])
        panels.append(Panel(marks, Axis("change in loss, %"), y, f"L = {size}"))
    title = (
        "Dragging against bagging: left of 0, dragging is better.\n"
        "95% intervals; filled if significant after Holm's correction.\n"
        + escape.plot_label(settings)
    )
    return Chart(
        panels, len(sizes), (max(6, 2.1 + 2.7 * len(sizes)), 1.7 + 0.16 * len(lines)), title
    )


def _change(row: Mapping[str, Any], at: int) -> list[Mark]:
    """Return a cell's difference as a percentage of bagging's loss, with its 95% interval."""
    centre, se = (100 * row[key] / row["bagging"] for key in ("difference", "difference_se"))
    margin = se * stdtrit(row["trials"] - 1, 0.975)
    is_clear = row["p_holm"] < LEVEL or row["p_worse_holm"] < LEVEL
    look = replace(TRAITS["dragging"].look(""), width=1, is_hollow=not is_clear)
    return with_intervals(at, centre - margin, centre, centre + margin, look)


def settings_line(settings: Mapping[str, Any]) -> str:
    """Put a study's settings into a sentence."""
    line = "{trials} trials, {bags} bags, {ratio} weights, {split} split, seed {seed}."
    return line.format_map(settings)
