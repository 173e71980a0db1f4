"""The lines of Python that get the gain which an assessment found."""

from sklearn.preprocessing import StandardScaler

from dragsim.data.sample import Data
from dragsim.estimators.dragging.four_methods import tuned
from dragsim.estimators.dragging.learners import is_built_in
from dragsim.estimators.models.glm import family_of
from dragsim.estimators.models.isolation import isolated
from dragsim.inference.predictor.held_out import TUNING_STREAM, CrossValidation
from dragsim.inference.terms.target import Target
from dragsim.runtime.seeds import stream

_PIPELINE_IMPORTS = (
    "from sklearn.pipeline import make_pipeline",
    "from sklearn.preprocessing import StandardScaler",
)


def for_estimates(data: Data, target: Target, seed: int, *, model: bool, has_gaps: bool) -> str:
    """Return the calls of `infer` that give the mean, and the model if that gains too."""
    y = "y" if data.y.dtype.kind not in "fiub" or not target.classes else "y.astype(str)"
    options = f", rng={seed}" if seed else ""
    options += f", assume={list(data.assumed)}" if data.assumed else ""
    source = data.source or "assessment.data"
    lines = [
        f"from dragsim.learn import {'infer, read_data' if data.source else 'infer'}",
        f"X, y, U = data = {source}" if has_gaps and model else f"X, y, U = {source}",
        f"mean = infer(X, {y}, U{options})",
    ]
    if model:
        family = family_of(classes=bool(target.classes)).name
        rows = f"X, {y}, U, terms=list(X)"
        if has_gaps:  # which X has filled in
            names = [one.name for one in data.coding.columns]
            rows = f"data.frame[terms], {y}.to_numpy(), data.frame_unlabeled[terms], terms=terms"
            lines.append(f"terms = {names}")
        elif data.left_out:
            rows = f"X, {y}, U, terms={list(data.X)}"
        lines.append(f'model = infer({rows}, family="{family}"{options})')
    return "\n".join(lines)


def for_prediction(data: Data, problem: CrossValidation, method: str) -> str:
    """Return code that fits DR-SSL or dragging, with the learner tuned on all labelled rows."""
    comparison = problem.comparison
    with isolated():
        X = StandardScaler().fit_transform(problem.X)
        rng = stream(problem.seed, TUNING_STREAM)
        estimator = tuned(comparison.learner, X, problem.y, rng, classes=comparison.classes)
        if is_built_in(comparison.learner):
            estimator.set_params(random_state=None)
        text = " ".join(repr(estimator).split())
    imports = list(_PIPELINE_IMPORTS)
    if is_built_in(comparison.learner):  # users have imported their own
        module = type(estimator).__module__.partition("._")[0]
        imports.insert(0, f"from {module} import {type(estimator).__name__}")
    learner = f"make_pipeline(StandardScaler(), {text})"

    wrapper = "Dragging" if method == "dragging" else "DensityRatio"
    wrapper += "Classifier" if comparison.classes else "Regressor"
    options = f"ratio={comparison.ratio!r}"
    if method == "dragging":
        options += f", n_estimators={comparison.bags}"
        if comparison.classes:
            options += ', voting="hard"'
    return _lines(imports, data, learner, wrapper, options)


def _lines(imports: list[str], data: Data, learner: str, wrapper: str, options: str) -> str:
    source = data.source
    kept = list(data.X)
    names = f"{wrapper}, read_data" if source else wrapper
    lines = [
        *imports,
        f"from dragsim.learn import {names}",
        f"X, y, U = {source or 'assessment.data'}",
        *([f"X, U = X[{kept}], U[{kept}]"] if source and data.left_out else []),
        f"learner = {learner}",
        f"model = {wrapper}(learner, {options})",
        "model.fit(X, y, X_unlabeled=U)",
    ]
    return "\n".join(lines)
