"""The study that filled tests/data/stores_format_1/simulate-0.3.0, at that release.

It was imported, and `run` was called with "short-of-memory" in sys.argv. It must never change.
"""

import dataclasses
import sys

import numpy as np
from scipy import stats

import dragsim

WEIGHTS = {"first": 0.25, "rest": np.array([0.5, 0.25])}


@dataclasses.dataclass
class Shrinker:
    factor: float

    def __call__(self, x):
        return self.factor * (WEIGHTS["first"] * x[0] + WEIGHTS["rest"] @ x[1:3])


def draw(rng, law):
    return law.rvs(4, random_state=rng)


def pretest(x):
    """Its missing errors and its lack of memory were stored as failures."""
    if x[3] > 2 and "short-of-memory" in sys.argv:
        raise MemoryError
    return {"estimate": x[0], "se": 1.0} if x[0] > -1 else {"estimate": 0.0, "se": np.nan}


def run(store):
    methods = {"shrunk": Shrinker(0.9), "pretest": pretest}
    grid = {"law": [stats.t(5), stats.norm()]}
    return dragsim.simulate(draw, methods, 0, grid=grid, reps=200, rng=0, workers=1, store=store)
