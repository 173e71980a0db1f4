"""The paper's methods around any estimator that a user writes as a function."""

import copy
import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim import defaults
from dragsim.arrays import Floats, Indices
from dragsim.data.frames import Rows
from dragsim.estimators.dragging.averaging import mean_estimate
from dragsim.estimators.dragging.function_weights import (
    Weigher,
    fixed_ratio,
    or_uniform,
    shared_weights,
    tables,
)
from dragsim.estimators.ratios.choice import RatioChoice
from dragsim.methods import BAG_CHOICES, Method, Methods, checked_choice, chosen_methods
from dragsim.resampling.bags import blocks_of_bags, can_be_compiled, compiled_loop
from dragsim.resampling.rows import row_count, shape_of, taken
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.simulation.running.arguments import (
    Y_OR_FACTOR,
    later_parameters,
    parameters_of,
    wanted,
)
from dragsim.simulation.wrapper import Wrapper
from dragsim.theory.finite.experiment import MAX_BAG_SIZE
from dragsim.traits import FOUR, TRAITS

_REQUIRED = inspect.Parameter.empty


def methods_for(
    estimator: Callable[..., Any],
    methods: Methods | None = None,
    *,
    bags: int = defaults.SELECTION_BAGS,
    ratio: RatioChoice = "auto",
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
    ratio : {"auto", "kulsif", "loglinear", "calibrated"} or a density ratio
        "auto" is `LogLinearRatio` against the pooled rows: cubic for up to 3 columns, quadratic up
        to 6, and otherwise linear. If eq. 2 has no solution, the weights are uniform and a warning
        is recorded.

    Returns
    -------
    dict
        A function of a data set for each method's name.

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
    bags = checked_choice("bags", bags)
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
    return {
        method.name: _Applied(
            estimator,
            takes,
            kind=method.like,
            needs_weights=needs_weights,
            compiled_defaults=_compiled_defaults(estimator),
            ratio=ratio if method.traits.weighted else "auto",
            bags=int(method.bags or bags) if method.traits.bagged else 0,
            bag_fraction=method.bag_fraction or 1.0,
            replace=method.replace is not False,
        )
        for method in chosen
    }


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


def _check_takes_y(estimator: Any) -> None:
    """Refuse to put y in the place of an option, such as `np.median`'s axis."""
    for one in list(parameters_of(estimator).values())[1:2]:
        is_option = one.default is not _REQUIRED and one.kind != one.KEYWORD_ONLY
        if is_option and one.name.lower() != "y":
            raise InputTypeError(
                "estimator",
                f"estimator gets X and y, and would take y for its option `{one.name}`: "
                "write it as a function of both, such as lambda X, y: np.median(y)",
            )


def _compiled_defaults(estimator: Any) -> dict[str, Any] | None:
    """Return a Numba function's parameters, if compiled code can give them all by position."""
    parameters = parameters_of(estimator).values()
    is_plain = all(one.kind == one.POSITIONAL_OR_KEYWORD for one in parameters)
    is_compiled = hasattr(estimator, "nopython_signatures")
    return {one.name: one.default for one in parameters} if is_compiled and is_plain else None


@dataclass(frozen=True, kw_only=True)
class _Applied(Wrapper):
    """One method around the user's function."""

    kind: str
    needs_weights: bool  # even for a plain fit
    compiled_defaults: Mapping[str, Any] | None
    ratio: RatioChoice
    bags: int
    bag_fraction: float
    replace: bool

    def public_call(self) -> tuple[Any, ...]:
        bags = self.bags, self.bag_fraction, self.replace
        return "methods_for", self.function, self.kind, self.ratio, bags

    def check(self, data: Any, keywords: Mapping[str, Any], batch: int | None) -> None:
        if batch:
            message = "batch cannot be used with methods_for, which takes one data set at a time"
            raise InputValueError("batch", message)
        labeled, unlabeled, n = self._checked_parts(data)
        if unlabeled is not None:
            try:
                tables(labeled[0], unlabeled)
            except (TypeError, ValueError) as error:
                message = f"draw must return (X, y, X_unlabeled) if it has three parts: {error}"
                raise InputValueError("draw", message) from error
        if self.bags:
            self._bag_size(n)
        if self.compiled_defaults is not None and any(hasattr(one, "to_numpy") for one in labeled):
            message = (
                "estimator is a Numba function, which takes no frames: draw them with to_numpy()"
            )
            raise InputTypeError("estimator", message)
        if len(labeled) == 2:
            _check_takes_y(self.function)
        who = f"estimator, which gets {'X and y' if len(labeled) == 2 else 'the rows'},"
        offered = [*keywords, "rng", "weights"]
        found = wanted("estimator", who, self.function, offered, first=len(labeled), rest=False)
        if clash := [name for name in keywords if name not in found.keywords]:
            raise InputValueError(
                "estimator", f"{who} must not call y by a factor's name, {clash[0]}"
            )

    def _checked_parts(self, data: Any) -> tuple[tuple[Any, ...], Rows | None, int]:
        """Return what the estimator is called with, any unlabelled rows, and n."""
        parts = data if isinstance(data, tuple) else (data,)
        if not 1 <= len(parts) <= 3:
            message = "draw must return rows, (X, y) or (X, y, X_unlabeled)"
            raise InputValueError("draw", f"{message}, not {len(parts)} parts")
        unlabeled = parts[2] if len(parts) == 3 and shape_of(parts[2])[:1] != (0,) else None
        if TRAITS[self.kind].weighted and unlabeled is None:
            raise InputValueError(
                "methods",
                f"{self.kind} needs unlabelled rows: let draw return (X, y, X_unlabeled), or give "
                'methods_for only ["base", "bagging"]',
            )
        who = "methods_for, which takes rows, (X, y) or (X, y, X_unlabeled),"
        n = row_count(parts[0] if len(parts) == 1 else parts[:2], "methods_for", who=who)
        return parts[:2], unlabeled, n

    def _bag_size(self, n: int) -> int:
        size = round(self.bag_fraction * n)
        most = MAX_BAG_SIZE if self.replace else n - 1
        if not 1 <= size <= most:
            message = f"bag_fraction must give bags of 1 to {most:,} rows, not {size:,} of {n:,}"
            raise InputValueError("bag_fraction", message)
        return size

    def __call__(self, data: Any, /, rng: np.random.Generator, **keywords: Any) -> Any:
        traits = TRAITS[self.kind]
        labeled, unlabeled, n = self._checked_parts(data)
        X, y = (*labeled, None)[:2]
        size = self._bag_size(n) if traits.bagged else n
        if "rng" in self.takes:
            keywords["rng"] = rng

        weights = np.ones(n)
        if traits.weighted and not traits.refits_weights:
            weights = or_uniform(shared_weights(self.ratio, X, y, unlabeled), n)  # eqs 1 to 3

        if not traits.bagged:  # eq. 4, or with the weights eq. 6
            if traits.weighted or self.needs_weights:
                keywords["weights"] = weights
            writable = (part.copy() if isinstance(part, np.ndarray) else part for part in labeled)
            return self.function(*writable, **keywords)

        columns = max(1, math.prod(shape_of(X)[1:]))
        blocks = blocks_of_bags(weights, self.bags, size, columns, rng, replace=self.replace)
        if traits.refits_weights:  # section 4.2: uniform bags, each with weights of its own
            weigher = Weigher(self.ratio, X, y, unlabeled)
            return mean_estimate(
                [self._refitted(labeled, bag, weigher, keywords) for bag in block]
                for block in blocks
            )
        return mean_estimate(self._estimates(labeled, block, keywords) for block in blocks)

    def _refitted(
        self, labeled: tuple[Any, ...], bag: Indices, weigher: Weigher, keywords: dict[str, Any]
    ) -> Any:
        weights = or_uniform(weigher.solve(bag), len(bag))
        return copy.copy(self.function(*taken(labeled, bag), **keywords, weights=weights))

    def _estimates(
        self, labeled: tuple[Any, ...], block: Indices, keywords: dict[str, Any]
    ) -> Sequence[Any] | Floats:
        """Return the estimate in each bag of a block."""
        size = block.shape[1]

        def on_one(bag: Iterable[Any]) -> Any:
            """The estimator may change its weights, and may fill one array with every answer."""
            if self.needs_weights:
                keywords["weights"] = np.ones(size)
            output = self.function(*bag, **keywords)
            return output if isinstance(output, float) else copy.copy(output)

        if not all(type(part) is np.ndarray and part.ndim for part in labeled):
            return [on_one(taken(labeled, bag)) for bag in block]
        stacked = [part.take(block, axis=0) for part in labeled]
        bags = zip(*stacked, strict=True)
        first = on_one(next(bags))
        if self.compiled_defaults is None or not can_be_compiled(self.function, first):
            return [first, *map(on_one, bags)]
        later = list(self.compiled_defaults.items())[len(labeled) :]
        values = tuple(keywords.get(name, default) for name, default in later)
        estimates = np.full((len(block), *np.shape(first)), first, dtype=np.float64)
        ones = keywords.get("weights", np.ones(0))
        compiled_loop(len(labeled))(self.function, stacked[0], stacked[-1], values, ones, estimates)
        return estimates
