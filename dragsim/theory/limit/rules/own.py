"""A user's own rule, and the checks of all that it returns."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime import checks
from dragsim.runtime.errors import InputError, InputTypeError, InputValueError
from dragsim.theory.limit import quadrature

MAX_BREAKPOINTS = 200
MAX_B = 1e6  # beyond it, rounding Z costs the tenth digit
_PROBES = math.e * np.array([-2.1, -0.3, 0.4, 1.1, 1.7, 2.6, 3.3])  # away from any round number
_SEARCHED = np.arange(-0.3 * math.e, 1000, 0.2)
_MOST_LANDMARKS = 10  # on each side
_FINELY_SEARCHED = 50.0
_SPACING = math.e / 3000  # of the points at which a rule is read, so that a step of 0.001 holds one
_IN_A_STRETCH = 8192  # of those points
_BISECTIONS = 44


@dataclass(frozen=True, eq=False)
class Rule:
    """Your own rule g(z, c), in place of the hard threshold of the paper's eq. 8.

    A method without bags predicts g(Z, c), and one with bags the mean of g(Z + √τ·W, c) over them.
    The rule need be neither odd nor monotone. Its moments come from adaptive quadrature.

    Parameters
    ----------
    function : callable
        ``function(z, c)`` maps an array z and a number c to an array of z's shape. Each value must
        depend on its own z alone. Simulations call it from several threads.
    breakpoints : callable or sequence of float, optional
        ``breakpoints(c)`` lists the rule's jumps and kinks. Those at 0 and ±c are always assumed.
        Others are searched for, which finds every step that is at least 0.001 wide. Searches over
        all b find those within ±50, and the ten sharpest wider turns on each side up to ±1,000.
    target : callable, optional
        ``target(b)`` maps an array to what the rule estimates. By default that is b itself.
    name : str, optional
        For titles and tables. By default the function's name.
    rescale : bool, optional
        What the rule is for a fit with the standard error s, as in a smaller bag or the own-error
        test. True gives s·g(z/s, c): the rule works on the t statistic. False gives g(z, s·c): only
        the threshold moves. They are the same for a rule that scales with c, as the built-in ones
        do. Where they differ, it must be given.

    References
    ----------
    Bühlmann, P. and Yu, B. (2002). Analyzing bagging. Annals of Statistics 30, 927-961.

    Examples
    --------
    At b = 0, bagging lowers the variance of an indicator from 1/4 to 1/12.

    >>> import dragsim
    >>> indicator = dragsim.Rule(lambda z, c: z > 0, target=lambda b: b > 0, name="indicator")
    >>> curves = dragsim.exact_curves(b=0, rule=indicator)
    >>> curves["base"].variance.round(6), curves["bagging"].variance.round(6)
    (array([0.25]), array([0.083333]))
    """

    function: Callable[[Floats, float], Any]
    breakpoints: Callable[[float], Any] | Iterable[float] | None = None
    _: KW_ONLY
    target: Callable[[Floats], Any] | None = None
    name: str | None = None
    rescale: bool | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            message = f"function must be a function of z and c, not {self.function!r}"
            raise InputTypeError("function", message)
        if not (self.target is None or callable(self.target)):
            raise InputTypeError("target", f"target must be a function of b, not {self.target!r}")
        if not (self.name is None or isinstance(self.name, str)):
            raise InputTypeError("name", f"name must be text, not {self.name!r}")
        if self.rescale is not None:
            checks.flag("rescale", self.rescale)
        if isinstance(self.breakpoints, Iterable):  # an iterator could be read only once
            object.__setattr__(self, "breakpoints", tuple(self.breakpoints))
        if self.name is None:
            name = getattr(self.function, "__name__", "")
            object.__setattr__(self, "name", name if name.isidentifier() else "custom")


class OwnRule:
    """A user's rule g at the threshold c, for fits with the standard error `se`.

    Its `knots` are where it is said to jump or bend.
    """

    def __init__(self, rule: Rule, c: float, se: float = 1.0) -> None:
        self._rule = rule
        self._unit = se if rule.rescale else 1.0
        self._c = c / self._unit
        self.knots = np.unique([-c, 0.0, c, *(self._unit * self._breakpoints())])
        self._found: dict[int, Floats] = {}  # the other such places, by stretch
        # The first four values must not change when the others are left out.
        if not np.allclose(self(_PROBES)[:4], self(_PROBES[:4]), rtol=1e-6, atol=0):
            raise self._unsound(
                "gives another value for the same z in another array: it must not be random, nor "
                "use the array as a whole, as z.mean() does"
            )

    def knots_within(self, low: float, high: float) -> Floats:
        """Return the knots, and the other places in a range where the rule jumps or bends."""
        first, last = (
            math.floor(end / (self._unit * _SPACING * _IN_A_STRETCH)) for end in (low, high)
        )
        for stretch in range(first, last + 1):
            if stretch not in self._found:
                points = np.arange(-2, _IN_A_STRETCH + 2) + stretch * _IN_A_STRETCH + 0.5
                self._found[stretch] = self._unit * _sharp_turns(self._unchecked, _SPACING * points)
        found = np.concatenate([self._found[stretch] for stretch in range(first, last + 1)])
        is_known = np.isclose(found[:, None], self.knots, rtol=1e-12, atol=1e-12).any(axis=1)
        return np.union1d(self.knots, found[~is_known])

    @cached_property
    def landmarks(self) -> Floats:
        """The knots, and the other places within ±1,000 where the rule turns most sharply."""
        found = [self.knots_within(-_FINELY_SEARCHED, _FINELY_SEARCHED)]
        for z in (_SEARCHED, -_SEARCHED):
            values = self(z)
            bends = np.abs(np.diff(values, 2))
            stands_out = bends > 10 * np.median(bends) + 1e-9 * (1 + np.abs(values[1:-1]))
            is_peak = (bends >= np.roll(bends, 1)) & (bends > np.roll(bends, -1))
            peaks = np.flatnonzero(stands_out & is_peak)
            found.append(z[1:-1][peaks[np.argsort(-bends[peaks])[:_MOST_LANDMARKS]]])
        return np.unique(np.concatenate(found))

    def __call__(self, z: Floats) -> Floats:
        """Return g(z), which for a rescaled rule is s·g(z/s, c)."""
        if self._unit == 1:
            return self._function(z)
        return self._unit * self._function(z / self._unit)

    def _function(self, z: Floats) -> Floats:
        return self._checked("function", lambda flat: self._rule.function(flat, self._c), z)

    def _unchecked(self, z: Floats) -> Floats:
        """A search may hit the one point at which a rule, such as (z − 1)/|z − 1|, has no value."""
        values = self._numbers("function", lambda: self._rule.function(z.copy(), self._c))
        return np.where(np.isfinite(values), values, np.nan)

    def target(self, b: Floats) -> Floats:
        """Return what the rule estimates."""
        return b if self._rule.target is None else self._checked("target", self._rule.target, b)

    def smoothed(self, z: Floats, s: float) -> Floats:
        """Return m(z) = E g(z + s·W)."""
        return quadrature.mean(self, z, s, self.knots_within)

    def smoothed_slope(self, z: Floats, s: float) -> Floats:
        """Return m′(z) = Cov(g(z + s·W), W)/s, by Stein's identity."""
        return quadrature.covariance_with_t(self, z, s, self.knots_within) / s

    def _unsound(self, problem: str) -> InputValueError:
        return InputValueError("rule", f"rule {self._rule.name!r} {problem}")

    def _numbers(self, role: str, call: Callable[[], Any]) -> Floats:
        """Return what one of the user's functions gives, which must be real numbers."""
        try:
            with np.errstate(all="ignore"):
                given = call()
                values = np.asarray(list(given) if isinstance(given, Iterator | set) else given)
        except Exception as error:  # the user's code can raise anything
            hint = ". It is given a whole array" if role != "breakpoints" else ""
            problem = (
                f"raised {type(error).__name__} in its {role}: {str(error).rstrip('.')}{hint}."
            )
            raise self._unsound(problem) from error
        if values.dtype.kind not in "fiub":
            raise self._unsound(f"must get real numbers from its {role}, not {given!r:.60}")
        return values.astype(np.float64)

    def _breakpoints(self) -> Floats:
        listed = self._rule.breakpoints
        if listed is None:
            return np.empty(0)
        points = self._numbers(
            "breakpoints", lambda: listed(self._c) if callable(listed) else listed
        ).ravel()
        if not np.isfinite(points).all():
            raise self._unsound(f"has a breakpoint that is NaN or infinite at c = {self._c:g}")
        if points.size > MAX_BREAKPOINTS:
            raise self._unsound(f"may list {MAX_BREAKPOINTS} breakpoints, not {points.size:,}")
        return points

    def _checked(self, role: str, function: Callable[[Floats], Any], points: Floats) -> Floats:
        copy = points.flatten()  # which the function may alter
        values = self._numbers(role, lambda: function(copy))
        if values.shape != (points.size,):
            problem = f"has a {role} that maps {points.size} values to shape {values.shape}"
            raise self._unsound(f"{problem}: it must return one for each")
        finite = np.isfinite(values)
        if not finite.all():
            first = np.argmin(np.where(finite, np.inf, np.abs(points.ravel())))
            what = "NaN" if np.isnan(values[first]) else "an infinite value"
            name = "z" if role == "function" else "b"
            where = f"{name} = {points.ravel()[first]:.4g}, c = {self._c:g}"
            raise self._unsound(f"gets {what} from its {role} at {where}")
        return values.reshape(points.shape)


