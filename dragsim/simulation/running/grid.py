"""A study's settings, their true values, and the random streams that belong to them."""

import functools
import hashlib
import inspect
import itertools
import math
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from dragsim.arrays import Floats, frozen
from dragsim.report.words import listed
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.storage.content import digest

MAX_SETTINGS = 10_000
Factors = Mapping[str, Any]  # one setting: each factor's value
Truth = Any  # a number, a vector, or a function of a setting


def label(value: Any) -> str:
    """Return the text by which a factor's value is known. 50 and 50.0 have the same."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if value is None or isinstance(value, str | numbers.Number):
        return str(value)
    if isinstance(value, list | tuple):
        return f"({', '.join(map(label, value))})"
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # a distribution of scipy.stats
        return f"{value.dist.name}({called_with(value.kwds, *value.args)})"
    text = getattr(value, "__name__", None) or " ".join(repr(value).split())
    if text.startswith("<") or "..." in text or " at 0x" in text:  # it does not tell the value
        return f"{type(value).__name__} {digest('grid', value)[:6]}"
    return text


def called_with(setting: Factors, *first: Any) -> str:
    """Write a setting as a call's arguments: n=50, law='t'."""
    named = (
        f"{name}={repr(str(value)) if isinstance(value, str) else label(value)}"
        for name, value in setting.items()
    )
    return ", ".join([*map(label, first), *named])


def key(setting: Factors) -> str:
    """Return what identifies a setting, whatever the order of its factors."""
    return called_with(dict(sorted(setting.items())))


def settings_of(grid: Any) -> list[Factors]:
    """Cross a dict of factors, or check a list of settings. No grid is one empty setting."""
    if grid is None:
        return [{}]
    if isinstance(grid, Mapping):
        levels = [_levels(name, values) for name, values in grid.items()]
        _check_count(math.prod(map(len, levels)) if grid else 0)
        grid = [dict(zip(grid, values, strict=True)) for values in itertools.product(*levels)]
    given: Iterable[Any] = grid if isinstance(grid, Iterable) else [grid]
    settings = list(itertools.islice(given, MAX_SETTINGS + 1))
    if not all(isinstance(one, Mapping) for one in settings):
        message = 'grid must be a dict such as {"n": [50, 200]}, or a list of dicts of values'
        raise InputTypeError("grid", message)
    _check_count(len(settings))
    names = list(settings[0])
    for name in names:
        if not isinstance(name, str) or name == "rng":
            raise InputValueError("grid", f"grid cannot have a factor called {name!r}")
    seen = set()
    for setting in settings:
        if set(setting) != set(names):
            message = f"grid has a setting of {listed(names)}, and one of {listed(list(setting))}"
            raise InputValueError("grid", f"{message}: give each the same factors")
        if key(setting) in seen:
            raise InputValueError("grid", f"grid has the setting {called_with(setting)} twice")
        seen.add(key(setting))
    return [{name: setting[name] for name in names} for setting in settings]


def _levels(name: str, values: Any) -> list[Any]:
    if isinstance(values, set | frozenset):
        return sorted(values, key=label)
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    levels = list(itertools.islice(values, MAX_SETTINGS + 1)) if several else [values]
    if not levels:
        raise InputValueError("grid", f"grid is empty: the factor {name!r} has no values")
    return levels


def _check_count(count: int) -> None:
    if not count:
        raise InputValueError("grid", "grid is empty: give it a setting, or leave it out")
    if count > MAX_SETTINGS:
        raise InputValueError("grid", f"grid has more than the limit of {MAX_SETTINGS:,} settings")


def wanted(
    argument: str, who: str, function: Any, offered: Collection[str], *, first: int, rest: bool
) -> tuple[str, ...]:
    """Return the `offered` names that a function takes after its `first` parameters.

    With `rest`, its **keywords take all the others.
    """
    if not callable(function):
        raise InputTypeError(argument, f"{who} must be a function, not {function!r}")
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-in functions do not tell
        return ()
    parameters = list(signature.parameters.values())
    named = {one.name for one in parameters[first:] if one.kind != one.POSITIONAL_ONLY}
    if rest and any(one.kind == one.VAR_KEYWORD for one in parameters):
        named.update(offered)
    if isinstance(function, functools.partial):
        named.difference_update(function.keywords)
    names = tuple(name for name in offered if name in named)
    try:
        signature.bind(*[None] * first, **dict.fromkeys(names))
    except TypeError as error:
        given = listed([*(["rng" if argument == "draw" else "the data"] * first), *offered])
        message = f"{who} cannot be called: {error}. It can be given {given or 'nothing'}."
        raise InputTypeError(argument, message) from None
    return names


def truth_function(truth: Truth, factors: Collection[str]) -> Callable[[Factors], Floats]:
    """Return the function that gives a setting's true value, as a number or a vector."""
    names = wanted("truth", "truth", truth, factors, first=0, rest=True) if callable(truth) else ()

    def at(setting: Factors) -> Floats:
        value = truth(**{name: setting[name] for name in names}) if callable(truth) else truth
        try:
            array = frozen(value)
        except (TypeError, ValueError):
            array = frozen(np.nan)
        if array.ndim > 1 or not array.size or not np.isfinite(array).all():
            where = f" at {called_with(setting)}" if names else ""
            message = f"truth must be a finite number or vector, not {value!r}{where}"
            raise InputValueError("truth", message)
        return array

    return at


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


def streams(seed: int, setting: Factors, owner: str | None) -> Callable[[int], np.random.Generator]:
    """Return each replication's generator: that of the data, or that of a method by its name."""
    start = f"{seed}|{owner!r}|{key(setting)}|"
    return lambda replication: np.random.Generator(np.random.PCG64(_Key(f"{start}{replication}")))  # type: ignore[arg-type]
