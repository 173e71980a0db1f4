"""One fitted coding of a user's columns as numbers, for tables, later rows and the ratios alike."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Floats, Indices, Mask
from dragsim.data.frames import Values, as_numbers, check_dense
from dragsim.runtime.errors import InputValueError

MAX_CATEGORIES = 50  # for each column; the rarer ones form OTHER
MISSING = "(missing)"
OTHER = "(other)"
_LEAST_IN_REFERENCE = 5  # labelled rows


def category_key(label: str, *, ignore_case: bool) -> str:
    """Return what equal categories share: 1 is 1.0, and in files letter case does not count."""
    label = re.sub(r"^(-?\d+)\.0+$", r"\1", label)
    return unicodedata.normalize("NFKC", label).casefold() if ignore_case else label


def usual_spellings(counts: Counter[str], *, ignore_case: bool) -> dict[str, str]:
    """Return, for each label, the commonest label of its category."""
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        usual.setdefault(category_key(label, ignore_case=ignore_case), label)
    return {label: usual[category_key(label, ignore_case=ignore_case)] for label in counts}


def _labels(values: Values) -> tuple[Indices, Counter[str]]:
    """Return each row's place among the distinct labels, and how often each of those occurs."""
    column = pd.Series(values)
    if column.dtype != "category":
        column = column.astype(object).astype("string")
    places, distinct = pd.factorize(column, use_na_sentinel=False)
    merged, labels = pd.factorize(distinct.astype(object).astype("string").fillna(MISSING))
    return merged[places], Counter(
        dict(zip(labels, np.bincount(merged[places]).tolist(), strict=True))
    )


@dataclass(frozen=True)
class Number:
    """A column of numbers; times count as days since 1970, and times of day as hours."""

    name: str
    position: int
    fill: float  # the labelled rows' mean
    gaps: int
    varies: bool  # among the labelled rows

    def values(self, column: Values) -> Floats:
        """Return the column as floats, with NaN for a gap."""
        values = as_numbers(column)
        if values is None or np.isinf(values).any():
            message = f"column {self.name!r} must hold finite numbers, not text or infinity"
            raise InputValueError(None, message)
        return values


@dataclass(frozen=True, eq=False)
class Category:
    """A column of categories. `levels` has the commonest first, and OTHER last if it is needed."""

    name: str
    position: int
    levels: tuple[str, ...]
    reference: str
    contrasts: tuple[str, ...]  # the levels that get an indicator against the reference
    counts: Counter[str]  # of every category seen, the rare ones too
    ignore_case: bool
    varies: bool
    with_labels: frozenset[str]  # the levels that a labelled row has

    def codes(self, column: Values) -> tuple[Indices, Counter[str]]:
        """Return each row's place in `levels`, and the categories never seen before.

        Those count as OTHER if there is such a level, and otherwise as the reference.
        """
        known = {category_key(label, ignore_case=self.ignore_case): label for label in self.counts}
        places = {level: place for place, level in enumerate(self.levels)}
        fallback = places.get(OTHER, places[self.reference])
        rows, counts = _labels(column)
        found = {one: known.get(category_key(one, ignore_case=self.ignore_case)) for one in counts}
        unseen = Counter({label: counts[label] for label in counts if found[label] is None})
        codes = [fallback if one is None else places.get(one, fallback) for one in found.values()]
        return np.array(codes, dtype=np.int64)[rows], unseen

    def has_no_level(self, column: Values) -> Mask:
        """Tell the rows whose category was never seen, where no level is for such ones."""
        rows, counts = _labels(column)
        unseen = () if OTHER in self.levels else self.codes(column)[1]
        return np.array([label in unseen for label in counts], dtype=bool)[rows]

    def has_no_label(self, column: Values) -> Mask:
        """Tell the rows whose category no labelled row has."""
        is_labeled = np.array([level in self.with_labels for level in self.levels])
        return np.asarray(~is_labeled[self.codes(column)[0]] | self.has_no_level(column))


