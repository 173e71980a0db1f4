"""Figures for the lecture on blending and bagging."""

from typing import TYPE_CHECKING, Any

import numpy as np

from dragsim.arrays import Floats, Targets
from dragsim.figures.recipe import Numbers, Recipe
from dragsim.report import style
from dragsim.report.chart import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROUNDS = 100


def _bagged(learner: Any, X: Floats, y: Targets, **options: float) -> Any:
    from dragsim.learn import DraggingClassifier

    bagging = DraggingClassifier(learner, n_estimators=25, voting="hard", random_state=0)
    return bagging.set_params(**options).fit(X, y)


def _draw_vote(learner: Any, numbers: Numbers, title: str, **options: float) -> "Figure":
    """Fit the ensemble again on the stored rows, and draw it."""
    from dragsim.learn import plot_vote

    X = np.array(numbers["X"])
    y = np.array(numbers["y"])
    figure = style.new_figure((5.4, 4.2))
    ax = figure.subplots()
    plot_vote(_bagged(learner, X, y, **options), X, y, ax=ax)
    ax.set_title(title)
    ax.locator_params(nbins=5)
    return figure


def _pocket() -> Numbers:
    from dragsim.learn import PocketPerceptron

    updates = 1000
    X = np.random.default_rng(4).uniform(-1, 1, (40, 2))
    y = np.where((X > -0.45).all(axis=1), 1, -1)
    members = _bagged(PocketPerceptron(updates), X, y).estimators_
    lines = [[*member.intercept_, *member.coef_[0]] for member in members]
    return {"X": X, "y": y, "updates": updates, "lines": lines}


def _draw_pocket(numbers: Numbers) -> "Figure":
    from dragsim.learn import PocketPerceptron

    title = f"{len(numbers['lines'])} bagged pocket perceptrons, {numbers['updates']} updates each"
    return _draw_vote(PocketPerceptron(numbers["updates"]), numbers, title)


def _stumps() -> Numbers:
    from dragsim.learn import DecisionStump

    fraction = 0.15  # small bags disagree, which is what gives their vote its steps
    X = np.random.default_rng(1).uniform(-1, 1, (80, 2))
    y = np.where(X.sum(axis=1) > 0, 1, -1)
    members = _bagged(DecisionStump(), X, y, max_samples=fraction).estimators_
    cuts = [[member.feature_, member.threshold_] for member in members]
    return {"X": X, "y": y, "fraction": fraction, "cuts": cuts}


def _draw_stumps(numbers: Numbers) -> "Figure":
    from dragsim.learn import DecisionStump

    title = f"{len(numbers['cuts'])} stumps, each on {numbers['fraction']:.0%} of the rows"
    return _draw_vote(DecisionStump(), numbers, title, max_samples=numbers["fraction"])


def _truth(X: Floats) -> Floats:
    return np.sin(3 * X[:, 0]) + X[:, 1] ** 2


def _trees() -> Numbers:
    from sklearn.tree import DecisionTreeRegressor

    from dragsim.estimators.blending.views import bar_lengths, consensus_terms
    from dragsim.learn import DraggingRegressor, bias_variance

    n = 60
    unlabeled = 600
    bags = 25

    def draw(rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        X = rng.uniform(-1, 1, (n + unlabeled, 2))
        return X[:n], _truth(X[:n]) + 0.3 * rng.standard_normal(n), X[n:]

    def unweighted(rng: np.random.Generator) -> tuple[Floats, Floats]:
        return draw(rng)[:2]

    test = np.random.default_rng(1).uniform(-1, 1, (500, 2))
    ensemble = {"ensemble": DraggingRegressor(n_estimators=bags)}
    bagged, dragged = (
        bias_variance(
            DecisionTreeRegressor(),
            one,
            test,
            _truth(test),
            rounds=_ROUNDS,
            compare=ensemble,
            random_state=0,
        )
        for one in (unweighted, draw)
    )
    rows = [bagged, bagged.others["ensemble"], dragged.others["ensemble"], consensus_terms(bagged)]
    return {
        "settings": f"n = {n}, N = {unlabeled}, {bags} bags, KuLSIF weights, {_ROUNDS} rounds",
        "names": ["tree", "bagged", "dragged", "consensus"],
        **bar_lengths(rows),
    }


def _trees_chart(numbers: Numbers) -> Chart:
    from dragsim.estimators.blending.views import bars_chart, bias_label

    title = f"y = sin 3x₁ + x₂² + 0.3 ε\n{numbers['settings']}"
    return bars_chart(numbers["names"], numbers, bias_label(_ROUNDS, includes_noise=False), title)


RECIPES = (
    Recipe("pocket", _pocket, _draw_pocket, needs_learn=True),
    Recipe("stumps", _stumps, _draw_stumps, needs_learn=True),
    # Which of two equally good splits a tree takes can turn on rounding.
    Recipe("bias_variance", _trees, _trees_chart, tolerance=1e-3, needs_learn=True),
)
