"""Run tasks on a Dask cluster."""

import itertools
import logging
import pkgutil
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import distributed

from dragsim._version import __version__
from dragsim.runtime.errors import InputTypeError, InputValueError

_CONNECT_SECONDS = 3
_BATCH_SECONDS = 1.0  # Dask spends milliseconds on each task, so short ones travel together
_CHECK_SECONDS = 2.0  # between looks at the workers
_PATIENCE_SECONDS = 20.0  # without any worker


@contextmanager
def connected(scheduler: object, module: str) -> Iterator["Cluster"]:
    """Yield the cluster behind an address or the user's client, if it can import `module`."""
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            scheduler = stack.enter_context(_connect(scheduler))
        if not isinstance(scheduler, distributed.Client):
            raise InputTypeError(
                "scheduler", f"scheduler must be an address or a Dask client, not {scheduler!r}"
            )
        yield Cluster(scheduler, module)


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputValueError(
            "scheduler",
            f"scheduler {address} cannot be reached: {error}. Check the address, which looks "
            "like tcp://HOST:8786, and that dask scheduler is running there.",
        ) from None


def _run_batch(tasks: list[Callable[[], Any]]) -> tuple[list[Any], float]:
    """Return the tasks' results, and the seconds that they took."""
    start = time.perf_counter()
    results = [task() for task in tasks]
    return results, time.perf_counter() - start


class Cluster:
    """A client whose scheduler and workers are checked, also those that join later."""

    def __init__(self, client: Any, module: str) -> None:
        self._client = client
        # The standard library looks these up, since dragsim is what may be missing there.
        self._probes = {"dragsim:__version__": __version__, f"{module}:__name__": module}
        self._checked: set[str] = set()
        self._last_look = self._last_worker = time.monotonic()
        self._check("itself", client.run_on_scheduler)
        if not self._look_at_workers():
            logging.getLogger("dragsim").warning("The cluster has no workers yet; waiting for one.")

    def _check(self, who: str, run: Callable[..., Any]) -> None:
        for name, expected in self._probes.items():
            try:
                found = run(pkgutil.resolve_name, name)
            except (ImportError, AttributeError) as error:
                problem = f"cannot run dragsim ({error})"
            else:
                problem = "" if found == expected else f"has dragsim {found}"
            if problem:
                message = f"scheduler {who} {problem}: install {__version__} and its extras there"
                raise InputValueError("scheduler", message)

    def _look_at_workers(self) -> int:
        """Return the number of the workers' threads. Give up if there are none for long."""
        threads = self._client.nthreads()
        for address in threads.keys() - self._checked:

            def run(*call: Any, address: str = address) -> Any:
                return self._client.run(*call, workers=[address])[address]

            with suppress(OSError, KeyError):  # it has just left
                self._check(f"has a worker, {address}, that", run)
                self._checked.add(address)
        self._last_look = time.monotonic()
        if threads:
            self._last_worker = self._last_look
        elif self._last_look - self._last_worker > _PATIENCE_SECONDS:
            raise ConnectionError(
                f"the cluster has had no worker for {_PATIENCE_SECONDS:.0f} s. Start one and run "
                "again; any store keeps what was finished."
            )
        return int(sum(threads.values()))

    def _finished(self, running: set[Any]) -> Any:
        """Wait until some futures have finished, and return them."""
        while True:
            if time.monotonic() - self._last_look > _CHECK_SECONDS:
                self._look_at_workers()
            with suppress(TimeoutError), self._client.as_current():
                return distributed.wait(running, _CHECK_SECONDS, "FIRST_COMPLETED").done  # type: ignore[no-untyped-call]

    def run(self, tasks: Iterable[Callable[[], Any]]) -> Generator[Any, None, None]:
        """Yield the tasks' results as they finish.

        Each task carries its data, so the scheduler can give it to another worker if one dies.
        """
        waiting = iter(tasks)
        running = set()

        def submit(size: int) -> None:
            if batch := list(itertools.islice(waiting, size)):
                running.add(self._client.submit(_run_batch, batch, pure=False))

        tasks_done = 0
        seconds_spent = 1e-9
        try:
            for _ in range(max(8, 3 * self._look_at_workers())):
                submit(1)
            while running:
                for future in self._finished(running):
                    try:
                        # A result can be lost with its worker, and is then waited for again.
                        results, seconds = future.result(timeout=_CHECK_SECONDS)
                    except TimeoutError:
                        continue
                    running.remove(future)
                    tasks_done += len(results)
                    seconds_spent += seconds
                    # A batch is never larger than the number of tasks by which its time is judged.
                    fitting = int(_BATCH_SECONDS * tasks_done / seconds_spent)
                    submit(max(1, min(tasks_done, fitting)))
                    yield from results
        except (CancelledError, distributed.KilledWorker, ImportError) as error:
            raise ConnectionError(f"the cluster could not finish the run: {error}") from error
        finally:
            if running and self._client.status == "running":
                self._client.cancel(list(running))
