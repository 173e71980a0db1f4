"""Draw bags of a simulated data set, and average a user's function over them."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Floats, Indices
from dragsim.data.names import places
from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.jit import helper
from dragsim.simulation.running.components import named_numbers
from dragsim.simulation.running.outputs import KEYS
from dragsim.theory.finite.bag_kernel import bootstrap_rows, subsample_rows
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


def mean_estimate(blocks: Iterable[Sequence[Any] | Floats]) -> Any:
    """Return the mean of the bags' estimates. Named components are matched by their names."""
    total: Any = 0.0
    count = 0
    for estimates in blocks:
        if not count:
            first, names = named_numbers(_estimate(estimates[0]), is_batch=False)
            if first is None:
                message = f"the estimator returned {estimates[0]!r:.60}, not a number or a vector"
                raise InputValueError("estimator", message)
            shape = first.shape
        if not isinstance(estimates, np.ndarray):
            estimates = np.array([_aligned(one, shape, names) for one in estimates])
        total = total + estimates.sum(axis=0)
        count += len(estimates)
    return total / count if names is None else pd.Series(total / count, index=list(names))


def _estimate(output: Any) -> Any:
    """Of a dict of outputs, only the estimate can be averaged: a bag's se is not the mean's."""
    if isinstance(output, Mapping) and not output.keys().isdisjoint(KEYS):
        if "estimate" not in output:
            raise InputValueError("estimator", "the estimator returned no estimate to average")
        return output["estimate"]
    return output


def _aligned(output: Any, shape: tuple[int, ...], names: Any) -> Any:
    if isinstance(output, float) and not shape:
        return output
    values, own = named_numbers(_estimate(output), is_batch=False)
    order = slice(None) if own == names else places(names or (), own or ())
    if values is None or values.shape != shape or order is None:
        raise InputValueError(
            "estimator",
            "the estimator returned other components in one bag than in another, as when a bag "
            "lacks a category",
        )
    return values if own == names else values[order]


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
