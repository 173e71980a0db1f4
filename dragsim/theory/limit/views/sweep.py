"""The view of both engines over several settings."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from dragsim.report.table import Table
from dragsim.report.view import Layout, Record, View
from dragsim.theory.limit.agreement import Agreement
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.sweep import Sweep
from dragsim.theory.limit.views import panels, words
from dragsim.theory.limit.views.curves import CurvesView

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class SweepView(View[Sweep]):
    """A table and a row of panels for each setting."""

    @property
    def _shown(self) -> tuple[Curves, ...]:
        """The curves for the tables: the exact ones, if there are any."""
        return self.result.exact or self.result.mc

    def records(self) -> list[Record]:
        everything = self.result.exact + self.result.mc
        return [row for curves in everything for row in CurvesView(curves).records()]

    def summary(self) -> Record:
        sweep = self.result
        settings = CurvesView((sweep.mc or sweep.exact)[0]).settings()
        settings["rho"] = list(dict.fromkeys(curves.rho for curves in self._shown))
        settings["c"] = list(dict.fromkeys(curves.c for curves in self._shown))
        findings = [
            {"rho": curves.rho, "c": curves.c, **CurvesView(curves).findings()}
            for curves in self._shown
        ]
        for entry, gaps in zip(findings, sweep.agreement, strict=False):
            entry["agreement"] = asdict(gaps)
        return {"settings": settings, "findings": findings}

    def tables(self, *, compact: bool) -> list[Table]:
        views = map(CurvesView, self._shown)
        return [table for view in views for table in view.tables(compact=compact)]

    def notes(self) -> list[str]:
        sweep = self.result
        notes = []
        for index, curves in enumerate(self._shown):
            sentences = CurvesView(curves).notes()
            if sweep.agreement:
                sentences.append(_agreement_line(sweep.agreement[index], sweep.mc[index]))
            if sentences and len(self._shown) > 1:
                sentences = [f"At {words.swept_part(curves.setting)}: {' '.join(sentences)}"]
            notes += sentences
        return notes

    def layout(self) -> Layout:
        return panels.layout(len(self._shown))

    def draw(self, axes: Sequence["Axes"]) -> None:
        pairs = itertools.zip_longest(self.result.exact, self.result.mc)
        for row, (lines, points) in enumerate(pairs):
            title = words.swept_part(self._shown[row].setting) if len(self._shown) > 1 else ""
            panels.draw_row(panels.row_of(axes, row), lines, points, title)

    def decorate(self, figure: "Figure") -> None:
        setting = self._shown[0].setting
        parts = [
            words.fixed_part(setting) if len(self._shown) > 1 else words.whole_setting(setting)
        ]
        if self.result.exact:
            parts.append("Lines: exact")
        if self.result.mc:
            parts.append(f"Points: {self.result.mc[0].draws:,} draws, ± 2 s.e")
        panels.decorate(figure, ".  ".join(parts) + ".")


def _agreement_line(gaps: Agreement, mc: Curves) -> str:
    if math.isinf(gaps.limit):
        return f"{mc.draws} draws are too few to compare with the exact values."
    size = f"{gaps.largest:.1f} standard errors"
    if gaps.within_error:
        line = f"Monte Carlo agrees with all {gaps.values:,} exact values to within {size}"
    else:
        line = f"Monte Carlo is off by up to {size}, more than the {gaps.limit:.1f} of chance"
    line += f" ({mc.draws:,} draws, seed {mc.seed})."
    if gaps.rare:
        line += (
            f" For {gaps.rare:,} of them, crossing the threshold is too rare to be drawn reliably,"
            " and the standard error allows for that."
        )
    return line
