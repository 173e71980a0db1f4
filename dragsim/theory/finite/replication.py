"""The real procedure of the paper's sections 4.1 to 4.3, on simulated data.

An estimate's error does not depend on β. So the data are drawn with β = 0, and one data set and
its bags serve every b.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime.seeds import stream
from dragsim.theory.finite.bags import Bags, Samples, solved_weights, weighted_slopes
from dragsim.theory.finite.experiment import BagPlan, Experiment

_BATCH_VALUES = 2**17  # it fixes which random numbers a replication gets, so stores depend on it


@dataclass(frozen=True)
class Fits:
    """Some replications. Errors are √n·(estimate − β), with one column or one for each bag."""

    errors: dict[str, Floats]  # by method
    plain: Floats  # of β̂
    weighted: Floats  # of β̃
    dragged: Floats  # of dragging's bags
    threshold_scale: Floats  # √V₁, true or estimated
    counts: dict[str, int]  # of what went wrong

    def among_bags(self) -> Floats:
        """Return eq. 14's variance in each replication. A lone bag is measured from β̃."""
        if self.dragged.shape[1] == 1:
            return (self.dragged - self.weighted) ** 2
        return np.asarray(self.dragged.var(axis=1, ddof=1, keepdims=True))


Streams = Mapping[BagPlan, np.random.Generator]  # each an SFC64


def fit(experiment: Experiment, x: Floats, y: Floats, unlabeled: Floats, streams: Streams) -> Fits:
    """Run the methods on each row of data, up to the rule."""
    procedure = experiment.procedure

    # Eq. 2: the weights that match the reference sample.
    reference = np.hstack([x, unlabeled]) if procedure.reference == "pooled" else unlabeled
    weights, failures = solved_weights(x, reference, procedure.degree)

    xy = x * y
    xx = x * x
    plain = weighted_slopes(xy, xx)[:, None]  # eq. 4: β̂
    weighted = weighted_slopes(xy, xx, weights)[:, None]  # eq. 6: β̃
    samples = Samples(x, xy, xx, weights, reference)
    bags = {plan: Bags(experiment, plan, samples, rng) for plan, rng in streams.items()}

    scale = np.ones(len(x))
    if procedure.threshold == "sandwich":  # eq. 15: √V₁ = √E[u²]/E[x²], with u = x·(y − β̂x)
        scale = np.sqrt(np.mean((xy - plain * xx) ** 2, axis=1)) / xx.mean(axis=1)

    root_n = math.sqrt(experiment.n)
    errors = {}
    dragged_plans = {experiment.plan}
    for name, plan in experiment.plans.items():
        traits = experiment.setting.method(name).traits
        if not traits.bagged:
            errors[name] = root_n * (weighted if traits.weighted else plain)
        else:
            errors[name] = root_n * bags[plan].estimates[traits.v, traits.tau]
        if traits.draws_by_weights:
            dragged_plans.add(plan)
    counts = {
        "failures": failures,
        "bag_failures": sum(one.failures for one in bags.values()),
        "capped": max(bags[plan].capped for plan in dragged_plans),
    }
    dragged = bags[experiment.plan].estimates["rho", "1"]
    return Fits(errors, root_n * plain, root_n * weighted, root_n * dragged, scale, counts)


def replications(experiment: Experiment, reps: int, seed: int, chunk: int) -> Iterator[Fits]:
    """Draw and fit replications, as many at a time as fit in the processor's cache."""
    rng = stream(seed, chunk)
    # A method's own bags have a stream of their own, so that they change no other method.
    streams = {plan: stream(seed, chunk, *plan) for plan in experiment.plans.values()}
    streams[experiment.plan] = rng
    population = experiment.procedure.population
    values_each = experiment.n + experiment.unlabeled + experiment.procedure.bags
    batch = max(1, _BATCH_VALUES // values_each)
    for start in range(0, reps, batch):
        count = min(batch, reps - start)
        x = population.draw_x(rng, (count, experiment.n))
        y = population.residuals(rng, x, experiment.setting.rho)
        unlabeled = population.draw_x(rng, (count, experiment.unlabeled))
        yield fit(experiment, x, y, unlabeled, streams)
