"""The zip plot: each method's intervals, ranked by how far the truth is from them."""

from collections.abc import Sequence

import numpy as np

from dragsim.report.chart import (
    DARK,
    LIGHT,
    Axis,
    Chart,
    Crossline,
    Look,
    Mark,
    Panel,
    Segments,
    Series,
)
from dragsim.report.words import percent
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.cells import Cells, FigureCell
from dragsim.simulation.results.figures import (
    check_panels,
    figure_title,
    flowing,
    place_in_words,
    plot_text,
)

_MOST_INTERVALS = 1000  # in a panel
_MISSED = "#D55E00"


def zip_chart(cells: Cells, metrics: Sequence[str]) -> Chart:
    """Return a panel for each setting, component and method that has intervals."""
    if metrics:
        raise InputValueError("metric", "metric has no effect on a zip plot")
    places = {one: place for place, one in enumerate(cells.scenarios)}
    figures = sorted(cells.of(["coverage"]), key=lambda one: (places[one.scenario], one.part or 0))
    if not figures:
        message = "kind zip needs a method that returns se, or low and high, and a truth"
        raise InputValueError("kind", message)
    check_panels(len(figures))
    title = figure_title(cells, f"{100 * figures[0].scenario.level:g}% intervals", figures)
    panels = [_panel(cell, cells.varying) for cell in figures]
    return flowing(panels, len({one.method for one in figures}), title)


def _panel(cell: FigureCell, varying: Sequence[str]) -> Panel:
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
    estimate, low, high, _ = table[:, ~np.isnan(table).any(axis=0)]
    missed = (truth < low) | (high < truth)
    with np.errstate(all="ignore"):  # in units of the interval's side that faces the truth
        distance = np.abs((truth - estimate) / (np.where(truth < estimate, low, high) - estimate))
    order = np.lexsort((np.nan_to_num(distance), missed))
    ranks = np.linspace(0, len(order) - 1, min(len(order), _MOST_INTERVALS)).astype(int)
    shown = order[ranks]
    finite = np.concatenate([[truth], *(one[np.isfinite(one)] for one in (estimate, low, high))])
    low, high = (np.clip(one[shown], finite.min(), finite.max()) for one in (low, high))
    heights = 100 * (ranks + 0.5) / max(len(order), 1)
    missed = missed[shown]
    marks: list[Mark] = [
        Segments(heights[~missed], low[~missed], high[~missed], Look(LIGHT, "covers", width=0.6)),
        Segments(heights[missed], low[missed], high[missed], Look(_MISSED, "misses", width=0.6)),
        Series([truth, truth], [0, 100], Look(DARK, "truth", width=0.9)),
        Crossline(100 * cell.scenario.level, Look("0.3", "level", "--", width=0.8)),
    ]
    places = (place_in_words(cell, name) for name in (*varying, "component"))
    title = f"{plot_text(cell.method, *places)}\ncovers {cell.value:.1%}"
    title += f", but {percent(cell.left_out)} failed" if cell.left_out else ""
    label = "interval − truth" if truth_varies else "interval"
    x = Axis(label, group=(cell.scenario, cell.part), always=True)
    return Panel(marks, x, Axis("rank by distance, %", limits=(0, 100)), title)
