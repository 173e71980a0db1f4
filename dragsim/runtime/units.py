"""Run the units of a long job: skip what is stored, save what finishes, and keep the order."""

import functools
import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from dragsim.runtime.assumptions import OF_A_STORE, Assume, assumed
from dragsim.runtime.errors import InputTypeError, InputValueError, warn
from dragsim.runtime.files import PathLike
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.runtime.storage.inputs import InputFiles, Opened, watching
from dragsim.runtime.storage.replay import (
    NO_SEED_REPEATS,
    NOT_CHECKABLE,
    OF_OUR_SOLVERS,
    Differing,
    differing,
)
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
Work = Callable[[tuple[int, Any]], tuple[Any, Opened]]
Backend = Callable[[Iterable[Any]], Generator[Done, None, None]]


@dataclass(frozen=True)
class Replays:
    """How units are checked: for each name, one from a store, and one from each worker."""

    name_of: Callable[[Any], str] = lambda _: "its first unit"
    has_own_code: Callable[[Any], bool] = lambda _: False  # workers are trusted with the rest
    # The part of a unit's result that every processor gives, up to rounding.
    comparable: Callable[[Any, Any], Mapping[str, Any]] = lambda _, result: result

    def differing(self, unit: Unit, result: Any, run: Callable[[], Any]) -> Differing[str]:
        """Compare a unit's result with a new one. Of that, only the same entries count."""
        given = self.comparable(unit, result)

        def entries() -> dict[str, Any]:
            found = self.comparable(unit, run())
            return {key: found.get(key) for key in given}

        return differing(given, entries, OF_OUR_SOLVERS)


@dataclass(frozen=True)
class Execution:
    """How a long job runs. Only the seed affects its result."""

    seed: int
    workers: int | None
    store: PathLike | None
    scheduler: Any
    progress: bool
    assume: tuple[str, ...] = ()

    @classmethod
    def checked(
        cls,
        rng: Seed,
        workers: int | None,
        store: PathLike | None,
        scheduler: Any,
        progress: bool,
        assume: Assume = None,
    ) -> "Execution":
        """Settle the seed. A store is refused if the seed would be another one next time."""
        if not isinstance(store, str | os.PathLike | None):
            message = f'store must be the path of a folder, such as "runs/first", not {store!r:.40}'
            raise InputTypeError("store", message)
        if store is not None and rng is None:
            message = "store needs a seed, so that the run can go on: give `rng`"
            raise InputValueError("store", message)
        words = assumed(assume, OF_A_STORE)
        return cls(resolve_seed(rng), workers, store, scheduler, progress, words)

    @contextmanager
    def running(
        self,
        units: Callable[[], Iterable[AnyUnit]],
        *,
        label: str,
        processes: bool,
        identity: Callable[[], Identity] | None = None,
        replays: Replays = Replays(),
    ) -> Iterator[Iterator[tuple[AnyUnit, Any]]]:
        """Yield an iterator over each unit and its result, in order, however the work was split.

        `units` is called for each pass over them, so that they need not all be in memory.
        `identity` is called only if there is a store.
        """
        held_to = identity() if self.store is not None and identity is not None else None
        work = functools.partial(_run, watches_files=held_to is not None and bool(held_to.texts))
        with ExitStack() as stack:
            backend: Backend = functools.partial(_on_threads, work, worker_count(self.workers))
            if processes or self.scheduler is not None:
                module = type(next(iter(units()), self)).__module__
                pool = stack.enter_context(WorkerPool(work, self.workers, self.scheduler, module))
                backend = functools.partial(_checked, pool, work, replays)
            kept = None
            if self.store is not None and held_to is not None:
                kept = _Kept(self.store, held_to, work, self.assume)
                kept.check(units(), replays)
            with closing(_in_order(units, backend, kept, label, self.progress)) as results:
                yield results


