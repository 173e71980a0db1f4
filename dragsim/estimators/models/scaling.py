"""Users' columns as standardised numbers, between which distances make sense."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from dragsim.arrays import Floats
from dragsim.data.coding.coding import Coding
from dragsim.data.frames import Matrix, Rows, as_numbers, column_names, columns_of, dense, take
from dragsim.runtime.errors import InputValueError

_BLOCK = 2**16
_MOST_COMPARED = 5000  # unlabelled rows
_LEAST_DISTANCE = 0.1


class Standardiser:
    """Codes the columns, and learns their scales, from both samples together.

    A missing number becomes the mean, and constant columns are dropped. Sparse rows stay sparse,
    and are scaled but not centred.
    """

    def fit_transform(self, X: Rows, U: Rows) -> tuple[Matrix, Matrix]:
        """Return both samples, standardised."""
        self._coding = None
        if not (sparse.issparse(X) or sparse.issparse(U)):
            ours = columns_of(X)
            theirs = columns_of(U)
            self._coding = Coding.fit(column_names(X), ours, theirs)
        X = self._coded(X)
        U = self._coded(U)

        mean, sd = _moments(X, U)
        self._kept = np.flatnonzero(sd > 1e-14 * np.abs(mean))
        self._mean = mean[self._kept]
        self._sd = sd[self._kept]
        return self._scaled(X), self._scaled(U)

    def transform(self, X: Rows) -> Matrix:
        """Return new rows, standardised."""
        return self._scaled(self._coded(X))

    def _coded(self, X: Rows) -> Matrix:
        if self._coding is None:
            return sparse.csr_array(X, dtype=np.float64)
        return self._coding.for_distances(columns_of(dense(X) if sparse.issparse(X) else X))

    def _scaled(self, values: Matrix) -> Matrix:
        values = values[:, self._kept]
        if sparse.issparse(values):
            values.data = np.where(np.isnan(values.data), self._mean[values.indices], values.data)
            values.data /= self._sd[values.indices]
            return values
        values -= self._mean
        values /= self._sd
        values[np.isnan(values)] = 0
        return np.ascontiguousarray(values)


def _moments(X: Matrix, U: Matrix) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation over both samples, with gaps at the mean."""
    count = X.shape[0] + U.shape[0]
    blocks = [X, *(U[start : start + _BLOCK] for start in range(0, U.shape[0], _BLOCK))]
    with np.errstate(invalid="ignore", divide="ignore"):  # a column may be all gaps
        if sparse.issparse(X):
            scaler = StandardScaler(with_mean=False)
            for block in blocks:
                scaler.partial_fit(block)
            return scaler.mean_, np.sqrt(scaler.var_ * scaler.n_samples_seen_ / count)
        known = count - sum(np.isnan(block).sum(axis=0) for block in blocks)
        mean = sum(np.nansum(block, axis=0) for block in blocks) / known
        mean += sum(np.nansum(block - mean, axis=0) for block in blocks) / known  # its rounding
        unit = np.ldexp(1.0, np.frexp(np.fmax.reduce(np.abs(X), axis=0))[1])  # squares can be held
        squares = sum(np.nansum(((block - mean) / unit) ** 2, axis=0) for block in blocks)
        return mean, unit * np.sqrt(squares / count)


def check_same_scale(X: Rows, U: Rows) -> None:
    """Refuse unlabelled rows that seem to have missed a scaler which X went through."""
    if len(X.shape) != 2 or sparse.issparse(X) or sparse.issparse(U):
        return
    some = take(U, np.arange(0, U.shape[0], 1 + U.shape[0] // _MOST_COMPARED))
    for name, *columns in zip(column_names(X), columns_of(X), columns_of(some), strict=True):
        ours, theirs = map(as_numbers, columns)
        if ours is None or theirs is None:
            continue
        ours, theirs = ours[~np.isnan(ours)], theirs[~np.isnan(theirs)]
        if min(ours.size, theirs.size) >= 5 and (
            _misses(ours, theirs) or _is_unscaled(ours, theirs)
        ):
            raise InputValueError(
                "X_unlabeled",
                f"X_unlabeled is on plainly another scale than X, in column {name!r}. If X came "
                "through a Pipeline, X_unlabeled did not: put the preprocessing inside the "
                'estimator, or route it with Pipeline(transform_input=["X_unlabeled"]). If those '
                'rows really lie elsewhere, give the estimator `assume="shift"`.',
            )


def _is_unscaled(ours: Floats, theirs: Floats) -> bool:
    """Tell that our values bear a scaler's mark, and that theirs are far from them."""
    sds = ours.std(), ours.std(ddof=1)
    is_standardised = abs(ours.mean()) < 1e-5 and np.isclose(sds, 1, atol=1e-5).any()
    spans_0_to_1 = np.allclose([ours.min(), ours.max()], [0, 1], atol=1e-6)
    if not (is_standardised or (spans_0_to_1 and ((theirs < 0) | (theirs > 1)).any())):
        return False
    # Kolmogorov and Smirnov's distance, in which values that differ by rounding are ties.
    ours, theirs = np.sort(ours), np.sort(theirs)
    points = np.concatenate([ours, theirs]) + 1e-5
    shares = [np.searchsorted(one, points) / one.size for one in (ours, theirs)]
    by_chance = 2.5 * np.sqrt(1 / ours.size + 1 / theirs.size)  # passed once in 100,000 times
    return bool(np.abs(shares[0] - shares[1]).max() > max(by_chance, _LEAST_DISTANCE))


def _misses(ours: Floats, theirs: Floats) -> bool:
    """Tell whether our range misses most of their values, by more than chance could."""
    covered = np.sum((theirs >= ours.min()) & (theirs <= ours.max()))
    # The range of n draws covers less than the share p with a chance below n·p^(n − 1).
    least_likely_share = (1e-7 / ours.size) ** (1 / (ours.size - 1))
    return bool((covered + 1) / (theirs.size + 1) < min(0.5, least_likely_share))
