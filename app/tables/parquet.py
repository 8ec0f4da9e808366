"""Parquet files, whose columns keep the types that they declare."""

from pathlib import Path

import numpy as np
import polars as pl

from app.errors import InvalidInput
from app.tables.cells import EXACT_INTEGERS, Cells
from app.tables.context import Context, Hint, no_rows
from app.tables.inference import refuse_infinity, settle
from app.tables.json_rows import from_values
from app.tables.names import show
from app.tables.table import Table
from app.tables.text_columns import encode, without_marks
from app.tables.unpacking import refusing_damage

_PANDAS_INDEX = "__index_level_"


def read_parquet(path: Path, ctx: Context) -> Table:
    with refusing_damage("Parquet"):
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        schema = scan.collect_schema()
        n_rows = scan.select(pl.len()).collect().item()
        ctx.limits.check_rows(n_rows)
        ctx.limits.check_columns(len(schema))
        size = 8 * n_rows * len(schema)
        ctx.limits.check_bytes(size)
        for name, dtype in schema.items():
            if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
                raise InvalidInput(
                    "nested-value",
                    f"Column {show(name)} has the type {show(dtype)}, not single numbers, dates "
                    "or words. Give each of its parts a column, or leave it out.",
                )
        batches = []
        for batch in scan.collect_batches(chunk_size=16_384):
            texts = [column.cast(pl.String) for column in batch if _holds_words(column)]
            size += sum(int(text.str.len_bytes().cast(pl.Int64).sum()) for text in texts)
            ctx.limits.check_bytes(size)
            batches.append(batch)
        if not batches:
            raise no_rows()
        frame = pl.concat(batches)
        columns = [_simplified(c) for c in frame if not c.name.startswith(_PANDAS_INDEX)]
    if len(columns) < frame.width:
        ctx.warn("index-skipped", "The unnamed index that pandas saved was left out.")
    ctx.found["header"] = True
    hints = ctx.hints([column.name for column in columns], named=True)
    cells = {h.name: _cells(h, column, ctx) for h, column in zip(hints, columns, strict=True)}
    return ctx.table(frame.height, cells)


def _holds_words(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def _simplified(column: pl.Series) -> pl.Series:
    """As integers, float64, booleans or strings."""
    if column.dtype.is_integer() or column.dtype == pl.Boolean:
        return column
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        return column.cast(pl.Float64)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    return column.cast(pl.String)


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
