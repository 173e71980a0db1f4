"""The built-in rules. Each is odd, 0 for |z| ≤ c, and linear between its knots."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from dragsim.arrays import Floats, Indices
from dragsim.theory.limit.normal import pdf, z_score


@dataclass(frozen=True)
class Piece:
    """From z = start·c up to the next piece, the rule is intercept·c + slope·z."""

    start: float
    intercept: float
    slope: float


_A = 3.7  # SCAD's second parameter
PIECES = {
    "hard": (Piece(1, 0, 1),),  # eq. 8: z
    "soft": (Piece(1, -1, 1),),  # z − c
    "scad": (
        Piece(1, -1, 1),  # z − c
        Piece(2, -_A / (_A - 2), (_A - 1) / (_A - 2)),  # ((a − 1)·z − a·c)/(a − 2)
        Piece(_A, 0, 1),  # z
    ),
}
LABELS = {"hard": "hard", "soft": "soft", "scad": "SCAD"}


class Piecewise:
    """A built-in rule g at one threshold, over the whole line.

    Attributes
    ----------
    knots : ndarray
        In ascending order. Piece k lies between knots k − 1 and k.
    intercepts, slopes : ndarray
        On piece k, g(z) = intercepts[k] + slopes[k]·z.
    jumps, bends : ndarray
        How much g and its slope rise at each knot.
    """

    def __init__(self, name: str, c: float) -> None:
        pieces = PIECES[name]
        self._starts = c * np.array([piece.start for piece in pieces], dtype=np.float64)
        intercepts = c * np.array([piece.intercept for piece in pieces], dtype=np.float64)
        slopes = np.array([piece.slope for piece in pieces], dtype=np.float64)
        self.knots = np.concatenate([-self._starts[::-1], self._starts])
        self.intercepts = np.concatenate([-intercepts[::-1], [0], intercepts])
        self.slopes = np.concatenate([slopes[::-1], [0], slopes])
        self.bends = np.diff(self.slopes)
        self.jumps = np.diff(self.intercepts) + self.bends * self.knots

    def piece_of(self, z: Floats) -> Indices:
        """Return the piece that holds each z. A knot belongs to the piece nearer to 0."""
        outwards = np.searchsorted(self._starts, np.abs(z))
        return self._starts.size + np.where(z < 0, -outwards, outwards)

    def __call__(self, z: Floats) -> Floats:
        """Return g(z)."""
        piece = self.piece_of(z)
        return np.asarray(self.intercepts[piece] + self.slopes[piece] * z)

    def target(self, b: Floats) -> Floats:
        """Return what the rule estimates."""
        return b

    def line_errors(self, b: Floats) -> Floats:
        """Return each piece's line at b, minus b: pieces × values of b."""
        return np.asarray(self.intercepts[:, None] + (self.slopes[:, None] - 1) * b)

    def smoothed(self, z: Floats, s: float) -> Floats:
        """Return m(z) = E g(z + s·W), which for the hard rule is eq. 9."""
        return self(z) + self.smoothed_change(z, np.zeros(1), s)

    def smoothed_change(self, b: Floats, offset: Floats, s: float) -> Floats:
        """Return m(b + offset) − g(b), which keeps its digits however large b is.

        About b, the rule is the line of b's piece, plus jump + bend·d beyond each knot, where
        d = z − knot. With side = +1 for a knot above that piece, and −1 below, W smooths this to

            side·(jump + bend·d)·Φ(side·d/s) + bend·s·φ(d/s).
        """
        piece = self.piece_of(b)
        change = self.slopes[piece] * offset
        for k, (knot, jump, bend) in enumerate(
            zip(self.knots, self.jumps, self.bends, strict=True)
        ):
            side = np.where(k >= piece, 1.0, -1.0)
            d = (b - knot) + offset
            a = z_score(d, s)
            change = change + side * (jump + bend * d) * ndtr(side * a) + bend * s * pdf(a)
        return np.asarray(change)

    def smoothed_slope(self, z: Floats, s: float) -> Floats:
        """Return m′(z) = Σ slope·P(z + s·W in its piece) + Σ jump·φ((z − knot)/s)/s."""
        piece = self.piece_of(z)
        slope = self.slopes[piece]
        for k, (knot, jump, bend) in enumerate(
            zip(self.knots, self.jumps, self.bends, strict=True)
        ):
            side = np.where(k >= piece, 1.0, -1.0)
            a = z_score(z - knot, s)
            slope = slope + side * bend * ndtr(side * a) + jump * pdf(a) / s
        return np.asarray(slope)
