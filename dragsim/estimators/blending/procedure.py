"""The lecture's procedure, which all five rules and both kinds of blend share."""

import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags

from dragsim.arrays import Floats, Targets
from dragsim.data.frames import Rows, take
from dragsim.estimators.blending import weights
from dragsim.estimators.models import inputs, wrapping
from dragsim.estimators.models.copies import check_not_pairwise
from dragsim.estimators.models.protocols import Estimator, RandomState
from dragsim.estimators.models.splits import Split, validation_splits
from dragsim.runtime import checks
from dragsim.runtime.errors import DragsimWarning, InputError, InputTypeError, InputValueError

BLENDS = ("select", "uniform", "linear", "conditional")
Members = Sequence[tuple[str, Estimator]]
Gates = Callable[[Rows], ArrayLike]


def _named_members(estimators: Members, reserved: Collection[str]) -> dict[str, Estimator]:
    """Check a list of (name, estimator) pairs."""

    def malformed(problem: str) -> InputValueError:
        return InputValueError("estimators", f"estimators {problem}")

    if not isinstance(estimators, list | tuple) or not estimators:
        raise malformed("must be a list of (name, estimator) pairs, and not empty")
    members: dict[str, Estimator] = {}
    for pair in estimators:
        if not (isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)):
            raise malformed(f"must hold (name, estimator) pairs, not {pair!r}")
        name, member = pair
        if name in members:
            raise malformed(f"has the duplicate name {name!r}")
        if name in reserved or "__" in name:
            raise malformed(f"cannot use {name!r}: it has __ or is a parameter's name")
        if not hasattr(member, "fit") and not hasattr(member, "predict"):
            raise InputTypeError("estimators", f"member {name!r} is not an estimator: {member!r}")
        members[name] = member
    return members


