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

from dragsim.runtime.files import PathLike, check_writable, write_atomic

FORMAT_VERSION = 1


def _checksum(name: str, value: Any) -> str:
    return hashlib.sha256(json.dumps([name, value], sort_keys=True).encode()).hexdigest()


class Store:
    """Open or create a store, and refuse one that was made with other settings."""

    def __init__(self, path: PathLike, settings: Mapping[str, Any]) -> None:
        self._folder = folder = Path(path)
        manifest = folder / "store.json"
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"store must be a folder, and {folder} is a file")
        folder.mkdir(parents=True, exist_ok=True)
        if (
            any(not item.name.startswith(".") for item in folder.iterdir())
            and not manifest.exists()
        ):
            raise ValueError(
                f"store {folder} holds files but no store.json, so it is damaged or is not a "
                "store: choose a new or empty folder"
            )
        self._agree(manifest, settings)
        (folder / "units").mkdir(exist_ok=True)
        check_writable("store", folder / "units" / "unit.json")

    def pin(self, key: str, settings: Mapping[str, Any]) -> None:
        """Hold the store to further settings that only some units depend on."""
        self._agree(self._folder / f"{key}.json", settings)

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
        wanted = json.loads(json.dumps(settings))
        names = ["command"] if stored.get("command") != wanted.get("command") else wanted
        differences = [
            f"{name} is {brief(stored.get(name))} there and {brief(wanted[name])} here"
            for name in names
            if stored.get(name) != wanted[name]
        ]
        if differences:
            raise ValueError(
                f"store {self._folder} was made with other settings: {'; '.join(differences)}. "
                "Use its settings, or another folder."
            )

    def _write(self, path: Path, value: Any) -> None:
        checksum = _checksum(path.name, value)
        document = {"format_version": FORMAT_VERSION, "sha256": checksum, "value": value}
        write_atomic(path, json.dumps(document) + "\n", replace=False)

    def _read(self, path: Path, remedy: str) -> Any:
        damaged = f"store {self._folder} is damaged: {path}"
        try:
            document = json.loads(path.read_bytes())
            version = document["format_version"]
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{damaged} is cut short or is not ours. {remedy}.") from None
        if version != FORMAT_VERSION:
            raise ValueError(
                f"store {self._folder} has format {version}, and this dragsim reads format "
                f"{FORMAT_VERSION}: upgrade dragsim"
            )
        if document.get("sha256") != _checksum(path.name, document.get("value")):
            raise ValueError(f"{damaged} does not match its checksum. {remedy}.")
        return document["value"]
