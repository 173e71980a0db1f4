"""Build `Data` from a table: tell labelled rows from unlabelled ones, and code both."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.util import hash_pandas_object

from dragsim.arrays import Mask
from dragsim.data.choose_columns import is_of_choose
from dragsim.data.coding import screening
from dragsim.data.coding.coding import Coding
from dragsim.data.coding.gap_codes import check_no_codes
from dragsim.data.coding.notes import coding_notes
from dragsim.data.frames import Rows, Values
from dragsim.data.sample import Data
from dragsim.data.values.choice import check_width
from dragsim.data.values.table import SourceTable, table_of_arrays
from dragsim.report.view import Caveat
from dragsim.report.words import listed
from dragsim.runtime.errors import InputValueError, warn

MIN_LABELED = 10  # rows, for any prediction


def source_table(
    X: Rows | Data, y: ArrayLike | None, X_unlabeled: Rows | None, assume: Sequence[str] = ()
) -> SourceTable:
    """Return the rows in the user's own columns."""
    if not isinstance(X, Data):
        return table_of_arrays(X, y, X_unlabeled).assuming(assume)
    if y is not None or X_unlabeled is not None:
        message = "y and X_unlabeled are in what read_data returned: leave them out"
        raise InputValueError("y", message)
    return X.table.assuming(assume)


def gathered(
    X: Rows | Data | SourceTable,
    y: ArrayLike | None = None,
    X_unlabeled: Rows | None = None,
    *,
    assume: Sequence[str] = (),
    needs_unlabeled: bool = True,
    needs_columns: bool = True,
    design: Collection[str] | None = None,
    rows: tuple[Mask, Mask] | None = None,
) -> Data:
    """Return what `read_data` gave, or the same for rows given in Python, to be analysed.

    `design` has the columns that describe the sampling, and so predict nothing. It is None for a
    simple random sample. With it, `rows` may say which rows count as labelled and as unlabelled.
    """
    table = X if isinstance(X, SourceTable) else source_table(X, y, X_unlabeled, assume)
    if isinstance(X, Data) and design is None and X.coding.columns:
        data = replace(X, table=table)
    else:
        source = X.source if isinstance(X, Data) else None
        data = coded(table, source, needs_unlabeled, design, rows)
    if needs_unlabeled and not len(data.X_unlabeled):
        raise InputValueError(None, "there are no unlabelled rows, and this needs some")
    for warning in data.warnings:
        warn(warning)
    if needs_unlabeled and data.twins and "blind" not in table.assumed:
        data = _without_twins(data)
        if needs_columns and not data.coding.columns:
            raise InputValueError(None, f"no column is left: {why_not_to_use(data, data.twins)}")
    return data


def why_not_to_use(data: Data, twins: Sequence[str]) -> str:
    """Say what is wrong with columns that equal the target."""
    return (
        f"{listed(twins)} agrees with {data.y.name} in every labelled row, so it may have been "
        "filled in from those labels. If it was made without seeing them, as a very good judge's "
        'verdict is, give `assume="blind"`.'
    )


def _without_twins(data: Data) -> Data:
    coding = data.coding.only({one.name for one in data.coding.columns}.difference(data.twins))
    names = [name for group in coding.names() for name in group]
    groups = zip(data.coding.columns, data.coding.names(), strict=True)
    kept = [name for one, group in groups if one.name not in data.twins for name in group]
    X, U = (rows[kept].set_axis(names, axis=1) for rows in (data.X, data.X_unlabeled))
    note = Caveat(f"Left out of the predictions: {why_not_to_use(data, data.twins)}")
    notes = (_summary(X, U, coding), *data.notes[1:], note)
    return replace(data, X=X, X_unlabeled=U, coding=coding, notes=notes, left_out=data.twins)


def check_no_repeats(data: Data) -> None:
    """Refuse labelled rows that seem to have been pasted in twice."""
    if data.repeated and "independent" not in data.table.assumed:
        raise InputValueError(
            None,
            f"{data.repeated:,} labelled rows are repeated, too many for chance, which would make "
            "the intervals too short. If they were pasted in twice, remove them. If they are "
            'separate observations, give `assume="independent"`.',
        )


def _summary(X: pd.DataFrame, U: pd.DataFrame, coding: Coding) -> str:
    used = listed([column.name for column in coding.columns], 30) or "none"
    return f"Read {len(X):,} labelled and {len(U):,} unlabelled rows. Columns used: {used}."


def _labels(table: SourceTable, is_labeled: Mask) -> "pd.Series[Any]":
    y = table.target[is_labeled].reset_index(drop=True).infer_objects()
    if "values" not in table.assumed:
        check_no_codes(y, "the target")
    return y


def uncoded(table: SourceTable, source: str) -> Data:
    """Return rows with too few labels to choose or code any column by."""
    is_labeled = table.target.notna().to_numpy()
    n, N = int(is_labeled.sum()), int(np.sum(~is_labeled))
    return Data(
        X=pd.DataFrame(index=range(n)),
        y=_labels(table, is_labeled),
        X_unlabeled=pd.DataFrame(index=range(N)),
        notes=(f"Read {n:,} labelled and {N:,} unlabelled rows.", *table.notes),
        source=source,
        suspect=False,
        warnings=(),
        table=table,
        coding=Coding((), ()),
        labeled_rows=np.flatnonzero(is_labeled),
        unlabeled_rows=np.flatnonzero(~is_labeled),
        copies=np.zeros(n + N, dtype=bool),
    )


