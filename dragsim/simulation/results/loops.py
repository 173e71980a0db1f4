"""The nested-loop plot (Rücker and Schwarzer, 2014): every setting along one axis."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dragsim.report.chart import (
    Axis,
    Chart,
    Look,
    Mark,
    Note,
    Panel,
    Series,
    Shade,
)
from dragsim.report.words import listed
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.cells import Cells
from dragsim.simulation.results.figures import (
    check_panels,
    figure_title,
    grouped,
    method_look,
    nominal,
    on_failures,
    plot_text,
)
from dragsim.simulation.results.scenario import Scenario

_MOST_PANELS = 8
_PANEL_INCHES = 2.3
_FACTOR_INCHES = 0.42


def loops_chart(cells: Cells, metrics: Sequence[str]) -> Chart:
    """Return a panel for each metric and component. Steps below show where a factor changes."""
    if not cells.varying:
        raise InputValueError("kind", "kind loops needs a factor with several levels")
    figures = sorted(cells.of(metrics), key=lambda one: metrics.index(one.metric))
    groups = grouped(figures, ["metric", "component"])
    check_panels(len(groups), _MOST_PANELS)
    levels = {
        name: list(dict.fromkeys(one.setting.text(name) for one in cells.scenarios))
        for name in cells.varying
    }

    def places(scenario: Scenario) -> list[int]:
        return [texts.index(scenario.setting.text(name)) for name, texts in levels.items()]

    order = sorted(cells.scenarios, key=places)  # the first factor changes most slowly
    x = Axis(ticks={}, limits=(0, len(order)))
    steps = np.repeat(np.arange(len(order) + 1), 2)[1:-1]  # each setting's two ends
    panels = []
    for key, own in groups.items():
        marks = nominal(own[0].metric, own[0].scenario.level)
        for name in dict.fromkeys(one.method for one in own):
            found = {
                one.scenario: (one.value, one.se, one.left_out) for one in own if one.method == name
            }
            value, se, left_out = np.transpose([found.get(one, (np.nan,) * 3) for one in order])
            look = replace(method_look(cells.methods, name), marker="", width=1)
            marks += [
                Series(steps, value.repeat(2), look),
                Shade(steps, (value - 2 * se).repeat(2), (value + 2 * se).repeat(2), look),
                Series(np.arange(len(order)) + 0.5, value, look.as_points(), failed=left_out),
            ]
        panels.append(Panel(marks, x, Axis(plot_text(*key, width=30))))

    factors: list[Mark] = []
    for k, (name, texts) in enumerate(levels.items()):
        heights = np.array([0.4 * places(one)[k] / (len(texts) - 1) - k for one in order])
        factors.append(Series(steps, heights.repeat(2), Look("0.35", width=0.8)))
        factors.append(Note(0, 0.47 - k, plot_text(f"{name} = {listed(texts)}", width=150)))
    key_panel = Panel(factors, x, Axis(limits=(0.9 - len(levels), 1)), has_frame=False)

    width = min(7 + len(order) / 60, 14)
    below = Chart([key_panel], 1, (width, 0.2 + _FACTOR_INCHES * len(levels)))
    what = f"{len(order):,} settings; bands are two Monte Carlo standard errors each way"
    title = figure_title(cells, what, figures) + on_failures(one.left_out for one in figures)
    return Chart(panels, 1, (width, 0.8 + _PANEL_INCHES * len(panels)), title, below)
