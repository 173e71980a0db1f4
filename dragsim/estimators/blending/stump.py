"""The decision stump."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dragsim.arrays import Targets
from dragsim.data.frames import Rows
from dragsim.estimators.models.inputs import sample_weights


class DecisionStump(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The one threshold on one feature that makes the fewest weighted mistakes.

    For two classes it is g(x) = s·sign(xⱼ − θ), or a constant. A tree of depth 1 differs: it
    minimises an impurity, not the error.

    Attributes
    ----------
    feature_ : int
    threshold_ : float
        Midway between two values, or −∞ for a constant.
    sides_ : ndarray of shape (2,)
        The labels at or below the threshold, and above it.

    References
    ----------
    Lin, H.-T. Machine Learning Techniques, lecture 7: Blending and Bagging. National Taiwan
    University.

    Examples
    --------
    >>> from dragsim.learn import DecisionStump
    >>> stump = DecisionStump().fit([[0], [2]], [1, -1])  # the lecture's sign(1 − x)
    >>> stump.threshold_, stump.sides_.tolist()
    (1.0, [1, -1])
    """

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Try every threshold on numeric rows `X` with labels `y`.

        Parameters
        ----------
        X : array or DataFrame
            The labelled rows.
        y : array
            Their targets.
        sample_weight : array, optional
            Their weights.
        """
        X, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        weights = sample_weights(sample_weight, len(labels))
        self.classes_ = np.unique(labels)
        counted = weights > 0
        X = X[counted]
        mass = (labels[counted, None] == self.classes_) * weights[counted, None]  # rows × classes
        total = mass.sum(axis=0)

        # The constant stump is the one to beat.
        most_right = total.max()
        self.feature_ = 0
        self.threshold_ = -np.inf
        sides = [total.argmax(), total.argmax()]
        for feature, column in enumerate(X.T):
            order = np.argsort(column)
            values = column[order]
            below = np.cumsum(mass[order], axis=0)
            above = total - below
            right = below.max(axis=1) + above.max(axis=1)  # each side says its heaviest class
            right[np.diff(values, append=values[-1]) == 0] = 0  # no threshold parts equal values
            at = right.argmax()
            if right[at] > most_right * (1 + 1e-12):
                most_right = right[at]
                self.feature_ = feature
                middle = values[at] / 2 + values[at + 1] / 2
                self.threshold_ = float(middle if middle < values[at + 1] else values[at])
                sides = [below[at].argmax(), above[at].argmax()]
        self.sides_: Targets = self.classes_[sides]
        return self

    def predict(self, X: Rows) -> Targets:
        """Return the label on each row's side of the threshold.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        check_is_fitted(self)
        above = validate_data(self, X, reset=False)[:, self.feature_] > self.threshold_
        return np.asarray(self.sides_[above.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
