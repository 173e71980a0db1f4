"""What `choose`'s file records of its rounds and its design, and where its rows contradict that."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dragsim.arrays import Floats, Indices, Mask
from dragsim.data.choose_columns import CHANCES, DESIGN, EARLIER_CHANCES, ROUNDS
from dragsim.data.values.table import SourceTable
from dragsim.inference.sampling.columns import DesignColumn
from dragsim.report.words import counted, listed
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import MARKS

UNNAMED = "(values)"  # an option that was given in Python as a value for each row
_OPTION = r"(?:cluster|strata|probability|weights|exposure)="
_COUNTS = re.compile(r"format=(\d+) rows=(\d+) counts=([\d/]+)(?: assume=([\w/]+))?\s*")
FORMAT_VERSION = 3
_SLACK = 0.02  # of a round's count, for chances that a spreadsheet has rounded


@dataclass(frozen=True, eq=False)
class Record:
    """The columns that `choose` added, for every row of a table."""

    rounds: Floats  # in which a row was marked; 0 for the first labels, and NaN if it never was
    chances: Floats  # π after the last round
    earlier: Floats | None  # π before it, unless that was the same for every row
    design: Mapping[str, str]  # the column of each option that `choose` was given
    # From format 3 on:
    rows: int | None = None  # in the file as it was written
    counts: tuple[int, ...] = ()  # of each round's rows, with the first labels as round 0
    assumed: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: SourceTable) -> "Record | None":
        """Return a table's record. A file of version 0.3 has only marks and chances, and none."""
        first = table.sources[0]
        if not (first.find(ROUNDS) and first.find(CHANCES)):
            return None
        column = DesignColumn.of(table, ROUNDS, ROUNDS)
        rounds = column.numbers()
        column.check(~(rounds % 1 > 0) & ~(rounds < 0), "a round's number or nothing in every row")
        earlier = None
        if first.find(EARLIER_CHANCES):
            earlier = DesignColumn.of(table, EARLIER_CHANCES, EARLIER_CHANCES).numbers()
        text = next(filter(None, table.text(DESIGN)), "")
        counts = _COUNTS.match(text)
        text = text[counts.end() :] if counts else text
        if (version := re.match(r"format=(\d+)", counts[0] if counts else text)) and (
            int(version[1]) > FORMAT_VERSION
        ):
            message = f"{DESIGN} has format {version[1]}, and this reads up to {FORMAT_VERSION}"
            raise InputValueError(None, f"{message}: upgrade dragsim")
        options = re.findall(rf"({_OPTION})(.*?)(?= {_OPTION}|$)", text)
        if text and not options:
            message = f"{DESIGN} must hold options such as cluster=school, not {text[:40]!r}"
            raise InputValueError(None, message)
        design = {option.removesuffix("="): name for option, name in options}
        record = cls(
            rounds, DesignColumn.of(table, "probability", CHANCES).chances(), earlier, design
        )
        if not counts:
            return record
        sizes = tuple(map(int, counts[3].split("/")))
        words = tuple(counts[4].split("/")) if counts[4] else ()
        return replace(record, rows=int(counts[2]), counts=sizes, assumed=words)

    @property
    def text(self) -> str:
        """What stands in the column of the design: "format=3 rows=900 counts=60/200 cluster=g"."""
        parts = [
            f"format={FORMAT_VERSION} rows={self.rows} counts={'/'.join(map(str, self.counts))}"
        ]
        parts += [f"assume={'/'.join(self.assumed)}"] if self.assumed else []
        return " ".join([*parts, *(f"{option}={name}" for option, name in self.design.items())])

    def check_counts(self) -> None:
        """Refuse a file that has lost or gained labelled or marked rows."""
        for number, count in enumerate(self.counts):
            if (now := int(np.sum(self.rounds == number))) != count:
                kind = f"rows marked in round {number}" if number else "rows with the first labels"
                raise InputValueError(
                    None,
                    f"`choose` wrote {count:,} {kind}, and there are {now:,} now. With some "
                    "deleted or added, they are no longer a random sample. Give the whole "
                    "file; for a part of it, use `by`.",
                )

    @property
    def last(self) -> int:
        """The number of the last round."""
        return int(np.nanmax(self.rounds, initial=0))

    @property
    def asked(self) -> Mask:
        """The rows that should have a label."""
        return ~np.isnan(self.rounds)

    def before_last(self, rows: Indices) -> Floats:
        """Return π₀ of some rows, which are all that were not left out."""
        if self.earlier is not None:
            return self.earlier[rows]
        return np.full(len(rows), np.mean(self.rounds[rows] < self.last))

    def lacks_rows(self, rows: Indices) -> bool:
        """Tell whether rows were deleted: the open rows' q summed to the last round's count."""
        if self.rows not in (None, len(self.rounds)):
            return True
        before = self.before_last(rows)
        was_open = ~(self.rounds[rows] < self.last)
        # π = π₀ + (1 − π₀)·q
        q = (self.chances[rows] - before)[was_open] / np.maximum(1 - before[was_open], 1e-12)
        count = np.sum(self.rounds[rows] == self.last)
        return bool(count == 0 or abs(q.sum() - count) > _SLACK * count + 0.1)


def rows_in_words(table: SourceTable, rows: Indices) -> str:
    """Return where the first few of some rows stand."""
    places = table.places()[rows]
    return f"{places[0][0]}, row {listed([number for _, number in places], 5)}"


def not_asked_for(table: SourceTable, rows: Indices) -> str:
    """Return the warning on labels in rows that were never marked."""
    return (
        f"the labels of {counted(len(rows), 'row')} that `choose` never marked in {MARKS} are not "
        f"used ({rows_in_words(table, rows)}), since their chances are unknown."
    )


ROWS_DELETED = (
    f"rows have been deleted or added since `choose` wrote {CHANCES}, so the unlabelled rows "
    "cannot be used. The plain estimates hold if every labelled row is still there. Give the whole "
    "file; for a part of it, use `by`."
)
