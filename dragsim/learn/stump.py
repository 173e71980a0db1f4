"""The decision stump."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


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

    Examples
    --------
    >>> from dragsim.learn import DecisionStump
    >>> stump = DecisionStump().fit([[0], [2]], [1, -1])  # the lecture's sign(1 − x)
    >>> stump.threshold_, stump.sides_.tolist()
    (1.0, [1, -1])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Try every threshold on numeric rows `X` with labels `y`."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != y.shape or not np.all(np.isfinite(weights) & (weights >= 0)):
            raise ValueError("sample_weight must hold one finite weight, at least 0, for each row")
        if not weights.any():
            raise ValueError("sample_weight must hold at least one weight that is not zero")
        self.classes_ = np.unique(y)
        X, mass = X[weights > 0], ((y[:, None] == self.classes_) * weights[:, None])[weights > 0]
        total = mass.sum(axis=0)
        best, self.feature_, self.threshold_, sides = total.max(), 0, -np.inf, [total.argmax()] * 2
        for feature, column in enumerate(X.T):
            order = np.argsort(column)
            values, below = column[order], np.cumsum(mass[order], axis=0)
            right = below.max(axis=1) + (total - below).max(axis=1)
            right[np.diff(values, append=values[-1]) == 0] = 0  # no threshold parts equal values
            at = right.argmax()
            if right[at] > best * (1 + 1e-12):
                middle = values[at] / 2 + values[at + 1] / 2
                self.threshold_ = float(middle if middle < values[at + 1] else values[at])
                best, self.feature_ = right[at], feature
                sides = [below[at].argmax(), (total - below[at]).argmax()]
        self.sides_ = self.classes_[sides]
        return self

    def predict(self, X: Any) -> Any:
        """Return the label on each row's side of the threshold."""
        check_is_fitted(self)
        above = validate_data(self, X, reset=False)[:, self.feature_] > self.threshold_
        return self.sides_[above.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
