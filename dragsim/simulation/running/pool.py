"""Run a user's own code on many items: here, in worker processes, or on a cluster.

It needs only the core dependencies. Lambdas and the functions of a notebook reach the workers by
forking, or else by value.
"""

import functools
import importlib.util
import itertools
import multiprocessing
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from dragsim.runtime.errors import InputValueError
from dragsim.runtime.threads import worker_count
from dragsim.runtime.workers.backends import KILLED, Results, follow_parent, open_backend

Work = Callable[[Any], Any]
Mapper = Callable[[Iterable[Any]], Results]  # yields the items' results as they finish

_SECONDS_ALONE = 0.5  # unless workers are asked for, a job that ends sooner does without them
_work: "list[_ByValue]" = []  # in a worker


@contextmanager
def open_mapper(work: Work, workers: int | None, scheduler: Any) -> Iterator[Mapper]:
    """Yield a function that does `work` on items. It takes an item only when it is about to run."""
    if scheduler is not None:
        with open_backend(workers, scheduler, type(work).__module__, processes=True) as backend:
            yield lambda items: backend(functools.partial(work, item) for item in items)
        return
    count = worker_count(workers)
    alone = count == 1 or multiprocessing.current_process().daemon or bool(_work)
    hand_over_at = time.monotonic() + (_SECONDS_ALONE if workers is None else 0)
    with ExitStack() as stack:
        pool = functools.cache(lambda: stack.enter_context(_processes(work, count)))

        def mapper(items: Iterable[Any]) -> Results:
            waiting = iter(items)
            for item in waiting:
                if alone or time.monotonic() < hand_over_at:
                    yield work(item)
                else:
                    yield from _in_pool(pool(), itertools.chain([item], waiting), 2 * count)

        yield mapper


@functools.cache
def _thread_pools(modules: int) -> Any:
    """Find the libraries' pools of threads, anew if the number of loaded modules has changed."""
    if importlib.util.find_spec("threadpoolctl") is None:
        return None
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread, if scikit-learn's threadpoolctl is there to do so.

    Their threads would crowd out the workers, and OpenMP's can hang in a forked process.
    """
    pools = _thread_pools(len(sys.modules))
    return nullcontext() if pools is None else pools.limit(limits=1)


class _ByValue:
    """Work that is pickled with its functions' code, and unpickled when it is first needed."""

    def __init__(self, work: Work | bytes) -> None:
        self._work = work

    def __reduce__(self) -> tuple[Any, ...]:
        from numba import cloudpickle  # the copy that the core dependencies have

        try:
            return _ByValue, (cloudpickle.dumps(self._work),)  # type: ignore[no-untyped-call]
        except (pickle.PicklingError, TypeError) as error:
            raise _not_portable(error) from error

    def __call__(self, item: Any) -> Any:
        if isinstance(self._work, bytes):
            try:
                self._work = pickle.loads(self._work)
            except (ImportError, AttributeError) as error:
                raise _not_portable(error) from error
        return self._work(item)


def _not_portable(error: Exception) -> InputValueError:
    message = f"workers cannot be given your functions ({error}): give `workers=1`"
    return InputValueError("workers", message)


def _start_worker(work: _ByValue, watched: Any, parents_end: Any) -> None:
    parents_end.close()
    follow_parent(watched)
    _work.append(work)


def _run_in_worker(item: Any) -> Any:
    return _work[0](item)


def _start_method() -> str:
    """Return the user's way to start processes, or the platform's, without fixing it for good."""
    chosen = multiprocessing.get_start_method(allow_none=True)
    return chosen or multiprocessing.get_all_start_methods()[0]


@contextmanager
def _processes(work: Work, count: int) -> Iterator[futures.ProcessPoolExecutor]:
    """Yield workers that end at once when this block does, or when this process is killed."""
    context = multiprocessing.get_context(_start_method())
    watched, ours = context.Pipe(duplex=False)
    pool = futures.ProcessPoolExecutor(
        count, context, _start_worker, (_ByValue(work), watched, ours)
    )
    with watched, pool, ours:
        yield pool


def _submit(pool: futures.ProcessPoolExecutor, item: Any) -> "futures.Future[Any]":
    """Submit, which may spawn a worker. That one must not run the user's script once more.

    So the script's module does not say, for a moment, where it came from.
    """
    main = vars(sys.modules["__main__"])
    origin: dict[str, Any] = {name: main[name] for name in ("__file__", "__spec__") if name in main}
    if _start_method() != "fork":
        main.update(dict.fromkeys(origin))
    try:
        return pool.submit(_run_in_worker, item)
    finally:
        main.update(origin)


def _in_pool(pool: futures.ProcessPoolExecutor, items: Iterator[Any], ahead: int) -> Results:
    try:
        running = {_submit(pool, item) for item in itertools.islice(items, ahead)}
        while running:
            done, running = futures.wait(running, return_when=futures.FIRST_COMPLETED)
            for future in done:
                yield future.result()
                running.update(_submit(pool, item) for item in itertools.islice(items, 1))
    except futures.BrokenExecutor as error:
        raise ChildProcessError(KILLED) from error
