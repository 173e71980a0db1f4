"""A study's figures, by setting, method, component and metric, for tables and plots to arrange."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dragsim.report.display import Dimensions, Display
from dragsim.report.view import Caveat, Record
from dragsim.report.words import percent, unused
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.metrics import USUAL
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.running.grid import GridPoint

IN_BRACKETS = Caveat(
    "In square brackets is the share of the replications in which the method failed or gave no "
    "value. The figure leaves those out, which flatters the method if they are the hard ones."
)


class FigureCell(NamedTuple):
    """One figure. `part` is a component's position, and None for a figure of the whole estimate."""

    scenario: Scenario
    method: str
    metric: str
    part: int | None
    value: float
    se: float
    reps: int

    @property
    def component(self) -> int | str | None:
        """The component's name or position."""
        return None if self.part is None else self.scenario.components[self.part]

    @property
    def left_out(self) -> float:
        """The share of its replications in which the method failed, or gave no such value."""
        return 1 - self.reps / self.scenario.runs(self.method)

    @property
    def mark(self) -> str:
        """What follows the figure in a table."""
        return f" [{percent(self.left_out)}]" if self.left_out else ""

    def text(self, dimension: str) -> str:
        """Return its place along a factor, or along the methods, the components or the metrics."""
        if dimension in self.scenario.setting:
            return self.scenario.setting.text(dimension)
        if dimension == "metric":
            return self.scenario.title_of(self.metric)
        return (
            self.method
            if dimension == "method"
            else ""
            if self.part is None
            else str(self.component)
        )


@dataclass(frozen=True)
class Cells:
    """Some settings and methods of a study."""

    scenarios: Sequence[Scenario]
    methods: tuple[str, ...]
    own_metrics: tuple[str, ...]

    def of(self, metrics: Sequence[str]) -> Iterator[FigureCell]:
        """Yield each of these metrics' figures that the outputs allow."""
        for scenario in self.scenarios:
            for method in self.methods:
                for metric, found in zip(metrics, scenario.figures(method, metrics), strict=True):
                    if found is None:
                        continue
                    if not np.ndim(found.value):
                        yield FigureCell(
                            scenario, method, metric, None, found.value, found.se, found.reps
                        )
                        continue
                    numbers = np.broadcast_arrays(found.value, found.se, found.reps)
                    for part, own in enumerate(
                        zip(*(one.tolist() for one in numbers), strict=True)
                    ):
                        cell = FigureCell(scenario, method, metric, part, *own)
                        if cell.reps or metric not in scenario.titles:  # or nothing is claimed
                            yield cell

    @cached_property
    def usual(self) -> list[str]:
        """The user's metrics, and then those of the usual ones that some method allows."""
        names = [*self.own_metrics, *USUAL]
        present = {
            name
            for scenario in self.scenarios
            for method in self.methods
            for name, found in zip(names, scenario.figures(method, names), strict=True)
            if found is not None
        }
        return [name for name in names if name in present]

    def checked(self, metrics: Sequence[str]) -> list[str]:
        """Return the chosen metrics, which some method must allow; by default, the main ones."""
        if not metrics:
            main: list[str] = [
                name for name in ("mse", "coverage", "rejection") if name in self.usual
            ]
            return (
                [name for name in self.own_metrics if name in self.usual]
                or main[:1]
                or self.usual[:1]
            )
        for metric in metrics:
            if next(self.of([metric]), None) is None:
                message = f"metric {metric} needs more than the methods return"
                raise InputValueError("metric", message)
        return list(metrics)

    @property
    def factors(self) -> list[str]:
        """The factors' names."""
        return list(self.scenarios[0].setting)

    @cached_property
    def varying(self) -> list[str]:
        """The factors that have more than one level."""
        points = [one.setting for one in self.scenarios]
        return [name for name in self.factors if len({one.text(name) for one in points}) > 1]

    @property
    def fixed(self) -> str:
        """The other factors, with their levels."""
        return written(
            self.scenarios[0].setting, [n for n in self.factors if n not in self.varying]
        )


def written(setting: GridPoint, names: Sequence[str]) -> str:
    """Return "n = 50, df = 3"."""
    return ", ".join(f"{name} = {setting.text(name)}" for name in names)


def replications_in_words(cells: Iterable[FigureCell]) -> str:
    """Say how many replications some figures rest on."""
    least, *_, most = sorted([one.reps for one in cells] * 2)
    return f"{least:,}{f' to {most:,}' * (most > least)} replications"


def tidy_row(setting: GridPoint, entries: Record) -> Record:
    """Put a setting before some entries. A factor whose name is taken gets "_setting" after it."""
    cells: Record = {}
    for name, level in setting.levels.items():
        column = unused(name, {*entries, *setting}, "_setting") if name in entries else name
        cells[unused(column, cells, "_setting")] = level.as_cell
    return cells | entries


def dimensions(given: Mapping[str, Dimensions], known: Sequence[str]) -> list[tuple[str, ...]]:
    """Check what some arguments put along a table's or a figure's axes. None stands twice."""
    found: list[tuple[str, ...]] = []
    for argument, names in given.items():
        listed = checks.one_or_many(argument, () if names is None else names, may_be_empty=True)
        for name in listed:
            if any(checks.choice(argument, name, known) in earlier for earlier in [(), *found]):
                raise InputValueError(argument, f"{argument} has {name!r}, which is placed already")
        found.append(listed)
    return found


@dataclass(frozen=True)
class Arrangement:
    """The choices of `Result.plot` for a study."""

    kind: str = "metric"
    x: str | None = None
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()

    @classmethod
    def checked(cls, cells: Cells, display: Display) -> "Arrangement":
        """Check them against a study's factors."""
        kind = checks.choice("kind", display.kind or "metric", ("metric", "zip", "loops"))
        x, rows, columns = display.x, display.rows, display.columns
        given = {"x": x, "rows": rows, "columns": columns}
        for argument, names in given.items():
            if names is not None and (kind != "metric" or not (cells.factors or argument != "x")):
                message = f"{argument} needs a grid, and has no effect on a zip or nested-loop plot"
                raise InputValueError(argument, message)
        if x is not None:
            checks.choice("x", x, cells.factors)
        return cls(kind, x, *dimensions(given, [*cells.factors, "component", "metric"])[1:])
