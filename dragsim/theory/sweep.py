"""Both engines over several settings: what `dragsim curves` runs."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from dragsim.io.result import Record, Result
from dragsim.io.table import Table
from dragsim.runtime import checks
from dragsim.runtime.checks import Floats
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.runtime.threads import worker_count
from dragsim.theory import panels
from dragsim.theory.agreement import Agreement, agreement
from dragsim.theory.curves import Curves
from dragsim.theory.exact import exact_curves
from dragsim.theory.methods import FOUR, METHODS
from dragsim.theory.montecarlo import DEFAULT_DRAWS, check_draws, mc_curves
from dragsim.theory.setting import DEFAULT_RHO, Setting, grid, method_names, thresholds

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ENGINES = ("both", "exact", "mc")
MAX_SETTINGS = 1000
MAX_SWEEP_POINTS = 250_000


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """Curves for each (ρ, c), in order. An engine that did not run leaves an empty tuple.

    Attributes
    ----------
    exact, mc : tuple of Curves
    agreement : tuple of Agreement
        If both engines ran: the gaps between them, with ``largest`` and ``within_error``.
    """

    exact: tuple[Curves, ...]
    mc: tuple[Curves, ...]
    agreement: tuple[Agreement, ...]

    @property
    def _shown(self) -> tuple[Curves, ...]:
        return self.exact or self.mc

    def _records(self) -> list[Record]:
        return [row for curves in self.exact + self.mc for row in curves._records()]

    def _summary(self) -> Record:
        settings = (self.mc or self.exact)[0]._summary()["settings"]
        for name in ("rho", "c"):
            settings[name] = list(dict.fromkeys(getattr(curves, name) for curves in self._shown))
        found = [{"rho": one.rho, "c": one.c, **one._findings[1]} for one in self._shown]
        for entry, gaps in zip(found, self.agreement, strict=False):
            entry["agreement"] = asdict(gaps)
        return {"settings": settings, "findings": found}

    def _tables(self, *, compact: bool) -> list[Table]:
        return [table for curves in self._shown for table in curves._tables(compact=compact)]

    def _notes(self) -> list[str]:
        notes = []
        for index, curves in enumerate(self._shown):
            sentences = list(curves._notes())
            if self.agreement:
                sentences.append(_agreement_line(self.agreement[index], self.mc[index]))
            if sentences and len(self._shown) > 1:
                sentences = [f"At {curves.setting.words()[0]}: {' '.join(sentences)}"]
            notes += sentences
        return notes

    def _layout(self) -> tuple[int, int, tuple[float, float]]:
        return panels.layout(len(self._shown))

    def _draw(self, axes: Sequence["Axes"]) -> None:
        for row, (lines, points) in enumerate(itertools.zip_longest(self.exact, self.mc)):
            title = self._shown[row].setting.words()[0] if len(self._shown) > 1 else ""
            panels.draw_row(axes[3 * row : 3 * row + 3], lines, points, title)

    def _decorate(self, figure: "Figure") -> None:
        parts = [", ".join(self._shown[0].setting.words()[len(self._shown) > 1 :])]
        parts += ["Lines: exact"] * bool(self.exact)
        if self.mc:
            parts.append(f"Points: {self.mc[0].draws:,} draws, ± 2 s.e")
        panels.decorate(figure, ".  ".join(parts) + ".")


def _agreement_line(gaps: Agreement, mc: Curves) -> str:
    size = f"{gaps.largest:.1f} standard errors"
    if gaps.within_error:
        line = f"Monte Carlo agrees with all {gaps.values:,} exact values to within {size}"
    else:
        line = f"Monte Carlo is off by up to {size}, more than the {gaps.limit:.1f} of chance"
    line += f" ({mc.draws:,} draws, seed {mc.seed})."
    if gaps.rare:
        line += (
            f" For {gaps.rare:,} of them, crossing the threshold is too rare to be drawn reliably,"
            " and the standard error allows for that."
        )
    return line


def check_size(settings: int, b: Floats) -> None:
    """Refuse a sweep whose table would not fit in memory."""
    if settings > MAX_SETTINGS or settings * b.size > MAX_SWEEP_POINTS:
        raise ValueError(
            f"a sweep may have {MAX_SETTINGS:,} settings and {MAX_SWEEP_POINTS:,} values of b in "
            f"all, not {settings:,} and {settings * b.size:,}"
        )


def _check_bag_options(methods: Sequence[str], bags_given: bool, bag_fraction: float) -> None:
    """Refuse options on bags when no chosen method has any."""
    if not any(METHODS[name].tau for name in methods) and (bags_given or bag_fraction != 1):
        name = "bags" if bags_given else "bag_fraction"
        raise ValueError(f"{name} has no effect on {' or '.join(methods)}: add a method with bags")


def sweep_curves(
    rho: float | Iterable[float] = DEFAULT_RHO,
    c: float | Iterable[float] | None = None,
    b: ArrayLike | None = None,
    *,
    alpha: float | Iterable[float] | None = None,
    x: float = 1.0,
    methods: str | Iterable[str] = FOUR,
    bags: int | None = None,
    bag_fraction: float = 1.0,
    engine: str = "both",
    draws: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> Sweep:
    """Run the exact and the Monte Carlo engine at every (ρ, c), and compare them.

    The comparison is the largest |simulated − exact| / standard error over bias, variance and
    MSE. With the defaults, the result's figure is the paper's Figure 1.

    Parameters
    ----------
    rho, c : float or sequence of float
        Every pair is run, on the same draws. By default c is 1.96.
    alpha : float or sequence of float, optional
        The other way to give c: the level of the two-sided test, so that c = −Φ⁻¹(α/2).
    engine : {"both", "exact", "mc"}
        Which engines to run.
    b, x, methods, bags, bag_fraction, draws, rng, workers, progress
        As in `mc_curves`.

    Returns
    -------
    Result
        With ``exact``, ``mc`` and ``agreement``: tuples with one entry for each (ρ, c).

    Examples
    --------
    >>> import dragsim
    >>> sweep = dragsim.sweep_curves(rho=[0.5, 0.8], draws=50_000, rng=0)
    >>> [gaps.within_error for gaps in sweep.agreement]
    [True, True]
    """
    rhos, cs = checks.one_or_many("rho", rho), thresholds(c, alpha)
    points, names = grid(b), method_names(methods)
    check_size(len(rhos) * len(cs), points)
    settings = [Setting(r, t, x, bags, bag_fraction) for r, t in itertools.product(rhos, cs)]
    if checks.choice("engine", engine, ENGINES) == "exact" and draws is not None:
        raise ValueError("draws has no effect on the exact engine: leave it out")
    _check_bag_options(names, bags is not None, bag_fraction)
    simulation: dict[str, Any] = {
        "draws": check_draws(DEFAULT_DRAWS if draws is None else draws, settings[0], points),
        "rng": resolve_seed(rng),
        "workers": worker_count(workers),
        "progress": progress,
    }
    calls = [{**asdict(setting), "b": points, "methods": names} for setting in settings]
    exact = tuple(exact_curves(**call) for call in calls if engine != "mc")
    mc = tuple(mc_curves(**call, **simulation) for call in calls if engine != "exact")
    return Sweep(exact, mc, tuple(map(agreement, mc, exact)))
