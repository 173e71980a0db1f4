"""A study's store. Each output is filed with digests of the code that made it.

A new edition begins when a replay shows a change that the digests do not, or a file has changed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import Indices
from dragsim.data.names import check_may_go_by_position, places
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.storage.code import CodeDigests
from dragsim.runtime.storage.content import digest
from dragsim.runtime.storage.inputs import InputFiles
from dragsim.runtime.storage.store import Identity, Store
from dragsim.simulation.running.components import Components, plain_name
from dragsim.simulation.running.outputs import KEYS, RESAMPLES, Outputs
from dragsim.simulation.running.replications import Replicator

_FORMAT_VERSION = 3


class UnitName(NamedTuple):
    """The start of a unit's name, SETTING-DRAW-eEDITION. Its rows and methods follow."""

    setting: str
    draw: str
    edition: int

    @classmethod
    def parse(cls, unit: str) -> "UnitName | None":
        """Return None for a unit of an earlier format."""
        parts = re.match(r"(\w+)-(\w+)-e(\d+)-", unit)
        return cls(parts[1], parts[2], int(parts[3])) if parts else None


class Saved(NamedTuple):
    """One method's outputs in some replications of the setting at a position."""

    position: int
    method: str
    rows: Indices
    outputs: Outputs


class Archive:
    """Saves finished jobs, and gives back those whose digests are today's."""

    def __init__(self, path: PathLike, replicator: Replicator) -> None:
        walker = CodeDigests()
        known: dict[int, str] = {}

        def once(value: Any) -> str:
            """Many settings and variants have the same function or level."""
            if id(value) not in known:
                known[id(value)] = walker.of(value)
            return known[id(value)]

        def of_levels(levels: Mapping[str, Any]) -> dict[str, str]:
            return {name: once(value) for name, value in levels.items()}

        truth = replicator.truth and [once(replicator.truth.function), replicator.truth.keywords]
        self._methods = {
            name: digest([once(one.function), one.keywords, of_levels(one.fixed), truth])
            for name, one in replicator.methods.items()
        }
        self._settings = []  # each one's name, and the code that makes its data
        for setting in replicator.settings:
            # The name tells numbers, and takes 50.0 for 50.
            code = {
                name: one
                for name, one in of_levels(setting).items()
                if not np.isscalar(setting[name])
            }
            draw = digest([once(replicator.draw.function), replicator.batch, code])
            self._settings.append((digest(setting.key), draw))
        self._components = replicator.components
        self._libraries = walker.libraries()

        self.path = path
        settings = {"store": {"command": "simulate", "seed": replicator.seed}}
        self.store = Store(path, Identity(settings, format_version=_FORMAT_VERSION))
        self.files = InputFiles(self.store, walker.texts)
        # The units' names, by edition and setting, and then by the code that made the data.
        self._units: defaultdict[tuple[int, str], dict[str, list[str]]] = defaultdict(dict)
        for unit in self.store.keys():  # noqa: SIM118
            self._register(unit)
        self._edition = 0  # the one that is added to
        # By edition, what has been found to have other digests now.
        self.outdated: defaultdict[int, set[str]] = defaultdict(set)
        self.left_behind: set[str] = set()  # the same, of what an earlier release has stored

    def _register(self, unit: str) -> None:
        if name := UnitName.parse(unit):
            self._units[name.edition, name.setting].setdefault(name.draw, []).append(unit)

    @property
    def editions(self) -> list[int]:
        """Those that have units, the newest first."""
        return sorted({edition for edition, _ in self._units}, reverse=True)

    def add_to(self, edition: int, *, is_reused: bool) -> None:
        """Choose the edition for new outputs: this one, or the next whose files are today's."""
        while self.files.changed(edition):
            edition += 1
        self._edition = edition
        self.store.confirm(self._libraries, is_reused=is_reused)
        if is_reused:
            self.files.save(edition)

    def save(
        self,
        position: int,
        rows: Indices,
        outputs: Mapping[str, Outputs],
        edition: int | None = None,
    ) -> str:
        """Save some methods' outputs, and return the unit's name. By default they are new ones."""
        if edition is None:
            edition = self._edition
            self.files.save(edition)
        start, stop = int(rows[0]), int(rows[-1]) + 1
        unit: dict[str, Any] = (
            {"start": start} if len(rows) == stop - start else {"rows": rows.tolist()}
        )
        unit["code"] = {name: self._methods[name] for name in outputs}
        unit["components"] = self._components[position].labels
        unit["outputs"] = {name: _stored(found) for name, found in outputs.items()}
        setting, draw = self._settings[position]
        name = f"{setting}-{draw}-e{edition}-{start}-{stop}-{digest([unit['code'], rows])}"
        self.store.save(name, unit)
        self._register(name)
        return name

    def saved(self, edition: int) -> Iterator[Saved]:
        """Yield an edition's outputs for today's settings and digests."""
        outdated = self.outdated[edition]
        todays = defaultdict(set)
        for setting, draw in self._settings:
            todays[setting].add(draw)
        for position, (setting, draw) in enumerate(self._settings):
            by_draw = self._units.get((edition, setting), {})
            if by_draw and todays[setting].isdisjoint(by_draw):
                outdated.add("draw")
            fits: defaultdict[str, list[bool]] = defaultdict(list)
            for unit in map(self.store.load, by_draw.get(draw, ())):
                for name in unit["code"].keys() & self._methods.keys():
                    fits[name].append(unit["code"][name] == self._methods[name])
                    if fits[name][-1]:
                        yield Saved(
                            position, name, *restored(unit, name, self._components[position])
                        )
            outdated |= {f"method {name!r}" for name in fits if not any(fits[name])}


