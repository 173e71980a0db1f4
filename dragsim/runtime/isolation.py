"""Work with the process's own settings switched off, and put them back, whatever threads do.

Warning filters, matplotlib's settings and the size of BLAS's pool belong to the whole process. Two
threads that each saved and restored them would leave them changed, so they take turns.
"""

import functools
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

GLOBAL_SETTINGS = threading.RLock()
_this_thread = threading.local()


class _OnQuietThread(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return getattr(_this_thread, "quiet", False)


class _AnyWarningHere(Warning, metaclass=_OnQuietThread):
    """As a filter's category, it matches every warning of a thread inside `quiet`, and no other."""


@contextmanager
def quiet() -> Iterator[None]:
    """Ignore the calling thread's warnings."""
    with GLOBAL_SETTINGS, warnings.catch_warnings():
        warnings.simplefilter("ignore", _AnyWarningHere)
        before = getattr(_this_thread, "quiet", False)
        _this_thread.quiet = True
        try:
            yield
        finally:
            _this_thread.quiet = before


@functools.lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Find the libraries' pools of threads, anew if the number of loaded modules has changed."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread, so that sums do not depend on the machine."""
    limited: AbstractContextManager[Any] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limited
