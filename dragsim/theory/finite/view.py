"""The tables, sentences and figures of finite-sample runs."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from dragsim.methods import METHODS
from dragsim.report import escape
from dragsim.report.table import Column, Table
from dragsim.report.view import Layout, Record, View
from dragsim.report.words import decimals_for, number, with_error
from dragsim.theory.finite.result import FiniteResult, FiniteSweep
from dragsim.theory.limit.views import panels, words
from dragsim.theory.limit.views.curves import CurvesView

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SCREEN_ROWS = 6
_HEADINGS = {"bias": "bias", "variance": "variance", "mse": "MSE"}
_VARIANCES = {
    "v1": "V₁: n·Var of least squares (eq. 15)",
    "v2": "V₂: n·Var of DR-SSL (eq. 13)",
    "bag_variance": "n·Var among dragging's bags (eq. 14)",
}


def run_settings(run: FiniteResult) -> Record:
    """Return the settings that a finite-sample run has beyond those of the limit."""
    names = ("n", "unlabeled", "reps", "design", "degree", "reference", "threshold", "seed")
    return {name: getattr(run, name) for name in names}


def _where(run: FiniteResult) -> str:
    return f"{words.swept_part(run.observed.setting)}, n = {run.n:,}, N = {run.unlabeled:,}"


def _design(run: FiniteResult) -> str:
    return f"{run.design} design, {words.fixed_part(run.observed.setting)}"


def _procedure(run: FiniteResult) -> str:
    return (
        f"{_design(run)}, degree {run.degree}, {run.reference} reference, {run.threshold} "
        f"threshold; {run.reps:,} replications, seed {run.seed}"
    )


def _agreement_line(run: FiniteResult) -> str:
    gaps = run.agreement
    if math.isinf(gaps.limit):
        return f"{run.reps} replications are too few to compare with the theory."
    if gaps.within_error:
        return f"The curves' gaps are within Monte Carlo error: {gaps.largest:.1f} s.e. at most."
    gap = run.mse_gap
    return (
        f"The curves' gaps exceed Monte Carlo error: up to {gaps.largest:.1f} s.e. The largest in "
        f"MSE is {with_error(gap.value, gap.se)} ({METHODS[gap.method].label}, b = {gap.b:g})."
    )


def _failures_line(run: FiniteResult) -> str:
    if not run.failures:
        return "Eq. 2 had a solution in every replication."
    return (
        f"Eq. 2 had no solution in {run.failures:,} of {run.reps:,} replications. They used "
        "uniform weights, and are included."
    )


class FiniteView(View[FiniteResult]):
    """One run's observed curves and variances, beside the theory's."""

    def records(self) -> list[Record]:
        run = self.result
        shared = {
            "rho": run.observed.rho,
            **run_settings(run),
            "rho_effective": run.rho_effective,
            "failures": run.failures,
        }
        for name in _VARIANCES:
            shared[name] = getattr(run, name).value
            shared[f"{name}_se"] = getattr(run, name).se
        rows = CurvesView(run.observed).records() + CurvesView(run.theory).records()
        for row in rows:
            del row["draws"]  # reps says it
            row.update(shared)
        return rows

    def summary(self) -> Record:
        run = self.result
        return {
            "settings": asdict(run.observed.setting) | run_settings(run),
            "rho_effective": run.rho_effective,
            "failures": run.failures,
            **{name: asdict(getattr(run, name)) for name in _VARIANCES},
            "agreement": asdict(run.agreement),
            "mse_gap": asdict(run.mse_gap),
        }

    def tables(self, *, compact: bool) -> list[Table]:
        return [self._curves_table(compact=compact), self._variances_table()]

    def _curves_table(self, *, compact: bool) -> Table:
        run = self.result
        b = run.theory.b
        shown = panels.evenly_spaced(b.size, _SCREEN_ROWS if compact else b.size)
        rows = [(at, name) for at in shown for name in run.theory]
        decimals = decimals_for(max(float(run.theory[name].mse[at]) for at, name in rows))
        columns = [
            words.b_column(b[[at for at, _ in rows]]),
            Column("method", [METHODS[name].label for _, name in rows], left=True),
        ]
        for metric, heading in _HEADINGS.items():
            observed = []
            theory = []
            for at, name in rows:
                values, errors = run.observed[name].with_error(metric)
                observed.append(with_error(values[at], errors[at], decimals))
                theory.append(number(getattr(run.theory[name], metric)[at], decimals))
            columns += [Column("observed", observed, heading), Column("theory", theory, heading)]
        title = f"Finite sample at {_where(run)}: {_procedure(run)}"
        return Table(title + words.thinning(len(shown), b.size), columns, keys=2)

    def _variances_table(self) -> Table:
        estimates = [getattr(self.result, name) for name in _VARIANCES]
        columns = [
            Column("variance", list(_VARIANCES.values()), left=True),
            Column("observed", [with_error(one.value, one.se, 4) for one in estimates]),
            Column("theory", [number(one.theory, 4) for one in estimates]),
        ]
        return Table(f"The theory is at the effective ρ = {self.result.rho_effective:.4g}", columns)

    def notes(self) -> list[str]:
        return [_agreement_line(self.result), _failures_line(self.result)]

    def layout(self) -> Layout:
        return panels.layout(1)

    def draw(self, axes: Sequence["Axes"]) -> None:
        run = self.result
        title = f"{_where(run)}, effective ρ = {run.rho_effective:.3g}"
        panels.draw_row(axes, run.theory, run.observed, title)

    def decorate(self, figure: "Figure") -> None:
        legend = f"Lines: closed forms.  Points: {self.result.reps:,} replications, ± 2 s.e."
        panels.decorate(figure, f"{escape.plot_label(_design(self.result))}.  {legend}")


class FiniteSweepView(View[FiniteSweep]):
    """Several runs as a convergence table; a single one as itself."""

    @property
    def _views(self) -> list[FiniteView]:
        return [FiniteView(run) for run in self.result.runs]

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
        return tables

    def _convergence_table(self) -> Table:
        runs = self.result.runs
        title = "Convergence"
        keys = []
        if len({run.observed.setting for run in runs}) == 1:
            title += f" at {words.swept_part(runs[0].observed.setting)}"
        else:
            keys.append(Column("ρ", [f"{run.observed.rho:g}" for run in runs]))
            keys.append(Column("c", [f"{run.observed.c:g}" for run in runs]))
        keys.append(Column("n", [f"{run.n:,}" for run in runs]))
        keys.append(Column("N", [f"{run.unlabeled:,}" for run in runs]))

        columns = [Column("eff. ρ", [number(run.rho_effective) for run in runs])]
        estimates = {"V₁": "v1", "V₂": "v2", "among bags": "bag_variance", "MSE gap": "mse_gap"}
        for header, name in estimates.items():
            found = [getattr(run, name) for run in runs]
            columns.append(Column(header, [with_error(one.value, one.se) for one in found]))
        return Table(f"{title}: {_procedure(runs[0])}", keys + columns, keys=len(keys))

    def notes(self) -> list[str]:
        runs = self.result.runs
        if len(runs) == 1:
            return self._views[0].notes()
        notes = [
            "In theory V₁ is 1, V₂ is the effective ρ, and the variance among dragging's bags is "
            f"{runs[0].bag_variance.theory:.3g}. The MSE gap is the largest observed minus "
            "theory, over the methods and b."
        ]
        for run in runs:
            note = f"At {_where(run)}: {_agreement_line(run)}"
            if run.failures:
                note += f" {_failures_line(run)}"
            notes.append(note)
        return notes

    def layout(self) -> Layout:
        return panels.layout(len(self.result.runs))

    def draw(self, axes: Sequence["Axes"]) -> None:
        for row, view in enumerate(self._views):
            view.draw(panels.row_of(axes, row))

    def decorate(self, figure: "Figure") -> None:
        self._views[0].decorate(figure)
