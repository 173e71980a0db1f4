"""Blend the candidates by their held-out predictions, and predict other rows in blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.base import clone, is_classifier

from dragsim.arrays import Floats, Indices
from dragsim.data.gathering import MIN_LABELED
from dragsim.data.sample import Data
from dragsim.estimators.models.protocols import Estimator
from dragsim.estimators.models.wrapping import seeded
from dragsim.inference.predictor.candidates import Candidate, cross_fitted, default_candidates
from dragsim.inference.predictor.features import Features
from dragsim.inference.sampling.sampling import Sampling
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import sklearn_seed, stream
from dragsim.runtime.units import Execution

FOLDS = 5
MAX_LABELED = 100_000
SMALL_JOB = 2_000_000  # with fewer values than this, workers cost more than they save
_STREAM = 4  # after those of `held_out`
_BLOCK_ROWS = 5000
_LEAST_WEIGHT = 0.002  # a candidate with less is not worth its time


@dataclass(frozen=True)
class Predictions:
    """m̂ on the labelled rows, held out, and on other rows."""

    held_out: Floats
    others: Floats

    def explained(self, y: Floats) -> float:
        """Return the held-out R², and 0 if that is negative or y is constant."""
        return max(1 - np.mean((y - self.held_out) ** 2) / y.var(), 0.0) if np.ptp(y) else 0.0


@dataclass(frozen=True)
class _Step:
    work: Callable[[], Any]
    key: str = ""

    def __call__(self) -> Any:
        return self.work()


def blend_weights(held_out: Floats, y: Floats) -> Floats:
    """Return weights that sum to 1, for candidates in the columns of `held_out`.

    Non-negative least squares alone would fit the labelled rows' noise, and shorten the intervals
    too much. So it is averaged with weights that fall smoothly with each candidate's loss.
    """
    held_out = (held_out - y.mean()) / y.std()
    y = (y - y.mean()) / y.std()
    losses = np.mean((held_out - y[:, None]) ** 2, axis=0) + 1e-30
    smooth = (losses.min() / losses) ** 4
    fitted = nnls(held_out, y, maxiter=1000)[0]
    if not fitted.any():
        fitted = smooth
    weights = (fitted / fitted.sum() + smooth / smooth.sum()) / 2
    weights[weights < _LEAST_WEIGHT] = 0
    return np.asarray(weights / weights.sum())


@dataclass(frozen=True)
class Predictor:
    """Predicts any outcome of the labelled rows X, by the default blend or by `estimator`."""

    X: Floats
    U: Floats
    names: Sequence[str]
    estimator: Estimator | None
    execution: Execution
    sampling: Sampling

    def __call__(self, y: Floats, rows: Floats | None = None) -> Predictions:
        """Predict the unlabelled rows as the labelled ones were: each by a single fold's model.

        Given other `rows`, predict those as well as possible, by the mean of the folds' models.
        """
        wanted = self.U if rows is None else rows
        if np.ptp(y) == 0 or not self.X.size:
            usual = y.mean() if np.ptp(y) else y[0]
            return Predictions(np.full(len(y), usual), np.full(len(wanted), usual))
        rng = stream(self.execution.seed, _STREAM)
        folds, other_folds = np.split(self.sampling.folds(rng, FOLDS), [len(y)])
        candidates = self._run("Models", self._fits(y, folds, sklearn_seed(rng)), threads=False)
        held_out = np.column_stack([one.held_out for one in candidates])
        self._check_finite(held_out)
        weights = blend_weights(held_out, y)
        used = [(w, one) for w, one in zip(weights, candidates, strict=True) if w]

        def predicted(part: slice) -> Floats:
            block = wanted[part]
            total = np.zeros(len(block))
            for weight, one in used:
                count = len(one.models)
                for k, model in enumerate(one.models):
                    if rows is not None:
                        total += weight * model(block) / count
                    elif (in_fold := other_folds[part] % count == k).any():
                        total[in_fold] += weight * model(block[in_fold])
            return total

        # A user's model may not be safe in threads.
        threads = self.estimator is None and self.execution.workers != 1
        starts = range(0, len(wanted), _BLOCK_ROWS)
        work = [partial(predicted, slice(at, at + _BLOCK_ROWS)) for at in starts]
        others = np.concatenate(self._run("Rows", work, threads=threads))
        self._check_finite(others)
        return Predictions(held_out @ weights, others)

    def by_default(self, y: Floats) -> Predictions:
        """Predict by the default blend. A user's model of the target may not suit other numbers."""
        return replace(self, estimator=None)(y)

    def _fits(self, y: Floats, fold_of: Indices, seed: int) -> list[Callable[[], Candidate]]:
        folds = [
            (np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in np.unique(fold_of)
        ]
        if self.estimator is None:
            clustered = self.sampling.seen.sum() < len(y)
            features = Features(self.X, self.U)
            return default_candidates(features, self.X, y, folds, seed, clustered=clustered)
        if is_classifier(self.estimator) and not np.isin(y, (0, 1)).all():
            message = "predictor is a classifier, but numbers are to be predicted: give a regressor"
            raise InputValueError("predictor", message)
        estimator = seeded(clone(self.estimator), seed)
        return [partial(cross_fitted, estimator, self.X, y, folds, self.names)]

    def _run(self, label: str, work: Sequence[Callable[[], Any]], *, threads: bool) -> list[Any]:
        if threads:
            steps = [_Step(one) for one in work]
            with self.execution.running(lambda: steps, label=label, processes=False) as finished:
                return [result for _, result in finished]
        results = []
        with progress_bar(label, len(work), enabled=self.execution.progress) as advance:
            for one in work:
                results.append(one())
                advance()
        return results

    def _check_finite(self, predicted: Floats) -> None:
        if not np.isfinite(predicted).all():
            message = "some predictions are not finite: look for values of absurd size"
            raise InputValueError(None, message)


def predictor_for(
    data: Data,
    estimator: Estimator | None,
    seed: int,
    workers: int | None,
    progress: bool,
    sampling: Sampling | None = None,
) -> Predictor:
    """Check the sizes and the estimator, and return the predictor for a user's rows."""
    X = data.X.to_numpy()
    U = data.X_unlabeled.to_numpy()
    if not MIN_LABELED <= len(X) <= MAX_LABELED:
        message = f"this needs {MIN_LABELED} to {MAX_LABELED:,} labelled rows, not {len(X):,}"
        raise InputValueError(None, message)
    methods = ("fit", "predict", "get_params")
    if estimator is not None and not all(hasattr(estimator, name) for name in methods):
        message = f"predictor must be a scikit-learn estimator, not {estimator!r}"
        raise InputTypeError("predictor", message)
    if workers is not None:
        workers = checks.integer("workers", workers)
    elif 50 * X.size + U.size < SMALL_JOB:
        workers = 1
    execution = Execution(seed, workers, None, None, progress)
    sampling = sampling or Sampling.simple(len(X), len(U))
    return Predictor(X, U, list(data.X.columns), estimator, execution, sampling)
