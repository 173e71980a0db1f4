"""Exact curves, simulations and estimators for density-ratio bagging (dragging).

The names below are public, as are those of `dragsim.learn` and `dragsim.study`. Each loads on
first use, so that importing the package costs nothing.
"""

from typing import TYPE_CHECKING

from dragsim._version import __version__ as __version__
from dragsim.runtime.lazy import exports

if TYPE_CHECKING:
    from dragsim.figures.folder import check_figures as check_figures
    from dragsim.figures.folder import write_figures as write_figures
    from dragsim.io.result import Result as Result
    from dragsim.runtime.checks import DragsimWarning as DragsimWarning
    from dragsim.theory.curves import Curves as Curves
    from dragsim.theory.designs import Design as Design
    from dragsim.theory.exact import exact_curves as exact_curves
    from dragsim.theory.finite import finite_curves as finite_curves
    from dragsim.theory.finite import sweep_finite as sweep_finite
    from dragsim.theory.montecarlo import mc_curves as mc_curves
    from dragsim.theory.predictors import g as g
    from dragsim.theory.predictors import g_bagged as g_bagged
    from dragsim.theory.ranking import wins as wins
    from dragsim.theory.sweep import sweep_curves as sweep_curves

_HOMES = {
    "Curves": "theory.curves",
    "Design": "theory.designs",
    "DragsimWarning": "runtime.checks",
    "Result": "io.result",
    "check_figures": "figures.folder",
    "exact_curves": "theory.exact",
    "finite_curves": "theory.finite",
    "g": "theory.predictors",
    "g_bagged": "theory.predictors",
    "mc_curves": "theory.montecarlo",
    "sweep_curves": "theory.sweep",
    "sweep_finite": "theory.finite",
    "wins": "theory.ranking",
    "write_figures": "figures.folder",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES)
