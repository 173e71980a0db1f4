"""The coefficients of a linear, logistic or Poisson model."""

from dataclasses import replace
from typing import Any

import numpy as np

from dragsim.estimators.models.families import Family
from dragsim.inference.answers.answer import Answer
from dragsim.inference.estimates.correction import best_correction, no_correction
from dragsim.inference.estimates.estimate import Estimate, Found, no_interval
from dragsim.inference.estimates.fits import three_fits
from dragsim.inference.predictor.blend import Predictor
from dragsim.inference.predictor.outcomes import Outcome, outcomes_of
from dragsim.inference.sampling.sampled import Sampled
from dragsim.inference.terms.target import family_and_target
from dragsim.inference.terms.terms import ModelRows, design_of, terms_of
from dragsim.report.words import listed
from dragsim.runtime.errors import InputValueError


def coefficients(family: Family, design: ModelRows, outcome: Outcome, level: float) -> Found:
    """Estimate every coefficient that the labelled rows determine, in the steps of `mean`."""
    fits = three_fits(family, design, outcome)
    if fits is None:
        return Found([], absent=design.names, separated_rows=len(outcome.y))
    before = no_correction(fits.plain)
    after = best_correction(fits.plain, fits.control, fits.may_be_corrected)

    estimates = []
    for j in map(int, np.flatnonzero(fits.estimable)):
        beta = fits.coef[j]
        plain = no_interval(beta) if fits.has_no_interval[j] else before.interval(j, beta, level)
        best = after.interval(j, beta, level) if after.weight[j] else plain
        sizes = outcome.sampling.sizes
        estimates.append(Estimate.of(design.names[j], best, plain, after.gains[j], sizes))
    names = np.array(design.names, dtype=object)
    named = {kind: list(names[fits.estimable & applies]) for kind, applies in fits.cautions.items()}
    return Found(estimates, named, list(names[~fits.estimable]), fits.separated_rows)


def model(
    rows: Sampled, predictor: Predictor, terms: Any, family_name: str, level: float
) -> Answer:
    """Estimate a model's coefficients; for several classes, those of each against the rest."""
    family, target = family_and_target(rows.data, family_name)
    made = terms_of(rows.data, terms)
    n = len(target.values)
    design, complete, notes = design_of(made.names, made.columns, n)
    notes = made.notes + notes
    del made

    outcomes = outcomes_of(target, rows, predictor)
    prefixes = [f"{label}: " for label in target.classes] if len(outcomes) > 1 else [""]
    parts = []
    for prefix, one in zip(prefixes, outcomes, strict=True):
        named = replace(design, names=[prefix + name for name in design.names])
        parts.append(coefficients(family, named, one.only(complete), level))
    if not any(part.estimates or part.separated_rows for part in parts):
        message = f"terms cannot be told apart in the labelled rows: {listed(design.names)}"
        raise InputValueError("terms", message)
    if not any(part.estimates for part in parts):
        raise InputValueError(
            "terms",
            f"terms fit {parts[0].separated_rows:,} labelled values of {target.name!r} exactly "
            f"(separation), and leave the {family.name} model no finite coefficient: use fewer",
        )

    subject = f"{family.name.capitalize()} model of {target.name}"
    if target.classes:
        whose = target.classes[-1] if len(outcomes) == 1 else "each class against the rest"
        subject += f" (log odds of {whose})"
    if rows.exposure is not None:
        subject += f" for each unit of {rows.columns['exposure']}"
    return Answer(subject, parts, notes, max(one.explained for one in outcomes), family.name)
