"""The paper's methods around any estimator that a user writes as a function."""

import inspect
import math
from collections.abc import Callable
from typing import Any

from dragsim import defaults
from dragsim.estimators.dragging.function_methods import AppliedMethod
from dragsim.estimators.dragging.function_weights import fixed_ratio, matches_pooled_rows
from dragsim.estimators.ratios.choice import RatioChoice
from dragsim.methods import BAG_CHOICES, Method, Methods, checked_choice, chosen_methods
from dragsim.resampling.scheme import Resampling
from dragsim.runtime import checks
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.simulation.running.arguments import (
    Y_OR_FACTOR,
    later_parameters,
    parameters_of,
)
from dragsim.simulation.wrapper import OwnScheme, checked_scheme
from dragsim.traits import FOUR, TRAITS

_REQUIRED = inspect.Parameter.empty
_BAGS = defaults.NotGiven(defaults.SELECTION_BAGS)


def methods_for(
    estimator: Callable[..., Any],
    methods: Methods | None = None,
    *,
    bags: int = _BAGS,
    ratio: RatioChoice = "auto",
    resampling: Resampling | OwnScheme | None = None,
    se: bool = False,
) -> dict[str, Callable[..., Any]]:
    """Return an estimator with its bagged and dragged versions, for `simulate` or `asymptotics`.

    Bagging is the mean of θ̂ over bootstrap samples of the labelled rows. Dragging draws the row i
    with the chance wᵢ/Σw (eq. 12), where w is a density ratio that is learned from the unlabelled
    rows. A data set is rows, ``(X, y)`` or ``(X, y, X_unlabeled)``, of arrays or frames.

    Parameters
    ----------
    estimator : function
        ``estimator(rows)`` or ``estimator(X, y)`` returns a number or a vector. It may name
        factors, ``rng``, and ``weights``, which have the mean 1. An unweighted fit leaves those at
        their default, or without one gives ones. A factor n is the data set's size, and
        ``len(X)`` is the bag's. If it fails on a bag, the replication fails. For a Numba function,
        the loop over bags is compiled too.
    methods : sequence of str or Method, optional
        Of "base", "bagging", "dr-ssl", "dragging" and "dragging-refit", or `Method` objects with
        their own ``bags``, ``bag_fraction`` and ``replace``. By default the first four, without
        DR-SSL if the estimator takes no ``weights``.
    bags : int
        By default 100. With `se` it is max(1000, 25·√n), and must be at least 20·√n.
    ratio : {"auto", "kulsif", "loglinear", "calibrated"} or a density ratio
        "auto" is `LogLinearRatio` against the pooled rows: cubic for up to 3 columns, quadratic up
        to 6, and otherwise linear. If eq. 2 has no solution, the functions that cannot be matched
        are dropped, and then the degree is lowered, with a warning.
    resampling : Resampling or function, optional
        How the bags are drawn, unless a method has its own ``bag_fraction`` or ``replace``. A
        function ``resampling(rng, data)`` returns one bag. Dragging takes only a ``size`` and
        ``replace``.
    se : bool
        Whether the methods with bags also return a standard error, by the infinitesimal jackknife.
        It measures their spread over data sets, and holds no bias.

    Returns
    -------
    dict
        For each method's name, a function of a data set and `rng`. With `se`, those with bags
        return a dict of "estimate" and "se".

    Examples
    --------
    >>> import numpy as np
    >>> import dragsim
    >>> from dragsim.learn import methods_for
    >>> def draw(rng):
    ...     x = rng.random(1100)
    ...     return x[:100], 2 * x[:100] + rng.normal(size=100) / 2, x[100:]
    >>> methods = methods_for(lambda x, y: np.median(y), bags=20)
    >>> study = dragsim.simulate(draw, methods, 1, reps=100, rng=0)
    >>> min(methods, key=lambda name: study[name].mse)
    'dragging'
    """
    if not callable(estimator):
        message = f"estimator must be a function of the rows, or of X and y, not {estimator!r}"
        raise InputTypeError("estimator", message)
    resampling = checked_scheme("resampling", Resampling() if resampling is None else resampling)
    se = checks.flag("se", se)
    count = _bags(bags, resampling, se)
    ratio = fixed_ratio(ratio)

    takes = later_parameters(estimator, 1)
    has_weights = "weights" in takes
    needs_weights = takes.pop("weights", None) is _REQUIRED
    for second in list(parameters_of(estimator))[1:2]:  # only the data tell y from a factor
        if takes.get(second) is _REQUIRED and second != "level":
            takes[second] = Y_OR_FACTOR

    if methods is None:
        methods = [name for name in FOUR if has_weights or not TRAITS[name].tests_weighted_fits]
    chosen = chosen_methods(methods)
    for method in chosen:
        _check_method(method, has_weights=has_weights)
    found: dict[str, Callable[..., Any]] = {}
    for method in chosen:
        scheme = _scheme_of(method, resampling)
        _check_scheme(method, scheme, ratio, se)
        is_bagged = method.traits.bagged
        has_own_size = method.bag_fraction is not None or method.replace is not None
        found[method.name] = AppliedMethod(
            estimator,
            takes,
            kind=method.like,
            needs_weights=needs_weights,
            ratio=ratio if method.traits.weighted else "auto",
            bags=(count if method.bags is None else int(method.bags)) if is_bagged else 0,
            bag_fraction=(method.bag_fraction or 1.0) if has_own_size else None,
            scheme=scheme,
            se=se and is_bagged,
        )
    return found


