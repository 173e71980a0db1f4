"""Choose a few outputs that came from a store or a worker, and run them again here."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from dragsim.arrays import Floats, Indices, Mask
from dragsim.runtime.storage.replay import differing
from dragsim.simulation.running.outputs import KEYS, Outputs
from dragsim.simulation.running.replications import Finished, Job, Replicator, jobs_for

_LEAST = 2
_MOST = 50
_ONE_IN = 50
_ONE_IN_WITHOUT_A_DIGEST = 10
# This process checks alone what many workers do, so it may spend only so much of their time.
_FREE_SECONDS = 2.0
_SHARE_OF_THE_TIME = 0.1

Run = Callable[[Job], Finished]


def sample_size(count: int) -> int:
    """Return how many of a setting's outputs are run again: one in fifty, from two to fifty."""
    return min(max(count // _ONE_IN, _LEAST), _MOST, count)


class Checker:
    """Its checks return the methods whose outputs other code must have made.

    `on_unrepeatable` is told of the methods that cannot be checked, and whether in a store.
    """

    def __init__(
        self, replicator: Replicator, run: Run, on_unrepeatable: Callable[[list[str], bool], None]
    ) -> None:
        self._run = run
        self._batch = replicator.batch
        self._tolerance = replicator.tolerance
        self._on_unrepeatable = on_unrepeatable
        self._adopted: set[tuple[int, str]] = set()  # settings and methods that need no more check
        self._received: Counter[tuple[int, tuple[str, ...]]] = Counter()  # from workers
        self._checked: Counter[tuple[int, tuple[str, ...]]] = Counter()
        self._met: set[object] = set()  # workers, and the kinds of each method's failures
        self._began = time.monotonic()
        self._seconds = 0.0  # spent on the workers' outputs

    def of_a_store(
        self, position: int, given: Mapping[str, Outputs], also: Mapping[str, list[int]]
    ) -> list[str]:
        """Check a setting's stored outputs, and `also` these replications among them."""
        given = {name: one for name, one in given.items() if (position, name) not in self._adopted}
        if not given:
            return []
        size = sample_size(max(int(one.done.sum()) for one in given.values()))
        chosen = self._chosen(given, size)
        for name in given:
            chosen[name] |= self._with_their_batches(also[name], len(given[name]))
        return self._changed(position, np.arange(max(map(len, given.values()))), given, chosen)

    def may_adopt(self, position: int, name: str, outputs: Outputs) -> bool:
        """Check stored outputs of which no digest tells the code. That takes more of them."""
        done = np.flatnonzero(outputs.done)
        size = max(sample_size(len(done)), len(done) // _ONE_IN_WITHOUT_A_DIGEST)
        chosen = self._chosen({name: outputs}, size)
        if self._batch:
            spread = done[:: self._batch * _ONE_IN_WITHOUT_A_DIGEST][1:].tolist()
            chosen[name] |= self._with_their_batches(spread, len(outputs))
        if self._changed(position, np.arange(len(outputs)), {name: outputs}, chosen):
            return False
        self._adopted.add((position, name))
        return True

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
        changed = self._changed(job.position, job.rows, finished.outputs, chosen, worker)
        self._seconds += time.monotonic() - start
        return changed

    def _chosen(self, given: Mapping[str, Outputs], size: int) -> dict[str, Mask]:
        """Take each method's telling rows; then the others', which are drawn anyway; then a spread.

        Of batches, take the one with the first telling row.
        """
        telling = {name: _telling_rows(one) for name, one in given.items()}
        everyones = list(dict.fromkeys(itertools.chain(*telling.values())))
        chosen = {}
        for name, outputs in given.items():
            own = [] if self._batch else telling[name]
            done = np.flatnonzero(outputs.done)
            spread = done[np.linspace(0, len(done) - 1, min(size, len(done))).astype(int)]
            count = 1 if self._batch else max(size, len(own))
            candidates = [*own, *everyones[: 2 * count], *spread.tolist()]
            rows = list(dict.fromkeys(row for row in candidates if outputs.done[row]))
            chosen[name] = self._with_their_batches(rows[:count], len(outputs))
        return chosen

    def _with_their_batches(self, rows: list[int], count: int) -> Mask:
        size = self._batch or 1
        is_chosen = np.zeros(count // size, dtype=bool)
        is_chosen[np.array(rows, dtype=int) // size] = True
        return is_chosen.repeat(size)

    def _changed(
        self,
        position: int,
        rows: Indices,
        given: Mapping[str, Outputs],
        chosen: Mapping[str, Mask],
        worker: str | None = None,
    ) -> list[str]:
        """Run each method's chosen rows again. Row r of its outputs is replication `rows[r]`."""

        def run_chosen() -> dict[tuple[str, str], Floats]:
            found = {name: Outputs.empty(len(rows), one.components) for name, one in given.items()}
            for job in jobs_for(position, chosen):
                finished = self._run(Job(position, rows[job.rows], job.methods))
                for name, part in finished.outputs.items():
                    found[name].paste(job.rows, part)
                    for key in part.names.keys() & KEYS:  # which old stores did not keep
                        given[name].names_under(key)[job.rows] = part.names[key]
            return _numbers(found, chosen)

        changed, varying = map(set, differing(_numbers(given, chosen), run_chosen, self._tolerance))

        def is_unrepeatable(name: str) -> bool:
            """A key for the metrics, such as a run time, may vary beside one that does not."""
            has_only_those = all((name, key) in varying for key in given[name].values or [""])
            return has_only_those or any((name, key) in varying for key in KEYS)

        if not changed and (unrepeatable := list(filter(is_unrepeatable, given))):
            self._on_unrepeatable(unrepeatable, worker is None)
        return sorted({name for name, _ in changed})


def _numbers(
    outputs: Mapping[str, Outputs], chosen: Mapping[str, Mask]
) -> dict[tuple[str, str], Floats]:
    """Return what each method gave in its chosen rows, without the keys that it never gave."""
    return {
        (name, key): values
        for name in chosen
        for key, array in outputs[name].values.items()
        if not np.isnan(values := array[chosen[name]]).all()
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
            centred /= np.fmax.reduce(np.abs(centred), axis=0)  # so that its squares can be held
            scores = centred / np.sqrt(np.nansum(centred**2, axis=0) / count)
        scores[known & np.isnan(scores)] = 0  # a component that is constant
        rows += [int(end(scores)) // scores.shape[1] for end in (np.nanargmin, np.nanargmax)]
        rows += np.flatnonzero((estimates == 0).any(axis=1))[:1].tolist()
    return list(dict.fromkeys(rows))
