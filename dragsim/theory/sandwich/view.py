"""The rows, tables, sentences and figure of `sandwich`."""

import itertools
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.report import escape
from dragsim.report.chart import (
    DARK,
    LIGHT,
    Axis,
    Chart,
    Crossline,
    Look,
    Mark,
    Panel,
    Series,
    list_axis,
)
from dragsim.report.table import Column, Table
from dragsim.report.view import Caveat, Record, View
from dragsim.report.words import to_error
from dragsim.theory.sandwich.result import MOST_COLUMNS, Sandwich

_MOST_PARAMETERS = 8  # in the figure, and in a matrix on a screen
_POINTS = 600
_BINS = 20
_LEAST_IN_A_MEAN = 30
_ROWS_FOR_EACH_N = 50  # θ's error is then 0.03 of an estimate's
_FOURTH_MOMENT = 3.7  # a tail index below which it is clearly lacking


class SandwichView(View[Sandwich]):
    """A row for each parameter, and then the whole matrices."""

    symbols = "nV"

    @property
    def _matrices(self) -> dict[str, str]:
        return {"V1": "V₁", "V2": "V₂"} if self.result.has_outcome else {"V1": "V₁"}

    def records(self) -> list[Record]:
        """Return a row for each pair of parameters. θ and ρ are those of the first."""
        result = self.result
        labels = result.form.labels
        records = []
        for j, k in itertools.product(range(len(labels)), repeat=2):
            record: Record = {"parameter": labels[j], "other": labels[k]}
            for name, at in {"theta": j, "V1": (j, k), "V2": (j, k), "rho": j}.items():
                is_known = result.has_outcome or name in ("theta", "V1")
                for key, source in {name: result.found, f"{name}_se": result.errors}.items():
                    record[key] = float(getattr(source, name)[at]) if is_known else None
            records.append(
                record | {"rows": result.rows, "seed": result.seed, "tail_index": result.tail_index}
            )
        return records

    def summary(self) -> Record:
        found = self.result
        return {"settings": {"rows": found.rows, "seed": found.seed}, "score_jumps": found.jumps}

    def _cells(self, values: Floats, errors: Floats) -> list[str]:
        def cell(value: float, se: float) -> str:
            if np.isnan(value):
                return "-"
            se = se if se > 1e-12 * abs(value) else 0.0
            return "±".join(to_error(one, se, self.display.digits) for one in (value, se))

        return list(map(cell, values, errors))

    def tables(self, *, compact: bool) -> list[Table]:
        found, errors, labels = self.result.found, self.result.errors, self.result.form.labels
        names = Column("parameter", labels, left=True)
        columns = [names, Column("θ", self._cells(found.theta, errors.theta))]
        for key, header in self._matrices.items():
            diagonals = (np.diag(getattr(one, key)) for one in (found, errors))
            columns.append(Column(header, self._cells(*diagonals)))
        if self.result.has_outcome:
            columns.append(Column("ρ", self._cells(found.rho, errors.rho)))
        tables = [Table("The root θ and the limit's variances, ± Monte Carlo errors", columns)]
        if len(labels) == 1 or (compact and len(labels) > _MOST_PARAMETERS):
            return tables
        for key, header in self._matrices.items():
            cells = map(self._cells, getattr(found, key), getattr(errors, key))
            whole = [
                Column(label, own, short=label) for label, own in zip(labels, cells, strict=True)
            ]
            tables.append(Table(f"The whole of {header}", [names, *whole]))
        return tables

    def settings_line(self) -> str:
        return f"{self.result.rows:,} rows, seed {self.result.seed}."

    def notes(self) -> list[str]:
        found = self.result
        notes: list[str] = [
            Caveat("The estimate's error times √n tends to a normal law with the variance V₁.")
        ]
        if found.has_outcome:
            notes.append(
                Caveat(
                    "V₂ is a best case: the variance with endless unlabelled rows, and weights "
                    "whose basis spans the influence's mean given x. ρ is V₂ over V₁."
                )
            )
        else:
            notes.append("V₂ and ρ need `outcome`.")
        if found.tail_index < _FOURTH_MOMENT:
            notes.append(
                Caveat(
                    f"The influence has a heavy tail, of index about {found.tail_index:.1f}. So "
                    "the variances tend to be too low, by more than their errors say, and the "
                    "limit sets in late."
                )
            )
        if found.jumps:
            notes.append("The score jumps, so A is the slope of its mean over a short step.")
        most = found.rows // _ROWS_FOR_EACH_N
        return [
            *notes,
            f"θ is the root found from the start. As a truth, it serves up to n = {most:,}.",
            self.settings_line(),
        ]

    def chart(self) -> Chart:
        columns, psi = self.result.scatter
        labels = self.result.form.labels[:_MOST_PARAMETERS]
        shown = dict(itertools.islice(columns.items(), MOST_COLUMNS)) or {
            "row": np.arange(psi.shape[1])
        }
        panels = []
        for j, label in enumerate(labels):
            parameter = f"parameter {label}" if label.isdigit() else escape.plot_label(label)
            y = Axis("ψ" if label == "θ" else f"ψ on {parameter}", group=j, always=True)
            for k, (name, values) in enumerate(shown.items()):
                panels.append(_panel(name, values, psi[j], y.bare() if k else y))
        title = f"The influence ψ of a row on the estimate\n{_POINTS} rows, and means of many more"
        if len(labels) < len(psi) or len(columns) > MOST_COLUMNS:
            title += f"; the first {len(labels)} parameters and {len(shown)} columns"
        size = (max(5.0, 0.8 + 2.1 * len(shown)), 1.1 + 2.0 * len(labels))
        return Chart(panels, len(shown), size, title)


def _panel(name: str, values: Any, psi: Floats, y: Axis) -> Panel:
    x = Axis(escape.plot_label(name))
    levels, codes = np.unique(values, return_inverse=True)
    if values.dtype.kind == "U":
        values = codes.astype(float)
        x = (
            list_axis([escape.plot_label(one[:12]) for one in levels], x.label)
            if len(levels) <= _BINS
            else x
        )
    is_known = np.isfinite(values)
    ranks = np.argsort(np.argsort(values[is_known]))
    bins = codes[is_known] if len(levels) <= _BINS else ranks * _BINS // len(ranks)
    counts = np.bincount(bins)
    counts = np.where(counts < _LEAST_IN_A_MEAN, np.nan, counts)
    centres, means = (np.bincount(bins, one[is_known]) / counts for one in (values, psi))
    line = Look(DARK, "mean of ψ there", "-" if len(levels) > _BINS else None, "o")
    marks: list[Mark] = [
        Crossline(0),
        Series(values[:_POINTS], psi[:_POINTS], Look(LIGHT, "a row", None, ".")),
        Series(centres, means, line),
    ]
    return Panel(marks, x, y)
