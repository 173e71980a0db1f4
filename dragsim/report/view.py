"""A view turns one result's numbers into tidy rows, tables, sentences and a figure."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, TypeVar

from dragsim.report.chart import Chart
from dragsim.report.display import Display
from dragsim.report.table import Table
from dragsim.report.words import unused
from dragsim.runtime.assumptions import in_words
from dragsim.runtime.errors import InputValueError

Record = dict[str, Any]
Shown = TypeVar("Shown")
_APPLIES_TO = {
    "metric": "curves of bias, variance and MSE, and to simulation studies",
    "unthresholded": "the paper's curves against b",
    "kind": "the results of simulate and asymptotics",
    "lines": "the results of asymptotics",
    "only": "the results of asymptotics",
    "x": "the results of simulate and asymptotics",
    "rows": "the results of simulate",
    "columns": "the results of simulate",
}


class Caveat(str):
    """A note that qualifies a figure. LaTeX prints it, and keeps other notes as comments."""

    __slots__ = ()


class View(ABC, Generic[Shown]):
    """All that the output formats need to know about a result."""

    choices: ClassVar[tuple[str, ...]] = ()  # those of `Display.chosen` that it can follow
    has_caveats_in_rows: ClassVar[bool] = False  # or else its own columns say as much
    symbols: ClassVar[str] = ""  # the letters that are mathematics in its titles and headers

    def __init__(self, result: Shown, display: Display | None = None) -> None:
        self.result = result
        self.display = display or Display()
        for name in self.display.chosen:
            if name not in self.choices:
                raise InputValueError(name, f"{name} applies only to {_APPLIES_TO[name]}")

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
    def chart(self) -> Chart:
        """Describe the figure."""
