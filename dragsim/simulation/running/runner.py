"""Decide which replications to run next, and gather those of their outputs that can be trusted."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NoReturn

import numpy as np

from dragsim.report.words import listed
from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.storage.replay import NO_SEED_REPEATS, NOT_CHECKABLE
from dragsim.runtime.units import Execution
from dragsim.runtime.workers.pool import WorkerPool
from dragsim.simulation.running.archive import Archive
from dragsim.simulation.running.checking import Checker
from dragsim.simulation.running.data_sets import whole_batches
from dragsim.simulation.running.outputs import KEYS, Outputs
from dragsim.simulation.running.replications import Finished, Job, Replicator, jobs_for
from dragsim.simulation.running.reuse import make_room, no_outputs, reused

TRIAL = 50  # replications of each setting; a method that fails in all of them always fails
_SECONDS = 0.1  # of a job, so that Ctrl-C and the progress bar need not wait
_SECONDS_WITH_A_STORE = 0.5  # fewer, larger files
_MOST_VALUES = 50_000  # estimates of one method in a job
_MOST_OVERHEAD = 0.05  # of a job's time


class WorkersDroppedError(Exception):
    """The workers' outputs have been taken back, so whatever was made of them must be too."""


class Runner:
    """Holds the outputs so far. How the work was split into jobs changes none of them."""

    def __init__(
        self,
        replicator: Replicator,
        pool: WorkerPool,
        archive: Archive | None,
        execution: Execution,
        replay: Callable[..., object],
    ) -> None:
        self._replicator = replicator
        self._pool = pool
        self._archive = archive
        self._execution = execution
        self._replay = replay
        self._outputs = no_outputs(replicator)
        self._timed = np.zeros((len(replicator.settings), 2))  # replications, and their seconds
        self._overheads = np.zeros(len(replicator.settings))
        self._has_reused = False
        self._held_back: list[tuple[Finished, str | None]] | None = None
        self._seeds_globals = False
        self._is_repeatable = True
        self.checker = Checker(replicator, self._run_here, self._note_unrepeatable)
        self._from_workers: list[Job] = []
        self._units_from_workers: list[str] = []

    def outputs(self, position: int, count: int) -> dict[str, Outputs]:
        """Return each method's outputs in a setting's first replications."""
        return {name: one.first(count) for name, one in self._outputs[position].items()}

    def reuse(self, limit: int) -> None:
        """Take what the store has of the first `limit` replications, if it passes its check."""
        if self._archive is not None:
            limit = whole_batches(limit, self._replicator.batch)
            self._outputs = reused(self._archive, self._replicator, limit, self.checker)
            self._has_reused = any(len(one) for own in self._outputs for one in own.values())

    def own_numbers(self) -> int:
        """Count the numbers under keys that only metrics name, in one replication of the study."""
        return sum(
            math.prod(array.shape[1:])
            for own in self._outputs
            for outputs in own.values()
            for key, array in outputs.values.items()
            if key not in KEYS
        )

    def _save(self, finished: Finished, worker: str | None) -> None:
        all_failed = any(len(one.failures) == len(one) for one in finished.outputs.values())
        if all_failed and self._held_back is not None:
            self._held_back.append((finished, worker))
        elif self._archive:
            unit = self._archive.save(finished.job.position, finished.job.rows, finished.outputs)
            self._units_from_workers += [unit] if worker else []

    def try_out(self, limit: int, check: Callable[[int], object]) -> int:
        """Run every setting's first replications, and stop if a method fails in all of them.

        Such failures are not stored. Their cause may lie outside the code, as a missing file does.
        Return how many were run. With batches, one is enough if no method fails in it.
        """
        positions = range(len(self._outputs))
        batch = self._replicator.batch
        held_back = self._held_back = []
        for count in (min(units * (batch or 1), limit) for units in (1, TRIAL)):
            self.reach([count] * len(positions))
            check(count)
            found = [self.outputs(position, count) for position in positions]
            failing = [
                name
                for name in self._replicator.methods
                if all(len(outputs[name].failures) == count for outputs in found)
            ]
            if batch and not failing:
                break
        for name in failing:
            problem = f"method {name!r} failed in each of the first {count:,} replications"
            self._stop(name, 0, 0, f"{problem}, at first with {found[0][name].failures[0]}")
        self._held_back = None
        for finished, worker in held_back:
            self._save(finished, worker)
        return count

    def reach(self, counts: Sequence[int]) -> None:
        """Run what is lacking for so many replications of each setting."""
        counts = [whole_batches(count, self._replicator.batch) for count in counts]
        done = 0
        for position, count in enumerate(counts):
            make_room(self._outputs[position], count)
            by_method = [one.done[:count] for one in self._outputs[position].values()]
            done += int(np.all(by_method, axis=0).sum())
        with (
            progress_bar(
                "Replications", sum(counts), enabled=self._execution.progress, done=done
            ) as advance,
            closing(self._pool.map(self._jobs(counts))) as results,
        ):
            for job, finished, worker in results:
                if finished.moved_a_held_generator and self._has_reused:
                    self._refuse_to_go_on()
                self._learn_from(finished)
                if worker is not None:
                    self._accept(finished, worker)
                if finished.failed_draw:
                    self._stop_at_draw(finished)
                self._save(finished, worker)
                for name, outputs in finished.outputs.items():
                    self._outputs[job.position][name].paste(job.rows, outputs)
                self._timed[job.position] += len(job.rows), finished.seconds
                self._overheads[job.position] = finished.overhead
                advance(len(job.rows))

    def _jobs(self, counts: Sequence[int]) -> Iterator[Job]:
        """Cut what is lacking into jobs, by the time that its setting's replications have taken."""
        usual = _SECONDS_WITH_A_STORE if self._archive else _SECONDS
        for position, count in enumerate(counts):
            most = _MOST_VALUES // math.prod(self._replicator.components[position].shape)
            lacking = {name: ~one.done[:count] for name, one in self._outputs[position].items()}
            for gap in jobs_for(position, lacking):
                start = 0
                while start < len(gap.rows):
                    timed, seconds = self._timed[position]
                    wanted = max(usual, self._overheads[position] / _MOST_OVERHEAD)
                    size = max(1, int(min(wanted * timed / (seconds + 1e-9), 20 * timed, most)))
                    size = whole_batches(size, self._replicator.batch)
                    rows = gap.rows[start : start + size].copy()
                    yield Job(position, rows, gap.methods, self._seeds_globals)
                    start += size

    def _run_here(self, job: Job) -> Finished:
        finished = self._replicator(replace(job, seeds_globals=self._seeds_globals))
        if finished.failed_draw:
            self._stop_at_draw(finished)
        self._learn_from(finished)
        return finished

    # What the study's code turns out to do

    def _learn_from(self, finished: Finished) -> None:
        self._seeds_globals |= finished.job.seeds_globals
        if self._archive:
            self._archive.files.note(finished.opened)
        if finished.moved_a_held_generator:
            self._stay_here("the study draws from a generator of its own")

    def _note_unrepeatable(self, methods: Sequence[str], is_in_a_store: bool) -> None:
        who = f"draw or method {listed(list(map(repr, methods)))}"
        if not is_in_a_store:
            self._stay_here(f"{who} is not repeatable")
        elif "unchanged" in self._execution.assume:
            self._pool.stay_here()
        else:
            message = f"store {self._execution.store} cannot be checked: {who} {NOT_CHECKABLE}"
            raise InputValueError("store", message)

    def _stay_here(self, problem: str) -> None:
        self._pool.stay_here()
        if self._is_repeatable:
            self._is_repeatable = False
            warn(f"{problem}, {NO_SEED_REPEATS}")

    def _refuse_to_go_on(self) -> NoReturn:
        raise InputValueError(
            "store",
            f"store {self._execution.store} cannot be added to: the study draws from a generator "
            "of its own, which would give the stored replications' numbers once more. Take all "
            "random numbers from `rng`, or use another folder.",
        )

    def _accept(self, finished: Finished, worker: str) -> None:
        """Check a worker's job. If it cannot be used, take back all that workers have done."""
        job = finished.job
        problem = None
        if finished.failed_draw:
            first, message = finished.failed_draw
            size = self._replicator.batch or 1
            self._run_here(Job(job.position, first * size + np.arange(size), ()))  # it may stop
            problem = f"could not draw a data set that this process can ({message})"
        elif not self._pool.stays_here and (changed := self.checker.of_a_worker(finished, worker)):
            failure = next(iter(finished.outputs[changed[0]].failures.values()), None)
            problem = f"gave other results for method {changed[0]!r} than this process"
            problem += f" (there, {failure[:100]})" if failure else ""
        if not problem and not self._pool.stays_here:
            self._from_workers.append(job)
            return
        for job in self._from_workers:
            for name in job.methods:
                self._outputs[job.position][name].forget(job.rows)
        if self._archive:
            for unit in self._units_from_workers:
                self._archive.store.discard(unit)
        if problem:
            self._pool.distrust(problem)
        raise WorkersDroppedError

    def _stop_at_draw(self, finished: Finished) -> NoReturn:
        assert finished.failed_draw is not None
        self._stop(None, finished.job.position, *finished.failed_draw)

    def _stop(self, method: str | None, position: int, unit: int, problem: str) -> NoReturn:
        """Raise an error that has the user's own as its cause, by making that happen once more."""
        replicator = self._replicator
        setting = replicator.settings[position]
        replication = unit * (replicator.batch or 1)
        error = InputValueError(
            "draw" if method is None else "methods",
            f"{problem.removesuffix('.')}. "
            f"To {'repeat that' if method is None else 'get that data set'}, catch this "
            f"error and call error.replay({setting.as_arguments(replication)}); at a prompt, "
            f"sys.last_value is the error. The seed was {self._replicator.seed}.",
        )
        error.replay = self._replay  # type: ignore[attr-defined]
        try:
            replicator.repeat(
                setting, unit, replicator.methods[method] if method else replicator.truth
            )
        except (Exception, SystemExit) as cause:
            raise error from cause
        raise error
