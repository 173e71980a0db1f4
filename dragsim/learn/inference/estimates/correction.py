"""Correct a plain estimate β̂ to β̂ − λ·(γ̂ − γ̂′), with the λ that leaves the least variance.

γ̂ is the same estimate from the labelled rows' held-out predictions, and γ̂′ from the predictions of
all rows. They estimate one thing, so their difference is noise; and it is noise that β̂ shares.
Arrays are rows × quantities. An estimate's error is the sum of its rows' influences.
"""

from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.learn.inference.estimates.estimate import Gain

_GATE = 1.5  # the t statistic that the predictions must reach to be used at all
_TINY = 1e-300


@dataclass(frozen=True)
class Influences:
    """The labelled rows' influences on γ̂ and γ̂′, and the unlabelled rows' variance in γ̂′."""

    labeled: Floats
    pooled: Floats
    unlabeled_variance: Floats
    labeled_share: float  # n/(n + N)

    def shortfall(self) -> Floats:
        """Return the factor, at least 1, by which the labelled rows understate γ̂'s variance.

        A small sample of skewed columns often lacks the extreme rows, which the pooled rows have.
        """
        true = (np.sum(self.pooled**2, axis=0) + self.unlabeled_variance) / self.labeled_share
        return np.asarray(np.maximum(true / (np.sum(self.labeled**2, axis=0) + _TINY), 1))


@dataclass(frozen=True)
class Correction:
    """Each quantity's λ, and its standard error, degrees of freedom and gain after it."""

    weight: Floats
    se: Floats
    df: Floats
    gains: list[Gain]


def no_correction(u: Floats, most_df: int) -> Correction:
    """Return λ = 0, for an estimate on which the rows have the influences u."""
    variance = np.sum(u**2, axis=0)
    df = _satterthwaite(u, variance, most_df)
    return Correction(np.zeros(u.shape[1]), np.sqrt(variance), df, [Gain()] * u.shape[1])


def best_correction(u: Floats, predicted: Influences, allowed: Mask, most_df: int) -> Correction:
    """Return the correction of the `allowed` quantities; the others keep λ = 0."""
    n = len(u)
    plain_se = np.sqrt(np.sum(u**2, axis=0))
    allowed = allowed & (plain_se > 0)
    if not allowed.any():
        return no_correction(u, most_df)

    # In units of the plain standard error, every variance is a share of the plain one.
    unit = np.where(plain_se > 0, plain_se, 1.0)
    u = u / unit
    d = (predicted.labeled - predicted.pooled) / unit
    rest = predicted.unlabeled_variance / unit**2

    # Var(β̂ − λ·(γ̂ − γ̂′)) = 1 − 2λ·covariance + λ²·variance is least at covariance/variance.
    covariance = np.sum(u * d, axis=0)
    variance = np.sum(d**2, axis=0) + rest + _TINY
    own = np.clip(covariance / variance, 0, 1)
    common = np.clip(covariance[allowed].sum() / variance[allowed].sum(), 0, 1)
    weight = (own + common) / 2

    products = np.sum((u * d)[:, allowed], axis=1)
    has_evidence = products.sum() > _GATE * np.sqrt(n) * products.std()
    helps = weight * variance < 2 * covariance
    weight = np.where(allowed & helps & has_evidence, weight, 0.0)

    left = u - weight * d
    # What is left lacks the extreme rows too. With half of the shortfall, on the log scale, the
    # variance matches the real error on real tables.
    shortfall = predicted.shortfall()
    allowance = np.sqrt(shortfall)
    left *= np.sqrt(allowance)
    variance_left = np.sum(left**2, axis=0) + weight**2 * rest
    rho_effective = np.minimum(variance_left, 1)
    left_in_the_limit = u - weight * predicted.labeled / unit
    rho = np.minimum(np.sum(left_in_the_limit**2, axis=0), rho_effective)
    missed = (shortfall - 1) * (1 - rho)
    at_this_size = rho_effective, _log_se(left, variance_left, u)
    in_the_limit = rho, _log_se(left_in_the_limit, rho, u), missed
    table = np.column_stack([*at_this_size, *in_the_limit])
    gains = [
        Gain(*row) if used else Gain() for used, row in zip(weight, table.tolist(), strict=True)
    ]
    df = np.minimum(_satterthwaite(left, variance_left, most_df), _satterthwaite(u, 1.0, most_df))
    return Correction(weight, unit * np.sqrt(rho_effective), df, gains)


def _log_se(left: Floats, share: Floats, u: Floats) -> Floats:
    """Return the s.e. of log(V̂₂/V̂₁), which varies as the sum of left²/V₂ − u²/V₁. Here V₁ is 1."""
    return np.asarray(np.sqrt(len(u)) * np.std(left**2 / (share + _TINY) - u**2, axis=0))


def _satterthwaite(influences: Floats, variance: Floats | float, most: int) -> Floats:
    """Return 2V²/Var(V̂), which is small if a few rows make up the variance."""
    shares = influences**2 / (variance + _TINY)
    df = 2 / (len(shares) * shares.var(axis=0) + _TINY)
    return np.asarray(np.clip(df, min(2, most), most))
