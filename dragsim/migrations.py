"""All that only the stores of earlier releases need.

Stores of `simulate` and `selection` have format 3, and those of `study` and `finite` format 2.
Earlier ones are filed by digests that are no longer made, so this module works them out. What fits
is then filed anew, beside the old files, which stay as they are. A level that had its seed from
its code keeps that seed in that store. Outputs of dragsim's own wrappers are taken over once a
replay of one in ten agrees.
"""

import functools
import inspect
import re
import site
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import Indices
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.storage.code import (
    ANNOTATIONS,
    CodeDigests,
    is_frozen_law,
    members_of,
    names_in,
)
from dragsim.runtime.storage.content import Each, Walker, digest, is_named_code
from dragsim.runtime.storage.store import Store
from dragsim.simulation.running.archive import Archive, restored
from dragsim.simulation.running.checking import Checker
from dragsim.simulation.running.grid import GridPoint
from dragsim.simulation.running.levels import Level, parts_of_a_partial, quoted_label
from dragsim.simulation.running.outputs import Outputs
from dragsim.simulation.running.replications import Replicator

IMPLIED_BY_FORMAT_1_OF_FINITE = {"rule": "hard", "test_se": "plain", "replace": True}

# The digests of releases up to 0.4

_LIBRARIES = {"dragsim", "numpy", "pandas", "scipy", "sklearn", *sys.stdlib_module_names}
_ENVIRONMENT = (sys.prefix, sys.base_prefix, site.getusersitepackages())
_OTHER_CODE = (ModuleType, property, classmethod, functools.cached_property)


class _OldContent(Walker):
    """Reads a function's bytecode, and what it uses from its own module."""

    def __init__(self, no_attributes: object) -> None:
        self._no_attributes = no_attributes

    def parts(self, value: Any) -> list[Any] | None:
        is_partial = isinstance(value, functools.partial)
        return parts_of_a_partial(value, self._no_attributes) if is_partial else None

    def label(self, value: Any) -> str:
        return f"{type(value).__name__} {self.of(value)[:6]}"

    def by_kind(self, value: Any, each: Each) -> Any:
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, each(value.co_consts)
        if is_named_code(value):
            return value.__qualname__, each(_definition(value))
        return super().by_kind(value, each)


_OLD_CONTENTS = _OldContent(None), _OldContent({})  # a partial had either digest


def _definition(value: Any) -> list[Any]:
    if str(value.__module__).partition(".")[0] in _LIBRARIES or inspect.isbuiltin(value):
        return []
    if isinstance(value, type):
        own = {
            name: part
            for name, part in vars(value).items()
            if (inspect.isfunction(part) and name not in ANNOTATIONS)
            or not (name.startswith("_") or hasattr(part, "__get__"))
        }
        return [own, value.__bases__]
    variables = inspect.getclosurevars(value)
    used = {
        name: part
        for name, part in variables.globals.items()
        if not callable(part) or getattr(part, "__module__", None) == value.__module__
    }
    return [value.__code__, value.__defaults__, value.__kwdefaults__, variables.nonlocals, used]


class _OldDigest(NamedTuple):
    text: str
    is_certain: bool  # whether an old release would have given the same for the same code


class _OldCode(CodeDigests):
    """Reads raw bytecode, and takes every name in it for a global variable's."""

    def worked_out(self, value: Any) -> _OldDigest:
        self._is_certain = True
        return _OldDigest(self.of(value), self._is_certain)

    def parts(self, value: Any) -> list[Any] | None:
        if is_frozen_law(value) and not isinstance(value, type):
            return [type(value.dist), value.dist.name, value.args, value.kwds, value.support()]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
        if type(value).__module__.startswith("dragsim."):  # it went by its private fields
            self._is_certain = False
            return None
        is_code = callable(value) or isinstance(value, _OTHER_CODE)
        return super().parts(value) if is_code else None

    def caches(self, value: Any, attributes: Iterable[Any]) -> list[str]:
        return []

    def _installed(self, module: str, name: str = "") -> list[Any]:
        package = module.partition(".")[0]
        file = getattr(sys.modules.get(package), "__file__", None) or sys.prefix
        if package != "dragsim" and not file.startswith(_ENVIRONMENT):  # it counted as the user's
            self._is_certain = False
        return [package, name]

    def _variables(self, function: FunctionType, cells: list[Any]) -> list[Any]:
        known = function.__globals__
        used = {name: known[name] for name in names_in(function) if name in known}
        return [list(used.items()), list(members_of([*used.values(), *cells], function, set()))]


