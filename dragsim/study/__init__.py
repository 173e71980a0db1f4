"""The experiments of the paper's section 5. The names below are public, and need `learn`."""

from typing import TYPE_CHECKING

from dragsim.runtime.lazy import exports

if TYPE_CHECKING:
    from dragsim.estimators.dragging.learners import Learner as Learner
    from dragsim.study.datasets import Dataset as Dataset
    from dragsim.study.result import Study as Study
    from dragsim.study.run import run_study as run_study

_HOMES = {
    "run_study": "study.run",
    "Study": "study.result",
    "Dataset": "study.datasets",
    "Learner": "estimators.dragging.learners",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES, extra="learn")
