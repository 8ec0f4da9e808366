"""The kernel matrix of the training rows, as the solvers see it: a block at a time."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Reals, Rows
from solver.compiled.block import Computed, KernelBlock
from solver.compiled.kernel import DIFFERENCE, Formula, Panels, copy_known, gather
from solver.compiled.points import Points, add_squares, combine, densify, pick_columns, project
from solver.errors import InvalidProblem
from solver.kernels import symmetric
from solver.kernels.columns import PanelColumns, aligned, pack_for_training, padded
from solver.kernels.rooms import BlockMemory, Room
from solver.kernels.space import Space
from solver.threads import ALONE, Team

_PACKED_VALUES = 1 << 21  # how much of the columns is packed at a time
_WORK_PER_REPORT = 2e10  # multiply-adds
_WORTH_MIRRORING = 100  # multiply-adds for a value
_HEAVY, _MOST_HEAVY = 0.02, 64


class Gram(ABC):
    """K over some of the training rows, which it numbers from 0.

    `rounding` is the typical error of a kernel value, in units of the precision's epsilon.
    `dtype` is float32 or float64: the precision of kernel values. Sums are always float64.
    `report` is called during long products, and says whether the fit is to go on.
    """

    rows: Ints
    diagonal: Floats
    rounding: float
    team: Team = ALONE
    allows_float32 = False
    computes_on_demand = False  # whether a block's rows cost nothing until they are used
    is_wide_and_dense = False  # whether a value costs far more to compute than to fetch
    is_linear = False  # whether `times` costs the same for any number of columns
    work_per_value = 1.0  # multiply-adds
    spare_memory = 0  # bytes in which the matrix may be stored
    report: Callable[[], bool] = staticmethod(lambda: True)

    def restrict(self, rows: Ints) -> Self:
        part = copy.copy(self)
        part.rows, part.diagonal = self.rows[rows], self.diagonal[rows]
        return part

    def run_by(self, team: Team, report: Callable[[], bool] | None = None) -> Self:
        same = copy.copy(self)
        same.team, same.report = team, report or self.report
        return same

    def curvature_floor(self, dtype: Any) -> float:
        """The least curvature that rounding lets a step trust."""
        return float(np.finfo(dtype).eps) * (self.rounding or 1.0)

    def stored(self) -> "StoredGram | None":
        """The same matrix, computed once in float64, if that is worth its memory and fits."""
        return None

    @abstractmethod
    def rectangle(self, rows: Ints, columns: Ints, room: Room) -> Floats:
        """K[rows, columns] in float64, perhaps padded on the right."""

    @abstractmethod
    def times(self, rows: Ints, columns: Ints, coefficients: Floats, dtype: Any = float) -> Floats:
        """K[rows, columns] @ coefficients"""

    def times_all(self, columns: Ints, coefficients: Floats) -> Floats:
        """K[:, columns] @ coefficients in float64, for distinct columns."""
        return self.times(np.arange(len(self.rows)), columns, coefficients)

    @abstractmethod
    def square(self, rows: Ints, dtype: Any = float) -> Reals:
        """K[rows, rows], padded on the right to whole panels."""

    def matrix(self, rows: Ints) -> Floats:
        """K[rows, rows] in float64."""
        return np.ascontiguousarray(self.square(rows, float)[:, : len(rows)])

    @abstractmethod
    def block(self, rows: Ints, needed: int, dtype: Any, memory: BlockMemory) -> KernelBlock:
        """K[rows, rows] for the block solver, which is sure to use the first `needed` rows."""

    def _whole_block(self, rows: Ints, matrix: Reals) -> KernelBlock:
        none = np.empty(0, matrix.dtype)
        points = Points(np.empty(0, np.uint64), np.empty(0, np.uint32), none, none)
        unused = Computed(Formula(0, 0.0, 0), points, rows, Panels(none.reshape(0, 0, 0), none))
        ready = np.ones(len(rows), bool)
        return KernelBlock(matrix, self._diagonal(rows, matrix.dtype), ready, unused)

    def _diagonal(self, rows: Ints, dtype: Any) -> Reals:
        diagonal = aligned((padded(len(rows), dtype),), dtype)
        diagonal[: len(rows)] = self.diagonal[rows]
        return diagonal


class KernelGram(Gram):
    def __init__(self, space: Space, X: Rows) -> None:
        self.space = space
        self.points = space.embed(X)
        self.rows = np.arange(X.shape[0])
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
        chunk = padded(min(4096, _PACKED_VALUES // (1 + per_column) + 1), np.float32)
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

    def times_all(self, columns: Ints, coefficients: Floats) -> Floats:
        if not self.is_wide_and_dense or 2 * len(columns) < len(self.rows):
            return super().times_all(columns, coefficients)
        out = np.empty(len(self.rows))
        order = np.append(columns, np.delete(np.arange(len(out)), columns))
        out[order] = symmetric.times_leading(
            self.space, self.points, self.rows[order], coefficients, self.team, self.report
        )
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

    def stored(self) -> "StoredGram | None":
        shape = len(self.rows), padded(len(self.rows), float)
        if not self.is_wide_and_dense or 8 * shape[0] * shape[1] > self.spare_memory:
            return None
        matrix = self._fill_square(self.rows, aligned(shape, float, np.empty), self.report)
        if not self.report():
            return None
        stored = StoredGram(matrix, np.arange(len(matrix))).run_by(self.team, self.report)
        stored.rounding = self.rounding
        return stored

    def block(self, rows: Ints, needed: int, dtype: Any, memory: BlockMemory) -> KernelBlock:
        if not self.computes_on_demand:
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


class StoredGram(Gram):
    """A matrix in memory. Row i of `values` has K(i, j) in the column `own_columns[j]`."""

    def __init__(self, values: Floats, own_columns: Ints) -> None:
        self._values = np.require(values, float, ["C", "W"])
        self._own_columns = own_columns.astype(np.int64)
        self.rows = np.arange(len(own_columns))
        self.diagonal = self._values[self.rows, own_columns]
        self.rounding = float(np.abs(self.diagonal).mean())

    def _gather(self, rows: Ints, columns: Ints, out: Floats) -> Floats:
        rows, columns = self.rows[rows], self._own_columns[self.rows[columns]]
        self.team.split(
            lambda part: gather(self._values, rows[part], columns, out[part]),
            len(rows),
            30 * len(columns),
        )
        return out

    def rectangle(self, rows: Ints, columns: Ints, room: Room) -> Floats:
        return self._gather(rows, columns, aligned((len(rows), len(columns)), float, room.allocate))

    def times(self, rows: Ints, columns: Ints, coefficients: Floats, dtype: Any = float) -> Floats:
        room, tiles = Room(), np.array_split(rows, 1 + len(rows) // 256)
        return np.concatenate(
            [self.rectangle(tile, columns, room) @ coefficients for tile in tiles]
        )

    def times_all(self, columns: Ints, coefficients: Floats) -> Floats:
        if 8 * len(columns) < len(self._values):
            return super().times_all(columns, coefficients)
        factors = np.zeros(self._values.shape[1])
        factors[self._own_columns[self.rows[columns]]] = coefficients
        return np.asarray((self._values @ factors)[self.rows])

    def square(self, rows: Ints, dtype: Any = float) -> Reals:
        return self._gather(rows, rows, aligned((len(rows), padded(len(rows), float)), float))

    def block(self, rows: Ints, needed: int, dtype: Any, memory: BlockMemory) -> KernelBlock:
        in_order = np.arange(len(self._values))
        is_whole = self._values.shape == (len(rows), padded(len(rows), float)) and all(
            np.array_equal(each, in_order) for each in (self.rows[rows], self._own_columns)
        )
        return self._whole_block(rows, self._values if is_whole else self.square(rows))
