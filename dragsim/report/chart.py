"""A figure as data: panels, their axes, and the marks in them. `drawing.py` draws it.

Its texts go to matplotlib as they are, so a user's must have passed `escape.plot_label`.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# For quantities that are not methods, from Paul Tol's colour-blind safe palette.
DARK = "#332288"
LIGHT = "#88CCEE"


@dataclass(frozen=True)
class Look:
    """How a mark is drawn. Marks with one label share an entry in the legend."""

    colour: Any
    label: str = ""
    line: Any = "-"  # one of matplotlib's styles, or None for no line
    marker: str = ""
    width: float | None = None
    is_hollow: bool = False

    def as_line(self) -> "Look":
        """Return it without markers."""
        return replace(self, marker="")

    def as_points(self, *, is_hollow: bool = False) -> "Look":
        """Return it without a line."""
        return replace(self, line=None, is_hollow=is_hollow)


def guide(label: str = "", line: Any = "-") -> Look:
    """Return the thin grey line of a value to compare with."""
    return Look("0.6", label, line, width=0.8)


@dataclass(frozen=True)
class Series:
    """A line, points or both. With `se`, each point has a bar of two errors each way."""

    x: ArrayLike
    y: ArrayLike
    look: Look
    se: ArrayLike | None = None
    failed: ArrayLike | None = None  # each point's share of replications that it leaves out


@dataclass(frozen=True)
class Shade:
    """The area between two lines, in a light shade."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    look: Look


@dataclass(frozen=True)
class Segments:
    """Straight pieces at some heights, as intervals are; or upright ones, as spikes are."""

    at: ArrayLike
    low: ArrayLike
    high: ArrayLike
    look: Look
    is_upright: bool = False


@dataclass(frozen=True)
class Bars:
    """Filled bars, lying or upright. With `se`, each one's end has two errors each way."""

    at: ArrayLike
    lengths: ArrayLike
    look: Look
    starts: ArrayLike = 0.0
    se: ArrayLike | None = None
    thickness: float = 0.8
    is_upright: bool = False


@dataclass(frozen=True)
class Crossline:
    """A line across the whole panel, behind all else."""

    value: float
    look: Look = guide()  # noqa: RUF009  (it is frozen)
    is_upright: bool = False


@dataclass(frozen=True)
class Note:
    """Text that begins at a point."""

    x: float
    y: float
    text: str


Mark = Series | Shade | Segments | Bars | Crossline | Note


def with_intervals(
    at: ArrayLike, low: ArrayLike, centre: ArrayLike, high: ArrayLike, look: Look
) -> list[Mark]:
    """Return a lying interval with a point in it, at each of some heights."""
    return [
        Segments(at, low, high, replace(look, line="-")),
        Series(centre, at, replace(look, line=None)),
    ]


def histogram(values: ArrayLike, edges: Any, look: Look) -> Bars:
    """Return the counts between equally spaced edges."""
    counts, edges = np.histogram(values, edges)
    return Bars(
        (edges[1:] + edges[:-1]) / 2, counts, look, thickness=np.diff(edges)[0], is_upright=True
    )


def spikes(heights: Mapping[float, float], look: Look) -> list[Mark]:
    """Return an upright line with a point on top, at each of some values."""
    at, tops = list(heights), list(heights.values())
    heads = Series(at, tops, replace(look, line=None, marker="o"))
    return [Segments(at, 0, tops, look, is_upright=True), heads]


@dataclass(frozen=True)
class Axis:
    """A panel's horizontal or vertical axis."""

    label: str = ""
    is_log: bool = False
    ticks: Mapping[float, str] | None = None
    limits: tuple[float | None, float | None] = (None, None)
    within: tuple[float | None, float | None] = (None, None)  # bounds on limits that are not given
    reaches: Sequence[float] = ()  # values that it must show
    shows_numbers: bool = True
    steps: int = 6  # between its ticks, at most, unless those are given
    # The axes of a group are shared if their values are of like size, or `always`.
    group: Hashable = None
    always: bool = False

    def bare(self) -> "Axis":
        """Return it without its label and numbers, for a panel whose neighbour has them."""
        return replace(self, label="", shows_numbers=False)


def size_axis(n: Iterable[float], label: str = "n") -> Axis:
    """Return a logarithmic axis with a tick at each sample size."""
    ticks = {float(one): f"{one:,.0f}" for one in n}
    return Axis(label, is_log=True, ticks=ticks, limits=(min(ticks) / 1.4, max(ticks) * 1.4))


def beside(n: ArrayLike, place: int, count: int) -> Any:
    """Move one of `count` series a little along such an axis, so that no bar hides another."""
    return np.multiply(n, 1.05 ** (place - (count - 1) / 2))


def list_axis(names: Sequence[str], label: str = "", *, downwards: bool = False) -> Axis:
    """Return an axis with the names at 0, 1, 2, and so on."""
    first, last = -0.5, max(len(names), 1) - 0.5
    limits = (last, first) if downwards else (first, last)
    return Axis(label, ticks=dict(enumerate(names)), limits=limits)


@dataclass(frozen=True)
class Panel:
    """One pair of axes."""

    marks: Sequence[Mark]
    x: Axis = Axis()
    y: Axis = Axis()
    title: str = ""
    side: str = ""  # a title at its right edge, for a row of panels
    has_frame: bool = True


@dataclass(frozen=True)
class Chart:
    """Panels in rows of `columns`, with a title above and a legend below. `size` is in inches."""

    panels: Sequence[Panel]
    columns: int
    size: tuple[float, float]
    title: str = ""
    below: "Chart | None" = None  # further panels, which add their own height
    margins: Mapping[str, float] | None = None  # fixed ones, which spare a second drawing

    @property
    def rows(self) -> int:
        """The number of rows of panels."""
        return -(-len(self.panels) // self.columns)

    @property
    def parts(self) -> list["Chart"]:
        """The chart itself, and the one below it."""
        return [self, self.below] if self.below else [self]

    @property
    def all_panels(self) -> list[Panel]:
        """The panels of both."""
        return [panel for part in self.parts for panel in part.panels]
