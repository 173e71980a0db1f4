"""What a study's stored trials depend on, so that a store never answers for other settings."""

import re
from collections.abc import Sequence
from typing import Any

import sklearn

from dragsim.learn.dragging.learners import LEARNERS
from dragsim.runtime.storage.code import CodeDigests
from dragsim.runtime.storage.content import digest
from dragsim.runtime.storage.store import Identity
from dragsim.study.datasets import Dataset, PaperDataset
from dragsim.study.plan import Settings
from dragsim.study.protocol import Plan, Trial, slug


def described(value: Any) -> str:
    """Describe a user's object in words that are the same in every process."""
    if isinstance(value, str):
        return value
    with sklearn.config_context(print_changed_only=True):
        is_estimator = isinstance(value, sklearn.base.BaseEstimator)
        text = value.__repr__(N_CHAR_MAX=10**6) if is_estimator else repr(value)
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())


def identity(settings: Settings, plans: Sequence[Plan], seed: int) -> Identity:
    """Return the settings of the whole run, of each data set and of each learner.

    Two objects can print alike, so a user's own are held to their content too.
    """
    files: dict[str, dict[str, Any]] = {
        "store": {
            "command": "study",
            "bags": settings.bags,
            "ratio": described(settings.ratio),
            "split": settings.split,
            "seed": seed,
            "unlabeled": settings.unlabeled,
        }
    }
    own: dict[str, tuple[str, str, Any]] = {}  # by file: an object's aspect, its name, and itself
    if not isinstance(settings.ratio, str):
        own["store"] = "content", "ratio", settings.ratio

    for name, dataset in {plan.dataset.name: plan.dataset for plan in plans}.items():
        file = f"dataset-{slug(name)}"
        files[file] = {f"dataset {name}": dataset.fingerprint()}
        if _has_own_draw(dataset):
            own[file] = "draw", f"dataset {name}", dataset.draw

    for name, learner in {p.comparison.learner.name: p.comparison.learner for p in plans}.items():
        file = f"learner-{slug(name)}"
        if LEARNERS.get(name) is learner:
            files[file] = {f"learner {name}": ["built in"]}
        else:
            files[file] = {f"learner {name}": [described(part) for part in vars(learner).values()]}
            own[file] = "content", f"learner {name}", learner

    contents, code = {}, {}
    for file, (aspect, name, value) in own.items():
        contents[file] = {f"the {aspect} of {name}": digest(value)}
        code[file] = {f"the code of {name}": CodeDigests().of(value)}
    return Identity(files, contents, code, libraries=("numpy", "scikit-learn"))


def _has_own_draw(dataset: Dataset) -> bool:
    return dataset.draw is not None and not isinstance(dataset, PaperDataset)


def own_code(trial: Trial) -> str | None:
    """Name a trial's learner and data set, if it runs any code of the user's."""
    dataset = trial.plan.dataset
    comparison = trial.plan.comparison
    learner = comparison.learner
    is_ours = LEARNERS.get(learner.name) is learner and isinstance(comparison.ratio, str)
    return None if is_ours and not _has_own_draw(dataset) else f"{learner.name} on {dataset.name}"
