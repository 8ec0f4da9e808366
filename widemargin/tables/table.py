"""Columns in memory: as they were sent, and as a table with types."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias, cast

import numpy as np

from widemargin.caller import while_wanted
from widemargin.errors import Notice
from widemargin.tables.names import LABELS, position_of, unnamed
from widemargin.tables.options import Recognised
from widemargin.tables.series import Column, ColumnType, Indices, Series, Value, plain_numbers

LISTED_FEATURES = 1000


# A column as it was sent: with a value for each row, or as cells whose strings have no type yet.
Raw: TypeAlias = Series | list[Any]


@dataclass(eq=False)
class Frame:
    """Named columns, which is what every format and protocol yields.

    Where rows were left out, `places` numbers the others among the `n_sent`. The `faults` are rows
    that could not be read, by those numbers.
    """

    n_rows: int
    cells: Mapping[str, Raw]
    recognised: Recognised
    warnings: list[Notice] = field(default_factory=list)
    sparse: Any = None  # a csr_array of the features x1..xN, which `cells` leaves out
    labels_apart: bool = False  # the column y came beside the rows, and is none of their values
    omits_zeros: bool = False  # a feature x1..xN that is not among the columns is 0
    places: Indices | None = None
    n_sent: int | None = None
    faults: dict[int, str] = field(default_factory=dict)
    declared_types: Mapping[str, ColumnType] = field(default_factory=dict)  # by the file itself

    @property
    def n_sparse(self) -> int:
        return 0 if self.sparse is None else int(self.sparse.shape[1])

    @property
    def numbers(self) -> Indices:
        return np.arange(self.n_rows) if self.places is None else self.places

    @property
    def row_columns(self) -> list[str]:
        """The dense columns, without labels that came beside the rows."""
        return [name for name in self.cells if not (self.labels_apart and name == LABELS)]

    def __contains__(self, name: str) -> bool:
        return name in self.cells or self.sparse_position(name) is not None

    def sparse_position(self, name: str) -> int | None:
        position = position_of(name)
        return position if position is not None and position < self.n_sparse else None

    def column(self, name: str) -> Raw:
        position = None if name in self.cells else self.sparse_position(name)
        if position is None:
            return self.cells[name]
        return plain_numbers(self.sparse[:, position : position + 1].toarray().ravel())

    def some(self, rows: Indices) -> "Frame":
        """They keep the numbers that the user knows them by."""
        cells = {
            name: [raw[row] for row in rows] if isinstance(raw, list) else raw.take(rows)
            for name, raw in self.cells.items()
        }
        sparse = None if self.sparse is None else self.sparse[rows]
        return replace(
            self, n_rows=len(rows), cells=cells, sparse=sparse, places=self.numbers[rows]
        )


@dataclass(eq=False)
class Table(Frame):
    """A frame whose columns all have their types."""

    cells: dict[str, Series]

    @property
    def n_columns(self) -> int:
        return self.n_sparse + len(self.cells)

    @property
    def is_bare(self) -> bool:
        """Whether it came as a matrix or a LIBSVM file."""
        found = self.recognised
        return self.sparse is not None or (found.format == "json" and not found.header)

    @property
    def default_target(self) -> str | None:
        if LABELS in self.cells:
            return LABELS
        form = self.recognised.format
        if form == "arff" or (self.recognised.header is False and form != "json"):
            return next(reversed(self.cells), None)
        return None

    @cached_property
    def columns(self) -> list[Column]:
        """The profiles. Of a LIBSVM file's features only the first thousand are listed."""
        return self._sparse_profiles() + [
            cells.profile(n) for n, cells in while_wanted(self.cells.items())
        ]

    def description(self) -> dict[str, Any]:
        return {
            "n_rows": self.n_rows,
            "n_columns": self.n_columns,
            "columns": [column.model_dump(mode="json") for column in self.columns],
            "default_target": self.default_target,
            "recognised": self.recognised.model_dump(mode="json"),
            "warnings": [notice.model_dump() for notice in self.warnings],
        }

    def column(self, name: str) -> Series:
        return cast(Series, super().column(name))

    def values(self, name: str) -> list[Value | None]:
        return self.column(name).values()

    def take(self, rows: Indices) -> "Table":
        rows = np.asarray(rows, dtype=np.int64)
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        sparse = None if self.sparse is None else self.sparse[rows]
        return replace(self, n_rows=len(rows), cells=cells, sparse=sparse, warnings=[])

    def without(self, names: Collection[str]) -> "Table":
        """Sparse features keep their places, as zeros. The other columns go by their names."""
        cells = {name: column for name, column in self.cells.items() if name not in names}
        recognised, sparse = self.recognised, self.sparse
        if sparse is None:
            recognised = recognised.model_copy(update={"header": True})
        else:
            sparse = sparse.copy()
            sparse.data[
                np.isin(sparse.indices, [position_of(name) or 0 for name in {*names} - {LABELS}])
            ] = 0
            sparse.eliminate_zeros()
        apart = self.labels_apart and LABELS in cells
        return replace(self, cells=cells, recognised=recognised, sparse=sparse, labels_apart=apart)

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