def _bags(bags: int, resampling: Resampling | OwnScheme, se: bool) -> int | None:
    """Return the call's number of bags; None for as many as a standard error needs."""
    resamples = getattr(resampling, "resamples", None)
    if not isinstance(bags, defaults.NotGiven):
        if resamples not in (None, bags):
            raise InputValueError("bags", "bags and resamples say the same: give only one of them")
        return int(checked_choice("bags", bags))
    return resamples or (None if se else int(bags))


def _check_method(method: Method, *, has_weights: bool) -> None:
    own = [choice for choice in method.choices if choice not in BAG_CHOICES]
    if own:
        problem = f"with its own {own[0]}, but a rule and its threshold belong in the estimator"
    elif method.bags == math.inf:
        problem = "with infinitely many bags, which cannot be drawn"
    elif method.replace is False and (method.bag_fraction or 1) >= 1:
        problem = "without replacement, which needs a bag_fraction below 1"
    elif method.traits.tests_weighted_fits and not has_weights:
        problem = "whose fits are weighted, but the estimator has no parameter `weights`"
    else:
        return
    raise InputValueError("methods", f"methods has {method.name!r}, {problem}")


def _scheme_of(method: Method, resampling: Resampling | OwnScheme) -> Resampling | OwnScheme:
    """Return what a method draws by. Its own choices leave of the call's only the samples."""
    samples = resampling.samples if isinstance(resampling, Resampling) else None
    if not method.traits.bagged:
        return Resampling(samples=samples)
    if method.bag_fraction is not None or method.replace is not None:
        # `bag_fraction` gives the size, once the rows are known.
        return Resampling(size=1, replace=method.replace is not False, samples=samples)
    return resampling


def _check_scheme(
    method: Method, scheme: Resampling | OwnScheme, ratio: RatioChoice, se: bool
) -> None:
    traits = method.traits
    is_by_rows = isinstance(scheme, Resampling) and scheme.block is None
    if traits.weighted and not (is_by_rows and getattr(scheme, "samples", None) is None):
        raise InputValueError(
            "resampling",
            f"resampling can have only a size and replace for {method.name}, whose weights are for "
            'single rows of one sample. Give only the methods ["base", "bagging"].',
        )
    if not (se and traits.bagged):
        return
    if not is_by_rows:
        raise InputValueError(
            "se", "se has no formula for blocks, or for a function as `resampling`"
        )
    if traits.refits_weights:
        raise InputValueError(
            "se", f"se has no formula for {method.name}, which refits its weights"
        )
    if traits.weighted and not matches_pooled_rows(ratio):
        raise InputValueError(
            "se",
            'se has a formula for dragging only with `ratio="auto"`, or with '
            'LogLinearRatio(reference="pooled")',
        )
