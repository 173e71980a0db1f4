"""An assessment's tables, sentences and figure."""

import textwrap
from dataclasses import asdict, fields, replace

import numpy as np

from dragsim.estimators.models.glm import family_of
from dragsim.inference.answers.view import why_no_gain
from dragsim.inference.assessment import verdict
from dragsim.inference.assessment.assess import Assessment
from dragsim.inference.assessment.rho import Coefficient
from dragsim.inference.estimates.allowances import HANDFUL
from dragsim.inference.predictor.held_out import FOLDS, Loss, baseline, margin
from dragsim.inference.terms.terms import on_incomplete_rows
from dragsim.report import escape
from dragsim.report.chart import (
    DARK,
    Axis,
    Bars,
    Chart,
    Crossline,
    Look,
    Mark,
    Panel,
    list_axis,
    with_intervals,
)
from dragsim.report.table import Column, Table
from dragsim.report.view import Caveat, Record, View
from dragsim.report.words import listed, number, p_value, to_error
from dragsim.traits import TRAITS

_SCREEN_ROWS = 15
_FEW_LABELS = 50
_SEPARATION = {
    "complete": "A line separates the labelled classes perfectly, so the data cannot show that the "
    "logistic model is wrong: ρ is unknown. The estimates have a ridge penalty.",
    "partial": "Some rows are perfectly separated, so the plain logistic fit does not exist. The "
    "estimates have a ridge penalty.",
}
_SAMPLING = (
    "Sampling: the labelled rows are taken as a simple random sample of independent rows. An "
    "assessment cannot follow clusters, strata, known chances or survey weights, but `infer` can."
)
_FINDINGS = (
    "labeled",
    "unlabeled",
    "task",
    "verdict",
    "gain",
    "prediction_gain",
    "mean_gain",
    "coefficient_gain",
    "code",
)


def _worth(claim: verdict.Claim, n: int) -> str:
    """Return a range, as the best of many estimates is likely to be too good."""
    ends = (min(n / claim.bound - n, claim.quantity.extra_rows), claim.quantity.extra_rows)
    least, most = (float(f"{rows:.2g}") for rows in ends)
    return f"{least:,.0f} to {most:,.0f} more labelled rows"


def _wrapped(name: str) -> str:
    return textwrap.fill(escape.plot_label(name), 28)


