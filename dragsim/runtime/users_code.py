"""Tell the user's own code from installed code, and find what a function of theirs refers to."""

import csv
import dis
import functools
import importlib.metadata
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_PYTHON_AND_DRAGSIM = tuple(
    os.path.normcase(folder) + os.sep
    for folder in (sysconfig.get_path("stdlib"), Path(__file__).parents[1])
)
_FOLDERS_OF_PACKAGES = {"site-packages", "dist-packages"}
_LOADS_A_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")
LOADS_AN_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")

Dotted = tuple[str, ...]  # a name, and the attributes that follow it


@functools.cache
def _installed_in(folder: str) -> tuple[str, ...]:
    """Return what pip has put into a folder, as where it was given a target."""
    records = (one.read_text("RECORD") for one in importlib.metadata.distributions(path=[folder]))
    files = csv.reader(line for record in records if record for line in record.splitlines())
    entries = {row[0].partition("/")[0] for row in files if row}
    return tuple(os.path.normcase(Path(folder, entry)) + os.sep for entry in entries)


@functools.lru_cache(maxsize=10_000)
def _is_installed(file: str) -> bool:
    path = os.path.normcase(file) + os.sep
    if path.startswith((*_PYTHON_AND_DRAGSIM, "<frozen")):
        return True
    if not _FOLDERS_OF_PACKAGES.isdisjoint(path.split(os.sep)):  # noqa: PTH206
        return True
    on_the_path = (one for one in sys.path if one and path.startswith(os.path.normcase(one)))
    return any(path.startswith(_installed_in(folder)) for folder in on_the_path)


def is_users(file: object) -> bool:
    """Tell a file that is neither Python's, nor dragsim's, nor an installed package's."""
    return isinstance(file, str) and not _is_installed(file)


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


def signature_of(function: Any, *, follow_wrapped: bool = True) -> inspect.Signature:
    """Return a signature without evaluating its annotations, whose names may not be imported."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(
            function, follow_wrapped=follow_wrapped, annotation_format=Format.FORWARDREF
        )
    return inspect.signature(function, follow_wrapped=follow_wrapped)


def settle_annotations(function: FunctionType) -> None:
    """Turn annotations into text if they cannot be evaluated, as pickling would try to do."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        try:
            get_annotations(function)
        except NameError:
            function.__annotations__ = get_annotations(function, format=Format.STRING)


def nested(code: CodeType) -> Iterator[CodeType]:
    """Yield a function's code, and that of the functions and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


@functools.lru_cache(maxsize=1000)
def dotted_globals(code: CodeType) -> list[Dotted]:
    """Return the global names that some code loads: ("stats", "t", "rvs") for stats.t.rvs."""
    found: list[list[str]] = []
    for part in nested(code):
        names: list[str] = []
        for step in dis.get_instructions(part):
            if step.opname in _LOADS_A_GLOBAL:
                found.append(names := [step.argval])
            elif step.opname in LOADS_AN_ATTRIBUTE:
                names.append(step.argval)
            elif step.opname != "EXTENDED_ARG":
                names = []
    return sorted(set(map(tuple, found)))


def globals_of(function: FunctionType) -> dict[str, Any]:
    """Return the global variables that a function's code loads."""
    known = function.__globals__
    return {name: known[name] for name, *_ in dotted_globals(function.__code__) if name in known}


def closed_over(function: FunctionType) -> list[Any]:
    """Return the values that a function has from the functions around it."""
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it has no value yet
            values.append(cell.cell_contents)
    return values
