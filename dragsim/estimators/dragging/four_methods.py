"""Base, bagging, DR-SSL and dragging, run on one learner that is tuned once."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dragsim.arrays import Floats, Targets
from dragsim.estimators.dragging.estimators import DraggingClassifier, DraggingRegressor
from dragsim.estimators.dragging.learners import Learner, is_built_in
from dragsim.estimators.models.protocols import Estimator
from dragsim.estimators.models.splits import dealt_folds
from dragsim.estimators.models.weighting import fit_weighted, takes_weights
from dragsim.estimators.models.wrapping import seeded
from dragsim.estimators.ratios.choice import RatioChoice, fitted_ratio
from dragsim.runtime.seeds import sklearn_seed
from dragsim.traits import TRAITS

MAX_BAGS = 10_000
TUNING_FOLDS = 5


def row_losses(predictions: Targets, y: Targets, *, classes: bool) -> Floats:
    """Return each row's 0/1 loss or squared error."""
    predictions = np.ravel(predictions)
    return np.asarray(predictions != y if classes else (predictions - y) ** 2, dtype=np.float64)


def _fitted(estimator: Estimator, X: Floats, y: Targets, weights: Floats | None = None) -> Any:
    """Return a fitted copy; or a constant, for a classifier that would see a single class."""
    present = y if weights is None else y[weights > 0]
    if is_classifier(estimator) and (present == present[0]).all():
        return DummyClassifier().fit(X[: len(present)], present)
    model = clone(estimator)
    if weights is None:
        model.fit(X, y)
    else:
        fit_weighted(model, X, y, weights)
    return model


def tuned(
    learner: Learner, X: Floats, y: Targets, rng: np.random.Generator, *, classes: bool
) -> Estimator:
    """Return the unfitted estimator with the least cross-validated loss."""
    estimator = seeded(learner.estimator(classes=classes), sklearn_seed(rng))
    folds = dealt_folds(y, rng, TUNING_FOLDS, classes=classes)

    def loss(candidate: Estimator) -> float:
        total = 0.0
        for train, test in folds:
            predictions = _fitted(candidate, X[train], y[train]).predict(X[test])
            total += row_losses(predictions, y[test], classes=classes).sum()
        return total

    candidates: list[Estimator] = [
        clone(estimator).set_params(**dict(zip(learner.grid, values, strict=True)))
        for values in itertools.product(*learner.grid.values())
    ]
    return min(candidates, key=loss) if len(candidates) > 1 else candidates[0]


@dataclass
class _Known:
    """A ratio whose weights have been estimated already."""

    weights_: Floats

    def fit(self, X: Any, y: Any, X_unlabeled: Any) -> None:
        pass


@dataclass(frozen=True)
class Comparison:
    """The checked settings under which the four methods are compared."""

    learner: Learner
    ratio: RatioChoice
    bags: int
    classes: bool

    def weights(self, X: Floats, y: Targets, U: Floats) -> Floats:
        """Return the labelled rows' weights."""
        _, weights = fitted_ratio(self.ratio, X, y, U, classes=self.classes)
        return weights

    def predictions(
        self, X: Floats, y: Targets, weights: Floats, X_test: Floats, rng: np.random.Generator
    ) -> dict[str, Targets]:
        """Return each method's predictions. Bagging and dragging share their random numbers."""
        scaler = StandardScaler().fit(X)
        X = scaler.transform(X)
        X_test = scaler.transform(X_test)
        # Checks take a third of the time of such small fits, and the built-in learners need none.
        trusted = is_built_in(self.learner)
        with sklearn.config_context(assume_finite=trusted, skip_parameter_validation=trusted):
            estimator = tuned(self.learner, X, y, rng, classes=self.classes)
            ensemble = self._ensemble(estimator, weights, sklearn_seed(rng))
            found = {"base": _fitted(estimator, X, y).predict(X_test)}
            found["bagging"] = ensemble.fit(X, y).predict(X_test)
            if self.learner.dr_ssl and takes_weights(estimator):
                found["dr-ssl"] = _fitted(estimator, X, y, weights).predict(X_test)
            # Any unlabelled rows switch the known weights on.
            found["dragging"] = ensemble.fit(X, y, X_unlabeled=X).predict(X_test)
        return found

    def model(self, method: str, X: Floats, y: Targets, U: Floats, rng: np.random.Generator) -> Any:
        """Return one method, fitted as in `predictions`, as a pipeline that takes raw rows."""
        scaler = StandardScaler().fit(X)
        weights = self.weights(X, y, U) if TRAITS[method].weighted else np.ones(len(X))
        X = scaler.transform(X)
        estimator = tuned(self.learner, X, y, rng, classes=self.classes)
        if method in ("base", "dr-ssl"):
            fitted = _fitted(estimator, X, y, weights if method == "dr-ssl" else None)
        else:
            fitted = self._ensemble(estimator, weights, sklearn_seed(rng)).fit(X, y, X_unlabeled=X)
        return make_pipeline(scaler, fitted)

    def _ensemble(self, estimator: Estimator, weights: Floats, seed: int) -> Estimator:
        ratio = _Known(weights)
        if self.classes:
            return DraggingClassifier(
                estimator, ratio=ratio, n_estimators=self.bags, voting="hard", random_state=seed
            )
        return DraggingRegressor(estimator, ratio=ratio, n_estimators=self.bags, random_state=seed)

    def mean_losses(self, predictions: dict[str, Targets], y: Targets) -> dict[str, float]:
        """Return each method's error rate or mean squared error."""
        return {
            method: float(row_losses(predicted, y, classes=self.classes).mean())
            for method, predicted in predictions.items()
        }
