"""Read the rate and the limit that a user claims, before anything is run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.storage.code import is_frozen_law
from dragsim.simulation.asymptotics.laws import ClaimedLaw
from dragsim.simulation.running.arguments import wanted
from dragsim.simulation.running.components import as_floats
from dragsim.simulation.running.grid import Factors

_LEAST_DRAWS = 100
_USUAL = {"1/2": ("√n", r"$\sqrt{n}$"), "1": ("n", "$n$")}


@dataclass(frozen=True, eq=False)
class Scaling:
    """The factor of the errors at each n, and how it is written."""

    factors: Floats
    text: str
    formula: str  # for a figure
    is_claimed: bool


def by_method(argument: str, claim: Any, methods: Collection[str]) -> dict[str, Any]:
    """Return each method's claim, or None. A dict need not name them all."""
    if not isinstance(claim, Mapping):
        return dict.fromkeys(methods, claim)
    if argument == "limit" and claim and claim.keys().isdisjoint(methods):  # it is by component
        return dict.fromkeys(methods, claim)
    for name in claim:
        checks.choice(argument, name, methods)
    return {name: claim.get(name) for name in methods}


def scaling_of(rate: Any, n: Floats) -> Scaling:
    """Return n^rate, or rate(n); without a claim, √n."""
    if rate is None:
        return Scaling(np.sqrt(n), *_USUAL["1/2"], is_claimed=False)
    if callable(rate):
        factors = [checks.real("rate", rate(int(size)), above=0) for size in n]
        return Scaling(np.array(factors), "rate(n)", "rate(n)", is_claimed=True)
    if isinstance(rate, list | tuple | np.ndarray):
        message = "rate must be one exponent: give components with different rates a method each"
        raise InputTypeError("rate", message)
    exponent = checks.real("rate", rate, at_least=0, at_most=10)
    fraction = Fraction(exponent).limit_denominator(12)
    power = str(fraction) if abs(fraction - exponent) < 1e-9 else f"{exponent:g}"
    written = (f"n^({power})" if "/" in power else f"n^{power}", f"$n^{{{power}}}$")
    return Scaling(n**exponent, *_USUAL.get(power, written), is_claimed=True)


def limit_at(limit: Any, setting: Factors) -> Any:
    """Return the law in one setting, if `limit` is a function of that."""
    if hasattr(limit, "cdf") or not callable(limit):
        return limit
    function = wanted("limit", "limit", limit, setting, first=0, rest=True)
    return function.at(setting)()


@dataclass(frozen=True)
class _ColumnOf:
    """One component of a law whose parameters may be vectors, as in norm(0, [1, 2])."""

    law: Any
    part: int

    def __call__(self, x: Floats) -> Floats:
        shares = np.asarray(self.law.cdf(x[:, None]), dtype=float)
        return shares[:, self.part if shares.shape[1] > 1 else 0]


@dataclass(frozen=True)
class _Whole:
    law: Any

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(self.law.cdf(x), dtype=float)


def laws_of(limit: Any, labels: Sequence[int | str]) -> list[ClaimedLaw | None]:
    """Return each component's law: one for all, a list, a dict by name, or columns of draws."""
    if limit is None:
        return [None] * len(labels)
    if hasattr(limit, "columns") and any(isinstance(one, str) for one in labels):
        limit = {name: limit[name] for name in limit.columns}
    if isinstance(limit, Mapping):
        known = set(labels)
        if unknown := [name for name in limit if name not in known]:
            message = f"limit has {unknown[0]!r}, which is no method, and no component of the truth"
            raise InputValueError("limit", f"{message} ({listed(labels, 6)})")
        return [laws_of(limit.get(name), [name])[0] for name in labels]
    if hasattr(limit, "cdf"):
        _with_cdf(limit, 0, len(labels))
        return [_with_cdf(_margin(limit, part), part, len(labels)) for part in range(len(labels))]
    if (
        isinstance(limit, list | tuple)
        and len(limit) == len(labels)
        and any(hasattr(one, "cdf") for one in limit)
    ):
        return [laws_of(one, [name])[0] for one, name in zip(limit, labels, strict=True)]
    draws = as_floats(limit)
    if draws is None or not draws.ndim or draws.shape[1:] not in ((), (len(labels),)):
        raise InputTypeError(
            "limit",
            "limit must have a cdf, as scipy.stats.norm(0, 2) has, or be an array of draws, or a "
            f"function of the setting that returns one of those; not {limit!r:.50}",
        )
    if len(draws) < _LEAST_DRAWS or not np.isfinite(draws).all():
        message = f"limit needs at least {_LEAST_DRAWS} draws, all finite; it has {len(draws):,}"
        raise InputValueError("limit", message)
    columns = np.sort(draws.reshape(len(draws), -1), axis=0).T
    return [ClaimedLaw(draws=columns[part % len(columns)]) for part in range(len(labels))]


def _margin(law: Any, part: int) -> Any:
    """Return one component of a law of SciPy's with vectors as parameters; any other as it is."""
    if not is_frozen_law(law) or not any(map(np.ndim, [*law.args, *law.kwds.values()])):
        return law

    def own(parameter: Any) -> Any:
        return np.take(parameter, part, mode="wrap")

    return law.dist(*map(own, law.args), **{name: own(one) for name, one in law.kwds.items()})


def _with_cdf(law: Any, part: int, parts: int) -> ClaimedLaw:
    try:
        width = np.size(law.cdf(np.zeros(1)))
        found = ClaimedLaw(_ColumnOf(law, part) if width > 1 else _Whole(law))
        shares = found.cdf(np.array([-1e3, -1.0, 0.0, 1.0, 1e3]))
    except (TypeError, ValueError, IndexError) as error:
        raise InputValueError(
            "limit",
            f"limit's cdf must take an array of numbers ({error}). For a vector, give each "
            "component's own law, in a list or a dict.",
        ) from error
    if width not in (1, parts):
        message = f"limit has {width} components, but an estimate has {parts}"
        raise InputValueError("limit", message)
    if shares.shape != (5,) or not (np.diff([0, *shares, 1]) >= -1e-6).all():
        message = f"limit's cdf must rise from 0 to 1, but from -1,000 to 1,000 it gives {shares}"
        raise InputValueError("limit", message)
    return found
