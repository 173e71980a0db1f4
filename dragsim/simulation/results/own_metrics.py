"""A user's metrics: functions of one replication's outputs, its truth and the factors."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.data.names import places
from dragsim.report.words import listed
from dragsim.runtime.checks import suggestion
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.simulation.results.metrics import BUILT_IN, Replicates
from dragsim.simulation.running.arguments import parameters_of
from dragsim.simulation.running.components import Components, named_numbers
from dragsim.simulation.running.grid import GridPoint
from dragsim.simulation.running.outputs import KEYS

_TAKEN = {*BUILT_IN, "method", "component", "truth", "reps", "failures", "warnings"}
_TYPES = {"b": bool, "i": np.int64, "f": float}


class _ByName(np.ndarray[Any, Any]):
    """A vector, or a batch of them, in which a component can also be found by its name."""

    labels: list[int | str]

    def __getitem__(self, key: Any) -> Any:
        plain = self.view(np.ndarray)
        return plain[..., self.labels.index(key)][()] if isinstance(key, str) else plain[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if np.shape(array) != self.shape:
            return np.asarray(array)[()]
        return _by_name(np.asarray(array), self.labels)

    def __array_finalize__(self, source: Any) -> None:
        self.labels = getattr(source, "labels", [])


def _by_name(array: Any, labels: list[int | str]) -> _ByName:
    named: _ByName = array.view(_ByName)
    named.labels = labels
    return named


@dataclass(frozen=True)
class OwnMetric:
    """A function, and whether each of its parameters must be given."""

    name: str
    function: Callable[..., Any]
    is_required: Mapping[str, bool]

    def terms(self, replicates: Replicates, setting: GridPoint, batch: int | None) -> Floats | None:
        """Return its value in each replication, or None if the method lacks a key that it needs."""
        outputs = replicates.outputs
        by_row, constant = _offered(replicates, setting, self.is_required)
        if any(
            self.is_required[name] for name in self.is_required.keys() - by_row - constant.keys()
        ):
            return None
        is_known = outputs.done.copy()
        is_known[list(outputs.failures)] = False
        for values in by_row.values():
            is_known &= ~np.isnan(values).reshape(len(outputs), -1).all(axis=1)
        rows = np.flatnonzero(is_known)
        components = outputs.components
        labels = components.labels

        def as_given(name: str, values: Any) -> Any:
            has_names = components.names is not None and np.shape(values)[-1:] == components.shape
            return _by_name(values, labels) if has_names and name not in setting else values

        columns = {
            name: values[rows].astype(_TYPES[outputs.kinds.get(name, "f")], copy=False)
            for name, values in by_row.items()
        }
        constant = {name: as_given(name, value) for name, value in constant.items()}
        found = []
        for start in range(0, len(rows), batch or 1):
            place = slice(start, start + batch) if batch else start
            given = {
                name: as_given(name, values[place]) if values.ndim > 1 else values[place]
                for name, values in columns.items()
            }
            value = self._called(constant | given, setting, int(rows[start]))
            found.append(self._checked(value, components, len(rows[place]) if batch else None))
        if len({np.shape(one)[bool(batch) :] for one in found}) > 1:
            raise self._refusal("returned a number in some replications, and a vector in others")
        joined = np.concatenate(found) if batch and found else np.array(found, dtype=float)
        terms = np.full((len(outputs), *joined.shape[1:]), np.nan)
        terms[rows] = joined
        return terms

    def _called(self, arguments: dict[str, Any], setting: GridPoint, replication: int) -> Any:
        try:
            return self.function(**arguments)
        except Exception as error:
            where = f"in replication {replication}{setting.where}"
            raise self._refusal(f"failed {where}, with {type(error).__name__}: {error}") from error

    def _checked(self, value: Any, components: Components, size: int | None) -> Any:
        """Return a number or one for each component; for a batch, that for each data set."""
        if size is None and isinstance(value, float):
            return value
        array, names = (None, None) if value is None else named_numbers(value, is_batch=bool(size))
        if array is None:
            raise self._refusal(f"returned {value!r:.60}, which is no number")
        if names and (order := places(components.names or (), names)):
            array = array[..., order]
        first = () if size is None else (size,)
        if array.shape not in (first, first + components.shape):
            each = f"{size:,} numbers, one for each data set of the batch" if size else "a number"
            also = ", or as many for each component" if components.shape else ""
            raise self._refusal(f"returned the shape {array.shape}, and must give {each}{also}")
        return array

    def _refusal(self, problem: str) -> InputValueError:
        return InputValueError("metrics", f"metric {self.name!r} {problem}")


def _offered(
    replicates: Replicates, setting: GridPoint, names: Collection[str]
) -> tuple[dict[str, Floats], dict[str, Any]]:
    """Return what there is of some names: a value for each replication, or one for them all."""
    by_row = dict(replicates.outputs.values)
    constant = {"level": replicates.level, **setting}
    if {"low", "high"} & set(names) and replicates.interval is not None:
        by_row["low"], by_row["high"] = replicates.interval
    if "truth" in by_row and replicates.truth is not None:
        by_row["truth"] = replicates.truth
    elif replicates.truth is not None:
        constant["truth"] = replicates.truth[()]
    by_row = {name: by_row[name] for name in names if name in by_row}
    return by_row, {name: constant[name] for name in names if name in constant}


def own_metrics(metrics: Any) -> list[OwnMetric]:
    """Check a dict of functions."""
    if metrics is None:
        return []
    if not isinstance(metrics, Mapping):
        example = '{"loss": lambda estimate, truth: abs(estimate - truth)}'
        raise InputTypeError("metrics", f"metrics must be a dict such as {example}")
    found = []
    for name, function in metrics.items():
        if not isinstance(name, str) or not name.strip() or not callable(function):
            message = f"metrics must hold functions by name, not {name!r}: {function!r:.40}"
            raise InputTypeError("metrics", message)
        if name in _TAKEN or name.removesuffix("_se").removesuffix("_reps") in {
            *BUILT_IN,
            *metrics,
        } - {name}:
            raise InputValueError("metrics", f"metrics has the name {name!r}, which is taken")
        is_required = {
            key: parameter.default is inspect.Parameter.empty
            for key, parameter in parameters_of(function).items()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }
        found.append(OwnMetric(name, function, is_required))
    return found


def own_keys(metrics: Iterable[OwnMetric]) -> tuple[str, ...]:
    """Return the further keys that a method may return, since a metric names them."""
    return tuple({name: None for one in metrics for name in one.is_required if name not in KEYS})


def unused_metric(metric: OwnMetric, available: Collection[str]) -> InputValueError:
    """Return the error for a metric that could be applied to no method."""
    lacking = [name for name, must in metric.is_required.items() if must and name not in available]
    if not lacking:
        needs = listed(list(metric.is_required))
        return InputValueError("metrics", f"metric {metric.name!r} needs {needs} from one method")
    return InputValueError(
        "metrics",
        f"metric {metric.name!r} names {lacking[0]!r}, which no method returns, and which is no "
        f"factor.{suggestion(lacking[0], available) or f' There are {listed(sorted(available))}.'}",
    )
