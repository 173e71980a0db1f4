"""Do one kind of work on many items: here, in fresh local processes, or on a Dask cluster.

Local workers are loky's. They are never forked, since a fork of a process with threads can hang,
and they never run the user's script. Each pool has its own, so none holds code that is out of date.
"""

import ctypes
import functools
import itertools
import logging
import multiprocessing
import os
import re
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, closing, suppress
from typing import Any, NamedTuple, Self

from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.isolation import quiet
from dragsim.runtime.lazy import require
from dragsim.runtime.threads import worker_count
from dragsim.runtime.users_code import users_modules
from dragsim.runtime.workers.sending import NotPortableError, Parcel, packed, unpacked

_SECONDS_ALONE = 0.5  # unless workers are asked for, a job that ends sooner does without them
_MOST_ON_WINDOWS = 60  # it waits on 63 handles at most, and loky needs three
_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")
_ENVIRONMENT = {
    **{f"{name}_NUM_THREADS": "1" for name in _LIBRARIES},
    "VECLIB_MAXIMUM_THREADS": "1",  # Apple's Accelerate
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # a worker that grows has loaded the user's data
}
_PR_SET_PDEATHSIG = 1  # of Linux's prctl
_given_at_start: list[Parcel] = []  # in a local worker, its work

Task = Callable[[], Any]


class Done(NamedTuple):
    """An item, its result, and who did it: None for this process. Local workers have one name."""

    item: Any
    result: Any
    worker: str | None


