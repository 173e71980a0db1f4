"""What `dragsim figures` needs to know about one figure."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from typing import TYPE_CHECKING, Any

from dragsim.report.chart import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Numbers = dict[str, Any]


def committed_table(name: str, key: Callable[[dict[str, str]], str]) -> Numbers:
    """Read a benchmark's CSV into columns of numbers, for each `key`, which pops what it uses."""
    text = resources.files("dragsim.figures").joinpath(name).read_text("utf-8")
    groups: Numbers = {}
    for row in csv.DictReader(text.splitlines()):
        columns = groups.setdefault(key(row), {})
        for header, value in row.items():
            if value != "nan":
                columns.setdefault(header, []).append(float(value))
    return groups


@dataclass(frozen=True)
class Recipe:
    """A figure, split into the numbers behind it and their picture.

    Attributes
    ----------
    name : str
        The stem of the figure's two files, ``name.png`` and ``name.json``.
    compute : callable
        Returns the numbers, from fixed seeds: nested dicts and lists of numbers, text and arrays.
    draw : callable
        Turns those numbers, as JSON gives them back, into a chart, or a figure that it has drawn.
    tolerance : float
        How far a recomputed number may be from the stored one: absolute up to 1, then relative.
    needs_learn : bool
        Whether `compute` needs the ``learn`` extra.
    """

    name: str
    compute: Callable[[], Numbers]
    draw: Callable[[Numbers], "Chart | Figure"]
    tolerance: float = 1e-9
    needs_learn: bool = False
