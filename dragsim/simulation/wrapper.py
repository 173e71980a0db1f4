"""What dragsim's own methods share, that apply a user's function to resamples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.data.names import places
from dragsim.resampling.scheme import Resampling
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.simulation.running.arguments import wanted
from dragsim.simulation.running.components import named_numbers
from dragsim.simulation.running.data_sets import protected
from dragsim.simulation.running.outputs import KEYS

OwnScheme = Callable[..., Any]  # scheme(rng, data), which may also name factors


@dataclass(frozen=True)
class Wrapper:
    """A method that takes a data set, `rng`, and whatever the user's functions within it take."""

    function: Callable[..., Any]
    takes: Mapping[str, Any]  # the defaults, by name

    def check(self, data: Any, keywords: Mapping[str, Any], batch: int | None) -> None:
        """Refuse, before the run, a study in which every replication would fail."""
        raise NotImplementedError

    def public_call(self) -> tuple[Any, ...]:
        """Return the public name and arguments that made it. A store knows it by those."""
        raise NotImplementedError

    def _offered(self) -> Mapping[str, Any]:
        return self.takes

    @property
    def __signature__(self) -> Signature:
        defaults = {**self._offered(), "rng": Parameter.empty}
        named = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=defaults[name]) for name in defaults
        ]
        return Signature([Parameter("_data", Parameter.POSITIONAL_ONLY), *named])


def checked_scheme(argument: str, scheme: Any) -> Resampling | OwnScheme:
    """Return a `Resampling`, or a function that draws a resample."""
    if isinstance(scheme, Resampling) or (callable(scheme) and not isinstance(scheme, type)):
        return scheme
    message = f"{argument} must be a dragsim.Resampling(...), or a function of rng and the data"
    raise InputTypeError(argument, f"{message}, not {scheme!r:.40}")


def own_resamples(
    scheme: OwnScheme, data: Any, keywords: Mapping[str, Any], rng: np.random.Generator
) -> Callable[[], Any]:
    """Return what draws one resample by the user's function, which cannot spoil the data set."""
    function = wanted("draw", "a scheme(rng, data)", scheme, keywords, first=2, rest=False)
    with_factors = function.at(keywords)
    return lambda: with_factors(rng, protected(data, {}, writable=True))


def check_own_scheme(
    argument: str, scheme: OwnScheme, data: Any, keywords: Mapping[str, Any]
) -> None:
    """Try the user's function once, since an error in it would only count as a failure."""
    try:
        resample = own_resamples(scheme, data, keywords, np.random.default_rng(0))()
    except Exception as error:
        message = f"{argument} is called as {argument}(rng, data), and failed with {error!r}"
        raise InputValueError(argument, message) from error
    if resample is None:
        raise InputValueError(argument, f"{argument} must return a data set, and returned None")


def estimate_in(output: Any) -> Any:
    """Return the estimate from a dict of outputs, or the output itself; None if there is none."""
    has_keys = isinstance(output, Mapping) and not output.keys().isdisjoint(KEYS)
    return output.get("estimate") if has_keys else output


class Aligner:
    """Turns the outputs of resamples into numbers, with their components in the order of one's."""

    def __init__(self, output: Any, *, is_batch: bool = False) -> None:
        self._is_batch = is_batch
        values, self.names = named_numbers(estimate_in(output), is_batch=is_batch)
        if values is None:
            message = f"the estimator returned {output!r:.60}, not a number or a vector"
            raise InputValueError("estimator", message)
        self.shape = values.shape

    def one(self, output: Any) -> Any:
        """Return an output's numbers, or None if it has other components."""
        if isinstance(output, float) and not self.shape:
            return output
        values, own = named_numbers(estimate_in(output), is_batch=self._is_batch)
        order = slice(None) if own == self.names else places(self.names or (), own or ())
        if values is None or values.shape != self.shape or order is None:
            return None
        return values if own == self.names else values[..., order]

    def stacked(self, outputs: Sequence[Any] | Floats) -> tuple[Floats, bool]:
        """Return a row for each output, and whether all had the components. The others are NaN."""
        if isinstance(outputs, np.ndarray) and outputs.shape[1:] == self.shape:
            return outputs, True
        rows = list(map(self.one, outputs))
        is_whole = all(one is not None for one in rows)
        if not is_whole:
            rows = [np.full(self.shape, np.nan) if one is None else one for one in rows]
        return np.array(rows, dtype=float), is_whole
