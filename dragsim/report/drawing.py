"""Draw a `Chart` with matplotlib, which is loaded only when a figure is asked for."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from dragsim.report import fitting
from dragsim.report.chart import (
    Axis,
    Bars,
    Chart,
    Crossline,
    Look,
    Mark,
    Note,
    Segments,
    Series,
    Shade,
)
from dragsim.report.display import Display
from dragsim.report.style import new_figure, styled
from dragsim.report.words import percent
from dragsim.runtime.errors import InputValueError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Direction = Literal["x", "y"]
_SHADE = 0.2  # a band's opacity
_MOST_SHARES = 12  # of failures, written along one line
_LIKE_SIZE = 5  # times; on a shared axis, a panel of smaller values would look flat
_MOST_FLAT_NAMES = 50  # characters along a horizontal axis


def plot(chart: Chart, display: Display, ax: "Axes | Sequence[Axes] | None") -> "Figure":
    """Draw on a new pyplot figure; or on the user's axes, and then touch nothing else."""
    if ax is None:
        import matplotlib.pyplot as plt

        with styled(display.style):
            figure = plt.figure(figsize=_size(chart, display), layout="constrained")
            return _filled(figure, chart, display)
    if display.has_own_look:
        raise InputValueError("ax", "ax keeps its own look: leave out `size` and `style`")
    axes: list[Axes] = list(np.ravel(np.array(ax, dtype=object)))
    if len(axes) not in (len(chart.panels), len(chart.all_panels)):
        raise InputValueError("ax", f"ax must hold {len(chart.panels)} axes, not {len(axes)}")
    _draw_panels(axes, chart)
    theirs = axes[0].get_figure(root=True)
    assert theirs is not None
    return theirs


def figure_of(chart: Chart, display: Display) -> "Figure":
    """Draw on a figure that pyplot does not manage. Call it inside `styled`."""
    return _filled(new_figure(_size(chart, display)), chart, display)


def _size(chart: Chart, display: Display) -> tuple[float, float]:
    height = sum(part.size[1] for part in chart.parts)
    return display.width or chart.size[0], display.height or height


def _filled(figure: "Figure", chart: Chart, display: Display) -> "Figure":
    heights = [part.size[1] / part.rows for part in chart.parts for _ in range(part.rows)]
    columns = math.lcm(*(part.columns for part in chart.parts))
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    for top, part in zip((0, chart.rows), chart.parts, strict=False):
        span = columns // part.columns
        for place in range(len(part.panels)):
            row, column = divmod(place, part.columns)
            figure.add_subplot(grid[top + row, span * column : span * (column + 1)])
    _draw_panels(figure.axes, chart)
    for ax in figure.axes:
        ax.set_title(ax.get_title(), wrap=True)

    entries = _legend_entries(chart)
    if chart.margins:
        figure.set_layout_engine(None)
        figure.subplots_adjust(**chart.margins)
        figure.legend(entries.values(), entries, loc="lower center", ncols=5, borderaxespad=0)
        figure.suptitle(chart.title, y=0.98)
        return figure
    if chart.title:
        figure.suptitle(chart.title, wrap=True)
    fitting.legend_below(figure, list(entries.values()), list(entries))
    if display.has_own_look:
        fitting.ink_black_lines(figure)
        if display.height is None:
            fitting.make_room(figure)
        fitting.warn_if_clipped(figure)
    return figure


def _draw_panels(axes: Sequence["Axes"], chart: Chart) -> None:
    groups: defaultdict[tuple[Direction, Hashable], list[tuple[Axes, Axis]]] = defaultdict(list)
    for ax, panel in zip(axes, chart.all_panels, strict=False):
        labelled = set()
        for mark in panel.marks:
            if not isinstance(mark, Note):  # so that the user's own legend has each label once
                label = "" if mark.look.label in labelled else mark.look.label
                labelled.add(label)
                mark = replace(mark, look=replace(mark.look, label=label))
            _draw(ax, mark)
        ax.set_title(panel.title)
        if panel.side:
            ax.text(1.04, 0.5, panel.side, transform=ax.transAxes, rotation=270, va="center")
        if not panel.has_frame:
            ax.set_axis_off()
        directions: dict[Direction, Axis] = {"x": panel.x, "y": panel.y}
        for direction, axis in directions.items():
            _set_axis(ax, direction, axis)
            if axis.group is not None:
                groups[direction, axis.group].append((ax, axis))
    for (direction, _), members in groups.items():
        _share(direction, members)


def _line(look: Look) -> dict[str, Any]:
    options = {"color": look.colour, "linestyle": look.line or "none", "marker": look.marker}
    options |= {"linewidth": look.width, "label": look.label or None}
    if look.is_hollow:
        options |= {"markerfacecolor": "white", "markeredgewidth": 0.7, "markersize": 3}
    return options


