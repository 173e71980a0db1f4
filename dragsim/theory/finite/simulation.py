"""Run checked experiments: for a fixed number of replications, or until they are precise enough."""

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.runtime.units import Execution
from dragsim.theory.finite.chunks import Chunk, Totals, chunks, load_kernels
from dragsim.theory.finite.experiment import Experiment
from dragsim.theory.finite.identity import REPLAYS, identity
from dragsim.theory.finite.result import FiniteResult, summarise

LEAST_REPS = 1000  # with fewer, the standard errors are too rough to stop by


def simulate(
    experiments: Sequence[Experiment], b: Floats, execution: Execution
) -> tuple[FiniteResult, ...]:
    """Return each experiment's result."""
    runner = _Runner(experiments, np.unique(b), execution)
    target = experiments[0].procedure.target_se
    if target is None:
        runner.run_all()
    else:
        for run in range(len(experiments)):
            runner.run_to_target(run, target)
    return tuple(summarise(totals, b, execution.seed) for totals in runner.totals)


class _Runner:
    """Adds chunks to each experiment's totals, always in the chunks' order."""

    def __init__(self, experiments: Sequence[Experiment], b: Floats, execution: Execution) -> None:
        self._experiments = experiments
        self._b = b
        self._execution = execution
        self.totals = [Totals(experiment, b) for experiment in experiments]

    def _chunks(self, run: int, **which: int) -> Iterator[Chunk]:
        return chunks(self._experiments[run], self._b, self._execution.seed, run, **which)

    @contextmanager
    def _running(
        self, units: Callable[[], Iterable[Chunk]]
    ) -> Iterator[Iterator[tuple[Chunk, Any]]]:
        with self._execution.running(
            units,
            label="Replications",
            identity=lambda: identity(self._experiments, self._b, self._execution.seed),
            processes=False,
            replays=REPLAYS,
        ) as results:
            if self._execution.scheduler is None:
                load_kernels(self._experiments[0])
            yield results

    def run_all(self) -> None:
        """Run every experiment's `reps`."""
        runs = range(len(self._experiments))
        with self._running(
            lambda: itertools.chain.from_iterable(map(self._chunks, runs))
        ) as results:
            for chunk, sums in results:
                self.totals[chunk.run].add(chunk, sums)

    def run_to_target(self, run: int, target: float) -> None:
        """Stop after the first chunk that meets the target, which depends on the seed alone.

        The chunks are ordered in stages, each sized by the standard errors so far.
        """
        totals = self.totals[run]
        procedure = totals.experiment.procedure

        def largest_se() -> float:
            return max(
                float(totals.moments(name).mse_se.max()) for name in procedure.template.traits
            )

        needed = LEAST_REPS
        while totals.reps < procedure.reps:
            stage = functools.partial(self._chunks, run, start=totals.reps, at_least=needed)
            with self._running(stage) as results:
                for chunk, sums in results:
                    totals.add(chunk, sums)
                    if totals.reps >= min(LEAST_REPS, procedure.reps) and largest_se() <= target:
                        return
            # A standard error falls like 1/√reps.
            expected = totals.reps * min(largest_se() / target, 1e100) ** 2
            if expected > procedure.reps and not procedure.is_capped:
                raise InputValueError(
                    "target_se",
                    f"target_se of {target:g} would take about {expected:.1e} replications, beyond "
                    f"the limit of {procedure.reps:.1e} for this run: raise it, or give `reps`",
                )
            needed = math.ceil(1.05 * expected)
        warnings.warn(
            f"the {totals.reps:,} replications that `reps` allows leave a standard error of "
            f"{largest_se():.2g}, above the target of {target:g}",
            DragsimWarning,
            stacklevel=4,
        )
