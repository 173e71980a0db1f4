import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from dragsim import DragsimWarning
from dragsim.estimators.dragging.bags import draw_bag
from dragsim.learn import BlendingRegressor, DraggingClassifier, DraggingRegressor


class Given:
    """A user's own ratio, which is no scikit-learn estimator."""

    def __init__(self, weights):
        self.given = weights

    def fit(self, X, y=None, X_unlabeled=None):
        self.weights_ = self.given


def given(weights, **options):
    X = np.arange(len(weights))[:, None]
    model = DraggingRegressor(DummyRegressor(), ratio=Given(weights), random_state=0, **options)
    return model.fit(X, X[:, 0], X_unlabeled=X)


def test_rows_are_drawn_as_in_eq_12():
    model = given([-1, 1, 3], n_estimators=20, max_samples=2000)
    np.testing.assert_allclose(model.weights_ / 3, [0, 0.25, 0.75])
    counts = np.bincount(np.concatenate(model.estimators_samples_))
    assert counts[0] == 0
    assert stats.binomtest(counts[1], 40_000, 0.25).pvalue > 0.01
    means = [rows.mean() for rows in model.estimators_samples_]
    np.testing.assert_allclose(model.predict_members([[0]])[0], means)


def test_it_agrees_with_scikit_learns_weighted_bagging(data):
    weights, count = np.exp(data.X[:, 1]), 600
    ours = DraggingRegressor(
        LinearRegression(), ratio=Given(weights), n_estimators=count, random_state=0
    )
    ours.fit(data.X, data.y, X_unlabeled=data.U)
    theirs = BaggingRegressor(LinearRegression(), count, max_samples=80, random_state=0)
    theirs.fit(data.X, data.y, sample_weight=weights)
    counts = [
        np.bincount(np.concatenate(m.estimators_samples_), minlength=80) for m in (ours, theirs)
    ]
    assert stats.chi2_contingency(counts).pvalue > 0.01
    error = ours.predict_spread(data.U) * math.sqrt(2 / count)
    assert (np.abs(ours.predict(data.U) - theirs.predict(data.U)) < 4 * error).all()


def test_a_bag_is_a_permutation_with_the_lectures_probability():
    permutations = sum(len(set(draw_bag(np.ones(4), 4, seed))) == 4 for seed in range(5000))
    assert stats.binomtest(permutations, 5000, math.factorial(4) / 4**4).pvalue > 0.01


def test_uniform_weights_of_any_scale_give_plain_bagging():
    X = np.arange(10)[:, None]
    plain = DraggingRegressor(DummyRegressor(), random_state=0).fit(X, X[:, 0])
    assert np.shape(plain.estimators_samples_) == (100, 10)
    np.testing.assert_array_equal(given([0.1] * 10).estimators_samples_, plain.estimators_samples_)


@pytest.mark.parametrize(("max_samples", "rows"), [(3, 3), (0.5, 5), (2.0, 20), (0.01, 1)])
def test_any_bag_size(max_samples, rows):
    assert len(given([1] * 10, max_samples=max_samples).estimators_samples_[0]) == rows


def test_degenerate_weights():
    with pytest.raises(ValueError, match="weight of zero"):
        given([0, 0, -1])
    with pytest.raises(ValueError, match="NaN"):
        given([1, np.nan])
    with pytest.warns(DragsimWarning, match="a few rows carry nearly all the weight"):
        assert given([1000] + [1] * 9).effective_sample_size_ < 1.1


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_one_class_bags_predict_their_class(voting):
    X, y = np.arange(10.0)[:, None], [-1] * 9 + [1]
    model = DraggingClassifier(SVC(), n_estimators=50, voting=voting, random_state=0)
    probabilities = model.fit(X, y, X_unlabeled=X + 0.2).predict_proba(X)
    assert any(9 not in rows for rows in model.estimators_samples_)
    assert model.classes_.tolist() == [-1, 1]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_multiclass_votes_and_probabilities(data):
    y = np.array(list("abc"))[np.digitize(data.y, [0.5, 4])]
    options = {"n_estimators": 15, "max_samples": 12, "random_state": 0}
    hard = DraggingClassifier(LogisticRegression(), voting="hard", **options).fit(data.X, y)
    votes = pd.DataFrame(hard.predict_members(data.U))
    np.testing.assert_array_equal(hard.predict(data.U), votes.mode(axis=1)[0])
    soft = DraggingClassifier(LogisticRegression(), **options).fit(data.X, y)
    assert any(len(member.classes_) < 3 for member in soft.estimators_)
    frames = [pd.DataFrame(m.predict_proba(data.U), columns=m.classes_) for m in soft.estimators_]
    expected = pd.concat(frames).fillna(0).groupby(level=0).mean()[list("abc")]
    np.testing.assert_allclose(soft.predict_proba(data.U), expected)


