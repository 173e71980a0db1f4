"""Apply a method to a data set and to its resamples, for the check of a bootstrap."""

import copy
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.resampling.loop import Loop
from dragsim.resampling.parts import Membership
from dragsim.resampling.scheme import Draws, Resampling
from dragsim.runtime.errors import InputValueError, warn
from dragsim.simulation.running.arguments import later_parameters
from dragsim.simulation.running.outputs import RESAMPLES
from dragsim.simulation.wrapper import (
    Aligner,
    OwnScheme,
    Wrapper,
    check_own_scheme,
    estimate_in,
    own_resamples,
)

SHARE = "share of the rows"  # m/n
FAILED = "share of resamples that failed"
FAILURE = "a resample failed with "
FURTHER_KEYS = (RESAMPLES, SHARE, FAILED)
_USUAL = 39  # resamples, whose extremes give a 95% interval
_MOST_KEPT = 99  # for the check of their law; all count for the intervals
_AS_GIVEN = Membership({0: None}, is_one_part=True)


def rank_of_an_end(resamples: Any, level: float) -> Any:
    """Return k = ⌊(B + 1)·(1 − level)/2⌋."""
    return np.floor((resamples + 1) * (1 - level) / 2 + 1e-9).astype(int)


def resample_count(scheme: Resampling | OwnScheme, level: float) -> int:
    """Return the resamples of each data set."""
    least = math.ceil(2 / (1 - level) - 1 - 1e-6)
    count: int = getattr(scheme, "resamples", None) or max(_USUAL, least)
    if count < max(least, 2):
        message = f"resamples must be at least {max(least, 2):,} for an interval at level {level:g}"
        raise InputValueError("resamples", f"{message}, not {count:,}")
    return Resampling(resamples=count).resamples or count  # which holds it to the limit


@dataclass(frozen=True)
class ResampledMethod(Wrapper):
    """Returns the estimate, those of some resamples, and the k-th least and greatest of all."""

    scheme: Resampling | OwnScheme
    samples: Membership | None  # None for a function
    count: int
    level: float
    batch: int | None

    def public_call(self) -> tuple[Any, ...]:
        """Return the arguments of `asymptotics` that it depends on."""
        samples = self.samples and dict(self.samples.of_part)
        return "asymptotics", self.function, self.scheme, samples, self.count, self.level

    def _offered(self) -> Mapping[str, Any]:
        return {**(later_parameters(self.scheme, 2) if callable(self.scheme) else {}), **self.takes}

    def check(self, data: Any, keywords: Mapping[str, Any], batch: int | None) -> None:
        """Refuse a scheme that cannot be drawn from this data set."""
        if callable(self.scheme):
            check_own_scheme("bootstrap", self.scheme, data, keywords)
        else:
            self.draws(data)

    def draws(self, data: Any) -> Draws:
        """Return the scheme at one data set."""
        assert self.samples is not None
        assert isinstance(self.scheme, Resampling)
        lengths = self.samples.lengths(self.samples.split(data), is_batch=bool(self.batch))
        return Draws.of(self.scheme, lengths)

    def __call__(self, data: Any, /, rng: np.random.Generator, **keywords: Any) -> Any:
        """Return those outputs. A resample on which the method fails gives NaN."""
        own = {name: value for name, value in keywords.items() if name in self.takes}
        own |= {"rng": rng} if "rng" in self.takes else {}
        output = copy.copy(self.function(copy.deepcopy(data), **own))
        if estimate_in(output) is None:
            return np.full(self.batch or (), np.nan)
        aligner = Aligner(output, is_batch=bool(self.batch))

        share = 1.0
        if callable(self.scheme):
            resample = own_resamples(self.scheme, data, keywords, rng)
            loop = Loop(
                lambda **own: self.function(resample(), **own), data, _AS_GIVEN, own, caught=_lost
            )
            turns: Iterator[Sequence[Any] | Floats] = ([loop.on(())] for _ in range(self.count))
        else:
            draws = self.draws(data)
            share = draws.share
            own |= {"n": max(round(own["n"] * share), 1)} if "n" in own else {}
            turns = self._by_rows(data, draws, own, rng)
        estimates = np.concatenate([aligner.stacked(outputs)[0] for outputs in turns])
        estimates[np.isinf(estimates)] = np.nan

        is_known = ~np.isnan(estimates)
        known = is_known.sum(axis=0, keepdims=True)
        k = np.maximum(rank_of_an_end(known, self.level), 1)
        in_order = np.sort(estimates, axis=0)  # NaN comes last
        has_none = ~is_known.reshape(self.count, self.batch or 1, -1).any(axis=2)
        found = {
            "estimate": estimate_in(output),
            "low": np.take_along_axis(in_order, k - 1, axis=0)[0],
            "high": np.take_along_axis(in_order, known - k, axis=0)[0],
            RESAMPLES: np.moveaxis(estimates[:_MOST_KEPT], 0, 1 if self.batch else 0),
            SHARE: np.full(self.batch or (), share),
            FAILED: has_none.mean(axis=0).reshape(self.batch or ()),
        }
        has_truth = estimate_in(output) is not output and "truth" in output
        return found | ({"truth": output["truth"]} if has_truth else {})

    def _by_rows(
        self, data: Any, draws: Draws, keywords: Mapping[str, Any], rng: np.random.Generator
    ) -> Iterator[Sequence[Any] | Floats]:
        assert self.samples is not None
        loop = Loop(self.function, data, self.samples, keywords, caught=_lost)
        if self.batch:  # one resample of every data set in the batch at a time
            return ([loop.on_rows(draws.rows(self.batch, rng))] for _ in range(self.count))
        shapes = (getattr(part, "shape", ()) for part in self.samples.split(data).values())
        columns = max(itertools.chain([1], (math.prod(shape[1:]) for shape in shapes)))
        return map(loop.outputs, draws.in_turns(self.count, columns, rng))


def _lost(error: Exception) -> float:
    warn(f"{FAILURE}{type(error).__name__}: {error}")
    return np.nan
