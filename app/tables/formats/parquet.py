"""Parquet files, whose columns keep the types that they declare."""

from pathlib import Path

import numpy as np
import polars as pl

from app.errors import InvalidInput
from app.tables.cells import EXACT_INTEGERS, Cells
from app.tables.formats.decoder import is_whole
from app.tables.formats.grid import coded
from app.tables.formats.isolation import decode
from app.tables.formats.source import Source
from app.tables.names import show
from app.tables.table import Frame, Raw

SIGNATURE = r"PAR1(?![0-9A-Za-z])"

_RESERVED = 2 << 30  # by the library, which never touches most of it
_PANDAS_INDEX = "__index_level_"


def parse(path: Path, source: Source) -> Frame:
    found, frame = decode(path, source, _RESERVED + 4 * source.limits.upload_bytes)
    source.limits.check_rows(found["rows"])
    source.check_shape(found["rows"], found["columns"])
    source.limits.check_bytes(found["size"])
    if found.get("nested"):
        raise InvalidInput(
            "nested-value",
            f"Column {show(found['nested'][0])} holds lists, records or bytes that are no vector "
            "of numbers. Give each of its parts a column, or leave it out.",
        )
    columns = [column for column in frame if not column.name.startswith(_PANDAS_INDEX)]
    if len(columns) < frame.width:
        source.notes.add("index-skipped", "The unnamed index that pandas saved was left out.")
    source.found["header"] = True
    return source.frame(frame.height, {column.name: _raw(column) for column in columns})


def _raw(column: pl.Series) -> Raw:
    if column.dtype == pl.String:
        return coded(column)
    if column.dtype.is_numeric():
        numbers, whole = column.cast(pl.Float64).to_numpy(), is_whole(column.dtype)
        if not (whole and (np.abs(numbers) >= EXACT_INTEGERS).any()):
            marks = ("NaN",) * (not whole and bool(column.is_nan().any()))
            return Cells("number", numbers, whole=whole, marks=marks)
        if column.dtype == pl.Decimal:
            return coded(column.cast(pl.String))
    elif column.dtype == pl.List and len(lengths := column.list.len().drop_nulls().unique()) == 1:
        vectors = column.cast(pl.Array(pl.Float64, lengths[0])).to_numpy()
        if (
            lengths[0]
            and np.count_nonzero(~np.isfinite(vectors)) == lengths[0] * column.null_count()
        ):
            return Cells("vector", vectors)
    return column.to_list()
