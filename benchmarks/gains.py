"""Percent of a working model's excess risk ‖β̂ − β*‖² that each method removes.

The seed, and the cases marked as held out, were not used to choose any of
CalibratedRatio's constants.
"""

import warnings

import numpy as np
from joblib import Parallel, delayed
from ppi_py import ppi_logistic_pointestimate, ppi_ols_pointestimate
from scipy import special
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from timing import size

from dragsim.estimators.models import kernels
from dragsim.estimators.models.crossfit import Pool, cross_fit_kernels, kernel_fits
from dragsim.estimators.models.glm import family_of
from dragsim.estimators.models.scaling import Standardiser
from dragsim.estimators.models.working import WorkingModel
from dragsim.learn import CalibratedRatio, KuLSIF

SEED, TRIALS, UNLABELED = 2026, size(300, 2), size(1000, 100)


def quadratic(X):
    return X[:, 0] + X[:, 1] + 0.5 * np.sum(X**2, axis=1)


def linear(X):
    return X[:, 0] + X[:, 1]


# name: (d, n, E[y|x], noise sd or None for two classes)
CASES = {
    "quadratic d=2 n=100": (2, 100, quadratic, 0.2),
    "quadratic d=2 n=30": (2, 30, quadratic, 0.2),
    "quadratic d=10 n=100": (10, 100, quadratic, 0.2),
    "linear d=2 n=100": (2, 100, linear, 1),
    "logistic d=2 n=200": (2, 200, lambda X: special.expit(linear(X)), None),
    "misspecified logistic d=2 n=200": (
        2,
        200,
        lambda X: special.expit(3 * quadratic(X) - 2 * linear(X) - 3),
        None,
    ),
    "held out: product d=5 n=100": (5, 100, lambda X: X[:, 0] + X[:, 1] * X[:, 2], 0.5),
    "held out: kink d=5 n=100": (5, 100, lambda X: 2 * np.abs(linear(X)), 0.5),
    "held out: step d=3 n=100": (3, 100, lambda X: 2.0 * (X[:, 0] > 0.5) + X[:, 1], 0.3),
    "held out: exponential d=4 n=100": (4, 100, lambda X: np.exp(0.5 * linear(X)), 0.3),
    "held out: logistic product d=3 n=200": (
        3,
        200,
        lambda X: special.expit(X[:, 0] + 3 * X[:, 1] * X[:, 2]),
        None,
    ),
}


def coefficients(X, y, classes, weights=None):
    model = (
        LogisticRegression(C=np.inf, solver="newton-cholesky") if classes else LinearRegression()
    )
    model.fit(X, y, sample_weight=weights)
    return np.append(model.intercept_, model.coef_)


def simple_predictions(X, y, U):
    """The working model's least squares plus kernel ridge on its residuals, over five folds."""
    held, unlabeled = np.empty(len(X)), np.zeros(len(U))
    gamma = 0.5 / kernels.median_distance(X, U) ** 2
    for train, test in KFold(5).split(X):
        line = LinearRegression().fit(X[train], y[train])
        rest = KernelRidge(0.01, kernel="rbf", gamma=gamma).fit(
            X[train], y[train] - line.predict(X[train])
        )
        held[test] = line.predict(X[test]) + rest.predict(X[test])
        unlabeled += (line.predict(U) + rest.predict(U)) / 5
    return held, unlabeled


def our_predictions(X, y, U, classes):
    """CalibratedRatio's own m̂, at the labelled rows and at the unlabelled ones."""
    X, U = Standardiser().fit_transform(X, U)
    model = WorkingModel.fit(family_of(classes=classes), X, y, np.arange(X.shape[1]))
    pool, unlabeled = Pool(model, X, U), model.mean(U)
    for share, fit in kernel_fits(model, X, y, U):
        coef = fit.whitening @ fit.ridge.rotation @ fit.ridge.coef
        unlabeled += share * pool.beyond_model(fit.features, U) @ coef
    return model.mean(X) + cross_fit_kernels(model, X, y, U), unlabeled


def ppi(X, y, U, predictions, classes):
    X, U = (np.column_stack([np.ones(len(rows)), rows]) for rows in (X, U))
    if classes:
        held, unlabeled = (np.clip(values, 0, 1) for values in predictions)
        return ppi_logistic_pointestimate(X, y, held, U, unlabeled)
    return ppi_ols_pointestimate(X, y, predictions[0], U, predictions[1])


def run(index, name):
    warnings.simplefilter("ignore")
    (d, n, mean, noise), rng = CASES[name], np.random.default_rng([SEED, index])
    classes = noise is None

    def draw(rows):
        X = rng.standard_normal((rows, d))
        if classes:
            return X, (rng.random(rows) < mean(X)).astype(float)
        return X, mean(X) + noise * rng.standard_normal(rows)

    best, errors = coefficients(*draw(size(2_000_000, 1000)), classes), []
    for _ in range(TRIALS):
        (X, y), U = draw(n), draw(UNLABELED)[0]
        weights = [
            None,
            *(r.fit(X, y, X_unlabeled=U).weights_ for r in (KuLSIF(), CalibratedRatio())),
        ]
        fits = [coefficients(X, y, classes, w) for w in weights]
        for predictions in (simple_predictions(X, y, U), our_predictions(X, y, U, classes)):
            fits.append(ppi(X, y, U, predictions, classes))
        errors.append(np.sum((np.array(fits) - best) ** 2, axis=1))
    plain, *others = np.transpose(errors)
    cells = []
    for other in others:
        share = other.mean() / plain.mean()
        se = np.std(other - share * plain) / plain.mean() / np.sqrt(TRIALS)
        cells.append(f"{100 * (1 - share):.1f} ± {100 * se:.1f}")
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| case | KuLSIF | calibrated | PPI++, simple m̂ | PPI++, our m̂ |")
    cases = list(enumerate(CASES))[size(slice(None), slice(3, 5))]
    for row in Parallel(size(2, 1), return_as="generator")(delayed(run)(*case) for case in cases):
        print(row, flush=True)
