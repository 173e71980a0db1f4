"""The table, sentences and figure of `infer`."""

import contextlib
import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, fields

import numpy as np

from dragsim.data.choose_columns import CHANCES
from dragsim.inference.answers.result import WITHIN_CLUSTERS, Inference, LabelsNeeded
from dragsim.inference.estimates.estimate import Caution, Estimate, Interval
from dragsim.report import escape
from dragsim.report.chart import (
    DARK,
    Chart,
    Crossline,
    Look,
    Panel,
    list_axis,
    with_intervals,
)
from dragsim.report.table import Column, Table
from dragsim.report.view import Caveat, Record, View
from dragsim.report.words import counted, listed, p_value, to_error
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import MARKS

_MOST_PANELS = 24
_FIVE = [field.name for field in fields(Interval)]
_CAUTIONS = {
    Caution.THIN: "A handful of labelled {units} decides {names}, so the plain interval stands. It "
    "too is rough.",
    Caution.CONSTANT: "No interval for {names}: the labelled rows show no variation, so its error "
    "is unknown.",
    Caution.ONE_CLUSTER: "No interval for {names}: it cannot be estimated without one of the "
    "clusters, so its error is unknown.",
    Caution.SKEWED: "A few extreme {units} dominate {names}. With such skewed values an interval "
    "covers less often than its level says; more labels, a quantile or logarithms help.",
}
_SLIGHT = 0.05  # of the variance


def why_no_gain(explained: float, n: int, N: int) -> str:
    """Return the likely reason why the unlabelled rows gave nothing, from the held-out R²."""
    if N / (n + N) < _SLIGHT:
        return f"They are too few: they could remove at most {N / (n + N):.1%} of a variance."
    if explained < _SLIGHT:
        return f"The columns do not predict the target (held-out R² = {explained:.2f})."
    return (
        f"The columns do predict the target (held-out R² = {explained:.2f}), but the labelled rows "
        "are too few to show that this helps, or a model's own terms already say as much."
    )


