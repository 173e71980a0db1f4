"""The rows, tables, sentences and figure of `finite_selection`."""

from dataclasses import replace

import numpy as np

from dragsim.inference.selection.finite import FiniteSelection
from dragsim.inference.selection.replication import EVERY_TERM
from dragsim.report import escape
from dragsim.report.chart import (
    Axis,
    Chart,
    Crossline,
    Mark,
    Panel,
    Series,
    beside,
    guide,
    size_axis,
)
from dragsim.report.difference import CLEAR
from dragsim.report.table import Column, Table, with_least_marked
from dragsim.report.view import Record, View
from dragsim.report.words import listed, number, with_error
from dragsim.theory.selection.view import problem_record, procedure_words, risk_records
from dragsim.traits import FOUR, TRAITS

_AMISS = {
    "lacks_a_term": "lacked a category, or had collinear terms, and gave those terms 0",
    "is_separated": "had separated classes, and got a ridge penalty",
}


def _label(name: str) -> str:
    return TRAITS[name].label if name in TRAITS else name


class FiniteSelectionView(View[FiniteSelection]):
    """The real procedure's risks beside the limit's, over that of keeping every term."""

    symbols = "cnN"

    def _limit(self, name: str, s: int) -> float:
        found = self.result
        return found.plain_risk if name == EVERY_TERM else float(found.limit[name].risk[s])

    def records(self) -> list[Record]:
        sizes = self.result.n.tolist()
        return [
            row | {"limit_risk": self._limit(row["method"], sizes.index(row["n"]))}
            for row in risk_records(self.result, "n", sizes)
        ]

    def summary(self) -> Record:
        found = self.result
        own = ("n", "unlabeled", "reps", "family", "ratio", "seed")
        settings = found.procedure.record() | {key: getattr(found, key) for key in own}
        settings["target"] = str(found.data.y.name)
        return {"settings": settings, **problem_record(found), "shares_of_fits": found.amiss}

    def tables(self, *, compact: bool) -> list[Table]:
        found = self.result
        unit = found.plain_risk
        decimals = self.display.decimals(2)
        columns = [Column("", list(map(_label, found.risks)), left=True)]
        kept = [Column("", found.problem.names[:-1], left=True)]
        for s, n in enumerate(found.n):
            risks = [one.risk[s] / unit for one in found.risks.values()]
            errors = [one.risk_se[s] / unit for one in found.risks.values()]
            cells = [with_error(*pair, decimals) for pair in zip(risks, errors, strict=True)]
            limits = [number(self._limit(name, s) / unit, decimals) for name in found.risks]
            columns.append(Column("real", with_least_marked(risks, cells), f"n = {n:,}"))
            columns.append(Column("limit", limits, f"n = {n:,}"))
            kept.append(Column(f"n = {n:,}", [f"{one:.0%}" for one in found["base"].kept[s, :-1]]))
        title = (
            f"Risk in the {found.family} model of {found.data.y.name}, over tr(H·V₁) = {unit:.4g}"
        )
        return [Table(title, columns), Table("How often base keeps each term", kept)]

    def settings_line(self) -> str:
        found = self.result
        return (
            f"N = {found.unlabeled:,}, {procedure_words(found)}, {found.ratio} weights; "
            f"{found.reps:,} replications from {found.rows:,} rows, seed {found.seed}."
        )

    def notes(self) -> list[str]:
        found = self.result
        best_case = (
            "For DR-SSL and dragging the limit is a best case: it takes the weights to know all "
            f"that the whole table shows. They would then leave ρ = {found.problem.rho:.2f} of the "
            "full fit's risk."
        )
        amiss = [
            f"At n = {n:,}, {100 * found.amiss['base'][kind][s]:.2g}% of the samples and "
            f"{100 * share:.2g}% of the bags {words}."
            for kind, words in _AMISS.items()
            for s, n in enumerate(found.n)
            if (share := (found.amiss["bagging"][kind][s] + found.amiss["dragging"][kind][s]) / 2)
        ]
        terms = listed(found.problem.names[:-1], 30)
        verdicts = list(map(self._verdict, range(len(found.n))))
        return [
            f"Read {len(found.data.X):,} labelled rows. Terms: {terms}.",
            *found.data.notes[1:],  # the first names every column
            self.settings_line(),
            *verdicts,
            best_case,
            *amiss,
            *found.remarks,
        ]

    def _compared(self, name: str, rival: str, s: int) -> tuple[int, str]:
        """Return −1, 0 or 1 for a risk below, level with or above a rival's, and by how much."""
        gap = self.result.difference(name, rival)
        value, se, unit = gap.value[s], gap.se[s], self.result[rival].risk[s]
        # The error of the difference alone would be too large for a ratio far from 1.
        i, j = (list(self.result.risks).index(one) for one in (name, rival))
        C, ratio = self.result.covariance[s], 1 + value / unit
        ratio_se = np.sqrt(max(C[i, i] - 2 * ratio * C[i, j] + ratio**2 * C[j, j], 0)) / unit
        side = 0 if abs(value) <= max(CLEAR * se, 1e-9 * unit) else int(np.sign(value))
        return side, f"{abs(value) / unit:.0%} ± {ratio_se:.0%}"

    def _verdict(self, s: int) -> str:
        found = self.result
        best = min(FOUR, key=lambda name: found[name].risk[s])
        level = [
            _label(name) for name in FOUR if name != best and not self._compared(best, name, s)[0]
        ]
        text = f"At n = {found.n[s]:,}, {_label(best)} has the lowest risk of the four"
        text += f", within error of {listed(level)}." if level else "."
        side, size = self._compared("dragging", "bagging", s)
        way = "above" if found["dragging"].risk[s] > found["bagging"].risk[s] else "below"
        text += {
            -1: f" Dragging beats bagging by {size}.",
            0: f" Dragging's risk is {size} {way} bagging's, which is no clear difference.",
            1: f" Dragging loses to bagging by {size}.",
        }[side]
        if (uniform := found.amiss["dragging"]["has_uniform_weights"][s]) > 0.5:
            text += f" The weights stayed uniform in {uniform:.0%} of the samples."
        against_all = {_label(name): self._compared(name, EVERY_TERM, s) for name in FOUR}
        if better := [
            f"{name} (by {size})" for name, (side, size) in against_all.items() if side < 0
        ]:
            return f"{text} Keeping every term is beaten by {listed(better)}."
        return f"{text} None clearly beats keeping every term."

    def chart(self) -> Chart:
        found = self.result
        unit = found.plain_risk
        marks: list[Mark] = []
        for k, (name, one) in enumerate(found.risks.items()):
            if name == EVERY_TERM:
                look = replace(guide(name), marker="x")
                marks.append(Crossline(1, look))
            else:
                look = TRAITS[name].look()
                marks.append(
                    Series(found.line.scale**2, found.line[name].risk / unit, look.as_line())
                )
            n = beside(found.n, k, len(found.risks))
            marks.append(Series(n, one.risk / unit, look.as_points(), one.risk_se / unit))
        x = replace(size_axis(found.n), limits=(None, None))
        panel = Panel(marks, x, Axis("risk / tr(H·V₁)", limits=(0, None)))
        target = escape.plot_label(str(found.data.y.name))
        title = (
            f"{target}: the limit (lines) and the real procedure (points, ±2 s.e.)\n"
            f"ρ = {found.problem.rho:.2f}, N = {found.unlabeled:,}, {procedure_words(found)}"
        )
        return Chart([panel], 1, (6, 4.3), title)
