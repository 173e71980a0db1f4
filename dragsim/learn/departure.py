"""Cross-fit d(x) = E[y|x] − the working model's best fit, so that ū = (1, x)·d(x) in eq. 7.

The best fit is taken over all n + N rows. Each cross-fitted d therefore has a pooled mean score
of exactly 0, and a labelled row's value never depends on that row's own target.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold

from dragsim.learn import gaussian
from dragsim.learn.working import WorkingModel
from dragsim.runtime.checks import Floats

Features = Callable[[Floats], Floats]

GATE = 3.0  # the t statistic below which the labels show nothing to gain
_LANDMARKS = 300
_BANDWIDTHS = (0.35, 1.0, 3.0)  # times the median distance
_PENALTIES = np.geomspace(1e-5, 30, 27)  # times the largest eigenvalue
_KNOTS = np.linspace(0.05, 0.95, 6)
_MAX_ADDITIVE_COLUMNS = 100


class _Pool:
    """All n + N rows, and the working model's first-order refit on them."""

    def __init__(self, model: WorkingModel, X: Floats, U: Floats) -> None:
        self.model, self.X, self.U = model, X, U
        self.hessian = self._score(model.tangent)

    def _score(self, f: Features) -> Floats:
        parts = (
            rows[p] for rows in (self.X, self.U) for p in gaussian.blocks(len(rows), _LANDMARKS)
        )
        return np.asarray(sum(self.model.design(part).T @ f(part) for part in parts))

    def absorbed(self, f: Features) -> Floats:
        """Return the change of coefficients that would fit f, or each column of f, best."""
        return np.asarray(np.linalg.lstsq(self.hessian, self._score(f))[0])


def cross_fit_model(
    model: WorkingModel, X: Floats, y: Floats, U: Floats, estimator: Any, folds: KFold
) -> Floats:
    """Return d at the labelled rows, with a scikit-learn model as m̂."""
    pool, departure = _Pool(model, X, U), np.zeros(len(X))
    for train, test in folds.split(X):
        if np.ptp(y[train]) == 0:
            continue
        flexible = clone(estimator).fit(X[train], y[train])

        def gap(rows: Floats, flexible: Any = flexible) -> Floats:
            if is_classifier(flexible):
                return np.asarray(flexible.predict_proba(rows)[:, 1] - model.mean(rows))
            return np.asarray(np.ravel(flexible.predict(rows)) - model.mean(rows))

        departure[test] = gap(X[test]) - model.tangent(X[test]) @ pool.absorbed(gap)
    return departure


@dataclass(frozen=True)
class _Ridge:
    """A ridge regression of the residuals on features(x)·`map`, beside the unpenalised model."""

    features: Features
    map: Floats
    loss: float  # mean squared leave-one-out error
    coef: Floats
    shifts: Floats  # row i: what leaving row i out takes from coef


@dataclass(frozen=True)
class Departure:
    """d̂: cross-fitted at the labelled rows, and a function elsewhere."""

    held_out: Floats
    model: WorkingModel
    parts: list[tuple[Features, Floats, Floats]]  # features, their coefficients, the absorbed part

    def __call__(self, rows: Floats) -> Floats:
        """Return d̂ at rows that it was not fitted on."""
        tangent = self.model.tangent(rows)
        return np.asarray(sum(f(rows) @ coef - tangent @ refit for f, coef, refit in self.parts))


