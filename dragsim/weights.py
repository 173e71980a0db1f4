"""Two facts about weights that the simulations and the estimates share."""

import numpy as np

from dragsim.arrays import Floats, Mask


def effective_count(weights: Floats) -> float:
    """Return (Σw)²/Σw², the number of equal weights that are as good as these (Kish, 1965)."""
    return float(weights.sum() ** 2 / np.sum(weights**2))


def inclusion_chances(weights: Floats, size: int, among: Mask | None = None) -> Floats:
    """Return min(c·w, 1), with the c at which those `among` some rows, or all, sum to `size`."""
    weights = np.maximum(weights / weights.max(), 1e-300)
    heaviest_first = np.sort(weights if among is None else weights[among])[::-1]
    rest = np.cumsum(heaviest_first[::-1])[::-1]
    # If the k heaviest rows are certain, the others share the size − k places that are left.
    factors = (size - np.arange(size)) / rest[:size]
    certain = np.argmax(factors * heaviest_first[:size] <= 1 + 1e-12)
    return np.asarray(np.minimum(factors[certain] * weights, 1))
