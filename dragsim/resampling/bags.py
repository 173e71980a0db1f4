"""Draw bags of a data set's rows, and loop over them in compiled code."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.resampling.bag_kernel import bootstrap_rows, subsample_rows
from dragsim.runtime.errors import warn
from dragsim.runtime.jit import helper
from dragsim.weights import inclusion_chances

_VALUES_AT_A_TIME = 2**16  # it fixes which random numbers a bag gets, so stores depend on it


def blocks_of_bags(
    weights: Floats, bags: int, size: int, columns: int, rng: np.random.Generator, *, replace: bool
) -> Iterator[Indices]:
    """Yield the rows of a few bags at a time, with chances that follow the weights (eq. 12)."""
    if not replace:
        chances = inclusion_chances(weights, size)
        if size * weights.max() > weights.sum():
            warn("some rows' weights ask for more than a place in every bag, and were capped")
    step = max(1, _VALUES_AT_A_TIME // (size * columns))
    for start in range(0, bags, step):
        rows = np.empty((min(step, bags - start), size), dtype=np.int64)
        if replace:
            bootstrap_rows()(rng, weights, rows)
        else:
            subsample_rows()(rng, chances, np.empty_like(rows), rows)
        yield rows


def can_be_compiled(estimator: Any, output: Any) -> bool:
    """Tell whether a Numba function runs without Python, and returns plain numbers."""
    is_array = isinstance(output, np.ndarray) and output.dtype.kind in "fiub"
    return bool(estimator.nopython_signatures) and (is_array or isinstance(output, float | int))


@functools.cache
def compiled_loop(parts: int) -> Callable[..., None]:
    """Return the loop over all bags but the first, which Numba compiles for each estimator."""

    def over_bags(
        estimator: Any, X: Floats, y: Floats, later: Any, ones: Floats, estimates: Floats
    ) -> None:
        for bag in range(1, len(estimates)):
            ones[:] = 1  # any weights among the `later` arguments
            if parts == 1:
                estimates[bag] = estimator(X[bag], *later)
            else:
                estimates[bag] = estimator(X[bag], y[bag], *later)

    return helper(over_bags)
