"""The moments of the score over many blocks, and the sandwich that they give.

All are in the coordinates of `root.Coordinates`. With W the whitening and D the directions,
the slope is W·A·D, so ψ = −A⁻¹·u = −D·slope⁻¹·W·u.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import Floats
from dragsim.theory.sandwich import refusals
from dragsim.theory.sandwich.model import BLOCK, ScoreModel
from dragsim.theory.sandwich.root import WIDE, Coordinates, Pilot

GROUPS = 50  # of blocks, whose spread gives the errors
SETTLING_BLOCKS = 50
_SETTLING, _MAIN = 1, 2  # the keys of their blocks; the pilot has 0
_NEAR = 0.005  # standard deviations; θ is nearer than that to the root, once it has settled
_MOST_PASSES = 12


class ScoreMoments(NamedTuple):
    """Means over rows, or with a first axis those of each group, or their derivatives in θ."""

    mean: Floats  # of w = W·u
    squares: Floats  # of w·wᵀ
    slope: Floats
    within: Floats  # of (w − w′)·(w − w′)ᵀ/2, where w′ has another y for the same x


def _movements(model: ScoreModel, at: Coordinates, data: Any) -> Floats:
    """Return A·D in one block, by central differences."""
    columns = []
    for direction, step in zip(at.directions.T, at.steps, strict=True):
        above, below = (
            model.finite_scores(at.theta + one * direction, data) for one in (step, -step)
        )
        columns.append((above - below).sum(axis=1) / (2 * step * BLOCK))
    return np.array(columns).T


def _halved_squares(differences: Floats) -> Floats:
    return np.asarray(differences @ differences.T / (2 * differences.shape[1]))


def settled(model: ScoreModel, at: Coordinates, advance: Callable[[], None]) -> Coordinates:
    """Take Newton's steps on a million rows, and set the coordinates by those."""
    p = len(at.theta)
    jumping = at.jumps.any(axis=1)
    for count in range(_MOST_PASSES):
        mean, squares, slope = np.zeros(p), np.zeros((p, p)), np.zeros((p, p))
        straightness = refusals.Straightness()
        mix = at.jumps.any(axis=0) * np.cos(np.arange(p))  # any that has each jumping direction
        along = WIDE * at.directions @ mix / np.linalg.norm(mix)
        for block in range(SETTLING_BLOCKS):
            data = model.block(_SETTLING, block)
            w = at.whitening @ model.finite_scores(at.theta, data)
            mean += w.mean(axis=1) / SETTLING_BLOCKS
            squares += w @ w.T / (BLOCK * SETTLING_BLOCKS)
            slope += at.whitening @ _movements(model, at, data) / SETTLING_BLOCKS
            if jumping.any():
                points = (at.theta + one * along for one in straightness.POINTS)
                straightness.add([model.finite_scores(one, data)[jumping] for one in points])
            if not count:
                advance()
        if jumping.any() and not straightness.is_straight:
            raise refusals.mean_jumps(model, at.theta)
        if np.linalg.svd(slope, compute_uv=False)[-1] < 1e-8:
            break
        values, vectors = np.linalg.eigh(squares)
        root = (vectors * np.sqrt(np.where(values > 1e-10, values, 1))) @ vectors.T
        directions = at.directions @ np.linalg.solve(slope, root)
        residual = np.linalg.solve(root, mean)
        at = replace(
            at,
            theta=at.theta - directions @ residual,
            whitening=np.linalg.solve(root, at.whitening),
            directions=directions,
        )
        was_near = np.abs(residual).max() < 6 * _NEAR and np.abs(slope - np.eye(p)).max() < 0.2
        if was_near and (count or not jumping.any()):
            return at
    raise refusals.singular(model, at.theta)


def gradient(pilot: Pilot, at: Coordinates) -> ScoreMoments:
    """Return how the moments change along each direction. Refuse a mean score that bends sharply.

    A jumping equation's slope is too noisy for that, and has a far larger error of its own.
    """
    model = pilot.model
    smooth = at.whitening * ~at.jumps.any(axis=1)
    redrawn = [model.redrawn(data, 0, k) for k, data in enumerate(pilot.blocks) if model.outcome]

    def moments(theta: Floats) -> ScoreMoments:
        u = np.hstack([model.finite_scores(theta, data) for data in pilot.blocks])
        anew = np.hstack([model.finite_scores(theta, data) for data in redrawn]) if redrawn else u
        there = replace(at, theta=theta)
        slope = smooth @ np.mean([_movements(model, there, data) for data in pilot.blocks], axis=0)
        squares = np.atleast_2d(np.cov(at.whitening @ u))
        return ScoreMoments(
            u.mean(axis=1), squares, slope, _halved_squares(at.whitening @ (u - anew))
        )

    here = moments(at.theta)
    changes = []
    for direction in _NEAR * at.directions.T:
        above = moments(at.theta + direction)
        bend = smooth @ (above.mean + pilot.mean(at.theta - direction) - 2 * here.mean)
        if not np.abs(bend).max() < 0.8 * _NEAR:
            raise refusals.singular(model, at.theta)
        changes.append([(there - one) / _NEAR for there, one in zip(above, here, strict=True)])
    return ScoreMoments(*map(np.array, zip(*changes, strict=True)))


