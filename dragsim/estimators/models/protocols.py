"""What dragsim asks of the objects that users pass in."""

from typing import Any, Protocol

import numpy as np

RandomState = int | np.random.RandomState | np.random.Generator | None


class Estimator(Protocol):
    """A scikit-learn regressor or classifier."""

    def fit(self, X: Any, y: Any, **options: Any) -> Any:
        """Learn from rows and their targets."""

    def predict(self, X: Any) -> Any:
        """Return a prediction for each row."""

    def __getattr__(self, name: str) -> Any: ...  # get_params, predict_proba, classes_ and so on


class DensityRatio(Protocol):
    """Anything that gives each labelled row a weight."""

    weights_: Any

    def fit(self, X: Any, y: Any, X_unlabeled: Any) -> Any:
        """Set ``weights_``."""
