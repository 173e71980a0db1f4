"""One setting's replications, from which all its figures are made."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.generators import run_seeded
from dragsim.runtime.storage.replay import TOLERANCE, alike
from dragsim.simulation.results.measuring import Measured, measured
from dragsim.simulation.results.metrics import Replicates, measure_of
from dragsim.simulation.results.own_metrics import Call, OwnMetric, own_keys, unused_metric
from dragsim.simulation.running.components import moved_names, names_that_move, varying_order
from dragsim.simulation.running.data_sets import Watch
from dragsim.simulation.running.grid import GridPoint
from dragsim.simulation.running.outputs import KEYS, Outputs
from dragsim.simulation.running.truth import TrueValue


@dataclass(frozen=True, eq=False)
class Scenario:
    """One setting, its truth, and each method's outputs. Row r of each is replication `ids[r]`."""

    setting: GridPoint
    truth: TrueValue
    outputs: Mapping[str, Outputs]
    ids: Sequence[Any]
    level: float
    own_terms: Mapping[str, Mapping[str, Floats]] = field(default_factory=dict)  # by method
    titles: Mapping[str, str] = field(default_factory=dict)  # of terms that are dragsim's own
    _figures: dict[tuple[str, str], Measured | None] = field(default_factory=dict, init=False)

    @property
    def components(self) -> list[int | str]:
        """The name or position of each of an estimate's entries."""
        return self.truth.components.labels

    @property
    def is_vector(self) -> bool:
        """Whether an estimate is a vector."""
        return bool(self.truth.components.shape)

    def title_of(self, metric: str) -> str:
        """Return a metric's heading."""
        return self.titles.get(metric) or measure_of(metric).title

    def runs(self, method: str) -> int:
        """Return the replications in which a method was run."""
        return self._runs.get(method, 0)

    @cached_property
    def _runs(self) -> dict[str, int]:
        return {name: int(np.count_nonzero(one.done)) for name, one in self.outputs.items()}

    def replicates(self, method: str) -> Replicates:
        """Return what a method's metrics are made from."""
        own = self.own_terms.get(method, {})
        return Replicates(self.outputs[method], self.truth.values, self.level, own)

    def figures(self, method: str, metrics: Sequence[str]) -> list[Measured | None]:
        """Return some of a method's figures, each None if its outputs do not allow it."""
        if method not in self.outputs:  # as among rows that were summarised
            return [None] * len(metrics)
        replicates = self.replicates(method)
        for metric in metrics:
            if (method, metric) not in self._figures:
                self._figures[method, metric] = measured(measure_of(metric), replicates)
        return [self._figures[method, metric] for metric in metrics]

    def figure(self, method: str, metric: str) -> Measured | None:
        """Return one of them."""
        return self.figures(method, [metric])[0]

    def with_metrics(
        self, metrics: Sequence[OwnMetric], batch: int | None, stream: str
    ) -> "Scenario":
        """Apply the user's metrics to every replication. `stream` seeds any that draw."""

        def applied(seeds_globals: bool) -> dict[str, dict[str, Floats]]:
            call = Call(self.setting, batch, stream, seeds_globals)
            return {
                method: {
                    one.name: terms
                    for one in metrics
                    if (terms := one.terms(self.replicates(method), call)) is not None
                }
                for method in self.outputs
            }

        if not metrics:
            return self
        named = [item for item in self.setting.items() if item[0] in own_keys(metrics)]
        watch = Watch(named, "a metric")
        own_terms = run_seeded(applied)
        watch.check(lambda: not alike(own_terms, run_seeded(applied), TOLERANCE))
        return replace(self, own_terms=own_terms)


def check_metrics_apply(scenarios: Sequence[Scenario], metrics: Sequence[OwnMetric]) -> None:
    """Refuse a metric that could be applied to no method in any setting."""
    applied = {name for one in scenarios for terms in one.own_terms.values() for name in terms}
    for metric in metrics:
        if metric.name not in applied:
            available = {
                key for one in scenarios for each in one.outputs.values() for key in each.values
            }
            available |= {"truth"} if scenarios[0].truth.values is not None else set()
            raise unused_metric(metric, available | set(scenarios[0].setting))


def check_names(scenarios: Sequence[Scenario]) -> None:
    """Refuse names that show that the components cannot go by position."""
    # For each truth, who gives which names in all replications.
    fixed: defaultdict[object, dict[Any, str]] = defaultdict(dict)
    for scenario in scenarios:
        truth = scenario.truth.values
        for method, outputs in scenario.outputs.items():
            for key in filter(outputs.names.__contains__, KEYS):
                who = f"the {key} of method {method!r}{scenario.setting.where}"
                orders = [one for one in dict.fromkeys(outputs.names[key]) if one]
                if pair := varying_order(orders):
                    raise InputValueError("methods", moved_names(who, *pair))
                if len(orders) == 1:
                    same_truth = len(orders[0]), None if truth is None else truth.tobytes()
                    fixed[same_truth].setdefault(orders[0], who)
    for givers in fixed.values():
        orders = list(givers)
        for i, j in names_that_move(orders, str):
            message = moved_names(givers[orders[i]], orders[i], orders[j], givers[orders[j]])
            raise InputValueError("methods", message)
