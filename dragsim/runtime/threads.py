"""Run short tasks that release the GIL on a pool of threads, in order and interruptibly."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from dragsim.arrays import Mask
from dragsim.runtime import checks

K = TypeVar("K")
R = TypeVar("R")

MAX_WORKERS = 1024
_worker = threading.local()


def worker_count(workers: int | None) -> int:
    """Check `workers`; None stands for every core that this process may use."""
    if workers is not None:
        return checks.integer("workers", workers, at_most=MAX_WORKERS)
    try:
        from loky import cpu_count  # it knows a container's quota
    except ImportError:  # the host has no semaphores, but threads work
        return os.cpu_count() or 1
    return int(cpu_count())


def stop_flag() -> Mask:
    """Return a one-element array that turns true if the calling task's run is abandoned.

    A kernel that can take long polls it, and its caller then calls `checkpoint`.
    """
    return getattr(_worker, "stop", np.zeros(1, dtype=np.bool_))


def checkpoint() -> None:
    """End the calling task if its run was abandoned. Long tasks call this between kernels."""
    if stop_flag()[0]:
        raise CancelledError


def thread_map(
    function: Callable[[K], R], keys: Iterable[K], workers: int
) -> Generator[R, None, None]:
    """Yield ``function(key)`` in the keys' order, holding only a few results at a time.

    The pool lives no longer than the call, so that it is safe to fork afterwards.
    """
    stop = np.zeros(1, dtype=np.bool_)
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_worker, "stop", stop))
    pending: deque[Future[R]] = deque()
    try:
        for key in keys:
            pending.append(pool.submit(function, key))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        stop[0] = True
        pool.shutdown(cancel_futures=True)
