"""A set of points packed as the columns of a kernel matrix, in one of three layouts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from solver.arrays import Floats, Ints, Reals, ranges, starts_of
from solver.compiled import kernel as loops
from solver.compiled.points import Points, transpose
from solver.compiled.simd import PANEL_BYTES
from solver.kernels.space import Space
from solver.threads import Team

_CACHE_LINE = 64
_TILE_VALUES = 1 << 15
_TILE_ROWS, _TILE_PANELS = 16, 8
_TALL_TILE_ROWS = 384
_L2_BYTES = 256 << 10  # for the panels in use


def padded(count: int, dtype: Any) -> int:
    """`count`, rounded up to whole panels."""
    lanes = PANEL_BYTES // np.dtype(dtype).itemsize
    return int(-(-count // lanes) * lanes)


def aligned(shape: tuple[int, ...], dtype: Any, allocate: Any = np.zeros) -> Reals:
    """An array that starts on a cache line: a load that straddles two costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = allocate(size + _CACHE_LINE, np.uint8)
    skip = -raw.__array_interface__["data"][0] % _CACHE_LINE
    return np.ndarray(shape, dtype, raw, skip)


class Columns(ABC):
    """Kernel values between any points and these, at the precision of these."""

    def __init__(self, space: Space, points: Points, rows: Ints) -> None:
        self.space = space
        self.count = len(rows)
        self.dtype = points.values.dtype
        self.offsets = self.pad(points.offsets[rows])
        self.bytes = self.offsets.nbytes * (2 + space.width)

    def pad(self, values: Reals) -> Reals:
        """A value for each column, with zeros up to a whole number of panels."""
        out = aligned((padded(self.count, self.dtype),), self.dtype)
        out[: self.count] = values
        return out

    @abstractmethod
    def fill(self, points: Points, rows: Ints, out: Reals) -> None:
        """out[i, j] = K(points[rows[i]], column j). `out` is as wide as `offsets`."""

    def sums_both_ways(
        self, points: Points, rows: Ints, row_factors: Floats, factors: Floats
    ) -> tuple[Floats, Floats]:
        """K @ factors and row_factors @ K, in float64 on one thread. `factors` come from `pad`."""
        by_row, by_column = np.empty(len(rows)), np.zeros(len(factors))
        for part, tile in self.tiles(points, rows):
            by_row[part] = tile @ factors
            by_column += row_factors[part] @ tile
        return by_row, by_column[: self.count]

    def tiles(self, points: Points, rows: Ints) -> Iterator[tuple[slice, Reals]]:
        """`matrix`, a few rows at a time. Each tile overwrites the last."""
        height = self._tile_height()
        tile = aligned((min(height, len(rows)), len(self.offsets)), self.dtype, np.empty)
        for start in range(0, len(rows), height):
            part = slice(start, min(start + height, len(rows)))
            self.fill(points, rows[part], tile[: part.stop - start])
            yield part, tile[: part.stop - start]

    def _add_sums(self, points: Points, rows: Ints, coefficients: Reals, out: Floats) -> None:
        for part, tile in self.tiles(points, rows):
            out[part] += tile @ coefficients

    def _tile_height(self) -> int:
        return max(16, _TILE_VALUES // len(self.offsets))

    def _split(self, task: Callable[[slice], None], rows: int, team: Team) -> None:
        team.split(task, rows, self.count * self.space.work_per_value)

    def matrix(self, points: Points, rows: Ints, team: Team, out: Reals | None = None) -> Reals:
        """The kernel values, padded on the right to whole panels, in the first rows of `out`."""
        if out is None:
            out = aligned((len(rows), len(self.offsets)), self.dtype, np.empty)
        self._split(lambda part: self.fill(points, rows[part], out[part]), len(rows), team)
        return out

    def sums(self, points: Points, rows: Ints, coefficients: Reals, team: Team) -> Floats:
        """Σⱼ coefficients[j] K(point, column j) for each point. `coefficients` come from `pad`."""
        out = np.zeros(len(rows))
        self._split(
            lambda part: self._add_sums(points, rows[part], coefficients, out[part]),
            len(rows),
            team,
        )
        return out


class PanelColumns(Columns):
    """The usual layout: a row's entries each add one line of a panel to sums held in registers."""

    def __init__(self, space: Space, points: Points, rows: Ints) -> None:
        super().__init__(space, points, rows)
        lanes = padded(1, self.dtype)
        values = aligned((len(self.offsets) // lanes, space.width, lanes), self.dtype)
        transpose(points, rows, space.formula.scale, values)
        self.panels = loops.Panels(values, self.offsets)

    def _tile_height(self) -> int:
        return _TALL_TILE_ROWS

    def fill(self, points: Points, rows: Ints, out: Reals) -> None:
        loops.panel_matrix(self.space.formula, points, rows, self.panels, out)

    def _add_sums(self, points: Points, rows: Ints, coefficients: Reals, out: Floats) -> None:
        together = min(_TILE_PANELS, max(1, _L2_BYTES // (PANEL_BYTES * self.space.width)))
        tile = aligned((_TILE_ROWS, together * self.panels.values.shape[2]), self.dtype, np.empty)
        loops.panel_sums(self.space.formula, points, rows, self.panels, coefficients, tile, out)

    def sums_both_ways(
        self, points: Points, rows: Ints, row_factors: Floats, factors: Floats
    ) -> tuple[Floats, Floats]:
        tile = aligned((_TILE_ROWS, len(factors)), float, np.empty)
        out = np.zeros(len(rows)), aligned(factors.shape, float)
        loops.panel_sums_both_ways(
            self.space.formula, points, rows, self.panels, (row_factors, factors), tile, out
        )
        return out[0], out[1][: self.count]


class PostingColumns(Columns):
    """For very sparse rows, such as text: only the features that two rows share cost anything."""

    def __init__(self, space: Space, points: Points, rows: Ints) -> None:
        super().__init__(space, points, rows)
        starts = points.starts[rows].astype(np.int64)
        lengths = points.starts[rows + 1].astype(np.int64) - starts
        ends, picked = starts_of(lengths), ranges(starts, lengths)
        values = points.values[picked] * space.formula.scale
        parts = (values, points.features[picked].astype(np.int64), ends)
        lists = sparse.csr_array(parts, (len(rows), space.width)).tocsc()
        self.bytes = 12 * lists.nnz + 24 * space.width
        self._postings = Points(
            lists.indptr.astype(np.uint64),
            lists.indices.astype(np.uint32),
            lists.data,
            self.offsets,
        )

    def fill(self, points: Points, rows: Ints, out: Reals) -> None:
        np.add(points.offsets[rows, None], self.offsets, out=out)
        loops.add_postings(self.space.formula, points, rows, self._postings, out)
        loops.apply_curve(self.space.formula.curve, out)


class ProductColumns(Columns):
    """For many wide, dense rows at a time, which BLAS multiplies faster than the panels do."""

    def __init__(self, space: Space, points: Points, rows: Ints) -> None:
        super().__init__(space, points, rows)
        self._scaled = self._dense(points, rows) * self.dtype.type(space.formula.scale)

    def fill(self, points: Points, rows: Ints, out: Reals) -> None:
        np.matmul(self._dense(points, rows), self._scaled.T, out=out[:, : self.count])
        out[:, self.count :] = 0
        loops.finish_products(self.space.formula.curve, points.offsets[rows], self.offsets, out)

    def _dense(self, points: Points, rows: Ints) -> Reals:
        X = points.values.reshape(-1, self.space.width)
        is_run = len(rows) and (np.diff(rows) == 1).all()
        return X[rows[0] : rows[-1] + 1] if is_run else X[rows]

    def _tile_height(self) -> int:
        return _TALL_TILE_ROWS

    def _split(self, task: Callable[[slice], None], rows: int, team: Team) -> None:
        """The same slices for any number of threads, since BLAS's rounding depends on them."""
        count = math.ceil(rows / _TALL_TILE_ROWS)
        if count:
            team.map(lambda i: task(slice(rows * i // count, rows * (i + 1) // count)), count)


def float32_additions(space: Space, columns: int) -> int:
    """The most that a term of `sums` passes through before its sum goes on in float64."""
    if space.layout == "panels" and not space.is_wide_and_dense:
        return 2 * _TILE_PANELS + padded(1, np.float32).bit_length()
    return columns


def pack(space: Space, points: Points, rows: Ints) -> Columns:
    return (PanelColumns if space.layout == "panels" else PostingColumns)(space, points, rows)


def pack_for_training(space: Space, points: Points, rows: Ints) -> Columns:
    """Training holds BLAS to one thread and asks for many rows at once. Prediction does neither."""
    if space.is_wide_and_dense and space.formula.pairing == loops.DENSE_PRODUCT:
        return ProductColumns(space, points, rows)
    return pack(space, points, rows)
