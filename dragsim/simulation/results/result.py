"""The result of a simulation study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dragsim.arrays import Floats
from dragsim.report.by_method import ByMethod
from dragsim.report.difference import Difference
from dragsim.report.display import Display, Metric, Size
from dragsim.report.style import Style
from dragsim.report.view import Record
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.files import PathLike
from dragsim.simulation.results.performance import (
    METRICS,
    Performance,
    paired_difference,
    performance,
    terms,
)
from dragsim.simulation.running.grid import GridPoint, matching
from dragsim.simulation.running.outputs import KEYS, Outputs
from dragsim.simulation.running.replications import Replicator
from dragsim.simulation.running.truth import TrueValue

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Scenario:
    """One setting, its truth, and each method's outputs. Row r of each is replication `ids[r]`."""

    setting: GridPoint
    true_value: TrueValue
    outputs: Mapping[str, Outputs]
    ids: Sequence[Any]
    level: float

    @property
    def truth(self) -> Floats:
        """The true number or vector."""
        return self.true_value.values

    @property
    def components(self) -> list[int | str]:
        """The name or position of each of its entries."""
        return self.true_value.components.labels

    @cached_property
    def performances(self) -> dict[str, Performance]:
        """Each method's figures."""
        return {
            name: performance(one, self.truth, self.level) for name, one in self.outputs.items()
        }


