"""The ambiguity decomposition of a uniform blend's squared error."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from dragsim.io.result import Record, Result
from dragsim.io.table import Column, Table, decimals_for, with_error
from dragsim.learn import samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TERMS = {
    "average_error": "members' mean error",
    "ambiguity": "ambiguity",
    "ensemble_error": "error of their mean",
}


@dataclass(frozen=True, eq=False, repr=False)
class Ambiguity(Result):
    """The three terms, and their standard errors over the rows."""

    average_error: float
    ambiguity: float
    ensemble_error: float
    average_error_se: float
    ambiguity_se: float
    ensemble_error_se: float
    rows: int
    members: int

    def _records(self) -> list[Record]:
        return [
            {"term": term, "value": getattr(self, term), "se": getattr(self, f"{term}_se")}
            for term in _TERMS
        ]

    def _summary(self) -> Record:
        return {"settings": {"rows": self.rows, "members": self.members}}

    def _title(self) -> str:
        return f"Squared error of {self.members:,} members on {self.rows:,} rows"

    def _tables(self, *, compact: bool) -> list[Table]:
        decimals = decimals_for(self.average_error)
        cells = [with_error(row["value"], row["se"], decimals) for row in self._records()]
        columns = [Column("term", list(_TERMS.values()), left=True), Column("value", cells)]
        return [Table(self._title(), columns)]

    def _layout(self) -> tuple[int, int, tuple[float, float]]:
        return 1, 1, (5.5, 2.0)

    def _draw(self, axes: Sequence["Axes"]) -> None:
        (ax,), rows = axes, self._records()
        ax.barh(
            list(_TERMS.values()),
            [row["value"] for row in rows],
            left=[0, self.ensemble_error, 0],
            xerr=[2 * row["se"] for row in rows],
            color=["0.6", "#88CCEE", "#332288"],
        )
        ax.invert_yaxis()
        ax.set(xlabel="squared error, ± 2 s.e.", title=self._title())


def ambiguity(predictions: ArrayLike, y: ArrayLike) -> Ambiguity:
    """Split the members' mean squared error into their disagreement and their mean's error.

    With G the mean of the gₜ, at every row and exactly,

        mean of (gₜ − y)² = mean of (gₜ − G)² + (G − y)².

    So a uniform blend beats its average member by the ambiguity. This holds for squared error,
    also of ±1 votes, and not for the error rate.

    Parameters
    ----------
    predictions : array of shape (rows, members)
        Numbers, such as an ensemble's ``predict_members(X)``.
    y : array of shape (rows,)

    Returns
    -------
    Result
        With ``average_error``, ``ambiguity`` and ``ensemble_error``, and each one's standard
        error over the rows, as ``ambiguity_se`` and so on.

    Examples
    --------
    >>> from dragsim.learn import ambiguity
    >>> parts = ambiguity([[0, 2], [1, 2]], [1, 1])
    >>> parts.average_error, parts.ambiguity, parts.ensemble_error
    (0.75, 0.625, 0.125)
    """
    Z = check_array(predictions, dtype=np.float64, input_name="predictions")
    if np.shape(y)[:1] != Z.shape[:1]:
        raise ValueError(
            f"predictions must be rows × members: it is {Z.shape}, and y is {np.shape(y)}"
        )
    errors = Z - samples.targets(y, len(Z), classes=False)[:, None]
    terms = np.array([np.mean(errors**2, axis=1), Z.var(axis=1), errors.mean(axis=1) ** 2])
    se = terms.std(axis=1) / np.sqrt(len(Z) - 1) if len(Z) > 1 else np.full(3, np.nan)
    return Ambiguity(*terms.mean(axis=1).tolist(), *se.tolist(), *Z.shape)
