"""Check a joint limit: its margins, and the sum and the difference of each pair of components."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.report.words import listed
from dragsim.simulation.asymptotics.gaps import Distance, law_check
from dragsim.simulation.asymptotics.laws import Values
from dragsim.simulation.asymptotics.limits import Limit
from dragsim.simulation.asymptotics.scalings import Label
from dragsim.simulation.asymptotics.verdicts import AGREES, Check

_CONSTANT = 1e-4  # the sd of a sum or a difference of uniform numbers, below which it is skipped


class _Pair(NamedTuple):
    """The sum or the difference of two components' u."""

    j: int
    sign: int
    k: int

    def of(self, u: Floats) -> Floats:
        return np.asarray(u[self.j] + self.sign * u[self.k])

    def in_words(self, labels: Sequence[Label]) -> str:
        kind = "sum" if self.sign > 0 else "difference"
        return f"the {kind} of components {labels[self.j]} and {labels[self.k]}"


def joint_check(n: Floats, values: Sequence[Sequence[Values]], limits: Sequence[Limit]) -> Check:
    """`values` has each component at each n. Each is turned into u by the claim's own margin."""
    rng = np.random.default_rng(0)  # only for ties
    labels = list(limits[-1].margins)
    laws = [[law for law in one.margins.values() if law] for one in limits]

    of_claims: dict[int, Floats] = {}  # one limit mostly serves at every n
    ours, distances = [], []
    for limit, own_laws, components in zip(limits, laws, values, strict=True):
        assert limit.draws is not None
        if id(limit) not in of_claims:
            columns = zip(own_laws, limit.draws.T, strict=True)
            of_claims[id(limit)] = np.array(
                [law.places(Values(x)).uniform(rng) for law, x in columns]
            )
        places = [law.places(one) for law, one in zip(own_laws, components, strict=True)]
        distances.append([one.distance(rng) for one in places])
        ours.append(np.array([one.uniform(rng) for one in places]))

    names = [f"component {label}" for label in labels]
    skipped = []
    for (j, k), sign in itertools.product(itertools.combinations(range(len(labels)), 2), (1, -1)):
        pair = _Pair(j, sign, k)
        draws = {key: np.sort(pair.of(u)) for key, u in of_claims.items()}
        if any(one.std() < max(_CONSTANT, 2 / len(one)) for one in draws.values()):
            skipped.append(pair.in_words(labels))
            continue
        names.append(pair.in_words(labels))
        for own, u, limit in zip(distances, ours, limits, strict=True):
            x, theirs = np.sort(pair.of(u)), draws[id(limit)]
            ranks = np.searchsorted(theirs, x[~np.isnan(x)])  # u has no ties
            own.append(Distance.of((ranks + 0.5) / (len(theirs) + 1), 1 / len(theirs)))

    together = list(map(Distance.together, distances))
    check = law_check("The joint limit", n, together)
    sentence = check.sentence
    if check.verdict != AGREES and not np.isnan(check.gap[-1]):
        sentence += f" The gap is largest in {names[np.argmax(together[-1].chi_squared)]}."
    sentence += " The check sees the components only singly and in pairs."
    if skipped:
        sentence += f" It skips what the claim holds constant: {listed(skipped, 3)}."
    return replace(check, sentence=sentence)


def covariance(values: Sequence[Sequence[Values]]) -> Floats:
    """Return a matrix at each n, from the replications that have every component."""
    count = len(values[0])
    matrices = np.full((len(values), count, count), np.nan)
    for matrix, components in zip(matrices, values, strict=True):
        x = np.array([one.x for one in components])
        x = x[:, ~np.isnan(x).any(axis=0)]
        if x.shape[1] > 1:
            matrix[:] = np.cov(x)
    return frozen(matrices)
