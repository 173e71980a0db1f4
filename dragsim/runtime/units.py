"""Run the units of a long job: skip what is stored, save what finishes, and keep the order."""

import functools
import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.files import PathLike
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.runtime.storage.replay import differing
from dragsim.runtime.storage.store import Identity, Store
from dragsim.runtime.threads import thread_map, worker_count
from dragsim.runtime.workers.pool import Done, WorkerPool


class Unit(Protocol):
    """A piece of work whose result depends only on itself, and which JSON can hold."""

    @property
    def key(self) -> str:
        """A name for the unit's file in a store."""

    def __call__(self) -> Any:
        """Do the work."""


AnyUnit = TypeVar("AnyUnit", bound=Unit)
Backend = Callable[[Iterable[Any]], Generator[Done, None, None]]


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
        own_code: Callable[[AnyUnit], str | None] = lambda _: None,
    ) -> Iterator[Iterator[tuple[AnyUnit, Any]]]:
        """Yield an iterator over each unit and its result, in order, however the work was split.

        `units` is called for each pass over them, so that they need not all be in memory.
        `identity` is called only if there is a store. `own_code` names the user's code in a unit.
        For each such name, one unit from the store and one from each worker is run again here.
        """
        with ExitStack() as stack:
            backend: Backend = functools.partial(_on_threads, worker_count(self.workers))
            if processes or self.scheduler is not None:
                module = type(next(iter(units()), self)).__module__
                pool = stack.enter_context(WorkerPool(_run, self.workers, self.scheduler, module))
                backend = functools.partial(_checked, pool, own_code)
            store = None
            saved: set[int] = set()
            if self.store is not None and identity is not None:
                store = Store(self.store, identity())
                saved = _saved_positions(units(), store, own_code)
                store.hold_to_code()
            with closing(_in_order(units, backend, store, saved, label, self.progress)) as results:
                yield results


def _run(numbered: tuple[int, Unit]) -> Any:
    return numbered[1]()


def _on_threads(workers: int, numbered: Iterable[Any]) -> Generator[Done, None, None]:
    return thread_map(lambda item: Done(item, _run(item), None), numbered, workers)


def _has_changed(name: str, unit: Unit, result: Any) -> bool:
    """Run a unit again, and tell whether other code must have made its result."""
    changed, unrepeatable = differing({name: result}, lambda: {name: unit()})
    if unrepeatable:
        warn(f"{name} is not repeatable: it gives other results on each run, whatever the seed")
    return bool(changed)


def _checked(
    pool: WorkerPool, own_code: Callable[[Any], str | None], numbered: Iterable[Any]
) -> Generator[Done, None, None]:
    """Yield the pool's results, and hold each worker's first ones against this process's."""
    checked = set()
    with closing(pool.map(numbered)) as finished:
        for done in finished:
            _, unit = done.item
            name = own_code(unit)
            if name and done.worker and (name, done.worker) not in checked:
                checked.add((name, done.worker))
                if _has_changed(name, unit, done.result):
                    pool.distrust(f"gave other results for {name} than this process")
                    done = Done(done.item, unit(), None)
            yield done


def _saved_positions(
    units: Iterable[AnyUnit], store: Store, own_code: Callable[[AnyUnit], str | None]
) -> set[int]:
    """Return the positions of the units in the store. A damaged or outdated one is refused."""
    saved = set()
    checked = set()
    for index, unit in enumerate(units):
        if unit.key in store:
            result = store.load(unit.key)
            saved.add(index)
            if (name := own_code(unit)) and name not in checked:
                checked.add(name)
                if _has_changed(name, unit, result):
                    raise store.refusal(
                        f"holds other results for {name} than your code gives now, so something "
                        "that it uses has changed. Undo that, or use another folder."
                    )
    return saved


def _in_order(
    units: Callable[[], Iterable[AnyUnit]],
    backend: Backend,
    store: Store | None,
    saved: set[int],
    label: str,
    progress: bool,
) -> Generator[tuple[AnyUnit, Any], None, None]:
    total = sum(1 for _ in units())
    if saved:
        log = logging.getLogger("dragsim")
        log.info(f"Reusing {len(saved):,} of {total:,} units from the store.")
    lacking = ((index, unit) for index, unit in enumerate(units()) if index not in saved)

    ready: dict[int, Any] = {}  # results that wait for their turn
    with (
        progress_bar(label, total, enabled=progress, done=len(saved)) as advance,
        closing(backend(lacking)) as finished,
    ):
        for index, unit in enumerate(units()):
            if store is not None and index in saved:
                ready[index] = store.load(unit.key)
            while index not in ready:
                (position, done), value, _ = next(finished)
                ready[position] = value
                if store is not None:
                    store.save(done.key, value)
                advance()
            yield unit, ready.pop(index)
        next(finished, None)  # lets the backend end by itself
