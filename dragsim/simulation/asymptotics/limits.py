"""Read the limit that a user claims: each component's law, and any joint one."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import Floats
from dragsim.report.words import listed
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.storage.code import is_frozen_law
from dragsim.simulation.asymptotics.laws import ClaimedLaw, normal_law
from dragsim.simulation.asymptotics.scalings import Label, by_component
from dragsim.simulation.running.arguments import parameters_of, wanted
from dragsim.simulation.running.components import as_floats
from dragsim.simulation.running.grid import Factors

MAX_JOINT = 30  # components
_LEAST_DRAWS = 100
_FEW_ATOMS = 10
_JOINT_DRAWS = 20_000
_PROBES = np.array([-1e3, -30.5, -1.0, -0.3, 0.0, 0.3, 1.0, 1.5, 30.5, 1e3])


class Limit(NamedTuple):
    """Each component's law, or None; and draws of them all, in columns, if their law is claimed."""

    margins: Mapping[Label, ClaimedLaw | None]
    draws: Floats | None = None


def is_function(limit: Any) -> bool:
    """Tell a function of the setting from a law, which can be callable too."""
    return callable(limit) and not hasattr(limit, "cdf")


def names_n(limit: Any) -> bool:
    """Tell a function that may give another law at each n."""
    parameters = parameters_of(limit).values() if is_function(limit) else ()
    return any(one.name == "n" or one.kind == one.VAR_KEYWORD for one in parameters)


def limit_of(
    limit: Any, setting: Factors, labels: Sequence[Label], methods: Collection[str]
) -> Limit:
    """Read one law for all components, a joint law, a list, a dict by name, or draws in columns."""
    if is_function(limit):
        try:
            function = wanted("limit", "limit", limit, setting, first=0, rest=True)
        except InputTypeError as error:
            hint = "A cdf alone is no limit: give the law that has it, such as stats.norm(0, 2)."
            raise InputTypeError("limit", f"{error} {hint}") from None
        limit = function.at(setting)()

    def of_one(own: Any, label: Label) -> ClaimedLaw | None:
        return limit_of(own, setting, [label], methods).margins[label]

    if limit is None:
        return Limit(dict.fromkeys(labels))
    if hasattr(limit, "columns") and any(isinstance(one, str) for one in labels):
        columns = by_component("limit", {name: limit[name] for name in limit.columns}, labels, ())
        is_whole = len(limit.columns) == len(labels)
        limit = np.column_stack(list(columns.values())) if is_whole else columns
    if isinstance(limit, Mapping):
        named = by_component("limit", limit, labels, methods)
        return Limit({label: of_one(own, label) for label, own in named.items()})
    if isinstance(limit, list | tuple) and any(hasattr(one, "cdf") for one in limit):
        _check_dimension(len(limit), labels)
        return Limit({label: of_one(own, label) for label, own in zip(labels, limit, strict=True)})
    if hasattr(limit, "dim") and hasattr(limit, "rvs"):
        return _joint_law(limit, labels)
    if hasattr(steps := getattr(limit, "cdf", limit), "probabilities"):
        return _of_draws(_draws_behind(steps), labels)
    if hasattr(limit, "cdf"):
        return Limit(_margins(limit, labels))
    return _of_draws(limit, labels)


def _check_dimension(count: int, labels: Sequence[Label]) -> None:
    if count != len(labels):
        message = f"limit has {count:,} components, but an estimate has {len(labels):,}"
        raise InputValueError("limit", message)


def _of_draws(limit: Any, labels: Sequence[Label]) -> Limit:
    draws = as_floats(limit)
    if draws is None or draws.ndim not in (1, 2):
        raise InputTypeError(
            "limit",
            "limit must have a cdf, as scipy.stats.norm(0, 2) has, or be an array of draws, or a "
            f"function of the setting that returns one of those; not {limit!r:.50}",
        )
    if draws.ndim == 2:
        _check_dimension(draws.shape[1], labels)
    if len(draws) < _LEAST_DRAWS:
        message = f"limit needs at least {_LEAST_DRAWS} draws, and has {len(draws):,}"
        raise InputValueError("limit", message)
    if lost := np.sum(~np.isfinite(draws)):
        raise InputValueError("limit", f"limit has NaN or ∞ among its draws, in {lost:,} places")
    if draws.ndim == 1:
        return Limit(dict.fromkeys(labels, ClaimedLaw(draws=np.sort(draws))))
    laws = [ClaimedLaw(draws=np.sort(column)) for column in draws.T]
    return Limit(dict(zip(labels, laws, strict=True)), draws if len(labels) > 1 else None)


