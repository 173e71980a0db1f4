"""The four methods' held-out losses, by cross-validation on the labelled rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from dragsim.arrays import Floats, Indices, Targets
from dragsim.estimators.dragging.four_methods import Comparison
from dragsim.estimators.dragging.learners import Learner, LearnerChoice, as_learner
from dragsim.estimators.models.glm import family_of
from dragsim.estimators.models.isolation import isolated
from dragsim.estimators.models.splits import dealt_folds
from dragsim.estimators.ratios.base import is_concentrated
from dragsim.inference.terms.target import Target
from dragsim.report.words import to_error
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.seeds import stream
from dragsim.runtime.units import Execution
from dragsim.traits import TRAITS

FOLDS = 10
# The random streams of an assessment.
SHIFT_STREAM = 0
SPLIT_STREAM = 1
FIT_STREAM = 2
TUNING_STREAM = 3


@dataclass(frozen=True)
class Loss:
    """A method's held-out loss, and its paired difference from the method that it extends."""

    method: str
    loss: float
    se: float
    against: str | None = None
    difference: float | None = None
    difference_se: float | None = None
    p_value: float | None = None  # one-sided, for a lower loss
    balanced_error: float | None = None  # the mean of the classes' error rates


@dataclass(frozen=True)
class CrossValidation:
    """What every fold needs."""

    X: Floats
    y: Targets
    U: Floats
    comparison: Comparison
    seed: int


@dataclass(frozen=True)
class _Fold:
    problem: CrossValidation
    index: int
    train: Indices
    test: Indices

    @property
    def key(self) -> str:
        return str(self.index)

    def __call__(self) -> tuple[dict[str, Targets], bool]:
        """Return each method's predictions, and whether a few rows carried nearly all the weight.

        Weights, tuning and scaling see the training part only.
        """
        problem = self.problem
        comparison = problem.comparison
        rng = stream(problem.seed, FIT_STREAM, self.index)
        X = problem.X[self.train]
        y = problem.y[self.train]
        with isolated():
            weights = comparison.weights(X, y, problem.U)
            predictions = comparison.predictions(X, y, weights, problem.X[self.test], rng)
        return predictions, is_concentrated(weights)


def mean_and_se(by_fold: Floats, sizes: list[int]) -> tuple[float, float]:
    """Return the mean over all rows, and its standard error.

    The folds' training parts overlap, so the variance among K folds is multiplied by
    1/K + n_test/n_train in place of 1/K (Nadeau and Bengio, 2003).
    """
    variance = by_fold.var(ddof=1) * (1 / FOLDS + 1 / (FOLDS - 1))
    return float(np.average(by_fold, weights=sizes)), math.sqrt(variance)


def margin(se: float) -> float:
    """Return the half-width of a 95% interval."""
    return float(stdtrit(FOLDS - 1, 0.975)) * se


def held_out_losses(problem: CrossValidation, execution: Execution) -> tuple[list[Loss], int]:
    """Cross-validate each method that the learner allows. Count degenerate folds too."""
    rng = stream(problem.seed, SPLIT_STREAM)
    splits = dealt_folds(problem.y, rng, FOLDS, classes=problem.comparison.classes)
    units = [_Fold(problem, index, train, test) for index, (train, test) in enumerate(splits)]
    with execution.running(lambda: units, label="Folds", processes=True) as results:
        folds, degenerate = zip(*(result for _, result in results), strict=True)
    y = [problem.y[test] for _, test in splits]
    fold_losses = list(map(problem.comparison.mean_losses, folds, y))
    by_method = {name: np.array([fold[name] for fold in fold_losses]) for name in folds[0]}
    losses = []
    for name in by_method:
        loss = _loss(name, by_method, list(map(len, y)))
        if problem.comparison.classes:
            predicted = np.concatenate([np.ravel(fold[name]) for fold in folds])
            loss = replace(loss, balanced_error=balanced_error(predicted, np.concatenate(y)))
        losses.append(loss)
    return losses, sum(degenerate)


def balanced_error(predicted: Targets, y: Targets) -> float:
    """Return the mean of the classes' error rates, in which a rare class counts fully."""
    return float(np.mean(np.bincount(y, weights=predicted != y) / np.bincount(y)))


def _loss(method: str, by_method: dict[str, Floats], sizes: list[int]) -> Loss:
    loss, se = mean_and_se(by_method[method], sizes)
    rival = TRAITS[method].extends
    if rival is None:
        return Loss(method, loss, se)
    change, change_se = mean_and_se(by_method[method] - by_method[rival], sizes)
    if max(abs(change), change_se) <= 1e-9 * loss:  # uniform weights, and rounding
        change = change_se = 0.0
    p_value = float(stdtr(FOLDS - 1, change / change_se)) if change_se else 1.0
    return Loss(method, loss, se, rival, change, change_se, p_value)


def learner_for(target: Target, learner: LearnerChoice | None) -> Learner:
    """Return the chosen learner, by default the working model's kind, if it suits the target."""
    classes = bool(target.classes)
    chosen = as_learner("learner", family_of(classes=classes).name if learner is None else learner)
    if chosen.estimator(classes=classes) is None:
        message = f"learner {chosen.name} cannot do {target.task}: choose another, or set `task`"
        raise InputValueError("learner", message)
    return chosen


def baseline(target: Target) -> str:
    """Return a sentence on the loss of a model that uses no column, to judge the others by."""
    if not target.classes:
        variance = float(target.values.var(ddof=1))
        shown = to_error(variance, variance / 10)
        return f"Always predicting the mean has a squared error of {shown}."
    counts = np.bincount(target.values)
    error_rate = 1 - counts.max() / counts.sum()
    commonest = target.classes[int(counts.argmax())]
    sentence = (
        f"Always predicting {commonest} has an error rate of {error_rate:.3f}. Its balanced error "
        f"rate, in which each class counts equally, is {1 - 1 / len(counts):.3f}."
    )
    return sentence
