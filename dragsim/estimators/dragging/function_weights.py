"""The weights for a user's function: those of a simulated data set, and of each of its bags."""

import contextlib
import hashlib
import pickle
from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from sklearn.base import clone

from dragsim.arrays import Floats, Indices
from dragsim.data.frames import Rows, as_rows, dense, take, unlabeled_rows
from dragsim.estimators.models.glm import independent_columns
from dragsim.estimators.models.isolation import isolated
from dragsim.estimators.models.scaling import Standardiser
from dragsim.estimators.models.wrapping import unset_seeds
from dragsim.estimators.ratios.base import MAX_BASIS, normalised, warn_if_concentrated
from dragsim.estimators.ratios.choice import RATIOS, RatioChoice, check_ratio, fitted_ratio
from dragsim.estimators.ratios.loglinear import (
    LogLinearRatio,
    NoSolutionError,
    basis_of,
    monomials,
    solved_ratio,
)
from dragsim.resampling.parts import taken
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.isolation import quiet
from dragsim.theory.finite.bags import solved_weights

_REDUCED = (
    "the weights match only a part of their basis: eq. 2 has no solution in the whole, as with few "
    "labels, or with a category or a gap that few labelled rows have"
)
_ROWS_PER_FUNCTION = 3  # of a reduced basis, unless it is linear


def shape_of(part: Any) -> tuple[int, ...]:
    """Return the shape of an array, a frame or a list. A number has none."""
    if isinstance(part, list | tuple):
        return np.shape(np.array(part, dtype=object))
    return tuple(getattr(part, "shape", (len(part),) if isinstance(part, Sized) else ()))


def matches_pooled_rows(ratio: RatioChoice) -> bool:
    """Tell a log-linear ratio against the pooled rows."""
    return ratio == "auto" or (isinstance(ratio, LogLinearRatio) and ratio.reference == "pooled")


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


@dataclass(frozen=True)
class Weights:
    """Weights with the mean 1."""

    values: Floats
    phi: Callable[[], Floats]  # of a log-linear ratio, at the labelled rows and then the others
    is_reduced: bool = False

    def checked_copy(self) -> Floats:
        """Return the weights, and warn of what is amiss."""
        if self.is_reduced:
            warn(_REDUCED)
        warn_if_concentrated(self.values)
        return self.values.copy()

    def basis(self) -> Floats:
        """Return the functions that they match, without those that repeat others."""
        phi = self.phi()
        return phi[:, independent_columns(phi[: len(self.values)])]


class Weigher:
    """Fits a ratio to one data set's labelled rows, or to a bag of them."""

    def __init__(self, ratio: RatioChoice, X: Rows, y: Any, U: Rows) -> None:
        self._ratio = ratio
        self._y = y
        self._X, self._U = tables(X, U)
        if ratio == "auto":
            self._U = _pooled(self._X, self._U)  # which stay the same for all bags
            self._X = self._U[: self._X.shape[0]]

    def solve(self, bag: Indices | None = None) -> Weights:
        """Return the weights. If eq. 2 has no solution at all, that is an error."""
        X = self._X if bag is None else take(self._X, bag)
        if self._ratio == "auto":
            return _log_linear(X, self._U)
        y = self._y if bag is None else taken(self._y, bag)
        with isolated():
            fitted, values = fitted_ratio(self._ratio, X, y, self._U, classes=None)
        ratio = cast(LogLinearRatio, fitted)  # no other kind is asked for its basis
        return Weights(values, lambda: np.vstack([basis_of(ratio, one) for one in (X, self._U)]))


def _pooled(X: Rows, U: Rows) -> Floats:
    """Return all the rows as standardised numbers, without constant columns."""
    if len(X.shape) != 2:
        raise InputValueError("ratio", 'ratio="auto" needs X to be rows and columns')
    if _are_finite_numbers(X) and _are_finite_numbers(U):
        pooled = np.vstack([X, U], dtype=np.float64)
        pooled = pooled[:, pooled.max(axis=0) > pooled.min(axis=0)]
        pooled = np.ldexp(pooled, -np.frexp(np.abs(pooled).max(axis=0))[1])  # squares can be held
        pooled -= pooled.mean(axis=0)
        pooled /= np.sqrt(np.mean(pooled**2, axis=0))
    else:
        with quiet():
            pooled = np.vstack([dense(rows) for rows in Standardiser().fit_transform(X, U)])
    if pooled.shape[1] >= MAX_BASIS:
        message = f'ratio="auto" takes under {MAX_BASIS:,} columns: use `ratio="kulsif"`'
        raise InputValueError("ratio", message)
    return pooled


def _log_linear(X: Floats, pooled: Floats) -> Weights:
    """Solve eq. 2 with cubic terms for up to 3 columns, quadratic up to 6, and otherwise linear."""
    n, columns = X.shape
    if not columns:
        raise NoSolutionError(None, "there are no weights, since no column of X varies")
    if columns == 1:  # the kernel of `finite_curves` is several times as fast
        weights, failures = solved_weights(np.array(X.T, order="C"), pooled.T.copy(), 3)
        if not failures:
            return Weights(normalised(weights[0], n), lambda: monomials(pooled, 3))
    for attempt, phi in enumerate(_bases(np.vstack([X, pooled]), n)):
        with contextlib.suppress(NoSolutionError):
            values = normalised(solved_ratio(phi, n)[1], n)
            return Weights(values, phi[n:].copy, is_reduced=attempt > 0)
    raise NoSolutionError(None, "there are no weights: eq. 2 has no solution for any column of X")


def _bases(rows: Floats, n: int) -> Iterator[Floats]:
    """Yield the whole basis; then, at each degree, the functions that the labelled rows tell apart.

    The labelled rows are among the pooled ones, so only a function that is 0 at all of them can
    separate the two.
    """
    highest = 3 if rows.shape[1] <= 3 else 2 if rows.shape[1] <= 6 else 1
    yield monomials(rows, highest)
    for degree in range(highest, 0, -1):
        phi = monomials(rows, degree)
        kept = independent_columns(phi[:n])
        if 0 < len(kept) <= (n / _ROWS_PER_FUNCTION if degree > 1 else n - 2):
            yield phi[:, [0, *kept]]


@dataclass(frozen=True)
class _Solved:
    ratio: RatioChoice
    content: bytes  # a hash of the rows
    weights: Weights


_last: list[_Solved] = []  # here, and not with the methods, which a store's digest would see


def shared_weights(ratio: RatioChoice, X: Rows, y: Any, U: Rows) -> Weights:
    """Return a data set's weights, which all its methods share without solving again."""
    content = hashlib.sha256(pickle.dumps((X, y, U), protocol=4)).digest()
    for known in _last:
        if known.ratio is ratio and known.content == content:
            return known.weights
    weights = Weigher(ratio, X, y, U).solve()
    _last[:] = [_Solved(ratio, content, weights)]
    return weights
