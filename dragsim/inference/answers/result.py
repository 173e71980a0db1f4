"""The result of `infer`: its estimates by name, their differences, and the labels needed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from dragsim.data.files.sheet import tidy
from dragsim.data.gathering import MIN_LABELED
from dragsim.data.sample import Data
from dragsim.inference.answers.answer import Answer, ByGroup
from dragsim.inference.answers.two_samples import TwoSampleResult
from dragsim.inference.estimates.estimate import Estimate, Gain, Interval, no_interval
from dragsim.inference.sampling.sampled import Sampled
from dragsim.inference.sampling.shift import Shift
from dragsim.inference.terms.variables import label_place
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputKeyError, InputValueError

WITHIN_CLUSTERS = (
    "The labels lie within clusters, and more there would not reduce the variance between clusters."
)


class LabelsNeeded(NamedTuple):
    """The labelled rows, in all, that give a wanted half-width."""

    with_unlabeled: int
    plain: int


@dataclass(frozen=True, eq=False, repr=False)
class Inference(TwoSampleResult):
    """What `infer` found. Index it by name, or loop over it, for each `Estimate`.

    Attributes
    ----------
    estimates : tuple of Estimate
        Named "mean", "quantile", a class or a term; by group, as in "mean: cut=Good". With
        `versus`, the differences follow, as in "mean: cut=Good - Ideal".
    shift
        The test that the two samples differ no more than their design allows:
        ``p_value`` and ``detected``.
    labeled, unlabeled : int
    level : float

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import infer
    >>> X = np.random.default_rng(0).normal(size=(1100, 2))
    >>> result = infer(X[:100], X[:100].sum(axis=1), X[100:], terms=[0])
    >>> [one.name for one in result]
    ['x0', '(intercept)']
    """

    view_name = "dragsim.inference.answers.view:InferenceView"

    sampled: Sampled
    answer: Answer
    shift: Shift
    level: float
    half_width: float | None
    predictor: str
    seed: int
    differences: tuple[Estimate, ...] = ()

    @property
    def data(self) -> Data:
        """The rows as numbers."""
        return self.sampled.data

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        """Every quantity's estimate."""
        own = [one for part in self.answer.parts for one in part.estimates]
        return tuple(map(self._as_reported, (*own, *self.differences)))

    def _as_reported(self, one: Estimate) -> Estimate:
        if not self.sampled.has_extreme_chances:
            return one
        best, plain = no_interval(one.estimate), no_interval(one.plain.estimate)
        return replace(one, **vars(best), plain=plain, gain=Gain())

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self.estimates)

    def _named(self, name: object) -> list[Estimate]:
        """Match a name in any normal form of its accents."""
        return [one for one in self if tidy(str(name)) == tidy(one.name)]

    def __contains__(self, name: object) -> bool:
        return bool(self._named(name))

    def __getitem__(self, name: str) -> Estimate:
        found = [one for one in self if one.name == name] or self._named(name)
        if not found and self.estimates[0].group is not None:
            prefixes = {one.name.removesuffix(one.group or "") for one in self}
            found = [one for prefix in prefixes for one in self._named(f"{prefix}{name}")]
        if len(found) != 1:
            names = [repr(one.name) for one in self]
            raise InputKeyError("name", f"name {name!r} is not one of {listed(names, 30)}")
        return found[0]

    def difference(self, first: object, second: object) -> Estimate:
        """Return one group's estimate less another's, with its interval and its p-value for 0.

        The two are values of the column `by`. With two classes, the difference is in the share of
        the second. With more, give full names, such as "high: cut=Good".

        Parameters
        ----------
        first, second
            The two groups.

        Examples
        --------
        >>> import numpy as np
        >>> from dragsim.learn import infer
        >>> rng = np.random.default_rng(0)
        >>> X = np.column_stack([rng.normal(size=1200), rng.integers(2, size=1200)])
        >>> y = X[:200] @ [2, 1] + rng.normal(size=200)
        >>> gap = infer(X[:200], y, X[200:], by=1).difference(1, 0)
        >>> gap.low < 1 < gap.high, gap.se < gap.plain.se
        (True, True)
        """
        if not self.answer.by_group:
            raise InputValueError("by", "a difference needs groups: give `by` to infer")
        for groups in reversed(self.answer.by_group):
            names = [one.name for one in groups.estimates]
            if first in names and second in names:
                pair = [names.index(str(one)) for one in (first, second)]
                break
        else:
            groups = self.answer.by_group[-1]
            pair = [_group_place(groups, "first", first), _group_place(groups, "second", second)]
            if len(self.answer.by_group) > 2:
                example = groups.estimates[pair[0]].name
                message = f"first and second must name one class too, as in {example!r}"
                raise InputKeyError("first", message)
        if pair[0] == pair[1]:
            raise InputValueError("second", f"second must be another group than {first!r}")
        return self._as_reported(groups.difference(pair[0], pair[1], self.level))

    def labels_needed(self, name: str, half_width: float) -> LabelsNeeded:
        """Return the n that gives an interval of this half-width, with and without unlabelled rows.

        The new labels are for rows drawn from the unlabelled ones as the others were. Of the plain
        variance V/n, the part ρ·V/n falls with the number of labels, and the rest stays. The
        predictor is taken to stay as good as it is, so a number above today's n errs high.

        Parameters
        ----------
        name : str
            The quantity.
        half_width : float
            In its units.

        Examples
        --------
        >>> import numpy as np
        >>> from dragsim.learn import infer
        >>> X = np.random.default_rng(0).normal(size=(5000, 2))
        >>> result = infer(X[:100, :1], X[:100] @ [2, 1], X[100:, :1])
        >>> needed = result.labels_needed("mean", half_width=0.15)
        >>> needed.with_unlabeled < needed.plain / 3
        True
        """
        half_width = checks.real("half_width", half_width, above=0)
        one = self[name]
        n = self.labeled
        if not self.sampled.sampling.has_whole_units:
            raise InputValueError("half_width", f"half_width cannot be planned. {WITHIN_CLUSTERS}")

        def shrinkage(interval: Interval) -> float:
            """Return the factor by which the variance must fall."""
            now = (interval.high - interval.low) / 2
            if not 0 < now < 1e9 * half_width:
                message = f"half_width cannot be planned for {name!r}, whose own is {now:.3g}"
                raise InputValueError("half_width", message)
            return min(half_width / now, 1e9) ** 2

        plain = n / shrinkage(one.plain)
        # At m labels the variance, as a share of today's plain one, is ρ_eff − ρ + ρ·n/m.
        room = one.rho_effective * (shrinkage(one) - 1) + one.gain.rho
        needed = one.gain.rho * n / room if room > 0 else math.inf
        if needed > n + self.unlabeled:  # no unlabelled row would be left
            needed = plain
        counts = (min(needed, plain), plain)
        return LabelsNeeded(*(max(math.ceil(count - 1e-6), MIN_LABELED) for count in counts))


def _group_place(groups: ByGroup, argument: str, wanted: object) -> int:
    labels = [str(one.group) for one in groups.estimates]
    place = label_place(labels, str(wanted))
    if place is None:
        message = f"{argument} is {wanted!r}, which is no group with an estimate: {listed(labels)}"
        raise InputKeyError(argument, message)
    return place


def differences_from(answer: Answer, versus: object, level: float) -> Iterator[Estimate]:
    """Yield each other group's difference from the group `versus`."""
    for groups in answer.by_group:
        reference = _group_place(groups, "versus", versus)
        others = (place for place in range(len(groups.estimates)) if place != reference)
        yield from (groups.difference(place, reference, level) for place in others)
