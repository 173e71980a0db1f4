"""A setting's true value: fixed, a function of each data set, or none."""

import itertools
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.data.names import names_of
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.isolation import quiet
from dragsim.simulation.running.arguments import UserFunction, requires, wanted
from dragsim.simulation.running.components import Components, as_floats, named_numbers
from dragsim.simulation.running.data_sets import Watch
from dragsim.simulation.running.grid import GridPoint
from dragsim.simulation.running.outputs import KEYS
from dragsim.simulation.running.replications import Replicator

Truth = Any  # a number, a vector, a function of a setting and perhaps of `data`, or None
_TRIES = 5  # data sets


@dataclass(frozen=True, eq=False)
class TrueValue:
    """A setting's truth, and what an estimate of it must look like."""

    values: Floats | None  # None if there is none, or if each replication has its own
    components: Components


def truth_function(truth: Truth, factors: Collection[str]) -> UserFunction:
    """Return the truth as a function, which a constant is too."""
    if not callable(truth):
        return UserFunction(lambda: truth, ())
    takes_data = "data" not in factors and requires(truth, "data", first=0)
    offered = [*factors, "data"] if takes_data else factors
    found = wanted("truth", "truth", truth, offered, first=0, rest=True)
    return replace(found, takes_data=takes_data)


def true_value(truth: UserFunction, setting: GridPoint) -> TrueValue:
    """Return the truth in one setting, where it does not vary with the data."""
    watch = Watch(truth.arguments(setting).items(), "truth")
    value = truth.at(setting)()
    watch.check()
    array = as_floats(value)
    if array is None:
        with suppress(TypeError, ValueError, OverflowError):
            array = frozen(value)  # text may spell a number
    if array is None or array.ndim > 1 or not array.size or not np.isfinite(array).all():
        where = setting.where if truth.keywords else ""
        message = f"truth must be a finite number or vector, not {value!r:.200}{where}"
        raise InputValueError("truth", message)
    return TrueValue(frozen(array), Components(array.shape, names_of(value)))


def probed(replicator: Replicator, setting: GridPoint) -> Components:
    """Find an estimate's shape and names from the first truth of the data, or the first output.

    Errors are left for the run to report.
    """
    functions = [replicator.truth] if replicator.truth else replicator.methods.values()
    for unit, function in itertools.product(range(_TRIES), functions):
        output = None
        with suppress(Exception, SystemExit), quiet():
            output = replicator.repeat(setting, unit, function)
        if isinstance(output, Mapping) and not replicator.truth:
            keys = [key for key in ("truth", *KEYS) if key in output and key != "df"]
            if not keys:  # it has only what metrics name
                return Components()
            output = output[keys[0]]
        if components := _of(output, replicator.batch):
            source = f"method {function.name!r}" if function.name else "truth"
            return replace(components, named_by=source)
        if (
            replicator.truth
            and output is not None
            and named_numbers(output, is_batch=False)[0] is None
        ):
            raise InputValueError(
                "truth", f"truth must give a number or a vector, not {output!r:.60}"
            )
    return Components()


def _of(value: Any, batch: int | None) -> Components | None:
    array, names = named_numbers(value, is_batch=bool(batch))
    if array is None or (not array.ndim and np.isnan(array)):
        return None
    shape = array.shape[1:] if batch else array.shape
    if len(shape) > 1:
        message = f"an estimate or a truth must be a number or a vector, not of the shape {shape}"
        raise InputValueError("truth", message)
    return Components(shape, names if shape else None)
