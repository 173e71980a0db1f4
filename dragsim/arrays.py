"""The kinds of array that the package passes around, and two small tools for them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Targets = NDArray[Any]  # numbers, or the user's own class labels


def frozen(values: object) -> Floats:
    """Return a read-only float copy of `values`, for use in a frozen result."""
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


class RunningMoments:
    """The mean and the sum of squared deviations of numbers or arrays, by Welford's update."""

    def __init__(self) -> None:
        self.count = 0
        self.mean: Any = 0.0
        self.squares: Any = 0.0

    def add(self, value: float | Floats) -> None:
        """Count one more value."""
        self.count += 1
        step = value - self.mean
        self.mean = self.mean + step / self.count
        self.squares = self.squares + step * (value - self.mean)