class WorkerPool:
    """Does `work` on items. Its workers end with its ``with`` block, or with this process.

    A cluster must be able to import `module`.
    """

    def __init__(
        self, work: Callable[[Any], Any], workers: int | None, scheduler: Any, module: str
    ) -> None:
        self._work = work
        self._count = worker_count(workers)
        self._is_asked_for = workers is not None
        self._began = time.monotonic()
        self._stack = ExitStack()
        self._cluster = None
        if scheduler is not None:
            if workers is not None:
                message = "workers has no effect with a scheduler, whose own workers do the work"
                raise InputValueError("workers", message)
            require("cluster", "a scheduler")
            from dragsim.runtime.workers.cluster import connected

            self._cluster = self._stack.enter_context(connected(scheduler, module))
        is_a_worker = multiprocessing.current_process().daemon or bool(_given_at_start)
        self.stays_here = scheduler is None and (self._count == 1 or is_a_worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def is_cluster(self) -> bool:
        """Whether the workers are a cluster's."""
        return self._cluster is not None

    def stay_here(self) -> None:
        """Do all further items in this process, also those that workers have begun."""
        self.stays_here = True

    def distrust(self, problem: str) -> None:
        """Give up workers whose results cannot be used. With a cluster, that is an error."""
        if self.is_cluster:
            raise InputValueError(
                "scheduler",
                f"the cluster's workers {problem}. They may hold an old copy of your code, or "
                "other files or packages: bring those up to date, and restart the workers.",
            )
        warn(f"workers {problem}, so the work is done in this process, as with `workers=1`")
        self.stay_here()

    def map(self, items: Iterable[Any]) -> Generator[Done, None, None]:
        """Yield the items as they are done. An item is taken only when it is about to run."""
        waiting = iter(items)
        begun: dict[int, Any] = {}
        seconds = 0.0  # of the last item
        try:
            for item in waiting:
                begun[0] = item
                if self._is_time_for_workers(seconds):
                    yield from self._on_workers(itertools.chain([item], waiting), begun)
                    break
                start = time.monotonic()
                result = self._work(item)
                seconds = time.monotonic() - start
                yield Done(begun.pop(0), result, None)
        except NotPortableError as error:
            self.distrust(f"cannot be given your functions ({error})")
        except _NoProcessesError as error:
            logging.getLogger("dragsim").info(f"This host starts no workers ({error}).")
            self.stay_here()
        if self.stays_here:
            self._stack.close()
        for item in itertools.chain(begun.values(), waiting):
            yield Done(item, self._work(item), None)

    def _is_time_for_workers(self, seconds_for_an_item: float) -> bool:
        if self.stays_here:
            return False
        if self.is_cluster or self._is_asked_for:
            return True
        if time.monotonic() - self._began < _SECONDS_ALONE:
            return False
        # They take a second or more to start. Short items are done here in the meantime.
        return self._processes.ready.done() or seconds_for_an_item > _SECONDS_ALONE

    @functools.cached_property
    def _pack(self) -> Callable[[Any], Parcel]:
        return functools.partial(packed, modules=users_modules())

    @functools.cached_property
    def _packed_work(self) -> Parcel:
        return self._pack(self._work)

    @functools.cached_property
    def _processes(self) -> "_Processes":
        return self._stack.enter_context(closing(_Processes(self._packed_work, self._count)))

    def _on_workers(self, items: Iterator[Any], begun: dict[int, Any]) -> Iterator[Done]:
        """Yield what the workers do while they are trusted. `begun` keeps what they leave."""
        work = self._packed_work if self.is_cluster else None

        def tasks() -> Iterator[Task]:
            for number, item in enumerate(items):
                begun[number] = item
                yield functools.partial(_do, work, number, self._pack(item))

        with closing((self._cluster or self._processes).run(tasks())) as results:
            for number, result, worker in results:
                yield Done(begun.pop(number), result, worker)
                if self.stays_here:
                    return


class _NoProcessesError(Exception):
    """The host cannot run a pool, as where it has no semaphores."""


class _Processes:
    """Local workers that have been given their work."""

    def __init__(self, work: Parcel, count: int) -> None:
        self._count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
        # Nobody writes to this pipe. The system closes it if this process is killed.
        self._lifeline = multiprocessing.Pipe(duplex=False)
        try:
            from loky import ProcessPoolExecutor

            self._executor = ProcessPoolExecutor(
                self._count,
                initializer=_start,
                initargs=(work, self._lifeline[0]),
                env=_ENVIRONMENT,
            )
        except (ImportError, NotImplementedError, OSError) as error:
            raise _NoProcessesError(error) from None
        self.ready = self._executor.submit(_get_ready)

    def run(self, tasks: Iterator[Task]) -> Generator[Any, None, None]:
        """Yield the tasks' results as they finish."""
        submit = self._executor.submit
        try:
            running = set(map(submit, itertools.islice(tasks, 2 * self._count)))
            while running:
                done, running = futures.wait(running, return_when=futures.FIRST_COMPLETED)
                for future in done:
                    yield future.result()
                    running.update(map(submit, itertools.islice(tasks, 1)))
        except futures.BrokenExecutor as error:
            raise ChildProcessError(
                f"a worker process {_how_it_ended(error)}. Any store keeps what was finished."
            ) from error

    def close(self) -> None:
        """Kill the workers, which compiled code or their own threads could otherwise keep."""
        with quiet():
            self._executor.shutdown(kill_workers=True)
        for end in self._lifeline:
            end.close()


def _how_it_ended(error: Exception) -> str:
    """Name the signal, which only loky's message has, as in {SIGSEGV(-11)}."""
    names = re.findall(r"(SIG\w+)\(-", str(error))
    if not names:
        return "ended without an error, as it does at a call of os._exit"
    if names[0] == "SIGKILL":
        return "was killed by SIGKILL, perhaps for lack of memory: try fewer `workers`"
    is_crash = names[0] in ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE")
    return f"was killed by {names[0]}" + ", a crash in compiled code" * is_crash


# What follows runs in the workers.


def _start(work: Parcel, lifeline: Any) -> None:
    """Leave Ctrl-C to the parent process, and end when it does."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":  # compiled code that keeps the GIL would never let `watch` run
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=watch, daemon=True).start()
    _given_at_start.append(work)


_unpacked_once = functools.lru_cache(maxsize=1)(unpacked)


def _get_ready() -> None:
    _unpacked_once(_given_at_start[0])


def _do(work: Parcel | None, number: int, item: Parcel) -> tuple[int, Any, str]:
    result = _unpacked_once(work or _given_at_start[0])(unpacked(item))
    if sys.stdout is not None:  # what the user's code printed would be lost with the worker
        sys.stdout.flush()
    return number, result, f"{socket.gethostname()}:{os.getpid()}" if work else "local"
