"""Bias and variance of any estimator, by the lecture's virtual aggregation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from dragsim.arrays import Floats, Targets, frozen
from dragsim.data.frames import MAX_DENSE_VALUES, Rows, as_rows, unlabeled_rows
from dragsim.estimators.blending.fits import KeptFits, varying_column
from dragsim.estimators.models import inputs, wrapping
from dragsim.estimators.models.copies import Resampled, check_not_pairwise, warn_of_distinct_rows
from dragsim.estimators.models.protocols import Estimator, RandomState
from dragsim.report import drawing
from dragsim.report.display import Display
from dragsim.report.result import Result
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import SKLEARN_SEEDS, resolve_seed, sklearn_seed, stream

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Draw = Callable[[np.random.Generator], Sequence[Any]]


@dataclass(frozen=True)
class Terms:
    """One estimator's terms, with standard errors over the rounds."""

    bias2: float
    variance: float
    mse: float
    distance: float
    bias2_se: float
    variance_se: float
    mse_se: float
    distance_se: float


@dataclass(frozen=True, eq=False, repr=False)
class BiasVariance(Result, Terms):
    """The terms of `bias_variance`: mse = bias2 + variance.

    Attributes
    ----------
    bias2, variance, mse : float
        With their jackknife standard errors, as ``mse_se`` and so on. ``bias2`` is the error of
        the consensus, and so includes 1/rounds of the variance; ``virtual`` allows for that.
    includes_noise : bool
        Whether ``bias2`` holds the targets' noise too.
    consensus : ndarray
        The mean of the fits, at the test rows.
    fits : ndarray or None
        With `keep_fits`, each round's predictions there. `plot_fits` draws them.
    others : dict
        The same terms for each of `compare`, and ``distance``, its mean squared distance from
        the consensus.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from dragsim.learn import bias_variance
    >>> X, y = [[0], [0]], [0, 2]
    >>> parts = bias_variance(DummyRegressor(), (X, y), X, y, random_state=0)
    >>> parts.includes_noise, parts.virtual(10) < parts.mse
    (True, True)
    """

    view_name = "dragsim.estimators.blending.views:BiasVarianceView"

    name: str
    others: Mapping[str, Terms]
    consensus: Floats
    includes_noise: bool
    votes: bool
    rounds: int
    seed: int
    _kept: KeptFits | None = None

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def fits(self) -> Floats | None:
        """The estimator's predictions, as rounds × test rows, if they were kept."""
        return None if self._kept is None else self._kept.first[1]

    def plot_fits(self, ax: "Axes | Sequence[Axes] | None" = None, *, most: int = 50) -> "Figure":
        """Draw the first `most` fits around their consensus, with a panel for each estimator.

        Their spread is the variance, and the consensus' distance from the truth is the bias. If
        just one column of `X_test` varies, they are curves along it. Fits that stray very far
        leave the picture. It needs ``keep_fits=True``.

        Parameters
        ----------
        ax : Axes or sequence of Axes, optional
            Your own axes, one for each panel.
        most : int
            How many fits to draw.
        """
        if self._kept is None:
            raise InputValueError("keep_fits", "the fits were not kept: give `keep_fits=True`")
        return drawing.plot(self._kept.chart(checks.integer("most", most)), Display(), ax)

    def virtual(self, members: int) -> float:
        """Return the expected error of the mean of this many fits, each on fresh data.

        Parameters
        ----------
        members : int
            The number of fits.
        """
        members = checks.integer("members", members)
        # bias2 is the error of the mean of `rounds` fits, so it holds 1/rounds of their variance.
        # Noise can make that estimate of the share exceed the whole.
        bias2 = max(0.0, self.bias2 - self.variance / (self.rounds - 1))
        return bias2 + (self.mse - bias2) / members


