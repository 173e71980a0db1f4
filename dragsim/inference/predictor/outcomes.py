"""What is averaged or modelled, with its predictions: step 1 of docs/method.md."""

from dataclasses import dataclass, replace

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.estimators.models.glm import responses
from dragsim.inference.predictor.blend import Predictions, Predictor
from dragsim.inference.sampling.sampled import Sampled
from dragsim.inference.sampling.sampling import Sampling
from dragsim.inference.terms.target import Target


@dataclass(frozen=True)
class Outcome:
    """Numbers for the labelled rows, their predictions, and the design that weights them."""

    y: Floats
    predicted: Predictions
    sampling: Sampling

    @property
    def explained(self) -> float:
        """The predictions' held-out R²."""
        return self.predicted.explained(self.y)

    @property
    def is_share(self) -> bool:
        """Whether it holds only zeros and ones."""
        return bool(np.isin(self.y, (0, 1)).all())

    def only(self, rows: Mask) -> "Outcome":
        """Return the outcome in some rows, of which the labelled ones come first."""
        ours, theirs = np.split(rows, [len(self.y)])
        predicted = Predictions(self.predicted.held_out[ours], self.predicted.others[theirs])
        return Outcome(self.y[ours], predicted, self.sampling.only(rows))


def outcomes_of(target: Target, rows: Sampled, predictor: Predictor) -> list[Outcome]:
    """Return what is averaged or modelled: the target, its classes' indicators, or its rate."""
    if rows.exposure is not None:
        return [_rate(np.asarray(target.values, float), rows.exposure, predictor)]
    if len(target.classes) == 1:
        each: list[Floats] = [np.ones(len(target.values))]
    else:
        each = responses(target.values, classes=bool(target.classes))
    return [Outcome(y, predictor(y), rows.sampling) for y in each]


def _rate(counts: Floats, exposure: Floats, predictor: Predictor) -> Outcome:
    """Return y/e with the weight e. Its Poisson score, Σ e·x·(y/e − μ), has the offset log e.

    A rate from a short exposure is mostly noise, so the predictor gets it shrunk to the mean.
    """
    ours = exposure[: len(counts)]
    overall = counts.sum() / ours.sum()
    shrunk = overall + (counts - overall * ours) / np.maximum(ours, np.median(ours))
    weights = predictor.sampling.survey_weights * exposure / exposure.max()
    sampling = replace(predictor.sampling, survey_weights=weights)
    return Outcome(counts / ours, predictor(shrunk), sampling)
