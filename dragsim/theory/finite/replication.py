"""The real procedure of the paper's sections 4.1 and 4.3, on simulated data.

An estimate's error does not depend on β. So the data are drawn with β = 0, and one data set and
its bags serve every b.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.methods import FOUR, METHODS
from dragsim.runtime.seeds import stream
from dragsim.runtime.threads import checkpoint, stop_flag
from dragsim.theory.finite.experiment import Experiment
from dragsim.theory.limit.montecarlo import median_errors

# These two fix which random numbers a replication gets, so stores depend on them.
_CHUNK_WORK = 2**26  # about a fifth of a second
_BATCH_VALUES = 2**17


@dataclass(frozen=True)
class Fits:
    """Some replications: √n·(estimate − β) by method, with one column or one for each bag."""

    errors: dict[str, Floats]
    threshold_scale: Floats  # √V₁, true or estimated
    failures: int


def load_kernels() -> None:
    """Compile or load the kernels in the calling thread."""
    from dragsim.theory.finite import bag_kernel, ratio_kernel
    from dragsim.theory.limit import kernels

    ratio_kernel.solve_weights()
    bag_kernel.refit_bags()
    kernels.bagged_sums()
    kernels.smoothed_centres()


def fit(
    experiment: Experiment, x: Floats, y: Floats, unlabeled: Floats, rng: np.random.Generator
) -> Fits:
    """Run the four methods on each row of data, up to the threshold."""
    from dragsim.theory.finite import bag_kernel, ratio_kernel

    procedure = experiment.procedure
    reps = len(x)

    # Eq. 2: the weights that match the reference sample.
    reference = np.hstack([x, unlabeled]) if procedure.reference == "pooled" else unlabeled
    weights = np.empty_like(x)
    failed = np.empty(reps, dtype=np.bool_)
    ratio_kernel.solve_weights()(x, reference, procedure.degree, weights, failed, stop_flag())

    # Eq. 4: β̂ = Σxy/Σx². Eq. 6: β̃ = Σw·xy/Σw·x².
    xy = x * y
    xx = x * x
    plain = xy.sum(axis=1, keepdims=True) / xx.sum(axis=1, keepdims=True)
    weighted = (weights * xy).sum(axis=1, keepdims=True) / (weights * xx).sum(axis=1, keepdims=True)

    # Eq. 12: the plain fit again in each bag, drawn uniformly or by the weights.
    bagged = np.empty((reps, procedure.bags))
    dragged = np.empty((reps, procedure.bags))
    bag_kernel.refit_bags()(rng, xy, xx, weights, experiment.bag_size, bagged, dragged, stop_flag())
    checkpoint()

    scale = np.ones(reps)
    if procedure.threshold == "sandwich":  # eq. 15: √V₁ = √E[u²]/E[x²], with u = x·(y − β̂x)
        scale = np.sqrt(np.mean((xy - plain * xx) ** 2, axis=1)) / xx.mean(axis=1)

    estimates = {"base": plain, "bagging": bagged, "dr-ssl": weighted, "dragging": dragged}
    errors = {name: math.sqrt(experiment.n) * values for name, values in estimates.items()}
    return Fits(errors, scale, int(failed.sum()))


def centres(experiment: Experiment, b: Floats) -> list[Floats]:
    """Return, for each of the four methods, the errors about which sums are taken."""
    return [median_errors(experiment.limit.law(name), b) for name in FOUR]


@dataclass(frozen=True)
class Chunk:
    """A unit of work: `reps` replications from one random stream."""

    experiment: Experiment
    b: Floats  # ascending
    seed: int
    run: int  # the experiment's place in its sweep
    index: int
    reps: int

    @property
    def key(self) -> str:
        """The unit's name in a store."""
        return f"run{self.run}-chunk{self.index}-reps{self.reps}"

    def __call__(self) -> dict[str, Any]:
        """Return sums of powers 1 to 4, of the curves' errors and of the three variances' terms."""
        from dragsim.theory.limit import kernels

        limit = self.experiment.limit
        all_centres = centres(self.experiment, self.b)
        curves = np.zeros((len(FOUR), 4, self.b.size))
        variances = np.zeros((4, 3))
        failures = 0
        for fits in self._batches():
            for name, centre, sums in zip(FOUR, all_centres, curves, strict=True):
                errors = np.sort(fits.errors[name]) if METHODS[name].bagged else fits.errors[name]
                thresholds = limit.law(name).c * fits.threshold_scale
                kernels.bagged_sums()(errors, self.b, thresholds, centre, sums)
            # V₁ and V₂ are the variances of the first two terms, and eq. 14 the mean of the third.
            terms = np.hstack([fits.errors["base"], fits.errors["dr-ssl"], _among_bags(fits)])
            variances += [np.sum(terms**power, axis=0) for power in range(1, 5)]
            failures += fits.failures
        return {"curves": curves.tolist(), "variances": variances.tolist(), "failures": failures}

    def _batches(self) -> Iterator[Fits]:
        """Draw and fit the replications, as many at a time as fit in the processor's cache."""
        experiment = self.experiment
        population = experiment.procedure.population
        rng = stream(self.seed, self.index)
        values_each = experiment.n + experiment.unlabeled + experiment.procedure.bags
        batch = max(1, _BATCH_VALUES // values_each)
        for start in range(0, self.reps, batch):
            reps = min(batch, self.reps - start)
            x = population.draw_x(rng, (reps, experiment.n))
            y = population.residuals(rng, x, experiment.setting.rho)
            unlabeled = population.draw_x(rng, (reps, experiment.unlabeled))
            yield fit(experiment, x, y, unlabeled, rng)


def _among_bags(fits: Fits) -> Floats:
    """Return eq. 14's variance in each replication. A lone bag is measured from β̃."""
    bags = fits.errors["dragging"]
    if bags.shape[1] == 1:
        return (bags - fits.errors["dr-ssl"]) ** 2
    return np.asarray(bags.var(axis=1, ddof=1, keepdims=True))


def chunks(experiments: Sequence[Experiment], b: Floats, seed: int) -> Iterator[Chunk]:
    """Split every experiment's replications into units of work."""
    for run, experiment in enumerate(experiments):
        reps = experiment.procedure.reps
        size = max(1, _CHUNK_WORK // experiment.work(b.size))
        for index, start in enumerate(range(0, reps, size)):
            yield Chunk(experiment, b, seed, run, index, min(size, reps - start))
