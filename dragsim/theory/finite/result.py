"""The finite-sample results, beside their theory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.methods import MethodLike
from dragsim.report.by_method import ByMethod, BySetting
from dragsim.report.difference import Difference
from dragsim.runtime.errors import InputValueError
from dragsim.theory.finite.chunks import Totals
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.exact import compute
from dragsim.theory.limit.moments import Moments
from dragsim.theory.limit.montecarlo.agreement import Agreement, agreement


@dataclass(frozen=True)
class Simulated:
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
class FiniteResult(ByMethod[Moments]):
    """One finite-sample run, which also records the settings of `finite_curves`.

    ``result[name]`` holds a method's observed `Moments`.

    Attributes
    ----------
    observed, theory : Curves
        The theory is at ``rho_effective``.
    v1, v2, bag_variance
        n times the variance of the plain fit (eq. 15), of the weighted fit (eq. 13), and among
        dragging's bags (eq. 14). Each has ``value``, ``se`` and ``theory``.
    reps : int
        The replications that were run.
    failures, bag_failures : int
        The replications, and the bags of dragging-refit, in which eq. 2 had no solution.
    capped : int
        For subagging: the replications in which some weight asked for a chance above 1.
    agreement
        The gaps from the theory, with ``widest``, ``within_error`` and ``could_miss``.

    Examples
    --------
    >>> import dragsim
    >>> result = dragsim.finite_curves(0.5, reps=100, rng=0)
    >>> result.v1.theory, round(result.v2.theory, 2)
    (1.0, 0.55)
    """

    view_name = "dragsim.theory.finite.views.run:FiniteView"

    observed: Curves
    theory: Curves
    v1: Simulated
    v2: Simulated
    bag_variance: Simulated
    failures: int
    bag_failures: int
    capped: int
    n: int
    unlabeled: int
    reps: int
    target_se: float | None
    design: str
    is_symmetric: bool
    degree: int
    reference: str
    threshold: str
    seed: int
    _paired_se: Mapping[frozenset[str], Floats] | None

    def _entries(self) -> Mapping[str, Moments]:
        return {name: self.observed[name] for name in self.observed}

    def difference(
        self, method: MethodLike = "dragging", over: MethodLike = "bagging"
    ) -> Difference:
        """Return MSE(method) − MSE(over) at each b, as ``value``, with its standard error ``se``.

        Both methods see the same data sets, so ``se`` is that of the mean of the paired
        differences of their squared errors, and is often far below either MSE's own. A store of
        format 1 lacks those sums: ``paired`` is then False, and ``se`` is the sum of the two MSEs'
        standard errors, which the paired one cannot exceed.

        Parameters
        ----------
        method, over : str or Method
            The two methods.

        Examples
        --------
        >>> import dragsim
        >>> result = dragsim.finite_curves(0.5, b=2, reps=1000, rng=0)
        >>> gap = result.difference("dragging", "bagging")
        >>> bool(gap.value[0] + 3 * gap.se[0] < 0)
        True
        """
        method, over = self._compared("method", method), self._compared("over", over)
        ours, theirs = self[method], self[over]
        if method == over:
            raise InputValueError("over", f"over must be another method than {method}")
        value = frozen(ours.mse - theirs.mse)
        if self._paired_se is None:
            return Difference(value, frozen(ours.mse_se + theirs.mse_se), paired=False)
        return Difference(value, frozen(self._paired_se[frozenset((method, over))]), paired=True)

    @property
    def largest_se(self) -> float:
        """The largest standard error of an MSE, which `target_se` bounds."""
        return max(float(self.observed[name].mse_se.max()) for name in self.observed)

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
class FiniteSweep(BySetting[Moments]):
    """Finite-sample runs, which print as a convergence table if there are several.

    ``sweep[name, rho, c, n, unlabeled]`` holds a method's observed `Moments`. For a single run,
    ``sweep[name]`` does.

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

    view_name = "dragsim.theory.finite.views.sweep:FiniteSweepView"

    runs: tuple[FiniteResult, ...]

    def _by_setting(self) -> Mapping[tuple[float, ...], FiniteResult]:
        return {(one.observed.rho, one.observed.c, one.n, one.unlabeled): one for one in self.runs}


def summarise(totals: Totals, b: Floats, seed: int) -> FiniteResult:
    """Turn a run's totals into its result, at the values of b in the user's order."""
    experiment = totals.experiment
    procedure = experiment.procedure
    limit = experiment.limit
    position = np.unique(b, return_inverse=True)[1]
    observed = {name: totals.moments(name, position) for name in limit.traits}
    terms = totals.variance_terms()
    among_bags = replace(limit, methods=()).law("dragging").tau
    paired = totals.paired_errors()
    return FiniteResult(
        observed=Curves("finite", experiment.setting, b, observed, totals.reps, seed),
        theory=compute(limit, b),
        v1=Simulated(float(terms.variance[0]), float(terms.variance_se[0]), theory=1.0),
        v2=Simulated(float(terms.variance[1]), float(terms.variance_se[1]), theory=limit.rho),
        bag_variance=Simulated(float(terms.bias[2]), float(terms.bias_se[2]), theory=among_bags),
        failures=totals.counts["failures"],
        bag_failures=totals.counts["bag_failures"],
        capped=totals.counts["capped"],
        n=experiment.n,
        unlabeled=experiment.unlabeled,
        reps=totals.reps,
        target_se=procedure.target_se,
        design=procedure.population.name,
        is_symmetric=procedure.population.is_symmetric,
        degree=procedure.degree,
        reference=procedure.reference,
        threshold=procedure.threshold,
        seed=seed,
        _paired_se=None if paired is None else {pair: se[position] for pair, se in paired.items()},
    )
