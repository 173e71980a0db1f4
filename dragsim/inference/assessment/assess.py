"""Assess whether unlabelled rows would help."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.data.choose_columns import CHANCES
from dragsim.data.frames import Rows
from dragsim.data.gathering import check_no_repeats, gathered
from dragsim.data.sample import Data
from dragsim.estimators.dragging.four_methods import MAX_BAGS, Comparison
from dragsim.estimators.dragging.learners import LearnerChoice
from dragsim.estimators.models.inputs import TASKS
from dragsim.estimators.models.isolation import isolated
from dragsim.estimators.ratios.choice import RatioChoice, check_ratio
from dragsim.inference.answers.two_samples import TwoSampleResult
from dragsim.inference.assessment import snippet, verdict
from dragsim.inference.assessment.rho import Coefficient, WorkingFit, complete_rows, working_fit
from dragsim.inference.predictor.blend import MAX_LABELED, SMALL_JOB, predictor_for
from dragsim.inference.predictor.held_out import (
    FOLDS,
    SHIFT_STREAM,
    CrossValidation,
    Loss,
    held_out_losses,
    learner_for,
)
from dragsim.inference.sampling.shift import Shift, compare_samples
from dragsim.inference.terms.target import Target, coded_target
from dragsim.report.result import view_of
from dragsim.runtime import checks
from dragsim.runtime.assumptions import Assume, assumed
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.seeds import Seed, resolve_seed, stream
from dragsim.runtime.units import Execution


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(TwoSampleResult):
    """What `assess` found.

    Attributes
    ----------
    verdict : str
    gain, prediction_gain, mean_gain, coefficient_gain : bool
        The first is any of the others.
    code : str or None
        The lines of Python that get the gain.
    means, coefficients : tuple
        Each with ``name``, ``estimate``, ``rho``, ``rho_low``, ``rho_high``, ``rho_effective``
        and ``extra_rows``.
    losses : tuple
        Each method's held-out ``loss``, and its ``difference`` from the one that it extends.
    shift
        The test that both samples come from one distribution: ``p_value`` and ``detected``.
    labeled, unlabeled : int
    task : str
    data : Data
        The rows as numbers.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import assess
    >>> X = np.random.default_rng(0).normal(size=(1100, 1))
    >>> assess(X[:100], X[:100, 0] ** 2, X[100:]).coefficient_gain
    True
    """

    view_name = "dragsim.inference.assessment.view:AssessmentView"

    data: Data
    target: Target
    fit: WorkingFit
    losses: tuple[Loss, ...]
    degenerate_folds: int
    shift: Shift
    code: str | None
    learner: str
    ratio: str
    bags: int
    seed: int

    @property
    def coefficients(self) -> tuple[Coefficient, ...]:
        """The working model's coefficients, the intercept last."""
        return self.fit.coefficients

    @property
    def means(self) -> tuple[Coefficient, ...]:
        """The target's mean, or the classes' shares."""
        return self.fit.means

    @property
    def mean_gain(self) -> bool:
        """Whether the ρ of the mean, or of a share, is clearly below 1."""
        return verdict.sharper_mean(self.fit, self.shift) is not None

    @property
    def prediction_gain(self) -> bool:
        """Whether a weighted method clearly has a lower held-out loss."""
        return verdict.better_predictor(self.losses) is not None

    @property
    def coefficient_gain(self) -> bool:
        """Whether some slope's ρ is clearly below 1."""
        return verdict.sharper_coefficient(self.fit, self.shift) is not None

    @property
    def gain(self) -> bool:
        """Whether the verdict claims a gain of any kind."""
        return self.prediction_gain or self.mean_gain or self.coefficient_gain

    @property
    def task(self) -> str:
        """The task that was given, or inferred."""
        return self.target.task

    @property
    def verdict(self) -> str:
        """The verdict in words."""
        view: Any = view_of(self)
        return str(view.verdict())


