"""The user's choices on how a result is shown. None of them changes a number."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dragsim.report.style import Style, style_settings
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError

METRICS = {"bias": "bias", "bias2": "squared bias", "variance": "variance", "mse": "MSE"}
MAX_DIGITS = 15
MAX_INCHES = 50
_NARROW = 5  # inches; a journal's column is about 3.3

Metric = str | Iterable[str] | None
Dimensions = str | Iterable[str] | None
Size = float | Sequence[float] | None


@dataclass(frozen=True)
class Typesetting:
    """The choices for LaTeX alone. See `Result.to_latex`."""

    caption: str | None = None
    label: str | None = None
    title: bool = True
    table: int | None = None

    def __post_init__(self) -> None:
        for name, text in (("caption", self.caption), ("label", self.label)):
            if not isinstance(text, str | None):
                raise InputTypeError(name, f"{name} must be text, not {text!r}")
        if self.label is not None and not re.fullmatch(r"[\w:./+-]+", self.label, re.ASCII):
            message = (
                f"label must be letters, digits and : . / + - _, as in tab:mse, not {self.label!r}"
            )
            raise InputValueError("label", message)
        checks.flag("title", self.title)
        if self.table is not None:
            object.__setattr__(self, "table", checks.integer("table", self.table))


@dataclass(frozen=True)
class Display:
    """Checked choices. An empty one leaves the matter to the view."""

    metrics: tuple[str, ...] = ()
    digits: int | None = None
    width: float | None = None
    height: float | None = None
    style: Mapping[str, Any] = field(default_factory=dict)  # matplotlib's settings, over ours
    unthresholded: bool = False
    math: bool = False
    latex: Typesetting = Typesetting()
    # The view checks these, since it knows the kinds of plot and the factors.
    kind: str | None = None
    x: str | None = None
    lines: str | None = None
    only: Any = None
    rows: Dimensions = None
    columns: Dimensions = None

    @classmethod
    def checked(
        cls,
        *,
        metric: Metric = None,
        digits: int | None = None,
        size: Size = None,
        style: Style = None,
        font: str | None = None,
        unthresholded: bool = False,
        math: bool = False,
        latex: Typesetting | None = None,
        known: Collection[str] = METRICS,
        **arrangement: Any,
    ) -> "Display":
        """Check the arguments of a result's methods, and the command line's font."""
        named = () if metric is None else checks.one_or_many("metric", metric)
        if digits is not None:
            digits = checks.integer("digits", digits, at_least=0, at_most=MAX_DIGITS)
        width, height = _inches(size)
        return cls(
            metrics=tuple(checks.choice("metric", one, known) for one in named),
            digits=digits,
            width=width,
            height=height,
            style=style_settings(style, font, narrow=width is not None and width < _NARROW),
            unthresholded=checks.flag("unthresholded", unthresholded),
            math=checks.flag("math", math),
            latex=latex or Typesetting(),
            **arrangement,
        )

    @property
    def chosen(self) -> list[str]:
        """The arguments that were given, of those that only some results take."""
        given = {"metric": self.metrics or None, "unthresholded": self.unthresholded or None}
        for name in ("kind", "x", "lines", "only", "rows", "columns"):
            given[name] = getattr(self, name)
        return [name for name, value in given.items() if value is not None]

    @property
    def has_own_look(self) -> bool:
        """Whether the figure's size or style is the user's."""
        return self.width is not None or bool(self.style)

    def decimals(self, usual: int) -> int:
        """Return the decimals that the user asked for, or else the usual ones."""
        return usual if self.digits is None else self.digits


def _inches(size: Size) -> tuple[float | None, float | None]:
    if size is None:
        return None, None
    given = list(size) if isinstance(size, Iterable) and not isinstance(size, str) else [size]
    if len(given) not in (1, 2):
        raise InputValueError("size", f"size must be a width, or a width and a height, not {size}")
    lengths = [checks.real("size", one) for one in given]
    for length in lengths:
        if not 1 <= length <= MAX_INCHES:
            message = f"size must be from 1 to {MAX_INCHES} inches each way, not {length:g}"
            raise InputValueError("size", message)
    return lengths[0], lengths[1] if len(lengths) == 2 else None
