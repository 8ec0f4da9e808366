"""Tables as safetensors files: a few arrays, and one of bytes that describes them in JSON.

Columns lie end to end, and their levels in blocks of JSON, so a range of rows is read alone.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain
from typing import Any, BinaryIO

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from scipy.sparse import csr_array

from widemargin.errors import InvalidInput, Notice
from widemargin.tables.dates import DateOrder
from widemargin.tables.names import LABELS
from widemargin.tables.options import Recognised
from widemargin.tables.series import (
    EXACT_INTEGERS,
    Codes,
    ColumnType,
    LogicalType,
    Series,
    Value,
    ValueType,
)
from widemargin.tables.table import Table

VERSION = 2  # which adds vectors to 1, and moves the levels out of the description

_TENSORS: dict[str, np.dtype[Any]] = {
    # Widest first, so that every array starts on a multiple of its item size.
    "numbers": np.dtype("<f8"),
    "data": np.dtype("<f8"),
    "indptr": np.dtype("<i8"),
    "indices": np.dtype("<i4"),
    "codes": np.dtype("<i4"),
    "levels": np.dtype("u1"),
    "description": np.dtype("u1"),
}
_BLOCK = 1024  # levels
_DESCRIBED = ("type", "whole", "date_order", "problem", "unit", "logical_type")  # of `Cells`
_FINITE = ConfigDict(allow_inf_nan=False)
_LEVELS = TypeAdapter(list[Value], config=_FINITE)


class StoredColumn(BaseModel):
    """`blocks` has the offset of each block of its levels, and of their end. Version 1 has the
    `levels` themselves instead, and no `value_type`."""

    model_config = _FINITE

    name: str
    type: ColumnType
    levels: list[Value] | None = None
    blocks: list[int] | None = None
    value_type: ValueType | None = None
    whole: bool
    date_order: DateOrder | None
    problem: str | None
    unit: str = ""
    logical_type: LogicalType | None = None
    length: int = Field(default=1, ge=1)

    @property
    def numbers_in_a_row(self) -> int:
        return self.length * (self.type in ("number", "date", "vector"))

    @property
    def is_coded(self) -> bool:
        return self.levels is not None or self.blocks is not None


class _Description(BaseModel):
    n_rows: int = Field(ge=0)
    n_sparse: int | None = Field(ge=0, lt=2**31)
    labels_apart: bool
    columns: list[StoredColumn]
    recognised: Recognised
    warnings: list[Notice]


def _code(dtype: np.dtype[Any]) -> str:
    return "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{8 * dtype.itemsize}"


def tensors_header(tensors: Mapping[str, tuple[np.dtype[Any], Sequence[int]]]) -> bytes:
    """The start of a safetensors file that goes on with arrays of these types and shapes."""
    entries, end = {}, 0
    for name, (dtype, shape) in tensors.items():
        start, end = end, end + math.prod(shape) * dtype.itemsize
        entries[name] = {"dtype": _code(dtype), "shape": shape, "data_offsets": [start, end]}
    text = orjson.dumps(entries)
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text


def write_table(table: Table, file: BinaryIO) -> None:
    """Column by column, because the library's writer would hold a second copy of the table."""
    columns = table.cells.values()
    blocks = [
        [orjson.dumps(cells.levels[at : at + _BLOCK]) for at in range(0, len(cells.levels), _BLOCK)]
        for cells in columns
    ]
    parts: dict[str, list[NDArray[Any]]] = {
        "numbers": [cells.numbers for cells in columns if cells.numbers is not None],
        "codes": [cells.codes for cells in columns if cells.codes is not None],
        "levels": [np.frombuffer(block, np.uint8) for block in chain(*blocks)],
        "description": [np.frombuffer(_describe(table, blocks), np.uint8)],
    }
    for name in ("data", "indptr", "indices"):
        parts[name] = [] if table.sparse is None else [getattr(table.sparse, name)]
    sizes = {name: sum(part.size for part in parts[name]) for name in _TENSORS}
    file.write(tensors_header({name: (dtype, [sizes[name]]) for name, dtype in _TENSORS.items()}))
    for name, dtype in _TENSORS.items():
        for part in parts[name]:
            file.write(np.ascontiguousarray(part, dtype=dtype).ravel().view(np.uint8).data)


def _describe(table: Table, blocks: list[list[bytes]]) -> bytes:
    columns, offsets = [], [0]
    for (name, cells), own in zip(table.cells.items(), blocks, strict=True):
        offsets = list(accumulate(map(len, own), initial=offsets[-1]))
        column = {key: getattr(cells, key) for key in ("value_type", *_DESCRIBED)}
        column["length"] = cells.as_numbers().shape[1] if cells.type == "vector" else 1
        columns.append(column | {"name": name, "blocks": None if cells.codes is None else offsets})
    return orjson.dumps(
        {
            "version": VERSION,
            "n_rows": table.n_rows,
            "n_sparse": None if table.sparse is None else table.n_sparse,
            "labels_apart": table.labels_apart,
            "columns": columns,
            "recognised": table.recognised.model_dump(),
            "warnings": [notice.model_dump() for notice in table.warnings],
        }
    )


def load_table(data: bytes | memoryview) -> Table:
    """On views of the bytes. The library's reader copies them, which takes ten times as long."""
    view = memoryview(data)
    return StoredTable(lambda start, stop: view[start:stop], len(data)).rows()


