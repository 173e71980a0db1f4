"""One of the paper's methods around a user's function, as `methods_for` returns it."""

import dataclasses
import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dragsim.arrays import Floats, Indices
from dragsim.data.frames import Rows
from dragsim.estimators.dragging.function_weights import Weigher, shape_of, shared_weights, tables
from dragsim.estimators.ratios.choice import RatioChoice
from dragsim.resampling.loop import Loop
from dragsim.resampling.parts import Membership, is_list_of_arrays, samples_of
from dragsim.resampling.scheme import MAX_ROWS, Draws, Resampling
from dragsim.resampling.variance import BagVariance
from dragsim.runtime.errors import InputTypeError, InputValueError, UnfitMethodError
from dragsim.runtime.seeds import Seed
from dragsim.simulation.running.arguments import later_parameters, parameters_of, wanted
from dragsim.simulation.wrapper import (
    Aligner,
    OwnScheme,
    Wrapper,
    check_own_scheme,
    estimate_in,
    own_resamples,
)
from dragsim.traits import TRAITS

_LEAST_BAGS_FOR_AN_ERROR = 1000
_BAGS_PER_ROOT_N = 25  # by default
_LEAST_PER_ROOT_N = 20  # with fewer, the error's own noise is over a tenth of it


class _Data(NamedTuple):
    """A data set, taken apart."""

    labeled: Any
    unlabeled: Rows | None
    is_apart: bool  # whether the estimator gets each labelled part as an argument of its own

    @property
    def arguments(self) -> tuple[Any, ...]:
        return tuple(self.labeled) if self.is_apart else (self.labeled,)

    @property
    def as_three(self) -> tuple[Rows, Any, Rows]:
        X, y = self.labeled
        return X, y, self.unlabeled


