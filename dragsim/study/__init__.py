"""The experiments of the paper's section 5. The names below are public, and need `learn`."""

from typing import TYPE_CHECKING

from dragsim.runtime.lazy import exports

if TYPE_CHECKING:
    from dragsim.learn.learners import Learner as Learner
    from dragsim.study.datasets import Dataset as Dataset
    from dragsim.study.run import run_study as run_study

_HOMES = {"Dataset": "datasets", "Learner": "run", "run_study": "run"}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES, extra="learn")
