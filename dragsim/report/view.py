"""A view turns one result's numbers into tidy rows, tables, sentences and a figure."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from dragsim.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Record = dict[str, Any]
Shown = TypeVar("Shown")


@dataclass(frozen=True)
class Layout:
    """A figure's grid of axes, and its width and height in inches."""

    rows: int
    columns: int
    size: tuple[float, float]


class View(ABC, Generic[Shown]):
    """All that the output formats need to know about a result."""

    def __init__(self, result: Shown) -> None:
        self.result = result

    @abstractmethod
    def records(self) -> list[Record]:
        """Return tidy rows with the same keys; None marks a value that does not apply."""

    @abstractmethod
    def summary(self) -> Record:
        """Return the top-level JSON entries other than the rows: settings, seed, findings."""

    @abstractmethod
    def tables(self, *, compact: bool) -> list[Table]:
        """Return the tables for people. If `compact`, long ones are thinned to a screen."""

    def notes(self) -> list[str]:
        """Return the sentences that stand under the tables."""
        return []

    def code(self) -> str | None:
        """Return lines of Python that stand under the notes."""
        return None

    @abstractmethod
    def layout(self) -> Layout:
        """Return the figure's axes and size."""

    @abstractmethod
    def draw(self, axes: Sequence["Axes"]) -> None:
        """Draw on the axes, given row by row, and touch nothing else: they may be the user's."""

    def decorate(self, figure: "Figure") -> None:
        """Add what belongs to a whole figure of our own, such as a title and a shared legend."""

    def fill(self, figure: "Figure") -> "Figure":
        """Draw everything on an empty figure, and return it."""
        layout = self.layout()
        self.draw(list(figure.subplots(layout.rows, layout.columns, squeeze=False).flat))
        self.decorate(figure)
        return figure
