"""The view of an interval's coverage and length."""

import numpy as np

from dragsim.methods import own_records, rule_name
from dragsim.report.chart import Axis, Chart, Crossline, Panel, Series, guide
from dragsim.report.table import Column, Table
from dragsim.report.view import Record, View
from dragsim.report.words import number
from dragsim.theory.limit.intervals.coverage import Coverage
from dragsim.theory.limit.setting import Setting
from dragsim.theory.limit.views import arrangement, grids, words

_SCREEN_ROWS = 11
_QUANTITIES = {"coverage": "coverage", "length": "mean length"}


class CoverageView(View[Coverage]):
    """Both quantities against b."""

    symbols = "bcx"

    def _settings(self, setting: Setting) -> Record:
        found = self.result
        interval = {"interval": rule_name(found.interval), "level": found.level}
        return interval | {"calibrate": found.calibrate} | setting.record(without=["x"])

    def records(self) -> list[Record]:
        found = self.result
        rows = []
        for name in found:
            one = found[name]
            shared = self._settings(found.setting.of(name))
            shared |= {"factor": one.factor, "least": one.least, "least_at": one.least_at}
            rows += [
                {"method": name, "b": b, "coverage": coverage, "length": length, **shared}
                for b, coverage, length in np.column_stack(
                    [found.b, one.coverage, one.length]
                ).tolist()
            ]
        return rows

    def summary(self) -> Record:
        setting = self.result.setting
        further = {"methods": self.result.methods} | own_records(setting.methods)
        return {"settings": self._settings(setting) | further}

    def _title(self) -> str:
        found = self.result
        where = ", ".join([words.swept_part(found.setting), *words.variant_parts(found.setting)])
        kind = "calibrated " * found.calibrate + rule_name(found.interval)
        return f"The {kind} {100 * found.level:.12g}% interval at {where}"

    def tables(self, *, compact: bool) -> list[Table]:
        found = self.result
        shown = grids.evenly_spaced(found.b.size, _SCREEN_ROWS if compact else found.b.size)
        decimals = self.display.decimals(3)
        columns = [words.b_column(found.b[shown])]
        for quantity, label in _QUANTITIES.items():
            for name in found:
                cells = [number(value, decimals) for value in getattr(found[name], quantity)[shown]]
                method = found.setting.traits[name]
                columns.append(Column(method.label, cells, label, short=method.short))
        title = self._title() + words.thinning(len(shown), found.b.size)
        again = "" if compact else f". {self._title()}"  # in a paper, each table stands alone
        return [Table(title, columns), self._over_all_b(f"Over all b{again}")]

    def _over_all_b(self, title: str) -> Table:
        found = self.result
        decimals = self.display.decimals(3)
        headers = {"least": "least coverage", "least_at": "at b"}
        headers |= {"factor": "factor"} if found.calibrate else {}
        columns = [
            Column("method", [one.label for one in found.setting.traits.values()], left=True)
        ]
        for key, header in headers.items():
            cells = [number(getattr(found[name], key), decimals) for name in found]
            columns.append(Column(header, cells))
        return Table(title, columns)

    def settings_line(self) -> str:
        return words.defaults_line(self.result.setting)

    def notes(self) -> list[str]:
        found = self.result
        notes = words.settings_notes(found.setting)
        if abs(found.setting.corr) == 1:
            notes.append("Where the coverage jumps, its least value lies just beside the b shown.")
        if found.calibrate:
            z = found[found.methods[0]].band.z
            fits = {"the plain fit": 1.0, "the weighted fit": found.setting.rho}
            shown = " and ".join(f"{2 * z * np.sqrt(v):.3f} for {fit}" for fit, v in fits.items())
            notes.append(f"With no test at all, the length is {shown}.")
        elif any(found[name].least < found.level - 5e-4 for name in found):
            notes.append("To widen each interval until it holds its level, give `calibrate`.")
        return notes

    def chart(self) -> Chart:
        found = self.result
        b = grids.fine_grid([found.setting.law(name) for name in found], found.b)
        looks = {name: one.curve(b.size) for name, one in found.setting.traits.items()}
        covers = [Series(b, found[name].band.coverage(b), looks[name]) for name in found]
        lengths = [Series(b, found[name].band.length(b), looks[name]) for name in found]
        panels = [
            Panel([*covers, Crossline(found.level, guide("nominal"))], Axis("b"), Axis("coverage")),
            Panel(lengths, Axis("b"), Axis("mean length", limits=(0, None), reaches=[0])),
        ]
        return arrangement.arranged(panels, 2, self.display, self._title())
