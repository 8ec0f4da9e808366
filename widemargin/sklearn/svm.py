"""scikit-learn's five SVMs, with its parameters, methods, shapes and signs.

Each also has `certificate_`: the status, both objectives and the KKT violation of its fit.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from solver import Fit, Model, multiclass
from solver.arrays import Floats, Ints
from widemargin.sklearn.base import BaseSVM


def _scores(svm: BaseSVM, X: Any) -> Floats:
    """(row, boundary), with the solver's signs."""
    scores: Floats = svm._answer(X, Model.pair_scores)
    if not np.isfinite(scores).all():
        raise ValueError("X has values so large that the kernel overflows. Scale the features.")
    return scores


@dataclass(kw_only=True, eq=False, repr=False)
class _Classifier(ClassifierMixin, BaseSVM):
    """`random_state` has no effect: the folds behind the probabilities are always the same."""

    probability: bool = False
    class_weight: Any = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    random_state: Any = None

    def decision_function(self, X: Any) -> Floats:
        """Of two classes, above 0 speaks for `classes_[1]`. Of more, a column for each class, or
        with `decision_function_shape="ovo"` for each pair."""
        scores = _scores(self, X)
        if len(self.classes_) == 2:
            return scores[:, 0]
        if self.decision_function_shape == "ovo":
            return -scores
        return multiclass.class_scores(scores, len(self.classes_))

    def predict(self, X: Any) -> Any:
        """The class with the most votes. A tie goes to the first, unless `break_ties`."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        count = multiclass.class_scores if self.break_ties else multiclass.votes
        winners = count(_scores(self, X), len(self.classes_)).argmax(axis=1)
        return self.classes_[winners]

    def _has_probabilities(self) -> bool:
        return self.probability not in (False, "deprecated")

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`, calibrated on held-out scores."""
        probabilities: Floats | None = self._answer(X, Model.predict).probabilities
        if probabilities is None:
            raise AttributeError("It was fitted with probability=False. Fit it again.")
        return probabilities

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Any:
        return np.log(self.predict_proba(X))

    def _form(self) -> dict[str, Any]:
        factors = None if self.class_weight is None else tuple(self.class_weight_.tolist())
        return {"class_weights": factors, "probability": self._has_probabilities()}

    def _targets(self, y: Any, weights: Floats) -> tuple[Ints, Floats]:
        check_classification_targets(y := column_or_1d(y, warn=True))
        check_consistent_length(y, weights)
        classes, numbers = np.unique(y, return_inverse=True)
        factors = compute_class_weight(self.class_weight, classes=classes, y=y)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise ValueError("class_weight must have finite weights, and no negative ones.")
        has_weight = factors * np.bincount(numbers, weights) > 0
        self.classes_, self.class_weight_ = classes[has_weight], factors[has_weight]
        if (count := len(self.classes_)) < 2:
            raise ValueError(f"It takes two classes with weight to train, but y has {count} class.")
        return (np.cumsum(has_weight) - 1)[numbers], weights * has_weight[numbers]

    def _describe(self, fit: Fit, rows: Ints) -> None:
        """Vectors go class by class. Each has a coefficient against every other class, in order."""
        model, own = fit.model, fit.model.vector_classes
        entries, (negative, positive) = model.coefficients.tocoo(), model.sides
        other = (negative + positive)[entries.row] - own[entries.col]
        table = np.zeros((model.classes - 1, len(rows)))
        table[other - (other > own[entries.col]), entries.col] = self._sign * entries.data
        order = np.argsort(own, kind="stable")
        self.support_, self.dual_coef_ = rows[order].astype(np.int32), table[:, order]
        self.n_support_ = np.bincount(own, minlength=model.classes).astype(np.int32)
        self.intercept_, self.n_iter_ = self._sign * model.biases, np.array([fit.iterations])


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(_Classifier):
    """A classifier that pays `C` for each unit of slack. An infinite `C` is the hard margin."""

    C: float = 1.0

    def _form(self) -> dict[str, Any]:
        return super()._form() | {"C": float(self.C)}


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVC(_Classifier):
    """A classifier in which at most the share `nu` of the rows are margin errors."""

    nu: float = 0.5

    def _form(self) -> dict[str, Any]:
        return super()._form() | {"nu": float(self.nu)}


@dataclass(kw_only=True, eq=False, repr=False)
class _Regressor(RegressorMixin, BaseSVM):
    C: float = 1.0

    def predict(self, X: Any) -> Floats:
        return _scores(self, X)[:, 0]

    def _form(self) -> dict[str, Any]:
        if np.isinf(self.C):
            raise ValueError("A regression needs a finite C.")
        return {"task": "regression", "C": float(self.C)}

    def _targets(self, y: Any, weights: Floats) -> tuple[Floats, Floats]:
        y = column_or_1d(y, warn=True)
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), weights


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(_Regressor):
    """A regression that pays `C` for each unit of error beyond `epsilon`."""

    epsilon: float = 0.1

    def _form(self) -> dict[str, Any]:
        return super()._form() | {"epsilon": float(self.epsilon)}


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVR(_Regressor):
    """A regression whose tube leaves at most the share `nu` of the rows outside."""

    nu: float = 0.5

    def _form(self) -> dict[str, Any]:
        return super()._form() | {"nu": float(self.nu)}


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(OutlierMixin, BaseSVM):
    """Novelty detection, which leaves at most the share `nu` of the training rows outside."""

    nu: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`y` is ignored."""
        self.offset_ = -super().fit(X, y, sample_weight).intercept_
        return self

    def decision_function(self, X: Any) -> Floats:
        """Below 0 is outside. A row that is on the boundary, to rounding, gets 0."""
        scores = _scores(self, X)[:, 0]
        return np.where(scores > self._model.cut, np.maximum(scores, 0), scores)

    def score_samples(self, X: Any) -> Floats:
        """`decision_function` plus `offset_`."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Ints:
        """1 inside, and -1 outside."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def _form(self) -> dict[str, Any]:
        return {"task": "novelty", "nu": float(self.nu)}
