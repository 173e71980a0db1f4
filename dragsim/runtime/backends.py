"""Where units of work run: on threads, in local processes, or on a Dask cluster.

A backend takes tasks without arguments, and yields their results as they finish.
"""

import functools
import operator
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from dragsim.runtime.errors import InputValueError
from dragsim.runtime.lazy import require
from dragsim.runtime.threads import thread_map, worker_count

Task = Callable[[], Any]
Results = Generator[Any, None, None]
Backend = Callable[[Iterable[Task]], Results]


@contextmanager
def open_backend(workers: int | None, scheduler: Any, *, processes: bool) -> Iterator[Backend]:
    """Yield the cluster if there is a `scheduler`; else processes, or threads, on this machine."""
    if scheduler is None:
        yield functools.partial(_in_processes if processes else _on_threads, worker_count(workers))
        return
    if workers is not None:
        raise InputValueError(
            "workers", "workers has no effect with a scheduler, whose own workers do the work"
        )
    require("cluster", "a scheduler")
    from dragsim.runtime import cluster

    with cluster.connected(scheduler) as client:
        yield functools.partial(cluster.run, client)


def _on_threads(workers: int, tasks: Iterable[Task]) -> Results:
    return thread_map(operator.call, tasks, workers)


def _in_processes(workers: int, tasks: Iterable[Task]) -> Results:
    from joblib import Parallel, delayed

    pool = Parallel(workers, backend="loky", return_as="generator_unordered", batch_size=1)
    results = pool(delayed(_run_for)(os.getpid(), task) for task in tasks)
    try:
        for result in results:  # noqa: UP028  (yield from would close it outside the filter)
            yield result
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib remarks on the tasks that it cancels
            results.close()


def _run_for(parent: int, task: Task) -> Any:
    if os.getpid() != parent:
        _follow(parent)
    return task()


@functools.cache
def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == first:
            time.sleep(0.5)
        os._exit(1)

    first = parent if os.name == "posix" else os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
