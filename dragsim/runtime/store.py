"""A folder of finished units of work, from which a long run can go on.

``store.json`` holds the settings, and ``units/KEY.json`` one unit's result. Each file is written
once, atomically, with a format version and a checksum, and is never replaced. A unit depends only
on the settings and its key, so two runs on one store can only duplicate each other's work.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike, check_writable, write_atomic

FORMAT_VERSION = 1


def _checksum(name: str, value: Any) -> str:
    return hashlib.sha256(json.dumps([name, value], sort_keys=True).encode()).hexdigest()


class Store:
    """Open or create a store, and refuse one that was made with other settings.

    `identity` has the settings for each file of them, by its name: "store" for those of the whole
    run, and further ones for settings that only some units depend on.
    """

    def __init__(self, path: PathLike, identity: Mapping[str, Mapping[str, Any]]) -> None:
        folder = Path(path)
        self._folder = folder
        manifest = folder / "store.json"
        if folder.exists() and not folder.is_dir():
            raise InputValueError("store", f"store must be a folder, and {folder} is a file")
        folder.mkdir(parents=True, exist_ok=True)
        holds_files = any(not item.name.startswith(".") for item in folder.iterdir())
        if holds_files and not manifest.exists():
            raise self._refusal(
                "holds files but no store.json, so it is damaged or is not a store: choose a new "
                "or empty folder"
            )
        for name, settings in identity.items():
            self._agree(folder / f"{name}.json", settings)
        (folder / "units").mkdir(exist_ok=True)
        check_writable("store", folder / "units" / "unit.json")

    def __contains__(self, key: str) -> bool:
        return self._unit(key).exists()

    def load(self, key: str) -> Any:
        """Return a saved unit's result."""
        return self._read(self._unit(key), "Delete that file to have just that unit run again")

    def save(self, key: str, value: Any) -> None:
        """Save a unit's result, which JSON must be able to hold."""
        self._write(self._unit(key), value)

    def _unit(self, key: str) -> Path:
        return self._folder / "units" / f"{key}.json"

    def _agree(self, path: Path, settings: Mapping[str, Any]) -> None:
        if not path.exists():
            self._write(path, settings)
        stored = self._read(path, "Restore that file, or choose another folder")
        wanted = json.loads(json.dumps(settings))  # tuples become lists, as in the file
        if stored.get("command") != wanted.get("command"):
            wanted = {"command": wanted.get("command")}  # nothing else is comparable
        differences = [
            f"{name} is {brief(stored.get(name))} there and {brief(value)} here"
            for name, value in wanted.items()
            if stored.get(name) != value
        ]
        if differences:
            raise self._refusal(
                f"was made with other settings: {'; '.join(differences)}. Use its settings, or "
                "another folder."
            )

    def _write(self, path: Path, value: Any) -> None:
        checksum = _checksum(path.name, value)
        document = {"format_version": FORMAT_VERSION, "sha256": checksum, "value": value}
        write_atomic(path, json.dumps(document) + "\n", replace=False)

    def _read(self, path: Path, remedy: str) -> Any:
        try:
            document = json.loads(path.read_bytes())
            version = document["format_version"]
        except (ValueError, KeyError, TypeError):
            problem = f"is damaged: {path} is cut short or is not ours. {remedy}."
            raise self._refusal(problem) from None
        if version != FORMAT_VERSION:
            raise self._refusal(
                f"has format {version}, and this dragsim reads format {FORMAT_VERSION}: upgrade "
                "dragsim"
            )
        if document.get("sha256") != _checksum(path.name, document.get("value")):
            raise self._refusal(f"is damaged: {path} does not match its checksum. {remedy}.")
        return document["value"]

    def _refusal(self, problem: str) -> InputValueError:
        return InputValueError("store", f"store {self._folder} {problem}")
