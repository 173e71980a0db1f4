import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from dragsim import DragsimWarning
from dragsim.learn import (
    BlendingClassifier,
    BlendingRegressor,
    DecisionStump,
    DraggingRegressor,
    KuLSIF,
)

REGRESSORS = [("line", LinearRegression()), ("near", KNeighborsRegressor()), ("lasso", Lasso(0.5))]
CLASSIFIERS = [
    ("logit", LogisticRegression()),
    ("tree", DecisionTreeClassifier(max_depth=2, random_state=0)),
    ("bayes", GaussianNB()),
]
HALVES = [(np.arange(40), np.arange(40, 80))]


def test_the_lectures_three_stumps():
    stumps = [
        ("g1", DecisionStump().fit([[0], [2]], [1, -1])),
        ("g2", DecisionStump().fit([[-2], [0]], [-1, 1])),
        ("g3", DecisionStump().fit([[0]], [-1])),
    ]
    x = np.linspace(-3.05, 3.05, 30)[:, None]
    expected = 2 * (np.abs(x[:, 0]) <= 1) - 1
    vote = BlendingClassifier(stumps, blend="uniform", validation="prefit").fit(x, expected)
    np.testing.assert_array_equal(vote.predict(x), expected)
    assert vote.predict_members([[0]]).tolist() == [[1, 1, -1]]


def test_a_uniform_blend_of_linear_models_is_linear(data):
    members = [(str(alpha), Ridge(alpha, fit_intercept=False)) for alpha in (1, 30, 900)]
    blend = BlendingRegressor(members, blend="uniform").fit(data.X, data.y)
    mean = np.mean([member.coef_ for member in blend.estimators_], axis=0)
    np.testing.assert_allclose(blend.predict(data.U), data.U @ mean)


@pytest.mark.parametrize("edges", [[1], [0, 1.5]])
def test_it_equals_scikit_learn_where_the_definitions_coincide(data, edges):
    labels, cv = np.array(list("abc"))[np.digitize(data.y, edges)], KFold(4)
    mixed, final = [*CLASSIFIERS, ("svm", LinearSVC())], LogisticRegression()
    for ours, theirs, y, method in [
        (
            BlendingRegressor(REGRESSORS, blend="uniform"),
            ensemble.VotingRegressor(REGRESSORS),
            data.y,
            "predict",
        ),
        (
            BlendingRegressor(REGRESSORS, blend=Ridge(), validation=cv),
            ensemble.StackingRegressor(REGRESSORS, Ridge(), cv=cv),
            data.y,
            "predict",
        ),
        (
            BlendingClassifier(mixed, blend="uniform"),
            ensemble.VotingClassifier(mixed),
            labels,
            "predict",
        ),
        (
            BlendingClassifier(CLASSIFIERS, blend="uniform", voting="soft"),
            ensemble.VotingClassifier(CLASSIFIERS, voting="soft"),
            labels,
            "predict_proba",
        ),
        (
            BlendingClassifier(mixed, blend=final, validation=4),
            ensemble.StackingClassifier(mixed, final, cv=4),
            labels,
            "predict_proba",
        ),
    ]:
        found, expected = (getattr(m.fit(data.X, y), method)(data.U) for m in (ours, theirs))
        assert found.ravel().tolist() == pytest.approx(expected.ravel().tolist())


@pytest.mark.parametrize("positive", [True, False])
def test_linear_weights_are_least_squares_on_held_out_predictions(data, positive):
    blend = BlendingRegressor(REGRESSORS, positive=positive, validation=KFold(4)).fit(
        data.X, data.y
    )
    held = np.column_stack([cross_val_predict(m, data.X, data.y, cv=4) for _, m in REGRESSORS])
    expected = lsq_linear(held, data.y, (0 if positive else -np.inf, np.inf), method="bvls").x
    assert (expected.min() < 0) != positive
    np.testing.assert_allclose(blend.weights_, expected, atol=1e-9)
    refitted = np.column_stack(
        [clone(m).fit(data.X, data.y).predict(data.U) for _, m in REGRESSORS]
    )
    np.testing.assert_allclose(blend.predict(data.U), refitted @ expected)


def test_selection_and_refit(data):
    trained = [clone(member).fit(data.X[:40], data.y[:40]) for _, member in REGRESSORS]
    errors = [np.mean((member.predict(data.X[40:]) - data.y[40:]) ** 2) for member in trained]
    blend = BlendingRegressor(REGRESSORS, blend="select", validation=HALVES, refit=False)
    np.testing.assert_allclose(blend.fit(data.X, data.y).validation_errors_, errors)
    np.testing.assert_allclose(blend.predict(data.U), trained[np.argmin(errors)].predict(data.U))


def test_a_member_that_memorises_gets_little_weight():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 5))
    members = [("line", LinearRegression()), ("memory", KNeighborsRegressor(1))]
    blend = BlendingRegressor(members, random_state=0).fit(X, X[:, 0] + rng.normal(size=600))
    assert blend.weights_[1] < 0.15 < 0.8 < blend.weights_[0]


