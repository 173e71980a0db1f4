"""Factors that only methods take. Each combination that a method takes is a method of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dragsim.report.words import unused
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.running.arguments import UserFunction
from dragsim.simulation.running.grid import GridPoint, check_count, settings_of


def tuning_of(tuning: Any, grid: Sequence[GridPoint]) -> list[GridPoint]:
    """Return the combinations of the tuning factors' levels; without any, one empty one."""
    points = settings_of(tuning, "tuning")
    if both := [name for name in points[0] if name in grid[0]]:
        message = f"tuning and grid both have the factor {both[0]!r}: leave it in one of them"
        raise InputValueError("tuning", message)
    check_count(len(grid) * len(points), "tuning")
    return points


@dataclass(frozen=True)
class Variants:
    """The methods with their tuning filled in. One that takes no tuning factor runs only once."""

    methods: dict[str, UserFunction]
    names: list[dict[str, str]]  # for each combination of levels, each method's variant

    @classmethod
    def of(cls, methods: Mapping[str, UserFunction], tuning: Sequence[GridPoint]) -> "Variants":
        """Return the variants of some methods."""
        variants = cls({}, [{} for _ in tuning])
        taken = set(methods)
        for name, method in methods.items():
            own_names = {"": name}  # by the levels that it takes
            for names, point in zip(variants.names, tuning, strict=True):
                own = GridPoint({key: point.levels[key] for key in method.keywords if key in point})
                if (levels := own.as_arguments()) not in own_names:
                    own_names[levels] = unused(f"{name} ({levels})", taken)
                    taken.add(own_names[levels])
                names[name] = own_names[levels]
                variants.methods[names[name]] = replace(method, fixed={**method.fixed, **own})
        return variants
