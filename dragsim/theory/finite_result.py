"""The finite-sample results, beside their theory."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dragsim.io import escape
from dragsim.io.result import Record, Result
from dragsim.io.table import Column, Table, decimals_for, number, with_error
from dragsim.runtime.checks import Floats
from dragsim.theory import panels
from dragsim.theory.agreement import Agreement, agreement
from dragsim.theory.curves import Curves, b_column, shown_rows
from dragsim.theory.exact import exact_curves
from dragsim.theory.experiment import Experiment
from dragsim.theory.methods import FOUR, METHODS
from dragsim.theory.moments import Moments

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SCREEN_ROWS = 6
_VARIANCES = {
    "v1": "V₁: n·Var of least squares (eq. 15)",
    "v2": "V₂: n·Var of DR-SSL (eq. 13)",
    "bag_variance": "n·Var among dragging's bags (eq. 14)",
}


@dataclass(frozen=True)
class Estimate:
    """A simulated value, its standard error, and what the theory says."""

    value: float
    se: float
    theory: float


@dataclass(frozen=True)
class Gap:
    """The largest difference of an observed MSE from its closed form, and where it is."""

    value: float
    se: float
    method: str
    b: float


@dataclass(frozen=True, eq=False, repr=False)
class FiniteResult(Result):
    """One finite-sample run. `dragsim.finite_curves` describes the attributes."""

    observed: Curves
    theory: Curves
    v1: Estimate
    v2: Estimate
    bag_variance: Estimate
    failures: int
    n: int
    unlabeled: int
    reps: int
    design: str
    degree: int
    reference: str
    threshold: str
    seed: int

    @property
    def rho_effective(self) -> float:
        """V₂/V₁ at this n, N and basis."""
        return self.theory.rho

    @property
    def agreement(self) -> Agreement:
        """The gaps between the observed curves and the closed forms, in standard errors."""
        return agreement(self.observed, self.theory)

    @property
    def mse_gap(self) -> Gap:
        """The largest gap in MSE, observed minus theory."""
        gaps = np.array([self.observed[name].mse - self.theory[name].mse for name in self.theory])
        row, at = np.unravel_index(np.abs(gaps).argmax(), gaps.shape)
        name = self.theory.methods[row]
        se = float(self.observed[name].mse_se[at])
        return Gap(float(gaps[row, at]), se, name, float(self.theory.b[at]))

    def _run(self) -> Record:
        names = ("n", "unlabeled", "reps", "design", "degree", "reference", "threshold", "seed")
        return {name: getattr(self, name) for name in names}

    def _records(self) -> list[Record]:
        shared = {"rho": self.observed.rho, **self._run(), "rho_effective": self.rho_effective}
        shared["failures"] = self.failures
        for name in _VARIANCES:
            shared |= {name: getattr(self, name).value, f"{name}_se": getattr(self, name).se}
        rows = self.observed._records() + self.theory._records()
        return [{k: v for k, v in row.items() if k != "draws"} | shared for row in rows]

    def _summary(self) -> Record:
        return {
            "settings": {**asdict(self.observed.setting), **self._run()},
            "rho_effective": self.rho_effective,
            "failures": self.failures,
            **{name: asdict(getattr(self, name)) for name in _VARIANCES},
            "agreement": asdict(self.agreement),
            "mse_gap": asdict(self.mse_gap),
        }

    def _where(self) -> str:
        return f"{self.observed.setting.words()[0]}, n = {self.n:,}, N = {self.unlabeled:,}"

    def _procedure(self) -> str:
        return (
            f"{self.design} design, {', '.join(self.observed.setting.words()[1:])}, degree "
            f"{self.degree}, {self.reference} reference, {self.threshold} threshold; "
            f"{self.reps:,} replications, seed {self.seed}"
        )

    def _tables(self, *, compact: bool) -> list[Table]:
        b, methods = self.theory.b, self.theory.methods
        shown, remark = shown_rows(b, _SCREEN_ROWS if compact else b.size)
        cells = [(at, name) for at in shown for name in methods]
        decimals = decimals_for(max(float(self.theory[name].mse[shown].max()) for name in methods))
        columns = [
            b_column(b[[at for at, _ in cells]]),
            Column("method", [METHODS[name].label for _, name in cells], left=True),
        ]
        for metric, heading in (("bias", "bias"), ("variance", "variance"), ("mse", "MSE")):
            seen = [[part[at] for part in self.observed[m].with_error(metric)] for at, m in cells]
            theory = [number(getattr(self.theory[m], metric)[at], decimals) for at, m in cells]
            columns += [
                Column(
                    "observed", [with_error(value, se, decimals) for value, se in seen], heading
                ),
                Column("theory", theory, heading),
            ]
        estimates = [getattr(self, name) for name in _VARIANCES]
        variances = [
            Column("variance", list(_VARIANCES.values()), left=True),
            Column("observed", [with_error(one.value, one.se, 4) for one in estimates]),
            Column("theory", [number(one.theory, 4) for one in estimates]),
        ]
        return [
            Table(
                f"Finite sample at {self._where()}: {self._procedure()}{remark}", columns, keys=2
            ),
            Table(f"The theory is at the effective ρ = {self.rho_effective:.4g}", variances),
        ]

    def _verdict(self) -> str:
        gaps, gap = self.agreement, self.mse_gap
        if gaps.within_error:
            return (
                f"The curves' gaps are within Monte Carlo error: {gaps.largest:.1f} s.e. at most."
            )
        return (
            f"The curves' gaps exceed Monte Carlo error: up to {gaps.largest:.1f} s.e. "
            f"The largest in MSE is {with_error(gap.value, gap.se)} "
            f"({METHODS[gap.method].label}, b = {gap.b:g})."
        )

    def _notes(self) -> list[str]:
        failures = "Eq. 2 had a solution in every replication."
        if self.failures:
            failures = (
                f"Eq. 2 had no solution in {self.failures:,} of {self.reps:,} replications. "
                "They used uniform weights, and are included."
            )
        return [self._verdict(), failures]

    def _layout(self) -> tuple[int, int, tuple[float, float]]:
        return panels.layout(1)

    def _draw(self, axes: Sequence["Axes"]) -> None:
        title = f"{self._where()}, effective ρ = {self.rho_effective:.3g}"
        panels.draw_row(axes, self.theory, self.observed, title)

    def _decorate(self, figure: "Figure") -> None:
        title = f"{self.design} design, {', '.join(self.observed.setting.words()[1:])}"
        legend = f"Lines: closed forms.  Points: {self.reps:,} replications, ± 2 s.e."
        panels.decorate(figure, f"{escape.plot_label(title)}.  {legend}")


def summarise(
    experiment: Experiment,
    total: Mapping[str, Any],
    b: Floats,
    methods: Sequence[str],
    reps: int,
    seed: int,
) -> FiniteResult:
    """Turn a run's summed chunks into its result."""
    ascending, position = np.unique(b, return_inverse=True)
    limit, sums = experiment.limit, zip(experiment.centres(ascending), total["curves"], strict=True)
    moments = {
        name: Moments.sampled(centres[position], powers[:, position], reps, limit.x)
        for name, (centres, powers) in zip(FOUR, sums, strict=True)
    }
    observed = {name: moments[name] for name in methods}
    terms = Moments.sampled(np.zeros(3), total["variances"], reps, 1.0)
    return FiniteResult(
        observed=Curves("finite", experiment.setting, b, observed, reps, seed),
        theory=exact_curves(**asdict(limit), b=b, methods=methods),
        v1=Estimate(float(terms.variance[0]), float(terms.variance_se[0]), 1.0),
        v2=Estimate(float(terms.variance[1]), float(terms.variance_se[1]), limit.rho),
        bag_variance=Estimate(
            float(terms.bias[2]), float(terms.bias_se[2]), 1 / limit.bag_fraction
        ),
        failures=int(total["failures"]),
        n=experiment.n,
        unlabeled=experiment.unlabeled,
        reps=reps,
        design=experiment.population.name,
        degree=experiment.degree,
        reference=experiment.reference,
        threshold=experiment.threshold,
        seed=seed,
    )


