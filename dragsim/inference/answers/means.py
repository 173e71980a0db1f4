"""A mean, a rate or the classes' shares. `mean` is docs/method.md, step by step."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dragsim.arrays import Mask
from dragsim.estimators.models.families import LINEAR
from dragsim.inference.answers.answer import Answer, ByGroup, found_in
from dragsim.inference.estimates.correction import best_correction, no_correction
from dragsim.inference.estimates.differences import Errors, Summary
from dragsim.inference.estimates.estimate import Caution, Estimate, no_interval
from dragsim.inference.estimates.fits import three_fits
from dragsim.inference.estimates.shares import share_intervals, stratified
from dragsim.inference.predictor.blend import Predictions, Predictor
from dragsim.inference.predictor.outcomes import Outcome, outcomes_of
from dragsim.inference.sampling.sampled import Sampled
from dragsim.inference.terms.target import summarised_target
from dragsim.inference.terms.terms import ModelRows
from dragsim.inference.terms.variables import groups_of


def mean(name: str, outcome: Outcome, level: float, *, is_share: bool) -> Summary:
    """Estimate the mean of an outcome that step 1 has predicted."""
    y, m, sampling = outcome.y, outcome.predicted, outcome.sampling
    if is_share:
        outcome = Outcome(y, Predictions(m.held_out.clip(0, 1), m.others.clip(0, 1)), sampling)

    # Step 2: the means β̂ of the targets, γ̂ of their predictions, and γ̂′ of all predictions.
    intercept = ModelRows([name], np.ones((len(y), 1)), np.ones((len(m.others), 1)))
    fits = three_fits(LINEAR, intercept, outcome)
    assert fits is not None  # a mean always exists
    caution = next((kind for kind, applies in fits.cautions.items() if applies[0]), None)
    beta = (
        np.average(y, weights=sampling.weights / sampling.weights[0]) if is_share else fits.coef[0]
    )

    # Steps 3 to 6: λ, the test of whether to use it, the variance and its degrees of freedom.
    before = no_correction(fits.plain)
    after = best_correction(fits.plain, fits.control, fits.may_be_corrected)
    plain = no_interval(beta) if fits.has_no_interval[0] else before.interval(0, beta, level)
    best = after.interval(0, beta, level) if after.weight[0] else plain  # β̂ − λ·(γ̂ − γ̂′)

    if is_share and caution is not Caution.ONE_CLUSTER:
        plain, best = share_intervals(outcome, plain, best, level)
        if sampling.strata is not None:
            plain, best = stratified(outcome, fits.plain, after, plain, best, level)
        caution = Caution.THIN if caution in (Caution.THIN, Caution.CONSTANT) else None
    estimate = Estimate.of(name, best, plain, after.gains[0], sampling.sizes)
    df = np.inf if fits.has_no_interval[0] else float(after.df[0])
    return Summary(estimate, caution, df, Errors(fits.plain, fits.control, after, outcome))


def means(rows: Sampled, predictor: Predictor, by: Any, level: float) -> Answer:
    """Estimate the target's mean or rate, or each class's share; with `by`, in each group."""
    is_rate = rows.exposure is not None
    target = summarised_target(rows.data, is_rate=is_rate)
    groups, notes = ([], []) if by is None else groups_of(rows.data, by)
    outcomes = outcomes_of(target, rows, predictor)
    if len(target.classes) == 2:
        outcomes.insert(0, _mirrored(outcomes[0]))

    if is_rate:
        names: tuple[str, ...] = ("rate",)
        subject = f"Rate of {target.name} for each unit of {rows.columns['exposure']}"
    elif target.classes:
        names, subject = target.classes, f"Share of each class of {target.name}"
    else:
        names, subject = ("mean",), f"Mean of {target.name}"
    is_share = outcomes[0].is_share and not is_rate
    if is_share and np.ptp(outcomes[0].y) == 0:
        notes.append(
            f"Every labelled row has {rows.data.y.tolist()[0]!r} in {target.name}. It is assumed "
            "to be a share, of which the other outcome has not been seen."
        )

    summaries, by_group = [], []
    for name, outcome in zip(names, outcomes, strict=True):
        if groups:
            in_rows = partial(_mean_in, name, outcome, level, is_share)
            by_group.append(ByGroup.of(groups, in_rows, outcome.sampling))
            summaries += by_group[-1].summaries
        else:
            summaries.append(mean(name, outcome, level, is_share=is_share))
    explained = max(one.explained for one in outcomes)
    return Answer(subject, found_in(summaries), notes, explained, by_group=by_group)


def _mean_in(name: str, outcome: Outcome, level: float, is_share: bool, rows: Mask) -> Summary:
    return mean(name, outcome.only(rows), level, is_share=is_share)


def _mirrored(second: Outcome) -> Outcome:
    """Return the indicator of the first of two classes."""
    predicted = Predictions(1 - second.predicted.held_out, 1 - second.predicted.others)
    return replace(second, y=1 - second.y, predicted=predicted)