def _stored(outputs: Outputs) -> dict[str, Any]:
    names = {}
    for key, by_row in outputs.names.items():
        numbers = {one: number for number, one in enumerate(dict.fromkeys(by_row))}
        names[key] = {"lists": list(numbers), "by_row": [numbers[one] for one in by_row]}
    return {
        "values": {key: array.tolist() for key, array in outputs.values.items()},
        "failures": list(outputs.failures.items()),
        "warnings": list(outputs.warnings.items()),
        "count": len(outputs),
        "kinds": outputs.kinds,
        "names": names,
    }


def restored(unit: dict[str, Any], name: str, components: Components) -> tuple[Indices, Outputs]:
    """Return a unit's replications and a method's outputs, in the order of today's truth."""
    stored = unit["outputs"][name]
    values = {key: np.array(rows, dtype=float) for key, rows in stored["values"].items()}
    done = np.ones(stored["count"], dtype=bool)
    messages = dict(stored["failures"]), dict(stored["warnings"])
    outputs = Outputs(components, done, values, *messages, stored["kinds"])
    for key, names in stored["names"].items():
        lists = np.fromiter((one and plain_name(one) for one in names["lists"]), dtype=object)
        outputs.names[key] = lists[names["by_row"]]
    _follow_the_truth(outputs, tuple(unit["components"]))
    return np.asarray(unit.get("rows") or unit["start"] + np.arange(len(done))), outputs


def _follow_the_truth(outputs: Outputs, labels: tuple[int | str, ...]) -> None:
    """The truth may have changed its order, or have been given names, since they were stored."""
    components = outputs.components
    for key, array in outputs.values.items():
        if key in KEYS and array.shape[1:] != components.shape:
            message = (
                f"truth has the shape {components.shape}, but had {array.shape[1:]} in the store"
            )
            raise InputValueError("truth", message)
        shape = array.shape[2:] if key == RESAMPLES else array.shape[1:]
        if components.names is None or shape != components.shape or not shape:
            continue
        rows_by_names = defaultdict(list)
        for row, own in enumerate(outputs.names.get(key, [None] * len(array))):
            rows_by_names[own].append(row)
        for own, rows in rows_by_names.items():
            if order := places(tuple(components.labels), own or labels):
                array[rows] = array[rows][..., order]
                outputs.names_under(key)[rows] = None
            elif key in KEYS and own:
                what = f"the {key} in the store"
                check_may_go_by_position("truth", what, own, "truth", components.names)
