"""The single fits of `bias_variance`, and their picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from dragsim.arrays import Floats
from dragsim.data.frames import Rows, as_pandas, is_frame
from dragsim.report import escape, fitting, style
from dragsim.runtime.errors import InputValueError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class KeptFits:
    """Each estimator's predictions, as rounds × test rows, and the truth at those rows."""

    first: tuple[str, Floats]
    others: Mapping[str, Floats]
    truth: Floats
    is_observed: bool  # whether the truth holds noise
    along: tuple[str, Floats] | None  # the name and values of the one column that varies

    def plot(self, ax: "Axes | Sequence[Axes] | None", most: int) -> "Figure":
        """Draw a panel for each estimator. See `BiasVariance.plot_fits`."""
        if self.truth.ndim != 1:
            message = "fits can be drawn only as numbers: code two classes as 0 and 1"
            raise InputValueError(None, message)
        panels = [self.first, *self.others.items()]
        if ax is not None:
            axes: list[Axes] = list(np.ravel(np.array(ax, dtype=object)))
            if len(axes) != len(panels):
                raise InputValueError("ax", f"ax must hold {len(panels)} axes, not {len(axes)}")
            return self._draw(axes, panels, most)
        import matplotlib.pyplot as plt

        with style.styled():
            figure = plt.figure(figsize=(1 + 3.25 * len(panels), 3.2), layout="constrained")
            self._draw(
                list(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]), panels, most
            )
            fitting.legend_below(figure, *figure.axes[0].get_legend_handles_labels())
            return figure

    def _draw(
        self, axes: Sequence["Axes"], panels: Sequence[tuple[str, Floats]], most: int
    ) -> "Figure":
        # Neighbours in the consensus' order are not neighbours in X, so no line joins them.
        fit_style = "-" if self.along else "."
        truth_style = "--" if self.along and not self.is_observed else "."
        truth_label = "observed" if self.is_observed else "truth"
        for ax, (name, fits) in zip(axes, panels, strict=True):
            ranks = np.argsort(np.argsort(fits.mean(axis=0))) + 1.0
            label, x = self.along or ("test rows, in order of this consensus", ranks)
            order = np.argsort(x)
            shown = fits[:most, order].T
            lines = ax.plot(
                x[order], shown, fit_style, color=style.LIGHT, linewidth=0.5, markersize=1.5
            )
            lines[0].set_label(f"{len(lines):,} of {len(fits):,} fits")
            ax.plot(x[order], fits.mean(axis=0)[order], color=style.DARK, label="their consensus")
            ax.plot(x[order], self.truth[order], truth_style, color="black", label=truth_label)
            ax.set(xlabel=escape.plot_label(label), title=escape.plot_label(name))
        # One wild fit must not flatten all the others.
        usual = np.concatenate([self.truth, *(np.median(fits, axis=0) for _, fits in panels)])
        low, high = np.quantile(usual, [0.02, 0.98])
        reach = 2 * (high - low) or np.inf
        for ax in axes:
            bottom, top = ax.get_ylim()
            ax.set_ylim(max(bottom, low - reach), min(top, high + reach))
        axes[0].set_ylabel("prediction")
        figure = axes[0].get_figure(root=True)
        assert figure is not None
        return figure


def varying_column(X: Rows) -> tuple[str, Floats] | None:
    """Return the name and values of the only column that varies, if it is one of numbers."""
    if len(X.shape) != 2 or issparse(X):  # documents, images and the like
        return None
    table = as_pandas(X).infer_objects()
    varying = [name for name in table if table[name].nunique(dropna=False) > 1]
    if len(varying) != 1 or not pd.api.types.is_numeric_dtype(table[varying[0]]):
        return None
    return str(varying[0]) if is_frame(X) else "x", table[varying[0]].to_numpy(dtype=np.float64)
