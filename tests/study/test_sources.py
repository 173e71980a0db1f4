import gzip
from pathlib import Path
from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest

from dragsim.study import sources


@pytest.fixture
def abalone():
    """Made-up rows with the real set's shape and class counts."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((4177, 7)).round(4)).add_prefix("x")
    return frame.assign(sex=rng.choice(list("MFI"), 4177), target=[12] * 2081 + [9] * 2096)


def test_openmls_reply_gives_the_same_rows_as_a_file(abalone, monkeypatch):
    def stand_in(*, data_id, **_):
        assert data_id == 183
        features = abalone.drop(columns="target").astype({"sex": "category"})
        return SimpleNamespace(
            data=features, target=abalone["target"].astype(str).astype("category")
        )

    monkeypatch.setattr("sklearn.datasets.fetch_openml", stand_in)
    abalone.to_csv("abalone.csv", sep=";", decimal=",", index=False)
    fetched, read = sources.load("abalone", None), sources.load("abalone", ".")
    assert (fetched.X.shape, fetched.y.sum()) == ((4177, 10), 2081)
    assert fetched.fingerprint() == read.fingerprint()


def test_an_unreachable_openml_gets_directions(monkeypatch):
    def offline(**_):
        raise URLError("no network")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", offline)
    with pytest.raises(ValueError, match=r"no network.*boston.csv.*506 rows of 13 features"):
        sources.load("boston", None)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "rows and features should be"),
        (lambda text: text[:-3], "incomplete rows should be 0"),
        (lambda text: text.replace(",12\n", ",9\n", 1), "class counts should be"),
        (lambda text: text.replace("target", "rings"), "no column called target"),
    ],
)
def test_a_wrong_file_is_refused(abalone, spoil, message):
    Path("abalone.csv.gz").write_bytes(gzip.compress(spoil(abalone.to_csv(index=False)).encode()))
    with pytest.raises(ValueError, match=message):
        sources.load("abalone", ".")


@pytest.mark.parametrize("name", sources.SOURCES)
def test_the_real_sets_load_as_pandas_reads_them(data_dir, name):
    frame = pd.read_csv(data_dir / f"{name}.csv.gz").dropna()
    expected = pd.get_dummies(frame.drop(columns="target"), dtype=float)
    np.testing.assert_allclose(sources.load(name, data_dir).X, expected, rtol=1e-12)