def coded(
    table: SourceTable,
    source: str | None,
    needs_unlabeled: bool,
    design: Collection[str] | None = None,
    rows: tuple[Mask, Mask] | None = None,
) -> Data:
    """Return the labelled and the unlabelled rows as numbers, with notes on what was done."""
    target = table.target
    is_labeled, is_unlabeled = rows or (target.notna().to_numpy(), target.isna().to_numpy())
    _check_both_kinds(table, source, is_labeled, is_unlabeled if needs_unlabeled else None)
    ours = [column for _, column in table.features[is_labeled].items()]
    theirs = [column for _, column in table.features[is_unlabeled].items()]
    names = list(table.features.columns)
    of_choose = [name for name in names if is_of_choose(name)]
    reserved = [name for name in names if name in of_choose or name in (design or ())]
    is_simple = design is None and not of_choose
    leaking = [
        name
        for name, *parts in zip(names, ours, theirs, strict=True)
        if needs_unlabeled and name not in of_choose and screening.only_labeled(*parts)
    ]
    everything, coding = _codings(table, ours, theirs, leaking, reserved)
    X = coding.table(ours)
    U = coding.table(theirs)
    y = _labels(table, is_labeled)

    warnings = [f"Left out {listed(leaking)}, which only labelled rows have."] if leaking else []
    used = [column.name for column in coding.columns]
    twins = screening.twins_of(y, [ours[one.position] for one in coding.columns])
    remarks = coding_notes(table, everything) + warnings
    our_hashes, their_hashes = (hash_pandas_object(rows, index=False) for rows in (X, U))
    if reserved:  # rows of two clusters are not copies, however alike they are otherwise
        hashes = hash_pandas_object(table.features[reserved], index=False).to_numpy()
        our_hashes, their_hashes = (
            our_hashes ^ hashes[is_labeled],
            their_hashes ^ hashes[is_unlabeled],
        )
    copies = screening.copies_of(our_hashes, their_hashes)
    copies &= is_simple or len(table.sources) > 1
    if needs_unlabeled and copies.all():
        raise InputValueError(
            None, "there are no unlabelled rows: all that were given repeat labelled ones"
        )
    if copies.any():
        U = U[~copies].reset_index(drop=True)
        remarks.append(f"Dropped {copies.sum():,} unlabelled rows that repeat labelled ones.")
    is_screened = needs_unlabeled and is_simple  # a design can make the labelled rows alike
    repeated = screening.repeats(our_hashes, y, their_hashes[~copies]) if is_screened else 0
    if repeated:
        remarks.append(Caveat(f"{repeated:,} labelled rows are repeated, too many for chance."))
    wild = list(
        filter(None, map(screening.wild_value, [*(table.features[name] for name in used), y]))
    )
    return Data(
        X=X,
        y=y,
        X_unlabeled=U,
        notes=(_summary(X, U, coding), *table.notes, *remarks, *map(Caveat, wild)),
        source=source,
        suspect=bool(wild),
        warnings=tuple(warnings),
        table=table,
        coding=coding,
        labeled_rows=np.flatnonzero(is_labeled),
        unlabeled_rows=np.flatnonzero(is_unlabeled)[~copies],
        copies=np.isin(np.arange(len(target)), np.flatnonzero(is_unlabeled)[copies]),
        twins=tuple(twins),
        repeated=repeated,
    )


def _check_both_kinds(
    table: SourceTable, source: str | None, is_labeled: Mask, is_unlabeled: Mask | None
) -> None:
    name = table.target.name
    if not is_labeled.any():
        message = f"target {name!r} is empty in every row, so no row is labelled"
        remedy = ". `choose` picks the first ones; in Python, read for it with needs_labeled=False"
        raise InputValueError("target", message + (remedy if source else ""))
    if is_unlabeled is not None and not is_unlabeled.any():
        remedy = "name their mark with `missing`, or give them with `unlabeled`"
        raise InputValueError(
            None,
            f"there are no unlabelled rows: leave {name!r} empty in some rows, "
            + (remedy if source else "or give them as X_unlabeled"),
        )


def _codings(
    table: SourceTable,
    ours: list[Values],
    theirs: list[Values],
    leaking: list[str],
    reserved: list[str],
) -> tuple[Coding, Coding]:
    """Return the coding of every column that may predict, and of those that vary."""
    names = list(table.features.columns)
    keep = names if table.options.features else ()
    everything = Coding.fit(names, ours, theirs, keep=keep, from_text=table.from_text)
    everything = everything.only(set(names).difference(leaking, reserved))
    everything = replace(
        everything, free_text=tuple(name for name in everything.free_text if name not in reserved)
    )
    coding = everything.only({column.name for column in everything.columns if column.varies})
    if not coding.columns:
        unusable = listed([*everything.free_text, *leaking])
        message = "no column varies among the labelled rows"
        if unusable:
            message += f", but for free text and columns that the other rows lack: {unusable}"
        if reserved:
            message += f". Those that describe the sampling cannot predict: {listed(reserved)}"
        raise InputValueError(None, message)
    check_width(sum(map(len, coding.names())))
    return everything, coding
