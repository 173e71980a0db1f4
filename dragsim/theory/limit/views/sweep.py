"""The view of both engines over several settings."""

import itertools
import math
from dataclasses import asdict

from dragsim.report.table import Table
from dragsim.report.view import Record
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.montecarlo.agreement import Agreement
from dragsim.theory.limit.sweep import Sweep
from dragsim.theory.limit.views import panels, words
from dragsim.theory.limit.views.curves import CurvesView, curves_table


class SweepView(panels.PanelsView[Sweep]):
    """One table, and a row of panels for each setting."""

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
        return [curves_table(self._shown, self.display, compact=compact)]

    def settings_line(self) -> str:
        return CurvesView(self._shown[0]).settings_line()

    def notes(self) -> list[str]:
        sweep = self.result
        notes = words.settings_notes(self._shown[0].setting)
        for index, curves in enumerate(self._shown):
            sentences = CurvesView(curves).verdicts()
            if sweep.agreement:
                sentences.append(_agreement_line(sweep.agreement[index], sweep.mc[index]))
            if sentences and len(self._shown) > 1:
                sentences = [f"At {words.swept_part(curves.setting)}: {' '.join(sentences)}"]
            notes += sentences
        return notes

    def rows(self) -> list[panels.Row]:
        pairs = itertools.zip_longest(self.result.exact, self.result.mc)
        several = len(self._shown) > 1
        return [
            panels.Row(lines, points, words.swept_part(shown.setting) if several else "")
            for (lines, points), shown in zip(pairs, self._shown, strict=True)
        ]

    def figure_title(self) -> str:
        setting = self._shown[0].setting
        several = len(self._shown) > 1
        parts = [words.fixed_part(setting) if several else words.whole_setting(setting)]
        if self.result.exact:
            parts.append("Lines: exact")
        if self.result.mc:
            parts.append(f"Points: {self.result.mc[0].draws:,} draws")
        return ".  ".join(parts) + "."


def _agreement_line(gaps: Agreement, mc: Curves) -> str:
    if math.isinf(gaps.limit):
        return f"{mc.draws} draws are too few to compare with the exact values."
    if not gaps.within_error:
        size = f"{gaps.widest.size:.1f} standard errors"
        line = f"Monte Carlo is off by up to {size}, more than the {gaps.limit:.1f} of chance"
    elif gaps.widest.size <= gaps.limit:
        size = f"{gaps.widest.size:.1f} standard errors"
        line = f"Monte Carlo agrees with all {gaps.values:,} exact values to within {size}"
    else:
        line = (
            f"Monte Carlo agrees with all {gaps.values:,} exact values to within "
            f"{gaps.largest:.1f} standard errors, if these allow for two more crossings of the "
            f"threshold than were drawn; by the sample's own, the gap is {gaps.widest.size:.1f}"
        )
    line += f" ({mc.draws:,} draws, seed {mc.seed})."
    if gaps.rare:
        line += (
            f" For {gaps.rare:,} of them, crossing the threshold is too rare to be drawn reliably."
        )
    return line
