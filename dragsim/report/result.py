"""The base of every result: the same tables, files and figure from each."""

import inspect
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from dragsim._version import __version__
from dragsim.report import drawing, escape, formats
from dragsim.report.chart import Chart
from dragsim.report.display import Dimensions, Display, Metric, Size, Typesetting
from dragsim.report.style import Style, figure_bytes, figure_format, styled
from dragsim.report.view import View
from dragsim.runtime.files import PathLike, check_not_input, check_not_marked, write_atomic
from dragsim.runtime.lazy import require

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What all of dragsim's results can do.

    ``print(result)`` gives a table for an 80-column terminal. Each ``to_*`` method returns text,
    and also writes it atomically if it is given a path, but never over a file that it was read
    from, nor over labels that it lacks. CSV, JSON and pandas hold tidy rows at full precision;
    text, Markdown and LaTeX are rounded for reading, to `digits` decimals if
    those are given. For curves, `metric` chooses among "bias", "bias2", "variance" and "mse".

    Attributes
    ----------
    version : str
        The version of dragsim that made the result.
    assumed : tuple of str
        The words that were given as `assume`. Every format states them.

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

    # "module:class". A view imports its result, so the result can only name its view.
    view_name: ClassVar[str]
    version: str = field(default=__version__, kw_only=True)
    assumed: tuple[str, ...] = field(default=(), kw_only=True)

    def to_text(
        self, path: PathLike | None = None, *, metric: Metric = None, digits: int | None = None
    ) -> str:
        """Return the terminal's tables and notes.

        Parameters
        ----------
        path : str or path, optional
            A file to which it is also written.
        metric : str or sequence of str, optional
            Show only these.
        digits : int, optional
            The number of decimals.
        """
        return self._written("table", path, self._display(metric=metric, digits=digits))

    def to_csv(self, path: PathLike | None = None) -> str:
        """Return tidy CSV. Text that a spreadsheet would run gets a leading apostrophe.

        Parameters
        ----------
        path : str or path, optional
            A file to which it is also written.
        """
        return self._written("csv", path)

    def to_json(self, path: PathLike | None = None) -> str:
        """Return strict JSON: the versions, the settings, the notes and the tidy rows.

        Parameters
        ----------
        path : str or path, optional
            A file to which it is also written.
        """
        return self._written("json", path)

    def to_markdown(
        self, path: PathLike | None = None, *, metric: Metric = None, digits: int | None = None
    ) -> str:
        """Return Markdown tables, followed by the notes.

        Parameters
        ----------
        path : str or path, optional
            A file to which it is also written.
        metric : str or sequence of str, optional
            Show only these.
        digits : int, optional
            The number of decimals.
        """
        return self._written("markdown", path, self._display(metric=metric, digits=digits))

    def to_latex(
        self,
        path: PathLike | None = None,
        *,
        metric: Metric = None,
        digits: int | None = None,
        caption: str | None = None,
        label: str | None = None,
        title: bool = True,
        table: int | None = None,
        math: bool = False,
    ) -> str:
        r"""Return tables that fit the article class, with booktabs and longtable.

        Parameters
        ----------
        path : str or path, optional
            A file to which it is also written.
        metric : str or sequence of str, optional
            Show only these.
        digits : int, optional
            The number of decimals.
        caption, label : str, optional
            Make a numbered table, which ``\ref`` can cite. With a label alone, the title is the
            caption.
        title : bool
            Whether each table's first row has its title and settings.
        table : int, optional
            Give only this one of the result's tables, counted from 1.
        math : bool
            Whether text between two dollar signs, in names and in the caption, is mathematics.

        Examples
        --------
        >>> import dragsim
        >>> curves = dragsim.exact_curves(b=[0, 2])
        >>> text = curves.to_latex(caption="Risks.", label="tab:risks", title=False)
        >>> text.splitlines()[1:3]
        ['\\begin{table}[htbp]', '\\caption{Risks.}\\label{tab:risks}']
        """
        latex = Typesetting(caption, label, title, table)
        display = self._display(metric=metric, digits=digits, math=math, latex=latex)
        return self._written("latex", path, display)

    def _display(self, **choices: Any) -> Display:
        """Check the user's choices on how the result is shown."""
        return Display.checked(**choices)

    def _inputs(self) -> list[Path | None]:
        """Return the files that the result was read from, and must not be written over."""
        return []

    def _check_no_labels_are_lost(self, argument: str, path: PathLike, text: str) -> None:
        check_not_marked(argument, path)

    def _written(self, format: str, path: PathLike | None, display: Display | None = None) -> str:
        view = view_of(self, display)
        text = formats.FORMATS[format](view, view.all_notes())
        if path is not None:
            write_text(self, path, text)
        return text

    def to_pandas(self) -> "pd.DataFrame":
        """Return the tidy rows as a DataFrame."""
        try:
            import pandas as pd
        except ImportError:
            require("learn", "to_pandas")
            raise
        return pd.DataFrame(view_of(self).all_records())

    def plot(
        self,
        ax: "Axes | Sequence[Axes] | None" = None,
        *,
        metric: Metric = None,
        size: Size = None,
        style: Style = None,
        unthresholded: bool = False,
        math: bool = False,
        kind: str | None = None,
        x: str | None = None,
        lines: str | None = None,
        only: Any = None,
        rows: Dimensions = None,
        columns: Dimensions = None,
    ) -> "Figure":
        """Draw the result, and return the figure.

        Parameters
        ----------
        ax : Axes or sequence of Axes, optional
            Your own axes, one for each panel; they keep your size and style. By default a new
            pyplot figure is made.
        metric : str or sequence of str, optional
            A panel for each of these. For curves they are among "bias", "bias2", "variance" and
            "mse". A simulation has more, and by default shows your own metrics, or else the MSE.
        size : float or (float, float), optional
            The width, or the width and the height, in inches.
        style : str, path or dict, optional
            "current" for matplotlib's settings as they are. Or a style's name, a style file, or
            settings such as ``{"font.family": "serif"}``, which are put over dragsim's own.
        unthresholded : bool
            For curves: whether to mark the risks of the estimates themselves, 1 and ρ.
        math : bool
            Whether text between two dollar signs in a name is mathematics.
        kind : {"metric", "zip", "loops", "quantiles", "density"}, optional
            The first three are for `simulate`. By default a metric is drawn against a factor. A zip
            plot stacks each method's intervals, with those farthest from the truth on top. A
            nested-loop plot has every setting along one axis, and the factors' steps beneath.
            The others are for `asymptotics`: the errors at each n against their limit.
        x : str, optional
            The factor on the horizontal axis. For `simulate` it is by default the first that
            varies. For `asymptotics` it asks for the scaled moments at the largest n, as in the
            paper's Figure 1, and may also be "component" or "n".
        lines : {"method", "n"}, optional
            For those curves of `asymptotics`: a line for each method, or for each size.
        only : name or sequence of names, optional
            For the quantiles and densities of `asymptotics`: only these methods or components.
        rows, columns : str or sequence of str, optional
            For `simulate`: factors, or "component", by which to lay out panels.
        """
        display = self._display(
            metric=metric,
            size=size,
            style=style,
            unthresholded=unthresholded,
            math=math,
            kind=kind,
            x=x,
            lines=lines,
            only=only,
            rows=rows,
            columns=columns,
        )
        return drawing.plot(_chart_of(view_of(self, display)), display, ax)

    def save_figure(self, path: PathLike, **choices: Any) -> None:
        """Write the figure of `plot`, with its choices, as PNG, SVG or PDF.

        Equal results give equal bytes.

        Parameters
        ----------
        path : str or path
            Its suffix gives the format.
        **choices
            Those of `plot`.
        """
        inspect.signature(self.plot).bind(None, **choices)
        check_not_input("path", path, self._inputs())
        write_figure(view_of(self, self._display(**choices)), path)

    def __str__(self) -> str:
        return self.to_text().rstrip()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {view_of(self).tables(compact=True)[0].title}>"

    def _repr_html_(self) -> str:
        view = view_of(self)
        return formats.as_html(view, view.all_notes())


def write_text(result: Result, path: PathLike, text: str, argument: str = "path") -> None:
    """Write one of a result's formats, but never over its input, nor over labels."""
    check_not_input(argument, path, result._inputs())  # noqa: SLF001
    result._check_no_labels_are_lost(argument, path, text)  # noqa: SLF001
    write_atomic(path, text)


def write_figure(view: View[Any], path: PathLike) -> None:
    """Draw a view's figure, and write it in the format of the path's ending."""
    ending = figure_format("path", path)
    with styled(view.display.style):
        picture = figure_bytes(drawing.figure_of(_chart_of(view), view.display), ending)
    write_atomic(path, picture)


def _chart_of(view: View[Any]) -> Chart:
    with escape.mathematics(view.display.math):
        return view.chart()


def view_of(result: Result, display: Display | None = None) -> View[Any]:
    """Return the view that shows a result."""
    view: View[Any] = pkgutil.resolve_name(result.view_name)(result, display)
    return view