@dataclass(frozen=True, kw_only=True)
class AppliedMethod(Wrapper):
    """A method of one of the five kinds."""

    kind: str
    needs_weights: bool  # even for a plain fit
    ratio: RatioChoice
    bags: int | None  # None for as many as an error needs
    bag_fraction: float | None  # the method's own, in place of the scheme's size
    scheme: Resampling | OwnScheme
    se: bool

    def public_call(self) -> tuple[Any, ...]:
        """Return the arguments of `methods_for`, as far as this method uses them."""
        bags = self.bags, self.bag_fraction, self.scheme, self.se
        return "methods_for", self.function, self.kind, self.ratio, bags

    def _offered(self) -> Mapping[str, Any]:
        return {**(later_parameters(self.scheme, 2) if callable(self.scheme) else {}), **self.takes}

    def check(self, data: Any, keywords: Mapping[str, Any], batch: int | None) -> None:
        """Refuse data sets that the estimator or the bags cannot take."""
        if batch:
            message = "batch cannot be used with methods_for, which takes one data set at a time"
            raise InputValueError("batch", message)
        own = self._taken_apart(data, keywords)
        if own.unlabeled is not None:
            try:
                tables(own.labeled[0], own.unlabeled)
            except (TypeError, ValueError) as error:
                message = f"draw must return (X, y, X_unlabeled) if it has three parts: {error}"
                raise InputValueError("draw", message) from error
        if callable(self.scheme):
            check_own_scheme("resampling", self.scheme, data, keywords)
        elif TRAITS[self.kind].bagged or TRAITS[self.kind].weighted:
            self._bag_count(self._draws(own)[1])
        is_compiled = hasattr(self.function, "nopython_signatures")
        if is_compiled and any(hasattr(one, "to_numpy") for one in own.arguments):
            message = (
                "estimator is a Numba function, which takes no frames: draw them with to_numpy()"
            )
            raise InputTypeError("estimator", message)
        count = len(own.arguments)
        if count == 2:
            self._check_takes_y()
        who = f"estimator, which gets {'X and y' if count == 2 else 'the rows'},"
        factors = [name for name in keywords if name in self.takes]
        offered = [*factors, "rng", "weights"]
        found = wanted("estimator", who, self.function, offered, first=count, rest=False)
        if clash := [name for name in factors if name not in found.keywords]:
            message = f"{who} must not call y by a factor's name, {clash[0]}"
            raise InputValueError("estimator", message)

    @cached_property
    def _second(self) -> inspect.Parameter | None:
        """The estimator's second parameter, if it can be given by position."""
        later = list(parameters_of(self.function).values())[1:2]
        return next((one for one in later if one.kind != one.KEYWORD_ONLY), None)

    def _check_takes_y(self) -> None:
        """Refuse to put y in the place of an option, such as `np.median`'s axis."""
        second = self._second
        if second and second.default is not second.empty and second.name.lower() != "y":
            raise InputTypeError(
                "estimator",
                f"estimator gets X and y, and would take y for its option `{second.name}`: "
                "write it as a function of both, such as lambda X, y: np.median(y)",
            )

    def _taken_apart(self, data: Any, keywords: Mapping[str, Any]) -> _Data:
        """A tuple has the estimator's arguments. So has a short list, if it takes a y."""
        takes_y = self._second and self._second.name not in (*keywords, "rng", "weights")
        is_apart = isinstance(data, tuple) and any(map(np.iterable, data))
        is_apart |= bool(takes_y) and is_list_of_arrays(data) and len(data) <= 3
        if is_apart and len(data) > 3:
            message = "draw must return rows, a dict, (X, y) or (X, y, X_unlabeled)"
            raise InputValueError("draw", f"{message}, not {len(data)} parts")
        unlabeled = data[2] if is_apart and len(data) == 3 else None
        if unlabeled is not None and shape_of(unlabeled)[:1] == (0,):
            unlabeled = None
        if TRAITS[self.kind].weighted and unlabeled is None:
            raise InputValueError(
                "methods",
                f"{self.kind} needs unlabelled rows: let draw return (X, y, X_unlabeled), or give "
                'methods_for only ["base", "bagging"]',
            )
        return _Data(tuple(data[:2]) if is_apart else data, unlabeled, is_apart)

    def _draws(self, own: _Data) -> tuple[Membership, Draws]:
        scheme = self.scheme
        assert isinstance(scheme, Resampling)
        given = scheme.samples
        if own.is_apart and isinstance(given, tuple) and len(given) == 3:
            if given[2] is not None:
                message = "samples must have None for the third part, which is unlabelled"
                raise InputValueError("samples", f"{message}: give three samples as a dict")
            given = given[:2]
        samples = samples_of([[own.labeled]], given)
        lengths = samples.lengths(samples.split(own.labeled))
        if self.se and len(lengths) > 1:
            raise InputValueError("se", "se has no formula for bags of several samples")
        if self.bag_fraction is not None:
            n = lengths[0]
            size = round(self.bag_fraction * n)
            most = MAX_ROWS if scheme.replace else n - 1
            if not 1 <= size <= most:
                message = (
                    f"bag_fraction must give bags of 1 to {most:,} rows, not {size:,} of {n:,}"
                )
                raise InputValueError("bag_fraction", message)
            scheme = dataclasses.replace(scheme, size=size)
        return samples, Draws.of(scheme, lengths)

    def _bag_count(self, draws: Draws) -> int:
        root_n = math.sqrt(draws.lengths[0])
        if self.bags is None:
            return max(_LEAST_BAGS_FOR_AN_ERROR, math.ceil(_BAGS_PER_ROOT_N * root_n))
        if self.se and self.bags < (least := math.ceil(_LEAST_PER_ROOT_N * root_n)):
            raise InputValueError(
                "bags",
                f"bags must be at least {least:,} for a standard error from {draws.lengths[0]:,} "
                f"rows, not {self.bags:,}. Leave it out for enough of them.",
            )
        return self.bags

    def __call__(self, data: Any, /, rng: Seed = None, **keywords: Any) -> Any:
        """Return the estimate from one data set, or with `se` a dict of it and its error."""
        traits = TRAITS[self.kind]
        rng = np.random.default_rng(rng)
        own = self._taken_apart(data, keywords)
        given = {name: value for name, value in keywords.items() if name in self.takes}
        given |= {"rng": rng} if "rng" in self.takes else {}
        if traits.bagged and callable(self.scheme):
            resample = own_resamples(self.scheme, data, keywords, rng)
            bags = (self._taken_apart(resample(), keywords) for _ in range(self.bags or 0))
            return _averaged(([self._one_fit(bag, given, None)], None) for bag in bags)

        weights = None
        if traits.weighted and not traits.refits_weights:  # eqs 1 to 3
            self._draws(own)
            weights = shared_weights(self.ratio, *own.as_three)
        if not traits.bagged:  # eq. 4, or with the weights eq. 6
            return self._one_fit(own, given, weights.checked_copy() if weights else None)

        samples, draws = self._draws(own)
        loop = Loop(self.function, own.labeled, samples, given, own.is_apart, self.needs_weights)
        chances = weights.checked_copy() if weights else np.ones(draws.lengths[0])
        is_by_rows = len(draws.lengths) == 1 and draws.block == 1
        columns = max(1, math.prod(shape_of(own.arguments[0])[1:]))
        turns = draws.in_turns(
            self._bag_count(draws), columns, rng, chances if is_by_rows else None
        )
        if traits.refits_weights:  # section 4.2: uniform bags, each with weights of its own
            weigher = Weigher(self.ratio, *own.as_three)
            return _averaged(
                ([loop.on_rows([bag], weights=weigher.solve(bag).checked_copy())], None)
                for (rows,) in turns
                for bag in rows
            )
        variance = None
        if self.se:
            basis = weights.basis() if weights else np.empty((len(chances), 0))
            variance = BagVariance(draws, chances, basis)
        return _averaged(((loop.outputs(rows), rows[0]) for rows in turns), variance)

    def _one_fit(self, own: _Data, keywords: dict[str, Any], weights: Floats | None) -> Any:
        if weights is None and self.needs_weights:
            first = own.arguments[0]
            first = next(iter(first.values())) if isinstance(first, Mapping) else first
            weights = np.ones(shape_of(first)[0])
        writable = (part.copy() if isinstance(part, np.ndarray) else part for part in own.arguments)
        return self.function(
            *writable, **keywords, **({} if weights is None else {"weights": weights})
        )


