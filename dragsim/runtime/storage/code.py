"""Digests of objects' data, and of the user's functions with all that they can be seen to use."""

import bisect
import dis
import functools
import importlib.metadata
import importlib.util
import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from dragsim.runtime.storage.content import Walker
from dragsim.runtime.users_code import (
    LOADS_AN_ATTRIBUTE,
    closed_over,
    dotted_globals,
    is_users,
    is_users_module,
    nested,
)

# Python 3.14 gives an annotated class a function that leads into the interpreter.
ANNOTATIONS = ("__annotate__", "__annotate_func__")
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_distributions = functools.cache(importlib.metadata.packages_distributions)  # half a second


class DataDigests(Walker):
    """Reads what an object holds, and not what a library has noted in it while it was used."""

    def parts(self, value: Any) -> list[Any] | None:
        """Return the data of laws, frames and sparse or masked arrays, and a wrapped function."""
        if isinstance(value, type):
            return None
        library = type(value).__module__
        if is_frozen_law(value):
            family = value.dist
            is_scipys = type(getattr(sys.modules["scipy.stats"], family.name, None)) is type(family)
            own = [family.name, vars(family).get("_random_state")] if is_scipys else family
            return [own, value.args, value.kwds]
        if isinstance(value, np.ma.MaskedArray):
            return [np.asarray(value), np.ma.getmaskarray(value)]
        if library.startswith("pandas") and hasattr(value, "columns"):  # use may merge its blocks
            return [value.index, [(name, column.array) for name, column in value.items()]]
        if library.startswith("scipy.sparse") and hasattr(value, "tocoo"):  # use may sort it
            entries = value.tocoo(copy=True)
            entries.sum_duplicates()
            return [type(value), entries.shape, entries.coords, entries.data]
        if callable(value) or isinstance(value, classmethod):  # a cache, or Numba, wraps a function
            wrapped = inspect.getattr_static(value, "__wrapped__", None) and value.__wrapped__
            if isinstance(wrapped, FunctionType):
                return [type(value).__name__, wrapped]
        return None

    def caches(self, value: Any, attributes: Iterable[Any]) -> list[str]:
        """Return the cached properties, and what an installed class itself calls a cache."""
        is_installed = not is_users_module(type(value).__module__)
        return [
            name
            for name in map(str, attributes)
            if isinstance(getattr(type(value), name, None), functools.cached_property)
            or (is_installed and name.startswith("_") and "cache" in name)
        ]


def is_frozen_law(value: Any) -> bool:
    """Tell a distribution of scipy.stats, such as norm(0, 2)."""
    return hasattr(value, "dist") and hasattr(value, "kwds")


