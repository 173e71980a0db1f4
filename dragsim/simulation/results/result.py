"""The result of a simulation study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.report.by_method import ByMethod
from dragsim.report.display import Display, Metric, Size
from dragsim.report.style import Style
from dragsim.report.view import Record
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputKeyError, InputValueError
from dragsim.runtime.files import PathLike
from dragsim.simulation.results.performance import (
    METRICS,
    PairedDifference,
    Performance,
    paired_difference,
    performance,
    terms,
)
from dragsim.simulation.running.grid import Factors, called_with, label
from dragsim.simulation.running.outputs import KEYS, Outputs
from dragsim.simulation.running.replications import Replicator

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Scenario:
    """One setting, its truth, and each method's outputs. Row r of each is replication `ids[r]`."""

    setting: Factors
    truth: Floats
    outputs: Mapping[str, Outputs]
    ids: Sequence[Any]
    level: float

    @cached_property
    def performances(self) -> dict[str, Performance]:
        """Each method's figures."""
        return {
            name: performance(one, self.truth, self.level) for name, one in self.outputs.items()
        }


def matching(settings: Sequence[Factors], wanted: Factors, *, single: bool = False) -> list[int]:
    """Return the positions of the settings that have these values."""
    positions = list(range(len(settings)))
    for name, value in wanted.items():
        if name not in settings[0]:
            known = listed(list(settings[0])) or "none"
            raise InputKeyError(name, f"{name} is not a factor of this study, which has {known}")
        labels = {at: label(settings[at][name]) for at in positions}
        positions = [at for at in positions if labels[at] == label(value)]
        if not positions:
            known = listed(list(dict.fromkeys(labels.values())))
            raise InputKeyError(name, f"{name} is never {label(value)} here, but {known}")
    if single and len(positions) > 1:
        example = called_with(settings[positions[0]])
        message = f"there are {len(positions):,} settings: choose one, as with at({example})"
        raise InputKeyError(None, message)
    return positions


def replaying(replicator: Replicator, settings: Sequence[Factors]) -> Callable[..., Any]:
    """Return `Simulation.replay` for some of a study's settings."""

    def replay(replication: int, /, **setting: Any) -> Any:
        (position,) = matching(settings, setting, single=True)
        number = checks.integer("replication", replication, at_least=0)
        return replicator.drawing(settings[position])(number)

    return replay


def tidy_row(setting: Factors, entries: Record) -> Record:
    """Put a setting before some entries. A factor whose name is taken gets "_setting" after it."""
    plain = {
        f"{name}_setting" if name in entries else name: (
            np.asarray(value).item() if value is None or np.isscalar(value) else label(value)
        )
        for name, value in setting.items()
    }
    return plain | entries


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
    def methods(self) -> tuple[str, ...]:
        """The methods' names."""
        return tuple(dict.fromkeys(name for one in self.scenarios for name in one.outputs))

    def at(self, /, **setting: Any) -> "Simulation":
        """Return the part of the study in which the named factors have these values."""
        chosen = matching(self.settings, setting)
        return replace(self, scenarios=tuple(self.scenarios[position] for position in chosen))

    def _only(self) -> Scenario:
        return self.scenarios[matching(self.settings, {}, single=True)[0]]

    def _entries(self) -> Mapping[str, Performance]:
        return self._only().performances

    def _display(self, **choices: Any) -> Display:
        if choices.get("unthresholded"):
            raise InputValueError("unthresholded", "unthresholded applies only to curves against b")
        return Display.checked(**choices, known=METRICS)

    def difference(self, first: str, second: str, *, metric: str = "mse") -> PairedDifference:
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
                    if np.isnan(values["estimate"][row][0]) and not shared["failure"]:
                        continue  # the rows that were summarised lack this one
                    for part in range(scenario.truth.size):
                        own = {key: column[row][part] for key, column in values.items()}
                        rows.append(
                            blank | shared | own | ({"component": part} if has_vectors else {})
                        )
        return rows

    def replay(self, replication: int, /, **setting: Any) -> Any:
        """Return the data set of a replication. They count from 0."""
        if self.replicator is None:
            message = "replay needs the study's draw, which a summary or a pickle does not have"
            raise InputValueError(None, message)
        return replaying(self.replicator, self.settings)(replication, **setting)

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
