"""The rows, tables and sentences of a simulation study."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dragsim.report.table import Column, Table
from dragsim.report.view import Layout, Record, View
from dragsim.report.words import counted, listed, number, to_error
from dragsim.simulation.results.figures import MetricFigure, ZipFigure
from dragsim.simulation.results.performance import METRICS, ROUNDING, never_varied
from dragsim.simulation.results.result import Simulation, tidy_row
from dragsim.simulation.running.grid import GridPoint

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS = 60  # on a screen
_MOST_NOTES = 6  # of one kind


class SimulationView(View[Simulation]):
    """A row for each setting and method, and for each part of a vector."""

    has_metrics = True

    @cached_property
    def _metrics(self) -> list[str]:
        """The metrics that some method allows."""
        every = [
            one for scenario in self.result.scenarios for one in scenario.performances.values()
        ]
        return [name for name in METRICS if any(getattr(one, name) is not None for one in every)]

    @cached_property
    def _rows(self) -> list[tuple[GridPoint, Record]]:
        """Each row's setting, and its other entries."""
        has_vectors = any(scenario.truth.ndim for scenario in self.result.scenarios)
        rows = []
        for scenario in self.result.scenarios:
            for name, one in scenario.performances.items():
                for part, component in enumerate(scenario.components):
                    row: Record = {"method": name} | (
                        {"component": component} if has_vectors else {}
                    )
                    reps = _of_component(one.counts["bias"], part)
                    row |= {"truth": scenario.truth.ravel()[part].item(), "reps": reps}
                    row |= {"failures": one.failures, "warnings": one.warnings}
                    for key in (f"{metric}{end}" for metric in METRICS for end in ("", "_se")):
                        value = getattr(one, key)
                        row[key] = None if value is None else float(np.ravel(value)[part])
                    for metric in METRICS:
                        row[f"{metric}_reps"] = _of_component(one.counts.get(metric), part)
                    rows.append((scenario.setting, row))
        return rows

    def records(self) -> list[Record]:
        return [tidy_row(setting, row) for setting, row in self._rows]

    def key_columns(self) -> list[str]:
        setting, row = self._rows[0]
        return list(tidy_row(setting, row))[: len(setting)]

    def summary(self) -> Record:
        found = self.result
        settings = {"factors": list(found.settings[0]), "methods": found.methods}
        return {
            "settings": settings
            | {"level": found.level, "target_se": found.target_se, "seed": found.seed}
        }

    def tables(self, *, compact: bool) -> list[Table]:
        rows = self._rows[:_MOST_ROWS] if compact else self._rows
        entries = [row for _, row in rows]
        keys = [Column(name, [setting.text(name) for setting, _ in rows]) for name in rows[0][0]]
        keys.append(Column("method", [row["method"] for row in entries], left=True))
        if "component" in entries[0]:
            keys.append(Column("component", [str(row["component"]) for row in entries], short="j"))
        counts = [
            Column(header, [f"{row[key]:,}" for row in entries])
            for key, header in (("reps", "reps"), ("failures", "failed"), ("warnings", "warned"))
            if key == "reps" or any(row[key] for _, row in self._rows)
        ]
        figures = [
            Column(
                METRICS[metric], [self._cell(row[metric], row[f"{metric}_se"]) for row in entries]
            )
            for metric in self.display.metrics or self._metrics
        ]
        title = "Simulation study, with Monte Carlo standard errors"
        if len(rows) < len(self._rows):
            title += f" (the first {len(rows)} of {len(self._rows):,} rows)"
        return [Table(title, [*keys, *counts, *figures], len(keys))]

    def _cell(self, value: float | None, se: float | None) -> str:
        if value is None or se is None or not np.isfinite([value, se]).all():
            return number(value, self.display.decimals(3))
        if se <= ROUNDING * abs(value) and self.display.digits is None:
            return f"{value:z.{4 if abs(value) < 1e4 else 9}g}±0"
        shown = (to_error(one, se, self.display.digits) for one in (value, se))
        return "±".join(shown)

    def settings_line(self) -> str:
        found = self.result
        parts = [f"level {found.level:g}"] if len(self._metrics) > 3 else []
        parts += [] if found.seed is None else [f"seed {found.seed}"]
        return f"{', '.join(parts).capitalize()}." if parts else ""

    def notes(self) -> list[str]:
        notes = [note for name in self.result.methods for note in self._troubles(name)]
        notes += _first_few(list(self._gaps()), "rows rest in part on fewer replications")
        notes += self._constants()
        if any(row["failures"] for _, row in self._rows):
            notes.append(
                "Figures rest on the replications that did not fail (reps). If the hard data sets "
                "are the ones that fail, they flatter the method."
            )
        for metric, target in (self.result.target_se or {}).items():
            largest = max(
                (row[f"{metric}_se"] or 0 for _, row in self._rows if row["reps"] > 1), default=0
            )
            if largest > target:
                notes.append(
                    f"The {METRICS[metric]} has an error of up to {largest:.2g}, not {target:g}."
                )
        if "rejection" in self._metrics:
            notes.append(
                f"Rejection rate: of p ≤ {1 - self.result.level:.10g} or, for a method without a "
                "p-value, of an interval that excludes 0."
            )
        return [*notes, *self.result.remarks, *filter(None, [self.settings_line()])]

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
        for setting, row in self._rows:
            fewer = [
                f"{METRICS[metric]} on {row[f'{metric}_reps']:,}"
                for metric in self._metrics
                if row[metric] is not None and row[f"{metric}_reps"] < row["reps"]
            ]
            if fewer:
                yield (
                    f"Some figures of {_subject(setting, row)} rest on fewer replications: "
                    f"{listed(fewer)}."
                )

    def _constants(self) -> list[str]:
        """Say whose errors of 0 may only mean that a rare event was not seen."""
        constant = [
            _subject(
                scenario.setting,
                {"method": name} | ({"component": component} if scenario.truth.ndim else {}),
            )
            for scenario in self.result.scenarios
            for name, outputs in scenario.outputs.items()
            for component, is_constant in zip(
                scenario.components, never_varied(outputs.values["estimate"]).ravel(), strict=True
            )
            if is_constant
        ]
        if not constant:
            return []
        more = f", nor in {len(constant) - 3:,} more rows" if len(constant) > 3 else ""
        return [
            f"The estimates never varied for {'; '.join(constant[:3])}{more}. An error of 0 there "
            "leaves out any event too rare to have been seen."
        ]

    @cached_property
    def _figure(self) -> MetricFigure | ZipFigure:
        if self.result.kind == "zip":
            return ZipFigure(self.result, self.display.metrics)
        return MetricFigure(self.result, self.display.metrics or ("mse",))

    def layout(self) -> Layout:
        return self._figure.layout()

    def draw(self, axes: Sequence["Axes"]) -> None:
        self._figure.draw(axes)

    def decorate(self, figure: "Figure") -> None:
        self._figure.decorate(figure)


def _of_component(count: Any, part: int) -> int | None:
    return None if count is None else int(count[part] if np.ndim(count) else count)


def _subject(setting: GridPoint, row: Record) -> str:
    """Name a row of the table in a sentence."""
    component = f" (component {row['component']})" if "component" in row else ""
    return f"{row['method']}{component}{setting.where}"


def _first_few(notes: list[str], what: str) -> list[str]:
    if len(notes) <= _MOST_NOTES:
        return notes
    return [*notes[:_MOST_NOTES], f"{len(notes) - _MOST_NOTES:,} more {what}: CSV has the counts."]
