"""Turns rows into `Points` under one kernel, laid out to suit their density."""

import math
from typing import Literal

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Rows, shifted, stored_entries
from solver.compiled import kernel as loops
from solver.compiled.points import Points, compress, measure
from solver.kernels.table import LOG2_E, describe
from solver.settings import Kernel

Layout = Literal["panels", "postings"]

_SAMPLE_ROWS = 255
_NARROW = 128  # features whose panel fits the L1 cache
_WIDE = 2048  # features beyond which the unused ones are worth dropping


class Space:
    """Chooses a centre, a formula and a layout from some rows, then embeds any rows alike.

    A distance does not depend on the origin, so those kernels centre each column on its median:
    that removes a large offset, and makes the commonest value of a column a zero to skip.
    """

    def __init__(self, kernel: Kernel, X: Rows, *, centre_linear: bool = False) -> None:
        self.kernel, self._kind = kernel, describe(kernel)
        self.input_width = X.shape[1]
        self.used: Ints | None = None
        if sparse.issparse(X) and self.input_width > _WIDE:
            is_used = np.zeros(self.input_width, bool)
            is_used[X.indices] = True
            self.used = np.flatnonzero(is_used)
        sample = self._split(X[:: max(1, X.shape[0] // _SAMPLE_ROWS)])[0]
        self.width: int = sample.shape[1]

        self.by_distance = self._kind.distance is not None
        self.centre: Floats = np.zeros(self.width)
        if self.by_distance or (kernel.name == "linear" and centre_linear):
            self.centre = _medians(sample)
        sample = shifted(sample, self.centre)
        density = stored_entries(sample) / max(1, sample.shape[0] * self.width)
        self.formula = self._kind.formula(float(kernel.gamma or 0.0), int(kernel.degree))

        self.is_wide_and_sparse = self.width > 4 * _NARROW and density < 0.1
        is_wide = self.width > _NARROW
        self.layout: Layout = "panels"
        if self.width > 4 * _NARROW and density < 0.02:
            self.layout = "postings"
        elif self._kind.distance == 2 and density > 0.05 and self._cancels(sample, X):
            scale = math.sqrt(self.formula.scale / 2)
            self.formula = loops.Formula(loops.DIFFERENCE, scale, loops.EXP2)
        elif self.formula.pairing == loops.PRODUCT and density > (0.5 if is_wide else 0.8):
            self.formula = self.formula._replace(pairing=loops.DENSE_PRODUCT)
        self._keep_zeros = self.formula.pairing in (loops.DIFFERENCE, loops.DENSE_PRODUCT)
        self.is_wide_and_dense = is_wide and self._keep_zeros
        # One row against many reads all of them, which pays only while they are small or sparse.
        self.suits_single_rows = self.layout == "panels" and not self.is_wide_and_dense
        self.work_per_value = 16 + self.width * (1 if self._keep_zeros else density)

    def _cancels(self, sample: Rows, X: Rows) -> bool:
        """Whether ‖x‖² + ‖z‖² - 2 x·z would lose five digits of the exponent in ordinary rows, or
        seven in an outlier that the sample missed."""
        ordinary = (sample * sample).sum(axis=1).max(initial=0)
        outlier = max(X.max() - self.centre.max(), self.centre.min() - X.min()) ** 2
        return bool(self.formula.scale * max(ordinary, outlier / 100) > 1e5)

    def _split(self, X: Rows) -> tuple[Rows, Rows | None]:
        """The columns that this space has, and the others, where its own rows are all zero."""
        if self.used is not None and not len(self.used) == self.input_width == X.shape[1]:
            X = sparse.csr_array(X)
            if X.nnz > X.shape[1]:  # then a search for each column is the shorter way
                place = np.searchsorted(self.used, np.arange(X.shape[1]))[X.indices]
            else:
                place = np.searchsorted(self.used, X.indices)
            known = np.append(self.used, -1)[place] == X.indices
            starts = np.append(0, np.cumsum(known))[X.indptr]
            shape = (X.shape[0], len(self.used))
            inside = sparse.csr_array((X.data[known], place[known], starts), shape)
            return inside, sparse.csr_array((X.data * ~known, X.indices, X.indptr), X.shape)
        if X.shape[1] > self.input_width:
            return X[:, : self.input_width], X[:, self.input_width :]
        return X, None

    def embed(self, X: Rows) -> Points:
        X, others = self._split(X)
        points = as_points(X, self.centre, self._keep_zeros)
        if self.by_distance:
            squared = self._kind.distance == 2
            factor = -(self.kernel.gamma or 0.0) * LOG2_E
            if self.formula.pairing != loops.DIFFERENCE:
                measure(points, squared, factor)
            if others is not None:
                points.offsets[:] += factor * (abs(others) ** (1 + squared)).sum(axis=1)
        elif self._kind.adds_coef0:
            points.offsets[:] = self.kernel.coef0 / 2
        return points

    def diagonal(self, points: Points) -> Floats:
        """K(x, x) for each point."""
        if self.by_distance:
            return np.ones(len(points.offsets))
        argument = 2 * points.offsets
        measure(points._replace(offsets=argument), True, self.formula.scale)
        with np.errstate(over="ignore"):
            is_tanh = self.formula.curve == loops.TANH
            return np.asarray(np.tanh(argument) if is_tanh else argument**self.formula.curve)


def as_points(X: Rows, centre: Floats, keep_zeros: bool = False) -> Points:
    """X - centre, with offsets of 0."""
    count = X.shape[0]
    if sparse.issparse(X) and not keep_zeros and 4 * X.nnz < count * X.shape[1]:
        X = sparse.csr_array(shifted(X, centre))
        starts, features = X.indptr.astype(np.uint64), X.indices.astype(np.uint32)
        return Points(starts, features, np.require(X.data, float, ["C", "W"]), np.zeros(count))
    X = np.require(X.toarray() if sparse.issparse(X) else X, float, ["C", "W"])
    # Pages past the last entry written are never touched, so they cost no memory.
    starts, features = np.empty(count + 1, np.uint64), np.empty(X.size + 1, np.uint32)
    values, offsets = np.empty(X.size + 1), np.zeros(count)
    used = compress(X, centre, keep_zeros, Points(starts, features, values, offsets))
    return Points(starts, features[:used], values[:used], offsets)


def _medians(sample: Rows) -> Floats:
    """Each column's median, or 0 where centring on it would leave fewer zeros."""
    count, width = sample.shape
    medians = np.zeros(width)
    crowded = np.flatnonzero(2 * (sample != 0).sum(axis=0) > count)
    if len(crowded):
        values = sample[:, crowded]
        values = values.toarray() if sparse.issparse(values) else values
        middle = np.sort(values, axis=0)[count // 2]
        pays = (values == middle).sum(axis=0) >= (values == 0).sum(axis=0)
        medians[crowded] = middle * pays
    return medians
