"""The estimates in real bags, for bagging, dragging and dragging-refit."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.runtime.threads import checkpoint, stop_flag
from dragsim.theory.finite.experiment import BagPlan, Experiment
from dragsim.theory.finite.gauss import gauss_rules
from dragsim.weights import inclusion_chances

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


class Bags:
    """Draw some replications' bags by one plan, and fit in each.

    Attributes
    ----------
    estimates : dict
        Replications × bags, for each v and τ that a method with bags can have.
    failures : int
        The bags with refitted weights in which eq. 2 had no solution.
    capped : int
        The replications in which subagging could not give some row its weight's chance.
    """

    def __init__(
        self, experiment: Experiment, plan: BagPlan, samples: Samples, rng: np.random.Generator
    ) -> None:
        self._experiment = experiment
        self._plan = plan
        self._samples = samples
        self._refits = plan in experiment.refitted_plans
        self._bagged, self._dragged, self._refitted = np.empty((3, len(samples.x), plan.bags))
        self.estimates: dict[tuple[str, str | None], Floats] = {
            ("1", "1"): self._bagged,
            ("rho", "1"): self._dragged,
            ("rho", "rho"): self._refitted,
        }
        self.failures = 0
        self.capped = 0
        if plan.replace:
            self._bootstrap(rng)
        else:
            self._subsample(rng)

    def _bootstrap(self, rng: np.random.Generator) -> None:
        """Eq. 12: the plain fit again in each bag, drawn uniformly or by the weights."""
        from dragsim.resampling import bag_kernel

        samples = self._samples
        size = self._plan.size
        if self._refits:  # it takes bagging's bags, from the same numbers
            twin = copy.deepcopy(rng)
            for r in range(len(samples.x)):
                rules = gauss_rules(samples.reference[r])
                for bags in self._blocks():
                    rows = twin.random((len(bags), size))
                    rows *= self._experiment.n
                    self._refit_weights(r, bags, rows.astype(np.int64), rules)

        state: Any = rng.bit_generator.state
        bag_kernel.refit_bags()(
            state["state"]["state"],
            samples.xy,
            samples.xx,
            samples.weights,
            size,
            self._bagged,
            self._dragged,
            stop_flag(),
        )
        checkpoint()
        rng.bit_generator.state = state

    def _subsample(self, rng: np.random.Generator) -> None:
        from dragsim.resampling import bag_kernel

        samples = self._samples
        size = self._plan.size
        for r, (xy, xx, weights) in enumerate(
            zip(samples.xy, samples.xx, samples.weights, strict=True)
        ):
            chances = inclusion_chances(weights, size)
            self.capped += bool(size * weights.max() > weights.sum())
            rules = gauss_rules(samples.reference[r]) if self._refits else []
            for bags in self._blocks():
                plain_rows, weighted_rows = np.empty((2, len(bags), size), dtype=np.int64)
                bag_kernel.subsample_rows()(rng, chances, plain_rows, weighted_rows)
                self._bagged[r, bags] = weighted_slopes(xy[plain_rows], xx[plain_rows])
                self._dragged[r, bags] = weighted_slopes(xy[weighted_rows], xx[weighted_rows])
                if self._refits:
                    self._refit_weights(r, bags, plain_rows, rules)

    def _refit_weights(self, r: int, bags: Indices, rows: Indices, rules: list[Floats]) -> None:
        """Section 4.2: solve eq. 2 in each bag, against the same reference rows, then eq. 6."""
        from dragsim.theory.finite import ratio_kernel

        samples = self._samples
        coarse, fine = rules
        degree = self._experiment.procedure.degree
        slopes = np.empty(len(bags))
        self.failures += ratio_kernel.refitted_slopes()(
            samples.x[r],
            samples.xy[r],
            rows,
            samples.reference[r],
            coarse,
            fine,
            degree,
            slopes,
            stop_flag(),
        )
        checkpoint()
        self._refitted[r, bags] = slopes

    def _blocks(self) -> Iterator[Indices]:
        """Yield the bags' numbers, a few at a time, to bound memory."""
        count = self._plan.bags
        step = max(1, _ROWS_AT_A_TIME // max(self._experiment.n, self._plan.size))
        for start in range(0, count, step):
            checkpoint()
            yield np.arange(start, min(start + step, count))
