"""The files that a user's functions read. A store is held to them, as it is to the code.

Python's audit event "open" tells most of them. Compiled readers raise none, so a file counts too
if a text in the code names it.
"""

import functools
import glob
import hashlib
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dragsim.runtime.storage.store import Store
from dragsim.runtime.users_code import is_users, users_modules

_NO_INPUT = re.compile(
    r"^/(proc|sys|dev(?!/shm))/|[\\/](__pycache__|\.cache|Caches|\.matplotlib)[\\/]|\.nb[ic]$"
)
_FILE_NAME = re.compile(r"[^\n]{1,500}\.[A-Za-z]\w{0,9}")
_MOST_SOUGHT = 1000  # names of files that are not there yet, and folders' worth of names
_SCRATCH_VERSIONS = 3  # a file that changes twice within a run is the study's own
_WRITES = os.O_WRONLY | os.O_CREAT  # "r+", as in a memmap, is mostly for reading
_OUTPUTS = (".log", ".png", ".pdf", ".svg", ".tex", ".md", ".html")  # if they are only named
_IN_A_FOLDER = ("*.parquet", "*=*/*.parquet")  # a data set of Arrow's


@dataclass(eq=False)
class Opened:
    """The files that some work has read, or has looked for in vain; and those that it wrote."""

    read: dict[str, bool] = field(default_factory=dict)  # whether each was there
    written: set[str] = field(default_factory=set)

    def taken(self) -> "Opened":
        """Return the inputs and outputs among them, without passing files, and begin anew."""
        read, written = self.read, self.written
        self.read, self.written = {}, set()
        inputs = {
            path: was_there
            for path, was_there in read.items()
            if path not in written and _can_be_input(path) and Path(path).exists() == was_there
        }
        return Opened(inputs, {path for path in written if Path(path).is_file()})


_watchers: list[Opened] = []


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watchers or event not in ("open", "os.rename"):
        return
    if event == "open":
        file, _, flags = arguments
    else:  # a renamed file is written, as a finished draft is
        file, flags = arguments[1], _WRITES
    if isinstance(file, int):  # a descriptor, whose file was opened before
        return
    path = _spelled(os.fsdecode(file))
    for opened in _watchers:
        if flags & _WRITES:
            opened.written.add(path)
        elif path not in opened.read:
            opened.read[path] = os.path.exists(path)  # noqa: PTH110  (it never raises)


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_on_event)  # it cannot be removed, and slows the process for good


@contextmanager
def watching(opened: Opened | None) -> Iterator[None]:
    """Note the files that any thread opens meanwhile. None notes nothing, and costs nothing."""
    if opened is None:
        yield
        return
    _add_hook()
    _watchers.append(opened)
    try:
        yield
    finally:
        _watchers.remove(opened)


def _spelled(path: str) -> str:
    """Spell a path from the current folder if it lies within, so that a project may be moved."""
    try:
        return os.path.abspath(path).removeprefix(os.getcwd() + os.sep)  # noqa: PTH100, PTH109
    except OSError:  # the current folder is gone
        return path


def _can_be_input(path: str) -> bool:
    """Tell a regular file, or none yet, that is no installed code and no library's cache."""
    is_special = os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113
    return not is_special and not _NO_INPUT.search(path) and is_users(os.path.abspath(path))  # noqa: PTH100


def _files_named(texts: Iterable[str]) -> set[str]:
    """Return the files among some texts, also within the folders among them."""
    paths = sorted(os.path.expanduser(text) for text in texts if 0 < len(text) < 4096)  # noqa: PTH111
    names = list(filter(_FILE_NAME.fullmatch, paths))[:_MOST_SOUGHT]
    folders = list(filter(os.path.isdir, paths))[:_MOST_SOUGHT]
    joined = [os.path.join(folder, name) for folder in folders for name in names]  # noqa: PTH118
    patterns = [one for one in names if "*" in one and "**" not in one]
    patterns += [os.path.join(one, part) for one in folders for part in _IN_A_FOLDER if one != "."]  # noqa: PTH118
    found = [*names, *filter(os.path.isfile, paths + joined), *filter(_files_at, patterns)]
    return {
        one for one in map(_spelled, found) if _can_be_input(one) and not one.endswith(_OUTPUTS)
    }


def _files_at(path: str) -> list[str]:
    """Return a path itself, or the files that match it if it is a pattern."""
    return sorted(glob.glob(path)) if "*" in path else [path]  # noqa: PTH207


def _stamp(path: str) -> list[tuple[str, int, int]] | None:
    with suppress(OSError, ValueError):
        statuses = {one: Path(one).stat() for one in _files_at(path)}
        return [(one, status.st_mtime_ns, status.st_size) for one, status in statuses.items()]
    return None


def _content(path: str) -> str | None:
    digests = []
    with suppress(OSError, ValueError):
        for one in _files_at(path):
            with Path(one).open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashlib.sha256("".join(digests).encode()).hexdigest()[:16] if digests else None


class InputFiles:
    """Records the files behind a store's outputs, and tells which of them have changed.

    A function may read a file once and keep it, so a file counts for all of an edition's units.
    """

    def __init__(self, store: Store, texts: Iterable[str]) -> None:
        self._store = store
        sources = [vars(one).get("__file__") for one in (sys.modules["__main__"], *users_modules())]
        self._code = {_spelled(path) for path in sources if path}  # it has digests of its own
        self._named = _files_named(texts) - self._code
        # By edition: each file's role, which is "named", "read" or "written", and its content.
        self._recorded: defaultdict[int, set[tuple[str, str, str | None]]] = defaultdict(set)
        for record in store.records("files"):
            self._recorded[record["edition"]].update(map(tuple, record["files"]))
        self._known: dict[str, tuple[object, str | None]] = {}  # by stamp
        self._versions: defaultdict[str, set[str | None]] = defaultdict(set)
        self._found: set[tuple[str, str, str | None]] = set()
        self.note(Opened())

    def _content_now(self, path: str) -> str | None:
        stamp = _stamp(path)
        if path not in self._known or self._known[path][0] != stamp:
            self._known[path] = stamp, _content(path)
        return self._known[path][1]

    def note(self, opened: Opened) -> None:
        """Take in what some work has opened, and look whether it changed a named file."""
        for path in self._named & opened.written:
            self._named.remove(path)
            self._found.add((path, "written", None))
        for role, paths in (("named", self._named), ("read", opened.read.keys() - self._code)):
            for path in paths:
                if len(self._versions[path]) < _SCRATCH_VERSIONS:
                    content = self._content_now(path)
                    self._versions[path].add(content)
                    self._found.add((path, role, content))

    def save(self, edition: int = 0) -> None:
        """Record what is new. Call it before a unit is saved."""
        if new := self._found - self._recorded[edition]:
            self._store.add_record("files", {"edition": edition, "files": sorted(new, key=repr)})
            self._recorded[edition] |= new

    def changed(self, edition: int = 0) -> list[str]:
        """Return the inputs that are not as they were, for all of an edition's outputs."""
        recorded = self._recorded[edition]
        versions = defaultdict(set)
        for path, role, content in recorded:
            # A named file that was not there at first is where the results go.
            is_an_output = {(path, "written", None), (path, "named", None)} & recorded
            if role == "read" or not is_an_output:
                versions[path].add(content)
        return sorted(
            path
            for path, contents in versions.items()
            if len(contents) < _SCRATCH_VERSIONS and contents != {self._content_now(path)}
        )
