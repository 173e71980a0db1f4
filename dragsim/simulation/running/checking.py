"""Choose a few outputs that came from a store or a worker, and run them again here."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from dragsim.arrays import Floats, Indices, Mask
from dragsim.runtime.storage.replay import differing
from dragsim.simulation.running.outputs import KEYS, Outputs
from dragsim.simulation.running.replications import Finished, Job, jobs_for

_LEAST = 2
_MOST = 50
_ONE_IN = 50
# This process checks alone what many workers do, so it may spend only so much of their time.
_FREE_SECONDS = 2.0
_SHARE_OF_THE_TIME = 0.1

Run = Callable[[Job], Finished]


def sample_size(count: int) -> int:
    """Return how many of a setting's outputs are run again: one in fifty, from two to fifty."""
    return min(max(count // _ONE_IN, _LEAST), _MOST, count)


class Checker:
    """Its checks return the methods whose outputs other code must have made."""

    def __init__(
        self, run: Run, on_unrepeatable: Callable[[list[str]], None], batch: int | None
    ) -> None:
        self._run = run
        self._batch = batch
        self._on_unrepeatable = on_unrepeatable
        self._received: Counter[tuple[int, tuple[str, ...]]] = Counter()  # from workers
        self._checked: Counter[tuple[int, tuple[str, ...]]] = Counter()
        self._met: set[object] = set()  # workers, and the kinds of each method's failures
        self._began = time.monotonic()
        self._seconds = 0.0  # spent on the workers' outputs

    def of_a_store(
        self, position: int, given: Mapping[str, Outputs], also: Mapping[str, list[int]]
    ) -> list[str]:
        """Check a setting's stored outputs, and `also` these replications among them."""
        size = sample_size(max(int(one.done.sum()) for one in given.values()))
        chosen = self._chosen(given, size)
        for name, rows in also.items():
            chosen[name] |= self._with_their_batches(rows, len(given[name]))
        return self._changed(position, np.arange(max(map(len, given.values()))), given, chosen)

    def of_a_worker(self, finished: Finished, worker: str) -> list[str]:
        """Check some of a job's outputs, if any are due. A new worker's or failure's always are."""
        job = finished.job
        work = job.position, job.methods
        self._received[work] += len(job.rows)
        due = sample_size(self._received[work]) - self._checked[work]
        kinds = {
            (name, message.partition(":")[0])
            for name, outputs in finished.outputs.items()
            for message in itertools.islice(outputs.failures.values(), 1)
        }
        start = time.monotonic()
        has_time = self._seconds < _FREE_SECONDS + _SHARE_OF_THE_TIME * (start - self._began)
        if self._met >= {worker, *kinds} and not (due > 0 and has_time):
            return []
        self._met |= {worker, *kinds}
        chosen = self._chosen(finished.outputs, max(due, 1))
        self._checked[work] += int(np.any(list(chosen.values()), axis=0).sum())
        changed = self._changed(job.position, job.rows, finished.outputs, chosen)
        self._seconds += time.monotonic() - start
        return changed

    def _chosen(self, given: Mapping[str, Outputs], size: int) -> dict[str, Mask]:
        """Take each method's telling rows; then the others', which are drawn anyway; then a spread.

        Of batches, take the one with the first telling row.
        """
        telling = {name: _telling_rows(one) for name, one in given.items()}
        chosen = {}
        for name, outputs in given.items():
            own = [] if self._batch else telling[name]
            done = np.flatnonzero(outputs.done)
            spread = done[np.linspace(0, len(done) - 1, min(size, len(done))).astype(int)]
            candidates = itertools.chain(own, *telling.values(), spread.tolist())
            rows = list(dict.fromkeys(row for row in candidates if outputs.done[row]))
            count = 1 if self._batch else max(size, len(own))
            chosen[name] = self._with_their_batches(rows[:count], len(outputs))
        return chosen

    def _with_their_batches(self, rows: list[int], count: int) -> Mask:
        size = self._batch or 1
        is_chosen = np.zeros(count // size, dtype=bool)
        is_chosen[np.array(rows, dtype=int) // size] = True
        return is_chosen.repeat(size)

    def _changed(
        self, position: int, rows: Indices, given: Mapping[str, Outputs], chosen: Mapping[str, Mask]
    ) -> list[str]:
        """Run each method's chosen rows again. Row r of its outputs is replication `rows[r]`."""

        def run_chosen() -> dict[str, dict[str, Floats]]:
            found = {name: Outputs.empty(len(rows), one.components) for name, one in given.items()}
            for job in jobs_for(position, chosen):
                finished = self._run(Job(position, rows[job.rows], job.methods))
                for name, part in finished.outputs.items():
                    found[name].paste(job.rows, part)
                    given[name].note_names(part)  # a store does not keep those
            return _numbers(found, chosen)

        changed, unrepeatable = differing(_numbers(given, chosen), run_chosen)
        if unrepeatable:
            self._on_unrepeatable(unrepeatable)
        return changed


def _numbers(
    outputs: Mapping[str, Outputs], chosen: Mapping[str, Mask]
) -> dict[str, dict[str, Floats]]:
    """Return what each method gave in its chosen rows, without the keys that it never gave."""
    return {
        name: {
            key: values
            for key, array in outputs[name].values.items()
            if not np.isnan(values := array[chosen[name]]).all()
        }
        for name in chosen
    }


def _telling_rows(outputs: Outputs) -> list[int]:
    """Return the rows most likely to have taken a rare branch: the extremes, a failure and a 0."""
    rows = list(itertools.islice(outputs.failures, 1))
    if not outputs.values:
        return rows
    key = next((key for key in KEYS if key in outputs.values), min(outputs.values))
    estimates = outputs.values[key].reshape(len(outputs), -1)
    estimates = np.where(np.isinf(estimates), np.nan, estimates)
    known = ~np.isnan(estimates)
    if known.any():
        with np.errstate(all="ignore"):
            count = known.sum(axis=0)
            centred = estimates - np.nansum(estimates, axis=0) / count
            scores = centred / np.sqrt(np.nansum(centred**2, axis=0) / count)
        scores[known & np.isnan(scores)] = 0  # a component that is constant
        rows += [int(end(scores)) // scores.shape[1] for end in (np.nanargmin, np.nanargmax)]
        rows += np.flatnonzero((estimates == 0).any(axis=1))[:1].tolist()
    return list(dict.fromkeys(rows))
