"""One look for every figure, and files whose bytes do not depend on the date or the user."""

import io
import os
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dragsim.runtime.checks import suggestion
from dragsim.runtime.errors import DragsimWarning, InputTypeError, InputValueError
from dragsim.runtime.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Style = PathLike | Mapping[str, Any] | None

_STYLE: dict[str, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "figure.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "dragsim",
}
_FOR_A_COLUMN: dict[str, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "legend.handlelength": 2.2,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.2,
}
_SETTINGS = threading.RLock()  # matplotlib's belong to the whole process, so threads take turns
_NO_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


def style_settings(style: Style, font: str | None, *, narrow: bool) -> dict[str, Any]:
    """Return matplotlib's settings for "current", a style's name or file, or a dict of them."""
    ours = _FOR_A_COLUMN if narrow else {}
    if style is None and font is None:
        return ours
    if not isinstance(style, str | os.PathLike | Mapping | None):
        raise InputTypeError("style", f"style must be a name, a path or a dict, not {style!r}")
    import matplotlib.style

    with _SETTINGS, matplotlib.rc_context():
        if style != "current":
            matplotlib.style.use(["default", _STYLE, ours])
            _use(style or {})
        # Reading the backend would start one.
        settings = {
            key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"
        }
    if settings["text.usetex"]:
        message = "the style's text.usetex is left off, as the labels hold Unicode: name a font"
        warnings.warn(message, DragsimWarning, stacklevel=4)
    families = settings["font.family"] if font is None else [_installed(font)]
    return settings | {
        "text.usetex": False,
        "font.family": [*families, "DejaVu Sans"],  # for the glyphs that the others lack
        "svg.hashsalt": _STYLE["svg.hashsalt"],
    }


def _use(style: PathLike | Mapping[str, Any]) -> None:
    import matplotlib.style

    try:
        matplotlib.style.use(dict(style) if isinstance(style, Mapping) else str(style))
    except OSError:
        known = "current, a style file, or one of matplotlib's styles, such as ggplot"
        raise InputValueError("style", f"style must be {known}, not {str(style)!r}") from None
    except (KeyError, ValueError) as error:
        message = f"style has a setting that matplotlib refuses: {error.args[0]}"
        raise InputValueError("style", message) from None


def _installed(font: str) -> str:
    from matplotlib import font_manager

    known = [*font_manager.get_font_names(), "serif", "sans-serif", "monospace"]
    if font.lower() not in map(str.lower, known):
        raise InputValueError("font", f"font {font!r} is not installed.{suggestion(font, known)}")
    return font


@contextmanager
def styled(settings: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Put dragsim's style in place of the user's matplotlibrc for a while, under `settings`."""
    import matplotlib.style

    own: Any = settings or {}
    with _SETTINGS, matplotlib.style.context(["default", _STYLE]), matplotlib.rc_context(own):
        yield


def new_figure(size: tuple[float, float]) -> "Figure":
    """Return a figure of `size` inches that pyplot does not manage. Call it inside `styled`."""
    from matplotlib.figure import Figure

    return Figure(figsize=size, layout="constrained")


def figure_format(name: str, path: PathLike) -> str:
    """Return "png", "svg" or "pdf", by the ending of the path that the argument `name` gave."""
    ending = Path(path).suffix.lower().removeprefix(".")
    if ending not in _NO_METADATA:
        raise InputValueError(name, f"{name} must end in .png, .svg or .pdf, not {str(path)!r}")
    return ending


def figure_bytes(figure: "Figure", ending: str) -> bytes:
    """Render a figure in one of the three formats. Call it inside `styled`."""
    buffer = io.BytesIO()
    quick: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if ending == "png" else {}
    figure.savefig(buffer, format=ending, metadata=_NO_METADATA[ending], **quick)
    return buffer.getvalue()
