"""The four methods' held-out losses, by cross-validation on the labelled rows."""

import math
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from dragsim.learn.learners import Learner, dealt_folds, four_methods, losses, one_quiet_core
from dragsim.learn.weighted import fit_ratio, new_ratio
from dragsim.runtime.backends import open_backend
from dragsim.runtime.checks import Floats
from dragsim.runtime.seeds import stream
from dragsim.runtime.units import run_units

FOLDS = 10
RIVALS = {"base": None, "bagging": "base", "dr-ssl": "base", "dragging": "bagging"}


@dataclass(frozen=True)
class Loss:
    """A method's held-out loss, and its paired difference from the method that it extends."""

    method: str
    loss: float
    se: float
    against: str | None
    difference: float | None
    difference_se: float | None
    p_value: float | None  # one-sided, for a lower loss


@dataclass(frozen=True)
class Problem:
    """What every fold needs."""

    X: Floats
    y: Any
    U: Floats
    classes: bool
    learner: Learner
    ratio: Any
    bags: int
    seed: int


@dataclass(frozen=True)
class _Fold:
    problem: Problem
    index: int
    train: Any
    test: Any

    @property
    def key(self) -> str:
        return str(self.index)

    def __call__(self) -> dict[str, float]:
        """Weights, tuning and scaling all see the training part only."""
        p, rng = self.problem, stream(self.problem.seed, 2, self.index)
        X, y = p.X[self.train], p.y[self.train]
        with one_quiet_core():
            weights = fit_ratio(new_ratio(p.ratio, classes=p.classes), X, y, p.U)
            found = four_methods(
                p.learner, X, y, weights, p.X[self.test], rng, classes=p.classes, bags=p.bags
            )
        return {
            m: float(losses(f, p.y[self.test], classes=p.classes).mean()) for m, f in found.items()
        }


def _mean_and_se(by_fold: Floats, sizes: list[int]) -> tuple[float, float]:
    """Nadeau and Bengio (2003): training parts overlap, so add n_test/n_train to 1/K."""
    variance = by_fold.var(ddof=1) * (1 / FOLDS + 1 / (FOLDS - 1))
    return float(np.average(by_fold, weights=sizes)), math.sqrt(variance)


def margin(se: float) -> float:
    """Return the half-width of a 95% interval."""
    return float(stdtrit(FOLDS - 1, 0.975)) * se


def held_out_losses(problem: Problem, workers: int | None, *, progress: bool) -> list[Loss]:
    """Cross-validate each method that the learner allows."""
    splits = dealt_folds(problem.y, stream(problem.seed, 1), classes=problem.classes, count=FOLDS)
    units = [_Fold(problem, index, *split) for index, split in enumerate(splits)]
    with (
        open_backend(workers, None, processes=True) as backend,
        closing(run_units(lambda: units, backend, None, label="Folds", progress=progress)) as done,
    ):
        folds = [result for _, result in done]
    by_method = {name: np.array([fold[name] for fold in folds]) for name in folds[0]}
    sizes, found = [len(test) for _, test in splits], []
    for name, values in by_method.items():
        loss, se = _mean_and_se(values, sizes)
        if (rival := RIVALS[name]) is None:
            found.append(Loss(name, loss, se, None, None, None, None))
            continue
        change, change_se = _mean_and_se(values - by_method[rival], sizes)
        if max(abs(change), change_se) <= 1e-9 * loss:  # uniform weights, and rounding
            change = change_se = 0.0
        p_value = float(stdtr(FOLDS - 1, change / change_se)) if change_se else 1.0
        found.append(Loss(name, loss, se, rival, change, change_se, p_value))
    return found
