"""Which of a study's names a user's function takes."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from dragsim.report.words import listed
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.users_code import signature_of
from dragsim.simulation.running.data_sets import with_own_levels

# In a wrapper's signature, the default of a parameter that is either the data's y or a factor.
Y_OR_FACTOR = ...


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

    def at(self, setting: Mapping[str, Any]) -> Callable[..., Any]:
        """Return the function with those keywords filled in."""
        return with_own_levels(self.function, self.arguments(setting))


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


def later_parameters(function: Any, first: int) -> dict[str, Any]:
    """Return the defaults of what a function can be given by name after its `first` parameters."""
    given = _unnamed(function).keywords if isinstance(function, functools.partial) else ()
    return {
        one.name: one.default
        for one in list(parameters_of(function).values())[first:]
        if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY) and one.name not in given
    }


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
        signatures.append(signature_of(_unnamed(function)))
        outer = signature_of(_unnamed(function), follow_wrapped=False)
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


def _overridden(function: Any, factors: Collection[str]) -> dict[str, Any]:
    """Return the defaults that a function has for some factors, which take their place."""
    return {
        name: one.default
        for signature in _signatures(function)
        for name, one in signature.parameters.items()
        if name in factors and all(one.default is not none for none in (one.empty, Y_OR_FACTOR))
    }


def check_no_default_is_taken(
    argument: str, who: str, function: Any, factors: Collection[str]
) -> None:
    """Refuse to put a factor of `draw` in the place of a default. The names may agree by chance."""
    for name, default in _overridden(function, factors).items():
        raise InputValueError(
            argument,
            f"{who} has the default {name}={default!r:.20}, and draw takes a factor of that name. "
            f"If it is to get the factor, remove the default. If not, fix its own {name} with "
            "functools.partial, or rename the factor.",
        )


def factors_taken(method: UserFunction) -> list[str]:
    """Return the factors that reach a method, each with any default that it overrides."""
    factors = [name for name in method.keywords if name != "rng" and name not in method.fixed]
    defaults = _overridden(method.function, factors)
    return [
        f"{name} (in place of its default, {defaults[name]!r:.20})" if name in defaults else name
        for name in factors
    ]
