"""The lecture's procedure, which all five rules and both kinds of blend share."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.frozen import FrozenEstimator

from dragsim.learn import holdout, rules, samples
from dragsim.learn.members import (
    draw_seeds,
    fit_with_unlabeled,
    inherit_input_tags,
    seeded,
    takes_unlabeled,
)
from dragsim.learn.samples import Rows, take
from dragsim.runtime import checks
from dragsim.runtime.checks import Floats

BLENDS = ("select", "uniform", "linear", "conditional")


class Blend(BaseEstimator):  # type: ignore[misc]
    """Fits members on the training part, the rule on held-out outputs, and the members again."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"X_unlabeled": True}

    def __init__(
        self,
        estimators: Any,
        *,
        blend: Any = "linear",
        positive: bool = True,
        gates: Any = None,
        validation: Any = 0.25,
        refit: bool = True,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.blend = blend
        self.positive = positive
        self.gates = gates
        self.validation = validation
        self.refit = refit
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_unlabeled: Any = None, groups: Any = None) -> Self:
        """Fit the members and the blend.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
        y : array of shape (n,)
        X_unlabeled : array, DataFrame or sparse matrix of shape (N, d), optional
            For the members that take it, also inside a Pipeline or a search.
        groups : array of shape (n,), optional
            For a splitter that needs them.

        Returns
        -------
        self
        """
        X, y, U = samples.fit_inputs(self, X, y, X_unlabeled)
        members = holdout.named_members(self.estimators, self.get_params(deep=False))
        for name in ("weights_", "gates_", "final_estimator_", "validation_errors_"):
            if hasattr(self, name):  # from a fit with another rule
                delattr(self, name)
        self._check_options(y)
        ready = {name for name, member in members.items() if self._is_ready(member)}
        if U is not None and not any(takes_unlabeled(members[n]) for n in members.keys() - ready):
            warnings.warn("no member takes X_unlabeled", checks.DragsimWarning, stacklevel=2)
        split_seed, *seeds = draw_seeds(self.random_state, len(members) + 2)

        def fitted(rows: Any = None) -> dict[str, Any]:
            data = (X, y) if rows is None else (take(X, rows), y[rows])
            done = dict(members)
            for (name, member), seed in zip(members.items(), seeds, strict=False):
                if name not in ready:
                    with holdout.blaming(name):
                        done[name] = self._copy(member, seed)
                        fit_with_unlabeled(done[name], *data, U)
            return done

        learns = self.blend != "uniform" and self.gates is None
        everything, parts = np.arange(len(y)), []
        if len(ready) == len(members):
            parts = [(everything, everything)]
        elif learns or not self.refit:
            parts = holdout.splits(
                self.validation, X, y, groups, split_seed, classes=is_classifier(self)
            )
        if not self.refit and len(parts) > 1:
            raise ValueError("refit=False keeps one split's members, but validation makes several")
        outputs = []
        for train, test in parts:
            self.named_estimators_ = fitted(train)
            outputs += [self._outputs(take(X, test))] if learns else []
        if learns:
            held = np.concatenate([test for _, test in parts])
            self._learn(take(X, held), y[held], outputs, seeds[-1])
        elif self.gates is None:
            self.weights_ = np.full(len(members), 1 / len(members))
        else:
            self.gates_ = self.gates
            rules.checked_gates(self.gates(X), (len(y), len(members)))
        if self.refit:
            self.named_estimators_ = fitted()
        return self

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members, in order."""
        return list(self.named_estimators_.values())

    def predict_members(self, X: Any) -> Any:
        """Return the lecture's transform Φ(x) = (g₁(x), …, g_T(x)), as rows × members."""
        X = samples.new_rows(self, X)
        return np.column_stack([member.predict(X) for member in self.estimators_])

    def _is_ready(self, member: Any) -> bool:
        """Tell whether a member is to be used as it is. "prefit" is the only word allowed."""
        return isinstance(self.validation, str) or isinstance(member, FrozenEstimator)

    def _copy(self, estimator: Any, seed: int) -> Any:
        return seeded(estimator, None if self.random_state is None else seed)

    @property
    def _stacks(self) -> bool:
        return not isinstance(self.blend, str)

    def _check_options(self, y: Any) -> None:
        if not hasattr(self.blend, "fit"):
            checks.choice("blend", self.blend, BLENDS)
        if isinstance(self.validation, str):
            checks.choice("validation", self.validation, ["prefit"])
        if self.gates is not None and (self.blend != "conditional" or not callable(self.gates)):
            raise ValueError('gates must be a function of the rows, and needs blend="conditional"')
        if not self.positive and self.blend != "linear":
            raise ValueError('positive=False has no effect unless blend="linear"')

    def _outputs(self, X: Rows) -> list[Floats]:
        """Return each member's output, as rows × K."""
        outputs = []
        for name, member in self.named_estimators_.items():
            with holdout.blaming(name):
                outputs.append(self._output(member, X))
                if not np.isfinite(outputs[-1]).all():
                    raise ValueError("its predictions are NaN or infinite")
        return outputs

    def _learn(self, X: Rows, y: Any, parts: list[list[Floats]], seed: int) -> None:
        by_member = [np.vstack(folds) for folds in zip(*parts, strict=True)]
        if self._stacks:
            self._check_stackable(y)
            self.final_estimator_ = self._copy(self.blend, seed).fit(np.hstack(by_member), y)
            return
        outputs, targets = np.stack(by_member, axis=1), self._targets(y)
        self.validation_errors_ = rules.member_errors(outputs, targets, classes=is_classifier(self))
        if self.blend == "select":
            self.weights_ = np.eye(len(by_member))[self.validation_errors_.argmin()]
        elif self.blend == "conditional":
            self.gates_ = rules.LearnedGates(X, outputs, targets)
        else:
            self.weights_ = rules.linear_weights(outputs, targets, positive=self.positive)
            if not self.weights_.any():
                message = "no member helps on the validation rows, so every weight is 0"
                warnings.warn(message, checks.DragsimWarning, stacklevel=3)

    def _stacked(self, X: Any) -> Floats:
        """Return what the second-level estimator sees."""
        X = samples.new_rows(self, X)
        return np.hstack(self._outputs(X))

    def _blended(self, X: Any) -> tuple[Floats, Floats]:
        """Return Σ qₜ(x)·gₜ(x), as rows × K, and Σ qₜ(x), as rows × 1."""
        X = samples.new_rows(self, X)
        outputs = self._outputs(X)
        if hasattr(self, "gates_"):
            gates = rules.checked_gates(self.gates_(X), (X.shape[0], len(outputs)))
        else:
            gates = self.weights_[None]
        total = sum(gates[:, [t]] * output for t, output in enumerate(outputs))
        return np.asarray(total), gates.sum(axis=1, keepdims=True)

    def _output(self, member: Any, X: Rows) -> Floats:
        return np.asarray(member.predict(X), dtype=np.float64).reshape(X.shape[0], 1)

    def _targets(self, y: Any) -> Floats:
        return np.asarray(y[:, None])

    def _check_stackable(self, y: Any) -> None:
        pass

    def _pairs(self) -> dict[str, Any]:
        """Return the members, or nothing if they are malformed, which only ``fit`` reports."""
        try:
            return holdout.named_members(self.estimators, ())
        except (ValueError, TypeError):
            return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with `deep`, also each member's, as ``name__parameter``."""
        params: dict[str, Any] = super().get_params(deep=deep)
        for name, member in self._pairs().items() if deep else ():
            inner = member.get_params() if hasattr(member, "get_params") else {}
            params |= {name: member, **{f"{name}__{key}": value for key, value in inner.items()}}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, members by their names, and members' parameters."""
        self.estimators = params.pop("estimators", self.estimators)
        if self._pairs().keys() & params.keys():
            self.estimators = [(name, params.pop(name, member)) for name, member in self.estimators]
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tagged = [
            member for member in self._pairs().values() if hasattr(member, "__sklearn_tags__")
        ]
        return inherit_input_tags(super().__sklearn_tags__(), tagged)
