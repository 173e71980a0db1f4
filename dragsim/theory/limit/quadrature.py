"""Expectations of f(centre + sd·T), for a standard normal T and a function that may jump or bend.

Neighbouring centres share Gauss-Legendre panels, and so the values of f. The panels end at the
known cuts, and are halved wherever f is not yet a polynomial, which finds the unknown ones.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from dragsim.arrays import Floats, Indices
from dragsim.runtime.errors import InputValueError, warn
from dragsim.theory.limit.normal import pdf

Function = Callable[[Floats], Floats]
Cuts = Callable[[float, float], Floats]  # gives those in a range, and perhaps others

REACH = 12.0  # standard deviations; the mass beyond is below 1e-32
PANEL_EDGES = np.linspace(-REACH, REACH, 13)
NODES, WEIGHTS = legendre.leggauss(16)
_TO_COEFFICIENTS = np.linalg.inv(legendre.legvander(NODES, NODES.size - 1)).T
_TO_ENDS = _TO_COEFFICIENTS @ legendre.legvander([-1.0, 1.0], NODES.size - 1).T
_TOLERANCE = 1e-12
_NEGLIGIBLE = 1e-9
_MOST_ERROR = 1e-3
_MAX_HALVINGS = 60
_MAX_PANELS = 5000  # for each function
_MAX_VALUES = 2**19  # centres × nodes at a time, to bound memory
_FUNCTIONS_AT_A_TIME = 36
_POLE = 1e6  # a function that grows this much within a panel is unbounded there


@dataclass(frozen=True)
class _Rule:
    """E h(T, f) = Σ weights·h(t, values), with a row for each centre at `positions`."""

    positions: Indices
    t: Floats
    weights: Floats
    values: Floats


def mean(f: Function, centres: Floats, sd: float, cuts: Cuts) -> Floats:
    """Return E f(centre + sd·T) for each centre."""
    means = np.empty(centres.size)
    for rule in _rules(f, centres.ravel(), sd, cuts):
        means[rule.positions] = rule.weights @ rule.values
    return means.reshape(centres.shape)


def mean_of_each(
    f: Callable[[Floats, Indices], Floats], centres: Floats, sd: float, cuts: Cuts
) -> Floats:
    """Return E fᵢ(centreᵢ + sd·T). ``f(z, positions)`` has those fᵢ(z) along its first axis."""
    means = np.empty(centres.size)
    for group in neighbourhoods(centres, sd):
        for positions in np.array_split(group, -(-group.size // _FUNCTIONS_AT_A_TIME)):
            some = functools.partial(lambda at, z: f(z, at), positions)
            for rule in _rules(some, centres[positions], sd, cuts):  # there is just one
                means[positions] = np.sum(rule.weights * rule.values, axis=1)
    return means


def covariance_with_t(f: Function, centres: Floats, sd: float, cuts: Cuts) -> Floats:
    """Return E[f(centre + sd·T)·T] for each centre."""
    means = np.empty(centres.size)
    for rule in _rules(f, centres.ravel(), sd, cuts):
        means[rule.positions] = (rule.weights * rule.t) @ rule.values
    return means.reshape(centres.shape)


def mean_and_variance(f: Function, centres: Floats, sd: float, cuts: Cuts) -> tuple[Floats, Floats]:
    """Return both for each centre. A function whose variance does not settle is refused."""
    means = np.empty(centres.size)
    variances = np.empty(centres.size)
    for rule in _rules(f, centres, sd, cuts):
        with np.errstate(over="ignore", invalid="ignore"):
            average = rule.weights @ rule.values
            terms = rule.weights * (rule.values - average[:, None]) ** 2
            variance = terms.sum(axis=1)
            in_the_tails = np.sum(terms, axis=1, where=np.abs(rule.t) > REACH - 1)
        settled = np.isfinite(variance) & (in_the_tails <= 1e-9 * np.maximum(variance, 1))
        if not settled.all():
            raise InputValueError(
                "rule",
                f"rule grows too fast: at b = {centres[rule.positions][~settled][0]:g}, its "
                f"variance has not settled within {REACH:g} standard errors, and may be infinite",
            )
        means[rule.positions] = average
        variances[rule.positions] = variance
    return means, variances


def neighbourhoods(centres: Floats, sd: float) -> Iterator[Indices]:
    """Yield the positions of centres that are close enough to share nodes, in ascending order."""
    order = np.argsort(centres)
    ascending = centres[order]
    start = 0
    while start < order.size:
        end = np.searchsorted(ascending, ascending[start] + 2 * REACH * sd, side="right")
        yield order[start:end]
        start = int(end)


def _rules(f: Function, centres: Floats, sd: float, cuts: Cuts) -> Iterator[_Rule]:
    for group in neighbourhoods(centres, sd):
        # Positions are measured from the lowest centre, in standard deviations.
        origin = float(centres[group[0]])
        highest = (centres[group[-1]] - origin) / sd
        edges = np.arange(-REACH, highest + REACH + 2, 2)
        known = (cuts(origin + sd * edges[0], origin + sd * edges[-1]) - origin) / sd
        edges = np.union1d(edges, known[(edges[0] < known) & (known < edges[-1])])
        edges = edges[np.diff(edges, prepend=-np.inf) > 1e-13]  # a thinner panel has no inside
        nodes, widths, values = _resolved(f, origin, sd, edges)
        rows = max(1, _MAX_VALUES // nodes.size) if values.ndim == 1 else group.size
        for start in range(0, group.size, rows):
            positions = group[start : start + rows]
            t = nodes - ((centres[positions] - origin) / sd)[:, None]
            yield _Rule(positions, t, widths * pdf(t), values)


def _resolved(
    f: Function, origin: float, sd: float, edges: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return nodes, their weights, and f(origin + sd·node), on panels where f is a polynomial.

    If f stands for several functions, along its first axis, they share the panels.
    """
    middles = (edges[:-1] + edges[1:]) / 2
    radii = np.diff(edges) / 2
    kept = []
    panels = 0
    for halvings in range(_MAX_HALVINGS + 1):
        nodes = middles[:, None] + radii[:, None] * NODES
        # No node sees a jump close to an end, so f is also read just inside both ends.
        z = np.abs(origin) + sd * (np.abs(middles) + radii)
        inside = np.maximum(radii - 8 * np.spacing(z) / sd, 0.999 * radii)
        ends = middles[:, None] + inside[:, None] * [-1, 1]
        read = f(origin + sd * np.hstack([nodes, ends]))
        values = read[..., : NODES.size]
        within_a_panel = (0, 2) if read.ndim == 3 else 1
        size = np.abs(values).max(within_a_panel)
        if halvings == 0:
            scale = np.maximum(size, np.maximum(z, 1))

        last_coefficients = np.abs(values @ _TO_COEFFICIENTS[:, -2:]).max(within_a_panel)
        misfit_at_ends = np.abs(values @ _TO_ENDS - read[..., NODES.size :]).max(within_a_panel)
        misfit = np.maximum(last_coefficients, misfit_at_ends)
        rough = misfit * radii > _TOLERANCE * scale
        if (size > _POLE * scale).any():
            where = origin + sd * middles[np.argmax(size / scale)]
            message = (
                f"rule is unbounded near z = {round(where, 5):zg}, so its variance may be infinite"
            )
            raise InputValueError("rule", message)
        panels += middles.size
        if rough.any() and (
            panels > _MAX_PANELS * read[..., 0, 0].size or halvings == _MAX_HALVINGS
        ):
            _allow_roughness(min(misfit[rough].max(), misfit[rough] @ radii[rough]))
            rough[:] = False

        kept.append((nodes[~rough], radii[~rough, None] * WEIGHTS, values[..., ~rough, :]))
        if not rough.any():
            break
        half = radii[rough] / 2
        middles = np.concatenate([middles[rough] - half, middles[rough] + half])
        radii = np.tile(half, 2)
        scale = np.tile(scale[rough], 2)
    nodes, weights, values = (np.concatenate(part, axis=-2) for part in zip(*kept, strict=True))
    return nodes.ravel(), weights.ravel(), values.reshape(*values.shape[:-2], -1)


def _allow_roughness(error: float) -> None:
    """Go on with panels that are not resolved, if what they can add to a mean is small."""
    advice = (
        "List its jumps and kinks in `breakpoints`, and check that it is not random, and works in "
        "double precision."
    )
    if error > _MOST_ERROR:
        raise InputValueError("rule", f"rule is too rough to be integrated. {advice}")
    if error > _NEGLIGIBLE:
        warn(f"the rule is rough, so its moments have only three sure decimals. {advice}")
