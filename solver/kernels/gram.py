"""Kernel matrices whose values are computed from the rows when they are needed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Reals, Rows
from solver.compiled.block import Computed, KernelBlock
from solver.compiled.kernel import DIFFERENCE, copy_known
from solver.compiled.points import Points, add_squares, combine, densify, pick_columns, project
from solver.errors import InvalidProblem
from solver.kernels import rounding, symmetric
from solver.kernels.columns import (
    PanelColumns,
    aligned,
    float32_additions,
    pack_for_training,
    padded,
)
from solver.kernels.matrix import Gram, Kept, StoredGram
from solver.kernels.rooms import BlockMemory, Room
from solver.kernels.space import Space

_PACKED_COLUMNS, _PACKED_VALUES = 4096, 1 << 21  # how much of the columns is packed at a time
_WORK_PER_REPORT = 2e10  # multiply-adds
_WORTH_MIRRORING = 100  # multiply-adds for a value
_HEAVY, _MOST_HEAVY = 0.02, 64


class KernelGram(Gram):
    def __init__(self, space: Space, X: Rows) -> None:
        self.space = space
        self.points = space.embed(X)
        self.rows, self.kept = np.arange(X.shape[0]), Kept()
        self.diagonal = space.diagonal(self.points)
        largest = float(np.abs(self.diagonal).max())
        if not largest < 1e150:
            raise InvalidProblem(
                "kernel-overflow",
                "The kernel's values are too large to compute with. Scale the columns with "
                "`scaling`, or lower `gamma` or `degree`.",
            )
        self.work_per_value = space.work_per_value
        self.computes_on_demand = space.suits_single_rows
        self.is_wide_and_dense = space.is_wide_and_dense and not self.is_linear
        if space.by_distance:
            self.rounding = 1 + float(np.abs(self.points.offsets).mean())
        else:
            self.rounding = max(1, space.formula.curve) * float(np.abs(self.diagonal).mean())
        self.allows_float32 = 1e-9 < space.formula.scale < 1e9 and 1e-6 < largest < 1e6
        self.allows_float32 &= space.formula.pairing != DIFFERENCE
        self.allows_float32 &= bool(self.points.offsets.min() > -1e4)
        self.bounds_float32 = self.allows_float32 and space.by_distance
        self.bounds_float32 &= space.layout == "panels"  # postings are hardly quicker in float32
        self._single: list[Points] = []  # shared by the restrictions, and made on first use

    def _at(self, dtype: Any) -> Points:
        if dtype != np.float32:
            return self.points
        if not self._single:
            starts, features, values, offsets = self.points
            self._single.append(
                Points(starts, features, values.astype(dtype), offsets.astype(dtype))
            )
        return self._single[0]

    def times(self, rows: Ints, columns: Ints, coefficients: Floats, dtype: Any = float) -> Floats:
        points, rows, columns = self._at(dtype), self.rows[rows], self.rows[columns]
        per_column = self.space.width if self.space.layout != "postings" else 0
        chunk = padded(min(_PACKED_COLUMNS, _PACKED_VALUES // (1 + per_column) + 1), np.float32)
        out = np.zeros(len(rows))
        for start in range(0, len(columns), chunk):
            packed = pack_for_training(self.space, points, columns[start : start + chunk])
            factors = packed.pad(coefficients[start : start + chunk])
            height = int(_WORK_PER_REPORT / (packed.count * self.work_per_value)) + 1
            for top in range(0, len(rows), height):
                if top or start:
                    self.report()
                part = slice(top, top + height)
                out[part] += packed.sums(points, rows[part], factors, self.team)
        return out

    def float32_error(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        additions = float32_additions(self.space, min(len(columns), _PACKED_COLUMNS))
        rows, columns = self.rows[rows], self.rows[columns]
        return rounding.float32_error(self.points, rows, columns, coefficients, additions)

    def times_all(self, columns: Ints, coefficients: Floats) -> Floats:
        if self.is_linear or len(columns) < 4 * symmetric.STRIP:
            return super().times_all(columns, coefficients)
        out, others = np.empty(len(self.rows)), np.delete(np.arange(len(self.rows)), columns)
        out[columns] = symmetric.times(
            self.space, self.points, self.rows[columns], coefficients, self.team, self.report
        )
        if len(others):
            out[others] = self.times(others, columns, coefficients)
        return out

    def square(self, rows: Ints, dtype: Any = float) -> Reals:
        out = aligned((len(rows), padded(len(rows), dtype)), dtype, np.empty)
        return self._fill_square(self.rows[rows], out)

    def _fill_square(
        self, own: Ints, out: Reals, going: Callable[[], bool] = lambda: True
    ) -> Reals:
        points = self._at(out.dtype)
        if self.work_per_value > _WORTH_MIRRORING:
            return symmetric.fill_square(self.space, points, own, self.team, out, going)
        return pack_for_training(self.space, points, own).matrix(points, own, self.team, out)

    def rectangle(self, rows: Ints, columns: Ints, room: Room) -> Floats:
        out = aligned((len(rows), padded(len(columns), float)), float, room.allocate)
        packed = pack_for_training(self.space, self.points, self.rows[columns])
        return packed.matrix(self.points, self.rows[rows], self.team, out)

    def stored(self) -> StoredGram | None:
        """A fold, or another class against the rest, finds its values in the matrix of all rows."""
        count = len(self.rows)
        size, places = 8 * count * padded(count, float), np.arange(count)
        if not self.is_wide_and_dense or size > self.spare_memory:
            return None
        if (matrix := self.kept.matrix) is None:
            matrix = aligned((count, padded(count, float)), float, np.empty)
            self._fill_square(self.rows, matrix, self.report)
            if not self.report():
                return None
            if np.array_equal(self.rows, self.distinct_rows):
                self.kept.matrix = matrix
        elif count < len(matrix) and size + matrix.nbytes > self.spare_memory:
            return None  # its working set would be a copy
        else:
            places = np.searchsorted(self.distinct_rows, self.rows)
        stored = StoredGram(matrix, np.arange(len(matrix))).restrict(places)
        stored.rounding = self.rounding
        return stored.run_by(self.team, self.report)

    def block(self, rows: Ints, needed: int, dtype: Any, memory: BlockMemory) -> KernelBlock:
        if needed == len(rows) or not self.computes_on_demand:
            memory.rows, memory.matrix = rows, self._square_after(rows, dtype, memory)
            return self._whole_block(rows, memory.matrix)
        points, own = self._at(dtype), self.rows[rows]
        packed = PanelColumns(self.space, points, own)
        matrix = aligned((len(rows), len(packed.offsets)), dtype, memory.allocate)
        if needed:
            packed.matrix(points, own[:needed], self.team, matrix)
        diagonal, ready = self._diagonal(rows, dtype), np.arange(len(rows)) < needed
        return KernelBlock(
            matrix, diagonal, ready, Computed(self.space.formula, points, own, packed.panels)
        )

    def _square_after(self, rows: Ints, dtype: Any, last: BlockMemory) -> Reals:
        """Wide rows make a value costly, and most of a working set was in the last one."""
        place = np.full(len(self.rows), -1)
        if last.matrix.dtype == dtype:
            if np.array_equal(rows, last.rows):
                return last.matrix
            place[last.rows] = np.arange(len(last.rows))
        places = place[rows]
        new, old = np.flatnonzero(places < 0), np.flatnonzero(places >= 0)
        out = aligned((len(rows), padded(len(rows), dtype)), dtype, last.allocate)
        points, own = self._at(dtype), self.rows[rows]
        if len(new) > len(old):
            return self._fill_square(own, out)
        out[new] = pack_for_training(self.space, points, own).matrix(points, own[new], self.team)
        self.team.split(
            lambda part: copy_known(last.matrix, places, old[part], new, out),
            len(old),
            30 * len(rows),
        )
        return out


class LinearGram(KernelGram):
    """K = XXᵀ, so a product with it goes through the weights, at the cost of one pass over X."""

    is_linear = True

    def __init__(self, space: Space, X: Rows) -> None:
        super().__init__(space, X)
        self._heavy = np.empty((X.shape[0], 0))
        if space.is_wide_and_sparse:
            self._heavy = self._find_heavy_columns()

    def heavy_columns(self) -> Floats:
        """(row, column): the few columns of wide sparse rows that each outweigh many others."""
        return self._heavy.take(self.rows, axis=0)

    def _find_heavy_columns(self) -> Floats:
        """Those above `_HEAVY` of the sum of squares that they and all lighter columns have."""
        squares = np.zeros(self.space.width)
        add_squares(self.points, squares)
        order = np.argsort(squares)
        is_heavy = squares[order] > _HEAVY * np.cumsum(squares[order])
        most = min(_MOST_HEAVY, int(np.count_nonzero(squares)) // 8)
        found = np.flatnonzero(is_heavy[len(order) - most :])
        columns = order[len(order) - most :][found[0] :] if len(found) else order[:0]
        place, out = np.full(len(order), -1), np.zeros((len(self.rows), len(columns)))
        place[columns] = np.arange(len(columns))
        if len(columns):
            pick_columns(self.points, place, out)
        return out

    def weights(self, rows: Ints, coefficients: Floats) -> Floats:
        """X[rows]ᵀ coefficients"""
        weights = np.zeros(self.space.width)
        combine(self.points, self.rows[rows], coefficients, weights)
        return weights

    def input_weights(self, starts: Ints, rows: Ints, coefficients: Floats) -> tuple[Rows, Floats]:
        """For boundaries whose entries begin at `starts`: sparse (boundary, input column) weights,
        and (boundary,) their products with the centre."""
        points, space, count = self.points, self.space, len(starts) - 1
        index = sparse.get_index_dtype(maxval=max(len(points.values), len(rows), space.input_width))
        parts = points.values, points.features.view(np.int32), points.starts.astype(index)
        X = sparse.csr_array(parts, (len(points.offsets), space.width))
        parts = coefficients, self.rows[rows].astype(index), starts.astype(index)
        weights = sparse.csr_array(parts, (count, X.shape[0])) @ X
        weights = weights.tocsc().tocsr()  # sorts the columns in linear time
        columns = weights.indices if space.used is None else space.used[weights.indices]
        parts = weights.data, columns.astype(weights.indptr.dtype), weights.indptr
        return sparse.csr_array(parts, (count, space.input_width)), weights @ space.centre

    def scores(self, rows: Ints, weights: Floats) -> Floats:
        """X[rows] weights"""
        rows, out = self.rows[rows], np.empty(len(rows))
        self.team.split(
            lambda part: project(self.points, rows[part], weights, out[part]),
            len(rows),
            16 * (self.space.work_per_value - 12),  # this loop is not vectorised
        )
        return out

    def features(self, rows: Ints, spare: int = 0) -> Floats:
        """X[rows] as a dense matrix, with `spare` columns of zeros on the right."""
        out = np.zeros((len(rows), self.space.width + spare))
        densify(self.points, self.rows[rows], out)
        return out

    def times(self, rows: Ints, columns: Ints, coefficients: Floats, dtype: Any = float) -> Floats:
        return self.scores(rows, self.weights(columns, coefficients))
