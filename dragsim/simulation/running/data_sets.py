"""Data sets and levels on their way to the user's functions: kept from change, perhaps in batches.

A batch is an array, or a tuple or dict of arrays, with a data set at each place of the first axis.
"""

import copy
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from dragsim.runtime.errors import InputValueError
from dragsim.runtime.generators import GENERATORS, GLOBAL_GENERATORS, held_generators
from dragsim.runtime.storage.code import DataDigests
from dragsim.runtime.users_code import is_users_module
from dragsim.runtime.workers.sending import mend_copies_of_laws

MAX_BATCH = 1_000_000
_OF_PLAIN_DATA = {"numpy", "pandas", "polars", "pyarrow", "xarray", *sys.stdlib_module_names}
_CONSTANTS = {bool, int, float, complex, str, bytes, type(None), np.float64, np.int64}


def protected(data: Any, shared: Mapping[int, Any], *, writable: bool = False) -> Any:
    """Return read-only views of the arrays in plain containers, and copies of everything else.

    The `shared` objects, given by their ids, are not copied. `writable` asks for copies of arrays.
    """
    kind = type(data)
    if kind is np.ndarray and not data.dtype.hasobject and not writable:
        view = data.view()
        view.setflags(write=False)
        return view
    if kind in _CONSTANTS or id(data) in shared:
        return data
    if writable:
        return _deep_copy(data, shared)
    if kind is tuple or kind is list:
        if _CONSTANTS.issuperset(map(type, data)):
            return kind(data)
        return kind([protected(part, shared) for part in data])
    if isinstance(data, tuple) and hasattr(data, "_make"):  # a named tuple
        return data._make(protected(part, shared) for part in data)
    is_record = isinstance(data, SimpleNamespace) or hasattr(kind, "__dataclass_fields__")
    if isinstance(data, dict) or (is_record and _has_all_in_its_dict(data)):
        twin = copy.copy(data)
        parts = vars(twin) if is_record else twin
        parts.update({name: protected(part, shared) for name, part in parts.items()})
        return twin
    return _deep_copy(data, shared)


def _deep_copy(data: Any, shared: Mapping[int, Any]) -> Any:
    mend_copies_of_laws()
    return copy.deepcopy(data, dict(shared))


def _has_all_in_its_dict(record: Any) -> bool:
    return hasattr(record, "__dict__") and not hasattr(record, "__slots__")


def _never_copied(level: Any) -> Iterator[Any]:
    """Yield the objects in a level that keep their identity, since users compare them."""
    if type(level) in (list, tuple, set) or (isinstance(level, tuple) and hasattr(level, "_make")):
        parts: Iterable[Any] = level
    elif isinstance(level, dict):
        parts = (*level, *level.values())
    elif type(level) is np.ndarray:
        parts = level.flat if level.dtype == object else ()
    else:
        is_estimator = hasattr(level, "get_params") and not isinstance(level, type)
        yield from () if type(level) in _CONSTANTS or is_estimator else [level]
        return
    for part in parts:
        yield from _never_copied(part)


def shared_objects(levels: Iterable[Any]) -> dict[int, Any]:
    """Return what `protected` must not copy, where a function is given these levels."""
    levels = [one for one in levels if type(one) not in _CONSTANTS]
    kept = (one for level in levels for one in _never_copied(level))
    # A copy of a generator would give every replication the same numbers.
    return {id(one): one for one in (*GLOBAL_GENERATORS, *held_generators(levels), *kept)}


def takes_no_views(function: Any) -> bool:
    """Tell a Numba function. If it has a signature, it takes no read-only array."""
    return hasattr(function, "py_func")


def with_own_levels(function: Callable[..., Any], levels: Mapping[str, Any]) -> Callable[..., Any]:
    """Return a function that is given these keywords, and cannot spoil them for the next call."""
    shared = shared_objects(levels.values())
    writable = takes_no_views(function)
    names = [
        name
        for name, one in levels.items()
        if type(one) not in _CONSTANTS and id(one) not in shared
    ]
    if not names:
        return functools.partial(function, **levels) if levels else function

    def call(*first: Any, **more: Any) -> Any:
        own = {name: protected(levels[name], shared, writable=writable) for name in names}
        return function(*first, **{**levels, **own, **more})

    return call


class _ButForGenerators(DataDigests):
    """A generator that moves is not spoilt, but unrepeatable, and is reported as that."""

    def parts(self, value: Any) -> list[Any] | None:
        return ["a generator"] if isinstance(value, GENERATORS) else super().parts(value)


class _ButForLibraries(_ButForGenerators):
    """A library's object, such as a GLM's family, may keep notes of its last use."""

    def parts(self, value: Any) -> list[Any] | None:
        module = type(value).__module__
        is_data = module.partition(".")[0] in _OF_PLAIN_DATA or isinstance(value, np.ndarray | type)
        own = super().parts(value)
        return [module] if own is None and not is_data and not is_users_module(module) else own


class Watch:
    """Tells whether some work changes the objects that it shares with all other replications."""

    def __init__(self, levels: Iterable[tuple[str, Any]], who: str) -> None:
        self._who = who
        kept = {id(one): (name, one) for name, level in levels for one in _never_copied(level)}
        self._before = [
            (name, one, _ButForGenerators().of(one), _ButForLibraries().of(one))
            for name, one in kept.values()
        ]

    def check(self, has_other_results: Callable[[], bool] = lambda: False) -> None:
        """Refuse a change. One within a library's object counts only if it gives other results."""
        for name, one, whole, without_libraries in self._before:
            if _ButForGenerators().of(one) != whole and (
                _ButForLibraries().of(one) != without_libraries or has_other_results()
            ):
                raise InputValueError(
                    "grid",
                    f"{self._who} changed a level of the factor {name!r}, a {type(one).__name__}, "
                    "so each replication would depend on those before it. Let it work on a copy, "
                    f"such as copy.deepcopy({name}); or, if that is a cache, fill it beforehand.",
                )


def check_batch(data: Any, size: int) -> None:
    """Refuse what is not `size` data sets."""
    lengths = list(_lengths(data, size))
    if set(lengths) != {size}:
        found = " and ".join(f"{one:,}" for one in lengths) or "no array"
        raise InputValueError(
            "batch",
            f"batch is {size:,}, but draw returned {found} along the first axis. Each array must "
            "have `size` data sets there.",
        )


def _holds_parts(data: Any, size: int) -> bool:
    """Tell [X, y] from a list with an entry for each data set."""
    return isinstance(data, tuple) or (isinstance(data, list) and len(data) != size)


def _lengths(data: Any, size: int) -> Iterator[int]:
    if isinstance(data, Mapping) or _holds_parts(data, size):
        for part in data.values() if isinstance(data, Mapping) else data:
            yield from _lengths(part, size)
        if isinstance(data, list) and not any(map(np.iterable, data)):
            yield len(data)
    elif isinstance(data, list):
        yield len(data)
    else:
        yield from (data.shape if hasattr(data, "shape") else np.shape(data))[:1]


def one_of(data: Any, place: int, size: int) -> Any:
    """Return the data set at a place in a batch. A plain number holds for them all."""
    if isinstance(data, Mapping):
        return {name: one_of(part, place, size) for name, part in data.items()}
    if _holds_parts(data, size):
        return getattr(data, "_make", type(data))(one_of(part, place, size) for part in data)
    return getattr(data, "iloc", data)[place] if any(_lengths(data, size)) else data


def whole_batches(count: int, batch: int | None) -> int:
    """Round a number of replications up, since a batch is always drawn whole."""
    return -(-count // (batch or 1)) * (batch or 1)
