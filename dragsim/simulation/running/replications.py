"""Run some replications of a study: draw each data set, and give it to each method."""

import copy
import functools
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dragsim.arrays import Indices, Mask
from dragsim.runtime import generators
from dragsim.runtime.isolation import one_thread
from dragsim.simulation.running.arguments import UserFunction
from dragsim.simulation.running.components import Components
from dragsim.simulation.running.data_sets import check_batch, one_of, protected
from dragsim.simulation.running.grid import GridPoint, generator, stream_name
from dragsim.simulation.running.intake import Intake, Place
from dragsim.simulation.running.outputs import Outputs

# Warning filters and the global generators belong to the whole process, so threads take turns.
_TURNS = threading.RLock()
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
    float_errors: Mapping[str, Any] = field(default_factory=np.geterr)

    def __call__(self, job: Job) -> Finished:
        """Run a job. If it draws from a global generator, seed that and run it again."""
        held = pickle.dumps(self.held_generators)
        with _TURNS, generators.keeping_global_states() as have_moved:
            finished = self._run(job)
            if not job.seeds_globals and have_moved():
                finished = self._run(replace(job, seeds_globals=True))
        return replace(finished, moved_a_held_generator=pickle.dumps(self.held_generators) != held)

    def repeat(self, setting: GridPoint, unit: int, function: UserFunction | None = None) -> Any:
        """Return one unit's data, or what a method or the truth gives. The user's errors pass."""
        with _TURNS, generators.keeping_global_states(), np.errstate(**self.float_errors):
            data = self._drawing(setting, seeds_globals=True)(unit)
            if function is None:
                return data
            return self._applying(function, setting, seeds_globals=True)(data, unit, True)

    def data_set(self, setting: GridPoint, replication: int) -> Any:
        """Return one replication's data set."""
        unit, place = divmod(replication, self.batch or 1)
        data = self.repeat(setting, unit)
        return one_of(data, place) if self.batch else data

    def _stream(self, setting: GridPoint, owner: str | None) -> str:
        return stream_name(self.seed, setting, owner) + (f"{self.batch}×" if self.batch else "")

    def _drawing(self, setting: GridPoint, *, seeds_globals: bool) -> Callable[[int], Any]:
        """Return the function from a unit's number to its data."""
        function = self.draw.function
        size = [self.batch] if self.batch else []
        keywords = self.draw.arguments(setting)
        stream = self._stream(setting, None)

        def draw(unit: int) -> Any:
            key = f"{stream}{unit}"
            if seeds_globals:
                generators.seed_globals(key)
            return function(generator(key), *size, **keywords)

        return draw

    def _applying(
        self, method: UserFunction, setting: GridPoint, *, seeds_globals: bool
    ) -> Callable[[Any, int, bool], Any]:
        """Return the function from a unit's data and number to a method's output, or the truth."""
        function = method.function
        keywords = method.arguments(setting)
        takes_rng = "rng" in method.keywords
        stream = self._stream(setting, method.name or "")
        draw = self._drawing(setting, seeds_globals=seeds_globals)
        levels = (one for one in setting.values() if not isinstance(one, np.ndarray))
        shared = {id(one): one for one in (*generators.GLOBAL_GENERATORS, *levels)}
        # A Numba function with a signature takes no read-only array.
        is_compiled = hasattr(function, "py_func")
        own_copy = copy.deepcopy if is_compiled else functools.partial(protected, shared=shared)

        def apply(data: Any, unit: int, is_first: bool) -> Any:
            try:
                data = own_copy(data)
            except Exception:  # it cannot be copied, as a generator cannot, so it is drawn again
                data = data if is_first else draw(unit)
            if seeds_globals:
                generators.seed_globals(f"{stream}{unit}")
            if takes_rng:
                return function(data, rng=generator(f"{stream}{unit}"), **keywords)
            return (
                function(data=data, **keywords) if method.takes_data else function(data, **keywords)
            )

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
        with (
            one_thread(),
            np.errstate(**self.float_errors),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("always")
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
                    check_batch(data, self.batch)
                from_draw = caught and f"in draw, {_message(caught[0].message)}"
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
                        intake.warn(
                            place, _message(caught[0].message) if caught else str(from_draw)
                        )
                caught.clear()
            seconds = time.perf_counter() - began
        return Finished(job, {name: one.settled() for name, one in intakes.items()}, seconds)


def _failure(error: BaseException) -> str:
    """Describe an error of the user's code. A lack of memory is the machine's, and ends the run."""
    if isinstance(error, MemoryError):
        error.add_note("This is not counted as a failure. Any store keeps what was finished.")
        raise error
    return _message(error)


def _message(problem: object) -> str:
    return sys.intern(f"{type(problem).__name__}: {problem}"[:_LONGEST_MESSAGE].removesuffix(": "))
