"""Draw a fitted ensemble's members and their vote, over two columns."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from dragsim.arrays import Floats, Targets
from dragsim.data.frames import Rows
from dragsim.estimators.blending.plane import Plane
from dragsim.estimators.models.protocols import Estimator
from dragsim.report import escape, style
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.traits import TRAITS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_CLASSES = 10
_MARKERS = "xo^sv+D*<p"
_SHADES = [f"C{index}" for index in range(MAX_CLASSES)]
_MEMBER: dict[str, Any] = {"colors": "0.7", "linewidths": 0.6, "linestyles": "solid"}
_VOTE_COLOUR = TRAITS["bagging"].colour


def plot_vote(
    ensemble: Estimator,
    X: Rows,
    y: ArrayLike | None = None,
    *,
    columns: Sequence[int | str] | None = None,
    members: int = 100,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw each member's boundary in grey, and that of their vote G(x) = sign(Σ αₜ·gₜ(x)).

    For a regressor, the colours show the ensemble's prediction, and the lines are where it and
    each member cross its median. Any other columns are held at their median or commonest value.

    Parameters
    ----------
    ensemble : fitted estimator
        One with ``estimators_``: dragging, a blend, or scikit-learn's bagging, forests, AdaBoost,
        voting or stacking. It may be the last step of a pipeline, or inside a search. A
        classifier may have up to ten classes.
    X : array or DataFrame
        Rows like those that it was fitted on. They are drawn, and set the picture's range.
    y : array, optional
        Their targets, which set the points' markers or colours.
    columns : two names or positions, optional
        Needed if `X` has more than two.
    members : int
        The most members to draw. The vote is always that of them all.
    ax : Axes, optional
        Your own axes. By default a new pyplot figure is made.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    Lin, H.-T. Machine Learning Techniques, lecture 7: Blending and Bagging. National Taiwan
    University.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import DecisionStump, DraggingClassifier, plot_vote
    >>> X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    >>> y = X.sum(axis=1) > 0
    >>> stumps = DraggingClassifier(DecisionStump(), n_estimators=9, random_state=0).fit(X, y)
    >>> plot_vote(stumps, X, y).savefig("stumps.png")
    """
    members = checks.integer("members", members, at_least=0)
    plane = Plane(X, columns)
    targets = None if y is None else np.ravel(y)
    if targets is not None and len(targets) != len(plane.points):
        message = f"y must hold one value for each of the {len(plane.points)} rows of X"
        raise InputValueError("y", message)
    inner, rows = _unwrapped(ensemble, plane.rows)
    if is_classifier(inner) and len(inner.classes_) > MAX_CLASSES:
        message = f"ensemble may have {MAX_CLASSES} classes to be drawn, not {len(inner.classes_)}"
        raise InputValueError("ensemble", message)

    def draw(ax: "Axes") -> "Figure":
        drawing = _draw_classes if is_classifier(inner) else _draw_numbers
        drawing(ax, plane, inner, rows, members, targets)
        ax.set_xlabel(plane.labels[0])
        ax.set_ylabel(plane.labels[1])
        if plane.rows.shape[1] > 2:
            ax.set_title("The other columns are held at typical values")
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
        figure = ax.get_figure(root=True)
        assert figure is not None
        return figure

    if ax is not None:
        return draw(ax)
    import matplotlib.pyplot as plt

    with style.styled():
        return draw(plt.figure(figsize=(5.6, 4.2), layout="constrained").subplots())


def _unwrapped(ensemble: Estimator, rows: Rows) -> tuple[Estimator, Rows]:
    """Return the ensemble inside any pipeline or search, and the rows as it sees them."""
    if hasattr(ensemble, "best_estimator_"):
        return _unwrapped(ensemble.best_estimator_, rows)
    if isinstance(ensemble, Pipeline):
        return _unwrapped(
            ensemble[-1], ensemble[:-1].transform(rows) if len(ensemble) > 1 else rows
        )
    name = type(ensemble).__name__
    if not hasattr(ensemble, "estimators_"):
        raise InputTypeError(
            "ensemble", f"ensemble must be fitted and have members: {name} has none"
        )
    if not isinstance(ensemble.estimators_, list):
        message = f"ensemble must vote, and the members of {name} only correct one another"
        raise InputTypeError("ensemble", message)
    return ensemble, rows