class StoredTable:
    """`read(start, stop)` gives some of the file's `size` bytes."""

    def __init__(self, read: Callable[[int, int], bytes | memoryview], size: int) -> None:
        self._read, self._starts, self._sizes = read, dict[str, int](), dict[str, int]()
        with _intact():
            start = 8 + int.from_bytes(read(0, 8), "little")
            header = {"levels": {"dtype": "U8", "shape": [0]}} | orjson.loads(read(8, start))
            for name, dtype in _TENSORS.items():
                (count,) = header[name]["shape"]
                _require(header[name]["dtype"] == _code(dtype) and count >= 0)
                self._starts[name], self._sizes[name] = start, count
                start += count * dtype.itemsize
            _require(start == size)
            self._about = about = _description(self._part("description", 0, count).data)
            self.n_rows, self.n_sparse, self.columns = about.n_rows, about.n_sparse, about.columns
            self._check()

    def rows(self, start: int = 0, stop: int | None = None, names: Collection[str] = ()) -> Table:
        """With just the columns of these `names`, if any are given."""
        about = self._about
        start, stop, _ = slice(start, stop).indices(self.n_rows)
        cells, numbers_at, codes_at = {}, 0, 0
        with _intact():
            for column in about.columns:
                if not names or column.name in names:
                    cells[column.name] = self._cells(column, numbers_at, codes_at, start, stop)
                numbers_at += column.numbers_in_a_row * self.n_rows
                codes_at += column.is_coded * self.n_rows
            sparse = None if about.n_sparse is None or names else self._sparse(start, stop)
        apart = about.labels_apart and LABELS in cells
        return Table(stop - start, cells, about.recognised, about.warnings, sparse, apart)

    def _check(self) -> None:
        columns, names = self.columns, {column.name for column in self.columns}
        widths = {
            "numbers": sum(column.numbers_in_a_row for column in columns),
            "codes": sum(column.is_coded for column in columns),
        }
        _require(all(self._sizes[name] == width * self.n_rows for name, width in widths.items()))
        _require(len(names) == len(columns) and (LABELS in names or not self._about.labels_apart))
        _require(names or self.n_sparse is not None or self.n_rows <= 10**8)
        if self.n_sparse is not None:
            _require(names <= {LABELS} and self._sizes["indptr"] == self.n_rows + 1)
            _require(self._sizes["data"] < 2**31)

    def _part(self, tensor: str, start: int, stop: int) -> NDArray[Any]:
        dtype, base = _TENSORS[tensor], self._starts[tensor]
        _require(0 <= start <= stop <= self._sizes[tensor])
        return np.frombuffer(self._read(*(base + k * dtype.itemsize for k in (start, stop))), dtype)

    def _cells(
        self, column: StoredColumn, numbers_at: int, codes_at: int, start: int, stop: int
    ) -> Series:
        numbers, codes, levels = None, None, list[Value]()
        if width := column.numbers_in_a_row:
            numbers = self._part("numbers", numbers_at + start * width, numbers_at + stop * width)
            numbers = numbers.reshape(stop - start, *[width] * (column.type == "vector"))
        if column.is_coded:
            codes = self._part("codes", codes_at + start, codes_at + stop)
            codes, levels = self._levels(column, codes)
        described = {key: getattr(column, key) for key in _DESCRIBED}
        cells = Series(numbers=numbers, codes=codes, levels=levels, **described)
        _check_cells(cells)
        return cells

    def _levels(self, column: StoredColumn, codes: Codes) -> tuple[Codes, list[Value]]:
        """Of a range of rows, only the levels that it has."""
        offsets = column.blocks or [0]

        def block(k: int) -> list[Value]:
            return _LEVELS.validate_json(self._part("levels", offsets[k], offsets[k + 1]).tobytes())

        if len(codes) == self.n_rows:
            return codes, column.levels or [*chain(*map(block, range(len(offsets) - 1)))]
        used, levels = np.unique(codes[codes >= 0]), list[Value]()
        for some in (
            np.split(used, np.flatnonzero(np.diff(used // _BLOCK)) + 1) if len(used) else ()
        ):
            known = column.levels or block(int(some[0]) // _BLOCK)
            levels += map(known.__getitem__, (some if column.levels else some % _BLOCK).tolist())
        return np.where(codes < 0, -1, np.searchsorted(used, codes)).astype(np.int32), levels

    def _sparse(self, start: int, stop: int) -> Any:
        indptr = self._part("indptr", start, stop + 1)
        first, last = int(indptr[0]), int(indptr[-1])
        data, indices = self._part("data", first, last), self._part("indices", first, last)
        _require((indptr[1:] >= indptr[:-1]).all() and np.isfinite(data).all())
        shape = (stop - start, self.n_sparse)
        matrix = csr_array((data, indices, (indptr - first).astype(np.int32)), shape=shape)
        matrix.check_format(full_check=True)
        _require(matrix.has_canonical_format)
        return matrix


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise InvalidInput(
            "damaged-table", "The stored rows are damaged. Export or upload the file again."
        ) from error


def _require(holds: object) -> None:
    if not holds:
        raise ValueError("the parts of the table disagree")


def _description(text: memoryview) -> _Description:
    fields = orjson.loads(text)
    if fields["version"] not in range(1, VERSION + 1):
        raise InvalidInput(
            "unknown-version",
            f"The rows are stored in a format after {VERSION}. Open them with a newer release.",
        )
    return _Description.model_validate(fields)


def _check_cells(cells: Series) -> None:
    _require(cells.type == "number" or (cells.codes is None) == (cells.type == "vector"))
    if cells.type == "vector":
        _require((np.isnan(cells.as_numbers()) == cells.gaps()[:, None]).all())
    if cells.codes is not None and len(cells):
        _require(cells.codes.min() >= -1 and cells.codes.max() < len(cells.levels))
    if cells.numbers is not None:
        wrong = np.abs(cells.numbers) >= EXACT_INTEGERS if cells.whole else np.isinf(cells.numbers)
        _require(not wrong.any())
