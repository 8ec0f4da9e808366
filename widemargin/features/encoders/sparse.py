"""The features x1..xN of a LIBSVM file, which are too many to have an encoder each."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, Self, overload

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator
from scipy.sparse import csr_array

from solver.arrays import Rows
from widemargin.errors import InvalidInput, Notes
from widemargin.features.encoders.base import Context, Encoder
from widemargin.features.encoders.number import Number
from widemargin.features.locating import warn_of_unknown, wrong_width
from widemargin.features.matrix import side_by_side
from widemargin.features.reading import Expected
from widemargin.tables import Frame
from widemargin.tables.names import counted, fold, listing, position_of, unnamed
from widemargin.tables.series import Indices
from widemargin.tables.table import Raw


class SparseFeatures(BaseModel):
    """Which of a LIBSVM file's features are used, told without listing them all."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    n_features: int = Field(ge=0, lt=2**31)
    index_base: Literal[0, 1] | None = 1
    kept: tuple[int, ...] | None = Field(default=None, description="Positions from 0. Null is all.")
    dropped: tuple[int, ...] = Field(default=(), description="Positions from 0, in rising order.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        listed = (self.kept or ()) + self.dropped
        if len(set(listed)) < len(listed) or not all(0 <= j < self.n_features for j in listed):
            raise ValueError("a position is repeated or out of range")
        if list(self.dropped) != sorted(self.dropped) or (self.kept is not None and self.dropped):
            raise ValueError("list either the kept positions, or the dropped ones in order")
        return self

    @property
    def is_identity(self) -> bool:
        return self.kept is None and not self.dropped

    @property
    def width(self) -> int:
        return self.n_features - len(self.dropped) if self.kept is None else len(self.kept)

    def position(self, j: int) -> int:
        """Where feature j stands in the file."""
        if self.kept is not None:
            return self.kept[j]
        for dropped in self.dropped:
            j += dropped <= j
        return j

    @property
    def columns(self) -> Sequence[Encoder]:
        return _Columns(self)

    @property
    def _positions(self) -> Indices:
        if self.kept is not None:
            return np.array(self.kept, dtype=np.int64)
        return np.delete(np.arange(self.n_features), list(self.dropped))

    @classmethod
    def like(cls, inputs: Sequence[Encoder], expected: Expected) -> "SparseFeatures":
        """A model of the number columns x1..xN, as one that takes a LIBSVM file."""
        names = [name for name in expected.names if name != expected.target]
        plain = all(column.type == "number" and column.is_plain for column in inputs)
        if not plain or names != [unnamed(j) for j in range(len(names))]:
            raise InvalidInput(
                "missing-column",
                f"The model takes the columns {listing(expected.used)}, which a LIBSVM file cannot "
                "name. Send a table or JSON rows.",
            )
        kept = tuple(position_of(column.name) or 0 for column in inputs)
        identity = kept == tuple(range(len(names)))
        return cls(n_features=len(names), index_base=None, kept=None if identity else kept)

    def cut(self, frame: Frame, notes: Notes) -> Frame:
        """Without the features past these, as svm-scale leaves them out."""
        width, named = self.n_features, frame.cells if frame.recognised.header else ()
        extra = {name for name in named if (position_of(fold(name)) or 0) >= width}
        cells = {name: column for name, column in frame.cells.items() if name not in extra}
        sparse = frame.sparse[:, :width] if frame.n_sparse > width else frame.sparse
        if extra or (sparse is not None and sparse.nnz < frame.sparse.nnz):
            detail = (
                f"The features past x{width} are not in the model's range file, and were ignored."
            )
            notes.add("extra-features", detail)
        return replace(frame, cells=cells, sparse=sparse)

    def encode(
        self,
        frame: Frame,
        rows: Indices | None,
        column: Callable[[str], Raw],
        known: Collection[str],
        context: Context,
    ) -> Rows:
        """From sparse rows, dense ones, or named columns, among which others than `known` are
        odd."""
        if frame.sparse is not None:
            matrix = frame.sparse.copy() if rows is None else frame.sparse[rows]
            return self._chosen(self._rebased(matrix, frame), context.notes)
        n_rows, present = frame.n_rows if rows is None else len(rows), frame.row_columns

        def read(names: list[str]) -> Rows:
            blocks = [Number(name=name).encode(column(name), context) for name in names]
            return side_by_side(blocks, range(len(names) + 1), n_rows)

        if not frame.recognised.header:
            if len(present) not in (self.width, self.n_features):
                raise wrong_width(len(present), self.width, "its features, zeros included")
            return read(
                present if len(present) == self.width else [present[j] for j in self._positions]
            )
        positions: dict[int, str] = {}
        for name in sorted(present, key=lambda name: name != fold(name)):
            if (j := position_of(fold(name))) is not None and j < 2**31 - 1:
                positions.setdefault(j, name)
        taken = {*positions.values(), *known}
        extra = [name for name in present if name not in taken]
        # Only an object can leave out a zero. A column that is absent was forgotten.
        complete = frame.omits_zeros or all(
            self.position(j) in positions for j in range(self.width)
        )
        if not complete or (extra and not positions):
            raise InvalidInput(
                "missing-column",
                f"The model takes the columns x1 to x{self.n_features}, but the data has "
                f"{listing(present)}. Name them so, or send rows with no names.",
            )
        warn_of_unknown(extra, context.notes)
        order = np.array(sorted(positions), dtype=np.int32)
        matrix = read([positions[j] for j in order.tolist()])
        shape = n_rows, int(order.max(initial=0)) + 1
        if self.is_identity and len(order) == shape[1] == self.width:
            return matrix
        packed = csr_array(matrix)
        return self._chosen(
            csr_array((packed.data, order[packed.indices], packed.indptr), shape), context.notes
        )

    def _rebased(self, matrix: Any, frame: Frame) -> Any:
        """Where a stored table's index base was only guessed, the model's replaces it."""
        base = frame.recognised.index_base
        if not frame.recognised.index_base_guessed or self.index_base in (None, base):
            return matrix
        if base == 0:
            raise InvalidInput(
                "wrong-index-base",
                "The file has an index 0, but the model's features are counted from 1. "
                "If this file counts from 0, read it with `index_base=0`.",
            )
        shape = matrix.shape[0], matrix.shape[1] + 1
        return csr_array((matrix.data, matrix.indices + 1, matrix.indptr), shape=shape)

    def _chosen(self, matrix: Any, notes: Notes) -> Rows:
        width = self.n_features
        if matrix.shape[1] > width and len(
            beyond := np.unique(matrix.indices[matrix.indices >= width])
        ):
            names = listing(map(unnamed, beyond[:5].tolist()), len(beyond))
            found = f"The data has {names}, beyond the model's {counted(width, 'feature')}."
            if not self.is_identity:
                raise InvalidInput("wrong-width", f"{found} Remove them, or train with them.")
            notes.add(
                "extra-features",
                f"{found} They count as features that were 0 in every training row.",
            )
            width = int(beyond[-1]) + 1
        matrix = csr_array(
            (matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], width)
        )
        if not self.is_identity:
            matrix = matrix[:, self._positions]
            matrix.sort_indices()
        return matrix


class _Columns(Sequence[Encoder]):
    def __init__(self, features: SparseFeatures) -> None:
        self._features = features

    def __len__(self) -> int:
        return self._features.width

    def __iter__(self) -> Iterator[Encoder]:
        return (self[j] for j in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Encoder: ...
    @overload
    def __getitem__(self, index: slice) -> list[Encoder]: ...
    def __getitem__(self, index: int | slice) -> Encoder | list[Encoder]:
        if isinstance(index, slice):
            return [self[j] for j in range(len(self))[index]]
        return Number(name=unnamed(self._features.position(range(len(self))[index])))
