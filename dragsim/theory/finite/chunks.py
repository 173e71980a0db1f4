"""A run's units of work, the sums that each returns, and their totals."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.theory.finite.experiment import Experiment
from dragsim.theory.finite.identity import methods_suffix
from dragsim.theory.finite.replication import Fits, replications
from dragsim.theory.limit.moments import Moments, sample_moments
from dragsim.theory.limit.montecarlo import errors

_CHUNK_WORK = 2**26  # it fixes which random numbers a replication gets, so stores depend on it
COUNTS = ("failures", "bag_failures", "capped")


def load_kernels(experiment: Experiment) -> None:
    """Compile or load the kernels in the calling thread."""
    from dragsim.resampling import bag_kernel
    from dragsim.theory.finite import ratio_kernel
    from dragsim.theory.limit.montecarlo import kernels

    ratio_kernel.solve_weights()
    for plan in {experiment.plan, *experiment.plans.values()}:
        (bag_kernel.refit_bags if plan.replace else bag_kernel.subsample_rows)()
    if experiment.refitted_plans:
        ratio_kernel.fill_jacobi()
        ratio_kernel.refitted_slopes()
    kernels.bag_errors()
    kernels.add_powers()


def _centres(experiment: Experiment, b: Floats) -> Floats:
    """Return the errors about which sums are taken: methods × values of b."""
    return np.array([errors.central_errors(law, b) for law in experiment.laws])


def _pairs(experiment: Experiment) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(len(experiment.methods)), 2))


@dataclass(frozen=True)
class Chunk:
    """A unit of work: `reps` replications from one random stream."""

    experiment: Experiment
    b: Floats  # ascending
    seed: int
    run: int  # the experiment's place in its sweep
    index: int
    reps: int
    suffix: str  # for the methods beyond the paper's four

    @property
    def key(self) -> str:
        """The unit's name in a store."""
        return f"run{self.run}-chunk{self.index}-reps{self.reps}{self.suffix}"

    def __call__(self) -> dict[str, Any]:
        """Return the sums over the replications, and the counts of what went wrong.

        ``curves`` has the powers 1 to 4 of each method's error − centre. ``pairs`` has, for each
        two methods, the square of the difference of their error² − centre². ``variances`` has the
        powers of β̂'s and β̃'s errors, and of the variance among dragging's bags.
        """
        from dragsim.theory.limit.montecarlo import kernels

        centres = _centres(self.experiment, self.b)
        first, second = np.transpose(_pairs(self.experiment))
        curves = np.zeros((len(centres), 4, self.b.size))
        pairs = np.zeros((first.size, self.b.size))
        variances = np.zeros((4, 3))
        counts = dict.fromkeys(COUNTS, 0)
        for fits in replications(self.experiment, self.reps, self.seed, self.index):
            for found in self._errors(fits):
                for one, centre, sums in zip(found, centres, curves, strict=True):
                    kernels.add_powers()(one, centre, sums)
                losses = (found - centres[:, None]) * (found + centres[:, None])
                pairs += np.sum((losses[first] - losses[second]) ** 2, axis=1)
            terms = np.hstack([fits.plain, fits.weighted, fits.among_bags()])
            kernels.add_powers()(terms, np.zeros(3), variances)
            counts = {name: counts[name] + fits.counts[name] for name in COUNTS}
        arrays = {"curves": curves, "pairs": pairs, "variances": variances}
        return {name: values.tolist() for name, values in arrays.items()} | counts

    def _errors(self, fits: Fits) -> Iterator[Floats]:
        """Yield the predictors' errors, a few replications at a time: methods × those × b."""
        estimates = [np.sort(fits.errors[name]) for name in self.experiment.methods]
        step = max(1, errors.BLOCK // self.b.size)
        for start in range(0, len(fits.threshold_scale), step):
            rows = slice(start, start + step)
            scale = fits.threshold_scale[rows]
            each = zip(self.experiment.laws, estimates, strict=True)
            yield np.array([errors.bag_errors(law, one[rows], self.b, scale) for law, one in each])


def chunks(
    experiment: Experiment,
    b: Floats,
    seed: int,
    run: int,
    *,
    start: int = 0,
    at_least: int | None = None,
) -> Iterator[Chunk]:
    """Split the replications from `start` on into units: all, or enough to reach `at_least`."""
    reps = experiment.procedure.reps
    size = max(1, _CHUNK_WORK // experiment.work(b.size))
    suffix = methods_suffix(experiment, b)
    for first in range(start, min(reps, at_least or reps), size):
        yield Chunk(experiment, b, seed, run, first // size, min(size, reps - first), suffix)


class Totals:
    """The sums of an experiment's chunks so far, at ascending values of b."""

    def __init__(self, experiment: Experiment, b: Floats) -> None:
        self.experiment = experiment
        self.reps = 0
        self.counts = dict.fromkeys(COUNTS, 0)
        self._centres = _centres(experiment, b)
        self._curves = np.zeros((len(experiment.methods), 4, b.size))
        self._variances = np.zeros((4, 3))
        self._pairs: Floats | None = np.zeros((len(_pairs(experiment)), b.size))

    def add(self, chunk: Chunk, sums: Mapping[str, Any]) -> None:
        """Count one more chunk. One of format 1 has no pairs, and only the first of the counts."""
        self.reps += chunk.reps
        self.counts = {name: self.counts[name] + sums.get(name, 0) for name in COUNTS}
        self._curves += sums["curves"]
        self._variances += sums["variances"]
        if self._pairs is not None:
            self._pairs = self._pairs + sums["pairs"] if "pairs" in sums else None

    def moments(self, method: str, position: Indices | slice = slice(None)) -> Moments:
        """Return a method's moments, at some positions among the values of b."""
        index = self.experiment.methods.index(method)
        centres = self._centres[index, position]
        sums = self._curves[index][:, position]
        return sample_moments(centres, sums, self.reps, self.experiment.setting.x)

    def variance_terms(self) -> Moments:
        """Return the moments of β̂'s and β̃'s errors, and of the variance among dragging's bags."""
        return sample_moments(np.zeros(3), self._variances, self.reps, x=1.0)

    def paired_errors(self) -> dict[frozenset[str], Floats] | None:
        """Return the standard error of each two methods' difference in MSE, if it is known."""
        if self._pairs is None:
            return None
        names = self.experiment.methods
        # With d = error − centre, error² − centre² is d² + 2·centre·d.
        losses = (self._curves[:, 1] + 2 * self._centres * self._curves[:, 0]) / self.reps
        found = {}
        for (i, j), squares in zip(_pairs(self.experiment), self._pairs, strict=True):
            variance = np.maximum(squares / self.reps - (losses[i] - losses[j]) ** 2, 0)
            se = self.experiment.setting.x**2 * np.sqrt(variance / (self.reps - 1))
            found[frozenset((names[i], names[j]))] = se
        return found
