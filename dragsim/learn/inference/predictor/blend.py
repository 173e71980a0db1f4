"""Blend the candidates by their held-out predictions, and predict other rows in blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.base import clone, is_classifier

from dragsim.arrays import Floats
from dragsim.data.sample import Data
from dragsim.learn.inference.predictor.candidates import Candidate, cross_fitted, default_candidates
from dragsim.learn.inference.predictor.features import Features
from dragsim.learn.models.protocols import Estimator
from dragsim.learn.models.splits import dealt_folds
from dragsim.learn.models.wrapping import seeded
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import sklearn_seed, stream
from dragsim.runtime.units import Execution

FOLDS = 5
MIN_LABELED = 10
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

    def __call__(self, y: Floats, rows: Floats | None = None) -> Predictions:
        """Predict the unlabelled rows as the labelled ones were: each by a single fold's model.

        Given other `rows`, predict those as well as possible, by the mean of the folds' models.
        """
        candidates = self._run("Models", self._fits(y), threads=False)
        held_out = np.column_stack([one.held_out for one in candidates])
        self._check_finite(held_out)
        weights = blend_weights(held_out, y)
        used = [(w, one) for w, one in zip(weights, candidates, strict=True) if w]

        def predicted(block: Floats) -> Floats:
            total = np.zeros(len(block))
            for weight, one in used:
                count = len(one.models)
                for k, model in enumerate(one.models):
                    if rows is not None:
                        total += weight * model(block) / count
                    elif k < len(block):
                        total[k::count] += weight * model(block[k::count])
            return total

        wanted = self.U if rows is None else rows
        blocks = [wanted[at : at + _BLOCK_ROWS] for at in range(0, len(wanted), _BLOCK_ROWS)]
        # A user's model may not be safe in threads.
        threads = self.estimator is None and self.execution.workers != 1
        work = [partial(predicted, block) for block in blocks]
        others = np.concatenate(self._run("Rows", work, threads=threads))
        self._check_finite(others)
        return Predictions(held_out @ weights, others)

    def _fits(self, y: Floats) -> list[Callable[[], Candidate]]:
        rng = stream(self.execution.seed, _STREAM)
        folds = dealt_folds(y, rng, FOLDS, classes=False)
        seed = sklearn_seed(rng)
        if self.estimator is None:
            return default_candidates(Features(self.X, self.U), self.X, y, folds, seed)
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
    data: Data, estimator: Estimator | None, seed: int, workers: int | None, progress: bool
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
    return Predictor(X, U, list(data.X.columns), estimator, execution)
