"""Run the units of a long job: skip what is stored, save what finishes, and keep the order."""

import functools
import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.runtime.storage.store import Identity, Store
from dragsim.runtime.workers.backends import Backend, open_backend


class Unit(Protocol):
    """A piece of work whose result depends only on itself, and which JSON can hold."""

    @property
    def key(self) -> str:
        """A name for the unit's file in a store."""

    def __call__(self) -> Any:
        """Do the work."""


AnyUnit = TypeVar("AnyUnit", bound=Unit)


@dataclass(frozen=True)
class Execution:
    """How a long job runs. Only the seed affects its result."""

    seed: int
    workers: int | None
    store: PathLike | None
    scheduler: Any
    progress: bool

    @classmethod
    def checked(
        cls, rng: Seed, workers: int | None, store: PathLike | None, scheduler: Any, progress: bool
    ) -> "Execution":
        """Settle the seed. A store is refused if the seed would be another one next time."""
        if store is not None and rng is None:
            message = "store needs a seed, so that the run can go on: give `rng`"
            raise InputValueError("store", message)
        return cls(resolve_seed(rng), workers, store, scheduler, progress)

    @contextmanager
    def running(
        self,
        units: Callable[[], Iterable[AnyUnit]],
        *,
        label: str,
        processes: bool,
        identity: Callable[[], Identity] | None = None,
    ) -> Iterator[Iterator[tuple[AnyUnit, Any]]]:
        """Yield an iterator over each unit and its result, in order, however the work was split.

        `units` is called for each pass over them, so that they need not all be in memory.
        `identity` is called only if there is a store.
        """
        module = type(next(iter(units()), self)).__module__
        with open_backend(self.workers, self.scheduler, module, processes=processes) as backend:
            store = None
            if self.store is not None and identity is not None:
                store = Store(self.store, identity())
            with closing(_in_order(units, backend, store, label, self.progress)) as results:
                yield results


def _run_numbered(index: int, unit: Unit) -> tuple[int, str, Any]:
    return index, unit.key, unit()


def _saved_positions(units: Iterable[Unit], store: Store | None) -> set[int]:
    """Return the positions of the units in the store. A damaged one is refused before any work."""
    saved: set[int] = set()
    if store is None:
        return saved
    for index, unit in enumerate(units):
        if unit.key in store:
            store.load(unit.key)
            saved.add(index)
    return saved


def _in_order(
    units: Callable[[], Iterable[AnyUnit]],
    backend: Backend,
    store: Store | None,
    label: str,
    progress: bool,
) -> Generator[tuple[AnyUnit, Any], None, None]:
    total = sum(1 for _ in units())
    saved = _saved_positions(units(), store)
    if saved:
        log = logging.getLogger("dragsim")
        log.info(f"Reusing {len(saved):,} of {total:,} units from the store.")
    tasks = (
        functools.partial(_run_numbered, index, unit)
        for index, unit in enumerate(units())
        if index not in saved
    )

    ready: dict[int, Any] = {}  # results that wait for their turn
    with (
        progress_bar(label, total, enabled=progress, done=len(saved)) as advance,
        closing(backend(tasks)) as finished,
    ):
        for index, unit in enumerate(units()):
            if store is not None and index in saved:
                ready[index] = store.load(unit.key)
            while index not in ready:
                position, key, value = next(finished)
                ready[position] = value
                if store is not None:
                    store.save(key, value)
                advance()
            yield unit, ready.pop(index)
        next(finished, None)  # lets the backend end by itself