def test_a_negative_weight_reverses_a_classifier(data):
    wrong = LogisticRegression().fit(data.X, data.X[:, 0] < 0)
    blend = BlendingClassifier([("wrong", FrozenEstimator(wrong))], positive=False)
    assert blend.fit(data.X, data.X[:, 0] > 0).score(data.U, data.U[:, 0] > 0) > 0.9
    with pytest.warns(DragsimWarning, match="every weight is 0"):
        blend.set_params(positive=True).fit(data.X, data.X[:, 0] > 0)


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("side", [lambda X: X[:, 0] > 0, lambda X: np.abs(X[:, 0]) > 0.67])
def test_conditional_beats_linear_when_each_member_knows_half_the_space(classes, side):
    X = np.random.default_rng(0).normal(size=(1400, 2))
    kind, learner = (
        (BlendingClassifier, LogisticRegression) if classes else (BlendingRegressor, Ridge)
    )
    y = np.where(side(X), X[:, 1], -X[:, 1])
    y = y > 0 if classes else y
    members = [
        (str(s), FrozenEstimator(learner().fit(X[side(X) == s], y[side(X) == s]))) for s in (1, 0)
    ]

    def score(**options):
        return kind(members, **options).fit(X[:400], y[:400]).score(X[400:], y[400:])

    assert score(blend="conditional") > 0.88 > 0.6 > score(blend="linear")
    assert score(blend="conditional", gates=lambda X: np.c_[side(X), ~side(X)]) > 0.98


@pytest.mark.parametrize("positive", [True, False])
def test_identical_members_share_their_weight(data, positive):
    options = {"positive": positive, "validation": HALVES}
    one = BlendingRegressor([("a", Ridge())], **options).fit(data.X, data.y)
    two = BlendingRegressor([("a", Ridge()), ("b", Ridge())], **options).fit(data.X, data.y)
    np.testing.assert_allclose(two.weights_, [one.weights_[0] / 2] * 2)


def test_unlabelled_rows_reach_the_members_that_take_them(data):
    X, U = (pd.DataFrame(5 * A + 50, columns=list("abc")) for A in (data.X, data.U))
    dragging = DraggingRegressor(n_estimators=2)
    members = [
        ("plain", make_pipeline(make_column_transformer(("passthrough", ["b"])), Ridge())),
        ("bare", dragging),
        ("piped", make_pipeline(StandardScaler(), dragging)),
        ("searched", GridSearchCV(dragging, {"n_estimators": [2]}, cv=2)),
    ]
    blend = BlendingRegressor(members, random_state=0).fit(X, data.y, X_unlabeled=U)
    _, bare, piped, searched = blend.estimators_
    for member in (bare, piped[-1], searched.best_estimator_):
        np.testing.assert_allclose(member.weights_, KuLSIF().fit(X, X_unlabeled=U).weights_)
    np.testing.assert_array_equal(clone(blend).fit(X, data.y, U).predict(U), blend.predict(U))


def test_members_can_be_searched_and_groups_reach_the_splitter(data):
    blend = BlendingRegressor(REGRESSORS, validation=GroupKFold(2))
    changed = clone(blend).set_params(near__n_neighbors=2, lasso=Ridge(7))
    changed.fit(data.X, data.y, groups=np.arange(80) % 4)
    assert (changed.estimators_[1].n_neighbors, changed.estimators_[2].alpha) == (2, 7)
    assert blend.get_params()["near__n_neighbors"] == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": []}, "not empty"),
        ({"estimators": [("a", Ridge()), ("a", Ridge())]}, "duplicate name 'a'"),
        ({"estimators": [Ridge()]}, "pairs"),
        ({"estimators": [("greedy", KNeighborsRegressor(500))]}, "member 'greedy' failed"),
        ({"validation": "prefit"}, "member 'line' failed.*not fitted"),
        ({"validation": 0.001}, "validation part empty"),
        ({"validation": 1.0}, "between 0 and 1"),
        ({"validation": 3, "refit": False}, "makes several"),
        ({"blend": "best"}, "select, uniform, linear, conditional"),
        ({"blend": "conditional", "gates": lambda X: X}, "not negative"),
        ({"blend": "conditional", "gates": lambda X: X[:, 0]}, "rows × members"),
        ({"gates": np.abs}, 'needs blend="conditional"'),
        ({"blend": "select", "positive": False}, "no effect"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        BlendingRegressor(**{"estimators": REGRESSORS, **options}).fit(data.X, data.y)


def test_a_class_that_is_never_held_out(data):
    data.labels[0] = "rare"
    blend = BlendingClassifier([*CLASSIFIERS[:2], ("prior", DummyClassifier())], random_state=0)
    assert blend.fit(data.X, data.labels).predict_proba(data.U).shape == (500, 3)
    with pytest.raises(ValueError, match="no row of class 'rare'"):
        blend.set_params(blend=LogisticRegression()).fit(data.X, data.labels)


def test_a_fitted_member_with_other_labels_is_named(data):
    members = [(str(y[0]), GaussianNB().fit(data.X, y)) for y in (data.y > 1, data.labels)]
    with pytest.raises(ValueError, match="member 'low' was fitted on the labels"):
        BlendingClassifier(members, validation="prefit").fit(data.X, data.y > 1)
