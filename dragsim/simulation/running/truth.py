"""A setting's true value, and the names of its components."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.data.names import Names, names_of
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.running.arguments import UserFunction, wanted
from dragsim.simulation.running.grid import GridPoint
from dragsim.simulation.running.outputs import Components, as_floats

Truth = Any  # a number, a vector, or a function of a setting


@dataclass(frozen=True, eq=False)
class TrueValue:
    """A number or a vector, with the names of its entries if it has any."""

    values: Floats
    names: Names | None

    @property
    def components(self) -> Components:
        """What an estimate of it must look like."""
        return Components(self.values.shape, self.names)


def truth_function(truth: Truth, factors: Collection[str]) -> UserFunction:
    """Return the truth as a function, which a constant is too."""
    if callable(truth):
        return wanted("truth", "truth", truth, factors, first=0, rest=True)
    return UserFunction(lambda: truth, ())


def true_value(truth: UserFunction, setting: GridPoint) -> TrueValue:
    """Return the truth in one setting."""
    value = truth.function(**{name: setting[name] for name in truth.keywords})
    array = as_floats(value)
    if array is None:
        with suppress(TypeError, ValueError):
            array = frozen(value)  # text may spell a number
    if array is None or array.ndim > 1 or not array.size or not np.isfinite(array).all():
        where = setting.where if truth.keywords else ""
        message = f"truth must be a finite number or vector, not {value!r}{where}"
        raise InputValueError("truth", message)
    return TrueValue(frozen(array), names_of(value))
