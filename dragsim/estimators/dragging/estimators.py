"""Density-ratio bagging: the paper's section 4.1."""

import numbers
import warnings
from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import r2_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import gen_even_slices
from sklearn.utils.parallel import Parallel, delayed

from dragsim import defaults
from dragsim.arrays import Floats, Indices, RunningMoments, Targets
from dragsim.data.frames import Rows, columns_of, take
from dragsim.estimators.dragging.bags import BagFitter, draw_bag
from dragsim.estimators.dragging.base import Weighted
from dragsim.estimators.models import inputs, wrapping
from dragsim.estimators.models.copies import check_not_pairwise, warn_of_distinct_rows
from dragsim.estimators.models.protocols import Estimator, RandomState
from dragsim.estimators.ratios.choice import RatioChoice
from dragsim.runtime import checks
from dragsim.runtime.assumptions import Assume
from dragsim.runtime.errors import DragsimWarning

MAX_MEMBERS = 1_000_000
MAX_SAMPLES = 100_000_000
_MEMBERS = 100


class _Dragging(Weighted):
    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        ratio: RatioChoice | None = defaults.PAPER_RATIO,
        n_estimators: int = _MEMBERS,
        max_samples: float | None = None,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        assume: Assume = None,
    ) -> None:
        self.estimator = estimator
        self.ratio = ratio
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.assume = assume

    def fit(
        self,
        X: Rows,
        y: ArrayLike,
        X_unlabeled: Rows | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Estimate the weights, draw the bags by them, and fit a member on each bag.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The labelled rows.
        y : array of shape (n,)
            Their targets.
        X_unlabeled : array, DataFrame or sparse matrix of shape (N, d), optional
            Without it, this is plain bagging.
        sample_weight : array of shape (n,), optional
            Your own weights, which multiply the ratio.

        Returns
        -------
        self
        """
        X, y, U = inputs.fit_inputs(self, X, y, X_unlabeled)
        count = checks.integer("n_estimators", self.n_estimators, at_most=MAX_MEMBERS)
        self._bag_size = _bag_size(self.max_samples, len(y))
        learner = self._learner()
        check_not_pairwise("estimator", learner)
        if self.estimator is None and _is_too_fine_for_a_tree(X):
            learner = make_pipeline(StandardScaler(), learner)
        for name in ("oob_score_", "oob_prediction_"):
            if hasattr(self, name):  # from an earlier fit
                delattr(self, name)
        self._prepare(y)
        self._fit_weights(X, y, U, sample_weight)  # step 1 of section 4.1

        self._seeds = wrapping.draw_seeds(self.random_state, count)
        fitter = BagFitter(  # steps 2 and 3
            learner,
            X,
            y,
            self.weights_,
            self._bag_size,
            classes=is_classifier(self),
            seed=self._seeds[0],
        )
        shares = list(gen_even_slices(count, effective_n_jobs(self.n_jobs)))
        fitted = Parallel(len(shares))(delayed(fitter.fit)(self._seeds[share]) for share in shares)
        members = [member for share in fitted for member in share]
        self.estimators_ = [member.model for member in members]
        warn_of_distinct_rows(sum(member.without_copies for member in members), count)
        if self.oob_score:
            self._score_out_of_bag(X, y)
        return self

    @property
    def estimators_samples_(self) -> list[Indices]:
        """Each member's rows, drawn again from its seed."""
        return [draw_bag(self.weights_, self._bag_size, seed) for seed in self._seeds]

    @property
    def coef_(self) -> Floats:
        """The mean of the members' coefficients, if they have any."""
        return wrapping.mean_attribute(self._whole_members(), "coef_")

    @property
    def intercept_(self) -> Floats:
        """The mean of the members' intercepts, if they have any."""
        return wrapping.mean_attribute(self._whole_members(), "intercept_")[()]

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the members' importances, if they have any."""
        members = self._whole_members()
        if self.estimator is None:  # the default tree may have a scaler before it
            members = [one[-1] if isinstance(one, Pipeline) else one for one in members]
        return wrapping.mean_attribute(members, "feature_importances_")

    def _whole_members(self) -> list[Estimator]:
        """Return the members, but for classifiers whose bags lacked a class."""
        if not is_classifier(self):
            return self.estimators_
        return [one for one in self.estimators_ if len(one.classes_) == len(self.classes_)]

    def predict_members(self, X: Rows) -> Targets:
        """Return each member's prediction, as rows × members, for `ambiguity`.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        X = inputs.new_rows(self, X)
        return np.column_stack([member.predict(X) for member in self.estimators_])

    def predict_spread(self, X: Rows) -> Floats:
        """Return the members' standard deviation: of predictions, or of each class's score.

        It says how much single members disagree. It is not the standard error of their mean, which
        can be several times smaller, and it is no prediction interval.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        X = inputs.new_rows(self, X)
        outputs = RunningMoments()
        for output in self._outputs(X):
            outputs.add(output)
        return np.asarray(np.sqrt(outputs.squares / outputs.count))

    def _mean(self, X: Rows) -> Floats:
        """Return the mean of the members' outputs: step 4."""
        X = inputs.new_rows(self, X)
        return np.asarray(sum(self._outputs(X)) / len(self.estimators_))

    def _outputs(self, X: Rows) -> Iterator[Floats]:
        """Yield the members' outputs in order, so that sums do not depend on ``n_jobs``."""
        if effective_n_jobs(self.n_jobs) == 1:
            yield from (self._output(member, X) for member in self.estimators_)
            return
        pool = Parallel(self.n_jobs, prefer="threads", return_as="generator")
        yield from pool(delayed(self._output)(member, X) for member in self.estimators_)

    def _score_out_of_bag(self, X: Rows, y: Targets) -> None:
        total = np.zeros(self._output_shape(len(y)))
        counts = np.zeros(len(y))
        for member, seed in zip(self.estimators_, self._seeds, strict=True):
            bag = draw_bag(self.weights_, self._bag_size, seed)
            left_out = np.flatnonzero(np.bincount(bag, minlength=len(y)) == 0)
            if left_out.size:
                total[left_out] += self._output(member, take(X, left_out))
                counts[left_out] += 1
        known = counts > 0
        if not known.all():
            message = f"{np.sum(~known)} row(s) are in every bag, and have no out-of-bag prediction"
            warnings.warn(message, DragsimWarning, stacklevel=3)
        self.oob_prediction_ = (total.T / np.where(known, counts, np.nan)).T
        self.oob_score_ = np.nan
        if known.any():
            self.oob_score_ = self._score(y[known], self.oob_prediction_[known])

    # A classifier overrides these four.

    def _prepare(self, y: Targets) -> None:
        pass

    def _output_shape(self, rows: int) -> tuple[int, ...]:
        return (rows,)

    def _output(self, member: Estimator, X: Rows) -> Floats:
        return wrapping.predicted_numbers(member, X)

    def _score(self, y: Targets, outputs: Floats) -> float:
        return float(r2_score(y, outputs))


def _is_too_fine_for_a_tree(X: Rows) -> bool:
    """Tell that a tree, which rounds to 7 digits, would see under 1,000 values in some column."""
    if len(X.shape) != 2 or sparse.issparse(X):
        return False
    numbers = [one for one in columns_of(X) if one.dtype.kind in "fi" and not pd.isna(one).all()]
    ends = [(float(np.nanmin(one)), float(np.nanmax(one))) for one in numbers]
    return any(0 < high - low < 1e-4 * max(1, abs(high)) for low, high in ends)


def _bag_size(max_samples: float | None, n: int) -> int:
    if max_samples is None:
        return n
    if not isinstance(max_samples, numbers.Integral):
        max_samples = max(1, round(n * checks.real("max_samples", max_samples, above=0)))
    return checks.integer("max_samples", max_samples, at_most=MAX_SAMPLES)


class DraggingRegressor(RegressorMixin, _Dragging):  # type: ignore[misc]
    """Bag a regressor, drawing the bags by weights learned from unlabelled rows.

    Row i enters a bag with probability w(xᵢ)/Σ w(xⱼ), the paper's eq. 12, and the prediction is
    the members' mean. The weights are estimated once.

    Parameters
    ----------
    estimator : regressor, optional
        Any learner: it receives resampled rows, and no weights. If it has a ``cv``, all copies of
        a row stay in one fold. By default ``DecisionTreeRegressor()``, with a scaler before it
        if a column varies too little for its single precision.
    ratio : {"kulsif", "loglinear", "calibrated"}, object or None
        The density ratio. An object needs ``fit(X, y, X_unlabeled=U)`` and ``weights_``.
        None gives the plain method, even if it is handed unlabelled rows.
    n_estimators : int
        The number of bags, M.
    max_samples : int or float, optional
        A bag's size N′: a number of rows, or a multiple of n. By default n.
    oob_score : bool
        Whether to score each row by the members that did not see it.
    n_jobs : int, optional
        joblib's number of jobs. It does not affect the result.
    random_state : int, RandomState or Generator, optional
        For the bags, and for each member's own ``random_state``.
    assume : {"shift"}, optional
        That the unlabelled rows really lie elsewhere, and have not merely missed a scaler.

    Attributes
    ----------
    estimators_, estimators_samples_ : list
        The members, and the rows that each received.
    ratio_ : object or None
        The fitted ratio.
    weights_ : ndarray of shape (n,)
        At least 0, with mean 1.
    effective_sample_size_ : float
        (Σw)²/Σw².
    oob_prediction_, oob_score_
        If asked for: the out-of-bag predictions, and their unweighted R².
    coef_, intercept_, feature_importances_
        The members' means, where they have them.

    References
    ----------
    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import DraggingRegressor
    >>> rng = np.random.default_rng(0)
    >>> X, U = rng.normal(size=(100, 2)), rng.normal(size=(1000, 2))
    >>> model = DraggingRegressor(random_state=0).fit(X, X[:, 0] ** 2, X_unlabeled=U)
    >>> model.predict([[1.0, 0.0]]).round()
    array([1.])
    """

    _default = DecisionTreeRegressor

    def predict(self, X: Rows) -> Floats:
        """Return the members' mean prediction.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        return self._mean(X)


class DraggingClassifier(ClassifierMixin, _Dragging):  # type: ignore[misc]
    """Bag a classifier, drawing the bags by weights learned from unlabelled rows.

    Row i enters a bag with probability w(xᵢ)/Σ w(xⱼ), the paper's eq. 12. A bag with one class
    predicts that class, and a tie goes to the first of ``classes_``. The other parameters and
    attributes are those of `DraggingRegressor`, with ``DecisionTreeClassifier()`` as the default
    learner, class scores in ``oob_prediction_``, and accuracy as ``oob_score_``.

    Parameters
    ----------
    estimator, ratio, n_estimators, max_samples, oob_score, n_jobs, random_state, assume
        As in `DraggingRegressor`.
    voting : {"soft", "hard"}
        Average the members' probabilities, or count their votes. A member without probabilities
        votes in either case.

    References
    ----------
    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> from dragsim.learn import DraggingClassifier
    >>> X, y, U = [[0], [1], [2], [3]], ["no", "no", "yes", "yes"], [[0], [1], [2], [3], [3]]
    >>> model = DraggingClassifier(voting="hard", random_state=0).fit(X, y, X_unlabeled=U)
    >>> model.predict([[0], [3]]).tolist()
    ['no', 'yes']
    """

    _default = DecisionTreeClassifier

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        ratio: RatioChoice | None = defaults.PAPER_RATIO,
        n_estimators: int = _MEMBERS,
        max_samples: float | None = None,
        voting: str = "soft",
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        assume: Assume = None,
    ) -> None:
        super().__init__(
            estimator,
            ratio=ratio,
            n_estimators=n_estimators,
            max_samples=max_samples,
            oob_score=oob_score,
            n_jobs=n_jobs,
            random_state=random_state,
            assume=assume,
        )
        self.voting = voting

    def predict_proba(self, X: Rows) -> Floats:
        """Return the mean probabilities, or the shares of the votes.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        return self._mean(X)

    def predict(self, X: Rows) -> Targets:
        """Return the class with the highest mean probability, or the most votes.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        scores = self._mean(X)
        return np.asarray(self.classes_[scores.argmax(axis=1)])

    def _prepare(self, y: Targets) -> None:
        checks.choice("voting", self.voting, wrapping.VOTING)
        self.classes_ = np.unique(y)

    def _output_shape(self, rows: int) -> tuple[int, ...]:
        return rows, len(self.classes_)

    def _output(self, member: Estimator, X: Rows) -> Floats:
        return wrapping.class_scores(member, X, self.classes_, soft=self.voting == "soft")

    def _score(self, y: Targets, outputs: Floats) -> float:
        return float(np.mean(self.classes_[outputs.argmax(axis=1)] == y))
