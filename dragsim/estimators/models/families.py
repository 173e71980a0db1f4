"""Families of generalised linear models, with their canonical links: E[y|x] = μ(η), η = (1, x)ᵀβ.

With such a link the score is (1, x)·(y − μ), and its derivative in β is −(1, x)·μ′·(1, x)ᵀ.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit

from dragsim.arrays import Floats


class Family(ABC):
    """All that fitting and inference need to know about a kind of model."""

    name: str
    least_slope: float  # added to μ′ where it divides, so that no row drops out altogether

    def __eq__(self, other: object) -> bool:  # a worker has a copy of each family
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(self.name)

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """Return μ(η)."""

    @abstractmethod
    def slope(self, eta: Floats) -> Floats:
        """Return μ′(η)."""

    @abstractmethod
    def loss(self, eta: Floats, y: Floats, weights: Floats | float = 1.0) -> float:
        """Return the negative log-likelihood, up to a constant."""

    def residual(self, eta: Floats, y: Floats) -> Floats:
        """Return y − μ(η)."""
        return y - self.mean(eta)

    def residual_and_slope(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return both, for a Newton step."""
        return self.residual(eta, y), self.slope(eta)


class Linear(Family):
    """Least squares: μ = η."""

    name = "linear"
    least_slope = 0.0

    def mean(self, eta: Floats) -> Floats:
        return eta

    def slope(self, eta: Floats) -> Floats:
        return np.ones_like(eta)

    def loss(self, eta: Floats, y: Floats, weights: Floats | float = 1.0) -> float:
        return float(np.sum(weights * (y - eta) ** 2) / 2)


class Logistic(Family):
    """Logistic regression, for y from 0 to 1: μ = 1/(1 + exp(−η)).

    1 − μ(η) is computed as μ(−η), which keeps its digits when it is small.
    """

    name = "logistic"
    least_slope = 1e-9

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(expit(eta))

    def slope(self, eta: Floats) -> Floats:
        return self.mean(eta) * self.mean(-eta)

    def loss(self, eta: Floats, y: Floats, weights: Floats | float = 1.0) -> float:
        return float(
            (weights * y) @ np.logaddexp(0, -eta) + (weights * (1 - y)) @ np.logaddexp(0, eta)
        )

    def residual(self, eta: Floats, y: Floats) -> Floats:
        return y * self.mean(-eta) - (1 - y) * self.mean(eta)

    def residual_and_slope(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        mean, rest = self.mean(eta), self.mean(-eta)
        return y * rest - (1 - y) * mean, mean * rest


class Poisson(Family):
    """Poisson regression, for y of at least 0: μ = exp(η)."""

    name = "poisson"
    least_slope = 1e-9

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def slope(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def loss(self, eta: Floats, y: Floats, weights: Floats | float = 1.0) -> float:
        return float(np.sum(weights * (np.exp(eta) - y * eta)))


POISSON = Poisson()
LINEAR = Linear()
LOGISTIC = Logistic()
