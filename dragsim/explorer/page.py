"""Put the explorer's files, and what Python knows of the theory, into one HTML page."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from importlib import resources
from string import Template
from typing import Any

from dragsim import defaults
from dragsim._version import __version__
from dragsim.methods import MAX_BAGS
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.theory.limit.ranking import TIE
from dragsim.theory.limit.rules.piecewise import LABELS, PIECES
from dragsim.theory.limit.setting import Setting
from dragsim.traits import FOUR, TRAITS, Traits

RANGES = {
    "rho": (0.01, 1),
    "c": (0, 6),
    "bags": (1, MAX_BAGS),
    "bag_fraction": (0.05, 2),
    "subagging_fraction": (0.05, 0.95),
    "b": (0, 150),
}
# Each script may import from those before it. On the page they share one scope.
_SCRIPTS = (
    "config",
    "theory",
    "ranking",
    "state",
    "svg",
    "panels",
    "why",
    "words",
    "saving",
    "controls",
    "sliders",
    "main",
)
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./\w+\.js";\n', re.MULTILINE)
_DASHES = {"-": (), "--": (3.7, 1.6), "-.": (6.4, 1.6, 1, 1.6), ":": (1, 1.65)}  # matplotlib's


def page(setting: Setting, methods: Sequence[str], b: float) -> str:
    """Return the page, with its controls at this setting and its second picture at this b."""
    names = [checks.choice("methods", name, TRAITS) for name in methods]
    start = _state(setting, names, checks.real("b", b))
    for name in ("rho", "c", "bag_fraction", "b"):
        subagging = name == "bag_fraction" and not setting.replace
        low, high = RANGES["subagging_fraction" if subagging else name]
        if not low <= start[name] <= high:
            message = (
                f"{name} must be from {low:g} to {high:g} in the explorer, not {start[name]:g}"
            )
            raise InputValueError(name, message)
    config = {
        "version": __version__,
        "methods": [_described(method) for method in TRAITS.values()],
        "rules": {
            name: {"label": LABELS[name], "pieces": [asdict(piece) for piece in pieces]}
            for name, pieces in PIECES.items()
        },
        "ranges": RANGES,
        "tie": TIE,
        "figure1": _state(Setting(defaults.RHO, defaults.C), FOUR, defaults.EXPLORER_B),
        "start": start,
    }
    script = "\n".join(_IMPORT.sub("", _source(f"{name}.js")) for name in _SCRIPTS)
    return Template(_source("page.html")).substitute(
        style=_source("page.css"), config=json.dumps(config), script=script, version=__version__
    )


def _source(name: str) -> str:
    return resources.files("dragsim.explorer").joinpath(name).read_text(encoding="utf-8")


def _state(setting: Setting, methods: Sequence[str], b: float) -> dict[str, Any]:
    """Return the page's state, as config.js describes it."""
    record = setting.record(without=["x", "corr"])
    in_order = [name for name in TRAITS if name in methods]
    return record | {"methods": in_order, "b": b, "pair": "bagging"}


def _described(method: Traits) -> dict[str, Any]:
    shared = ("name", "label", "v", "tau", "colour", "tests_weighted_fits")
    style = method.linestyle
    dashes = _DASHES[style] if isinstance(style, str) else style[1]
    return {name: getattr(method, name) for name in shared} | {"dashes": dashes}
