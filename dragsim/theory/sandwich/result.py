"""The result of `sandwich`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.report.result import Result
from dragsim.runtime.errors import InputValueError
from dragsim.theory.sandwich.model import Form, columns_of, scores_of
from dragsim.theory.sandwich.moments import Estimates

MOST_COLUMNS = 6  # of the data, in the figure


class Scatter(NamedTuple):
    """One block's columns, and its ψ with a row for each parameter."""

    columns: Mapping[str, Any]
    psi: Floats

    @classmethod
    def of(cls, data: Any, psi: Floats) -> "Scatter":
        """Leave out the columns that are constant."""
        columns = columns_of(data, MOST_COLUMNS + 2)
        return cls({name: one for name, one in columns.items() if (one != one[0]).any()}, psi)


@dataclass(frozen=True, eq=False, repr=False)
class Sandwich(Result):
    """What `sandwich` found. Vectors have the form of its `start`.

    Attributes
    ----------
    theta, theta_se
        The root of the mean score, and its Monte Carlo error.
    V1, V1_se
        The variance of the limit of √n·(θ̂ − θ): a number, a matrix, or for a Series a frame.
    V2, V2_se
        What the best weights leave of it, with endless unlabelled rows. None without `outcome`.
    rho, rho_se
        The diagonal of V₂ over that of V₁. None without `outcome`.
    limit
        N(0, V₁), as a law of SciPy's, for `asymptotics`, which matches it to the truth by name.
    rows, seed : int

    Examples
    --------
    >>> import numpy as np
    >>> import dragsim
    >>> def draw(rng, n):
    ...     return rng.exponential(size=n)
    >>> def score(theta, x):
    ...     return x - theta["mean"], np.log(theta["mean"]) - theta["log"]
    >>> theory = dragsim.sandwich(score, draw, {"mean": 2, "log": 0}, rows=100_000, rng=0)
    >>> theory.V1.round(1)
    array([[1., 1.],
           [1., 1.]])
    >>> theory.influence(np.array([0, 3]))["log"].round(1)
    array([-1.,  2.])
    """

    view_name = "dragsim.theory.sandwich.view:SandwichView"

    form: Form
    found: Estimates
    errors: Estimates
    has_outcome: bool
    jumps: bool
    tail_index: float
    rows: int
    seed: int
    scatter: Scatter
    score: Callable[..., Any] | None

    def __getstate__(self) -> dict[str, Any]:
        """Leave the user's function out of a pickle, which cannot hold a lambda."""
        return vars(self) | {"score": None}

    def _vector(self, values: Floats) -> Any:
        found = self.form.vector(frozen(values))
        if isinstance(found, dict):
            return {name: float(one) for name, one in found.items()}
        return float(found) if self.form.kind == "number" else found

    @property
    def theta(self) -> Any:
        """θ."""
        return self._vector(self.found.theta)

    @property
    def theta_se(self) -> Any:
        """Its Monte Carlo error."""
        return self._vector(self.errors.theta)

    @property
    def V1(self) -> Any:
        """V₁ of eq. 5."""
        return self.form.matrix(self.found.V1)

    @property
    def V1_se(self) -> Any:
        """Its Monte Carlo error."""
        return self.form.matrix(self.errors.V1)

    @property
    def V2(self) -> Any:
        """V₂ of eq. 7."""
        return self.form.matrix(self.found.V2) if self.has_outcome else None

    @property
    def V2_se(self) -> Any:
        """Its Monte Carlo error."""
        return self.form.matrix(self.errors.V2) if self.has_outcome else None

    @property
    def rho(self) -> Any:
        """ρ."""
        return self._vector(self.found.rho) if self.has_outcome else None

    @property
    def rho_se(self) -> Any:
        """Its Monte Carlo error."""
        return self._vector(self.errors.rho) if self.has_outcome else None

    @property
    def limit(self) -> Any:
        """N(0, V₁)."""
        from scipy import stats

        sd = np.sqrt(np.diag(self.found.V1))
        if self.form.kind == "number":
            return stats.norm(0, sd[0])
        # A factor of the correlations serves for any units, and a trace of noise for a singular V₁.
        units = np.where(sd > 0, sd, 1)
        correlations = self.found.V1 / units / units[:, None] + 1e-13 * np.eye(len(sd))
        with np.errstate(divide="ignore"):
            covariance = stats.Covariance.from_cholesky(
                sd[:, None] * np.linalg.cholesky(correlations)
            )
        law = stats.multivariate_normal(np.zeros(len(sd)), covariance)
        law.names = self.form.names or ()  # by which `asymptotics` matches the components
        return law

    def influence(self, data: Any) -> Any:
        """Return ψ = −A⁻¹·u in each row of a data set, with a column for each parameter.

        Parameters
        ----------
        data
            Rows as `draw` returns them, in any number.
        """
        if self.score is None:
            raise InputValueError(None, "influence needs the score, which a pickle does not have")
        u = scores_of(self.score, self.form, self.found.theta, data, None)
        return self.form.vector((self.found.bread @ u).T)
