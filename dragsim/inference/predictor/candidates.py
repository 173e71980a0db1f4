"""The models that the default predictor blends, and cross-fitting for a user's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from dragsim.arrays import Floats
from dragsim.estimators.models.protocols import Estimator
from dragsim.estimators.models.ridge import leave_fold_out_ridge, leave_one_out_ridge
from dragsim.estimators.models.splits import Split
from dragsim.inference.predictor.features import Features

_LEAST_FOR_TREES = 500  # labelled rows; with fewer, trees add nothing to the blend but time

Function = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Candidate:
    """Held-out predictions of the labelled rows, and the fitted model, or each fold's."""

    held_out: Floats
    models: Sequence[Function]


def ridge(view: Function, X: Floats, y: Floats, folds: Sequence[Split] | None = None) -> Candidate:
    """Fit ridge regression on a view of the columns. Leave out each fold, or else each row."""
    n = len(y)
    Z = view(X)
    centre = Z.mean(axis=0)
    Z = Z - centre
    # With more columns than rows, the same fit is quicker in the space that the rows span.
    span = np.linalg.qr(Z.T)[0] if Z.shape[1] > 2 * n else None
    if span is not None:
        Z = Z @ span

    def model(slopes: Floats, intercept: float) -> Function:
        coef = slopes if span is None else span @ slopes
        return lambda rows: intercept + (view(rows) - centre) @ coef

    if folds is not None:
        fits = leave_fold_out_ridge(Z, y, [test for _, test in folds])
        held_out = np.empty(n)
        for one, (_, test) in zip(fits, folds, strict=True):
            held_out[test] = Z[test] @ one[:-1] + one[-1]
        return Candidate(held_out, [model(one[:-1], one[-1]) for one in fits])

    fit = leave_one_out_ridge(Z.copy(), y, np.full((n, 1), n**-0.5))
    # Row i's held-out error is E = y − (ȳ − E/n) − its value by the held-out slopes.
    errors = (y - y.mean() - fit.held_out(Z)) / (1 - 1 / n)
    return Candidate(y - errors, [model(fit.rotation @ fit.coef, y.mean())])


def log_ridge(view: Function, X: Floats, y: Floats, folds: Sequence[Split] | None) -> Candidate:
    """Fit `ridge` to log y, for targets whose causes multiply."""
    logs = np.log(y)
    fit = ridge(view, X, logs, folds)

    def undone(predicted: Floats) -> Floats:
        return np.asarray(np.exp(np.clip(predicted, logs.min() - 1, logs.max() + 1)))

    factor = y.mean() / undone(fit.held_out).mean()  # exp E[log y] is below E[y]

    def of_y(model: Function) -> Function:
        return lambda rows: factor * undone(model(rows))

    return Candidate(factor * undone(fit.held_out), list(map(of_y, fit.models)))


def cross_fitted(
    estimator: Estimator,
    X: Floats,
    y: Floats,
    folds: Sequence[Split],
    names: Sequence[str] | None = None,
) -> Candidate:
    """Fit a copy without each fold. With `names`, it gets its rows as a DataFrame."""

    def given(rows: Floats) -> Any:
        return rows if names is None else pd.DataFrame(rows, columns=list(names))

    def fitted(rows: Floats, targets: Floats) -> Function:
        if np.ptp(targets) == 0:
            return lambda new: np.full(len(new), targets[0])
        model = clone(estimator)
        model.fit(given(rows), targets.astype(int) if is_classifier(model) else targets)
        if is_classifier(model) and hasattr(model, "predict_proba"):
            return lambda new: np.asarray(model.predict_proba(given(new)))[:, 1]
        return lambda new: np.ravel(model.predict(given(new))).astype(float)

    models = [fitted(X[train], y[train]) for train, _ in folds]
    held_out = np.empty(len(y))
    for model, (_, test) in zip(models, folds, strict=True):
        held_out[test] = model(X[test])
    return Candidate(held_out, models)


def default_candidates(
    features: Features, X: Floats, y: Floats, folds: Sequence[Split], seed: int, *, clustered: bool
) -> list[Callable[[], Candidate]]:
    """Return a function that fits each of the default models."""
    narrow, middling, wide = (features.radial(width) for width in (0.5, 1.0, 2.5))

    def mixed(rows: Floats) -> Floats:
        return np.hstack([features.additive(rows) / np.sqrt(X.shape[1]), middling(rows)])

    views: list[Function] = [features.linear, features.additive, narrow, middling, wide, mixed]
    left_out = folds if clustered else None
    fits = [partial(ridge, view, X, y, left_out) for view in views]
    if y.min() > 0:
        fits += [partial(log_ridge, view, X, y, left_out) for view in (features.additive, mixed)]

    # Ridge would dilute one column of good outside predictions among many poor ones.
    best_column = make_pipeline(SelectKBest(f_regression, k=1), LinearRegression())
    fits.append(partial(cross_fitted, best_column, X, y, folds))
    if len(y) >= _LEAST_FOR_TREES:
        trees = HistGradientBoostingRegressor(
            max_leaf_nodes=min(31, len(y) // 100), early_stopping=False, random_state=seed
        )
        fits.append(partial(cross_fitted, trees, X, y, folds))
    return list(fits)
