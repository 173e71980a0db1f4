"""The rows, tables and sentences of a simulation study."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dragsim.report.chart import Chart
from dragsim.report.table import Column, Table
from dragsim.report.view import Caveat, Record, View
from dragsim.report.words import counted, listed, number, to_error
from dragsim.simulation.results.cells import IN_BRACKETS, Arrangement, Cells, FigureCell, tidy_row
from dragsim.simulation.results.figures import metric_chart
from dragsim.simulation.results.loops import loops_chart
from dragsim.simulation.results.measuring import ROUNDING, never_varied
from dragsim.simulation.results.metrics import USUAL, measure_of
from dragsim.simulation.results.performance import tally
from dragsim.simulation.results.result import Simulation
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.results.zip_plot import zip_chart

_MOST_ROWS = 60  # on a screen
_MOST_NOTES = 6  # of one kind
_AT_A_LEVEL = {"coverage", "length", "model_se", "rejection"}


class _Row(NamedTuple):
    """A method in a setting, for one component or for the whole estimate."""

    scenario: Scenario
    method: str
    part: int | None
    figures: dict[str, FigureCell]

    @property
    def reps(self) -> int:
        """The replications in which the method gave this row's estimate."""
        of_estimates = self.figures.get("variance")
        return of_estimates.reps if of_estimates else tally(self.scenario, self.method).reps

    def __str__(self) -> str:
        component = (
            "" if self.part is None else f" (component {self.scenario.components[self.part]})"
        )
        return f"{self.method}{component}{self.scenario.setting.where}"


