"""A stored table as CSV or Parquet, a piece at a time."""

import io
import re
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
import polars as pl
from polars.io.plugins import register_io_source

from app.errors import InvalidInput
from app.tables.cells import Cells, common_type
from app.tables.names import unnamed
from app.tables.storage import StoredColumn, StoredTable

_PIECE_VALUES, _PIECE_ROWS = 1_000_000, 100_000
_MOST_SPARSE_FEATURES = 10_000
_TYPES = {"bool": pl.Boolean, "int": pl.Int64, "float": pl.Float64, "str": pl.String}
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")


def inert(value: Any) -> Any:
    """For a CSV cell. A leading apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(value, bool | list | dict):
        return orjson.dumps(value).decode()
    risky = isinstance(value, str) and (
        value[:1] in ("\t", "\r") or value.lstrip()[:1] in tuple("=+-@")
    )
    return f"'{value}" if risky and not _NEGATIVE.fullmatch(value) else value


def check_width(table: StoredTable) -> None:
    if (table.n_sparse or 0) > _MOST_SPARSE_FEATURES:
        raise InvalidInput(
            "too-many-features",
            f"The dataset has {table.n_sparse:,} sparse features, and a file spells out the zeros "
            f"of at most {_MOST_SPARSE_FEATURES:,}. Read its /rows, which leave them out.",
        )


def as_csv(table: StoredTable) -> Iterator[bytes]:
    for number, piece in enumerate(_pieces(table, for_csv=True)):
        text = io.BytesIO()
        if number == 0:
            header = pl.DataFrame([[*map(inert, piece.columns)]], orient="row")
            header.write_csv(text, include_header=False)
        piece.write_csv(text, include_header=False)
        yield text.getvalue()


def as_parquet(table: StoredTable) -> Iterator[bytes]:
    """By way of a file, since the library writes and does not yield."""
    schema = _piece(table, 0, 0, for_csv=False).schema
    source = register_io_source(lambda *_: _pieces(table, for_csv=False), schema=schema)
    with tempfile.TemporaryFile(prefix="widemargin-") as file:
        source.sink_parquet(file, row_group_size=_height(table))
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")


def _height(table: StoredTable) -> int:
    width = (table.n_sparse or 0) + sum(column.length for column in table.columns)
    return min(_PIECE_ROWS, 1 + _PIECE_VALUES // max(1, width))


def _pieces(table: StoredTable, for_csv: bool) -> Iterator[pl.DataFrame]:
    for start in range(0, max(1, table.n_rows), height := _height(table)):
        yield _piece(table, start, start + height, for_csv)


def _piece(table: StoredTable, start: int, stop: int, for_csv: bool) -> pl.DataFrame:
    rows, series = table.rows(start, stop), []
    if rows.sparse is not None:
        series = [pl.Series(unnamed(k), each) for k, each in enumerate(rows.sparse.toarray().T)]
    series += [_series(each, rows.cells[each.name], for_csv) for each in table.columns]
    return pl.DataFrame({each.name: each for each in series})


def _series(column: StoredColumn, cells: Cells, for_csv: bool) -> pl.Series:
    """Its type is that of the whole column, and so the same in every piece."""
    if cells.type == "vector":
        if for_csv:
            return pl.Series(column.name, map(inert, cells.values()), pl.String)
        return pl.Series(column.name, cells.values(), pl.List(pl.Float64))
    if cells.codes is None:
        numbers = pl.Series(column.name, cells.as_numbers(), nan_to_null=True)
        return numbers.cast(_TYPES[cells.value_type])
    kind, levels = column.value_type or common_type(column.levels or []), cells.levels
    if kind == "str":
        levels = [v if type(v) is str else orjson.dumps(v).decode() for v in levels]
        levels = [*map(inert, levels)] if for_csv else levels
    known = pl.Series(column.name, [*levels, None], _TYPES[kind], strict=kind != "float")
    return known.gather(np.where(cells.codes < 0, len(levels), cells.codes))
