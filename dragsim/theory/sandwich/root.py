"""Find θ on a pilot sample, and coordinates there in which no unit of the user's matters."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize

from dragsim.arrays import Floats, Mask
from dragsim.theory.sandwich import refusals
from dragsim.theory.sandwich.model import ScoreModel

# A difference's step, by how far it moves the mean score, in standard deviations of the score.
WIDE = 0.01  # where the score jumps
NARROW = 1e-4
_NO_SPREAD = 1e-13  # of a row's size
_DEPENDENT = 1e-8  # the singular value below which a combination of equations has no spread
_LONGEST = 1e9  # times a parameter's own step; a direction that needs more moves nothing
_SOLVED = 1e-3  # standard deviations
_NEARLY_SOLVED = 0.015
_MOST_STEPS = 80


@dataclass(frozen=True)
class Coordinates:
    """At θ, `whitening`·u has the variance I, and the j-th direction moves its mean by about eⱼ."""

    theta: Floats
    whitening: Floats
    directions: Floats  # in columns
    jumps: Mask  # for each equation and direction

    @property
    def steps(self) -> Floats:
        """The length of each direction's central difference."""
        return np.where(self.jumps.any(axis=0), WIDE, NARROW)


@dataclass(frozen=True)
class Pilot:
    """A few blocks that stay in memory."""

    model: ScoreModel
    blocks: Sequence[Any]

    def scores(self, theta: Floats) -> Floats:
        """Return u. A search may try a θ outside the model, where it is NaN."""
        try:
            return np.hstack([self.model.scores(theta, one) for one in self.blocks])
        except (ArithmeticError, ValueError):
            return np.full((len(theta), 1), np.nan)

    def mean(self, theta: Floats) -> Floats:
        """Return the mean score."""
        return np.asarray(self.scores(theta).mean(axis=1))

    def movement(self, theta: Floats, step: Floats) -> Floats:
        """Return the central difference of the mean score."""
        return (self.mean(theta + step) - self.mean(theta - step)) / 2


def solved(pilot: Pilot, start: Floats) -> Coordinates:
    """Return the root, from the first of three starts that leads to one."""

    def starts() -> Iterator[Floats]:
        if (found := optimize.root(pilot.mean, start)).success:
            yield found.x  # first, so that SciPy and this choose alike among several roots
        yield start
        yield _one_by_one(pilot, start)

    errors = []
    for theta in starts():
        try:
            return _with_jumps(pilot, _newton(pilot, theta))
        except refusals.NoSandwichError as error:
            errors.append(error)
    raise errors[0]


def _one_by_one(pilot: Pilot, start: Floats) -> Floats:
    """Solve each equation for its own parameter, which leads off a plateau and into the data."""
    theta = start.copy()

    def equation(value: float, j: int) -> float:
        return float(pilot.mean(np.where(np.arange(len(theta)) == j, value, theta))[j])

    for j, here in enumerate(start):
        sign = np.sign(equation(here, j))
        powers = 10.0 ** np.arange(-20, 21)
        ends = np.concatenate([here + np.outer(powers, [1, -1]).ravel(), here * powers[::-1]])
        end = next((one for one in ends if sign * equation(one, j) < 0), None)
        if end is not None:
            with contextlib.suppress(ValueError):  # a NaN on the way
                theta[j] = optimize.brentq(equation, here, end, (j,), xtol=1e-300, disp=False)
    return theta


