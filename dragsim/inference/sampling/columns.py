"""The columns that describe a design, read as they stand, whether or not they were dropped."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Floats, Indices, Mask
from dragsim.data.coding.coding import category_key
from dragsim.data.files.sheet import Sheet, key, shown, tidy
from dragsim.data.frames import as_numbers
from dragsim.data.spelling import numbers
from dragsim.data.values.choice import only
from dragsim.data.values.columns import ColumnReader, Reading
from dragsim.data.values.table import SourceTable, in_the_rows_order
from dragsim.runtime.errors import InputValueError


@dataclass(frozen=True, eq=False)
class DesignColumn:
    """What an argument gives for every row of a table: a column of it, or the user's own values."""

    table: SourceTable
    argument: str
    name: str | None
    values: "pd.Series[Any] | None"  # None for a file's column that is not in use

    @classmethod
    def of(cls, table: SourceTable, argument: str, wanted: Any) -> "DesignColumn":
        """Find a column by its name or position, or take one value for each row."""
        if np.ndim(wanted):
            if np.shape(wanted) != table.target.shape:
                message = (
                    f"{argument} must name a column, or hold a value for each of the "
                    f"{len(table.target):,} rows; it has the shape {np.shape(wanted)}"
                )
                raise InputValueError(argument, message)
            wanted = in_the_rows_order(argument, wanted, table.index)
            return cls(table, argument, None, pd.Series(list(wanted)))
        names = list(table.features.columns)
        is_position = isinstance(wanted, int | np.integer) and 0 <= wanted < len(names)
        name = names[wanted] if is_position and str(wanted) not in names else str(wanted)
        if key(name) == key(str(table.target.name)) and name not in names:
            raise InputValueError(argument, f"{argument} cannot use the target, {name!r}")
        first, *_ = (only(sheet, argument, name) for sheet in table.sources)
        return cls(table, argument, first.name, table.features.get(first.name))

    def __str__(self) -> str:
        return self.name or "the given values"

    def check(self, is_good: Mask, need: str) -> None:
        """Refuse the first row that is not good, by its place and its cell."""
        if is_good.all():
            return
        row = int(is_good.argmin())
        source, number = self.table.places()[row]
        cell = self._text()[row]
        found = f"has {cell[:40]!r}" if cell else "has no value"
        where = f" in column {self.name!r}" if self.name else ""
        others = f", and {np.sum(~is_good) - 1:,} more rows fail" if np.sum(~is_good) > 1 else ""
        message = f"{self.argument} needs {need}, but {source}, row {number} {found}{where}{others}"
        raise InputValueError(self.argument, message)

    def numbers(self) -> Floats:
        """Return the values as numbers, with NaN for a gap."""
        values = self.values
        if values is None:
            values = pd.concat(map(self._read, self.table.sources), ignore_index=True)
        found = as_numbers(values)
        if found is None:
            found = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(float)
        return found

    def chances(self) -> Floats:
        """Return the values as chances."""
        values = self.numbers()
        self.check((values > 0) & (values <= 1), "a chance in (0, 1] in every row")
        self.check(values > 1e-12, "chances above 1e-12")
        return values

    def checked(self) -> Any:
        """Return what the argument needs: each row's group, or its number."""
        if self.argument in ("cluster", "strata"):
            return self.groups()[0]
        if self.argument == "probability":
            return self.chances()
        values = self.numbers()
        if self.argument == "weights":
            self.check(np.isfinite(values) & (values >= 0), "a weight of 0 or more in every row")
        else:
            self.check(np.isfinite(values) & (values > 0), "a number above 0 in every row")
        return values

    def groups(self) -> tuple[Indices, list[str]]:
        """Return each row's place among the distinct values, and those values."""
        if self.name is None or self.table.sources[0].path is None:
            assert self.values is not None
            places, distinct = pd.factorize(self.values)
            self.check(places >= 0, "a value in every row")
            return places, [shown(value) for value in distinct]

        # A file's codes keep their text, so 1.1 and 1.10 are two, and so are any two long numbers.
        places, cells = pd.factorize(pd.Series(self._text(), dtype=object))
        is_gap = np.array([numbers.is_gap(cell) for cell in cells])[places]
        self.check(~is_gap if self.values is None else self.values.notna().to_numpy(), "a value")
        keys = pd.Index([category_key(tidy(cell), ignore_case=True) for cell in cells])
        return pd.factorize(keys)[0][places], list(cells[~keys.duplicated()])

    def _text(self) -> list[str]:
        if self.name is not None:
            return self.table.text(self.name)
        assert self.values is not None
        return ["" if pd.isna(value) else shown(value) for value in self.values]

    def _read(self, sheet: Sheet) -> "pd.Series[Any]":
        column = only(sheet, self.argument, str(self.name))
        return ColumnReader(sheet, {column: Reading()}, self.table.options).read(column)[0]
