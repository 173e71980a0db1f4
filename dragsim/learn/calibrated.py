"""Weights calibrated on the working model's predicted score. They are not in the paper."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, optimize
from sklearn.base import is_classifier
from sklearn.model_selection import KFold

from dragsim.learn import departure, samples
from dragsim.learn.encoding import Encoder, dense
from dragsim.learn.gaussian import inverse_root
from dragsim.learn.members import draw_seeds, seeded
from dragsim.learn.ratio import Ratio
from dragsim.learn.samples import Rows
from dragsim.learn.working import SPARE_ROWS, WorkingModel, independent_columns, responses
from dragsim.runtime import checks
from dragsim.runtime.checks import Floats

TASKS = ("auto", "regression", "classification")
MAX_BASIS = 2000


class CalibratedRatio(Ratio):
    """Choose weights that cancel the sampling error of a misspecified linear or logistic model.

    By eq. 7, the ideal basis for the weights is ū(x) = (1, x)·d(x), where d is E[y|x] minus the
    working model's best fit. So this estimator

    1. cross-fits a flexible model m̂ of E[y|x], and from it d̂;
    2. takes the t statistic of the working model's residuals on d̂, and the shrinkage
       s = 1 − (3/t)⁴, which is 0, for uniform weights, unless t exceeds 3;
    3. finds the weights ≥ 0 nearest to 1 that move the labelled mean of (1, x)·d̂ the share s of
       the way to its mean over all rows, with a small ridge that grows with the noise.

    It assumes that both samples come from one distribution. To correct a shift, use `KuLSIF`.

    Parameters
    ----------
    estimator : estimator, optional
        Any regressor, or classifier with probabilities, as m̂. It receives the encoded,
        standardised columns. By default, an average of kernel ridge regressions on the working
        model's residuals, cross-fitted by leaving one row out.
    task : {"auto", "regression", "classification"}
        The working model is linear, or logistic (one for each class, if there are more than two).
        "auto" follows the estimator that uses the weights; alone, it takes text or two values
        as classes.
    folds : int
        The folds for cross-fitting `estimator`.
    random_state : int, RandomState or Generator, optional
        For those folds and for `estimator`. The default m̂ draws nothing.

    Attributes
    ----------
    weights_ : ndarray of shape (n,)
        At least 0, with mean 1.
    effective_sample_size_ : float
        (Σw)²/Σw².
    shrinkage_ : float
        s, the largest over the classes. 0 means uniform weights.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import CalibratedRatio
    >>> rng = np.random.default_rng(0)
    >>> X, U = rng.normal(size=(100, 2)), rng.normal(size=(1000, 2))
    >>> straight = X[:, 0] + rng.normal(0, 0.2, 100)
    >>> CalibratedRatio().fit(X, straight, X_unlabeled=U).shrinkage_
    0.0
    >>> round(CalibratedRatio().fit(X, straight + X[:, 1] ** 2, X_unlabeled=U).shrinkage_, 2)
    1.0
    """

    def __init__(
        self, estimator: Any = None, *, task: str = "auto", folds: int = 5, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.task = task
        self.folds = folds
        self.random_state = random_state

    def _check_parameters(self, y: Any) -> None:
        checks.choice("task", self.task, TASKS)
        if checks.integer("folds", self.folds, at_least=2) != 5 and self.estimator is None:
            raise ValueError("folds has no effect without an estimator: the default leaves one out")
        if y is None:
            raise ValueError("CalibratedRatio requires y to be passed, but the target y is None")
        self.shrinkage_ = 0.0

    def _fit(self, X: Rows, y: Any, U: Rows) -> Floats:
        classes = self.task == "classification" or (self.task == "auto" and _looks_like_classes(y))
        y = samples.targets(y, X.shape[0], classes=classes)
        if not classes and self.estimator is not None and is_classifier(self.estimator):
            raise ValueError("estimator is a classifier, but the task is regression")
        X, U = Encoder().fit_transform(X, U)
        n, outcomes = X.shape[0], responses(y, classes=classes)
        columns = independent_columns(dense(X)) if X.shape[1] * len(outcomes) < MAX_BASIS else None
        if columns is None or n < len(columns) + 1 + SPARE_ROWS:
            warnings.warn(
                f"the weights are uniform: calibration needs {SPARE_ROWS} more labelled rows than "
                f"coefficients, and fewer than {MAX_BASIS:,} coefficients",
                checks.DragsimWarning,
                stacklevel=3,
            )
            return np.ones(n)
        X, U = dense(X), dense(U)
        bases, ridges = [], []
        for outcome in outcomes:
            model = WorkingModel.fit(X, outcome, columns, logistic=classes)
            if model.is_perfect(X, outcome):
                continue
            d = self._departure(model, X, outcome, U)
            shrinkage, unexplained = departure.evidence(d, outcome - model.mean(X))
            if shrinkage:
                design = model.design(X)
                basis = design @ inverse_root(design.T @ design / n) * d[:, None]
                basis /= np.sqrt(np.mean(basis**2))
                bases.append(basis - (1 - shrinkage) * basis.mean(axis=0))
                ridges += [1e-3 + 0.1 * unexplained] * basis.shape[1]
                self.shrinkage_ = max(self.shrinkage_, shrinkage)
        return calibrate(np.hstack(bases), np.array(ridges)) if bases else np.ones(n)

    def _departure(self, model: WorkingModel, X: Floats, y: Floats, U: Floats) -> Floats:
        if self.estimator is None:
            return departure.cross_fit_kernels(model, X, y, U).held_out
        (seed,) = draw_seeds(self.random_state, 1)
        folds = KFold(min(int(self.folds), len(X)), shuffle=True, random_state=seed)
        return departure.cross_fit_model(model, X, y, U, seeded(self.estimator, seed), folds)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _looks_like_classes(y: Any) -> bool:
    values = pd.Series(np.ravel(y)).infer_objects()
    return values.dtype.kind not in "fiu" or (
        values.nunique() == 2 and bool((values % 1 == 0).all())
    )


def calibrate(basis: Floats, ridge: Floats) -> Floats:
    """Return the w ≥ 0 that minimises mean((w − 1)²) + Σₖ mean(w·basisₖ)²/ridgeₖ.

    It is max(1 + basis·θ, 0), where θ minimises a smooth, convex dual.
    """
    n = len(basis)
    root = linalg.cholesky(basis.T @ basis / n + np.diag(ridge))
    unmix = linalg.solve_triangular(root, np.eye(len(root)))  # makes the dual nearly round

    def dual(point: Floats) -> tuple[float, Floats]:
        theta = unmix @ point
        w = np.maximum(1 + basis @ theta, 0)
        return (w @ w / n + ridge @ theta**2) / 2, (w @ basis / n + ridge * theta) @ unmix

    limits = {"ftol": 0, "gtol": 1e-10}
    point = optimize.minimize(
        dual, np.zeros(len(root)), jac=True, method="L-BFGS-B", options=limits
    ).x
    return np.asarray(np.maximum(1 + basis @ (unmix @ point), 0))
