"""Run each setting until its Monte Carlo errors are as small as `target_se` asks."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError, warn
from dragsim.simulation.results.measuring import never_varied, terms_of
from dragsim.simulation.results.metrics import BUILT_IN, measure_of
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.running.runner import Runner

MOST_FOR_A_TARGET = 1_000_000  # replications of a setting, unless `reps` is given
_FIRST_FOR_A_TARGET = 200  # fewer would not tell their own error
_SHARES = ("coverage", "rejection", "centred_coverage")
_LEAST_IF_CONSTANT = 10_000  # an event of chance 1/1,000 is then all but sure to be seen


def targets_of(target_se: Any, usual: Sequence[str], own: Sequence[str]) -> dict[str, float]:
    """Return the wanted error of each metric. A number is that of the `usual` ones."""
    if target_se is None:
        return {}
    given = target_se if isinstance(target_se, Mapping) else dict.fromkeys(usual, target_se)
    known = [*BUILT_IN, *own]
    return {
        checks.choice("target_se", metric, known): checks.real("target_se", se, above=0)
        for metric, se in given.items()
    }


def run_in_rounds(
    runner: Runner,
    scenarios_of: Callable[[int, int], list[Scenario]],
    settings: int,
    targets: Mapping[str, float],
    limit: int,
) -> list[Scenario]:
    """Run the settings that need more, and ask again how many they need, until none does.

    `scenarios_of` takes a setting's position and a number of replications. It gives a scenario for
    each combination of the tuning factors, and all of those get the same number.
    """
    counts = [min(_FIRST_FOR_A_TARGET, limit) if targets else limit] * settings
    scenarios = {}
    unfinished = list(range(settings))
    while unfinished:
        runner.reach(counts)
        for at in unfinished:
            scenarios[at] = scenarios_of(at, counts[at])
            rules = (_needed, _to_see_rare_events)
            counts[at] = min(
                max(rule(one, targets) for one in scenarios[at] for rule in rules), limit
            )
        unfinished = [at for at in unfinished if counts[at] > len(scenarios[at][0].ids)]
    return [one for own in scenarios.values() for one in own]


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
        figures = [scenario.figure(name, metric) for name in scenario.outputs]
        errors = [one.se for one in figures if one is not None]
        if not errors and any(one.values for one in scenario.outputs.values()):
            message = f"target_se names {metric}, but no method returns what that needs"
            raise InputValueError("target_se", message)
        for se in errors:
            if metric in _SHARES:  # a share of 0 or 1 is not yet certain
                se = np.maximum(se, 1 / count)
            worst = max(worst, np.nan_to_num(se / target, nan=0).max())
    return count if worst <= 1 else math.ceil(count * min(1.05 * min(worst, 2) ** 2, 4))


def _to_see_rare_events(scenario: Scenario, targets: Mapping[str, float]) -> int:
    """Return more replications if some outputs never varied: their error of 0 says nothing."""
    count = len(scenario.ids)
    if count >= _LEAST_IF_CONSTANT:
        return count
    # A share can rightly be 0 or 1 while the outputs vary, and `_needed` allows for that.
    of_estimates = BUILT_IN.keys() - {"length", "model_se"}
    read = {"variance" if metric in of_estimates else metric for metric in targets}
    for name in scenario.outputs:
        for metric in read:
            terms = terms_of(measure_of(metric), scenario.replicates(name))
            if terms is not None and never_varied(terms[0]).any():
                return min(4 * count, _LEAST_IF_CONSTANT)
    return count
