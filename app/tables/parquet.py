"""Parquet files, whose columns keep the types that they declare."""

from pathlib import Path

import numpy as np
import polars as pl

from app.errors import InvalidInput
from app.tables.cells import EXACT_INTEGERS, Cells
from app.tables.context import Context, Hint
from app.tables.inference import refuse_infinity, settle
from app.tables.isolation import decode
from app.tables.json_rows import from_values
from app.tables.names import show
from app.tables.table import Table
from app.tables.text_columns import encode, without_marks

_PANDAS_INDEX = "__index_level_"


def read_parquet(path: Path, ctx: Context) -> Table:
    found, frame = decode(path, ctx)
    ctx.limits.check_rows(found["rows"])
    ctx.limits.check_columns(found["columns"])
    ctx.limits.check_bytes(found["size"])
    if found.get("nested"):
        raise InvalidInput(
            "nested-value",
            f"Column {show(found['nested'][0])} holds lists, records or bytes, not single numbers, "
            "dates or words. Give each of its parts a column, or leave it out.",
        )
    columns = [column for column in frame if not column.name.startswith(_PANDAS_INDEX)]
    if len(columns) < frame.width:
        ctx.warn("index-skipped", "The unnamed index that pandas saved was left out.")
    ctx.found["header"] = True
    hints = ctx.hints([column.name for column in columns], named=True)
    cells = {h.name: _cells(h, column, ctx) for h, column in zip(hints, columns, strict=True)}
    return ctx.table(frame.height, cells)


def _cells(hint: Hint, column: pl.Series, ctx: Context) -> Cells:
    if column.dtype == pl.String:
        codes, levels = encode(without_marks(hint.name, column, ctx.own_marks, ctx))
        return settle(hint, codes, levels.to_list(), np.full(len(levels), np.nan), ctx)
    if column.dtype.is_float() and column.is_nan().any():
        ctx.saw_marks(hint.name, ["NaN"])
        column = column.fill_nan(None)
    if column.dtype.is_numeric():
        numbers = column.cast(pl.Float64).to_numpy()
        refuse_infinity(hint.name, numbers)
        whole = column.dtype.is_integer()
        exact = not (whole and (np.abs(numbers) >= EXACT_INTEGERS).any())
        if exact and hint.type in (None, "number") and len(ctx.own_marks) == 1:
            return Cells("number", numbers, whole=whole)
    return from_values(hint, column.to_list(), ctx)
