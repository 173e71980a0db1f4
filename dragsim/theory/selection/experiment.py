"""Simulate the limit experiment with p coefficients, in blocks of draws."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.methods import Method
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import stream
from dragsim.runtime.threads import checkpoint, thread_map
from dragsim.theory.selection.draw_kernels import add_errors, correlate, draw_normals
from dragsim.theory.selection.problem import Problem
from dragsim.theory.selection.result import Risks, SelectionCurves, SelectionSetting
from dragsim.theory.selection.rules import (
    MOST_TABULATED,
    Applied,
    OwnSelector,
    Selector,
    takes_draws_last,
)

_PAIRS = 2  # of bags ±W, in each of the two means that stand for infinitely many
_BLOCK_COST = 250_000  # of one call of a rule, in the units of `cost`
_BLOCK_BYTES = 2**22  # about what a block's arrays take
_Order = Literal["C", "F"]


def cost(problem: Problem, rule: object) -> float:
    """Return the rough time of applying a rule to one fit, where the hard rule at p = 8 has 30."""
    p = len(problem.b)
    time = max(p * p / 2, 10) if p <= MOST_TABULATED else p**3 / 3
    return time + (2 ** (p - len(problem.keep)) * p / 8 if rule == "subset" else 0)


@dataclass(frozen=True)
class _Fits:
    """A method's fits: Z = b + spread·ξ, and a bag adds bag_spread·ω/√size, for normal ξ and ω."""

    spread: Floats
    bag_spread: Floats | None
    bags: int | None
    size: float  # f with replacement, and f/(1 − f) without
    rule: Applied
    order: _Order  # in memory, of the Z and W that the rule takes without a copy


