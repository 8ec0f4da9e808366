"""A trained model, and its predictions in float64."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, softmax

from solver import multiclass
from solver.arrays import Floats, Ints, Reals, Rows, dense
from solver.kernels.columns import Columns, pack
from solver.kernels.space import Space
from solver.kernels.table import describe
from solver.scaling import Scaler
from solver.settings import Kernel, Multiclass, Task
from solver.threads import ALONE, Team
from solver.weight_columns import WeightColumns

_TILE_VALUES = 1 << 20
_FADED = 1e-4  # of a margin


@dataclass(frozen=True)
class Prediction:
    """`values` are class numbers, targets, or 1 (inside) and -1 (outside).

    `scores` is (row,), or (row, class) with more than two classes.
    """

    values: NDArray[Any]
    scores: Floats
    probabilities: Floats | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """score(x) = Σ coefficient × K(vector, scaled x) + bias, for each boundary.

    vectors       (vector, feature), scaled. For a precomputed kernel, each has a 1 in its column.
    coefficients  Sparse (boundary, vector): alpha times the sign.
    weights       Sparse (boundary, feature) for a linear or precomputed kernel, which then predicts
                  through them. They are stored because summing far-off vectors would lose digits.
    sigmoids      (boundary, 2): the slope and intercept that turn a score into a probability.
    softmax       Against the rest, those give the logits of a softmax. Without it, as in models of
                  release 0.2, the classes' own probabilities are divided by their sum.
    tie_order     Classes in the order in which they win a tied vote, as in LIBSVM. With None, the
                  summed scores decide.
    target_*      A regression predicts score × target_scale + target_shift, or with `target_log`
                  the exponential of that.
    floor         A regression's prediction is never below it, though its score may be.
    by_scores     The scores decide the class, not the probabilities, which undo class weights.
    threshold     With one boundary, the score above which the answer is its positive side, whatever
                  the probabilities say.
    vector_labels The class of each vector, under one against the rest only: there a vector may
                  have no positive coefficient to show it. Read `vector_classes`.
    """

    task: Task
    kernel: Kernel
    classes: int
    scaler: Scaler
    vectors: Rows
    coefficients: Rows
    biases: Floats
    weights: Rows | None = None
    sigmoids: Floats | None = None
    tie_order: Ints | None = None
    target_shift: float = 0.0
    target_scale: float = 1.0
    threshold: float | None = None
    vector_labels: Ints | None = None
    multiclass: Multiclass = "ovo"
    target_log: bool = False
    floor: float | None = None
    by_scores: bool = False
    softmax: bool = False

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def sides(self) -> tuple[Ints, Ints]:
        """The negative and the positive class of each boundary of a classifier. -1 is the rest."""
        return multiclass.sides(self.classes, self.multiclass)

    @property
    def by_probabilities(self) -> bool:
        """Whether the answer is the likeliest class."""
        return self.sigmoids is not None and self.threshold is None and not self.by_scores

    @cached_property
    def cut(self) -> float:
        """The score above which one boundary answers with its positive side."""
        if self.threshold is not None:
            return self.threshold
        if self.task == "novelty":  # a point on the boundary, to rounding, is inside
            return float(np.nextafter(-1e-12 * abs(self.biases[0]), -np.inf))
        return 0.0

    @cached_property
    def vector_classes(self) -> Ints:
        """The class of each vector of a classifier. In a pair, a coefficient's sign shows it."""
        if self.vector_labels is not None:
            return self.vector_labels
        entries = self.coefficients.tocoo()
        negative, positive = self.sides
        classes = np.zeros(self.vectors.shape[0], np.int64)
        classes[entries.col] = np.where(
            entries.data > 0, positive[entries.row], negative[entries.row]
        )
        return classes

    @cached_property
    def work_per_row(self) -> float:
        """Roughly the multiply-adds that one prediction costs."""
        mixing = self.coefficients.nnz + 20 * len(self.biases)
        mixing += self.classes**3 if self.sigmoids is not None and self.multiclass == "ovo" else 0
        if self.weights is not None:
            return float(self.weights.nnz + mixing - self.coefficients.nnz)
        if not self.vectors.shape[0]:
            return 1.0
        return float(self._columns.count * self._columns.space.work_per_value + 4 * mixing)

    def pack(self) -> int:
        """Lay the model out for prediction now, and return roughly the bytes that this adds."""
        if self.weights is not None:
            return self._weight_columns.bytes
        return self._columns.bytes if self.vectors.shape[0] else 0

    def predict(self, X: Rows, team: Team = ALONE) -> Prediction:
        """`X` is unscaled. A row that overflows the kernel gets a score that is not finite."""
        filled = self._shifted_features if sparse.issparse(X) else self.width
        widest = max(self._decision_values, 4 * filled, 1)
        height = max(1, 8 * _TILE_VALUES // widest)
        if X.shape[0] <= height:
            return self._decide(self.pair_scores(X, team))
        parts = [self.predict(X[top : top + height], team) for top in range(0, X.shape[0], height)]
        chances = [part.probabilities for part in parts if part.probabilities is not None]
        return Prediction(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate(chances) if chances else None,
        )

    def pair_scores(self, X: Rows, team: Team = ALONE) -> Floats:
        """(row, boundary), in the solver's units."""
        if self.weights is not None:
            return self._weighted_sums(X) + self.biases
        X = self.scaler.apply(X)
        if not self.vectors.shape[0]:
            return np.tile(self.biases, (X.shape[0], 1))
        columns = self._columns
        points, rows = columns.space.embed(X), np.arange(X.shape[0])
        if len(self.biases) == 1:
            return columns.sums(points, rows, self._only_coefficients, team)[:, None] + self.biases

        out = np.empty((len(rows), len(self.biases)))
        height = max(16, _TILE_VALUES // 4 // columns.count)

        def score(part: slice) -> None:
            for top in range(part.start, part.stop, height):
                tile = slice(top, min(top + height, part.stop))
                K = columns.matrix(points, rows[tile], ALONE)[:, : columns.count]
                np.add((self.coefficients @ K.T).T, self.biases, out=out[tile])

        team.split(score, len(rows), self.work_per_row)
        return out

    def kernel_values(self, X: Rows) -> Floats:
        """(row, vector)"""
        X = self.scaler.apply(X)
        if self.weights is not None or not self.vectors.shape[0]:
            return dense(X[:, : self.width] @ self.vectors.T)
        points = self._columns.space.embed(X)
        return self._columns.matrix(points, np.arange(X.shape[0]), ALONE)[:, : self._columns.count]

    @property
    def has_reach(self) -> bool:
        """Whether kernel values fade with distance, so that far away the bias answers."""
        return describe(self.kernel).distance is not None and self.vectors.shape[0] > 0

    def at_bias(self, scores: Floats) -> Ints:
        """The rows whose scores are those of the biases alone."""
        alone, tolerance = self._scores_at_bias
        is_near = np.abs(scores - alone) < tolerance
        if not np.count_nonzero(is_near):
            return np.arange(0)
        return np.flatnonzero(is_near.reshape(len(scores), -1).all(axis=1))

    def as_target(self, scores: Floats) -> Floats:
        values = scores * self.target_scale + self.target_shift
        return np.exp(values) if self.target_log else values

    def in_user_units(self) -> tuple[Rows | None, Floats]:
        """Weights and biases for unscaled rows and targets. Only a linear kernel has weights."""
        biases = self.biases * self.target_scale + self.target_shift
        if self.kernel.name != "linear" or self.weights is None:
            return None, biases
        weights = self.weights * self.target_scale
        if len(self.scaler.scale):
            weights.data /= self.scaler.scale[weights.indices]
            biases -= weights @ self.scaler.shift
        return weights, biases

    def _weighted_sums(self, X: Rows) -> Floats:
        if isinstance(X, sparse.csr_array) and X.shape == (1, self.width):
            row = self.scaler.apply_to_row(X.indices.astype(np.int64), X.data.astype(float))
            return self._weight_columns.row_scores(*row)[None]
        return self._weight_columns.scores(self.scaler.apply(X))

    def _decide(self, pair_scores: Floats) -> Prediction:
        scores = pair_scores[:, 0].copy()
        if self.task == "regression":
            values = self.as_target(scores)
            kept = values if self.floor is None else np.maximum(values, self.floor)
            return Prediction(kept, values)
        if self.task == "novelty":
            return Prediction(np.where(scores > self.cut, 1, -1), scores)
        probabilities = None
        against_rest = self.multiclass == "ovr"
        if against_rest:
            scores = pair_scores
        elif self.classes > 2:
            scores = multiclass.class_scores(pair_scores, self.classes)
        if self.sigmoids is not None:
            logits = np.nan_to_num(pair_scores) * self.sigmoids[:, 0] + self.sigmoids[:, 1]
            if self.softmax:
                probabilities = softmax(logits, axis=1)
            elif against_rest:
                probabilities = multiclass.normalise(expit(logits))
            else:
                probabilities = multiclass.couple(expit(logits), self.classes)
            if self.by_probabilities:
                return Prediction(probabilities.argmax(axis=1), scores, probabilities)
        if self.classes == 2:
            return Prediction((scores > self.cut).astype(np.int64), scores, probabilities)
        if self.tie_order is None:
            return Prediction(scores.argmax(axis=1), scores, probabilities)
        votes = multiclass.votes(pair_scores, self.classes)[:, self.tie_order]
        return Prediction(self.tie_order[votes.argmax(axis=1)], scores)

    @property
    def _decision_values(self) -> int:
        """The numbers held for one row on the way from its boundaries' scores to its class."""
        return self.classes if self.multiclass == "ovr" else self.classes**2

    @cached_property
    def _shifted_features(self) -> int:
        """Scaling fills these in a sparse row."""
        return int(np.count_nonzero(self.scaler.shift))

    @cached_property
    def _scores_at_bias(self) -> tuple[Floats, Floats | float]:
        alone, moved = self._decide(self.biases + np.array([[0], [_FADED]])).scores
        return alone, _FADED if self.classes else np.abs(moved - alone)

    @cached_property
    def _columns(self) -> Columns:
        space = Space(self.kernel, self.vectors)
        return pack(space, space.embed(self.vectors), np.arange(self.vectors.shape[0]))

    @cached_property
    def _only_coefficients(self) -> Reals:
        return self._columns.pad(self.coefficients.toarray()[0])

    @cached_property
    def _weight_columns(self) -> WeightColumns:
        assert self.weights is not None
        return WeightColumns(self.weights)
