"""Pickle a user's work so that a fresh process does just what this one would."""

import copyreg
import functools
import io
import pickle
import pkgutil
import re
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from dragsim.runtime.generators import GLOBAL_GENERATORS
from dragsim.runtime.users_code import globals_of, is_users, nested, settle_annotations

Parcel = tuple[bytes, ...]  # ways to rebuild one object, the best first

_REGISTRY = threading.Lock()  # cloudpickle has one for the process
_CACHED = type(functools.cache(len))


class NotPortableError(Exception):
    """An object cannot be rebuilt in another process."""


def mend_copies_of_laws() -> None:
    """Let SciPy's Normal(mu=5, sigma=2) be copied and pickled, and not turn into N(0, 1).

    Its ``__new__`` gives the standard normal if it has no arguments, as in a copy.
    """
    if normal := getattr(sys.modules.get("scipy.stats"), "Normal", None):
        for kind in (normal, *normal.__subclasses__()):
            copyreg.pickle(kind, _without_its_own_new)


def _without_its_own_new(law: Any) -> Any:
    return object.__new__, (type(law),), vars(law)


def packed(value: Any, modules: Sequence[ModuleType]) -> Parcel:
    """Pickle a value with the user's `modules` as they are here, and also with just their names.

    A worker that imported them anew would miss an assignment to one of their variables, and an old
    worker would miss an edit. But not every module can be pickled and rebuilt.
    """
    ways = []
    problem = None
    for by_value in (modules, ()) if modules else ((),):
        try:
            ways.append(_pickled(value, by_value))
        except Exception as error:  # an object's own code may raise anything
            problem = error
    if not ways:
        raise NotPortableError(str(problem))
    return tuple(dict.fromkeys(ways))


def unpacked(parcel: Parcel) -> Any:
    """Undo `packed`, in the first way that works."""
    for way in parcel[:-1]:
        with suppress(Exception):
            return _unpickled(way)
    try:
        return _unpickled(parcel[-1])
    except Exception as error:
        raise NotPortableError(str(error)) from None


def _pickled(value: Any, by_value: Sequence[ModuleType]) -> bytes:
    mend_copies_of_laws()
    file = io.BytesIO()
    with _REGISTRY, ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for module in by_value:
            if module.__name__ not in registered:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler = _Pickler(file)
        pickler.dump(value)
        pickler.dump([(one, _named_in_formulas(one)) for one in pickler.copied_functions])
    return file.getvalue()


def _unpickled(data: bytes) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    value = unpickler.load()
    for function, variables in unpickler.load():
        function.__globals__.update(variables)
    return value


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.copied_functions: list[FunctionType] = []

    def reducer_override(self, value: Any) -> Any:
        for number, generator in enumerate(GLOBAL_GENERATORS):
            if value is generator:  # a copy would give every worker the same numbers
                return _global_generator, (number,)
        if isinstance(value, np.ufunc):  # pickle would take the first module that has its name
            name = value.__name__
            for module in ("numpy", "scipy.special"):
                if module in sys.modules and getattr(sys.modules[module], name, None) is value:
                    return pkgutil.resolve_name, (f"{module}:{name}",)
        if type(value) is _CACHED and _is_users_function(value.__wrapped__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if _is_users_function(value):
            settle_annotations(value)
        recipe = super().reducer_override(value)
        if recipe is not NotImplemented and _is_users_function(value):
            self.copied_functions.append(value)
        return recipe


def _is_users_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and is_users(value.__code__.co_filename)


def _global_generator(number: int) -> Any:
    return GLOBAL_GENERATORS[number]


def _cached(function: FunctionType, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _named_in_formulas(function: FunctionType) -> dict[str, Any]:
    """Return the globals in texts such as "y ~ np.log(x)" and "x < @cut", which no code names."""
    constants = [one for part in nested(function.__code__) for one in part.co_consts]
    names = set()
    for text in (*constants, *globals_of(function).values()):
        if isinstance(text, str):
            names.update(re.findall(r"[^\W\d]\w*" if "~" in text else r"(?<=@)\w+", text))
    return {
        name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())
    }
