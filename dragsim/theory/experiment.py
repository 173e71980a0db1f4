"""The real procedure of the paper's sections 4.1 and 4.3, on simulated data.

An estimate's error does not depend on β. So the data are drawn with β = 0, and one data set and
its bags serve every b.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.runtime.checks import Floats
from dragsim.runtime.seeds import stream
from dragsim.runtime.threads import checkpoint, stop_flag
from dragsim.theory.designs import Population
from dragsim.theory.methods import FOUR, METHODS
from dragsim.theory.montecarlo import median_errors
from dragsim.theory.setting import Setting

REFERENCES = ("unlabeled", "pooled")
THRESHOLDS = ("oracle", "sandwich")
# These two fix which random numbers a replication gets, so stores depend on them.
_CHUNK_WORK = 2**26
_BATCH_VALUES = 2**17


def effective_rho(explained: float, n: int, unlabeled: int, reference: str) -> float:
    """Return V₂/V₁ at finite N, if the basis can fit the share `explained` of V₁.

    Eq. 7 is the case N ≫ n. The unlabelled rows' own noise cancels the gain at N = n, unless the
    reference sample is pooled with the labelled rows.
    """
    gain = 1 - n / unlabeled if reference == "unlabeled" else unlabeled / (unlabeled + n)
    return 1 - gain * explained


@dataclass(frozen=True)
class Experiment:
    """Checked settings of one finite-sample run."""

    setting: Setting
    n: int
    unlabeled: int
    population: Population
    degree: int
    reference: str
    threshold: str

    @property
    def bags(self) -> int:
        """The number of bags, M."""
        assert self.setting.bags is not None
        return self.setting.bags

    @property
    def bag_size(self) -> int:
        """The rows in a bag, N′."""
        return round(self.setting.bag_fraction * self.n)

    @property
    def limit(self) -> Setting:
        """The setting of the closed forms that this run should approach."""
        explained = (1 - self.setting.rho) * self.population.in_span
        rho = effective_rho(explained, self.n, self.unlabeled, self.reference)
        return Setting(rho, self.setting.c, self.setting.x, self.bags, self.bag_size / self.n)

    def work(self, points: int) -> int:
        """Return one replication's cost, in units of about two nanoseconds."""
        return self.bags * (self.bag_size + 20) + 25 * (self.n + self.unlabeled) + 10 * points

    def chunk_size(self, points: int) -> int:
        """Return the replications in a unit of work, which takes about a fifth of a second."""
        return max(1, _CHUNK_WORK // self.work(points))

    def centres(self, b: Floats) -> list[Floats]:
        """Return, for each of the four methods, the errors about which sums are taken."""
        return [median_errors(self.limit.law(name), b) for name in FOUR]


@dataclass(frozen=True)
class Fits:
    """Some replications: √n·(estimate − β) by method, with one column or one for each bag."""

    errors: dict[str, Floats]
    threshold_scale: Floats  # √V₁, true or estimated
    failures: int


def load_kernels() -> None:
    """Compile or load the kernels in the calling thread."""
    from dragsim.theory import bag_kernel, limit_kernels, ratio_kernel

    ratio_kernel.solve_weights()
    bag_kernel.refit_bags()
    limit_kernels.bagged_sums()


def fit(
    experiment: Experiment, x: Floats, y: Floats, unlabeled: Floats, rng: np.random.Generator
) -> Fits:
    """Run the four methods on each row of data, up to the threshold."""
    from dragsim.theory import bag_kernel, ratio_kernel

    reference = np.hstack([x, unlabeled]) if experiment.reference == "pooled" else unlabeled
    weights, failed = np.empty_like(x), np.empty(len(x), dtype=np.bool_)
    ratio_kernel.solve_weights()(x, reference, experiment.degree, weights, failed, stop_flag())

    xy, xx = x * y, x * x
    bagged, dragged = np.empty((2, len(x), experiment.bags))
    bag_kernel.refit_bags()(rng, xy, xx, weights, experiment.bag_size, bagged, dragged, stop_flag())
    checkpoint()

    plain = xy.sum(axis=1, keepdims=True) / xx.sum(axis=1, keepdims=True)  # eq. 4
    weighted = ((weights * xy).sum(axis=1) / (weights * xx).sum(axis=1))[:, None]  # eq. 6
    scale = np.ones(len(x))
    if experiment.threshold == "sandwich":  # eq. 15
        scale = np.sqrt(np.mean((xy - plain * xx) ** 2, axis=1)) / xx.mean(axis=1)
    fits = zip(FOUR, (plain, bagged, weighted, dragged), strict=True)
    errors = {name: math.sqrt(experiment.n) * values for name, values in fits}
    return Fits(errors, scale, int(failed.sum()))


@dataclass(frozen=True)
class Chunk:
    """A unit of work: `reps` replications from one random stream."""

    experiment: Experiment
    b: Floats  # ascending
    seed: int
    run: int
    index: int
    reps: int

    @property
    def key(self) -> str:
        """The unit's name in a store."""
        return f"run{self.run}-chunk{self.index}-reps{self.reps}"

    def __call__(self) -> dict[str, Any]:
        """Return sums of powers 1 to 4, of the curves' errors and of the three variances' terms."""
        from dragsim.theory import limit_kernels

        experiment, rng = self.experiment, stream(self.seed, self.index)
        population, n, limit = experiment.population, experiment.n, experiment.limit
        centres = experiment.centres(self.b)
        curves, variances, failures = np.zeros((4, 4, self.b.size)), np.zeros((4, 3)), 0
        batch = max(1, _BATCH_VALUES // (n + experiment.unlabeled + experiment.bags))
        for start in range(0, self.reps, batch):
            rows = min(batch, self.reps - start)
            x = population.draw_x(rng, (rows, n))
            y = population.residuals(rng, x, experiment.setting.rho)
            fits = fit(experiment, x, y, population.draw_x(rng, (rows, experiment.unlabeled)), rng)
            for name, centre, sums in zip(FOUR, centres, curves, strict=True):
                errors = np.sort(fits.errors[name]) if METHODS[name].tau else fits.errors[name]
                thresholds = limit.law(name).c * fits.threshold_scale
                limit_kernels.bagged_sums()(errors, self.b, thresholds, centre, sums)
            terms = np.hstack([fits.errors["base"], fits.errors["dr-ssl"], _among_bags(fits)])
            variances += [np.sum(terms**power, axis=0) for power in range(1, 5)]
            failures += fits.failures
        return {"curves": curves.tolist(), "variances": variances.tolist(), "failures": failures}


def _among_bags(fits: Fits) -> Floats:
    """Return eq. 14's variance in each replication. A lone bag is measured from β̃."""
    bags = fits.errors["dragging"]
    if bags.shape[1] == 1:
        return (bags - fits.errors["dr-ssl"]) ** 2
    return np.asarray(bags.var(axis=1, ddof=1, keepdims=True))