class LimitExperiment:
    """All methods and scales see the same normal draws, so their differences are paired.

    It works in units of the plain fit's standard errors.
    """

    def __init__(
        self,
        problem: Problem,
        procedure: SelectionSetting,
        scale: Floats,
        weighted: Sequence[Floats],
    ) -> None:
        """`weighted` has V₂ at each scale."""
        self._problem = problem
        self._procedure = procedure
        self._scale = scale
        self._methods = methods = procedure.methods
        self._each = [procedure.of(method) for method in methods]
        self._units = np.sqrt(np.diag(problem.V1))
        self._square = np.outer(self._units, self._units)
        self._loss = procedure.loss(problem) * self._square
        self._add_errors = add_errors()
        self._correlate = correlate()
        self._draw_normals = draw_normals()
        self._plain_spread = np.linalg.cholesky(problem.V1 / self._square)
        spreads = {id(V): np.linalg.cholesky(V / self._square) for V in weighted}
        rules = {one.name: self._rule(one) for one in methods}
        self._fits = [
            [self._fits_of(one, spreads[id(V)], rules[one.name]) for one in methods]
            for V in weighted
        ]

    def _rule(self, method: Method) -> Applied:
        problem = self._problem
        procedure = self._procedure.of(method)
        # A bag of f·n rows runs the same test on its own size.
        c = procedure.c / np.sqrt(procedure.bag_fraction if method.traits.bagged else 1)
        if callable(procedure.rule):
            return OwnSelector(procedure.rule, c, self._units)
        is_own = procedure.test_se == "own" and method.traits.tests_weighted_fits
        V = (problem.V2 if is_own else problem.V1) / self._square
        selector = Selector(procedure.rule, c, V, problem.keep)
        return selector.for_one_loss(problem.H * self._square)

    def _fits_of(self, method: Method, weighted_spread: Floats, rule: Applied) -> _Fits:
        own = self._procedure.of(method)
        spreads = {"1": self._plain_spread, "rho": weighted_spread}
        v, tau, f = method.traits.v, method.traits.tau, own.bag_fraction
        size = f if own.replace else f / (1 - f)
        order: _Order = "F" if takes_draws_last(own.rule, len(self._units)) else "C"
        return _Fits(spreads[v], None if tau is None else spreads[tau], own.bags, size, rule, order)

    def _block(self, rng: np.random.Generator, draws: int) -> tuple[Floats, Floats, Floats]:
        """Return the sums of the losses, of their products, and of each coefficient's terms."""
        p = len(self._units)

        def normals(*shape: int) -> Floats:
            out = np.empty(shape)
            self._draw_normals(rng, out.reshape(-1))
            return out

        xi = normals(draws, 1, p)
        after_xi = rng.bit_generator.state

        def correlated(standard: Floats, spread: Floats, bags: int, order: _Order) -> Floats:
            out = np.empty((p, bags, draws))
            self._correlate(standard, spread, out)
            return np.asarray(out.T, order=order)

        @_once_for_each
        def noise(spread: Floats) -> Floats:
            return correlated(xi, spread, 1, "F")[:, 0]

        @functools.cache
        def omega(bags: int | None) -> Floats:
            rng.bit_generator.state = after_xi
            return normals(1, draws, bags, p) if bags else normals(2, draws, _PAIRS, p)

        @_once_for_each
        def sets_of_bags(
            spread: Floats | None, bags: int | None, size: float, order: _Order
        ) -> Sequence[Floats]:
            """Return the bags' W. For infinitely many, two independent sets of pairs ±W.

            Given Z, each set's mean is unbiased, so the product of their errors is unbiased for the
            square of the error with infinitely many.
            """
            if spread is None:
                return [np.zeros((draws, 1, p), order=order)]
            scaled = spread / np.sqrt(size)
            return [correlated(one, scaled, bags or 2 * _PAIRS, order) for one in omega(bags)]

        losses = np.empty((len(self._scale), len(self._methods), draws))
        sums = np.zeros((*losses.shape[:2], 2, 3, p))
        for s, scale in enumerate(self._scale):
            b = scale * self._problem.b / self._units
            for m, fits in enumerate(self._fits[s]):
                checkpoint()
                Z = np.asarray(b + noise(fits.spread), order=fits.order)
                found = [
                    [np.ascontiguousarray(one.T) for one in fits.rule(Z, W)]
                    for W in sets_of_bags(fits.bag_spread, fits.bags, fits.size, fits.order)
                ]
                (first, first_kept), (second, second_kept) = found[0], found[-1]
                self._add_errors(
                    b, self._loss, first, second, first_kept, second_kept, losses[s, m], sums[s, m]
                )
        return losses.sum(axis=2), np.einsum("smi,ski->smk", losses, losses), sums

    def run(self, draws: int, seed: int, workers: int, progress: bool) -> SelectionCurves:
        """Run the blocks on threads. Their sizes and order do not depend on the workers."""
        procedure = self._procedure
        each = max(cost(self._problem, one.rule) * (one.bags or 2 * _PAIRS) for one in self._each)
        has_own_rule = any(callable(one.rule) for one in self._each)
        size = int(np.clip(_BLOCK_COST / each, 16, 2048))
        starts = range(0, draws, size)

        def block(start: int) -> tuple[Floats, Floats, Floats]:
            return self._block(stream(seed, start), min(size, draws - start))

        # Once glibc has freed an array this large, it keeps a block's memory for the next block.
        # Otherwise each block gets its pages anew from the system, in a fifth of the run's time.
        np.empty(_BLOCK_BYTES, np.uint8)
        totals: list[Any] = [0.0, 0.0, 0.0]
        with progress_bar("Draws", len(starts), enabled=progress) as advance:
            for sums in thread_map(block, starts, 1 if has_own_rule else workers):
                totals = [total + one for total, one in zip(totals, sums, strict=True)]
                advance()

        risk, products, terms = (total / draws for total in totals)
        covariance = (products - risk[:, :, None] * risk[:, None, :]) / (draws - 1)  # of the risks
        units = np.array([self._units, self._units**2, np.ones_like(self._units)])
        means = terms[:, :, 0] * units
        errors = np.sqrt(np.maximum(terms[:, :, 1] - terms[:, :, 0] ** 2, 0) / (draws - 1)) * units
        risks = {
            method.name: Risks.of(
                risk[:, m], np.sqrt(np.maximum(covariance[:, m, m], 0)), means[:, m], errors[:, m]
            )
            for m, method in enumerate(self._methods)
        }
        return SelectionCurves(
            self._problem, procedure, risks, frozen(covariance), seed, frozen(self._scale), draws
        )


def _once_for_each(function: Callable[..., Any]) -> Callable[..., Any]:
    """Remember a function's results for each matrix, since most methods and scales share theirs."""
    known: dict[object, Any] = {}

    def remembered(matrix: Any, *numbers: object) -> Any:
        key = id(matrix), numbers
        if key not in known:
            known[key] = function(matrix, *numbers)
        return known[key]

    return remembered
