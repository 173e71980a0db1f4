"""A study's store. Each output is filed with digests of the code that made it.

A unit's name is SETTING-DRAW.EDITION-START-STOP-METHODS, of which three parts are digests. A new
edition begins when a replay shows a change that the digests do not. Units of format 1 have no
edition in their name, and belong to the first.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import Indices
from dragsim.data.names import places
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.storage.code import CodeDigests
from dragsim.runtime.storage.content import digest
from dragsim.runtime.storage.store import Identity, Store
from dragsim.simulation.running.components import Components
from dragsim.simulation.running.grid import GridPoint
from dragsim.simulation.running.outputs import KEYS, Outputs
from dragsim.simulation.running.replications import Finished, Replicator

_FORMAT_VERSION = 2
_NO_FAILURE_NOW = re.compile(r"its (se|low|high|p_value) was NaN|\w*MemoryError")


class Saved(NamedTuple):
    """One method's outputs in some replications of the setting at a position."""

    position: int
    method: str
    rows: Indices
    outputs: Outputs


class Archive:
    """Saves finished jobs, and gives back those whose digests are today's."""

    def __init__(self, path: PathLike, replicator: Replicator) -> None:
        digests = CodeDigests()
        function = replicator.draw.function
        draw = digests.of([function, replicator.batch] if replicator.batch else function)
        truth = replicator.truth and [replicator.truth.function, replicator.truth.keywords]
        self.path = path
        self._components = replicator.components
        self._methods = {
            name: digests.of([one.function, one.keywords, *filter(None, [one.fixed, truth])])
            for name, one in replicator.methods.items()
        }
        # A setting's name, and the code that makes its data.
        self._settings = [
            (digest(one.key), digests.of([draw, dict(one)] if _has_code(one) else draw))
            for one in replicator.settings
        ]
        repeats = Counter(self._settings)
        for position, (name, code) in enumerate(self._settings):
            if repeats[name, code] > 1:  # as for two histograms, of which that digest sees no bins
                self._settings[position] = name, digest([code, dict(replicator.settings[position])])
        settings = {"store": {"command": "simulate", "seed": replicator.seed}}
        identity = Identity(settings, libraries=digests.libraries(), format_version=_FORMAT_VERSION)
        self._store = Store(path, identity)

        # The units' names, by edition, setting and the code that made the data.
        self._units: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for unit in self._store.keys():  # noqa: SIM118
            if parts := re.match(r"(\w+)-(\w+)(?:\.(\d+))?-", unit):
                self._units[int(parts[3] or 0)][parts[1]][parts[2]].append(unit)
        self.editions: list[int] = sorted(self._units, reverse=True)
        self.edition = max(self.editions, default=0)  # the one that is added to
        # By edition, what `saved` has found to have other digests now.
        self.outdated: defaultdict[int, set[str]] = defaultdict(set)

    def save(self, finished: Finished) -> str:
        """Save a job, and return its unit's name."""
        job = finished.job
        start, stop = int(job.rows[0]), int(job.rows[-1]) + 1
        rows = {"start": start} if len(job.rows) == stop - start else {"rows": job.rows.tolist()}
        code = {name: self._methods[name] for name in finished.outputs}
        setting, draw = self._settings[job.position]
        name = f"{setting}-{draw}.{self.edition}-{start}-{stop}-{digest([code, job.rows])}"
        outputs = {name: _stored(found) for name, found in finished.outputs.items()}
        labels = self._components[job.position].labels
        self._store.save(name, {**rows, "code": code, "components": labels, "outputs": outputs})
        return name

    def discard(self, units: list[str]) -> None:
        """Take back some of what `save` has saved."""
        for unit in units:
            self._store.discard(unit)

    def saved(self, edition: int) -> Iterator[Saved]:
        """Yield an edition's outputs for today's settings and digests."""
        outdated = self.outdated[edition]
        todays = defaultdict(set)
        for setting, draw in self._settings:
            todays[setting].add(draw)
        for position, (setting, draw) in enumerate(self._settings):
            by_draw = self._units[edition][setting]
            if by_draw and todays[setting].isdisjoint(by_draw):
                outdated.add("draw")
            fits: defaultdict[str, list[bool]] = defaultdict(list)
            for unit in map(self._store.load, by_draw.get(draw, ())):
                for name in unit["code"].keys() & self._methods.keys():
                    fits[name].append(unit["code"][name] == self._methods[name])
                    if fits[name][-1]:
                        outputs = _restored(unit, name, self._components[position])
                        rows = unit.get("rows") or unit["start"] + np.arange(len(outputs))
                        yield Saved(position, name, np.asarray(rows), outputs)
            outdated |= {f"method {name!r}" for name in fits if not any(fits[name])}


def _has_code(setting: GridPoint) -> bool:
    """Tell a setting with a value, such as a function, that can change while its name stays."""
    return not all(one is None or np.isscalar(one) for one in setting.values())


def _stored(outputs: Outputs) -> dict[str, Any]:
    return {
        "values": {key: array.tolist() for key, array in outputs.values.items()},
        "failures": list(outputs.failures.items()),
        "warnings": list(outputs.warnings.items()),
        "count": len(outputs),
        "kinds": outputs.kinds,
    }


def _restored(unit: dict[str, Any], name: str, components: Components) -> Outputs:
    """Undo `_stored`, and put the components in the order of today's truth."""
    stored = unit["outputs"][name]
    values = {key: np.array(rows, dtype=float) for key, rows in stored["values"].items()}
    order = places(tuple(components.labels), tuple(unit.get("components", ())))
    shape = components.shape
    for key in values.keys() & KEYS:
        if order is not None and components.names is not None and values[key].ndim > 1:
            values[key] = values[key][:, order]
        if values[key].shape[1:] != shape:
            message = f"truth has the shape {shape}, but had {values[key].shape[1:]} in the store"
            raise InputValueError("truth", message)
    done = np.ones(stored.get("count") or len(values["estimate"]), dtype=bool)
    messages = dict(stored["failures"]), dict(stored["warnings"])
    outputs = Outputs(components, done, values, *messages, stored.get("kinds", {}))
    if "components" not in unit:  # format 1 counted these as failures, and kept no estimate
        rows = [
            row
            for row, message in outputs.failures.items()
            if _NO_FAILURE_NOW.match(message) or (shape and message == "its estimate was NaN")
        ]
        outputs.forget(np.array(rows, dtype=int))
    return outputs
