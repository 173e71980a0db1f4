"""Settings and fixtures shared by the tests and the docstring examples."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # the tests run in parallel already
    os.environ.setdefault(pool, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def data_dir():
    """The folder with the paper's real data sets, which the project does not ship."""
    folder = os.environ.get("DRAGSIM_DATA_DIR")
    if not folder:
        pytest.skip("DRAGSIM_DATA_DIR does not name a folder with the paper's data sets")
    return Path(folder)
