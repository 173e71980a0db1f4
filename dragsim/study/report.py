"""A study's results, beside the published ones."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from dragsim.io.result import Record, Result
from dragsim.io.table import Best, Column, Table, decimals_for, number, p_value, with_error
from dragsim.study import differences
from dragsim.study.cell import Cell, holm, one_sided
from dragsim.study.published import COLUMNS, published
from dragsim.theory.methods import METHODS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_METHODS = COLUMNS[:4]
_LISTED_FAILURES = 5


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    """The cells of a study, and its settings."""

    cells: tuple[Cell, ...]
    trials: int
    bags: int
    ratio: str
    split: str
    seed: int

    def _records(self) -> list[Record]:
        better = holm([cell.p_value for cell in self.cells])
        worse = holm(
            [one_sided(-c.difference.value, c.difference.se, c.trials) for c in self.cells]
        )
        rows = []
        for cell, p_holm, p_worse_holm in zip(self.cells, better, worse, strict=True):
            paper = published(cell.dataset, cell.labeled, cell.learner)
            means = {method: cell.losses.get(method) for method in _METHODS}
            rows.append(
                {
                    "table": 1 if cell.task == "regression" else 2,
                    "dataset": cell.dataset,
                    "labeled": cell.labeled,
                    "learner": cell.learner,
                    **{method: mean and mean.value for method, mean in means.items()},
                    "p_value": cell.p_value,
                    "p_holm": p_holm,
                    "p_worse_holm": p_worse_holm,
                    **{f"{method}_se": mean and mean.se for method, mean in means.items()},
                    "difference": cell.difference.value,
                    "difference_se": cell.difference.se,
                    **{f"published_{column}": paper.get(column) for column in COLUMNS},
                    "effective_sample_size": cell.effective_sample_size,
                    "unlabeled": cell.unlabeled,
                    **self._settings(),
                    "trials": cell.trials,
                    "failed": len(cell.failures),
                }
            )
        return rows

    def _settings(self) -> Record:
        return {name: getattr(self, name) for name in ("trials", "bags", "ratio", "split", "seed")}

    def _summary(self) -> Record:
        failures = [
            {"dataset": c.dataset, "labeled": c.labeled, "learner": c.learner, **asdict(failure)}
            for c in self.cells
            for failure in c.failures
        ]
        return {"settings": self._settings(), "failures": failures}

    def _tables(self, *, compact: bool) -> list[Table]:
        by_set = itertools.groupby(self._records(), lambda row: row["dataset"])
        return [_table(list(rows)) for _, rows in by_set]

    def _notes(self) -> list[str]:
        rows = self._records()
        lower, higher = (sum(sign * row["difference"] > 0 for row in rows) for sign in (-1, 1))
        better, worse = (
            sum(row[p] < differences.LEVEL for row in rows) for p in ("p_holm", "p_worse_holm")
        )
        notes = [
            f"{differences.settings_line(self._settings())} The lowest loss in a row is marked. "
            "p is the paired, one-sided t-test that dragging beats bagging.",
            f"Dragging's loss is below bagging's in {lower} of {len(rows)} cells, and above it in "
            f"{higher}. After Holm's correction at 5% it is better in {better} and worse in "
            f"{worse}.",
        ]
        if self.split == "fixed":
            notes.append("The standard errors hold for this one split; --split fresh varies it.")
        failures = self._summary()["failures"]
        if failures:
            notes.append(f"{len(failures):,} trial(s) failed, and are left out for every method:")
        notes += [
            f"{one['dataset']}, L = {one['labeled']}, {one['learner']}, trial {one['trial']} "
            f"of seed {one['seed']}: {one['error']}"
            for one in failures[:_LISTED_FAILURES]
        ]
        return notes + ["The JSON format lists them all."] * (len(failures) > _LISTED_FAILURES)

    def _layout(self) -> tuple[int, int, tuple[float, float]]:
        return differences.layout(self._records())

    def _draw(self, axes: Sequence["Axes"]) -> None:
        differences.draw(axes, self._records())

    def _decorate(self, figure: "Figure") -> None:
        figure.suptitle(differences.title(differences.settings_line(self._settings())))


def _starred(values: Sequence[float | None], cells: Sequence[str]) -> list[str]:
    least = min((value for value in values if value is not None), default=math.nan)
    return [
        Best(cell) if value == least else cell for value, cell in zip(values, cells, strict=True)
    ]


def _table(rows: Sequence[Record]) -> Table:
    """Lay out one data set: each of our cells, and under it the paper's."""
    largest = max(row["base"] or 0 for row in rows)
    unit = 1000 ** int(math.log10(largest) // 3) if largest >= 1000 else 1
    decimals, lines = decimals_for(largest / unit), []
    for row in rows:
        ours, errors, theirs = (
            [(value := row[column.format(m)]) and value / unit for m in _METHODS]
            for column in ("{}", "{}_se", "published_{}")
        )
        cells = [with_error(*pair, decimals) for pair in zip(ours, errors, strict=True)]
        tests = [p_value(row["p_value"]), p_value(row["p_holm"])]
        lines.append([str(row["labeled"]), row["learner"], *_starred(ours, cells), *tests])
        if theirs[0] is not None:
            cells = _starred(theirs, [number(value, decimals) for value in theirs])
            lines.append(["", " (paper)", *cells, p_value(row["published_p_value"]), ""])
    sizes, learners, *numbers = zip(*lines, strict=True)
    loss = "mean squared error" if rows[0]["table"] == 1 else "error rate"
    loss += f" / {unit:,}" * (unit > 1)
    headers = [(METHODS[m].label, loss) for m in _METHODS] + [("raw", "p"), ("Holm", "p")]
    columns = [Column("L", sizes), Column("learner", learners, left=True)]
    columns += [
        Column(head, cells, group) for (head, group), cells in zip(headers, numbers, strict=True)
    ]
    return Table(f"{rows[0]['dataset']}, U = {rows[0]['unlabeled']:,}", columns, keys=2)
