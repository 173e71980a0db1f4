"""Kernel unconstrained least-squares importance fitting, the ratio of the paper's experiments."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dragsim.arrays import Floats
from dragsim.data.frames import Matrix, Rows
from dragsim.estimators.models import kernels
from dragsim.estimators.models.scaling import Standardiser
from dragsim.estimators.ratios.base import FunctionRatio
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError

MAX_EXACT_ROWS = 2000
_LANDMARKS = 1000
_SCORED_ROWS = 1000  # unlabelled rows in the leave-one-out score; all would cost N²


class KuLSIF(FunctionRatio):
    """Estimate the density ratio by kernel least squares (Kanamori, Suzuki and Sugiyama, 2012).

    It minimises (1/2n)·Σ w(xᵢ)² − (1/N)·Σ w(x′ⱼ) + (λ/2)·‖w‖², with the kernel
    exp(−‖x − x′‖²/2σ²) on features standardised over both samples. At the labelled rows

        w = (K/n + λI)⁻¹·k̄,

    where k̄ᵢ is the mean of k(xᵢ, x′ⱼ) over j. Negative values are clipped to 0. The penalty
    shrinks w toward 0, so rows in the tails are weighted down even when nothing has shifted.
    Above 2,000 labelled rows the kernel is replaced by its Nyström form of rank 1,000.

    Parameters
    ----------
    bandwidth : float, optional
        σ. By default the median distance between rows.
    alpha : float, optional
        λ. By default the value with the best leave-one-out score, which has a closed form.

    Attributes
    ----------
    weights_ : ndarray of shape (n,)
        At least 0, with mean 1.
    effective_sample_size_ : float
        (Σw)²/Σw².
    scale_ : float
        The mean raw ratio, by which ``weights_`` and ``predict`` have been divided.
    bandwidth_, alpha_ : float
        The values used.

    References
    ----------
    Kanamori, T., Suzuki, T. and Sugiyama, M. (2012). Statistical analysis of kernel-based
    least-squares density-ratio estimation. Machine Learning 86, 335-367.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import KuLSIF
    >>> rng = np.random.default_rng(0)
    >>> X, U = rng.normal(0, 1, (300, 1)), rng.normal(0.5, 1, (3000, 1))
    >>> low, high = KuLSIF().fit(X, X_unlabeled=U).predict([[-1.0], [1.0]])
    >>> bool(low < 1 < high)
    True
    """

    def __init__(self, *, bandwidth: float | None = None, alpha: float | None = None) -> None:
        self.bandwidth = bandwidth
        self.alpha = alpha

    def _check_parameters(self, y: ArrayLike | None) -> None:
        if self.bandwidth is not None:
            checks.real("bandwidth", self.bandwidth, above=0)
        if self.alpha is not None:
            checks.real("alpha", self.alpha, above=0)

    def _fit(self, X: Rows, y: ArrayLike | None, U: Rows) -> Floats:
        self._standardiser = Standardiser()
        X, U = self._standardiser.fit_transform(X, U)
        self.bandwidth_ = float(self.bandwidth or kernels.median_distance(X, U))
        solver: Exact | LowRank
        if X.shape[0] <= MAX_EXACT_ROWS:
            solver = Exact(X, U, self.bandwidth_)
        else:
            solver = LowRank(X, U, self.bandwidth_)
        self.alpha_ = _best_alpha(solver, X, U) if self.alpha is None else float(self.alpha)
        weights, self._function = solver.solve(self.alpha_)
        return weights

    def _evaluate(self, X: Rows) -> Floats:
        return self._function(self._standardiser.transform(X))


def _best_alpha(solver: "Exact | LowRank", X: Matrix, U: Matrix) -> float:
    """Return the λ with the least leave-one-out value of mean w(x)²/2 − mean w(x′)."""
    if min(X.shape[0], U.shape[0]) < 2:
        message = "alpha can be chosen only with 2 or more rows in each sample: give it"
        raise InputValueError("alpha", message)
    alphas = 2.0 ** np.arange(-5, 5.5, 0.5) / X.shape[0] ** 0.9
    labeled, unlabeled = solver.left_out(alphas, kernels.spaced(U, _SCORED_ROWS))
    scores = np.mean(np.maximum(labeled, 0) ** 2, axis=0) / 2 - np.maximum(unlabeled, 0).mean(
        axis=0
    )
    return float(alphas[np.argmin(scores)])


@dataclass(frozen=True)
class Expansion:
    """The function Σ coefⱼ·k(x, centreⱼ), plus k̄(x)/λ if it has the unlabelled rows."""

    centres: Matrix
    coef: Floats
    bandwidth: float
    unlabeled: Matrix | None = None
    alpha: float = 1.0

    def __call__(self, X: Matrix) -> Floats:
        """Return its values at some rows."""
        parts = [
            kernels.gaussian(X[block], self.centres, self.bandwidth) @ self.coef
            for block in kernels.blocks(X.shape[0], self.centres.shape[0])
        ]
        values = np.concatenate(parts)
        if self.unlabeled is not None:
            values += kernels.gaussian_mean(X, self.unlabeled, self.bandwidth) / self.alpha
        return values


class Exact:
    """The solution w(x) = (k̄(x) − Σ k(x, xᵢ)·wᵢ/n)/λ, for every λ from K = Q·diag(s)·Qᵀ."""

    def __init__(self, X: Matrix, U: Matrix, bandwidth: float) -> None:
        self._X = X
        self._U = U
        self._bandwidth = bandwidth
        eigenvalues, self._Q = np.linalg.eigh(kernels.gaussian(X, X, bandwidth))
        self._s = np.maximum(eigenvalues, 0)[:, None]
        self._target = (kernels.gaussian_mean(X, U, bandwidth) @ self._Q)[:, None]  # Qᵀk̄

    def left_out(self, alphas: Floats, scored: Matrix) -> tuple[Floats, Floats]:
        """Return w at each labelled and each `scored` unlabelled row, fitted without that row."""
        n = self._X.shape[0]
        N = self._U.shape[0]
        # Without labelled row i, w(xᵢ) = (A·k̄)ᵢ/(λ·Aᵢᵢ), where A = (K + (n − 1)·λI)⁻¹.
        inverse = 1 / (self._s + (n - 1) * alphas)
        labeled = self._Q @ (inverse * self._target) / (alphas * (self._Q**2 @ inverse))

        # w is linear in k̄, so an unlabelled row's own term can be taken out of the mean.
        inverse = 1 / (self._s + n * alphas)
        cross = kernels.gaussian(scored, self._X, self._bandwidth) @ self._Q
        mean = kernels.gaussian_mean(scored, self._U, self._bandwidth)[:, None]
        fitted = mean - cross @ (inverse * self._target)  # λ·w(x′)
        own = 1 - cross**2 @ inverse  # the same, were x′ the only unlabelled row
        return labeled, (N * fitted - own) / ((N - 1) * alphas)

    def solve(self, alpha: float) -> tuple[Floats, Expansion]:
        """Return w at the labelled rows, and as a function."""
        n = self._X.shape[0]
        weights = (self._Q @ (self._target / (self._s / n + alpha)))[:, 0]  # (K/n + λI)⁻¹·k̄
        coef = -weights / (n * alpha)
        return weights, Expansion(self._X, coef, self._bandwidth, self._U, alpha)


class LowRank:
    """The same problem in features f(x), which span the kernels of some landmarks.

    They are rotated so that Σ f(xᵢ)·f(xᵢ)ᵀ = diag(s). Then w = fᵀθ, with θ = f̄/(s/n + λ), where f̄
    is their mean over the unlabelled rows.
    """

    def __init__(self, X: Matrix, U: Matrix, bandwidth: float) -> None:
        self._X = X
        self._N = U.shape[0]
        self._bandwidth = bandwidth
        half = _LANDMARKS // 2
        self._centres = kernels.stacked(kernels.spaced(X, half), kernels.spaced(U, half))
        self._map = kernels.inverse_root(kernels.gaussian(self._centres, self._centres, bandwidth))
        eigenvalues, rotation = np.linalg.eigh(sum(f.T @ f for f in self._features(X)))
        self._map = self._map @ rotation
        self._s = np.maximum(eigenvalues, 0)[:, None]
        self._target = (kernels.gaussian_mean(self._centres, U, bandwidth) @ self._map)[:, None]

    def _features(self, X: Matrix) -> Iterator[Floats]:
        for block in kernels.blocks(X.shape[0], 128):
            yield kernels.gaussian(X[block], self._centres, self._bandwidth) @ self._map

    def _fitted_and_own(self, X: Matrix, inverse: Floats) -> Floats:
        """Return fᵀθ and fᵀ·diag(inverse)·f at each row, for each λ."""
        pairs = [(f @ (inverse * self._target), f**2 @ inverse) for f in self._features(X)]
        return np.concatenate(pairs, axis=1)

    def left_out(self, alphas: Floats, scored: Matrix) -> tuple[Floats, Floats]:
        """Return what `Exact.left_out` does."""
        n = self._X.shape[0]
        fitted, own = self._fitted_and_own(self._X, 1 / (self._s / (n - 1) + alphas))
        labeled = fitted / (1 - own / (n - 1))  # Sherman and Morrison
        fitted, own = self._fitted_and_own(scored, 1 / (self._s / n + alphas))
        return labeled, (self._N * fitted - own) / (self._N - 1)

    def solve(self, alpha: float) -> tuple[Floats, Expansion]:
        """Return w at the labelled rows, and as a function."""
        theta = self._target / (self._s / self._X.shape[0] + alpha)
        function = Expansion(self._centres, (self._map @ theta)[:, 0], self._bandwidth)
        return function(self._X), function
