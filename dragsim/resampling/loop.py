"""The one loop over resamples. It is compiled for a Numba function, with the same results."""

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.resampling.parts import Membership

_NUMBERS = (float, int, np.number, np.bool_)


@dataclass(frozen=True)
class Loop:
    """Applies a function to resamples of one data set. What it raises is passed on, or `caught`."""

    function: Callable[..., Any]
    data: Any
    samples: Membership
    keywords: Mapping[str, Any]
    takes_parts_apart: bool = False  # f(X, y), and not f(data)
    takes_ones: bool = False  # as its weights
    caught: Callable[[Exception], Any] | None = None

    @cached_property
    def _parts(self) -> dict[Hashable, Any]:
        return self.samples.split(self.data)

    @cached_property
    def _drawn(self) -> dict[Hashable, int]:
        return {key: sample for key, sample in self.samples.of_part.items() if sample is not None}

    def _arguments(self, parts: Mapping[Hashable, Any]) -> tuple[Any, ...]:
        if self.takes_parts_apart:
            return tuple(parts.values())
        return (self.samples.joined(self.data, parts),)

    def on(self, arguments: Sequence[Any], size: int = 0, **more: Any) -> Any:
        """Return one output. The function may change its weights, and may reuse what it returns."""
        if self.takes_ones:
            more.setdefault("weights", np.ones(size))
        try:
            output = self.function(*arguments, **self.keywords, **more)
        except Exception as error:
            if self.caught is None or isinstance(error, MemoryError):
                raise
            return self.caught(error)
        return output if isinstance(output, float) else copy.copy(output)

    def on_rows(self, rows: Sequence[Indices], **more: Any) -> Any:
        """Return the output for these rows of each sample."""
        resample = self.samples.resampled(self._parts, rows)
        return self.on(self._arguments(resample), len(rows[0]), **more)

    def outputs(self, rows: Sequence[Indices]) -> Sequence[Any] | Floats:
        """Return an output for each resample, given each sample's rows in all of them."""
        if not all(type(self._parts[key]) is np.ndarray for key in self._drawn):
            return list(map(self.on_rows, zip(*rows, strict=True)))
        if self._can_be_compiled and (found := self._compiled(rows)) is not None:
            return found
        stacks = {key: self._parts[key].take(rows[at], axis=0) for key, at in self._drawn.items()}
        bags: Iterable[tuple[Any, ...]] = zip(*stacks.values(), strict=True)
        if len(stacks) < len(self._parts) or not (
            self.takes_parts_apart or self.samples.is_one_part
        ):
            bags = (
                self._arguments(self._parts | dict(zip(stacks, one, strict=True))) for one in bags
            )
        size = rows[0].shape[1]
        return [self.on(bag, size) for bag in bags]

    @cached_property
    def _can_be_compiled(self) -> bool:
        """Tell a Numba function that takes arrays and numbers, and every argument by position."""
        return (
            hasattr(self.function, "nopython_signatures")
            and (self.takes_parts_apart or not isinstance(self.data, list | Mapping))
            and all(isinstance(one, (np.ndarray, *_NUMBERS)) for one in self._parts.values())
            and all(
                self._parts[key].size and not self._parts[key].dtype.hasobject
                for key in self._drawn
            )
            and _defaults(self.function) is not None
        )

    def _compiled(self, rows: Sequence[Indices]) -> Floats | None:
        """Return None if any resample fails or gives another shape. Python then tells which."""
        rng = self.keywords.get("rng")
        before = rng and rng.bit_generator.state
        with contextlib.suppress(Exception):
            if (found := self._in_one_call(rows)) is not None:
                return found
        if rng:
            rng.bit_generator.state = before
        return None

    @cached_property
    def _sources(self) -> list[Any]:
        return [np.array(self._parts[key], order="C") for key in self._drawn]

    def _in_one_call(self, rows: Sequence[Indices]) -> Floats | None:
        sources = self._sources
        by_part = tuple(np.ascontiguousarray(rows[sample]) for sample in self._drawn.values())
        resample = [one.take(own[0], axis=0) for one, own in zip(sources, by_part, strict=True)]
        arguments = self._arguments(self._parts | dict(zip(self._drawn, resample, strict=True)))
        ones = np.ones(rows[0].shape[1] if self.takes_ones else 0)
        given = {**self.keywords, "weights": ones} if self.takes_ones else self.keywords
        later = list((_defaults(self.function) or {}).items())[len(arguments) :]
        arguments += tuple(given.get(name, default) for name, default in later)

        first = self.function(*arguments)  # Numba compiles it here, with the user's own options
        if not isinstance(first, _NUMBERS) and getattr(first, "dtype", None) != np.float64:
            return None
        estimates = np.full((len(rows[0]), np.size(first)), np.ravel(first), dtype=np.float64)
        word = np.uint64 if all(one[0].nbytes % 8 == 0 for one in sources) else np.uint8

        def as_words(arrays: list[Any]) -> tuple[Any, ...]:
            return tuple(one.reshape(len(one), -1).view(word) for one in arrays)

        over_the_rest = _compiled_loop(self.function)
        if over_the_rest(
            as_words(sources), by_part, as_words(resample), ones, arguments, estimates
        ):
            return estimates.reshape(len(estimates), *np.shape(first))
        return None


@functools.lru_cache(maxsize=100)
def _defaults(function: Any) -> dict[str, Any] | None:
    parameters = inspect.signature(function).parameters.values()
    is_plain = all(one.kind == one.POSITIONAL_OR_KEYWORD for one in parameters)
    return {one.name: one.default for one in parameters} if is_plain else None


@functools.lru_cache(maxsize=100)
def _compiled_loop(function: Any) -> Any:
    """Return the loop over all resamples but the first. It has Python's errors, as Numba does."""
    import numba

    def over_the_rest(
        sources: Any, rows: Any, resample: Any, ones: Floats, arguments: Any, estimates: Floats
    ) -> bool:
        for bag in range(1, len(estimates)):
            for part in range(len(sources)):  # `resample` is the memory of the `arguments`
                source, own, target = sources[part], rows[part][bag], resample[part]
                if source.shape[1] == 1:
                    for place in range(len(own)):
                        target[place, 0] = source[np.uint64(own[place]), 0]
                else:
                    for place in range(len(own)):
                        for column in range(source.shape[1]):
                            target[place, column] = source[own[place], column]
            ones[:] = 1
            estimate = np.asarray(function(*arguments)).ravel()
            if estimate.size != estimates.shape[1]:
                return False
            for component in range(estimate.size):
                estimates[bag, component] = estimate[component]
        return True

    return numba.njit(nogil=True)(over_the_rest)