class Blend(BaseEstimator):  # type: ignore[misc]
    """Fits members on the training part, the rule on held-out outputs, and the members again."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"X_unlabeled": True}

    def __init__(
        self,
        estimators: Members,
        *,
        blend: str | Estimator = "linear",
        positive: bool = True,
        gates: Gates | None = None,
        validation: Any = 0.25,
        refit: bool = True,
        random_state: RandomState = None,
    ) -> None:
        self.estimators = estimators
        self.blend = blend
        self.positive = positive
        self.gates = gates
        self.validation = validation
        self.refit = refit
        self.random_state = random_state

    def fit(
        self,
        X: Rows,
        y: ArrayLike,
        X_unlabeled: Rows | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the members and the blend.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The labelled rows.
        y : array of shape (n,)
            Their targets.
        X_unlabeled : array, DataFrame or sparse matrix of shape (N, d), optional
            For the members that take it, also inside a Pipeline or a search.
        groups : array of shape (n,), optional
            For a splitter that needs them.

        Returns
        -------
        self
        """
        X, y, U = inputs.fit_inputs(self, X, y, X_unlabeled)
        members = _named_members(self.estimators, reserved=self.get_params(deep=False))
        for name in ("weights_", "gates_", "final_estimator_", "validation_errors_"):
            if hasattr(self, name):  # from a fit with another rule
                delattr(self, name)
        self._check_options(y)
        unfitted = [member for member in members.values() if not self._is_ready(member)]
        if U is not None and not any(map(wrapping.takes_unlabeled, unfitted)):
            warnings.warn("no member takes X_unlabeled", DragsimWarning, stacklevel=2)
        split_seed, *seeds, blend_seed = wrapping.draw_seeds(self.random_state, len(members) + 2)

        # The members on each training part, and their outputs on its held-out rows.
        splits = self._splits(X, y, groups, split_seed, all_ready=not unfitted)
        outputs = []
        for train, test in splits:
            self._fit_members(members, seeds, take(X, train), y[train], U)
            if self._learns:
                outputs.append(self._outputs(take(X, test)))

        # The rule.
        if self._learns:
            held = np.concatenate([test for _, test in splits])
            by_member = [np.vstack(folds) for folds in zip(*outputs, strict=True)]
            self._learn(take(X, held), y[held], by_member, blend_seed)
        elif self.gates is not None:
            self.gates_ = self.gates
            weights.checked_gates(self.gates(X), (len(y), len(members)))
        else:
            self.weights_ = np.full(len(members), 1 / len(members))

        # The members again, on all rows.
        if self.refit:
            self._fit_members(members, seeds, X, y, U)
        return self

    @property
    def estimators_(self) -> list[Estimator]:
        """The fitted members, in order."""
        return list(self.named_estimators_.values())

    @property
    def feature_importances_(self) -> Floats:
        """The members' importances, in the proportions of the weights, if there are both."""
        shares = np.abs(self.weights_) / (np.abs(self.weights_).sum() or 1)
        return wrapping.mean_attribute(self.estimators_, "feature_importances_", shares)

    def predict_members(self, X: Rows) -> Targets:
        """Return the lecture's transform Φ(x) = (g₁(x), …, g_T(x)), as rows × members.

        Parameters
        ----------
        X : array or DataFrame
            Rows with the columns of the fit.
        """
        X = inputs.new_rows(self, X)
        return np.column_stack([member.predict(X) for member in self.estimators_])

    @property
    def _stacks(self) -> bool:
        return not isinstance(self.blend, str)

    @property
    def _learns(self) -> bool:
        """Whether the rule is learned from held-out outputs, and not given."""
        return self.blend != "uniform" and self.gates is None

    def _is_ready(self, member: Estimator) -> bool:
        """Tell whether a member is to be used as it is. "prefit" is the only word allowed."""
        return isinstance(self.validation, str) or isinstance(member, FrozenEstimator)

    def _copy(self, estimator: Estimator, seed: int) -> Estimator:
        return wrapping.seeded(estimator, None if self.random_state is None else seed)

    def _check_options(self, y: Targets) -> None:
        if not hasattr(self.blend, "fit"):
            checks.choice("blend", self.blend, BLENDS)
        if isinstance(self.validation, str):
            checks.choice("validation", self.validation, ["prefit"])
        if self.gates is not None and (self.blend != "conditional" or not callable(self.gates)):
            message = 'gates must be a function of the rows, and needs blend="conditional"'
            raise InputValueError("gates", message)
        if not self.positive and self.blend != "linear":
            raise InputValueError("positive", 'positive=False has no effect unless blend="linear"')

    def _splits(
        self, X: Rows, y: Targets, groups: ArrayLike | None, seed: int, *, all_ready: bool
    ) -> list[Split]:
        if all_ready:  # no member will see these rows, so all of them count as held out
            return [(np.arange(len(y)), np.arange(len(y)))]
        if self.refit and not self._learns:
            return []
        splits = validation_splits(self.validation, X, y, groups, seed, classes=is_classifier(self))
        for _, member in self.estimators:
            check_not_pairwise("estimators", member)
        if not self.refit and len(splits) > 1:
            message = "refit=False keeps one split's members, but validation makes several"
            raise InputValueError("refit", message)
        return splits

    def _fit_members(
        self, members: dict[str, Estimator], seeds: list[int], X: Rows, y: Targets, U: Rows | None
    ) -> None:
        fitted = dict(members)
        for (name, member), seed in zip(members.items(), seeds, strict=True):
            if not self._is_ready(member):
                with wrapping.blaming(name):
                    fitted[name] = self._copy(member, seed)
                    wrapping.fit_with_unlabeled(fitted[name], X, y, U)
        self.named_estimators_ = fitted

    def _outputs(self, X: Rows) -> list[Floats]:
        """Return each member's output, as rows × K."""
        outputs = []
        for name, member in self.named_estimators_.items():
            with wrapping.blaming(name):
                outputs.append(self._output(member, X))
                if not np.isfinite(outputs[-1]).all():
                    raise ValueError("its predictions are NaN or infinite")
        return outputs

    def _learn(self, X: Rows, y: Targets, by_member: list[Floats], seed: int) -> None:
        """Learn the rule from the members' outputs on held-out rows."""
        if not isinstance(self.blend, str):
            self._check_stackable(y)
            self.final_estimator_ = self._copy(self.blend, seed).fit(np.hstack(by_member), y)
            return
        outputs = np.stack(by_member, axis=1)
        targets = self._targets(y)
        errors = weights.member_errors(outputs, targets, classes=is_classifier(self))
        self.validation_errors_ = errors
        if self.blend == "select":
            self.weights_ = np.eye(len(errors))[errors.argmin()]
        elif self.blend == "conditional":
            self.gates_ = weights.LearnedGates(X, outputs, targets)
        else:
            self.weights_ = weights.linear_weights(outputs, targets, positive=self.positive)
            if not self.weights_.any():
                message = "no member helps on the validation rows, so every weight is 0"
                warnings.warn(message, DragsimWarning, stacklevel=3)

    def _stacked(self, X: Rows) -> Floats:
        """Return what the second-level estimator sees."""
        X = inputs.new_rows(self, X)
        return np.hstack(self._outputs(X))

    def _blended(self, X: Rows) -> tuple[Floats, Floats]:
        """Return Σ qₜ(x)·gₜ(x), as rows × K, and Σ qₜ(x), as rows × 1."""
        X = inputs.new_rows(self, X)
        outputs = self._outputs(X)
        if hasattr(self, "gates_"):
            gates = weights.checked_gates(self.gates_(X), (len(outputs[0]), len(outputs)))
        else:
            gates = self.weights_[None]
        total = sum(gates[:, [t]] * output for t, output in enumerate(outputs))
        return np.asarray(total), gates.sum(axis=1, keepdims=True)

    # A classifier overrides these three.

    def _output(self, member: Estimator, X: Rows) -> Floats:
        return wrapping.predicted_numbers(member, X)[:, None]

    def _targets(self, y: Targets) -> Floats:
        return np.asarray(y[:, None])

    def _check_stackable(self, y: Targets) -> None:
        pass

    # scikit-learn's interface.

    def _members_if_sound(self) -> dict[str, Estimator]:
        """Return the members, or nothing if they are malformed, which only ``fit`` reports."""
        try:
            return _named_members(self.estimators, reserved=())
        except InputError:
            return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with `deep`, also each member's, as ``name__parameter``."""
        params: dict[str, Any] = super().get_params(deep=deep)
        if deep:
            for name, member in self._members_if_sound().items():
                params[name] = member
                inner = member.get_params() if hasattr(member, "get_params") else {}
                params |= {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, members by their names, and members' parameters."""
        self.estimators = params.pop("estimators", self.estimators)
        if self._members_if_sound().keys() & params.keys():
            self.estimators = [(name, params.pop(name, member)) for name, member in self.estimators]
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Tags:
        members = self._members_if_sound().values()
        tagged = [member for member in members if hasattr(member, "__sklearn_tags__")]
        return wrapping.inherit_input_tags(super().__sklearn_tags__(), tagged)
