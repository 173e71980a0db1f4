"""The tables and figures of the two error decompositions."""

from collections.abc import Mapping, Sequence

from dragsim.estimators.blending.ambiguity import Ambiguity
from dragsim.estimators.blending.bias_variance import BiasVariance, Terms
from dragsim.report import escape
from dragsim.report.chart import DARK, LIGHT, Axis, Bars, Chart, Look, Panel, list_axis
from dragsim.report.table import Column, Table
from dragsim.report.view import Record, View
from dragsim.report.words import decimals_for, with_error

_AMBIGUITY_TERMS = {
    "average_error": "members' mean error",
    "ambiguity": "ambiguity",
    "ensemble_error": "error of their mean",
}


class AmbiguityView(View[Ambiguity]):
    """The three terms, as bars of which the last two add up to the first."""

    def records(self) -> list[Record]:
        parts = self.result
        return [
            {"term": term, "value": getattr(parts, term), "se": getattr(parts, f"{term}_se")}
            for term in _AMBIGUITY_TERMS
        ]

    def summary(self) -> Record:
        return {"settings": {"rows": self.result.rows, "members": self.result.members}}

    def _title(self) -> str:
        return f"Squared error of {self.result.members:,} members on {self.result.rows:,} rows"

    def tables(self, *, compact: bool) -> list[Table]:
        decimals = self.display.decimals(decimals_for(self.result.average_error))
        columns = [
            Column("term", list(_AMBIGUITY_TERMS.values()), left=True),
            Column("value", [with_error(r["value"], r["se"], decimals) for r in self.records()]),
        ]
        return [Table(self._title(), columns)]

    def chart(self) -> Chart:
        rows = self.records()
        starts = [0, self.result.ensemble_error, 0]
        bars = [
            Bars([at], [row["value"]], Look(colour), start, [row["se"]])
            for at, (row, start, colour) in enumerate(
                zip(rows, starts, ["0.6", LIGHT, DARK], strict=True)
            )
        ]
        names = list_axis(list(_AMBIGUITY_TERMS.values()), downwards=True)
        panel = Panel(bars, Axis("squared error, ± 2 s.e."), names, self._title())
        return Chart([panel], 1, (5.5, 2.0))


def consensus_terms(parts: BiasVariance) -> Terms:
    """Return the terms of the consensus itself, which has the bias and no variance."""
    return Terms(
        bias2=parts.bias2,
        variance=0,
        mse=parts.bias2,
        distance=0,
        bias2_se=parts.bias2_se,
        variance_se=0,
        mse_se=parts.bias2_se,
        distance_se=0,
    )


def bias_label(rounds: int, *, includes_noise: bool) -> str:
    """Name all that the first term holds."""
    bias = "bias² plus noise" if includes_noise else "bias²"
    return f"{bias} + variance/{rounds:,}"


def bar_lengths(rows: Sequence[Terms]) -> dict[str, list[float]]:
    """Return the numbers that `bars_chart` needs."""
    return {key: [getattr(row, key) for row in rows] for key in ("bias2", "variance", "mse_se")}


def bars_chart(
    names: Sequence[str], lengths: Mapping[str, Sequence[float]], label: str, title: str
) -> Chart:
    """Stack each estimator's variance on its squared bias."""
    at = range(len(names))
    bars = [
        Bars(at, lengths["bias2"], Look(DARK, label)),
        Bars(at, lengths["variance"], Look(LIGHT, "variance"), lengths["bias2"], lengths["mse_se"]),
    ]
    y = list_axis(list(map(escape.plot_label, names)), downwards=True)
    panel = Panel(bars, Axis("mean squared error, ± 2 s.e."), y, title)
    return Chart([panel], 1, (5.5, 1.6 + 0.35 * len(names)))


class BiasVarianceView(View[BiasVariance]):
    """A row for the estimator, for each one that it is compared with, and for the consensus."""

    @property
    def _names(self) -> list[str]:
        return [self.result.name, *self.result.others, "consensus"]

    @property
    def _rows(self) -> list[Terms]:
        return [self.result, *self.result.others.values(), consensus_terms(self.result)]

    @property
    def _headers(self) -> dict[str, str]:
        bias = "bias² plus noise" if self.result.includes_noise else "bias²"
        return {"bias2": bias, "variance": "variance", "mse": "MSE", "distance": "from consensus"}

    def records(self) -> list[Record]:
        bias = "bias2_plus_noise" if self.result.includes_noise else "bias2"
        keys = [*self._headers, *(f"{term}_se" for term in self._headers)]
        return [
            {"estimator": name, **{key.replace("bias2", bias): getattr(row, key) for key in keys}}
            for name, row in zip(self._names, self._rows, strict=True)
        ]

    def summary(self) -> Record:
        return {"settings": {"rounds": self.result.rounds, "seed": self.result.seed}}

    def tables(self, *, compact: bool) -> list[Table]:
        decimals = self.display.decimals(decimals_for(min(row.mse for row in self._rows[:-1])))
        columns = [Column("estimator", self._names, left=True)]
        for term, header in self._headers.items():
            cells = [
                with_error(getattr(row, term), getattr(row, f"{term}_se"), decimals)
                for row in self._rows
            ]
            columns.append(Column(header, cells))
        title = f"Squared error over {self.result.rounds:,} rounds, seed {self.result.seed}"
        return [Table(title, columns)]

    def notes(self) -> list[str]:
        parts = self.result
        notes = [
            f"The consensus is the mean of {parts.name} over the rounds. Each "
            f"{self._headers['bias2']} still holds 1/{parts.rounds:,} of its row's variance."
        ]
        if parts.votes:
            notes.append("These are squared errors of votes, not error rates.")
        return notes

    def chart(self) -> Chart:
        rounds = self.result.rounds
        label = bias_label(rounds, includes_noise=self.result.includes_noise)
        return bars_chart(self._names, bar_lengths(self._rows), label, f"{rounds:,} rounds")
