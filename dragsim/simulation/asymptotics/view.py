"""The rows, tables and sentences of `asymptotics`."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dragsim.report.chart import (
    Chart,
)
from dragsim.report.display import METRICS
from dragsim.report.table import Column, Table
from dragsim.report.view import Caveat, Record, View
from dragsim.report.words import number, percent, to_error, with_error
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.asymptotics.figures import (
    MAX_ROWS,
    case_in_words,
    curves_chart,
    ladder_chart,
    moment,
    varying,
)
from dragsim.simulation.asymptotics.rates import LARGEST
from dragsim.simulation.asymptotics.result import Asymptotics, Case
from dragsim.simulation.asymptotics.verdicts import AGREES, Check, sizes_in_words
from dragsim.simulation.results.cells import tidy_row

_CHECKS = {
    "claimed_rate": "claimed rate",
    "claimed_limit": "claimed limit",
    "normal": "normal",
    "bootstrap": "bootstrap",
}
_MOMENTS = ("bias", "variance", "mse")
_MOST_IN_WORDS = 6  # cases
_MOST_ROWS = 60  # on a screen


class AsymptoticsView(View[Asymptotics]):
    """A row for each case with its rates and verdicts, and one for each of its sizes."""

    choices = ("metric", "x")

    @cached_property
    def _checks(self) -> list[str]:
        return [key for key in _CHECKS if any(getattr(one.found, key) for one in self.result.cases)]

    def records(self) -> list[Record]:
        records = []
        for case in self.result.cases:
            one = case.found
            for k, n in enumerate(self.result.n):
                record: Record = {"method": case.method}
                record |= {} if case.component is None else {"component": case.component}
                record |= {
                    "n": n,
                    "reps": len(one.errors[k]),
                    "factor": float(one.scaling.factors[k]),
                }
                record |= {key: float(values[k]) for key, values in vars(one.scaled).items()}
                for key in ("rate", "rate_se", "spread_rate", "spread_rate_se"):
                    record[key] = getattr(one, key)
                for key in _CHECKS:
                    check = getattr(one, key)
                    gap = "scaled_size" if key == "claimed_rate" else f"{key}_gap"
                    record |= {key: check and check.verdict, gap: check and float(check.gap[k])}
                for key in ("coverage", "coverage_se"):
                    record[key] = one.claimed_limit and float(getattr(one.claimed_limit, key)[k])
                record |= {"failed": float(one.failed[k])} if self._has_failures else {}
                records.append(tidy_row(case.setting, record))
        return records

    def key_columns(self) -> list[str]:
        return list(self.records()[0])[: len(self.result.cases[0].setting)]

    def summary(self) -> Record:
        found = self.result
        scalings = {one.method: one.found.scaling.text for one in found.cases}
        settings = {"n": found.n, "scaled_by": scalings, "level": found.simulation.level}
        return {"settings": settings | {"batch": found.simulation.batch, "seed": found.seed}}

    def _keys(self, cases: Sequence[Case]) -> list[Column]:
        keys = [
            Column(name, [one.setting.text(name) for one in cases]) for name in cases[0].setting
        ]
        keys.append(Column("method", [one.method for one in cases], left=True))
        if any(one.component is not None for one in cases):
            keys.append(Column("component", [str(one.component) for one in cases], short="j"))
        return keys

    def tables(self, *, compact: bool) -> list[Table]:
        cases = self.result.cases
        per_size = cases[: max(_MOST_ROWS // len(self.result.n), 1)] if compact else cases
        return [self._verdicts(cases[:_MOST_ROWS] if compact else cases), self._by_size(per_size)]

    def _first(self, shown: Sequence[Case]) -> str:
        count = len(self.result.cases)
        return f" (the first {len(shown)} of {count:,} cases)" if len(shown) < count else ""

    def _verdicts(self, cases: Sequence[Case]) -> Table:
        keys = self._keys(cases)
        digits = self.display.decimals(3)
        columns = [
            Column(
                "rate", [with_error(one.found.rate, one.found.rate_se, digits) for one in cases]
            ),
            Column("of spread", [number(one.found.spread_rate, digits) for one in cases]),
        ]
        for key in self._checks:
            checks: list[Check | None] = [getattr(one.found, key) for one in cases]
            verdicts = [check.verdict if check else "-" for check in checks]
            columns.append(Column(_CHECKS[key], verdicts, left=True))
        over = sizes_in_words(np.array(self.result.n[-LARGEST:], dtype=float))
        columns += self._failed("failed, at most", [one.found.failed.max() for one in cases])
        return Table(
            f"Rates over {over}, and verdicts{self._first(cases)}", keys + columns, len(keys)
        )

    def _by_size(self, cases: Sequence[Case]) -> Table:
        rows = [(case, k) for case in cases for k in range(len(self.result.n))]
        keys = self._keys([case for case, _ in rows])
        keys.append(Column("n", [f"{self.result.n[k]:,}" for _, k in rows]))
        columns = self._failed("failed", [case.found.failed[k] for case, k in rows])
        for metric in self.display.metrics or _MOMENTS:
            pairs = [moment(case.found, metric)[:, k] for case, k in rows]
            cells = [self._with_error(value, se) for value, se in pairs]
            columns.append(Column(METRICS[metric], cells, "scaled errors"))
        for key in self._checks:
            checks = [(getattr(case.found, key), k) for case, k in rows]
            if key != "claimed_rate":
                gaps = [
                    number(check and check.gap[k], self.display.decimals(2)) for check, k in checks
                ]
                columns.append(
                    Column(key.removeprefix("claimed_").replace("limit", "claim"), gaps, "gap")
                )
        if "claimed_limit" in self._checks:
            claimed = [(case.found.claimed_limit, k) for case, k in rows]
            shares = [
                None if one is None or one.coverage is None else one.coverage[k]
                for one, k in claimed
            ]
            columns.append(
                Column("covers", [number(one, self.display.decimals(3)) for one in shares], "claim")
            )
        return Table(f"At each n{self._first(cases)}", keys + columns, len(keys))

    @cached_property
    def _has_failures(self) -> bool:
        return any(one.found.failed.any() for one in self.result.cases)

    def _failed(self, header: str, shares: Sequence[float]) -> list[Column]:
        return [Column(header, list(map(percent, shares)))] if self._has_failures else []

    def _with_error(self, value: float, se: float) -> str:
        if not np.isfinite(value + se):
            return number(value)
        return "±".join(to_error(one, se, self.display.digits) for one in (value, se))

    def settings_line(self) -> str:
        found = self.result
        scalings = {one.method: one.found.scaling for one in found.cases}
        texts = [
            one.text + ("" if one.is_claimed else ", as no rate was claimed")
            for one in scalings.values()
        ]
        by = texts[0]
        if len(set(texts)) > 1:
            by = "; ".join(
                f"{text}, for {name}" for name, text in zip(scalings, texts, strict=True)
            )
        reps = len(found.simulation.scenarios[0].ids)
        return f"Errors are scaled by {by}. {reps:,} replications at each n, seed {found.seed}."

    def notes(self) -> list[str]:
        cases = self.result.cases
        # Where there are many, those with a claim that did not simply agree come first.
        ranked = sorted(cases, key=_all_claims_agree) if len(cases) > _MOST_IN_WORDS else cases
        notes = [
            f"{case_in_words(one, list(one.setting))}: {' '.join(one.found.sentences)}"
            for one in ranked[:_MOST_IN_WORDS]
        ]
        if len(cases) > _MOST_IN_WORDS:
            notes.append(
                f"The other {len(cases) - _MOST_IN_WORDS:,} cases have their `sentences` too."
            )
        notes.append(
            "A verdict is no proof. It holds for these sizes and this distribution of the data, "
            'and "agrees" means only that so many replications see no difference.'
        )
        notes += [
            Caveat("Every figure leaves out the replications that failed.")
        ] * self._has_failures
        return [*notes, *self.result.simulation.remarks, self.settings_line()]

    def chart(self) -> Chart:
        found = self.result
        x, metrics = self.display.x, self.display.metrics
        if x is not None:
            if not found.cases[0].setting:
                raise InputValueError("x", "x needs a grid, beside n")
            checks.choice("x", x, list(found.cases[0].setting))
        elif len(found.cases) > MAX_ROWS or metrics:
            x = next(iter(varying(found.cases)), None)
        if x is not None:
            return curves_chart(found, x, metrics or ("bias2", "variance", "mse"))
        if metrics:
            message = "metric needs a grid, and `x`, to choose panels of curves"
            raise InputValueError("metric", message)
        return ladder_chart(found)


def _all_claims_agree(case: Case) -> bool:
    one = case.found
    checks = (one.claimed_rate, one.claimed_limit, one.bootstrap)
    return all(check.verdict == AGREES for check in checks if check)
