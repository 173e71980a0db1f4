"""Tell a model that has no sandwich, and say why."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import chdtri

from dragsim.arrays import Floats
from dragsim.runtime.errors import InputValueError
from dragsim.theory.sandwich.model import BLOCK, ScoreModel, columns_of, first_half

_BLOCKS_IN_HALVES = 20


class NoSandwichError(InputValueError):
    """The model has no normal limit at the rate √n, or none that these rows can show."""


ASTRAY = "If that is not the θ that you expect, let `start` be your estimate from a large sample."


def _refusal(cause: str, argument: str = "score") -> NoSandwichError:
    return NoSandwichError(argument, f"there is no sandwich: {cause}")


def no_root(model: ScoreModel, theta: Floats) -> NoSandwichError:
    """The search for θ failed."""
    return _refusal(
        f"the mean score has no root that could be found from `start`. The search ended at "
        f"{model.form.in_words(theta)}. Check the score, or give a start nearer to the root."
    )


def singular(model: ScoreModel, theta: Floats) -> NoSandwichError:
    """A has no inverse."""
    return _refusal(
        f"A, the derivative of the mean score, is singular near {model.form.in_words(theta)}, or "
        "does not exist there. A parameter may not be identified, or have another rate than √n. "
        + ASTRAY
    )


def mean_jumps(model: ScoreModel, theta: Floats) -> NoSandwichError:
    """The mean score has no derivative."""
    return _refusal(
        f"the mean score has no usable slope near {model.form.in_words(theta)}. It jumps, as for a "
        "quantile of counts or of rounded data; or it has a corner; or it is flat, so that A is "
        "singular. Such an estimate has no normal limit at the rate √n."
    )


def no_variance(model: ScoreModel, theta: Floats) -> NoSandwichError:
    """The score is constant."""
    return _refusal(
        f"the score is the same in every row at {model.form.in_words(theta)}, so ψ has no "
        f"variance. {ASTRAY}"
    )


def check_rows_apart(model: ScoreModel, theta: Floats, whitening: Floats) -> None:
    """Refuse a score that estimates something from all the rows, if that changes the limit.

    Half of the rows then get other scores on their own, and the changes add up like √n. They stay
    bounded if the estimate does not matter, as a scale does not for a symmetric location.
    """
    of_sums, of_rows = np.zeros((2, len(theta)))
    half = BLOCK // 2
    for block in range(_BLOCKS_IN_HALVES):
        data = model.block(0, block)
        together = whitening @ model.finite_scores(theta, data)[:, :half]
        try:
            alone = whitening @ model.scores(theta, first_half(data), half)
        except Exception:
            return
        if np.allclose(alone, together) or not np.isfinite(alone).all():
            return
        # A factor that all rows share, such as 1/n, does no harm.
        changes = alone - np.linalg.lstsq(together.T, alone.T)[0].T @ together
        of_sums += changes.sum(axis=1) ** 2 / (half * _BLOCKS_IN_HALVES)
        of_rows += (changes**2).mean(axis=1) / _BLOCKS_IN_HALVES
    if (of_sums > 5 * of_rows + 3e-4).any():
        raise _refusal(
            "a row's score depends on the other rows, as it does with a mean, a scale or ranks "
            "that are worked out inside the score. Give each such estimate its own equation."
        )


def check_same_at_any_n(model: ScoreModel, theta: Floats, step: Floats) -> None:
    """Refuse a draw whose law changes with n, by the mean score at θ and at θ + step."""
    rows = 5 * BLOCK
    means, variances = [], []
    for n in (BLOCK, BLOCK // 16):
        sums, squares = np.zeros((2, 2, len(theta)))
        for block in range(rows // n):
            try:
                data = model.block(3, n, block, n=n)
                u = np.array([model.scores(one, data, n) for one in (theta, theta + step)])
            except Exception:  # such as a draw that was written for one size
                return
            sums += u.sum(axis=2)
            squares += (u**2).sum(axis=2)
        means.append(sums / rows)
        variances.append(squares / rows**2)

    def differs(factor: float) -> bool:
        se = np.sqrt(factor**2 * variances[0] + variances[1])
        return bool((np.abs(factor * means[0] - means[1]) > 6 * se).any())

    if differs(1) and differs(16):  # a score may be divided by n
        raise _refusal(
            f"the rows have another law at n = {BLOCK // 16:,} than at {BLOCK:,}, as with a weak "
            "instrument or a coefficient b/√n. For a local alternative, give the law at b = 0.",
            "draw",
        )


class Straightness:
    """Tells a mean score that rises in stairs, by its rise over steps of very uneven length."""

    POINTS = 0.0137 + np.array(
        [-1, -0.31, -0.1, -0.031, -0.01, -0.0031, 0.0031, 0.01, 0.031, 0.1, 0.31, 1]
    )
    _CURVATURE = 0.1  # of a rise, which a smooth mean score may lack

    def __init__(self) -> None:
        self._rises: Any = 0.0
        self._variance: Any = 0.0  # of the whole rise

    def add(self, scores: list[Floats]) -> None:
        """Take in one block's equations that jump, at each of the points."""
        self._rises += np.diff([one.sum(axis=1) for one in scores], axis=0)
        self._variance += np.sum((scores[-1] - scores[0]) ** 2, axis=1)

    @property
    def is_straight(self) -> bool:
        """Whether each rise is in proportion to its width, within chance."""
        shares = (np.diff(self.POINTS) / np.ptp(self.POINTS))[:, None]
        expected = shares * np.sum(self._rises, axis=0)
        excess = np.maximum(np.abs(self._rises - expected) - self._CURVATURE * np.abs(expected), 0)
        chi_squared = np.sum(excess**2 / (shares * self._variance), axis=0)
        return bool((chi_squared < 1.5 * chdtri(len(shares), 1e-6)).all())  # NaN if it is flat


