"""The view of the largest MSE, the largest regret and the Bayes risk."""

import itertools
import math
from dataclasses import asdict

from dragsim.methods import own_records
from dragsim.report.chart import Axis, Chart, Panel, Series
from dragsim.report.table import Column, Table, with_least_marked
from dragsim.report.view import Record, View
from dragsim.report.words import decimals_for, number
from dragsim.theory.limit import scan
from dragsim.theory.limit.exact_moments import mean_squared_error
from dragsim.theory.limit.risk.criteria import regret
from dragsim.theory.limit.risk.summary import Risk, RiskSummary
from dragsim.theory.limit.setting import Setting
from dragsim.theory.limit.views import arrangement, grids, words


class RiskSummaryView(View[RiskSummary]):
    """A row for each setting and method, and their curves with the largest values marked."""

    symbols = "bcx"

    def _rows(self) -> list[tuple[Setting, str, Risk]]:
        found = self.result
        pairs = itertools.product(found.settings, found.methods)
        return [(one, name, found[name, one.rho, one.c]) for one, name in pairs]

    @property
    def _prior(self) -> str | None:
        return None if self.result.prior is None else words.prior_name(self.result.prior)

    @property
    def _quantities(self) -> dict[str, str]:
        """The losses whose largest values were found, with their labels."""
        if all(one.estimates_b for one in self.result.settings[0].each()):
            return {"max_mse": "MSE", "max_regret": "regret"}
        return {"max_mse": "MSE"}

    def records(self) -> list[Record]:
        return [
            {"method": name} | asdict(risk) | setting.of(name).record() | {"prior": self._prior}
            for setting, name, risk in self._rows()
        ]

    def summary(self) -> Record:
        found = self.result
        swept = {
            name: list(dict.fromkeys(getattr(one, name) for one in found.settings))
            for name in ("rho", "c")
        }
        shared = {"methods": found.methods, "prior": self._prior}
        return {
            "settings": found.settings[0].record()
            | swept
            | shared
            | own_records(found.settings[0].methods)
        }

    def tables(self, *, compact: bool) -> list[Table]:
        rows = self._rows()
        risks = [risk for _, _, risk in rows]
        finite = [risk.max_mse for risk in risks if math.isfinite(risk.max_mse)]
        decimals = self.display.decimals(decimals_for(max(finite, default=1)))

        def cells(name: str) -> list[str]:
            """Format a quantity, and mark each setting's best. Regrets have no common scale."""
            count = len(self.result.methods)
            values = [getattr(risk, name) for risk in risks]
            texts = [number(value, decimals) for value in values]
            if name == "max_regret" or count == 1:
                return texts
            settings = (slice(start, start + count) for start in range(0, len(texts), count))
            return [cell for one in settings for cell in with_least_marked(values[one], texts[one])]

        keys = words.swept_columns([setting for setting, _, _ in rows])
        keys.append(Column("method", [one.traits[name].label for one, name, _ in rows], left=True))
        columns = []
        for name, label in self._quantities.items():
            places = [
                number(getattr(risk, f"{name}_at"), self.display.decimals(2)) for risk in risks
            ]
            columns.append(Column("value", cells(name), f"largest {label}"))
            columns.append(Column("at b", places, f"largest {label}"))
        title = f"Risks over all b at {words.shared_part(self.result.settings)}"
        if self._prior:
            columns.append(Column("Bayes risk", cells("bayes_risk")))
            title += f"; prior {self._prior}"
        return [Table(title, keys + columns, keys=len(keys))]

    def settings_line(self) -> str:
        return words.defaults_line(self.result.settings[0])

    def notes(self) -> list[str]:
        notes = words.settings_notes(self.result.settings[0])
        if len(self.result.methods) > 1:
            notes.append("The lowest risk is marked.")
        if "max_regret" in self._quantities:
            notes.append(words.REGRET)
        if any(math.isinf(risk.max_mse_at) for _, _, risk in self._rows()):
            notes.append("At b = ∞ means that the value is approached as b grows.")
        return notes

    def chart(self) -> Chart:
        settings = self.result.settings
        arrangement.check_rows(len(settings))
        panels = [self._panel(*one) for one in itertools.product(settings, self._quantities)]
        title = f"{words.shared_part(settings)}.  Points: the largest values."
        return arrangement.arranged(panels, len(self._quantities), self.display, title)

    def _panel(self, setting: Setting, quantity: str) -> Panel:
        laws = {name: setting.law(name) for name in self.result.methods}
        ends = scan.near_knots(laws.values(), step=1, reach=4)[[0, -1]]
        b = grids.fine_grid(list(laws.values()), ends)
        marks = []
        for name, law in laws.items():
            look = setting.traits[name].look()
            mse = mean_squared_error(law, b)
            values = mse if quantity == "max_mse" else regret(law, b, mse)
            marks.append(Series(b, setting.x**2 * values, look.as_line()))
            risk = self.result[name, setting.rho, setting.c]
            at = getattr(risk, f"{quantity}_at")
            if b[0] <= at <= b[-1]:
                marks.append(Series(at, getattr(risk, quantity), look.as_points()))
        y = Axis(self._quantities[quantity], reaches=[0], group=quantity)
        title = words.swept_part(setting) if len(self.result.settings) > 1 else ""
        return Panel(marks, Axis("b"), y, title)
