"""The table, sentences and figure of `infer`."""

import contextlib
import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import TYPE_CHECKING

from dragsim.learn.inference.estimates.estimate import Estimate, Interval
from dragsim.learn.inference.infer import Inference, LabelsNeeded
from dragsim.report import escape, style
from dragsim.report.fitting import legend_below
from dragsim.report.table import Column, Table
from dragsim.report.view import Layout, Record, View
from dragsim.report.words import counted, listed, p_value, to_error
from dragsim.runtime.errors import InputValueError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 24
_FIVE = [field.name for field in fields(Interval)]


class InferenceView(View[Inference]):
    """Each estimate beside the plain one."""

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
            records.append(record)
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
            },
            "subject": found.answer.subject,
            "labeled": found.labeled,
            "unlabeled": found.unlabeled,
            "shift": asdict(found.shift),
        }

    # Tables

    def tables(self, *, compact: bool) -> list[Table]:
        estimates = self.result.estimates
        names = Column("", [one.name for one in estimates], left=True)
        columns = [
            names,
            *self._interval_columns("with unlabelled rows", estimates),
            *self._interval_columns("labelled rows alone", [one.plain for one in estimates]),
            Column("variance", [f"{one.rho_effective:.2f}" for one in estimates], "worth"),
            Column("labels", [f"+{one.extra_rows:,.0f}" for one in estimates], "worth"),
        ]
        tables = [Table(self.result.answer.subject, columns)]
        if self.result.half_width is not None:
            needed = [self._needed(one) for one in estimates]
            columns = [
                Column(header, [f"{counts[k]:,}" if counts else "-" for counts in needed])
                for k, header in enumerate(("with unlabelled rows", "labelled rows alone"))
            ]
            title = f"Labelled rows needed in all for a half-width of {self.result.half_width:g}"
            tables.append(Table(title, [names, *columns]))
        return tables

    def _interval_columns(self, group: str, intervals: Sequence[Interval]) -> list[Column]:
        # Both sets get the digits of the sharper one, so that they can be compared.
        def shown(name: str) -> list[str]:
            pairs = zip(intervals, self.result, strict=True)
            return [
                to_error(getattr(one, name), best.se, self.display.digits) for one, best in pairs
            ]

        ranges = [f"{low} to {high}" for low, high in zip(shown("low"), shown("high"), strict=True)]
        return [
            Column("estimate", shown("estimate"), group),
            Column("s.e.", shown("se"), group),
            Column(f"{100 * self.result.level:g}% interval", ranges, group),
            Column("p", [p_value(one.p_value) for one in intervals], group),
        ]

    # Sentences

    def settings_line(self) -> str:
        found = self.result
        sizes = f"{found.labeled:,} labelled and {found.unlabeled:,} unlabelled rows"
        return f"{sizes}, seed {found.seed}."

    def notes(self) -> list[str]:
        found = self.result
        parts = found.answer.parts
        notes = [*found.data.notes, *found.answer.notes]
        absent = listed([name for part in parts for name in part.absent])
        if rows := max(part.separated_rows for part in parts):
            notes.append(
                f"Separation: the terms fit {counted(rows, 'labelled row')} exactly, so there is "
                f"no finite estimate for {absent or 'a combination of them'}. That model's other "
                "coefficients are plain ones, from the other rows."
            )
        elif absent:
            notes.append(f"No estimate for {absent}: the labelled rows do not determine it.")
        if thin := [name for part in parts for name in part.thin]:
            notes.append(
                f"A handful of labelled rows decides {listed(thin)}, so the plain interval stands. "
                "It too is rough."
            )
        if any(math.isinf(one.se) for one in found):
            notes.append("An end is infinite where too few labelled rows lie beyond the quantile.")
        if all(one.estimate == one.plain.estimate for one in found):
            notes.append(
                "Nothing can be gained from these unlabelled rows: the answer is the plain one."
            )
        else:
            notes.append(
                "Worth: the share of the plain variance that is left, and the further labels that "
                "would do as much."
            )
        return [*notes, self._assumption()]

    def _assumption(self) -> str:
        shift = self.result.shift
        need = "The intervals need the labelled rows to be a random sample of independent rows."
        if not shift.detected:
            return f"{need} The two samples' columns look alike (p = {shift.p_value:.2g})."
        where = f", most of all in {shift.column}" if shift.column else ""
        return (
            f"Warning: the two samples differ (p = {shift.p_value:.2g}){where}. {need} Do not rely "
            "on either set."
        )

    # The figure: a panel for each quantity, as coefficients have units of their own.

    def _panels(self) -> list[Sequence[Estimate]]:
        if self.result.answer.family is None:
            return [self.result.estimates[: 2 * _MOST_PANELS]]
        return [[one] for one in self.result.estimates[:_MOST_PANELS]]

    def layout(self) -> Layout:
        panels = self._panels()
        rows = sum(map(len, panels))
        return Layout(len(panels), 1, (7, 1.1 + 0.3 * len(panels) + 0.4 * rows))

    def draw(self, axes: Sequence["Axes"]) -> None:
        for ax, shown in zip(axes, self._panels(), strict=True):
            at = range(len(shown))
            sets: list[tuple[Sequence[Interval], float, str, str, str]] = [
                (shown, -0.17, "o", style.DARK, "with unlabelled rows"),
                ([one.plain for one in shown], 0.17, "s", "0.55", "labelled rows alone"),
            ]
            for intervals, offset, marker, colour, label in sets:
                heights = [k + offset for k in at]
                lows = [one.low for one in intervals]
                ax.hlines(heights, lows, [one.high for one in intervals], color=colour)
                centres = [one.estimate for one in intervals]
                ax.plot(centres, heights, marker, color=colour, markersize=4, label=label)
            ax.set_yticks(at, [textwrap.fill(escape.plot_label(one.name), 30) for one in shown])
            ax.set_ylim(len(shown) - 0.5, -0.5)
            if ax.get_xlim()[0] < 0 < ax.get_xlim()[1]:
                ax.axvline(0, color="0.8", linewidth=0.8, zorder=0)

    def decorate(self, figure: "Figure") -> None:
        found = self.result
        legend_below(figure, *figure.axes[0].get_legend_handles_labels())
        sizes = f"{100 * found.level:g}% intervals; n = {found.labeled:,}, N = {found.unlabeled:,}"
        if (shown := sum(map(len, self._panels()))) < len(found.estimates):
            sizes += f"; the first {shown} of {len(found.estimates)}"
        figure.suptitle(f"{escape.plot_label(found.answer.subject)}\n{sizes}")