class InferenceView(View[Inference]):
    """Each estimate beside the plain one."""

    has_caveats_in_rows = True

    def _needed(self, one: Estimate) -> LabelsNeeded | None:
        if self.result.half_width is not None:
            with contextlib.suppress(InputValueError):  # an endless interval allows no plan
                return self.result.labels_needed(one.name, self.result.half_width)
        return None

    def records(self) -> list[Record]:
        records = []
        for one in self.result:
            record = {"name": one.name, "group": one.group}
            record |= {key: getattr(one, key) for key in _FIVE}
            record |= {f"plain_{key}": getattr(one.plain, key) for key in _FIVE}
            record |= {key: getattr(one, key) for key in ("rho_effective", "extra_rows")}
            if self.result.half_width is not None:
                keys = ("labels_needed", "plain_labels_needed")
                record |= dict(zip(keys, self._needed(one) or (None, None), strict=True))  # type: ignore[arg-type]
            records.append(record | {"shift_p_value": self.result.shift.p_value})
        return records

    def summary(self) -> Record:
        found = self.result
        settings = {
            key: getattr(found, key) for key in ("level", "half_width", "predictor", "seed")
        }
        return {
            "settings": {
                "target": str(found.data.y.name),
                "family": found.answer.family,
                **settings,
                **found.sampled.columns,
            },
            "subject": found.answer.subject,
            "labeled": found.labeled,
            "unlabeled": found.unlabeled,
            "shift": asdict(found.shift),
        }

    # Tables

    def tables(self, *, compact: bool) -> list[Table]:
        found = self.result
        estimates = found.estimates
        own = estimates[: len(estimates) - len(found.differences)]
        tables = [self._table(found.answer.subject, own, tested=found.answer.family is not None)]
        if found.differences:
            tables.append(
                self._table("Differences between groups", estimates[len(own) :], tested=True)
            )
        if found.half_width is not None:
            names = Column("", [one.name for one in estimates], left=True)
            needed = [self._needed(one) for one in estimates]
            columns = [
                Column(header, [f"{counts[k]:,}" if counts else "-" for counts in needed])
                for k, header in enumerate(("with unlabelled rows", "labelled rows alone"))
            ]
            title = f"Labelled rows needed in all for a half-width of {self.result.half_width:g}"
            tables.append(Table(title, [names, *columns]))
        return tables

    def _table(self, title: str, estimates: Sequence[Estimate], *, tested: bool) -> Table:
        """Return both sets of intervals. Only where 0 is a hypothesis are there p-values."""
        columns = [Column("", [one.name for one in estimates], left=True)]
        sets: dict[str, Sequence[Interval]] = {
            "with unlabelled rows": estimates,
            "labelled rows alone": [one.plain for one in estimates],
        }
        for group, intervals in sets.items():
            columns += self._interval_columns(group, intervals, estimates)
            if tested:
                columns.append(Column("p", [p_value(one.p_value) for one in intervals], group))
        worth = "worth of the unlabelled rows"
        columns += [
            Column("variance ratio", [f"{one.rho_effective:.2f}" for one in estimates], worth),
            Column("extra labels", [f"{one.extra_rows:,.0f}" for one in estimates], worth),
        ]
        return Table(title, columns)

    def _interval_columns(
        self, group: str, intervals: Sequence[Interval], sharper: Sequence[Interval]
    ) -> list[Column]:
        # Both sets get the digits of the sharper one, so that they can be compared.
        def shown(name: str) -> list[str]:
            values = [getattr(one, name) for one in intervals]
            return [
                "-" if math.isnan(value) else to_error(value, best.se, self.display.digits)
                for value, best in zip(values, sharper, strict=True)
            ]

        ends = zip(shown("low"), shown("high"), strict=True)
        ranges = ["-" if low == "-" else f"{low} to {high}" for low, high in ends]
        return [
            Column("estimate", shown("estimate"), group),
            Column("s.e.", shown("se"), group),
            Column(f"{100 * self.result.level:g}% interval", ranges, group),
        ]

    # Sentences

    def settings_line(self) -> str:
        found = self.result
        sizes = f"{found.labeled:,} labelled and {found.unlabeled:,} unlabelled rows"
        design = "".join(f", {key} {name}" for key, name in found.sampled.columns.items())
        return f"{sizes}{design}, seed {found.seed}."

    def notes(self) -> list[str]:
        found = self.result
        parts = found.answer.parts
        notes = [*found.data.notes, *found.sampled.notes, *found.answer.notes]
        absent = listed([name for part in parts for name in part.absent])
        if separated := max(part.separated_rows for part in parts):
            notes.append(
                f"Separation: the terms fit {counted(separated, 'labelled row')} exactly, so "
                f"there is no finite estimate for {absent or 'a combination of them'}. That "
                "model's other coefficients are plain ones, from the other rows."
            )
        elif absent:
            notes.append(f"No estimate for {absent}: the labelled rows do not determine it.")
        units = "rows" if found.sampled.sampling.clusters is None else "rows or clusters"
        for kind, sentence in _CAUTIONS.items():
            if names := [name for part in parts for name in part.cautions.get(kind, [])]:
                notes.append(Caveat(sentence.format(names=listed(names), units=units)))
        if any(math.isinf(one.se) for one in found):
            notes.append("An end is infinite where too few labelled rows lie beyond the quantile.")
        is_counted = found.half_width is not None or any(one.extra_rows for one in found)
        if is_counted and not found.sampled.sampling.has_whole_units:
            notes.append(
                f"{WITHIN_CLUSTERS} So the labels needed cannot be planned, and the extra labels "
                "are understated."
            )
        if any(one.share_a_cluster(one.groups) for one in found.answer.by_group[:1]):
            notes.append(
                "Some groups share clusters. The difference of two such groups is corrected by "
                "itself, so it need not equal the difference of their corrected estimates."
            )
        rows = found.labeled + found.unlabeled
        needed = {one.name: counts.with_unlabeled for one in found if (counts := self._needed(one))}
        if beyond := [name for name, count in needed.items() if count > rows]:
            notes.append(
                f"For {listed(beyond)}, that half-width needs more labels than the {rows:,} rows "
                "that there are, so new rows must be drawn too."
            )
        if found.half_width is not None and found.answer.by_group:
            notes.append("The labels needed are counted over all groups together.")
        return [*notes, *self._gain(), found.sampled.assumption(), self._shift()]

    def _gain(self) -> list[str]:
        found = self.result
        if found.sampled.has_extreme_chances:
            return []
        if any(one.estimate != one.plain.estimate or one.rho_effective < 1 for one in found):
            notes = [
                "The variance ratio is the share of the plain variance that is left. The extra "
                "labels are those that would do as much."
            ]
            if any(one.gain.unseen > one.rho_effective / 4 for one in found):
                notes.append(
                    "The predictions are nearly always right, so the intervals allow for two "
                    "errors that the labelled rows have not shown."
                )
            return notes
        if not found.sampled.sampling.may_correct:
            return []
        if strata := found.sampled.columns.get("strata"):
            return [
                f"The plain estimate already uses {strata} in all rows, through the strata. The "
                "predictions add nothing to that, so the answer is the plain one."
            ]
        sentence = "Nothing can be gained from these unlabelled rows: the answer is the plain one."
        explained = {
            name
            for part in found.answer.parts
            for kind, names in part.cautions.items()
            for name in names
            if kind is not Caution.SKEWED
        }
        if all(one.name in explained for part in found.answer.parts for one in part.estimates):
            return [sentence]
        return [f"{sentence} {why_no_gain(found.answer.explained, found.labeled, found.unlabeled)}"]

    def _shift(self) -> str:
        shift = self.result.shift
        if not self.result.data.coding.columns:
            return "No column is left, so the answer is the plain one, and nothing was compared."
        if math.isnan(shift.p_value):
            return "The two samples were not compared, since `choose` drew the labelled rows."
        if not shift.detected:
            p = f"= {shift.p_value:.2g}" if shift.p_value < 0.9 else "> 0.9"
            return f"The two samples' columns agree with that (p {p})."
        warning = shift.warning
        if self.result.sampled.columns.get("probability") == CHANCES:
            warning += (
                f" Keep all rows of a file from `choose`, and fill in only where {MARKS} is 1."
            )
        return Caveat(warning)

    # The figure: a panel for each quantity, as coefficients have units of their own.

    def _panels(self) -> list[Sequence[Estimate]]:
        found = self.result
        if found.answer.family is None:
            own = found.estimates[: len(found.estimates) - len(found.differences)]
            return [one[: 2 * _MOST_PANELS] for one in (own, found.estimates[len(own) :]) if one]
        return [[one] for one in self.result.estimates[:_MOST_PANELS]]

    def chart(self) -> Chart:
        found = self.result
        groups = self._panels()
        shown = sum(map(len, groups))
        sizes = f"{100 * found.level:g}% intervals; n = {found.labeled:,}, N = {found.unlabeled:,}"
        if shown < len(found.estimates):
            sizes += f"; the first {shown} of {len(found.estimates)}"
        title = f"{escape.plot_label(found.answer.subject)}\n{sizes}"
        height = 1.1 + 0.3 * len(groups) + 0.4 * shown
        return Chart(list(map(_panel, groups)), 1, (7, height), title)


def _panel(shown: Sequence[Estimate]) -> Panel:
    marks = []
    sides: list[tuple[Sequence[Interval], float, Look]] = [
        (shown, -0.17, Look(DARK, "with unlabelled rows", marker="o")),
        ([one.plain for one in shown], 0.17, Look("0.55", "labelled rows alone", marker="s")),
    ]
    for side, offset, look in sides:
        low, centre, high = np.transpose([(one.low, one.estimate, one.high) for one in side])
        marks += with_intervals(np.arange(len(side)) + offset, low, centre, high, look)
    if (low < 0).any() and (high > 0).any():
        marks.append(Crossline(0, is_upright=True))
    names = [textwrap.fill(escape.plot_label(one.name), 30) for one in shown]
    return Panel(marks, y=list_axis(names, downwards=True))
