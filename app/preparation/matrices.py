"""Build the matrix of features from a table."""

from collections.abc import Sequence
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator
from scipy.sparse import csr_array

from app.errors import InvalidInput, Notice
from app.preparation.inputs import Converter, Input
from app.preparation.locating import locate, row_columns, unknown_columns, wrong_width
from app.tables import Expected, Table
from app.tables.cells import Floats, Indices
from app.tables.names import counted, fold, listing, position_of, unnamed
from app.tables.spelling import MISSING_MARKS, MISSING_NUMBER_MARKS

Rows: TypeAlias = Any  # a float64 array, or a scipy.sparse.csr_array

_LARGE = 1 << 22  # cells of a dense matrix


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


def stays_dense(n_rows: int, n_inputs: int, width: int) -> bool:
    return n_rows * width <= _LARGE or width <= 10 * n_inputs


def to_matrix(
    table: Table,
    rows: Indices | None,
    inputs: Sequence[Input],
    sparse: SparseFeatures | None,
    expected: Expected,
) -> tuple[Rows, list[Notice]]:
    if table.sparse is not None:
        features = sparse or _as_sparse_features(inputs, expected)
        matrix = table.sparse.copy() if rows is None else table.sparse[rows]
        return _choose_features(_rebased(matrix, table, features), features)
    marks = frozenset(("", *expected.missing))
    if expected.usual_missing:
        marks |= MISSING_MARKS
    converter = Converter(
        rows,
        marks,
        marks | MISSING_NUMBER_MARKS if expected.usual_missing else marks,
        from_text=table.recognised.format in ("csv", "xlsx"),
    )
    n_rows = table.n_rows if rows is None else len(rows)
    if sparse is not None:
        matrix, notices = _for_sparse_model(table, n_rows, sparse, expected, converter)
    else:
        found, notices = locate(table, expected)
        values = [converter.convert(column, table.cells[found[column.name]]) for column in inputs]
        matrix = _expand(values, inputs, n_rows)
    return matrix, notices + converter.notices()


def _stack(values: list[Floats], n_rows: int) -> Floats:
    """Columns side by side, a band of rows at a time so that the transposing stays in cache."""
    matrix = np.empty((n_rows, len(values)))
    height = max(256, (1 << 17) // max(1, len(values)))
    for start in range(0, n_rows if values else 0, height):
        band = slice(start, start + height)
        matrix[band] = np.array([column[band] for column in values]).T
    return matrix


def _expand(values: list[Floats], inputs: Sequence[Input], n_rows: int) -> Rows:
    """Turn each category's place into a 1 among its indicators."""
    data = _stack(values, n_rows)
    is_category = np.array([column.type == "category" for column in inputs])
    if not is_category.any():
        return data
    starts = np.cumsum([0, *(column.width for column in inputs)])
    places = np.where(is_category, data, 0).astype(np.int32)
    present = np.where(is_category, places >= 0, data != 0)
    data[:, is_category] = 1
    indices = (places + starts[:-1].astype(np.int32))[present]
    if stays_dense(n_rows, len(inputs), starts[-1]):
        matrix = np.zeros((n_rows, starts[-1]))
        matrix[np.nonzero(present)[0], indices] = data[present]
        return matrix
    indptr = np.append(0, np.cumsum(present.sum(axis=1))).astype(np.int32)
    return csr_array((data[present], indices, indptr), shape=(n_rows, starts[-1]))


def _as_sparse_features(inputs: Sequence[Input], expected: Expected) -> SparseFeatures:
    """A model of the number columns x1..xN, as one that takes a LIBSVM file."""
    names = [name for name in expected.names if name != expected.target]
    if names != [unnamed(j) for j in range(len(names))] or any(c.type != "number" for c in inputs):
        raise InvalidInput(
            "missing-column",
            f"The model takes the columns {listing(expected.used)}, which a LIBSVM file cannot "
            "name. Send a table or JSON rows.",
        )
    kept = tuple(position_of(column.name) or 0 for column in inputs)
    identity = kept == tuple(range(len(names)))
    return SparseFeatures(n_features=len(names), index_base=None, kept=None if identity else kept)


def _rebased(matrix: Any, table: Table, features: SparseFeatures) -> Any:
    """Where the table's index base was only guessed, the model's replaces it."""
    base = table.recognised.index_base
    if not table.recognised.index_base_guessed or features.index_base in (None, base):
        return matrix
    if base == 0:
        raise InvalidInput(
            "wrong-index-base",
            "The file has an index 0, but the model's features are counted from 1. "
            "If this file counts from 0, upload it with `index_base=0`.",
        )
    shape = matrix.shape[0], matrix.shape[1] + 1
    return csr_array((matrix.data, matrix.indices + 1, matrix.indptr), shape=shape)


def _choose_features(matrix: Any, features: SparseFeatures) -> tuple[Rows, list[Notice]]:
    width, notices = features.n_features, []
    beyond = matrix.indices[matrix.indices >= width] if matrix.shape[1] > width else []
    if len(beyond):
        distinct = np.unique(beyond)
        names = listing(map(unnamed, distinct[:5].tolist()), len(distinct))
        found = f"The data has {names}, beyond the model's {counted(width, 'feature')}."
        if not features.is_identity:
            raise InvalidInput("wrong-width", f"{found} Remove them, or train with them.")
        detail = f"{found} They count as features that were 0 in every training row."
        notices.append(Notice(code="extra-features", detail=detail))
        width = int(distinct[-1]) + 1
    matrix = csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], width))
    if not features.is_identity:
        matrix = matrix[:, _positions(features)]
        matrix.sort_indices()
    return matrix, notices


def _positions(features: SparseFeatures) -> Indices:
    if features.kept is not None:
        return np.array(features.kept, dtype=np.int64)
    return np.delete(np.arange(features.n_features), list(features.dropped))


def _for_sparse_model(
    table: Table, n_rows: int, features: SparseFeatures, expected: Expected, converter: Converter
) -> tuple[Rows, list[Notice]]:
    """Dense rows, or named columns of which any may be absent, for a model trained on LIBSVM."""

    def read(names: list[str]) -> Floats:
        columns = [converter.convert(Input(name=n, type="number"), table.cells[n]) for n in names]
        return _stack(columns, n_rows)

    present = row_columns(table)
    if not table.recognised.header:
        if len(present) == features.width:
            return read(present), []
        if len(present) == features.n_features:
            return read([present[j] for j in _positions(features)]), []
        raise wrong_width(len(present), features.width, "its features, zeros included")
    positions: dict[int, str] = {}
    for name in sorted(present, key=lambda name: name != fold(name)):
        if (j := position_of(fold(name))) is not None and j < 2**31 - 1:
            positions.setdefault(j, name)
    known = {*positions.values(), expected.target}
    extra = [name for name in present if name not in known]
    # A file with a header has no way to leave out a zero, so what it lacks was forgotten.
    complete = table.recognised.format in ("json", "jsonl") or all(
        features.position(j) in positions for j in range(features.width)
    )
    if not complete or (extra and not positions):
        raise InvalidInput(
            "missing-column",
            f"The model takes the columns x1 to x{features.n_features}, but the data has "
            f"{listing(present)}. Name them so, or send rows with no names.",
        )
    order = np.array(sorted(positions), dtype=np.int32)
    packed = csr_array(read([positions[j] for j in order.tolist()]))
    shape = n_rows, int(order.max(initial=0)) + 1
    matrix = csr_array((packed.data, order[packed.indices], packed.indptr), shape=shape)
    matrix, notices = _choose_features(matrix, features)
    return matrix, unknown_columns(extra) + notices