def warn_of_names(scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    """Warn of each method whose components may not be the truth's. Return the same as notes."""
    doubts: dict[str, str] = {}
    for scenario in scenarios:
        for name, outputs in scenario.outputs.items():
            if name not in doubts and (doubt := outputs.doubt_on_names(f"method {name!r}")):
                warn(doubt)
                doubts[name] = doubt[0].upper() + doubt[1:]
    return tuple(doubts.values())


def replaying(replicator: Replicator, settings: Sequence[GridPoint]) -> Callable[..., Any]:
    """Return `Simulation.replay` for some of a study's settings."""

    def replay(replication: int, /, **setting: Any) -> Any:
        (position,) = matching(settings, setting, single=True)
        number = checks.integer("replication", replication, at_least=0)
        return replicator.repeat(settings[position], number)

    return replay


def tidy_row(setting: GridPoint, entries: Record) -> Record:
    """Put a setting before some entries. A factor whose name is taken gets "_setting" after it."""
    cells = {
        f"{name}_setting" if name in entries else name: level.as_cell
        for name, level in setting.levels.items()
    }
    return cells | entries


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(ByMethod[Performance]):
    """What `simulate` or `summarise` found.

    ``result.at(n=50)`` is the same kind of result, for the settings with that value. With one
    setting, ``result[name]`` is a method's `Performance`. In tables and figures, `metric` chooses
    among "bias", "variance", "mse", "coverage", "length", "model_se" and "rejection".

    Attributes
    ----------
    settings : tuple of dict
    methods : tuple of str
    level : float
    seed : int or None

    Examples
    --------
    >>> import numpy as np
    >>> import dragsim
    >>> methods = {"mean": np.mean, "median": np.median}
    >>> result = dragsim.simulate(
    ...     lambda rng, n: rng.normal(size=n), methods, 0, grid={"n": [9, 99]}, rng=0
    ... )
    >>> worse = result.at(n=9).difference("median", "mean")
    >>> worse.value > 5 * worse.se
    True
    >>> result.replay(17, n=9).shape
    (9,)
    """

    view_name = "dragsim.simulation.results.view:SimulationView"

    scenarios: tuple[Scenario, ...]
    level: float
    seed: int | None = None
    replicator: Replicator | None = None  # None if the study was run elsewhere
    is_paired: bool = True
    target_se: Mapping[str, float] | None = None
    remarks: tuple[str, ...] = ()
    x_factor: str | None = None  # the choices of `plot`, for the view
    kind: str = "metric"

    def __getstate__(self) -> dict[str, Any]:
        """Leave the user's functions out of a pickle, which cannot hold a lambda."""
        return vars(self) | {"replicator": None}

    @property
    def settings(self) -> tuple[dict[str, Any], ...]:
        """Each setting's values."""
        return tuple(dict(one.setting) for one in self.scenarios)

    @property
    def points(self) -> list[GridPoint]:
        """The same, with the texts that are shown for them."""
        return [one.setting for one in self.scenarios]

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods' names."""
        return tuple(dict.fromkeys(name for one in self.scenarios for name in one.outputs))

    def at(self, /, **setting: Any) -> "Simulation":
        """Return the part of the study in which the named factors have these values."""
        chosen = matching(self.points, setting)
        return replace(self, scenarios=tuple(self.scenarios[position] for position in chosen))

    def _only(self) -> Scenario:
        return self.scenarios[matching(self.points, {}, single=True)[0]]

    def _entries(self) -> Mapping[str, Performance]:
        return self._only().performances

    def _display(self, **choices: Any) -> Display:
        if choices.get("unthresholded"):
            raise InputValueError("unthresholded", "unthresholded applies only to curves against b")
        return Display.checked(**choices, known=METRICS)

    def difference(self, first: str, second: str, *, metric: str = "mse") -> Difference:
        """Return one method's figure less another's, as ``value``, ``se`` and ``reps``.

        Both are taken over the data sets on which neither failed, and the error is the paired one.
        """
        checks.choice("metric", metric, METRICS)
        scenario = self._only()
        if not self.is_paired:
            message = "a difference needs the rows to be paired: give `replication` to summarise"
            raise InputValueError("replication", message)
        both = []
        for name in (first, second):
            if getattr(self[name], metric) is None:
                message = f"metric {metric} needs more than method {name!r} returns"
                raise InputValueError("metric", message)
            both.append(terms(metric, scenario.outputs[name], scenario.truth, self.level))
        return paired_difference(metric, *both)  # type: ignore[arg-type]

    def replications(self) -> list[Record]:
        """Return a dict for each setting, replication and method, and each part of a vector.

        It has what the method returned, and the message of any ``failure`` or ``warning``.
        """
        every = [one for scenario in self.scenarios for one in scenario.outputs.values()]
        keys = [key for key in KEYS if any(key in one.values for one in every)]
        has_vectors = any(scenario.truth.ndim for scenario in self.scenarios)
        names = ["replication", "method", *["component"] * has_vectors, *keys, "failure", "warning"]
        rows = []
        for scenario in self.scenarios:
            blank = tidy_row(scenario.setting, dict.fromkeys(names))
            for name, found in scenario.outputs.items():
                values = {
                    key: one.reshape(len(one), -1).tolist() for key, one in found.values.items()
                }
                for row, number in enumerate(scenario.ids):
                    shared = {"replication": number, "method": name}
                    shared |= {
                        "failure": found.failures.get(row),
                        "warning": found.warnings.get(row),
                    }
                    if not found.done[row]:
                        continue  # the rows that were summarised lack this one
                    for part, component in enumerate(scenario.components):
                        own = {key: column[row][part] for key, column in values.items()}
                        rows.append(
                            blank | shared | own | ({"component": component} if has_vectors else {})
                        )
        return rows

    def replay(self, replication: int, /, **setting: Any) -> Any:
        """Return the data set of a replication. They count from 0."""
        if self.replicator is None:
            message = "replay needs the study's draw, which a summary or a pickle does not have"
            raise InputValueError(None, message)
        return replaying(self.replicator, self.points)(replication, **setting)

    def _shown(self, x: str | None, kind: str) -> "Simulation":
        checks.choice("kind", kind, ("metric", "zip"))
        factors = list(self.scenarios[0].setting)
        if x is not None and (kind == "zip" or not factors):
            raise InputValueError("x", "x needs a grid, and has no effect on a zip plot")
        return replace(
            self, x_factor=None if x is None else checks.choice("x", x, factors), kind=kind
        )

    def plot(
        self,
        ax: "Axes | Sequence[Axes] | None" = None,
        *,
        metric: Metric = None,
        size: Size = None,
        style: Style = None,
        unthresholded: bool = False,
        math: bool = False,
        x: str | None = None,
        kind: str = "metric",
    ) -> "Figure":
        """Draw a metric against a factor, with bars of two Monte Carlo errors, or a zip plot.

        Parameters
        ----------
        metric : str or sequence of str, optional
            By default "mse".
        x : str, optional
            The factor on the horizontal axis: by default the first that varies. The other factors
            get a panel for each of their values.
        kind : {"metric", "zip"}
            A zip plot stacks each method's intervals, with those farthest from the truth on top.
        ax, size, style, math
            As in `Result.plot`.
        """
        looks = {"metric": metric, "size": size, "style": style, "unthresholded": unthresholded}
        return ByMethod.plot(self._shown(x, kind), ax, math=math, **looks)  # type: ignore[arg-type]

    def save_figure(
        self,
        path: PathLike,
        *,
        metric: Metric = None,
        size: Size = None,
        style: Style = None,
        unthresholded: bool = False,
        math: bool = False,
        x: str | None = None,
        kind: str = "metric",
    ) -> None:
        """Write the figure of `plot` as PNG, SVG or PDF."""
        looks = {"metric": metric, "size": size, "style": style, "unthresholded": unthresholded}
        ByMethod.save_figure(self._shown(x, kind), path, math=math, **looks)  # type: ignore[arg-type]