# The paper's study: format 1


def check_digests_of_a_study(store: Store, own: Mapping[str, tuple[str, Any]]) -> None:
    """Hold the user's objects, given with their names by file, to any old digests of them."""
    for file, (name, value) in own.items():
        if store.has(f"digest-{file}"):
            continue
        if store.has(f"content-{file}"):
            aspect = "draw" if name.startswith("dataset") else "content"
            first, second = ({f"the {aspect} of {name}": one.of(value)} for one in _OLD_CONTENTS)
            try:
                store.compare(f"content-{file}", first)
            except InputValueError:
                store.compare(f"content-{file}", second)
        if store.has(f"code-{file}") and (code := _OldCode().worked_out(value)).is_certain:
            store.compare(f"code-{file}", {f"the code of {name}": code.text})


# Simulations: formats 1 and 2

_OLD_UNIT = re.compile(r"(?P<setting>\w+)-(?P<draw>\w+)(?:\.(?P<edition>\d+))?-\d+-\d+-\w+")
_NO_FAILURE_SINCE_FORMAT_2 = re.compile(r"its (se|low|high|p_value) was NaN|\w*MemoryError")


def _old_units(store: PathLike) -> list[re.Match[str]]:
    names = sorted(path.stem for path in Path(store, "units").glob("*.json"))
    return list(filter(None, map(_OLD_UNIT.fullmatch, names)))


def _with_old_labels(settings: Sequence[GridPoint], walker: _OldContent) -> list[GridPoint]:
    values = {id(value): value for setting in settings for value in setting.values()}
    labels = {number: quoted_label(value, walker.label) for number, value in values.items()}

    def relabelled(level: Level) -> Level:
        old = labels[id(level.value)]
        return replace(level, old_label=None if old == level.label else old)

    return [
        GridPoint({name: relabelled(one) for name, one in own.levels.items()}) for own in settings
    ]


def with_old_seeds(store: PathLike | None, settings: Sequence[GridPoint]) -> Sequence[GridPoint]:
    """Let each setting that a store holds under labels from code keep those, and so its seed."""
    units = [] if store is None else _old_units(store)
    if not units:
        return settings
    in_any_format = {unit["setting"] for unit in units}
    in_format_2 = {unit["setting"] for unit in units if unit["edition"]}
    found = []
    labelled = (_with_old_labels(settings, walker) for walker in _OLD_CONTENTS)
    for setting, first, second in zip(settings, *labelled, strict=True):
        if digest(first.key) in in_format_2:
            found.append(first)
        else:  # format 1 may name a setting by a partial's first label, and seed it by the second
            is_stored = not in_any_format.isdisjoint([digest(first.key), digest(second.key)])
            found.append(second if is_stored else setting)
    return found


def _old_settings(replicator: Replicator) -> list[tuple[str, _OldDigest]]:
    """Return each setting's name, and the digest of the code that makes its data."""
    walker = _OldCode()
    function = replicator.draw.function
    draw = walker.worked_out([function, replicator.batch] if replicator.batch else function)
    found = []
    for setting in replicator.settings:
        has_code = not all(one is None or np.isscalar(one) for one in setting.values())
        code = walker.worked_out([draw.text, dict(setting)] if has_code else draw.text)
        found.append(
            (digest(setting.key), _OldDigest(code.text, draw.is_certain and code.is_certain))
        )
    repeats = Counter(found)
    for position, (name, code) in enumerate(found):
        if repeats[name, code] > 1:
            text = _OldContent({}).of([code.text, dict(replicator.settings[position])])
            found[position] = name, code._replace(text=text)
    return found


def _old_methods(replicator: Replicator) -> dict[str, _OldDigest]:
    walker = _OldCode()
    truth = replicator.truth and [replicator.truth.function, replicator.truth.keywords]
    return {
        name: walker.worked_out([one.function, one.keywords, *filter(None, [one.fixed, truth])])
        for name, one in replicator.methods.items()
    }


class _Source(NamedTuple):
    """What an old store says of where some outputs came from."""

    edition: int
    method: str  # today's name
    draw: str
    code: str


class _Piece(NamedTuple):
    """One method's part of an old unit."""

    unit: str
    stored_as: str
    content: dict[str, Any]


