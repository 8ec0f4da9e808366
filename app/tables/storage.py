"""Tables as safetensors files: a few arrays, and one of bytes that describes them in JSON."""

from itertools import accumulate
from mmap import mmap
from typing import Any, BinaryIO, Literal

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field
from scipy.sparse import csr_array

from app.errors import InvalidInput, Notice
from app.tables.cells import EXACT_INTEGERS, Cells, ColumnType, Value
from app.tables.dates import DateOrder
from app.tables.names import LABELS
from app.tables.options import Recognised
from app.tables.table import Table

VERSION = 2  # which adds vectors to 1

_TENSORS: dict[str, tuple[Literal["F64", "I64", "I32", "U8"], str]] = {
    # Widest first, so that every array starts on a multiple of its item size.
    "numbers": ("F64", "<f8"),
    "data": ("F64", "<f8"),
    "indptr": ("I64", "<i8"),
    "indices": ("I32", "<i4"),
    "codes": ("I32", "<i4"),
    "description": ("U8", "u1"),
}


class _StoredColumn(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    name: str
    type: ColumnType
    levels: list[Value] | None
    whole: bool
    date_order: DateOrder | None
    problem: str | None
    length: int = Field(default=1, ge=1)

    @property
    def numbers_in_a_row(self) -> int:
        return self.length * (self.type in ("number", "date", "vector"))


class _Description(BaseModel):
    n_rows: int = Field(ge=0)
    n_sparse: int | None = Field(ge=0, lt=2**31)
    labels_apart: bool
    columns: list[_StoredColumn]
    recognised: Recognised
    warnings: list[Notice]


def write_table(table: Table, file: BinaryIO) -> None:
    """Column by column, because the library's writer would hold a second copy of the table."""
    columns = table.cells.values()
    parts: dict[str, list[NDArray[Any]]] = {
        "numbers": [cells.numbers for cells in columns if cells.numbers is not None],
        "codes": [cells.codes for cells in columns if cells.codes is not None],
        "description": [np.frombuffer(_describe(table), dtype=np.uint8)],
    }
    for name in ("data", "indptr", "indices"):
        parts[name] = [] if table.sparse is None else [getattr(table.sparse, name)]
    header, end = {}, 0
    for name, (code, dtype) in _TENSORS.items():
        size = sum(part.size for part in parts[name])
        start, end = end, end + size * np.dtype(dtype).itemsize
        header[name] = {"dtype": code, "shape": [size], "data_offsets": [start, end]}
    text = orjson.dumps(header)
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for name, (_, dtype) in _TENSORS.items():
        for part in parts[name]:
            file.write(np.ascontiguousarray(part, dtype=dtype).ravel().view(np.uint8).data)


def load_table(data: bytes | mmap) -> Table:
    try:
        return _assemble(_tensors(data))
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise InvalidInput(
            "damaged-table", "The stored rows are damaged. Export or upload the file again."
        ) from error


def _describe(table: Table) -> bytes:
    columns = [
        {
            "name": name,
            "type": cells.type,
            "levels": None if cells.codes is None else cells.levels,
            "whole": cells.whole,
            "date_order": cells.date_order,
            "problem": cells.problem,
            "length": cells.as_numbers().shape[1] if cells.type == "vector" else 1,
        }
        for name, cells in table.cells.items()
    ]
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


def _require(holds: object) -> None:
    if not holds:
        raise ValueError("the parts of the table disagree")


def _tensors(data: bytes | mmap) -> dict[str, NDArray[Any]]:
    """Views of the bytes. The library's reader copies them, which takes ten times as long."""
    start = 8 + int.from_bytes(data[:8], "little")
    header, tensors = orjson.loads(data[8:start]), {}
    for name, (code, dtype) in _TENSORS.items():
        (size,) = header[name]["shape"]
        _require(header[name]["dtype"] == code and size >= 0)
        tensors[name] = np.frombuffer(data, dtype, size, start)
        start += tensors[name].nbytes
    _require(start == len(data))
    return tensors


def _assemble(tensors: dict[str, NDArray[Any]]) -> Table:
    fields = orjson.loads(tensors["description"].tobytes())
    if fields["version"] not in range(1, VERSION + 1):
        raise InvalidInput(
            "unknown-version",
            f"The rows are stored in a format after {VERSION}. Open them with a newer release.",
        )
    about = _Description.model_validate(fields)
    ends = list(accumulate(column.numbers_in_a_row * about.n_rows for column in about.columns))
    _require(len(tensors["numbers"]) == max(ends, default=0))
    n_coded = sum(column.levels is not None for column in about.columns)
    codes = iter(tensors["codes"].reshape(n_coded, about.n_rows))
    cells = {
        column.name: Cells(
            column.type,
            _shaped(column, about.n_rows, numbers),
            None if column.levels is None else next(codes),
            column.levels or [],
            column.whole,
            column.date_order,
            column.problem,
        )
        for column, numbers in zip(about.columns, np.split(tensors["numbers"], ends), strict=False)
    }
    for each in cells.values():
        _check_cells(each)
    _require(len(cells) == len(about.columns) and (LABELS in cells or not about.labels_apart))
    _require(cells or about.n_sparse is not None or about.n_rows <= 10**8)
    sparse = None if about.n_sparse is None else _sparse(tensors, about.n_rows, about.n_sparse)
    _require(sparse is None or set(cells) <= {LABELS})
    return Table(about.n_rows, cells, about.recognised, about.warnings, sparse, about.labels_apart)


def _shaped(column: _StoredColumn, n_rows: int, numbers: NDArray[Any]) -> NDArray[Any] | None:
    if column.type == "vector":
        return numbers.reshape(n_rows, column.length)
    return numbers.reshape(n_rows) if column.numbers_in_a_row else None


def _check_cells(cells: Cells) -> None:
    _require(cells.type == "number" or (cells.codes is None) == (cells.type == "vector"))
    if cells.type == "vector":
        _require((np.isnan(cells.as_numbers()) == cells.gaps()[:, None]).all())
    if cells.codes is not None and len(cells):
        _require(cells.codes.min() >= -1 and cells.codes.max() < len(cells.levels))
    if cells.numbers is not None:
        wrong = np.abs(cells.numbers) >= EXACT_INTEGERS if cells.whole else np.isinf(cells.numbers)
        _require(not wrong.any())


def _sparse(tensors: dict[str, NDArray[Any]], n_rows: int, width: int) -> Any:
    data, indices, indptr = tensors["data"], tensors["indices"], tensors["indptr"]
    _require(len(indptr) == n_rows + 1 and indptr[-1] == len(data) and np.isfinite(data).all())
    _require(indptr.min() == 0 and (indptr[1:] >= indptr[:-1]).all() and len(data) < 2**31)
    matrix = csr_array((data, indices, indptr.astype(np.int32)), shape=(n_rows, width))
    matrix.check_format(full_check=True)
    _require(matrix.has_canonical_format)
    return matrix
