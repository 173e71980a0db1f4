"""One look for every figure, and files whose bytes do not depend on the date or the user."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.runtime.isolation import GLOBAL_SETTINGS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# For quantities that are not methods, from Paul Tol's colour-blind safe palette.
DARK = "#332288"
LIGHT = "#88CCEE"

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
_NO_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


@contextmanager
def styled() -> Iterator[None]:
    """Put dragsim's style in place of the user's matplotlibrc, for a while."""
    import matplotlib.style

    with GLOBAL_SETTINGS, matplotlib.style.context(["default", _STYLE]):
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
    """Render a figure in one of the three formats."""
    buffer = io.BytesIO()
    quick: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if ending == "png" else {}
    with styled():
        figure.savefig(buffer, format=ending, metadata=_NO_METADATA[ending], **quick)
    return buffer.getvalue()