def blocks_of_a_group(rows: int) -> int:
    """Return so many that θ gets twenty times the rows."""
    return -(-20 * rows // (BLOCK * GROUPS))


class Measurement(NamedTuple):
    """Each group's moments, and what was watched beside them."""

    groups: ScoreMoments
    tails: refusals.Tails
    dependence: refusals.Dependence
    same_law: refusals.SameLaw | None


def measured(
    model: ScoreModel, at: Coordinates, rows: int, advance: Callable[[], None]
) -> Measurement:
    """Go through all the blocks.

    The slope costs 2p scores, so a smooth one gets only some of them: at least one in twenty, and
    more while that no more than doubles the work. V₂ gets the same ones.
    """
    p = len(at.theta)
    blocks = blocks_of_a_group(rows)
    some = -(-blocks * max(10 // p, 1) // 20)
    for_slope = blocks if at.jumps.any() else some
    groups = ScoreMoments(np.zeros((GROUPS, p)), *np.zeros((3, GROUPS, p, p)))
    tails, dependence, same_law = refusals.Tails(p), refusals.Dependence(p), None
    for group, block in np.ndindex(GROUPS, blocks):
        data = model.block(_MAIN, group, block)
        w = at.whitening @ model.finite_scores(at.theta, data)
        groups.mean[group] += w.sum(axis=1) / (BLOCK * blocks)
        groups.squares[group] += w @ w.T / (BLOCK * blocks)
        tails.add(at.directions @ w)
        dependence.add(w)
        if block < for_slope:
            groups.slope[group] += at.whitening @ _movements(model, at, data) / for_slope
        if block < some and model.outcome:
            anew = at.whitening @ model.finite_scores(
                at.theta, model.redrawn(data, _MAIN, group, block)
            )
            groups.within[group] += _halved_squares(w - anew) / some
            if not block:
                same_law = same_law or refusals.SameLaw(data[0])
                same_law.add(data[0], w, anew)
        advance()
    return Measurement(groups, tails, dependence, same_law)


class Estimates(NamedTuple):
    """The results, or their errors."""

    theta: Floats
    V1: Floats
    V2: Floats
    rho: Floats
    bread: Floats  # −A⁻¹


def estimates(
    of: ScoreMoments, change: ScoreMoments, at: Coordinates, *, clips_rho: bool = True
) -> Estimates:
    """Take one more of Newton's steps, and carry the moments along with it."""
    step = -np.linalg.solve(of.slope, of.mean)
    variance = of.squares - np.outer(of.mean, of.mean) + np.tensordot(step, change.squares, 1)
    within = of.within + np.tensordot(step, change.within, 1)
    K = at.directions @ np.linalg.inv(of.slope + np.tensordot(step, change.slope, 1))

    # Noise can put V₂ above V₁. On the range of V₁, hold the eigenvalues of V₁⁻¹·V₂ from 0 to 1.
    values, vectors = np.linalg.eigh(variance)
    has_spread = values > 1e-6
    root = vectors[:, has_spread] * np.sqrt(values[has_spread])
    inverse_root = np.linalg.pinv(root)
    shares, axes = np.linalg.eigh(inverse_root @ within @ inverse_root.T)
    half = K @ root @ axes
    V1 = half @ half.T  # eq. 5
    V2 = (half * shares.clip(0, 1)) @ half.T  # eq. 7
    rho = np.diag(V2 if clips_rho else (half * shares) @ half.T) / np.diag(V1)
    return Estimates(at.theta + at.directions @ step, V1, (V2 + V2.T) / 2, rho, -K @ at.whitening)


def with_errors(
    groups: ScoreMoments, change: ScoreMoments, at: Coordinates
) -> tuple[Estimates, Estimates]:
    """Return the estimates, and their errors by the jackknife over the groups."""
    whole = ScoreMoments(*(one.mean(axis=0) for one in groups))

    def without(group: int) -> Estimates:
        pairs = zip(whole, groups, strict=True)
        others = ScoreMoments(
            *((GROUPS * mean - each[group]) / (GROUPS - 1) for mean, each in pairs)
        )
        return estimates(others, change, at, clips_rho=False)  # a clipped ρ would have no error

    without_one = [without(group) for group in range(GROUPS)]
    found = estimates(whole, change, at)

    def error(centre: Floats, values: Sequence[Floats]) -> Floats:
        unit = np.where(centre == 0, 1, np.abs(centre))  # so that the squares can be held
        return np.asarray(unit * np.sqrt(GROUPS - 1) * np.std(np.array(values) / unit, axis=0))

    return found, Estimates(*map(error, found, zip(*without_one, strict=True)))
