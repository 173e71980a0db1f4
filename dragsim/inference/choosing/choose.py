"""Choose the rows to label next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dragsim.arrays import Floats, Indices, Mask
from dragsim.data import own_rows
from dragsim.data.choose_columns import (
    CHANCES,
    DESIGN,
    EARLIER_CHANCES,
    OF_OPTIONS,
    ROUNDS,
    is_of_choose,
)
from dragsim.data.frames import Rows
from dragsim.data.gathering import MIN_LABELED, source_table
from dragsim.data.overwriting import ResultOnRows
from dragsim.data.sample import Data
from dragsim.data.values.table import SourceTable
from dragsim.estimators.models.isolation import isolated
from dragsim.estimators.models.protocols import Estimator
from dragsim.inference.choosing.priorities import priorities
from dragsim.inference.predictor.blend import predictor_for
from dragsim.inference.predictor.held_out import SHIFT_STREAM
from dragsim.inference.sampling.declared import Declared, DesignArgument, declared
from dragsim.inference.sampling.record import UNNAMED, Record
from dragsim.inference.sampling.sampled import sampled
from dragsim.inference.sampling.shift import checked_shift
from dragsim.inference.terms.target import checked_family
from dragsim.inference.terms.terms import terms_of
from dragsim.report.result import write_text
from dragsim.runtime import checks
from dragsim.runtime.assumptions import OF_A_DESIGN, Assume, assumed
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import MARKS, PathLike
from dragsim.runtime.seeds import Seed, resolve_seed, stream
from dragsim.weights import inclusion_chances

_DRAW_STREAM = 6  # after that of the ties
_UNIFORM = 0.25  # the part of the labels that is spread evenly, so that no weight is extreme


@dataclass(frozen=True, eq=False, repr=False)
class Choice(ResultOnRows):
    """What `choose` found.

    Attributes
    ----------
    rows : ndarray
        The chosen rows' positions among those without a target, in rising order.
    probability : ndarray
        Each row's chance of having a label after this round, the labelled rows first.
    frame : DataFrame
        All rows in their own columns and order, with ``to_label`` (1 or 0), ``label_probability``,
        ``label_round`` and ``label_design``. If they apply, it also has ``earlier_probability``,
        and a column such as ``label_cluster`` for a design that was given as values.
        ``to_csv`` writes it. Fill in the marked rows for `infer`.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import choose
    >>> X = np.random.default_rng(0).normal(size=(1000, 1))
    >>> choice = choose(X[:50], X[:50, 0] > 0, X[50:], count=100)
    >>> list(choice.frame)[:4], int(choice.frame["to_label"].sum())
    (['x0', 'y', 'to_label', 'label_probability'], 100)
    """

    view_name = "dragsim.inference.choosing.view:ChoiceView"

    design: Declared
    # These are for every row of the user's table, in its order.
    record: Record
    chosen: Mask
    is_kept: Mask  # not a second file's copy of a labelled row
    purpose: str
    remarks: tuple[str, ...]
    seed: int

    @property
    def chances(self) -> Floats:
        """Each row's chance of a label, in the table's order."""
        return self.record.chances

    @property
    def marked(self) -> Mask:
        """The chosen rows, and those of an earlier round that are still empty."""
        return self.chosen | self.design.owed

    @property
    def _has_target(self) -> Mask:
        return self.design.table.target.notna().to_numpy()

    @property
    def rows(self) -> Indices:
        """The chosen rows' positions among the unlabelled ones."""
        return np.flatnonzero(self.chosen[~self._has_target])

    @property
    def probability(self) -> Floats:
        """Each row's chance of a label, the labelled rows first."""
        return np.concatenate([self.chances[self._has_target], self.chances[~self._has_target]])

    @property
    def frame(self) -> pd.DataFrame:
        """The user's rows, with the marks and the chances."""
        table, record, is_kept = self.design.table, self.record, self.is_kept
        frame = own_rows.cells_of(table, is_kept)
        target = table.target
        if target.name in frame and table.sources[0].path:  # a second file's targets were not read
            frame[target.name] = frame[target.name].where(self._has_target[is_kept], "")
        else:
            name = own_rows.free_name(str(target.name), frame)
            frame[name] = target[is_kept].infer_objects().to_numpy()
        added = {MARKS: self.marked.astype(int), CHANCES: record.chances, ROUNDS: record.rounds}
        if record.earlier is not None:
            added[EARLIER_CHANCES] = record.earlier
        for option, column in OF_OPTIONS.items():
            if record.design.get(option) == column:
                added[column] = self.design.values[option]
        frame = frame.drop(columns=[name for name in frame if is_of_choose(str(name))])
        frame = frame.assign(**{name: values[is_kept] for name, values in added.items()})
        return frame.assign(**{DESIGN: record.text})

    @property
    def _table(self) -> SourceTable:
        return self.design.table

    def to_csv(self, path: PathLike | None = None) -> str:
        """Return `frame`, with the separator and decimal mark of the user's file.

        Text that a spreadsheet would run gets a leading apostrophe. No labels are overwritten.

        Parameters
        ----------
        path : str or path, optional
            A file to which it is also written.
        """
        table = self.design.table
        text = own_rows.as_csv(
            self.frame.astype({ROUNDS: "Int64"}), Path(path or "").suffix, table.sources[0], table
        )
        if path is not None:
            write_text(self, path, text)
        return text


