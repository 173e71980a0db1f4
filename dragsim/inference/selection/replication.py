"""One replication of the real procedure, on rows drawn from a table."""

from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats
from dragsim.estimators.dragging.bags import draw_bag
from dragsim.estimators.models.families import LINEAR
from dragsim.estimators.models.isolation import isolated
from dragsim.estimators.ratios.choice import RatioChoice, fitted_ratio
from dragsim.inference.selection.fitting import LabeledSample, Selected
from dragsim.inference.selection.population import TableModel
from dragsim.runtime.seeds import sklearn_seed

EVERY_TERM = "every term"  # the plain fit with no selection
# What a method's vector holds after each coefficient's error and share kept.
EXTRAS = ("loss", "lacks_a_term", "is_separated", "has_uniform_weights")


@dataclass(frozen=True, eq=False)
class Replication:
    """As `simulate`'s draw, it gives each method's vector. They share one fit of the ratio."""

    model: TableModel
    hessian: Floats
    unlabeled: int
    ratio: RatioChoice
    rule: str
    c: float
    bags: int

    def public_call(self) -> tuple[object, ...]:
        """Return what a store knows it by. The fit to the whole table follows from these."""
        model = self.model
        table = model.family.name, model.X, model.y, model.keep, model.units, model.y_sd
        return "finite_selection", table, self.unlabeled, self.ratio, self.rule, self.c, self.bags

    def __call__(self, rng: np.random.Generator, n: int) -> dict[str, Floats]:
        """Draw n and N rows with replacement, fit the ratio, and run the four methods."""
        model = self.model
        rows = rng.integers(len(model.y), size=n)
        bag_seed = sklearn_seed(rng)
        U = model.X[rng.integers(len(model.y), size=self.unlabeled)]
        X, y = model.X[rows], model.y[rows]
        centre = X.mean(axis=0)
        ones = np.ones(n)
        with isolated():
            weights = fitted_ratio(self.ratio, X, y, U, classes=model.family != LINEAR)[1]
        sample = LabeledSample(model.family, X - centre, y, ones, self.rule, self.c, model.keep)

        def bagged(weights: Floats) -> Selected:
            """Draw by eq. 12. With one seed, bagging and dragging share what rows they can."""
            bags = draw_bag(weights, self.bags * n, bag_seed).reshape(self.bags, n)
            return sample.selected(np.array([np.bincount(bag, minlength=n) for bag in bags], float))

        is_uniform = np.ptp(weights) == 0
        fits = {"base": sample.selected(ones[None]), "bagging": bagged(ones)}
        fits["dr-ssl"] = sample.selected(weights[None])
        fits["dragging"] = fits["bagging"] if is_uniform else bagged(weights)
        fits[EVERY_TERM] = sample.unselected([sample.full])

        def vector(found: Selected) -> Floats:
            coef = found.coef.mean(axis=0)
            coef[-1] -= coef[:-1] @ centre  # the intercept at the table's means
            error = np.sqrt(n) * (coef - model.coef)
            loss = model.y_sd**2 * error @ self.hessian @ error
            extras = [loss, found.lacks_a_term.mean(), found.is_separated.mean(), is_uniform]
            return np.concatenate([error * model.units, found.kept.mean(axis=0), extras])

        return {name: vector(found) for name, found in fits.items()}
