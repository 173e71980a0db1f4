"""A regression in the limit: its coefficients, and the variances of its plain and weighted fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dragsim.arrays import Floats, frozen
from dragsim.data.names import (
    Names,
    are_numbering,
    check_may_go_by_position,
    distinct,
    names_of,
    places,
)
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError

MAX_COEFFICIENTS = 60
_LEAST_EIGENVALUE = 1e-11  # of a matrix scaled to a unit diagonal


@dataclass(frozen=True, eq=False, init=False)
class Problem:
    """The limit of a regression with p coefficients β = b/√n.

    By the paper's eq. 7, √n times the full fit is Z ~ N(b, V), where V is V₁ for the plain fit and
    V₂ for the weighted one. The risk of an estimate Ĝ is E[(Ĝ − b)ᵀH(Ĝ − b)]. For least squares,
    that is n times its excess test error.

    Parameters
    ----------
    b : array of shape (p,)
        The true coefficients, times √n.
    V1, V2 : arrays of shape (p, p)
        Symmetric and positive definite. Frames are matched with a Series b by their names.
    H : array of shape (p, p), optional
        The loss's Hessian, which is E[xxᵀ] for least squares. By default V₁'s inverse.
    keep : positions or names
        The coefficients that are never dropped or penalised.
    names : sequence of str, optional
        By default b0, b1 and so on.

    Attributes
    ----------
    rho : float
        tr(H·V₂)/tr(H·V₁): the share of the full fit's risk that the weights leave.

    Examples
    --------
    >>> import numpy as np
    >>> import dragsim
    >>> dragsim.Problem([1, 3], np.eye(2), np.diag([0.2, 0.8])).rho
    0.5
    """

    b: Floats
    V1: Floats
    V2: Floats
    H: Floats
    keep: tuple[int, ...]
    names: tuple[str, ...]
    order: Names | None  # the names by which a Series or a frame is matched

    def __init__(
        self,
        b: ArrayLike,
        V1: ArrayLike,
        V2: ArrayLike,
        H: ArrayLike | None = None,
        *,
        keep: int | str | Iterable[int | str] = (),
        names: Sequence[str] | None = None,
    ) -> None:
        order = _order_of(b, V1, names)
        coefficients = numbers("b", b, dimensions=1, order=order)
        p = len(coefficients)
        if p > MAX_COEFFICIENTS:
            message = f"b has {p:,} coefficients, above the limit of {MAX_COEFFICIENTS}"
            raise InputValueError("b", message)
        labels = tuple(f"b{j}" for j in range(p)) if names is None else tuple(map(str, names))
        if len(set(labels)) != p or len(labels) != p:
            raise InputValueError("names", f"names must be {p} different names, one for each of b")
        plain = _variance("V1", V1, p, order)
        checked = {
            "b": coefficients,
            "V1": plain,
            "V2": _variance("V2", V2, p, order),
            "H": frozen(inverse(plain)) if H is None else _variance("H", H, p, order),
            "keep": positions("keep", keep, labels),
            "names": labels,
            "order": order,
        }
        vars(self).update(checked)

    @property
    def rho(self) -> float:
        """The share of the full fit's risk that the weights leave."""
        return float(np.sum(self.H * self.V2) / np.sum(self.H * self.V1))


def inverse(matrix: Floats) -> Floats:
    """Invert a positive definite matrix, or a stack of them, whatever its rows' units."""
    sd = np.sqrt(np.diagonal(matrix, axis1=-2, axis2=-1))
    units = sd[..., :, None] * sd[..., None, :]
    found = np.linalg.inv(matrix / units) / units
    return np.asarray((found + found.mT) / 2)


def _axes(values: Any) -> list[Names | None]:
    """Return the names along each axis of a Series or a frame. polars names only the columns."""
    if hasattr(values, "columns"):
        columns = distinct(list(values.columns))
        return [distinct(values.index.tolist()) if hasattr(values, "iloc") else None, columns]
    return [names_of(values)]


def _order_of(b: Any, V1: Any, names: Sequence[str] | None) -> Names | None:
    """Return the coefficients' names in their order: the first that there are of these three."""
    found = [axis for axis in (_axes(b)[0], _axes(V1)[-1]) if axis and not are_numbering(axis)]
    if not found:
        return None
    return tuple(names) if names is not None and set(names) == set(found[0]) else found[0]


def _by_name(name: str, array: Floats, axes: list[Names | None], order: Names) -> Floats:
    """Put each axis in that order. A square matrix's rows go as its columns if they are unnamed."""
    given = axes[-1]
    if given is None or array.shape != (len(order),) * len(axes):
        return array
    if (columns := places(order, given)) is None:
        check_may_go_by_position(name, name, given, "the problem", order)
        columns = list(range(len(order)))
    if (rows := places(order, axes[0] or ())) is None:
        check_may_go_by_position(name, f"{name}'s index", axes[0] or (), "the problem", order)
        rows = columns
    return array[columns] if array.ndim == 1 else array[np.ix_(rows, columns)]


def numbers(name: str, values: ArrayLike, *, dimensions: int, order: Names | None = None) -> Floats:
    """Return a finite vector or matrix, in `order` if it has names. A number has the size 1."""
    try:
        array = np.array(values, dtype=float, ndmin=dimensions)
    except (TypeError, ValueError, OverflowError):
        raise InputTypeError(name, f"{name} must hold numbers, not {values!r:.60}") from None
    if array.ndim != dimensions or not array.size or not (np.abs(array) < 1e100).all():
        kind = "vector" if dimensions == 1 else "matrix"
        raise InputValueError(name, f"{name} must be a {kind} of finite numbers")
    return frozen(array if order is None else _by_name(name, array, _axes(values), order))


def _variance(name: str, values: ArrayLike, p: int, order: Names | None) -> Floats:
    matrix = numbers(name, values, dimensions=2, order=order)
    if matrix.shape != (p, p):
        message = f"{name} has the shape {matrix.shape}, but b's {p} coefficients need {(p, p)}"
        raise InputValueError(name, message)
    if np.diag(matrix).min() <= 0:
        raise InputValueError(name, f"{name} must be positive definite, but its diagonal is not")
    scaled = matrix / np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
    if np.abs(scaled - scaled.T).max() > 1e-7:
        raise InputValueError(name, f"{name} must be symmetric")
    if (least := np.linalg.eigvalsh(scaled)[0]) < _LEAST_EIGENVALUE:
        message = f"{name} must be positive definite, but its correlations have the eigenvalue"
        raise InputValueError(name, f"{message} {least:.2g}")
    return frozen((matrix + matrix.T) / 2)


def positions(argument: str, chosen: Any, names: Sequence[str]) -> tuple[int, ...]:
    """Return the places of some coefficients, given by name or position."""
    several = isinstance(chosen, Iterable) and not isinstance(chosen, str)
    found = {
        names.index(checks.choice(argument, one, names))
        if isinstance(one, str)
        else checks.integer(argument, one, at_least=0, at_most=len(names) - 1)
        for one in (chosen if several else [chosen])
    }
    return tuple(sorted(found))
