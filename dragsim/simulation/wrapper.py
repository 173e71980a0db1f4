"""The base of dragsim's own methods that wrap a user's function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Any


@dataclass(frozen=True)
class Wrapper:
    """A method that takes a data set, `rng`, and whatever the user's function within it `takes`."""

    function: Callable[..., Any]
    takes: Mapping[str, Any]  # the defaults, by name

    def check(self, data: Any, keywords: Mapping[str, Any], batch: int | None) -> None:
        """Refuse, before the run, a study in which every replication would fail."""
        raise NotImplementedError

    def public_call(self) -> tuple[Any, ...]:
        """Return the public name and arguments that made it. A store knows it by those."""
        raise NotImplementedError

    @property
    def __signature__(self) -> Signature:
        defaults = {**self.takes, "rng": Parameter.empty}
        named = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=defaults[name]) for name in defaults
        ]
        return Signature([Parameter("_data", Parameter.POSITIONAL_ONLY), *named])
