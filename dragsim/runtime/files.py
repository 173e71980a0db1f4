"""Atomic writes: a file holds its old content or its new content, never a part."""

import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from dragsim.runtime.errors import InputValueError

PathLike = str | os.PathLike[str]

MARKS = "to_label"  # the column by which a file of `choose` is known
_STORE_FILE_START = re.compile(rb'{"format_version": \d+, "sha256": ')


def _own_descriptor(path: Path) -> int | None:
    """Return 1 or 2 if a path, such as /dev/stdout, is where standard output or error goes."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Tell a device, a pipe or an open descriptor, which must be added to and not replaced."""
    if not path.exists() or path.is_dir():
        return False
    return not path.is_file() or path.parent.name == "fd" or _own_descriptor(path) is not None


def _belongs_to_a_store(path: Path) -> bool:
    target = path.resolve()
    in_store = any((folder / "store.json").is_file() for folder in target.parents[:2])
    if not (in_store and target.is_file()):
        return False
    with target.open("rb") as file:
        return _STORE_FILE_START.match(file.read(64)) is not None


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".dragsim-{secrets.token_hex(8)}.tmp")


def check_writable(name: str, path: PathLike) -> Path:
    """Refuse, before any long work, a path that `write_atomic` could not write."""
    target = Path(path)
    try:
        obstacle = _obstacle(target)
    except OSError as error:
        obstacle = error.strerror
    if obstacle:
        raise InputValueError(name, f"{name} cannot be written to {target}: {obstacle}")
    return target


def check_not_input(name: str, path: PathLike | None, inputs: Iterable[Path | None]) -> None:
    """Refuse to write over a file that the result was read from."""
    if path is not None and Path(path).is_file():
        for read in filter(None, inputs):
            if read.exists() and read.samefile(path):
                raise InputValueError(name, f"{name} would overwrite the input file {path}")


def check_not_marked(name: str, path: PathLike | None) -> None:
    """Refuse to write over a file of `choose`, into which labels may have been typed."""
    if path is not None and Path(path).is_file() and not is_stream(Path(path)):
        with Path(path).open("rb") as file:
            header = file.readline(1_000_000).replace(b"\0", b"")  # as in UTF-16
        if re.search(rf'[,;\t|]"?{MARKS}"?[,;\t|]'.encode(), header):
            raise InputValueError(
                name,
                f"{name} would overwrite {path}, a file of `choose` that may hold labels. Give "
                "another path, or delete that file first.",
            )


def _obstacle(target: Path) -> str | None:
    """Say what stands in the way of writing a file, if anything does."""
    if target.is_dir():
        return "it is a folder"
    if target.exists() and not os.access(target, os.W_OK):
        return "the file is read-only"
    if is_stream(target):
        return None
    if _belongs_to_a_store(target):
        return "it is part of a store"
    if not target.resolve().parent.is_dir():
        return f"the folder {target.parent} does not exist"
    # On Windows, tempfile would try one name after another in a folder that denies writing.
    draft = _draft_beside(target.resolve())
    draft.touch(exist_ok=False)
    draft.unlink()
    return None


def write_atomic(path: PathLike, content: str | bytes, *, replace: bool = True) -> None:
    """Write `content` (text as UTF-8) beside `path`, flush it to disk, and move it into place.

    Without `replace`, a file that is already there stays, even if it appears at the last moment.
    """
    data = content.encode() if isinstance(content, str) else content
    given = Path(path)
    if replace and _belongs_to_a_store(given):
        raise InputValueError(None, f"{given} is part of a store, and must not be replaced")
    try:
        if not is_stream(given):
            _write_file(given.resolve(), data, replace=replace)
        elif descriptor := _own_descriptor(given):
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                stream.write(data)
        else:
            with given.open("ab") as stream:
                stream.write(data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


def _write_file(target: Path, data: bytes, *, replace: bool) -> None:
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not replace:
            with contextlib.suppress(OSError):  # it exists, or this file system has no links
                os.link(draft, target)
        if not target.exists():
            draft.replace(target)
        elif replace:
            shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
