"""The weights for a user's function: those of a simulated data set, and of each of its bags."""

import hashlib
import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from dragsim.arrays import Floats, Indices
from dragsim.data.frames import Rows, as_rows, dense, take, unlabeled_rows
from dragsim.estimators.models.isolation import isolated
from dragsim.estimators.models.scaling import Standardiser
from dragsim.estimators.models.wrapping import unset_seeds
from dragsim.estimators.ratios.base import MAX_BASIS, normalised, warn_if_concentrated
from dragsim.estimators.ratios.choice import RATIOS, RatioChoice, check_ratio, fitted_ratio
from dragsim.estimators.ratios.loglinear import NoSolutionError, solved_ratio
from dragsim.resampling.rows import shape_of, taken
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.isolation import quiet
from dragsim.theory.finite.bags import solved_weights

_NO_SOLUTION = (
    "the weights are uniform: eq. 2 has no solution, as with few labels, or with a category or a "
    "gap in only unlabelled rows"
)


def fixed_ratio(ratio: RatioChoice) -> RatioChoice:
    """Return a checked copy of a ratio, whose weights depend on the rows alone."""
    if isinstance(ratio, str):
        return checks.choice("ratio", ratio, ["auto", *RATIOS], besides="an object with fit")
    check_ratio(ratio)
    copy: Any = clone(ratio, safe=False)
    if hasattr(copy, "get_params") and (unset := unset_seeds(copy, 0)):
        copy.set_params(**unset)
    return copy  # type: ignore[no-any-return]


def tables(X: Rows, U: Rows) -> tuple[Rows, Rows]:
    """Return the labelled and the unlabelled rows as checked tables with the same columns."""
    X, U = _table(X), _table(U)
    if _are_finite_numbers(X) and _are_finite_numbers(U) and X.shape[1:] == U.shape[1:]:
        return X, U  # the checks would take longer than the weights
    X = as_rows(X, any_shape=True)
    return X, unlabeled_rows(X, U, any_shape=True)


def _table(rows: Rows) -> Rows:
    if len(shape_of(rows)) != 1:
        return rows
    return rows.to_frame("x") if hasattr(rows, "to_frame") else np.asarray(rows)[:, None]


def _are_finite_numbers(rows: Rows) -> bool:
    is_float = type(rows) is np.ndarray and rows.dtype.kind == "f"
    return bool(is_float and rows.size and np.isfinite(rows).all())


class Weigher:
    """Fits a ratio to one data set's labelled rows, or to a bag of them."""

    def __init__(self, ratio: RatioChoice, X: Rows, y: Any, U: Rows) -> None:
        self._ratio = ratio
        self._y = y
        self._X, self._U = tables(X, U)
        if ratio == "auto":
            self._U = _pooled(self._X, self._U)  # which stay the same for all bags
            self._X = self._U[: self._X.shape[0]]

    def solve(self, bag: Indices | None = None) -> Floats | None:
        """Return weights with the mean 1, or None if eq. 2 has no solution."""
        X = self._X if bag is None else take(self._X, bag)
        try:
            if self._ratio == "auto":
                return _log_linear(X, self._U)
            y = self._y if bag is None else taken(self._y, bag)
            with isolated():
                return fitted_ratio(self._ratio, X, y, self._U, classes=None)[1]
        except NoSolutionError:
            return None


def _pooled(X: Rows, U: Rows) -> Floats:
    """Return all the rows as standardised numbers, without constant columns."""
    if len(X.shape) != 2:
        raise InputValueError("ratio", 'ratio="auto" needs X to be rows and columns')
    if _are_finite_numbers(X) and _are_finite_numbers(U):
        pooled = np.vstack([X, U], dtype=np.float64)
        pooled = pooled[:, np.ptp(pooled, axis=0) > 0]
        pooled -= pooled.mean(axis=0)
        pooled /= np.sqrt(np.mean(pooled**2, axis=0))
    else:
        with quiet():
            pooled = np.vstack([dense(rows) for rows in Standardiser().fit_transform(X, U)])
    if pooled.shape[1] >= MAX_BASIS:
        message = f'ratio="auto" takes under {MAX_BASIS:,} columns: use `ratio="kulsif"`'
        raise InputValueError("ratio", message)
    return pooled


def _log_linear(X: Floats, pooled: Floats) -> Floats | None:
    """Solve eq. 2 with cubic terms for up to 3 columns, quadratic up to 6, and otherwise linear."""
    columns = X.shape[1]
    if columns == 1:  # the kernel of `finite_curves` is several times as fast
        weights, failures = solved_weights(np.array(X.T, order="C"), pooled.T.copy(), 3)
        if not failures:
            return normalised(weights[0], len(X))
    degree = 3 if columns <= 3 else 2 if columns <= 6 else 1
    return normalised(solved_ratio(X, pooled, degree)[1], len(X))


def or_uniform(weights: Floats | None, count: int) -> Floats:
    """Return a copy of the weights, or ones if there are none, and warn of what is amiss."""
    if weights is None:
        warn(_NO_SOLUTION)
        return np.ones(count)
    warn_if_concentrated(weights)
    return weights.copy()


@dataclass(frozen=True)
class _Solved:
    ratio: RatioChoice
    content: bytes  # a hash of the rows
    weights: Floats | None


_last: list[_Solved] = []  # here, and not with the methods, which a store's digest would see


def shared_weights(ratio: RatioChoice, X: Rows, y: Any, U: Rows) -> Floats | None:
    """Return a data set's weights, which all its methods share without solving again."""
    content = hashlib.sha256(pickle.dumps((X, y, U), protocol=4)).digest()
    for known in _last:
        if known.ratio is ratio and known.content == content:
            return known.weights
    weights = Weigher(ratio, X, y, U).solve()
    _last[:] = [_Solved(ratio, content, weights)]
    return weights