class AssessmentView(View[Assessment]):
    """Each coefficient's ρ, the held-out losses, and the verdict."""

    has_caveats_in_rows = True

    def records(self) -> list[Record]:
        blank = dict.fromkeys(field.name for kind in (Coefficient, Loss) for field in fields(kind))
        rows = [{"kind": "coefficient", **blank, **asdict(one)} for one in self.result.coefficients]
        return rows + [{"kind": "loss", **blank, **asdict(one)} for one in self.result.losses]

    def summary(self) -> Record:
        found = self.result
        return {
            "settings": {key: getattr(found, key) for key in ("learner", "ratio", "bags", "seed")},
            **{key: getattr(found, key) for key in _FINDINGS},
            "columns": list(found.data.X.columns),
            "means": [asdict(one) for one in found.means],
            "coefficients": [asdict(one) for one in found.coefficients],
            "losses": [asdict(one) for one in found.losses],
            "shift": asdict(found.shift),
        }

    def code(self) -> str | None:
        return self.result.code

    # Tables

    @property
    def _loss_name(self) -> str:
        return "error rate" if self.result.target.classes else "squared error"

    def _lowest(self) -> list[Coefficient]:
        """Return the means, and a screenful of the coefficients with the lowest ρ, in order."""
        lowest = sorted(self.result.coefficients, key=lambda one: one.rho)[:_SCREEN_ROWS]
        return [*self.result.means, *(one for one in self.result.coefficients if one in lowest)]

    def tables(self, *, compact: bool) -> list[Table]:
        return [self._rho_table(compact=compact), self._losses_table()]

    def _rho_table(self, *, compact: bool) -> Table:
        everything = [*self.result.means, *self.result.coefficients]
        shown = self._lowest() if compact else everything
        title = "Share ρ of each estimate's variance that unlabelled rows cannot remove"
        if len(shown) < len(everything):
            title += f" (the lowest {_SCREEN_ROWS} of {len(self.result.coefficients)} coefficients)"
        digits = self.display.digits
        decimals = self.display.decimals(2)
        fits = [
            f"{one.estimate:.4g}" if digits is None else number(one.estimate, digits)
            for one in shown
        ]
        ranges = [f"{one.rho_low:.{decimals}f} to {one.rho_high:.{decimals}f}" for one in shown]
        columns = [
            Column("quantity", [one.name for one in shown], left=True),
            Column("plain fit", fits),
            Column("ρ", [number(one.rho, decimals) for one in shown]),
            Column("95% interval", ranges),
            Column("effective ρ", [number(one.rho_effective, decimals) for one in shown]),
            Column("extra rows", [f"{one.extra_rows:,.0f}" for one in shown]),
        ]
        return Table(title, columns)

    def _losses_table(self) -> Table:
        losses = self.result.losses

        def with_error(value: float | None, se: float | None) -> str:
            if value is None or se is None:
                return "-"
            return " ± ".join(to_error(one, se, self.display.digits) for one in (value, se))

        differences = [with_error(one.difference, one.difference_se) for one in losses]
        columns = [
            Column("method", [TRAITS[one.method].label for one in losses], left=True),
            Column("loss", [with_error(one.loss, one.se) for one in losses]),
            Column("against", [one.against or "-" for one in losses], left=True),
            Column("difference", differences),
            Column("p (lower)", [p_value(one.p_value) for one in losses]),
        ]
        if self.result.target.classes:
            columns.append(Column("balanced", [number(one.balanced_error) for one in losses]))
        settings = f"{self.result.learner} learner, {self.result.ratio} weights, {FOLDS} folds"
        return Table(f"Held-out {self._loss_name}, ± s.e.: {settings}", columns)

    # Sentences

    def settings_line(self) -> str:
        found = self.result
        sizes = f"n = {found.labeled:,}, N = {found.unlabeled:,}"
        return f"Target {found.target.name}; {sizes}, {found.bags} bags, seed {found.seed}."

    def notes(self) -> list[str]:
        notes = [*self.result.data.notes, *self._remarks()]
        notes.append(baseline(self.result.target))
        weighted = [one for one in self.result.losses if TRAITS[one.method].weighted]
        if all(one.difference_se == 0 for one in weighted):
            notes.append("The weights changed no held-out loss.")
        if self.result.degenerate_folds:
            notes.append(
                f"In {self.result.degenerate_folds} of {FOLDS} folds a few rows carry nearly all "
                "the weight, so the effective sample size is tiny. Check that the samples overlap."
            )
        notes += [_SAMPLING, self._shift_sentence()]
        return [*notes, " ".join([f"Verdict: {self.verdict()}", *self._reason()])]

    def _reason(self) -> list[str]:
        """Return why there is no gain, unless there is one, or a shift explains it."""
        found = self.result
        if found.gain or found.shift.detected:
            return []
        if found.target.classes and np.bincount(found.target.values).min() < HANDFUL:
            return [f"A class has under {HANDFUL} labelled rows, too few to learn it from."]
        return [why_no_gain(found.fit.explained, found.labeled, found.unlabeled)]

    def _remarks(self) -> list[str]:
        """Return sentences on the task, and on what limits the coefficients."""
        found = self.result
        remarks = [self._task_sentence()]
        if not found.fit.complete.all():
            remarks.append(on_incomplete_rows(found.fit.complete, found.labeled))
        if not found.coefficients:
            complete = found.fit.complete[: found.labeled].sum()
            remarks.append(
                f"The model cannot be fitted: {found.data.X.shape[1]:,} columns are too many for "
                f"{complete:,} labelled rows. Choose fewer with `features`."
            )
        if found.fit.collinear:
            why = "constant, or collinear with earlier columns, among the labelled rows"
            remarks.append(f"No coefficient for {listed(found.fit.collinear)}: {why}.")
        return remarks + [Caveat(_SEPARATION[str(kind)]) for kind in found.fit.separations]

    def _task_sentence(self) -> str:
        target = self.result.target
        sentence = f"Task: {target.task} of {target.name}"
        if target.inferred:
            sentence += " (inferred; `task` overrides it)"
        if not target.classes:
            return f"{sentence}."
        sizes = zip(target.classes, np.bincount(target.values), strict=True)
        counts = listed([f"{name} ({count:,})" for name, count in sizes])
        whose = target.classes[-1] if len(target.classes) == 2 else "each class"
        return f"{sentence} into {counts}. The coefficients are for the log odds of {whose}."

    def _shift_sentence(self) -> str:
        shift = self.result.shift
        if not shift.detected:
            return f"The two samples look like one distribution (p = {shift.p_value:.2g})."
        sentence = (
            f"The two samples differ (p = {shift.p_value:.2g}){shift.where}. The held-out loss is "
            "measured on labelled rows, so it cannot show a gain on the unlabelled ones."
        )
        if self.result.ratio == "calibrated":
            sentence += ' `ratio="kulsif"` is better suited to a shift.'
        return Caveat(sentence)

    def verdict(self) -> str:
        """Return the verdict, which claims a gain only where the evidence shows one."""
        found = self.result
        sentences = self._gains()
        if not sentences:
            sentences.append("There is no measurable gain from these unlabelled rows.")
        if found.gain and found.data.suspect:
            sentences.append("But check the outlying value first.")
        elif found.gain and not found.prediction_gain:
            sentences.append("The held-out loss does not show better predictions.")
        if found.shift.detected:
            sentences.append(
                "They differ from the labelled rows, so ρ's theory does not apply, and the weights "
                "are correcting a shift."
            )
        elif not found.gain and found.labeled < _FEW_LABELS:
            sentences.append(f"With {found.labeled} labelled rows, only a large gain could show.")
        return " ".join(sentences)

    def _gains(self) -> list[str]:
        found = self.result
        sentences = []
        winner = verdict.better_predictor(found.losses)
        if winner:
            assert winner.difference is not None
            rival_loss = winner.loss - winner.difference
            sentences.append(
                f"The unlabelled rows help prediction: {TRAITS[winner.method].label} has "
                f"{-100 * winner.difference / rival_loss:.2g}% less held-out loss than "
                f"{winner.against}."
            )
        if mean := verdict.sharper_mean(found.fit, found.shift):
            subject = "They also sharpen" if sentences else "The unlabelled rows sharpen"
            worth = _worth(mean, found.labeled)
            sentences.append(f"{subject} the {mean.quantity.name}: they are worth {worth}.")
        if slope := verdict.sharper_coefficient(found.fit, found.shift):
            subject = "They also sharpen" if sentences else "The unlabelled rows sharpen"
            model = family_of(classes=bool(found.target.classes)).name
            sentences.append(
                f"{subject} the {model} model's coefficients: for {slope.quantity.name}, they are "
                f"worth {_worth(slope, found.labeled)}."
            )
        return sentences

    # The figure

    def chart(self) -> Chart:
        found = self.result
        shown = self._lowest()
        at = range(len(shown))
        names = list_axis([_wrapped(one.name) for one in shown], downwards=True)
        is_narrow = (self.display.width or 11) < 8  # too narrow for three abreast

        low, centre, high = np.transpose([(one.rho_low, one.rho, one.rho_high) for one in shown])
        rho = [
            Crossline(1, is_upright=True),
            *with_intervals(at, low, centre, high, Look(DARK, marker="o")),
        ]
        title = "ρ, with 95% intervals"
        if len(found.coefficients) > _SCREEN_ROWS:
            title += f"\n(lowest {_SCREEN_ROWS} coefficients)"
        worth = Bars(at, [one.extra_rows for one in shown], Look(DARK), thickness=0.6)
        panels = [
            Panel(rho, Axis("ρ (1: no gain)", limits=(0, 1.05)), names, title),
            Panel(
                [worth],
                Axis("further labelled rows", limits=(0, None), reaches=[found.labeled / 10]),
                replace(names, shows_numbers=is_narrow),
                "What the unlabelled rows are worth",
            ),
            self._losses_panel(),
        ]
        settings = f"{found.learner} learner, {found.ratio} weights, {found.bags} bags"
        heading = f"n = {found.labeled:,}, N = {found.unlabeled:,}; {escape.plot_label(settings)}"
        height = max(3.9, 1.4 + 0.27 * len(shown))
        if is_narrow:
            return Chart(panels, 1, (11, 2.1 * height), heading)
        return Chart(panels, 3, (11, height), heading)

    def _losses_panel(self) -> Panel:
        paired = [one for one in self.result.losses if one.against]
        marks: list[Mark] = [Crossline(0, is_upright=True)]
        for at, one in enumerate(paired):
            centre, reach = one.difference or 0, margin(one.difference_se or 0)
            marks += with_intervals(
                at, centre - reach, centre, centre + reach, TRAITS[one.method].look("")
            )
        names = [f"{TRAITS[one.method].label}\n− {one.against}" for one in paired]
        x = Axis(f"difference in {self._loss_name}")
        return Panel(
            marks, x, list_axis(names, downwards=True), "Held-out loss, with 95% intervals"
        )
