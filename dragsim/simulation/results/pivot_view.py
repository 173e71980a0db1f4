"""The cells, headings and rows of a pivot."""

import itertools
import math
import statistics
from collections.abc import Sequence
from functools import cached_property

from dragsim.report.chart import Chart
from dragsim.report.table import Column, Table
from dragsim.report.view import Caveat, Record, View
from dragsim.report.words import number
from dragsim.simulation.results.cells import (
    IN_BRACKETS,
    Arrangement,
    FigureCell,
    replications_in_words,
)
from dragsim.simulation.results.figures import metric_chart
from dragsim.simulation.results.measuring import ROUNDING
from dragsim.simulation.results.pivot import Pivot

_AT_A_LEVEL = {"coverage", "length", "rejection", "centred_coverage", "claim_coverage"}
Key = tuple[str, ...]


class PivotView(View[Pivot]):
    """Each cell is a figure, with its Monte Carlo error in brackets."""

    @cached_property
    def _figures(self) -> list[FigureCell]:
        return list(self.result.cells.of(self.result.metrics))

    @property
    def _titles(self) -> list[str]:
        return list(map(self.result.cells.scenarios[0].title_of, self.result.metrics))

    def _keys(self, names: Sequence[str]) -> dict[Key, FigureCell]:
        """Return the combinations that occur, in the order of their levels, each with a cell."""
        orders = [list(dict.fromkeys(one.text(name) for one in self._figures)) for name in names]
        if "metric" in names:
            orders[names.index("metric")] = self._titles
        places = [{text: place for place, text in enumerate(order)} for order in orders]
        found = {tuple(map(one.text, names)): one for one in self._figures}
        ranked = sorted(
            found, key=lambda key: [own[text] for own, text in zip(places, key, strict=True)]
        )
        return {key: found[key] for key in ranked}

    @cached_property
    def _grid(self) -> tuple[dict[Key, FigureCell], dict[Key, list[FigureCell | None]]]:
        """The rows, and each column's cells."""
        down, across = self.result.rows, self.result.columns
        at = {
            (tuple(map(one.text, down)), tuple(map(one.text, across))): one for one in self._figures
        }
        rows = self._keys(down)
        return rows, {key: [at.get((row, key)) for row in rows] for key in self._keys(across)}

    def _headings(self, key: Key) -> list[str]:
        """Return a column's place along each dimension. A level needs its factor's name."""
        factors = self.result.cells.factors
        pairs = zip(self.result.columns, key, strict=True)
        return [f"{name} = {text}" if name in factors else text for name, text in pairs] or [
            "value"
        ]

    def records(self) -> list[Record]:
        rows, columns = self._grid
        parts = {"": "value", "_se": "se"} | ({"_failed": "left_out"} if self._has_marks else {})
        taken = set(self.result.rows)
        names = {}
        for key in columns:
            name = ", ".join(self._headings(key))
            while any(name + suffix in taken for suffix in parts):
                name += "_value"
            taken.update(name + suffix for suffix in parts)
            names[key] = name
        records: list[Record] = []
        for place, cell in enumerate(rows.values()):
            levels = cell.scenario.setting.levels
            own = {"method": cell.method, "component": cell.component, "metric": cell.metric}
            record = {
                name: levels[name].as_cell if name in levels else own[name]
                for name in self.result.rows
            }
            for key, figures in columns.items():
                for suffix, part in parts.items():
                    record[names[key] + suffix] = getattr(figures[place], part, None)
            records.append(record)
        return records

    @cached_property
    def _has_marks(self) -> bool:
        return any(one.left_out for one in self._figures)

    def key_columns(self) -> list[str]:
        return [name for name in self.result.rows if name in self.result.cells.factors]

    def summary(self) -> Record:
        found = self.result
        layout = {"metrics": found.metrics, "rows": found.rows, "columns": found.columns}
        level = found.cells.scenarios[0].level
        return {"settings": layout | {"fixed": self._fixed(), "level": level, "seed": found.seed}}

    def _fixed(self) -> str:
        """Return what is the same in every cell."""
        found = self.result
        first = self._figures[0]
        shown = {*found.rows, *found.columns}
        parts = [first.method] if "method" not in shown else []
        parts += (
            [f"component {first.component}"]
            if "component" not in shown and first.part is not None
            else []
        )
        parts += [
            f"{name} = {first.text(name)}" for name in found.cells.factors if name not in shown
        ]
        return ", ".join(parts)

    def tables(self, *, compact: bool) -> list[Table]:
        rows, columns = self._grid
        found = self.result
        table = []
        for place, name in enumerate(found.rows):
            # A level is written once for each run of rows that share it and all before it.
            keys = [None, *(key[: place + 1] for key in rows)]
            texts = [
                key[-1] if key != before else "" for before, key in itertools.pairwise(keys) if key
            ]
            table.append(Column(name, texts, left=name not in found.cells.factors))
        decimals = {name: self._decimals(name) for name in found.metrics}
        for key, figures in columns.items():
            *group, header = self._headings(key)
            texts = [
                "-" if one is None else self._text(one, decimals[one.metric]) + one.mark
                for one in figures
            ]
            table.append(Column(header, texts, ", ".join(group)))
        titles = self._titles
        what = " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))
        what = what[0].upper() + what[1:] if what[0].isascii() else what
        title = "; ".join(filter(None, [f"{what} (Monte Carlo standard error)", self._fixed()]))
        return [Table(title, table, len(found.rows))]

    def _decimals(self, metric: str) -> int:
        """Return the decimals at which a metric's median error reads as a number from 3 to 30."""
        errors = [one.se for one in self._figures if one.metric == metric and _has_error(one)]
        return _decimals_for(statistics.median(errors)) if errors else 3

    def _text(self, cell: FigureCell, decimals: int) -> str:
        if _has_error(cell):  # an error of another size still gets from one digit to three
            own = _decimals_for(cell.se)
            decimals = min(max(decimals, _decimals_for(3 * cell.se)), own + 1)
        decimals = self.display.decimals(decimals)
        if decimals > 9 and self.display.digits is None:
            return f"{cell.value:.2e} ({cell.se:.0e})"
        value = number(cell.value, decimals)
        return value if math.isnan(cell.se) else f"{value} ({number(cell.se, decimals)})"

    def settings_line(self) -> str:
        found = self.result
        parts = [replications_in_words(self._figures)]
        if _AT_A_LEVEL.intersection(found.metrics):
            parts.append(f"level {found.cells.scenarios[0].level:g}")
        return ", ".join(parts + ([] if found.seed is None else [f"seed {found.seed}"])) + "."

    def notes(self) -> list[str]:
        caveats = [one for one in self.result.remarks if isinstance(one, Caveat)]
        return [*[IN_BRACKETS] * self._has_marks, *caveats, self.settings_line()]

    def chart(self) -> Chart:
        return metric_chart(self.result.cells, self.result.metrics, Arrangement())


def _has_error(cell: FigureCell) -> bool:
    return ROUNDING * abs(cell.value) < cell.se < math.inf


def _decimals_for(se: float) -> int:
    return max(math.ceil(-math.log10(se / 3)), 0)
