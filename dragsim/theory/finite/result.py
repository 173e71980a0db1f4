"""The finite-sample results, beside their theory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.methods import FOUR
from dragsim.report.result import Result
from dragsim.theory.finite.experiment import Experiment
from dragsim.theory.finite.replication import centres
from dragsim.theory.limit.agreement import Agreement, agreement
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.exact import compute
from dragsim.theory.limit.moments import sample_moments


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
    """One finite-sample run, which also records the settings of `finite_curves`.

    Attributes
    ----------
    observed, theory : Curves
        The theory is at ``rho_effective``.
    v1, v2, bag_variance
        n times the variance of the plain fit (eq. 15), of the weighted fit (eq. 13), and among
        dragging's bags (eq. 14). Each has ``value``, ``se`` and ``theory``.
    failures : int
        The replications in which eq. 2 had no solution.
    agreement
        The gaps from the theory, with ``largest`` and ``within_error``.

    Examples
    --------
    >>> import dragsim
    >>> result = dragsim.finite_curves(0.5, reps=100, rng=0)
    >>> result.v1.theory, round(result.v2.theory, 2)
    (1.0, 0.55)
    """

    view_name = "dragsim.theory.finite.view:FiniteView"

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


@dataclass(frozen=True, eq=False, repr=False)
class FiniteSweep(Result):
    """Finite-sample runs, which print as a convergence table if there are several.

    Attributes
    ----------
    runs : tuple of FiniteResult
        What `finite_curves` gives for each setting, with the same seed.

    Examples
    --------
    >>> import dragsim
    >>> [run.observed.rho for run in dragsim.sweep_finite([0.3, 0.8], reps=10, rng=0).runs]
    [0.3, 0.8]
    """

    view_name = "dragsim.theory.finite.view:FiniteSweepView"

    runs: tuple[FiniteResult, ...]


def summarise(
    experiment: Experiment, total: Mapping[str, Any], b: Floats, methods: Sequence[str], seed: int
) -> FiniteResult:
    """Turn a run's summed chunks into its result."""
    procedure = experiment.procedure
    limit = experiment.limit
    ascending, position = np.unique(b, return_inverse=True)
    moments = {
        name: sample_moments(centre[position], sums[:, position], procedure.reps, limit.x)
        for name, centre, sums in zip(
            FOUR, centres(experiment, ascending), total["curves"], strict=True
        )
    }
    observed = {name: moments[name] for name in methods}
    terms = sample_moments(np.zeros(3), total["variances"], procedure.reps, x=1.0)
    return FiniteResult(
        observed=Curves("finite", experiment.setting, b, observed, procedure.reps, seed),
        theory=compute(limit, b, methods),
        v1=Estimate(float(terms.variance[0]), float(terms.variance_se[0]), theory=1.0),
        v2=Estimate(float(terms.variance[1]), float(terms.variance_se[1]), theory=limit.rho),
        bag_variance=Estimate(
            float(terms.bias[2]), float(terms.bias_se[2]), theory=1 / limit.bag_fraction
        ),
        failures=int(total["failures"]),
        n=experiment.n,
        unlabeled=experiment.unlabeled,
        reps=procedure.reps,
        design=procedure.population.name,
        degree=procedure.degree,
        reference=procedure.reference,
        threshold=procedure.threshold,
        seed=seed,
    )
