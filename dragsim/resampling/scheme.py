"""How rows are drawn: how many, with replacement or without, singly or in blocks."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError, warn
from dragsim.weights import inclusion_chances

MAX_ROWS = 10_000_000  # of one resample
MAX_RESAMPLES = 100_000
_VALUES_AT_A_TIME = 2**16  # it fixes which random numbers a bag gets, so stores depend on it

Count = int | Callable[[int], float] | None


@dataclass(frozen=True)
class Resampling:
    """How a data set is resampled, for the bootstrap of `asymptotics` or the bags of `methods_for`.

    By default that is Efron's bootstrap: n rows, drawn with replacement. With m rows, a change of
    the estimate counts as a(m)·(θ̂* − θ̂), and without replacement it is divided by √(1 − m/n).

    Parameters
    ----------
    size : int or function, optional
        The rows m of a resample, or a function of the first sample's length, whose value is
        rounded. Other samples shrink in proportion. At most 10⁷.
    replace : bool
        False draws each row, or each block, at most once.
    block : int or function, optional
        Draw so many neighbouring rows at a time, for a time series. Blocks are circular: the first
        row follows the last.
    samples : tuple or dict, optional
        Which sample each part of a data set belongs to, as in ``(0, 0, 1)``, or None for a part
        that stays as it is. By default, parts of one length are the rows of one sample. A single
        0 says that a list holds the rows or the clusters themselves.
    resamples : int, optional
        For each data set; at most 100,000. By default 39, or the fewest that `level` needs.

    References
    ----------
    Politis, D. N., Romano, J. P. and Wolf, M. (1999). Subsampling. Springer.

    Examples
    --------
    >>> import numpy as np
    >>> import dragsim
    >>> def draw(rng, n):
    ...     return rng.random(n)
    >>> fewer = dragsim.Resampling(size=np.sqrt)
    >>> options = {"n": [100, 400, 1600], "rate": 1, "reps": 800, "rng": 0}
    >>> for scheme in (True, fewer):
    ...     found = dragsim.asymptotics(draw, np.max, 1, bootstrap=scheme, **options)
    ...     print(found["max"].bootstrap.gap[-1].round())
    3.0
    0.0
    """

    size: Count = None
    replace: bool = True
    block: Count = None
    samples: Any = None
    resamples: int | None = None

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {"replace": checks.flag("replace", self.replace)}
        for name in ("size", "block"):
            value = getattr(self, name)
            if isinstance(value, float) and 0 < value < 1:
                message = f"{name} is a number of rows: for a share, give lambda n: {value:g} * n"
                raise InputValueError(name, message)
            if value is not None and not callable(value):
                checked[name] = checks.integer(name, value, at_most=MAX_ROWS)
        if self.resamples is not None:
            checked["resamples"] = checks.integer(
                "resamples", self.resamples, at_most=MAX_RESAMPLES
            )
        labels = self.samples
        if isinstance(labels, Iterable) and not isinstance(labels, str | Mapping):
            labels = checked["samples"] = tuple(labels)
        each = labels.values() if isinstance(labels, Mapping) else labels
        if isinstance(labels, Mapping | tuple) and not all(
            isinstance(one, Hashable) for one in each
        ):
            message = f"samples must be a tuple such as (0, 0, 1), or a dict, not {labels!r:.40}"
            raise InputTypeError("samples", message)
        if not self.replace and self.size is None:
            message = "size is needed without replacement, such as lambda n: n / 2"
            raise InputValueError("size", f"{message}: all the rows would be the sample itself")
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _rows(name: str, count: int | Callable[[int], float], n: int) -> int:
    if not callable(count):
        return count
    try:
        value = count(n)
    except TypeError as error:
        message = f"{name} must be a number of rows, or a function of the sample's length: {error}"
        raise InputTypeError(name, message) from error
    return checks.integer(name, round(checks.real(name, value)), at_most=MAX_ROWS)


@dataclass(frozen=True)
class Draws:
    """A scheme at one data set: each sample's length, and the rows that are drawn from it."""

    lengths: Sequence[int]
    sizes: Sequence[int]
    replace: bool
    block: int

    @classmethod
    def of(cls, scheme: Resampling, lengths: Sequence[int]) -> "Draws":
        """Refuse what cannot be drawn from samples of these lengths."""
        n = lengths[0]
        if not n:
            raise InputValueError("draw", "a data set has no rows to resample")
        m = n if scheme.size is None else _rows("size", scheme.size, n)
        block = 1 if scheme.block is None else _rows("block", scheme.block, n)
        sizes = [max(round(length * m / n), min(length, 1)) for length in lengths]
        for length, size in zip(lengths, sizes, strict=True):
            if block > length > 0:
                message = f"block has {block:,} rows, and is longer than a sample of {length:,}"
                raise InputValueError("block", message)
            if not scheme.replace and (size >= length or size > length // block * block):
                in_blocks = " and fit into its whole blocks" if block > 1 else ""
                raise InputValueError(
                    "size",
                    f"size gives {size:,} of {length:,} rows, but without replacement it must be "
                    f"shorter than the sample{in_blocks}",
                )
        return cls(lengths, sizes, scheme.replace, block)

    @property
    def share(self) -> float:
        """m/n."""
        return self.sizes[0] / self.lengths[0]

    def rows(self, count: int, rng: np.random.Generator) -> list[Indices]:
        """Return, for each sample, the rows of so many resamples."""
        return [
            self._of_one(n, m, count, rng) for n, m in zip(self.lengths, self.sizes, strict=True)
        ]

    def _of_one(self, n: int, m: int, count: int, rng: np.random.Generator) -> Indices:
        blocks = -(-m // self.block)
        if self.replace:
            starts = rng.integers(max(n, 1), size=(count, blocks))
        else:  # the circle is cut into blocks, from a random row on
            chosen = [rng.choice(n // self.block, blocks, replace=False) for _ in range(count)]
            starts = (self.block * np.array(chosen) + rng.integers(n, size=(count, 1))) % n
        if self.block == 1:
            return starts
        rows = (starts[:, :, None] + np.arange(self.block)).reshape(count, -1)[:, :m]
        return np.where(rows < n, rows, rows - n)

    def expected_counts(self, weights: Floats) -> Floats:
        """Return how often each row is in a bag that is drawn by these weights."""
        if self.replace:
            return np.asarray(self.sizes[0] * weights / weights.sum())
        return inclusion_chances(weights, self.sizes[0])

    def in_turns(
        self, count: int, columns: int, rng: np.random.Generator, weights: Floats | None = None
    ) -> Iterator[list[Indices]]:
        """Yield the `rows` of a few resamples at a time. One sample's may have weights (eq. 12)."""
        step = max(1, _VALUES_AT_A_TIME // (sum(self.sizes) * columns))
        counts = [min(step, count - start) for start in range(0, count, step)]
        if weights is None:
            yield from (self.rows(one, rng) for one in counts)
            return
        from dragsim.resampling.bag_kernel import bootstrap_rows, subsample_rows

        (size,) = self.sizes
        if not self.replace:
            chances = self.expected_counts(weights)
            if size * weights.max() > weights.sum():
                warn("some rows' weights ask for more than a place in every bag, and were capped")
        for one in counts:
            rows = np.empty((one, size), dtype=np.int64)
            if self.replace:
                bootstrap_rows()(rng, weights, rows)
            else:
                subsample_rows()(rng, chances, np.empty_like(rows), rows)
            yield [rows]

    def __str__(self) -> str:
        n, m = self.lengths[0], self.sizes[0]
        words = f"{m:,} of {n:,} rows" if m != n else f"{n:,} rows"
        words += " with replacement" if self.replace else " without replacement"
        return words + (f", in circular blocks of {self.block:,}" if self.block > 1 else "")
