"""Weights calibrated on the working model's predicted score. They are not in the paper."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, optimize
from sklearn.base import is_classifier
from sklearn.model_selection import KFold
from sklearn.utils import Tags

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.data.frames import Rows, dense
from dragsim.estimators.models import crossfit, glm, inputs
from dragsim.estimators.models.kernels import inverse_root
from dragsim.estimators.models.protocols import Estimator, RandomState
from dragsim.estimators.models.scaling import Standardiser
from dragsim.estimators.models.working import WorkingModel
from dragsim.estimators.models.wrapping import draw_seeds, seeded
from dragsim.estimators.ratios.base import MAX_BASIS, Ratio
from dragsim.runtime import checks
from dragsim.runtime.errors import DragsimWarning, InputValueError

_FOLDS = 5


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

    References
    ----------
    Kawakita, M. and Kanamori, T. (2013). Semi-supervised learning with density-ratio estimation.
    Machine Learning 91, 189-209.

    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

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
        self,
        estimator: Estimator | None = None,
        *,
        task: str = defaults.TASK,
        folds: int = _FOLDS,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.task = task
        self.folds = folds
        self.random_state = random_state

    def _check_parameters(self, y: ArrayLike | None) -> None:
        checks.choice("task", self.task, ("auto", *inputs.TASKS))
        folds = checks.integer("folds", self.folds, at_least=2)
        if folds != _FOLDS and self.estimator is None:
            message = "folds has no effect without an estimator: the default leaves one out"
            raise InputValueError("folds", message)
        if y is None:
            message = "CalibratedRatio requires y to be passed, but the target y is None"
            raise InputValueError("y", message)
        self.shrinkage_ = 0.0

    def _fit(self, X: Rows, y: ArrayLike | None, U: Rows) -> Floats:
        n = X.shape[0]
        classes = self.task == "classification" or (self.task == "auto" and _looks_like_classes(y))
        outcomes = glm.responses(inputs.targets(y, n, classes=classes), classes=classes)
        if not classes and self.estimator is not None and is_classifier(self.estimator):
            message = "estimator is a classifier, but the task is regression"
            raise InputValueError("estimator", message)

        X, U = Standardiser().fit_transform(X, U)
        if X.shape[1] * len(outcomes) >= MAX_BASIS:
            return _uniform_weights(n)
        X = dense(X)
        columns = glm.independent_columns(X)
        if n < len(columns) + 1 + glm.SPARE_ROWS:
            return _uniform_weights(n)
        U = dense(U)

        bases = []
        ridges = []
        for outcome in outcomes:
            model = WorkingModel.fit(glm.family_of(classes=classes), X, outcome, columns)
            if model.is_perfect(X, outcome):
                continue
            d = self._departure(model, X, outcome, U)  # step 1
            evidence = crossfit.evidence(d, outcome - model.mean(X))  # step 2
            if evidence.shrinkage:
                bases.append(_basis(model.design(X), d, evidence.shrinkage))
                ridges.append(np.full(bases[-1].shape[1], 1e-3 + 0.1 * evidence.unexplained))
                self.shrinkage_ = max(self.shrinkage_, evidence.shrinkage)
        if not bases:
            return np.ones(n)
        return calibrate(np.hstack(bases), np.concatenate(ridges))  # step 3

    def _departure(self, model: WorkingModel, X: Floats, y: Floats, U: Floats) -> Floats:
        """Return the cross-fitted d̂ at the labelled rows."""
        if self.estimator is None:
            return crossfit.cross_fit_kernels(model, X, y, U)
        (seed,) = draw_seeds(self.random_state, 1)
        folds = KFold(min(int(self.folds), len(X)), shuffle=True, random_state=seed)
        return crossfit.cross_fit_model(model, X, y, U, seeded(self.estimator, seed), folds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _looks_like_classes(y: ArrayLike | None) -> bool:
    values = pd.Series(np.ravel(np.asarray(y))).infer_objects()
    if values.dtype.kind not in "fiu":
        return True
    return values.nunique() == 2 and bool((values % 1 == 0).all())


def _uniform_weights(n: int) -> Floats:
    warnings.warn(
        f"the weights are uniform: calibration needs {glm.SPARE_ROWS} more labelled rows than "
        f"coefficients, and fewer than {MAX_BASIS:,} coefficients",
        DragsimWarning,
        stacklevel=4,
    )
    return np.ones(n)


def _basis(design: Floats, d: Floats, shrinkage: float) -> Floats:
    """Return the functions whose weighted means should be 0: ū = (1, x)·d̂, whitened and moved.

    The pooled mean of ū is 0. Taking the share 1 − s of its labelled mean off asks the weights to
    go only the share s of the way there.
    """
    whitened = design @ inverse_root(design.T @ design / len(design))
    u_bar = whitened * d[:, None]
    u_bar /= np.sqrt(np.mean(u_bar**2))
    return np.asarray(u_bar - (1 - shrinkage) * u_bar.mean(axis=0))


def calibrate(basis: Floats, ridge: Floats) -> Floats:
    """Return the w ≥ 0 that minimises mean((w − 1)²) + Σₖ mean(w·basisₖ)²/ridgeₖ.

    It is max(1 + basis·θ, 0), where θ minimises a smooth, convex dual.
    """
    n = len(basis)
    # With θ = unmix·point, the dual's Hessian is near the identity.
    root = linalg.cholesky(basis.T @ basis / n + np.diag(ridge))
    unmix = linalg.solve_triangular(root, np.eye(len(root)))

    def weights(theta: Floats) -> Floats:
        return np.maximum(1 + basis @ theta, 0)

    def dual(point: Floats) -> tuple[float, Floats]:
        """Return (mean(w²) + Σₖ ridgeₖ·θₖ²)/2, and its gradient."""
        theta = unmix @ point
        w = weights(theta)
        value = (w @ w / n + ridge @ theta**2) / 2
        gradient = w @ basis / n + ridge * theta
        return value, gradient @ unmix

    limits = {"ftol": 0, "gtol": 1e-10}
    best = optimize.minimize(dual, np.zeros(len(root)), jac=True, method="L-BFGS-B", options=limits)
    return weights(unmix @ best.x)
