"""A digest of a user's object that is the same in every process, and differs if the object does.

A pickle would not do: its bytes vary with the order of sets and with which parts are shared, and
it names a function without its code. Stores are filed by these digests and seeds are made from
them, so their values must stay. What they cannot see is left to `replay.py`.
"""

import copyreg
import hashlib
import inspect
import itertools
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dragsim.runtime.generators import GLOBAL_GENERATORS

# Their code goes by its name alone, so that an upgrade gets a note and not a refusal.
_LIBRARIES = {"dragsim", "numpy", "pandas", "scipy", "sklearn", *sys.stdlib_module_names}
_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic)
_MOST_WASTED = 200_000  # steps of a tree that only repeat others: about half a second
_WASTE_FOR_EACH = 20  # and so many more for each step that is new
_MOST_LISTED = 1_000_000  # objects; some make new parts for ever
# Python 3.14 gives an annotated class a function that leads into the interpreter.
ANNOTATIONS = ("__annotate__", "__annotate_func__")

# Gives the parts that stand for an object, or None to leave it to the rules here.
Parts = Callable[[Any], list[Any] | None]
Each = Callable[[Iterable[Any]], tuple[Any, ...]]


def digest(value: object, new_parts: Callable[[], Parts] = lambda: lambda _: None) -> str:
    """Return the digest. `new_parts` is called before each pass over the value."""
    try:
        content = _Tree(new_parts()).of(value)
    except RecursionError:
        content = _listed(value, new_parts())
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


class _Tree:
    """Writes an object out along every path, and gives up where that outgrows the object."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._within: set[int] = set()  # the objects on the way here
        self._met: dict[int, Any] = {}  # they are kept, so that no other gets their id
        self._wasted = 0.0

    def of(self, value: Any, *, again: bool = False) -> Any:
        """Return nested tuples of plain values."""
        self._waste(1 if again else -_WASTE_FOR_EACH)
        if isinstance(value, _PLAIN):
            return repr(value)
        if id(value) in self._within:
            return "itself"
        again = again or id(value) in self._met
        if not again:
            self._met[id(value)] = value
        self._within.add(id(value))
        content = _content(
            value, lambda parts: tuple(self.of(one, again=again) for one in parts), self._parts
        )
        self._within.remove(id(value))
        if isinstance(value, np.ndarray):
            self._waste(again * value.nbytes / 5000)
        elif isinstance(content, list):  # text within text doubles its backslashes at each level
            self._waste(sum(text.count("\\") for text in content) / 250)
        return content

    def _waste(self, steps: float) -> None:
        self._wasted += steps
        if self._wasted > _MOST_WASTED:
            raise RecursionError


def _listed(value: Any, parts: Parts) -> list[Any]:
    """Write each object once, with numbers for those that it holds."""
    queue = [value]
    numbers = {id(value): 0}

    def number(one: Any) -> int | str:
        if isinstance(one, _PLAIN):
            return repr(one)
        if id(one) not in numbers:
            numbers[id(one)] = len(queue)
            queue.append(one)
        return numbers[id(one)]

    def in_a_fixed_order(one: Any) -> Any:
        """The order of a set, and of a dict made from one, varies between processes."""
        if isinstance(one, set | frozenset):
            return sorted(repr(item) if isinstance(item, _PLAIN) else "" for item in one)
        if isinstance(one, dict) and all(isinstance(key, _PLAIN) for key in one):
            return {key: one[key] for key in sorted(one, key=repr)}
        return one

    return [
        _content(in_a_fixed_order(one), lambda held: tuple(map(number, held)), parts)
        for one in itertools.islice(queue, _MOST_LISTED)
    ]


def _content(value: Any, each: Each, parts: Parts) -> Any:
    """Return what stands for one object, given `each` for the objects that it holds."""
    try:
        is_global = any(value is one for one in GLOBAL_GENERATORS)  # its state is not the object's
        own = ["NumPy's global generator"] if is_global else parts(value)
        return _by_kind(value, each) if own is None else each(own)
    except (RecursionError, MemoryError):
        raise
    except Exception:  # a lock or a connection, whose own code may raise anything
        return "unreadable", type(value).__qualname__


def _by_kind(value: Any, each: Each) -> Any:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        # By fields, because the padding between them holds anything.
        fields = [value[name] for name in value.dtype.names or ()] or [value]
        return value.shape, [(str(f.dtype), hashlib.sha256(f.tobytes()).digest()) for f in fields]
    if isinstance(value, list | tuple | np.ndarray):
        return each(value)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, each(value)))
    if isinstance(value, dict | types.MappingProxyType):
        return sorted(map(repr, each(value.items())))
    if isinstance(value, types.ModuleType | np.ufunc):
        return value.__name__
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, each(value.co_consts)
    if isinstance(value, staticmethod | classmethod):
        return each([value.__func__])
    if isinstance(value, type) or inspect.isfunction(value) or inspect.isbuiltin(value):
        return value.__qualname__, each(_definition(value))
    if hasattr(value, "get_params"):
        return each([type(value), _changed_state(value)])
    try:
        recipe = value.__reduce_ex__(4)  # how pickle would rebuild it
    except TypeError:
        recipe = copyreg.dispatch_table[type(value)](value)  # as for a regular expression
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
        return name not in ANNOTATIONS
    return not name.startswith("_") and not hasattr(part, "__get__")


def _changed_state(estimator: Any) -> dict[str, Any]:
    """Return an estimator's state without its defaults, which a newer version may add to."""
    parameters = inspect.signature(type(estimator).__init__).parameters
    return {
        name: part
        for name, part in vars(estimator).items()
        if name not in parameters or repr(part) != repr(parameters[name].default)
    }
