"""Work with the process's own settings switched off, and put them back, whatever threads do.

Warning filters and the size of BLAS's pool belong to the whole process. Two threads that each saved
and restored them would leave them changed, and a lock would hang a method that starts threads. So
the first thread to come changes them, and the last to leave undoes that.
"""

import functools
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any, Literal

Action = Literal["ignore", "always"]

_CHANGING = threading.RLock()  # held only for a moment
_users: Counter[str] = Counter()  # of each change
_undoing = {name: ExitStack() for name in ("ignore", "always", "blas")}
_this_thread = threading.local()


@contextmanager
def _shared(name: str) -> Iterator[ExitStack]:
    """Yield where to put what undoes a change, once its last user has left."""
    with _CHANGING:
        _users[name] += 1
    try:
        yield _undoing[name]
    finally:
        with _CHANGING:
            _users[name] -= 1
            if not _users[name]:
                _undoing[name].close()


class _OnThisThread(type):
    """As a filter's category, such a class matches every warning of the threads that ask for it."""

    def __subclasscheck__(cls, subclass: type) -> bool:
        return getattr(_this_thread, "action", None) == cls.__name__


_CATEGORIES: dict[Action, Any] = {
    action: _OnThisThread(action, (Warning,), {}) for action in ("ignore", "always")
}
_filtered: dict[Action, dict[int, Any]] = {action: {} for action in _CATEGORIES}


def _remove_filters(action: Action) -> None:
    """Take ours out of each list that has had it. `catch_warnings` may bring any of them back."""
    current: Any = warnings.filters
    for filters in (*_filtered[action].values(), current):
        filters[:] = [one for one in filters if _CATEGORIES[action] not in one]
    _filtered[action].clear()


@contextmanager
def _filtering(action: Action) -> Iterator[None]:
    before = getattr(_this_thread, "action", None)
    with _shared(action) as undoing:
        with _CHANGING:
            if not _filtered[action]:
                undoing.callback(_remove_filters, action)
            warnings.simplefilter(action, _CATEGORIES[action])
            _filtered[action][id(warnings.filters)] = warnings.filters
        _this_thread.action = action
        try:
            yield
        finally:
            _this_thread.action = before


def quiet() -> AbstractContextManager[None]:
    """Ignore the calling thread's warnings."""
    return _filtering("ignore")


@contextmanager
def recorded_warnings() -> Iterator[list[Warning | str]]:
    """Yield a list that receives all the calling thread's warnings, in place of the screen."""
    caught: list[Warning | str] = []
    before = getattr(_this_thread, "caught", None)
    with _filtering("always"):
        with _CHANGING:
            shown = warnings.showwarning
            if getattr(shown, "func", None) is not _record_or_show:
                warnings.showwarning = ours = functools.partial(_record_or_show, shown)
                _undoing["always"].callback(_show_as_before, ours)
        _this_thread.caught = caught
        try:
            yield caught
        finally:
            _this_thread.caught = before


def _record_or_show(show: Any, message: Warning | str, *where: Any, **more: Any) -> None:
    if getattr(_this_thread, "caught", None) is None:
        show(message, *where, **more)
    else:
        _this_thread.caught.append(message)


def _show_as_before(ours: Any) -> None:
    before = ours.args[0]
    if warnings.showwarning is ours:
        warnings.showwarning = before


@functools.lru_cache(maxsize=1)
def _thread_pools(modules: int) -> tuple[Any, Any]:
    """Find the pools of BLAS and of OpenMP, anew if the number of loaded modules has changed."""
    from threadpoolctl import ThreadpoolController

    pools = ThreadpoolController()
    return pools.select(user_api="blas"), pools.select(user_api="openmp")


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS, OpenMP and Numba to one thread, so that sums do not depend on the machine.

    The last two have a limit for each calling thread.
    """
    blas, openmp = _thread_pools(len(sys.modules))
    with _shared("blas") as undoing, ExitStack() as own:
        with _CHANGING:
            if any(one.num_threads != 1 for one in blas.lib_controllers):
                undoing.enter_context(blas.limit(limits=1))
        own.enter_context(openmp.limit(limits=1))
        if (count := numba_threads()) > 1:
            sys.modules["numba"].set_num_threads(1)
            own.callback(sys.modules["numba"].set_num_threads, count)
        yield


def numba_threads() -> int:
    """Return the threads of Numba's parallel loops. Until one has run, there are none to limit."""
    with suppress(KeyError, AttributeError, ValueError):
        numba = sys.modules["numba"]
        numba.threading_layer()  # whereas asking for their number would start them
        return int(numba.get_num_threads())
    return 0
