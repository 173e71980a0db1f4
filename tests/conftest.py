import os
import shutil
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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    found = map(
        shutil.which, (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    )
    program = next(filter(None, found), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH, and CHROMIUM does not name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
