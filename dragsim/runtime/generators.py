"""Random generators that a user's code draws from without being given them."""

import gc
import hashlib
import itertools
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from dragsim.runtime.users_code import closed_over, globals_of, is_users, is_users_module

# ruff: noqa: NPY002  (the legacy interface is the subject here)

# Those behind numpy.random.normal, scipy's rvs and pandas' sample; and behind random.gauss.
GLOBAL_GENERATORS = (np.random.random.__self__, random.random.__self__)  # type: ignore[attr-defined]
GENERATORS = (
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    np.random.SeedSequence,
    random.Random,
)
_MOST_SEARCHED = 10_000  # objects
_MOST_IN_ONE = 200  # of a container's items
_WAITS = ("threading", "joblib.parallel")  # the modules in which a thread waits for others
_TURNS = threading.Lock()
_having_a_turn: list[int] = []
Outcome = TypeVar("Outcome")


def _global_states() -> tuple[Any, Any]:
    return np.random.get_state(legacy=False), random.getstate()


def _are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return all(_are_equal(first[key], second[key]) for key in first)
    return bool((first == second).all() if isinstance(first, np.ndarray) else first == second)


def _is_waiting(thread: int) -> bool:
    """Tell a thread that waits for other threads, as a method does for those that it started."""
    frame = sys._current_frames().get(thread)  # noqa: SLF001  (it is documented)
    return frame is None or frame.f_globals.get("__name__") in _WAITS


@contextmanager
def _turn() -> Iterator[None]:
    """Let one thread at a time have the global generators. One that only waits gives way."""
    this = threading.get_ident()
    while True:
        with _TURNS:
            if all(one == this or _is_waiting(one) for one in _having_a_turn):
                _having_a_turn.append(this)
                break
        time.sleep(0.001)
    try:
        yield
    finally:
        with _TURNS:
            _having_a_turn.remove(this)


def run_seeded(run: Callable[[bool], Outcome], *, is_known_to_draw: bool = False) -> Outcome:
    """Return ``run(False)``, or ``run(True)`` if that draws from a global generator.

    Seeding them takes longer than most replications, so `run` is told whether it must. They are put
    back afterwards.
    """
    with _turn():
        before = _global_states()

        def have_moved() -> bool:
            return not all(map(_are_equal, before, _global_states()))

        try:
            outcome = run(is_known_to_draw)
            return run(True) if not is_known_to_draw and have_moved() else outcome
        finally:
            if have_moved():
                of_numpy, of_python = before
                np.random.set_state(of_numpy)
                random.setstate(of_python)


def seed_globals(key: str) -> None:
    """Seed both global generators by a hash of some text. Both are MT19937, so each gets half."""
    words = hashlib.shake_128(f"global|{key}".encode(errors="surrogatepass")).digest(32)
    np.random.seed(np.frombuffer(words[:16], "<u4"))
    random.seed(int.from_bytes(words[16:], "little"))


def held_generators(value: object) -> list[Any]:
    """Return the other generators that are within reach of a value, the nearest first."""
    found = []
    queue = [value]
    seen = {id(value), *map(id, GLOBAL_GENERATORS)}
    for one in itertools.islice(queue, _MOST_SEARCHED):
        if not issubclass(type(one), GENERATORS):
            further = {id(part): part for part in _referents(one) if id(part) not in seen}
            seen.update(further)
            queue += further.values()
        elif not isinstance(one, random.SystemRandom):  # which has no state
            found.append(one)
    return found


def _referents(value: Any) -> list[Any]:
    """Return what a value holds. Installed functions, classes and modules are not entered."""
    kind = type(value)
    if kind is FunctionType:
        own = globals_of(value).values() if is_users(value.__code__.co_filename) else ()
        return [*own, *closed_over(value), value.__defaults__, value.__kwdefaults__]
    if issubclass(kind, ModuleType):
        return [*vars(value).values()] if is_users_module(value.__name__) else []
    if issubclass(kind, type):
        is_own = is_users_module(value.__module__)
        return [*vars(value).values(), *value.__bases__] if is_own else []
    return gc.get_referents(value)[:_MOST_IN_ONE]
