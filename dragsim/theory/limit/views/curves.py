"""The view of one setting's curves."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from dragsim.methods import METHODS
from dragsim.report.table import Column, Table
from dragsim.report.view import Layout, Record, View
from dragsim.report.words import decimals_for, number, with_error
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.moments import METRICS
from dragsim.theory.limit.ranking import LEAST_RHO
from dragsim.theory.limit.views import panels, words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ENGINES = {"exact": "Exact", "mc": "Monte Carlo", "finite": "Finite-sample"}
_SCREEN_ROWS = 11


class CurvesView(View[Curves]):
    """Figure 1 and its table."""

    def records(self) -> list[Record]:
        curves = self.result
        setting = asdict(curves.setting)
        first = {"rho": setting.pop("rho"), "c": setting.pop("c")}
        last = {**setting, "draws": curves.draws, "seed": curves.seed}
        rows = []
        for name in curves:
            columns = {"b": curves.b, **vars(curves[name])}
            for values in np.column_stack(list(columns.values())).tolist():
                cells = dict(zip(columns, values, strict=True))
                rows.append({"engine": curves.engine, "method": name, **first, **cells, **last})
        return rows

    def summary(self) -> Record:
        return {"settings": self.settings(), **self.findings()}

    def settings(self) -> Record:
        """Return the JSON entries on what was run."""
        curves = self.result
        run = {"methods": curves.methods, "draws": curves.draws, "seed": curves.seed}
        return asdict(curves.setting) | run

    def findings(self) -> Record:
        """Return the JSON entries on which method wins where."""
        standings = self.result.standings
        if standings is None:
            return {}
        found: Record = {
            "lowest_mse": [
                {"methods": stretch.methods, "from": stretch.start, "to": stretch.end}
                for stretch in standings.lowest
            ]
        }
        if standings.dragging_worse is not None:
            found["dragging_worse_than_bagging"] = standings.dragging_worse
        return found

    def notes(self) -> list[str]:
        notes = []
        if self.result.standings is not None:
            notes += words.ranking_sentences(self.result.standings)
        if self.result.engine == "exact" and self.result.rho < LEAST_RHO:
            notes.append(f"With ρ below {LEAST_RHO:g}, rounding hides which method is lowest.")
        if self.result.rho > 1:
            notes.append("With ρ above 1 the weights add variance instead of removing it.")
        return notes

    def tables(self, *, compact: bool) -> list[Table]:
        b = self.result.b
        shown = panels.evenly_spaced(b.size, _SCREEN_ROWS if compact else b.size)
        columns = [words.b_column(b[shown])]
        for metric in METRICS:
            columns += self._columns(metric, shown, compact=compact)
        return [Table(self._title() + words.thinning(len(shown), b.size), columns)]

    def _columns(self, metric: str, shown: Sequence[int], *, compact: bool) -> list[Column]:
        """Return a metric's column for each method, with standard errors if it was simulated."""
        curves = self.result
        exact = curves.engine == "exact"
        decimals = decimals_for(max(float(curves[name].mse[shown].max()) for name in curves))
        columns = []
        for name in curves:
            values, errors = curves[name].with_error(metric)
            if exact:
                cells = [number(values[i], decimals) for i in shown]
            else:
                cells = [with_error(values[i], errors[i], decimals + 1) for i in shown]
            header = METHODS[name].short if compact and exact else METHODS[name].label
            columns.append(Column(header, cells, METRICS[metric]))
        return columns

    def _title(self) -> str:
        curves = self.result
        title = f"{_ENGINES[curves.engine]} curves at {words.whole_setting(curves.setting)}"
        if curves.draws is not None:
            title += f"; {curves.draws:,} draws, seed {curves.seed}"
        return title

    def layout(self) -> Layout:
        return panels.layout(1)

    def draw(self, axes: Sequence["Axes"]) -> None:
        if self.result.engine == "exact":
            panels.draw_row(axes, lines=self.result, points=None)
        else:
            panels.draw_row(axes, lines=None, points=self.result)

    def decorate(self, figure: "Figure") -> None:
        panels.decorate(figure, self._title())
