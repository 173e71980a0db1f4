"""A user's metrics: functions of one replication's outputs, its truth and the factors."""

import inspect
import itertools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.data.names import Names, check_may_go_by_position, places
from dragsim.report.words import listed
from dragsim.runtime.checks import suggestion
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.generators import seed_globals
from dragsim.simulation.results.metrics import BUILT_IN, Replicates
from dragsim.simulation.results.named_vectors import NamedVector
from dragsim.simulation.running.arguments import later_parameters
from dragsim.simulation.running.components import (
    moved_names,
    named_numbers,
    plain_name,
    varying_order,
)
from dragsim.simulation.running.data_sets import with_own_levels
from dragsim.simulation.running.grid import GridPoint, generator
from dragsim.simulation.running.outputs import KEYS, Outputs

_TAKEN = {*BUILT_IN, "method", "component", "truth", "reps", "failures", "warnings"}
_TYPES = {"b": bool, "i": np.int64}


class Call(NamedTuple):
    """What the metrics of one setting are called with, beside the outputs."""

    setting: GridPoint
    batch: int | None
    stream: str  # the same for all methods, so that what a metric draws is paired
    seeds_globals: bool


@dataclass(frozen=True)
class OwnMetric:
    """A function, and whether each of its parameters must be given."""

    name: str
    function: Callable[..., Any]
    is_required: Mapping[str, bool]

    def terms(self, replicates: Replicates, call: Call) -> Floats | None:
        """Return its value in each replication, or None if the method lacks a key that it needs."""
        outputs, batch = replicates.outputs, call.batch
        by_row, constant = _offered(replicates, call.setting, self.is_required)
        lacking = self.is_required.keys() - {"rng", *by_row, *constant}
        if any(self.is_required[name] for name in lacking):
            return None
        is_known = outputs.done.copy()
        is_known[list(outputs.failures)] = False
        for values in by_row.values():
            is_known &= ~np.isnan(values).reshape(len(outputs), -1).all(axis=1)
        rows = np.flatnonzero(is_known)

        named_truth = {"truth": constant.pop("truth")} if "truth" in constant else {}
        if named_truth and outputs.components.names and "truth" not in call.setting:
            named_truth["truth"] = NamedVector.of(named_truth["truth"], outputs.components)
        function = with_own_levels(self.function, constant)
        columns = {name: _column(outputs, name, values, rows) for name, values in by_row.items()}
        takes_rng = "rng" in self.is_required
        orders: dict[Names, None] = {}
        found: list[Any] = []
        starts = np.flatnonzero(np.diff(rows // (batch or 1), prepend=-1)).tolist()
        for start, stop in itertools.pairwise([*starts, len(rows)]):
            place = slice(start, stop) if batch else start
            given = {name: column(place) for name, column in columns.items()} | named_truth
            if takes_rng or call.seeds_globals:
                key = f"{call.stream}{self.name!r}|{rows[start] // (batch or 1)}"
                given |= {"rng": generator(key)} if takes_rng else {}
                if call.seeds_globals:
                    seed_globals(key)
            try:
                value = function(**given)
            except (Exception, SystemExit) as error:
                where = f"in replication {rows[start]}{call.setting.where}"
                raise self._refusal(
                    f"failed {where}, with {type(error).__name__}: {error}"
                ) from error
            if batch or not isinstance(value, float):
                value = self._checked(value, outputs, rows[place], orders)
            found.append(value)
        if pair := varying_order(orders):
            raise InputValueError(
                "metrics", moved_names(f"the value of metric {self.name!r}", *pair)
            )
        if len({np.shape(one)[bool(batch) :] for one in found}) > 1:
            raise self._refusal("returned a number in some replications, and a vector in others")
        joined = np.concatenate(found) if batch and found else np.array(found, dtype=float)
        terms = np.full((len(outputs), *joined.shape[1:]), np.nan)
        terms[rows] = joined
        return terms

    def _checked(
        self, value: Any, outputs: Outputs, rows: Indices, orders: dict[Names, None]
    ) -> Floats:
        """Return a number or one for each component; for a batch of rows, that for each."""
        components = outputs.components
        array, names = (
            (None, None) if value is None else named_numbers(value, is_batch=bool(rows.ndim))
        )
        if array is None:
            raise self._refusal(f"returned {value!r:.60}, which is no number")
        if isinstance(value, NamedVector) and value.has_own_names:
            names = value.labels
        if names and components.shape:
            of_estimates = outputs.names.get("estimate")
            own = None if of_estimates is None else of_estimates[rows.flat[0]]
            if order := components.order_of(names) or places(own or (), plain_name(names)):
                array = array[..., order]
            elif wanted := components.names or own:
                what = f"the value of metric {self.name!r}"
                other = components.named_by if components.names else "the estimate"
                check_may_go_by_position("metrics", what, names, other, wanted)
            if not order:
                orders[names] = None
        if array.shape not in (rows.shape, rows.shape + components.shape):
            each = (
                f"{rows.size:,} numbers, one for each data set of the batch"
                if rows.ndim
                else "a number"
            )
            also = ", or as many for each component" if components.shape else ""
            raise self._refusal(f"returned the shape {array.shape}, and must give {each}{also}")
        return array

    def _refusal(self, problem: str) -> InputValueError:
        return InputValueError("metrics", f"metric {self.name!r} {problem}")


def _column(outputs: Outputs, key: str, values: Floats, rows: Indices) -> Callable[[Any], Any]:
    """Return what gives a key's value at a place among some rows, with its type and its names."""
    floats = values[rows]
    has_gap = np.isnan(floats)  # whole numbers cannot hold one
    kind = _TYPES.get(outputs.kinds.get(key, "f"))
    typed = floats if kind is None else np.where(has_gap, 0, floats).astype(kind)
    if floats.ndim == 1:
        return typed.__getitem__
    components = outputs.components
    has_the_truths = components.names is not None and floats.shape[-1:] == components.shape
    own_names = outputs.names.get(key, outputs.names.get("estimate") if key in KEYS else None)
    names = [None] * len(rows) if own_names is None else own_names[rows]

    def at(place: Any) -> Any:
        value = floats[place] if kind and has_gap[place].any() else typed[place]
        if own := names[place.start if isinstance(place, slice) else place]:
            return NamedVector.named(value, own)
        return NamedVector.of(value, components) if has_the_truths else value

    return at


def _offered(
    replicates: Replicates, setting: GridPoint, names: Mapping[str, bool]
) -> tuple[dict[str, Floats], dict[str, Any]]:
    """Return what there is of some names: a value for each replication, or one for them all."""
    by_row = dict(replicates.outputs.values)
    constant: dict[str, Any] = {"level": replicates.level} if names.get("level") else {}
    constant |= setting
    if {"low", "high"} & set(names) and replicates.interval is not None:
        by_row["low"], by_row["high"] = replicates.interval
    if "truth" in by_row and replicates.truth is not None:
        by_row["truth"] = replicates.truth
    elif replicates.truth is not None:
        constant["truth"] = replicates.truth[()]
    by_row = {name: by_row[name] for name in names if name in by_row}
    return by_row, {name: constant[name] for name in names if name in constant.keys() - by_row}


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
        defaults = later_parameters(function, 0)
        is_required = {key: one is inspect.Parameter.empty for key, one in defaults.items()}
        found.append(OwnMetric(name, function, is_required))
    return found


def own_keys(metrics: Iterable[OwnMetric]) -> tuple[str, ...]:
    """Return the further keys that a method may return, since a metric names them."""
    return tuple({name: None for one in metrics for name in one.is_required if name not in KEYS})


def unused_metric(metric: OwnMetric, available: Collection[str]) -> InputValueError:
    """Return the error for a metric that could be applied to no method."""
    given = {"rng", "level", *available}
    lacking = [name for name, must in metric.is_required.items() if must and name not in given]
    if not lacking:
        needs = listed(list(metric.is_required))
        return InputValueError("metrics", f"metric {metric.name!r} needs {needs} from one method")
    return InputValueError(
        "metrics",
        f"metric {metric.name!r} names {lacking[0]!r}, which no method returns, and which is no "
        f"factor.{suggestion(lacking[0], available) or f' There are {listed(sorted(available))}.'}",
    )
