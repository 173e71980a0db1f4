"""The lines of Python that get the gain which an assessment found."""

from sklearn.preprocessing import StandardScaler

from dragsim.learn.dragging.four_methods import tuned
from dragsim.learn.dragging.learners import LOGISTIC_HAS_ALPHA, is_built_in
from dragsim.learn.inference.held_out import TUNING_STREAM, Problem
from dragsim.learn.models.isolation import isolated
from dragsim.runtime.seeds import stream

_PIPELINE_IMPORTS = (
    "from sklearn.pipeline import make_pipeline",
    "from sklearn.preprocessing import StandardScaler",
)


def for_coefficients(source: str | None, *, classes: bool) -> str:
    """Return code that fits the working model with calibrated weights."""
    if classes:
        unpenalised = "alpha=1e-9" if LOGISTIC_HAS_ALPHA else "C=1e9"
        model = f'LogisticRegression({unpenalised}, solver="newton-cholesky")'
        learner = f"make_pipeline(StandardScaler(), {model})"
        imports = ["from sklearn.linear_model import LogisticRegression", *_PIPELINE_IMPORTS]
        remark = "then see model.estimator_[-1].coef_, per standard deviation"
    else:
        learner = "None"
        imports = []
        remark = "then see model.coef_"
    wrapper = "DensityRatioClassifier" if classes else "DensityRatioRegressor"
    code = _lines(imports, source, learner, wrapper, "ratio='calibrated'")
    return f"{code}  # {remark}"


def for_prediction(source: str | None, problem: Problem, method: str) -> str:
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
    return _lines(imports, source, learner, wrapper, options)


def _lines(imports: list[str], source: str | None, learner: str, wrapper: str, options: str) -> str:
    names = f"{wrapper}, read_data" if source else wrapper
    lines = [
        *imports,
        f"from dragsim.learn import {names}",
        f"X, y, U = {source or 'assessment.data'}",
        f"learner = {learner}",
        f"model = {wrapper}(learner, {options})",
        "model.fit(X, y, X_unlabeled=U)",
    ]
    return "\n".join(lines)
