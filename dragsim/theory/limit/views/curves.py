"""The view of one setting's curves, and the table that it shares with a sweep."""

from collections.abc import Sequence

import numpy as np

from dragsim.methods import own_records
from dragsim.report.display import METRICS, Display
from dragsim.report.table import Column, Table, with_least_marked
from dragsim.report.view import Record
from dragsim.report.words import decimals_for, with_error
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.rules.own import Rule
from dragsim.theory.limit.setting import LEAST_RHO
from dragsim.theory.limit.views import grids, panels, words

_ENGINES = {"exact": "Exact", "mc": "Monte Carlo", "finite": "Finite-sample"}
_SCREEN_ROWS = 11
_SCREEN_ROWS_IN_A_SWEEP = 6


class CurvesView(panels.PanelsView[Curves]):
    """Figure 1 and its table."""

    def records(self) -> list[Record]:
        curves = self.result
        rows = []
        for name in curves:
            shared = curves.setting.of(name).record() | {"draws": curves.draws, "seed": curves.seed}
            columns = {"b": curves.b, **vars(curves[name])}
            for values in np.column_stack(list(columns.values())).tolist():
                cells = dict(zip(columns, values, strict=True))
                rows.append({"engine": curves.engine, "method": name} | cells | shared)
        return rows

    def summary(self) -> Record:
        return {"settings": self.settings(), **self.findings()}

    def settings(self) -> Record:
        """Return the JSON entries on what was run."""
        curves = self.result
        run = {"methods": curves.methods, "draws": curves.draws, "seed": curves.seed}
        return curves.setting.record() | run | own_records(curves.setting.methods)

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

    def settings_line(self) -> str:
        return words.defaults_line(self.result.setting)

    def notes(self) -> list[str]:
        return words.settings_notes(self.result.setting) + self.verdicts()

    def verdicts(self) -> list[str]:
        """Return the sentences that depend on ρ and c."""
        notes = []
        curves = self.result
        is_own = any(isinstance(one.rule, Rule) for one in curves.setting.each())
        if curves.standings is not None:
            notes += words.ranking_sentences(curves.standings, curves.setting)
            if is_own and any(len(one.methods) > 1 for one in curves.standings.lowest):
                notes.append("MSEs within 1e-10 of each other count as equal.")
        elif is_own and curves.engine == "exact" and len(curves) > 1 and curves.x != 0:
            notes.append("The rule fails far out in b, so the methods are not ranked over all b.")
        if self.result.engine == "exact" and self.result.rho < LEAST_RHO:
            notes.append(f"With ρ below {LEAST_RHO:g}, rounding hides which method is lowest.")
        if self.result.rho > 1:
            notes.append("With ρ above 1 the weights add variance instead of removing it.")
        return notes

    def tables(self, *, compact: bool) -> list[Table]:
        return [curves_table([self.result], self.display, compact=compact)]

    def rows(self) -> list[panels.Row]:
        if self.result.engine == "exact":
            return [panels.Row(lines=self.result, points=None)]
        return [panels.Row(lines=None, points=self.result)]

    def figure_title(self) -> str:
        return _title([self.result])


def _title(sweep: Sequence[Curves]) -> str:
    first = sweep[0]
    settings = [curves.setting for curves in sweep]
    title = f"{_ENGINES[first.engine]} curves at {words.shared_part(settings)}"
    if first.draws is not None:
        title += f"; {first.draws:,} draws, seed {first.seed}"
    return title


def curves_table(sweep: Sequence[Curves], display: Display, *, compact: bool) -> Table:
    """Return one table for some settings. A sweep's, or one of chosen metrics, marks the best."""
    b = sweep[0].b
    screen_rows = _SCREEN_ROWS if len(sweep) == 1 else _SCREEN_ROWS_IN_A_SWEEP
    shown = grids.evenly_spaced(b.size, screen_rows if compact else b.size)
    rows = [(curves, at) for curves in sweep for at in shown]
    keys = words.swept_columns([curves.setting for curves, _ in rows])
    keys.append(words.b_column(b[[at for _, at in rows]]))

    names = sweep[0].methods
    exact = sweep[0].engine == "exact"
    usual = decimals_for(
        max(float(curves[name].mse[shown].max()) for curves in sweep for name in names)
    )
    decimals = display.decimals(usual if exact else usual + 1)
    marked = len(names) > 1 and (len(sweep) > 1 or bool(display.metrics))

    def cells(curves: Curves, at: int, metric: str) -> list[str]:
        pairs = [[float(one[at]) for one in curves[name].with_error(metric)] for name in names]
        texts = [with_error(value, None if exact else se, decimals) for value, se in pairs]
        return with_least_marked([abs(value) for value, _ in pairs], texts) if marked else texts

    metrics = panels.metrics_of(display)
    crowded = compact and exact and len(metrics) > 1
    columns = []
    for metric in metrics:
        by_method = zip(*(cells(curves, at, metric) for curves, at in rows), strict=True)
        for name, column in zip(names, by_method, strict=True):
            method = sweep[0].setting.traits[name]
            header = method.short if crowded else method.label
            columns.append(Column(header, column, METRICS[metric], short=method.short))
    title = _title(sweep) + words.thinning(len(shown), b.size)
    if marked:
        title += "; the best method is marked"
    return Table(title, keys + columns, keys=len(keys))
