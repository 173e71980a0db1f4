"""What a study's stored trials depend on, so that a store never answers for other settings."""

import re
from collections.abc import Sequence
from typing import Any

import sklearn

from dragsim import migrations
from dragsim.estimators.dragging.learners import LEARNERS
from dragsim.runtime.storage.code import CodeDigests
from dragsim.runtime.storage.store import Identity
from dragsim.runtime.units import Replays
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
    own: dict[str, tuple[str, Any]] = {}  # by file: an object's name, and itself
    if not isinstance(settings.ratio, str):
        own["store"] = "ratio", settings.ratio

    for name, dataset in {plan.dataset.name: plan.dataset for plan in plans}.items():
        file = f"dataset-{slug(name)}"
        files[file] = {f"dataset {name}": dataset.fingerprint()}
        if _has_own_draw(dataset):
            own[file] = f"dataset {name}", dataset.draw

    for name, learner in {p.comparison.learner.name: p.comparison.learner for p in plans}.items():
        file = f"learner-{slug(name)}"
        if LEARNERS.get(name) is learner:
            files[file] = {f"learner {name}": ["built in"]}
        else:
            files[file] = {f"learner {name}": [described(part) for part in vars(learner).values()]}
            own[file] = f"learner {name}", learner

    walker = CodeDigests()
    return Identity(
        files,
        {
            f"digest-{file}": {f"the code of {name}": walker.of(one)}
            for file, (name, one) in own.items()
        },
        walker.texts,
        libraries=("numpy", "scikit-learn"),
        format_version=2,
        check_old_digests=lambda store: migrations.check_digests_of_a_study(store, own),
    )


def _has_own_draw(dataset: Dataset) -> bool:
    return dataset.draw is not None and not isinstance(dataset, PaperDataset)


def _trial_name(trial: Trial) -> str:
    """Name a trial's learner and data set."""
    return f"{trial.plan.comparison.learner.name} on {trial.plan.dataset.name}"


def _has_own_code(trial: Trial) -> bool:
    """Tell a trial that runs any code of the user's."""
    comparison = trial.plan.comparison
    learner = comparison.learner
    is_ours = LEARNERS.get(learner.name) is learner and isinstance(comparison.ratio, str)
    return not is_ours or _has_own_draw(trial.plan.dataset)


def _comparable(trial: Trial, result: dict[str, Any]) -> dict[str, Any]:
    """Leave out the weighted tree. In one trial of ten, the weights' last bits decide a tie."""
    if trial.plan.comparison.learner is not LEARNERS["tree"] or "losses" not in result:
        return result
    return result | {"losses": result["losses"] | {"dr-ssl": None}}


REPLAYS = Replays(_trial_name, _has_own_code, _comparable)
