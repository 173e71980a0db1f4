"""Assess whether unlabelled rows would help."""

from typing import Any

import numpy as np
import pandas as pd

from dragsim.io.inputs import listed
from dragsim.learn.assessing import rho
from dragsim.learn.assessing.data import Data, from_arrays
from dragsim.learn.assessing.folds import FOLDS, Problem, held_out_losses
from dragsim.learn.assessing.report import Assessment
from dragsim.learn.assessing.shift import compare_samples
from dragsim.learn.assessing.verdict import decide
from dragsim.learn.calibrated import TASKS
from dragsim.learn.learners import as_learner, one_quiet_core
from dragsim.learn.weighted import new_ratio
from dragsim.runtime import checks
from dragsim.runtime.seeds import Seed, resolve_seed, stream

MAX_LABELED = 100_000
MAX_CLASSES = 20
_FEW_CODES = 5  # whole numbers with no more values than this are taken as classes
_SMALL = 2_000_000  # with fewer values than this, starting processes costs more than it saves


def assess(
    X: Any,
    y: Any = None,
    X_unlabeled: Any = None,
    *,
    task: str = "auto",
    learner: Any = None,
    ratio: Any = "calibrated",
    bags: int = 25,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Assessment:
    """Tell whether unlabelled rows would help, and by how much.

    For each coefficient of a linear or logistic working model it estimates the paper's
    ρ = V₂/V₁ = 1 − Var(ū)/Var(u) of eq. 7, with ū cross-fitted. It cross-validates base, bagging,
    DR-SSL and dragging, and tests whether both samples come from one distribution.

    Parameters
    ----------
    X : array or DataFrame of shape (n, d), or what `read_data` returns
        Text, dates and gaps are coded as `read_data` describes.
    y : array of shape (n,)
        Rows with a missing target are unlabelled.
    X_unlabeled : array or DataFrame of shape (N, d), optional
    task : {"auto", "regression", "classification"}
        "auto" takes text, two values, or up to five whole numbers as classes.
    learner : {"linear", "logistic", "svm", "tree", "forest"}, estimator or Learner, optional
        For the held-out losses. By default the working model's kind.
    ratio : {"calibrated", "kulsif", "loglinear"} or object
        The weights for the held-out losses.
    bags : int
    rng : int or numpy.random.Generator
    workers : int, optional
        Processes for the folds. By default one for a small job, and otherwise one for each core.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.

    Returns
    -------
    Result
        With ``verdict``; ``gain``, which is ``prediction_gain`` or ``coefficient_gain``; the
        ``code`` that gets it; ``coefficients``, each with ``name``, ``estimate``, ``rho``,
        ``rho_low``, ``rho_high``, ``rho_effective`` and ``extra_rows``; ``losses``; ``shift``;
        ``labeled``, ``unlabeled`` and ``task``; and ``data``, the rows as numbers.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import assess
    >>> rng = np.random.default_rng(0)
    >>> X, U = rng.normal(size=(100, 2)), rng.normal(size=(1000, 2))
    >>> assess(X, X[:, 0] + rng.normal(size=100), U).verdict
    'There is no measurable gain from these unlabelled rows.'
    """
    checks.choice("task", task, TASKS)
    new_ratio(ratio, classes=False)
    bags, seed = checks.integer("bags", bags, at_most=10_000), resolve_seed(rng)
    if isinstance(X, Data) and (y is not None or X_unlabeled is not None):
        raise ValueError("y and X_unlabeled are in what read_data returned: leave them out")
    data = X if isinstance(X, Data) else from_arrays(X, y, X_unlabeled)
    X, U = (np.ascontiguousarray(rows) for rows in (data.X, data.X_unlabeled))
    if not FOLDS <= len(X) <= MAX_LABELED or len(U) < 2:
        raise ValueError(
            f"an assessment needs {FOLDS} to {MAX_LABELED:,} labelled rows and at least 2 "
            f"unlabelled ones, not {len(X):,} and {len(U):,}"
        )
    y, labels, remark = _targets(data.y, task)
    classes, task = bool(labels), "classification" if labels else "regression"
    chosen = as_learner(("logistic" if classes else "linear") if learner is None else learner)
    if chosen.estimator(classes=classes) is None:
        raise ValueError(f"learner {chosen.name} cannot do {task}: choose another, or set --task")
    if workers is None and chosen.name != "forest" and (50 * len(X) + len(U)) * X.shape[1] < _SMALL:
        workers = 1

    problem, names = Problem(X, y, U, classes, chosen, ratio, bags, seed), list(data.X.columns)
    losses = held_out_losses(problem, workers, progress=progress)
    with one_quiet_core():
        coefficients, remarks = rho.coefficients(X, y, U, names, labels)
        shift = compare_samples(X, U, names, stream(seed, 0))
    verdict = decide(problem, coefficients, losses, shift, data)
    return Assessment(
        verdict=verdict.text,
        prediction_gain=verdict.prediction_gain,
        coefficient_gain=verdict.coefficient_gain,
        code=verdict.code,
        coefficients=tuple(coefficients),
        losses=tuple(losses),
        shift=shift,
        data=data,
        remarks=(remark, *remarks),
        task=task,
        learner=chosen.name,
        ratio=ratio if isinstance(ratio, str) else type(ratio).__name__,
        bags=bags,
        seed=seed,
    )


def _targets(target: "pd.Series[Any]", task: str) -> tuple[Any, list[str], str]:
    """Return numbers or class codes, the classes' names if any, and a sentence on the task."""
    name, distinct, numeric = target.name, target.nunique(), target.dtype.kind in "fiu"
    if distinct < 2:
        raise ValueError(
            f"target {name!r} is constant, with the one value or class {target.tolist()[0]!r} in "
            "every labelled row, so there is nothing to learn"
        )
    if numeric and np.isinf(target).any():
        raise ValueError(f"target {name!r} contains infinity")
    how = "" if task != "auto" else " (inferred; --task overrides it)"
    if task == "auto":
        codes = not numeric or distinct == 2 or (distinct <= _FEW_CODES and (target % 1 == 0).all())
        task = "classification" if codes else "regression"
    if task == "regression":
        if not numeric and target.dtype.kind != "b":
            raise ValueError(f"target {name!r} does not hold numbers, which regression needs")
        return target.to_numpy(dtype=np.float64), [], f"Task: regression of {name}{how}."
    if distinct > MAX_CLASSES:
        raise ValueError(f"target {name!r} has {distinct:,} classes; the limit is {MAX_CLASSES}")
    labels = sorted(target.unique(), key=None if numeric else str)
    words = [f"{label:.15g}" if numeric else str(label) for label in labels]
    y = pd.Index(labels).get_indexer(pd.Index(target))
    counts = listed(
        [f"{word} ({count:,})" for word, count in zip(words, np.bincount(y), strict=True)]
    )
    odds = (
        f"The coefficients are for the log odds of {words[-1] if distinct == 2 else 'each class'}."
    )
    return y, words, f"Task: classification of {name}{how} into {counts}. {odds}"
