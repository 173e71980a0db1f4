"""Every default that the functions and the command line share. It loads nothing heavy."""

from typing import Final


class NotGiven(int):
    """A default that can be told from the same number given by the user."""


# The limit experiment, at the setting of the paper's Figure 1.
RHO: Final = 0.8
C: Final = 1.96
X: Final = 1.0
CORR: Final = 1.0
BAG_FRACTION: Final = 1.0
RULE: Final = "hard"
TEST_SE: Final = "plain"
ENGINE: Final = "both"
DRAWS: Final = 1_000_000
CRITERION: Final = "regret"
INTERVAL: Final = "fixed"
EXPLORER_B: Final = 2.0

# The finite-sample experiment.
N_LABELED: Final = 400
UNLABELED_PER_LABELED: Final = 10
N_UNLABELED: Final = UNLABELED_PER_LABELED * N_LABELED
REPS: Final = 20_000
FINITE_BAGS: Final = 200
DESIGN: Final = "uniform"
DEGREE: Final = 3
REFERENCE: Final = "unlabeled"
THRESHOLD: Final = "oracle"

# Selection among several coefficients, on a table.
SELECTION_BAGS: Final = 100
SELECTION_REPS: Final = 400

# Real learners, in the study and in an assessment.
LEARNER_BAGS: Final = 25
PAPER_RATIO: Final = "kulsif"
OUR_RATIO: Final = "calibrated"
TASK: Final = "auto"
TRIALS: Final = 30
SPLIT: Final = "fixed"

LEVEL: Final = 0.95  # of intervals
