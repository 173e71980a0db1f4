"""A user's column as numbers, as categories with a reference, or as groups of rows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Floats, Mask
from dragsim.data.coding.coding import MAX_CATEGORIES, MISSING, Category, Coding, category_key
from dragsim.data.coding.gap_codes import check_no_codes
from dragsim.data.files.sheet import key, tidy
from dragsim.data.gathering import why_not_to_use
from dragsim.data.sample import Data
from dragsim.data.spelling import numbers
from dragsim.report.words import listed
from dragsim.runtime.checks import suggestion
from dragsim.runtime.errors import InputValueError


@dataclass(frozen=True, eq=False)
class Variable:
    """A column in the labelled rows and then the unlabelled ones, with NaN for a gap.

    If it has `labels`, its values are positions among them, and the first is the reference.
    """

    name: str
    values: Floats
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelTerms:
    """A model's terms in all rows, without the intercept, and notes on their making."""

    names: list[str]
    columns: list[Floats]
    notes: list[str]


def column_name(data: Data, argument: str, wanted: Any) -> str:
    """Return the column that a user means by a name or, failing that, a position."""
    names = list(data.table.features.columns)
    text = str(wanted)
    if text in names:
        return text
    if isinstance(wanted, int | np.integer) and 0 <= wanted < len(names):
        return str(names[wanted])
    if same := [name for name in names if tidy(name) == tidy(text)]:
        return str(same[0])
    if not text.strip():
        raise InputValueError(
            argument, f"{argument} has an empty name. The columns are {listed(names)}."
        )
    if key(text) == key(str(data.y.name)):
        raise InputValueError(argument, f"{argument} cannot use the target, {text!r}")
    if len(alike := [name for name in names if key(name) == key(text)]) == 1:
        return str(alike[0])
    hint = suggestion(text, names) or f" They are {listed(names)}."
    if text in data.table.identifiers:
        hint = " It was taken as an identifier; `features` keeps it."
    raise InputValueError(argument, f"{argument} has {text!r}, which is no column in use.{hint}")


def variable(data: Data, argument: str, name: str, *, as_categories: bool = False) -> Variable:
    """Return a column as numbers, or as categories if it holds text or that is asked for."""
    if name in data.left_out:
        raise InputValueError(
            argument, f"{argument} cannot be used: {why_not_to_use(data, [name])}"
        )
    column = data.table.features[name]
    parts = [column.iloc[data.labeled_rows], column.iloc[data.unlabeled_rows]]
    from_text = data.table.from_text
    (coded,) = Coding.fit([name], parts[:1], parts[1:], keep=[name], from_text=from_text).columns
    if isinstance(coded, Category):
        count = len(coded.counts)
        labels = (coded.reference, *coded.contrasts)
        places = np.array([labels.index(level) for level in coded.levels], dtype=float)
        values = places[np.concatenate([coded.codes(part)[0] for part in parts])]
    else:
        values = np.concatenate([coded.values(part) for part in parts])
        if not as_categories:
            if "values" not in data.assumed:
                check_no_codes(column, "the term")
            return Variable(name, values)
        labels, values = _codes(data, name, values)
        count = len(labels)
    if count > MAX_CATEGORIES:
        message = f"{argument}: {name!r} has {count:,} categories; the limit is {MAX_CATEGORIES}"
        raise InputValueError(argument, message)
    return Variable(name, values, labels)


def _codes(data: Data, name: str, values: Floats) -> tuple[tuple[str, ...], Floats]:
    """Return a column of numbers or dates as labels, in rising order, and each row's place there.

    Codes keep their text, so 1.1 and 1.10 are two. Only 1 and 1.0 are one.
    """
    column = data.table.features[name]
    is_date = column.dtype.kind == "M"
    text = np.array(column.astype(str) if is_date else data.table.text(name), dtype=object)
    rows = np.concatenate([data.labeled_rows, data.unlabeled_rows])
    places, cells = pd.factorize(text[rows], use_na_sentinel=False)
    by_cell = values[np.unique(places, return_index=True)[1]]

    def label(cell: str, value: float) -> str:
        if np.isnan(value):
            return MISSING
        number = f"{value:z.15g}"
        says_no_more = re.fullmatch(rf"-?{re.escape(number)}(\.0+)?", cell.replace(",", "."))
        return cell if is_date or (numbers.readings(cell) and not says_no_more) else number

    names = pd.Index(map(label, cells, by_cell))
    labels = names[np.argsort(by_cell, kind="stable")].unique()
    return tuple(labels), labels.get_indexer(names)[places].astype(float)


def against(one: Variable, wanted: str) -> Variable:
    """Return categories with the reference that a user chose."""
    place = label_place(one.labels, wanted)
    if place is None:
        hint = suggestion(wanted, one.labels) or f" They are {listed(one.labels)}."
        message = f"formula has the reference {wanted!r}, which is no category of {one.name}.{hint}"
        raise InputValueError("formula", message)
    return _with_first(one, place)


def label_place(labels: Sequence[str], wanted: str) -> int | None:
    """Return the one label that a user can mean: as it stands, in another case, or as a number."""
    spellings: list[Callable[[str], object]] = [
        tidy,
        lambda text: category_key(tidy(text), ignore_case=True),
        lambda text: numbers.readings(text).get(".", text),
    ]
    for spelled in spellings:
        places = [k for k, label in enumerate(labels) if spelled(label) == spelled(wanted)]
        if len(places) == 1:
            return places[0]
    return None


def _with_first(one: Variable, place: int) -> Variable:
    order = [place, *range(place), *range(place + 1, len(one.labels))]
    values = np.argsort(order)[one.values.astype(int)].astype(float)
    return Variable(one.name, values, tuple(one.labels[k] for k in order))


def with_references(data: Data, variables: list[Variable]) -> tuple[list[Variable], list[str]]:
    """Replace each reference that no complete labelled row has, and note any unusual one."""
    n = len(data.X)
    coded = {one.name: one.reference for one in data.coding.columns if isinstance(one, Category)}
    complete = ~np.isnan([one.values[:n] for one in variables]).any(axis=0)
    found = []
    notes = []
    for one in variables:
        first = int(one.values[:n][complete].min()) if one.labels and complete.any() else 0
        if first:
            one = _with_first(one, first)
            now, before = one.labels[:2]
            notes.append(
                f"{one.name} has the reference {now!r}, as {before!r} has no labelled row."
            )
        elif one.labels and coded.get(one.name, one.labels[0]) != one.labels[0]:
            notes.append(
                f"In the model, {one.name} has the reference {one.labels[0]!r}. "
                f"{coded[one.name]!r} is only that of the columns that predict the target."
            )
        found.append(one)
    return found, notes


@dataclass(frozen=True)
class Group:
    """The rows with one value of a column."""

    column: str
    label: str
    rows: Mask  # the labelled ones first


def groups_of(data: Data, by: Any) -> tuple[list[Group], list[str]]:
    """Return the groups that have two labelled rows or more, and a note on the others."""
    one = variable(data, "by", column_name(data, "by", by), as_categories=True)
    n = len(data.X)
    groups = [Group(one.name, label, one.values == place) for place, label in enumerate(one.labels)]
    usable = [group for group in groups if group.rows[:n].sum() >= 2]
    if not usable:
        raise InputValueError("by", f"by: no group of {one.name!r} has two labelled rows")
    lacking = [f"{one.name}={group.label}" for group in groups if group.rows[:n].sum() < 2]
    note = f"No estimate for {listed(lacking, MAX_CATEGORIES)}: no labelled rows, or only one."
    return usable, [note] if lacking else []
