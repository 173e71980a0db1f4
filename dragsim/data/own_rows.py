"""A user's rows with their cells as typed, to be written back with more columns beside them."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from dragsim.arrays import Floats
from dragsim.data.frames import Rows
from dragsim.data.sample import Data
from dragsim.data.sheet import Sheet, key
from dragsim.report import escape
from dragsim.runtime.files import PathLike

_SIGNED_NUMBER = re.compile(r"[-+]([\d., ']*\d[\d., ']*([eE][-+]?\d+)? ?%?)?")  # or a lone dash


@dataclass(frozen=True)
class OwnRows:
    """The cells, the same rows as numbers, and how their file spells a table."""

    cells: pd.DataFrame
    coded: Floats
    delimiter: str
    decimal_mark: str
    inputs: Sequence[Path]
    notes: Sequence[str]

    def beside(self, added: pd.DataFrame) -> pd.DataFrame:
        """Return the cells, and then the added columns, under names that are not taken."""
        frame = self.cells.copy()
        for name, values in added.items():
            free = str(name)
            while free in frame:
                free += "_new"
            frame[free] = values.to_numpy()
        return frame

    def as_csv(self, frame: pd.DataFrame, suffix: str) -> str:
        """Spell a frame as the rows' file does. Numbers stay numbers, and text stays text."""

        def spelled(cell: Any) -> str:
            if pd.isna(cell):
                return ""
            if isinstance(cell, float):
                return repr(float(cell)).replace(".", self.decimal_mark)
            text = str(cell)
            return text if _SIGNED_NUMBER.fullmatch(text.strip(" ")) else escape.spreadsheet(text)

        buffer = io.StringIO()
        by_suffix = {".tsv": "\t", ".csv": self.delimiter.replace("\t", ",")}
        writer = csv.writer(
            buffer, delimiter=by_suffix.get(suffix, self.delimiter), lineterminator="\n"
        )
        writer.writerow(map(spelled, frame.columns))
        writer.writerows(map(spelled, row) for row in frame.itertuples(index=False, name=None))
        return buffer.getvalue()


def unlabeled(data: Data) -> OwnRows:
    """Return every row that has no target, also those that repeat labelled ones."""
    table = data.table
    wanted = table.target.isna().to_numpy()
    parts = []
    sources = []
    spellings: dict[str, str] = {}  # two files may spell a column's name differently
    start = 0
    for _, source in table.sources:
        cells = _cells(source)
        here = wanted[start : start + len(cells)]
        start += len(cells)
        if here.any():
            names = [spellings.get(key(str(name)), str(name)) for name in cells]
            parts.append(cells[here].set_axis(names, axis=1))
            spellings = {key(name): name for name in names}
            sources.append(source)
    coded = data.coding.table([column[wanted] for _, column in table.features.items()])
    return _own(data, pd.concat(parts, ignore_index=True), coded, sources[0], [])


def later(data: Data, rows: PathLike | Rows) -> OwnRows:
    """Return the rows of another file, frame or array."""
    source = data.opened(rows)
    coded, notes = data.coded(source)
    return _own(data, _cells(source), coded, source, notes)


def _cells(source: Sheet | pd.DataFrame) -> pd.DataFrame:
    if not isinstance(source, Sheet):
        return source
    cells = [pd.Series(column.text, name=column.name, dtype=object) for column in source.columns]
    return pd.concat(cells, axis=1)


def _own(
    data: Data,
    cells: pd.DataFrame,
    coded: pd.DataFrame,
    source: Sheet | pd.DataFrame,
    notes: Sequence[str],
) -> OwnRows:
    delimiter = source.delimiter if isinstance(source, Sheet) else None
    marks = {reading.decimal_mark for reading in data.table.readings.values()}
    decimal_mark = "," if "," in marks and delimiter else "."
    every_source = [source, *(one for _, one in data.table.sources)]
    paths = [Path(one.name) for one in every_source if isinstance(one, Sheet)]
    inputs = [path.resolve() for path in paths if path.exists()]
    return OwnRows(cells, coded.to_numpy(), delimiter or ",", decimal_mark, inputs, notes)
