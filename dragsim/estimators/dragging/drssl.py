"""Semi-supervised learning with a density ratio (DR-SSL): the paper's eq. 6."""

from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metaestimators import available_if

from dragsim import defaults
from dragsim.data.frames import Rows
from dragsim.estimators.dragging.base import Weighted
from dragsim.estimators.dragging.linear import LinearRegression, LogisticRegression
from dragsim.estimators.models import inputs
from dragsim.estimators.models.protocols import Estimator
from dragsim.estimators.models.weighting import fit_weighted, takes_weights
from dragsim.estimators.ratios.choice import RatioChoice
from dragsim.runtime.assumptions import Assume
from dragsim.runtime.errors import InputTypeError


class _DensityRatio(Weighted):
    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        ratio: RatioChoice | None = defaults.PAPER_RATIO,
        assume: Assume = None,
    ) -> None:
        self.estimator = estimator
        self.ratio = ratio
        self.assume = assume

    def fit(
        self,
        X: Rows,
        y: ArrayLike,
        X_unlabeled: Rows | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Estimate the weights, and fit the learner with them.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The labelled rows.
        y : array of shape (n,)
            Their targets.
        X_unlabeled : array, DataFrame or sparse matrix of shape (N, d), optional
            Without it, this is the plain learner.
        sample_weight : array of shape (n,), optional
            Your own weights, which multiply the ratio.

        Returns
        -------
        self
        """
        X, y, U = inputs.fit_inputs(self, X, y, X_unlabeled)
        learner = clone(self._learner())
        weighted = U is not None or sample_weight is not None
        if weighted and not takes_weights(learner):
            raise InputTypeError(
                "estimator",
                f"estimator {learner!r} takes no sample_weight, which DR-SSL needs. "
                "DraggingRegressor and DraggingClassifier resample the rows, and take any learner.",
            )
        weights = self._fit_weights(X, y, U, sample_weight)
        if weighted:
            fit_weighted(learner, X, y, weights)  # eq. 6
        else:
            learner.fit(X, y)  # eq. 4
        self.estimator_ = learner
        return self

    def predict(self, X: Rows) -> Any:
        """Return the learner's predictions.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        X = inputs.new_rows(self, X)
        return self.estimator_.predict(X)

    @property
    def coef_(self) -> Any:
        """The learner's coefficients, if it has any."""
        return self.estimator_.coef_

    @property
    def intercept_(self) -> Any:
        """The learner's intercept, if it has one."""
        return self.estimator_.intercept_

    @property
    def feature_importances_(self) -> Any:
        """The learner's importances, if it has any."""
        return self.estimator_.feature_importances_


class DensityRatioRegressor(RegressorMixin, _DensityRatio):  # type: ignore[misc]
    """Fit a regressor with weights learned from unlabelled rows.

    It solves Σ w(xᵢ)·u(xᵢ, yᵢ; β) = 0, the paper's eq. 6, by passing w as ``sample_weight``.

    Parameters
    ----------
    estimator : regressor, optional
        It must take ``sample_weight``; in a Pipeline, the last step gets it. By default
        least squares, whatever the columns' units.
    ratio : {"kulsif", "loglinear", "calibrated"}, object or None
        The density ratio. An object needs ``fit(X, y, X_unlabeled=U)`` and ``weights_``.
        None gives the plain method, even if it is handed unlabelled rows.
    assume : {"shift"}, optional
        That the unlabelled rows really lie elsewhere, and have not merely missed a scaler.

    Attributes
    ----------
    estimator_, ratio_
        The fitted learner and ratio. ``ratio_`` is None without unlabelled rows.
    weights_ : ndarray of shape (n,)
        At least 0, with mean 1.
    effective_sample_size_ : float
        (Σw)²/Σw².
    coef_, intercept_, feature_importances_
        The learner's, where it has them.

    References
    ----------
    Kawakita, M. and Kanamori, T. (2013). Semi-supervised learning with density-ratio estimation.
    Machine Learning 91, 189-209.

    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    The best line through y = x², for standard normal x, is flat.

    >>> import numpy as np
    >>> from dragsim.learn import DensityRatioRegressor
    >>> rng = np.random.default_rng(0)
    >>> X, U = rng.normal(size=(50, 1)), rng.normal(size=(5000, 1))
    >>> model, y = DensityRatioRegressor(ratio="calibrated"), X[:, 0] ** 2
    >>> plain = model.fit(X, y).estimator_.coef_[0]
    >>> weighted = model.fit(X, y, X_unlabeled=U).estimator_.coef_[0]
    >>> bool(abs(weighted) < abs(plain))
    True
    """

    _default = LinearRegression


def _learner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self._learner()), method)


class DensityRatioClassifier(ClassifierMixin, _DensityRatio):  # type: ignore[misc]
    """Fit a classifier with weights learned from unlabelled rows.

    It solves Σ w(xᵢ)·u(xᵢ, yᵢ; β) = 0, the paper's eq. 6. The parameters and attributes are
    those of `DensityRatioRegressor`, with logistic regression as the default learner. Its penalty
    is scikit-learn's default one, on each column in the power of ten nearest to its spread.

    Parameters
    ----------
    estimator, ratio, assume
        As in `DensityRatioRegressor`.

    References
    ----------
    Kawakita, M. and Kanamori, T. (2013). Semi-supervised learning with density-ratio estimation.
    Machine Learning 91, 189-209.

    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> from dragsim.learn import DensityRatioClassifier
    >>> X, y, U = [[0], [1], [2], [3]], [-1, -1, 1, 1], [[0], [1], [1], [2], [3], [3]]
    >>> DensityRatioClassifier().fit(X, y, X_unlabeled=U).predict([[0], [3]])
    array([-1,  1])
    """

    _default = LogisticRegression

    @property
    def classes_(self) -> Any:
        """The labels, in the order of the probabilities' columns."""
        return self.estimator_.classes_

    @available_if(_learner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Rows) -> Any:
        """Return the learner's probabilities.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        X = inputs.new_rows(self, X)
        return self.estimator_.predict_proba(X)

    @available_if(_learner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Rows) -> Any:
        """Return the learner's scores.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        X = inputs.new_rows(self, X)
        return self.estimator_.decision_function(X)
