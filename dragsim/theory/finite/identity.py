"""What a store of finite-sample units is held to."""

import dataclasses
import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from dragsim import migrations
from dragsim.arrays import Floats
from dragsim.methods import rule_name
from dragsim.runtime.storage.store import Identity
from dragsim.runtime.units import Replays
from dragsim.theory.finite.experiment import Experiment
from dragsim.theory.limit.law import Law
from dragsim.theory.limit.rules.own import Rule
from dragsim.traits import FOUR

_SUFFIXES: dict[tuple[str, ...], str] = {FOUR: "", (*FOUR, "dragging-refit"): "-refit"}


def identity(experiments: Sequence[Experiment], b: Floats, seed: int) -> Identity:
    """Return all that a stored unit depends on. Neither x nor the choice of methods is part."""
    procedure = experiments[0].procedure
    settings = {
        "command": "finite",
        "rho": [one.setting.rho for one in experiments],
        "c": [one.setting.c for one in experiments],
        "n": [one.n for one in experiments],
        "unlabeled": [one.unlabeled for one in experiments],
        "b": b.tolist(),
        "bags": procedure.bags,
        "bag_fraction": experiments[0].setting.bag_fraction,
        "design": procedure.population.fingerprint(),
        "degree": procedure.degree,
        "reference": procedure.reference,
        "threshold": procedure.threshold,
        "seed": seed,
        "rule": rule_name(procedure.template.rule),
        "test_se": procedure.template.test_se,
        "replace": procedure.template.replace,
    }
    if isinstance(procedure.template.rule, Rule):
        limits = [dataclasses.replace(one.limit, methods=()) for one in experiments]
        settings["rule"] = _fingerprint([one.law(name) for one in limits for name in FOUR], b)
    digests = {}
    if procedure.population.is_users_own:
        digests["content-store"] = {"the moments of design": procedure.population.moments()}
    return Identity(
        {"store": settings},
        digests,
        libraries=("numpy",),
        format_version=2,
        implied=migrations.IMPLIED_BY_FORMAT_1_OF_FINITE,
    )


def methods_suffix(experiment: Experiment, b: Floats) -> str:
    """Return the end of a unit's name. Each list of the user's methods has units of its own."""
    methods = [experiment.setting.method(name) for name in experiment.methods]
    if all(one.is_built_in for one in methods) and experiment.methods in _SUFFIXES:
        return _SUFFIXES[experiment.methods]
    definitions = [
        one.record() | ({"rule": _fingerprint([law], b)} if isinstance(law.rule, Rule) else {})
        for one, law in zip(methods, experiment.laws, strict=True)
    ]
    return f"-methods{hashlib.sha256(json.dumps(definitions).encode()).hexdigest()[:16]}"


def _fingerprint(laws: Sequence[Law], b: Floats) -> str:
    """Identify a user's rule by its values wherever the run can reach, to six decimals."""
    digest = hashlib.sha256()
    for law in laws:
        z = np.linspace(b[0] - 8 * law.bag_sd, b[-1] + 8 * law.bag_sd, 20_011)
        values = np.concatenate([law.g(z), law.g.target(b)])
        digest.update((values.round(6) + 0.0).tobytes())  # 0 in place of -0
        if isinstance(law.rule, Rule) and law.rule.rescale:  # an estimated V₁ shows the difference
            digest.update(b"rescaled")
    return f"own-{digest.hexdigest()[:12]}"


def _sizes_of_sums(_: object, result: dict[str, Any]) -> dict[str, Any]:
    """A single sum may nearly cancel, which would magnify its rounding."""
    return {name: np.abs(sums).sum() for name, sums in result.items()}


REPLAYS = Replays(comparable=_sizes_of_sums)
