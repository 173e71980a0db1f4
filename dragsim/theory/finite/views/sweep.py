"""The view of several finite-sample runs."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from dragsim.report.chart import Chart, Panel
from dragsim.report.table import Column, Table
from dragsim.report.view import Record
from dragsim.report.words import number, with_error
from dragsim.theory.finite.result import FiniteResult, FiniteSweep
from dragsim.theory.finite.views import gaps, words
from dragsim.theory.finite.views.run import FiniteView
from dragsim.theory.limit.views import arrangement, panels
from dragsim.theory.limit.views import words as limit_words


class FiniteSweepView(panels.PanelsView[FiniteSweep]):
    """Several runs as a convergence table; a single one as itself."""

    @property
    def _views(self) -> list[FiniteView]:
        return [FiniteView(run, self.display) for run in self.result.runs]

    def records(self) -> list[Record]:
        return [row for view in self._views for row in view.records()]

    def summary(self) -> Record:
        return {"runs": [view.summary() for view in self._views]}

    def tables(self, *, compact: bool) -> list[Table]:
        if len(self.result.runs) == 1:
            return self._views[0].tables(compact=compact)
        tables = [self._convergence_table()]
        if not compact:
            tables += [table for view in self._views for table in view.tables(compact=False)]
        elif self.display.metrics:
            tables += [view.tables(compact=True)[0] for view in self._views]
        return tables

    def settings_line(self) -> str:
        return self._views[0].settings_line()

    def _convergence_table(self) -> Table:
        runs = self.result.runs
        title = "Convergence"
        keys = []
        if len({run.observed.setting for run in runs}) == 1:
            title += f" at {limit_words.swept_part(runs[0].observed.setting)}"
        else:
            keys.append(Column("ρ", [f"{run.observed.rho:g}" for run in runs]))
            keys.append(Column("c", [f"{run.observed.c:g}" for run in runs]))
        keys.append(Column("n", [f"{run.n:,}" for run in runs]))
        keys.append(Column("N", [f"{run.unlabeled:,}" for run in runs]))

        decimals = self.display.decimals(3)
        columns = [Column("eff. ρ", [number(run.rho_effective, decimals) for run in runs])]
        estimates = {"V₁": "v1", "V₂": "v2", "among bags": "bag_variance", "MSE gap": "mse_gap"}
        for header, name in estimates.items():
            found = [getattr(run, name) for run in runs]
            columns.append(
                Column(header, [with_error(one.value, one.se, decimals) for one in found])
            )
        if len({run.reps for run in runs}) > 1:
            columns.append(Column("replications", [f"{run.reps:,}" for run in runs]))
        return Table(f"{title}: {words.procedure(runs)}", keys + columns, keys=len(keys))

    def notes(self) -> list[str]:
        runs = self.result.runs
        if len(runs) == 1:
            return self._views[0].notes()
        notes = limit_words.settings_notes(runs[0].observed.setting)
        notes += [
            "In theory V₁ is 1, V₂ is the effective ρ, and the variance among dragging's bags is "
            f"{runs[0].bag_variance.theory:.3g}. The MSE gap is the largest observed minus "
            "theory, over the methods and b."
        ]
        first_pair = words.compared_pairs(runs[0])[:1]
        for run in runs:
            sentences = [words.outcome_line(run, *pair) for pair in first_pair]
            sentences += [words.agreement_line(run), *words.target_lines(run)]
            notes.append(f"At {words.where(run)}: {' '.join(sentences + words.mishap_lines(run))}")
        if first_pair:
            notes += dict.fromkeys(map(words.pairing_line, runs))
        return notes + words.skew_lines(runs[0])

    # The figure has the gaps against n below the runs' panels.

    def rows(self) -> list[panels.Row]:
        return [row for view in self._views for row in view.rows()]

    def figure_title(self) -> str:
        runs = self.result.runs
        if len({run.reps for run in runs}) == 1:
            return self._views[0].figure_title()
        return f"{words.design(runs[0])}.  Lines: closed forms.  Points: simulated."

    def _series(self) -> list[list[FiniteResult]]:
        """Return the runs that differ in n alone, or in n and its default N, if there are any."""
        series: dict[tuple[float, float, int], list[FiniteResult]] = {}
        same_n = itertools.groupby(self.result.runs, lambda run: (run.observed.setting, run.n))
        for (setting, _), runs in same_n:
            for place, run in enumerate(runs):
                series.setdefault((setting.rho, setting.c, place), []).append(run)
        return [sorted(one, key=lambda run: run.n) for one in series.values() if len(one) > 1]

    def chart(self) -> Chart:
        lower = list(map(_gaps_panel, self._series()))
        if not lower:
            return super().chart()
        below = arrangement.arranged(lower, min(len(lower), 3), self.display)
        chart = super().chart()
        size = (chart.size[0], chart.size[1] * below.rows / chart.rows)
        return replace(chart, below=replace(below, size=size))


def _gaps_panel(runs: Sequence[FiniteResult]) -> Panel:
    first = runs[0]
    is_same_size = len({run.unlabeled for run in runs}) == 1
    size = f"{first.unlabeled:,}" if is_same_size else f"{first.unlabeled / first.n:g} n"
    setting = first.observed.setting
    title = f"{limit_words.swept_part(setting)}, N = {size}"
    return gaps.gaps_panel([run.n for run in runs], gaps.largest_gaps(runs), setting.traits, title)
