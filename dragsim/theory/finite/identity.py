"""What a store of finite-sample units is held to."""

import hashlib
from collections.abc import Sequence

import numpy as np

from dragsim.arrays import Floats
from dragsim.methods import FOUR
from dragsim.runtime.store import Identity
from dragsim.theory.finite.experiment import Experiment
from dragsim.theory.limit.rules.own import Rule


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
        **procedure.template.variant_record(),
    }
    if isinstance(procedure.template.rule, Rule):
        settings["rule"] = _fingerprint(experiments, b)
    contents = {}
    if procedure.population.is_users_own:
        contents["store"] = {"the moments of design": procedure.population.moments()}
    return Identity(
        {"store": settings},
        contents,
        libraries=("numpy",),
        format_version=2,
        implied={"rule": "hard", "test_se": "plain", "replace": True},
    )


def _fingerprint(experiments: Sequence[Experiment], b: Floats) -> str:
    """Identify a user's rule by its values wherever the run can reach, to six decimals."""
    digest = hashlib.sha256()
    for experiment in experiments:
        for name in FOUR:
            law = experiment.limit.law(name)
            z = np.linspace(b[0] - 8 * law.bag_sd, b[-1] + 8 * law.bag_sd, 20_011)
            values = np.concatenate([law.g(z), law.g.target(b)])
            digest.update((values.round(6) + 0.0).tobytes())  # 0 in place of -0
    return f"own-{digest.hexdigest()[:12]}"
