"""The view of a predictor's sampling distribution."""

import math

import numpy as np

from dragsim.methods import own_records
from dragsim.report.chart import (
    Axis,
    Chart,
    Crossline,
    Look,
    Mark,
    Panel,
    Series,
    Shade,
    guide,
    spikes,
)
from dragsim.report.table import Column, Table
from dragsim.report.view import Record, View
from dragsim.report.words import decimals_for, listed, number
from dragsim.theory.limit.intervals.distribution import Distribution
from dragsim.theory.limit.views import arrangement, words

_PROBABILITIES = (0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 0.995)
_VISIBLE_ATOM = 5e-4


class DistributionView(View[Distribution]):
    """Some quantiles, and the density with its atoms beside the cdf."""

    symbols = "bcx"

    def _settings(self) -> Record:
        found = self.result
        setting = found.setting.of(found.method).record(without=["x"])
        return {"method": found.method, "b": found.b, **setting}

    def records(self) -> list[Record]:
        pairs = zip(_PROBABILITIES, self.result.ppf(_PROBABILITIES).tolist(), strict=True)
        return [{"probability": p, "quantile": value, **self._settings()} for p, value in pairs]

    def summary(self) -> Record:
        found = self.result
        return {
            "settings": self._settings() | own_records(found.setting.methods),
            "mean": found.mean,
            "variance": found.variance,
            "atoms": [{"value": value, "probability": p} for value, p in found.atoms.items()],
        }

    def _title(self) -> str:
        found = self.result
        setting = found.setting.of(found.method)
        where = [words.swept_part(setting), *words.variant_parts(setting)]
        label = found.setting.traits[found.method].label
        return f"The predictor of {label} at b = {found.b:g}, {', '.join(where)}"

    def tables(self, *, compact: bool) -> list[Table]:
        quantiles = self.result.ppf(_PROBABILITIES)
        decimals = self.display.decimals(decimals_for(np.abs(quantiles).max()))
        columns = [
            Column("probability", [f"{p:.3f}" for p in _PROBABILITIES]),
            Column("quantile", [number(value, decimals) for value in quantiles]),
        ]
        return [Table(self._title(), columns)]

    def settings_line(self) -> str:
        return words.defaults_line(self.result.setting.of(self.result.method))

    def notes(self) -> list[str]:
        found = self.result
        sd = math.sqrt(found.variance)
        notes = words.settings_notes(found.setting)
        notes.append(f"The mean is {found.mean:z.4g}, and the standard deviation {sd:.4g}.")
        if found.atoms:
            largest_first = sorted(found.atoms.items(), key=lambda atom: -atom[1])
            atoms = [f"{value:g} with probability {p:.3g}" for value, p in largest_first]
            notes.append(f"It is exactly {listed(atoms, most=4)}.")
        return notes

    def chart(self) -> Chart:
        found = self.result
        colour = found.setting.traits[found.method].colour
        target = float(found.setting.law(found.method).g.target(np.array([found.b]))[0])
        shown = [*found.ppf([5e-4, 1 - 5e-4]), target]
        margin = 0.06 * np.ptp(shown) or 1.0
        edges = np.linspace(min(shown) - margin, max(shown) + margin, 801)
        cumulative = found.cdf(edges)
        atoms = sum(p * (value <= edges) for value, p in found.atoms.items())
        density = np.maximum(np.diff(cumulative - atoms), 0) / np.diff(edges)

        marks: list[Mark] = [Shade(edges[1:], 0, density, Look(colour, "density"))]
        if visible := {value: p for value, p in found.atoms.items() if p > _VISIBLE_ATOM}:
            marks += spikes(visible, Look(colour, "probability of an atom"))
        truth = Crossline(target, guide("target"), is_upright=True)
        x = Axis("predictor")
        panels = [
            Panel([*marks, truth], x, Axis("density", limits=(0, None))),
            Panel([Series(edges, cumulative, Look(colour)), truth], x, Axis("cdf")),
        ]
        return arrangement.arranged(panels, 2, self.display, self._title())
