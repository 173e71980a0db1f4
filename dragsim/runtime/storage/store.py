"""A folder of finished units of work, from which a long run can go on.

``store.json`` holds the settings, further files those that only some units depend on, and
``units/KEY.json`` one unit's result. Each file is written once, atomically, with a format version
and a checksum, and is never replaced. A unit depends only on the settings and its key, so two runs
on one store can only duplicate each other's work.
"""

import hashlib
import importlib.metadata
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.files import PathLike, check_writable, write_atomic

FORMAT_VERSIONS = (1, 2, 3)  # those that can be read; migrations.py says how they differ


def _checksum(name: str, value: Any) -> str:
    return hashlib.sha256(json.dumps([name, value], sort_keys=True).encode()).hexdigest()


def _versions(libraries: Sequence[str]) -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in libraries}


@dataclass(frozen=True)
class Identity:
    """What a store is held to.

    Attributes
    ----------
    settings : dict
        The settings for each file of them, by its name; "store" has those of the whole run.
    digests : dict
        For further files, digests of the user's own objects. They are written only once a replay
        has agreed, since a store that lacks them would otherwise be held to wrong ones.
    texts : collection of str
        Those in the user's code, which may name files that it reads.
    libraries : sequence of str
        The packages whose versions can change a unit's result.
    format_version : int
        That of the files to be written.
    implied : dict
        The settings that an earlier format could not vary, and so did not record.
    check_old_digests : callable
        Holds a store to the digests that an earlier release gave it.
    """

    settings: Mapping[str, Mapping[str, Any]]
    digests: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    texts: Collection[str] = ()
    libraries: Sequence[str] = ()
    format_version: int = 1
    implied: Mapping[str, Any] = field(default_factory=dict)
    check_old_digests: Callable[["Store"], None] = lambda _: None


class Store:
    """Open or create a store, and refuse one that was made with other settings."""

    def __init__(self, path: PathLike, identity: Identity) -> None:
        folder = Path(path)
        self.folder = folder
        self._identity = identity
        manifest = folder / "store.json"
        if folder.exists() and not folder.is_dir():
            raise InputValueError("store", f"store must be a folder, and {folder} is a file")
        folder.mkdir(parents=True, exist_ok=True)
        holds_files = any(not item.name.startswith(".") for item in folder.iterdir())
        if holds_files and not manifest.exists():
            raise self.refusal(
                "holds files but no store.json, so it is damaged or is not a store: choose a new "
                "or empty folder"
            )
        for name, settings in identity.settings.items():
            self._hold_to(name, settings)
        for name, digests in identity.digests.items():
            self.compare(name, digests)
        identity.check_old_digests(self)
        (folder / "units").mkdir(exist_ok=True)
        check_writable("store", folder / "units" / "unit.json")

    def __contains__(self, key: str) -> bool:
        return self._unit(key).exists()

    def keys(self) -> list[str]:
        """Return the keys of all saved units."""
        return sorted(path.stem for path in (self.folder / "units").glob("[!.]*.json"))

    def load(self, key: str) -> Any:
        """Return a saved unit's result."""
        return self._read(self._unit(key), "Delete that file to have just that unit run again")

    def save(self, key: str, value: Any) -> None:
        """Save a unit's result, which JSON must be able to hold."""
        self._write(self._unit(key), value)

    def discard(self, key: str) -> None:
        """Remove a unit that this run has saved, and has since found to be wrong."""
        self._unit(key).unlink(missing_ok=True)

    def records(self, kind: str) -> list[Any]:
        """Return what `add_record` has saved of a kind."""
        paths = sorted(self.folder.glob(f"{kind}-*.json"))
        return [self._read(path, "Restore that file, or choose another folder") for path in paths]

    def add_record(self, kind: str, value: Any) -> None:
        """Save a fact about the units."""
        self._write(self.folder / f"{kind}-{_checksum(kind, value)[:16]}.json", value)

    def has(self, name: str) -> bool:
        """Tell whether there is a file of settings or digests with this name."""
        return (self.folder / f"{name}.json").exists()

    def confirm(self, libraries: Sequence[str], *, is_reused: bool) -> None:
        """After the replay: record the digests and the libraries' versions, if they are lacking."""
        for name, digests in self._identity.digests.items():
            self._hold_to(name, digests)
        if not self.has("versions"):
            self._write(self.folder / "versions.json", _versions(libraries))
        if is_reused and (upgrades := self.upgrades(libraries)):
            warn(
                f"store {self.folder} was begun with {upgrades}. Its units are reused, since those "
                "that were run again gave the same numbers."
            )

    def upgrades(self, libraries: Sequence[str]) -> str:
        """Name the libraries whose versions are not those with which the store was begun."""
        if not self.has("versions"):
            return ""
        there = self._read(self.folder / "versions.json", "Delete that file")
        return "; ".join(
            f"{name} {there[name]}, now {version}"
            for name, version in _versions(libraries).items()
            if there.get(name, version) != version
        )

    def _unit(self, key: str) -> Path:
        return self.folder / "units" / f"{key}.json"

    def _hold_to(self, name: str, settings: Mapping[str, Any]) -> None:
        if not self.has(name):
            self._write(self.folder / f"{name}.json", settings)
        self.compare(name, settings)

    def compare(self, name: str, settings: Mapping[str, Any]) -> None:
        """Refuse a store whose file of this name, if it has one, holds other values."""
        if not self.has(name):
            return
        path = self.folder / f"{name}.json"
        recorded = self._read(path, "Restore that file, or choose another folder")
        stored = {**self._identity.implied, **recorded}
        wanted = json.loads(json.dumps(settings))  # tuples become lists, as in the file
        if stored.get("command") != wanted.get("command"):
            wanted = {"command": wanted.get("command")}  # nothing else is comparable
        differences = [
            f"{name} is {brief(stored.get(name))} there and {brief(value)} here"
            for name, value in wanted.items()
            if stored.get(name) != value
        ]
        if differences:
            raise self.refusal(
                f"was made with other settings: {'; '.join(differences)}. Use its settings, or "
                "another folder."
            )

    def _write(self, path: Path, value: Any) -> None:
        checksum = _checksum(path.name, value)
        version = self._identity.format_version
        document = {"format_version": version, "sha256": checksum, "value": value}
        write_atomic(path, json.dumps(document) + "\n", replace=False)

    def _read(self, path: Path, remedy: str) -> Any:
        try:
            document = json.loads(path.read_bytes())
            version = document["format_version"]
        except (ValueError, KeyError, TypeError):
            problem = f"is damaged: {path} is cut short or is not ours. {remedy}."
            raise self.refusal(problem) from None
        if version not in FORMAT_VERSIONS:
            raise self.refusal(
                f"has format {version}, and this dragsim reads up to format {FORMAT_VERSIONS[-1]}: "
                "upgrade dragsim"
            )
        if document.get("sha256") != _checksum(path.name, document.get("value")):
            raise self.refusal(f"is damaged: {path} does not match its checksum. {remedy}.")
        return document["value"]

    def refusal(self, problem: str) -> InputValueError:
        """Return the error that says why this store cannot be used."""
        return InputValueError("store", f"store {self.folder} {problem}")
