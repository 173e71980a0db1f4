"""Notes, warnings and errors on standard error, with Python's names turned into options."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

import typer

from dragsim.report import escape
from dragsim.report.table import paragraph
from dragsim.runtime.errors import InputError, MissingExtraError

log = logging.getLogger("dragsim")

# The arguments whose option is not simply their own name, with hyphens.
_OPTION_NAMES = {
    "rng": "seed",
    "methods": "method",
    "datasets": "dataset",
    "learners": "learner",
    "features": "feature",
    "terms": "term",
    "size": "figure-size",
    "replace": "no-replace",
}
_MENTION = re.compile(r'`(?P<argument>[a-z_]+)(?:="?(?P<value>[^`"]*)"?)?`')


def write(stream: TextIO | None, text: str) -> None:
    """Write to a standard stream, in symbols that its encoding has."""
    if stream is None:
        raise OSError("standard output is closed")
    try:
        stream.write(escape.for_encoding(text, stream.encoding or "utf-8"))
        stream.flush()
    except OSError as error:
        # What is left in the buffer would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):  # then the reader, such as head, has seen enough
            raise OSError(f"the output could not be written whole: {error.strerror}") from error


def tell(message: str, *, wrap: bool = True) -> None:
    """Write a line to standard error, if that is there to be written to."""
    with suppress(OSError):
        write(sys.stderr, (paragraph(message) if wrap else message) + "\n")


def _option_for(context: typer.Context, argument: str | None) -> str | None:
    """Return the running command's option for an argument, if it has one."""
    if argument is None:
        return None
    option = "--" + _OPTION_NAMES.get(argument, argument).replace("_", "-")
    known = any(option in parameter.opts for parameter in context.command.params)
    return option if known else None


def with_options(context: typer.Context, text: str) -> str:
    """Rewrite `missing` as --missing, and `split="fresh"` as --split fresh."""

    def rewritten(mention: re.Match[str]) -> str:
        option = _option_for(context, mention["argument"])
        if option is None:
            return mention[0]
        return option if mention["value"] is None else f"{option} {mention['value']}"

    return type(text)(_MENTION.sub(rewritten, text))  # a caveat stays one


def _error_line(context: typer.Context, error: InputError) -> str:
    message = with_options(context, str(error))
    option = _option_for(context, error.argument)
    if option is None:
        return f"Error: {message}"
    if error.argument in _OPTION_NAMES:
        message = re.sub(rf"^{error.argument}\b", _OPTION_NAMES[error.argument], message)
    return f"Error in {option}: {message}"


class _Notes(logging.Handler):
    def __init__(self, context: typer.Context) -> None:
        super().__init__()
        self._context = context

    def emit(self, record: logging.LogRecord) -> None:
        tell(with_options(self._context, record.getMessage()))


@contextmanager
def reporting(context: typer.Context, *, quiet: bool) -> Iterator[None]:
    """Send notes and warnings to standard error, and turn bad input into exit status 2.

    Any other error is a fault of dragsim's own, and keeps its traceback.
    """
    handler = _Notes(context)
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("Warning: %s", message)
            yield
    except InputError as error:
        tell(_error_line(context, error))
        raise typer.Exit(2) from None
    except MissingExtraError as error:
        tell(f"Error: {error}", wrap=False)  # so that its command can be copied
        raise typer.Exit(2) from None
    except MemoryError:
        tell("Error: there is not enough memory for this input. Use fewer rows or columns.")
        raise typer.Exit(2) from None
    except OSError as error:
        tell(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        tell("Interrupted.")
        raise typer.Exit(130) from None
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
