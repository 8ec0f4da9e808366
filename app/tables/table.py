"""A table in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from app.errors import Notice
from app.tables.cells import Cells, Column, Indices, Value, plain_numbers
from app.tables.names import LABELS, position_of, unnamed
from app.tables.options import Recognised

LISTED_FEATURES = 1000


@dataclass(frozen=True, eq=False)
class Table:
    n_rows: int
    cells: dict[str, Cells]
    recognised: Recognised
    warnings: list[Notice] = field(default_factory=list)
    sparse: Any = None  # a csr_array of a LIBSVM file's features x1..xN, which `cells` leaves out
    labels_apart: bool = False  # the column y came beside the rows, and is none of their values

    @property
    def n_sparse(self) -> int:
        return 0 if self.sparse is None else int(self.sparse.shape[1])

    @property
    def n_columns(self) -> int:
        return self.n_sparse + len(self.cells)

    @property
    def default_target(self) -> str | None:
        if LABELS in self.cells:
            return LABELS
        if self.recognised.header is False and self.recognised.format != "json":
            return next(reversed(self.cells), None)
        return None

    @cached_property
    def columns(self) -> list[Column]:
        """The profiles. Of a LIBSVM file's features only the first thousand are listed."""
        return self._sparse_profiles() + [cells.profile(n) for n, cells in self.cells.items()]

    def __contains__(self, name: str) -> bool:
        return name in self.cells or self.sparse_position(name) is not None

    def sparse_position(self, name: str) -> int | None:
        position = position_of(name)
        return position if position is not None and position < self.n_sparse else None

    def column(self, name: str) -> Cells:
        position = None if name in self.cells else self.sparse_position(name)
        if position is None:
            return self.cells[name]
        return plain_numbers(self.sparse[:, position : position + 1].toarray().ravel())

    def values(self, name: str) -> list[Value | None]:
        return self.column(name).values()

    def take(self, rows: Indices, columns: Sequence[str] | None = None) -> "Table":
        """Some rows and columns. A LIBSVM table keeps its width, with 0 in the other features."""
        rows = np.asarray(rows, dtype=np.int64)
        names = self.cells if columns is None else columns
        dense = [name for name in names if name in self.cells or name not in self]
        cells = {name: self.cells[name].take(rows) for name in dense}
        sparse = None if self.sparse is None else self.sparse[rows]
        if sparse is not None and columns is not None:
            kept = [position_of(name) for name in columns if name not in cells]
            sparse.data[~np.isin(sparse.indices, np.array(kept, dtype=np.int64))] = 0
            sparse.eliminate_zeros()
        apart = self.labels_apart and LABELS in cells
        return replace(
            self, n_rows=len(rows), cells=cells, sparse=sparse, warnings=[], labels_apart=apart
        )

    def records(self, rows: Indices) -> list[dict[str, Value | None]]:
        """Rows as they were uploaded. A LIBSVM row leaves out its zeros."""
        part = self.take(rows)
        records: list[dict[str, Value | None]] = [{} for _ in range(part.n_rows)]
        if part.sparse is not None:
            entries = part.sparse.tocoo()
            triples = entries.row.tolist(), entries.col.tolist(), entries.data.tolist()
            for row, position, number in zip(*triples, strict=True):
                records[row][unnamed(position)] = number
        for name, cells in part.cells.items():
            for record, value in zip(records, cells.values(), strict=True):
                record[name] = value
        return records

    def _sparse_profiles(self) -> list[Column]:
        if not self.n_sparse:
            return []
        listed = self.sparse[:, : min(LISTED_FEATURES, self.n_sparse)].tocsc()
        if not self.n_rows:
            listed.resize((1, listed.shape[1]))
        lows, highs = listed.min(axis=0).toarray().ravel(), listed.max(axis=0).toarray().ravel()
        return [
            Column(name=unnamed(position), type="number", missing=0, min=low, max=high)
            for position, (low, high) in enumerate(zip(lows.tolist(), highs.tolist(), strict=True))
        ]
