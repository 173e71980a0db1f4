"""Bias and variance of any estimator, by the lecture's virtual aggregation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier

from dragsim.io import escape
from dragsim.io.result import Record, Result
from dragsim.io.table import Column, Table, decimals_for, with_error
from dragsim.learn import samples
from dragsim.learn.encoding import MAX_DENSE_VALUES
from dragsim.learn.holdout import blaming
from dragsim.learn.members import class_scores, fit_with_unlabeled, seeded
from dragsim.runtime import checks
from dragsim.runtime.checks import Floats
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import resolve_seed, stream

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TERMS = ("bias2", "variance", "mse", "distance")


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
    """The result of `dragsim.learn.bias_variance`, which describes the attributes."""

    name: str
    others: Mapping[str, Terms]
    consensus: Floats
    includes_noise: bool
    votes: bool
    rounds: int
    seed: int

    __eq__, __hash__ = object.__eq__, object.__hash__

    def virtual(self, members: int) -> float:
        """Return the expected error of the mean of this many fits, each on fresh data."""
        spread = self.variance / (self.rounds - 1)
        return self.bias2 + spread * (self.rounds / checks.integer("members", members) - 1)

    @property
    def _bias_label(self) -> str:
        return "bias² plus noise" if self.includes_noise else "bias²"

    def _rows(self) -> list[tuple[str, Terms]]:
        consensus = Terms(self.bias2, 0, self.bias2, 0, self.bias2_se, 0, self.bias2_se, 0)
        return [(self.name, self), *self.others.items(), ("consensus", consensus)]

    def _records(self) -> list[Record]:
        bias = "bias2_plus_noise" if self.includes_noise else "bias2"
        keys = [*_TERMS, *(f"{term}_se" for term in _TERMS)]
        return [
            {"estimator": name, **{key.replace("bias2", bias): getattr(terms, key) for key in keys}}
            for name, terms in self._rows()
        ]

    def _summary(self) -> Record:
        return {"settings": {"rounds": self.rounds, "seed": self.seed}}

    def _tables(self, *, compact: bool) -> list[Table]:
        names, rows = zip(*self._rows(), strict=True)
        decimals = decimals_for(max(row.mse for row in rows))
        columns = [Column("estimator", names, left=True)]
        headers = (self._bias_label, "variance", "MSE", "from consensus")
        for term, header in zip(_TERMS, headers, strict=True):
            pairs = [(getattr(row, term), getattr(row, f"{term}_se")) for row in rows]
            columns.append(Column(header, [with_error(*pair, decimals) for pair in pairs]))
        return [Table(f"Squared error over {self.rounds:,} rounds, seed {self.seed}", columns)]

    def _notes(self) -> list[str]:
        notes = [
            f"The consensus is the mean of {self.name} over the rounds. Each {self._bias_label} "
            f"still holds 1/{self.rounds:,} of its row's variance."
        ]
        return notes + ["These are squared errors of votes, not error rates."] * self.votes

    def _layout(self) -> tuple[int, int, tuple[float, float]]:
        return 1, 1, (5.5, 1.4 + 0.35 * len(self._rows()))

    def _draw(self, axes: Sequence["Axes"]) -> None:
        names, rows = zip(*self._rows(), strict=True)
        terms = {
            key: [getattr(row, key) for row in rows] for key in ("bias2", "variance", "mse_se")
        }
        draw_bars(axes[0], names, terms, self._bias_label)
        axes[0].set_title(f"{self.rounds:,} rounds", loc="left")


def draw_bars(ax: "Axes", names: Sequence[str], terms: Mapping[str, Any], bias_label: str) -> None:
    """Stack each estimator's variance on its squared bias."""
    at, errors = range(len(names)), 2 * np.array(terms["mse_se"])
    ax.barh(at, terms["bias2"], color="#332288", label=bias_label)
    ax.barh(
        at, terms["variance"], left=terms["bias2"], xerr=errors, color="#88CCEE", label="variance"
    )
    ax.set_yticks(at, map(escape.plot_label, names))
    ax.invert_yaxis()
    ax.set_xlabel("mean squared error, ± 2 s.e.")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)


