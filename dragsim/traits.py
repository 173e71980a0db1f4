"""The table of the five kinds of method. Every engine, table and figure reads it."""

from dataclasses import dataclass
from typing import Any, Literal

from dragsim.report import escape
from dragsim.report.chart import Look


@dataclass(frozen=True, kw_only=True)
class Traits:
    """A method's fits and its look. Z ~ N(b, v), and a bag's estimate is Z + √τ·W."""

    name: str
    label: str
    short: str
    v: Literal["1", "rho"]
    tau: Literal["1", "rho"] | None  # None for a method without bags
    extends: str | None  # the simpler method that it should improve on
    colour: str  # from Okabe and Ito's colour-blind safe palette
    linestyle: Any
    marker: str

    @property
    def weighted(self) -> bool:
        """Whether it uses the unlabelled rows."""
        return self.v == "rho"

    @property
    def bagged(self) -> bool:
        """Whether it averages over bags."""
        return self.tau is not None

    @property
    def refits_weights(self) -> bool:
        """Whether each of its bags gets weights of its own (section 4.2)."""
        return self.tau == "rho"

    @property
    def draws_by_weights(self) -> bool:
        """Whether its bags are plain fits to rows that were drawn by the weights."""
        return self.weighted and self.bagged and not self.refits_weights

    @property
    def tests_weighted_fits(self) -> bool:
        """Whether the rule is applied to weighted fits. Dragging's bags are plain fits."""
        return self.weighted and not self.draws_by_weights

    def variances(self, rho: float) -> tuple[float, float]:
        """Return v and τ at this ρ; τ is 0 without bags."""
        values = {"1": 1.0, "rho": rho, None: 0.0}
        return values[self.v], values[self.tau]

    def look(self, label: str | None = None) -> Look:
        """Return this method's line and marker."""
        label = escape.legend_label(self.label) if label is None else label
        return Look(self.colour, label, self.linestyle, self.marker)

    def curve(self, points: int = 2) -> Look:
        """Return its line alone; but a single point needs its marker."""
        return self.look() if points == 1 else self.look().as_line()


_TABLE = (
    Traits(  # eq. 8
        name="base",
        label="base",
        short="base",
        v="1",
        tau=None,
        extends=None,
        colour="#000000",
        linestyle=":",
        marker="o",
    ),
    Traits(  # eq. 9
        name="bagging",
        label="bagging",
        short="bag",
        v="1",
        tau="1",
        extends="base",
        colour="#0072B2",
        linestyle="--",
        marker="s",
    ),
    Traits(  # eq. 17
        name="dr-ssl",
        label="DR-SSL",
        short="dr",
        v="rho",
        tau=None,
        extends="base",
        colour="#009E73",
        linestyle="-.",
        marker="^",
    ),
    Traits(  # eq. 18
        name="dragging",
        label="dragging",
        short="drag",
        v="rho",
        tau="1",
        extends="bagging",
        colour="#D55E00",
        linestyle="-",
        marker="D",
    ),
    Traits(  # section 4.2: the weights are estimated anew in each bag
        name="dragging-refit",
        label="dragging-refit",
        short="refit",
        v="rho",
        tau="rho",
        extends="bagging",
        colour="#CC79A7",
        linestyle=(0, (7, 2)),
        marker="v",
    ),
)
TRAITS = {traits.name: traits for traits in _TABLE}
FOUR = ("base", "bagging", "dr-ssl", "dragging")  # those of the paper's Figure 1 and its tables
