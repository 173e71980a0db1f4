"""The metrics that `asymptotics` adds to those of its study, for its pivot and its curves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dragsim.arrays import Floats
from dragsim.report.view import Caveat
from dragsim.simulation.asymptotics.behaviour import TEST_LEVELS, Behaviour, rejects
from dragsim.simulation.asymptotics.claims import Ladder
from dragsim.simulation.results.cells import Cells
from dragsim.simulation.results.scenario import Scenario

REJECTIONS = {f"rejection_{100 * level:g}": level for level in TEST_LEVELS}
TITLES = {
    "scaled_bias": "scaled bias",
    "scaled_variance": "scaled variance",
    "scaled_mse": "scaled MSE",
    "claim_coverage": "claim's coverage",
    **{name: f"rejects at {level:.0%}" for name, level in REJECTIONS.items()},
}
_USUAL = ("bias", "empirical_se", "se_error", "coverage", "scaled_mse", "claim_coverage")
_MEANINGS = {
    "empirical_se": "The empirical s.e. is the estimates' standard deviation.",
    "se_error": "The s.e. error is the method's own standard error (root mean square) over the "
    "estimates' standard deviation, less 1.",
    "coverage": "Coverage is that of the method's own {level} interval.",
    "claim_coverage": "The claim's coverage is how often the scaled error lies in the central "
    "{level} of the claimed limit.",
    **dict.fromkeys(REJECTIONS, "A test rejects beyond the critical value of its claimed limit."),
}


def _terms(found: Behaviour, k: int, level: float) -> dict[str, Floats]:
    """Return, for each metric, numbers whose mean it is at the k-th size."""
    x = found.values[k].x
    terms = {}
    if found.scaling:
        R = np.sum(~np.isnan(x))
        squares = (x - np.nansum(x) / max(R, 1)) ** 2 * R / max(R - 1, 1)
        terms = {"scaled_bias": x, "scaled_variance": squares, "scaled_mse": x**2}
    if found.tail:
        places = found.places[k]
        terms = {name: rejects(places, found.tail, one) for name, one in REJECTIONS.items()}
        terms["p_value"] = places.p_values(found.tail)
    elif found.places:
        terms["claim_coverage"] = found.places[k].covered(level)
    return terms


def enriched(ladder: Ladder, found: Mapping[str, Sequence[Behaviour]]) -> Iterator[Scenario]:
    """Yield a ladder's scenarios with those terms, given each method's components."""
    labels = ladder.labels
    for k, scenario in enumerate(ladder.scenarios):
        shape = (len(scenario.ids), *scenario.truth.components.shape)
        own_terms: dict[str, dict[str, Floats]] = {}
        outputs = dict(scenario.outputs)
        for method, components in found.items():
            own = own_terms[method] = {}
            for label, one in zip(labels, components, strict=True):
                for name, values in _terms(one, k, scenario.level).items():
                    if name not in own:
                        own[name] = np.full(shape, np.nan)
                    position = scenario.truth.components.positions[label]
                    own[name].reshape(len(values), -1)[:, position] = values
            if "p_value" in own:  # so that "rejection" is a statistic's too
                values_now = {"p_value": own.pop("p_value"), **outputs[method].values}
                outputs[method] = replace(outputs[method], values=values_now)
        yield replace(scenario, outputs=outputs, own_terms=own_terms, titles=TITLES)


def usual(cells: Cells) -> list[str]:
    """Return the metrics of the usual table that some method allows."""
    tests, estimates = (
        [name for name in names if next(cells.of([name]), None)] for names in (REJECTIONS, _USUAL)
    )
    return tests or estimates


def meanings(metrics: Sequence[str], level: float, scaling: str) -> list[Caveat]:
    """Return the sentences that explain some headings."""
    texts = [
        _MEANINGS[one].format(level=f"{100 * level:g}%") for one in metrics if one in _MEANINGS
    ]
    if any(one.startswith(("scaled", "claim")) for one in metrics):
        texts.append(scaling)
    return list(map(Caveat, dict.fromkeys(texts)))
