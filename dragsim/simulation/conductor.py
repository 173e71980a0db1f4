"""Take a checked study through its store, its trial and its rounds, to its scenarios."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from dragsim import defaults, migrations
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.units import Execution
from dragsim.runtime.workers.pool import WorkerPool
from dragsim.simulation.precision import MOST_FOR_A_TARGET, run_in_rounds, warn_if_short
from dragsim.simulation.results.own_metrics import OwnMetric
from dragsim.simulation.results.result import replaying
from dragsim.simulation.results.scenario import Scenario, check_metrics_apply, check_names
from dragsim.simulation.running.archive import Archive
from dragsim.simulation.running.components import Components
from dragsim.simulation.running.grid import GridPoint, stream_name
from dragsim.simulation.running.replications import Replicator
from dragsim.simulation.running.runner import TRIAL, Runner, WorkersDroppedError
from dragsim.simulation.running.truth import TrueValue, probed
from dragsim.simulation.running.tuning import Variants

MAX_NUMBERS = 100_000_000  # replications × settings × methods × (components + keys for metrics)


@dataclass(frozen=True)
class Conductor:
    """What `simulate` was asked for, beyond what a worker needs to know."""

    tunings: Sequence[GridPoint]
    variants: Variants
    metrics: list[OwnMetric]
    level: float
    targets: Mapping[str, float]
    reps: int
    execution: Execution
    on_trial: Callable[[Sequence[Scenario]], None] | None = None

    def run_without_a_fixed_truth(self, replicator: Replicator) -> list[Scenario]:
        """Take the estimates for numbers. Only if they are not, spend time on their shape."""
        settings = replicator.settings
        try:
            return self.run(replicator, [TrueValue(None, Components())] * len(settings))
        except InputValueError as error:
            shapes = [probed(replicator, one) for one in settings if error.argument == "truth"]
            if not any(one.shape for one in shapes):
                raise
        return self.run(replicator, [TrueValue(None, one) for one in shapes])

    def run(self, replicator: Replicator, truths: Sequence[TrueValue]) -> list[Scenario]:
        """Return a scenario for each setting, and each combination of the tuning factors."""
        replicator = replace(replicator, components=[one.components for one in truths])
        limit = self._most_reps(replicator)
        how = self.execution
        with WorkerPool(replicator, how.workers, how.scheduler, Replicator.__module__) as pool:
            archive = None if how.store is None else Archive(how.store, replicator)
            replay = replaying(replicator, replicator.settings)
            runner = Runner(replicator, pool, archive, how, replay)
            if archive is not None:
                migrations.refile_old_units(archive, replicator, runner.checker)
            runner.reuse(limit)
            try:
                return self._rounds(runner, replicator, truths, limit)
            except WorkersDroppedError:
                return self._rounds(runner, replicator, truths, limit)

    def _rounds(
        self, runner: Runner, replicator: Replicator, truths: Sequence[TrueValue], limit: int
    ) -> list[Scenario]:
        def scenarios_of(position: int, count: int) -> list[Scenario]:
            found = runner.outputs(position, count)
            setting = replicator.settings[position]
            stream = stream_name(replicator.seed, setting, ("metrics",))
            return [
                Scenario(
                    GridPoint({**setting.levels, **tuned.levels}),
                    truths[position],
                    {name: found[variant] for name, variant in names.items()},
                    range(count),
                    self.level,
                ).with_metrics(self.metrics, replicator.batch, stream)
                for tuned, names in zip(self.tunings, self.variants.names, strict=True)
            ]

        def firsts(count: int) -> list[Scenario]:
            return [one for at in range(len(truths)) for one in scenarios_of(at, count)]

        def check_early(count: int) -> None:
            self._most_reps(replicator, runner.own_numbers())
            if self.on_trial and count < TRIAL:  # unless a failure hides what a method returns
                first = firsts(count)
                if not any(own.failures for one in first for own in one.outputs.values()):
                    self.on_trial(first)

        first = firsts(runner.try_out(limit, check_early))
        limit = self._most_reps(replicator, runner.own_numbers())
        check_names(first)
        if self.on_trial:
            self.on_trial(first)
        elif self.metrics or truths[0].values is None:
            _check_something_is_measured(first, self.metrics)
        scenarios = run_in_rounds(runner, scenarios_of, len(truths), self.targets, limit)
        check_names(scenarios)
        warn_if_short(scenarios, self.targets, limit)
        return scenarios

    def _most_reps(self, replicator: Replicator, own_numbers: int = 0) -> int:
        """Check `reps`, where each replication also keeps so many numbers for the metrics."""
        entries = sum(len(one.labels) for one in replicator.components)
        most = MAX_NUMBERS // (len(replicator.methods) * entries + own_numbers)
        limit = checks.integer("reps", self.reps)
        if self.targets and isinstance(self.reps, defaults.NotGiven):
            limit = min(most, MOST_FOR_A_TARGET)
        what = "settings and methods"
        if own_numbers:
            what += f", with {own_numbers:,} numbers for the metrics in each replication"
        if not 2 <= limit <= most:
            message = f"reps must be from 2 to {most:,} for so many {what}, not {limit:,}"
            raise InputValueError("reps", message)
        if (replicator.batch or 0) > most:
            raise InputValueError("batch", f"batch must be at most {most:,} for so many {what}")
        return limit


def _check_something_is_measured(scenarios: list[Scenario], metrics: list[OwnMetric]) -> None:
    check_metrics_apply(scenarios, metrics)
    keys = {key for one in scenarios for each in one.outputs.values() for key in each.values}
    if not metrics and not keys & {"p_value", "truth"}:
        raise InputValueError(
            "truth",
            'truth is needed to judge estimates. A test needs none, and returns {"p_value": ...}.',
        )
