"""Bias, variance and MSE over a grid of b."""

from dataclasses import dataclass, fields

import numpy as np

from dragsim.runtime.checks import Floats, frozen

METRICS = {"bias2": "squared bias", "variance": "variance", "mse": "MSE"}


@dataclass(frozen=True, eq=False)
class Moments:
    """One method's read-only arrays over b. Standard errors are 0 when the values are exact."""

    bias: Floats
    bias2: Floats
    variance: Floats
    mse: Floats
    bias_se: Floats
    bias2_se: Floats
    variance_se: Floats
    mse_se: Floats

    def __post_init__(self) -> None:
        for column in fields(self):  # adding 0 turns -0.0 into 0.0
            object.__setattr__(self, column.name, frozen(getattr(self, column.name) + 0.0))

    @classmethod
    def exact(cls, bias: Floats, variance: Floats, x: float) -> "Moments":
        """Scale a bias and a variance at x = 1 to `x`."""
        bias, variance, zero = x * bias, x * x * variance, np.zeros_like(bias)
        return cls(bias, bias**2, variance, bias**2 + variance, zero, zero, zero, zero)

    @classmethod
    def sampled(cls, centre: Floats, sums: Floats, count: int, x: float) -> "Moments":
        """Summarise `count` errors e, from ``sums[k − 1]`` = Σ (e − centre)^k for k = 1 to 4.

        The variance divides by `count`, so that MSE = bias² + variance holds in the sample too.
        The standard errors use the third and fourth central moments: the errors are far from
        normal, and the normal-theory formula can be several times too small.
        """
        mean, r2, r3, r4 = sums / count
        m2 = np.maximum(r2 - mean**2, 0)
        m3 = r3 - 3 * mean * r2 + 2 * mean**3
        m4 = r4 - 4 * mean * r3 + 6 * mean**2 * r2 - 3 * mean**4
        bias = centre + mean
        spreads = (m2, m4 - m2**2, m4 - m2**2 + 4 * bias * m3 + 4 * bias**2 * m2)
        bias_se, variance_se, mse_se = np.sqrt(np.maximum(spreads, 0) / (count - 1))
        bias2_se = bias_se * np.sqrt(4 * bias**2 + 2 * bias_se**2)
        bias2, variance = (x * bias) ** 2, x * x * m2
        return cls(
            x * bias,
            bias2,
            variance,
            bias2 + variance,
            abs(x) * bias_se,
            x * x * bias2_se,
            x * x * variance_se,
            x * x * mse_se,
        )

    def with_error(self, metric: str) -> tuple[Floats, Floats]:
        """Return a metric's values and their standard errors."""
        return getattr(self, metric), getattr(self, f"{metric}_se")
