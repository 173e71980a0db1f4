"""A store never answers for another object, and the paper's numbers only for the paper's."""

import functools
import sys
import types
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import dragsim
from dragsim import DragsimWarning
from dragsim.learn import LogLinearRatio
from dragsim.runtime.storage.code import CodeDigests
from dragsim.study import Dataset, Learner, run_study

QUICK = {"labeled": 10, "trials": 1, "bags": 1, "rng": 0, "workers": 1}


class Tilt:
    def __init__(self, strength):
        self.strength = strength

    def fit(self, X, y=None, X_unlabeled=None):
        self.weights_ = np.exp(self.strength * X[:, 0])


def power(exponent):
    return lambda X: X**exponent


def tree(y):
    return FrozenEstimator(DecisionTreeRegressor(random_state=0).fit([[0], [1]], y))


@pytest.mark.parametrize(
    "make",
    [
        Tilt,
        lambda k: LogLinearRatio(basis=power(k)),
        lambda k: LogLinearRatio(basis=[lambda X: X + 1, lambda X: X + 2][k]),
        lambda k: functools.partial(np.add, k),
        lambda k: Ridge(np.where(np.arange(5000) == 2500, k, 1.0)),
        lambda k: Ridge(random_state=np.random.RandomState(k)),
        lambda k: tree([0, k + 1]),
    ],
)
def test_objects_that_print_alike_differ_by_content(make):
    digest = CodeDigests().of
    assert digest(make(0)) == digest(make(0)) != digest(make(1))


def test_a_digest_is_the_same_in_another_process(python):
    script = (
        "from dragsim.runtime.storage.content import digest; from sklearn.svm import SVR\n"
        "class A:\n def f(self): return self.kinds & {'a', 'b', 'c'}\n"
        "a = A(); a.kinds = {'x', 'y', 'z'}; print(digest([a, SVR(C=2)]))"
    )
    one, two = (python("-c", script, PYTHONHASHSEED=seed).stdout for seed in "12")
    assert one == two != ""


def test_a_store_resumes_with_an_equal_ratio_and_refuses_another():
    def run(ratio):
        return run_study("drssl1", "linear", ratio=ratio, store="store", **QUICK).to_csv()

    assert run(Tilt(0)) == run(Tilt(0))
    with pytest.raises(ValueError, match="the code of ratio is"):
        run(Tilt(2))
    Path("store/digest-store.json").unlink()  # as the first release left it
    with pytest.raises(ValueError, match="holds other results"):
        run(Tilt(2))
    with warnings.catch_warnings(action="error"):  # the wrong ratio has not locked it
        run(Tilt(0))


class Tabled(DummyRegressor):
    """Its factor lies in a file."""

    def predict(self, X):
        return float(Path("factor").read_text()) * super().predict(X)


def test_a_store_is_held_to_the_file_that_a_learner_reads():
    def run(factor):
        Path("factor").write_text(factor)
        return run_study("drssl1", Tabled(), store="store", **QUICK).to_csv()

    first = run("1")
    with pytest.raises(ValueError, match="filled from another version of factor"):
        run("2")
    assert run("1") == first


def test_a_built_in_learner_is_replayed_after_an_upgrade(monkeypatch):
    run_study("drssl1", "tree", store="store", **QUICK)
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    monkeypatch.setattr(DecisionTreeRegressor, "predict", lambda _, X, **more: X[:, 0])
    with pytest.raises(ValueError, match=r"other results for tree on drssl1.*now 99"):
        run_study("drssl1", "tree", store="store", **QUICK)


def test_a_tie_that_another_processor_breaks_otherwise_is_no_change(monkeypatch):
    stored = run_study("drssl1", "tree", store="store", **QUICK).to_csv()
    fit = DecisionTreeRegressor.fit

    def other_ties(tree, X, y, sample_weight=None, **more):
        is_weighted = sample_weight is not None and (sample_weight % 1).any()
        return fit(tree, X, y + is_weighted, sample_weight, **more)

    monkeypatch.setattr(DecisionTreeRegressor, "fit", other_ties)
    assert run_study("drssl1", "tree", **QUICK).to_csv() != stored
    assert run_study("drssl1", "tree", store="store", **QUICK).to_csv() == stored


def test_an_edit_to_a_rare_branch_of_an_imported_helper_is_refused(monkeypatch):
    helper = types.ModuleType("helper")
    helper.__file__ = str(Path("helper.py").resolve())

    class Helped(DummyRegressor):
        def predict(self, X):
            return helper.bounded(super().predict(X))

    monkeypatch.setitem(sys.modules, "helper", helper)
    helper.bounded = lambda y: np.minimum(y, 1e6)
    run_study("drssl1", Helped(), store="store", **QUICK)
    helper.bounded = lambda y: np.minimum(y, 1e7)
    with pytest.raises(ValueError, match="the code of learner Helped is"):
        run_study("drssl1", Helped(), store="store", **QUICK)


def test_a_design_is_held_to_more_than_its_first_draws(monkeypatch):
    def run(h):
        design = dragsim.Design(stats.norm(), h)
        dragsim.finite_curves(design=design, n=20, reps=2, rng=0, store="store")

    monkeypatch.setattr("dragsim.theory.finite.designs.Population.fingerprint", lambda _: "same")
    run(np.square)
    with pytest.raises(ValueError, match="the moments of design"):
        run(lambda x: np.minimum(x**2, 16))


def test_another_version_of_a_library_gets_a_warning(monkeypatch):
    run_study("drssl1", "linear", store="store", **QUICK)
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    with pytest.warns(DragsimWarning, match=r"scikit-learn [\d.]+, now 99"):
        run_study("drssl1", "linear", store="store", **QUICK)


def test_a_namesake_is_not_shown_beside_the_papers_cells():
    X = np.random.default_rng(0).normal(size=(500, 2))
    for dataset, learner, shown in [
        ("drssl1", "linear", True),
        (Dataset("drssl1", "regression", X, X[:, 0]), "linear", False),
        ("drssl1", Learner("linear", Ridge(5)), False),
    ]:
        assert ("(paper)" in str(run_study(dataset, learner, **QUICK))) == shown
