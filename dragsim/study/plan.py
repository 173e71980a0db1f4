"""A study's checked settings, and the cells that they ask for."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dragsim.estimators.dragging.four_methods import MAX_BAGS, Comparison
from dragsim.estimators.dragging.learners import LEARNERS, Learner, as_learner
from dragsim.estimators.ratios.choice import RatioChoice, check_ratio
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.study import sources
from dragsim.study.datasets import SYNTHETIC, Dataset
from dragsim.study.protocol import LARGEST_L, SMALLEST_L, SPLITS, Plan, default_unlabeled

QUICK_LEARNERS = ("linear", "logistic", "svm", "tree")
MAX_TRIALS = 100_000
MAX_LABELED = 100_000
MAX_UNLABELED = 1_000_000

log = logging.getLogger("dragsim")


@dataclass(frozen=True)
class Settings:
    """What all cells of a study share. None stands for the paper's choice for each data set."""

    labeled: tuple[int, ...] | None
    unlabeled: int | None
    trials: int
    bags: int
    ratio: RatioChoice
    split: str

    @classmethod
    def checked(
        cls,
        *,
        labeled: object,
        unlabeled: int | None,
        trials: int,
        bags: int,
        ratio: RatioChoice,
        split: str,
    ) -> "Settings":
        """Check the arguments of `dragsim.study.run_study` that have these names."""
        check_ratio(ratio)
        sizes = None
        if labeled is not None:
            sizes = tuple(
                checks.integer("labeled", size, at_least=2, at_most=MAX_LABELED)
                for size in checks.one_or_many("labeled", labeled)
            )
        if unlabeled is not None:
            unlabeled = checks.integer("unlabeled", unlabeled, at_least=2, at_most=MAX_UNLABELED)
        return cls(
            labeled=sizes,
            unlabeled=unlabeled,
            trials=checks.integer("trials", trials, at_most=MAX_TRIALS),
            bags=checks.integer("bags", bags, at_most=MAX_BAGS),
            ratio=ratio,
            split=checks.choice("split", split, SPLITS),
        )


def chosen_learners(learners: Any, *, everything: bool) -> list[Learner]:
    """Return the learners that were named or given, or the default ones."""
    if learners is None:
        learners = LEARNERS if everything else QUICK_LEARNERS
    elif hasattr(learners, "fit"):  # an ensemble can be iterated over too
        learners = [learners]
    chosen = [as_learner("learners", one) for one in checks.one_or_many("learners", learners)]
    _check_distinct("learners", [learner.name for learner in chosen])
    return chosen


def chosen_datasets(
    datasets: object, folder: PathLike | None, *, everything: bool
) -> list[Dataset]:
    """Return the data sets that were named or given, or the default ones."""
    if folder is not None and not Path(folder).is_dir():
        raise InputValueError("data_dir", f"data_dir {folder} is not a folder")
    if datasets is None:
        at_hand = [name for name in sources.SOURCES if folder and sources.find(name, folder)]
        datasets = [*SYNTHETIC, *(sources.SOURCES if everything else at_hand)]
    items = checks.one_or_many("datasets", datasets)
    names = [item for item in items if not isinstance(item, Dataset)]
    for name in names:
        if checks.choice("datasets", name, [*SYNTHETIC, *sources.SOURCES]) not in SYNTHETIC:
            sources.check_available(name, folder)
    loaded = {name: SYNTHETIC.get(name) or sources.load(name, folder) for name in names}
    chosen = [loaded.get(item, item) for item in items]
    _check_distinct("datasets", [dataset.name for dataset in chosen])
    return chosen


def _check_distinct(argument: str, names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise InputValueError(argument, f"{argument} must have distinct names: {', '.join(names)}")


def _can_do(learner: Learner, dataset: Dataset) -> bool:
    return learner.estimator(classes=dataset.classes) is not None


def check_all_used(learners: Sequence[Learner], datasets: Sequence[Dataset]) -> None:
    """Refuse a learner that was asked for, but has no data set to run on."""
    for learner in learners:
        if not any(_can_do(learner, dataset) for dataset in datasets):
            raise InputValueError(
                "learners",
                f"learner {learner.name} cannot do {datasets[0].task}, the task of every data set "
                "chosen: name another with `datasets`",
            )


def plans(
    datasets: Sequence[Dataset], learners: Sequence[Learner], settings: Settings, seed: int
) -> list[Plan]:
    """Return a plan for every data set, L and learner that go together."""
    found = []
    for dataset in datasets:
        able = [learner for learner in learners if _can_do(learner, dataset)]
        if not able:
            log.info("Left out %s: none of the learners does %s.", dataset.name, dataset.task)
            continue
        unlabeled = settings.unlabeled or default_unlabeled(dataset)
        for labeled in _sizes(dataset, settings, unlabeled):
            for learner in able:
                comparison = Comparison(learner, settings.ratio, settings.bags, dataset.classes)
                found.append(Plan(dataset, comparison, labeled, unlabeled, settings.split, seed))
    return found


def _sizes(dataset: Dataset, settings: Settings, unlabeled: int) -> list[int]:
    """Return the values of L. Only the larger default may be left out for lack of test rows."""
    sizes = []
    for labeled in settings.labeled or (SMALLEST_L, LARGEST_L):
        if dataset.y is None or labeled + unlabeled < len(dataset.y):
            sizes.append(labeled)
            continue
        problem = (
            f"L + U = {labeled} + {unlabeled} leaves no test rows among the {len(dataset.y)} of "
            f"{dataset.name}"
        )
        if settings.labeled or labeled != LARGEST_L:
            raise InputValueError(None, f"{problem}: lower `labeled` or `unlabeled`")
        log.info("Left out one size: %s.", problem)
    return sizes
