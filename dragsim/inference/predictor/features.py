"""The views of the columns that the default predictor's ridge regressions work on."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from dragsim.arrays import Floats
from dragsim.estimators.models import kernels

_POOLED_ROWS = 5000  # of each sample, for the scales
_LANDMARKS = 200
_KNOTS = np.array([-1.2, -0.4, 0.4, 1.2])  # in normal scores
_MAX_CURVED_COLUMNS = 100
_INDICATOR_UNIT = 0.5  # the standard deviation of an even one, so that rare ones are shrunk more


def normal_scores(values: Floats) -> Floats:
    """Return Φ⁻¹ of each value's rank, with ties averaged."""
    return np.asarray(ndtri((rankdata(values) - 0.5) / len(values)))


class Features:
    """Scales and transforms that are learned from the columns alone, and never see a target."""

    def __init__(self, X: Floats, U: Floats) -> None:
        pooled = np.vstack([kernels.spaced(X, _POOLED_ROWS), kernels.spaced(U, _POOLED_ROWS)])
        self._mean = pooled.mean(axis=0)
        self._unit = np.empty(X.shape[1])
        self._scores: dict[int, tuple[Floats, Floats]] = {}
        self._logs: dict[int, tuple[float, float, float]] = {}
        for j, column in enumerate(pooled.T):
            distinct, first = np.unique(column, return_index=True)
            if distinct.size <= 2:
                self._unit[j] = _INDICATOR_UNIT * (np.ptp(column) or 1.0)
                continue
            self._unit[j] = column.std()
            self._scores[j] = distinct, normal_scores(column)[first]
            if distinct[0] > 0:
                self._logs[j] = distinct[0], np.log(column).mean(), np.log(column).std()

        self._centres = kernels.spaced(self.ranked(X), _LANDMARKS)
        self._median_distance = kernels.median_distance(self._centres, self._centres)

    def linear(self, rows: Floats) -> Floats:
        """Return the standardised columns."""
        return np.asarray((rows - self._mean) / self._unit)

    def ranked(self, rows: Floats) -> Floats:
        """Return them with numbers as normal scores, in which no value is wild."""
        values = self.linear(rows)
        for j, (known, scores) in self._scores.items():
            values[:, j] = np.interp(rows[:, j], known, scores)
        return values

    def logged(self, rows: Floats) -> Floats:
        """Return them with positive numbers as logarithms."""
        values = self.linear(rows)
        for j, (least, mean, sd) in self._logs.items():
            values[:, j] = (np.log(np.maximum(rows[:, j], least)) - mean) / sd
        return values

    def additive(self, rows: Floats) -> Floats:
        """Return the logged columns, and a few smooth bumps along each column of numbers."""
        curved = list(self._scores)[:_MAX_CURVED_COLUMNS]
        bumps = kernels.bumps(self.ranked(rows)[:, curved], _KNOTS[:, None], 0.8)
        bumps = bumps.reshape(len(rows), -1)
        return np.hstack([self.logged(rows), self.linear(rows)[:, curved] / 2, bumps / 2])

    def radial(self, width: float) -> Callable[[Floats], Floats]:
        """Return the view by a Gaussian kernel at the landmarks, `width` median distances wide."""
        radial, whitening = kernels.at_landmarks(self._centres, width * self._median_distance)
        return lambda rows: radial(self.ranked(rows)) @ whitening
