"""Check outputs that came from a store or a worker, by running some of them again here.

No reading of Python code can see all that a function depends on. An experiment can.
"""

from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

TOLERANCE = 1e-9  # relative; another processor may sum in another order
OF_OUR_SOLVERS = 1e-6  # there, that can change the last step of an iteration
NOT_CHECKABLE = (
    "is not repeatable, so nothing shows that it is still what filled the store. Take all random "
    'numbers from `rng`; or give `assume="unchanged"` if you know that it is.'
)
NO_SEED_REPEATS = (
    "so no seed repeats the results, and a store cannot check them. Take all random numbers from "
    "`rng`. Until then, workers are not used, since they might repeat each other's."
)
Name = TypeVar("Name")


class Differing(NamedTuple, Generic[Name]):
    """The parts of a result that came out otherwise here, by their names."""

    changed: list[Name]  # they come out alike twice here, so other code made the given ones
    unrepeatable: list[Name]


def differing(
    given: Mapping[Name, Any], run: Callable[[], Mapping[Name, Any]], tolerance: float
) -> Differing[Name]:
    """Compare some outputs with a run in this process; if any differ, compare two such runs."""
    first = run()
    names = [
        one for one in {**given, **first} if not alike(given.get(one), first.get(one), tolerance)
    ]
    second = run() if names else {}
    repeats = {name: alike(first.get(name), second.get(name), tolerance) for name in names}
    return Differing(
        [name for name in names if repeats[name]], [name for name in names if not repeats[name]]
    )


def alike(first: Any, second: Any, tolerance: float) -> bool:
    """Compare numbers, or dicts of them, within a relative tolerance. Text is not compared."""
    if first is None or second is None:
        return first is second
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        keys = first.keys() | second.keys()
        return all(alike(first.get(key), second.get(key), tolerance) for key in keys)
    if isinstance(first, str) and isinstance(second, str):  # a message may hold an address
        return True
    if np.shape(first) != np.shape(second):
        return False
    return bool(np.allclose(first, second, rtol=tolerance, atol=0, equal_nan=True))
