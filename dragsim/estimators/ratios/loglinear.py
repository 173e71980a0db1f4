"""The log-linear density ratio of the paper's eqs 1 to 3."""

import math
from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.data.frames import Matrix, Rows, check_dense, dense
from dragsim.estimators.models.families import LOGISTIC
from dragsim.estimators.models.glm import maximum_likelihood
from dragsim.estimators.models.kernels import inverse_root
from dragsim.estimators.models.scaling import Standardiser
from dragsim.estimators.ratios.base import MAX_BASIS, FunctionRatio
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.theory.finite.effective_rho import REFERENCES

_ADVICE = (
    'Lower the degree, use fewer columns or basis functions, or use KuLSIF (`ratio="kulsif"`).'
)


class NoSolutionError(InputValueError):
    """Eq. 2 cannot be solved on these rows."""


class LogLinearRatio(FunctionRatio):
    """Estimate the density ratio as w(x) = exp(θᵀφ(x)), the paper's eq. 1.

    θ solves eq. 2, (1/n)·Σ η(xᵢ)·w(xᵢ) = (1/N)·Σ η(x′ⱼ), with the optimal
    η = φ/(1 + w·N/n) of eq. 3. That is the score equation of a logistic regression of "is
    unlabelled" on φ, with offset log(N/n). It has no solution if φ separates the samples.

    Parameters
    ----------
    degree : int
        φ holds all monomials of the features up to this degree.
    basis : callable, optional
        Your own φ, instead. It maps rows, as you pass them, to a matrix; a constant is added.
    reference : {"unlabeled", "pooled"}
        The sample to match: the paper's, or all n + N rows. The paper's adds variance if N < n.

    Attributes
    ----------
    weights_ : ndarray of shape (n,)
        Above 0, with mean 1.
    effective_sample_size_ : float
        (Σw)²/Σw².
    scale_ : float
        The mean raw ratio, by which ``weights_`` and ``predict`` have been divided.

    References
    ----------
    Qin, J. (1998). Inferences for case-control and semiparametric two-sample density ratio models.
    Biometrika 85, 619-630.

    Kawakita, M. and Kanamori, T. (2013). Semi-supervised learning with density-ratio estimation.
    Machine Learning 91, 189-209.

    Examples
    --------
    >>> from dragsim.learn import LogLinearRatio
    >>> ratio = LogLinearRatio().fit([[0], [1]] * 2, X_unlabeled=[[0], [1], [1], [1]] * 2)
    >>> ratio.predict([[0], [1]]).round(6)
    array([0.5, 1.5])
    """

    def __init__(
        self,
        degree: int = 1,
        *,
        basis: Callable[[Rows], Matrix] | None = None,
        reference: str = defaults.REFERENCE,
    ) -> None:
        self.degree = degree
        self.basis = basis
        self.reference = reference

    def _check_parameters(self, y: ArrayLike | None) -> None:
        checks.integer("degree", self.degree, at_most=20)
        checks.choice("reference", self.reference, REFERENCES)
        if self.basis is not None and not callable(self.basis):
            message = f"basis must be a function of the rows, not {self.basis!r}"
            raise InputTypeError("basis", message)
        if self.basis is not None and self.degree != 1:
            message = "degree has no effect on your own basis: give only one of them"
            raise InputValueError("degree", message)

    def _fit(self, X: Rows, y: ArrayLike | None, U: Rows) -> Floats:
        self._standardiser = Standardiser()
        X, U = self._standardiser.fit_transform(self._features(X), self._features(U))
        size = math.comb(X.shape[1] + int(self.degree), int(self.degree))
        if size > MAX_BASIS:
            message = f"the basis has {size:,} functions; {MAX_BASIS:,} is the most. {_ADVICE}"
            raise InputValueError(None, message)
        check_dense(2 * X.shape[0] + U.shape[0], size, "the basis")

        X, U = dense(X), dense(U)
        reference = np.vstack([X, U]) if self.reference == "pooled" else U
        self._theta, ratios = solved_ratio(
            monomials(np.vstack([X, reference]), int(self.degree)), len(X)
        )
        return ratios

    def _features(self, X: Rows) -> Rows:
        if self.basis is None:
            return X
        values = np.asarray(dense(self.basis(X)), dtype=np.float64)
        if values.ndim not in (1, 2) or len(values) != X.shape[0] or not np.isfinite(values).all():
            message = "basis must return finite numbers, with one row for each row given"
            raise InputValueError("basis", message)
        return values.reshape(len(values), -1)

    def _evaluate(self, X: Rows) -> Floats:
        return np.asarray(np.exp(basis_of(self, X) @ self._theta))  # eq. 1


def basis_of(ratio: LogLinearRatio, X: Rows) -> Floats:
    """Return a fitted ratio's φ at some rows."""
    standard = ratio._standardiser.transform(ratio._features(X))  # noqa: SLF001
    return monomials(dense(standard), int(ratio.degree))


def solved_ratio(phi: Floats, n: int) -> tuple[Floats, Floats]:
    """Return the θ that solves eq. 2, and w(x; θ) at the labelled rows, which are φ's first n."""
    N = len(phi) - n
    is_reference = (np.arange(len(phi)) >= n).astype(np.float64)

    # An orthonormal basis of the same span: duplicated columns and scales no longer matter.
    gram = phi.T @ phi
    norms = np.sqrt(np.diag(gram)) + 1e-300
    whitening = inverse_root(gram / norms / norms[:, None]) / norms[:, None]
    if whitening.shape[1] > min(n, N):
        raise NoSolutionError(
            None,
            f"the basis has {whitening.shape[1]} functions, too many for {n} labelled and "
            f"{N} reference rows. {_ADVICE}",
        )

    # Eq. 2, as the score equation of a logistic regression with offset log(N/n).
    design = (whitening.T @ phi.T).T  # each column lies together in memory, as the solver likes
    theta = maximum_likelihood(LOGISTIC, design, is_reference, offset=math.log(N / n))
    if theta is None:
        raise NoSolutionError(
            None,
            "eq. 2 has no solution: the labelled and unlabelled rows are separable in this "
            f"basis, as when a category occurs in only one of them. {_ADVICE}",
        )
    theta = whitening @ theta
    return theta, np.exp(phi[:n] @ theta)  # eq. 1


def monomials(X: Floats, degree: int) -> Floats:
    """Return φ: the constant, and every product of up to `degree` columns."""
    products: dict[tuple[int, ...], Floats] = {(): np.ones(len(X))}
    for power in range(1, degree + 1):
        for columns in combinations_with_replacement(range(X.shape[1]), power):
            products[columns] = X[:, columns[0]] * products[columns[1:]]
    return np.array(list(products.values())).T
