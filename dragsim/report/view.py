"""A view turns one result's numbers into tidy rows, tables, sentences and a figure."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from dragsim.report import escape, fitting
from dragsim.report.display import Display
from dragsim.report.table import Table
from dragsim.report.words import unused
from dragsim.runtime.assumptions import in_words
from dragsim.runtime.errors import InputValueError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Record = dict[str, Any]
Shown = TypeVar("Shown")


class Caveat(str):
    """A note that qualifies a figure. LaTeX prints it, and keeps other notes as comments."""

    __slots__ = ()


@dataclass(frozen=True)
class Layout:
    """A figure's grid of axes, and its width and height in inches."""

    rows: int
    columns: int
    size: tuple[float, float]
    blank: int = 0  # places at the end of the grid that hold no panel

    @property
    def panels(self) -> int:
        """The number of axes."""
        return self.rows * self.columns - self.blank


class View(ABC, Generic[Shown]):
    """All that the output formats need to know about a result."""

    has_metrics: ClassVar[bool] = False  # whether it shows bias, variance and MSE against b
    has_caveats_in_rows: ClassVar[bool] = False  # or else its own columns say as much
    symbols: ClassVar[str] = ""  # the letters that are mathematics in its titles and headers

    def __init__(self, result: Shown, display: Display | None = None) -> None:
        self.result = result
        self.display = display or Display()
        chosen = {"metric": self.display.metrics, "unthresholded": self.display.unthresholded}
        for name, value in chosen.items():
            if value and not self.has_metrics:
                message = f"{name} applies only to curves of bias, variance and MSE"
                raise InputValueError(name, message)

    @abstractmethod
    def records(self) -> list[Record]:
        """Return tidy rows with the same keys; None marks a value that does not apply."""

    def key_columns(self) -> list[str]:
        """Return the records' keys whose values name a row, so that None and ∞ must be written."""
        return []

    @abstractmethod
    def summary(self) -> Record:
        """Return the top-level JSON entries other than the rows: settings, seed, findings."""

    @abstractmethod
    def tables(self, *, compact: bool) -> list[Table]:
        """Return the tables for people. If `compact`, long ones are thinned to a screen."""

    def settings_line(self) -> str:
        """Return the settings that the tables' titles lack, for a table that must stand alone."""
        return ""

    def notes(self) -> list[str]:
        """Return the sentences that stand under the tables."""
        return []

    def all_notes(self) -> list[str]:
        """Return those, and then what the user has said may be assumed."""
        return [*self.notes(), *map(Caveat, in_words(self.assumed))]

    def all_records(self) -> list[Record]:
        """Return the tidy rows, with columns for what was assumed and for what qualifies them."""
        records = self.records()
        notes = self.notes() if self.has_caveats_in_rows else ()
        texts = {
            "caveats": " ".join(note for note in notes if isinstance(note, Caveat)),
            "assumed": " ".join(self.assumed),
        }
        taken = records[0] if records else ()
        added = {unused(name, taken, "_"): text for name, text in texts.items() if text}
        return [record | added for record in records] if added else records

    @property
    def assumed(self) -> tuple[str, ...]:
        """The words of `assume`."""
        return getattr(self.result, "assumed", ())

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

    def size(self) -> tuple[float, float]:
        """Return the width and height of a figure of our own, in inches."""
        width, height = self.layout().size
        return self.display.width or width, self.display.height or height

    def add_axes(self, figure: "Figure") -> list["Axes"]:
        """Add the axes of `layout` to an empty figure."""
        layout = self.layout()
        places = range(1, layout.panels + 1)
        return [figure.add_subplot(layout.rows, layout.columns, place) for place in places]

    def fill(self, figure: "Figure") -> "Figure":
        """Draw everything on an empty figure, and return it."""
        with escape.mathematics(self.display.math):
            self.draw(self.add_axes(figure))
            self.decorate(figure)
        if figure.get_layout_engine() is not None:
            fitting.wrap_titles(figure)
        if self.display.has_own_look:
            fitting.ink_black_lines(figure)
            if self.display.height is None:
                fitting.make_room(figure)
            fitting.warn_if_clipped(figure)
        return figure
