"""Where units of work run: on threads, in local processes, or on a Dask cluster.

A backend takes tasks without arguments, and yields their results as they finish.
"""

import functools
import importlib.metadata
import itertools
import logging
import operator
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from dragsim._version import __version__
from dragsim.runtime.lazy import require
from dragsim.runtime.threads import thread_map, worker_count

Task = Callable[[], Any]
Results = Generator[Any, None, None]
Backend = Callable[[Iterable[Task]], Results]

_CONNECT_SECONDS = 3
_BATCH_SECONDS = 1.0  # Dask spends milliseconds on each task, so short units travel together


@contextmanager
def open_backend(workers: int | None, scheduler: Any, *, processes: bool) -> Iterator[Backend]:
    """Yield the cluster if there is a `scheduler`; else processes, or threads, on this machine."""
    if scheduler is None:
        yield functools.partial(_processes if processes else _threads, worker_count(workers))
        return
    if workers is not None:
        raise ValueError("workers has no effect with a scheduler, whose own workers do the work")
    require("cluster", "a scheduler")
    from distributed import Client

    with ExitStack() as stack:
        if isinstance(scheduler, str):
            scheduler = stack.enter_context(_connect(scheduler))
        elif not isinstance(scheduler, Client):
            raise TypeError(f"scheduler must be an address or a Dask client, not {scheduler!r}")
        _check_workers(scheduler)
        yield functools.partial(_cluster, scheduler)


def _threads(workers: int, tasks: Iterable[Task]) -> Results:
    return thread_map(operator.call, tasks, workers)


def _processes(workers: int, tasks: Iterable[Task]) -> Results:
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


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ValueError(
            f"scheduler {address} cannot be reached: {error}. Check the address, which looks "
            "like tcp://HOST:8786, and that dask scheduler is running there."
        ) from None


def _check_workers(client: Any) -> None:
    versions = client.run(importlib.metadata.version, "dragsim", on_error="return")
    for address, version in versions.items():
        if version != __version__:
            found = f"dragsim {version}" if isinstance(version, str) else "no dragsim"
            raise ValueError(
                f"scheduler has a worker, {address}, with {found}: install {__version__} on it"
            )
    if not versions:
        logging.getLogger("dragsim").warning("The cluster has no workers yet; waiting for one.")


def _run_batch(tasks: list[Task]) -> tuple[list[Any], float]:
    start = time.perf_counter()
    return [task() for task in tasks], time.perf_counter() - start


def _cluster(client: Any, tasks: Iterable[Task]) -> Results:
    """Each task carries its data, so the scheduler can give it to another worker if one dies."""
    from distributed import KilledWorker, as_completed

    waiting, running = iter(tasks), set()
    finished: Any = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]

    def submit(size: int) -> None:
        if batch := list(itertools.islice(waiting, size)):
            running.add(future := client.submit(_run_batch, batch, pure=False))
            finished.add(future)

    try:
        for _ in range(max(8, 3 * sum(client.nthreads().values()))):
            submit(1)
        count, seconds = 0, 1e-9
        for future in finished:
            results, spent = future.result()
            running.remove(future)
            count, seconds = count + len(results), seconds + spent
            submit(max(1, min(count, int(_BATCH_SECONDS * count / seconds))))
            yield from results
    except (CancelledError, KilledWorker) as error:
        raise ConnectionError(f"the cluster could not finish the run: {error}") from error
    finally:
        if running and client.status == "running":
            client.cancel(list(running))
