"""The automatic job as estimators, for frames as they are: text, categories, dates and gaps."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from solver.arrays import Floats, dense
from widemargin.common.values import plain
from widemargin.errors import InvalidInput
from widemargin.local import Model, read, train
from widemargin.local.frames import Matrix, user_frame


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except InvalidInput as refusal:
        raise ValueError(refusal.detail) from refusal


@dataclass(kw_only=True, eq=False, repr=False)
class _Automatic(BaseEstimator):
    """The parameters are the reading option `types` and a job's fields. None leaves one open."""

    types: Any = None
    columns: Any = None
    drop: Any = None
    text: Any = None
    weight: Any = None
    transforms: Any = None
    scaling: Any = None
    params: Any = None
    search: Any = None
    validation: Any = None
    time_limit: Any = None
    progress: bool | None = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        accepts = tags.input_tags
        accepts.allow_nan = accepts.sparse = accepts.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _train(self, X: Any, y: Any, checked: Any, fields: dict[str, Any]) -> Model:
        """`checked` is `y` as an array. A series goes as it is, with its name and dtype."""
        self.__dict__.pop("model_", None)
        frame = user_frame(X := self._checked(X, reset=True))
        self._names = None if isinstance(frame, Matrix) else [*frame.labels]
        is_series = hasattr(y, "to_frame") and y.to_numpy().dtype == checked.dtype
        with _as_value_errors():
            return train(read(X, y if is_series else checked, types=fields.pop("types")), **fields)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if isinstance(X, list) and X and isinstance(X[0], Mapping):
            return X
        if not hasattr(X, "columns"):
            if isinstance(X, list | tuple):  # NumPy would make texts of numbers beside a text
                X = np.array(X, object)
            X = check_array(
                X,
                accept_sparse="csr",
                dtype=None,
                ensure_all_finite=False,
                ensure_min_samples=1 + reset,
            )
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _answer(self, X: Any, method: Callable[[Model, Any], Any]) -> Any:
        """Where either side has no names, columns go by position, as scikit-learn has it."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        if self._names is None and hasattr(X, "columns"):
            X = X.to_numpy()
        elif self._names and (sparse.issparse(X) or isinstance(X, np.ndarray)):
            X = [dict(zip(self._names, row, strict=True)) for row in dense(X)]
        with _as_value_errors():
            return method(self.model_, X)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoClassifier(ClassifierMixin, _Automatic):
    """`widemargin.train` for classes. `model_` is the `Model`, with its choices and validation.

    It has `predict_proba`, or with `probability=False` a `decision_function`.
    """

    probability: bool = True
    positive: Any = None
    threshold: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        check_classification_targets(labels := column_or_1d(y, warn=True))
        fields = self.get_params(deep=False) | {"task": "classification"}
        fields["params"] = {"probability": fields.pop("probability"), **(self.params or {})}
        model, self.classes_ = self._train(X, y, labels, fields), np.unique(labels)
        self._numbers = {plain(label): number for number, label in enumerate(self.classes_)}
        if self._numbers.keys() != set(model.classes):
            raise ValueError(
                f"y has the classes {[*self._numbers]}, but they were read as {model.classes}. "
                "Remove the rows that have no label or no weight, and spell each class one way."
            )
        self.model_ = model
        return self

    def predict(self, X: Any) -> Any:
        labels = self._answer(X, Model.predict)
        return self.classes_[[self._numbers[plain(label)] for label in labels]]

    @available_if(lambda self: self.probability)
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        return self._by_class(self._answer(X, Model.probabilities))

    @available_if(lambda self: not self.probability)
    def decision_function(self, X: Any) -> Floats:
        """Of two classes, more speaks for `classes_[1]`. Of more, a column for each."""
        scores = self._answer(X, Model.scores)
        if len(self.classes_) > 2:
            return self._by_class(scores)
        sign = 1.0 if self._numbers[self.model_.classes[1]] else -1.0
        return np.asarray(sign * np.array(scores, float))

    def _by_class(self, table: Any) -> Floats:
        columns = (
            np.column_stack([*table.values()]) if isinstance(table, dict) else table.to_numpy()
        )
        return np.asarray(columns[:, [*map(self.model_.classes.index, self._numbers)]], float)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoRegressor(RegressorMixin, _Automatic):
    """`widemargin.train` for numbers. `model_` is the `Model`, with its choices and validation."""

    target_scaling: Any = None
    floor: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        numbers = column_or_1d(y, warn=True)
        numbers = check_array(numbers, ensure_2d=False, dtype=np.float64, input_name="y")
        fields = self.get_params(deep=False) | {"task": "regression"}
        self.model_ = self._train(X, y, numbers, fields)
        return self

    def predict(self, X: Any) -> Floats:
        return np.array(self._answer(X, Model.predict), float)
