"""A comparison of two methods, with its Monte Carlo error."""

from dataclasses import dataclass
from typing import Any

# Standard errors beyond which a difference is called one. A table holds many comparisons, and
# among 20 of them chance alone passes 3 in one table of twenty.
CLEAR = 3


@dataclass(frozen=True)
class Difference:
    """One method's figure less another's, or over it, as numbers or as arrays."""

    value: Any
    se: Any
    reps: Any = None  # of a study: the data sets on which both methods gave what the figure needs
    paired: bool = True  # whether what the same draws give to both cancels in `se`
