"""A study's tables, beside the published ones."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict

from dragsim.report.chart import Chart
from dragsim.report.display import Display
from dragsim.report.table import Column, Table, with_least_marked
from dragsim.report.view import Caveat, Record, View
from dragsim.report.words import decimals_for, number, p_value, with_error
from dragsim.study import differences
from dragsim.study.published import METHOD_ORDER, published
from dragsim.study.result import Cell, Study
from dragsim.traits import TRAITS

_LISTED_FAILURES = 5


class StudyView(View[Study]):
    """A table for each data set, and a figure of dragging's differences from bagging."""

    def records(self) -> list[Record]:
        return [self._record(cell) for cell in self.result.cells]

    def _record(self, cell: Cell) -> Record:
        paper = published(cell.dataset, cell.labeled, cell.learner) if cell.is_papers else {}
        means = {method: cell.losses.get(method) for method in METHOD_ORDER}
        return {
            "table": 1 if cell.task == "regression" else 2,
            "dataset": cell.dataset,
            "labeled": cell.labeled,
            "learner": cell.learner,
            **{method: mean.value if mean else None for method, mean in means.items()},
            "p_value": cell.p_value,
            "p_holm": cell.p_holm,
            "p_worse_holm": cell.p_worse_holm,
            **{f"{method}_se": mean.se if mean else None for method, mean in means.items()},
            "difference": cell.difference.value,
            "difference_se": cell.difference.se,
            **{f"published_{key}": paper.get(key) for key in (*METHOD_ORDER, "p_value")},
            "effective_sample_size": cell.effective_sample_size,
            "unlabeled": cell.unlabeled,
            **self._settings(),
            "trials": cell.trials,
            "failed": len(cell.failures),
        }

    def _settings(self) -> Record:
        names = ("trials", "bags", "ratio", "split", "seed")
        return {name: getattr(self.result, name) for name in names}

    def _failures(self) -> list[Record]:
        return [
            {"dataset": cell.dataset, "labeled": cell.labeled, "learner": cell.learner}
            | asdict(failure)
            for cell in self.result.cells
            for failure in cell.failures
        ]

    def summary(self) -> Record:
        return {"settings": self._settings(), "failures": self._failures()}

    def tables(self, *, compact: bool) -> list[Table]:
        by_dataset = itertools.groupby(self.records(), lambda row: row["dataset"])
        return [_table(list(rows), self.display) for _, rows in by_dataset]

    def settings_line(self) -> str:
        return differences.settings_line(self._settings())

    def notes(self) -> list[str]:
        cells = self.result.cells
        lower = sum(cell.difference.value < 0 for cell in cells)
        higher = sum(cell.difference.value > 0 for cell in cells)
        better = sum(cell.p_holm < differences.LEVEL for cell in cells)
        worse = sum(cell.p_worse_holm < differences.LEVEL for cell in cells)
        notes = [
            f"{self.settings_line()} The lowest loss in a row is marked. "
            "p is the paired, one-sided t-test that dragging beats bagging.",
            f"Dragging's loss is below bagging's in {lower} of {len(cells)} cells, and above it in "
            f"{higher}. After Holm's correction at 5% it is better in {better} and worse in "
            f"{worse}.",
        ]
        if self.result.split == "fixed":
            held = "The standard errors and the p-values hold for this one split"
            notes.append(Caveat(f'{held}; `split="fresh"` varies it.'))
        return notes + self._failure_notes()

    def _failure_notes(self) -> list[str]:
        failures = self._failures()
        if not failures:
            return []
        notes = [f"{len(failures):,} trial(s) failed, and are left out for every method:"]
        line = "{dataset}, L = {labeled}, {learner}, trial {trial} of seed {seed}: {error}"
        notes += [line.format_map(failure) for failure in failures[:_LISTED_FAILURES]]
        if len(failures) > _LISTED_FAILURES:
            notes.append("The JSON format lists them all.")
        return notes

    def chart(self) -> Chart:
        return differences.chart(self.records(), self.settings_line())


def _by_method(row: Record, key: str, unit: int) -> list[float | None]:
    """Return a row's values for the four methods, whose names fill the braces of `key`."""
    values = [row[key.format(method)] for method in METHOD_ORDER]
    return [None if value is None else value / unit for value in values]


def _table(rows: Sequence[Record], display: Display) -> Table:
    """Lay out one data set: each of our cells, and under it the paper's."""
    largest = max(row["base"] or 0 for row in rows)
    unit = 1000 ** int(math.log10(largest) // 3) if largest >= 1000 else 1
    decimals = display.decimals(decimals_for(largest / unit))

    lines = []
    for row in rows:
        ours = _by_method(row, "{}", unit)
        errors = _by_method(row, "{}_se", unit)
        cells = [with_error(value, se, decimals) for value, se in zip(ours, errors, strict=True)]
        tests = [p_value(row["p_value"]), p_value(row["p_holm"])]
        lines.append([str(row["labeled"]), row["learner"], *with_least_marked(ours, cells), *tests])
        if row["published_base"] is not None:
            theirs = _by_method(row, "published_{}", unit)
            cells = with_least_marked(theirs, [number(value, decimals) for value in theirs])
            lines.append(["", " (paper)", *cells, p_value(row["published_p_value"]), ""])

    loss = "mean squared error" if rows[0]["table"] == 1 else "error rate"
    if unit > 1:
        loss += f" / {unit:,}"
    sizes, learners, *losses, raw, adjusted = zip(*lines, strict=True)
    columns = [Column("L", sizes), Column("learner", learners, left=True)]
    for method, column in zip(METHOD_ORDER, losses, strict=True):
        columns.append(Column(TRAITS[method].label, column, loss))
    columns += [Column("raw", raw, "p"), Column("Holm", adjusted, "p")]
    return Table(f"{rows[0]['dataset']}, U = {rows[0]['unlabeled']:,}", columns, keys=2)
