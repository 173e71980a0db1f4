"""Atomic writes: a file holds its old content or its new content, never a part."""

import contextlib
import os
import secrets
import shutil
import tempfile
from pathlib import Path

from dragsim.runtime.errors import InputValueError

PathLike = str | os.PathLike[str]


def _is_stream(path: Path) -> bool:
    """Tell a device or pipe, such as /dev/stdout, which must be written to and not replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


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


def _obstacle(target: Path) -> str | None:
    """Say what stands in the way of writing a file, if anything does."""
    if target.is_dir():
        return "it is a folder"
    if target.exists() and not os.access(target, os.W_OK):
        return "the file is read-only"
    if not _is_stream(target):
        folder = target.resolve().parent
        if not folder.is_dir():
            return f"the folder {target.parent} does not exist"
        tempfile.TemporaryFile(dir=folder).close()
    return None


def write_atomic(path: PathLike, content: str | bytes, *, replace: bool = True) -> None:
    """Write `content` (text as UTF-8) beside `path`, flush it to disk, and move it into place.

    Without `replace`, a file that is already there stays, even if it appears at the last moment.
    """
    data = content.encode() if isinstance(content, str) else content
    if _is_stream(Path(path)):
        Path(path).write_bytes(data)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".dragsim-{secrets.token_hex(8)}.tmp")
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
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)
