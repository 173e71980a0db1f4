"""The view of each method's best threshold and bag fraction."""

import dataclasses
from typing import Any

import numpy as np

from dragsim.methods import own_records
from dragsim.report.chart import Axis, Chart, Panel, Series
from dragsim.report.table import Column, Table
from dragsim.report.view import Record, View
from dragsim.report.words import decimals_for, number
from dragsim.theory.limit.risk.objective import LABELS
from dragsim.theory.limit.risk.tuning import Tuning, ranges_of
from dragsim.theory.limit.setting import Setting
from dragsim.theory.limit.views import arrangement, words

_PARAMETERS = {"c": "c", "bag_fraction": "bag fraction"}
_RANGE_ARGUMENTS = {"c": "c_range", "bag_fraction": "fraction_range"}
_ADAPTATION = (
    "The ratio is to the least MSE of someone who knows a bound on |b| and has the same fit, so it "
    "does not compare a weighted method with an unweighted one."
)


class TuningView(View[Tuning]):
    """A row for each method, and the criterion along each tuned parameter."""

    symbols = "bcx"

    @property
    def _label(self) -> str:
        return LABELS[self.result.objective.name]

    def _at_best(self, name: str) -> Setting:
        best = self.result[name]
        fraction = {"bag_fraction": best.bag_fraction} if best.bag_fraction else {}
        return self.result.setting.of(name, c=best.c, **fraction)

    def _settings(self, setting: Setting) -> Record:
        """Return the settings, without the parameters that were tuned."""
        found = self.result
        prior = found.objective.prior
        return {
            "criterion": found.objective.name,
            "prior": None if prior is None else words.prior_name(prior),
            **setting.record(without=["x", *found.ranges]),
        }

    def records(self) -> list[Record]:
        rows = []
        for name in self.result:
            best = self.result[name]
            row = {"method": name, **vars(best), "on_bound": " ".join(best.on_bound)}
            settings = self._settings(self._at_best(name))
            rows.append(row | {key: one for key, one in settings.items() if key not in row})
        return rows

    def summary(self) -> Record:
        setting = self.result.setting
        further = {"ranges": self.result.ranges} | own_records(setting.methods)
        return {"settings": self._settings(setting) | further}

    def _where(self) -> str:
        found = self.result
        parts = [f"ρ = {found.setting.rho:g}"]
        if "c" not in found.ranges:
            parts.append(f"c = {found.setting.c:g}")
        parts += words.variant_parts(
            found.setting, with_fraction="bag_fraction" not in found.ranges
        )
        if prior := self._settings(found.setting)["prior"]:
            parts.append(f"prior {prior}")
        return ", ".join(parts)

    def tables(self, *, compact: bool) -> list[Table]:
        found = self.result
        best = [found[name] for name in found]
        columns = [
            Column("method", [found.setting.traits[name].label for name in found], left=True)
        ]
        for name in found.ranges:
            cells = [
                number(getattr(one, name), self.display.decimals(3))
                + (" (bound)" if name in one.on_bound else "")
                for one in best
            ]
            columns.append(Column(_PARAMETERS[name], cells))
        decimals = self.display.decimals(decimals_for(min(abs(one.value) for one in best)) + 1)
        columns.append(Column(self._label, [number(one.value, decimals) for one in best]))
        searched = " and ".join(
            f"{_PARAMETERS[name]} from {low:g} to {high:g}"
            for name, (low, high) in found.ranges.items()
        )
        return [Table(f"The least {self._label} over {searched}, at {self._where()}", columns)]

    def settings_line(self) -> str:
        return " ".join([words.defaults_line(self._untuned), *self._caveats()]).strip()

    @property
    def _untuned(self) -> Setting:
        """The setting, without the methods' own values of what was tuned."""
        found = self.result
        unset: dict[str, Any] = dict.fromkeys(found.ranges)
        methods = tuple(dataclasses.replace(one, **unset) for one in found.setting.methods)
        return dataclasses.replace(found.setting, methods=methods)

    def _caveats(self) -> list[str]:
        """Say that a criterion is relative to each method's own fit, if their fits differ."""
        found = self.result
        if len({one.weighted for one in found.setting.traits.values()}) == 1:
            return []
        caveats = {"regret": [words.REGRET], "adaptation": [_ADAPTATION]}
        return caveats.get(found.objective.name, [])

    def notes(self) -> list[str]:
        found = self.result
        notes = words.settings_notes(self._untuned)
        for method in found.setting.methods:
            if own := [_PARAMETERS[key] for key in found.ranges if key in method.choices]:
                notes.append(f"{method.name} has its own {' and '.join(own)}, which was set aside.")
        for parameter in found.ranges:
            bound = {
                name: getattr(found[name], parameter)
                for name in found
                if parameter in found[name].on_bound
            }
            for end in sorted(set(bound.values())):
                names = [name for name in bound if bound[name] == end]
                argument = _RANGE_ARGUMENTS[parameter]
                advice = f" A wider `{argument}` might do better, unless the curve is flat."
                if end == 0:
                    is_built_in = all(isinstance(self._at_best(one).rule, str) for one in names)
                    advice = " It is best not to threshold at all." if is_built_in else ""
                labels = ", ".join(found.setting.traits[name].label for name in names)
                notes.append(
                    f"For {labels}, the best {_PARAMETERS[parameter]} lies on the bound {end:g}."
                    f"{advice}"
                )
        return notes + self._caveats()

    def chart(self) -> Chart:
        panels = list(map(self._panel, self.result.ranges))
        title = f"{self._where()}.  Points: the best."
        return arrangement.arranged(panels, len(panels), self.display, title)

    def _panel(self, parameter: str) -> Panel:
        found = self.result
        low, high = found.ranges[parameter]
        names = [name for name in found if getattr(found[name], parameter) is not None]
        if parameter == "c":  # far beyond the best, the criterion would dwarf its dip
            high = min(high, max(low + 1, 2 * max(found[name].c for name in names)))
        marks = []
        for name in names:
            end = min(high, ranges_of(found.setting, name, found.ranges)[parameter][1])
            marks += self._profile(name, parameter, np.linspace(low, end, 61).tolist())
        values = [found[name].value for name in names]
        y = Axis(self._label)
        if min(values) > 0:
            y = Axis(self._label, limits=(0, None), within=(None, 3 * max(values)))
        return Panel(marks, Axis(_PARAMETERS[parameter]), y)

    def _profile(self, name: str, parameter: str, points: list[float]) -> list[Series]:
        """Return the criterion along one parameter, with the other at its best."""
        found = self.result
        best = getattr(found[name], parameter)
        setting = self._at_best(name)
        points = sorted([*points, best])
        changes: list[dict[str, Any]] = [{parameter: point} for point in points]
        values = [found.objective(dataclasses.replace(setting, **one).law(name)) for one in changes]
        look = found.setting.traits[name].look()
        lowest = Series(best, found[name].value, look.as_points())
        return [Series(points, values, look.as_line()), lowest]
