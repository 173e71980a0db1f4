"""The rules that turn a full fit Z into an estimate G(Z), ready to be applied to many fits."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.users_code import signature_of
from dragsim.theory.selection import kernels
from dragsim.theory.selection.kernels import RULES
from dragsim.theory.selection.problem import inverse

MAX_SUBSET = 14  # coefficients that can be dropped; the rule tries all 2¹⁴ models
MOST_TABULATED = 10  # coefficients, for which all models fit the processor's cache

# From fits (m × p) and their bags' noise (m × B × p): the bags' mean estimates and kept shares.
Applied = Callable[[Floats, Floats], tuple[Floats, Floats]]


def check_rule(rule: object, droppable: int) -> str:
    """Return a built-in rule's name, if it can deal with so many coefficients."""
    name = checks.choice("rule", rule, RULES)
    if name == "subset" and droppable > MAX_SUBSET:
        raise InputValueError(
            "rule",
            f"rule subset can choose among at most {MAX_SUBSET} coefficients, not {droppable}: "
            'name more in `keep`, or use `rule="backward"`',
        )
    return name


def takes_draws_last(rule: object, p: int) -> bool:
    """Tell whether a rule's kernel has the draws along the last axis, as in Fortran's order."""
    return rule == "hard" and p <= MOST_TABULATED


class Selector:
    """A built-in rule whose tests are at the variance V. Coefficients in `keep` always stay."""

    def __init__(self, rule: str, c: float, V: Floats, keep: Collection[int]) -> None:
        self._rule = rule
        self._c = c
        self._V = V
        self._is_free = ~np.isin(np.arange(len(V)), list(keep))
        free = np.flatnonzero(self._is_free)
        steps = _subset_steps(V[np.ix_(free, free)]) if rule == "subset" else np.zeros((1, 1))
        self._setup = RULES.index(rule), c, free, steps

    def _limits(self, H: Floats) -> Floats:
        """Return each threshold c·√Vⱼⱼ, or the lasso's c·√(H·V·H)ⱼⱼ; −1 for those to keep."""
        spread = H @ self._V @ H if self._rule == "soft" else self._V
        limits = self._c * np.sqrt(np.diagonal(spread, axis1=-2, axis2=-1))
        return np.where(self._is_free, limits, -np.ones(H.shape[:-1]))

    def for_one_loss(self, H: Floats) -> Applied:
        """Return the rule for many fits with the Hessian H. It tabulates the models if it can."""
        p = len(H)
        limits = self._limits(H)
        is_table = p <= MOST_TABULATED
        tables = np.empty((2, 2**p if is_table else 2, p, p))
        tables[:, 0] = -inverse(H), self._V
        if is_table:
            kernels.tabulate()(*tables)
        if takes_draws_last(self._rule, p):
            return _tabulated_hard_rule(limits, tables[0])
        kernel = kernels.bagged_rule()

        def applied(estimates: Floats, bags: Floats) -> tuple[Floats, Floats]:
            models, variances = tables if is_table else tables.copy()  # it is written to
            means, shares = np.zeros((2, *estimates.shape))
            kernel(
                *self._setup, limits, models, variances, is_table, estimates, bags, means, shares
            )
            return means, shares

        return applied

    def for_own_losses(self, fits: Floats, hessians: Floats) -> tuple[Floats, Mask]:
        """Return the estimates, and what they keep, for fits that each have their own Hessian."""
        count, p = fits.shape
        kernel = kernels.bagged_rule()
        models, variances = np.empty((2, 2, p, p))
        variances[0] = self._V
        no_bag = np.zeros((1, 1, p))
        means, shares = np.zeros((2, count, 1, p))
        each = zip(self._limits(hessians), inverse(hessians), fits[:, None], strict=True)
        for k, (limits, inverted, fit) in enumerate(each):
            models[0] = -inverted
            kernel(*self._setup, limits, models, variances, False, fit, no_bag, means[k], shares[k])
        return means[:, 0], shares[:, 0] > 0


def _tabulated_hard_rule(limits: Floats, models: Floats) -> Applied:
    """Return the paper's own rule, which has a quicker kernel of its own."""
    p = len(limits)
    is_dropped = np.arange(2**p)[:, None] >> np.arange(p) & 1
    refits = (np.eye(p) + is_dropped[:, :, None] * models) * (1 - is_dropped[:, None, :])  # A_Sᵀ
    refits = np.pad(refits, ((0, 0), (0, 0), (0, -p % 8)))
    groups = np.array(np.split(refits, refits.shape[2] // 8, axis=2))
    kernel = kernels.bagged_hard_rule()

    def applied(estimates: Floats, bags: Floats) -> tuple[Floats, Floats]:
        Z, W = np.ascontiguousarray(estimates.T), np.ascontiguousarray(bags.T)
        means, shares = np.zeros((refits.shape[2], Z.shape[1])), np.zeros(Z.shape)
        kernel(limits, groups, Z, W, means, shares)
        return means[:p].T, shares.T

    return applied


def _subset_steps(V: Floats) -> Floats:
    """Return, for each set D, the weights of its last member's standardised residual on the rest.

    Z_Dᵀ(V_DD)⁻¹Z_D is the sum of those residuals' squares, as D is built up in order.
    """
    q = len(V)
    steps = [np.zeros((1, q))]
    residuals = np.eye(q)[None]  # for each D so far: the later Zⱼ − E[Zⱼ | Z_D], as weights of Z
    for _ in range(q):
        last, later = residuals[:, 0], residuals[:, 1:]
        variance = np.einsum("di,ij,dj->d", last, V, last)
        step = last / np.sqrt(np.maximum(variance, 1e-300))[:, None]
        steps.append(step)
        explained = np.einsum("dki,di->dk", later, step @ V)[:, :, None] * step[:, None, :]
        residuals = np.concatenate([later, later - explained])
    return np.ascontiguousarray(np.concatenate(steps).T)


@dataclass(frozen=True)
class OwnSelector:
    """A user's function of an array of fits, one in each row. It may take c as well."""

    function: Callable[..., Any]
    c: float
    units: Floats  # the user's, for the engine's standardised coefficients

    def __call__(self, estimates: Floats, bags: Floats) -> tuple[Floats, Floats]:
        """Apply it as an `Applied`. A coefficient counts as kept unless it is exactly 0."""
        z = ((estimates[:, None] + bags) * self.units).reshape(-1, len(self.units))
        found = np.asarray(self.function(z, self.c) if takes_c(self.function) else self.function(z))
        if found.shape != z.shape or found.dtype.kind not in "fiu" or not np.isfinite(found).all():
            raise InputValueError(
                "rule",
                f"rule must return finite numbers in the shape that it is given, {z.shape}: a row "
                f"for each fit. It returned the shape {found.shape}.",
            )
        found = found.reshape(bags.shape)
        return found.mean(axis=1) / self.units, (found != 0).mean(axis=1)


def takes_c(function: Callable[..., Any]) -> bool:
    """Tell a function that cannot do with one argument."""
    try:
        signature_of(function).bind(None)
    except TypeError:
        return True
    except ValueError:  # some built-in functions do not tell
        pass
    return False
