"""The table of methods. Every engine, table and figure reads it."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Method:
    """A predictor of the limit experiment, where Z ~ N(b, v) and a bag is Z + √τ·W."""

    name: str
    label: str
    short: str
    v: Literal["1", "rho"]
    tau: Literal["1", "rho"] | None  # None for a method without bags
    colour: str  # from Okabe and Ito's colour-blind safe palette
    linestyle: Any
    marker: str

    def variances(self, rho: float) -> tuple[float, float]:
        """Return v and τ at this ρ; τ is 0 without bags."""
        values = {"1": 1.0, "rho": rho, None: 0.0}
        return values[self.v], values[self.tau]

    def line(self, label: str | None = None) -> dict[str, Any]:
        """Return matplotlib's arguments for this method's line."""
        return {"color": self.colour, "linestyle": self.linestyle, "label": label or self.label}


METHODS = {
    method.name: method
    for method in (
        Method("base", "base", "base", "1", None, "#000000", ":", "o"),  # eq. 8
        Method("bagging", "bagging", "bag", "1", "1", "#0072B2", "--", "s"),  # eq. 9
        Method("dr-ssl", "DR-SSL", "dr", "rho", None, "#009E73", "-.", "^"),  # eq. 17
        Method("dragging", "dragging", "drag", "rho", "1", "#D55E00", "-", "D"),  # eq. 18
        # Section 4.2: the weights are estimated anew in each bag.
        Method(
            "dragging-refit", "dragging-refit", "refit", "rho", "rho", "#CC79A7", (0, (7, 2)), "v"
        ),
    )
}
FOUR = ("base", "bagging", "dr-ssl", "dragging")
