"""The threshold and the bag fraction that minimise a criterion, for each method."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.methods import Methods, chosen_methods
from dragsim.report.by_method import ByMethod
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.theory.limit import scan
from dragsim.theory.limit.risk.objective import Criterion, Objective
from dragsim.theory.limit.rules.own import Rule
from dragsim.theory.limit.setting import Setting
from dragsim.traits import FOUR

Range = tuple[float, float]

_C_RANGE = (0.0, 8.0)
_FRACTION_RANGES = {True: (0.05, 4.0), False: (0.05, 0.95)}  # by `replace`
_USUAL_THRESHOLDS = np.array([0.25, 0.5, 1, 1.5, 2, 3])  # in standard deviations
_WIDEST_GAP = {"c": 1.5, "bag_fraction": 1.8}  # the ratio of neighbours on the first grid
_NO_BETTER = 1e-9  # a relative gain over a bound that is rounding


@dataclass(frozen=True)
class Tuned:
    """One method's best setting. See `Tuning`."""

    c: float
    bag_fraction: float | None
    value: float
    on_bound: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(ByMethod[Tuned]):
    """The result of `tune`.

    ``tuning[name]`` holds a method's best ``c`` and ``bag_fraction`` (None without bags), and the
    criterion's ``value`` there. ``on_bound`` names those of the two that lie at an end of their
    range, where a wider range might do better.

    Examples
    --------
    >>> import dragsim
    >>> dragsim.tune(methods="base", c_range=(2, 3))["base"].on_bound
    ('c',)
    """

    view_name = "dragsim.theory.limit.views.tuning:TuningView"

    setting: Setting  # what is not tuned stays as it is here
    objective: Objective
    ranges: Mapping[str, Range]  # of what is tuned
    _tuned: Mapping[str, Tuned]

    def _entries(self) -> Mapping[str, Tuned]:
        return self._tuned


def tune(
    rho: float = defaults.RHO,
    *,
    criterion: Criterion = defaults.CRITERION,
    over: str | Iterable[str] = "c",
    prior: Any = None,
    methods: Methods = FOUR,
    c: float | None = None,
    c_range: Sequence[float] | None = None,
    bags: int | None = None,
    bag_fraction: float | None = None,
    fraction_range: Sequence[float] | None = None,
    rule: str | Rule = defaults.RULE,
    test_se: str = defaults.TEST_SE,
    replace: bool = True,
    corr: float = defaults.CORR,
) -> Tuning:
    """Find the c, the bag fraction, or both, that minimise a criterion over all b.

    The largest MSE is no criterion, as c = 0 always wins it.

    Parameters
    ----------
    rho : float
        The weighted fit's variance over the plain fit's.
    criterion : {"regret", "bayes", "adaptation"} or callable
        The largest regret, MSE(b) − v·b²/(v + b²); the MSE's mean under `prior`; the largest ratio
        of the MSE to that of someone who knows a bound on |b|, which needs 0 < |corr| < 1; or the
        largest value over b of your own ``criterion(b, mse)``, which maps two arrays to one.
    over : {"c", "bag_fraction"}, or both in a sequence
        What to tune. That is tuned for a `Method` too, even if it has a value of its own.
    prior : scipy.stats distribution, optional
        The law of b, for the Bayes risk.
    c, bag_fraction : float, optional
        The value of one that is not tuned: by default 1.96, and 1.
    c_range, fraction_range : (float, float), optional
        Where to look: by default c from 0 to 8, and the fraction from 0.05 to 4, or to 0.95 for
        subagging.
    methods, bags, rule, test_se, replace, corr
        As in `exact_curves`.

    Returns
    -------
    Tuning

    References
    ----------
    Armstrong, T., Kline, P. and Sun, L. Adapting to misspecification. arXiv:2305.14265.

    Examples
    --------
    >>> import dragsim
    >>> bagging = dragsim.tune(criterion="regret")["bagging"]
    >>> round(bagging.c, 3), round(bagging.value, 3)
    (1.72, 0.495)
    """
    tuned = [
        checks.choice("over", one, ("c", "bag_fraction"))
        for one in checks.one_or_many("over", over)
    ]
    usual_fractions = _FRACTION_RANGES[checks.flag("replace", replace)]
    ranges = {}
    for name, fixed, argument, given, usual in (
        ("c", c, "c_range", c_range, _C_RANGE),
        ("bag_fraction", bag_fraction, "fraction_range", fraction_range, usual_fractions),
    ):
        if name in tuned and fixed is not None:
            raise InputValueError(
                name, f"{name} is being tuned: leave it out, or give `{argument}`"
            )
        if name not in tuned and given is not None:
            raise InputValueError(argument, f'{argument} has no effect without `over="{name}"`')
        if name in tuned:
            ranges[name] = usual if given is None else _checked_range(argument, given)

    fixed_values = {
        "c": defaults.C if c is None else c,
        "bag_fraction": defaults.BAG_FRACTION if bag_fraction is None else bag_fraction,
    }
    chosen = chosen_methods(methods)
    for end in (0, 1):  # both ends must be settings
        values: dict[str, Any] = fixed_values | {name: ranges[name][end] for name in ranges}
        values |= {"bags": bags, "rule": rule, "test_se": test_se, "replace": replace}
        setting = Setting(rho, corr=corr, methods=chosen, **values)
    if "bag_fraction" in ranges and not any(method.traits.bagged for method in chosen):
        names = " or ".join(setting.traits)
        message = f"over cannot be bag_fraction for {names}: add a method with bags"
        raise InputValueError("over", message)
    setting.check_effect()

    found = {}
    for name in setting.traits:
        own_ranges = ranges_of(setting, name, ranges)
        own = setting.of(name, **{key: ends[1] for key, ends in own_ranges.items()})
        objective = Objective.checked(criterion, prior, own)
        found[name] = _best(own, name, objective, own_ranges)
    return Tuning(setting, objective, ranges, found)


