"""The kernel matrix of the training rows, as the solvers see it: a block at a time."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from solver.arrays import Floats, Ints, Reals
from solver.compiled.block import Computed, KernelBlock
from solver.compiled.kernel import Formula, Panels, gather
from solver.compiled.points import Points
from solver.kernels.columns import (
    aligned,
    padded,
)
from solver.kernels.rooms import BlockMemory, Room
from solver.threads import ALONE, Team

_PRODUCT_ROWS = 1024  # that a thread multiplies at a time


@dataclass
class Kept:
    """A fit's float64 values that are computed once. `is_lasting` if a later fit will get them.

    `matrix` is of all distinct rows, and each of the `tiles` is between two bands of classes.
    """

    is_lasting: bool = False
    matrix: Floats | None = None
    tiles: dict[tuple[int, int], Floats] = field(default_factory=dict)

    @property
    def bytes(self) -> int:
        return sum(each.nbytes for each in [self.matrix, *self.tiles.values()] if each is not None)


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
    bounds_float32 = False  # whether it has `float32_error`
    computes_on_demand = False  # whether a block's rows cost nothing until they are used
    is_wide_and_dense = False  # whether a value costs far more to compute than to fetch
    is_linear = False  # whether `times` costs the same for any number of columns
    work_per_value = 1.0  # multiply-adds
    distinct_rows: Ints  # of the whole fit
    kept: Kept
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

    def float32_error(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        """How far each sum of `times` in float32 can be from the true one."""
        return np.full(len(rows), np.inf)

    @property
    def is_kept(self) -> bool:
        """Whether `stored` has just this matrix at hand."""
        return self.kept.matrix is not None and len(self.kept.matrix) == len(self.rows)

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


class StoredGram(Gram):
    """A matrix in memory. Row i of `values` has K(i, j) in the column `own_columns[j]`."""

    def __init__(self, values: Floats, own_columns: Ints) -> None:
        self._values = np.require(values, float, ["C", "W"])
        self._own_columns = own_columns.astype(np.int64)
        self.rows, self.kept = np.arange(len(own_columns)), Kept()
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
        parts = np.array_split(self._values, 1 + len(self._values) // _PRODUCT_ROWS)
        sums = self.team.map(lambda index: parts[index] @ factors, len(parts))
        return np.asarray(np.concatenate(sums)[self.rows])

    def square(self, rows: Ints, dtype: Any = float) -> Reals:
        return self._gather(rows, rows, aligned((len(rows), padded(len(rows), float)), float))

    def block(self, rows: Ints, needed: int, dtype: Any, memory: BlockMemory) -> KernelBlock:
        in_order = np.arange(len(self._values))
        is_whole = self._values.shape == (len(rows), padded(len(rows), float)) and all(
            np.array_equal(each, in_order) for each in (self.rows[rows], self._own_columns)
        )
        return self._whole_block(rows, self._values if is_whole else self.square(rows))