class Tails:
    """Keeps each component's largest |ψ|, for Hill's estimate of its tail index."""

    _KEPT = 1000

    def __init__(self, size: int) -> None:
        self._largest = np.zeros((size, self._KEPT + 1))  # in rising order

    def add(self, psi: Floats) -> None:
        """Take in a block."""
        for largest, sizes in zip(self._largest, np.abs(psi), strict=True):
            if len(new := sizes[sizes > largest[0]]):
                largest[:] = np.sort(np.concatenate([largest, new]))[-len(largest) :]

    def index(self, count: int = _KEPT) -> Floats:
        """Return α, where P(|ψ| > t) falls like t^−α. The variance is finite if α > 2."""
        top = self._largest[:, -count - 1 :]
        return np.asarray(1 / np.log(top[:, 1:] / top[:, :1]).mean(axis=1))

    def check(self, labels: list[str], varies: Any) -> None:
        """Refuse a tail that is heavy among the largest hundred too, as a rare event's is not."""
        wide, far = self.index(), self.index(100)
        for j in np.flatnonzero(varies & (((wide <= 2.2) & (far <= 3)) | (far <= 1.5))):
            raise _refusal(
                f"ψ has no variance for the parameter {labels[j]}, or a tail too heavy to measure "
                f"one: its chance of exceeding t falls like t^−{min(wide[j], far[j]):.1f}. If you "
                "know that the variance is finite, as for a log-normal tail or a very rare event, "
                "raise `rows`."
            )


class Dependence:
    """Holds the variance of sums over neighbouring rows against that of single ones."""

    _LENGTHS = (100, 2000, BLOCK)
    _LEAST = 0.015  # of the variance

    def __init__(self, size: int) -> None:
        self._squares = np.zeros((len(self._LENGTHS), size, size))
        self._rows = 0

    def add(self, w: Floats) -> None:
        """Take in a block's whitened scores."""
        sums = w
        for squares, length in zip(self._squares, self._LENGTHS, strict=True):
            sums = sums.reshape(len(w), BLOCK // length, -1).sum(axis=2)
            squares += sums @ sums.T
        self._rows += BLOCK

    def check(self, mean: Floats, variance: Floats) -> None:
        """Refuse rows whose sums vary otherwise than V₁ says."""
        sd = np.sqrt(np.maximum(np.diag(variance), 1e-6))
        for squares, length in zip(self._squares, self._LENGTHS, strict=True):
            of_sums = squares / self._rows - length * np.outer(mean, mean)
            excess = (of_sums - variance) / np.outer(sd, sd)
            if np.abs(excess).max() > max(5.5 * np.sqrt(2 * length / self._rows), self._LEAST):
                raise _refusal(
                    f"the rows depend on each other. Sums over {length:,} of them have a variance "
                    f"or covariance that is off by {np.abs(excess).max():.0%} of what independent "
                    "rows give. Let each row be a whole cluster, and take all random numbers from "
                    "`rng`.",
                    "draw",
                )


class SameLaw:
    """Compares the scores of two outcomes, which are exchangeable given X if both have one law.

    Their differences are then symmetric, so a sum over the root of its squares has normal tails or
    lighter ones. The sums are over all rows, and over each eighth of each column of X.
    """

    _MOST_COLUMNS = 20
    _BINS = 8
    _CRITICAL = 6.5

    def __init__(self, X: Any) -> None:
        shares = np.arange(1, self._BINS) * BLOCK // self._BINS
        self._cuts = {name: np.sort(one)[shares] for name, one in self._columns(X).items()}
        self._sums: Any = 0.0
        self._squares: Any = 0.0

    def _columns(self, X: Any) -> Mapping[str, Any]:
        return columns_of({"X": X}, self._MOST_COLUMNS)

    def add(self, X: Any, w: Floats, anew: Floats) -> None:
        """Take in a block's whitened scores with both outcomes."""
        groups = [np.zeros(BLOCK, dtype=int)]
        groups += [np.searchsorted(self._cuts[name], one) for name, one in self._columns(X).items()]
        differences = np.vstack([w - anew, np.abs(w) - np.abs(anew)])
        differences[np.abs(differences) < 1e-6] = 0  # rounding, where there is no spread

        def by_group(terms: Floats) -> Floats:
            return np.array(
                [[np.bincount(one, row, self._BINS) for row in terms] for one in groups]
            )

        self._sums += by_group(differences)
        self._squares += by_group(differences**2)

    def check(self) -> None:
        """Refuse an outcome of another law."""
        if (np.abs(self._sums) > self._CRITICAL * np.sqrt(self._squares)).any():
            raise InputValueError(
                "outcome",
                "outcome gives y another law than draw does, for the same X: the scores of the two "
                "differ far beyond chance. Let draw call outcome for its y.",
            )