def _draws_behind(steps: Any) -> Floats:
    """Return the sample of SciPy's `ecdf`, whose size is the common denominator of its steps."""
    heights = np.diff(steps.probabilities, prepend=0)
    fractions = (Fraction(one).limit_denominator(10**7) for one in np.unique(heights.round(12)))
    size = min(math.lcm(*(one.denominator for one in fractions)), 10**7)
    if len(heights) <= _FEW_ATOMS:  # such shares as 1/2 hide the size
        size *= math.ceil(_LEAST_DRAWS / size)
    return np.repeat(steps.quantiles, np.round(heights * size).astype(int))


def _positions(law: Any, labels: Sequence[Label]) -> list[int]:
    """Return where a joint law has the components. That of `sandwich` may know their names."""
    names = list(getattr(law, "names", ()))
    if not names or not any(isinstance(one, str) for one in labels):
        _check_dimension(law.dim, labels)
        return list(range(law.dim))
    if not set(labels) <= set(names):
        message = f"limit is for {listed(names, 6)}, but an estimate has {listed(labels, 6)}"
        raise InputValueError("limit", message)
    return [names.index(one) for one in labels]


def _joint_law(law: Any, labels: Sequence[Label]) -> Limit:
    """A normal law has exact margins, and may be singular. Any other is known by its draws."""
    from scipy import stats

    order = _positions(law, labels)
    rng = np.random.default_rng(0)
    if not isinstance(law, type(stats.multivariate_normal())):
        return _of_draws(law.rvs(size=_JOINT_DRAWS, random_state=rng), labels)
    mean, cov = law.mean[order], law.cov[np.ix_(order, order)]
    sd = np.sqrt(np.diag(cov))
    margins = dict(zip(labels, map(normal_law, mean, sd), strict=True))
    if not 1 < len(labels) <= MAX_JOINT:
        return Limit(margins, np.empty((0, len(labels))) if len(labels) > 1 else None)
    units = np.where(sd > 0, sd, 1)
    values, vectors = np.linalg.eigh(cov / units / units[:, None])
    root = vectors * np.sqrt(np.maximum(values, 0))
    return Limit(margins, mean + sd * (rng.standard_normal((_JOINT_DRAWS, len(sd))) @ root.T))


@dataclass(frozen=True)
class _Margin:
    """The distribution function of one component, of a law whose parameters may be vectors."""

    law: Any
    part: int | None
    atom: Any  # one atom of a law on the whole numbers, or on a shift of them

    def __call__(self, x: Floats) -> Floats:
        x = x if self.part is None else x[:, None]
        if self.atom is None:
            shares = self.law.cdf(x)
        else:  # between their atoms, some of SciPy's laws interpolate, and others give NaN
            steps = self.atom + np.floor(x - self.atom)
            shares = np.fmax(self.law.cdf(steps), self.law.cdf(steps + 1e-12 * (1 + np.abs(steps))))
        return np.asarray(shares if self.part is None else shares[:, self.part], dtype=float)


def _margins(law: Any, labels: Sequence[Label]) -> dict[Label, ClaimedLaw | None]:
    try:
        width = np.size(law.cdf(np.zeros(1)))
    except (TypeError, ValueError, IndexError) as error:
        raise InputValueError(
            "limit",
            f"limit's cdf must take an array of numbers ({error}). For a vector, give each "
            "component's own law, in a list or a dict, or draws in columns.",
        ) from error
    if width == 1:
        return dict.fromkeys(labels, _checked(law, None))
    _check_dimension(width, labels)
    if is_frozen_law(law):
        return {label: _checked(_alone(law, part), None) for part, label in enumerate(labels)}
    return {label: _checked(law, part) for part, label in enumerate(labels)}


def _alone(law: Any, part: int) -> Any:
    def own(parameter: Any) -> Any:
        return np.take(parameter, part, mode="wrap")

    return law.dist(*map(own, law.args), **{name: own(one) for name, one in law.kwds.items()})


def _checked(law: Any, part: int | None) -> ClaimedLaw:
    family = getattr(law, "dist", law)
    is_scipys = any(kind.__module__.startswith("scipy.") for kind in type(law).__mro__)
    is_discrete = is_scipys and hasattr(law, "pmf") and np.all(law.pmf(law.median()) > 0)
    has_own_values = hasattr(family, "xk")
    found = ClaimedLaw(
        _Margin(law, part, law.median() if is_discrete and not has_own_values else None)
    )
    shares = found.cdf(_PROBES)
    if shares.shape != _PROBES.shape or not (np.diff([0, *shares, 1]) >= -1e-6).all():
        message = f"limit's cdf must rise from 0 to 1, but from -1,000 to 1,000 it gives {shares}"
        raise InputValueError("limit", message)
    return found
