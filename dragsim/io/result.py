"""The base of every result: the same tables, files and figure from each."""

import csv
import html
import io
import json
import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from dragsim._version import __version__
from dragsim.io import escape, style
from dragsim.io.table import Table, paragraph
from dragsim.runtime.files import PathLike, write_atomic
from dragsim.runtime.lazy import require

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

JSON_FORMAT_VERSION = 1
Record = dict[str, Any]


def jsonable(value: Any) -> Any:
    """Convert to what strict JSON holds: NumPy values to Python's, NaN and infinity to None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _csv_cell(value: Any) -> Any:
    return escape.spreadsheet(value) if isinstance(value, str) else value


def _deliver(text: str, path: PathLike | None) -> str:
    if path is not None:
        write_atomic(path, text)
    return text


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    """What all of dragsim's results can do.

    ``print(result)`` gives a table for an 80-column terminal. Each ``to_*`` method returns text,
    and also writes it atomically if it is given a path. CSV, JSON and pandas hold tidy rows at
    full precision; text, Markdown and LaTeX are rounded for reading.

    Attributes
    ----------
    version : str
        The version of dragsim that made the result.

    Examples
    --------
    >>> import dragsim
    >>> dragsim.exact_curves(b=[2.0]).to_pandas()[["method", "mse"]].round(3)
         method    mse
    0      base  2.437
    1   bagging  1.380
    2    dr-ssl  2.329
    3  dragging  1.204
    """

    version: str = field(default=__version__, kw_only=True)

    @abstractmethod
    def _records(self) -> list[Record]:
        """Return tidy rows with the same keys; None marks a value that does not apply."""

    @abstractmethod
    def _tables(self, *, compact: bool) -> list[Table]:
        """Return the tables for people. If `compact`, long ones are thinned to a screen."""

    @abstractmethod
    def _layout(self) -> tuple[int, int, tuple[float, float]]:
        """Return the figure's rows and columns of axes, and its size in inches."""

    @abstractmethod
    def _draw(self, axes: Sequence["Axes"]) -> None:
        """Draw on the axes, given row by row, and touch nothing else: they may be the user's."""

    def _decorate(self, figure: "Figure") -> None:  # noqa: B027
        """Add what belongs to a whole figure of our own, such as a title and a shared legend."""

    def _notes(self) -> list[str]:
        """Return the sentences that stand under the tables."""
        return []

    def _code(self) -> str | None:
        """Return lines of Python that stand under the notes."""
        return None

    def _summary(self) -> Record:
        """Return the top-level JSON entries other than the rows: settings, seed, findings."""
        return {}

    def to_text(self, path: PathLike | None = None) -> str:
        """Return the terminal's tables and notes."""
        parts = [table.text() for table in self._tables(compact=True)]
        if notes := self._notes():
            parts.append("\n".join(map(paragraph, notes)))
        if code := self._code():
            parts.append(textwrap.indent(code, "    "))
        return _deliver("\n\n".join(parts) + "\n", path)

    def to_csv(self, path: PathLike | None = None) -> str:
        """Return tidy CSV. Text that a spreadsheet would run gets a leading apostrophe."""
        records = jsonable(self._records())
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow(map(_csv_cell, records[0] if records else ()))
        writer.writerows(map(_csv_cell, record.values()) for record in records)
        return _deliver(buffer.getvalue(), path)

    def to_json(self, path: PathLike | None = None) -> str:
        """Return strict JSON: the versions, the settings, the notes and the tidy rows."""
        document = {
            "format_version": JSON_FORMAT_VERSION,
            "version": self.version,
            **self._summary(),
            "notes": self._notes(),
            "rows": self._records(),
        }
        return _deliver(json.dumps(jsonable(document), indent=1, allow_nan=False) + "\n", path)

    def to_markdown(self, path: PathLike | None = None) -> str:
        """Return Markdown tables, followed by the notes."""
        parts = [table.markdown() for table in self._tables(compact=False)]
        parts += map(escape.markdown, self._notes())
        if code := self._code():
            parts.append(f"```python\n{code}\n```")
        return _deliver("\n\n".join(parts) + "\n", path)

    def to_latex(self, path: PathLike | None = None) -> str:
        """Return booktabs tabulars, with the titles and notes as comments."""
        tables = "\n\n".join(table.latex() for table in self._tables(compact=False))
        comments = [f"% {escape.latex(note)}" for note in self._notes()]
        return _deliver("\n".join([tables, *comments]) + "\n", path)

    def to_pandas(self) -> "pd.DataFrame":
        """Return the tidy rows as a DataFrame."""
        try:
            import pandas as pd
        except ImportError:
            require("learn", "to_pandas")
            raise
        return pd.DataFrame(self._records())

    def plot(self, ax: "Axes | Sequence[Axes] | None" = None) -> "Figure":
        """Draw the result, and return the figure.

        Parameters
        ----------
        ax : Axes or sequence of Axes, optional
            Your own axes, one for each panel; they keep your style. By default a new pyplot
            figure is made.
        """
        rows, columns, size = self._layout()
        if ax is None:
            import matplotlib.pyplot as plt

            with style.styled():
                return self._fill(plt.figure(figsize=size, layout="constrained"))
        axes: list[Axes] = list(np.ravel(np.array(ax, dtype=object)))
        if len(axes) != rows * columns:
            raise ValueError(f"ax must hold {rows * columns} axes, not {len(axes)}")
        self._draw(axes)
        figure = axes[0].get_figure(root=True)
        assert figure is not None
        return figure

    def save_figure(self, path: PathLike) -> None:
        """Write the figure as PNG, SVG or PDF. Equal results give equal bytes."""
        style.figure_format(path)
        with style.styled():
            style.save_figure(self._fill(style.new_figure(self._layout()[2])), path)

    def _fill(self, figure: "Figure") -> "Figure":
        rows, columns, _ = self._layout()
        self._draw(list(figure.subplots(rows, columns, squeeze=False).flat))
        self._decorate(figure)
        return figure

    def __str__(self) -> str:
        return self.to_text().rstrip()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._tables(compact=True)[0].title}>"

    def _repr_html_(self) -> str:
        tables = "".join(table.html() for table in self._tables(compact=True))
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())
        return (
            tables + notes + (f"<pre>{html.escape(code)}</pre>" if (code := self._code()) else "")
        )
