"""Where a command's result and figure go."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dragsim.cli import parsing
from dragsim.cli.command import GIVEN
from dragsim.cli.messages import log, with_options, write
from dragsim.cli.options import count, shared, word
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import check_not_input, check_not_marked, check_writable

if TYPE_CHECKING:
    from dragsim.report.display import Display
    from dragsim.report.result import Result


_SUFFIXES = {".csv": "csv", ".json": "json", ".md": "markdown", ".tex": "latex"}


@shared
def with_output_options(
    format: Annotated[str, word("--format", "table, csv, json, markdown or latex.")] = "table",
    out: Annotated[
        Path | None,
        word("--out", "Write the result to this file, in the format of its suffix.", "PATH"),
    ] = None,
    digits: Annotated[int | None, count("--digits", "The decimals in the tables.")] = None,
    caption: Annotated[str | None, word("--caption", "LaTeX: the table's caption.", "TEXT")] = None,
    label: Annotated[str | None, word("--label", "LaTeX: its label, such as tab:mse.")] = None,
    no_title: Annotated[bool, typer.Option("--no-title", help="LaTeX: no title row.")] = False,
    table: Annotated[
        int | None, count("--table", "LaTeX: only this table, counted from 1.")
    ] = None,
    math: Annotated[
        bool, typer.Option("--math", help="Set $...$ in names and the caption as mathematics.")
    ] = False,
    figure: Annotated[
        Path | None,
        word("--figure", "A PNG, SVG or PDF file.  [default: dragsim-COMMAND.png]", "PATH"),
    ] = None,
    figure_size: Annotated[
        str | None, word("--figure-size", "A width in inches, or as in 3.3x2.5 or 8.5x6cm.", "SIZE")
    ] = None,
    style: Annotated[
        str | None,
        word("--style", "A matplotlib style or style file; current is your matplotlibrc."),
    ] = None,
    font: Annotated[str | None, word("--font", "The figure's font, such as serif.")] = None,
    no_figure: Annotated[bool, typer.Option("--no-figure", help="Draw no figure.")] = False,
) -> None:
    """Declare the options of a command that gives a result and its figure. `Output` reads them."""


class Output:
    """A command's destinations, checked before any long work."""

    def __init__(self, context: typer.Context, **fixed: Any) -> None:
        """`fixed` stands for options that the command does not have."""
        from dragsim.report.formats import FORMATS
        from dragsim.report.style import figure_format
        from dragsim.runtime.checks import choice

        given = context.params | fixed
        out, figure = (
            None if given.get(one) is None else Path(given[one]) for one in ("out", "figure")
        )
        no_figure = given["no_figure"]
        self.context = context
        self.format = choice("format", given["format"], FORMATS)
        if out is not None and "--format" not in context.meta[GIVEN]:
            self.format = _SUFFIXES.get(out.suffix.lower(), self.format)
        self.out = None if out is None or str(out) == "-" else check_writable("out", out)
        if "target" not in given:  # the others compare the labels, once they have their result
            check_not_marked("out", self.out)
        if figure is not None and no_figure:
            raise InputValueError("figure", "figure cannot be given together with --no-figure")
        self.figure = None
        if not no_figure:
            self.figure = figure or Path(f"dragsim-{context.command.name}.png")
            figure_format("figure", self.figure)
            check_writable("figure", self.figure)
        if self.out and self.figure and self.out.resolve() == self.figure.resolve():
            raise InputValueError("out", f"out and --figure name the same file, {self.out}")
        self.display = self._display()

    def _display(self) -> "Display":
        """Check the options on how the result is shown, and refuse those with nothing to show."""
        from dragsim.report.display import Display, Typesetting

        given = self.context.params
        if self.format != "latex":
            needs_latex = ["caption", "label", "no_title", "table"]
            for name in needs_latex if self.figure else [*needs_latex, "math"]:
                if given.get(name) not in (None, False):
                    option = name.replace("_", "-")
                    message = f"{option} is for LaTeX: give --format latex, or --out a .tex file"
                    raise InputValueError(name, message)
        rounded = self.format not in ("csv", "json")
        if given.get("digits") is not None and not rounded:
            message = f"digits has no effect on {self.format}, which holds every digit"
            raise InputValueError("digits", message)
        if self.figure is None:
            needs_figure = ["figure_size", "style", "font", "unthresholded"]
            for name in needs_figure if rounded else [*needs_figure, "metric"]:
                if given.get(name):
                    option = name.replace("_", "-")
                    raise InputValueError(name, f"{option} has no effect with --no-figure")
        return Display.checked(
            metric=given.get("metric") or None,
            digits=given.get("digits"),
            size=parsing.size(given.get("figure_size")),
            style=given.get("style"),
            font=given.get("font"),
            unthresholded=given.get("unthresholded", False),
            math=given.get("math", False),
            latex=Typesetting(
                given.get("caption"),
                given.get("label"),
                not given.get("no_title"),
                given.get("table"),
            ),
        )

    @classmethod
    def of_own_rows(cls, context: typer.Context, out: Path) -> "Output":
        """Return the destination of a user's own rows with more columns beside them."""
        if out.suffix.lower() not in ("", ".csv", ".tsv", ".txt"):
            raise InputValueError("out", f"out is written as CSV, so it cannot end in {out.suffix}")
        return cls(context, format="csv", no_figure=True)

    def deliver_own_rows(self, result: "Result") -> None:
        """Write or print the rows, and print the report where it does not mix with them."""
        from dragsim.report.formats import FORMATS
        from dragsim.report.result import view_of

        try:
            text = result.to_csv(self.out)
        except InputValueError as error:
            raise InputValueError("out", str(error).replace("path", "out", 1)) from None
        view = view_of(result)
        report = FORMATS["table"](
            view, [with_options(self.context, one) for one in view.all_notes()]
        )
        if self.out:
            write(sys.stdout, report)
            log.info("Wrote %s", self.out)
        else:
            write(sys.stdout, text)
            write(sys.stderr, report)

    def protect(self, *inputs: Path | None) -> None:
        """Refuse to write over a file that the command reads."""
        check_not_input("out", self.out, inputs)
        check_not_input("figure", self.figure, inputs)

    def check_sweep(self, *repeated: Sequence[float] | None) -> None:
        """Refuse a figure too tall for a row at each combination of these options."""
        from dragsim.theory.limit.views.arrangement import check_rows

        if self.figure:
            try:
                check_rows(math.prod(len(set(values)) for values in repeated if values))
            except InputValueError as error:
                raise InputValueError("figure", f"{error}: use --no-figure") from None

    def deliver(self, result: "Result", drawn: "Result | None" = None) -> None:
        """Print or write the result, then write its figure, or that of `drawn`."""
        from dragsim.report.formats import FORMATS
        from dragsim.report.result import view_of, write_figure, write_text

        view = view_of(
            result,
            self.display
            if drawn is None
            else replace(self.display, metrics=(), unthresholded=False),
        )
        notes = [with_options(self.context, note) for note in view.all_notes()]
        text = FORMATS[self.format](view, notes)
        if self.out:
            write_text(result, self.out, text, "out")
            log.info("Wrote %s", self.out)
        else:
            write(sys.stdout, text)
        if self.format == "csv":  # the one format with no place for them
            for note in notes:
                log.info("%s", note)
        if self.figure:
            write_figure(view if drawn is None else view_of(drawn, self.display), self.figure)
            log.info("Wrote the figure to %s", self.figure)
