"""A digest of a user's object that is the same in every process, and differs if the object does.

A pickle would not do: its bytes vary with the order of sets and with which parts are shared, and
it names a function without its code.
"""

import hashlib
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from dragsim.runtime.errors import InputValueError

# Their code goes by its name alone, so that an upgrade gets a note and not a refusal.
_LIBRARIES = {"dragsim", "numpy", "pandas", "scipy", "sklearn", *sys.stdlib_module_names}


# Gives the parts that stand for an object, or None to leave it to the rules here.
Parts = Callable[[Any], list[Any] | None]


def digest(argument: str, value: object, parts: Parts = lambda _: None) -> str:
    """Return the digest, or refuse an object whose content cannot be read."""
    try:
        return hashlib.sha256(repr(_content(value, (), parts)).encode()).hexdigest()[:16]
    except (TypeError, RecursionError) as error:
        raise InputValueError(
            argument,
            f"{argument} holds an object that cannot be compared with the one in a store "
            f"({error}): leave `store` out, or take that part out of the object",
        ) from error


def _content(value: Any, within: tuple[int, ...], parts: Parts) -> Any:
    """Return nested tuples of plain values. `within` has the objects on the way here."""
    if value is None or isinstance(value, bool | int | float | complex | str | bytes | np.generic):
        return repr(value)
    if id(value) in within:
        return "itself"

    def each(values: Any) -> tuple[Any, ...]:
        return tuple(_content(one, (*within, id(value)), parts) for one in values)

    if (own := parts(value)) is not None:
        return each(own)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        # By fields, because the padding between them holds anything.
        fields = [value[name] for name in value.dtype.names or ()] or [value]
        return value.shape, [(str(f.dtype), hashlib.sha256(f.tobytes()).digest()) for f in fields]
    if isinstance(value, list | tuple | np.ndarray):
        return each(value)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, each(value)))
    if isinstance(value, dict):
        return sorted(map(repr, each(value.items())))
    if isinstance(value, types.ModuleType | np.ufunc):
        return value.__name__
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, each(value.co_consts)
    if isinstance(value, type) or inspect.isfunction(value) or inspect.isbuiltin(value):
        return value.__qualname__, each(_definition(value))
    if hasattr(value, "get_params"):
        return each([type(value), _changed_state(value)])
    recipe = value.__reduce_ex__(4)  # how pickle would rebuild it
    if isinstance(recipe, str):
        return recipe
    return each(list(part) if hasattr(part, "__next__") else part for part in recipe)


def _definition(value: Any) -> list[Any]:
    """Return what a class or a function is made of, beyond its name."""
    if str(value.__module__).partition(".")[0] in _LIBRARIES or inspect.isbuiltin(value):
        return []
    if isinstance(value, type):
        own = {name: part for name, part in vars(value).items() if _is_users_own(name, part)}
        return [own, value.__bases__]
    variables = inspect.getclosurevars(value)
    # Functions and classes of other modules go by their names, or all of Python would come along.
    used = {
        name: part
        for name, part in variables.globals.items()
        if not callable(part) or getattr(part, "__module__", None) == value.__module__
    }
    return [value.__code__, value.__defaults__, value.__kwdefaults__, variables.nonlocals, used]


def _is_users_own(name: str, part: object) -> bool:
    """Tell a class's methods and constants from what Python and scikit-learn add to it."""
    if inspect.isfunction(part):
        return True
    return not name.startswith("_") and not hasattr(part, "__get__")


def _changed_state(estimator: Any) -> dict[str, Any]:
    """Return an estimator's state without its defaults, which a newer version may add to."""
    parameters = inspect.signature(type(estimator).__init__).parameters
    return {
        name: part
        for name, part in vars(estimator).items()
        if name not in parameters or repr(part) != repr(parameters[name].default)
    }