@np.errstate(all="ignore")
def _sharp_turns(g: Callable[[Floats], Floats], z: Floats) -> Floats:
    """Return where g jumps, bends or has a spike between some close points, by bisection."""
    values = g(z)
    rises = np.diff(values)
    excess = rises[1:-1] - (rises[:-2] + rises[2:]) / 2  # over what the neighbours lead to expect
    size = np.abs(excess)
    stands_out = size > 1e-9 * (1 + np.abs(values[1:-2]))
    if not stands_out.any():
        return np.empty(0)
    stands_out &= size > 10 * np.nanmedian(size)
    beside = np.maximum(np.roll(size, 1), np.roll(size, -1))
    is_peak = stands_out & (size >= beside)
    is_its_twin = (np.roll(is_peak, 1) | np.roll(is_peak, -1)) & (size > 0.75 * beside)
    at = np.flatnonzero(is_peak | is_its_twin) + 1  # a narrow step has both
    low, high, at_low, at_high = z[at], z[at + 1], values[at], values[at + 1]
    for _ in range(_BISECTIONS if at.size else 0):
        middle = (low + high) / 2
        at_middle = g(middle)
        at_middle = np.where(np.isnan(at_middle), at_low, at_middle)
        is_below = np.abs(at_middle - at_low) > np.abs(at_high - at_middle)
        low, at_low = np.where(is_below, [low, at_low], [middle, at_middle])
        high, at_high = np.where(is_below, [middle, at_middle], [high, at_high])
    return high


def check_scale(rule: Rule, c: float, se: float) -> None:
    """Refuse a rule that the user has not defined at this standard error, if that matters."""
    if se == 1 or rule.rescale is not None:
        return
    z = (12 * max(se, 1) + 4 * c) * math.e / 3 * np.linspace(-1, 1, 30_000)
    try:
        moved = OwnRule(rule, c)
        # An indicator of b, say, is not in the units of b, so s·g(z/s, c) would not estimate it.
        has_units = np.allclose(moved.target(se * _PROBES), se * moved.target(_PROBES))
        rescaled = se * OwnRule(rule, c / se)(z / se)
        differs = has_units and not np.allclose(moved(z), rescaled, rtol=1e-6, atol=1e-9 * se)
    except InputError:  # a rule that fails here is refused where it is needed
        return
    if differs:
        raise InputValueError(
            "rule",
            f"rule {rule.name!r} does not scale with c, and is applied to fits with another "
            "standard error s, so say what it does there. Give its Rule rescale=True for "
            "s·g(z/s, c), or rescale=False for g(z, s·c).",
        )