def assess(
    X: Rows | Data,
    y: ArrayLike | None = None,
    X_unlabeled: Rows | None = None,
    *,
    task: str = defaults.TASK,
    learner: LearnerChoice | None = None,
    ratio: RatioChoice = defaults.OUR_RATIO,
    bags: int = defaults.LEARNER_BAGS,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
    assume: Assume = None,
) -> Assessment:
    """Tell whether unlabelled rows would help, and by how much.

    For the mean, and for each coefficient of a linear or logistic model on all columns, it reports
    the share of variance that `infer` leaves: the paper's ρ = V₂/V₁ of eq. 7. It cross-validates
    base, bagging, DR-SSL and dragging, and tests whether both samples come from one distribution.
    It takes the labelled rows as a simple random sample, and cannot follow another design.

    Parameters
    ----------
    X : array or DataFrame of shape (n, d), or what `read_data` returns
        Text, dates and gaps are coded as `read_data` describes. The model takes complete rows.
    y : array of shape (n,)
        Rows with a missing target are unlabelled.
    X_unlabeled : array or DataFrame of shape (N, d), optional
        The rows without a target.
    task : {"auto", "regression", "classification"}
        "auto" takes text, two values, or up to five whole numbers as classes.
    learner : {"linear", "logistic", "svm", "tree", "forest"}, estimator or Learner, optional
        For the held-out losses. By default the working model's kind.
    ratio : {"calibrated", "kulsif", "loglinear"} or object
        The weights for the held-out losses.
    bags : int
        The number of bags in the held-out comparison.
    rng : int or numpy.random.Generator
        By default 0, so that the same rows get the same verdict.
    workers : int, optional
        Processes for the folds. By default one for a small job, and otherwise one for each core.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.
    assume : {"blind", "independent", "values"} or a sequence of them, optional
        As in `infer`.

    Returns
    -------
    Assessment

    References
    ----------
    Kawakita, M. and Kanamori, T. (2013). Semi-supervised learning with density-ratio estimation.
    Machine Learning 91, 189-209.

    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import assess
    >>> rng = np.random.default_rng(0)
    >>> X, U = rng.normal(size=(100, 2)), rng.normal(size=(1000, 2))
    >>> assess(X, rng.normal(size=100), U).verdict
    'There is no measurable gain from these unlabelled rows.'
    """
    checks.choice("task", task, ("auto", *TASKS))
    check_ratio(ratio)
    bags = checks.integer("bags", bags, at_most=MAX_BAGS)
    seed = resolve_seed(rng)
    data = _gathered(X, y, X_unlabeled, assumed(assume, ("blind", "independent", "values")))
    X = np.ascontiguousarray(data.X)
    U = np.ascontiguousarray(data.X_unlabeled)
    target = coded_target(data.y, task)
    classes = bool(target.classes)
    chosen = learner_for(target, learner)
    complete = complete_rows(data)

    small_job = chosen.name != "forest" and (50 * len(X) + len(U)) * X.shape[1] < SMALL_JOB
    if workers is None and small_job:
        workers = 1
    problem = CrossValidation(X, target.values, U, Comparison(chosen, ratio, bags, classes), seed)
    losses, degenerate_folds = held_out_losses(
        problem, Execution(seed, workers, None, None, progress)
    )
    names = list(data.X.columns)
    with isolated():
        predictor = predictor_for(data, None, seed, workers, progress)
        fit = working_fit(predictor, target, complete)
        shift = compare_samples(X, U, names, predictor.sampling, stream(seed, SHIFT_STREAM))

    code = None
    if winner := verdict.better_predictor(losses):
        code = snippet.for_prediction(data, problem, winner.method)
    slope = verdict.sharper_coefficient(fit, shift)
    if slope or verdict.sharper_mean(fit, shift):
        estimates = snippet.for_estimates(
            data, target, seed, model=slope is not None, has_gaps=not complete.all()
        )
        code = f"{estimates}\n\n{code}" if code else estimates
    return Assessment(
        data=data,
        target=target,
        fit=fit,
        losses=tuple(losses),
        degenerate_folds=degenerate_folds,
        shift=shift,
        code=code,
        learner=chosen.name,
        ratio=ratio if isinstance(ratio, str) else type(ratio).__name__,
        bags=bags,
        seed=seed,
        assumed=data.assumed,
    )


def _gathered(
    X: Rows | Data, y: ArrayLike | None, X_unlabeled: Rows | None, assume: tuple[str, ...]
) -> Data:
    data = gathered(X, y, X_unlabeled, assume=assume)
    check_no_repeats(data)
    if data.table.sources[0].find(CHANCES):
        message = (
            f"assess cannot follow a sampling design, and these rows have one in {CHANCES}: "
            "`infer` follows it, and says what the unlabelled rows were worth"
        )
        raise InputValueError(None, message)
    n = len(data.X)
    N = len(data.X_unlabeled)
    if not FOLDS <= n <= MAX_LABELED or N < 2:
        raise InputValueError(
            None,
            f"an assessment needs {FOLDS} to {MAX_LABELED:,} labelled rows and at least 2 "
            f"unlabelled ones, not {n:,} and {N:,}",
        )
    return data
