"""What each of `infer`'s questions returns, and the groups that two of them can be asked of."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from dragsim.arrays import Mask
from dragsim.inference.estimates.differences import (
    Summary,
    independent_difference,
    paired_difference,
)
from dragsim.inference.estimates.estimate import Estimate, Found
from dragsim.inference.sampling.sampling import Sampling
from dragsim.inference.terms.variables import Group


@dataclass(frozen=True)
class ByGroup:
    """One quantity in each group.

    The units' influences on 50 groups would outgrow the rows, so a difference that needs two
    groups' has them made again, by `summary_of` their rows.
    """

    groups: list[Group]
    summaries: list[Summary]
    summary_of: Callable[[Mask], Summary]
    sampling: Sampling

    @classmethod
    def of(
        cls, groups: list[Group], summary_of: Callable[[Mask], Summary], sampling: Sampling
    ) -> "ByGroup":
        """Estimate the quantity in each group, and name it after that."""
        summaries = []
        for group in groups:
            found = summary_of(group.rows)
            name = f"{found.estimate.name}: {group.column}={group.label}"
            estimate = replace(found.estimate, name=name, group=group.label)
            summaries.append(replace(found, estimate=estimate, errors=None))
        return cls(groups, summaries, summary_of, sampling)

    @property
    def estimates(self) -> list[Estimate]:
        """Each group's estimate."""
        return [one.estimate for one in self.summaries]

    def share_a_cluster(self, groups: list[Group]) -> bool:
        """Tell whether any two of some groups have rows in one cluster."""
        units = [np.unique(self.sampling.units[group.rows]) for group in groups]
        return bool(np.bincount(np.concatenate(units)).max() > 1)

    def difference(self, i: int, j: int, level: float) -> Estimate:
        """Return the estimate of group i less that of group j."""
        pair = [self.summaries[i], self.summaries[j]]
        if self.sampling.clusters is not None or self.sampling.strata is not None:
            pair = [self.summary_of(self.groups[k].rows) for k in (i, j)]
        is_paired = self.share_a_cluster([self.groups[i], self.groups[j]])
        difference = paired_difference if is_paired else independent_difference
        best, plain, gain = difference(pair[0], pair[1], level)
        first, other = self.summaries[i].estimate, self.groups[j].label
        name, group = f"{first.name} - {other}", f"{first.group} - {other}"
        return replace(first, **vars(best), name=name, group=group, plain=plain, gain=gain)


def found_in(summaries: list[Summary]) -> list[Found]:
    """Return means or quantiles in the form that a model's coefficients have."""
    return [
        Found([one.estimate], {one.caution: [one.estimate.name]} if one.caution else {})
        for one in summaries
    ]


@dataclass(frozen=True)
class Answer:
    """What was estimated, in words; the estimates; and notes on the question."""

    subject: str
    parts: list[Found]
    notes: list[str]
    explained: float  # the predictions' held-out R², for the outcome where it is highest
    family: str | None = None
    by_group: list[ByGroup] = field(default_factory=list)
