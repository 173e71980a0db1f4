"""The options that settle what a file leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass

from dragsim.data.spelling import dates, numbers
from dragsim.runtime import checks


@dataclass(frozen=True)
class FileOptions:
    """The checked arguments of `dragsim.learn.read_data`, which describes them."""

    unlabeled: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_rows: int | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    assume: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.decimal is not None:
            checks.choice("decimal", self.decimal, numbers.MARKS)
        if self.dates is not None:
            checks.choice("dates", self.dates, dates.ORDERS)
