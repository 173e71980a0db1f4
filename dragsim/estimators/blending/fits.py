"""The single fits of `bias_variance`, and their picture."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from dragsim.arrays import Floats
from dragsim.data.frames import Rows, as_pandas, is_frame
from dragsim.report import escape
from dragsim.report.chart import DARK, LIGHT, Axis, Chart, Look, Panel, Series
from dragsim.runtime.errors import InputValueError


@dataclass(frozen=True, eq=False)
class KeptFits:
    """Each estimator's predictions, as rounds × test rows, and the truth at those rows."""

    first: tuple[str, Floats]
    others: Mapping[str, Floats]
    truth: Floats
    is_observed: bool  # whether the truth holds noise
    along: tuple[str, Floats] | None  # the name and values of the one column that varies

    def chart(self, most: int) -> Chart:
        """Return a panel for each estimator. See `BiasVariance.plot_fits`."""
        if self.truth.ndim != 1:
            message = "fits can be drawn only as numbers: code two classes as 0 and 1"
            raise InputValueError(None, message)
        estimators = [self.first, *self.others.items()]
        # One wild fit must not flatten all the others.
        usual = np.concatenate([self.truth, *(np.median(fits, axis=0) for _, fits in estimators)])
        low, high = np.quantile(usual, [0.02, 0.98])
        reach = 2 * (high - low) or np.inf
        y = Axis("prediction", within=(low - reach, high + reach), group="prediction", always=True)
        panels = [self._panel(name, fits, most, y) for name, fits in estimators]
        return Chart(panels, len(panels), (1 + 3.25 * len(panels), 3.2))

    def _panel(self, name: str, fits: Floats, most: int, y: Axis) -> Panel:
        consensus = fits.mean(axis=0)
        ranks = np.argsort(np.argsort(consensus)) + 1.0
        label, x = self.along or ("test rows, in order of this consensus", ranks)
        order = np.argsort(x)
        single = Look(LIGHT, f"{len(fits[:most]):,} of {len(fits):,} fits", width=0.5)
        truth = Look("black", "observed" if self.is_observed else "truth", "--")
        if not self.along:  # neighbours in this order are not neighbours in X
            single = replace(single, line=None, marker=".")
        if not self.along or self.is_observed:
            truth = replace(truth, line=None, marker=".")
        marks = [Series(x[order], one[order], single) for one in fits[:most]]
        marks.append(Series(x[order], consensus[order], Look(DARK, "their consensus")))
        marks.append(Series(x[order], self.truth[order], truth))
        return Panel(marks, Axis(escape.plot_label(label)), y, escape.plot_label(name))


def varying_column(X: Rows) -> tuple[str, Floats] | None:
    """Return the name and values of the only column that varies, if it is one of numbers."""
    if len(X.shape) != 2 or issparse(X):  # documents, images and the like
        return None
    table = as_pandas(X).infer_objects()
    varying = [name for name in table if table[name].nunique(dropna=False) > 1]
    if len(varying) != 1 or not pd.api.types.is_numeric_dtype(table[varying[0]]):
        return None
    return str(varying[0]) if is_frame(X) else "x", table[varying[0]].to_numpy(dtype=np.float64)