def ranges_of(setting: Setting, method: str, ranges: Mapping[str, Range]) -> Mapping[str, Range]:
    """Keep the fraction below 1 for a method that subags in a call that does not."""
    if "bag_fraction" in ranges and setting.replace and setting.method(method).replace is False:
        low, high = ranges["bag_fraction"]
        most = max(low, _FRACTION_RANGES[False][1])
        return {**ranges, "bag_fraction": (low, high if high < 1 else most)}
    return ranges


def _checked_range(name: str, given: Sequence[float]) -> Range:
    ends = [checks.real(name, end, at_least=0) for end in checks.one_or_many(name, given)]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputValueError(name, f"{name} must be a lower and a higher value, not {given}")
    return ends[0], ends[1]


def _best(
    setting: Setting, method: str, objective: Objective, ranges: Mapping[str, Range]
) -> Tuned:
    bagged = setting.method(method).traits.bagged

    @functools.cache
    def best_c(fraction: float) -> tuple[float, float]:
        """Return the best c at one bag fraction, and the criterion there."""

        def value(c: float) -> float:
            return objective(dataclasses.replace(setting, c=c, bag_fraction=fraction).law(method))

        if "c" not in ranges:
            return setting.c, value(setting.c)
        law = dataclasses.replace(setting, c=1, bag_fraction=fraction).law(method)
        usual = _USUAL_THRESHOLDS * law.bag_sd / law.c
        low, high = ranges["c"]
        inside = usual[(1.001 * low < usual) & (1.001 * usual < high)]
        grid = scan.distinct(np.concatenate([np.linspace(low, high, 11), inside]))
        return _minimum(value, _filled(grid, "c", start=usual[-1]), tolerance=1e-7)

    fraction = setting.bag_fraction
    if bagged and "bag_fraction" in ranges:
        grid = _filled(np.geomspace(*ranges["bag_fraction"], 9), "bag_fraction")
        fraction, _ = _minimum(lambda one: best_c(one)[1], grid, tolerance=1e-5)
    c, value = best_c(fraction)
    if math.isinf(value):
        message = f"criterion is infinite for {method} wherever it was tried, so no setting is best"
        raise InputValueError("criterion", message)
    best = {"c": c, "bag_fraction": fraction if bagged else None}
    on_bound = tuple(name for name, ends in ranges.items() if best[name] in ends)
    return Tuned(c, best["bag_fraction"], value, on_bound)


def _filled(grid: Floats, name: str, start: float = 0.0) -> Floats:
    """Add points in wide gaps from `start` on. In such a gap, Brent's method may see no slope."""
    added = [
        np.geomspace(low, high, math.ceil(math.log(high / low, _WIDEST_GAP[name])) + 1)[1:-1]
        for low, high in itertools.pairwise(grid)
        if low >= 0.99 * start
    ]
    return np.sort(np.concatenate([grid, *added]))


def _minimum(f: Callable[[float], float], grid: Floats, tolerance: float) -> tuple[float, float]:
    """Return where f is least, and its value: Brent's method, in the two deepest dips of a grid."""
    from scipy.optimize import minimize_scalar

    values = np.array([f(float(point)) for point in grid])
    lowest = int(values.argmin())
    best = (float(grid[lowest]), float(values[lowest]))
    if math.isinf(best[1]):
        return best
    with np.errstate(invalid="ignore"):  # f may be infinite in places
        for dip in {lowest, *scan.summits(-values)[:2].tolist()}:
            low = grid[max(dip - 1, 0)]
            high = grid[min(dip + 1, grid.size - 1)]
            options = {"xatol": tolerance * (high - low)}
            found = minimize_scalar(f, bounds=(low, high), method="bounded", options=options)
            if found.fun < best[1]:
                best = (float(found.x), float(found.fun))
    for end in (0, -1):
        if values[end] <= best[1] + _NO_BETTER * abs(best[1]):
            return float(grid[end]), float(values[end])
    return best
