"""A quantile of the target."""

from functools import partial
from typing import Any

from dragsim.arrays import Floats, Mask
from dragsim.inference.answers.answer import Answer, ByGroup, found_in
from dragsim.inference.estimates.differences import Summary
from dragsim.inference.estimates.quantile import quantile, untied_scores
from dragsim.inference.predictor.blend import Predictor
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.inference.sampling.sampled import Sampled
from dragsim.inference.terms.target import summarised_target
from dragsim.inference.terms.variables import groups_of
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.seeds import stream

_TIES_STREAM = 5  # after that of the predictor


def quantiles(rows: Sampled, predictor: Predictor, tau: float, by: Any, level: float) -> Answer:
    """Estimate the target's quantile τ; with `by`, in each group."""
    target = summarised_target(rows.data, is_rate=False)
    if target.classes:
        message = f"quantile needs numbers, but {target.name!r} has classes"
        raise InputValueError("quantile", message)
    groups, notes = ([], []) if by is None else groups_of(rows.data, by)
    y = target.values
    scores = untied_scores(y, stream(predictor.execution.seed, _TIES_STREAM))
    of_scores = Outcome(scores, predictor(scores), rows.sampling)

    in_rows = partial(_quantile_in, tau, y, of_scores, level)
    by_group = [ByGroup.of(groups, in_rows, rows.sampling)] if groups else []
    summaries = by_group[0].summaries if groups else [quantile(tau, y, of_scores, level)]
    subject = f"Quantile {tau:g} of {target.name}"
    return Answer(subject, found_in(summaries), notes, of_scores.explained, by_group=by_group)


def _quantile_in(tau: float, y: Floats, of_scores: Outcome, level: float, rows: Mask) -> Summary:
    return quantile(tau, y[rows[: len(y)]], of_scores.only(rows), level)
