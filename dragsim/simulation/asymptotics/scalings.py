"""Read the rate that a user claims."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.simulation.running.arguments import parameters_of, wanted
from dragsim.simulation.running.grid import Factors

Label = int | str
_USUAL = {"1/2": ("√n", r"$\sqrt{n}$"), "1": ("n", "$n$"), "2": ("n²", "$n^2$"), "0": ("1", "1")}


@dataclass(frozen=True, eq=False)
class Scaling:
    """The factor a(n) of the errors at each n, and how it is written."""

    factors: Floats
    text: str
    formula: str  # for a figure
    is_claimed: bool


@dataclass(frozen=True)
class Rate:
    """An exponent, or the function a(n)."""

    claim: float | Callable[[int], Any] | None

    def at(self, n: Floats) -> Floats:
        """Return a(n); without a claim, √n."""
        if callable(self.claim):
            return np.array([checks.real("rate", self.claim(int(one)), above=0) for one in n])
        return np.asarray(np.sqrt(n) if self.claim is None else n**self.claim)

    def scaling(self, n: Floats) -> Scaling:
        """Return a(n) over a ladder, with its name."""
        if callable(self.claim):
            return Scaling(self.at(n), "rate(n)", "rate(n)", is_claimed=True)
        exponent = 0.5 if self.claim is None else self.claim
        fraction = Fraction(exponent).limit_denominator(12)
        power = str(fraction) if np.isclose(float(fraction), exponent, 0, 1e-9) else f"{exponent:g}"
        written = (f"n^({power})" if "/" in power else f"n^{power}", f"$n^{{{power}}}$")
        return Scaling(self.at(n), *_USUAL.get(power, written), is_claimed=self.claim is not None)


def by_method(argument: str, claim: Any, methods: Collection[str]) -> dict[str, Any]:
    """Return each method's claim, or None. A dict that names no method is by component."""
    if not isinstance(claim, Mapping) or (claim and claim.keys().isdisjoint(methods)):
        return dict.fromkeys(methods, claim)
    for name in claim:
        checks.choice(argument, name, methods)
    return {name: claim.get(name) for name in methods}


def by_component(
    argument: str, claim: Mapping[Any, Any], labels: Sequence[Label], methods: Collection[str]
) -> dict[Label, Any]:
    """Return each component's entry of a dict, or None."""
    known = set(labels)
    for name in claim:
        if name not in known:
            message = f"{argument} has {name!r}, which is no method, and no component of the truth"
            hint = checks.suggestion(str(name), [*methods, *map(str, labels)])
            raise InputValueError(argument, f"{message} ({listed(labels, 6)}).{hint}")
    return {label: claim.get(label) for label in labels}


def rates_of(
    rate: Any, setting: Factors, labels: Sequence[Label], methods: Collection[str]
) -> dict[Label, Rate]:
    """Return each component's rate in a setting without n."""
    if callable(rate):
        rate = _with_factors(rate, setting)
    if hasattr(rate, "iloc"):
        rate = rate.to_dict()
    if isinstance(rate, Mapping):
        claims = by_component("rate", rate, labels, methods)
    elif isinstance(rate, list | tuple) or np.ndim(rate):
        if len(rate) != len(labels):
            message = f"rate has {len(rate):,} entries, but an estimate has {len(labels):,}"
            raise InputValueError("rate", f"{message} components")
        claims = dict(zip(labels, rate, strict=True))
    else:
        return dict.fromkeys(labels, _rate(rate))
    return {
        label: _rate(_with_factors(one, setting) if callable(one) else one)
        for label, one in claims.items()
    }


def _rate(claim: Any) -> Rate:
    if claim is None or callable(claim):
        return Rate(claim)
    return Rate(checks.real("rate", claim, at_least=0, at_most=10))


def _with_factors(function: Any, setting: Factors) -> Any:
    """Return a(n) with its factors filled in. One of the factors alone gives the exponent."""
    names = list(parameters_of(function))
    if "n" in names:
        of_n = wanted("rate", "rate", function, [*setting, "n"], first=0, rest=True).at(setting)
        return lambda n: of_n(n=n)
    if names and names[0] in setting:
        return wanted("rate", "rate", function, setting, first=0, rest=True).at(setting)()
    try:
        return wanted("rate", "rate", function, setting, first=1, rest=False).at(setting)
    except InputTypeError:
        message = "rate must be an exponent, or a function of n and any factors that gives a(n)"
        raise InputTypeError("rate", message) from None
