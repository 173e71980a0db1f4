"""The variance of a bagged or dragged estimate, from sums over its own bags.

Bag b holds row i N_bi times, and gives the estimate t_b. Efron's infinitesimal jackknife is
Σᵢ cov(N_bi, t_b)². With few bags that is mostly noise, so only the products of two different bags
are kept: with s_b = (N_b − E N)·(t_b − t̄),

    J = (‖Σ s_b‖² − Σ ‖s_b‖²)/(B − 1)².

Dragging's weights remove the part f(x) of the influence that lies in the span of their basis. So J
is then taken from the residuals of t_b, regressed on the bag's means of that basis. Of f, they
leave Var f/(n + N), as in eq. 7. They also leave the gap between f's mean over all rows and its
weighted mean. Eq. 2 closes that gap only in the limit, and slowly where x is unbounded, so its
square is added.

References
----------
Efron, B. (2014). Estimation and accuracy after model selection. JASA 109, 991-1007.

Wager, S. and Athey, S. (2018). Estimation and inference of heterogeneous treatment effects using
random forests. JASA 113, 1228-1242.
"""

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.resampling.scheme import Draws

_COUNTS_AT_A_TIME = 2**16


class _Products:
    """Weighted sums over the bags of z·zᵀ, z·t and t², for regressors z and each component t."""

    def __init__(self) -> None:
        self.zz: Floats | float = 0.0
        self.zt: Floats | float = 0.0
        self.tt: Floats | float = 0.0

    def add(self, weights: Floats, z: Floats, t: Floats) -> None:
        self.zz += (z.T * weights) @ z
        self.zt += (z.T * weights) @ t
        self.tt += weights @ t**2

    def of_residuals(self, beta: Floats) -> Floats:
        """Return the weighted sum of (t − z·β)²."""
        squares = self.tt + np.sum(beta * (np.dot(self.zz, beta) - 2 * self.zt), axis=0)
        return np.asarray(np.maximum(squares, 0))


class BagVariance:
    """Takes in the bags, a few at a time. Its memory does not grow with their number.

    `basis` has the K functions that the weights match, without the constant, at the n labelled
    rows and then at the N unlabelled ones.
    """

    def __init__(self, draws: Draws, weights: Floats, basis: Floats) -> None:
        self._draws = draws
        self._expected = draws.expected_counts(weights)
        n = len(weights)
        centred = basis - basis[:n].mean(axis=0)
        self._basis, triangle = np.linalg.qr(centred[:n])

        # f = m·β·basis, and the weights leave m²·βᵀ·left·β of it.
        pooled = centred @ np.linalg.inv(triangle)
        spread = pooled - pooled.mean(axis=0)
        gap = np.average(spread[:n], axis=0, weights=self._expected)
        self._left = spread.T @ spread / len(pooled) ** 2 + np.outer(gap, gap)
        self._bags = 0
        self._plain, self._by_norm = _Products(), _Products()
        self._counts_z: Floats | float = 0.0  # Σ (N_b − E N)·zᵀ
        self._counts_t: Floats | float = 0.0

    def add(self, rows: Indices, estimates: Floats) -> None:
        """Take in some bags' rows, and a row of estimates for each."""
        if not self._bags:
            self._origin = estimates[0]  # so that the squares lose no digits
        n = len(self._expected)
        step = max(1, _COUNTS_AT_A_TIME // n)
        for start in range(0, len(rows), step):
            own = rows[start : start + step]
            places = own + n * np.arange(len(own))[:, None]
            counts = (
                np.bincount(places.ravel(), minlength=n * len(own)).reshape(-1, n) - self._expected
            )
            z = np.column_stack([np.ones(len(own)), counts @ self._basis])
            t = estimates[start : start + step] - self._origin
            self._plain.add(np.ones(len(own)), z, t)
            self._by_norm.add(np.einsum("bi,bi->b", counts, counts), z, t)
            self._counts_z += counts.T @ z
            self._counts_t += counts.T @ t
        self._bags += len(rows)

    def variance(self) -> Floats:
        """Return each component's variance over data sets, with the noise of so many bags."""
        (n,), (m,) = self._draws.lengths, self._draws.sizes
        B, K = self._bags, self._basis.shape[1]
        zz, zt = np.asarray(self._plain.zz), np.asarray(self._plain.zt)
        inverse = np.linalg.pinv(zz, hermitian=True)
        beta = inverse @ zt
        mean = np.zeros_like(beta)
        mean[0] = zt[0] / B
        of_bags = self._plain.of_residuals(mean) / (B - 1)
        of_residuals = self._plain.of_residuals(beta) / (B - 1)

        # Without replacement, the counts vary less, and so do the bags.
        finite = 1.0 if self._draws.replace else n / (n - m)
        factor = (1.0 if self._draws.replace else n * (n - 1) / (n - m) ** 2) / (B - 1) ** 2
        norm_of_sum = np.sum((self._counts_t - np.dot(self._counts_z, beta)) ** 2, axis=0)
        sum_of_norms = self._by_norm.of_residuals(beta)
        J = factor * (norm_of_sum - sum_of_norms)
        J = np.minimum(J, of_residuals * m / n * finite)  # a linear estimate reaches that
        J = np.maximum(J, factor * np.sqrt(2 / n) * sum_of_norms)  # its own noise

        left = np.sum(beta[1:] * (self._left @ beta[1:]), axis=0)
        noise_of_beta = of_residuals * np.sum(self._left * inverse[1:, 1:])
        left_by_weights = m**2 * np.maximum(left - noise_of_beta, 0)
        return np.asarray(J / (1 - K / n) ** 2 + left_by_weights + of_bags / B)
