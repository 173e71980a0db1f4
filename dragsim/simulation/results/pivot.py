"""One table of a study, laid out for a paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dragsim.report.display import Dimensions, Display
from dragsim.report.result import Result
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.cells import (
    Cells,
    dimensions,
)

MAX_COLUMNS = 200
_COLUMNS_ON_A_PAGE = 4


@dataclass(frozen=True, eq=False, repr=False)
class Pivot(Result):
    """What `Simulation.pivot` returns. CSV, JSON and pandas have each error in its own column."""

    view_name = "dragsim.simulation.results.pivot_view:PivotView"

    cells: Cells
    metrics: Sequence[str]
    rows: Sequence[str]
    columns: Sequence[str]
    seed: int | None
    remarks: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        cells: Cells,
        metrics: Sequence[str],
        rows: Dimensions,
        columns: Dimensions,
        seed: int | None,
    ) -> "Pivot":
        """Place whatever varies and was not placed."""
        known = list(dict.fromkeys([*cells.factors, "component", "method", "metric"]))
        if clash := {"method", "metric"}.intersection(cells.varying):
            message = f"a pivot cannot tell the factor {clash.pop()!r} from its own: rename it"
            raise InputValueError("columns", message)
        if (
            isinstance(columns, str)
            and columns == "method"
            and "method" in dimensions({"rows": rows}, known)[0]
        ):
            columns = None  # which was only the default
        down, across = dimensions({"rows": rows, "columns": columns}, known)
        figures = list(cells.of(metrics))
        if len(metrics) > 1 and "metric" not in down + across:
            width = len({tuple(map(one.text, ("metric", *across))) for one in figures})
            if width <= _COLUMNS_ON_A_PAGE:
                across = ("metric", *across)
            else:
                down = ("metric", *down)
        left = [name for name in known if name not in down + across]
        down += tuple(name for name in left if len({one.text(name) for one in figures}) > 1)
        if (count := len({tuple(map(one.text, across)) for one in figures})) > MAX_COLUMNS:
            message = f"columns gives {count:,} columns, above the limit of {MAX_COLUMNS}"
            raise InputValueError("columns", message)
        return cls(cells, metrics, down, across or ("metric",) * ("metric" not in down), seed)

    def _display(self, **choices: Any) -> Display:
        if choices.get("metric") is not None:
            raise InputValueError("metric", "metric is chosen by pivot itself: give it there")
        return super()._display(**choices)
