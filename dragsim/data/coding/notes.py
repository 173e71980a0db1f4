"""Sentences on what the coding dropped, filled in or assumed."""

import numpy as np

from dragsim.data.coding.coding import MAX_CATEGORIES, OTHER, Category, Coding, Number
from dragsim.data.frames import Values
from dragsim.data.values.table import SourceTable
from dragsim.report.words import counted, listed


def coding_notes(table: SourceTable, coding: Coding) -> list[str]:
    """Say which columns were dropped, filled in or coded."""
    used = [column for column in coding.columns if column.varies]
    coded = []
    for column in used:
        if isinstance(column, Category):
            coded.append(_category_remark(column))
        elif table.features[column.name].dtype.kind == "M":
            coded.append(f"{column.name} as days since 1970")
    remedy = "`features`" if table.sources[0].path else "the category type"
    remarks = {
        f"Dropped as identifiers or free text ({remedy} keeps them)": [
            *table.identifiers,
            *coding.free_text,
        ],
        "Dropped as constant among the labelled rows": [
            column.name for column in coding.columns if not column.varies
        ],
        "Filled gaps with the labelled rows' mean": [
            f"{one.name} ({one.gaps:,})" for one in used if isinstance(one, Number) and one.gaps
        ],
        "Coded": coded,
    }
    return [f"{what}: {listed(names, 30)}." for what, names in remarks.items() if names]


def _category_remark(column: Category) -> str:
    remark = f"{column.name} as {len(column.levels)} categories against {column.reference!r}"
    if lone := [repr(level) for level in column.levels if column.counts[level] == 1]:
        remark += f" (in one row only: {listed(lone, 3)})"
    if len(column.counts) > MAX_CATEGORIES:
        remark += f" (the {len(column.counts) - MAX_CATEGORIES:,} rarest form {OTHER!r})"
    return remark


def on_later_values(column: Number | Category, values: Values) -> list[str]:
    """Say what was put in the place of later rows' gaps and unseen categories."""
    if isinstance(column, Number):
        gaps = int(np.isnan(column.values(values)).sum())
        return [f"Filled {counted(gaps, 'gap')} in {column.name} with its mean."] if gaps else []
    _, unseen = column.codes(values)
    if not unseen:
        return []
    labels = listed([repr(label) for label in unseen], 5)
    rows = counted(unseen.total(), "row")
    note = f"{column.name} has unseen categories in {rows}: {labels}."
    return [note + f" They count as {OTHER!r}." * (OTHER in column.levels)]
