"""Decide which replications to run next, and gather their outputs."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import NoReturn

import numpy as np

from dragsim.runtime.errors import InputValueError
from dragsim.runtime.progress import progress_bar
from dragsim.simulation.running.archive import Archive
from dragsim.simulation.running.grid import called_with
from dragsim.simulation.running.outputs import Outputs
from dragsim.simulation.running.pool import Mapper
from dragsim.simulation.running.replications import Batch, Finished, Replicator

TRIAL = 50  # replications of each setting; a method that fails in all of them always fails
_SECONDS = 0.1  # of a batch, so that Ctrl-C and the progress bar need not wait
_SECONDS_WITH_A_STORE = 0.5  # fewer, larger files
_MOST_VALUES = 50_000  # estimates of one method in a batch


class Runner:
    """Holds the outputs so far. How the work was split into batches changes none of them."""

    def __init__(
        self,
        replicator: Replicator,
        mapper: Mapper,
        archive: Archive | None,
        progress: bool,
        replay: Callable[..., object],
    ) -> None:
        self._replicator = replicator
        self._mapper = mapper
        self._archive = archive
        self._progress = progress
        self._replay = replay
        settings = replicator.settings
        # For each setting and method: runs of outputs, each with its first replication.
        self._runs: list[dict[str, list[tuple[int, Outputs]]]] = [
            {name: [] for name in replicator.methods} for _ in settings
        ]
        self._held_back: list[Finished] | None = None
        self._timed = np.zeros((len(settings), 2))  # replications, and their seconds
        for position, name, start, outputs in archive.saved() if archive else ():
            self._runs[position][name].append((start, outputs))
        if any(any(runs.values()) for runs in self._runs):
            logging.getLogger("dragsim").info("Reusing replications from the store.")

    def outputs(self, position: int, count: int) -> dict[str, Outputs]:
        """Return each method's outputs in a setting's first replications."""
        gathered = {}
        for name, runs in self._runs[position].items():
            gathered[name] = Outputs.empty(count, self._replicator.shapes[position])
            for start, part in sorted(runs, key=lambda run: run[0]):
                gathered[name].paste(start, part)
        return gathered

    def try_out(self, count: int) -> None:
        """Run every setting's first replications, and stop if a method fails in all of them.

        Such failures are not stored. Their cause may lie outside the code, as a missing file does.
        """
        positions = range(len(self._runs))
        held_back: list[Finished] = []
        self._held_back = held_back
        self.reach([1] * len(positions))
        self.reach([count] * len(positions))
        found = [self.outputs(position, count) for position in positions]
        for name in self._replicator.methods:
            if all(len(outputs[name].failures) == count for outputs in found):
                problem = f"method {name!r} failed in each of the first {count:,} replications"
                self._stop(name, 0, 0, f"{problem}, at first with {found[0][name].failures[0]}")
        self._held_back = None
        for finished in held_back:
            self._save(finished)

    def _save(self, finished: Finished) -> None:
        all_failed = any(len(one.failures) == len(one) for one in finished.outputs.values())
        if all_failed and self._held_back is not None:
            self._held_back.append(finished)
        elif self._archive:
            self._archive.save(finished)

    def reach(self, counts: Sequence[int]) -> None:
        """Run what is lacking for so many replications of each setting."""
        lacking = [
            gap for position, count in enumerate(counts) for gap in self._gaps(position, count)
        ]
        done = sum(counts) - sum(gap.stop - gap.start for gap in lacking)
        with (
            progress_bar("Replications", sum(counts), enabled=self._progress, done=done) as advance,
            closing(self._mapper(self._batches(lacking))) as results,
        ):
            for finished in results:
                batch = finished.batch
                if finished.failed_draw:
                    replication, message = finished.failed_draw
                    self._stop(None, batch.position, replication, f"draw failed with {message}")
                self._save(finished)
                for name, outputs in finished.outputs.items():
                    self._runs[batch.position][name].append((batch.start, outputs))
                self._timed[batch.position] += batch.stop - batch.start, finished.seconds
                advance(batch.stop - batch.start)

    def _gaps(self, position: int, count: int) -> Iterator[Batch]:
        """Yield the stretches of a setting's replications that lack the same methods."""
        names = np.array(list(self._runs[position]), dtype=object)
        lacks = np.ones((count, len(names)), dtype=bool)
        for column, runs in enumerate(self._runs[position].values()):
            for start, outputs in runs:
                lacks[start : start + len(outputs), column] = False
        starts = [0, *(1 + np.flatnonzero((lacks[1:] != lacks[:-1]).any(axis=1))).tolist()]
        for start, stop in zip(starts, [*starts[1:], count], strict=True):
            if lacks[start].any():
                yield Batch(position, start, stop, tuple(names[lacks[start]]))

    def _batches(self, gaps: list[Batch]) -> Iterator[Batch]:
        """Cut the gaps into batches, by the time that their setting's replications have taken."""
        wanted = _SECONDS_WITH_A_STORE if self._archive else _SECONDS
        for gap in gaps:
            most = _MOST_VALUES // math.prod(self._replicator.shapes[gap.position])
            start = gap.start
            while start < gap.stop:
                count, seconds = self._timed[gap.position]
                size = max(1, int(min(wanted * count / (seconds + 1e-9), 20 * count, most)))
                yield Batch(gap.position, start, min(start + size, gap.stop), gap.methods)
                start += size

    def _stop(self, method: str | None, position: int, replication: int, problem: str) -> NoReturn:
        """Raise an error that has the user's own as its cause, by making that happen once more."""
        setting = self._replicator.settings[position]
        error = InputValueError(
            "draw" if method is None else "methods",
            f"{problem}. To {'repeat that' if method is None else 'get that data set'}, catch this "
            f"error and call error.replay({called_with(setting, replication)}); at a prompt, "
            f"sys.last_value is the error. The seed was {self._replicator.seed}.",
        )
        error.replay = self._replay  # type: ignore[attr-defined]
        try:
            data = self._replicator.drawing(setting)(replication)
            if method is not None:
                self._replicator.applying(method, setting)(data, replication)
        except Exception as cause:
            raise error from cause
        raise error
