"""Average a user's function over bags."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Floats
from dragsim.data.names import places
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.running.components import named_numbers
from dragsim.simulation.running.outputs import KEYS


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
