"""The perceptron and its pocket version, the lecture's base learners for bagging."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dragsim.arrays import Floats, Targets
from dragsim.data.frames import Rows
from dragsim.estimators.models.protocols import RandomState
from dragsim.estimators.models.wrapping import draw_seeds
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError


class PocketPerceptron(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A perceptron that keeps the best weights it has seen, for two classes.

    From w = 0, each update takes a misclassified row, with y = ±1, and sets w ← w + y·(1, x).

    Parameters
    ----------
    max_updates : int
        It stops sooner if no row is misclassified.
    pocket : bool
        True picks each mistake at random, and returns the weights with the fewest mistakes. False
        is the plain perceptron: it cycles through the rows in one random order, and returns the
        last weights.
    random_state : int, RandomState or Generator, optional
        For the order in which the rows are visited.

    Attributes
    ----------
    coef_ : ndarray of shape (1, d)
    intercept_ : ndarray of shape (1,)
    n_updates_ : int

    References
    ----------
    Lin, H.-T. Machine Learning Techniques, lecture 7: Blending and Bagging. National Taiwan
    University.

    Examples
    --------
    >>> from dragsim.learn import PocketPerceptron
    >>> X, y = [[0], [1], [2], [3], [4]], [-1, -1, 1, 1, -1]
    >>> PocketPerceptron(random_state=0).fit(X, y).score(X, y)
    0.8
    """

    def __init__(
        self, max_updates: int = 1000, *, pocket: bool = True, random_state: RandomState = None
    ) -> None:
        self.max_updates = max_updates
        self.pocket = pocket
        self.random_state = random_state

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        """Run the updates on numeric rows `X` with labels `y`.

        Parameters
        ----------
        X : array or DataFrame
            The labelled rows.
        y : array
            Their targets.
        """
        limit = checks.integer("max_updates", self.max_updates, at_most=10**9)
        X, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) != 2:
            raise InputValueError(
                "y",
                f"Only binary classification is supported, and y has {len(self.classes_)} "
                "class(es). For more than two, use OneVsRestClassifier.",
            )
        rng = np.random.default_rng(draw_seeds(self.random_state, 1))
        signs = np.where(labels == self.classes_[1], 1.0, -1.0)
        signed = rng.permutation(np.column_stack([signs, X * signs[:, None]]))  # y·(1, x)

        weights = np.zeros(signed.shape[1])
        mistakes = np.arange(len(signed))
        kept = weights
        fewest = len(signed) + 1
        row = -1
        self.n_updates_ = 0
        while mistakes.size and self.n_updates_ < limit:
            if self.pocket:
                row = mistakes[rng.integers(mistakes.size)]
            else:  # the next mistake in the cycle
                row = mistakes[np.searchsorted(mistakes, row + 1) % mistakes.size]
            weights = weights + signed[row]  # w ← w + y·(1, x)
            mistakes = np.flatnonzero(signed @ weights <= 0)
            self.n_updates_ += 1
            if mistakes.size < fewest or not self.pocket:
                kept = weights
                fewest = mistakes.size
        self.intercept_ = kept[:1]
        self.coef_ = kept[None, 1:]
        return self

    def decision_function(self, X: Rows) -> Floats:
        """Return wᵀ(1, x), which is above 0 for the second of ``classes_``.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False) @ self.coef_[0] + self.intercept_)

    def predict(self, X: Rows) -> Targets:
        """Return the class on each row's side of the line.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
