"""Let pandas read a long table in which every line is a whole row. That is ten times as fast."""

import functools
import io
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dragsim.data import numbers
from dragsim.data.sheet import TEXT, Column

_PLAIN = re.compile(r"([+-]?(?!0\d)\d+(\.\d*)?([eE][+-]?\d+)?)?", re.ASCII)  # or empty
# From pandas 3.1 on, every digit counts by default.
_ROUNDS_FLOATS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _ROUNDS_FLOATS else {}


def regular_columns(
    body: str, delimiter: str, names: list[str], sample: list[list[str]]
) -> list[Column] | None:
    """Return the columns of the lines in `body`, or None if any line needs a closer look.

    `sample` has the first rows, which decide which columns are read as numbers at once.
    """
    width = len(names)
    lines = body.count("\n") + 1
    if delimiter == " " or body.count(delimiter) != lines * (width - 1):
        return None
    if any(len(cells) != width for cells in sample):
        return None
    marks = set(numbers.telling_marks([cell for cells in sample for cell in cells]))
    points = marks == {"."} or (not marks and delimiter != ";")
    plain = [all(map(_PLAIN.fullmatch, cells)) for cells in zip(*sample, strict=True)]
    if not (points and any(plain)):
        return None

    read = functools.partial(_read, body.encode(), delimiter, width)
    try:
        frame = read({j: np.float64 if plain[j] else object for j in range(width)})
    except ValueError:
        return None
    if len(frame) != lines or frame.isna().all(axis=1).any():
        return None

    def text(j: int, frame: pd.DataFrame | None = None) -> NDArray[Any]:
        cells = (read({j: object}) if frame is None else frame)[j]
        return np.strings.strip(cells.to_numpy(na_value="").astype(TEXT))

    return [
        Column(name, frame[j].to_numpy(), as_typed=functools.partial(text, j))
        if plain[j]
        else Column(name, text(j, frame))
        for j, name in enumerate(names)
    ]


def _read(data: bytes, delimiter: str, width: int, types: dict[int, Any]) -> Any:
    return pd.read_csv(
        io.BytesIO(data),
        sep=delimiter,
        header=None,
        usecols=None if len(types) == width else list(types),
        dtype=types,
        keep_default_na=False,
        na_values=[""],
        skipinitialspace=True,
        **_EXACT_FLOATS,
    )
