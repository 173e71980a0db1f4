"""What a study's stored trials depend on, so that a store never answers for other settings."""

import re
from collections.abc import Sequence
from typing import Any

import sklearn

from dragsim.learn.dragging.learners import LEARNERS
from dragsim.runtime.storage.content import digest
from dragsim.runtime.storage.store import Identity
from dragsim.study.datasets import PaperDataset
from dragsim.study.plan import Settings
from dragsim.study.protocol import Plan, slug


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
    contents = {}
    if not isinstance(settings.ratio, str):
        contents["store"] = {"the content of ratio": digest("ratio", settings.ratio)}

    for name, dataset in {plan.dataset.name: plan.dataset for plan in plans}.items():
        file = f"dataset-{slug(name)}"
        files[file] = {f"dataset {name}": dataset.fingerprint()}
        if dataset.draw is not None and not isinstance(dataset, PaperDataset):
            contents[file] = {f"the draw of dataset {name}": digest("datasets", dataset.draw)}

    for name, learner in {p.comparison.learner.name: p.comparison.learner for p in plans}.items():
        file = f"learner-{slug(name)}"
        if LEARNERS.get(name) is learner:
            files[file] = {f"learner {name}": ["built in"]}
        else:
            files[file] = {f"learner {name}": [described(part) for part in vars(learner).values()]}
            contents[file] = {f"the content of learner {name}": digest("learners", learner)}
    return Identity(files, contents, libraries=("numpy", "scikit-learn"))
