"""Where units of work run: on threads, in local processes, or on a Dask cluster.

A backend takes tasks without arguments, and yields their results as they finish.
"""

import functools
import multiprocessing
import operator
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from typing import Any

from dragsim.runtime.errors import InputValueError
from dragsim.runtime.isolation import quiet
from dragsim.runtime.lazy import require
from dragsim.runtime.threads import thread_map, worker_count

KILLED = (
    "a worker process was killed, perhaps for lack of memory. Any store keeps what was finished; "
    "run again, with fewer workers if need be."
)

Task = Callable[[], Any]
Results = Generator[Any, None, None]
Backend = Callable[[Iterable[Task]], Results]


@contextmanager
def open_backend(
    workers: int | None, scheduler: Any, module: str, *, processes: bool
) -> Iterator[Backend]:
    """Yield the cluster if there is a `scheduler`; else processes, or threads, on this machine.

    A cluster must be able to import `module`, which the tasks come from.
    """
    if scheduler is None:
        yield functools.partial(_in_processes if processes else _on_threads, worker_count(workers))
        return
    if workers is not None:
        raise InputValueError(
            "workers", "workers has no effect with a scheduler, whose own workers do the work"
        )
    require("cluster", "a scheduler")
    from dragsim.runtime.workers import cluster

    with cluster.connected(scheduler, module) as connection:
        yield connection.run


def _on_threads(workers: int, tasks: Iterable[Task]) -> Results:
    return thread_map(operator.call, tasks, workers)


def _in_processes(workers: int, tasks: Iterable[Task]) -> Results:
    from joblib import Parallel, delayed

    watched, _ = _lifeline()
    options = {"initializer": follow_parent, "initargs": (watched,)} if workers > 1 else {}
    pool = Parallel(
        workers, backend="loky", return_as="generator_unordered", batch_size=1, **options
    )
    results = pool(delayed(task)() for task in tasks)
    try:
        for result in results:  # noqa: UP028  (yield from would close it outside the filter)
            yield result
    except BrokenExecutor as error:
        raise ChildProcessError(KILLED) from error
    finally:
        with quiet():  # joblib remarks on the tasks that it cancels
            results.close()


@functools.cache
def _lifeline() -> tuple[Any, Any]:
    """Return both ends of a pipe that nobody writes to. The system closes it when we end."""
    return multiprocessing.Pipe(duplex=False)


def follow_parent(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent process, and end when it does, even if it is killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
