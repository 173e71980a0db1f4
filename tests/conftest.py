from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def data():
    """A misspecified linear model, with unlabelled rows that are shifted a little."""
    rng = np.random.default_rng(0)
    X, U = rng.normal(size=(80, 3)), rng.normal(0.1, 1, size=(500, 3))
    y = X[:, 0] + X[:, 1] ** 2 + 0.2 * rng.normal(size=80)
    return SimpleNamespace(X=X, U=U, y=y, labels=np.where(y > 1, "high", "low"))