def cross_fit_kernels(model: WorkingModel, X: Floats, y: Floats, U: Floats) -> Departure:
    """Estimate d by kernel ridge regressions, with closed-form leave-one-out.

    The candidates are Gaussian kernels of three widths and an additive model. They are averaged
    by the square root of their leave-one-out likelihood.
    """
    pool, residuals = _Pool(model, X, U), y - model.mean(X)
    basis = np.linalg.qr(model.tangent(X))[0]
    fits = []
    for plain, transform in _candidates(X, U):

        def features(rows: Floats, plain: Features = plain) -> Floats:
            """A probability near 0 or 1 has little room to be wrong."""
            return plain(rows) * np.sqrt(model.slope(rows))[:, None]

        fits.append(_ridge(features, transform, features(X) @ transform, residuals, basis))
    losses = np.array([fit.loss for fit in fits])
    shares = (losses.min() / losses) ** (len(X) / 4)
    shares[shares < 0.05] = 0
    held_out, parts = np.zeros(len(X)), []
    for share, fit in zip(shares / shares.sum(), fits, strict=True):
        if share:
            absorbed, coef = pool.absorbed(fit.features), share * fit.map @ fit.coef
            unfitted = (fit.features(X) - model.tangent(X) @ absorbed) @ fit.map
            held_out += share * (unfitted @ fit.coef - np.einsum("ij,ij->i", unfitted, fit.shifts))
            parts.append((fit.features, coef, absorbed @ coef))
    return Departure(held_out, model, parts)


def _candidates(X: Floats, U: Floats) -> Iterator[tuple[Features, Floats]]:
    """Yield feature maps, each with the matrix that makes a ridge penalty its kernel's norm."""
    centres, median = gaussian.spaced(X, _LANDMARKS), gaussian.median_distance(X, U)
    for factor in _BANDWIDTHS:

        def radial(rows: Floats, bandwidth: float = factor * median) -> Floats:
            return gaussian.kernel(rows, centres, bandwidth)

        yield radial, gaussian.inverse_root(radial(centres))

    columns = [j for j in range(X.shape[1]) if np.unique(X[:, j]).size > 2]
    if 0 < len(columns) <= _MAX_ADDITIVE_COLUMNS:
        knots = np.quantile(
            gaussian.stacked(X, gaussian.spaced(U, 1000))[:, columns], _KNOTS, axis=0
        )

        def additive(rows: Floats) -> Floats:
            values = rows[:, None, columns]
            bumps = np.exp(-0.5 * (values - knots) ** 2)
            return np.concatenate([bumps, np.minimum(values**2, 25)], axis=1).reshape(len(rows), -1)

        yield additive, np.eye((len(_KNOTS) + 1) * len(columns))


def _ridge(
    features: Features, transform: Floats, Z: Floats, residuals: Floats, basis: Floats
) -> _Ridge:
    """Choose the penalty by leave-one-out error, given the features Z at the labelled rows."""
    Z -= basis @ (basis.T @ Z)
    residuals = residuals - basis @ (basis.T @ residuals)
    values, vectors = np.linalg.eigh(Z.T @ Z)
    Z = Z @ vectors
    inverse = 1 / (np.maximum(values, 0)[:, None] + _PENALTIES * (values[-1] + 1e-12))
    coefs = inverse * (residuals @ Z)[:, None]
    room = 1 - np.sum(basis**2, axis=1)[:, None] - Z**2 @ inverse
    # A row that has a coefficient to itself is fitted exactly, and tells nothing.
    errors = np.where(room > 1e-7, residuals[:, None] - Z @ coefs, 0) / np.maximum(room, 1e-7)
    losses = np.mean(errors**2, axis=0)
    best = int(np.argmin(losses))
    Z *= inverse[:, best] * errors[:, best, None]
    return _Ridge(features, transform @ vectors, float(losses[best]) + 1e-300, coefs[:, best], Z)


def evidence(departure: Floats, residuals: Floats) -> tuple[float, float]:
    """Return how far to trust d̂, from 0 to 1, and the share of the residuals that it leaves.

    The trust is 1 − (3/t)⁴ above t = 3, where t is the statistic of the residuals' slope on d̂,
    with the larger of the classical and the sandwich standard error.
    """
    size, product = departure @ departure, departure @ residuals
    if size <= 0 or product <= 0:
        return 0.0, 1.0
    left = (residuals - product / size * departure) ** 2
    variance = max(size * left.mean(), departure**2 @ left, 1e-12 * product**2)
    t = float(product / np.sqrt(variance))
    return 1 - (GATE / max(t, GATE)) ** 4, float(left.sum() / (residuals @ residuals))
