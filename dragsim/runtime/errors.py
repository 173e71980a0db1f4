"""The errors and the warning that dragsim raises on purpose.

Messages and notes use Python's names. One that points to an argument puts it in backticks, as
`missing` or `split="fresh"`, which the command line rewrites as its own option.
"""

import inspect
import warnings
from typing import Any


class DragsimWarning(UserWarning):
    """A result was computed, but something limits what it means."""


def warn(message: str) -> None:
    """Give a `DragsimWarning` at the user's own line, however deep in dragsim it arises."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("dragsim."):
        frame = frame.f_back
        level += 1
    warnings.warn(message, DragsimWarning, stacklevel=level)


class InputError(Exception):
    """An argument or a file cannot be used. It is a `ValueError`, `TypeError` or `KeyError` too.

    Attributes
    ----------
    argument : str or None
        The name of the argument at fault, or None if no single one is.

    Examples
    --------
    >>> import dragsim
    >>> try:
    ...     dragsim.exact_curves(rho=-1)
    ... except dragsim.InputError as error:
    ...     print(error.argument, "|", error)
    rho | rho must be above 0, not -1
    """

    def __init__(self, argument: str | None, message: str) -> None:
        super().__init__(message)
        self.argument = argument

    def __reduce__(self) -> tuple[Any, ...]:  # errors travel back from workers
        return type(self), (self.argument, str(self))


class InputValueError(InputError, ValueError):
    """An argument of the right type has a value that cannot be used."""


class UnfitMethodError(InputValueError):
    """A method cannot be used at all. It ends a study, and does not count as one failure."""


class InputTypeError(InputError, TypeError):
    """An argument has the wrong type."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


class InputKeyError(InputError, KeyError):
    """A name that a result does not have."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put it in quotes
