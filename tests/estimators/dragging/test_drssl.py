import numpy as np
import pytest
import sklearn
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from dragsim.learn import DensityRatioClassifier, DensityRatioRegressor, DraggingRegressor, KuLSIF


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "learner",
    [
        None,
        make_pipeline(StandardScaler(), LinearRegression()),
        GridSearchCV(LinearRegression(), {"fit_intercept": [True]}),
        TransformedTargetRegressor(LinearRegression(), transformer=StandardScaler()),
    ],
)
def test_the_weighted_score_vanishes_as_in_eq_6(data, learner, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        model = DensityRatioRegressor(learner).fit(data.X, data.y, X_unlabeled=data.U)
    np.testing.assert_array_equal(model.weights_, KuLSIF().fit(data.X, X_unlabeled=data.U).weights_)
    score = data.X.T @ (model.weights_ * (data.y - model.predict(data.X)))
    np.testing.assert_allclose(score, 0, atol=1e-10)


def test_without_unlabelled_rows_it_is_the_plain_learner(data):
    ours, plain = (
        m.fit(data.X, data.labels) for m in (DensityRatioClassifier(), LogisticRegression())
    )
    np.testing.assert_array_equal(ours.predict_proba(data.U), plain.predict_proba(data.U))


@pytest.mark.parametrize(
    "wrap", [lambda m: m, make_pipeline, lambda m: GridSearchCV(m, {"n_neighbors": [3]})]
)
def test_weights_never_vanish_silently(data, wrap):
    with pytest.raises(TypeError, match="DraggingRegressor"):
        DensityRatioRegressor(wrap(KNeighborsRegressor())).fit(data.X, data.y, X_unlabeled=data.U)


def test_a_pipeline_is_refused_unless_it_transforms_the_unlabelled_rows(data):
    X, U = 3 * data.X + 20, 3 * data.U + 20
    pipeline = make_pipeline(StandardScaler(), DensityRatioRegressor())
    with pytest.raises(ValueError, match="transform_input"):
        pipeline.fit(X, data.y, densityratioregressor__X_unlabeled=U)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline.set_params(transform_input=["X_unlabeled"]).fit(X, data.y, X_unlabeled=U)
    np.testing.assert_allclose(pipeline[-1].weights_, KuLSIF().fit(X, X_unlabeled=U).weights_)


@pytest.mark.parametrize("model", [DensityRatioRegressor(), DraggingRegressor(n_estimators=3)])
def test_model_selection_passes_the_unlabelled_rows_on(data, model):
    folds = cross_validate(
        model, data.X, data.y, params={"X_unlabeled": data.U}, return_estimator=True
    )
    expected = KuLSIF().fit(data.X[16:], X_unlabeled=data.U).weights_
    np.testing.assert_allclose(folds["estimator"][0].weights_, expected)
    search = GridSearchCV(
        model, {"ratio": ["kulsif", "loglinear", "calibrated"]}, error_score="raise"
    )
    assert search.fit(data.X, data.y, X_unlabeled=data.U).best_estimator_.weights_.std() > 0


def test_missing_targets_are_named(data):
    data.y[4] = np.nan
    with pytest.raises(ValueError, match=r"first at position 4.*X_unlabeled"):
        DensityRatioRegressor().fit(data.X, data.y)


def test_a_learner_of_the_wrong_kind_is_refused(data):
    with pytest.raises(TypeError, match="is a regressor"):
        DensityRatioClassifier(LinearRegression()).fit(data.X, data.y > 1)
    with pytest.raises(TypeError, match="frozen"):
        DraggingRegressor(FrozenEstimator(LinearRegression().fit(data.X, data.y))).fit(
            data.X, data.y
        )


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(), RobustScaler()])
@pytest.mark.parametrize("kind", [DensityRatioRegressor, DraggingRegressor])
def test_rows_that_missed_the_scaler_are_told_from_a_real_shift(scaler, kind):
    rows = np.random.default_rng(0).normal(size=(700, 2))
    X, y, U = rows[:100] + 1, rows[:100, 0], rows[100:] + 1
    far = 4 * isinstance(scaler, RobustScaler)  # it leaves no mark, so only the range can tell
    with pytest.raises(ValueError, match=r'transform_input.*assume="shift"'):
        kind().fit(scaler.fit_transform(X), y, X_unlabeled=U + far)
    kind().fit(scaler.transform(X), y, X_unlabeled=scaler.transform(U))
    kind().fit(X, y, X_unlabeled=U + 1)
    kind(assume="shift").fit(scaler.transform(X), y, X_unlabeled=scaler.transform(U + 1))
    KuLSIF().fit(scaler.transform(X), X_unlabeled=scaler.transform(U + 1))
