"""A model's whole input contract."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.errors import Notice
from app.preparation.inputs import Input
from app.preparation.matrices import Rows, SparseFeatures, to_matrix
from app.preparation.shortcuts import Shortcuts
from app.tables import ColumnType, Expected, Limits, Table, Value, from_json
from app.tables.cells import Indices
from app.tables.names import fold, position_of, unnamed
from app.tables.options import DecimalMark


class Recipe(BaseModel):
    """How rows become features. A model trained on LIBSVM has `sparse` in place of `inputs`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    inputs: tuple[Input, ...] = ()
    sparse: SparseFeatures | None = None
    names: tuple[str, ...] = Field(
        default=(), description="The columns of a training row, used or not."
    )
    target: str | None = None
    target_type: ColumnType | None = None
    decimal: DecimalMark | None = None
    missing: tuple[str, ...] = ()
    usual_missing: bool = True
    ignores_extra: bool = Field(
        default=False, description="Features past the sparse ones are dropped, as by svm-scale."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        used = {column.name for column in self.inputs}
        if bool(self.inputs) == (self.sparse is not None):
            raise ValueError("a recipe has either inputs or sparse features")
        if len(used) < len(self.inputs) or len(set(self.names)) < len(self.names):
            raise ValueError("a column's name is repeated")
        if not used <= set(self.names):
            raise ValueError("an input is none of the training columns")
        return self

    @classmethod
    def numeric(cls, width: int, index_base: Literal[0, 1] = 1) -> "Recipe":
        """The plain columns x1..xN of an imported LIBSVM model."""
        return cls(sparse=SparseFeatures(n_features=width, index_base=index_base), target="y")

    @property
    def n_columns(self) -> int:
        return self.sparse.width if self.sparse else len(self.inputs)

    @property
    def columns(self) -> Sequence[Input]:
        """The used columns in order. Those of LIBSVM input are made as they are asked for."""
        return _SparseInputs(self.sparse) if self.sparse else self.inputs

    @property
    def unused(self) -> list[str]:
        used = set(self.expected.used)
        return [name for name in self.names if name not in used and name != self.target]

    @cached_property
    def width(self) -> int:
        return self.sparse.width if self.sparse else self._starts[-1]

    @property
    def indicators(self) -> NDArray[np.bool_]:
        if self.sparse:
            return np.zeros(self.width, dtype=bool)
        flags = np.array([column.type == "category" for column in self.inputs])
        return np.repeat(flags, np.diff(self._starts))

    def feature(self, j: int) -> tuple[str, Value | None]:
        """The column that feature j comes from, and for an indicator its category."""
        if not 0 <= j < self.width:
            raise IndexError(j)
        if self.sparse:
            return unnamed(self.sparse.position(j)), None
        k = bisect_right(self._starts, j) - 1
        column = self.inputs[k]
        return column.name, column.categories[j - self._starts[k]] if column.categories else None

    @cached_property
    def expected(self) -> Expected:
        types: dict[str, ColumnType] = {column.name: column.type for column in self.inputs}
        if self.target is not None and self.target_type in ("category", "text"):
            types[self.target] = "category"
        apart = () if self.target is None or self.target in self.names else (self.target,)
        return Expected(
            names=self.names + apart,
            used=tuple(column.name for column in self.inputs),
            target=self.target,
            target_apart=bool(apart),
            types=types,
            date_orders={c.name: c.date_order for c in self.inputs if c.date_order},
            decimal=self.decimal,
            missing=self.missing,
            usual_missing=self.usual_missing,
            index_base=self.sparse.index_base if self.sparse else None,
            n_features=self.sparse.n_features if self.sparse else None,
        )

    @cached_property
    def takes_matrix(self) -> bool:
        """Whether a row of numbers, one for each column used, has a single reading."""
        return self.sparse is not None or (
            all(column.type == "number" for column in self.inputs)
            and len(self.expected.layouts(self.width)) == 1
        )

    def apply(self, table: Table, rows: Indices | None = None) -> tuple[Rows, list[Notice]]:
        """The features of the table's rows: a C-contiguous float64 array, or a csr_array."""
        ignored: list[Notice] = []
        if self.sparse and self.ignores_extra:
            table, ignored = _cut_to(self.sparse.n_features, table)
        matrix, notices = to_matrix(table, rows, self.inputs, self.sparse, self.expected)
        return matrix, ignored + notices

    def apply_json(
        self, X: list[Any], limits: Limits, plain: bool = False
    ) -> tuple[Rows, list[Notice]]:
        """`apply` for JSON rows. Those that call for no warning or refusal skip the table.

        `plain` promises that they hold no boolean, NaN or infinity, which saves a look at each.
        """
        matrix = self._shortcuts.convert(X, plain) if 0 < len(X) <= limits.rows else None
        if matrix is not None:
            return matrix, []
        return self.apply(from_json(X, None, limits, self.expected))

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(column.width for column in self.inputs)]

    @cached_property
    def _shortcuts(self) -> Shortcuts:
        return Shortcuts(self.inputs, self.sparse, self.expected, self.takes_matrix)


def _cut_to(width: int, table: Table) -> tuple[Table, list[Notice]]:
    named = table.cells if table.recognised.header else ()
    extra = {name for name in named if (position_of(fold(name)) or 0) >= width}
    cells = {name: column for name, column in table.cells.items() if name not in extra}
    sparse = table.sparse[:, :width] if table.n_sparse > width else table.sparse
    lost = extra or (sparse is not None and sparse.nnz < table.sparse.nnz)
    detail = f"The features past x{width} are not in the model's range file, and were ignored."
    notices = [Notice(code="extra-features", detail=detail)] if lost else []
    return replace(table, cells=cells, sparse=sparse), notices


class _SparseInputs(Sequence[Input]):
    def __init__(self, features: SparseFeatures) -> None:
        self._features = features

    def __len__(self) -> int:
        return self._features.width

    def __iter__(self) -> Iterator[Input]:
        return (self[j] for j in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Input: ...
    @overload
    def __getitem__(self, index: slice) -> list[Input]: ...
    def __getitem__(self, index: int | slice) -> Input | list[Input]:
        if isinstance(index, slice):
            return [self[j] for j in range(len(self))[index]]
        return Input(name=unnamed(self._features.position(range(len(self))[index])), type="number")
