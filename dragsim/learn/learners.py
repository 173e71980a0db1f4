"""The paper's learners, and its four methods run on any one of them."""

import functools
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sklearn
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import ThreadpoolController

from dragsim.learn.dragging import DraggingClassifier, DraggingRegressor
from dragsim.learn.members import fit_weighted, seeded, weight_keyword
from dragsim.learn.samples import Splits
from dragsim.runtime import checks
from dragsim.runtime.checks import Floats

FOLDS = 5
LOGISTIC_HAS_ALPHA = "alpha" in LogisticRegression().get_params()  # 1/C, from scikit-learn 1.10


@dataclass(frozen=True)
class Learner:
    """A base learner for `dragsim.study.run_study` or `dragsim.learn.assess`.

    It sees columns standardised on the labelled rows. It is tuned once on those rows, by the
    least 5-fold loss, and all four methods then use the same parameters.

    Parameters
    ----------
    name : str
    regressor, classifier : estimator, optional
        At least one. A learner runs on the data sets of the tasks that it has an estimator for.
    grid : dict, optional
        The values to try for each parameter. A tie goes to the earlier value.
    dr_ssl : bool
        Whether to run DR-SSL, where the estimator takes ``sample_weight``.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from dragsim.study import Learner, run_study
    >>> near = Learner("near", KNeighborsRegressor(), grid={"n_neighbors": [1, 3]})
    >>> study = run_study("drssl1", near, labeled=10, trials=2, bags=3, rng=0, workers=1)
    >>> list(study.cells[0].losses)
    ['base', 'bagging', 'dragging']
    """

    name: str
    regressor: Any = None
    classifier: Any = None
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    dr_ssl: bool = True

    def __post_init__(self) -> None:
        if self.regressor is None and self.classifier is None:
            raise ValueError(f"learner {self.name!r} needs a regressor or a classifier")

    def estimator(self, *, classes: bool) -> Any:
        """Return the estimator for a task, or None if there is none."""
        return self.classifier if classes else self.regressor


# The paper gives no settings. These were chosen to come near its base and bagging results.
_COSTS = {"C": [1.0, 0.1, 10.0, 0.01, 0.001]}
_PENALTIES = {"alpha": [1 / cost for cost in _COSTS["C"]]} if LOGISTIC_HAS_ALPHA else _COSTS
LEARNERS = {
    learner.name: learner
    for learner in (
        Learner("linear", Ridge(), grid={"alpha": [1.0, 0.1, 10.0, 0.01, 100.0, 1000.0]}),
        Learner("logistic", classifier=LogisticRegression(max_iter=1000), grid=_PENALTIES),
        Learner("svm", classifier=SVC(kernel="linear"), grid=_COSTS),
        Learner(
            "tree",
            DecisionTreeRegressor(min_samples_split=10),
            DecisionTreeClassifier(min_samples_split=10),
            grid={"min_samples_leaf": [1, 2, 5, 10, 20]},
        ),
        Learner(
            "forest",
            RandomForestRegressor(50, max_features=1),
            RandomForestClassifier(100),
            dr_ssl=False,
        ),
    )
}


def as_learner(learner: Any) -> Learner:
    """Return a learner from its name, from an estimator, or as it is."""
    if isinstance(learner, Learner):
        return learner
    if hasattr(learner, "fit"):
        role = "classifier" if is_classifier(learner) else "regressor"
        return Learner(type(learner).__name__, **{role: learner})
    return LEARNERS[checks.choice("learner", learner, LEARNERS)]


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def one_quiet_core() -> Iterator[None]:
    """Compute on one thread, so that sums do not depend on the machine, and without warnings."""
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def losses(predictions: Any, y: Any, *, classes: bool) -> Floats:
    """Return each row's 0/1 loss or squared error."""
    predictions = np.ravel(predictions)
    return np.asarray(predictions != y if classes else (predictions - y) ** 2, dtype=np.float64)


def dealt_folds(y: Any, rng: np.random.Generator, *, classes: bool, count: int = FOLDS) -> Splits:
    """Deal shuffled rows into folds, class by class. Any class may be smaller than `count`."""
    order = rng.permutation(len(y))
    if classes:
        order = order[np.argsort(y[order], kind="stable")]
    tests = [np.sort(order[start::count]) for start in range(min(count, len(y)))]
    return [(np.setdiff1d(order, test), test) for test in tests]


def _fitted(estimator: Any, X: Floats, y: Any, weights: Floats | None = None) -> Any:
    model = sklearn.clone(estimator)
    present = y if weights is None else y[weights > 0]
    if is_classifier(model) and (present == present[0]).all():
        return DummyClassifier().fit(X[: len(present)], present)
    return model.fit(X, y) if weights is None else fit_weighted(model, X, y, weights)


def standardised(X: Floats, *others: Floats) -> list[Floats]:
    """Scale tables by the first one's means and standard deviations."""
    scaler = StandardScaler().fit(X)
    return [scaler.transform(rows) for rows in (X, *others)]


def tuned(learner: Learner, X: Floats, y: Any, rng: np.random.Generator, *, classes: bool) -> Any:
    """Return the unfitted estimator with the least cross-validated loss."""
    estimator = seeded(learner.estimator(classes=classes), int(rng.integers(2**31 - 1)))
    folds = dealt_folds(y, rng, classes=classes)

    def loss(candidate: Any) -> float:
        held = ((_fitted(candidate, X[train], y[train]), test) for train, test in folds)
        return float(sum(losses(m.predict(X[t]), y[t], classes=classes).sum() for m, t in held))

    candidates = [
        sklearn.clone(estimator).set_params(**dict(zip(learner.grid, values, strict=True)))
        for values in itertools.product(*learner.grid.values())
    ]
    return min(candidates, key=loss) if len(candidates) > 1 else candidates[0]


@dataclass
class _Known:
    """A ratio whose weights have been estimated already."""

    weights_: Floats

    def fit(self, X: Any, y: Any, X_unlabeled: Any) -> None:
        pass


def four_methods(
    learner: Learner,
    X: Floats,
    y: Any,
    weights: Floats,
    X_test: Floats,
    rng: np.random.Generator,
    *,
    classes: bool,
    bags: int,
) -> dict[str, Any]:
    """Return each method's predictions. Bagging and dragging share their random numbers."""
    X, X_test = standardised(X, X_test)
    # Checks take a third of the time of such small fits, and the built-in learners need none.
    ours = repr(LEARNERS.get(learner.name)) == repr(learner)
    with sklearn.config_context(assume_finite=ours, skip_parameter_validation=ours):
        estimator = tuned(learner, X, y, rng, classes=classes)
        options: dict[str, Any] = {
            "ratio": _Known(weights),
            "n_estimators": bags,
            "random_state": int(rng.integers(2**31 - 1)),
        }
        kind = (
            functools.partial(DraggingClassifier, voting="hard") if classes else DraggingRegressor
        )
        found = {"base": _fitted(estimator, X, y).predict(X_test)}
        found["bagging"] = kind(estimator, **options).fit(X, y).predict(X_test)
        if learner.dr_ssl and weight_keyword(estimator):
            found["dr-ssl"] = _fitted(estimator, X, y, weights).predict(X_test)
        found["dragging"] = kind(estimator, **options).fit(X, y, X_unlabeled=X).predict(X_test)
    return found
