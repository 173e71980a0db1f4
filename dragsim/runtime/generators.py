"""Random generators that a user's code draws from without being given them."""

import gc
import hashlib
import itertools
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from dragsim.runtime.users_code import closed_over, globals_of, is_users, is_users_module

# ruff: noqa: NPY002  (the legacy interface is the subject here)

# Those behind numpy.random.normal, scipy's rvs and pandas' sample; and behind random.gauss.
GLOBAL_GENERATORS = (np.random.random.__self__, random.random.__self__)  # type: ignore[attr-defined]
_KINDS = (
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    np.random.SeedSequence,
    random.Random,
)
_MOST_SEARCHED = 10_000  # objects
_MOST_IN_ONE = 200  # of a container's items


def _global_states() -> tuple[Any, Any]:
    return np.random.get_state(legacy=False), random.getstate()


def _are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return all(_are_equal(first[key], second[key]) for key in first)
    return bool((first == second).all() if isinstance(first, np.ndarray) else first == second)


@contextmanager
def keeping_global_states() -> Iterator[Callable[[], bool]]:
    """Yield a function that tells whether the global generators have moved. Then put them back."""
    before = _global_states()

    def have_moved() -> bool:
        return not all(map(_are_equal, before, _global_states()))

    try:
        yield have_moved
    finally:
        if have_moved():
            np.random.set_state(before[0])
            random.setstate(before[1])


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
        if not issubclass(type(one), _KINDS):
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
