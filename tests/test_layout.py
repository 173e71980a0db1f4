"""The structure that docs/code.md describes."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import pytest

import dragsim

ROOT = Path(dragsim.__file__).parent
# A module may import from its own entry, and from those after it.
LAYERS = [
    "cli",
    "explorer",
    "figures",
    "study",
    "inference.assessment",
    "inference.choosing",
    "inference.prediction",
    "inference.selection",
    "inference.answers",
    "inference.estimates",
    "inference.predictor",
    "inference.sampling",
    "inference.terms",
    "estimators.dragging",
    "estimators.blending",
    "estimators.ratios",
    "estimators.models",
    "theory.sandwich",
    "theory.selection",
    "theory.finite",
    "theory.limit.views",
    "theory.limit",
    "theory.distributions",
    "simulation.asymptotics",
    "simulation.simulate",
    "simulation.wrapper",
    "simulation.summarise",
    "simulation.conductor",
    "migrations",
    "simulation.precision",
    "simulation.results",
    "simulation.running",
    "resampling",
    "data.reading",
    "data.gathering",
    "data.choose_columns",
    "data.own_rows",
    "data.overwriting",
    "data.sample",
    "data.coding.notes",
    "data.values",
    "data.coding",
    "data.files",
    "data",
    "methods",
    "traits",
    "report",
    "runtime",
    "defaults",
    "weights",
    "arrays",
    "_version",
]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in ROOT.rglob("*.py")
    if not path.name.startswith("__")
}


def imported(module):
    """Return the package's modules that a module imports, in functions and for types too."""
    names = set()
    for node in ast.walk(ast.parse(SOURCES[module])):
        if isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return {other for other in SOURCES if f"dragsim.{other}" in names}


def rank(module):
    return next(i for i, layer in enumerate(LAYERS) if f"{module}.".startswith(f"{layer}."))


@pytest.mark.parametrize("module", SOURCES)
def test_imports_point_down_the_layers(module):
    assert [other for other in imported(module) if rank(other) < rank(module)] == []


def test_no_modules_import_each_other():
    order = graphlib.TopologicalSorter({module: imported(module) for module in SOURCES})
    assert set(order.static_order()) == set(SOURCES)


def test_resampling_needs_no_pandas():
    texts = [text for module, text in SOURCES.items() if module.startswith("resampling.")]
    assert texts
    assert not re.search(r"(import|from) (pandas|dragsim\.data)", "\n".join(texts))


def test_a_class_name_has_one_meaning():
    names = Counter(re.findall(r"^class ([A-Z]\w*)", "\n".join(SOURCES.values()), re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_folder_is_crowded():
    sizes = Counter(module.rpartition(".")[0] for module in SOURCES)
    assert [folder for folder, size in sizes.items() if size > 14] == []


def test_only_the_command_line_knows_the_flags():
    outside = {module: text for module, text in SOURCES.items() if not module.startswith("cli.")}
    assert [module for module, text in outside.items() if re.search(r"[ (]--[a-z]", text)] == []


def test_no_plain_error_reaches_users_by_design():
    """A plain ValueError counts as a fault of ours. These few are caught and reworded."""
    plain = {m for m, text in SOURCES.items() if re.search(r"raise (Value|Type)Error", text)}
    assert plain <= {
        "estimators.blending.procedure",
        "estimators.blending.estimators",
        "study.protocol",
    }
