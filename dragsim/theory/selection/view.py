"""The rows, tables, sentences and figure of `selection_curves`."""

import itertools
from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.methods import definitions, traits_of
from dragsim.report import escape
from dragsim.report.chart import (
    Axis,
    Chart,
    Crossline,
    Mark,
    Panel,
    Series,
    Shade,
    guide,
)
from dragsim.report.difference import CLEAR
from dragsim.report.table import Column, Table, with_least_marked
from dragsim.report.view import Record, View
from dragsim.report.words import counted, decimals_for, with_error
from dragsim.theory.selection.result import ComparedRisks, Risks, SelectionCurves
from dragsim.traits import Traits

_BY_COEFFICIENT = [field.name for field in fields(Risks)][2:]


def risk_records(result: ComparedRisks, axis: str, points: Sequence[float]) -> list[Record]:
    """Return a row for each point, method and coefficient. A method's risk stands in each."""
    return [
        {axis: point, "method": name, "risk": float(one.risk[s]), "risk_se": float(one.risk_se[s])}
        | {"plain_risk": result.plain_risk, "coefficient": coefficient}
        | {key: float(getattr(one, key)[s, j]) for key in _BY_COEFFICIENT}
        for s, point in enumerate(points)
        for name, one in result.risks.items()
        for j, coefficient in enumerate(result.problem.names)
    ]


def problem_record(result: ComparedRisks) -> Record:
    """Return the problem, for JSON."""
    return {
        "problem": vars(result.problem),
        "rho": result.problem.rho,
        "plain_risk": result.plain_risk,
    }


def procedure_words(result: ComparedRisks) -> str:
    """Name the rule, the threshold and the bags."""
    one = result.procedure
    words = [f"{one.record()['rule']} rule", f"c = {one.c:g}"]
    if any(method.traits.bagged for method in one.methods):
        words.append(counted(one.bags, "bag") if one.bags else "infinitely many bags")
    words += [f"bag fraction {one.bag_fraction:g}"] * (one.bag_fraction != 1)
    return ", ".join(words + ["tests at the fit's own error"] * (one.test_se == "own"))


class SelectionView(View[SelectionCurves]):
    """Each method's risk against the scale."""

    symbols = "c"

    @cached_property
    def _traits(self) -> dict[str, Traits]:
        return traits_of(self.result.procedure.methods)

    def records(self) -> list[Record]:
        return risk_records(self.result, "scale", self.result.scale.tolist())

    def summary(self) -> Record:
        found = self.result
        settings = found.procedure.record() | {"draws": found.draws, "seed": found.seed}
        return {"settings": settings, **problem_record(found)}

    @property
    def _what(self) -> str:
        return "risk" if self.result.procedure.focus is None else "MSE of the focus"

    def tables(self, *, compact: bool) -> list[Table]:
        found = self.result
        count = len(found.scale)
        rows = np.unique(
            np.linspace(0, count - 1, min(count, 21 if compact else count)).astype(int)
        )
        decimals = self.display.decimals(
            decimals_for(max(found[name].risk.max() for name in found))
        )
        cells = []
        for s in rows.tolist():
            pairs = [(float(found[name].risk[s]), float(found[name].risk_se[s])) for name in found]
            shown = [with_error(risk, se, decimals) for risk, se in pairs]
            cells.append(with_least_marked([risk for risk, _ in pairs], shown))
        columns = [Column("scale", [f"{found.scale[s]:.6g}" for s in rows])]
        columns += [
            Column(self._traits[name].label, column, short=self._traits[name].short)
            for name, column in zip(found, zip(*cells, strict=True), strict=True)
        ]
        title = f"The {self._what} with {counted(len(found.problem.b), 'coefficient')}"
        return [Table(title + f" ({len(rows)} of {count:,} scales)" * (len(rows) < count), columns)]

    def settings_line(self) -> str:
        found = self.result
        run = f"{found.draws:,} draws, seed {found.seed}"
        shared = f"ρ = {found.problem.rho:.3g}, {procedure_words(found)}; {run}."
        return " ".join([shared, *definitions(found.procedure.methods)])

    def notes(self) -> list[str]:
        found = self.result
        notes = [self.settings_line(), f"Keeping every coefficient gives {found.plain_risk:.4g}."]
        for name in found:
            if (rival := self._traits[name].extends) in found.methods:
                gap = found.difference(name, str(rival))
                sides = {"below": gap.value < -CLEAR * gap.se, "above": gap.value > CLEAR * gap.se}
                parts = [
                    f"{side} it at {_ranges(found.scale, at)}"
                    for side, at in sides.items()
                    if at.any()
                ]
                verdict = ", and ".join(parts) or "within Monte Carlo error of it"
                theirs, ours = (self._traits[str(one)].label for one in (rival, name))
                notes.append(f"Against {theirs}, {ours} is {verdict}.")
        return notes

    def chart(self) -> Chart:
        found = self.result
        order = np.argsort(found.scale)
        scale = found.scale[order]
        marks: list[Mark] = []
        for name, method in self._traits.items():
            risk, se = found[name].risk[order], found[name].risk_se[order]
            look = method.look() if len(scale) < 10 else method.curve()
            marks += [
                Series(scale, risk, look),
                Shade(scale, risk - 2 * se, risk + 2 * se, method.look("")),
            ]
        marks.append(Crossline(found.plain_risk, guide("every term")))
        panel = Panel(marks, Axis("scale of b"), Axis(self._what, limits=(0, None)))
        title = f"p = {len(found.problem.b)}, ρ = {found.problem.rho:.3g}, {procedure_words(found)}"
        return Chart([panel], 1, (5.5, 3.9), escape.plot_label(title))


def _ranges(scale: Floats, holds: Mask) -> str:
    """Write the runs of scales at which something holds."""
    if holds.all() and len(scale) > 1:
        return "every scale"
    pairs = sorted(zip(scale, holds, strict=True))
    runs = [
        [one for one, _ in run]
        for is_in, run in itertools.groupby(pairs, lambda pair: pair[1])
        if is_in
    ]
    return "scale " + ", ".join(
        f"{run[0]:.4g}" + f" to {run[-1]:.4g}" * (len(run) > 1) for run in runs
    )
