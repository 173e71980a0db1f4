"""Work out an estimator's limit from its score."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.generators import run_seeded
from dragsim.runtime.isolation import one_thread, quiet
from dragsim.runtime.progress import progress_bar
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.theory.sandwich import moments, refusals
from dragsim.theory.sandwich.model import Form, ScoreModel
from dragsim.theory.sandwich.result import Sandwich, Scatter
from dragsim.theory.sandwich.root import Coordinates, Pilot, solved

MIN_ROWS = 100_000
MAX_ROWS = 10**9
_LARGER_PILOT = 10  # blocks
_MOST_ERROR = 0.1  # of a variance; a singular A gives several times as much
_NO_VARIANCE = 1e-10  # of a parameter, in the units of its directions


def sandwich(
    score: Callable[..., Any],
    draw: Callable[..., Any],
    start: Any,
    *,
    outcome: Callable[..., Any] | None = None,
    rows: int = 1_000_000,
    rng: Seed = None,
    progress: bool = True,
) -> Sandwich:
    """Find the limit of an estimator that solves Σ u(θ, row) = 0, and what unlabelled rows gain.

    θ solves E u = 0. With A = ∂E[u]/∂θ, a row's influence is ψ = −A⁻¹·u, and √n·(θ̂ − θ) tends to
    N(0, V₁) with V₁ = E ψψᵀ: the paper's eq. 5. With ψ′ from another y for the same x, the best
    weights leave V₂ = E (ψ − ψ′)(ψ − ψ′)ᵀ/2, which is eq. 7. A model without such a limit is
    refused, with the cause.

    Parameters
    ----------
    score : function
        ``score(theta, data)`` returns u, with a row for each row of the data and a column for each
        parameter; or a tuple of those columns. It may jump, as a quantile's does.
    draw : function
        ``draw(rng, n)`` returns n independent rows, as in `asymptotics`. Their law must not
        depend on n. An unlabelled third part is passed on.
    start : number, vector, dict or Series
        Where the search for θ begins; among several roots, it finds one near there. The score gets
        θ in this form, and so do the results. At most 60 parameters.
    outcome : function, optional
        ``outcome(rng, X)`` draws y anew for the same X, where a data set is (X, y). V₂ and ρ
        need it.
    rows : int
        From 10⁵ to 10⁹. The variances rest on at least so many, and θ on twenty times as many.
    rng : int or numpy.random.Generator, optional
        The seed. Without one, a seed is drawn, and the result records it.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.

    Returns
    -------
    Sandwich

    References
    ----------
    Stefanski, L. A. and Boos, D. D. (2002). The calculus of M-estimation. The American
    Statistician 56, 29-38.

    Examples
    --------
    >>> import dragsim
    >>> def outcome(rng, x):
    ...     return 2 * x + rng.normal(size=len(x)) / 2
    >>> def draw(rng, n):
    ...     x = rng.random(n)
    ...     return x, outcome(rng, x)
    >>> def median(theta, data):
    ...     return (data[1] < theta) - 0.5
    >>> theory = dragsim.sandwich(median, draw, 0, outcome=outcome, rows=100_000, rng=0)
    >>> round(theory.theta, 2), round(theory.V1, 1), round(theory.rho, 2)
    (1.0, 1.1, 0.55)
    """
    form, theta = Form.of(start)
    rows = checks.integer("rows", rows, at_least=MIN_ROWS, at_most=MAX_ROWS)
    model = ScoreModel(score, draw, outcome, form, resolve_seed(rng))
    blocks = moments.SETTLING_BLOCKS + moments.GROUPS * moments.blocks_of_a_group(rows)
    with (
        progress_bar("Rows", blocks, enabled=checks.flag("progress", progress)) as advance,
        one_thread(),
        quiet(),  # the search tries values of θ at which a score may overflow
        np.errstate(all="ignore"),
    ):
        return run_seeded(lambda _: _worked_out(model, theta, rows, advance), is_known_to_draw=True)


def _root(model: ScoreModel, start: Floats) -> tuple[Pilot, Coordinates]:
    first = model.block(0, 0)
    if not np.allclose(model.finite_scores(start, first), model.scores(start, first), atol=0):
        message = "score gave other numbers for the same rows: leave all that is random to draw"
        raise InputValueError("score", message)
    if model.outcome:
        model.finite_scores(start, model.redrawn(first, 0, 0))
    try:
        pilot = Pilot(model, [first])
        return pilot, solved(pilot, start)
    except refusals.NoSandwichError:  # a rare event may not have been seen yet
        pilot = Pilot(model, [model.block(0, k) for k in range(_LARGER_PILOT)])
    return pilot, solved(pilot, start)


def _worked_out(
    model: ScoreModel, start: Floats, rows: int, advance: Callable[[], None]
) -> Sandwich:
    pilot, at = _root(model, start)
    refusals.check_rows_apart(model, at.theta, at.whitening)
    at = moments.settled(model, at, advance)
    change = moments.gradient(pilot, at)
    groups, tails, dependence, same_law = moments.measured(model, at, rows, advance)

    mean = groups.mean.mean(axis=0)
    variance = groups.squares.mean(axis=0) - np.outer(mean, mean)
    units = at.directions / np.abs(at.directions).max(axis=1, keepdims=True)
    varies = np.diag(units @ variance @ units.T) > _NO_VARIANCE
    dependence.check(mean, variance)
    tails.check(model.form.labels, varies)
    refusals.check_same_at_any_n(model, at.theta, at.directions.mean(axis=1) / 10)
    if same_law:
        same_law.check()
    try:
        found, errors = moments.with_errors(groups, change, at)
    except np.linalg.LinAlgError:
        raise refusals.singular(model, at.theta) from None
    if not (np.diag(errors.V1) < _MOST_ERROR * np.diag(found.V1))[varies].all():
        raise refusals.NoSandwichError(
            "score",
            f"{refusals.singular(model, found.theta)} Or else V₁ is too hard to measure: its "
            f"error is over {_MOST_ERROR:.0%}, which more `rows` would lower.",
        )
    for one in (found, errors):
        one.V1[:] *= np.outer(varies, varies)
        one.V2[:] *= np.outer(varies, varies)
        one.rho[~varies] = np.nan

    data = pilot.blocks[0]
    return Sandwich(
        model.form,
        found,
        errors,
        has_outcome=model.outcome is not None,
        jumps=bool(at.jumps.any()),
        tail_index=float(np.min(np.maximum(tails.index(), tails.index(100))[varies])),
        rows=rows,
        seed=model.seed,
        scatter=Scatter.of(data, found.bread @ model.scores(found.theta, data)),
        score=model.score,
    )
