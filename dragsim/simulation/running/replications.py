"""Run some replications of a study: draw each data set, and give it to each method."""

import copy
import sys
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from dragsim.simulation.running.grid import Factors, streams
from dragsim.simulation.running.outputs import Outputs
from dragsim.simulation.running.pool import one_thread

_WARNINGS = threading.RLock()  # their filters belong to the whole process, so threads take turns
_LONGEST_MESSAGE = 500


@dataclass(frozen=True)
class UserFunction:
    """A user's function, and the keywords that it takes: factors, and for a method perhaps rng."""

    function: Callable[..., Any]
    keywords: tuple[str, ...]


@dataclass(frozen=True)
class Batch:
    """The replications from `start` to before `stop` of the setting at a position in the grid."""

    position: int
    start: int
    stop: int
    methods: tuple[str, ...]


@dataclass(frozen=True)
class Finished:
    """A batch's outputs and time. If `draw` failed, only the replication and the message."""

    batch: Batch
    outputs: dict[str, Outputs]
    seconds: float
    failed_draw: tuple[int, str] | None = None


@dataclass(frozen=True)
class Replicator:
    """All that a worker needs to run any batch."""

    draw: UserFunction
    methods: Mapping[str, UserFunction]
    settings: Sequence[Factors]
    shapes: Sequence[tuple[int, ...]]  # of each setting's truth
    seed: int

    def drawing(self, setting: Factors) -> Callable[[int], Any]:
        """Return the function from a replication's number to its data set."""
        rng = streams(self.seed, setting, None)
        keywords = {name: setting[name] for name in self.draw.keywords}
        return lambda replication: self.draw.function(rng(replication), **keywords)

    def applying(self, name: str, setting: Factors) -> Callable[[Any, int], Any]:
        """Return the function from a data set and its number to a method's output."""
        function = self.methods[name].function
        wanted = self.methods[name].keywords
        keywords = {factor: setting[factor] for factor in wanted if factor != "rng"}
        if not wanted:
            return lambda data, _: function(_protected(data))
        if "rng" not in wanted:
            return lambda data, _: function(_protected(data), **keywords)
        rng = streams(self.seed, setting, name)
        return lambda data, replication: function(
            _protected(data), rng=rng(replication), **keywords
        )

    def __call__(self, batch: Batch) -> Finished:
        """Run a batch."""
        setting = self.settings[batch.position]
        count = batch.stop - batch.start
        outputs = {
            name: Outputs.empty(count, self.shapes[batch.position]) for name in batch.methods
        }
        steps = [
            (f"method {name!r}", self.applying(name, setting), outputs[name]) for name in outputs
        ]
        draw = self.drawing(setting)
        with _WARNINGS, one_thread(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            began = time.perf_counter()
            for row, replication in enumerate(range(batch.start, batch.stop)):
                try:
                    data = draw(replication)
                except Exception as error:
                    return Finished(batch, {}, 0.0, (replication, _message(error)))
                from_draw = caught and f"in draw, {_message(caught[0].message)}"
                for who, method, found in steps:
                    caught.clear()
                    try:
                        output = method(data, replication)
                    except Exception as error:
                        found.failures[row] = _message(error)
                    else:
                        found.put(row, output, who)
                    if caught or from_draw:
                        found.warnings[row] = (
                            _message(caught[0].message) if caught else str(from_draw)
                        )
                caught.clear()
            seconds = time.perf_counter() - began
        for found in outputs.values():
            found.settle()
        return Finished(batch, outputs, seconds)


def _message(problem: object) -> str:
    return sys.intern(f"{type(problem).__name__}: {problem}"[:_LONGEST_MESSAGE])


def _protected(data: Any) -> Any:
    """Return a data set in which one method cannot change what the next one sees.

    Arrays become read-only views, and what holds them is copied. Other objects pass as they are.
    """
    if isinstance(data, np.ndarray):
        view = data.view()
        view.setflags(write=False)
        return view
    if type(data) is tuple:
        return tuple(map(_protected, data))
    if type(data) is list:
        holds_numbers = all(isinstance(end, float | int | str) for end in (*data[:1], *data[-1:]))
        return data.copy() if holds_numbers else list(map(_protected, data))
    if isinstance(data, tuple) and hasattr(data, "_make"):  # a named tuple
        return data._make(map(_protected, data))
    if hasattr(data, "iloc"):  # pandas has no read-only tables
        return data.copy()
    is_record = isinstance(data, SimpleNamespace) or hasattr(type(data), "__dataclass_fields__")
    if isinstance(data, dict) or (is_record and hasattr(data, "__dict__")):
        twin = copy.copy(data)
        parts = vars(twin) if is_record else twin
        parts.update({name: _protected(part) for name, part in parts.items()})
        return twin
    return data
