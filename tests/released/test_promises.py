"""A program written against a release keeps working, and a seed keeps its results.

The records under tests/data/releases/ were made by the releases themselves. Never regenerate one.
"""

import inspect
import json
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

probes = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("probes.py"))))
RECORDS = sorted((Path(__file__).parents[1] / "data/releases").glob("*.json"))
RELEASES = {path.stem: json.loads(path.read_text()) for path in RECORDS}
every_release = pytest.mark.parametrize("release", RELEASES.values(), ids=RELEASES)

REQUIRED = repr(inspect.Parameter.empty)
OWN_KERNELS = 1e-10
# These pass through an iterative solver, whose last step can differ between processors.
SOLVERS = 1e-6


def assert_kept(old, new, tolerance, where=""):
    """Every key and value of `old` must be in `new`, which may have more keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where} lost the key {key}"
            assert_kept(value, new[key], tolerance, f"{where}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, value in enumerate(old):
            assert_kept(value, new[index], tolerance, f"{where}/{index}")
    elif isinstance(old, float):
        assert new == pytest.approx(old, rel=tolerance, abs=tolerance), where
    else:
        assert new == old, where


def without_promises(value):
    """Free the values that version 0.1's `assess` promised wrongly. Their keys must stay."""
    promises = {"rho", "rho_low", "rho_high", "rho_effective", "extra_rows", "verdict", "code"}
    if isinstance(value, list):
        return [without_promises(one) for one in value]
    if not isinstance(value, dict):
        return value
    return {key: ANY if key in promises else without_promises(one) for key, one in value.items()}


def with_bounded_worth(value, unlabeled):
    """Correct version 0.2's claims that unlabelled rows were worth more than labelling them all."""
    if isinstance(value, list):
        return [with_bounded_worth(one, unlabeled) for one in value]
    if not isinstance(value, dict):
        return value
    return {
        key: min(one, unlabeled)
        if key == "extra_rows" and one
        else with_bounded_worth(one, unlabeled)
        for key, one in value.items()
    }


def recorded(part):
    """Return each release's version with each name in one part of its record."""
    return [(version, name) for version, release in RELEASES.items() for name in release[part]]


def tolerance_of(name):
    own = name.startswith(("exact", "mc", "sweep", "curves", "finite"))
    has_solver = "design" in name or name.startswith("finite_selection")
    return OWN_KERNELS if own and not has_solver else SOLVERS


@every_release
def test_every_call_that_worked_still_binds_alike(release):
    current = probes.signatures()
    for name, old in release["signatures"].items():
        was_required = {parameter[0] for parameter in old if parameter[2] == REQUIRED}
        new = [[*one[:2], REQUIRED] if one[0] in was_required else one for one in current[name]]
        by_position = [parameter for parameter in old if parameter[1] != "KEYWORD_ONLY"]
        assert new[: len(by_position)] == by_position, name
        assert all(parameter in new for parameter in old), name
        added = [parameter for parameter in new if parameter not in old]
        assert all(default != REQUIRED for _, _, default in added), name


@every_release
def test_every_flag_keeps_its_kind_and_default(release):
    current = probes.flags()
    for flag, old in release["flags"].items():
        assert current[flag] == old, flag
    commands = {flag.split()[0] for flag in release["flags"]}
    for flag in current.keys() - release["flags"].keys():
        assert not (current[flag]["required"] and flag.split()[0] in commands), flag


@pytest.mark.parametrize(("version", "name"), recorded("json"))
def test_a_result_keeps_its_attributes_columns_keys_and_seeded_values(version, name):
    if name == "simulate with levels" and sys.version_info[:2] != (3, 11):
        pytest.skip("an enum's label rests on bytecode, and was recorded with Python 3.11")
    release = RELEASES[version]
    assert set(release["attributes"][name]) <= set(probes.attributes(probes.result(name)))
    header = release["csv"][name]
    assert probes.csv_header(name)[: len(header)] == header
    old = release["json"][name]
    if (version, name) == ("0.1.0", "assess"):
        old = without_promises(old)
    if version == "0.2.0" and name in ("assess", "infer of a Poisson model"):
        old = with_bounded_worth(old, old["unlabeled"])
    if name == "simulate with levels":  # ∞ was written as None is, and an enum as a hash
        shown = {4: "inf", 8: "WIDE"}
        rows = [row | {"law": shown.get(k // 2, row["law"])} for k, row in enumerate(old["rows"])]
        old = old | {"rows": rows}
    assert_kept(old, probes.json_document(name), tolerance_of(name))


@pytest.mark.parametrize(("version", "line"), recorded("commands"))
def test_a_command_keeps_its_seeded_json(version, line):
    old = RELEASES[version]["commands"][line]
    assert_kept(old, probes.command_document(line), tolerance_of(line))


@every_release
def test_the_estimators_keep_their_seeded_fits(release):
    assert_kept(release["estimators"], probes.estimators(), SOLVERS)


@every_release
def test_a_file_keeps_its_columns_index_and_values(release):
    current = json.loads(json.dumps(probes.table_as_read()))
    assert_kept(release["read_data"], current, OWN_KERNELS)
