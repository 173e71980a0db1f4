"""Run tasks on a Dask cluster."""

import importlib.metadata
import itertools
import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, KilledWorker, as_completed

from dragsim._version import __version__
from dragsim.runtime.errors import InputTypeError, InputValueError

_CONNECT_SECONDS = 3
_BATCH_SECONDS = 1.0  # Dask spends milliseconds on each task, so short ones travel together


@contextmanager
def connected(scheduler: object) -> Iterator[Client]:
    """Yield the user's client, or a new one for an address, once its workers are checked."""
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            scheduler = stack.enter_context(_connect(scheduler))
        if not isinstance(scheduler, Client):
            raise InputTypeError(
                "scheduler", f"scheduler must be an address or a Dask client, not {scheduler!r}"
            )
        _check_workers(scheduler)
        yield scheduler


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputValueError(
            "scheduler",
            f"scheduler {address} cannot be reached: {error}. Check the address, which looks "
            "like tcp://HOST:8786, and that dask scheduler is running there.",
        ) from None


def _check_workers(client: Any) -> None:
    versions = client.run(importlib.metadata.version, "dragsim", on_error="return")
    for address, version in versions.items():
        if version != __version__:
            found = f"dragsim {version}" if isinstance(version, str) else "no dragsim"
            raise InputValueError(
                "scheduler",
                f"scheduler has a worker, {address}, with {found}: install {__version__} on it",
            )
    if not versions:
        logging.getLogger("dragsim").warning("The cluster has no workers yet; waiting for one.")


def _run_batch(tasks: list[Callable[[], Any]]) -> tuple[list[Any], float]:
    """Return the tasks' results, and the seconds that they took."""
    start = time.perf_counter()
    results = [task() for task in tasks]
    return results, time.perf_counter() - start


def run(client: Any, tasks: Iterable[Callable[[], Any]]) -> Generator[Any, None, None]:
    """Yield the tasks' results as they finish.

    Each task carries its data, so the scheduler can give it to another worker if one dies.
    """
    waiting = iter(tasks)
    running = set()
    finished: Any = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]

    def submit(size: int) -> None:
        if batch := list(itertools.islice(waiting, size)):
            future = client.submit(_run_batch, batch, pure=False)
            running.add(future)
            finished.add(future)

    tasks_done = 0
    seconds_spent = 1e-9
    try:
        threads = sum(client.nthreads().values())
        for _ in range(max(8, 3 * threads)):
            submit(1)
        for future in finished:
            results, seconds = future.result()
            running.remove(future)
            tasks_done += len(results)
            seconds_spent += seconds
            # A batch is never larger than the number of tasks by which its time is judged.
            fitting = int(_BATCH_SECONDS * tasks_done / seconds_spent)
            submit(max(1, min(tasks_done, fitting)))
            yield from results
    except (CancelledError, KilledWorker) as error:
        raise ConnectionError(f"the cluster could not finish the run: {error}") from error
    finally:
        if running and client.status == "running":
            client.cancel(list(running))