class SimulationView(View[Simulation]):
    """A row for each setting and method, and for each part of a vector."""

    choices = ("metric", "kind", "x", "rows", "columns")

    @cached_property
    def _cells(self) -> Cells:
        return self.result.cells

    def _rows(self, metrics: Sequence[str], *, by_component: bool) -> list[_Row]:
        """Return the rows. A figure of the whole estimate stands in each of its components'."""
        at: defaultdict[object, dict[str, FigureCell]] = defaultdict(dict)
        for cell in self._cells.of(metrics):
            at[cell.scenario, cell.method, cell.part][cell.metric] = cell
        return [
            _Row(scenario, name, part, at[scenario, name, None] | at[scenario, name, part])
            for scenario in self.result.scenarios
            for name in scenario.outputs
            for part in (
                range(len(scenario.components)) if by_component and scenario.is_vector else [None]
            )
        ]

    @cached_property
    def _all_rows(self) -> list[_Row]:
        return self._rows(self._cells.usual, by_component=True)

    def records(self) -> list[Record]:
        has_vectors = any(scenario.is_vector for scenario in self.result.scenarios)
        records = []
        for row in self._all_rows:
            scenario, part = row.scenario, row.part or 0
            truth = scenario.truth.values
            _, failures, warnings = tally(scenario, row.method)
            record: Record = {"method": row.method}
            record |= {"component": scenario.components[part]} if has_vectors else {}
            is_fixed = truth is not None and "truth" not in scenario.outputs[row.method].values
            record["truth"] = truth.ravel()[part].item() if truth is not None and is_fixed else None
            record |= {"reps": row.reps, "failures": failures, "warnings": warnings}
            figures = {name: row.figures.get(name) for name in (*USUAL, *self.result.own_metrics)}
            for name, one in figures.items():
                record |= {name: one and one.value, f"{name}_se": one and one.se}
            record |= {f"{name}_reps": one and one.reps for name, one in figures.items()}
            records.append(tidy_row(scenario.setting, record))
        return records

    def key_columns(self) -> list[str]:
        return list(self.records()[0])[: len(self._cells.factors)]

    def summary(self) -> Record:
        found = self.result
        settings = {"factors": self._cells.factors, "methods": found.methods, "level": found.level}
        batch = {"batch": found.batch} if found.batch else {}
        return {"settings": settings | {"target_se": found.target_se, "seed": found.seed} | batch}

    def tables(self, *, compact: bool) -> list[Table]:
        """Return a table of the figures of whole estimates, and one of their components'."""
        metrics = self.display.metrics or self._cells.usual
        of_parts = {one.metric for one in self._cells.of(metrics) if one.part is not None}
        of_wholes = [name for name in metrics if name not in of_parts]
        if of_parts:
            of_wholes = [name for name in of_wholes if name in self.result.own_metrics]
        sides = {False: of_wholes, True: [name for name in metrics if name not in of_wholes]}
        return [
            self._table(names, by_component=by_component, compact=compact)
            for by_component, names in sides.items()
            if names or not (by_component or metrics)
        ]

    def _table(self, metrics: Sequence[str], *, by_component: bool, compact: bool) -> Table:
        every = self._rows(
            [*metrics, "variance"] if by_component else metrics, by_component=by_component
        )
        rows = every[:_MOST_ROWS] if compact else every
        keys = [
            Column(name, [row.scenario.setting.text(name) for row in rows])
            for name in self._cells.factors
        ]
        keys.append(Column("method", [row.method for row in rows], left=True))
        if by_component:
            names = [str(row.scenario.components[row.part or 0]) for row in rows]
            keys.append(Column("component", names, short="j"))
        counts = [Column("reps", [f"{row.reps:,}" for row in rows])]
        tallies = [tally(row.scenario, row.method) for row in every]
        troubles = {
            "failed": [one.failures for one in tallies],
            "warned": [one.warnings for one in tallies],
        }
        for header, numbers in troubles.items():
            if any(numbers):
                counts.append(Column(header, [f"{one:,}" for one in numbers[: len(rows)]]))
        figures = [
            Column(measure_of(name).title, [self._marked(row.figures.get(name)) for row in rows])
            for name in metrics
        ]
        title = "Simulation study, with Monte Carlo standard errors"
        if len(rows) < len(every):
            title += f" (the first {len(rows)} of {len(every):,} rows)"
        return Table(title, [*keys, *counts, *figures], len(keys))

    def _marked(self, cell: FigureCell | None) -> str:
        return self._cell(cell) + (cell.mark if cell else "")

    def _cell(self, cell: FigureCell | None) -> str:
        if cell is None or not math.isfinite(cell.value + cell.se):
            return number(cell and cell.value, self.display.decimals(3))
        value, se = cell.value, cell.se
        if se <= ROUNDING * abs(value) and self.display.digits is None:
            return f"{value:z.{4 if abs(value) < 1e4 else 9}g}±0"
        shown = (to_error(one, se, self.display.digits) for one in (value, se))
        return "±".join(shown)

    def settings_line(self) -> str:
        found = self.result
        parts = [f"level {found.level:g}"] if _AT_A_LEVEL.intersection(self._cells.usual) else []
        parts += [] if found.seed is None else [f"seed {found.seed}"]
        parts += [f"batches of {found.batch:,}"] if found.batch else []
        return f"{', '.join(parts).capitalize()}." if parts else ""

    def notes(self) -> list[str]:
        found = self.result
        notes = [note for name in found.methods for note in self._troubles(name)]
        notes += _first_few(list(self._gaps()), "rows rest in part on fewer replications")
        notes += self._constants()
        if any(one.left_out for one in self._cells.of(self.display.metrics or self._cells.usual)):
            notes.append(IN_BRACKETS)
        for metric, target in (found.target_se or {}).items():
            largest = max((one.se for one in self._cells.of([metric]) if one.reps > 1), default=0)
            if largest > target:
                title = measure_of(metric).title
                notes.append(f"The {title} has an error of up to {largest:.2g}, not {target:g}.")
        if any("truth" in one.values for each in found.scenarios for one in each.outputs.values()):
            notes.append(
                "Where the truth varies with the data, the variance is that of the errors."
            )
        if "rejection" in (self.display.metrics or self._cells.usual):
            notes.append(
                f"Rejection rate: of p ≤ {1 - found.level:.10g} or, for a method without a "
                "p-value, of an interval that excludes 0."
            )
        return [*notes, *found.remarks, *filter(None, [self.settings_line()])]

    def _troubles(self, name: str) -> Iterator[str]:
        """Say how often a method failed or had a warning, and where to see the commonest case."""
        scenarios = [one for one in self.result.scenarios if name in one.outputs]
        for verb, kind in (("failed", "failures"), ("had a warning", "warnings")):
            cases = defaultdict(list)
            for scenario in scenarios:
                for row, message in sorted(getattr(scenario.outputs[name], kind).items()):
                    cases[message].append((scenario, row))
            if cases:
                message = max(cases, key=lambda message: len(cases[message]))
                scenario, row = cases[message][0]
                where = scenario.setting.as_arguments(scenario.ids[row])
                where = f"replay({where})" if self.result.replicator else f"replication {where}"
                count = counted(sum(map(len, cases.values())), "replication")
                share = f", in {len(cases[message]):,} of them" if len(cases) > 1 else ""
                link = "because" if message.startswith("its ") else "with"
                cause = message[:150].rstrip(".")
                yield f"{name} {verb} in {count}{share} {link} {cause}. See {where}."

    def _gaps(self) -> Iterator[str]:
        """Say which figures rest on fewer replications, because a method left out an output."""
        for row in self._all_rows:
            fewer = [
                f"{measure_of(name).title} on {one.reps:,}"
                for name, one in row.figures.items()
                if one.reps < row.reps
            ]
            if fewer:
                yield f"Some figures of {row} rest on fewer replications: {listed(fewer)}."

    def _constants(self) -> list[str]:
        """Say whose errors of 0 may only mean that a rare event was not seen."""
        constant = [
            str(_Row(scenario, name, part if scenario.is_vector else None, {}))
            for scenario in self.result.scenarios
            for name, outputs in scenario.outputs.items()
            if "estimate" in outputs.values
            for part in np.flatnonzero(never_varied(outputs.values["estimate"])).tolist()
        ]
        if not constant:
            return []
        more = f", nor in {len(constant) - 3:,} more rows" if len(constant) > 3 else ""
        return [
            Caveat(
                f"The estimates never varied for {'; '.join(constant[:3])}{more}. An error of 0 "
                "there leaves out any event too rare to have been seen."
            )
        ]

    def chart(self) -> Chart:
        arrangement = Arrangement.checked(self._cells, self.display)
        if arrangement.kind == "zip":
            return zip_chart(self._cells, self.display.metrics)
        metrics = self._cells.checked(self.display.metrics)
        if arrangement.kind == "loops":
            return loops_chart(self._cells, metrics)
        return metric_chart(self._cells, metrics, arrangement)


def _first_few(notes: list[str], what: str) -> list[str]:
    if len(notes) <= _MOST_NOTES:
        return notes
    return [*notes[:_MOST_NOTES], f"{len(notes) - _MOST_NOTES:,} more {what}: CSV has the counts."]
