from pathlib import Path

SCRIPT = """
import logging, numpy as np
from dragsim.theory.limit.montecarlo.kernels import add_powers
logging.basicConfig(level="INFO")
sums = np.zeros((4, 1))
add_powers()(np.array([[3.0]]), np.zeros(1), sums)
print(sums[1, 0])
"""


def test_only_a_first_run_compiles_and_a_damaged_cache_heals(python, tmp_path):
    def compiles():
        run = python("-c", SCRIPT, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        assert run.stdout == "9.0\n", run.stderr
        return "Compiling" in run.stderr

    assert [compiles(), compiles()] == [True, False]
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert [compiles(), compiles()] == [True, False]


def test_kernels_run_with_nowhere_to_cache(python):
    Path("file").touch()
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(Path("file/cache").absolute()),
    }
    assert python("-c", SCRIPT, **nowhere).stdout == "9.0\n"
