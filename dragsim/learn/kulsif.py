"""Kernel unconstrained least-squares importance fitting, the ratio of the paper's experiments."""

from typing import Any

import numpy as np

from dragsim.learn import gaussian
from dragsim.learn.encoding import Encoder
from dragsim.learn.ratio import FunctionRatio
from dragsim.learn.samples import Rows
from dragsim.runtime import checks
from dragsim.runtime.checks import Floats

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
        The mean raw ratio, by which ``weights_`` and `predict` have been divided.
    bandwidth_, alpha_ : float
        The values used.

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

    def _check_parameters(self, y: Any) -> None:
        for name in ("bandwidth", "alpha"):
            if getattr(self, name) is not None:
                checks.real(name, getattr(self, name), above=0)

    def _fit(self, X: Rows, y: Any, U: Rows) -> Floats:
        self._encoder = Encoder()
        X, U = self._encoder.fit_transform(X, U)
        n = X.shape[0]
        self.bandwidth_ = float(self.bandwidth or gaussian.median_distance(X, U))
        solver = (Exact if n <= MAX_EXACT_ROWS else LowRank)(X, U, self.bandwidth_)
        if self.alpha is not None:
            self.alpha_ = float(self.alpha)
        elif min(n, U.shape[0]) < 2:
            raise ValueError("alpha can be chosen only with 2 or more rows in each sample: give it")
        else:
            alphas = 2.0 ** np.arange(-5, 5.5, 0.5) / n**0.9
            labeled, unlabeled = solver.left_out(alphas, gaussian.spaced(U, _SCORED_ROWS))
            scores = np.mean(np.maximum(labeled, 0) ** 2, 0) / 2 - np.maximum(unlabeled, 0).mean(0)
            self.alpha_ = float(alphas[np.argmin(scores)])
        weights, self._centres, self._coefficients, self._reference = solver.solve(self.alpha_)
        return weights

    def _evaluate(self, X: Rows) -> Floats:
        X = self._encoder.transform(X)
        values = _expansion(X, self._centres, self._coefficients, self.bandwidth_)
        if self._reference is not None:
            values += gaussian.kernel_mean(X, self._reference, self.bandwidth_) / self.alpha_
        return values


def _expansion(X: Any, centres: Any, coefficients: Floats, bandwidth: float) -> Floats:
    parts = gaussian.blocks(X.shape[0], centres.shape[0])
    return np.concatenate([gaussian.kernel(X[p], centres, bandwidth) @ coefficients for p in parts])


class Exact:
    """The solution w(x) = (k̄(x) − Σ k(x, xᵢ)·wᵢ/n)/λ, for every λ from one eigendecomposition."""

    def __init__(self, X: Any, U: Any, bandwidth: float) -> None:
        self.X, self.U, self.bandwidth = X, U, bandwidth
        values, self.vectors = np.linalg.eigh(gaussian.kernel(X, X, bandwidth))
        self.values = np.maximum(values, 0)[:, None]
        self.target = (gaussian.kernel_mean(X, U, bandwidth) @ self.vectors)[:, None]

    def left_out(self, alphas: Floats, scored: Any) -> tuple[Floats, Floats]:
        """Return w at each labelled and each `scored` unlabelled row, fitted without that row."""
        n, N = self.X.shape[0], self.U.shape[0]
        inverse = 1 / (self.values + (n - 1) * alphas)
        labeled = self.vectors @ (inverse * self.target) / (alphas * (self.vectors**2 @ inverse))
        inverse = 1 / (self.values + n * alphas)
        cross = gaussian.kernel(scored, self.X, self.bandwidth) @ self.vectors
        mean = gaussian.kernel_mean(scored, self.U, self.bandwidth)[:, None]
        fitted, own = mean - cross @ (inverse * self.target), 1 - cross**2 @ inverse
        return labeled, (N * fitted - own) / ((N - 1) * alphas)

    def solve(self, alpha: float) -> tuple[Floats, Any, Floats, Any]:
        """Return w at the labelled rows, and the centres, coefficients and sample behind it."""
        n = self.X.shape[0]
        weights = (self.vectors @ (self.target / (self.values / n + alpha)))[:, 0]
        return weights, self.X, -weights / (n * alpha), self.U


class LowRank:
    """The same problem within the span of some landmarks' kernels; the methods are `Exact`'s."""

    def __init__(self, X: Any, U: Any, bandwidth: float) -> None:
        self.X, self.N, self.bandwidth = X, U.shape[0], bandwidth
        self.centres = gaussian.stacked(*(gaussian.spaced(s, _LANDMARKS // 2) for s in (X, U)))
        self.map = gaussian.inverse_root(gaussian.kernel(self.centres, self.centres, bandwidth))
        values, vectors = np.linalg.eigh(sum(part.T @ part for part in self._features(X)))
        self.map, self.values = self.map @ vectors, np.maximum(values, 0)[:, None]
        self.target = (gaussian.kernel_mean(self.centres, U, bandwidth) @ self.map)[:, None]

    def _features(self, X: Any) -> Any:
        for part in gaussian.blocks(X.shape[0], 128):
            yield gaussian.kernel(X[part], self.centres, self.bandwidth) @ self.map

    def _fitted_and_own(self, X: Any, inverse: Floats) -> Floats:
        pairs = [(f @ (inverse * self.target), f**2 @ inverse) for f in self._features(X)]
        return np.concatenate(pairs, axis=1)

    def left_out(self, alphas: Floats, scored: Any) -> tuple[Floats, Floats]:  # noqa: D102
        n = self.X.shape[0]
        fitted, own = self._fitted_and_own(self.X, 1 / (self.values / (n - 1) + alphas))
        labeled = fitted / (1 - own / (n - 1))
        fitted, own = self._fitted_and_own(scored, 1 / (self.values / n + alphas))
        return labeled, (self.N * fitted - own) / (self.N - 1)

    def solve(self, alpha: float) -> tuple[Floats, Any, Floats, Any]:  # noqa: D102
        coefficients = (self.map @ (self.target / (self.values / self.X.shape[0] + alpha)))[:, 0]
        weights = _expansion(self.X, self.centres, coefficients, self.bandwidth)
        return weights, self.centres, coefficients, None