def choose(
    X: Rows | Data,
    y: ArrayLike | None = None,
    X_unlabeled: Rows | None = None,
    *,
    count: int,
    terms: str | Sequence[str | int] | None = None,
    family: str = "auto",
    cluster: DesignArgument = None,
    probability: DesignArgument = None,
    strata: DesignArgument = None,
    weights: DesignArgument = None,
    exposure: DesignArgument = None,
    predictor: Estimator | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
    assume: Assume = None,
) -> Choice:
    """Choose which rows to label next, at random and with known chances.

    A row is drawn with a chance q that grows with its expected error times its reach on the mean
    and on the model's slopes. If it had the chance π₀ of being labelled already, it now has

        π = π₀ + (1 − π₀)·q,

    and `infer` weights it by 1/π. That holds for the rows that were labelled first, too.

    Parameters
    ----------
    X, y, X_unlabeled
        As in `infer`. The first labels must be a random sample, or come with their design. If they
        are under 10, or all alike, the rows are chosen with equal chances.
    count : int
        The number of rows to choose.
    terms, family
        The model that you will ask `infer` for. Without one, the rows serve the mean or the shares.
    cluster, probability, strata, weights, exposure, predictor, rng, workers, progress, assume
        As in `infer`. They describe the labels so far; rows are always chosen one by one.

    Returns
    -------
    Choice

    References
    ----------
    Zrnic, T. and Candès, E. (2024). Active statistical inference. ICML.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import choose, infer
    >>> rng = np.random.default_rng(0)
    >>> x = rng.exponential(size=(2000, 1))
    >>> truth = x[:, 0] * rng.normal(2, 1, 2000)
    >>> y = np.where(np.arange(2000) < 100, truth, np.nan)
    >>> rows = choose(x, y, count=200, terms=[0]).frame
    >>> rows["y"] = rows["y"].mask(rows["to_label"] == 1, truth)
    >>> slope = infer(rows.drop(columns="y"), rows["y"], terms=["x0"])["x0"]
    >>> slope.low < 2 < slope.high
    True
    """
    count = checks.integer("count", count)
    family = checked_family(family, terms, exposure)
    seed = resolve_seed(rng)
    design = declared(
        source_table(X, y, X_unlabeled, assumed(assume, OF_A_DESIGN)),
        cluster=cluster,
        probability=probability,
        strata=strata,
        weights=weights,
        exposure=exposure,
    )
    table = design.table
    y_so_far = table.target[design.is_labeled]
    order = np.concatenate(list(map(np.flatnonzero, (design.is_labeled, design.is_unlabeled))))
    is_kept = np.ones(len(table.target), dtype=bool)
    remarks = design.notes
    rows = None
    if len(y_so_far) >= MIN_LABELED:
        rows = sampled(design, X)
        order = np.concatenate([rows.data.labeled_rows, rows.data.unlabeled_rows])
        is_kept = ~rows.data.copies
        remarks = [*rows.data.notes, *rows.notes, rows.assumption()]
        shift = checked_shift(rows, stream(seed, SHIFT_STREAM))
        remarks += [shift.warning] if shift.detected else []
    if design.record is not None and design.record.lacks_rows(order):
        message = "rows have been deleted or added since `choose` wrote this file: give it whole"
        raise InputValueError(None, message)
    is_open = np.isnan(design.rounds[order])
    if count > is_open.sum():
        message = f"count is {count:,}, but only {is_open.sum():,} rows are left to choose from"
        raise InputValueError("count", message)

    priority = np.ones(len(order))
    if (
        rows is None
        or not rows.data.coding.columns
        or (terms is not None and y_so_far.nunique() < 2)
    ):
        purpose = "a random sample"
        why = "there are too few labels"
        if rows is not None:
            why = "all labels so far are alike" if rows.data.coding.columns else "no column is left"
        remarks = [*remarks, f"The rows were chosen at random, since {why} to learn from."]
        if rows is not None and terms is not None:
            terms_of(rows.data, terms)  # a misspelt one is still refused
    else:
        purpose = "the mean" if terms is None else "the mean and the model's slopes"
        with isolated():
            m = predictor_for(rows.data, predictor, seed, workers, progress, rows.sampling)
            priority = priorities(rows, m, terms, family)
    q = inclusion_chances(_UNIFORM + (1 - _UNIFORM) * priority / priority.mean(), count, is_open)
    chosen = np.zeros(len(table.target), dtype=bool)
    chosen[order[is_open][_drawn(q[is_open], stream(seed, _DRAW_STREAM))]] = True
    record = _next_record(design, order, q, chosen)
    counts = np.bincount(record.rounds[is_kept & record.asked].astype(int)).tolist()
    record = replace(record, rows=int(is_kept.sum()), counts=tuple(counts), assumed=table.assumed)
    return Choice(
        design, record, chosen, is_kept, purpose, tuple(remarks), seed, assumed=table.assumed
    )


