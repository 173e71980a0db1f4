"""What a metric receives for a Series or a dict: an array whose entries keep their names."""

import sys
from typing import Any

import numpy as np

from dragsim.data.names import Names, names_of, places
from dragsim.report.words import listed
from dragsim.runtime.errors import InputKeyError
from dragsim.simulation.running.components import Components, plain_name


class NamedVector(np.ndarray[Any, Any]):
    """A vector, or a batch of them, in which an entry can also be found by its name.

    A whole number is a position, unless the method itself has named the entries by such numbers.
    """

    __array_priority__ = __pandas_priority__ = 5000  # arithmetic with a Series is done here

    labels: Names
    has_own_names: bool  # and not the truth's

    @classmethod
    def named(cls, array: Any, labels: Names, *, has_own_names: bool = True) -> "NamedVector":
        """Return a view of an array, with names along its last axis."""
        vector: NamedVector = array.view(cls)
        vector.labels, vector.has_own_names = labels, has_own_names
        return vector

    @classmethod
    def of(cls, array: Any, components: Components) -> "NamedVector":
        """Return a view with the truth's names."""
        return cls.named(array, components.plain_names, has_own_names=False)

    def __array_finalize__(self, source: Any) -> None:
        """A copy may be sorted, so it loses any names by which arithmetic would reorder it."""
        keeps = self.shape == np.shape(source) and not getattr(source, "has_own_names", True)
        self.labels, self.has_own_names = source.labels if keeps else (), False

    def sort(self, *arguments: Any, **options: Any) -> None:
        """Sort in place, after which no entry has a name."""
        self.labels, self.has_own_names = (), False
        super().sort(*arguments, **options)

    def __getitem__(self, key: Any) -> Any:
        plain = self.view(np.ndarray)
        if isinstance(key, list) and key and all(isinstance(one, str) for one in key):
            return plain[..., [self._position(one) for one in key]]
        if isinstance(key, int | np.integer | np.bool_):
            has_such_names = self.has_own_names and self.ndim == 1
            is_a_name = has_such_names and all(isinstance(one, int) for one in self.labels)
        else:
            is_a_name = np.isscalar(key) or (type(key) is tuple and plain_name(key) in self.labels)
        return plain[..., self._position(key)][()] if is_a_name else plain[key]

    def __iter__(self) -> Any:
        return iter(self.view(np.ndarray))

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    __str__ = __repr__

    def _position(self, name: Any) -> int:
        for spelling in (plain_name(name), str(name)):
            if spelling in self.labels:
                return self.labels.index(spelling)
        raise InputKeyError(None, f"{name!r} is not one of the names {listed(self.labels, 6)}")

    def __getattr__(self, name: str) -> Any:
        """Leave `iloc`, `get`, `idxmax` and the like to pandas."""
        if name.startswith("_") or not vars(self).get("labels") or "pandas" not in sys.modules:
            return object.__getattribute__(self, name)
        pd, plain, labels = sys.modules["pandas"], self.view(np.ndarray), list(self.labels)
        twin = pd.Series(plain, labels) if self.ndim == 1 else pd.DataFrame(plain, columns=labels)
        return getattr(twin, name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Put operands that have the same names in the same order, which the result keeps."""

        def in_order(one: Any) -> Any:
            names = one.labels if isinstance(one, NamedVector) else names_of(one)
            if not names:
                return np.asarray(one) if isinstance(one, NamedVector) else one
            order = len(names) == len(self.labels) and places(self.labels, plain_name(names))
            return np.asarray(one)[..., order or slice(None)]

        if "out" in options:
            options["out"] = tuple(map(np.asarray, options["out"]))
        result = getattr(ufunc, method)(*map(in_order, inputs), **options)
        if method != "__call__" or np.shape(result) != self.shape or not self.shape:
            return result
        return self.named(result, self.labels, has_own_names=self.has_own_names)
