"""A study's data sets, and the four synthetic ones."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.utils.validation import check_array

from dragsim.arrays import Floats, Targets
from dragsim.estimators.models import inputs
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.seeds import sklearn_seed

Draw = Callable[[np.random.Generator, int], tuple[Any, Any]]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A data set for `run_study`: fixed rows, or a way to draw new ones.

    Parameters
    ----------
    name : str
        What tables call it.
    task : {"regression", "classification"}
        The loss is the squared error, or the error rate.
    X, y : array-like, optional
        Finite numbers, and a target for every row.
    draw : callable, optional
        Instead of `X` and `y`: ``draw(rng, rows)`` returns a new (X, y).

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from dragsim.study import Dataset, run_study
    >>> mine = Dataset("progression", "regression", *load_diabetes(return_X_y=True))
    >>> study = run_study(mine, "linear", labeled=50, trials=2, bags=3, rng=0, workers=1)
    >>> study.cells[0].unlabeled
    300
    """

    name: str
    task: str
    X: Any = None
    y: Any = None
    draw: Draw | None = None

    def __post_init__(self) -> None:
        checks.choice("task", self.task, inputs.TASKS)
        if (self.draw is None) == (self.X is None):
            raise InputValueError(None, f"dataset {self.name!r} needs either X and y, or draw")
        if self.draw is None:
            X, y = self._checked(self.X, self.y)
            object.__setattr__(self, "X", X)
            object.__setattr__(self, "y", y)

    @property
    def classes(self) -> bool:
        """Whether the task is classification."""
        return self.task == "classification"

    def _checked(self, X: Any, y: Any) -> tuple[Floats, Targets]:
        X = check_array(X, dtype=np.float64, order="C", input_name="X")
        y = inputs.targets(y, len(X), classes=self.classes)
        return X, y.astype(str) if y.dtype == object else y

    def shuffled(self, rng: np.random.Generator, rows: int) -> tuple[Floats, Targets]:
        """Return all fixed rows in a random order, or `rows` new ones."""
        if self.draw is not None:
            return self._checked(*self.draw(rng, rows))
        order = rng.permutation(len(self.y))
        return self.X[order], self.y[order]

    def fingerprint(self) -> str:
        """Identify the rows, to the digits on which machines agree."""
        X, y = self.shuffled(np.random.default_rng(0), 20)
        labels = np.unique(y, return_inverse=True)[1] if self.classes else y
        content = np.column_stack([X, labels]).astype("<f4").tobytes()
        return f"{self.task}-{hashlib.sha256(content).hexdigest()[:12]}"


class PaperDataset(Dataset):
    """One of the paper's own data sets, whose published results can stand beside ours."""


def _friedman(make: Any, noise: float, rng: np.random.Generator, rows: int) -> tuple[Any, Any]:
    X, y = make(rows, noise=noise, random_state=sklearn_seed(rng))
    return X, y


def _drssl1(rng: np.random.Generator, rows: int) -> tuple[Any, Any]:
    X = rng.standard_normal((rows, 2))
    noise = 0.4 * rng.standard_normal(rows)
    return X, X.sum(axis=1) + 0.1 * np.sum(X**2, axis=1) + noise  # x₁ + x₂ + 0.1‖x‖² + ε


# The paper gives neither the noise nor DR-SSL1's formula. These come near its results.
_DRAWS: dict[str, Draw] = {
    "friedman1": functools.partial(_friedman, datasets.make_friedman1, 1.0),
    "friedman2": functools.partial(_friedman, datasets.make_friedman2, 320.0),
    "friedman3": functools.partial(_friedman, datasets.make_friedman3, 0.77),
    "drssl1": _drssl1,
}
SYNTHETIC = {name: PaperDataset(name, "regression", draw=draw) for name, draw in _DRAWS.items()}
