"""A seed keeps its results. When one is corrected, say so in the changelog, and run:

python tests/released/test_snapshot.py
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dragsim
from dragsim import learn
from dragsim.study import run_study

SNAPSHOT = Path(__file__).parents[1] / "data/snapshot.json"
RUN = {"rng": 0, "workers": 1}
LEVELS = [3, "text", None, (1, 2.5), stats.t(5), np.tanh, pd.DataFrame({"a": range(100)})]


def rows():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=300)
    return X[:60], y[:60], X[60:]


def simulated():
    def method(x, rng):
        return x + rng.normal() + np.random.normal()  # noqa: NPY002

    grid = {"level": LEVELS}
    return dragsim.simulate(lambda rng, level: rng.normal(), method, 0, grid=grid, reps=5, **RUN)


def dragged():
    methods = learn.methods_for(lambda X, y: np.median(y), bags=3)
    return dragsim.simulate(lambda rng: rows(), methods, 1, reps=2, **RUN)


CASES = {
    "mc_curves": lambda: dragsim.mc_curves(b=2, draws=1000, **RUN)["dragging"].mse,
    "finite_curves": lambda: dragsim.finite_curves(b=2, n=20, reps=20, **RUN)["dragging"].mse,
    "simulate": lambda: simulated()["method"].bias,
    "methods_for": lambda: dragged()["dragging"].bias,
    "run_study": lambda: (
        run_study("drssl1", "linear", labeled=10, trials=2, bags=3, **RUN)
        .to_pandas()
        .select_dtypes(float)
        .iloc[0, :4]
    ),
    "infer": lambda: learn.infer(*rows(), **RUN)["mean"].estimate,
    "DraggingRegressor": lambda: (
        learn.DraggingRegressor(n_estimators=3, random_state=0)
        .fit(*rows()[:2], X_unlabeled=rows()[2])
        .predict([[0, 1]])
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_seed_keeps_its_result(name):
    """An iterative solver's last step can differ between processors."""
    assert np.ravel(CASES[name]()) == pytest.approx(
        json.loads(SNAPSHOT.read_text())[name], rel=1e-6
    )


if __name__ == "__main__":
    numbers = {name: np.ravel(case()).tolist() for name, case in CASES.items()}
    SNAPSHOT.write_text(json.dumps(numbers, indent=1) + "\n")
