"""What each release stored opens whole. Never make anything in tests/data/released/ anew."""

import importlib
import io
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dragsim import DragsimWarning, InputError
from dragsim.simulation.running.replications import Replicator

RELEASED = Path(__file__).parents[1] / "data/released"
FIXTURES = sorted(
    (path.parent.name, path.name.removesuffix("-result.csv"))
    for path in RELEASED.glob("*/*-result.csv")
)
# The runs of a method that a store holds, and the most of them that its check may take.
CHECKS = {
    "levels": (1200, 40),
    "batches": (400, 40),
    "methods_for": (400, 40),
    "asymptotics": (1200, 72),
    "selection": (150, 15),
}
needs_the_same_bytecode = pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="the digests are of Python 3.11's bytecode"
)


@pytest.fixture
def studies(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("studies")


@pytest.fixture
def runs(monkeypatch):
    """Counts each method's replications."""
    counts = Counter()
    call = Replicator.__call__

    def counting(replicator, job):
        counts.update(dict.fromkeys(job.methods, len(job.rows)))
        return call(replicator, job)

    monkeypatch.setattr(Replicator, "__call__", counting)
    return counts


def copy_of(version, name):
    if name == "choice":
        return shutil.copy(RELEASED / version / "choice.csv", "choice.csv")
    return shutil.copytree(RELEASED / version / name, "store")


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.filterwarnings("error", "ignore:store .* was begun with")
@pytest.mark.parametrize(("version", "name"), [one for one in FIXTURES if one[1] != "vectors"])
def test_a_release_s_file_answers_with_its_numbers(version, name, studies, runs):
    if name not in ("finite", "study", "choice") and sys.version_info[:2] != (3, 11):
        pytest.skip("the digests are of Python 3.11's bytecode")
    kept = copy_of(version, name)
    before = files_in(".")
    old = pd.read_csv(RELEASED / version / f"{name}-result.csv").select_dtypes("number")
    old = old.drop(columns="bootstrap_gap", errors="ignore")  # the store gains its resamples
    for time in ("as it was left", "once it has been filed anew"):
        runs.clear()
        new = pd.read_csv(io.StringIO(getattr(studies, name)(kept).to_csv()))
        pd.testing.assert_frame_equal(new[old.columns], old, rtol=1e-9, atol=1e-12)
        runs["mean (resamples)"] *= time == "once it has been filed anew"
        assert runs.total() <= CHECKS.get(name, (0, 0))[1]
    assert before.items() <= files_in(".").items()


@needs_the_same_bytecode
def test_a_level_keeps_its_old_seed_in_an_old_store_alone(studies):
    stored = studies.levels(copy_of("0.4.0", "levels"), reps=80)
    fresh = studies.levels(None, reps=80)
    setting = {"link": studies.LINKS[1], "centre": studies.Centre.LOW}
    estimates = [row["estimate"] for row in stored.at(**setting).replications()]
    assert estimates[:80] == pytest.approx([stored.replay(k, **setting).mean() for k in range(80)])
    assert stored.replay(0, **setting)[0] != fresh.replay(0, **setting)[0]
    assert "seeds with which an earlier release" in " ".join(str(stored.pivot()).split())
    assert "earlier release" not in " ".join(str(fresh).split())


@needs_the_same_bytecode
def test_p_values_that_were_stored_as_failures_for_their_rounding_are_run_again(studies, runs):
    stored = studies.vectors(copy_of("0.4.0", "vectors"))
    failures = pd.read_csv(RELEASED / "0.4.0/vectors-result.csv")["failures"][0]
    assert runs["named"] == failures + 2 > 2
    assert repr(stored.replications()) == repr(studies.vectors(None).replications())


@needs_the_same_bytecode
def test_a_wrapper_without_a_digest_is_adopted_by_a_replay_of_one_in_ten(
    studies, runs, monkeypatch
):
    monkeypatch.setattr("dragsim.migrations._OldCode._class", lambda *_: ["moved or renamed"])
    store = copy_of("0.4.0", "methods_for")
    with pytest.warns(DragsimWarning, match="'bagging', method 'dragging'.* has changed"):
        other = studies.methods_for(store, bags=6)
    assert runs == {"base": 10, "dr-ssl": 10, "bagging": 120, "dragging": 120}
    assert other["bagging"] == studies.methods_for(None, bags=6)["bagging"]

    shutil.rmtree(store)
    runs.clear()
    found = studies.methods_for(copy_of("0.4.0", "methods_for"))
    assert set(runs.values()) == {10}
    old = pd.read_csv(RELEASED / "0.4.0/methods_for-result.csv")
    np.testing.assert_allclose([found[name].mse for name in found], old["mse"], rtol=1e-12)


@needs_the_same_bytecode
def test_an_old_store_is_still_held_to_its_code(studies, runs, monkeypatch):
    store = copy_of("0.4.0", "batches")
    monkeypatch.setattr(studies.trimmed, "__defaults__", (0.3,))  # no replay could tell
    with pytest.warns(DragsimWarning, match="has changed since it filled the store"):
        studies.batches(store)
    assert runs.total() == 400


@needs_the_same_bytecode
@pytest.mark.parametrize("version", ["0.1.0", "0.3.0", "0.4.0"])
def test_an_old_study_refuses_another_ratio_and_then_takes_its_own(version, studies):
    store = copy_of(version, "own_study")
    with pytest.raises(InputError, match=r"ratio is|other results"):
        studies.own_study(store, strength=2)
    assert studies.own_study(store).trials == 3
