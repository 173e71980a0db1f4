"""Keep a figure whole and legible, at any size and in any style."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dragsim.runtime.errors import DragsimWarning

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure

_SLACK = 0.01  # inches
_TWO_LINES = 0.4


def legend_below(figure: "Figure", handles: Sequence["Artist"], labels: Sequence[str]) -> None:
    """Put a legend under the panels, in as few rows as the width allows."""
    for rows in range(1, len(labels) + 1):
        columns = -(-len(labels) // rows)
        legend = figure.legend(
            handles, labels, loc="outside lower center", ncols=columns, columnspacing=1.2
        )
        if legend.get_window_extent().width <= 0.98 * figure.bbox.width or columns == 1:
            return
        legend.remove()


def ink_black_lines(figure: "Figure") -> None:
    """Give black lines the colour of the style's text, which a dark style makes light."""
    from matplotlib import rcParams
    from matplotlib.lines import Line2D

    for line in figure.findobj(Line2D):
        if str(line.get_color()) == "#000000":  # it may be an array
            line.set_color(rcParams["text.color"])


def make_room(figure: "Figure") -> None:
    """Heighten a figure by what its title and legend take beyond a line each."""
    taken = sum(one.get_window_extent().height for one in [*figure.texts, *figure.legends])
    figure.set_figheight(figure.get_figheight() + max(0, taken / figure.dpi - _TWO_LINES))


def warn_if_clipped(figure: "Figure") -> None:
    """Warn if something still lies beyond the figure's edges."""
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    page = figure.bbox_inches.padded(_SLACK)
    if not (page.contains(drawn.x0, drawn.y0) and page.contains(drawn.x1, drawn.y1)):
        width, height = figure.get_size_inches()
        warnings.warn(
            f"the figure does not fit {width:.3g} by {height:.3g} inches, and is clipped: raise "
            "`size`, or give only its width",
            DragsimWarning,
            stacklevel=4,
        )
