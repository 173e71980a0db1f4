"""The studies that filled tests/data/released/VERSION/, each with that release of dragsim.

    PYTHONPATH=RELEASE python tests/released/studies.py tests/data/released/VERSION NAME...

A store holds digests of this code, so a study never changes once a release has run it.
"""

import dataclasses
import enum
import functools
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import Ridge

import dragsim
from dragsim import learn
from dragsim.study import Dataset, Learner, run_study

RUN = {"rng": 0, "workers": 1}


class Centre(enum.Enum):
    LOW = -1
    HIGH = 1


@dataclasses.dataclass
class Link:
    function: object

    def __call__(self, x):
        return self.function(x)


def scaled(x, by):
    return by * x


LINKS = [lambda x: x, lambda x: x**3, functools.partial(scaled, by=2), Link(lambda x: -x), np.tanh]


def linked(rng, link, centre):
    return link(rng.normal(size=4)) + centre.value


def jittered(x, rng):
    return np.median(x) + rng.normal() / 10


def levels(store, **changes):
    """All but the last link, and both centres, had seeds that came from code."""
    options = {"grid": {"link": LINKS, "centre": list(Centre)}, "reps": 60, **RUN} | changes
    return dragsim.simulate(
        linked, [np.mean, jittered], lambda centre: centre.value, store=store, **options
    )


def samples(rng, size, law):
    return law.rvs((size, 6), random_state=rng)


def trimmed(x, cut):
    return {"estimate": stats.trim_mean(x[:, 1:], cut, axis=1), "above": (x > 0).sum(axis=1)}


def batches(store):
    return dragsim.simulate(
        samples,
        trimmed,
        lambda data: data[:, 0],
        grid={"law": [stats.t(5)]},
        tuning={"cut": [0, 0.2]},
        metrics={"above": lambda above: above},
        batch=20,
        reps=200,
        store=store,
        **RUN,
    )


def named(x):
    p_value = 1 + 2**-52 if x[0] > 1.5 else stats.norm.sf(x[0])
    return {"estimate": pd.Series({"b": x[1], "a": x[0]}), "p_value": {"b": 0.5, "a": p_value}}


def vectors(store):
    """Its p-values that were rounded above 1 were stored as failures."""
    draw = lambda rng: rng.normal(size=2)  # noqa: E731
    return dragsim.simulate(draw, named, {"a": 0, "b": 0}, reps=100, store=store, **RUN)


def partly_labeled(rng):
    x = rng.random(130)
    return x[:30], 2 * x[:30] + rng.normal(size=30) / 2, x[30:]


def weighted_mean(x, y, weights=None):
    return np.average(y, weights=weights)


def methods_for(store, bags=5):
    methods = learn.methods_for(weighted_mean, bags=bags)
    return dragsim.simulate(partly_labeled, methods, 1, reps=100, store=store, **RUN)


def exponential(rng, n):
    return rng.exponential(size=n)


def asymptotics(store):
    options = {"n": [10, 20, 40], "bootstrap": True, "reps": 200}
    return dragsim.asymptotics(exponential, np.mean, 1, store=store, **options, **RUN)


def table():
    rng = np.random.default_rng(13)
    X = rng.normal(size=(300, 3))
    return X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size=300)


def selection(store):
    sizes = {"n": 60, "unlabeled": 200, "bags": 5, "reps": 30}
    return learn.finite_selection(*table(), store=store, **sizes, **RUN)


def finite(store):
    sizes = {"b": [0, 2], "n": 20, "unlabeled": 50, "reps": 30, "bags": 3}
    design = dragsim.Design(stats.beta(2, 5), np.abs)
    return dragsim.finite_curves(design=design, store=store, **sizes, **RUN)


class Tilt:
    def __init__(self, strength):
        self.strength = strength

    def fit(self, X, y=None, X_unlabeled=None):
        self.weights_ = np.exp(self.strength * X[:, 0])


def parabola(rng, rows):
    X = rng.normal(size=(rows, 2))
    return X, X[:, 0] ** 2 + rng.normal(size=rows)


def study(store):
    sizes = {"labeled": 10, "trials": 3, "bags": 3}
    return run_study("drssl1", ["linear", "tree"], store=store, **sizes, **RUN)


def own_study(store, strength=0.5):
    dataset = Dataset("parabola", "regression", draw=parabola)
    sizes = {"labeled": 10, "trials": 3, "bags": 3}
    learner = Learner("ridge", Ridge(2.0))
    return run_study(dataset, learner, ratio=Tilt(strength), store=store, **sizes, **RUN)


def write_choice(path):
    """Write `choose`'s file, and type in the labels that it asks for."""
    X, y = table()
    rows = pd.DataFrame(X.round(3), columns=["a", "b", "c"])
    learn.choose(
        rows, pd.Series(y.round(3), name="y")[:40].reindex(rows.index), count=60, **RUN
    ).to_csv(path)
    marked = pd.read_csv(path, dtype=str)
    is_asked = marked["to_label"] == "1"
    marked.assign(y=marked["y"].mask(is_asked, y.round(3).astype(str))).to_csv(path, index=False)


def choice(path):
    return learn.infer(learn.read_data(path, "y"), **RUN)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    sys.path.insert(0, str(Path(__file__).parent))
    import studies

    for name in sys.argv[2:]:
        kept = folder / name
        if name == "choice":
            write_choice(kept := folder / "choice.csv")
        getattr(studies, name)(kept).to_csv(folder / f"{name}-result.csv")
