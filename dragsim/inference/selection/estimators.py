"""Linear and logistic models that select their terms, as scikit-learn estimators."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from dragsim import defaults
from dragsim.arrays import Floats, Targets
from dragsim.data.frames import Rows
from dragsim.estimators.models import inputs
from dragsim.estimators.models.families import LINEAR, LOGISTIC, Family
from dragsim.inference.selection.fitting import LabeledSample, standardised, untestable
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError, warn
from dragsim.theory.selection.problem import positions
from dragsim.theory.selection.rules import check_rule

MAX_TERMS = 500


class _Selecting(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        rule: str = defaults.RULE,
        c: float = defaults.C,
        keep: int | str | Iterable[int | str] = (),
    ) -> None:
        self.rule = rule
        self.c = c
        self.keep = keep

    def _select(
        self, family: Family, X: Floats, y: Floats, sample_weight: ArrayLike | None
    ) -> tuple[Floats, float]:
        """Set ``support_``, and return the slopes and the intercept in the user's units."""
        weights = inputs.sample_weights(sample_weight, len(y))
        if X.shape[1] > MAX_TERMS:
            raise InputValueError("X", f"X has {X.shape[1]:,} columns; the limit is {MAX_TERMS}")
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(X.shape[1])])
        keep = positions("keep", self.keep, list(names))
        rule = check_rule(self.rule, X.shape[1] - len(keep))
        c = checks.real("c", self.c, at_least=0)

        X, mean, sd = standardised(X, weights)
        y, y_mean, y_sd = standardised(y, weights) if family == LINEAR else (y, 0.0, 1.0)
        self.untestable_ = np.zeros(X.shape[1], dtype=bool)
        self.untestable_[untestable(X[weights > 0], y[weights > 0])] = True
        self.untestable_[list(keep)] = False
        if self.untestable_.any():
            X[:, self.untestable_] = 0
            warn(
                f"dropped {listed(np.array(names)[self.untestable_].tolist())}, which cannot be "
                "tested: a single row decides each coefficient, and is fitted exactly"
            )
        sample = LabeledSample(family, X, y, weights, rule, c, keep, allows_for_few_rows=True)
        found = sample.selected(weights[None])
        self.support_ = found.kept[0, :-1]
        slopes = found.coef[0, :-1] * y_sd / sd
        return slopes, float(y_mean + y_sd * found.coef[0, -1] - slopes @ mean)

    def _linear_part(self, X: Rows) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(X @ np.ravel(self.coef_) + self.intercept_)


class SelectingRegressor(RegressorMixin, _Selecting):  # type: ignore[misc]
    """Least squares that keeps only the terms which a rule selects: eq. 8 for several terms.

    With t = β̂/se, the hard rule keeps the terms with |t| > c and refits them. Inside
    `DraggingRegressor`, this is the paper's procedure. The columns are centred first, and the
    intercept always stays. A column that is collinear with earlier ones gets 0.

    The standard error is the sandwich of eq. 5 in the form HC2, widened by Student's t at Bell and
    McCaffrey's degrees of freedom, so that a term which few rows support is not kept too often. A
    term that a single row decides cannot be tested, and is dropped, with a warning.

    Parameters
    ----------
    rule : {"hard", "backward", "subset", "soft"}
        As in `dragsim.selection_curves`.
    c : float
        The threshold.
    keep : positions or names
        Columns that are never dropped or penalised.

    Attributes
    ----------
    coef_ : ndarray of shape (d,)
    intercept_ : float
    support_ : ndarray of shape (d,)
        Which columns were kept.
    untestable_ : ndarray of shape (d,)
        Which were dropped because they cannot be tested.

    References
    ----------
    Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in standard errors for linear
    regression with multi-stage samples. Survey Methodology 28, 169-181.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import SelectingRegressor
    >>> X = np.random.default_rng(0).normal(size=(100, 4))
    >>> SelectingRegressor().fit(X[:, :3], X[:, 0] + X[:, 3]).support_
    array([ True, False, False])
    """

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Select and fit. A weight counts as so many copies of its row, so give it a mean of 1.

        Parameters
        ----------
        X : array or DataFrame
            The labelled rows.
        y : array
            Their targets.
        sample_weight : array, optional
            Their weights.
        """
        X = validate_data(self, X, dtype=np.float64)
        targets = inputs.targets(y, len(X), classes=False)
        self.coef_, self.intercept_ = self._select(LINEAR, X, targets, sample_weight)
        return self

    def predict(self, X: Rows) -> Floats:
        """Return the fitted values.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        return self._linear_part(X)


class SelectingClassifier(ClassifierMixin, _Selecting):  # type: ignore[misc]
    """Logistic regression of two classes, which keeps only the terms that a rule selects.

    The hard rule keeps the terms with |β̂/se| > c, and refits them. All rules choose by the loss's
    quadratic approximation at the full fit. Separated classes get the ridge penalty ‖β‖²/2 on
    standardised columns.

    Parameters
    ----------
    rule, c, keep
        As in `SelectingRegressor`.

    Attributes
    ----------
    coef_ : ndarray of shape (1, d)
    intercept_ : ndarray of shape (1,)
    support_, untestable_ : ndarray of shape (d,)
    classes_ : ndarray of shape (2,)

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import SelectingClassifier
    >>> X = np.random.default_rng(0).normal(size=(100, 4))
    >>> SelectingClassifier().fit(X[:, :3], X[:, 0] + X[:, 3] > 0).support_
    array([ True, False, False])
    """

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Select and fit. A weight counts as so many copies of its row, so give it a mean of 1.

        Parameters
        ----------
        X : array or DataFrame
            The labelled rows.
        y : array
            Their targets.
        sample_weight : array, optional
            Their weights.
        """
        X = validate_data(self, X, dtype=np.float64)
        self.classes_, codes = np.unique(
            inputs.targets(y, len(X), classes=True), return_inverse=True
        )
        if len(self.classes_) != 2:
            # scikit-learn's checks look for these words.
            message = (
                f"Only binary classification is supported. y has {len(self.classes_)} class(es)"
            )
            raise InputValueError("y", message)
        slopes, intercept = self._select(LOGISTIC, X, codes.astype(float), sample_weight)
        self.coef_, self.intercept_ = slopes[None], np.array([intercept])
        return self

    def decision_function(self, X: Rows) -> Floats:
        """Return the log odds of the second class.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        return self._linear_part(X)

    def predict_proba(self, X: Rows) -> Floats:
        """Return each class's probability.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        return np.asarray(expit(np.outer(self._linear_part(X), [-1, 1])))

    def predict(self, X: Rows) -> Targets:
        """Return the likelier class.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        is_second = self._linear_part(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
