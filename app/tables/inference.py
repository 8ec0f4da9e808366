"""Decide a column's type from its distinct values."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import InvalidInput
from app.tables.cells import Cells, Codes, ColumnType, Floats, Value, keep_levels, spread
from app.tables.context import Context, Hint
from app.tables.dates import has_short_year, is_date, order_shown, to_days
from app.tables.names import counted, fold, listing, show
from app.tables.spelling import is_decorated, is_number, parse_plain

_FEW_CATEGORIES = 20
_SAMPLE = 200


def settle(hint: Hint, codes: Codes, levels: list[Value], numbers: Floats, ctx: Context) -> Cells:
    """`numbers` has each level's value, or NaN where the level is no number."""
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    numeric = ~np.isnan(numbers)
    marked = np.array([level in ctx.number_marks for level in levels], dtype=bool)
    kind = hint.type or _guess(levels, np.where(marked, 0, counts), numeric)
    if kind in ("number", "date"):
        ctx.saw_marks(hint.name, [str(levels[code]) for code in np.flatnonzero(marked)])
        codes, levels = keep_levels(codes, levels, ~marked)
        if kind == "date":
            return _dates(hint, codes, levels, ctx)
        if hint.declared and not numeric.all():
            unquoted = parse_plain(pl.Series(map(str, levels), dtype=pl.String), ctx.decimal)
            numbers[~marked] = np.where(numeric[~marked], numbers[~marked], unquoted.to_numpy())
        return _numbers(hint.name, codes, levels, numbers[~marked], ctx)
    mostly = 2 * counts[numeric].sum() >= counts.sum() > 0 or numeric.sum() > 3 * (~numeric).sum()
    if hint.type is None and mostly:
        words = [levels[code] for code in np.flatnonzero(~numeric)[:3]]
        ctx.warn(
            "mixed-values",
            f"Column {show(hint.name)} mixes numbers with values such as {listing(words)}, and "
            f"was read as {kind}. Name those in `missing`, or set the column's type in `types`.",
        )
    if hint.type is None and levels and all(type(v) is str and is_number(v) for v in levels[:50]):
        ctx.warn(
            "digits-as-text",
            f"Column {show(hint.name)} was read as {kind}, since its digits are quoted, start with "
            f"0 or are too many for a number. For numbers, set `types={hint.name}:number`.",
        )
    if kind == "category" and ctx.expected is None:
        _report_lookalikes(hint.name, levels, ctx)
    return Cells(kind, codes=codes, levels=levels)


def refuse_infinity(name: str, numbers: Floats) -> None:
    infinite = np.isinf(numbers)
    if infinite.any():
        raise InvalidInput(
            "not-finite",
            f"Row {infinite.argmax()}, column {show(name)}: the value is infinite. "
            "Put a finite number there, or leave the cell empty.",
        )


def _guess(
    levels: list[Value], counts: NDArray[np.int64], numeric: NDArray[np.bool_]
) -> ColumnType:
    total, others = int(counts.sum()), np.flatnonzero(~numeric & (counts > 0))
    strays = int(counts[others].sum())
    if total == 0:
        return "category" if levels else "number"
    if 2 * strays <= total and (strays <= 3 or 20 * strays <= total):
        return "number"
    if len(others) <= 5 and np.count_nonzero(numeric) > _FEW_CATEGORIES:
        return "number"  # measurements, of which many read "unknown" or the like
    sample = [levels[code] for code in others[:: max(1, len(others) // _SAMPLE)]]
    if 2 * strays > total and 2 * sum(map(is_date, sample)) > len(sample):
        return "date"
    texts = [level for level in sample if isinstance(level, str)]
    if 2 * sum(map(is_decorated, texts)) > len(sample):
        return "number"
    return "text" if len(levels) > max(_FEW_CATEGORIES, total / 2) else "category"


def _numbers(name: str, codes: Codes, levels: list[Value], numbers: Floats, ctx: Context) -> Cells:
    per_row = spread(numbers, codes)
    refuse_infinity(name, per_row)
    problem = _report_strays(name, "number", codes, levels, per_row, ctx)
    if problem is None and all(type(level) is float for level in levels):
        return Cells("number", per_row)
    return Cells("number", per_row, codes, levels, problem=problem)


def _dates(hint: Hint, codes: Codes, levels: list[Value], ctx: Context) -> Cells:
    order = hint.date_order or order_shown(levels)
    days = [to_days(level, order) for level in levels]
    per_row = spread(np.array(days, dtype=np.float64), codes)
    unread = (code for code, day in enumerate(days) if day is None)
    doubtful = None if order else next((code for code in unread if is_date(levels[code])), None)
    if hint.type is None and has_short_year(levels[0]):
        ctx.warn(
            "two-digit-year",
            f"Column {show(hint.name)}: in {show(levels[0])} the last number was read as a year "
            "from 1969 to 2068. If it is not, write dates like 2024-01-31.",
        )
    problem: str | None
    if doubtful is None:
        problem = _report_strays(hint.name, "date", codes, levels, per_row, ctx)
    else:
        problem = (
            f"Row {(codes == doubtful).argmax()}, column {show(hint.name)}: "
            f"{show(levels[doubtful])} may start with the day or the month. Upload with "
            "`date_order=dmy` or `date_order=mdy`, or write dates like 2024-01-31."
        )
        ctx.warn("ambiguous-date", problem)
    return Cells("date", per_row, codes, levels, date_order=order, problem=problem)


def _report_strays(
    name: str, kind: str, codes: Codes, levels: list[Value], per_row: Floats, ctx: Context
) -> str | None:
    rows = np.flatnonzero(np.isnan(per_row) & (codes >= 0))
    if not len(rows):
        return None
    words = [levels[code] for code in dict.fromkeys(codes[rows[:1000]].tolist())]
    cause = _cause(name, words[0], kind, ctx)
    ctx.warn(
        "stray-values",
        f"Column {show(name)} holds {kind}s, but {counted(len(rows), 'row')} "
        f"({listing(rows[:5].tolist(), len(rows))}) read {listing(words)}.{cause} Fix them, name "
        "them in `missing`, or set the column's type in `types`. Until then it cannot be used.",
    )
    return (
        f"Row {rows[0]}, column {show(name)}: {show(words[0])} is not a {kind}.{cause} "
        "Fix the value, or leave the column out with `drop`."
    )


def _cause(name: str, word: Value, kind: str, ctx: Context) -> str:
    if not isinstance(word, str):
        return ""
    if fold(word) == fold(name):
        return " The header seems to be repeated."
    if kind == "date":
        return " The column mixes day-first and month-first dates." if is_date(word) else ""
    if is_decorated(word):
        return " Write numbers without currency signs, per cent signs, brackets or a final minus."
    if is_number(word) and ctx.found.get("decimal"):
        return f" The decimal mark was taken to be '{ctx.decimal}'; `decimal` sets it."
    return " It is in quotes, which makes it text." if is_number(word) else ""


def _report_lookalikes(name: str, levels: list[Value], ctx: Context) -> None:
    groups: dict[str, list[Value]] = {}
    for level in levels:
        groups.setdefault(fold(str(level)).removesuffix("."), []).append(level)
    alike = [listing(group) for group in groups.values() if len(group) > 1]
    if alike:
        ctx.warn(
            "similar-values",
            f"Column {show(name)} has values that differ only in case, spacing, type or a full "
            f"stop, and count as different: {'; '.join(alike[:5])}. Spell them alike if they "
            "mean the same.",
        )