def refile_old_units(archive: Archive, replicator: Replicator, checker: Checker) -> None:
    """File anew each old output whose digests fit; or, if they are uncertain, whose replay does."""
    by_setting = defaultdict(list)
    for unit in _old_units(archive.path):
        by_setting[unit["setting"]].append(unit)
    if not by_setting:
        return
    refiled = {tuple(one) for record in archive.store.records("refiled") for one in record}
    methods = _old_methods(replicator)
    settings = _old_settings(replicator)
    draws_by_name = defaultdict(set)
    for name, draw in settings:
        draws_by_name[name].add(draw.text)
    has_new = {(one.position, one.method) for k in archive.editions for one in archive.saved(k)}
    first_keys = [one.key for one in _with_old_labels(replicator.settings, _OLD_CONTENTS[0])]
    for position, (name, draw) in enumerate(settings):
        units = [unit for one in {name, digest(first_keys[position])} for unit in by_setting[one]]
        of_others = draws_by_name[name] - {draw.text}  # closures from one factory share a name
        sources: defaultdict[_Source, list[_Piece]] = defaultdict(list)
        for source, piece in _pieces(archive.store, units, replicator, methods):
            if (piece.unit, piece.stored_as) not in refiled and source.draw not in of_others:
                sources[source].append(piece)

        def fits(source: _Source, draw: _OldDigest = draw) -> bool:
            return (source.draw, source.code) == (draw.text, methods[source.method].text)

        for source in sorted(sources, key=lambda one: (fits(one), one.edition), reverse=True):
            code = methods[source.method]
            may_fit = (source.draw == draw.text or not draw.is_certain) and (
                source.code == code.text or not code.is_certain
            )
            if not fits(source) and (position, source.method) in has_new:
                continue
            outputs = _joined(sources[source], replicator, position) if may_fit else None
            if outputs and (fits(source) or checker.may_adopt(position, source.method, outputs)):
                rows = np.flatnonzero(outputs.done)
                archive.save(position, rows, {source.method: outputs.only(rows)}, source.edition)
                archive.store.add_record("refiled", [one[:2] for one in sources[source]])
                has_new.add((position, source.method))
            else:
                who = f"method {source.method!r}" if source.draw == draw.text else "draw"
                archive.left_behind.add(who)


def _pieces(
    store: Store,
    units: list[re.Match[str]],
    replicator: Replicator,
    methods: Mapping[str, _OldDigest],
) -> Iterator[tuple[_Source, _Piece]]:
    """Yield what some units hold for today's methods. A tuned variant's name may hold a label."""
    variants = {(replicator.methods[name].name, code.text): name for name, code in methods.items()}
    for unit in units:
        content = store.load(unit[0])
        for stored_as, code in content["code"].items():
            renamed = variants.get((stored_as.partition(" (")[0], code))
            if name := stored_as if stored_as in methods else renamed:
                source = _Source(int(unit["edition"] or 0), name, unit["draw"], code)
                yield source, _Piece(unit[0], stored_as, content)


def _joined(pieces: list[_Piece], replicator: Replicator, position: int) -> Outputs | None:
    """Return some pieces' outputs, with a row for each replication; or None if nothing is left."""
    parts = [_upgraded(one, replicator, position) for one in pieces]
    count = max(int(rows[-1]) + 1 for rows, _ in parts)
    joined = Outputs.empty(count, replicator.components[position])
    for rows, outputs in parts:
        joined.paste(rows, outputs)
    return joined if joined.done.any() else None


def _upgraded(piece: _Piece, replicator: Replicator, position: int) -> tuple[Indices, Outputs]:
    """Read an old unit. Failures that may be none today kept no outputs, and are run again."""
    components = replicator.components[position]
    stored = piece.content["outputs"][piece.stored_as]
    count = stored.get("count") or len(stored["values"]["estimate"])
    filled = {"kinds": {}, "names": {}, **stored, "count": count}
    unit = {"components": (), **piece.content, "outputs": {piece.stored_as: filled}}
    rows, outputs = restored(unit, piece.stored_as, components)

    def may_be_none(failure: str) -> bool:
        of_a_vector = bool(components.shape) and failure == "its estimate was NaN"
        was_one_in_format_1 = of_a_vector or bool(_NO_FAILURE_SINCE_FORMAT_2.match(failure))
        is_format_1 = "components" not in piece.content
        return failure == "its p_value was not between 0 and 1" or (
            is_format_1 and was_one_in_format_1
        )

    doubtful = [row for row, failure in outputs.failures.items() if may_be_none(failure)]
    # Uniform weights stood in where eq. 2 had no solution, and were counted as dragging.
    doubtful += [row for row, text in outputs.warnings.items() if "the weights are uniform" in text]
    outputs.forget(np.array(doubtful, dtype=int))
    return rows, outputs
