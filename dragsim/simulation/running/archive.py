"""A study's store. Each output is filed with digests of the code that made it."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from dragsim.report.words import listed
from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.storage.code import CodeDigests
from dragsim.runtime.storage.content import digest
from dragsim.runtime.storage.store import Identity, Store
from dragsim.simulation.running.grid import Factors, key
from dragsim.simulation.running.outputs import Outputs
from dragsim.simulation.running.replications import Finished, Replicator


class Archive:
    """Saves batches, and gives back those that today's code would compute again."""

    def __init__(self, path: PathLike, replicator: Replicator) -> None:
        digests = CodeDigests()
        draw = digests.of("draw", replicator.draw.function)
        self._path = path
        self._shapes = replicator.shapes
        self._methods = {
            name: digests.of("methods", [one.function, one.keywords])
            for name, one in replicator.methods.items()
        }
        # A setting's name, and the code that makes its data.
        self._settings = [
            (
                digest("grid", key(one)),
                digests.of("grid", [draw, dict(one)] if _has_code(one) else draw),
            )
            for one in replicator.settings
        ]
        settings = {"command": "simulate", "seed": replicator.seed}
        self._store = Store(path, Identity({"store": settings}, libraries=digests.libraries()))

    def save(self, finished: Finished) -> None:
        """Save a batch."""
        batch = finished.batch
        code = {name: self._methods[name] for name in finished.outputs}
        outputs = {name: found.stored() for name, found in finished.outputs.items()}
        parts = [*self._settings[batch.position], batch.start, batch.stop, digest("methods", code)]
        unit = {"start": batch.start, "code": code, "outputs": outputs}
        self._store.save("-".join(map(str, parts)), unit)

    def saved(self) -> Iterator[tuple[int, str, int, Outputs]]:
        """Yield the setting's position, method, start and outputs of each. Warn of the rest."""
        by_setting = defaultdict(list)
        for unit in self._store.keys():  # noqa: SIM118
            by_setting[unit.partition("-")[0]].append(unit)
        outdated = set()
        for position, (setting, draw) in enumerate(self._settings):
            current = [unit for unit in by_setting[setting] if unit.split("-")[1] == draw]
            if by_setting[setting] and not current:
                outdated.add("draw")
            fits: defaultdict[str, list[bool]] = defaultdict(list)
            for unit in map(self._store.load, current):
                for name in unit["code"].keys() & self._methods.keys():
                    fits[name].append(unit["code"][name] == self._methods[name])
                    if fits[name][-1]:
                        yield position, name, unit["start"], self._restored(unit, name, position)
            outdated |= {f"method {name!r}" for name in fits if not any(fits[name])}
        if outdated:
            warnings.warn(
                f"the code of {listed(sorted(outdated))}, or something that it uses, has changed "
                f"since it filled the store {self._path}. Those replications are run again.",
                DragsimWarning,
                stacklevel=4,
            )

    def _restored(self, unit: dict[str, Any], name: str, position: int) -> Outputs:
        outputs = Outputs.restored(unit["outputs"][name])
        shape = outputs.values["estimate"].shape[1:]
        if shape != self._shapes[position]:
            message = f"truth has the shape {self._shapes[position]}, but had {shape} in the store"
            raise InputValueError("truth", message)
        return outputs


def _has_code(setting: Factors) -> bool:
    """Tell a setting with a value, such as a function, that can change while its name stays."""
    return not all(one is None or np.isscalar(one) for one in setting.values())
