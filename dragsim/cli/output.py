"""Where a command's result, notes and errors go."""

import logging
import math
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import typer

from dragsim.io import escape
from dragsim.io.table import paragraph
from dragsim.runtime.files import check_writable, write_atomic
from dragsim.runtime.lazy import MissingExtraError

if TYPE_CHECKING:
    from dragsim.io.result import Result

FORMATS = ("table", "csv", "json", "markdown", "latex")
log = logging.getLogger("dragsim")


def _write(stream: TextIO, text: str) -> None:
    try:
        stream.write(escape.for_encoding(text, stream.encoding or "utf-8"))
        stream.flush()
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def tell(message: str) -> None:
    """Write a line to standard error."""
    _write(sys.stderr, paragraph(message) + "\n")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def _with_option(context: typer.Context, message: str) -> str:
    """Name the option in a library's message, which begins with the argument's name."""
    option = "--" + message.split(" ", 1)[0].replace("_", "-")
    known = any(option in parameter.opts for parameter in context.command.params)
    return f"Error in {option}: {message}" if known else f"Error: {message}"


@contextmanager
def reporting(context: typer.Context, *, quiet: bool) -> Iterator[None]:
    """Send notes and warnings to standard error, and turn bad input into exit status 2."""
    handler, level = _Notes(), log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            yield
    except MissingExtraError as error:
        _write(sys.stderr, f"Error: {error}\n")
        raise typer.Exit(2) from None
    except OSError as error:
        tell(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
        raise typer.Exit(2) from None
    except (ValueError, TypeError) as error:
        tell(_with_option(context, str(error)))
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        tell("Interrupted.")
        raise typer.Exit(130) from None
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


class Output:
    """A command's destinations, checked before any long work."""

    def __init__(
        self, command: str, format: str, out: Path | None, figure: Path | None, no_figure: bool
    ) -> None:
        from dragsim.io.style import figure_format
        from dragsim.runtime.checks import choice

        self.format = choice("format", format, FORMATS)
        self.out = None if out is None or str(out) == "-" else check_writable("out", out)
        if figure is not None and no_figure:
            raise ValueError("figure cannot be given together with --no-figure")
        self.figure = None if no_figure else figure or Path(f"dragsim-{command}.png")
        if self.figure:
            figure_format(self.figure)
            check_writable("figure", self.figure)
        if self.out and self.figure and self.out.resolve() == self.figure.resolve():
            raise ValueError(f"out and --figure name the same file, {self.out}")

    def protect(self, *inputs: Path | None) -> None:
        """Refuse to write over a file that the command reads."""
        for option, path in (("out", self.out), ("figure", self.figure)):
            if (
                path
                and path.exists()
                and any(one and one.exists() and path.samefile(one) for one in inputs)
            ):
                raise ValueError(f"{option} would overwrite the input file {path}")

    def check_sweep(self, *repeated: Sequence[float] | None) -> None:
        """Refuse a figure too tall for a row at each combination of these options."""
        from dragsim.theory.panels import check_rows

        if self.figure:
            check_rows(math.prod(len(set(values)) for values in repeated if values))

    def deliver(self, result: "Result") -> None:
        """Print or write the result, then write its figure."""
        text = getattr(result, "to_text" if self.format == "table" else f"to_{self.format}")()
        if self.out:
            write_atomic(self.out, text)
            log.info("Wrote %s", self.out)
        else:
            _write(sys.stdout, text)
        if self.format == "csv":  # the one format with no place for them
            for note in result._notes():
                log.info("%s", note)
        if self.figure:
            result.save_figure(self.figure)
            log.info("Wrote the figure to %s", self.figure)
