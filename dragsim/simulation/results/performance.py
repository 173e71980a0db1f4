"""A method's figures, in one setting or as arrays over several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import frozen
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.results.measuring import Measured
from dragsim.simulation.results.metrics import BUILT_IN, USUAL
from dragsim.simulation.results.scenario import Scenario

Figure = Any  # a float; an array over settings or components; None if the outputs do not allow it


@dataclass(frozen=True)
class Selection:
    """Some settings, and either all components or one of them."""

    scenarios: Sequence[Scenario]
    component: int | str | None = None

    def over_settings(self, figure_in: Callable[[Scenario], Measured | None]) -> Measured | None:
        """Return each setting's figure along the first axis, or the only setting's as it is.

        Where a setting lacks the figure, or one of the components, it is NaN.
        """
        found = [figure_in(one) for one in self.scenarios]
        if all(one is None for one in found):
            return None
        if len(found) == 1 and self.component is None:
            return found[0]
        by_component = any(one is not None and np.ndim(one.value) for one in found)
        every = dict.fromkeys(name for one in self.scenarios for name in one.components)
        labels = {name: column for column, name in enumerate(every)}
        value, se = np.full((2, len(found), len(labels) if by_component else 1), np.nan)
        reps = np.zeros(value.shape, dtype=int)
        for k, (scenario, one) in enumerate(zip(self.scenarios, found, strict=True)):
            if one is not None:
                at = k, [labels[name] for name in scenario.components] if by_component else [0]
                value[at], se[at], reps[at] = one.value, one.se, one.reps
        if not by_component or self.component is not None:
            column = labels[self.component] if by_component and self.component is not None else 0
            value, se, reps = value[:, column], se[:, column], reps[:, column]
        if len(found) == 1:
            return Measured(value.item(), se.item(), reps.item())
        return Measured(frozen(value), frozen(se), reps)


def _on_demand(metric: str, part: str) -> Any:
    def figure(self: "Performance") -> Figure:
        return getattr(self._measured(metric), part, None)

    return property(figure, doc=f"The {part} of {BUILT_IN[metric].title}.")


@dataclass(frozen=True)
class Performance:
    """How one method did, over the R replications in which it did not fail.

    Each figure has a Monte Carlo standard error, named as in ``bias_se``. For a mean, that is s/√R
    of its terms. For the variance s² it is √((m₄ − s⁴·(R − 3)/(R − 1))/R), with m₄ the fourth
    central moment, which holds for skewed estimates too. A figure has an axis over the settings if
    there are several, and one over the components if the estimates are vectors. It is None if the
    method's output does not allow it.

    Attributes
    ----------
    bias, variance, mse
        Of the errors, estimate − truth.
    coverage, length
        Of the method's interval; if it gives only a standard error, of the normal or t one.
    model_se
        The root of the mean squared standard error that the method gives.
    rejection
        How often its p-value is at most 1 − level; without one, how often its interval excludes 0.
    empirical_se, rmse, relative_bias, se_error
        √variance, √mse, bias/truth, and model_se/empirical_se − 1.
    median_bias, median_error
        The median error, and the median absolute error. They need no moments.
    centred_coverage
        How often the interval covers the estimates' own mean.
    reps, failures, warnings : int
        R; the replications in which it failed; and those in which there was a warning.
    counts : dict
        By metric, the replications that it rests on. They are fewer than R where the method left
        out a standard error, or one component of a vector.

    Examples
    --------
    >>> import dragsim
    >>> one = dragsim.summarise({"estimate": [1, 2, 3, 6]}, truth=2)["estimate"]
    >>> one.bias, round(one.bias_se, 3), one.mse, one.coverage, one.median_bias
    (1.0, 1.08, 4.5, None, 0.5)
    """

    reps: Any
    failures: Any
    warnings: Any
    bias: Figure = None
    bias_se: Figure = None
    variance: Figure = None
    variance_se: Figure = None
    mse: Figure = None
    mse_se: Figure = None
    coverage: Figure = None
    coverage_se: Figure = None
    length: Figure = None
    length_se: Figure = None
    model_se: Figure = None
    model_se_se: Figure = None
    rejection: Figure = None
    rejection_se: Figure = None
    counts: Mapping[str, Any] = field(default_factory=dict, compare=False)

    empirical_se = _on_demand("empirical_se", "value")
    empirical_se_se = _on_demand("empirical_se", "se")
    rmse = _on_demand("rmse", "value")
    rmse_se = _on_demand("rmse", "se")
    relative_bias = _on_demand("relative_bias", "value")
    relative_bias_se = _on_demand("relative_bias", "se")
    median_bias = _on_demand("median_bias", "value")
    median_bias_se = _on_demand("median_bias", "se")
    median_error = _on_demand("median_error", "value")
    median_error_se = _on_demand("median_error", "se")
    se_error = _on_demand("se_error", "value")
    se_error_se = _on_demand("se_error", "se")
    centred_coverage = _on_demand("centred_coverage", "value")
    centred_coverage_se = _on_demand("centred_coverage", "se")

    def metric(self, name: str) -> Measured:
        """Return a built-in metric or your own by its name, as ``value``, ``se`` and ``reps``.

        Parameters
        ----------
        name : str
            Such as "mse".
        """
        _, method, own = vars(self)["_source"]
        found = self._measured(checks.choice("metric", name, [*BUILT_IN, *own]))
        if found is None:
            message = f"metric {name} needs more than method {method!r} returns"
            raise InputValueError("metric", message)
        return found

    def _measured(self, name: str) -> Measured | None:
        selection, method, _ = vars(self)["_source"]
        return Selection.over_settings(selection, lambda one: one.figure(method, name))


def performance(selection: Selection, method: str, own_metrics: Sequence[str]) -> Performance:
    """Return a method's usual figures. It keeps the replications, to give the others on demand."""
    tallies = np.array([tally(one, method) for one in selection.scenarios]).T
    figures: dict[str, Any] = {"counts": {}}
    for one in selection.scenarios:
        one.figures(method, list(USUAL))  # together, since they share their terms
    for metric in USUAL:
        if found := selection.over_settings(lambda one, name=metric: one.figure(method, name)):  # type: ignore[misc]
            figures |= {metric: found.value, f"{metric}_se": found.se}
            figures["counts"][metric] = found.reps
    made = Performance(*(tallies if tallies.shape[1] > 1 else tallies[:, 0].tolist()), **figures)
    vars(made)["_source"] = selection, method, own_metrics
    return made


class Outcomes(NamedTuple):
    """The replications in which a method did not fail, failed, and had a warning."""

    reps: int = 0
    failures: int = 0
    warnings: int = 0


def tally(scenario: Scenario, method: str) -> Outcomes:
    """Count them in one setting."""
    if (outputs := scenario.outputs.get(method)) is None:
        return Outcomes()
    failures = len(outputs.failures)
    return Outcomes(scenario.runs(method) - failures, failures, len(outputs.warnings))