@dataclass(frozen=True, eq=False, repr=False)
class FiniteSweep(Result):
    """Finite-sample runs, with a convergence table if there are several.

    Attributes
    ----------
    runs : tuple
        The results, as `dragsim.finite_curves` gives them.
    """

    runs: tuple[FiniteResult, ...]

    def _records(self) -> list[Record]:
        return [row for run in self.runs for row in run._records()]

    def _summary(self) -> Record:
        return {"runs": [run._summary() for run in self.runs]}

    def _tables(self, *, compact: bool) -> list[Table]:
        if len(self.runs) == 1:
            return self.runs[0]._tables(compact=compact)
        each = [] if compact else [t for run in self.runs for t in run._tables(compact=False)]
        return [self._convergence(), *each]

    def _convergence(self) -> Table:
        runs, title = self.runs, "Convergence"
        keys = [
            Column("n", [f"{run.n:,}" for run in runs]),
            Column("N", [f"{run.unlabeled:,}" for run in runs]),
        ]
        if len({run.observed.setting for run in runs}) == 1:
            title += f" at {runs[0].observed.setting.words()[0]}"
        else:
            keys.insert(0, Column("c", [f"{run.observed.c:g}" for run in runs]))
            keys.insert(0, Column("ρ", [f"{run.observed.rho:g}" for run in runs]))
        estimates = {"V₁": "v1", "V₂": "v2", "among bags": "bag_variance", "MSE gap": "mse_gap"}
        columns = [Column("eff. ρ", [number(run.rho_effective) for run in runs])]
        for header, name in estimates.items():
            found = [getattr(run, name) for run in runs]
            columns.append(Column(header, [with_error(one.value, one.se) for one in found]))
        return Table(f"{title}: {runs[0]._procedure()}", keys + columns, keys=len(keys))

    def _notes(self) -> list[str]:
        if len(self.runs) == 1:
            return self.runs[0]._notes()
        key = (
            f"In theory V₁ is 1, V₂ is the effective ρ, and the variance among dragging's bags is "
            f"{self.runs[0].bag_variance.theory:.3g}. The MSE gap is the largest observed minus "
            "theory, over the methods and b."
        )
        return [key] + [
            f"At {run._where()}: {' '.join(run._notes()[: 2 if run.failures else 1])}"
            for run in self.runs
        ]

    def _layout(self) -> tuple[int, int, tuple[float, float]]:
        return panels.layout(len(self.runs))

    def _draw(self, axes: Sequence["Axes"]) -> None:
        for row, run in enumerate(self.runs):
            run._draw(axes[3 * row : 3 * row + 3])

    def _decorate(self, figure: "Figure") -> None:
        self.runs[0]._decorate(figure)
