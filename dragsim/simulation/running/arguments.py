"""Which of a study's names a user's function takes."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from dragsim.report.words import listed
from dragsim.runtime.errors import InputTypeError, InputValueError


@dataclass(frozen=True)
class UserFunction:
    """A user's function, and the keywords that it takes: factors, and for a method perhaps rng."""

    function: Callable[..., Any]
    keywords: tuple[str, ...]
    fixed: Mapping[str, Any] = field(default_factory=dict)  # a method's tuning, and `level`
    name: str | None = None  # a method's, which seeds its rng whatever its tuning
    takes_data: bool = False  # a truth that varies with the data set

    def arguments(self, setting: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keywords that are the same in all of a setting's replications."""
        return {name: setting[name] for name in self.keywords if name in setting} | dict(self.fixed)


def wanted(
    argument: str, who: str, function: Any, offered: Collection[str], *, first: int, rest: bool
) -> UserFunction:
    """Find the `offered` names that a function takes after its `first` parameters.

    With `rest`, its **keywords take all the others.
    """
    if not callable(function):
        raise InputTypeError(argument, f"{who} must be a function, not {function!r:.60}")
    problem = None
    for signature in _signatures(function):
        parameters = list(signature.parameters.values())
        named = {one.name for one in parameters[first:] if one.kind != one.POSITIONAL_ONLY}
        if rest and any(one.kind == one.VAR_KEYWORD for one in parameters):
            named.update(offered)
        if isinstance(function, functools.partial):
            named.difference_update(_unnamed(function).keywords)
        names = tuple(name for name in offered if name in named)
        try:
            signature.bind(*[None] * first, **dict.fromkeys(names))
        except TypeError as error:
            problem = error
        else:
            return UserFunction(function, names)
    if problem is None:
        return UserFunction(function, ())
    given = listed([*(["rng", "size"] if argument == "draw" else ["the data"])[:first], *offered])
    message = f"{who} cannot be called: {problem}. It can be given {given or 'nothing'}."
    raise InputTypeError(argument, message)


def parameters_of(function: Any) -> Mapping[str, inspect.Parameter]:
    """Return a function's parameters, if it tells them."""
    return next((one.parameters for one in _signatures(function)), {})


def requires(function: Any, name: str, *, first: int) -> bool:
    """Tell whether a function has a parameter, after its `first`, that has no default."""
    later = list(parameters_of(function).values())[first:]
    return any(one.name == name and one.default is one.empty for one in later)


def _unnamed(function: Any) -> Any:
    """Undo `update_wrapper` on a partial, which hides what it has been given."""
    if not isinstance(function, functools.partial):
        return function
    return functools.partial(_unnamed(function.func), *function.args, **function.keywords)


def _signatures(function: Any) -> list[inspect.Signature]:
    """Return a function's signature, and then its decorator's if that has one of its own."""
    signatures = []
    with suppress(ValueError):  # some built-in functions do not tell
        signatures.append(inspect.signature(_unnamed(function)))
        outer = inspect.signature(_unnamed(function), follow_wrapped=False)
        if all(one.kind != one.VAR_POSITIONAL for one in outer.parameters.values()):
            signatures.append(outer)
    return signatures


def named_methods(methods: Any, factors: Collection[str], level: float) -> dict[str, UserFunction]:
    """Check a dict of methods; or functions, which go by their own names."""
    given = [methods] if callable(methods) else methods
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise InputTypeError("methods", f"methods must be a dict of functions, not {methods!r}")
    named = {}
    function: Any
    for one in given.items() if isinstance(given, Mapping) else given:
        is_pair = isinstance(one, tuple) and len(one) == 2
        name, function = one if is_pair else (getattr(one, "__name__", "method"), one)
        if not isinstance(name, str) or not name.strip():
            raise InputTypeError("methods", f"methods must have text as names, not {name!r}")
        if name in named:
            message = f"methods has the name {name!r} twice: give a dict, with a name for each"
            raise InputValueError("methods", message)
        takes_level = callable(function) and requires(function, "level", first=1)
        fixed = {"level": level} if takes_level and "level" not in factors else {}
        offered = [*factors, "rng", *fixed]
        found = wanted("methods", f"method {name!r}", function, offered, first=1, rest=False)
        named[name] = replace(found, fixed=fixed, name=name)
    if not named:
        raise InputValueError("methods", "methods must hold at least one function")
    return named


def factors_taken(method: UserFunction) -> list[str]:
    """Return the factors that reach a method, each with any default that it overrides."""
    factors = [name for name in method.keywords if name != "rng" and name not in method.fixed]
    parameters = [one.parameters for one in _signatures(method.function)]
    defaults = {name: one[name].default for one in parameters for name in factors if name in one}
    return [
        name
        if defaults[name] is inspect.Parameter.empty or defaults[name] is ...
        else f"{name} (in place of its default, {defaults[name]!r:.20})"
        for name in factors
    ]
