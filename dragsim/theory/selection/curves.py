"""The risks of the five methods when a rule selects among several coefficients."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.arrays import Floats, frozen
from dragsim.methods import Methods, check_effect_of_bags, checked_choice, chosen_methods
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.runtime.threads import worker_count
from dragsim.theory.selection.experiment import LimitExperiment, cost
from dragsim.theory.selection.problem import Problem, numbers, positions
from dragsim.theory.selection.result import SelectionCurves, SelectionSetting
from dragsim.theory.selection.rules import check_rule, takes_c
from dragsim.traits import FOUR

MAX_SCALES = 1000
MAX_BAGS = 10_000
_MAX_ERRORS = 1e9  # a coefficient's size, in standard errors; beyond it, rounding would show


def selection_curves(
    problem: Problem,
    c: float = defaults.C,
    scale: ArrayLike | None = None,
    *,
    rule: str | Callable[..., Any] = defaults.RULE,
    methods: Methods = FOUR,
    test_se: str = defaults.TEST_SE,
    focus: ArrayLike | str | None = None,
    bags: int | None = None,
    bag_fraction: float = defaults.BAG_FRACTION,
    draws: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> SelectionCurves:
    """Simulate the limit experiment with p coefficients, which are scale·b.

    The full fit is Z ~ N(scale·b, V), with V₁ for base and bagging and V₂ for the weighted methods.
    A bag adds W ~ N(0, V₁), or N(0, V₂) with refitted weights. A rule G turns each fit into an
    estimate, and the risk is E[(Ĝ − scale·b)ᵀH(Ĝ − scale·b)]. For p = 1, that is Figure 1's MSE.

    Parameters
    ----------
    problem : Problem
        The coefficients and their variances.
    c : float
        The tests' threshold.
    scale : float or sequence of float, optional
        By default 21 values from 0 to 2. For a real regression, it grows as √n.
    rule : {"hard", "backward", "subset", "soft"} or function
        "hard" keeps each coefficient with |t| > c, and refits. "backward" drops the least |t| and
        refits, while that is at most c. "subset" refits the model with the least Wald statistic of
        what it drops, plus c² for each term. "soft" is the lasso. Your own function takes an array
        with a fit in each row, and c if it asks for it, and returns the estimates in that shape.
    methods : str, Method, or a sequence of them
        As in `exact_curves`. A `Method`'s rule is one of those above.
    test_se : {"plain", "own"}
        Whether weighted fits are tested at V₁, as in the paper, or at V₂.
    focus : array of shape (p,), or a coefficient's name, optional
        With a vector a, the risk is the MSE of aᵀβ̂.
    bags : int, optional
        By default infinitely many, whose risk is estimated without bias.
    bag_fraction : float
        A bag's size over n.
    draws : int, optional
        By default 100,000, and fewer where a rule takes long: 1,000 at p = 50.
    rng : int or numpy.random.Generator, optional
        The seed. Without one, a seed is drawn, and the result records it.
    workers : int, optional
        Threads, by default one for each core. They change no result.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.

    Returns
    -------
    SelectionCurves

    Examples
    --------
    >>> import numpy as np
    >>> import dragsim
    >>> V = np.array([[1, 0.5], [0.5, 1]])
    >>> problem = dragsim.Problem(b=[2, 0], V1=V, V2=V / 2)
    >>> curves = dragsim.selection_curves(problem, scale=[0, 1, 9], rule="backward", rng=0)
    >>> bool(np.all(curves["dragging"].risk < curves["bagging"].risk))
    True
    """
    if not isinstance(problem, Problem):
        raise InputTypeError("problem", f"problem must be a dragsim.Problem, not {problem!r:.60}")
    procedure = SelectionSetting(
        rule=rule,
        c=checked_choice("c", c),
        bags=None if bags is None else checks.integer("bags", bags, at_most=MAX_BAGS),
        bag_fraction=checked_choice("bag_fraction", bag_fraction),
        test_se=checked_choice("test_se", test_se),
        focus=_focus(focus, problem),
        methods=chosen_methods(methods),
    )
    changed = [
        name for name in ("bags", "bag_fraction") if getattr(procedure, name) not in (None, 1)
    ]
    check_effect_of_bags(changed, procedure.methods)
    each = [procedure.of(method) for method in procedure.methods]
    for one in (procedure, *each):
        _check_choices(one, problem)
    scales = numbers("scale", np.linspace(0, 2, 21) if scale is None else scale, dimensions=1)
    largest = np.abs(scales).max() * np.abs(problem.b / np.sqrt(np.diag(problem.V1))).max()
    if len(scales) > MAX_SCALES or largest > _MAX_ERRORS:
        message = f"scale can have {MAX_SCALES:,} values, with scale·b up to 1e9 standard errors"
        raise InputValueError("scale", message)
    draws = (
        min(usual_draws(problem, one.rule) for one in each)
        if draws is None
        else checks.integer("draws", draws, at_least=2, at_most=10**10)
    )
    seed = resolve_seed(rng)
    threads = worker_count(workers)
    experiment = LimitExperiment(problem, procedure, scales, [problem.V2] * len(scales))
    return experiment.run(draws, seed, threads, progress)


def usual_draws(problem: Problem, rule: object) -> int:
    """Return the draws, in whole thousands, that take a few seconds."""
    return 1000 * int(np.clip(10_000 / cost(problem, rule), 1, 100))


def _focus(focus: Any, problem: Problem) -> Floats | None:
    if focus is None:
        return None
    p = len(problem.b)
    if isinstance(focus, str):
        return frozen(np.eye(p)[positions("focus", focus, problem.names)[0]])
    vector = numbers("focus", focus, dimensions=1, order=problem.order)
    if len(vector) != p or not vector.any():
        raise InputValueError("focus", f"focus must be a name, or {p} weights that are not all 0")
    return vector


def _check_choices(procedure: SelectionSetting, problem: Problem) -> None:
    """Refuse the choices of a call or of a method that could not do what they say."""
    if procedure.bags is not None:
        checks.integer("bags", procedure.bags, at_most=MAX_BAGS)
    if not procedure.replace and procedure.bag_fraction >= 1:
        message = "bag_fraction must be below 1 for a method without replacement, such as 0.5"
        raise InputValueError("bag_fraction", message)
    if not callable(procedure.rule):
        check_rule(procedure.rule, len(problem.b) - len(problem.keep))
    else:
        if procedure.test_se == "own":
            raise InputValueError("test_se", "test_se has no effect on a rule of your own")
        if procedure.bag_fraction != 1 and not takes_c(procedure.rule):
            message = "bag_fraction changes the bags' threshold, so your rule must take c: f(Z, c)"
            raise InputValueError("bag_fraction", message)