def bias_variance(
    estimator: Estimator,
    draw: Draw | Sequence[Any],
    X_test: Rows,
    f_test: ArrayLike,
    *,
    rounds: int = 200,
    compare: Mapping[str, Estimator] | None = None,
    noisy: bool = False,
    keep_fits: bool = False,
    random_state: RandomState = None,
    progress: bool = False,
) -> BiasVariance:
    """Split an estimator's squared error into bias² and variance, over fresh data sets.

    Round t fits gₜ on new data. Their mean ḡ is the consensus, which bagging imitates, and

        mean of (gₜ − f)² = (ḡ − f)² + mean of (gₜ − ḡ)²,

    averaged over the test rows. A classifier's votes count as numbers if the labels are two
    numbers, and otherwise as one indicator for each class. The error rate has no such split.

    Parameters
    ----------
    estimator : estimator
        The learner, which is fitted anew in each round.
    draw : callable or tuple
        ``draw(rng)`` returns (X, y) or (X, y, X_unlabeled). Or give such a tuple itself: a fixed
        data set is bootstrapped, and `f_test` is then taken as noisy.
    X_test : array, DataFrame or sparse matrix
        The rows at which it predicts.
    f_test : array
        The true function at `X_test`.
    rounds : int
        The number of data sets.
    compare : dict, optional
        Further estimators by name, such as bagged versions, fitted on the same data sets. All that
        take unlabelled rows get them, so plain bagging is ``DraggingRegressor(ratio=None)``.
    noisy : bool
        Whether `f_test` holds observed targets. The first term is then bias² plus noise.
    keep_fits : bool
        Whether the result keeps each round's predictions, as ``fits`` and for ``plot_fits``.
    random_state : int, RandomState or Generator, optional
        For the data sets, and for estimators whose own ``random_state`` is unset.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.

    Returns
    -------
    BiasVariance

    References
    ----------
    Lin, H.-T. Machine Learning Techniques, lecture 7: Blending and Bagging. National Taiwan
    University.

    Examples
    --------
    The mean of 25 standard normal targets has no bias, and variance 1/25.

    >>> import numpy as np
    >>> from sklearn.dummy import DummyRegressor
    >>> from dragsim.learn import bias_variance
    >>> def draw(rng):
    ...     return np.zeros((25, 1)), rng.normal(size=25)
    >>> parts = bias_variance(DummyRegressor(), draw, [[0]], [0], rounds=500, random_state=0)
    >>> round(parts.bias2, 2), round(parts.variance, 2)
    (0.0, 0.04)
    """
    rounds = checks.integer("rounds", rounds, at_least=2)
    if isinstance(random_state, np.random.RandomState):
        (random_state,) = wrapping.draw_seeds(random_state, 1)
    seed = resolve_seed(random_state, "random_state")
    named = [(type(estimator).__name__, estimator), *(compare or {}).items()]
    learners = [learner for _, learner in named]
    source = _Fresh(draw, learners) if callable(draw) else _Bootstrap(draw, learners, seed)
    _, first_targets, _ = _checked_sample(draw(stream(seed, 0)) if callable(draw) else draw)
    test = _TestSet(estimator, first_targets, X_test, f_test)
    if len(named) * rounds * test.truth.size > MAX_DENSE_VALUES:
        message = f"rounds × test rows × estimators must be at most {MAX_DENSE_VALUES:,}"
        raise InputValueError("rounds", message)

    errors = np.empty((len(named), rounds, *test.truth.shape))  # gₜ − f
    with progress_bar("Rounds", rounds, enabled=progress) as advance:
        for t in range(rounds):
            fit = source.next_round(stream(seed, t))
            for position, (name, _) in enumerate(named):
                with wrapping.blaming(name):
                    errors[position, t] = test.outputs(fit(position)) - test.truth
            advance()

    warn_of_distinct_rows(source.without_copies, len(named) * rounds)

    consensus_error = errors[0].mean(axis=0)  # ḡ − f
    consensus = consensus_error + test.truth
    first, *others = (_terms(one, consensus_error) for one in errors)
    includes_noise = noisy or not callable(draw)
    kept = None
    if keep_fits:
        (name, fits), *rest = (
            (name, test.shaped(one + test.truth))
            for (name, _), one in zip(named, errors, strict=True)
        )
        truth = test.shaped(test.truth)
        kept = KeptFits((name, fits), dict(rest), truth, includes_noise, varying_column(test.X))
    return BiasVariance(
        **vars(first),
        name=named[0][0],
        others=dict(zip(compare or {}, others, strict=True)),
        consensus=test.shaped(consensus),
        includes_noise=includes_noise,
        votes=is_classifier(estimator),
        rounds=rounds,
        seed=seed,
        _kept=kept,
    )


