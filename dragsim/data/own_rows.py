"""A user's rows with their cells as typed, to be written back with more columns beside them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Floats, Mask
from dragsim.data.coding.coding import MISSING, Category
from dragsim.data.files.sheet import Sheet, key
from dragsim.data.frames import Rows
from dragsim.data.sample import Data
from dragsim.data.values.table import SourceTable
from dragsim.report import escape
from dragsim.report.view import Caveat
from dragsim.report.words import counted, listed
from dragsim.runtime.files import PathLike

_SIGNED_NUMBER = re.compile(r"[-+]([\d., ']*\d[\d., ']*([eE][-+]?\d+)? ?%?)?")  # or a lone dash


@dataclass(frozen=True)
class OwnRows:
    """The cells, the same rows as numbers, and the file or frame that they came from."""

    cells: pd.DataFrame
    coded: Floats
    source: Sheet
    is_unseen: Mask  # the rows with a category that no labelled row has
    notes: Sequence[str]

    def beside(self, added: pd.DataFrame) -> pd.DataFrame:
        """Return the cells, and then the added columns, under names that are not taken."""
        frame = self.cells.copy()
        for name, values in added.items():
            frame[free_name(str(name), frame)] = values.to_numpy()
        return frame


def free_name(name: str, frame: pd.DataFrame) -> str:
    """Return a name that the frame does not have yet."""
    while name in frame:
        name += "_new"
    return name


def as_csv(frame: pd.DataFrame, suffix: str, source: Sheet, table: SourceTable) -> str:
    """Spell a frame as the `source` of its rows does. Numbers stay numbers, and text stays text."""
    has_commas = table.options.decimal == "comma" or any(
        one.decimal_mark == "," for one in table.readings.values()
    )
    mark = "," if has_commas and source.delimiter else "."

    def spelled(cell: Any) -> str:
        if isinstance(cell, float):
            return repr(float(cell)).replace(".", mark)
        text = str(cell)
        return text if _SIGNED_NUMBER.fullmatch(text.strip(" ")) else escape.spreadsheet(text)

    own = source.delimiter or ","
    delimiter = {".tsv": "\t", ".csv": own.replace("\t", ",")}.get(suffix.lower(), own)
    cells = frame.astype(object).map(spelled, na_action="ignore").rename(columns=spelled)
    return cells.to_csv(sep=delimiter, index=False, lineterminator="\n")


def cells_of(table: SourceTable, wanted: Mask) -> pd.DataFrame:
    """Return some rows of a table's sources, under the first one's spelling of the names."""
    by_source = zip(table.sources, np.split(wanted, [len(table.sources[0].rows)]), strict=False)
    first, *others = [sheet.as_given()[rows] for sheet, rows in by_source if rows.any()]
    spellings = {key(name): name for name in first.columns}
    rest = [one.rename(columns=lambda name: spellings.get(key(name), name)) for one in others]
    return pd.concat([first, *rest], ignore_index=True)


def unlabeled(data: Data) -> OwnRows:
    """Return every row that has no target, also those that repeat labelled ones."""
    table = data.table
    wanted = table.target.isna().to_numpy()
    source = table.sources[0 if wanted[: len(table.sources[0].rows)].any() else 1]
    columns = [column[wanted] for _, column in table.features.items()]
    return _own_rows(data, cells_of(table, wanted), columns, source, [])


def later(data: Data, rows: PathLike | Rows) -> OwnRows:
    """Return the rows of another file, frame or array."""
    source = data.opened(rows)
    columns, notes = data.columns_of(source)
    return _own_rows(data, source.as_given(), columns, source, notes)


def _own_rows(
    data: Data, cells: pd.DataFrame, columns: list[Any], source: Sheet, notes: list[str]
) -> OwnRows:
    is_unseen = np.zeros(len(cells), dtype=bool)
    examples = []
    for one in data.coding.columns:
        if isinstance(one, Category) and (own := one.has_no_label(columns[one.position])).any():
            is_unseen |= own
            values = pd.Series(columns[one.position])[own].drop_duplicates().astype(object)
            examples += [f"{one.name}={value}" for value in values.fillna(MISSING)]
    if examples:
        count = counted(int(is_unseen.sum()), "row")
        why = f"whose category no labelled row has: {listed(examples, 6)}"
        notes = [*notes, Caveat(f"No prediction for {count}, {why}.")]
    return OwnRows(cells, data.coding.table(columns).to_numpy(), source, is_unseen, notes)
