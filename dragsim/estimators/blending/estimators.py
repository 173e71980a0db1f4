"""Blending and stacking, from Hsuan-Tien Lin's Machine Learning Techniques, lecture 7."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from dragsim.arrays import Floats, Targets
from dragsim.data.frames import Rows
from dragsim.estimators.blending.procedure import Blend, Gates, Members
from dragsim.estimators.models.protocols import Estimator, RandomState
from dragsim.estimators.models.wrapping import (
    VOTING,
    check_classifier,
    class_scores,
    mean_attribute,
)
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError


class BlendingRegressor(RegressorMixin, Blend):  # type: ignore[misc]
    """Combine regressors as G(x) = Σ qₜ(x)·gₜ(x), or by a second-level estimator.

    The members are fitted on the training part, the blend on their predictions for the held-out
    part, and the members again on all rows.

    Parameters
    ----------
    estimators : list of (str, regressor)
        The members. One wrapped in ``sklearn.frozen.FrozenEstimator`` is used as it is.
    blend : {"select", "uniform", "linear", "conditional"} or regressor
        All weight on the member with the least validation error; equal weights; least-squares
        weights, without an intercept; gates that depend on x; or stacking.
    positive : bool
        Whether the linear weights must be at least 0.
    gates : callable, optional
        For "conditional": maps rows to qₜ(x) ≥ 0, as rows × members, used as they are. By default
        the gates are learned, as a softmax of the columns and their squares.
    validation : float, int, splitter or "prefit"
        The share of rows to hold out, or a number of folds, or any scikit-learn splitter.
        "prefit" takes all members as fitted, and learns the blend on all rows. Equal weights and
        given gates hold nothing out, unless `refit` is False.
    refit : bool
        Whether to fit the members again on all rows. False needs a single split.
    random_state : int, RandomState or Generator, optional
        For the held-out share, and for members whose own ``random_state`` is unset.

    Attributes
    ----------
    estimators_ : list
        The fitted members; ``named_estimators_`` has them by name.
    weights_ : ndarray
        For "select", "uniform" and "linear".
    gates_ : callable
        For "conditional": maps rows to their gates.
    final_estimator_ : estimator
        For stacking.
    validation_errors_ : ndarray
        Each member's held-out error, where weights or gates are learned.
    coef_, intercept_, feature_importances_
        The members', combined by ``weights_``, where all members have them.

    References
    ----------
    Lin, H.-T. Machine Learning Techniques, lecture 7: Blending and Bagging. National Taiwan
    University.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> from dragsim.learn import BlendingRegressor
    >>> X = np.arange(40.0)[:, None]
    >>> members = [("mean", DummyRegressor()), ("line", LinearRegression())]
    >>> BlendingRegressor(members, random_state=0).fit(X, 3 * X[:, 0]).weights_.round(3)
    array([0., 1.])
    """

    @property
    def coef_(self) -> Floats:
        """Σ αₜ·βₜ, if there are weights and all members have coefficients."""
        return mean_attribute(self.estimators_, "coef_", self.weights_)

    @property
    def intercept_(self) -> Floats:
        """The same for the intercepts."""
        return mean_attribute(self.estimators_, "intercept_", self.weights_)[()]

    def predict(self, X: Rows) -> Any:
        """Return the blend's prediction.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        if self._stacks:
            features = self._stacked(X)
            return self.final_estimator_.predict(features)
        total, _ = self._blended(X)
        return total[:, 0]


def _has_probabilities(classifier: Blend) -> bool:
    return isinstance(classifier.blend, str) or hasattr(classifier.blend, "predict_proba")


