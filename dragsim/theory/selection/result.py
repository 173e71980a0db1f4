"""The risks of selecting among several coefficients."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from dataclasses import replace as replaced
from typing import Any

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.methods import Method, MethodLike, chosen_methods, own_records, rule_name
from dragsim.report.by_method import ByMethod
from dragsim.report.difference import Difference
from dragsim.theory.selection.problem import Problem
from dragsim.traits import FOUR


@dataclass(frozen=True, eq=False)
class SelectionSetting:
    """How the coefficients are selected, bagged and judged. The arguments are checked."""

    rule: str | Callable[..., Any]
    c: float
    bags: int | None
    bag_fraction: float = 1.0
    test_se: str = "plain"
    focus: Floats | None = None
    methods: tuple[Method, ...] = chosen_methods(FOUR)
    replace: bool = True

    def of(self, method: Method) -> "SelectionSetting":
        """Return one method's setting: its own choices over the call's."""
        return replaced(self, **method.settings())

    def loss(self, problem: Problem) -> Floats:
        """Return the matrix of the risk: H, or a·aᵀ for the MSE of aᵀβ̂."""
        return problem.H if self.focus is None else np.outer(self.focus, self.focus)

    def record(self) -> dict[str, Any]:
        """Return the settings as they stand in JSON."""
        others = {
            key: getattr(self, key) for key in ("c", "bags", "bag_fraction", "test_se", "focus")
        }
        return {"rule": rule_name(self.rule)} | others | own_records(self.methods)


@dataclass(frozen=True, eq=False)
class Risks:
    """One method's risk at each scale or n, and each coefficient's figures. Each has its error."""

    risk: Floats
    risk_se: Floats
    bias: Floats
    mse: Floats
    kept: Floats
    bias_se: Floats
    mse_se: Floats
    kept_se: Floats

    @classmethod
    def of(cls, risk: Floats, risk_se: Floats, means: Floats, errors: Floats) -> "Risks":
        """Take the bias, MSE and share kept from arrays of points × those three × coefficients."""
        by_kind = (*means.transpose(1, 0, 2), *errors.transpose(1, 0, 2))
        return cls(*map(frozen, (risk, risk_se, *by_kind)))


@dataclass(frozen=True, eq=False, repr=False)
class ComparedRisks(ByMethod[Risks]):
    """What the limit's result and the real procedure's share."""

    problem: Problem
    procedure: SelectionSetting
    risks: Mapping[str, Risks]
    covariance: Floats  # of the risks' errors: points × methods × methods
    seed: int

    def _entries(self) -> Mapping[str, Risks]:
        return self.risks

    @property
    def plain_risk(self) -> float:
        """The risk of keeping every coefficient of the plain fit, in the limit: tr(H·V₁)."""
        return float(np.sum(self.procedure.loss(self.problem) * self.problem.V1))

    def difference(self, first: MethodLike, second: MethodLike) -> Difference:
        """Return one method's risk less another's, as ``value`` and a paired ``se``.

        Parameters
        ----------
        first, second : str or Method
            The two methods.
        """
        names = list(self.risks)
        first, second = (self._compared("method", one) for one in (first, second))
        i, j = names.index(first), names.index(second)
        C = self.covariance
        se = np.sqrt(np.maximum(C[:, i, i] + C[:, j, j] - 2 * C[:, i, j], 0))
        return Difference(frozen(self.risks[first].risk - self.risks[second].risk), frozen(se))


@dataclass(frozen=True, eq=False, repr=False)
class SelectionCurves(ComparedRisks):
    """What `selection_curves` found. Index it by a method's name.

    A method has ``risk`` over the scales; and ``bias``, ``mse`` and ``kept`` by scale and
    coefficient, where ``kept`` is the chance that a fit, or a bag, keeps the coefficient. Each has
    a Monte Carlo error, as in ``risk_se``.

    Attributes
    ----------
    scale : ndarray
    problem : Problem
    plain_risk : float
    draws, seed : int

    Examples
    --------
    >>> import dragsim
    >>> curves = dragsim.selection_curves(dragsim.Problem(2, 1, 0.8), scale=1, rng=0)
    >>> gain = curves.difference("dragging", "bagging")
    >>> gain.value.round(1), bool(gain.se < 0.01)
    (array([-0.2]), True)
    """

    view_name = "dragsim.theory.selection.view:SelectionView"

    scale: Floats
    draws: int
