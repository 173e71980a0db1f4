"""Estimates with intervals, sharpened by unlabelled rows."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from dragsim import defaults
from dragsim.data.frames import Rows
from dragsim.data.gathering import source_table
from dragsim.data.sample import Data
from dragsim.estimators.models.isolation import isolated
from dragsim.estimators.models.protocols import Estimator
from dragsim.inference.answers.means import means
from dragsim.inference.answers.models import model
from dragsim.inference.answers.quantiles import quantiles
from dragsim.inference.answers.result import Inference, differences_from
from dragsim.inference.predictor.blend import predictor_for
from dragsim.inference.predictor.held_out import SHIFT_STREAM
from dragsim.inference.sampling.declared import DesignArgument, declared
from dragsim.inference.sampling.sampled import OPTIONS, sampled
from dragsim.inference.sampling.shift import checked_shift
from dragsim.inference.terms.target import checked_family
from dragsim.runtime import checks
from dragsim.runtime.assumptions import OF_A_DESIGN, Assume, assumed
from dragsim.runtime.errors import InputValueError, warn
from dragsim.runtime.seeds import Seed, resolve_seed, stream


def infer(
    X: Rows | Data,
    y: ArrayLike | None = None,
    X_unlabeled: Rows | None = None,
    *,
    terms: str | Sequence[str | int] | None = None,
    family: str = "auto",
    quantile: float | None = None,
    by: str | int | None = None,
    versus: object = None,
    cluster: DesignArgument = None,
    probability: DesignArgument = None,
    strata: DesignArgument = None,
    weights: DesignArgument = None,
    exposure: DesignArgument = None,
    predictor: Estimator | None = None,
    level: float = defaults.LEVEL,
    half_width: float | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
    assume: Assume = None,
) -> Inference:
    """Estimate a mean, class shares, a quantile or a model's coefficients, with intervals.

    All columns serve to predict the target. With β̂ the plain estimate, γ̂ the same from the
    labelled rows' held-out predictions and γ̂′ from all rows' predictions, the estimate is

        β̂ − λ·(γ̂ − γ̂′),

    where λ in [0, 1] leaves the least variance. With good predictions and many unlabelled rows,
    that is V₂/n of the paper's eq. 7.

    By default the labelled rows are taken as a simple random sample of independent rows. The
    keywords from `cluster` to `exposure` say otherwise, alone or together. Each names a column of
    all rows, or holds a value for each row of X and then of X_unlabeled. Of those columns, only
    that of `strata` helps to predict. A Series is matched with the rows by its index. Rows from
    `choose` bring their own design.

    Parameters
    ----------
    X : array or DataFrame of shape (n, d), or what `read_data` returns
        The labelled rows, or all the rows.
    y : array of shape (n,)
        Numbers have a mean; text and categories have shares. Rows without a target are unlabelled.
    X_unlabeled : array or DataFrame of shape (N, d), optional
        The rows without a target.
    terms : list of columns, or str, optional
        A model's terms, or a formula such as ``"carat + log(depth) + C(cut, Ideal)"``.
    family : {"auto", "linear", "logistic", "poisson"}
        "auto" is logistic for classes or two values, and otherwise linear.
    quantile : float, optional
        Estimate this quantile, such as 0.5, in place of the mean.
    by : column, optional
        Estimate the mean, shares or quantile for each of its values.
    versus : value of `by`, optional
        Also estimate each other group's difference from this one.
    cluster : column, optional
        Rows with the same value are dependent, such as the pupils of a school.
    probability : column, optional
        Each row's known chance of getting a label. By default ``label_probability``, which
        `choose` writes, if there is such a column.
    strata : column, optional
        The labelled rows are a random sample within each of its values.
    weights : column, optional
        Survey weights: how many units of the population each row stands for.
    exposure : column, optional
        The time or size over which the target was counted. The estimate is then the "rate", and a
        model is a Poisson model of the rate.
    predictor : scikit-learn estimator, optional
        Cross-fitted in five folds, in place of the default blend. It gets the coded columns.
    level : float
        Of the intervals.
    half_width : float, optional
        Also report `Inference.labels_needed` for this half-width.
    rng : int or numpy.random.Generator
        By default 0, so that the same rows get the same answer.
    workers : int, optional
        Threads. By default one for a small job, and otherwise one for each core.
    progress : bool
        Whether a long run shows a progress bar, on a terminal.
    assume : str or sequence of str, optional
        What you know, where a refusal asks for it. "random": the labelled rows are a random sample,
        although the samples differ. "blind": a column that equals the target in every labelled row
        was made without seeing it, and may be used. "independent": repeated labelled rows are
        separate observations. "nested" or "crossed": clusters are numbered within strata, or lie
        in several. "values": what looks like a code for a gap is meant as written.

    Returns
    -------
    Inference

    Warns
    -----
    DragsimWarning
        If the two samples differ at p < 0.01; below 0.0001, they are refused. If rows of
        `choose` were left empty, labelled unasked, or deleted.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import infer
    >>> rng = np.random.default_rng(0)
    >>> X, U = rng.normal(size=(100, 2)), rng.normal(size=(2000, 2))
    >>> mean = infer(X, 5 + 2 * X[:, 0] + rng.normal(size=100), U)["mean"]
    >>> mean.low < 5 < mean.high, mean.se < 0.6 * mean.plain.se
    (True, True)
    """
    family = checked_family(family, terms, exposure)
    level = checks.fraction("level", level)
    tau = None if quantile is None else checks.fraction("quantile", quantile)
    if half_width is not None:
        half_width = checks.real("half_width", half_width, above=0)
    _check_one_question(terms, tau, by, versus, exposure)
    seed = resolve_seed(rng)
    design = declared(
        source_table(X, y, X_unlabeled, assumed(assume, OF_A_DESIGN)),
        cluster=cluster,
        probability=probability,
        strata=strata,
        weights=weights,
        exposure=exposure,
    )
    rows = sampled(design, X)

    with isolated():
        m = predictor_for(rows.data, predictor, seed, workers, progress, rows.sampling)
    shift = checked_shift(rows, stream(seed, SHIFT_STREAM))
    with isolated():
        if terms is not None:
            answer = model(rows, m, terms, family, level)
        elif tau is not None:
            answer = quantiles(rows, m, tau, by, level)
        else:
            answer = means(rows, m, by, level)
        differences = () if versus is None else tuple(differences_from(answer, versus, level))
    if shift.detected and "random" not in rows.data.assumed:
        message = (
            f"the labelled and unlabelled rows differ (p = {shift.p_value:.2g}), so the intervals "
            f"may not hold: they need a random sample, or its design in {OPTIONS}"
        )
        warn(message)
    name = "default" if predictor is None else type(predictor).__name__
    return Inference(
        rows, answer, shift, level, half_width, name, seed, differences, assumed=rows.data.assumed
    )


def _check_one_question(
    terms: object, quantile: float | None, by: object, versus: object, exposure: object
) -> None:
    if terms is not None and quantile is not None:
        raise InputValueError("quantile", "quantile cannot be given together with a model")
    if terms is not None and by is not None:
        message = 'by cannot be given together with a model: use a formula such as "x * C(group)"'
        raise InputValueError("by", message)
    if exposure is not None and quantile is not None:
        raise InputValueError("quantile", "quantile cannot be given together with `exposure`")
    if versus is not None and by is None:
        message = 'versus names a group, so it needs `by`. In a formula, write "C(column, value)"'
        raise InputValueError("versus", message)