def _draw(ax: "Axes", mark: Mark) -> None:
    match mark:
        case Series(x, y, look, se, failed):
            if se is None:
                ax.plot(x, y, **_line(look))
            else:
                ax.errorbar(x, y, 2 * np.asarray(se), elinewidth=0.8, **_line(look))
            if failed is not None:
                _ring_failures(ax, np.asarray(x), np.asarray(y), np.asarray(failed), look.colour)
        case Shade(x, low, high, look):
            shade = {"color": look.colour, "alpha": _SHADE, "linewidth": 0, "label": look.label}
            ax.fill_between(x, low, high, **shade)
        case Segments(at, low, high, look, is_upright):
            pieces = ax.vlines if is_upright else ax.hlines
            pieces(at, low, high, look.colour, linewidth=look.width, label=look.label)
        case Bars(at, lengths, look, starts, se, thickness, is_upright):
            errors = {"yerr" if is_upright else "xerr": None if se is None else 2 * np.asarray(se)}
            bars: Any = ax.bar if is_upright else ax.barh
            bars(at, lengths, thickness, starts, color=look.colour, label=look.label, **errors)
        case Crossline(value, look, is_upright):
            across = ax.axvline if is_upright else ax.axhline
            across(value, zorder=0, **_line(look.as_line()))
        case Note(x, y, text):
            ax.text(x, y, text, va="bottom")


def _ring_failures(ax: "Axes", x: Any, y: Any, shares: Any, colour: Any) -> None:
    """Ring each point that leaves out failed replications, and write their share beside it."""
    marked = np.flatnonzero((shares > 0) & np.isfinite(y))
    if len(marked):
        ax.plot(x[marked], y[marked], "o", markersize=9, markerfacecolor="none", color=colour)
    for k in marked[np.argsort(-shares[marked])[:_MOST_SHARES]]:
        text = percent(shares[k])
        ax.annotate(
            text, (x[k], y[k]), (6, 4), textcoords="offset points", color=colour, size="small"
        )


def _set_axis(ax: "Axes", direction: Direction, axis: Axis) -> None:
    from matplotlib.ticker import LogLocator

    own = ax.xaxis if direction == "x" else ax.yaxis
    own.set_label_text(axis.label, wrap=direction == "x")
    if axis.is_log:
        ax.set(**{f"{direction}scale": "log"})
    for value in axis.reaches:
        ax.update_datalim([(value, value)], updatex=direction == "x", updatey=direction == "y")
    ax.autoscale(axis=direction)
    low, high = own.get_view_interval()
    if axis.ticks is not None:
        length = sum(max(map(len, text.split("\n"))) + 1 for text in axis.ticks.values())
        own.set_ticks(list(axis.ticks), list(axis.ticks.values()))
        if direction == "x" and length > _MOST_FLAT_NAMES:
            own.set_tick_params(labelrotation=90)
    elif axis.is_log:
        own.set_major_locator(LogLocator(subs=(1, 3) if high < 300 * low else (1,)))
        own.set_major_formatter("{x:g}")
    else:
        ax.ticklabel_format(axis=direction, scilimits=(-3, 5))
        ax.locator_params(axis=direction, nbins=axis.steps)
    own.minorticks_off()
    own.set_tick_params(label1On=axis.shows_numbers)

    least, most = axis.within
    bounded = low if least is None else max(low, least), high if most is None else min(high, most)
    limits = [
        one if given is None else given for one, given in zip(bounded, axis.limits, strict=True)
    ]
    ax.set(**{f"{direction}lim": limits})


def _share(direction: Direction, members: Sequence[tuple["Axes", Axis]]) -> None:
    """Give some panels the limits that hold them all, and let them zoom together."""
    first, axis = members[0]
    limits = np.array([getattr(ax, f"get_{direction}lim")() for ax, _ in members])
    sizes = np.abs(limits).max(axis=1)
    if axis.always or sizes.max() <= _LIKE_SIZE * sizes.min():
        for ax, _ in members:
            siblings = getattr(ax, f"get_shared_{direction}_axes")().get_siblings(ax)
            if ax is not first and siblings == [ax]:  # the user's own may be shared already
                getattr(ax, f"share{direction}")(first)
            ax.set(**{f"{direction}lim": (limits.min(), limits.max())})


def _legend_entries(chart: Chart) -> dict[str, Any]:
    """Return a handle for each label. A line and points of one label are shown together."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    looks: dict[str, Look] = {}
    entries: dict[str, Any] = {}
    for mark in (mark for panel in chart.all_panels for mark in panel.marks):
        if isinstance(mark, Note) or not (label := mark.look.label):
            continue
        if isinstance(mark, Shade | Bars):
            opacity = _SHADE if isinstance(mark, Shade) else 1
            entries.setdefault(label, Patch(color=mark.look.colour, alpha=opacity, linewidth=0))
            continue
        own = mark.look if isinstance(mark, Series) else mark.look.as_line()
        known = looks.get(label, own)
        points = known if known.marker else own
        looks[label] = replace(
            known, line=known.line or own.line, marker=points.marker, is_hollow=points.is_hollow
        )
        entries[label] = Line2D([], [], **_line(looks[label]))
    return entries
