"""A linear model's weights, laid out by feature for prediction."""

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Rows, dense
from solver.compiled.points import Points, combine

_SMALL = 1 << 20  # values


class WeightColumns:
    """(feature, boundary): dense, unless that would be large and mostly zeros."""

    def __init__(self, weights: Rows) -> None:
        boundaries, self._width = weights.shape
        self._points: Points | None = None
        if boundaries * self._width <= max(_SMALL, 4 * weights.nnz):
            self._matrix = weights.T.toarray(order="C")
        else:
            self._matrix = matrix = sparse.csr_array(weights.T)
            indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
            self._points = Points(
                matrix.indptr.astype(np.uint64), indices, matrix.data, np.empty(0)
            )
        self.bytes = 8 * int(self._matrix.size)

    def scores(self, X: Rows) -> Floats:
        """(row, boundary). Columns past the known ones have no weight."""
        known = X if X.shape[1] == self._width else X[:, : self._width]
        return dense(known @ self._matrix)

    def row_scores(self, features: Ints, values: Floats) -> Floats:
        """(boundary,) for one sparse row, which SciPy's overhead would cost more than its sums."""
        if self._points is None:
            return np.asarray(values @ self._matrix.take(features, axis=0))
        scores = np.zeros(self._matrix.shape[1])
        combine(self._points, features, values, scores)
        return scores
