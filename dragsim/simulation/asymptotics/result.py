"""The result of `asymptotics`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from dragsim.arrays import Floats
from dragsim.report.by_method import ByMethod
from dragsim.report.display import METRICS, Dimensions, Display, Metric
from dragsim.report.view import Caveat
from dragsim.report.words import listed
from dragsim.runtime import checks
from dragsim.runtime.errors import InputKeyError
from dragsim.simulation.asymptotics import terms
from dragsim.simulation.asymptotics.behaviour import Behaviour
from dragsim.simulation.asymptotics.claims import ladders_of
from dragsim.simulation.asymptotics.joint import covariance
from dragsim.simulation.asymptotics.laws import Values
from dragsim.simulation.asymptotics.verdicts import Check
from dragsim.simulation.results.cells import written
from dragsim.simulation.results.metrics import BUILT_IN
from dragsim.simulation.results.pivot import Pivot
from dragsim.simulation.results.result import Simulation
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.running.grid import GridPoint, matching


class Case(NamedTuple):
    """One method in a setting without n, for one component if its estimates are vectors."""

    setting: GridPoint
    method: str
    component: int | str | None
    found: Behaviour


@dataclass(frozen=True, eq=False)
class Whole:
    """One method in a setting without n, with all its components."""

    setting: GridPoint
    method: str
    cases: Sequence[Case]
    left_out: int  # the components that only some sizes have
    joint: Check | None = None
    why_no_joint: str = ""  # if a limit is claimed for several components

    @property
    def values(self) -> list[tuple[Values, ...]]:
        """The components' scaled errors at each n."""
        return list(zip(*(one.found.values for one in self.cases), strict=True))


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
    normal, claimed_rate, claimed_limit, studentised, bootstrap
        The checks; one that was not asked for is None, and a test has only `claimed_limit`. Each
        has a ``verdict``: "agrees", "disagrees" or "undetermined"; a ``sentence``; and its ``gap``
        over n, which for a rate is the scaled errors' size. A law's gap closes like
        n^−r, where r is ``gap_rate``; that is NaN unless two gaps are beyond chance.

        ``coverage`` is that of the claim's interval, of the method's own, or of the bootstrap's
        basic one, which has ``percentile_coverage`` beside it. A test's ``rejection`` is a dict
        by the levels 0.10, 0.05 and 0.01. All are over n, and each has a ``..._se``.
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

    view_name = "dragsim.simulation.asymptotics.views.view:AsymptoticsView"

    wholes: Sequence[Whole]
    n: tuple[int, ...]
    simulation: Simulation
    resampling: str = ""  # in words

    @cached_property
    def cases(self) -> list[Case]:
        """Every setting, method and component."""
        return [case for whole in self.wholes for case in whole.cases]

    @property
    def seed(self) -> int | None:
        """The seed that repeats the run."""
        return self.simulation.seed

    @property
    def joint(self) -> dict[str, Check | None]:
        """Each method's check of a joint limit, or None if there is none."""
        return {one.method: one.joint for one in self._in_one_setting()}

    @property
    def covariance(self) -> dict[str, Floats]:
        """Each method's covariance of the scaled errors, as sizes × components × components."""
        return {one.method: covariance(one.values) for one in self._in_one_setting()}

    def _in_one_setting(self) -> Sequence[Whole]:
        matching(
            list({id(one.setting): one.setting for one in self.wholes}.values()), {}, single=True
        )
        return self.wholes

    def at(self, /, **setting: Any) -> "Asymptotics":
        """Return the part in which the named factors have these values, or one of a list's.

        Parameters
        ----------
        **setting
            A level, or a list of levels, for some of the factors.
        """
        if "n" in setting:
            raise InputKeyError("n", "n cannot be chosen, since every figure is over all sizes")
        chosen = matching([one.setting for one in self.wholes], setting)
        wholes = [self.wholes[position] for position in chosen]
        return replace(self, wholes=wholes, simulation=self.simulation.at(**setting))

    def _entries(self) -> Mapping[str, Any]:
        return dict.fromkeys(one.method for one in self.wholes)

    def __getitem__(self, key: object) -> Behaviour:
        method, component = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
        name = self._name(method)
        cases = next(one.cases for one in self._in_one_setting() if one.method == name)
        chosen = [one for one in cases if component in (None, one.component)]
        if len(chosen) != 1:
            names = [one.component for one in cases]
            example = f"as in found[{name!r}, {names[0]!r}]"
            raise InputKeyError(
                "component", f"name one of the components {listed(names)}, {example}"
            )
        return chosen[0].found

    def _display(self, **choices: Any) -> Display:
        return Display.checked(**choices, known=list({**METRICS, **BUILT_IN, **terms.TITLES}))

    @cached_property
    def study(self) -> Simulation:
        """The `simulation`, with the scaled figures and those of the claims among its metrics."""
        wholes = iter(self.wholes)
        enriched: list[Scenario] = []
        for ladder in ladders_of(self.simulation.scenarios):
            own = [next(wholes) for _ in self.methods]
            found = {one.method: [case.found for case in one.cases] for one in own}
            enriched += terms.enriched(ladder, found)
        return replace(self.simulation, scenarios=tuple(enriched), own_metrics=tuple(terms.TITLES))

    @property
    def scaling_in_words(self) -> str:
        """What the errors are scaled by; empty for tests."""
        texts: dict[str, list[str]] = {}
        for case in self.cases:
            if one := case.found.scaling:
                text = one.text + ("" if one.is_claimed else ", as no rate was claimed")
                texts.setdefault(text, []).append(self.case_in_words(case))
        if len(texts) < 2:
            return "".join(f"Errors are scaled by {text}." for text in texts)
        parts = (
            f"{text} ({'; '.join(cases[:3])}{'; …' if len(cases) > 3 else ''})"
            for text, cases in texts.items()
        )
        return f"Errors are scaled by {', and by '.join(parts)}."

    @cached_property
    def varying(self) -> list[str]:
        """The factors that have more than one level."""
        settings = [one.setting for one in self.wholes]
        return [name for name in settings[0] if len({one.text(name) for one in settings}) > 1]

    def case_in_words(self, case: Case | Whole) -> str:
        """Return "ols, x, b = 2"."""
        component = getattr(case, "component", None)
        name = f"component {component}" if isinstance(component, int) else component
        return ", ".join(filter(None, [case.method, name, written(case.setting, self.varying)]))

    @property
    def caveats(self) -> list[Caveat]:
        """What qualifies all the figures."""
        worst = max(self.wholes, key=lambda one: one.left_out)
        if not worst.left_out:
            return []
        kept = len(worst.cases)
        return [
            Caveat(
                f"The dimension changes with n. Of {kept + worst.left_out:,} components, only the "
                f"{kept:,} that every n has are analysed, and there is no joint check."
            )
        ]

    def pivot(
        self,
        metric: Metric = None,
        *,
        rows: Dimensions = None,
        columns: Dimensions = None,
        methods: Dimensions = None,
    ) -> Pivot:
        """Return the table of a paper's simulation section, with n in the rows. It is a `Result`.

        Parameters
        ----------
        metric : str or sequence of str, optional
            Those of `simulate`, where "coverage" is that of the method's own interval;
            "scaled_bias", "scaled_variance" and "scaled_mse"; "claim_coverage"; and for a test
            "rejection_10", "rejection_5" and "rejection_1". By default, the usual ones that apply.
        rows, columns : str or sequence of str, optional
            As in `Simulation.pivot`. By default, several metrics head the columns, and otherwise
            the methods do.
        methods : str or sequence of str, optional
            Only these, in this order.

        Examples
        --------
        >>> import numpy as np
        >>> import dragsim
        >>> def draw(rng, n):
        ...     return rng.normal(size=n)
        >>> found = dragsim.asymptotics(draw, np.median, 0, n=[25, 50, 100], reps=200, rng=0)
        >>> found.pivot(["bias", "scaled_mse"]).to_pandas().columns.tolist()
        ['n', 'bias', 'bias_se', 'scaled MSE', 'scaled MSE_se']
        """
        study = self.study
        shown = study._display(metric=metric).metrics or terms.usual(study.cells)  # noqa: SLF001
        placed = [
            name
            for given in (rows, columns)
            for name in checks.one_or_many("rows", given or (), may_be_empty=True)
        ]
        if columns is None:
            across = "metric" if len(shown) > 1 or "method" in placed else "method"
            columns = [] if across in placed else [across]
            placed += columns
        if rows is None:
            many = {
                "method": len(self) > 1,
                "component": any(len(one.cases) > 1 for one in self.wholes),
            }
            order = [*self.varying, *(name for name in many if many[name]), "n"]
            rows = [name for name in order if name not in placed]
        table = study.pivot(shown, rows=rows, columns=columns, methods=methods)
        meanings = terms.meanings(shown, study.level, self.scaling_in_words)
        if set(shown) & terms.REJECTIONS.keys():
            tails = dict.fromkeys(case.found.tail for case in self.cases if case.found.tail)
            meanings.append(Caveat(f"The tail in which it rejects: {', '.join(tails)}."))
        return replace(table, remarks=(*meanings, *self.caveats, *table.remarks))