@dataclass(frozen=True)
class Coding:
    """How each column becomes numbers. Free text has no part in it."""

    columns: tuple[Number | Category, ...]
    free_text: tuple[str, ...]

    @classmethod
    def fit(
        cls,
        names: Sequence[Any],
        labeled: Sequence[Values],
        unlabeled: Sequence[Values],
        *,
        keep: Collection[str] = (),
        from_text: Collection[str] = (),
    ) -> "Coding":
        """Learn from each column's labelled and unlabelled values. `keep` is never free text.

        `from_text` has the categories that a file had as text. Letter case does not count in them.
        """
        columns: list[Number | Category] = []
        free_text = []
        for position, parts in enumerate(zip(labeled, unlabeled, strict=True)):
            name = str(names[position])
            typed = any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts)
            declared = typed and name not in from_text
            if not typed and (number := _number(name, position, *parts)):
                columns.append(number)
                continue
            category = _category(name, position, *parts, ignore_case=name in from_text)
            if _is_free_text(category.counts) and not declared and name not in keep:
                free_text.append(name)
            else:
                columns.append(category)
        return cls(tuple(columns), tuple(free_text))

    def only(self, names: Collection[str]) -> "Coding":
        """Return the coding of some of the columns."""
        return replace(self, columns=tuple(one for one in self.columns if one.name in names))

    def names(self) -> list[list[str]]:
        """Return the names in `table` that each column gives. No two are the same."""
        taken = {column.name for column in self.columns}
        groups = []
        for column in self.columns:
            if isinstance(column, Number):
                groups.append([column.name])
                continue
            groups.append([])
            for level in column.contrasts:
                name = f"{column.name}={level}"
                while name in taken:
                    name += "'"
                taken.add(name)
                groups[-1].append(name)
        return groups

    def table(self, columns: Sequence[Values]) -> pd.DataFrame:
        """Return named columns for a model: gaps filled, and indicators against a reference."""
        names = [name for group in self.names() for name in group]
        rows = len(columns[self.columns[0].position])
        check_dense(rows, len(names), "the table")
        table = np.empty((len(names), rows))
        slots = iter(table)
        for column in self.columns:
            if isinstance(column, Number):
                values = column.values(columns[column.position])
                next(slots)[:] = np.where(np.isnan(values), column.fill, values)
            else:
                codes, _ = column.codes(columns[column.position])
                for level in column.contrasts:
                    next(slots)[:] = codes == column.levels.index(level)
        return pd.DataFrame(table.T, columns=names, copy=False)

    def for_distances(self, columns: Sequence[Values]) -> Floats:
        """Return an indicator for every level, so that all are equally far apart.

        A gap stays NaN, beside an indicator of it.
        """
        rows = len(columns[0])
        parts: list[Any] = [np.empty((rows, 0))]
        for column in self.columns:
            if isinstance(column, Number):
                parts.append(column.values(columns[column.position]))
                if column.gaps:
                    parts.append(np.isnan(parts[-1]))
            else:
                codes, _ = column.codes(columns[column.position])
                parts.append(codes[:, None] == np.arange(len(column.levels)))
        check_dense(rows, sum(part.size for part in parts) // rows, "the encoded rows")
        return np.column_stack(parts)


def _number(name: str, position: int, labeled: Values, unlabeled: Values) -> Number | None:
    ours = as_numbers(labeled)
    theirs = as_numbers(unlabeled)
    if ours is None or theirs is None:
        if any(part is not None and not np.isnan(part).all() for part in (ours, theirs)):
            message = f"column {name!r} holds numbers in one sample and text in the other"
            raise InputValueError(None, message)
        return None
    known = ours[~np.isnan(ours)]
    return Number(
        name,
        position,
        fill=float(known.mean()) if known.size else 0.0,
        gaps=ours.size - known.size + int(np.isnan(theirs).sum()),
        varies=bool(known.size and known.min() < known.max()),
    )


def _category(
    name: str, position: int, labeled: Values, unlabeled: Values, *, ignore_case: bool
) -> Category:
    """All rows choose the levels. If the labelled ones did, the samples would seem to differ."""
    _, ours = _labels(labeled)
    everywhere = ours + _labels(unlabeled)[1]
    usual = usual_spellings(everywhere, ignore_case=ignore_case)
    counts: Counter[str] = Counter()
    for label, count in everywhere.items():
        counts[usual[label]] += count
    levels = sorted(counts, key=lambda label: (-counts[label], label != MISSING, label))
    if len(levels) > MAX_CATEGORIES:
        levels = [*(level for level in levels[:MAX_CATEGORIES] if level != OTHER), OTHER]
    with_labels: Counter[str] = Counter()
    for label, count in ours.items():
        with_labels[usual[label] if usual[label] in levels else OTHER] += count

    # The reference is the first level with labels. Every coefficient is measured against it, so
    # it gives way to the commonest if it has too few.
    order = sorted(levels, key=lambda s: (s == OTHER, s not in with_labels, s == MISSING, s))
    reference = order[0]
    if with_labels[reference] < _LEAST_IN_REFERENCE:
        reference = max(order, key=lambda level: (level != OTHER, with_labels[level]))
    return Category(
        name,
        position,
        levels=tuple(levels),
        reference=reference,
        contrasts=tuple(level for level in order if level != reference),
        counts=counts,
        ignore_case=ignore_case,
        varies=len(with_labels) > 1,
        with_labels=frozenset(with_labels),
    )


def _is_free_text(counts: Counter[str]) -> bool:
    """Tell titles, names and remarks, whose values recur too seldom to be categories."""
    filled = sorted((count for label, count in counts.items() if label != MISSING), reverse=True)
    rows = sum(filled)
    if len(filled) <= MAX_CATEGORIES:
        return rows >= 20 and len(filled) >= 0.9 * rows
    return len(filled) > rows / 2 or sum(filled[:MAX_CATEGORIES]) < rows / 5
