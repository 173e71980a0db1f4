"""Public names that load on first use, and the message for a missing extra."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dragsim.runtime.errors import MissingExtraError

_EXTRAS = {
    "learn": ("sklearn", "pandas", "narwhals", "bs4", "python_calamine", "formulaic"),
    "cluster": ("distributed",),
}


def has_extra(extra: str) -> bool:
    """Tell whether every package of an extra is installed, without importing any."""
    return all(importlib.util.find_spec(module) is not None for module in _EXTRAS[extra])


def install_hint(extra: str) -> str:
    """Return the words that tell a user how to get an extra."""
    return f'run pip install ".[{extra}]" in a clone of dragsim'


def require(extra: str, purpose: str) -> None:
    """Raise `MissingExtraError`, naming the install command, unless the extra is installed."""
    if not has_extra(extra):
        raise MissingExtraError(f"{purpose} needs an extra: {install_hint(extra)}")


def exports(
    package: str,
    homes: Mapping[str, str],
    *,
    subpackages: Sequence[str] = (),
    extra: str | None = None,
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's ``__getattr__`` and ``__dir__``, given each public name's module."""

    def load(name: str) -> Any:
        if name in subpackages:
            return importlib.import_module(f"{package}.{name}")
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if extra:
            require(extra, package)
        value = getattr(importlib.import_module(f"dragsim.{homes[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    def names() -> list[str]:
        return sorted({*homes, *subpackages, *vars(sys.modules[package])})

    return load, names