def _averaged(
    turns: Iterator[tuple[Sequence[Any] | Floats, Indices | None]],
    variance: BagVariance | None = None,
) -> Any:
    """Return the mean of the bags' estimates, given a few outputs and their rows at a time."""
    total: Any = 0.0
    count = 0
    for outputs, rows in turns:
        if not count:
            _check_can_be_averaged(outputs[0])
            aligner = Aligner(outputs[0])
        estimates, is_whole = aligner.stacked(outputs)
        if not is_whole:
            raise InputValueError(
                "estimator",
                "the estimator returned other components in one bag than in another, as when a bag "
                "lacks a category",
            )
        total = total + estimates.sum(axis=0)
        count += len(estimates)
        if variance and rows is not None:
            variance.add(rows, estimates.reshape(len(rows), -1))

    def named(values: Floats) -> Any:
        return values if aligner.names is None else pd.Series(values, index=list(aligner.names))

    if variance is None:
        return named(total / count)
    se = np.sqrt(variance.variance()).reshape(aligner.shape)[()]
    return {"estimate": named(total / count), "se": named(se)}


def _check_can_be_averaged(output: Any) -> None:
    """Of a dict of outputs, only the estimate is kept: a bag's se is not the mean's."""
    if not isinstance(output, Mapping):
        return
    if estimate_in(output) is None and "estimate" not in output:
        raise UnfitMethodError("estimator", "estimator returns no estimate for its bags to average")
    if "truth" in output and "estimate" in output:
        raise UnfitMethodError(
            "estimator",
            "estimator returns its own truth, which would differ from bag to bag. Give `truth` to "
            "the study, as a function of the data if need be.",
        )
