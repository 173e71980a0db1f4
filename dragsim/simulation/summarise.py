"""Summarise a simulation study that was run elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from dragsim import defaults
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.simulation.results.own_metrics import own_keys, own_metrics
from dragsim.simulation.results.result import Simulation
from dragsim.simulation.results.scenario import Scenario, check_metrics_apply, check_names
from dragsim.simulation.running.arguments import UserFunction
from dragsim.simulation.running.components import Components, as_floats, is_gap, named_numbers
from dragsim.simulation.running.grid import GridPoint, check_count, grid_points, stream_name
from dragsim.simulation.running.intake import Intake
from dragsim.simulation.running.levels import label
from dragsim.simulation.running.outputs import KEYS, Outputs
from dragsim.simulation.running.truth import TrueValue, Truth, true_value, truth_function

Output = dict[str, Any]  # what a method would have returned


def summarise(
    rows: Any,
    truth: Truth = None,
    *,
    estimate: str = "estimate",
    se: str | None = None,
    df: str | None = None,
    low: str | None = None,
    high: str | None = None,
    p_value: str | None = None,
    component: str | None = None,
    metrics: Mapping[str, Callable[..., Any]] | None = None,
    method: str | None = None,
    by: str | Sequence[str] | None = None,
    replication: str | None = None,
    level: float = defaults.LEVEL,
) -> Simulation:
    """Give the figures of `simulate` for estimates that were made elsewhere.

    Each row has one method's output on one data set. The bias is the mean of estimate − truth, and
    `Performance` lists the other figures and their errors. A missing estimate is a failure.

    Parameters
    ----------
    rows : DataFrame, dict of columns, or list of dicts
        One row for each estimate.
    truth : number, vector, function or str, optional
        A function is called with the values of `by`. Text names a column, which may vary.
    estimate, se, df, low, high, p_value : str
        The columns with the outputs. Tests and intervals need no estimate.
    component : str, optional
        The column that names a vector's components, if each has a row of its own.
    metrics : dict of functions, optional
        As in `simulate`. They may name any other column of numbers too.
    method : str, optional
        The column with the method's name. Without it, there is one, named as `estimate` is.
    by : str or sequence of str, optional
        The columns that tell the settings apart.
    replication : str, optional
        The column that tells which rows come from the same data set. Differences need it.
    level : float
        Of the intervals that are made from `se`. Tests are at 1 − level.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> import dragsim
    >>> rows = {"b": [0.4, 0.7, 0.6, 0.5], "how": ["old", "old", "new", "new"], "run": [1, 2, 1, 2]}
    >>> result = dragsim.summarise(rows, 0.5, estimate="b", method="how", replication="run")
    >>> round(result["old"].mse, 3), round(result.difference("new", "old").value, 3)
    (0.025, -0.02)
    """
    level = checks.fraction("level", level)
    if (low is None) != (high is None):
        raise InputValueError(
            "low" if low is None else "high", "low and high must be given together"
        )
    table = _Columns(rows)
    own = own_metrics(metrics)
    factors = (
        {name: table.labels("by", name) for name in checks.one_or_many("by", by)} if by else {}
    )
    lacks_estimates = estimate == "estimate" and estimate not in table.names
    named = {"estimate": None if lacks_estimates and (p_value or low or own) else estimate}
    named |= {"se": se, "df": df, "low": low, "high": high, "p_value": p_value}
    named |= {"truth": truth if isinstance(truth, str) else None}
    named |= {key: key for key in own_keys(own) if key in table.names and key not in factors}
    values = {key: table.numbers(key, name) for key, name in named.items() if name is not None}
    only_method = [named["estimate"] or p_value or "method"] * table.length
    methods = only_method if method is None else list(map(label, table.labels("method", method)))
    numbers = None if replication is None else table.labels("replication", replication)
    parts = None if component is None else table.labels("component", component)

    groups: defaultdict[tuple[Any, ...], list[int]] = defaultdict(list)
    for row, (_, *levels) in enumerate(zip(methods, *factors.values(), strict=True)):
        groups[tuple(levels)].append(row)
    check_count(len(groups), "by")
    truth_at = truth_function(truth, list(factors))
    if truth_at.takes_data:
        raise InputValueError("truth", "truth cannot take `data` here: name a column of truths")

    scenarios = []
    settings = grid_points([dict(zip(factors, levels, strict=True)) for levels in groups])
    for setting, own_rows in zip(settings, groups.values(), strict=True):
        returned = _as_returned(own_rows, values, methods, numbers, parts, setting)
        every = [output for by_number in returned.values() for output in by_number.values()]
        is_given = truth is not None and not isinstance(truth, str)
        true = true_value(truth_at, setting) if is_given else _truth_among(every, setting)
        ids = list(dict.fromkeys(number for one in returned.values() for number in one))
        outputs = {
            name: _outputs(name, by_number, ids, true.components, own_keys(own))
            for name, by_number in returned.items()
        }
        stream = stream_name(0, setting, ("metrics",))
        scenarios.append(
            Scenario(setting, true, outputs, ids, level).with_metrics(own, None, stream)
        )
    check_names(scenarios)
    check_metrics_apply(scenarios, own)
    return Simulation(
        tuple(scenarios),
        level,
        is_paired=numbers is not None,
        own_metrics=tuple(one.name for one in own),
    )


class _Columns:
    """The columns of a frame of any library, of a dict, or of a list of dicts."""

    def __init__(self, rows: Any) -> None:
        if isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows):
            names = dict.fromkeys(name for row in rows for name in row)
            rows = {name: [row.get(name) for row in rows] for name in names}
        names = getattr(rows, "column_names", getattr(rows, "columns", rows))
        if names is rows and not isinstance(rows, Mapping):
            message = f"rows must be a frame or a dict of columns, not {type(rows).__name__}"
            raise InputTypeError("rows", message)
        self._rows = rows
        self.names = list(names)
        self.length = len(rows[self.names[0]]) if self.names else 0
        if not self.length:
            raise InputValueError("rows", "rows is empty")

    def cells(self, argument: str, name: str) -> list[Any]:
        """Return a column, with None for a gap."""
        if name not in self.names:
            hint = (
                checks.suggestion(str(name), map(str, self.names))
                or f" It has {listed(self.names)}."
            )
            raise InputValueError(
                argument, f"{argument} names {name!r}, which is no column of rows.{hint}"
            )
        column = self._rows[name]
        cells = column.to_pylist() if hasattr(column, "to_pylist") else list(column)
        if len(cells) != self.length:
            first = f"{self.length:,} of {self.names[0]!r}"
            message = f"rows has {len(cells):,} values of {name!r}, but {first}"
            raise InputValueError("rows", message)
        return [None if is_gap(cell) else cell for cell in cells]

    def numbers(self, argument: str, name: str) -> list[Any]:
        """Return a column of numbers or of vectors, with NaN for a gap. Text may spell a number."""
        cells = self.cells(argument, name)
        try:
            return list(map(_number, cells))
        except (TypeError, ValueError, OverflowError) as error:
            message = f"{argument} names {name!r}, which must hold numbers: {error}"
            raise InputValueError(argument, message) from None

    def labels(self, argument: str, name: str) -> list[Any]:
        """Return a column that says what a row belongs to."""
        cells = self.cells(argument, name)
        if argument != "by" and None in cells:
            message = f"{argument} names {name!r}, which is missing at position {cells.index(None)}"
            raise InputValueError(argument, message)
        return [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]


def _number(cell: Any) -> Any:
    if cell is None:
        return np.nan
    is_ready = isinstance(cell, int | np.integer | np.bool_) or np.iterable(cell)
    return cell if is_ready and not isinstance(cell, str) else float(cell)


def _as_returned(
    rows: list[int],
    values: Mapping[str, list[Any]],
    methods: list[str],
    numbers: list[Any] | None,
    parts: list[Any] | None,
    setting: GridPoint,
) -> dict[str, dict[Any, Output]]:
    """Return a setting's outputs by method and replication. Without `numbers`, they are counted."""
    returned: defaultdict[str, dict[Any, Output]] = defaultdict(dict)
    names = [] if parts is None else list(dict.fromkeys(parts[row] for row in rows))
    counts: Counter[object] = Counter()
    for row in rows:
        method, part = methods[row], parts and parts[row]
        number = counts[method, part] if numbers is None else numbers[row]
        counts[method, part] += 1
        counts[method, part, number] += 1
        if counts[method, part, number] > 1:
            raise InputValueError(
                "replication",
                f"replication {number!r} has several rows of {method!r}{setting.where}: name the "
                "columns that tell them apart in `method`, `by` or `component`",
            )
        if parts is None:
            returned[method][number] = {key: column[row] for key, column in values.items()}
            continue
        output = returned[method].setdefault(number, {})
        for key, column in values.items():
            output.setdefault(key, dict.fromkeys(names))[part] = column[row]
    return returned


def _truth_among(outputs: list[Output], setting: GridPoint) -> TrueValue:
    """Return the truth in a column if it is the same in all rows, and else only its shape."""
    truths = as_floats([output.get("truth") for output in outputs])
    if truths is not None and (truths == truths[0]).all():
        fixed = outputs[0]["truth"]
        for output in outputs:
            del output["truth"]
        return true_value(UserFunction(lambda: fixed, ()), setting)
    given = (output[key] for output in outputs for key in KEYS if key in output)
    for array, names in (named_numbers(one, is_batch=False) for one in given):
        if array is not None and not np.isnan(array).all():
            return TrueValue(None, Components(array.shape, names))
    return TrueValue(None, Components())


def _outputs(
    name: str,
    returned: Mapping[Any, Output],
    ids: list[Any],
    components: Components,
    further_keys: Sequence[str],
) -> Outputs:
    """Return one method's outputs in their places, taken in as `simulate` takes them."""
    intake = Intake(f"method {name!r}", len(ids), components, further_keys)
    places = [place for place, number in enumerate(ids) if number in returned]
    for place in places:
        intake.put(place, returned[ids[place]])
    return intake.settled(places).first(len(ids))
