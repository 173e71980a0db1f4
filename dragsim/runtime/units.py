"""Run the units of a long job: skip what is stored, save what finishes, and keep the order."""

import functools
import logging
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, Protocol, TypeVar

from dragsim.runtime.backends import Backend
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.store import Store


class Unit(Protocol):
    """A piece of work whose result depends only on itself, and which JSON can hold."""

    @property
    def key(self) -> str:
        """A name for the unit's file in a store."""

    def __call__(self) -> Any:
        """Do the work."""


U = TypeVar("U", bound=Unit)


def _numbered(index: int, unit: Unit) -> tuple[int, Any]:
    return index, unit()


def run_units(
    units: Callable[[], Iterable[U]],
    backend: Backend,
    store: Store | None,
    *,
    label: str,
    progress: bool,
) -> Generator[tuple[U, Any], None, None]:
    """Yield each unit with its result, in the units' order, however the work was split.

    `units` is called for each pass over them, so that they need not all be in memory.
    """
    total, saved = 0, set()
    for index, unit in enumerate(units()):
        total += 1
        if store is not None and unit.key in store:
            store.load(unit.key)  # a damaged store is refused before any work
            saved.add(index)
    if saved:
        logging.getLogger("dragsim").info(
            f"Reusing {len(saved):,} of {total:,} units from the store."
        )

    keys: dict[int, str] = {}

    def tasks() -> Generator[Callable[[], Any], None, None]:
        for index, unit in enumerate(units()):
            if index not in saved:
                keys[index] = unit.key
                yield functools.partial(_numbered, index, unit)

    early: dict[int, Any] = {}
    with (
        progress_bar(label, total, enabled=progress, done=len(saved)) as advance,
        closing(backend(tasks())) as finished,
    ):
        for index, unit in enumerate(units()):
            if store is not None and index in saved:
                early[index] = store.load(unit.key)
            while index not in early:
                arrived, value = next(finished)
                early[arrived], key = value, keys.pop(arrived)
                if store is not None:
                    store.save(key, value)
                advance()
            yield unit, early.pop(index)
        next(finished, None)  # lets the backend end by itself
