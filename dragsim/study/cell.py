"""One cell's statistics, gathered trial by trial in constant memory."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr

from dragsim.study.protocol import Plan


@dataclass(frozen=True)
class Mean:
    """A mean over trials, and its standard error; NaN where there are too few."""

    value: float
    se: float


@dataclass(frozen=True)
class Failure:
    """A trial that raised an error. The run's seed and the trial's number reproduce it."""

    trial: int
    seed: int
    error: str


@dataclass(frozen=True)
class Cell:
    """One data set, L and learner. `dragsim.study.run_study` lists the attributes."""

    dataset: str
    task: str
    labeled: int
    unlabeled: int
    learner: str
    trials: int
    losses: Mapping[str, Mean]
    difference: Mean
    effective_sample_size: float
    failures: tuple[Failure, ...]

    @property
    def p_value(self) -> float:
        """The one-sided p-value of the paired t-test that dragging's loss is below bagging's."""
        return one_sided(self.difference.value, self.difference.se, self.trials)


def one_sided(mean: float, se: float, trials: int) -> float:
    """Return the p-value for a mean below 0. If all differences are equal, use their sign."""
    if se == 0:
        return 0.5**trials if mean < 0 else 1.0
    return float(stdtr(trials - 1, mean / se))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's step-down method. NaN stays NaN, and is not counted."""
    p = np.array(p_values, dtype=np.float64)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(order.size, 0, -1)))
    return list(p.tolist())


class _Running:
    """Welford's mean and variance."""

    count, centre, squares = 0, 0.0, 0.0

    def add(self, value: float) -> None:
        self.count += 1
        step = value - self.centre
        self.centre += step / self.count
        self.squares += step * (value - self.centre)

    def mean(self) -> Mean:
        n = self.count
        se = math.sqrt(self.squares / (n * (n - 1))) if n > 1 else math.nan
        return Mean(self.centre if n else math.nan, se)


class Tally:
    """Takes a cell's trials in order."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._losses: defaultdict[str, _Running] = defaultdict(_Running)
        self._difference, self._size = _Running(), _Running()
        self._failures: list[Failure] = []

    def add(self, trial: int, outcome: Mapping[str, Any]) -> None:
        """Count one trial's result."""
        if "error" in outcome:
            self._failures.append(Failure(trial, outcome["seed"], outcome["error"]))
            return
        for method, loss in outcome["losses"].items():
            self._losses[method].add(loss)
        self._difference.add(outcome["losses"]["dragging"] - outcome["losses"]["bagging"])
        self._size.add(outcome["effective_sample_size"])

    def cell(self) -> Cell:
        """Return the statistics so far."""
        plan, difference = self._plan, self._difference.mean()
        rounding = 1e-12 * self._losses["bagging"].centre if self._losses else 0
        difference = Mean(*(0.0 if abs(part) <= rounding else part for part in astuple(difference)))
        return Cell(
            dataset=plan.dataset.name,
            task=plan.dataset.task,
            labeled=plan.labeled,
            unlabeled=plan.unlabeled,
            learner=plan.learner.name,
            trials=self._difference.count,
            losses={method: running.mean() for method, running in self._losses.items()},
            difference=difference,
            effective_sample_size=self._size.mean().value,
            failures=tuple(self._failures),
        )