class CodeDigests(DataDigests):
    """Follows the user's own code wherever it leads. Installed code goes by its name.

    Attributes
    ----------
    texts : set of str
        Each text and path that was met, any of which may name a file.
    """

    def __init__(self) -> None:
        self.texts: set[str] = set()
        self._packages = {"numpy"}
        self._seen: set[int] = set()

    def libraries(self) -> list[str]:
        """Return the installed distributions that the digested code uses."""
        known = _distributions()
        return sorted({name for package in self._packages for name in known.get(package, ())})

    def begin(self) -> None:
        """Forget the functions and classes of the last pass."""
        self._seen.clear()

    def plain(self, value: Any) -> str:
        """Note a text."""
        if isinstance(value, str):
            self.texts.add(str(value))
        return repr(value)

    def parts(self, value: Any) -> list[Any] | None:
        """Return what a function, a class or one of dragsim's wrappers is made of."""
        if isinstance(value, CodeType):
            return _instructions(value)
        if isinstance(value, ModuleType):
            return self._installed(value.__name__, value.__name__)
        if isinstance(value, FunctionType | type):
            if id(value) in self._seen:
                return [value.__qualname__]
            self._seen.add(id(value))
            return self._class(value) if isinstance(value, type) else self._function(value)
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, os.PathLike):
            return [os.fspath(value)]
        if type(value).__module__.startswith("dragsim.") and hasattr(value, "public_call"):
            return list(value.public_call())
        return super().parts(value)

    def _installed(self, module: str, name: str = "") -> list[Any]:
        package = module.partition(".")[0]
        self._packages.add(package)
        return [f"{package}:{name}"]

    def _class(self, value: type) -> list[Any]:
        if not is_users_module(value.__module__) and value.__module__ in sys.modules:
            return self._installed(value.__module__, value.__qualname__)
        kinds = (FunctionType, property, staticmethod, classmethod, functools.cached_property)
        own = {
            name: part
            for name, part in vars(value).items()
            if (isinstance(part, kinds) and name not in ANNOTATIONS)
            or not (name.startswith(("__", "_abc")) or hasattr(part, "__get__"))
        }
        return [value.__qualname__, own, value.__bases__]

    def _function(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        cells = closed_over(function)
        if not is_users(code.co_filename):  # but a decorator may have closed over the user's
            inner = cells if "<locals>" in code.co_qualname else []
            return [self._installed(function.__module__ or "", code.co_qualname), inner]
        defaults = [function.__defaults__, function.__kwdefaults__, vars(function)]
        imported = [self._imported(name) for name in _imports(code)]
        return [code, defaults, cells, *self._variables(function, cells), imported]

    def _variables(self, function: FunctionType, cells: list[Any]) -> list[Any]:
        """Return the globals that a function loads, and what it takes from the user's modules."""
        loaded = {}
        for name, *attributes in dotted_globals(function.__code__):
            if name in function.__globals__:
                value = function.__globals__[name]
                while attributes and _is_own_module(value) and attributes[0] in vars(value):
                    name, value = f"{name} {attributes[0]}", vars(value)[attributes.pop(0)]
                loaded[name] = value
        # A module that is passed around may be asked for any attribute that the code mentions.
        members = members_of([*loaded.values(), *cells], function, set())
        return [[(name.encode(), value) for name, value in loaded.items()], list(members)]

    def _imported(self, name: str) -> Any:
        """Return the source of a user's module that a function imports when it is called."""
        spec = importlib.util.find_spec(name) if name != "__main__" else None
        if spec is None or not spec.has_location or not is_users(spec.origin):
            return self._installed(name)
        files = [
            path
            for folder in spec.submodule_search_locations or ()
            for path in Path(folder).rglob("*.py")
        ]
        return [path.read_bytes() for path in sorted(files or [Path(str(spec.origin))])]


def _is_own_module(value: Any) -> bool:
    """Tell a module of the user's, or a folder of them."""
    if not isinstance(value, ModuleType):
        return False
    return is_users_module(value.__name__) or not getattr(value, "__file__", True)


def names_in(function: FunctionType) -> list[str]:
    """Return the global names and the attributes that a function's code mentions."""
    return sorted({name for part in nested(function.__code__) for name in part.co_names})


def members_of(values: list[Any], function: FunctionType, seen: set[str]) -> Iterator[Any]:
    """Yield what the user's modules, among these values, have under a function's names."""
    for module in values:
        if _is_own_module(module) and module.__name__ not in seen:
            seen.add(module.__name__)
            members = [vars(module)[name] for name in names_in(function) if name in vars(module)]
            yield from members
            yield from members_of(members, function, seen)


@functools.lru_cache(maxsize=1000)
def _instructions(code: CodeType) -> list[Any]:
    """Return what some code does, and its constants, alike for a script and for a notebook.

    Python compiles np.mean(x) in another way if np is imported in the same file or cell.
    """
    ignored = ("PUSH_NULL", "EXTENDED_ARG")
    kept = [step for step in dis.get_instructions(code) if step.opname not in ignored]
    offsets = [step.offset for step in kept]
    steps = []
    constants = []
    for step in kept:
        argument = step.argval
        if step.opcode in dis.hasconst:
            constants.append(code.co_consts[step.arg or 0])
            argument = None
        elif step.opcode in _JUMPS:
            argument = bisect.bisect_left(offsets, step.argval)
        elif not isinstance(argument, str | tuple):
            argument = step.arg
        steps.append(("LOAD_ATTR" if step.opname in LOADS_AN_ATTRIBUTE else step.opname, argument))
    parameters = code.co_varnames, code.co_argcount, code.co_kwonlyargcount, code.co_freevars
    return [repr([parameters, steps]).encode(), constants]


def _imports(code: CodeType) -> list[str]:
    steps = (step for part in nested(code) for step in dis.get_instructions(part))
    return sorted(
        {step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"} - {""}
    )
