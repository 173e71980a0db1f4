"""Summarise a simulation study that was run elsewhere."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dragsim import defaults
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.simulation.results.result import Scenario, Simulation, warn_of_names
from dragsim.simulation.running.arguments import UserFunction
from dragsim.simulation.running.grid import MAX_SETTINGS, GridPoint, grid_points
from dragsim.simulation.running.levels import label
from dragsim.simulation.running.outputs import Components, Outputs, as_floats, is_gap
from dragsim.simulation.running.truth import TrueValue, Truth, true_value, truth_function


def summarise(
    rows: Any,
    truth: Truth,
    *,
    estimate: str = "estimate",
    se: str | None = None,
    low: str | None = None,
    high: str | None = None,
    p_value: str | None = None,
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
    truth : number, vector, function or str
        A function is called with the values of `by`. Text names a column.
    estimate, se, low, high, p_value : str
        The columns with the outputs.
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
    table = _Columns(rows, estimate)
    named = {"estimate": estimate, "se": se, "low": low, "high": high, "p_value": p_value}
    values = {key: table.numbers(key, name) for key, name in named.items() if name is not None}
    factors = (
        {name: table.labels("by", name) for name in checks.one_or_many("by", by)} if by else {}
    )
    methods = (
        [estimate] * table.length
        if method is None
        else list(map(label, table.labels("method", method)))
    )
    numbers = None if replication is None else table.labels("replication", replication)

    groups: defaultdict[tuple[Any, ...], defaultdict[str, list[int]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for row, (name, *own) in enumerate(zip(methods, *factors.values(), strict=True)):
        groups[tuple(own)][name].append(row)
    if len(groups) > MAX_SETTINGS:
        raise InputValueError(
            "by", f"by gives {len(groups):,} settings; the limit is {MAX_SETTINGS:,}"
        )

    truths = table.numbers("truth", truth) if isinstance(truth, str) else None
    truth_at = truth_function(truth, list(factors))
    scenarios = []
    settings = grid_points([dict(zip(factors, levels, strict=True)) for levels in groups])
    for setting, by_method in zip(settings, groups.values(), strict=True):
        if truths is None:
            true = true_value(truth_at, setting)
        else:
            true = _one_truth(truths, by_method, setting)
        ids, places = _paired(by_method, numbers, setting)
        outputs = {
            name: _outputs(name, values, own, places[name], len(ids), true.components)
            for name, own in by_method.items()
        }
        scenarios.append(Scenario(setting, true, outputs, ids, level))
    remarks = warn_of_names(scenarios)
    return Simulation(tuple(scenarios), level, is_paired=numbers is not None, remarks=remarks)


class _Columns:
    """The columns of a frame of any library, of a dict, or of a list of dicts."""

    def __init__(self, rows: Any, estimate: str) -> None:
        if isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows):
            names = dict.fromkeys(name for row in rows for name in row)
            rows = {name: [row.get(name) for row in rows] for name in names or [estimate]}
        names = getattr(rows, "column_names", getattr(rows, "columns", rows))
        if names is rows and not isinstance(rows, Mapping):
            message = f"rows must be a frame or a dict of columns, not {type(rows).__name__}"
            raise InputTypeError("rows", message)
        self._rows = rows
        self._names = list(names)
        self.length = len(self.cells("estimate", estimate))
        if not self.length:
            raise InputValueError("rows", "rows is empty")

    def cells(self, argument: str, name: str) -> list[Any]:
        """Return a column, with None for a gap."""
        if name not in self._names:
            hint = (
                checks.suggestion(str(name), map(str, self._names))
                or f" It has {listed(self._names)}."
            )
            raise InputValueError(
                argument, f"{argument} names {name!r}, which is no column of rows.{hint}"
            )
        column = self._rows[name]
        cells = column.to_pylist() if hasattr(column, "to_pylist") else list(column)
        if len(cells) != getattr(self, "length", len(cells)):
            message = f"rows has {len(cells):,} values of {name!r}, but {self.length:,} estimates"
            raise InputValueError("rows", message)
        return [None if is_gap(cell) else cell for cell in cells]

    def numbers(self, argument: str, name: str) -> list[Any]:
        """Return a column of numbers or of vectors, with NaN for a gap. Text may spell a number."""
        cells = self.cells(argument, name)
        try:
            return list(map(_number, cells))
        except (TypeError, ValueError) as error:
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
    return cell if np.iterable(cell) and not isinstance(cell, str) else float(cell)


def _one_truth(
    truths: list[Any], by_method: Mapping[str, list[int]], setting: GridPoint
) -> TrueValue:
    cells = [truths[row] for rows in by_method.values() for row in rows]
    true = true_value(UserFunction(lambda: cells[0], ()), setting)
    every = as_floats(cells)
    if every is None or (every != true.values).any():
        message = f"truth must be the same in all rows of a setting{setting.where}"
        raise InputValueError("truth", f"{message}: name the columns that it depends on in `by`")
    return true


def _paired(
    by_method: Mapping[str, list[int]], numbers: list[Any] | None, setting: GridPoint
) -> tuple[Sequence[Any], dict[str, list[int]]]:
    """Return a setting's replications, and the place among them of each method's rows."""
    if numbers is None:
        places = {name: list(range(len(rows))) for name, rows in by_method.items()}
        return range(max(map(len, places.values()))), places
    ids = list(dict.fromkeys(numbers[row] for rows in by_method.values() for row in rows))
    place_of = {number: place for place, number in enumerate(ids)}
    places = {name: [place_of[numbers[row]] for row in rows] for name, rows in by_method.items()}
    for name, own in places.items():
        if len(set(own)) < len(own):
            raise InputValueError(
                "replication",
                f"replication {ids[int(np.bincount(own).argmax())]!r} has several rows of {name!r}"
                f"{setting.where}: name the columns that tell them apart in `method` or `by`",
            )
    return ids, places


def _outputs(
    name: str,
    values: Mapping[str, list[Any]],
    rows: list[int],
    places: list[int],
    count: int,
    components: Components,
) -> Outputs:
    """Return one method's rows in their places, taken in as `simulate` takes them."""
    outputs = Outputs.empty(count, components)
    who = f"method {name!r}"
    for row, place in zip(rows, places, strict=True):
        outputs.put(place, {key: column[row] for key, column in values.items()}, who)
    outputs.done[places] = True
    outputs.settle()
    return outputs.first(count)
