"""Predictions beside the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver import Prediction
from solver.arrays import Flags, Floats, Ints
from solver.storage import Arrays, require
from widemargin.features.targets import ANOMALOUS

NO_FOLD = -1

_ARRAYS = ("rows", "folds", "truth", "weights", "predicted", "scores", "probabilities", "doubts")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Parallel arrays, with an entry for each scored row.

    `classes` is 0 for regression. A `truth` at or past it is a label that the model does not know.
    `scores` and `probabilities` are shaped as in a `Prediction`. `doubts` are a regression's
    remoteness or, for a model that abstains, 1 where the row was unfamiliar.
    """

    classes: int
    rows: Ints
    folds: Ints
    truth: NDArray[Any]
    weights: Floats
    predicted: NDArray[Any]
    scores: Floats
    probabilities: Floats | None = None
    doubts: Floats | None = None

    @classmethod
    def of(
        cls,
        prediction: Prediction,
        classes: int,
        rows: Ints,
        truth: NDArray[Any],
        weights: Floats | None = None,
        fold: int = NO_FOLD,
        doubts: Floats | None = None,
    ) -> "Outcomes":
        values = prediction.values
        return cls(
            classes,
            rows,
            np.full(len(rows), fold),
            truth,
            np.ones(len(rows)) if weights is None else weights,
            np.maximum(values, ANOMALOUS) if classes else values,
            prediction.scores,
            prediction.probabilities,
            doubts,
        )

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        each = [part.arrays() for part in parts]
        whole = {name: np.concatenate([own[name] for own in each]) for name in each[0]}
        return cls(parts[0].classes, **whole)

    @classmethod
    def from_arrays(cls, classes: int, arrays: Arrays) -> "Outcomes":
        """Raises ValueError or TypeError if the arrays, which may be a user's, do not fit."""
        found, count = cls(classes, **arrays), len(arrays["rows"])
        widths = {"scores": (classes,) * (classes > 2), "probabilities": (classes,)}
        whole = ("rows", "folds", *(("truth", "predicted") if classes else ()))
        for name, array in arrays.items():
            fits = count > 0 and array.shape == (count, *widths.get(name, ()))
            fits &= array.dtype.kind == ("i" if name in whole else "f")
            require(fits and bool(np.isfinite(array).all()), f"the held-out {name}")
        known = min(found.truth.min(), found.predicted.min()) >= 0
        require(not classes or (known and found.predicted.max() < classes), "the held-out classes")
        require(bool((found.weights > 0).all()), "the held-out weights")
        return found

    def arrays(self) -> Arrays:
        return {name: own for name in _ARRAYS if (own := getattr(self, name)) is not None}

    def take(self, wanted: Flags | Ints) -> "Outcomes":
        return Outcomes(self.classes, **{name: a[wanted] for name, a in self.arrays().items()})

    def crossed(self, in_time: bool) -> Iterator[tuple[Flags, "Outcomes | None"]]:
        """Each fold's rows, and those that may choose a rule for it: the other folds' or,
        `in_time`, the earlier ones' where there are any."""
        for fold in np.unique(self.folds):
            own = self.folds == fold
            others = self.folds < fold if in_time and fold > 0 else ~own
            yield own, self.take(others) if others.any() else None

    def compact(self) -> "Outcomes":
        """For keeping. With many classes the matrices outweigh the model, so they lose digits."""
        matrices: dict[str, Any] = {
            name: array.astype(np.float32)
            for name, array in self.arrays().items()
            if array.ndim > 1
        }
        return replace(self, **matrices) if self.classes > 2 else self

    def ranking(self, label: int) -> Floats:
        """A number for each row that grows with the model's belief in this class."""
        if self.classes == 2:
            return self.scores if label else -self.scores
        return (self.scores if self.probabilities is None else self.probabilities)[:, label]

    def wrongness(self) -> Floats:
        """How surely the model speaks against each row's label. For regression, the error."""
        if not self.classes:
            return np.asarray(np.abs(self.predicted - self.truth))
        if self.classes == 2 and self.probabilities is None:
            return np.where(self.truth == 1, -self.scores, self.scores)
        beliefs = (self.scores if self.probabilities is None else self.probabilities).copy()
        known = np.flatnonzero(self.truth < self.classes)
        own = beliefs.min(axis=1)
        own[known] = beliefs[known, self.truth[known]]
        beliefs[known, self.truth[known]] = -np.inf
        return np.asarray(beliefs.max(axis=1) - own)
