"""The one fitter of generalised linear models. It solves eq. 4, Σ x·(y − μ) = 0."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from dragsim.arrays import Floats, Indices, Mask, Targets
from dragsim.estimators.models.families import LINEAR, LOGISTIC, Family

SPARE_ROWS = 5  # with fewer rows than this beyond the coefficients, residuals say nothing
ROUNDING = 1e-9
_MAX_STEPS = 100
_SETTLED = 1e-6  # a step this short leaves an error near its square
_LIGHT = 0.003  # a cluster with less leverage is left out approximately, to about its square


def independent_columns(X: Floats) -> Indices:
    """Return the columns that are not constant and not combinations of earlier ones."""
    basis = np.empty((min(X.shape), len(X)))  # orthonormal rows, by Gram and Schmidt
    kept: list[int] = []
    for j, column in enumerate((X - X.mean(axis=0)).T):
        earlier = basis[: len(kept)]
        rest = column
        for _ in range(2):  # a second pass removes the first one's rounding
            rest = rest - (earlier @ rest) @ earlier
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(X[:, j]) and len(kept) < len(basis):
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(j)
    return np.array(kept, dtype=np.int64)


def sums_by(groups: Indices, values: Floats, count: int) -> Floats:
    """Return the sum of the rows of `values` in each of `count` groups."""
    rows = len(groups)
    members = sparse.csc_array((np.ones(rows), groups, np.arange(rows + 1)), shape=(count, rows))
    return np.asarray(members @ values)


class Basis:
    """Orthonormal coordinates for the space that some rows span."""

    def __init__(self, rows: Floats) -> None:
        self._unit = np.linalg.norm(rows, axis=0)
        self._unit[self._unit == 0] = 1
        _, sizes, directions = np.linalg.svd(rows / self._unit, full_matrices=False)
        kept = sizes > ROUNDING * sizes[0]
        self._directions = directions[kept].T
        self.estimable: Mask = np.sum(self._directions**2, axis=1) > 1 - ROUNDING
        # design @ to_units has orthogonal columns of unit scale, and β = to_units @ their β.
        self.to_units = self._directions / sizes[kept] / self._unit[:, None] * np.sqrt(len(rows))

    def spans(self, rows: Floats) -> Mask:
        """Tell which rows are in it. One of a category that has no label is not."""
        if self.estimable.all():
            return np.ones(len(rows), bool)
        rows = rows / self._unit
        outside = rows - rows @ self._directions @ self._directions.T
        return np.asarray(np.linalg.norm(outside, axis=1) < 1e-6 * np.linalg.norm(rows, axis=1))


def maximum_likelihood(
    family: Family,
    design: Floats,
    y: Floats,
    *,
    offset: float = 0.0,
    ridge: float = 0.0,
    weights: Floats | float = 1.0,
    start: Floats | None = None,
) -> Floats | None:
    """Return the β that minimises the family's loss plus ridge·‖β‖²/2, or None if none does.

    This is Newton's method. scikit-learn's solvers stop on a small gradient, which separable
    samples also reach. Here the test is a short step, which they never do.
    """

    def loss(beta: Floats) -> float:
        return family.loss(design @ beta + offset, y, weights) + ridge * float(beta @ beta) / 2

    beta = np.zeros(design.shape[1]) if start is None else start
    for _ in range(_MAX_STEPS):
        residuals, slopes = family.residual_and_slope(design @ beta + offset, y)
        score = design.T @ (weights * residuals) - ridge * beta
        hessian = (design.T * (weights * slopes)) @ design + ridge * np.eye(beta.size)
        try:
            factor = linalg.cholesky(hessian)
        except linalg.LinAlgError:
            return None
        if np.diag(factor).min() ** 2 < 1e-14 * np.diag(hessian).max():
            return None
        step = linalg.cho_solve((factor, False), score)

        move = np.abs(design @ step).max()
        if move > 1:  # a step that moves no η by more than 1 always lowers the loss
            current = loss(beta)
            while move > 1 and loss(beta + step) >= current:
                step /= 2
                move /= 2
        beta = beta + step
        if move < _SETTLED:
            return np.asarray(beta)
    return None


@dataclass(frozen=True)
class Fit:
    """β in the design's own units, and what its rows' influences are made of."""

    coef: Floats
    levers: Floats  # w·H⁻¹·x, for each row
    slopes: Floats  # μ′
    residuals: Floats  # y − μ in the fit without the row (HC3), or without its cluster (CR3)
    needs_one_cluster: Mask  # the coefficients that have no estimate without some one cluster

    @property
    def influences(self) -> Floats:
        """Each row's w·H⁻¹·x·(y − μ). Their outer products sum to V₁/n, the sandwich of eq. 5."""
        return self.levers * self.residuals[:, None]

    def units_behind(self, weights: Floats, units: Indices) -> Floats:
        """Return the effective number of rows, or clusters, on which each coefficient rests."""
        shares = self.levers**2 * (self.slopes / weights)[:, None]
        shares = sums_by(units, shares / shares.sum(axis=0), units.max() + 1)
        return np.asarray(1 / np.sum(shares**2, axis=0))