def _newton(pilot: Pilot, theta: Floats) -> Coordinates:
    lengths = WIDE * np.where(theta == 0, 1, np.abs(theta))
    for _ in range(_MOST_STEPS if len(pilot.blocks) == 1 else _MOST_STEPS // 5):
        u = pilot.scores(theta)
        if not np.isfinite(u).all():
            break
        mean = u.mean(axis=1)
        scales, lengths = _scales(pilot, theta, u, lengths)
        whitening = whitening_of(u, scales)
        directions, is_regular = _directions(pilot, theta, whitening, lengths)
        residual = whitening @ mean
        size = np.abs(residual).max()
        step = -directions @ residual
        better = None if size < _SOLVED else _line_search(pilot, theta, step, whitening, residual)
        if better is not None:
            theta = better
            continue
        here = Coordinates(theta, whitening, directions, np.zeros(directions.shape, dtype=bool))
        if _is_a_staircase(pilot, here, lengths):
            raise refusals.mean_jumps(pilot.model, theta)
        if size > _NEARLY_SOLVED:
            break
        if not _has_spread(u).any():
            raise refusals.no_variance(pilot.model, theta)
        if not is_regular:
            raise refusals.singular(pilot.model, theta)
        return here
    raise refusals.no_root(pilot.model, theta)


def _root_mean_square(u: Floats) -> Floats:
    unit = np.abs(u).max(axis=1)
    return np.asarray(unit * np.sqrt(np.mean((u / np.where(unit, unit, 1)[:, None]) ** 2, axis=1)))


def _has_spread(u: Floats) -> Mask:
    return np.asarray(np.ptp(u, axis=1) > _NO_SPREAD * np.abs(u).max(axis=1))


def _scales(pilot: Pilot, theta: Floats, u: Floats, guesses: Floats) -> tuple[Floats, Floats]:
    """Return each equation's scale, and the step of each parameter that moves one by `WIDE` of it.

    An equation without spread, as of the delta method, gets its scale from the steps that the
    others have sized. A parameter that none of those holds takes a step relative to its size.
    """
    p = len(theta)
    sizes = _root_mean_square(u)
    scales = np.where(_has_spread(u), sizes, np.inf)
    lengths = np.zeros(p)
    movements = np.zeros((p, p))
    for _ in range(2 * p + 1):
        waiting = np.flatnonzero(lengths == 0)
        for j in waiting if np.isfinite(scales).any() else ():
            length, movements[j] = _sized(
                pilot, theta, guesses[j] * np.eye(p)[j], np.diag(1 / scales)
            )
            lengths[j] = length * guesses[j]
        reached = np.abs(movements).max(axis=0) / WIDE
        if lengths.all() and np.isfinite(scales).all():
            break
        if not (np.isinf(scales) & (reached > 0)).any():
            for j in np.flatnonzero(lengths == 0):
                relative = WIDE * (abs(theta[j]) or 1) * np.eye(p)[j]
                reached = np.fmax(reached, np.abs(pilot.movement(theta, relative)) / WIDE)
            reached = np.fmax(reached, sizes)
        is_new = np.isinf(scales) & (reached > 0) & np.isfinite(reached)
        if not is_new.any():
            break
        scales = np.where(is_new, np.maximum(reached, sizes), scales)
    return np.where(np.isinf(scales), 1, scales), np.where(lengths, lengths, guesses)


def _sized(
    pilot: Pilot, theta: Floats, step: Floats, whitening: Floats, longest: float = 1e40
) -> tuple[float, Floats]:
    """Return the multiple of a step that moves the mean score by about `WIDE`, and that movement.

    It is 0 if none does. Where the mean score jumps past that, it is the shortest that jumps.
    """
    tried = {0.0: np.zeros(len(theta))}
    short, long, length = 0.0, np.inf, 1.0
    while length <= longest and long > short * (1 + 1e-12) and len(tried) < _MOST_STEPS:
        tried[length] = pilot.movement(theta, length * step)
        share = np.linalg.norm(whitening @ tried[length]) / WIDE
        if 0.7 < share < 1.4:
            return length, tried[length]
        short, long = (length, long) if share <= 0.7 else (short, length)
        length *= np.clip(1 / share, 1e-4, 1e4) if share < np.inf else 1e-2
        if short and long < np.inf and (len(tried) % 2 or not short < length < long):
            length = np.sqrt(short * long)
    if long < np.inf and np.isfinite(tried[long]).all():
        return long, tried[long]
    # The model may end before the mean score has moved so far.
    return (
        (short, tried[short])
        if long < np.inf and (whitening @ tried[short]).any()
        else (0.0, tried[0.0])
    )


def whitening_of(u: Floats, scales: Floats) -> Floats:
    """Return W with E[W·u·uᵀ·Wᵀ] = I. What has no spread keeps its scale."""
    standard = np.where(_has_spread(u)[:, None], u / scales[:, None], 0)
    _, values, vectors = np.linalg.svd(np.linalg.qr(standard.T, mode="r") / np.sqrt(u.shape[1]))
    return np.asarray((vectors.T / np.where(values > _DEPENDENT, values, 1)) @ vectors / scales)


def _directions(
    pilot: Pilot, theta: Floats, whitening: Floats, lengths: Floats
) -> tuple[Floats, bool]:
    """Return A⁻¹·W⁻¹, and whether A is regular.

    Steps in single parameters are nearly parallel if the design is nearly collinear, and then their
    noise swamps A's inverse. So each round steps along the directions that the last one found.
    """
    p = len(theta)
    steps = np.diag(lengths)
    for _ in range(12):
        slopes = np.empty((p, p))
        for j in range(p):
            longest = _LONGEST / np.abs(steps[:, j] / lengths).max(initial=1e-300)
            length, movement = _sized(pilot, theta, steps[:, j], whitening, longest)
            steps[:, j] *= length
            slopes[:, j] = whitening @ movement / WIDE
        steps = steps @ np.linalg.pinv(slopes, rtol=1e-12)
        least = np.linalg.svd(slopes, compute_uv=False)[-1]
        if not 1e-12 < least < 0.5:
            break
    return steps / WIDE, bool(least >= 0.5)


def _line_search(
    pilot: Pilot, theta: Floats, step: Floats, whitening: Floats, residual: Floats
) -> Floats | None:
    """Return a θ along the step with a smaller mean score. On a plateau, seek its edge."""
    size = np.linalg.norm(residual)
    short, long, length = 0.0, np.inf, 1.0
    for _ in range(_MOST_STEPS):
        there = whitening @ pilot.mean(theta + length * step)
        if np.linalg.norm(there) < 0.999 * size:
            return theta + length * step
        is_short = np.linalg.norm(there - residual) < 0.01 * size
        short, long = (length, long) if is_short else (short, length)
        length = 4 * length if long == np.inf else (short + long) / 2
    return None


def _is_a_staircase(pilot: Pilot, at: Coordinates, lengths: Floats) -> bool:
    """Tell a mean score whose least step is far beyond the one that was sought."""
    steps = np.diag(lengths)
    sizes = _root_mean_square(pilot.scores(at.theta))
    scales = np.where(sizes > 0, sizes, np.inf)
    for step in steps:
        whole, half = (
            np.abs(pilot.movement(at.theta, one * step) / scales).max() for one in (1, 0.99)
        )
        if whole > 1.4 * WIDE and half < 0.7 * WIDE and _has_spread(pilot.scores(at.theta)).any():
            return True
    return False


def _with_jumps(pilot: Pilot, at: Coordinates) -> Coordinates:
    """Over a step 16 times shorter, the rows' changes shrink 16 times; but jumps only 4 times."""

    def changes(step: Floats) -> Floats:
        return _root_mean_square(pilot.scores(at.theta + step) - pilot.scores(at.theta - step))

    wide = np.array([changes(WIDE * one) for one in at.directions.T]).T
    narrow = 16 * np.array([changes(WIDE / 16 * one) for one in at.directions.T]).T
    matters = np.maximum(wide, narrow) > 1e-3 * wide.max(axis=1, keepdims=True)
    is_smooth = (narrow < 1.5 * wide) & (wide < 1.5 * narrow)
    has_spread = _has_spread(pilot.scores(at.theta))[:, None]
    return replace(at, jumps=matters & ~is_smooth & has_spread)
