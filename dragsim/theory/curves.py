"""The result of either engine: each method's moments over a grid of b."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dragsim.io.result import Record, Result
from dragsim.io.table import Column, Table, decimals_for, number, with_error
from dragsim.runtime.checks import Floats
from dragsim.theory import panels
from dragsim.theory.methods import METHODS
from dragsim.theory.moments import METRICS, Moments
from dragsim.theory.ranking import findings
from dragsim.theory.setting import Setting

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ENGINES = {"exact": "Exact", "mc": "Monte Carlo", "finite": "Finite-sample"}
_SCREEN_ROWS = 11


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Result):
    """Bias, variance and MSE = bias² + variance against b, for some methods in one setting.

    ``curves[name]`` holds a method's read-only arrays over b: ``bias``, ``bias2``, ``variance``
    and ``mse``, and their standard errors ``bias_se``, ``bias2_se``, ``variance_se`` and
    ``mse_se``, which are 0 when the values are exact. `Result` has the tables and the figure.

    Attributes
    ----------
    engine : {"exact", "mc", "finite"}
        What made the curves.
    b : ndarray
        The grid.
    draws, seed : int or None
        The size and the seed of a simulation.

    Examples
    --------
    >>> import dragsim
    >>> curves = dragsim.exact_curves(b=[1.0, 2.0])
    >>> curves.methods
    ('base', 'bagging', 'dr-ssl', 'dragging')
    >>> curves["bagging"].bias.round(3)
    array([-0.348, -0.42 ])
    """

    engine: str
    setting: Setting
    b: Floats
    _moments: Mapping[str, Moments]
    draws: int | None = None
    seed: int | None = None

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods' names."""
        return tuple(self._moments)

    @property
    def rho(self) -> float:
        """The ratio of variances V₂/V₁."""
        return self.setting.rho

    @property
    def c(self) -> float:
        """The threshold."""
        return self.setting.c

    @property
    def x(self) -> float:
        """The point of prediction."""
        return self.setting.x

    @property
    def bags(self) -> int | None:
        """The number of bags, or None for infinitely many."""
        return self.setting.bags

    @property
    def bag_fraction(self) -> float:
        """A bag's size over n."""
        return self.setting.bag_fraction

    def __getitem__(self, method: str) -> Moments:
        if method not in self._moments:
            raise KeyError(f"{method!r} is not among these curves: {', '.join(self.methods)}")
        return self._moments[method]

    def __iter__(self) -> Iterator[str]:
        return iter(self._moments)

    def __len__(self) -> int:
        return len(self._moments)

    @cached_property
    def _findings(self) -> tuple[list[str], Record]:
        return findings(self.setting, self.methods) if self.engine == "exact" else ([], {})

    def _title(self) -> str:
        run = "" if self.draws is None else f"; {self.draws:,} draws, seed {self.seed}"
        return f"{_ENGINES[self.engine]} curves at {self.setting}{run}"

    def _records(self) -> list[Record]:
        setting = asdict(self.setting)
        first = {"rho": setting.pop("rho"), "c": setting.pop("c")}
        last = {**setting, "draws": self.draws, "seed": self.seed}
        rows = []
        for name, moments in self._moments.items():
            columns = {"b": self.b, **vars(moments)}
            for values in np.column_stack(list(columns.values())).tolist():
                cells = dict(zip(columns, values, strict=True))
                rows.append({"engine": self.engine, "method": name, **first, **cells, **last})
        return rows

    def _summary(self) -> Record:
        run = {"methods": self.methods, "draws": self.draws, "seed": self.seed}
        return {"settings": {**asdict(self.setting), **run}, **self._findings[1]}

    def _notes(self) -> list[str]:
        harm = "With ρ above 1 the weights add variance instead of removing it."
        return self._findings[0] + [harm] * (self.rho > 1)

    def _tables(self, *, compact: bool) -> list[Table]:
        shown, remark = shown_rows(self.b, _SCREEN_ROWS if compact else self.b.size)
        columns = [b_column(self.b[shown])]
        for metric in METRICS:
            columns += self._columns(metric, shown, short=compact and self.engine == "exact")
        return [Table(self._title() + remark, columns)]

    def _columns(self, metric: str, shown: Sequence[int], *, short: bool) -> list[Column]:
        """Return a metric's column for each method, with standard errors if it was simulated."""
        decimals = decimals_for(max(float(self[name].mse[shown].max()) for name in self))
        columns = []
        for name in self:
            values, errors = self[name].with_error(metric)
            cells = [number(values[i], decimals) for i in shown]
            if self.engine != "exact":
                cells = [with_error(values[i], errors[i], decimals + 1) for i in shown]
            header = METHODS[name].short if short else METHODS[name].label
            columns.append(Column(header, cells, METRICS[metric]))
        return columns

    def _layout(self) -> tuple[int, int, tuple[float, float]]:
        return panels.layout(1)

    def _draw(self, axes: Sequence["Axes"]) -> None:
        lines, points = (self, None) if self.engine == "exact" else (None, self)
        panels.draw_row(axes, lines, points)

    def _decorate(self, figure: "Figure") -> None:
        panels.decorate(figure, self._title())


def shown_rows(b: Floats, most: int) -> tuple[list[int], str]:
    """Pick at most `most` evenly spaced rows, with a remark for the title if any are left out."""
    shown = np.linspace(0, b.size - 1, min(most, b.size)).round().astype(int).tolist()
    return shown, f" ({len(shown)} of {b.size:,} values of b)" * (len(shown) < b.size)


def b_column(b: Floats) -> Column:
    """Format values of b with as few decimals as show them all, or else in the general format."""
    for decimals in range(5):
        if np.abs(b).max() < 1e7 and np.allclose(b.round(decimals), b, rtol=1e-12, atol=0):
            return Column("b", [f"{value:z.{decimals}f}" for value in b])
    return Column("b", [f"{value:.8g}" for value in b])
