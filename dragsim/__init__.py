"""Exact curves, simulations and estimators for density-ratio bagging (dragging).

The names below are public, as are those of `dragsim.learn` and `dragsim.study`. Each loads on
first use, so that importing the package costs nothing.
"""

from typing import TYPE_CHECKING

from dragsim._version import __version__ as __version__
from dragsim.runtime.lazy import exports

if TYPE_CHECKING:
    from dragsim import learn as learn
    from dragsim import study as study
    from dragsim.figures.folder import check_figures as check_figures
    from dragsim.figures.folder import write_figures as write_figures
    from dragsim.methods import Method as Method
    from dragsim.report.result import Result as Result
    from dragsim.resampling.scheme import Resampling as Resampling
    from dragsim.runtime.errors import DragsimWarning as DragsimWarning
    from dragsim.runtime.errors import InputError as InputError
    from dragsim.simulation.asymptotics.asymptotics import asymptotics as asymptotics
    from dragsim.simulation.asymptotics.result import Asymptotics as Asymptotics
    from dragsim.simulation.results.performance import Performance as Performance
    from dragsim.simulation.results.result import Simulation as Simulation
    from dragsim.simulation.simulate import simulate as simulate
    from dragsim.simulation.summarise import summarise as summarise
    from dragsim.theory.finite.designs import Design as Design
    from dragsim.theory.finite.result import FiniteResult as FiniteResult
    from dragsim.theory.finite.result import FiniteSweep as FiniteSweep
    from dragsim.theory.finite.run import finite_curves as finite_curves
    from dragsim.theory.finite.run import sweep_finite as sweep_finite
    from dragsim.theory.limit.curves import Curves as Curves
    from dragsim.theory.limit.exact import exact_curves as exact_curves
    from dragsim.theory.limit.intervals.coverage import Coverage as Coverage
    from dragsim.theory.limit.intervals.coverage import coverage as coverage
    from dragsim.theory.limit.intervals.distribution import Distribution as Distribution
    from dragsim.theory.limit.intervals.distribution import distribution as distribution
    from dragsim.theory.limit.moments import Moments as Moments
    from dragsim.theory.limit.montecarlo.run import mc_curves as mc_curves
    from dragsim.theory.limit.ranking import wins as wins
    from dragsim.theory.limit.risk.summary import RiskSummary as RiskSummary
    from dragsim.theory.limit.risk.summary import risk_summary as risk_summary
    from dragsim.theory.limit.risk.tuning import Tuning as Tuning
    from dragsim.theory.limit.risk.tuning import tune as tune
    from dragsim.theory.limit.rules.own import Rule as Rule
    from dragsim.theory.limit.rules.paper import g as g
    from dragsim.theory.limit.rules.paper import g_bagged as g_bagged
    from dragsim.theory.limit.sweep import Sweep as Sweep
    from dragsim.theory.limit.sweep import sweep_curves as sweep_curves
    from dragsim.theory.sandwich.result import Sandwich as Sandwich
    from dragsim.theory.sandwich.sandwich import sandwich as sandwich
    from dragsim.theory.selection.curves import selection_curves as selection_curves
    from dragsim.theory.selection.problem import Problem as Problem
    from dragsim.theory.selection.result import SelectionCurves as SelectionCurves

_HOMES = {
    "g": "theory.limit.rules.paper",
    "g_bagged": "theory.limit.rules.paper",
    "Method": "methods",
    "Rule": "theory.limit.rules.own",
    "exact_curves": "theory.limit.exact",
    "mc_curves": "theory.limit.montecarlo.run",
    "Curves": "theory.limit.curves",
    "Moments": "theory.limit.moments",
    "wins": "theory.limit.ranking",
    "sweep_curves": "theory.limit.sweep",
    "Sweep": "theory.limit.sweep",
    "risk_summary": "theory.limit.risk.summary",
    "RiskSummary": "theory.limit.risk.summary",
    "tune": "theory.limit.risk.tuning",
    "Tuning": "theory.limit.risk.tuning",
    "coverage": "theory.limit.intervals.coverage",
    "Coverage": "theory.limit.intervals.coverage",
    "distribution": "theory.limit.intervals.distribution",
    "Distribution": "theory.limit.intervals.distribution",
    "Design": "theory.finite.designs",
    "finite_curves": "theory.finite.run",
    "sweep_finite": "theory.finite.run",
    "FiniteResult": "theory.finite.result",
    "FiniteSweep": "theory.finite.result",
    "Problem": "theory.selection.problem",
    "selection_curves": "theory.selection.curves",
    "SelectionCurves": "theory.selection.result",
    "simulate": "simulation.simulate",
    "asymptotics": "simulation.asymptotics.asymptotics",
    "Asymptotics": "simulation.asymptotics.result",
    "sandwich": "theory.sandwich.sandwich",
    "Sandwich": "theory.sandwich.result",
    "Resampling": "resampling.scheme",
    "summarise": "simulation.summarise",
    "Simulation": "simulation.results.result",
    "Performance": "simulation.results.performance",
    "write_figures": "figures.folder",
    "check_figures": "figures.folder",
    "Result": "report.result",
    "InputError": "runtime.errors",
    "DragsimWarning": "runtime.errors",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES, subpackages=("learn", "study"))
