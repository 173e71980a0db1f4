"""The estimates in real bags, for bagging, dragging and dragging-refit."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.runtime.threads import checkpoint, stop_flag
from dragsim.theory.finite.experiment import Experiment

_ROWS_AT_A_TIME = 2**17


@dataclass(frozen=True)
class Samples:
    """Some replications' labelled rows, with a row of each array for each replication."""

    x: Floats
    xy: Floats
    xx: Floats
    weights: Floats
    reference: Floats


def solved_weights(x: Floats, reference: Floats, degree: int) -> tuple[Floats, int]:
    """Return the weights of eq. 2 for each row of x, and for how many it has no solution."""
    from dragsim.theory.finite import ratio_kernel

    weights = np.empty_like(x)
    failed = np.empty(len(x), dtype=np.bool_)
    ratio_kernel.solve_weights()(x, reference, degree, weights, failed, stop_flag())
    checkpoint()
    return weights, int(failed.sum())


def weighted_slopes(xy: Floats, xx: Floats, weights: Floats | float = 1.0) -> Floats:
    """Return Σw·xy/Σw·x² for each row: eq. 6, or with equal weights eq. 4."""
    return np.asarray((weights * xy).sum(axis=1) / (weights * xx).sum(axis=1))


def inclusion_chances(weights: Floats, size: int) -> Floats:
    """Return chances that add up to `size`, in proportion to the weights, but none above 1."""
    weights = np.maximum(weights / weights.max(), 1e-300)
    heaviest_first = np.sort(weights)[::-1]
    rest = np.cumsum(heaviest_first[::-1])[::-1]
    # If the k heaviest rows are certain, the others share the size − k places that are left.
    factors = (size - np.arange(size)) / rest[:size]
    certain = np.argmax(factors * heaviest_first[:size] <= 1)
    return np.asarray(np.minimum(factors[certain] * weights, 1))


class Bags:
    """Draw the bags of some replications, and fit in each.

    Attributes
    ----------
    estimates : dict
        For each method with bags: replications × bags.
    failures : int
        The bags of dragging-refit in which eq. 2 had no solution.
    capped : int
        The replications in which subagging could not give some row its weight's chance.
    """

    def __init__(self, experiment: Experiment, samples: Samples, rng: np.random.Generator) -> None:
        self._experiment = experiment
        self._samples = samples
        shape = (len(samples.x), experiment.procedure.bags)
        self.estimates = {"bagging": np.empty(shape), "dragging": np.empty(shape)}
        if experiment.procedure.refits:
            self.estimates["dragging-refit"] = np.empty(shape)
        self.failures = 0
        self.capped = 0
        if experiment.setting.replace:
            self._bootstrap(rng)
        else:
            self._subsample(rng)

    def _bootstrap(self, rng: np.random.Generator) -> None:
        """Eq. 12: the plain fit again in each bag, drawn uniformly or by the weights."""
        from dragsim.theory.finite import bag_kernel

        samples = self._samples
        size = self._experiment.bag_size
        if self._experiment.procedure.refits:  # it takes bagging's bags, from the same numbers
            twin = copy.deepcopy(rng)
            for r in range(len(samples.x)):
                for bags in self._blocks():
                    rows = twin.random((len(bags), size)) * self._experiment.n
                    self._refit_weights(r, bags, rows.astype(np.int64))

        state: Any = rng.bit_generator.state
        bag_kernel.refit_bags()(
            state["state"]["state"],
            samples.xy,
            samples.xx,
            samples.weights,
            size,
            self.estimates["bagging"],
            self.estimates["dragging"],
            stop_flag(),
        )
        checkpoint()
        rng.bit_generator.state = state

    def _subsample(self, rng: np.random.Generator) -> None:
        from dragsim.theory.finite import bag_kernel

        samples = self._samples
        size = self._experiment.bag_size
        for r, (xy, xx, weights) in enumerate(
            zip(samples.xy, samples.xx, samples.weights, strict=True)
        ):
            chances = inclusion_chances(weights, size)
            self.capped += bool(size * weights.max() > weights.sum())
            for bags in self._blocks():
                plain_rows, weighted_rows = np.empty((2, len(bags), size), dtype=np.int64)
                bag_kernel.subsample_rows()(rng, chances, plain_rows, weighted_rows)
                for name, rows in (("bagging", plain_rows), ("dragging", weighted_rows)):
                    self.estimates[name][r, bags] = weighted_slopes(xy[rows], xx[rows])
                if self._experiment.procedure.refits:
                    self._refit_weights(r, bags, plain_rows)

    def _refit_weights(self, r: int, bags: Indices, rows: Indices) -> None:
        """Section 4.2: solve eq. 2 in each bag, against the same reference rows, then eq. 6."""
        samples = self._samples
        degree = self._experiment.procedure.degree
        weights, failures = solved_weights(samples.x[r][rows], samples.reference[r : r + 1], degree)
        slopes = weighted_slopes(samples.xy[r][rows], samples.xx[r][rows], weights)
        self.estimates["dragging-refit"][r, bags] = slopes
        self.failures += failures

    def _blocks(self) -> Iterator[Indices]:
        """Yield the bags' numbers, a few at a time, to bound memory."""
        bags = self._experiment.procedure.bags
        step = max(1, _ROWS_AT_A_TIME // max(self._experiment.n, self._experiment.bag_size))
        for start in range(0, bags, step):
            checkpoint()
            yield np.arange(start, min(start + step, bags))
