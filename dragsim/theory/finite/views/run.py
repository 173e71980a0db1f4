"""The view of one finite-sample run."""

from dataclasses import asdict

from dragsim.methods import own_records
from dragsim.report.display import METRICS
from dragsim.report.table import Column, Table
from dragsim.report.view import Record
from dragsim.report.words import decimals_for, number, with_error
from dragsim.theory.finite.result import FiniteResult
from dragsim.theory.finite.views import words
from dragsim.theory.limit.views import grids, panels
from dragsim.theory.limit.views import words as limit_words
from dragsim.theory.limit.views.curves import CurvesView

_SCREEN_ROWS = 6
_USUAL_METRICS = ("bias", "variance", "mse")
_VARIANCES = {
    "v1": "V₁: n·Var of least squares (eq. 15)",
    "v2": "V₂: n·Var of DR-SSL (eq. 13)",
    "bag_variance": "n·Var among dragging's bags (eq. 14)",
}


class FiniteView(panels.PanelsView[FiniteResult]):
    """The observed curves and variances beside the theory's, and the methods' differences."""

    def records(self) -> list[Record]:
        run = self.result
        shared = {
            "rho": run.observed.rho,
            **words.run_settings(run),
            "rho_effective": run.rho_effective,
            "failures": run.failures,
        }
        for name in _VARIANCES:
            shared[name] = getattr(run, name).value
            shared[f"{name}_se"] = getattr(run, name).se
        rows = CurvesView(run.observed).records() + CurvesView(run.theory).records()
        for row, difference in zip(rows, self._difference_records(), strict=True):
            del row["draws"], row["corr"]  # reps says the first, and the second does not apply
            row |= shared | difference
        return rows

    def _difference_records(self) -> list[Record]:
        """Return each tidy row's difference in MSE from the method that it is compared with."""
        run = self.result
        against = dict(reversed(words.compared_pairs(run)))
        observed = []
        theory = []
        for name in run.observed:
            over = against.get(name)
            values = errors = exact = zeros = [None] * run.observed.b.size
            if over is not None:
                gap = run.difference(name, over)
                values = gap.value.tolist()
                errors = gap.se.tolist()
                exact = (run.theory[name].mse - run.theory[over].mse).tolist()
                zeros = (0 * gap.se).tolist()
            observed += [(over, *pair) for pair in zip(values, errors, strict=True)]
            theory += [(over, *pair) for pair in zip(exact, zeros, strict=True)]
        keys = ("against", "mse_difference", "mse_difference_se")
        return [dict(zip(keys, cells, strict=True)) for cells in observed + theory]

    def summary(self) -> Record:
        run = self.result
        settings = run.observed.setting.record(without=["corr"]) | words.run_settings(run)
        return {
            "settings": settings
            | {"target_se": run.target_se}
            | own_records(run.observed.setting.methods),
            "rho_effective": run.rho_effective,
            **{name: getattr(run, name) for name in ("failures", "bag_failures", "capped")},
            **{name: asdict(getattr(run, name)) for name in _VARIANCES},
            "agreement": asdict(run.agreement),
            "mse_gap": asdict(run.mse_gap),
            "differences": [
                {"method": method, "against": over, "paired": run.difference(method, over).paired}
                | words.outcomes(run, method, over)
                for method, over in words.compared_pairs(run)
            ],
        }

    def tables(self, *, compact: bool) -> list[Table]:
        b = self.result.theory.b
        shown = grids.evenly_spaced(b.size, _SCREEN_ROWS if compact else b.size)
        # In a paper each table stands alone, and on a screen they follow one another.
        again = "" if compact else f". {self._title()}"
        tables = [self._curves_table(shown), self._variances_table(again)]
        if words.compared_pairs(self.result):
            tables.append(self._differences_table(shown, again))
        return tables

    def settings_line(self) -> str:
        return limit_words.defaults_line(self.result.observed.setting)

    def _title(self) -> str:
        return f"Finite sample at {words.where(self.result)}: {words.procedure([self.result])}"

    def _decimals(self, shown: list[int]) -> int:
        theory = self.result.theory
        return self.display.decimals(
            decimals_for(max(theory[name].mse[shown].max() for name in theory))
        )

    def _curves_table(self, shown: list[int]) -> Table:
        run = self.result
        b = run.theory.b
        rows = [(at, name) for at in shown for name in run.theory]
        decimals = self._decimals(shown)
        columns = [
            limit_words.b_column(b[[at for at, _ in rows]]),
            Column("method", [words.label(run, name) for _, name in rows], left=True),
        ]
        for metric in self.display.metrics or _USUAL_METRICS:
            observed = []
            theory = []
            for at, name in rows:
                values, errors = run.observed[name].with_error(metric)
                observed.append(with_error(values[at], errors[at], decimals))
                theory.append(number(getattr(run.theory[name], metric)[at], decimals))
            heading = METRICS[metric]
            columns += [Column("observed", observed, heading), Column("theory", theory, heading)]
        return Table(self._title() + limit_words.thinning(len(shown), b.size), columns, keys=2)

    def _variances_table(self, settings: str) -> Table:
        estimates = [getattr(self.result, name) for name in _VARIANCES]
        decimals = self.display.decimals(4)
        columns = [
            Column("variance", list(_VARIANCES.values()), left=True),
            Column("observed", [with_error(one.value, one.se, decimals) for one in estimates]),
            Column("theory", [number(one.theory, decimals) for one in estimates]),
        ]
        title = f"The theory is at the effective ρ = {self.result.rho_effective:.4g}"
        return Table(title + settings, columns)

    def _differences_table(self, shown: list[int], settings: str) -> Table:
        run = self.result
        decimals = self._decimals(shown)
        columns = [limit_words.b_column(run.theory.b[shown])]
        for method, over in words.compared_pairs(run):
            gap = run.difference(method, over)
            cells = [with_error(gap.value[at], gap.se[at], decimals) for at in shown]
            columns.append(Column(f"{words.label(run, method)} − {words.label(run, over)}", cells))
        kind = "paired" if gap.paired else "conservative"
        return Table(f"Differences in MSE, with {kind} standard errors{settings}", columns)

    def notes(self) -> list[str]:
        run = self.result
        pairs = words.compared_pairs(run)
        notes = [words.outcome_line(run, *pair) for pair in pairs]
        if pairs:
            notes.append(words.pairing_line(run))
        mishaps = words.mishap_lines(run)
        if not run.failures:
            mishaps.insert(0, "Eq. 2 had a solution in every replication.")
        return [
            *limit_words.settings_notes(run.observed.setting),
            *notes,
            *words.skew_lines(run),
            words.agreement_line(run),
            *words.target_lines(run),
            *mishaps,
        ]

    def rows(self) -> list[panels.Row]:
        run = self.result
        title = f"{words.where(run)}, effective ρ = {run.rho_effective:.3g}"
        return [panels.Row(run.theory, run.observed, title)]

    def figure_title(self) -> str:
        run = self.result
        return f"{words.design(run)}.  Lines: closed forms.  Points: {run.reps:,} replications."
