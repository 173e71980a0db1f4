"""Run some replications of a study: draw each data set, and give it to each method."""

import functools
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dragsim.arrays import Indices, Mask
from dragsim.runtime import generators
from dragsim.runtime.errors import UnfitMethodError
from dragsim.runtime.isolation import numba_threads, one_thread, recorded_warnings
from dragsim.runtime.storage.inputs import Opened, watching
from dragsim.runtime.storage.replay import OF_OUR_SOLVERS, TOLERANCE, alike
from dragsim.simulation.running import data_sets
from dragsim.simulation.running.arguments import UserFunction
from dragsim.simulation.running.components import Components
from dragsim.simulation.running.grid import GridPoint, generator, stream_name
from dragsim.simulation.running.intake import Intake, Place
from dragsim.simulation.running.outputs import KEYS, Outputs

_LONGEST_MESSAGE = 500


@dataclass(frozen=True, eq=False)
class Job:
    """Some replications of the setting at a position in the grid, for some of the methods."""

    position: int
    rows: Indices
    methods: tuple[str, ...]
    seeds_globals: bool = False  # whether the study is known to draw from a global generator


def jobs_for(position: int, wanted: Mapping[str, Mask]) -> Iterator[Job]:
    """Yield a job for each set of methods that want the same rows."""
    table = np.array(list(wanted.values()))
    left = table.any(axis=0)
    while left.any():
        pattern = table[:, left.argmax()]
        alike = (table == pattern[:, None]).all(axis=0)
        names = tuple(name for name, wants in zip(wanted, pattern, strict=True) if wants)
        yield Job(position, np.flatnonzero(alike), names)
        left &= ~alike


@dataclass(frozen=True, eq=False)
class Finished:
    """A job's outputs and time. If `draw` or the truth failed, only the unit and the message."""

    job: Job
    outputs: dict[str, Outputs]
    seconds: float
    failed_draw: tuple[int, str] | None = None
    moved_a_held_generator: bool = False
    opened: Opened = field(default_factory=Opened)
    overhead: float = 0.0  # the seconds that any job of this setting takes


