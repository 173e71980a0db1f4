"""Correct a plain estimate β̂ to β̂ − λ·(γ̂ − γ̂′), with the λ that leaves the least variance.

γ̂ is the same estimate from the labelled rows' held-out predictions, and γ̂′ from the predictions of
all rows. They estimate one thing, so their difference is noise; and it is noise that β̂ shares.
Arrays are units × quantities, where a unit is a row or a cluster. An estimate's error is the sum of
its units' influences: u on β̂, and d on γ̂ − γ̂′. The steps are numbered as in docs/method.md.
"""

from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.inference.estimates.estimate import Gain, Interval, t_interval

_GATE = 1.5  # the t statistic that the predictions must reach to be used at all
_TINY = 1e-300


@dataclass(frozen=True)
class Plain:
    """What the variance of β̂ is made of."""

    u: Floats
    seen: Mask  # the units that have a labelled row
    most_df: Floats
    unseen: Floats  # the variance of errors that no labelled row shows

    @property
    def variance(self) -> Floats:
        """Σ u², with that allowance."""
        return _dot(self.u, self.u) + self.unseen


@dataclass(frozen=True)
class Control:
    """γ̂ − γ̂′, what its variance is made of, and the allowances of step 5."""

    noise: Floats
    d: Floats
    on_labeled_fit: Floats  # the units' influences on γ̂ alone
    shortfall: Floats
    unseen: Floats
    row_products: Floats | None = None  # each seen cluster's sum of its rows' own u·d


@dataclass(frozen=True)
class Correction:
    """Each quantity's λ and λ·(γ̂ − γ̂′), and its standard error, degrees of freedom and gain."""

    weight: Floats
    shift: Floats
    se: Floats
    df: Floats
    gains: list[Gain]

    def interval(self, j: int, plain_estimate: float, level: float) -> Interval:
        """Return the interval about β̂ − λ·(γ̂ − γ̂′), for quantity j."""
        estimate = float(plain_estimate - self.shift[j])
        return t_interval(estimate, float(self.se[j]), float(self.df[j]), level)


def no_correction(plain: Plain) -> Correction:
    """Return λ = 0."""
    variance = plain.variance
    df = _satterthwaite(plain.u[plain.seen], variance, plain.most_df)
    return Correction(
        np.zeros(len(df)), np.zeros(len(df)), np.sqrt(variance), df, [Gain()] * len(df)
    )


def best_correction(plain: Plain, control: Control | None, allowed: Mask) -> Correction:
    """Return the correction of the `allowed` quantities; the others keep λ = 0."""
    before = no_correction(plain)
    allowed = allowed & (before.se > 0)
    if control is None or not allowed.any():
        return before

    # In units of the plain standard error, every variance is a share of the plain one.
    unit = np.where(before.se > 0, before.se, 1.0)
    u = plain.u[plain.seen] / unit
    d = control.d[plain.seen] / unit
    C = _dot(plain.u, control.d) / unit**2
    V = _dot(control.d, control.d) / unit**2 + _TINY

    weight = _least_variance_weight(C, V, allowed)  # step 3
    # Step 4. A few clusters' totals often fail to show what their rows show clearly.
    products = [u * d] if control.row_products is None else [u * d, control.row_products / unit**2]
    if not any(_predictions_show_evidence(one[:, allowed]) for one in products):
        return before

    # Step 5. Σ(u − λ·d)² over all units, of which those with a label get the allowances.
    left = u - weight * d
    everywhere = 1 - plain.unseen / unit**2 - 2 * weight * C + weight**2 * V
    of_the_others = np.maximum(everywhere - _dot(left, left), 0)
    left = _with_allowance(left, control.shortfall)
    unseen = np.maximum(plain.unseen, control.unseen) / unit**2
    variance = _dot(left, left) + of_the_others + unseen

    df = np.minimum(_satterthwaite(left, variance, plain.most_df), before.df)  # step 6
    in_the_limit = u - weight * control.on_labeled_fit[plain.seen] / unit
    gains = _gains(u, left, in_the_limit, variance, unseen, control.shortfall)
    gains = [gain if used else Gain() for gain, used in zip(gains, weight, strict=True)]
    se = unit * np.sqrt(np.minimum(variance, 1))
    return Correction(weight, weight * control.noise, se, df, gains)


def _dot(a: Floats, b: Floats) -> Floats:
    """Return Σ a·b over the units."""
    return np.asarray(np.einsum("ij,ij->j", a, b))


def _least_variance_weight(C: Floats, V: Floats, allowed: Mask) -> Floats:
    """Step 3: return λ, the mean of each quantity's best and of the one that is best for all.

    Var(β̂ − λ·(γ̂ − γ̂′)) = 1 − 2λ·C + λ²·V is least at λ = C/V, and below 1 for λ < 2C/V. Here
    C = Σ u·d and V = Σ d².
    """
    own = np.clip(C / V, 0, 1)
    common = np.clip(C[allowed].sum() / V[allowed].sum(), 0, 1)
    weight = (own + common) / 2
    return np.where(allowed & (weight * V < 2 * C), weight, 0.0)


def _predictions_show_evidence(by_quantity: Floats) -> bool:
    """Step 4: test that C, summed over the quantities, is positive: t = Σ u·d/(√n·sd(u·d))."""
    products = by_quantity.sum(axis=1)
    return bool(products.sum() > _GATE * np.sqrt(len(products)) * products.std())


def _with_allowance(left: Floats, shortfall: Floats) -> Floats:
    """Step 5: raise the variance of the influences that are left, u − λ·d, by √shortfall.

    They lack the extreme rows too. With that half of the shortfall, on the log scale, the variance
    matches the real error on real tables.
    """
    allowance = np.sqrt(shortfall)
    return np.asarray(left * np.sqrt(allowance))


def _gains(
    u: Floats,
    left: Floats,
    in_the_limit: Floats,
    variance: Floats,
    unseen: Floats,
    shortfall: Floats,
) -> list[Gain]:
    """Return ρ = V₂/V₁ of eq. 7: at this N, and as N → ∞, where γ̂′ has no error."""
    rho_effective = np.minimum(variance, 1)
    effective_log_se = _log_se(left, variance, u)
    shown = np.minimum(_dot(in_the_limit, in_the_limit), rho_effective)
    log_se = _log_se(in_the_limit, shown, u)
    rho = np.minimum(shown + unseen, rho_effective)
    missed = (shortfall - 1) * (1 - rho)
    return [
        Gain(
            rho_effective=float(rho_effective[j]),
            effective_log_se=float(effective_log_se[j]),
            rho=float(rho[j]),
            log_se=float(log_se[j]),
            missed=float(missed[j]),
            unseen=float(unseen[j]),
        )
        for j in range(len(rho))
    ]


def _log_se(left: Floats, share: Floats, u: Floats) -> Floats:
    """Return the s.e. of log(V̂₂/V̂₁), which varies as the sum of left²/V₂ − u²/V₁. Here V₁ is 1."""
    return np.asarray(np.sqrt(len(u)) * np.std(left**2 / (share + _TINY) - u**2, axis=0))


def _satterthwaite(influences: Floats, variance: Floats, most: Floats) -> Floats:
    """Step 6: return the degrees of freedom, 2V²/Var(V̂), few if a few units make up V."""
    shares = influences**2 / (variance + _TINY)
    df = 2 / (len(shares) * shares.var(axis=0) + _TINY)
    return np.asarray(np.clip(df, np.minimum(2, most), most))
