"""What a study's stored trials depend on, so that a store never answers for other settings."""

import re
from collections.abc import Sequence
from typing import Any

import sklearn

from dragsim.learn.dragging.learners import LEARNERS
from dragsim.study.plan import Settings
from dragsim.study.protocol import Plan, slug


def described(value: Any) -> str:
    """Describe a user's object in words that are the same in every process."""
    if isinstance(value, str):
        return value
    with sklearn.config_context(print_changed_only=True):
        text = value.__repr__(N_CHAR_MAX=10**6) if hasattr(value, "get_params") else repr(value)
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())


def identity(settings: Settings, plans: Sequence[Plan], seed: int) -> dict[str, dict[str, Any]]:
    """Return the settings of the whole run, of each data set and of each learner."""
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
    datasets = {plan.dataset.name: plan.dataset for plan in plans}
    for name, dataset in datasets.items():
        files[f"dataset-{slug(name)}"] = {f"dataset {name}": dataset.fingerprint()}
    learners = {plan.comparison.learner.name: plan.comparison.learner for plan in plans}
    for name, learner in learners.items():
        parts = [described(value) for value in vars(learner).values()]
        built_in = LEARNERS.get(name) is learner
        files[f"learner-{slug(name)}"] = {f"learner {name}": ["built in"] if built_in else parts}
    return files
