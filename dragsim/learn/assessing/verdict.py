"""Turn the evidence into a verdict, and into the lines of Python that get the gain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dragsim.learn.assessing.data import Data
from dragsim.learn.assessing.folds import Loss, Problem
from dragsim.learn.assessing.rho import INTERCEPT, Coefficient
from dragsim.learn.assessing.shift import Shift
from dragsim.learn.learners import LEARNERS, LOGISTIC_HAS_ALPHA, one_quiet_core, standardised, tuned
from dragsim.runtime.seeds import stream
from dragsim.theory.methods import METHODS

_LEVEL = 0.025  # one-sided, for each of DR-SSL and dragging
_FEW_LABELS = 50
_CLEARLY_BELOW_1 = 0.95  # for the upper end of ρ's interval, and for the effective ρ


@dataclass(frozen=True)
class Verdict:
    """The words, the two kinds of gain, and the code."""

    text: str
    prediction_gain: bool
    coefficient_gain: bool
    code: str | None


def most_promising(coefficients: Sequence[Coefficient]) -> Coefficient | None:
    """Return the slope whose ρ is most surely low."""
    slopes = [one for one in coefficients if not one.name.endswith(INTERCEPT)]
    return min(slopes, key=lambda one: (one.rho_high, one.rho), default=None)


def _winner(losses: Sequence[Loss]) -> Loss | None:
    """Return a weighted method that clearly beats its rival, and is below both unweighted ones."""
    weighted = [one for one in losses if METHODS[one.method].v == "rho"]
    plain = min(one.loss for one in losses if one not in weighted)
    clear = [one for one in weighted if (one.p_value or 0) < _LEVEL and one.loss < plain]
    return min(clear, key=lambda one: one.loss, default=None)


def decide(
    problem: Problem,
    coefficients: Sequence[Coefficient],
    losses: Sequence[Loss],
    shift: Shift,
    data: Data,
) -> Verdict:
    """Claim a gain only where the held-out loss or ρ's interval shows one."""
    winner, best = _winner(losses), most_promising(coefficients)
    model = "logistic" if problem.classes else "linear"
    if best and (shift.detected or max(best.rho_high, best.rho_effective) >= _CLEARLY_BELOW_1):
        best = None
    sentences = []
    if winner:
        assert winner.difference is not None
        drop = 100 * winner.difference / (winner.difference - winner.loss)
        sentences.append(
            f"The unlabelled rows help prediction: {METHODS[winner.method].label} has {drop:.2g}% "
            f"less held-out loss than {winner.against}."
        )
    if best:
        sentences.append(
            f"{'They also sharpen' if winner else 'The unlabelled rows sharpen'} the {model} "
            f"model's coefficients: for {best.name}, they are worth up to about "
            f"{float(f'{best.extra_rows:.2g}'):,.0f} more labelled rows."
        )
    if sentences and data.suspect:
        sentences.append("But check the outlying value first.")
    elif best and not winner:
        sentences.append("The held-out loss does not show better predictions.")
    if not sentences:
        sentences.append("There is no measurable gain from these unlabelled rows.")
    if not (winner or best or shift.detected) and len(problem.y) < _FEW_LABELS:
        sentences.append(f"With {len(problem.y)} labelled rows, only a large gain could show.")
    if shift.detected:
        sentences.append(
            "They differ from the labelled rows, so ρ's theory does not apply, and the weights are "
            "correcting a shift."
        )
    code = _code(problem, winner, data.source) if winner or best else None
    return Verdict(" ".join(sentences), bool(winner), bool(best), code)


def _code(problem: Problem, winner: Loss | None, source: str | None) -> str:
    kind, ratio, options = "DensityRatio", "calibrated", ""
    if winner is None:
        name = "LogisticRegression" if problem.classes else "LinearRegression"
        imports = [f"from sklearn.linear_model import {name}"]
        unpenalised = "alpha=1e-9" if LOGISTIC_HAS_ALPHA else "C=1e9"
        learner = name + (f'({unpenalised}, solver="newton-cholesky")' if problem.classes else "()")
    else:
        imports, learner = _tuned_learner(problem)
        ratio = problem.ratio
        if winner.method == "dragging":
            kind = "Dragging"
            options = f", n_estimators={problem.bags}" + ', voting="hard"' * problem.classes
    kind += "Classifier" if problem.classes else "Regressor"
    lines = [
        *imports,
        f"from dragsim.learn import {kind}" + ", read_data" * bool(source),
        f"X, y, U = {source or 'assessment.data'}",
        f"learner = {learner}",
        f"model = {kind}(learner, ratio={ratio!r}{options})",
        "model.fit(X, y, X_unlabeled=U)" + "  # then see model.estimator_.coef_" * (not winner),
    ]
    return "\n".join(lines)


def _tuned_learner(problem: Problem) -> tuple[list[str], str]:
    with one_quiet_core():
        (X,) = standardised(problem.X)
        estimator: Any = tuned(
            problem.learner, X, problem.y, stream(problem.seed, 3), classes=problem.classes
        )
    imports = [
        "from sklearn.pipeline import make_pipeline",
        "from sklearn.preprocessing import StandardScaler",
    ]
    if LEARNERS.get(problem.learner.name) is problem.learner:  # the user has imported their own
        module = type(estimator).__module__.partition("._")[0]
        imports.insert(0, f"from {module} import {type(estimator).__name__}")
        estimator.set_params(random_state=None)
    return imports, f"make_pipeline(StandardScaler(), {' '.join(repr(estimator).split())})"
