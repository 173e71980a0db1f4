"""A folder of finished units of work, from which a long run can go on.

``store.json`` holds the settings, further files those that only some units depend on, and
``units/KEY.json`` one unit's result. Each file is written once, atomically, with a format version
and a checksum, and is never replaced. A unit depends only on the settings and its key, so two runs
on one store can only duplicate each other's work.
"""

import hashlib
import importlib.metadata
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.runtime.files import PathLike, check_writable, write_atomic

FORMAT_VERSIONS = (1, 2)  # those that can be read; docs/api.md says how they differ


def _checksum(name: str, value: Any) -> str:
    return hashlib.sha256(json.dumps([name, value], sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Identity:
    """What a store is held to.

    Attributes
    ----------
    settings : dict
        The settings for each file of them, by its name; "store" has those of the whole run.
    contents : dict
        For some of those files, digests of the user's own objects. Stores of the first release
        have none.
    code : dict
        For some of those files, digests of all the code that those objects are seen to use.
    libraries : sequence of str
        The packages whose versions can change a unit's result.
    format_version : int
        That of the files to be written.
    implied : dict
        The settings that an earlier format could not vary, and so did not record.
    """

    settings: Mapping[str, Mapping[str, Any]]
    contents: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    code: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    libraries: Sequence[str] = ()
    format_version: int = 1
    implied: Mapping[str, Any] = field(default_factory=dict)


class Store:
    """Open or create a store, and refuse one that was made with other settings."""

    def __init__(self, path: PathLike, identity: Identity) -> None:
        folder = Path(path)
        self._folder = folder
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
            self._hold_to(name, settings, identity.contents.get(name))
        self._compare_versions(identity.libraries)
        (folder / "units").mkdir(exist_ok=True)
        check_writable("store", folder / "units" / "unit.json")

    def __contains__(self, key: str) -> bool:
        return self._unit(key).exists()

    def keys(self) -> list[str]:
        """Return the keys of all saved units."""
        return sorted(path.stem for path in (self._folder / "units").glob("[!.]*.json"))

    def load(self, key: str) -> Any:
        """Return a saved unit's result."""
        return self._read(self._unit(key), "Delete that file to have just that unit run again")

    def save(self, key: str, value: Any) -> None:
        """Save a unit's result, which JSON must be able to hold."""
        self._write(self._unit(key), value)

    def discard(self, key: str) -> None:
        """Remove a unit that this run has saved, and has since found to be wrong."""
        self._unit(key).unlink(missing_ok=True)

    def hold_to_code(self) -> None:
        """Compare the code's digests. A store that has none takes these, so replay it first."""
        for name, digests in self._identity.code.items():
            self._agree(self._folder / f"code-{name}.json", digests)

    def _unit(self, key: str) -> Path:
        return self._folder / "units" / f"{key}.json"

    def _hold_to(
        self, name: str, settings: Mapping[str, Any], content: Mapping[str, Any] | None
    ) -> None:
        path = self._folder / f"{name}.json"
        known_before = path.exists()
        self._agree(path, settings)
        if content is None:
            return
        content_path = self._folder / f"content-{name}.json"
        if known_before and not content_path.exists():
            warnings.warn(
                f"store {self._folder} did not record {' or '.join(content)}, so it is taken to "
                "be the one given now. If that may be wrong, use another folder.",
                DragsimWarning,
                stacklevel=2,
            )
        self._agree(content_path, content)

    def _compare_versions(self, libraries: Sequence[str]) -> None:
        path = self._folder / "versions.json"
        here = {name: importlib.metadata.version(name) for name in libraries}
        if not path.exists():
            self._write(path, here)
        there = self._read(path, "Delete that file")
        changes = [
            f"{name} {there[name]}, now {here[name]}"
            for name in here
            if there.get(name, here[name]) != here[name]
        ]
        if changes:
            warnings.warn(
                f"store {self._folder} was begun with {'; '.join(changes)}. Its units are reused, "
                "but a new run might give other numbers.",
                DragsimWarning,
                stacklevel=2,
            )

    def _agree(self, path: Path, settings: Mapping[str, Any]) -> None:
        if not path.exists():
            self._write(path, settings)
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
        return InputValueError("store", f"store {self._folder} {problem}")
