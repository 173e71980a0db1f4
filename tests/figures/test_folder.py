import json
from pathlib import Path

import pytest

CHECK = "figures --only predictors --check"
RECORD, PICTURE = Path("figures/predictors.json"), Path("figures/predictors.png")


@pytest.fixture(autouse=True)
def _written(cli, _scratch_folder):
    assert cli("figures --only predictors").exit_code == 0


def shift(amount):
    document = json.loads(RECORD.read_text())
    document["numbers"]["g_bagged"][7] += amount
    RECORD.write_text(json.dumps(document))


def test_rounding_is_not_staleness(cli):
    shift(1e-13)
    assert cli(CHECK).exit_code == 0


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda: shift(1e-6), "numbers['g_bagged'][7] is stored as"),
        (PICTURE.unlink, "predictors.png is missing"),
        (lambda: PICTURE.write_bytes(b"other"), "is not the picture"),
        (lambda: RECORD.write_text("{"), "is damaged"),
        (lambda: RECORD.write_text('{"format_version": 9}'), "has format 9"),
    ],
)
def test_the_check_names_what_is_stale_and_writes_nothing(cli, damage, reason):
    damage()
    before = {path: path.read_bytes() for path in Path("figures").iterdir()}
    result = cli(CHECK)
    assert result.exit_code == 1
    assert "Stale: predictors" in result.stderr
    assert reason in " ".join(result.stderr.split())
    assert before == {path: path.read_bytes() for path in Path("figures").iterdir()}
