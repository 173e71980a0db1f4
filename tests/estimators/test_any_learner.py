"""What fits alone fits in bags and blends, or is refused with the reason."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.utils import all_estimators

from dragsim import DragsimWarning, learn

# These fail on some parts of the table that they fit whole.
REASONS = {
    ("NuSVC", "DraggingClassifier"): "failed on a bag.*nu is infeasible",
    ("RadiusNeighborsClassifier", "DraggingClassifier"): "No neighbors found",
    ("RadiusNeighborsClassifier", "BlendingClassifier"): "member 'a' failed: No neighbors found",
    ("RadiusNeighborsRegressor", "BlendingRegressor"): "member 'a' failed: its predictions are NaN",
}


def built(kind):
    """Return an estimator with its defaults, and a linear model for whatever it must wrap."""
    inner = LogisticRegression() if "Classifier" in kind.__name__ else Ridge()
    for arguments in ((), (inner,), ([("a", inner)],)):
        try:
            yield kind(*arguments)
        except TypeError:
            continue


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind",
    [kind for _, kind in all_estimators(["classifier", "regressor"])],
    ids=lambda k: k.__name__,
)
def test_every_estimator_of_scikit_learn(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(60, 3)) + rng.random((60, 3)) / 10
    for learner in built(kind):
        try:
            y = X[:, 0] > 2 if is_classifier(learner) else X[:, 0] + rng.random(60)
            sklearn.clone(learner).fit(X, y).predict(X)
        except Exception:
            continue
        break
    else:
        pytest.skip("it does not fit this table alone")
    drag = learn.DraggingClassifier if is_classifier(learner) else learn.DraggingRegressor
    blend = learn.BlendingClassifier if is_classifier(learner) else learn.BlendingRegressor
    for model in (
        drag(learner, n_estimators=2, random_state=0),
        blend([("a", learner)], random_state=0),
    ):
        if reason := REASONS.get((kind.__name__, type(model).__name__)):
            with pytest.raises(ValueError, match=reason):
                model.fit(X, y, X_unlabeled=X + 0.01).predict(X)
        else:
            assert model.fit(X, y, X_unlabeled=X + 0.01).predict(X).shape == (60,)


@pytest.mark.parametrize(
    "learner", [SVC(kernel="precomputed"), make_pipeline(SVC(kernel="precomputed"))]
)
def test_pairwise_input_is_refused(data, learner):
    gram = data.X @ data.X.T
    for model in (learn.DraggingClassifier(learner), learn.BlendingClassifier([("a", learner)])):
        with pytest.raises(ValueError, match="precomputed"):
            model.fit(gram, data.labels)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "learner",
    [
        ensemble.StackingClassifier([("a", LogisticRegression())]),
        CalibratedClassifierCV(LogisticRegression()),
        make_pipeline(TargetEncoder(), LogisticRegression()),
    ],
)
def test_a_learner_with_folds_and_a_rare_class(data, learner):
    model = learn.DraggingClassifier(learner, n_estimators=20, random_state=0)
    shares = model.fit(data.X.round(), np.arange(80) < 6).predict_proba(data.U.round())[:, 1]
    assert 0.02 < shares.mean() < 0.25


def test_a_learner_that_takes_no_splits_gets_distinct_rows_and_a_warning(data):
    model = learn.DraggingRegressor(RidgeCV(store_cv_results=True), n_estimators=3, random_state=0)
    with pytest.warns(DragsimWarning, match="3 of 3 fits"):
        model.fit(data.X, data.y)
    for member, rows in zip(model.estimators_, model.estimators_samples_, strict=True):
        assert len(member.cv_results_) == len(set(rows))


def flattened(images):
    return images.reshape(len(images), -1)


TEXTS = ["good fine film", "bad dull film", "fine acting", "dull plot"] * 10


@pytest.mark.parametrize(
    ("X", "step"),
    [
        (TEXTS, TfidfVectorizer()),
        (pd.Series(TEXTS, index=range(40, 0, -1)), TfidfVectorizer()),
        (np.tile([0.0, 1.0], 20)[:, None, None] * np.ones((2, 2)), FunctionTransformer(flattened)),
    ],
)
def test_inputs_that_are_not_tables(X, step):
    learner = make_pipeline(step, LogisticRegression(C=100))
    y = [1, 0] * 20
    dragging = learn.DraggingClassifier(learner, n_estimators=3, random_state=0)
    for model in (dragging, learn.BlendingClassifier([("a", learner)], random_state=0)):
        assert model.fit(X, y).predict(X).tolist() == y
    with pytest.raises(ValueError, match="X must be a table"):
        dragging.fit(X, y, X_unlabeled=X)


class Witness(DummyRegressor):
    def fit(self, X, y):
        self.seen_ = type(X)
        return super().fit(np.zeros((len(y), 1)), y)

    def predict(self, X):
        assert type(X) is self.seen_
        return np.zeros(len(X))


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_members_get_the_users_own_kind_of_frame(data, frame):
    X, U = (frame(dict(zip("abc", rows.T, strict=True))) for rows in (data.X, data.U))
    dragging = learn.DraggingRegressor(Witness(), n_estimators=2)
    model = learn.BlendingRegressor([("a", dragging)], blend="select").fit(X, data.y, U)
    assert model.predict(U).shape == (500,)
    assert model.estimators_[0].estimators_[0].seen_ is type(X)
    expected = learn.KuLSIF().fit(data.X, X_unlabeled=data.U).weights_
    np.testing.assert_allclose(model.estimators_[0].weights_, expected)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda line: ensemble.VotingRegressor([("a", line)]),
        lambda line: ensemble.VotingRegressor([("a", make_pipeline(StandardScaler(), line))]),
        lambda line: RFECV(line, min_features_to_select=3),
    ],
)
def test_weights_reach_the_learner_inside_a_wrapper(data, wrap, routing):
    expected = learn.DensityRatioRegressor().fit(data.X, data.y, data.U).predict(data.U)
    with sklearn.config_context(enable_metadata_routing=routing):
        model = learn.DensityRatioRegressor(wrap(LinearRegression())).fit(data.X, data.y, data.U)
    np.testing.assert_allclose(model.predict(data.U), expected)


def test_one_against_the_rest_and_stacking_get_the_weights_too(data):
    def fitted(learner):
        return learn.DensityRatioClassifier(learner).fit(data.X, data.labels, data.U).estimator_

    expected = fitted(LogisticRegression()).coef_
    np.testing.assert_allclose(
        fitted(OneVsRestClassifier(LogisticRegression())).estimators_[0].coef_, expected
    )
    stack = ensemble.StackingClassifier([("a", LogisticRegression())])
    np.testing.assert_allclose(fitted(stack).estimators_[0].coef_, expected)
    with pytest.raises(TypeError, match="takes no sample_weight"):
        learn.DensityRatioRegressor(ensemble.VotingRegressor([("a", KNeighborsRegressor())])).fit(
            data.X, data.y, data.U
        )


@pytest.mark.parametrize("kind", [learn.DensityRatioRegressor, learn.DraggingRegressor])
def test_sample_weight_multiplies_the_ratio(data, kind):
    given = np.arange(80) % 3
    product = given * learn.KuLSIF().fit(data.X, X_unlabeled=data.U).weights_
    model = kind(LinearRegression()).fit(
        data.X, np.where(given, data.y, 1e6), data.U, sample_weight=given
    )
    np.testing.assert_allclose(model.weights_, product / product.mean())
    assert np.abs(model.predict(data.U)).max() < 100


@pytest.mark.parametrize("kind", [learn.DensityRatioRegressor, learn.DensityRatioClassifier])
def test_units_do_not_matter_to_the_default_learners(data, kind):
    y = data.y if kind is learn.DensityRatioRegressor else data.labels
    units = np.array([1e-7, 1e9, 1])
    plain = kind().fit(data.X, y, data.U)
    scaled = kind().fit(data.X * units, y, data.U * units)
    np.testing.assert_allclose(scaled.estimator_.coef_ * units, plain.coef_, rtol=1e-6)
    np.testing.assert_allclose(scaled.intercept_, plain.intercept_, rtol=1e-6)
    moved = kind().fit(data.X + 1e6, y, data.U + 1e6)
    np.testing.assert_allclose(moved.coef_, plain.coef_, atol=2e-3)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1, 1e9)])
def test_the_default_tree_splits_a_column_too_fine_for_its_precision(data, unit, origin):
    fits = [
        learn.DraggingRegressor(n_estimators=3, random_state=0).fit(X, data.X[:, 1])
        for X in (data.X, data.X * [1, unit, 1] + [0, origin, 0])
    ]
    assert fits[1].feature_importances_ == pytest.approx(fits[0].feature_importances_, abs=0.01)


def test_a_frozen_ratio_is_evaluated_on_the_rows_at_hand_or_refused(data):
    ratio = learn.KuLSIF().fit(data.X, X_unlabeled=data.U)
    model = learn.DensityRatioRegressor(ratio=FrozenEstimator(ratio))
    np.testing.assert_allclose(
        model.fit(data.X[::-1], data.y, data.U).weights_, ratio.weights_[::-1]
    )
    model.set_params(ratio=FrozenEstimator(learn.CalibratedRatio().fit(data.X, data.y, data.U)))
    with pytest.raises(ValueError, match="frozen and has no predict"):
        model.fit(data.X[::-1], data.y, data.U)


def test_a_refit_forgets_the_out_of_bag_score(data):
    model = learn.DraggingRegressor(n_estimators=30, oob_score=True, random_state=0)
    assert model.fit(data.X, data.y).oob_score_ < 1
    assert not hasattr(model.set_params(oob_score=False).fit(data.X, data.y), "oob_score_")


def test_wrappers_have_their_members_coefficients_and_importances(data):
    lines = [("a", Ridge()), ("b", Ridge(90))]
    for model in (learn.DraggingRegressor(Ridge(), n_estimators=4), learn.BlendingRegressor(lines)):
        model.fit(data.X, data.y)
        np.testing.assert_allclose(data.U @ model.coef_ + model.intercept_, model.predict(data.U))
        assert not hasattr(model, "feature_importances_")
    trees = learn.DraggingClassifier(n_estimators=9, random_state=0).fit(data.X, data.X[:, 2] > 1.5)
    assert trees.feature_importances_.argmax() == 2
    assert not hasattr(trees, "coef_")


def test_bias_variance_never_lets_a_search_validate_on_copies():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(120, 3)), rng.normal(size=120)
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 15]})
    compare = {"15": KNeighborsRegressor(15)}
    parts = learn.bias_variance(search, noise, *noise, rounds=10, compare=compare, random_state=0)
    assert parts.variance == pytest.approx(parts.others["15"].variance)


def test_a_virtual_error_is_never_negative_and_the_figure_says_what_bias_holds():
    def draw(rng):
        return np.zeros((4, 1)), rng.normal(size=4)

    for seed in range(5):
        parts = learn.bias_variance(DummyRegressor(), draw, [[0]], [0], rounds=5, random_state=seed)
        assert 0 <= parts.virtual(10**6) <= parts.virtual(1) == pytest.approx(parts.mse)
    parts.save_figure("parts.svg")
    assert "+ variance/5" in Path("parts.svg").read_text("utf-8")