class _TestSet:
    """The test rows and the truth there, as rows × K: a number, or each class's indicator."""

    def __init__(self, estimator: Estimator, y: Targets, X_test: Rows, f_test: ArrayLike) -> None:
        self.X = as_rows(X_test, "X_test", any_shape=True)
        rows = self.X.shape[0]
        if np.shape(f_test)[:1] != (rows,):
            message = f"f_test must hold one value for each of the {rows} test rows"
            raise InputValueError("f_test", message)
        two_numbers = y.dtype.kind in "fiub" and np.unique(y).size <= 2
        self.classes: Targets | None = None
        if is_classifier(estimator) and not two_numbers:
            self.classes = np.unique(np.concatenate([y, np.ravel(f_test)]))
            self.truth = np.ravel(f_test)[:, None] == self.classes
        else:
            self.truth = inputs.targets(f_test, rows, classes=False)[:, None]

    def shaped(self, values: Floats) -> Floats:
        """Return a read-only copy for the user, which has the last axis only for classes."""
        return frozen(values[..., 0] if self.classes is None else values)

    def outputs(self, model: Estimator) -> Floats:
        """Return a fitted model's predictions, in the form of the truth."""
        if self.classes is None:
            return wrapping.predicted_numbers(model, self.X)[:, None]
        return wrapping.class_scores(model, self.X, self.classes, soft=False)


def _checked_sample(drawn: Sequence[Any]) -> tuple[Rows, Targets, Rows | None]:
    if not isinstance(drawn, tuple | list) or len(drawn) not in (2, 3):
        raise InputTypeError("draw", "draw must give (X, y) or (X, y, X_unlabeled)")
    X = as_rows(drawn[0], any_shape=True)
    y = np.asarray(drawn[1])
    if len(y) != X.shape[0]:
        raise InputValueError("draw", f"draw gave {X.shape[0]} rows but {len(y)} targets")
    return X, y, unlabeled_rows(X, drawn[2] if len(drawn) == 3 else None)


class _Fresh:
    """Rounds on the data sets that the user's function draws."""

    without_copies = 0

    def __init__(self, draw: Draw, learners: Sequence[Estimator]) -> None:
        self._draw = draw
        self._learners = learners

    def next_round(self, rng: np.random.Generator) -> Callable[[int], Estimator]:
        """Draw a data set, and return what fits a learner on it, by its position."""
        X, y, U = _checked_sample(self._draw(rng))
        seed = sklearn_seed(rng)

        def fit(position: int) -> Estimator:
            model = wrapping.seeded(self._learners[position], seed)
            wrapping.fit_with_unlabeled(model, X, y, U)
            return model

        return fit


class _Bootstrap:
    """Rounds on rows that are drawn with replacement from a fixed data set."""

    def __init__(self, fixed: Sequence[Any], learners: Sequence[Estimator], seed: int) -> None:
        X, self._y, self._U = _checked_sample(fixed)
        for learner in learners:
            check_not_pairwise("estimator", learner)
        self._learners = learners
        self._fitters = [Resampled(one, X, self._y, seed % SKLEARN_SEEDS) for one in learners]
        self.without_copies = 0

    def next_round(self, rng: np.random.Generator) -> Callable[[int], Estimator]:
        """Draw rows, and return what fits a learner on them, by its position."""
        rows = rng.integers(len(self._y), size=len(self._y))
        seed = sklearn_seed(rng)

        def fit(position: int) -> Estimator:
            seeds = wrapping.unset_seeds(self._learners[position], seed)
            model, without_copies = self._fitters[position].fit(rows, seeds, self._U)
            self.without_copies += without_copies
            return model

        return fit


def _terms(errors: Floats, consensus_error: Floats) -> Terms:
    """Summarise rounds × rows × K errors, with the jackknife over rounds in closed form."""
    rounds, rows = errors.shape[:2]
    mean = errors.mean(axis=0)  # ḡ − f
    deviations = (errors - mean).reshape(rounds, -1)  # gₜ − ḡ
    # For each round, as means over the test rows:
    spread = np.sum(deviations**2, axis=1) / rows  # (gₜ − ḡ)²
    pull = deviations @ mean.ravel() / rows  # (gₜ − ḡ)·(ḡ − f)
    distance = np.sum((errors - consensus_error) ** 2, axis=(1, 2)) / rows

    def jackknife_se(influence: Floats) -> float:
        """Up to a constant, `influence` is −(rounds − 1) times a term without each round."""
        return float(influence.std(ddof=1) / np.sqrt(rounds))

    bias2 = float(np.sum(mean**2) / rows)
    variance = float(spread.mean())
    return Terms(
        bias2=bias2,
        variance=variance,
        mse=bias2 + variance,
        distance=float(distance.mean()),
        bias2_se=jackknife_se(2 * pull - spread / (rounds - 1)),
        variance_se=jackknife_se(spread * rounds / (rounds - 1)),
        mse_se=jackknife_se(2 * pull + spread),
        distance_se=jackknife_se(distance),
    )
