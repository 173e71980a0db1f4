"""From columns or a formula to the rows of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.data.files.sheet import tidy
from dragsim.data.sample import Data
from dragsim.estimators.models.glm import SPARE_ROWS, independent_columns
from dragsim.inference.terms.variables import ModelTerms, column_name, variable, with_references
from dragsim.report.view import Caveat
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError

INTERCEPT = "(intercept)"


@dataclass(frozen=True)
class ModelRows:
    """The terms' values in the labelled and the unlabelled rows. The intercept is last."""

    names: list[str]
    labeled: Floats
    unlabeled: Floats


def terms_of(data: Data, terms: Any) -> ModelTerms:
    """Return the terms that a column, a list of columns or a formula gives."""
    column_names = {tidy(name).casefold() for name in data.table.features.columns}
    if isinstance(terms, str) and tidy(terms).casefold() not in column_names:
        from dragsim.inference.terms.formula import formula_terms  # formulaic is slow to load

        return formula_terms(data, terms)
    return _listed_terms(data, checks.one_or_many("terms", terms))


def _listed_terms(data: Data, wanted: Sequence[Any]) -> ModelTerms:
    """Return the terms that some columns give: a number, or indicators."""
    names = []
    columns = []
    chosen = dict.fromkeys(column_name(data, "terms", one) for one in wanted)
    variables, notes = with_references(data, [variable(data, "terms", one) for one in chosen])
    for one in variables:
        if not one.labels:
            names.append(one.name)
            columns.append(one.values)
        for place, label in enumerate(one.labels[1:], start=1):
            names.append(f"{one.name}={label}")
            columns.append((one.values == place).astype(float))
    return ModelTerms(names, columns, notes)


def on_incomplete_rows(complete: Mask, n: int) -> str:
    """Say which rows a model leaves out. The first n are labelled."""
    return Caveat(
        f"The model leaves out {np.sum(~complete[:n]):,} labelled and {np.sum(~complete[n:]):,} "
        "unlabelled rows with a gap in a term. It describes the complete rows."
    )


def design_of(
    names: Sequence[str], columns: Sequence[Floats], n: int
) -> tuple[ModelRows, Mask, list[str]]:
    """Return the design of the complete rows, which rows those are, and notes. n are labelled."""
    if not names:
        raise InputValueError("terms", "terms has no column that varies")
    rows = np.column_stack([*columns, np.ones(len(columns[0]))])
    complete = np.asarray(np.isfinite(rows).all(axis=1))
    labeled = int(complete[:n].sum())
    notes = []
    if not complete.all():
        rows = rows[complete]
        notes.append(on_incomplete_rows(complete, n))
    kept = independent_columns(rows[:, :-1]) if labeled else np.arange(len(names))
    if labeled < len(kept) + 1 + SPARE_ROWS:
        message = (
            f"terms has {len(kept):,} coefficients, too many for {labeled:,} complete labelled rows"
        )
        raise InputValueError("terms", message)
    if dropped := [name for j, name in enumerate(names) if j not in kept]:
        rows = rows[:, [*kept, -1]]
        notes.append(f"Dropped as constant, or collinear with earlier terms: {listed(dropped)}.")
    design = ModelRows([*(names[j] for j in kept), INTERCEPT], rows[:labeled], rows[labeled:])
    return design, complete, notes
