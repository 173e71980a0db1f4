"""The result of a simulation study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dragsim.report.by_method import ByMethod
from dragsim.report.difference import Difference
from dragsim.report.display import Dimensions, Display, Metric
from dragsim.report.view import Record
from dragsim.report.words import listed, unused
from dragsim.runtime import checks
from dragsim.runtime.errors import InputKeyError, InputValueError
from dragsim.simulation.results import metrics
from dragsim.simulation.results.cells import Cells, tidy_row
from dragsim.simulation.results.measuring import Combination, Measured, compared, terms_of
from dragsim.simulation.results.performance import Performance, Selection, performance
from dragsim.simulation.results.pivot import Pivot
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.running.grid import GridPoint, matching
from dragsim.simulation.running.outputs import KEYS
from dragsim.simulation.running.replications import Replicator


def replaying(replicator: Replicator, settings: Sequence[GridPoint]) -> Callable[..., Any]:
    """Return `Simulation.replay` for some of a study's settings."""

    def replay(replication: int, /, **setting: Any) -> Any:
        # Settings that differ only in their tuning have the same data sets.
        chosen = [settings[position] for position in matching(settings, setting)]
        drawn = {tuple(map(one.text, replicator.settings[0])): one for one in chosen}
        matching(list(drawn.values()), {}, single=True)
        point = GridPoint({name: chosen[0].levels[name] for name in replicator.settings[0]})
        return replicator.data_set(point, checks.integer("replication", replication, at_least=0))

    return replay


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(ByMethod[Performance]):
    """What `simulate` or `summarise` found.

    ``result[name]`` is a method's `Performance`, and ``result[name, component]`` that of one
    component. ``result.at(n=50)`` is the same kind of result, for the settings with that value. In
    tables and figures, `metric` takes the names of `Performance`'s figures, and of your own.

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
    own_metrics: tuple[str, ...] = ()
    batch: int | None = None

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
        """Return the part of the study in which the named factors have these values.

        A list keeps all its levels, unless it is a level itself.

        Parameters
        ----------
        **setting
            A level, or a list of levels, for some of the factors.
        """
        chosen = matching(self.points, setting)
        return replace(self, scenarios=tuple(self.scenarios[position] for position in chosen))

    @property
    def cells(self) -> Cells:
        """What tables and figures are made from."""
        return Cells(self.scenarios, self.methods, self.own_metrics)

    def _entries(self) -> Mapping[str, Any]:
        return dict.fromkeys(self.methods)

    def __getitem__(self, key: object) -> Performance:
        method, component = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
        return performance(self._selection(component), self._name(method), self.own_metrics)

    def _selection(self, component: Any) -> Selection:
        known = list(dict.fromkeys(name for one in self.scenarios for name in one.components))
        if component is not None and component not in known:
            message = f"component {component!r} is not one of {listed(known)}"
            raise InputKeyError("component", message)
        return Selection(self.scenarios, component)

    def _display(self, **choices: Any) -> Display:
        return Display.checked(**choices, known=[*metrics.BUILT_IN, *self.own_metrics])

    def difference(self, first: str, second: str, *, metric: str = "mse") -> Difference:
        """Return one method's figure less another's, as ``value``, ``se`` and ``reps``.

        Both are taken over the data sets on which neither failed, and the error is the paired one.
        With several settings, they are arrays.

        Parameters
        ----------
        first, second : str
            The two methods.
        metric : str
            A built-in metric, or your own.
        """
        return self._paired(metrics.difference, first, second, metric)

    def ratio(self, first: str, second: str, *, metric: str = "mse") -> Difference:
        """Return one method's figure over another's, paired as `difference` is.

        The error of A/B is that of the mean of (a − b·A/B)/B, where a and b are the terms of each.

        Parameters
        ----------
        first, second : str
            The two methods.
        metric : str
            A built-in metric, or your own.

        Examples
        --------
        >>> import numpy as np
        >>> import dragsim
        >>> methods = [np.mean, np.median]
        >>> result = dragsim.simulate(lambda rng: rng.normal(size=101), methods, 0, rng=0)
        >>> loss = result.ratio("median", "mean")
        >>> abs(loss.value - np.pi / 2) < 3 * loss.se
        True
        """
        return self._paired(metrics.ratio, first, second, metric)

    def _paired(self, combined: Combination, first: str, second: str, metric: str) -> Difference:
        checks.choice("metric", metric, [*metrics.BUILT_IN, *self.own_metrics])
        if not self.is_paired:
            message = "a comparison needs the rows to be paired: give `replication` to summarise"
            raise InputValueError("replication", message)
        measure = metrics.measure_of(metric)
        names = self._name(first), self._name(second)
        able: set[str] = set()

        def in_one(scenario: Scenario) -> Measured | None:
            terms = {
                name: found
                for name in set(names) & scenario.outputs.keys()
                if (found := terms_of(measure, scenario.replicates(name))) is not None
            }
            able.update(terms)
            if terms.keys() != set(names):
                return None
            return compared(measure, combined, terms[names[0]], terms[names[1]])

        found = Selection(self.scenarios).over_settings(in_one)
        if found is None:
            name = next((one for one in names if one not in able), second)
            message = f"metric {metric} needs more than method {name!r} returns"
            raise InputValueError("metric", message)
        return Difference(found.value, found.se, found.reps)

    def pivot(
        self,
        metric: Metric = None,
        *,
        rows: Dimensions = None,
        columns: Dimensions = "method",
        methods: Dimensions = None,
    ) -> Pivot:
        """Return one table for a paper, whose cells read "0.943 (0.007)". It is a `Result`.

        Parameters
        ----------
        metric : str or sequence of str, optional
            By default your own metrics, or else the MSE.
        rows, columns : str or sequence of str, optional
            Factors, "method", "component" or "metric", the outermost first. Several metrics head
            the columns if the table then fits a page, and otherwise the rows. Whatever else varies
            follows in the rows, and what does not goes into the title.
        methods : str or sequence of str, optional
            Only these, in this order.

        Examples
        --------
        >>> import numpy as np
        >>> import dragsim
        >>> def draw(rng, n):
        ...     return rng.normal(size=n)
        >>> result = dragsim.simulate(draw, [np.mean, np.median], 0, grid={"n": [5, 25]}, rng=0)
        >>> result.pivot("mse").to_pandas().columns.tolist()
        ['n', 'mean', 'mean_se', 'median', 'median_se']
        """
        chosen = self.methods if methods is None else checks.one_or_many("methods", methods)
        cells = replace(self.cells, methods=tuple(map(self._name, chosen)))
        shown = cells.checked(self._display(metric=metric).metrics)
        table = Pivot.of(cells, shown, rows, columns, self.seed)
        return replace(table, remarks=self.remarks, assumed=self.assumed)

    def replications(self) -> list[Record]:
        """Return a dict for each setting, replication and method, and each part of a vector.

        It has what the method returned, and the message of any ``failure`` or ``warning``.
        """
        every = {
            key for one in self.scenarios for own in one.outputs.values() for key in own.values
        }
        keys = [*(key for key in KEYS if key in every), *sorted(every - set(KEYS))] or ["estimate"]
        has_vectors = any(scenario.is_vector for scenario in self.scenarios)
        first, last = (
            ["replication", "method", *["component"] * has_vectors],
            ["failure", "warning"],
        )
        columns = {key: unused(key, {*first, *last, *every - {key}}, "_output") for key in keys}
        names = [*first, *columns.values(), *last]
        rows = []
        for scenario in self.scenarios:
            blank = tidy_row(scenario.setting, dict.fromkeys(names))
            for name, found in scenario.outputs.items():
                parts = len(scenario.components)
                values = {
                    key: one.reshape(len(one), -1).tolist()
                    if one.shape[1:] == found.components.shape
                    else [[whole] * parts for whole in one.tolist()]
                    for key, one in (found.values or {keys[0]: np.full(len(found), np.nan)}).items()
                }
                for row in np.flatnonzero(found.done).tolist():
                    shared = {"replication": scenario.ids[row], "method": name}
                    shared |= {
                        "failure": found.failures.get(row),
                        "warning": found.warnings.get(row),
                    }
                    for part, component in enumerate(scenario.components):
                        own = {columns[key]: column[row][part] for key, column in values.items()}
                        own |= {"component": component} if has_vectors else {}
                        rows.append(blank | shared | own)
        return rows

    def replay(self, replication: int, /, **setting: Any) -> Any:
        """Return the data set of a replication. They count from 0.

        Parameters
        ----------
        replication : int
            Its number.
        **setting
            A level for each factor that varies.
        """
        if self.replicator is None:
            message = "replay needs the study's draw, which a summary or a pickle does not have"
            raise InputValueError(None, message)
        return replaying(self.replicator, self.points)(replication, **setting)
