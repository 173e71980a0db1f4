"""Run some replications of a study: draw each data set, and give it to each method."""

import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dragsim.arrays import Indices, Mask
from dragsim.runtime import generators
from dragsim.runtime.isolation import one_thread
from dragsim.simulation.running.arguments import UserFunction
from dragsim.simulation.running.grid import GridPoint, generator, stream_name
from dragsim.simulation.running.outputs import Components, Outputs
from dragsim.simulation.running.protection import protected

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
    """A job's outputs and time. If `draw` failed, only the replication and the message."""

    job: Job
    outputs: dict[str, Outputs]
    seconds: float
    failed_draw: tuple[int, str] | None = None
    moved_a_held_generator: bool = False


@dataclass(frozen=True)
class Replicator:
    """All that a worker needs to run any job."""

    draw: UserFunction
    methods: Mapping[str, UserFunction]
    settings: Sequence[GridPoint]
    components: Sequence[Components]  # of each setting's truth
    seed: int
    held_generators: Sequence[Any]  # those that the functions can reach without being given them
    float_errors: Mapping[str, Any] = field(default_factory=np.geterr)

    def __call__(self, job: Job) -> Finished:
        """Run a job. If it draws from a global generator, seed that and run it again."""
        held = pickle.dumps(self.held_generators)
        with _TURNS, generators.keeping_global_states() as before:
            finished = self._run(job)
            if not job.seeds_globals and generators.global_states() != before:
                finished = self._run(replace(job, seeds_globals=True))
        return replace(finished, moved_a_held_generator=pickle.dumps(self.held_generators) != held)

    def repeat(self, setting: GridPoint, replication: int, method: str | None = None) -> Any:
        """Return one data set, or a method's output on it. The user's errors pass."""
        with _TURNS, generators.keeping_global_states(), np.errstate(**self.float_errors):
            data = self._drawing(setting, seeds_globals=True)(replication)
            if method is None:
                return data
            return self._applying(method, setting, seeds_globals=True)(data, replication, True)

    def _drawing(self, setting: GridPoint, *, seeds_globals: bool) -> Callable[[int], Any]:
        """Return the function from a replication's number to its data set."""
        function = self.draw.function
        keywords = {name: setting[name] for name in self.draw.keywords}
        stream = stream_name(self.seed, setting, None)

        def draw(replication: int) -> Any:
            key = f"{stream}{replication}"
            if seeds_globals:
                generators.seed_globals(key)
            return function(generator(key), **keywords)

        return draw

    def _applying(
        self, name: str, setting: GridPoint, *, seeds_globals: bool
    ) -> Callable[[Any, int, bool], Any]:
        """Return the function from a data set and its number to a method's output."""
        function = self.methods[name].function
        wanted = self.methods[name].keywords
        keywords = {factor: setting[factor] for factor in wanted if factor != "rng"}
        stream = stream_name(self.seed, setting, name)
        draw = self._drawing(setting, seeds_globals=seeds_globals)
        levels = (one for one in setting.values() if not isinstance(one, np.ndarray))
        shared = {id(one): one for one in (*generators.GLOBAL_GENERATORS, *levels)}

        def apply(data: Any, replication: int, is_first: bool) -> Any:
            try:
                data = protected(data, shared)
            except Exception:  # it cannot be copied, as a generator cannot, so it is drawn again
                data = data if is_first else draw(replication)
            if seeds_globals:
                generators.seed_globals(f"{stream}{replication}")
            if "rng" in wanted:
                return function(data, rng=generator(f"{stream}{replication}"), **keywords)
            return function(data, **keywords)

        return apply

    def _run(self, job: Job) -> Finished:
        setting = self.settings[job.position]
        components = self.components[job.position]
        outputs = {name: Outputs.empty(len(job.rows), components) for name in job.methods}
        draw = self._drawing(setting, seeds_globals=job.seeds_globals)
        steps = [
            (
                f"method {name!r}",
                self._applying(name, setting, seeds_globals=job.seeds_globals),
                outputs[name],
                name == job.methods[0],
            )
            for name in outputs
        ]
        with (
            one_thread(),
            np.errstate(**self.float_errors),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("always")
            began = time.perf_counter()
            for row, replication in enumerate(job.rows.tolist()):
                try:
                    data = draw(replication)
                except (Exception, SystemExit) as error:
                    return Finished(job, {}, 0.0, (replication, _failure(error)))
                from_draw = caught and f"in draw, {_message(caught[0].message)}"
                for who, method, found, is_first in steps:
                    caught.clear()
                    try:
                        output = method(data, replication, is_first)
                    except (Exception, SystemExit) as error:
                        found.failures[row] = _failure(error)
                    else:
                        found.put(row, output, who)
                    if caught or from_draw:
                        found.warnings[row] = (
                            _message(caught[0].message) if caught else str(from_draw)
                        )
                caught.clear()
            seconds = time.perf_counter() - began
        for found in outputs.values():
            found.done[:] = True
            found.settle()
        return Finished(job, outputs, seconds)


def _failure(error: BaseException) -> str:
    """Describe an error of the user's code. A lack of memory is the machine's, and ends the run."""
    if isinstance(error, MemoryError):
        error.add_note("This is not counted as a failure. Any store keeps what was finished.")
        raise error
    return _message(error)


def _message(problem: object) -> str:
    return sys.intern(f"{type(problem).__name__}: {problem}"[:_LONGEST_MESSAGE].removesuffix(": "))
