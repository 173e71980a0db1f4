"""An assessment's tables and figure."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING

from dragsim.io import escape
from dragsim.io.result import Record, Result
from dragsim.io.table import Column, Table, decimals_for, p_value, with_error
from dragsim.learn.assessing.data import Data
from dragsim.learn.assessing.folds import FOLDS, Loss, margin
from dragsim.learn.assessing.rho import Coefficient
from dragsim.learn.assessing.shift import Shift
from dragsim.learn.assessing.verdict import most_promising
from dragsim.theory import panels
from dragsim.theory.exact import exact_curves
from dragsim.theory.methods import METHODS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SCREEN_ROWS = 15


def _shortened(name: str, most: int = 22) -> str:
    return name if len(name) <= most else f"{name[: most - 11]}…{name[-10:]}"


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Result):
    """The result of `dragsim.learn.assess`, which describes the attributes."""

    verdict: str
    prediction_gain: bool
    coefficient_gain: bool
    code: str | None
    coefficients: tuple[Coefficient, ...]
    losses: tuple[Loss, ...]
    shift: Shift
    data: Data
    remarks: tuple[str, ...]
    task: str
    learner: str
    ratio: str
    bags: int
    seed: int

    @property
    def gain(self) -> bool:
        """Whether the verdict claims a gain of either kind."""
        return self.prediction_gain or self.coefficient_gain

    @property
    def labeled(self) -> int:
        """The number of labelled rows, n."""
        return len(self.data.X)

    @property
    def unlabeled(self) -> int:
        """The number of unlabelled rows, N."""
        return len(self.data.X_unlabeled)

    @property
    def _loss_name(self) -> str:
        return "error rate" if self.task == "classification" else "squared error"

    def _records(self) -> list[Record]:
        blank = dict.fromkeys(field.name for kind in (Coefficient, Loss) for field in fields(kind))
        rows = [{"kind": "coefficient", **blank, **asdict(one)} for one in self.coefficients]
        return rows + [{"kind": "loss", **blank, **asdict(one)} for one in self.losses]

    def _summary(self) -> Record:
        names = (
            "labeled",
            "unlabeled",
            "task",
            "verdict",
            "gain",
            "prediction_gain",
            "coefficient_gain",
            "code",
        )
        return {
            "settings": {
                name: getattr(self, name) for name in ("learner", "ratio", "bags", "seed")
            },
            **{name: getattr(self, name) for name in names},
            "columns": list(self.data.X.columns),
            "coefficients": [asdict(one) for one in self.coefficients],
            "losses": [asdict(one) for one in self.losses],
            "shift": asdict(self.shift),
        }

    def _lowest(self) -> list[Coefficient]:
        """Return a screenful of coefficients, those with the lowest ρ, in their own order."""
        lowest = sorted(self.coefficients, key=lambda one: one.rho)[:_SCREEN_ROWS]
        return [one for one in self.coefficients if one in lowest]

    def _tables(self, *, compact: bool) -> list[Table]:
        decimals = decimals_for(self.losses[0].loss)
        losses = Table(
            f"Held-out {self._loss_name}, ± s.e.: {self.learner} learner, "
            f"{self.ratio} weights, {FOLDS} folds",
            [
                Column("method", [METHODS[one.method].label for one in self.losses], left=True),
                Column("loss", [with_error(one.loss, one.se, decimals) for one in self.losses]),
                Column("against", [one.against or "-" for one in self.losses], left=True),
                Column(
                    "difference",
                    [
                        with_error(one.difference, one.difference_se, decimals + 1)
                        for one in self.losses
                    ],
                ),
                Column("p (lower)", [p_value(one.p_value) for one in self.losses]),
            ],
        )
        shown = self._lowest() if compact else self.coefficients
        if not shown:
            return [losses]
        title = "Share ρ of each coefficient's variance that unlabelled rows cannot remove"
        if len(shown) < len(self.coefficients):
            title += f" (the lowest {len(shown)} of {len(self.coefficients)})"
        columns = [
            Column(
                "coefficient", [_shortened(c.name) if compact else c.name for c in shown], left=True
            ),
            Column("plain fit", [f"{c.estimate:.4g}" for c in shown]),
            Column("ρ", [f"{c.rho:.2f}" for c in shown]),
            Column("95% interval", [f"{c.rho_low:.2f} to {c.rho_high:.2f}" for c in shown]),
            Column("effective ρ", [f"{c.rho_effective:.2f}" for c in shown]),
            Column("extra rows", [f"{c.extra_rows:,.0f}" for c in shown]),
        ]
        return [Table(title, columns), losses]

    def _notes(self) -> list[str]:
        shift = f"The two samples look like one distribution (p = {self.shift.p_value:.2g})."
        if self.shift.detected:
            where = f", most of all in {self.shift.column}" if self.shift.column else ""
            shift = (
                f"The two samples differ (p = {self.shift.p_value:.2g}){where}. The held-out loss "
                "is measured on labelled rows, so it cannot show a gain on the unlabelled ones."
            ) + " --ratio kulsif is better suited to a shift." * (self.ratio == "calibrated")
        same = all(one.difference_se == 0 for one in self.losses if METHODS[one.method].v == "rho")
        idle = ["The weights changed no held-out loss."] * same
        return [*self.data.notes, *self.remarks, *idle, shift, f"Verdict: {self.verdict}"]

    def _code(self) -> str | None:
        return self.code

    def _layout(self) -> tuple[int, int, tuple[float, float]]:
        return 1, 3, (10, 3.9)

    def _draw(self, axes: Sequence["Axes"]) -> None:
        self._draw_rho(axes[0])
        self._draw_losses(axes[1])
        best = most_promising(self.coefficients)
        rho = best.rho_effective if best else 1.0
        panels.draw_panel(axes[2], "mse", exact_curves(rho), None)
        whose = f"for {escape.plot_label(_shortened(best.name))}" if best else "as ρ is unknown"
        if best and rho > 0.995:
            whose = "where the weights change nothing"
        axes[2].set_title(f"Figure 1 at effective ρ = {rho:.2f},\n{whose}")

    def _draw_rho(self, ax: "Axes") -> None:
        shown = self._lowest()
        at = range(len(shown))
        ax.axvline(1, color="0.6", linewidth=0.8)
        ax.hlines(at, [c.rho_low for c in shown], [c.rho_high for c in shown], color="#332288")
        ax.plot([c.rho for c in shown], at, "o", color="#332288")
        ax.set_yticks(at, [escape.plot_label(_shortened(c.name)) for c in shown])
        title = "ρ, with 95% intervals" if shown else "ρ cannot be estimated"
        title += f"\n(lowest {len(shown)})" * (len(shown) < len(self.coefficients))
        ax.set(
            xlim=(0, 1.05),
            ylim=(max(len(shown), 1) - 0.5, -0.5),
            xlabel="ρ (1: no gain)",
            title=title,
        )

    def _draw_losses(self, ax: "Axes") -> None:
        paired = [one for one in self.losses if one.against]
        ax.axvline(0, color="0.6", linewidth=0.8)
        for at, one in enumerate(paired):
            method, bar = METHODS[one.method], margin(one.difference_se or 0)
            ax.errorbar(
                one.difference or 0,
                at,
                xerr=bar,
                marker=method.marker,
                markersize=5,
                color=method.colour,
            )
        ax.set_yticks(
            range(len(paired)), [f"{METHODS[one.method].label}\n− {one.against}" for one in paired]
        )
        ax.locator_params(axis="x", nbins=4)
        ax.set(ylim=(len(paired) - 0.5, -0.5), xlabel=f"difference in {self._loss_name}")
        ax.set_title("Held-out loss, with 95% intervals")

    def _decorate(self, figure: "Figure") -> None:
        figure.legend(
            *figure.axes[2].get_legend_handles_labels(), loc="outside lower right", ncols=4
        )
        settings = f"{self.learner} learner, {self.ratio} weights, {self.bags} bags"
        figure.suptitle(
            f"n = {self.labeled:,}, N = {self.unlabeled:,}; {escape.plot_label(settings)}"
        )