def _members(ensemble: Estimator, rows: Rows, most: int) -> Iterator[tuple[Estimator, Rows]]:
    """Yield the first members, each with the rows in the form that it was fitted on."""
    subsets = getattr(ensemble, "estimators_features_", None)
    for index, member in enumerate(ensemble.estimators_[:most]):
        seen = rows
        if isinstance(rows, pd.DataFrame) and not hasattr(member, "feature_names_in_"):
            seen = rows.to_numpy()
        yield member, seen if subsets is None else seen[:, subsets[index]]


def _sides(model: Estimator, rows: Rows) -> Iterator[Floats]:
    """Yield values whose changes of sign are a classifier's boundaries."""
    predicted = model.predict(rows)
    classes = np.unique(predicted)
    if len(classes) == 2 and hasattr(model, "decision_function"):
        scores = model.decision_function(rows)
        if scores.ndim == 1 and np.array_equal(scores > 0, predicted == classes[1]):
            yield scores  # these place the line between the grid's points
            return
    for label in classes[1:]:
        yield np.where(predicted == label, 1.0, -1.0)


def _add_keys(ax: "Axes", members: int, vote: str) -> None:
    if members:
        ax.plot(
            [], [], color=_MEMBER["colors"], linewidth=_MEMBER["linewidths"], label="one member"
        )
    ax.plot([], [], color=_VOTE_COLOUR, linewidth=2, label=vote)


def _draw_classes(
    ax: "Axes", plane: Plane, ensemble: Estimator, rows: Rows, members: int, y: Targets | None
) -> None:
    from matplotlib.colors import to_rgba

    predicted = ensemble.predict(rows)
    classes = ensemble.classes_
    shades = ["white", _VOTE_COLOUR] if len(classes) == 2 else _SHADES
    for index, (label, shade) in enumerate(zip(classes, shades, strict=False)):
        inside = np.where(predicted == label, 1.0, -1.0)
        if inside.max() < 0:
            continue
        fill = to_rgba(shade, 0.15)
        ax.contourf(plane.x, plane.y, inside.reshape(plane.x.shape), levels=[0, 2], colors=[fill])
        key = escape.plot_label(f"voted {label}")
        ax.fill([], [], facecolor=fill, edgecolor="0.7", linewidth=0.5, label=key)
        if index > 0:  # the first class's edges are the others'
            plane.outline(ax, inside, colors=[_VOTE_COLOUR], linewidths=2, zorder=2.5)
    for member, seen in _members(ensemble, rows, members):
        for heights in _sides(member, seen):
            plane.outline(ax, heights, **_MEMBER)
    _add_keys(ax, members, "their vote")

    look: dict[str, Any] = {
        "color": "black",
        "markerfacecolor": "white",
        "markersize": 4,
        "zorder": 3,
    }
    if y is None:
        ax.plot(*plane.points.T, ".", **look)
    else:
        if not np.isin(y, classes).all():
            raise InputValueError("y", "y holds a label that the ensemble was not fitted on")
        for label, marker in zip(classes, _MARKERS, strict=False):
            ax.plot(
                *plane.points[y == label].T, marker, label=escape.plot_label(f"y = {label}"), **look
            )
    ax.set(xlim=plane.x[0, [0, -1]], ylim=plane.y[[0, -1], 0])


def _draw_numbers(
    ax: "Axes", plane: Plane, ensemble: Estimator, rows: Rows, members: int, y: Targets | None
) -> None:
    predicted = np.asarray(ensemble.predict(rows), dtype=np.float64)
    if predicted.ndim != 1:
        raise InputValueError("ensemble", "ensemble must predict one number for each row")
    extent = (plane.x.min(), plane.x.max(), plane.y.min(), plane.y.max())
    heights = predicted.reshape(plane.x.shape)
    image = ax.imshow(
        heights, extent=extent, origin="lower", aspect="auto", cmap="YlOrBr", alpha=0.6
    )
    ax.figure.colorbar(image, cax=ax.inset_axes((1.05, 0, 0.04, 0.7)), label="prediction")

    # Just above the median, as a tree's flat stretch may lie exactly on it.
    level = np.median(predicted) + 1e-9 * np.ptp(predicted)
    for member, seen in _members(ensemble, rows, members):
        plane.outline(ax, member.predict(seen) - level, **_MEMBER)
    plane.outline(ax, predicted - level, colors=[_VOTE_COLOUR], linewidths=2, zorder=2.5)
    _add_keys(ax, members, f"all, at {level:.3g}")
    fill: dict[str, Any] = {"c": "white"}
    if y is not None:
        fill = {"c": y, "cmap": image.cmap, "norm": image.norm}
    across, up = plane.points.T
    ax.scatter(across, up, s=14, edgecolors="black", linewidths=0.5, zorder=3, **fill)
