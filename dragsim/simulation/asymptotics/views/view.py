"""The rows, tables and sentences of `asymptotics`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.report.chart import Chart
from dragsim.report.display import METRICS
from dragsim.report.table import Column, Table
from dragsim.report.view import Caveat, Record, View
from dragsim.report.words import number, percent, to_error, with_error
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.asymptotics.behaviour import Behaviour
from dragsim.simulation.asymptotics.rates import LARGEST
from dragsim.simulation.asymptotics.result import Asymptotics, Case, Whole
from dragsim.simulation.asymptotics.terms import REJECTIONS
from dragsim.simulation.asymptotics.verdicts import AGREES, Check, sizes_in_words
from dragsim.simulation.asymptotics.views.curves import curves_chart, moment
from dragsim.simulation.asymptotics.views.figures import MAX_ROWS, density_chart, ladder_chart
from dragsim.simulation.results.cells import tidy_row

_CHECKS = {
    "claimed_rate": "claimed rate",
    "claimed_limit": "claimed limit",
    "studentised": "studentised",
    "normal": "normal limit",
    "bootstrap": "bootstrap",
}
_COVERAGES = {
    "coverage": "method's",
    "claim_coverage": "claim's",
    "basic_coverage": "basic",
    "percentile_coverage": "percentile",
}
_MOMENTS = ("bias", "variance", "mse")
_MOST_IN_FULL = 6  # cases on a screen, with their sizes and their sentences
_MOST_ROWS = 60


def _shares(one: Behaviour) -> dict[str, tuple[Any, Any]]:
    """Return each coverage and rejection rate over n, with its error. Both are None without it."""

    def of(holder: Any, name: str) -> tuple[Any, Any]:
        return getattr(holder, name, None), getattr(holder, f"{name}_se", None)

    rejection, se = of(one.claimed_limit, "rejection")
    return {
        "coverage": of(one, "coverage"),
        "claim_coverage": of(one.claimed_limit, "coverage"),
        "basic_coverage": of(one.bootstrap, "coverage"),
        "percentile_coverage": of(one.bootstrap, "percentile_coverage"),
        **{
            name: (rejection[level], se[level]) if rejection else (None, None)
            for name, level in REJECTIONS.items()
        },
    }


def _at(values: Floats | None, k: int) -> float | None:
    return None if values is None else float(values[k])


def _gap(check: Check | None, k: int) -> float | None:
    return None if check is None else float(check.gap[k])


class AsymptoticsView(View[Asymptotics]):
    """A row for each case with its rates and verdicts, and one for each of its sizes."""

    choices = ("metric", "kind", "x", "lines", "only")

    @cached_property
    def _checks(self) -> list[str]:
        return [key for key in _CHECKS if any(getattr(one.found, key) for one in self.result.cases)]

    @cached_property
    def _has_failures(self) -> bool:
        return any(one.found.failed.any() for one in self.result.cases)

    @cached_property
    def _vectors(self) -> list[Whole]:
        """Those of which a limit is claimed."""
        return [one for one in self.result.wholes if one.joint or one.why_no_joint]

    @property
    def _are_tests(self) -> bool:
        return self.result.cases[0].found.scaling is None

    def records(self) -> list[Record]:
        return [
            tidy_row(case.setting, self._record(whole, case, k))
            for whole in self.result.wholes
            for case in whole.cases
            for k in range(len(self.result.n))
        ]

    def _record(self, whole: Whole, case: Case, k: int) -> Record:
        one = case.found
        record: Record = {"method": case.method}
        record |= {} if case.component is None else {"component": case.component}
        record |= {"n": self.result.n[k], "reps": len(one.values[k].known)}
        if one.scaling and one.scaled:
            record["factor"] = float(one.scaling.factors[k])
            record |= {key: float(values[k]) for key, values in vars(one.scaled).items()}
            for key in ("rate", "rate_se", "spread_rate", "spread_rate_se"):
                record[key] = getattr(one, key)
        found = {key: getattr(one, key) for key in _CHECKS}
        for key, check in (found | ({"joint": whole.joint} if self._vectors else {})).items():
            gap = "scaled_size" if key == "claimed_rate" else f"{key}_gap"
            record |= {key: check and check.verdict, gap: _gap(check, k)}
            if key != "claimed_rate":
                record[f"{key}_gap_rate"] = check and check.gap_rate
                record[f"{key}_gap_rate_se"] = check and check.gap_rate_se
        for key, (share, se) in _shares(one).items():
            if (key in REJECTIONS) == self._are_tests:
                record |= {key: _at(share, k), f"{key}_se": _at(se, k)}
        record |= {"failed": float(one.failed[k])} if self._has_failures else {}
        return record | ({"components_left_out": whole.left_out} if self._caveats else {})

    @cached_property
    def _caveats(self) -> list[Caveat]:
        return self.result.caveats

    def key_columns(self) -> list[str]:
        return list(self.records()[0])[: len(self.result.cases[0].setting)]

    def summary(self) -> Record:
        found = self.result
        scalings = {one.method: one.found.scaling.text for one in found.cases if one.found.scaling}
        settings = {"n": found.n, "scaled_by": scalings, "level": found.simulation.level}
        settings |= {"bootstrap": found.resampling} if found.resampling else {}
        return {"settings": settings | {"batch": found.simulation.batch, "seed": found.seed}}

    def tables(self, *, compact: bool) -> list[Table]:
        cases = self.result.cases
        most = _MOST_ROWS if compact else None
        tables = [self._verdicts(cases[:most])]
        tables += [self._joint(self._vectors[:most])] if self._vectors else []
        if compact and len(cases) > _MOST_IN_FULL:
            return tables
        return tables + ([] if self._are_tests else [self._moments()]) + [self._gaps()]

    def _keys(self, cases: Sequence[Case | Whole]) -> list[Column]:
        keys = [
            Column(name, [one.setting.text(name) for one in cases]) for name in cases[0].setting
        ]
        keys.append(Column("method", [one.method for one in cases], left=True))
        components = [getattr(one, "component", None) for one in cases]
        if any(one is not None for one in components):
            keys.append(Column("component", list(map(str, components)), short="j"))
        return keys

    def _verdicts(self, cases: Sequence[Case]) -> Table:
        keys = self._keys(cases)
        digits = self.display.decimals(3)
        found = [one.found for one in cases]
        title, columns = "Verdicts", []
        if not self._are_tests:
            over = sizes_in_words(np.array(self.result.n[-LARGEST:], dtype=float))
            title = f"Rates over {over}, and verdicts"
            columns = [
                Column(
                    "of errors",
                    [with_error(one.rate, one.rate_se, digits) for one in found],
                    "rate",
                ),
                Column("of spread", [number(one.spread_rate, digits) for one in found], "rate"),
            ]
        for key in self._checks:
            verdicts = [check.verdict if (check := getattr(one, key)) else "-" for one in found]
            columns.append(Column(_CHECKS[key], verdicts, left=True))
        if self._has_failures:
            columns.append(Column("failed, at most", [percent(one.failed.max()) for one in found]))
        if len(cases) < len(self.result.cases):
            title += f" (the first {len(cases)} of {len(self.result.cases):,} cases)"
        return Table(title, keys + columns, len(keys))

    def _joint(self, wholes: Sequence[Whole]) -> Table:
        keys = self._keys(wholes)
        verdicts = [
            one.joint.verdict if one.joint else f"not checked: {one.why_no_joint}" for one in wholes
        ]
        gaps = [number(_gap(one.joint, -1), self.display.decimals(2)) for one in wholes]
        columns = [Column("joint limit", verdicts, left=True), Column("gap", gaps)]
        title = f"The components together, in pairs, with the gap at n = {self.result.n[-1]:,}"
        return Table(title, keys + columns, len(keys))

    def _by_size(
        self, title: str, columns: dict[tuple[str, str], Callable[[Behaviour, int], str]]
    ) -> Table:
        """Lay out some cells, each given by its group and header, in a row for each case and n."""
        rows = [(case, k) for case in self.result.cases for k in range(len(self.result.n))]
        keys = self._keys([case for case, _ in rows])
        keys.append(Column("n", [f"{self.result.n[k]:,}" for _, k in rows]))
        if self._has_failures:
            columns = {("", "failed"): lambda one, k: percent(one.failed[k]), **columns}
        filled = [
            Column(header, [cell(case.found, k) for case, k in rows], group)
            for (group, header), cell in columns.items()
        ]
        return Table(title, keys + [one for one in filled if set(one.cells) != {"-"}], len(keys))

    def _moments(self) -> Table:
        def cell(metric: str) -> Callable[[Behaviour, int], str]:
            return lambda one, k: self._with_error(*moment(one, metric)[:, k])

        for metric in self.display.metrics:
            if metric not in METRICS:
                raise InputValueError("metric", f"metric {metric} is for `pivot` and for curves")
        columns = {("", METRICS[one]): cell(one) for one in self.display.metrics or _MOMENTS}
        return self._by_size("The scaled errors, ± Monte Carlo standard errors", columns)

    def _gaps(self) -> Table:
        def gap(key: str) -> Callable[[Behaviour, int], str]:
            decimals = self.display.decimals(2)
            return lambda one, k: number(_gap(getattr(one, key), k), decimals)

        def share(key: str) -> Callable[[Behaviour, int], str]:
            return lambda one, k: number(_at(_shares(one)[key][0], k), self.display.decimals(3))

        laws = [key for key in self._checks if key != "claimed_rate"]
        level = f"{100 * self.result.simulation.level:g}% interval covers"
        columns = {("gap", _CHECKS[key].removesuffix(" limit")): gap(key) for key in laws}
        columns |= {(level, header): share(key) for key, header in _COVERAGES.items()}
        columns |= {
            ("test rejects", f"at {one:.0%}"): share(key) for key, one in REJECTIONS.items()
        }
        return self._by_size("Each check at each n", columns)

    def _with_error(self, value: float, se: float) -> str:
        if not np.isfinite(value + se):
            return number(value)
        return "±".join(to_error(one, se, self.display.digits) for one in (value, se))

    def settings_line(self) -> str:
        found = self.result
        reps = len(found.simulation.scenarios[0].ids)
        parts = [found.scaling_in_words, f"{reps:,} replications at each n, seed {found.seed}."]
        return " ".join(filter(None, parts))

    def notes(self) -> list[str]:
        found = self.result
        cases = found.cases
        told = cases
        if (
            len(cases) > _MOST_IN_FULL
        ):  # many settings are left to `at`, and many components cannot be
            told = [] if found.varying else list(filter(_is_in_doubt, cases))
        notes = [
            f"{found.case_in_words(one)}: {' '.join(one.found.sentences)}"
            for one in told[:_MOST_IN_FULL]
        ]
        joints = [(one, one.joint) for one in self._vectors if one.joint]
        joints.sort(key=lambda pair: pair[1].verdict == AGREES)
        notes += [
            f"{found.case_in_words(one)}: {check.sentence}" for one, check in joints[:_MOST_IN_FULL]
        ]
        if len(cases) > _MOST_IN_FULL:
            notes.append(
                "Each case has its `sentences`. For the figures at each n, choose a setting with "
                "`at`, or use `pivot` or `to_csv`."
            )
        notes += map(Caveat, self._meanings())
        notes += self._caveats
        return [*notes, *found.simulation.remarks, self.settings_line()]

    def _meanings(self) -> list[str]:
        """Explain the headings to a reader who has only the table."""
        texts = [
            "A gap is the distance between two laws by Neyman's smooth test. A claim agrees if so "
            "many replications see no difference, for this distribution of the data; that is no "
            "proof."
        ]
        if not self._are_tests:
            texts.append(
                "A rate r means that the errors, or their spread, shrink like n to the power −r."
            )
        if "studentised" in self._checks:
            texts.append("Studentised errors are divided by the method's own standard errors.")
        if self.result.resampling:
            texts.append(f"The bootstrap takes {self.result.resampling}.")
        return (
            texts + ["Every figure leaves out the replications that failed."] * self._has_failures
        )

    def chart(self) -> Chart:
        found, display = self.result, self.display
        x, metrics = display.x, display.metrics
        if display.kind is not None or display.only is not None:
            kind = checks.choice("kind", display.kind or "quantiles", ("quantiles", "density"))
            for name in {"metric", "x", "lines"}.intersection(display.chosen):
                raise InputValueError(name, f"{name} is for curves: leave out `kind` and `only`")
            shown = found if display.only is None else _with_only(found, display.only)
            return density_chart(shown) if kind == "density" else ladder_chart(shown)
        if x is None and (len(found.cases) > MAX_ROWS or metrics or display.lines):
            has_components = len(found.cases) > len(found.wholes)
            x = next(iter(found.varying), "component" if has_components else None)
            if x is None and (metrics or display.lines):
                x = "n"
        return ladder_chart(found) if x is None else curves_chart(found, x, display.lines, metrics)


def _with_only(found: Asymptotics, only: Any) -> Asymptotics:
    """Keep the methods that are named, or all; and likewise the components."""
    names = checks.one_or_many("only", only)
    components = dict.fromkeys(case.component for case in found.cases)
    for name in names:
        if name not in found.methods and name not in components:
            raise InputValueError("only", f"only has {name!r}, which is no method or component")
    methods, kept = ([one for one in own if one in names] or own for own in (found, components))
    wholes = [
        replace(whole, cases=[case for case in whole.cases if case.component in kept])
        for whole in found.wholes
        if whole.method in methods
    ]
    return replace(found, wholes=wholes)


def _is_in_doubt(case: Case) -> bool:
    one = case.found
    claims = (one.claimed_rate, one.claimed_limit, one.studentised, one.bootstrap)
    return any(check.verdict != AGREES for check in claims if check)