def test_out_of_bag_and_spread(data):
    model = DraggingRegressor(n_estimators=40, oob_score=True, random_state=0)
    members = model.fit(data.X, data.y, X_unlabeled=data.U).predict_members(data.X)
    np.testing.assert_allclose(model.predict_spread(data.X), members.std(axis=1), atol=1e-12)
    unseen = np.array([~np.isin(range(80), rows) for rows in model.estimators_samples_]).T
    expected = members.mean(axis=1, where=unseen)
    np.testing.assert_allclose(model.oob_prediction_, expected)
    assert model.oob_score_ == pytest.approx(1 - np.mean((expected - data.y) ** 2) / data.y.var())
    with pytest.warns(DragsimWarning, match="in every bag"):
        few = DraggingClassifier(n_estimators=2, oob_score=True, random_state=0).fit(
            data.X, data.labels
        )
    assert 0.5 < few.oob_score_ < 1


def test_results_do_not_depend_on_n_jobs(data):
    one, two = (
        DraggingRegressor(n_estimators=7, n_jobs=jobs, random_state=0).fit(data.X, data.y, data.U)
        for jobs in (None, 2)
    )
    np.testing.assert_array_equal(
        one.predict(data.U), pickle.loads(pickle.dumps(two)).predict(data.U)
    )


def test_members_see_the_users_columns_and_labels(data):
    def frame(A):
        return pd.DataFrame(
            {
                "size": np.where(A[:, 2] > 1, np.nan, A[:, 0]),
                "kind": np.where(A[:, 1] > 0, "u", "v"),
            }
        )

    encode = make_column_transformer((SimpleImputer(), ["size"]), (OneHotEncoder(), ["kind"]))
    member = make_pipeline(encode, LogisticRegression(class_weight={"high": 1000, "low": 1}))
    model = DraggingClassifier(member, n_estimators=3, random_state=0)
    model.fit(
        frame(data.X).set_axis(range(80, 0, -1)), pd.Series(data.labels), X_unlabeled=frame(data.U)
    )
    assert (
        np.mean(model.predict(frame(data.X)) == "high") > 0.9 > np.mean(data.labels == "high") + 0.4
    )


def test_a_tree_on_a_large_bag_is_the_tree_of_its_resampled_rows(data):
    model = DraggingRegressor(DecisionTreeRegressor(max_depth=3), n_estimators=4, random_state=0)
    y = data.U[:, 0] * data.U[:, 1]
    model.fit(data.U, y)
    for member, rows in zip(model.estimators_, model.estimators_samples_, strict=True):
        twin = clone(member).fit(data.U[rows], y[rows])
        np.testing.assert_allclose(member.predict(data.U[rows]), twin.predict(data.U[rows]))


def test_sparse_rows_stay_sparse(data):
    X, U = sparse.csr_array(data.X), sparse.csr_array(data.U)
    model = DraggingRegressor(KNeighborsRegressor(), n_estimators=3, random_state=0)
    np.testing.assert_allclose(
        model.fit(X, data.y, U).predict(U), model.fit(data.X, data.y, data.U).predict(data.U)
    )


@pytest.mark.parametrize("wrap", [lambda search: search, make_pipeline])
def test_a_search_never_validates_on_copies_of_its_training_rows(data, wrap):
    """On pure noise, one neighbour gets an R² above 0 only by finding copies."""
    noise = np.random.default_rng(1).normal(size=80)
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 20]})
    model = DraggingRegressor(wrap(search), n_estimators=5, random_state=0).fit(data.X, noise)
    for member, rows in zip(model.estimators_, model.estimators_samples_, strict=True):
        fitted = member[-1] if wrap is make_pipeline else member
        assert fitted.cv_results_["mean_test_score"][0] < 0
        assert not any(np.intersect1d(rows[train], rows[test]).size for train, test in fitted.cv)


def test_neither_does_a_blend(data):
    noise = np.random.default_rng(1).normal(size=80)
    inner = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1]}, cv=2)
    blend = BlendingRegressor([("memory", inner)], validation=0.4, blend="select")
    for member in (
        DraggingRegressor(blend, n_estimators=4, random_state=0).fit(data.X, noise).estimators_
    ):
        assert member.validation_errors_[0] > noise.var()


def test_a_classifiers_out_of_bag_score_is_its_accuracy(data):
    model = DraggingClassifier(n_estimators=30, oob_score=True, random_state=0)
    predicted = model.fit(data.X, data.labels).classes_[model.oob_prediction_.argmax(axis=1)]
    assert model.oob_score_ == np.mean(predicted == data.labels) > 0.7


def test_each_member_gets_a_seed_of_its_own(data):
    model = DraggingRegressor(n_estimators=5, random_state=0).fit(data.X, data.y)
    assert len({member.random_state for member in model.estimators_}) == 5
