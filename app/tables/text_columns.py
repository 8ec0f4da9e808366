"""Columns that arrive as polars strings."""

import numpy as np
import polars as pl

from app.tables.cells import EXACT_INTEGERS, Cells, Codes, Value, plain_numbers, spread
from app.tables.context import Context, Hint
from app.tables.inference import refuse_infinity, settle
from app.tables.names import show
from app.tables.spelling import LEADING_ZERO, parse_numbers


def encode(texts: pl.Series) -> tuple[Codes, pl.Series]:
    """A code for each row, and the distinct texts in their order of appearance."""
    levels = texts.drop_nulls().unique(maintain_order=True)
    codes = texts.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
    return codes.to_numpy(), levels


def without_marks(name: str, texts: pl.Series, marks: frozenset[str], ctx: Context) -> pl.Series:
    marked = texts.is_in(list(marks)).fill_null(False)
    ctx.saw_marks(name, texts.filter(marked).unique().to_list())
    return texts.set(marked, None)


def from_text(hint: Hint, texts: pl.Series, ctx: Context) -> Cells:
    """Type a column of a format in which everything is text."""
    texts = without_marks(hint.name, texts.str.strip_chars(), ctx.marks, ctx)
    codes, levels = encode(texts)
    if hint.type not in (None, "number"):
        return settle(hint, codes, levels.to_list(), np.full(len(levels), np.nan), ctx)
    parsed, grouped = parse_numbers(levels, ctx.decimal)
    numbers = parsed.to_numpy(writable=True)
    if hint.type is None and _are_identifiers(levels, parsed):
        numbers[:] = np.nan
    if np.isnan(numbers).any():
        cells = settle(hint, codes, levels.to_list(), numbers, ctx)
        if cells.type != "number":
            return cells
    else:
        cells = Cells("number", spread(numbers, codes))
        refuse_infinity(hint.name, cells.as_numbers())
    if grouped.any() and ctx.options.decimal is None:
        first = grouped.arg_true()[0]
        ctx.warn(
            "thousands-separator",
            f"Column {show(hint.name)}: {show(levels[first])} was read as {parsed[first]:.15g}, "
            "with a thousands separator. If it has a decimal mark instead, set `decimal`.",
        )
    return _with_stray_words(cells) if cells.problem else plain_numbers(cells.as_numbers())


def _are_identifiers(levels: pl.Series, parsed: pl.Series) -> bool:
    """Digits that a number would not keep: leading zeros, or more than float64 holds."""
    too_long = levels.str.contains(r"^-?[0-9]+$") & (parsed.abs() >= EXACT_INTEGERS)
    lossy = levels.str.contains(LEADING_ZERO) | too_long
    return lossy.any() and not (parsed != parsed.round()).any()


def _with_stray_words(cells: Cells) -> Cells:
    """Show the numbers of a column as numbers, and only its stray words as text."""
    codes, texts = cells.coded()
    per_level = np.full(len(texts) + 1, np.nan)
    per_level[codes] = cells.as_numbers()
    values = plain_numbers(per_level[:-1]).values()
    levels: list[Value] = [t if v is None else v for t, v in zip(texts, values, strict=True)]
    return Cells("number", cells.numbers, codes, levels, problem=cells.problem)
