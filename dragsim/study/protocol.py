"""One trial of the paper's section 5.2."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from dragsim.learn.learners import Learner, four_methods, losses, one_quiet_core
from dragsim.learn.ratio import effective_sample_size
from dragsim.learn.weighted import fit_ratio, new_ratio
from dragsim.runtime.checks import Floats
from dragsim.runtime.seeds import stream
from dragsim.study.datasets import Dataset

SPLITS = ("fixed", "fresh")
LARGEST_L = 100  # the paper's L_max
DRAWN_TEST_ROWS = 2000
_SPLIT, _SAMPLE, _FIT = range(3)


def _code(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4])


def slug(name: str) -> str:
    """Return a name that is safe in a file's name, and as distinct as the original."""
    if re.fullmatch(r"[a-z0-9_]{1,40}", name):
        return name
    return f"{re.sub(r'[^a-z0-9]', '_', name.lower())[:30]}.{_code(name):08x}"


def default_unlabeled(dataset: Dataset) -> int:
    """Return the paper's U: 1000 if that leaves more than 200 test rows, and otherwise 300."""
    return 1000 if dataset.y is None or len(dataset.y) > LARGEST_L + 1000 + 200 else 300


@dataclass(frozen=True)
class Plan:
    """One cell of the tables, and the settings of its trials."""

    dataset: Dataset
    learner: Learner
    labeled: int
    unlabeled: int
    bags: int
    ratio: Any
    split: str
    seed: int

    @property
    def training_rows(self) -> int:
        """L_max + U where the set allows it, so that L = 10 and 100 share their test rows."""
        rows = max(self.labeled, LARGEST_L) + self.unlabeled
        fits = self.dataset.y is None or rows < len(self.dataset.y)
        return rows if fits else self.labeled + self.unlabeled

    def rows(self, trial: int) -> tuple[Floats, Any, Floats, Floats, Any]:
        """Return X, y, the unlabelled rows, X_test and y_test. Every learner gets the same."""
        name, size = _code(self.dataset.name), self.training_rows
        split = stream(self.seed, _SPLIT, name, trial + 1 if self.split == "fresh" else 0)
        X, y = self.dataset.shuffled(split, size + DRAWN_TEST_ROWS)
        order = stream(self.seed, _SAMPLE, name, self.labeled, trial).permutation(size)
        labeled, unlabeled = order[: self.labeled], order[self.labeled :][: self.unlabeled]
        return X[labeled], y[labeled], X[unlabeled], X[size:], y[size:]


@dataclass(frozen=True)
class Trial:
    """A unit of work. It carries its data, so that a worker needs no file."""

    plan: Plan
    cell: int
    index: int

    @property
    def key(self) -> str:
        """The unit's name in a store."""
        plan = self.plan
        return f"{slug(plan.dataset.name)}-{slug(plan.learner.name)}-L{plan.labeled}-{self.index}"

    def __call__(self) -> dict[str, Any]:
        """Return each method's test loss, or the error that the trial met."""
        try:
            with one_quiet_core():
                return self._run()
        except (MemoryError, OSError):  # the machine's trouble, which must not be stored
            raise
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}", "seed": self.plan.seed}

    def _run(self) -> dict[str, Any]:
        plan, classes = self.plan, self.plan.dataset.classes
        X, y, U, X_test, y_test = plan.rows(self.index)
        weights = fit_ratio(new_ratio(plan.ratio, classes=classes), X, y, U)
        rng = stream(plan.seed, _FIT, _code(plan.dataset.name), plan.labeled, self.index)
        found = four_methods(
            plan.learner, X, y, weights, X_test, rng, classes=classes, bags=plan.bags
        )
        means = {m: float(losses(p, y_test, classes=classes).mean()) for m, p in found.items()}
        if not all(value < float("inf") for value in means.values()):
            raise ValueError("a test loss is NaN or infinite")
        return {"losses": means, "effective_sample_size": effective_sample_size(weights)}
