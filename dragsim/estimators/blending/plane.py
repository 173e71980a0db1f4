"""A grid over two columns of a table, on which any model can be drawn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dragsim.arrays import Floats
from dragsim.data.frames import Rows, as_pandas, as_rows, is_frame
from dragsim.report import escape
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDE = 400  # points along each column, unless there are very many columns
_MAX_CELLS = 2 * 10**7


class Plane:
    """The grid, with the other columns at their median or commonest value.

    Attributes
    ----------
    x, y : ndarray
        The grid's two coordinates, as from ``numpy.meshgrid``.
    rows : DataFrame or ndarray
        The grid as whole rows, with names if X has them.
    points : ndarray
        X's own rows, in the two columns.
    labels : list of str
    """

    def __init__(self, X: Rows, columns: Sequence[int | str] | None) -> None:
        X = as_rows(X)
        table = as_pandas(X)
        places = _places(table, columns)
        names = table.columns[places]
        self.points = table[names].to_numpy(dtype=np.float64, na_value=np.nan)
        self.labels = [f"$x_{{{place + 1}}}$" for place in places]
        if is_frame(X):
            self.labels = [escape.plot_label(str(name)) for name in names]

        low = np.nanmin(self.points, axis=0)
        high = np.nanmax(self.points, axis=0)
        margin = np.where(high > low, 0.04 * (high - low), 1)
        side = min(_SIDE, int(np.sqrt(_MAX_CELLS / table.shape[1])))
        self.x, self.y = np.meshgrid(*np.linspace(low - margin, high + margin, side).T)
        typical = {name: _typical(table[name]) for name in table}
        grid = pd.DataFrame(typical, index=range(self.x.size))
        grid[names[0]] = self.x.ravel()
        grid[names[1]] = self.y.ravel()
        self.rows = grid if is_frame(X) else grid.to_numpy()

    def outline(self, ax: "Axes", heights: Floats, **look: Any) -> None:
        """Draw where some values on the grid change sign, if they do."""
        if heights.min() < 0 < heights.max():
            ax.contour(self.x, self.y, heights.reshape(self.x.shape), levels=[0], **look)


def _places(table: pd.DataFrame, columns: Sequence[int | str] | None) -> list[int]:
    """Return the positions of the two chosen columns."""
    names: list[Any] = list(table.columns)
    places = []
    for column in names if columns is None else checks.one_or_many("columns", columns):
        if column in names:
            places.append(names.index(column))
        elif isinstance(column, int | np.integer) and -len(names) <= column < len(names):
            places.append(int(column) % len(names))
        else:
            hint = checks.suggestion(str(column), map(str, names))
            raise InputValueError("columns", f"columns names {column!r}, which X lacks.{hint}")
    if len(places) != 2 or places[0] == places[1]:
        raise InputValueError("columns", f"columns must choose two of X's {len(names)} columns")
    for place in places:
        if not pd.api.types.is_numeric_dtype(table.iloc[:, place].infer_objects()):
            message = f"columns must hold numbers, and {names[place]!r} does not"
            raise InputValueError("columns", message)
    return places


def _typical(column: "pd.Series[Any]") -> Any:
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > 2:
        return column.median()
    return next(iter(column.mode()), np.nan)
