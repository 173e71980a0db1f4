"""Arrange panels in a figure of any width."""

import math
from collections.abc import Sequence

from dragsim.report import escape
from dragsim.report.chart import (
    Chart,
    Panel,
)
from dragsim.report.display import Display
from dragsim.runtime.errors import InputValueError

MAX_ROWS = 24
_PAGE_WIDTH = 7.5  # inches
_PANEL_HEIGHT = 2.3
_LEAST_PANEL_WIDTH = 1.6


def check_rows(rows: int) -> None:
    """Refuse a figure too tall to read."""
    if rows > MAX_ROWS:
        raise InputValueError(None, f"a figure can show at most {MAX_ROWS} settings, not {rows}")


def arranged(panels: Sequence[Panel], abreast: int, display: Display, title: str = "") -> Chart:
    """Lay panels out `abreast`, or one above another in a figure that is narrow and tall."""
    width = display.width or (3.6 if len(panels) == 1 else _PAGE_WIDTH)
    is_tall = display.height is None or display.height > width
    if width < abreast * _LEAST_PANEL_WIDTH and is_tall:
        abreast = 1
    rows = math.ceil(len(panels) / abreast)
    row_height = min(_PANEL_HEIGHT, 0.55 * width) if len(panels) > 1 else 0.64 * width
    return Chart(panels, abreast, (width, 0.7 + row_height * rows), escape.plot_label(title))