def _next_record(design: Declared, order: Indices, q: Floats, chosen: Mask) -> Record:
    """Add a round, in which the rows in `order` had the chances q."""
    earlier = np.ones(len(chosen))  # a row that was left out stands for no other
    if "probability" in design.values:
        earlier[order] = design.values["probability"][order]
    else:  # the share of its stratum that has labels
        strata = design.values.get("strata", np.zeros(len(chosen), dtype=int))[order]
        labeled = np.bincount(strata, design.is_labeled[order])
        earlier[order] = labeled[strata] / np.bincount(strata)[strata]
    chances = earlier.copy()
    chances[order] = np.minimum(earlier[order] + (1 - earlier[order]) * q, 1)

    options = {option: column.name or UNNAMED for option, column in design.columns.items()}
    for option in OF_OPTIONS.keys() & options.keys():  # the file gets a column of those values
        is_joined = option == "cluster" and "nested" in design.table.assumed
        if options[option] == UNNAMED or is_joined or is_of_choose(options[option]):
            options[option] = OF_OPTIONS[option]
    if design.record is None:  # whatever was asked for so far counts as the first labels
        rounds = np.where(chosen, 1, 0 * design.rounds)
        if is_of_choose(options.get("probability", "")):
            options["probability"] = UNNAMED  # this file's own column takes its place
    else:
        rounds = np.where(chosen, design.record.last + 1, design.rounds)
        del options["probability"]
        options = {**design.record.design, **options}
    varied = {"probability", "strata"} & design.values.keys()
    return Record(rounds, chances, earlier if varied else None, options)


def _drawn(q: Floats, rng: np.random.Generator) -> Indices:
    """Draw exactly Σq rows, each with its chance q: systematic sampling in a random order."""
    order = rng.permutation(len(q))
    ends = np.cumsum(q[order])
    marks = rng.uniform(1e-6, 1 - 1e-6) + np.arange(round(ends[-1]))
    return np.asarray(order[np.searchsorted(ends, marks)])
