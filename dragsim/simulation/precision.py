"""Run each setting until its Monte Carlo errors are as small as `target_se` asks."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError, warn
from dragsim.simulation.results.performance import METRICS, never_varied, terms
from dragsim.simulation.results.result import Scenario
from dragsim.simulation.running.runner import TRIAL, Runner

MOST_FOR_A_TARGET = 1_000_000  # replications of a setting, unless `reps` is given
_FIRST_FOR_A_TARGET = 200  # fewer would not tell their own error
_LEAST_IF_CONSTANT = 10_000  # an event of chance 1/1,000 is then all but sure to be seen


def targets_of(target_se: Any) -> dict[str, float]:
    """Return the wanted error of each metric."""
    if target_se is None:
        return {}
    given = target_se if isinstance(target_se, Mapping) else {"bias": target_se, "mse": target_se}
    return {
        checks.choice("target_se", metric, METRICS): checks.real("target_se", se, above=0)
        for metric, se in given.items()
    }


def run_in_rounds(
    runner: Runner,
    scenario: Callable[[int, int], Scenario],
    settings: int,
    targets: Mapping[str, float],
    limit: int,
) -> list[Scenario]:
    """Run the settings that need more, and ask again how many they need, until none does.

    `scenario` takes a setting's position and a number of replications.
    """
    runner.try_out(min(TRIAL, limit))
    counts = [min(_FIRST_FOR_A_TARGET, limit) if targets else limit] * settings
    scenarios = {}
    unfinished = list(range(settings))
    while unfinished:
        runner.reach(counts)
        for at in unfinished:
            found = scenarios[at] = scenario(at, counts[at])
            counts[at] = min(
                max(_needed(found, targets), _to_see_rare_events(found, targets)), limit
            )
        unfinished = [at for at in unfinished if counts[at] > len(scenarios[at].ids)]
    return list(scenarios.values())


def warn_if_short(scenarios: Sequence[Scenario], targets: Mapping[str, float], limit: int) -> None:
    """Name the settings that the limit on replications has stopped."""
    short = [
        f"({one.setting.as_arguments()})" for one in scenarios if _needed(one, targets) > limit
    ]
    if short:
        where = f" at {listed(short, 3)}" if scenarios[0].setting else ""
        warn(f"target_se was not reached{where} in {limit:,} replications: raise `reps`")


def _needed(scenario: Scenario, targets: Mapping[str, float]) -> int:
    """Return the replications that a setting should have next: R·(se/target)², and a little more.

    An error from few replications is rough, so they grow at most fourfold at a time.
    """
    count = len(scenario.ids)
    worst = 0.0
    for metric, target in targets.items():
        found = [one for one in scenario.performances.values() if one.reps]
        errors = [se for one in found if (se := getattr(one, f"{metric}_se")) is not None]
        if found and not errors:
            message = f"target_se names {metric}, but no method returns what that needs"
            raise InputValueError("target_se", message)
        for se in errors:
            if metric in ("coverage", "rejection"):  # a share of 0 or 1 is not yet certain
                se = np.maximum(se, 1 / count)
            worst = max(worst, np.nan_to_num(se / target, nan=0).max())
    return count if worst <= 1 else math.ceil(count * min(1.05 * min(worst, 2) ** 2, 4))


def _to_see_rare_events(scenario: Scenario, targets: Mapping[str, float]) -> int:
    """Return more replications if some outputs never varied: their error of 0 says nothing."""
    count = len(scenario.ids)
    if count >= _LEAST_IF_CONSTANT:
        return count
    read = {metric if metric in ("length", "model_se") else "bias" for metric in targets}
    for outputs in scenario.outputs.values():
        for metric in read:
            values = terms(metric, outputs, scenario.truth, scenario.level)
            if values is not None and never_varied(values).any():
                return min(4 * count, _LEAST_IF_CONSTANT)
    return count