@dataclass(frozen=True)
class Replicator:
    """All that a worker needs to run any job. It draws a unit at a time: a data set, or a batch."""

    draw: UserFunction
    methods: Mapping[str, UserFunction]
    settings: Sequence[GridPoint]
    components: Sequence[Components]  # of each setting's truth
    seed: int
    held_generators: Sequence[Any]  # those that the functions can reach without being given them
    truth: UserFunction | None = None  # if it varies with the data set
    own_keys: tuple[str, ...] = ()  # that the metrics name
    batch: int | None = None
    opened: Opened | None = None  # with a store, the files since the last job
    float_errors: Mapping[str, Any] = field(default_factory=np.geterr)

    @property
    def tolerance(self) -> float:
        """How far a replay may be off, relatively."""
        functions = (one.function for one in (self.draw, *self.methods.values()))
        return (
            OF_OUR_SOLVERS if any(hasattr(one, "public_call") for one in functions) else TOLERANCE
        )

    def __call__(self, job: Job) -> Finished:
        """Run a job. If it draws from a global generator, seed that and run it again."""
        began = time.perf_counter()
        held = pickle.dumps(self.held_generators)
        tuned = (item for name in job.methods for item in self.methods[name].fixed.items())
        levels = [*self.settings[job.position].items(), *tuned]

        def run(seeds_globals: bool) -> Finished:
            had_threads = numba_threads()
            finished = self._run(replace(job, seeds_globals=seeds_globals))
            # The first parallel loop of a process starts its threads, and sums in their order.
            return self._run(finished.job) if numba_threads() > max(had_threads, 1) else finished

        watch = data_sets.Watch(levels, "draw or a method")
        overhead = 2 * (time.perf_counter() - began)
        with watching(self.opened):
            finished = generators.run_seeded(run, is_known_to_draw=job.seeds_globals)
        watch.check(lambda: self._begins_otherwise_now(finished))
        return replace(
            finished,
            moved_a_held_generator=pickle.dumps(self.held_generators) != held,
            opened=self.opened.taken() if self.opened else finished.opened,
            overhead=overhead,
        )

    def _begins_otherwise_now(self, finished: Finished) -> bool:
        """Run a job's first unit again, and tell whether any estimate or the like differs."""
        job = replace(finished.job, rows=finished.job.rows[: self.batch or 1])
        again = generators.run_seeded(lambda _: self._run(job), is_known_to_draw=True)

        def numbers(found: Finished) -> dict[tuple[str, str], Any]:
            firsts = {name: one.first(len(job.rows)) for name, one in found.outputs.items()}
            return {
                (name, key): values
                for name, one in firsts.items()
                for key, values in one.values.items()
                if key in KEYS or one.values.keys().isdisjoint(KEYS)
            }

        return not alike(numbers(finished), numbers(again), self.tolerance)

    def repeat(self, setting: GridPoint, unit: int, function: UserFunction | None = None) -> Any:
        """Return one unit's data, or what a method or the truth gives. The user's errors pass."""

        def run(_: bool) -> Any:
            data = self._drawing(setting, seeds_globals=True)(unit)
            if function is None:
                return data
            return self._applying(function, setting, seeds_globals=True)(data, unit, True)

        levels = [*setting.items(), *(function.fixed.items() if function else ())]
        watch = data_sets.Watch(levels, "draw or a method")
        with watching(self.opened), np.errstate(**self.float_errors):
            found = generators.run_seeded(run, is_known_to_draw=True)
        watch.check()
        return found

    def data_set(self, setting: GridPoint, replication: int) -> Any:
        """Return one replication's data set."""
        unit, place = divmod(replication, self.batch or 1)
        data = self.repeat(setting, unit)
        return data_sets.one_of(data, place, self.batch) if self.batch else data

    def _stream(self, setting: GridPoint, owner: str | None) -> str:
        return stream_name(self.seed, setting, owner) + (f"{self.batch}×" if self.batch else "")

    def _drawing(self, setting: GridPoint, *, seeds_globals: bool) -> Callable[[int], Any]:
        """Return the function from a unit's number to its data."""
        function = self.draw.at(setting)
        size = [self.batch] if self.batch else []
        stream = self._stream(setting, None)

        def draw(unit: int) -> Any:
            key = f"{stream}{unit}"
            if seeds_globals:
                generators.seed_globals(key)
            return function(generator(key), *size)

        return draw

    def _applying(
        self, method: UserFunction, setting: GridPoint, *, seeds_globals: bool
    ) -> Callable[[Any, int, bool], Any]:
        """Return the function from a unit's data and number to a method's output, or the truth."""
        function = method.at(setting)
        takes_rng = "rng" in method.keywords
        stream = self._stream(setting, method.name or "")
        draw = self._drawing(setting, seeds_globals=seeds_globals)
        shared = data_sets.shared_objects([*setting.values(), *self.held_generators])
        writable = data_sets.takes_no_views(method.function)

        def apply(data: Any, unit: int, is_first: bool) -> Any:
            try:
                data = data_sets.protected(data, shared, writable=writable)
            except Exception:  # it cannot be copied, as a generator cannot, so it is drawn again
                data = data if is_first else draw(unit)
            if seeds_globals:
                generators.seed_globals(f"{stream}{unit}")
            if takes_rng:
                return function(data, rng=generator(f"{stream}{unit}"))
            return function(data=data) if method.takes_data else function(data)

        return apply

    def _units(self, rows: Indices) -> Iterable[tuple[Place, int]]:
        """Return each unit's place among some rows, and its number."""
        if not (size := self.batch):
            return enumerate(rows.tolist())
        return ((slice(at, at + size), int(rows[at]) // size) for at in range(0, len(rows), size))

    def _run(self, job: Job) -> Finished:
        setting = self.settings[job.position]
        applying = functools.partial(
            self._applying, setting=setting, seeds_globals=job.seeds_globals
        )
        draw = self._drawing(setting, seeds_globals=job.seeds_globals)
        truth = None if self.truth is None else applying(self.truth)
        intakes = {
            name: Intake(
                f"method {name!r}", len(job.rows), self.components[job.position], self.own_keys
            )
            for name in job.methods
        }
        steps = [
            (applying(self.methods[name]), intake, truth is None and name == job.methods[0])
            for name, intake in intakes.items()
        ]
        with one_thread(), np.errstate(**self.float_errors), recorded_warnings() as caught:
            began = time.perf_counter()
            for place, unit in self._units(job.rows):
                step = "draw"
                try:
                    data = draw(unit)
                    if truth is not None:
                        step = "truth"
                        true = truth(data, unit, True)
                except (Exception, SystemExit) as error:
                    return Finished(job, {}, 0.0, (unit, f"{step} failed with {_failure(error)}"))
                if self.batch:
                    data_sets.check_batch(data, self.batch)
                from_draw = caught and f"in draw, {_message(caught[0])}"
                for method, intake, is_first in steps:
                    caught.clear()
                    if truth is not None:
                        intake.put_one(place, "truth", true)
                    try:
                        output = method(data, unit, is_first)
                    except (Exception, SystemExit) as error:
                        intake.fail(place, _failure(error))
                    else:
                        intake.put(place, output)
                    if caught or from_draw:
                        intake.warn(place, _message(caught[0]) if caught else str(from_draw))
                caught.clear()
            seconds = time.perf_counter() - began
        return Finished(job, {name: one.settled() for name, one in intakes.items()}, seconds)


def _failure(error: BaseException) -> str:
    """Describe an error of the user's code. A lack of memory is the machine's, and ends the run."""
    if isinstance(error, UnfitMethodError):
        raise error
    if isinstance(error, MemoryError):
        error.add_note("This is not counted as a failure. Any store keeps what was finished.")
        raise error
    return _message(error)


def _message(problem: object) -> str:
    return sys.intern(f"{type(problem).__name__}: {problem}"[:_LONGEST_MESSAGE].removesuffix(": "))