def _run(numbered: tuple[int, Unit], *, watches_files: bool) -> tuple[Any, Opened]:
    opened = Opened()
    with watching(opened if watches_files else None):
        result = numbered[1]()
    return result, opened.taken()


def _on_threads(work: Work, workers: int, numbered: Iterable[Any]) -> Generator[Done, None, None]:
    return thread_map(lambda item: Done(item, work(item), None), numbered, workers)


def _checked(
    pool: WorkerPool,
    work: Work,
    replays: Replays,
    numbered: Iterable[Any],
) -> Generator[Done, None, None]:
    """Yield the pool's results, and hold each worker's first ones against this process's."""
    checked = set()
    with closing(pool.map(numbered)) as finished:
        for done in finished:
            _, unit = done.item
            name = replays.name_of(unit)
            if done.worker and replays.has_own_code(unit) and (name, done.worker) not in checked:
                checked.add((name, done.worker))
                changed, unrepeatable = replays.differing(unit, done.result[0], unit)
                if unrepeatable:
                    warn(f"{name} is not repeatable, {NO_SEED_REPEATS}")
                    pool.stay_here()
                elif changed:
                    pool.distrust(f"gave other results for {name} than this process")
                if pool.stays_here:
                    done = Done(done.item, work(done.item), None)
            yield done


class _Kept:
    """A store of units, with the files that they read."""

    def __init__(
        self, path: PathLike, identity: Identity, work: Work, assume: tuple[str, ...]
    ) -> None:
        self.store = Store(path, identity)
        self.positions: set[int] = set()  # of the units that it has
        self._files = InputFiles(self.store, identity.texts)
        self._libraries = identity.libraries
        self._work = work
        self._assume = assume

    def check(self, units: Iterable[Unit], replays: Replays) -> None:
        """Find the units that are there. A damaged or outdated store is refused."""
        if changed := self._files.changed():
            raise self.store.refusal(
                f"was filled from another version of {changed[0]}. Put that file back as it was, "
                "or use another folder."
            )
        checked = set()
        for index, unit in enumerate(units):
            if unit.key in self.store:
                result = self.store.load(unit.key)
                self.positions.add(index)
                if (name := replays.name_of(unit)) not in checked:
                    checked.add(name)
                    self._replay(replays, unit, result)
        self.store.confirm(self._libraries, is_reused=bool(self.positions))
        if self.positions:
            self._files.save()

    def _replay(self, replays: Replays, unit: Unit, result: Any) -> None:
        def run() -> Any:
            found, opened = self._work((0, unit))
            self._files.note(opened)
            return found

        name = replays.name_of(unit)
        changed, unrepeatable = replays.differing(unit, result, run)
        if unrepeatable and "unchanged" not in self._assume:
            raise self.store.refusal(f"cannot be checked: {name} {NOT_CHECKABLE}")
        if changed and not unrepeatable:
            upgrades = self.store.upgrades(self._libraries)
            cause = f"It was begun with {upgrades}" if upgrades else "Something has changed"
            raise self.store.refusal(
                f"holds other results for {name} than your code gives now. {cause}: undo that, or "
                "use another folder."
            )

    def save(self, unit: Unit, result: Any, opened: Opened) -> None:
        """Save a unit, after the files that it read."""
        self._files.note(opened)
        self._files.save()
        self.store.save(unit.key, result)


def _in_order(
    units: Callable[[], Iterable[AnyUnit]],
    backend: Backend,
    kept: _Kept | None,
    label: str,
    progress: bool,
) -> Generator[tuple[AnyUnit, Any], None, None]:
    saved = set() if kept is None else kept.positions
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
            if kept is not None and index in saved:
                ready[index] = kept.store.load(unit.key)
            while index not in ready:
                (position, done), (value, opened), _ = next(finished)
                ready[position] = value
                if kept is not None:
                    kept.save(done, value, opened)
                advance()
            yield unit, ready.pop(index)
        next(finished, None)  # lets the backend end by itself
