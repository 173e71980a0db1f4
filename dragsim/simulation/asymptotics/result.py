"""The result of `asymptotics`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from dragsim.report.by_method import ByMethod
from dragsim.report.words import listed
from dragsim.runtime.errors import InputKeyError
from dragsim.simulation.asymptotics.behaviour import Behaviour
from dragsim.simulation.results.result import Simulation
from dragsim.simulation.running.grid import GridPoint, matching


class Case(NamedTuple):
    """One method in a setting without n, for one component if its estimates are vectors."""

    setting: GridPoint
    method: str
    component: int | str | None
    found: Behaviour


@dataclass(frozen=True, eq=False, repr=False)
class Asymptotics(ByMethod[Behaviour]):
    """What `asymptotics` found. ``found[method]``, or ``found[method, component]``, has these.

    With a grid, first choose one setting, as in ``found.at(b=2)``.

    Attributes
    ----------
    rate, rate_se : float
        The errors shrink like n^−rate over the three largest n. NaN if most of them are 0.
    spread_rate, spread_rate_se : float
        The same for the errors about their own median. It is higher if a bias dominates.
    scaled
        The scaled errors' ``bias``, ``variance`` and ``mse`` over n, each with a ``..._se``.
    normal, claimed_rate, claimed_limit, bootstrap
        Each has a ``verdict``: "agrees", "disagrees" or "undetermined"; a ``sentence``; and its
        ``gap`` over n, which for a rate is the scaled errors' size. The claimed limit also has the
        ``coverage`` of its interval. One that was not asked for is None.
    sentences : tuple of str

    Notes
    -----
    The result itself has the sizes ``n``, and the ``simulation`` beneath it.

    Examples
    --------
    >>> import numpy as np
    >>> import dragsim
    >>> found = dragsim.asymptotics(lambda rng, n: rng.random(n), np.max, 1, rng=0)
    >>> round(found["max"].rate, 1), found["max"].normal.verdict
    (1.0, 'disagrees')
    """

    view_name = "dragsim.simulation.asymptotics.view:AsymptoticsView"

    cases: Sequence[Case]
    n: tuple[int, ...]
    simulation: Simulation

    @property
    def seed(self) -> int | None:
        """The seed that repeats the run."""
        return self.simulation.seed

    def at(self, /, **setting: Any) -> "Asymptotics":
        """Return the part in which the named factors have these values, or one of a list's."""
        if "n" in setting:
            raise InputKeyError("n", "n cannot be chosen, since every figure is over all sizes")
        chosen = matching([one.setting for one in self.cases], setting)
        cases = [self.cases[position] for position in chosen]
        return replace(self, cases=cases, simulation=self.simulation.at(**setting))

    def _entries(self) -> Mapping[str, Any]:
        return dict.fromkeys(one.method for one in self.cases)

    def __getitem__(self, key: object) -> Behaviour:
        method, component = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
        name = self._name(method)
        cases = [one for one in self.cases if one.method == name]
        matching(list({id(one.setting): one.setting for one in cases}.values()), {}, single=True)
        chosen = [one for one in cases if component in (None, one.component)]
        if len(chosen) != 1:
            names = [one.component for one in cases]
            example = f"as in found[{name!r}, {names[0]!r}]"
            raise InputKeyError(
                "component", f"name one of the components {listed(names)}, {example}"
            )
        return chosen[0].found
