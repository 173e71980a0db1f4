"""The paper's base learners, and a user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dragsim.estimators.models.protocols import Estimator
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError

LOGISTIC_HAS_ALPHA = "alpha" in LogisticRegression().get_params()  # 1/C, from scikit-learn 1.10


@dataclass(frozen=True)
class Learner:
    """A base learner for `dragsim.study.run_study` or `dragsim.learn.assess`.

    It sees columns standardised on the labelled rows. It is tuned once on those rows, by the
    least 5-fold loss, and all four methods then use the same parameters.

    Parameters
    ----------
    name : str
        What tables call it.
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
    regressor: Estimator | None = None
    classifier: Estimator | None = None
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    dr_ssl: bool = True

    def __post_init__(self) -> None:
        if self.regressor is None and self.classifier is None:
            raise InputValueError(None, f"learner {self.name!r} needs a regressor or a classifier")

    def estimator(self, *, classes: bool) -> Any:
        """Return the estimator for a task, or None if there is none."""
        return self.classifier if classes else self.regressor


# The paper gives no settings. These were chosen to come near its base and bagging results.
_COSTS = {"C": [1.0, 0.1, 10.0, 0.01, 0.001]}
_PENALTIES = {"alpha": [1 / cost for cost in _COSTS["C"]]} if LOGISTIC_HAS_ALPHA else _COSTS
_TABLE = (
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
LEARNERS = {learner.name: learner for learner in _TABLE}
LearnerChoice = str | Learner | Estimator


def as_learner(argument: str, learner: LearnerChoice) -> Learner:
    """Return a learner from its name, from an estimator, or as it is."""
    if isinstance(learner, Learner):
        return learner
    if isinstance(learner, str) or not hasattr(learner, "fit"):
        return LEARNERS[checks.choice(argument, learner, LEARNERS)]
    if is_classifier(learner):
        return Learner(type(learner).__name__, classifier=learner)
    return Learner(type(learner).__name__, regressor=learner)


def is_built_in(learner: Learner) -> bool:
    """Tell one of the paper's learners, also in a copy that a worker has received."""
    return repr(LEARNERS.get(learner.name)) == repr(learner)
