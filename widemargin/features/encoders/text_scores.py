"""What a text says of the target, as a few numbers that can stand beside other columns.

The scores are a linear SVM's. Those of its own training texts would be too good, and the model that
follows would trust them too much. So there is one SVM for each fold, fitted without that fold, and
a text's hash chooses its fold: no text, old or new, is scored by an SVM that learned from it.
The exception is a text that recurs, such as a stock reply, whose own rows say the most about it.
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import cached_property
from typing import Self
from zlib import crc32

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from solver import Data, Kernel, Settings
from solver.arrays import Floats, Ints, Reals, Rows, dense
from solver.train import train
from widemargin.tables.series import Codes

MOST_SCORED_CLASSES = 10
_FOLDS, _C = 10, 0.5
_RECURS = 10  # rows


def folds_of(texts: Sequence[str]) -> Ints:
    return np.array([crc32(text.encode(errors="replace")) % _FOLDS for text in texts], np.int64)


def held_out(folds: Ints, codes: Codes) -> Ints:
    """The fold that must not learn from each row, or -1. Rows with one text have one code."""
    _, places, counts = np.unique(codes, return_inverse=True, return_counts=True)
    return np.where(counts[places] < _RECURS, folds, -1)


class TextScores(BaseModel):
    """One score for a quantity or two classes, and else one for each class. The mean training text
    scores 0, and so does an empty one."""

    model_config = ConfigDict(frozen=True)

    count: int = Field(ge=1, le=MOST_SCORED_CLASSES)
    packed: str = Field(repr=False)  # `weights`, as little-endian float16 in base64

    @model_validator(mode="after")
    def _finite(self) -> Self:
        if not np.isfinite(self.weights).all():
            raise ValueError("a text's weights must be finite")
        return self

    @cached_property
    def weights(self) -> Reals:
        """(fold, feature, score). The last feature is the bias."""
        return np.frombuffer(b64decode(self.packed), "<f2").reshape(_FOLDS, -1, self.count)

    @classmethod
    def fit(cls, X: Rows, folds: Ints, y: Floats | Ints, weights: Floats, classes: int) -> Self:
        """With no `classes`, `y` is a quantity, of which the rank is scored."""
        if classes:
            targets = (y[:, None] == np.arange(classes == 2, classes)).astype(np.int64)
        else:
            _, places, counts = np.unique(y, return_inverse=True, return_counts=True)
            targets = ((counts.cumsum() - counts / 2)[places] * 4 / len(y))[:, None]
        settings = Settings(
            task="classification" if classes else "regression",
            kernel=Kernel("linear"),
            C=_C / float(weights.mean()),
            epsilon=0,
            tol=0.1,
            solver="smo",
            scaling="none",
            target_scaling="none",
            loss="squared_hinge",
        )
        found = np.zeros((_FOLDS, X.shape[1] + 1, targets.shape[1]), "<f2")
        for fold in range(_FOLDS):
            kept = np.flatnonzero((folds != fold) & (np.diff(X.indptr) > 0))
            rows, shares = X[kept], weights[kept]
            for k, target in enumerate(targets[kept].T):
                if len(np.unique(target)) > 1:
                    w = dense(train(Data(rows, target, shares), settings).model.weights)[0]
                    found[fold, :, k] = np.append(w, -np.average(rows @ w, weights=shares))
        return cls(count=targets.shape[1], packed=b64encode(found.tobytes()).decode())

    def of(self, X: Rows, folds: Ints) -> Floats:
        scores = np.zeros((X.shape[0], self.count))
        for row, fold in enumerate(folds.tolist()):
            own = slice(*X.indptr[row : row + 2])
            scores[row] = self.parts(X.indices[own], X.data[own], fold).sum(axis=0)
        return scores

    def parts(self, features: Ints, values: Floats, fold: int) -> Floats:
        """(entry, score) for one text. Its entries share the bias by their squares."""
        weights = self.weights[fold]
        pulls = weights.take(features, 0) + np.outer(values / (values @ values or 1), weights[-1])
        return np.asarray(pulls * values[:, None])
