"""From a declared design to a `Sampling`, with sentences on what was assumed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dragsim.arrays import Floats, Indices
from dragsim.data.choose_columns import CHANCES
from dragsim.data.coding.screening import twins_of
from dragsim.data.gathering import check_no_repeats, gathered, why_not_to_use
from dragsim.data.sample import Data
from dragsim.inference.sampling.columns import DesignColumn
from dragsim.inference.sampling.declared import Declared, warned
from dragsim.inference.sampling.record import ROWS_DELETED, UNNAMED, rows_in_words
from dragsim.inference.sampling.sampling import Sampling
from dragsim.report.view import Caveat
from dragsim.report.words import listed, percent
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import MARKS
from dragsim.weights import effective_count

OPTIONS = "`cluster`, `strata`, `probability` or `weights`"
IF_A_RANDOM_PART = "The intervals hold only if those that were filled in are a random part of them."
_FEW_CLUSTERS = 20
_LEAST_EFFECTIVE_SHARE = 0.25  # of the labelled rows
_LEAST_STRATA = 3  # with two, clusters that lie in both are usual
_LEAST_DECIDING = 8  # labels
_MOST_MISSED = 0.8  # standard errors
_HEAVY = 10  # times the mean weight


@dataclass(frozen=True, eq=False)
class Sampled:
    """A user's rows, and how they were drawn. Arrays have the labelled rows first."""

    data: Data
    sampling: Sampling
    columns: Mapping[str, str]  # the name of each design argument's column
    exposure: Floats | None
    notes: list[str]
    # For the shift test: the rows, with first those whose labels `choose` did not draw, and their
    # design. None if there are no such labels, or their chances are no longer known.
    undrawn: tuple[Indices, Sampling] | None
    # The same for the rounds that were partly left empty, with their filled rows first.
    marked: tuple[Indices, Sampling] | None
    has_extreme_chances: bool  # with which no interval holds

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


def sampled(design: Declared, given: object) -> Sampled:
    """Code a user's rows, and weight them by their design. `given` is what they passed as X."""
    table, record, columns = design.table, design.record, dict(design.columns)
    reserved = [str(one.name) for option, one in columns.items() if option != "strata"]
    data = gathered(
        given if isinstance(given, Data) else table,
        assume=table.assumed,
        needs_columns=False,
        design=reserved if columns else None,
        rows=(design.is_labeled, design.is_unlabeled),
    )
    check_no_repeats(data)
    n = len(data.X)
    order = np.concatenate([data.labeled_rows, data.unlabeled_rows])
    notes = list(design.notes)
    if "strata" in columns and "blind" not in table.assumed:
        strata = pd.Series(design.values["strata"][order[:n]], dtype="category")
        if twins_of(data.y, [strata]):
            why = why_not_to_use(data, [str(columns["strata"])])
            raise InputValueError("strata", f"strata cannot be used: {why}")

    is_whole = record is None or not record.lacks_rows(order)
    if not is_whole:
        warned(ROWS_DELETED, notes)
        columns.pop("strata", None)  # their sizes have changed
    chances = _chances(design, order, notes)
    sampling = _sampling(design, columns, order, n, chances, design.rounds[order])
    sampling = replace(sampling, may_correct=is_whole and bool(data.coding.columns))
    if _clusters_recur(sampling) and "crossed" not in table.assumed:
        raise InputValueError(
            "cluster",
            f"most values of {columns['cluster']} recur in most strata of {columns['strata']}. If "
            'the clusters are numbered within each stratum, give `assume="nested"`. If the same '
            'clusters do lie in several strata, give `assume="crossed"`.',
        )
    too_extreme = "" if chances is None else _on_extreme_chances(sampling)
    notes += map(Caveat, [too_extreme] if too_extreme else _cautions(sampling))

    names = {option: str(column) for option, column in columns.items()}
    if chances is None:
        names.pop("probability", None)
    exposure = design.values["exposure"][order] if "exposure" in columns else None
    undrawn = (np.arange(len(order)), sampling) if record is None else _undrawn(design, order)
    return Sampled(
        data, sampling, names, exposure, notes, undrawn, _marked(design, order), bool(too_extreme)
    )


def _sampling(
    design: Declared,
    columns: Mapping[str, DesignColumn],
    order: Indices,
    n: int,
    chances: Floats | None,
    rounds: Floats | None = None,
) -> Sampling:
    """Return the design of some of the table's rows, of which the first n have labels."""
    values = {option: design.values[option][order] for option in columns}
    sampling = Sampling.simple(n, len(order) - n)
    if "weights" in values:
        sampling = replace(sampling, survey_weights=values["weights"] / values["weights"].max())
    if "cluster" in values:
        sampling = _clustered(sampling, values["cluster"], columns["cluster"], order)
    if chances is not None:
        sampling = _with_chances(sampling, chances, rounds)
    if "strata" in values:
        sampling = _stratified(sampling, values["strata"], columns["strata"], order)
    return sampling


