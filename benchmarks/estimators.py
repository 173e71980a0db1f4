"""Speed and memory of the ratios, dragging and blending."""

import numpy as np
from densratio import densratio
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from timing import best_times, peak_memory, report, size

from dragsim import learn

FIT = """
import numpy as np
from dragsim.learn import {ratio}
rng = np.random.default_rng(0)
X, U = rng.normal(size=({n}, 10)), rng.normal(size=({N}, 10))
assert {ratio}().fit(X, X[:, 0] ** 2, X_unlabeled=U).weights_.std() > 0
"""


def draw(rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, 10))
    return X, X[:, 0] + X[:, 1] ** 2 + np.random.default_rng(seed + 1).normal(size=rows)


def ratios():
    (X, y), U = draw(size(1000, 30)), draw(size(1_000_000, 100), 5)[0]
    ours, theirs = best_times(
        lambda: learn.KuLSIF().fit(X, X_unlabeled=U[:10_000]),
        lambda: densratio(U[:10_000], X, verbose=False),
        repeats=3,
    )
    report("KuLSIF, speed over densratio", theirs / ours, at_least=5, detail=f"{ours:.2f} s")
    for name in ("KuLSIF", "CalibratedRatio"):
        ratio = getattr(learn, name)()
        jobs = [lambda r=ratio, N=N: r.fit(X, y, X_unlabeled=U[:N]) for N in (100_000, 1_000_000)]
        small, large = best_times(*jobs, repeats=1)
        report(f"{name}, time at N = 1e6 over 1e5", large / small, detail=f"{large:.1f} s")
        for n, N, limit in [(1000, 10**6, 1000), (50_000, 10**5, 2000)]:
            peak = peak_memory("-c", FIT.format(ratio=name, n=n, N=N))
            report(f"{name}, MB at n = {n}, N = {N}", peak, at_most=limit)


class RowsOnly(SVC):
    """With no sample_weight, scikit-learn too has to pass resampled rows."""

    def fit(self, X, y):
        return super().fit(X, y)


def race(name, ours, theirs, X, y):
    jobs = [lambda model=model: model.fit(X, y).predict(X) for model in (ours, theirs)]
    mine, other = best_times(*jobs, repeats=5)
    report(f"{name}, time over scikit-learn", mine / other, at_most=1.1, detail=f"{mine:.2f} s")


def ensembles():
    for n in size([100, 2000], [100]):
        X, y = draw(n)
        options = {"n_estimators": size(25, 2), "random_state": 0}
        for member in (
            DecisionTreeRegressor(),
            DecisionTreeRegressor(min_samples_leaf=5),
            Ridge(),
            KNeighborsRegressor(),
        ):
            pair = (
                kind(member, **options)
                for kind in (learn.DraggingRegressor, ensemble.BaggingRegressor)
            )
            race(f"dragging {member}, n = {n}", *pair, X, y)
        for member in (DecisionTreeClassifier(), LogisticRegression(), SVC(), RowsOnly()):
            pair = (
                kind(member, **options)
                for kind in (learn.DraggingClassifier, ensemble.BaggingClassifier)
            )
            race(f"dragging {member}, n = {n}", *pair, X, y > 1)
    X, y = draw(size(5000, 100))
    members = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
    race(
        "uniform blend",
        learn.BlendingRegressor(members, blend="uniform"),
        ensemble.VotingRegressor(members),
        X,
        y,
    )
    race(
        "stacking",
        learn.BlendingRegressor(members, blend=Ridge(), validation=5),
        ensemble.StackingRegressor(members, Ridge()),
        X,
        y,
    )
    members = [("logit", LogisticRegression()), ("tree", DecisionTreeClassifier(random_state=0))]
    race(
        "uniform vote",
        learn.BlendingClassifier(members, blend="uniform"),
        ensemble.VotingClassifier(members),
        X,
        y > 1,
    )
    race(
        "stacked classes",
        learn.BlendingClassifier(members, blend=LogisticRegression(), validation=5),
        ensemble.StackingClassifier(members),
        X,
        y > 1,
    )


if __name__ == "__main__":
    ensembles()
    ratios()