class BlendingClassifier(ClassifierMixin, Blend):  # type: ignore[misc]
    """Combine classifiers as G(x) = argmaxₖ Σ qₜ(x)·[gₜ(x) = k], or by a second-level estimator.

    For labels ±1 that is the lecture's sign(Σ qₜ(x)·gₜ(x)). Linear weights and gates minimise the
    squared error of the class scores. A tie goes to the first of ``classes_``. The other
    parameters and attributes are those of `BlendingRegressor`.

    Parameters
    ----------
    estimators, blend, positive, gates, validation, refit, random_state
        As in `BlendingRegressor`.
    voting : {"auto", "hard", "soft"}
        Whether to combine votes or probabilities. "auto" takes votes for the uniform blend and
        for gates that you give, and probabilities otherwise. A member without probabilities
        votes; in stacking, it gives its decision function if it has one.

    References
    ----------
    Lin, H.-T. Machine Learning Techniques, lecture 7: Blending and Bagging. National Taiwan
    University.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from dragsim.learn import BlendingClassifier, DecisionStump
    >>> members = [("a", DecisionStump()), ("b", DecisionStump()), ("c", DummyClassifier())]
    >>> model = BlendingClassifier(members, blend="uniform").fit([[0], [1], [2]], list("nny"))
    >>> model.predict([[2]]).tolist(), model.predict_proba([[2]]).round(2)
    (['y'], array([[0.33, 0.67]]))
    """

    def __init__(
        self,
        estimators: Members,
        *,
        blend: str | Estimator = "linear",
        positive: bool = True,
        gates: Gates | None = None,
        voting: str = "auto",
        validation: Any = 0.25,
        refit: bool = True,
        random_state: RandomState = None,
    ) -> None:
        super().__init__(
            estimators,
            blend=blend,
            positive=positive,
            gates=gates,
            validation=validation,
            refit=refit,
            random_state=random_state,
        )
        self.voting = voting

    def predict(self, X: Rows) -> Any:
        """Return the winning class.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        if self._stacks:
            features = self._stacked(X)
            return self.final_estimator_.predict(features)
        scores = self.predict_proba(X)
        tied = scores >= scores.max(axis=1, keepdims=True) - 1e-12  # rounding must not break ties
        return self.classes_[tied.argmax(axis=1)]

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Rows) -> Any:
        """Return the blended scores, clipped at 0 and scaled to sum to 1.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        if self._stacks:
            features = self._stacked(X)
            return self.final_estimator_.predict_proba(features)
        scores, ballots = self._blended(X)
        if self.blend == "conditional":
            scores = scores / np.where(ballots > 0, ballots, 1)
        scores = np.maximum(scores + 1 / len(self.classes_), 0)
        return scores / scores.sum(axis=1, keepdims=True)

    def _check_options(self, y: Targets) -> None:
        super()._check_options(y)
        checks.choice("voting", self.voting, ("auto", *VOTING))
        labels = np.unique(y)
        self.classes_ = labels
        for name, member in self.estimators:
            check_classifier("estimators", member, f"member {name!r}")
            if self._is_ready(member) and hasattr(member, "classes_"):
                if set(member.classes_).isdisjoint(labels):
                    raise InputValueError(
                        "estimators",
                        f"member {name!r} was fitted on the labels {member.classes_.tolist()}, "
                        f"but y has {labels.tolist()}",
                    )
                self.classes_ = np.union1d(self.classes_, member.classes_)

    def _output(self, member: Estimator, X: Rows) -> Floats:
        soft = self.voting == "soft" or (self.voting == "auto" and self._learns)
        count = len(self.classes_)
        if not self._stacks:
            return class_scores(member, X, self.classes_, soft=soft) - 1 / count
        if soft and not hasattr(member, "predict_proba") and hasattr(member, "decision_function"):
            if len(member.classes_) != count:
                raise ValueError("its training part lacks a class: use a stratified splitter")
            decisions = np.asarray(member.decision_function(X))
            return decisions.reshape(len(decisions), -1)
        scores = class_scores(member, X, self.classes_, soft=soft)
        return scores[:, 1:] if count == 2 else scores  # of two columns, one says it all

    def _targets(self, y: Targets) -> Floats:
        return np.asarray((y[:, None] == self.classes_) - 1 / len(self.classes_))

    def _check_stackable(self, y: Targets) -> None:
        absent = np.setdiff1d(self.classes_, y).tolist()
        if absent:
            raise InputValueError(
                "validation",
                f"validation holds out no row of class {absent[0]!r}, so the second level could "
                "never predict it: hold out more, or use a stratified splitter",
            )
