"""From a user's design columns to a `Sampling`, with sentences on what was assumed."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dragsim.arrays import Floats, Indices, Mask
from dragsim.data.frames import Rows
from dragsim.data.gathering import CHANCES, MARKS, gathered, source_table
from dragsim.data.sample import Data
from dragsim.learn.sampling.columns import DesignColumn
from dragsim.learn.sampling.sampling import Sampling
from dragsim.report.words import counted, listed
from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.weights import effective_count

DesignArgument = str | int | ArrayLike | None  # a column, or a value for each row
OPTIONS = "`cluster`, `strata`, `probability` or `weights`"
_FEW_CLUSTERS = 20
_LEAST_EFFECTIVE_SHARE = 0.25  # of the labelled rows
_HEAVY = 10  # times the mean weight


@dataclass(frozen=True, eq=False)
class Sampled:
    """A user's rows, and how they were drawn. Arrays have the labelled rows first."""

    data: Data
    sampling: Sampling
    columns: Mapping[str, str]  # the name of each design argument's column
    exposure: Floats | None
    drawn_chances: Floats  # π if every marked row had got its label
    owed: Mask  # the rows that `choose` marked, and that have no label
    notes: list[str]

    def assumption(self) -> str:
        """Say what sampling the intervals assume, and name the options that change it."""
        phrases = {
            "cluster": "the rows come in independent clusters, by {}",
            "strata": "the labels were drawn at random within each value of {}",
            "probability": "each row had the chance of a label that is in {}",
            "weights": "each row has the survey weight that is in {}",
        }
        given = [
            one.format(self.columns[key]) for key, one in phrases.items() if key in self.columns
        ]
        if not given:
            return (
                "Sampling: the labelled rows are taken as a simple random sample of independent "
                f"rows. If they are not, give {OPTIONS}."
            )
        if "cluster" not in self.columns:
            given.insert(0, "the rows are independent")
        if not {"strata", "probability"} & set(self.columns):
            given.append("the labelled ones are a random sample")
        return f"Sampling: {'; '.join(given)}. To change that, give {OPTIONS}."


def sampled(
    X: Rows | Data, y: ArrayLike | None, X_unlabeled: Rows | None, **design: DesignArgument
) -> Sampled:
    """Gather a user's rows, with the design that `infer`'s keywords describe."""
    table = source_table(X, y, X_unlabeled)
    if design["probability"] is None and table.sources[0].find(CHANCES):
        design["probability"] = CHANCES
    columns = {
        argument: DesignColumn.of(table, argument, wanted)
        for argument, wanted in design.items()
        if wanted is not None
    }
    values = {argument: _checked(column) for argument, column in columns.items()}
    reserved = [str(one.name) for argument, one in columns.items() if argument != "strata"]
    data = gathered(X if isinstance(X, Data) else table, design=reserved if columns else None)
    notes = []
    if "weights" in values and not values["weights"].all():
        notes.append(f"Left out {counted(np.sum(values['weights'] == 0), 'row')} of weight 0.")
        data = _only_rows(data, values["weights"] > 0)

    n = len(data.X)
    order = np.concatenate([data.labeled_rows, data.unlabeled_rows])
    values = {argument: one[order] for argument, one in values.items()}
    names = {argument: str(column) for argument, column in columns.items()}
    sampling = Sampling.simple(n, len(order) - n)
    if "weights" in values:
        sampling = replace(sampling, survey_weights=values["weights"] / values["weights"].max())
    if "cluster" in values:
        sampling = _clustered(sampling, values["cluster"], columns["cluster"], order)

    marked = np.zeros(len(order), bool)
    if "probability" in values and table.sources[0].find(MARKS):
        marked = DesignColumn.of(table, MARKS, MARKS).numbers()[order] == 1
    owed = marked & (np.arange(len(order)) >= n)
    if owed.any():
        notes.append(_warned_of_empty_rows(data, order[owed], int(marked.sum())))
    if owed.any() and not marked[:n].any():
        del names["probability"]
    elif "probability" in values:
        sampling = _with_chances(sampling, values["probability"], marked)
    if "strata" in values:
        sampling = _stratified(sampling, values["strata"], columns["strata"], order)

    drawn_chances = values.get("probability", sampling.chances)
    notes += _cautions(sampling)
    return Sampled(data, sampling, names, values.get("exposure"), drawn_chances, owed, notes)


def _checked(column: DesignColumn) -> Any:
    """Return a column's numbers, or each row's group."""
    if column.argument in ("cluster", "strata"):
        return column.groups()[0]
    values = column.numbers()
    if column.argument == "probability":
        column.check((values > 0) & (values <= 1), "a chance in (0, 1] in every row")
        column.check(values > 1e-12, "chances above 1e-12")
    elif column.argument == "weights":
        column.check(np.isfinite(values) & (values >= 0), "a weight of 0 or more in every row")
    else:
        column.check(np.isfinite(values) & (values > 0), "a number above 0 in every row")
    return values


