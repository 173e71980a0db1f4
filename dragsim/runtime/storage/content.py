"""The one walker: a digest of an object that is the same in every process, and differs if it does.

A pickle would not do: its bytes vary with the order of sets and with which parts are shared. The
walker takes functions and classes by their names, unless it is given other parts for them, as
`code.py` gives. Seeds are made from its digests of data, so those must keep their values.
"""

import copyreg
import hashlib
import inspect
import itertools
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dragsim.runtime.generators import GLOBAL_GENERATORS
from dragsim.runtime.users_code import signature_of

_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic)
_MOST_WASTED = 200_000  # steps of a tree that only repeat others: about half a second
_WASTE_FOR_EACH = 20  # and so many more for each step that is new
_MOST_LISTED = 1_000_000  # objects; some make new parts for ever

Each = Callable[[Iterable[Any]], tuple[Any, ...]]


class Walker:
    """What stands for each object in a digest. Subclasses read further into some kinds."""

    def of(self, value: object) -> str:
        """Return a value's digest."""
        try:
            self.begin()
            content = _Tree(self).of(value)
        except RecursionError:
            self.begin()
            content = _listed(value, self)
        return hashlib.sha256(repr(content).encode()).hexdigest()[:16]

    def begin(self) -> None:
        """Get ready for a pass over a value."""

    def plain(self, value: Any) -> str:
        """Return what stands for a number or a text."""
        return repr(value)

    def parts(self, value: Any) -> list[Any] | None:
        """Return the objects that stand for this one, or None to leave it to `by_kind`."""
        return None

    def caches(self, value: Any, attributes: Iterable[Any]) -> list[str]:
        """Return those of an object's attributes that are left out, as its use fills them."""
        return []

    def by_kind(self, value: Any, each: Each) -> Any:
        """Return what stands for one object, given `each` for the objects that it holds."""
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            # By fields, because the padding between them holds anything.
            fields = [value[name] for name in value.dtype.names or ()] or [value]
            hashes = [(str(one.dtype), hashlib.sha256(one.tobytes()).digest()) for one in fields]
            return value.shape, hashes
        if isinstance(value, list | tuple | np.ndarray):
            return each(value)
        if isinstance(value, set | frozenset):
            return sorted(map(repr, each(value)))
        if isinstance(value, dict | types.MappingProxyType):
            return sorted(map(repr, each(value.items())))
        if isinstance(value, types.ModuleType | np.ufunc):
            return value.__name__
        if isinstance(value, staticmethod | classmethod):
            return each([value.__func__])
        if is_named_code(value):
            return "<lambda>" if value.__name__ == "<lambda>" else value.__qualname__, ()
        if type(value).__name__.endswith("KDTree") and hasattr(value, "data"):
            return each([np.asarray(value.data)])  # its pickle holds addresses
        if hasattr(value, "get_params"):
            return each([type(value), _changed_state(value)])
        try:
            recipe = value.__reduce_ex__(4)  # how pickle would rebuild it
        except TypeError:
            recipe = copyreg.dispatch_table[type(value)](value)  # as for a regular expression
        if isinstance(recipe, str):
            return recipe
        parts = [list(part) if hasattr(part, "__next__") else part for part in recipe]
        if len(parts) > 2 and type(parts[2]) is dict and (caches := self.caches(value, parts[2])):
            parts[2] = {name: one for name, one in parts[2].items() if name not in caches} or None
        return each(parts)


digest = Walker().of


def is_named_code(value: Any) -> bool:
    """Tell a class or a function."""
    return isinstance(value, type) or inspect.isfunction(value) or inspect.isbuiltin(value)


class _Tree:
    """Writes an object out along every path, and gives up where that outgrows the object."""

    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._within: set[int] = set()  # the objects on the way here
        self._met: dict[int, Any] = {}  # they are kept, so that no other gets their id
        self._wasted = 0.0

    def of(self, value: Any, *, again: bool = False) -> Any:
        """Return nested tuples of plain values."""
        self._waste(1 if again else -_WASTE_FOR_EACH)
        if isinstance(value, _PLAIN):
            return self._walker.plain(value)
        if id(value) in self._within:
            return "itself"
        again = again or id(value) in self._met
        if not again:
            self._met[id(value)] = value
        self._within.add(id(value))
        content = _content(
            value, lambda parts: tuple(self.of(one, again=again) for one in parts), self._walker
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


def _listed(value: Any, walker: Walker) -> list[Any]:
    """Write each object once, with numbers for those that it holds."""
    queue = [value]
    numbers = {id(value): 0}

    def number(one: Any) -> int | str:
        if isinstance(one, _PLAIN):
            return walker.plain(one)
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
        _content(in_a_fixed_order(one), lambda held: tuple(map(number, held)), walker)
        for one in itertools.islice(queue, _MOST_LISTED)
    ]


def _content(value: Any, each: Each, walker: Walker) -> Any:
    try:
        is_global = any(value is one for one in GLOBAL_GENERATORS)  # its state is not the object's
        own = ["NumPy's global generator"] if is_global else walker.parts(value)
        return walker.by_kind(value, each) if own is None else each(own)
    except (RecursionError, MemoryError):
        raise
    except Exception:  # a lock or a connection, whose own code may raise anything
        return "unreadable", type(value).__qualname__


def _changed_state(estimator: Any) -> dict[str, Any]:
    """Return an estimator's state without its defaults, which a newer version may add to."""
    parameters = signature_of(type(estimator).__init__).parameters
    return {
        name: part
        for name, part in vars(estimator).items()
        if name not in parameters or repr(part) != repr(parameters[name].default)
    }
