"""Parquet files, whose columns keep the types that they declare."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from widemargin.errors import InvalidInput
from widemargin.tables.formats.grid import coded
from widemargin.tables.formats.isolation import decode
from widemargin.tables.formats.source import Source
from widemargin.tables.names import show
from widemargin.tables.series import EXACT_INTEGERS, Series
from widemargin.tables.table import Frame, Raw
from widemargin.tables.values import report_unusable

SIGNATURE = r"PAR1(?![0-9A-Za-z])"

_RESERVED = 2 << 30  # by the library, which never touches most of it
_PANDAS_INDEX = "__index_level_"


def parse(path: Path, source: Source) -> Frame:
    rows, size = source.limits.rows, source.limits.upload_bytes
    found, frame = decode(path, source, _RESERVED + 4 * size, rows=rows, size=size)
    source.limits.check_rows(found["rows"])
    source.check_shape(found["rows"], found["columns"])
    source.limits.check_bytes(found["size"])
    for name, cause in found["unusable"].items():
        if len(found["unusable"]) == found["columns"]:
            raise InvalidInput("nested-value", f"No column can be used, nor {show(name)}. {cause}")
        report_unusable(name, cause, source.notes)
    columns = [column for column in frame if not column.name.startswith(_PANDAS_INDEX)]
    if len(columns) < frame.width:
        source.notes.add("index-skipped", "The unnamed index that pandas saved was left out.")
    source.found["header"] = True
    cells: dict[str, Any] = {column.name: _raw(column.alias("")) for column in columns}
    for name in cells.keys() & found["types"].keys():
        cells[name] = replace(cells[name], logical_type=tuple(found["types"][name]))
    return source.frame(frame.height, cells)


def _raw(column: pl.Series) -> Raw:
    if (kind := column.dtype) == pl.String:
        return coded(column)
    if kind.is_numeric():
        floats, digits = column.cast(pl.Float64), vars(kind).get("precision", 0)
        # Databases export their ids as decimals with no places.
        numbers, whole = floats.to_numpy(), kind.is_integer() or vars(kind).get("scale") == 0
        if whole and (np.abs(numbers) >= EXACT_INTEGERS).any():
            return coded(column.cast(pl.String)) if digits else column.to_list()
        if digits > 15 and not floats.cast(pl.String).cast(kind, strict=False).equals(column):
            return replace(coded(column.cast(pl.String)), type="number", numbers=numbers)
        return Series("number", numbers, whole=whole, marks=("NaN",) * bool(floats.is_nan().any()))
    if kind == pl.List and len(lengths := column.list.len().drop_nulls().unique()) == 1:
        vectors, gaps = (
            column.cast(pl.Array(pl.Float64, lengths[0])).to_numpy(),
            column.null_count(),
        )
        if lengths[0] and np.count_nonzero(~np.isfinite(vectors)) == lengths[0] * gaps:
            return Series("vector", vectors)
    return column.to_list()
