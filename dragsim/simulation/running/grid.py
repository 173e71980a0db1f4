"""A study's settings, and the random streams that belong to them."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from dragsim.report.words import listed
from dragsim.runtime.errors import InputKeyError, InputTypeError, InputValueError
from dragsim.simulation.running.levels import Level, label, levels_of, texts_matching

MAX_SETTINGS = 10_000
Factors = Mapping[str, Any]  # one setting: each factor's value


class GridPoint(Mapping[str, Any]):
    """One setting. It maps each factor to its value, and knows that value's label and text."""

    def __init__(self, levels: Mapping[str, Level]) -> None:
        self.levels = levels

    def __getitem__(self, name: str) -> Any:
        return self.levels[name].value

    def __iter__(self) -> Iterator[str]:
        return iter(self.levels)

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def key(self) -> str:
        """What seeds the setting and names it in a store, whatever the order of its factors."""
        labels = {name: one.old_label or one.label for name, one in self.levels.items()}
        return ", ".join(f"{name}={labels[name]}" for name in sorted(labels))

    def text(self, name: str) -> str:
        """Return what is shown for one factor."""
        return self.levels[name].text

    def as_arguments(self, *first: Any) -> str:
        """Write the setting as a call's arguments: n=50, law='t'."""
        named = (f"{name}={level.as_argument}" for name, level in self.levels.items())
        return ", ".join([*map(label, first), *named])

    @property
    def where(self) -> str:
        """The end of a sentence about this setting."""
        return f" at {self.as_arguments()}" if self else ""


def grid_points(settings: Sequence[Factors]) -> list[GridPoint]:
    """Give settings that have the same factors their levels."""
    columns = {name: levels_of([one[name] for one in settings]) for name in settings[0]}
    return [
        GridPoint({name: levels[position] for name, levels in columns.items()})
        for position in range(len(settings))
    ]


def matching(settings: Sequence[GridPoint], wanted: Factors, *, single: bool = False) -> list[int]:
    """Return the positions of the settings that have these values, or one of a list's."""
    positions = list(range(len(settings)))
    for name, value in wanted.items():
        if name not in settings[0]:
            known = listed(list(settings[0])) or "none"
            raise InputKeyError(name, f"{name} is not a factor of this study, which has {known}")
        levels = {at: settings[at].levels[name] for at in positions}
        offered = list(levels.values())
        texts = texts_matching(offered, value)
        is_list = isinstance(value, list | range | np.ndarray) and np.iterable(value) and len(value)
        for one in value if is_list and not texts else [value]:
            if not (own := texts_matching(offered, one)):
                known = listed(list(dict.fromkeys(level.text for level in offered)))
                raise InputKeyError(name, f"{name} is never {label(one)} here, but {known}")
            texts = texts | own
        positions = [at for at in positions if levels[at].text in texts]
    if single and len(positions) > 1:
        example = settings[positions[0]].as_arguments()
        message = f"there are {len(positions):,} settings: choose one, as with at({example})"
        raise InputKeyError(None, message)
    return positions


def settings_of(grid: Any, argument: str = "grid") -> list[GridPoint]:
    """Cross a dict of factors, or check a list of settings. No grid is one empty setting."""
    if grid is None:
        return [GridPoint({})]
    if isinstance(grid, Mapping):
        levels = [_levels(argument, name, values) for name, values in grid.items()]
        check_count(math.prod(map(len, levels)) if grid else 0, argument)
        grid = [dict(zip(grid, values, strict=True)) for values in itertools.product(*levels)]
    given: Iterable[Any] = grid if isinstance(grid, Iterable) else [grid]
    settings = list(itertools.islice(given, MAX_SETTINGS + 1))
    if not all(isinstance(one, Mapping) for one in settings):
        message = 'must be a dict such as {"n": [50, 200]}, or a list of dicts of values'
        raise InputTypeError(argument, f"{argument} {message}")
    check_count(len(settings), argument)
    names = list(settings[0])
    for name in names:
        if not isinstance(name, str) or name == "rng":
            raise InputValueError(argument, f"{argument} cannot have a factor called {name!r}")
    for setting in settings:
        if set(setting) != set(names):
            message = f"has a setting of {listed(names)}, and one of {listed(list(setting))}"
            raise InputValueError(argument, f"{argument} {message}: give each the same factors")
    points = grid_points(settings)
    seen = set()
    for point in points:
        if (texts := tuple(map(point.text, names))) in seen:
            message = f"{argument} has the setting {point.as_arguments()} twice"
            raise InputValueError(argument, message)
        seen.add(texts)
    return points


def _levels(argument: str, name: str, values: Any) -> list[Any]:
    if isinstance(values, set | frozenset):
        return sorted(values, key=label)
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    levels = list(itertools.islice(values, MAX_SETTINGS + 1)) if several else [values]
    if not levels:
        raise InputValueError(argument, f"{argument} is empty: the factor {name!r} has no values")
    return levels


def check_count(count: int, argument: str) -> None:
    """Refuse no settings, and too many."""
    if not count:
        raise InputValueError(argument, f"{argument} is empty: leave it out, or give it a setting")
    if count > MAX_SETTINGS:
        message = f"{argument} gives more than the limit of {MAX_SETTINGS:,} settings"
        raise InputValueError(argument, message)


class _Key(ISpawnableSeedSequence):
    """Seeds a generator by a hash of some text, which is much quicker than `SeedSequence`."""

    _parent: np.random.SeedSequence | None = None

    def __init__(self, text: str) -> None:
        self._hash = hashlib.shake_128(text.encode(errors="surrogatepass")).digest(32)

    def _sequence(self) -> np.random.SeedSequence:
        self._parent = self._parent or np.random.SeedSequence(int.from_bytes(self._hash, "little"))
        return self._parent

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words == 4 and dtype is np.uint64:  # what PCG64 asks for
            return np.frombuffer(self._hash, dtype)
        return self._sequence().generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._sequence().spawn(n_children)


def stream_name(seed: int, setting: GridPoint, owner: str | tuple[str] | None) -> str:
    """Return what starts each replication's key: for the data, a method's name, or ("metrics",)."""
    return f"{seed}|{owner!r}|{setting.key}|"


def generator(key: str) -> np.random.Generator:
    """Return the generator for a stream's name followed by a replication's number."""
    return np.random.Generator(np.random.PCG64(_Key(key)))  # type: ignore[arg-type]