def bias_variance(
    estimator: Any,
    draw: Callable[[np.random.Generator], Sequence[Any]] | Sequence[Any],
    X_test: Any,
    f_test: Any,
    *,
    rounds: int = 200,
    compare: Mapping[str, Any] | None = None,
    noisy: bool = False,
    random_state: Any = None,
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
    draw : callable or tuple
        ``draw(rng)`` returns (X, y) or (X, y, X_unlabeled). Or give such a tuple itself: a fixed
        data set is bootstrapped, and `f_test` is then taken as noisy.
    X_test : array, DataFrame or sparse matrix
    f_test : array
        The true function at `X_test`.
    rounds : int
    compare : dict, optional
        Further estimators by name, such as bagged versions, fitted on the same data sets.
    noisy : bool
        Whether `f_test` holds observed targets. The first term is then bias² plus noise.
    random_state : int, RandomState or Generator, optional
        For the data sets, and for estimators whose own ``random_state`` is unset.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.

    Returns
    -------
    Result
        With ``bias2``, ``variance`` and ``mse``, their jackknife standard errors (``mse_se`` and
        so on), ``includes_noise``, the ``consensus`` at the test rows, and ``virtual(T)``, the
        error of averaging T fits on fresh data. ``others[name]`` has the same terms for each of
        `compare`, and ``distance``, its mean squared distance from the consensus.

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
        random_state = int(random_state.randint(2**31 - 1))
    seed, X_test = resolve_seed(random_state), samples.as_rows(X_test, "X_test")
    if np.shape(f_test)[:1] != X_test.shape[:1]:
        raise ValueError(f"f_test must hold one value for each of the {X_test.shape[0]} test rows")
    named = [(type(estimator).__name__, estimator), *(compare or {}).items()]
    sampler = draw if callable(draw) else _bootstrap(draw)
    classes = _indicator_classes(estimator, _data(sampler(stream(seed, 0)))[1], f_test)
    if classes is None:
        truth = samples.targets(f_test, X_test.shape[0], classes=False)[:, None]
    else:
        truth = np.ravel(f_test)[:, None] == classes
    if len(named) * rounds * truth.size > MAX_DENSE_VALUES:
        raise ValueError(f"rounds × test rows × estimators must be at most {MAX_DENSE_VALUES:,}")

    errors = np.empty((len(named), rounds, *truth.shape))
    with progress_bar("Rounds", rounds, enabled=progress) as advance:
        for index in range(rounds):
            rng = stream(seed, index)
            data, member_seed = _data(sampler(rng)), int(rng.integers(2**31 - 1))
            for (name, learner), row in zip(named, errors, strict=True):
                with blaming(name):
                    fit_with_unlabeled(model := seeded(learner, member_seed), *data)
                    if classes is None:
                        row[index] = np.reshape(model.predict(X_test), truth.shape) - truth
                    else:
                        row[index] = class_scores(model, X_test, classes, soft=False) - truth
            advance()

    offset = errors[0].mean(axis=0)
    first, *others = (_terms(one, offset) for one in errors)
    return BiasVariance(
        **vars(first),
        name=named[0][0],
        others=dict(zip(compare or {}, others, strict=True)),
        consensus=checks.frozen((offset + truth)[:, 0] if classes is None else offset + truth),
        includes_noise=noisy or not callable(draw),
        votes=is_classifier(estimator),
        rounds=rounds,
        seed=seed,
    )


def _data(drawn: Any) -> tuple[Any, Any, Any]:
    if not isinstance(drawn, tuple | list) or len(drawn) not in (2, 3):
        raise TypeError("draw must give (X, y) or (X, y, X_unlabeled)")
    X = samples.as_rows(drawn[0])
    if len(drawn[1]) != X.shape[0]:
        raise ValueError(f"draw gave {X.shape[0]} rows but {len(drawn[1])} targets")
    return X, np.asarray(drawn[1]), samples.unlabeled_rows(X, drawn[2] if len(drawn) == 3 else None)


def _bootstrap(fixed: Any) -> Callable[[np.random.Generator], Sequence[Any]]:
    X, y, U = _data(fixed)

    def draw(rng: np.random.Generator) -> Sequence[Any]:
        rows = rng.integers(len(y), size=len(y))
        return samples.take(X, rows), y[rows], U

    return draw


def _indicator_classes(estimator: Any, y: Any, f_test: Any) -> Any:
    """Return the classes to give an indicator each, or None if predictions count as numbers."""
    if not is_classifier(estimator) or (y.dtype.kind in "fiub" and np.unique(y).size <= 2):
        return None
    return np.unique(np.concatenate([y, np.ravel(f_test)]))


def _terms(errors: Floats, consensus_error: Floats) -> Terms:
    """Summarise rounds × rows × K errors, with the jackknife over rounds in closed form."""
    rounds, rows = errors.shape[:2]
    mean = errors.mean(axis=0)
    deviations = (errors - mean).reshape(rounds, -1)
    spread, pull = np.sum(deviations**2, axis=1) / rows, deviations @ mean.ravel() / rows
    distance = np.sum((errors - consensus_error) ** 2, axis=(1, 2)) / rows
    bias2, variance = float(np.sum(mean**2) / rows), float(spread.mean())
    # Up to a constant, each is −(rounds − 1) times the term with one round left out.
    influences = (
        2 * pull - spread / (rounds - 1),
        spread * rounds / (rounds - 1),
        2 * pull + spread,
        distance,
    )
    se = [float(values.std(ddof=1) / np.sqrt(rounds)) for values in influences]
    return Terms(bias2, variance, bias2 + variance, float(distance.mean()), *se)
