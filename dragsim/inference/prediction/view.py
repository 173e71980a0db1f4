"""The table, sentences and figure of `predict`."""

from dataclasses import asdict

import numpy as np

from dragsim.inference.prediction.predict import Prediction
from dragsim.inference.predictor.held_out import baseline
from dragsim.report import escape
from dragsim.report.chart import (
    DARK,
    Axis,
    Bars,
    Chart,
    Look,
    Panel,
    histogram,
    list_axis,
)
from dragsim.report.table import Column, Table
from dragsim.report.view import Record, View
from dragsim.report.words import counted, number, to_error


class PredictionView(View[Prediction]):
    """How good the predictions are. The tidy rows are the predictions themselves."""

    def records(self) -> list[Record]:
        frame = self.result.frame
        return [dict(zip(frame, row, strict=True)) for row in frame.itertuples(index=False)]  # type: ignore[arg-type]

    def summary(self) -> Record:
        found = self.result
        settings = {"model": found.model, "task": found.target.task, "seed": found.seed}
        return {"settings": settings, "loss": asdict(found.loss)}

    def tables(self, *, compact: bool) -> list[Table]:
        found = self.result
        loss = found.loss
        name = "error rate" if found.target.classes else "squared error"
        columns = [
            Column("model", [found.model], left=True),
            Column(f"held-out {name}", [to_error(loss.loss, loss.se, self.display.digits)]),
            Column("s.e.", [to_error(loss.se, loss.se, self.display.digits)]),
        ]
        if found.target.classes:
            columns.append(Column("balanced", [number(loss.balanced_error)]))
        return [
            Table(
                f"Predicted {found.target.name} for {counted(found.predicted.count(), 'row')}",
                columns,
            )
        ]

    def notes(self) -> list[str]:
        found = self.result
        task = f"Task: {found.target.task}"
        task += " (inferred; `task` overrides it)." if found.target.inferred else "."
        sampling = "The loss takes the labelled rows as a simple random sample of independent rows."
        return [*found.data.notes, *found.rows.notes, task, baseline(found.target), sampling]

    def chart(self) -> Chart:
        found = self.result
        if classes := found.target.classes:
            counts = [np.sum(found.predicted == label) for label in classes]
            names = list_axis([escape.plot_label(label) for label in classes])
            panel = Panel([Bars(range(len(classes)), counts, Look(DARK))], Axis("rows"), names)
        else:
            panel = Panel([histogram(found.predicted.dropna(), 30, Look(DARK))], y=Axis("rows"))
        return Chart([panel], 1, (5, 3.5), escape.plot_label(f"Predicted {found.target.name}"))
