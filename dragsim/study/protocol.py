"""One trial of the paper's section 5.2."""

import hashlib
import math
import re
from dataclasses import dataclass
from typing import Any

from dragsim.arrays import Floats, Targets
from dragsim.estimators.dragging.four_methods import Comparison
from dragsim.estimators.dragging.learners import LEARNERS
from dragsim.estimators.models.isolation import isolated
from dragsim.runtime.seeds import stream
from dragsim.study.datasets import Dataset, PaperDataset
from dragsim.weights import effective_count

SPLITS = ("fixed", "fresh")
SMALLEST_L = 10
LARGEST_L = 100  # the paper's L_max
DRAWN_TEST_ROWS = 2000
# The random streams of a trial.
_SPLIT_STREAM = 0
_SAMPLE_STREAM = 1
_FIT_STREAM = 2


def _name_hash(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4])


def slug(name: str) -> str:
    """Return a name that is safe in a file's name, and as distinct as the original."""
    if re.fullmatch(r"[a-z0-9_]{1,40}", name):
        return name
    return f"{re.sub(r'[^a-z0-9]', '_', name.lower())[:30]}.{_name_hash(name):08x}"


def default_unlabeled(dataset: Dataset) -> int:
    """Return the paper's U: 1000 if that leaves more than 200 test rows, and otherwise 300."""
    return 1000 if dataset.y is None or len(dataset.y) > LARGEST_L + 1000 + 200 else 300


@dataclass(frozen=True)
class Sample:
    """One trial's rows."""

    X: Floats
    y: Targets
    X_unlabeled: Floats
    X_test: Floats
    y_test: Targets


@dataclass(frozen=True)
class Plan:
    """One cell of the tables, and the settings of its trials."""

    dataset: Dataset
    comparison: Comparison
    labeled: int
    unlabeled: int
    split: str
    seed: int

    @property
    def is_papers(self) -> bool:
        """Whether both the data set and the learner are the paper's own, and not namesakes."""
        learner = self.comparison.learner
        return isinstance(self.dataset, PaperDataset) and LEARNERS.get(learner.name) is learner

    @property
    def training_rows(self) -> int:
        """L_max + U where the set allows it, so that L = 10 and 100 share their test rows."""
        rows = max(self.labeled, LARGEST_L) + self.unlabeled
        fits = self.dataset.y is None or rows < len(self.dataset.y)
        return rows if fits else self.labeled + self.unlabeled

    def sample(self, trial: int) -> Sample:
        """Return a trial's rows. Every learner gets the same."""
        name = _name_hash(self.dataset.name)
        size = self.training_rows
        split_number = trial + 1 if self.split == "fresh" else 0
        split_rng = stream(self.seed, _SPLIT_STREAM, name, split_number)
        X, y = self.dataset.shuffled(split_rng, size + DRAWN_TEST_ROWS)

        order = stream(self.seed, _SAMPLE_STREAM, name, self.labeled, trial).permutation(size)
        labeled = order[: self.labeled]
        unlabeled = order[self.labeled : self.labeled + self.unlabeled]
        return Sample(X[labeled], y[labeled], X[unlabeled], X_test=X[size:], y_test=y[size:])


@dataclass(frozen=True)
class Trial:
    """A unit of work. It carries its data, so that a worker needs no file."""

    plan: Plan
    cell: int
    index: int

    @property
    def key(self) -> str:
        """The unit's name in a store."""
        dataset = slug(self.plan.dataset.name)
        learner = slug(self.plan.comparison.learner.name)
        return f"{dataset}-{learner}-L{self.plan.labeled}-{self.index}"

    def __call__(self) -> dict[str, Any]:
        """Return each method's test loss, or the error that the trial met."""
        try:
            with isolated():
                return self._run()
        except (MemoryError, OSError):  # the machine's trouble, which must not be stored
            raise
        except (Exception, SystemExit) as error:
            return {"error": f"{_kind_of(error)}: {error}", "seed": self.plan.seed}

    def _run(self) -> dict[str, Any]:
        plan = self.plan
        rows = plan.sample(self.index)
        rng = stream(
            plan.seed, _FIT_STREAM, _name_hash(plan.dataset.name), plan.labeled, self.index
        )
        weights = plan.comparison.weights(rows.X, rows.y, rows.X_unlabeled)
        predictions = plan.comparison.predictions(rows.X, rows.y, weights, rows.X_test, rng)
        losses = plan.comparison.mean_losses(predictions, rows.y_test)
        if not all(map(math.isfinite, losses.values())):
            raise ValueError("a test loss is NaN or infinite")
        return {"losses": losses, "effective_sample_size": effective_count(weights)}


def _kind_of(error: BaseException) -> str:
    """Return an error's class; for one of ours, the ValueError or TypeError that it is too."""
    return type(error).__name__.removeprefix("Input")
