"""Tell the user's own code from installed code, and find what a function of theirs refers to."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any


def _installed_folders() -> tuple[str, ...]:
    folders = {sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")}
    folders |= {*site.getsitepackages(), site.getusersitepackages(), str(Path(__file__).parents[1])}
    folders.discard(sys.prefix)  # Windows lists the environment itself, which may hold scripts
    return (*(os.path.normcase(folder) + os.sep for folder in folders), "<frozen")


_INSTALLED = _installed_folders()


def is_users(file: object) -> bool:
    """Tell a file that is neither Python's, nor dragsim's, nor an installed package's."""
    return isinstance(file, str) and not os.path.normcase(file).startswith(_INSTALLED)


def is_users_module(name: str) -> bool:
    """Tell the script, or a loaded module of the user's own, by its name."""
    module = sys.modules.get(name)
    return name == "__main__" or is_users(getattr(module, "__dict__", {}).get("__file__"))


def users_modules() -> list[ModuleType]:
    """Return the user's modules of Python source that are loaded, without the script."""
    return [
        module
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType
        and name == vars(module).get("__name__") != "__main__"
        and is_users_module(name)
        and str(module.__file__).endswith(".py")
    ]


def nested(code: CodeType) -> Iterator[CodeType]:
    """Yield a function's code, and that of the functions and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def names_in(function: FunctionType) -> list[str]:
    """Return the global names and the attributes that a function's code mentions."""
    return sorted({name for part in nested(function.__code__) for name in part.co_names})


def globals_of(function: FunctionType) -> dict[str, Any]:
    """Return the global variables that a function's code mentions."""
    known = function.__globals__
    return {name: known[name] for name in names_in(function) if name in known}


def closed_over(function: FunctionType) -> list[Any]:
    """Return the values that a function has from the functions around it."""
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it has no value yet
            values.append(cell.cell_contents)
    return values
