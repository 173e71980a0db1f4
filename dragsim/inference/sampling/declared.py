"""The design that a user's options and `choose`'s record declare, before any column is coded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dragsim.arrays import Floats, Mask
from dragsim.data.choose_columns import CHANCES, DESIGN
from dragsim.data.files.sheet import key
from dragsim.data.values.table import SourceTable
from dragsim.inference.sampling.columns import DesignColumn
from dragsim.inference.sampling.record import UNNAMED, Record, not_asked_for
from dragsim.report.view import Caveat
from dragsim.report.words import counted
from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.files import MARKS

DesignArgument = str | int | ArrayLike | None  # a column, or a value for each row


@dataclass(frozen=True, eq=False)
class Declared:
    """Arrays have every row of the table, in its order."""

    table: SourceTable
    columns: Mapping[str, DesignColumn]  # by option
    values: Mapping[str, Any]
    record: Record | None
    is_labeled: Mask
    is_unlabeled: Mask  # a row of weight 0 is neither
    rounds: Floats  # as in `Record`; a file without one has its marked rows in round 1
    notes: list[str]

    @property
    def owed(self) -> Mask:
        """The rows that `choose` marked, and that have no label."""
        return ~np.isnan(self.rounds) & self.is_unlabeled


def declared(table: SourceTable, **design: DesignArgument) -> Declared:
    """Read the columns that `infer`'s keywords name, or else those that the file records."""
    notes: list[str] = []
    chances = design["probability"]
    has_own_chances = chances is not None and not (
        isinstance(chances, str) and key(chances) == key(CHANCES)
    )
    record = None if has_own_chances else Record.of(table)
    if chances is None and table.sources[0].find(CHANCES):
        design["probability"] = CHANCES
    if record is not None:
        record.check_counts()
        design |= _recorded(table, record, design, notes)
        if "crossed" in record.assumed and "nested" not in table.assumed:
            table = table.assuming(["crossed"])
    if {"nested", "crossed"} <= set(table.assumed):
        raise InputValueError("assume", "assume cannot have both nested and crossed")
    columns = {
        option: DesignColumn.of(table, option, wanted)
        for option, wanted in design.items()
        if wanted is not None
    }
    values = {option: column.checked() for option, column in columns.items()}
    if "nested" in table.assumed and {"cluster", "strata"} <= values.keys():
        pairs = values["strata"] * (values["cluster"].max() + 1) + values["cluster"]
        values["cluster"] = np.unique(pairs, return_inverse=True)[1]

    is_labeled = table.target.notna().to_numpy()
    rounds = np.where(is_labeled, 0.0, np.nan)
    if record is not None:
        rounds = record.rounds
        if (unasked := is_labeled & ~record.asked).any():
            warned(not_asked_for(table, np.flatnonzero(unasked)), notes)
            is_labeled = is_labeled & record.asked
    elif "probability" in values and table.sources[0].find(MARKS):
        rounds[DesignColumn.of(table, MARKS, MARKS).numbers() == 1] = 1

    is_used = values.get("weights", np.ones(len(is_labeled))) > 0
    if not is_used.all():
        notes.append(f"Left out {counted(np.sum(~is_used), 'row')} of weight 0.")
        for kind, rows in (("labelled", is_labeled), ("unlabelled", ~is_labeled)):
            if rows.any() and not is_used[rows].any():
                raise InputValueError("weights", f"weights is 0 in every {kind} row")
    kinds = is_labeled & is_used, ~is_labeled & is_used
    return Declared(table, columns, values, record, *kinds, rounds, notes)


def _recorded(
    table: SourceTable, record: Record, given: Mapping[str, DesignArgument], notes: list[str]
) -> dict[str, str]:
    """Return the options that `choose` was given, where the user has not given them again."""
    followed = {}
    for option, name in record.design.items():
        if given[option] is not None:  # which the chances always are
            continue
        if name != UNNAMED and table.sources[0].find(name):
            followed[option] = name
            notes.append(f"Took {name} as `{option}`, as {DESIGN} records.")
        elif option != "strata":  # the chances already allow for those
            whose = "values" if name == UNNAMED else f"column {name}"
            raise InputValueError(
                option,
                f"`choose` was given `{option}`, whose {whose} these rows lack. Give it again, "
                "since the intervals would not hold without it.",
            )
    return followed


def warned(message: str, notes: list[str]) -> None:
    """Give a warning, and keep it as a note."""
    warn(message)
    notes.append(Caveat(f"Warning: {message}"))
