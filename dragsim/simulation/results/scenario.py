"""One setting's replications, from which all its figures are made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dragsim.arrays import Floats
from dragsim.runtime.errors import warn
from dragsim.simulation.results.measuring import Measured, measured
from dragsim.simulation.results.metrics import Replicates, measure_of
from dragsim.simulation.results.own_metrics import OwnMetric, unused_metric
from dragsim.simulation.running.grid import GridPoint
from dragsim.simulation.running.outputs import Outputs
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
    _figures: dict[tuple[str, str], Measured | None] = field(default_factory=dict, init=False)

    @property
    def components(self) -> list[int | str]:
        """The name or position of each of an estimate's entries."""
        return self.truth.components.labels

    @property
    def is_vector(self) -> bool:
        """Whether an estimate is a vector."""
        return bool(self.truth.components.shape)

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

    def with_metrics(self, metrics: Sequence[OwnMetric], batch: int | None) -> "Scenario":
        """Apply the user's metrics to every replication."""
        own_terms = {
            method: {
                one.name: terms
                for one in metrics
                if (terms := one.terms(self.replicates(method), self.setting, batch)) is not None
            }
            for method in self.outputs
        }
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


def warn_of_names(scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    """Warn of each method whose components may not be the truth's. Return the same as notes."""
    doubts: dict[str, str] = {}
    for scenario in scenarios:
        for name, outputs in scenario.outputs.items():
            if name not in doubts and (doubt := outputs.doubt_on_names(f"method {name!r}")):
                warn(doubt)
                doubts[name] = doubt[0].upper() + doubt[1:]
    return tuple(doubts.values())
