"""The table, sentences and figure of `choose`."""

import numpy as np

from dragsim.data.choose_columns import CHANCES
from dragsim.inference.choosing.choose import Choice
from dragsim.report.chart import (
    DARK,
    Axis,
    Chart,
    Look,
    Panel,
    histogram,
)
from dragsim.report.table import Column, Table
from dragsim.report.view import Record, View
from dragsim.report.words import counted, number
from dragsim.runtime.files import MARKS


class ChoiceView(View[Choice]):
    """How uneven the chances are, and what to do next. The tidy rows are the user's own."""

    def records(self) -> list[Record]:
        return [{str(k): v for k, v in row.items()} for row in self.result.frame.to_dict("records")]

    def summary(self) -> Record:
        found = self.result
        return {"settings": {"count": len(found.rows), "seed": found.seed}}

    def tables(self, *, compact: bool) -> list[Table]:
        found = self.result
        design = found.design
        others = np.flatnonzero(design.is_unlabeled & found.is_kept & ~found.chosen)
        kinds = {
            "labelled": np.flatnonzero(design.is_labeled),
            "chosen": np.flatnonzero(found.chosen),
        }
        kinds = {kind: rows for kind, rows in (kinds | {"others": others}).items() if len(rows)}
        columns = [
            Column("rows", list(kinds), left=True),
            Column("count", [f"{len(rows):,}" for rows in kinds.values()]),
        ]
        for header, share in (("least", 0), ("median", 0.5), ("most", 1)):
            values = [np.quantile(found.chances[rows], share) for rows in kinds.values()]
            cells = [number(value, self.display.decimals(3)) for value in values]
            columns.append(Column(header, cells, "chance of a label"))
        return [Table(f"Chose {counted(len(found.rows), 'row')}, for {found.purpose}", columns)]

    def notes(self) -> list[str]:
        found = self.result
        notes = list(found.remarks)
        if found.design.owed.any():
            notes.append("The marked rows that were left empty stay marked, beside the new ones.")
        step = (
            f"Next, fill in {found.design.table.target.name} in every row where {MARKS} is 1, and "
            f"in no other. Keep all rows and columns, and give them to `infer`, which finds the "
            f"chances in {CHANCES}."
        )
        return [*notes, step]

    def chart(self) -> Chart:
        chances = self.result.chances
        edges = np.linspace(0, chances.max(), 31)
        marks = [
            histogram(chances, edges, Look("0.75", "all rows")),
            histogram(chances[self.result.chosen], edges, Look(DARK, "chosen")),
        ]
        panel = Panel(marks, Axis("chance of a label, π"), Axis("rows", is_log=True))
        return Chart([panel], 1, (5, 3.5))
