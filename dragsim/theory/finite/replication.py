"""The real procedure of the paper's sections 4.1 to 4.3, on simulated data.

An estimate's error does not depend on β. So the data are drawn with β = 0, and one data set and
its bags serve every b.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats
from dragsim.theory.finite.bags import Bags, Samples, solved_weights, weighted_slopes
from dragsim.theory.finite.experiment import Experiment

_BATCH_VALUES = 2**17  # it fixes which random numbers a replication gets, so stores depend on it


@dataclass(frozen=True)
class Fits:
    """Some replications: √n·(estimate − β) by method, with one column or one for each bag."""

    errors: dict[str, Floats]
    threshold_scale: Floats  # √V₁, true or estimated
    counts: dict[str, int]  # of what went wrong

    def among_bags(self) -> Floats:
        """Return eq. 14's variance in each replication. A lone bag is measured from β̃."""
        bags = self.errors["dragging"]
        if bags.shape[1] == 1:
            return (bags - self.errors["dr-ssl"]) ** 2
        return np.asarray(bags.var(axis=1, ddof=1, keepdims=True))


def fit(
    experiment: Experiment, x: Floats, y: Floats, unlabeled: Floats, rng: np.random.Generator
) -> Fits:
    """Run the methods on each row of data, up to the rule. `rng` must be an SFC64."""
    procedure = experiment.procedure

    # Eq. 2: the weights that match the reference sample.
    reference = np.hstack([x, unlabeled]) if procedure.reference == "pooled" else unlabeled
    weights, failures = solved_weights(x, reference, procedure.degree)

    xy = x * y
    xx = x * x
    plain = weighted_slopes(xy, xx)[:, None]  # eq. 4: β̂
    weighted = weighted_slopes(xy, xx, weights)[:, None]  # eq. 6: β̃
    bags = Bags(experiment, Samples(x, xy, xx, weights, reference), rng)

    scale = np.ones(len(x))
    if procedure.threshold == "sandwich":  # eq. 15: √V₁ = √E[u²]/E[x²], with u = x·(y − β̂x)
        scale = np.sqrt(np.mean((xy - plain * xx) ** 2, axis=1)) / xx.mean(axis=1)

    estimates = {"base": plain, "dr-ssl": weighted, **bags.estimates}
    errors = {name: math.sqrt(experiment.n) * values for name, values in estimates.items()}
    counts = {"failures": failures, "bag_failures": bags.failures, "capped": bags.capped}
    return Fits(errors, scale, counts)


def replications(experiment: Experiment, reps: int, rng: np.random.Generator) -> Iterator[Fits]:
    """Draw and fit replications, as many at a time as fit in the processor's cache."""
    population = experiment.procedure.population
    values_each = experiment.n + experiment.unlabeled + experiment.procedure.bags
    batch = max(1, _BATCH_VALUES // values_each)
    for start in range(0, reps, batch):
        count = min(batch, reps - start)
        x = population.draw_x(rng, (count, experiment.n))
        y = population.residuals(rng, x, experiment.setting.rho)
        unlabeled = population.draw_x(rng, (count, experiment.unlabeled))
        yield fit(experiment, x, y, unlabeled, rng)
