"""One recorded seed for a run, and an independent stream for each of its units."""

import numpy as np

from dragsim.runtime import checks

Seed = int | np.random.Generator | np.random.SeedSequence | np.random.BitGenerator | None
SKLEARN_SEEDS = 2**31 - 1  # a seed for scikit-learn is drawn below this


def resolve_seed(rng: Seed, name: str = "rng") -> int:
    """Return an integer that reproduces the run when passed as `rng`.

    An integer stands for itself. Anything else gives up one draw, kept below 2**53 so that JSON
    readers hold it exactly.
    """
    sources = (np.random.Generator, np.random.SeedSequence, np.random.BitGenerator)
    if rng is None or isinstance(rng, sources):
        return int(np.random.default_rng(rng).integers(2**53))
    return checks.integer(name, rng, at_least=0)


def sklearn_seed(rng: np.random.Generator) -> int:
    """Draw a ``random_state`` for scikit-learn."""
    return int(rng.integers(SKLEARN_SEEDS))


def stream(seed: int, *key: int) -> np.random.Generator:
    """Return the generator of the unit `key`: the same whoever runs the unit, and whenever."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))
