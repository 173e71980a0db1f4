"""Predict the target of the unlabelled rows, or of later ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dragsim import defaults
from dragsim.arrays import Floats, Targets
from dragsim.data import own_rows
from dragsim.data.frames import Rows
from dragsim.data.gathering import gathered
from dragsim.data.overwriting import ResultOnRows
from dragsim.data.sample import Data
from dragsim.data.values.table import SourceTable
from dragsim.estimators.dragging.four_methods import MAX_BAGS, Comparison, row_losses
from dragsim.estimators.dragging.learners import LearnerChoice
from dragsim.estimators.models.glm import responses
from dragsim.estimators.models.inputs import TASKS
from dragsim.estimators.models.isolation import isolated
from dragsim.estimators.ratios.choice import RatioChoice, check_ratio
from dragsim.inference.predictor.blend import Predictor, predictor_for
from dragsim.inference.predictor.held_out import (
    TUNING_STREAM,
    CrossValidation,
    Loss,
    balanced_error,
    held_out_losses,
    learner_for,
)
from dragsim.inference.terms.target import Target, coded_target
from dragsim.report.result import write_text
from dragsim.runtime import checks
from dragsim.runtime.assumptions import Assume, assumed
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.seeds import Seed, resolve_seed, stream

_METHODS = ("base", "bagging", "dr-ssl", "dragging")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(ResultOnRows):
    r"""What `predict` found.

    Attributes
    ----------
    predicted : Series
        Numbers, or classes. A row has NaN if no labelled row has its category in some column.
    probabilities : DataFrame or None
        A column for each class, if the model gives them.
    frame : DataFrame
        The rows in their own columns, with ``predicted_COLUMN`` and ``probability_CLASS`` beside
        them. ``to_csv`` writes it.
    loss
        The held-out squared error or error rate: ``loss`` and ``se``.

    Examples
    --------
    >>> from dragsim.learn import predict, read_data
    >>> lines = ["x,y", *(f"{x},{2 * x + (-1) ** x}" for x in range(20)), "7.5,"]
    >>> from pathlib import Path
    >>> _ = Path("rows.csv").write_text("\n".join(lines))
    >>> list(predict(read_data("rows.csv", "y")).frame)
    ['x', 'y', 'predicted_y']
    """

    view_name = "dragsim.inference.prediction.view:PredictionView"

    data: Data
    target: Target
    rows: own_rows.OwnRows
    predicted: "pd.Series[float] | pd.Series[str]"
    probabilities: pd.DataFrame | None
    loss: Loss
    model: str
    seed: int

    @property
    def frame(self) -> pd.DataFrame:
        """The rows with their predictions."""
        added = self.predicted.to_frame()
        if self.probabilities is not None:
            added = added.join(self.probabilities.add_prefix("probability_"))
        return self.rows.beside(added)

    @property
    def _table(self) -> SourceTable:
        return self.data.table

    def _inputs(self) -> list[Path | None]:
        return [sheet.path for sheet in (*self.data.table.sources, self.rows.source)]

    def to_csv(self, path: PathLike | None = None) -> str:
        """Return the rows, with the separator and decimal mark of their file.

        Text that a spreadsheet would run gets a leading apostrophe. No labels are overwritten.

        Parameters
        ----------
        path : str or path, optional
            A file to which it is also written.
        """
        frame = self.frame
        if self.assumed:
            frame[own_rows.free_name("assumed", frame)] = " ".join(self.assumed)
        text = own_rows.as_csv(frame, Path(path or "").suffix, self.rows.source, self.data.table)
        if path is not None:
            write_text(self, path, text)
        return text


def predict(
    data: Data,
    *,
    rows: PathLike | Rows | None = None,
    learner: LearnerChoice | None = None,
    method: str | None = None,
    ratio: RatioChoice = defaults.OUR_RATIO,
    task: str = defaults.TASK,
    bags: int = defaults.LEARNER_BAGS,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
    assume: Assume = None,
) -> Prediction:
    r"""Predict the target, by the blend that `infer` uses or by one of the paper's four methods.

    Parameters
    ----------
    data : what `read_data` returns
        The labelled and the unlabelled rows.
    rows : path, DataFrame or array, optional
        Later rows. By default, all rows of `data` that have no target.
    learner : {"linear", "logistic", "svm", "tree", "forest"}, estimator or Learner, optional
        With a `method`, by default linear or logistic.
    method : {"base", "bagging", "dr-ssl", "dragging"}, optional
        With a `learner`, by default "base". With neither, the blend is used.
    ratio, task, bags, rng, workers, progress
        As in `assess`.
    assume : {"blind", "values"} or a sequence of them, optional
        As in `infer`.

    Returns
    -------
    Prediction

    Examples
    --------
    >>> from pathlib import Path
    >>> from dragsim.learn import predict, read_data
    >>> lines = ["x,y", *(f"{x},{2 * x + (-1) ** x}" for x in range(20)), "7.5,"]
    >>> _ = Path("rows.csv").write_text("\n".join(lines))
    >>> predict(read_data("rows.csv", "y")).predicted.round(1).tolist()
    [15.0]
    """
    if not isinstance(data, Data):
        raise InputTypeError("data", "data must be what read_data returns")
    checks.choice("task", task, ("auto", *TASKS))
    check_ratio(ratio)
    bags = checks.integer("bags", bags, at_most=MAX_BAGS)
    seed = resolve_seed(rng)
    data = gathered(data, assume=assumed(assume, ("blind", "values")))
    target = coded_target(data.y, task)
    classes = bool(target.classes)
    own = own_rows.unlabeled(data) if rows is None else own_rows.later(data, rows)
    predictor = predictor_for(data, None, seed, workers, progress)

    if learner is None and method is None:
        model = "the default blend"
        values, chances, loss = _by_blend(predictor, target, own.coded)
    else:
        method = checks.choice("method", method or "base", _METHODS)
        chosen = learner_for(target, learner)
        model = f"{method}, with the {chosen.name} learner"
        comparison = Comparison(chosen, ratio, bags, classes)
        values, chances, loss = _by_method(predictor, target, own.coded, comparison, method)

    labels = np.array(target.classes, dtype=object)
    predicted = pd.Series(labels[values] if classes else values, name=f"predicted_{target.name}")
    probabilities = None if chances is None else pd.DataFrame(chances, columns=labels)
    predicted = predicted.mask(own.is_unseen)
    if probabilities is not None:
        probabilities.loc[own.is_unseen] = np.nan
    return Prediction(
        data, target, own, predicted, probabilities, loss, model, seed, assumed=data.assumed
    )


def _by_blend(
    predictor: Predictor, target: Target, rows: Floats
) -> tuple[Targets, Floats | None, Loss]:
    """Return the predictions, the classes' probabilities and the held-out loss."""
    classes = bool(target.classes)
    with isolated():
        fits = [predictor(y, rows) for y in responses(target.values, classes=classes)]
    held_out: Targets = fits[0].held_out
    values: Targets = fits[0].others
    chances = None
    if classes:
        least = 0.5 / len(held_out)
        held_out = _probabilities([fit.held_out for fit in fits], least).argmax(axis=1)
        chances = _probabilities([fit.others for fit in fits], least)
        values = chances.argmax(axis=1)
    elif target.values.min() >= 0:  # a price or a count is not predicted below 0
        held_out = held_out.clip(0)
        values = values.clip(0)
    losses = row_losses(held_out, target.values, classes=classes)
    se = losses.std(ddof=1) / np.sqrt(len(losses))
    balanced = balanced_error(held_out, target.values) if classes else None
    return values, chances, Loss("blend", float(losses.mean()), float(se), balanced_error=balanced)


def _probabilities(indicators: list[Floats], least: float) -> Floats:
    """Turn predictions of the classes' indicators into probabilities that sum to 1."""
    if len(indicators) == 1:
        indicators = [1 - indicators[0], indicators[0]]
    chances = np.clip(np.column_stack(indicators), least, 1 - least)
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _by_method(
    predictor: Predictor, target: Target, rows: Floats, comparison: Comparison, method: str
) -> tuple[Targets, Floats | None, Loss]:
    """Return the same as `_by_blend`, for one of the paper's methods."""
    X = np.ascontiguousarray(predictor.X)
    U = np.ascontiguousarray(predictor.U)
    seed = predictor.execution.seed
    losses, _ = held_out_losses(
        CrossValidation(X, target.values, U, comparison, seed), predictor.execution
    )
    by_method = {one.method: one for one in losses}
    if method not in by_method:
        message = f"method {method} is not available for the {comparison.learner.name} learner"
        raise InputValueError("method", message)
    with isolated():
        model = comparison.model(method, X, target.values, U, stream(seed, TUNING_STREAM))
        has_chances = comparison.classes and hasattr(model, "predict_proba")
        chances = model.predict_proba(rows) if has_chances else None
        return np.ravel(model.predict(rows)), chances, by_method[method]
