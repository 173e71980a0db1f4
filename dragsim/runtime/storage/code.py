"""Digests of the user's functions, with all the code and data that they can be seen to use."""

import dis
import functools
import importlib.metadata
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from dragsim.runtime.storage.content import ANNOTATIONS, Parts, digest
from dragsim.runtime.users_code import (
    closed_over,
    globals_of,
    is_users,
    is_users_module,
    names_in,
    nested,
)

_distributions = functools.cache(
    importlib.metadata.packages_distributions
)  # it takes half a second


class CodeDigests:
    """Follows the user's own code wherever it leads. Installed code goes by its name."""

    def __init__(self) -> None:
        self._packages = {"numpy"}
        self._seen: set[int] = set()

    def of(self, value: object) -> str:
        """Return a digest that changes if the value does, or anything that it is seen to use."""
        return digest(value, self._new_parts)

    def _new_parts(self) -> Parts:
        self._seen.clear()
        return self._parts

    def libraries(self) -> list[str]:
        """Return the installed distributions that the digested code uses."""
        known = _distributions()
        return sorted({name for package in self._packages for name in known.get(package, ())})

    def _installed(self, module: str, name: str = "") -> list[Any]:
        self._packages.add(module.partition(".")[0])
        return [module.partition(".")[0], name]

    def _parts(self, value: Any) -> list[Any] | None:
        if hasattr(value, "dist") and hasattr(value, "kwds") and not isinstance(value, type):
            return [type(value.dist), value.dist.name, value.args, value.kwds, value.support()]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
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
        if callable(value) or isinstance(value, classmethod):  # a cache, or Numba, wraps a function
            wrapped = inspect.getattr_static(value, "__wrapped__", None) and value.__wrapped__
            if isinstance(wrapped, FunctionType):
                return [type(value).__name__, wrapped]
        return None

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
        names = names_in(function)
        used = globals_of(function)
        members = list(self._members([*used.values(), *cells], names, set()))
        imported = [self._imported(name) for name in _imports(code)]
        defaults = [function.__defaults__, function.__kwdefaults__, vars(function)]
        return [code, defaults, cells, list(used.items()), members, imported]

    def _members(self, values: list[Any], names: list[str], seen: set[str]) -> Iterator[Any]:
        """Yield what the user's own modules, among these values, have under these names."""
        for module in values:
            if isinstance(module, ModuleType) and module.__name__ not in seen:
                seen.add(module.__name__)
                if is_users_module(module.__name__) or not getattr(module, "__file__", True):
                    members = [vars(module)[name] for name in names if name in vars(module)]
                    yield from members
                    yield from self._members(members, names, seen)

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


def _imports(code: CodeType) -> list[str]:
    steps = (step for part in nested(code) for step in dis.get_instructions(part))
    return sorted(
        {step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"} - {""}
    )
