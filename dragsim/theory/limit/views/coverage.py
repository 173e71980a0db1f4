"""The view of an interval's coverage and length."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dragsim.methods import METHODS
from dragsim.report import fitting
from dragsim.report.table import Column, Table
from dragsim.report.view import Layout, Record, View
from dragsim.report.words import number
from dragsim.theory.limit.intervals.coverage import Coverage, compute
from dragsim.theory.limit.views import arrangement, grids, words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SCREEN_ROWS = 11
_QUANTITIES = {"coverage": "coverage", "length": "mean length"}


class CoverageView(View[Coverage]):
    """Both quantities against b."""

    def _settings(self) -> Record:
        found = self.result
        setting = found.setting.record_without_x()
        return {"interval": found.interval, "level": found.level, **setting}

    def records(self) -> list[Record]:
        found = self.result
        settings = self._settings()
        return [
            {"method": name, "b": b, "coverage": coverage, "length": length, **settings}
            for name in found
            for b, coverage, length in zip(
                found.b.tolist(),
                found[name].coverage.tolist(),
                found[name].length.tolist(),
                strict=True,
            )
        ]

    def summary(self) -> Record:
        return {"settings": self._settings() | {"methods": self.result.methods}}

    def _title(self) -> str:
        found = self.result
        where = ", ".join([words.swept_part(found.setting), *words.variant_parts(found.setting)])
        return f"The {found.interval} {100 * found.level:.12g}% interval at {where}"

    def tables(self, *, compact: bool) -> list[Table]:
        found = self.result
        shown = grids.evenly_spaced(found.b.size, _SCREEN_ROWS if compact else found.b.size)
        decimals = self.display.decimals(3)
        columns = [words.b_column(found.b[shown])]
        for quantity, label in _QUANTITIES.items():
            for name in found:
                cells = [number(value, decimals) for value in getattr(found[name], quantity)[shown]]
                columns.append(Column(METHODS[name].label, cells, label, short=METHODS[name].short))
        return [Table(self._title() + words.thinning(len(shown), found.b.size), columns)]

    def settings_line(self) -> str:
        return words.defaults_line(self.result.setting, self.result.methods)

    def notes(self) -> list[str]:
        found = self.result
        least = [
            f"{METHODS[name].label} {found[name].coverage.min():.3f} at b = "
            f"{found.b[found[name].coverage.argmin()]:g}"
            for name in found
        ]
        return [f"Least coverage on this grid: {'; '.join(least)}."]

    def layout(self) -> Layout:
        return arrangement.grid_of(2, 2, self.display)

    def draw(self, axes: Sequence["Axes"]) -> None:
        found = self.result
        b = grids.fine_grid([found.setting.law(name) for name in found], found.b)
        fine = compute(found.setting, b, found.interval, found.level, found.methods)
        for ax, (quantity, label) in zip(axes, _QUANTITIES.items(), strict=True):
            for name in found:
                marker = METHODS[name].marker if b.size == 1 else ""
                ax.plot(b, getattr(fine[name], quantity), marker=marker, **METHODS[name].line())
            ax.set(xlabel="b", ylabel=label)
        axes[0].axhline(found.level, color="0.6", linewidth=0.8, zorder=0, label="nominal")
        axes[1].set_ylim(0, 1.08 * max(fine[name].length.max() for name in found) or 1)

    def decorate(self, figure: "Figure") -> None:
        fitting.title_and_legend(figure, self._title())
