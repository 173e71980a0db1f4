"""Cross-fit d(x) = E[y|x] − the working model's best fit, so that ū = (1, x)·d(x) in eq. 7.

The best fit is taken over all n + N rows. Each cross-fitted d therefore has a pooled mean score
of exactly 0, and a labelled row's value never depends on that row's own target.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold

from dragsim.arrays import Floats
from dragsim.estimators.models import kernels
from dragsim.estimators.models.protocols import Estimator
from dragsim.estimators.models.ridge import Ridge, leave_one_out_ridge
from dragsim.estimators.models.working import WorkingModel

Features = Callable[[Floats], Floats]

GATE = 3.0  # the t statistic below which the labels show nothing to gain
_LANDMARKS = 300
_BANDWIDTHS = (0.35, 1.0, 3.0)  # times the median distance
_KNOTS = np.linspace(0.05, 0.95, 6)
_MAX_ADDITIVE_COLUMNS = 100
_LEAST_SHARE = 0.05  # of the best candidate's; a worse one is left out of the average


class Pool:
    """All n + N rows, and the working model's first-order refit on them."""

    def __init__(self, model: WorkingModel, X: Floats, U: Floats) -> None:
        self._model = model
        self._samples = (X, U)
        self._hessian = self._score(model.tangent)

    def _score(self, f: Features) -> Floats:
        """Return Σ (1, x)·f(x) over all rows."""
        total = np.zeros(())
        for rows in self._samples:
            for block in kernels.blocks(len(rows), _LANDMARKS):
                total = total + self._model.design(rows[block]).T @ f(rows[block])
        return total

    def beyond_model(self, f: Features, rows: Floats) -> Floats:
        """Return f̃ = f − μ′·(1, x)ᵀa: what the working model cannot fit of f, or of its columns.

        The change of coefficients a = H⁻¹·Σ (1, x)·f(x) makes Σ (1, x)·f̃(x) vanish over all rows.
        """
        change = np.linalg.lstsq(self._hessian, self._score(f))[0]
        return np.asarray(f(rows) - self._model.tangent(rows) @ change)


def _gap(flexible: Estimator, model: WorkingModel, rows: Floats) -> Floats:
    """Return m̂ − μ."""
    if is_classifier(flexible):
        return np.asarray(flexible.predict_proba(rows)[:, 1] - model.mean(rows))
    return np.asarray(np.ravel(flexible.predict(rows)) - model.mean(rows))


def cross_fit_model(
    model: WorkingModel, X: Floats, y: Floats, U: Floats, estimator: Estimator, folds: KFold
) -> Floats:
    """Return d̂ at the labelled rows, with a scikit-learn model as m̂."""
    pool = Pool(model, X, U)
    departure = np.zeros(len(X))
    for train, test in folds.split(X):
        if np.ptp(y[train]) == 0:
            continue
        gap = functools.partial(_gap, clone(estimator).fit(X[train], y[train]), model)
        departure[test] = pool.beyond_model(gap, X[test])
    return departure


@dataclass(frozen=True)
class KernelFit:
    """A ridge regression of the working model's residuals on features(x)·whitening."""

    features: Features
    whitening: Floats
    ridge: Ridge


def kernel_fits(
    model: WorkingModel, X: Floats, y: Floats, U: Floats
) -> list[tuple[float, KernelFit]]:
    """Fit Gaussian kernels of three widths and an additive model. Return each with its share."""
    residuals = y - model.mean(X)
    free = np.linalg.qr(model.tangent(X))[0]  # what the working model can fit has no penalty
    fits = []
    for unscaled, whitening in _feature_maps(X, U):
        features = functools.partial(_scaled_features, model, unscaled)
        ridge = leave_one_out_ridge(features(X) @ whitening, residuals, free)
        fits.append(KernelFit(features, whitening, ridge))
    shares = _likelihood_shares(np.array([fit.ridge.loss for fit in fits]), len(X))
    return [(share, fit) for share, fit in zip(shares, fits, strict=True) if share]


def cross_fit_kernels(model: WorkingModel, X: Floats, y: Floats, U: Floats) -> Floats:
    """Return d̂(xᵢ) = Σₖ shareₖ·φ̃ₖ(xᵢ)ᵀθ̂ₖ at the labelled rows.

    φ̃ₖ is the part of a fit's features that the working model cannot fit, and θ̂ₖ is fitted without
    row i, in closed form.
    """
    pool = Pool(model, X, U)
    departure = np.zeros(len(X))
    for share, fit in kernel_fits(model, X, y, U):
        beyond_model = pool.beyond_model(fit.features, X) @ fit.whitening
        departure += share * fit.ridge.held_out(beyond_model)
    return departure


def _likelihood_shares(losses: Floats, n: int) -> Floats:
    """Return shares ∝ √likelihood = loss^(−n/4), from the mean squared leave-one-out errors."""
    shares = (losses.min() / losses) ** (n / 4)
    shares[shares < _LEAST_SHARE] = 0
    return np.asarray(shares / shares.sum())


def _scaled_features(model: WorkingModel, unscaled: Features, rows: Floats) -> Floats:
    """Return features times √μ′, because a probability near 0 or 1 has little room to be wrong."""
    return unscaled(rows) * np.sqrt(model.slope(rows))[:, None]


def _feature_maps(X: Floats, U: Floats) -> Iterator[tuple[Features, Floats]]:
    """Yield feature maps, each with the matrix that makes a ridge penalty its kernel's norm."""
    centres = kernels.spaced(X, _LANDMARKS)
    median = kernels.median_distance(X, U)
    for factor in _BANDWIDTHS:
        yield kernels.at_landmarks(centres, factor * median)

    columns = [j for j in range(X.shape[1]) if np.unique(X[:, j]).size > 2]
    if not 0 < len(columns) <= _MAX_ADDITIVE_COLUMNS:
        return
    pooled = kernels.stacked(X, kernels.spaced(U, 1000))
    knots = np.quantile(pooled[:, columns], _KNOTS, axis=0)

    def additive(rows: Floats) -> Floats:
        """Return each column's bumps at the knots, and its square up to 5 standard deviations."""
        bumps = kernels.bumps(rows[:, columns], knots, 1.0)
        squares = np.minimum(rows[:, None, columns] ** 2, 25)
        return np.concatenate([bumps, squares], axis=1).reshape(len(rows), -1)

    yield additive, np.eye((len(_KNOTS) + 1) * len(columns))


@dataclass(frozen=True)
class Evidence:
    """How far to trust d̂, from 0 to 1, and the share of the squared residuals that it leaves."""

    shrinkage: float
    unexplained: float


def evidence(departure: Floats, residuals: Floats) -> Evidence:
    """Regress the residuals e on d̂. The shrinkage is 1 − (3/t)⁴ if the slope's t exceeds 3."""
    size = departure @ departure
    product = departure @ residuals
    if size <= 0 or product <= 0:
        return Evidence(shrinkage=0.0, unexplained=1.0)
    left = (residuals - product / size * departure) ** 2
    # Var Σ d̂·e, by the larger of the classical and the sandwich formula.
    classical = size * left.mean()
    sandwich = departure**2 @ left
    t = float(product / np.sqrt(max(classical, sandwich, 1e-12 * product**2)))
    return Evidence(
        shrinkage=1 - (GATE / max(t, GATE)) ** 4,
        unexplained=float(left.sum() / (residuals @ residuals)),
    )