def _only_rows(data: Data, wanted: Mask) -> Data:
    """Return the rows that are wanted among all those of the table."""
    ours = wanted[data.labeled_rows]
    theirs = wanted[data.unlabeled_rows]
    if not (ours.any() and theirs.any()):
        which = "unlabelled" if ours.any() else "labelled"
        raise InputValueError("weights", f"weights is 0 in every {which} row")
    return replace(
        data,
        X=data.X[ours].reset_index(drop=True),
        y=data.y[ours].reset_index(drop=True),
        X_unlabeled=data.X_unlabeled[theirs].reset_index(drop=True),
        labeled_rows=data.labeled_rows[ours],
        unlabeled_rows=data.unlabeled_rows[theirs],
    )


def _renumbered(groups: Indices) -> tuple[Indices, Indices]:
    """Number the groups from 0 in the order of their first rows. Return those rows too."""
    _, first, places = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[places], np.sort(first)


def _labels(column: DesignColumn, rows: Indices) -> list[str]:
    places, labels = column.groups()
    return [repr(labels[place]) for place in places[rows]]


def _clustered(
    sampling: Sampling, groups: Indices, column: DesignColumn, order: Indices
) -> Sampling:
    sampling = replace(sampling, clusters=_renumbered(groups)[0])
    if sampling.seen.sum() < 2:
        message = (
            f"cluster needs labelled rows in at least two clusters, but all are in the single "
            f"cluster {_labels(column, order[:1])[0]} of {column}"
        )
        raise InputValueError("cluster", message)
    return sampling


def _with_chances(sampling: Sampling, chances: Floats, marked: Mask) -> Sampling:
    """Give each labelled row 1/π. Marked rows that got a label stand for those that did not too."""
    n, _ = sampling.sizes
    stands_for = 1 / chances[:n]
    if marked.any():
        stands_for[marked[:n]] *= marked.sum() / marked[:n].sum()
    return replace(sampling, chances=chances, stands_for=stands_for)


def _stratified(
    sampling: Sampling, groups: Indices, column: DesignColumn, order: Indices
) -> Sampling:
    """Scale 1/π in each stratum, so that its labelled rows stand for all its rows."""
    n, _ = sampling.sizes
    strata, first_rows = _renumbered(groups)
    if (first_rows >= n).any():
        lacking = listed(_labels(column, order[first_rows[first_rows >= n]]))
        message = (
            f"strata needs a labelled row in every stratum, but {column} has none in {lacking}. "
            "Label some there, or merge strata"
        )
        raise InputValueError("strata", message)
    factors = np.bincount(strata) / np.bincount(strata[:n], sampling.stands_for)
    return replace(
        sampling,
        strata=strata,
        chances=np.minimum(sampling.chances / factors[strata], 1),
        stands_for=sampling.stands_for * factors[strata[:n]],
    )


def _warned_of_empty_rows(data: Data, rows: Indices, marked: int) -> str:
    places = data.table.places()[rows]
    message = (
        f"{len(rows):,} of the {marked:,} rows marked in {MARKS} were left empty ({places[0][0]}, "
        f"row {listed([number for _, number in places], 5)}). "
    )
    if len(rows) < marked:
        message += "The intervals hold only if those that were filled in are a random part of them."
    else:
        message += f"So {CHANCES} does not apply yet, and is not used."
    warnings.warn(message, DragsimWarning, stacklevel=4)
    return f"Warning: {message}"


def _cautions(sampling: Sampling) -> list[str]:
    """Point out few clusters, extreme weights, and strata with a single labelled unit."""
    notes = []
    n, _ = sampling.sizes
    unit = "row" if sampling.clusters is None else "cluster"
    if sampling.clusters is not None and (count := int(sampling.seen.sum())) < _FEW_CLUSTERS:
        notes.append(
            f"Only {count} clusters have labelled rows. With so few clusters the intervals are "
            "wide and rough; more clusters help more than more rows in each."
        )
    # Rows with a tiny chance count even if none got a label: E Σ(w/π)² = Σ w²/π over all rows.
    expected = 1 / np.sum(sampling.pooled_weights**2 / sampling.scaled_chances)
    effective = min(effective_count(sampling.weights), expected)
    if effective < _LEAST_EFFECTIVE_SHARE * n or sampling.weights.max() > _HEAVY / n:
        notes.append(
            f"The weights are extreme: the {n:,} labelled rows count as {effective:,.0f} equal "
            f"ones, and the heaviest has {sampling.weights.max():.1%} of the weight. The "
            "intervals may be too short."
        )
    if sampling.strata is not None and (lone := np.sum(sampling.labeled_units_by_stratum == 1)):
        notes.append(
            f"In {lone:,} of the strata only one {unit} has a label. Its distance from the overall "
            "estimate stands in for the stratum's spread, which errs wide."
        )
    return notes