def fit(
    family: Family,
    design: Floats,
    y: Floats,
    basis: Basis,
    weights: Floats | None = None,
    clusters: Indices | None = None,
) -> Fit | None:
    """Fit the model within a basis, or return None if eq. 4 has no solution."""
    w = np.ones(len(y)) if weights is None else weights / weights.mean()
    Z = design @ basis.to_units
    if family == LINEAR:
        beta: Floats | None = np.linalg.solve((Z.T * w) @ Z, Z.T @ (w * y))
    else:
        beta = maximum_likelihood(family, Z, y, weights=w)
    if beta is None:
        return None
    eta = Z @ beta
    slopes = family.slope(eta)
    residuals = family.residual(eta, y)

    # In the coordinates Z·root, H = Σ w·μ′·x·xᵀ is the identity.
    root = np.linalg.inv(linalg.cholesky((Z.T * (w * slopes)) @ Z))
    Z = Z @ root
    to_units = basis.to_units @ root
    leverages = w * slopes * np.einsum("ij,ij->i", Z, Z)
    needs_one_cluster = np.zeros(len(to_units), bool)
    if clusters is None:
        residuals = _without_own_row(residuals, leverages)
    else:
        changes, lost = _without_each_cluster(Z, w * residuals, w * slopes, leverages, clusters)
        residuals = residuals + slopes * np.einsum("ij,ij->i", Z, changes[clusters])
        needs_one_cluster = np.sum((to_units @ lost) ** 2, 1) > 1e-9 * np.sum(to_units**2, 1)
    Z *= w[:, None]
    return Fit(basis.to_units @ beta, Z @ to_units.T, slopes, residuals, needs_one_cluster)


def _without_own_row(residuals: Floats, leverages: Floats) -> Floats:
    """Return (y − μ)/(1 − leverage)."""
    room = 1 - leverages
    residuals = residuals / np.maximum(room, ROUNDING)
    alone = room < 1e-7  # such a row is fitted exactly, so the others must tell its noise
    residuals[alone] = np.sqrt(np.mean(residuals[~alone] ** 2))
    return residuals


def _without_each_cluster(
    Z: Floats, scores: Floats, curvatures: Floats, leverages: Floats, clusters: Indices
) -> tuple[Floats, Floats]:
    """Return what leaving each cluster out takes from β, where H is the identity.

    That is (I − H_g)⁻¹·s_g, with the cluster's own part H_g of H, and its score s_g. Also return,
    as columns, the directions of β that only one cluster determines.
    """
    sizes = np.bincount(clusters)
    totals = sums_by(clusters, Z * scores[:, None], len(sizes))
    own_leverage = np.bincount(clusters, leverages)  # the trace of H_g
    changes = totals / (1 - np.minimum(own_leverage, _LIGHT))[:, None]

    order = np.argsort(clusters, kind="stable")
    ends = np.cumsum(sizes)
    lost = [np.empty((Z.shape[1], 0))]
    for g in np.flatnonzero(own_leverage > _LIGHT):
        rows = order[ends[g] - sizes[g] : ends[g]]
        others = np.eye(Z.shape[1]) - (Z[rows].T * curvatures[rows]) @ Z[rows]
        if own_leverage[g] < 0.99:
            changes[g] = np.linalg.solve(others, totals[g])
            continue
        room, directions = np.linalg.eigh(others)
        kept = room > 1e-7
        changes[g] = directions[:, kept] @ (totals[g] @ directions[:, kept] / room[kept])
        lost.append(directions[:, ~kept])
    return changes, np.hstack(lost)


def separated_rows(family: Family, design: Floats, y: Floats) -> Mask:
    """Return the rows that an infinite coefficient fits exactly, where `fit` finds no solution.

    A tiny ridge penalty stops that coefficient far out, where those rows' μ′ has vanished.
    """
    Z = design @ Basis(design).to_units
    far_out = maximum_likelihood(family, Z, y, ridge=1e-8)
    if far_out is None or (family == LOGISTIC and np.array_equal(Z @ far_out > 0, y > 0)):
        return np.ones(len(y), bool)
    return family.slope(Z @ far_out) < 1e-6


def family_of(*, classes: bool) -> Family:
    """Return the working model's family for a task."""
    return LOGISTIC if classes else LINEAR


def responses(y: Targets, *, classes: bool) -> list[Floats]:
    """Return what working models are fitted to: y, a class's indicator, or one for each class."""
    if not classes:
        return [np.asarray(y, dtype=np.float64)]
    labels = np.unique(y)
    if labels.size <= 2:
        labels = labels[1:]  # the first class's model would mirror the second's
    return [(y == label).astype(np.float64) for label in labels]
