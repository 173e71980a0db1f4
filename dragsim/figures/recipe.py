"""What `dragsim figures` needs to know about one figure."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Numbers = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    """A figure, split into the numbers behind it and their picture.

    Attributes
    ----------
    name : str
        The stem of the figure's two files, ``name.png`` and ``name.json``.
    compute : callable
        Returns the numbers, from fixed seeds: nested dicts and lists of numbers, text and arrays.
    draw : callable
        Draws those numbers, as JSON gives them back, on an empty figure in dragsim's style.
    size : (float, float)
        Width and height in inches.
    tolerance : float
        How far a recomputed number may be from the stored one: absolute up to 1, then relative.
    needs_learn : bool
        Whether `compute` needs the ``learn`` extra.
    """

    name: str
    compute: Callable[[], Numbers]
    draw: Callable[[Numbers, "Figure"], object]
    size: tuple[float, float]
    tolerance: float = 1e-9
    needs_learn: bool = False
