"""What is claimed of each method on each ladder, read once its first replications are known."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.asymptotics.laws import UNIFORM
from dragsim.simulation.asymptotics.limits import Limit, limit_of, names_n
from dragsim.simulation.asymptotics.scalings import Label, Rate, rates_of
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.running.grid import GridPoint

TAILS = ("upper", "lower", "both")


@dataclass(frozen=True, eq=False)
class Ladder:
    """A setting without n, and its scenarios in the order of rising n."""

    setting: GridPoint
    scenarios: Sequence[Scenario]

    @property
    def n(self) -> Floats:
        """The sizes."""
        return np.array([one.setting["n"] for one in self.scenarios], dtype=float)

    @cached_property
    def labels(self) -> list[Label]:
        """The components that every size has."""
        return [
            label
            for label in self.scenarios[-1].components
            if all(label in one.truth.components.positions for one in self.scenarios)
        ]

    @property
    def left_out(self) -> int:
        """The number of other components, where the dimension grows with n."""
        every = {label for one in self.scenarios for label in one.components}
        return len(every) - len(self.labels)

    def figure(self, method: str, label: Label, metric: str) -> Floats:
        """Return one of the study's figures over n, and below it its errors."""
        found = np.full((2, len(self.scenarios)), np.nan)
        for k, scenario in enumerate(self.scenarios):
            if (one := scenario.figure(method, metric)) is not None:
                part = scenario.truth.components.positions[label]
                found[:, k] = np.ravel(one.value)[part], np.ravel(one.se)[part]
        return found


def ladders_of(scenarios: Sequence[Scenario]) -> list[Ladder]:
    """Group a study's scenarios."""
    others = [name for name in scenarios[0].setting if name != "n"]
    groups = defaultdict(list)
    for scenario in scenarios:
        groups[tuple(map(scenario.setting.text, others))].append(scenario)
    return [
        Ladder(GridPoint({name: own[0].setting.levels[name] for name in others}), own)
        for own in groups.values()
    ]


def column(values: Floats | None, scenario: Scenario, label: Label) -> Floats:
    """Return one component of an output, or NaN if the method never gave it."""
    if values is None:
        return np.full(len(scenario.ids), np.nan)
    return values.reshape(len(values), -1)[:, scenario.truth.components.positions[label]]


class MethodClaim(NamedTuple):
    """One method's rates by component, and its limit at each n."""

    rates: Mapping[Label, Rate]
    limits: Sequence[Limit]
    key: str = "estimate"  # of a test: the output that the limit is about
    tail: str = ""  # of a test: where it rejects


@dataclass(frozen=True)
class Claims:
    """The arguments of `asymptotics`, by method."""

    rates: Mapping[str, Any]
    limits: Mapping[str, Any]
    is_by_method: bool  # whether the limits were given for each method apart
    tail: str | None
    has_truth: bool
    resizes: bool  # whether resamples have another size than their sample

    def on(self, ladder: Ladder, method: str) -> MethodClaim:
        """Read a method's claim, and refuse one that does not fit its outputs."""
        if not ladder.labels:
            raise InputValueError("truth", "truth has no component that is there at every n")
        if not self.has_truth:
            return self._of_a_test(ladder, method)
        largest = ladder.scenarios[-1]
        rates = rates_of(self.rates[method], ladder.setting, largest.components, self.rates)
        limits = self._limits(ladder, method)
        for label in ladder.labels:
            rates[label].at(ladder.n)
            if rates[label].claim is not None:
                continue
            if limits[-1].margins[label] is not None:
                message = f"limit needs the `rate` that scales the errors of {method!r}"
                raise InputValueError("limit", f"{message}, such as rate=1/2")
            if self.resizes:
                raise InputValueError(
                    "rate",
                    f"rate is needed for {method!r}, such as rate=1/2, since resamples of another "
                    "size must be scaled by it",
                )
        return MethodClaim(rates, limits)

    def _limits(self, ladder: Ladder, method: str) -> list[Limit]:
        limit = self.limits[method]
        scenarios = ladder.scenarios if names_n(limit) else ladder.scenarios[-1:]
        found = [limit_of(limit, one.setting, one.components, self.limits) for one in scenarios]
        return found * (len(ladder.scenarios) // len(found))

    def _of_a_test(self, ladder: Ladder, method: str) -> MethodClaim:
        def keys(name: str) -> set[str]:
            return {key for one in ladder.scenarios for key in one.outputs[name].values}

        if "truth" in keys(method):
            message = f"truth is None, as for tests, but method {method!r} returns one"
            raise InputValueError("truth", f"{message}: give it as a function of the data")
        has_limit = self.limits[method] is not None
        if "estimate" in keys(method) and has_limit:
            return MethodClaim({}, self._limits(ladder, method), "estimate", self.tail or "upper")
        if "estimate" in keys(method) and "p_value" not in keys(method):
            raise InputValueError(
                "limit",
                f"limit is needed: with no truth, what method {method!r} returns is a test "
                "statistic, and its law must be claimed, as in limit=stats.chi2(1). If it is an "
                'estimate, truth is needed; if a p-value, return {"p_value": ...}.',
            )
        is_for_others = not self.is_by_method and any(
            "estimate" in keys(one) for one in self.limits
        )
        limits = [Limit(dict.fromkeys(ladder.labels, UNIFORM))] * len(ladder.scenarios)
        if has_limit and not is_for_others:
            limits = self._limits(ladder, method)
        return MethodClaim({}, limits, "p_value", self.tail or "lower")
