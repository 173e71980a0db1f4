"""One quantity's estimate and interval, with and without the unlabelled rows."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

from scipy.special import stdtr, stdtrit


@dataclass(frozen=True)
class Interval:
    """An estimate, its standard error, its interval, and the two-sided p-value for 0."""

    estimate: float
    se: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class Gain:
    """The share of the plain variance that is left: at this N, and with endless unlabelled rows."""

    rho_effective: float = 1.0
    effective_log_se: float = math.inf  # the standard error of its logarithm
    rho: float = 1.0
    log_se: float = math.inf
    missed: float = 0.0  # what extreme rows that have no label may add to the plain variance
    unseen: float = 0.0  # the part of ρ that is an allowance for errors not yet seen


@dataclass(frozen=True)
class Estimate(Interval):
    """What `infer` found for one quantity.

    Attributes
    ----------
    name : str
    estimate, se, low, high, p_value : float
        With the unlabelled rows. The p-value is two-sided, for the value 0. All but the estimate
        are NaN if the labelled rows do not show its error.
    plain
        The same five, from the labelled rows alone.
    rho_effective : float
        The share of the plain variance that is left: V₂/V₁ of eq. 7, at this n and N.
    extra_rows : float
        The further labelled rows that would remove as much: n/`rho_effective` − n, and at most N.
    group : str or None
        The value of the column `by`.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import infer
    >>> X = np.random.default_rng(0).normal(size=(1100, 1))
    >>> mean = infer(X[:100], X[:100, 0] ** 2, X[100:])["mean"]
    >>> mean.se < mean.plain.se / 2
    True
    """

    name: str
    plain: Interval
    gain: Gain
    labeled: int
    group: str | None = None
    unlabeled: float = math.inf

    @classmethod
    def of(
        cls, name: str, best: Interval, plain: Interval, gain: Gain, sizes: tuple[int, int]
    ) -> "Estimate":
        """Return the estimate with these two intervals, from n labelled and N unlabelled rows."""
        n, N = sizes
        return cls(**vars(best), name=name, plain=plain, gain=gain, labeled=n, unlabeled=N)

    @property
    def rho_effective(self) -> float:
        """The share of the plain variance that is left."""
        return self.gain.rho_effective

    @property
    def extra_rows(self) -> float:
        """What the unlabelled rows were worth, in labelled ones."""
        return float(min(self.labeled / self.rho_effective - self.labeled, self.unlabeled))


class Caution(Enum):
    """A reason for a note on an estimate."""

    THIN = auto()  # a handful of labelled rows decide it
    CONSTANT = auto()  # the labelled rows show no variation about it
    ONE_CLUSTER = auto()
    SKEWED = auto()


@dataclass(frozen=True)
class Found:
    """Estimates, the names of those that need a note, and of those that no labelled row tells."""

    estimates: list[Estimate]
    cautions: dict[Caution, list[str]] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    separated_rows: int = 0


def t_quantile(df: float, level: float) -> float:
    """Return the number of standard errors on each side of an estimate."""
    return float(stdtrit(df, (1 + level) / 2))


def two_sided(distance: float, se: float, df: float) -> float:
    """Return the p-value of an estimate that is `distance` from the hypothesis."""
    if se == 0:
        return float(distance == 0)
    return float(2 * stdtr(df, -abs(distance) / se))


def t_interval(estimate: float, se: float, df: float, level: float) -> Interval:
    """Return estimate ± t·se."""
    margin = t_quantile(df, level) * se
    return Interval(estimate, se, estimate - margin, estimate + margin, two_sided(estimate, se, df))


def no_interval(estimate: float) -> Interval:
    """Return an estimate whose error the labelled rows do not show."""
    return Interval(float(estimate), math.nan, math.nan, math.nan, math.nan)