def _chances(design: Declared, order: Indices, notes: list[str]) -> Floats | None:
    """Return the chances that the labels at hand had. Warn of marked rows that were left empty."""
    if "probability" not in design.values:
        return None
    chances: Floats | None = design.values["probability"][order]
    rounds, owed, record = design.rounds[order], design.owed[order], design.record
    if not owed.any():
        return chances
    erased = owed & (rounds == 0)
    if erased.any() and record and record.counts and "random" not in design.table.assumed:
        raise InputValueError(
            None,
            f"{erased.sum():,} of the labels that `choose` was given are missing now "
            f"({rows_in_words(design.table, order[erased])}). Put them back; or, if they are a "
            'random part of those labels, give `assume="random"`.',
        )
    is_filled = design.is_labeled[order]
    last = np.nanmax(rounds)
    marked = np.isin(rounds, [*rounds[owed], last])
    message = (
        f"{owed.sum():,} of the {marked.sum():,} rows marked in {MARKS} were left empty "
        f"({rows_in_words(design.table, order[owed])}). "
    )
    last_filled = rounds[is_filled].max()
    if last_filled == last:
        message += IF_A_RANDOM_PART
        notes.append(Caveat(message))
        return chances
    if record is not None and record.earlier is not None and last_filled == last - 1:
        chances = record.earlier[order]
        message += "So the chances from before that round are used."
    elif last_filled == 0 and (record is None or "probability" not in record.design):
        chances = None
        message += f"So {CHANCES} does not apply yet, and is not used."
    else:
        message += "The other labels' own chances are no longer known, so fill these in first."
        raise InputValueError(None, message)
    warned(message, notes)
    return chances


def _undrawn(design: Declared, order: Indices) -> tuple[Indices, Sampling] | None:
    """Return the first labels of `choose`'s file, with their design. It drew the others itself."""
    record = design.record
    assert record is not None
    is_first = record.rounds[order] == 0
    places = np.argsort(~is_first, kind="stable")
    chances = None
    if name := record.design.get("probability"):
        if record.last == 1:
            chances = record.before_last(order[places])
        elif name != UNNAMED and design.table.sources[0].find(name):
            chances = DesignColumn.of(design.table, "probability", name).chances()[order[places]]
        else:
            return None
    if record.design.get("strata") and "strata" not in design.columns:
        return None
    try:
        n = int(is_first.sum())
        return (places, _sampling(design, design.columns, order[places], n, chances)) if n else None
    except InputValueError:  # they lie in one cluster, or miss a stratum
        return None


def _marked(design: Declared, order: Indices) -> tuple[Indices, Sampling] | None:
    """Return the rows of the rounds that are partly filled in, each round as a stratum."""
    rounds, owed, is_filled = design.rounds[order], design.owed[order], design.is_labeled[order]
    places = np.flatnonzero(np.isin(rounds, np.intersect1d(rounds[owed], rounds[is_filled])))
    if not places.size:
        return None
    n = int(is_filled[places].sum())
    sampling = replace(
        Sampling.simple(n, len(places) - n), strata=_renumbered(rounds[places].astype(int))[0]
    )
    if "cluster" in design.values:
        sampling = replace(
            sampling, clusters=_renumbered(design.values["cluster"][order[places]])[0]
        )
    return places, sampling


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


def _with_chances(sampling: Sampling, chances: Floats, rounds: Floats | None) -> Sampling:
    """Give each labelled row 1/π. Those of a round stand for its rows that were left empty too."""
    n, _ = sampling.sizes
    stands_for = 1 / chances[:n]
    if rounds is not None:
        for number in np.unique(rounds[:n]):
            is_filled = rounds[:n] == number
            stands_for[is_filled] *= np.sum(rounds == number) / is_filled.sum()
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


def _clusters_recur(sampling: Sampling) -> bool:
    """Tell whether most clusters lie in most strata, as when each stratum numbers its own."""
    if sampling.clusters is None or sampling.strata is None:
        return False
    count = sampling.strata.max() + 1
    strata_of_each = np.bincount(np.unique(sampling.clusters * count + sampling.strata) // count)
    return bool(count >= _LEAST_STRATA and np.mean(strata_of_each > count / 2) > 0.5)


def _on_extreme_chances(sampling: Sampling) -> str:
    """Say why there is no interval, if the rows with the least chances are too easily missed.

    Then a few labels decide the variance, (Σ 1/π)²/Σ 1/π³ of them; and the share of the population
    that expects only two labels is as large as a mean's standard error in standard deviations.
    Beyond these bounds, the intervals of a target that follows the chances covered 75% to 93%.
    """
    order = np.argsort(sampling.chances)
    chances, weights = sampling.chances[order], sampling.pooled_weights[order]
    deciding = np.sum(1 / chances) ** 2 / np.sum(1 / chances**3)
    missed = weights[: np.searchsorted(np.cumsum(chances), 2) + 1].sum()
    se = np.sqrt(np.sum(weights**2 / chances))
    if deciding >= min(_LEAST_DECIDING, chances.sum() / 4) or missed <= _MOST_MISSED * se:
        return ""
    return (
        f"No intervals: the chances are too uneven. The {percent(missed)} of the population with "
        f"the least, from {chances[0]:.2g} up, can expect only two labels, which cannot show how "
        "those rows differ. Label more of them."
    )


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
            f"ones, and the heaviest has {sampling.weights.max():.1%} of the weight."
        )
    if sampling.strata is not None and (lone := np.sum(sampling.labeled_units_by_stratum == 1)):
        notes.append(
            f"In {lone:,} of the strata only one {unit} has a label. Its distance from the overall "
            "estimate stands in for the stratum's spread, which errs wide."
        )
    return notes
