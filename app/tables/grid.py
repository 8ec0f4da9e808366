"""Turn blocks of text cells into a table, without ever holding its numbers as text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from app.tables.cells import EXACT_INTEGERS, Cells, Floats, plain_numbers
from app.tables.context import Context
from app.tables.layout import Layout
from app.tables.names import listing, show
from app.tables.spelling import LEADING_ZERO, is_number, parse_plain
from app.tables.table import Table
from app.tables.text_columns import from_text

Blocks = Callable[[], Iterator[pl.DataFrame]]  # each call starts again at the first row

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totaal|totale|sum|summe|gesamt)( ?[(:].*)?", re.I)
_AVERAGE = re.compile(r"(average|mean):?", re.I)


@dataclass
class _Scan:
    numbers: Floats  # (columns, rows); the pages of a column that is never written cost nothing
    texts: dict[int, list[pl.Series]]  # the columns that are not plain numbers
    marks: dict[int, set[str]]
    n_rows: int = 0


def is_note(cells: list[str]) -> bool:
    """A remark under the table, such as its source: a phrase alone on its line."""
    filled = [cell for cell in cells if cell]
    return len(filled) == 1 and bool(re.search(r"[^\W\d]{2}.*[ :]|^#", filled[0]))


def build_table(blocks: Blocks, layout: Layout, most_rows: int, ctx: Context) -> Table:
    width = len(layout.names)
    hints = ctx.hints(layout.names, named=layout.header)
    declared = [j for j, hint in enumerate(hints) if hint.type not in (None, "number")]
    scan = _Scan(np.empty((width, min(most_rows, ctx.limits.rows))), {j: [] for j in declared}, {})
    late: list[int] = []
    for block in _without_footer(blocks(), ctx):
        ctx.limits.check_rows(scan.n_rows + block.height)
        odd = _scan_numbers(block, scan, ctx)
        scan.texts |= {j: [] for j in odd}
        late += odd if scan.n_rows else []
        for j in scan.texts.keys() - late:
            scan.texts[j].append(block.to_series(j))
        scan.n_rows += block.height
    if late:  # they began as numbers, so their first texts were not kept
        for block in blocks():
            for j in late:
                scan.texts[j].append(block.to_series(j))
    cells = {}
    for j, hint in enumerate(hints):
        if j in scan.texts and scan.n_rows:
            cells[hint.name] = from_text(hint, pl.concat(scan.texts.pop(j))[: scan.n_rows], ctx)
        else:
            ctx.saw_marks(hint.name, list(scan.marks.get(j, ())))
            cells[hint.name] = plain_numbers(scan.numbers[j, : scan.n_rows])
    cells = _without_margins(cells, layout, ctx)
    _report_sums(cells, scan.n_rows, ctx)
    return ctx.table(scan.n_rows, cells)


def _scan_numbers(block: pl.DataFrame, scan: _Scan, ctx: Context) -> list[int]:
    """Store the block's plain numbers, and return the columns that turn out to hold more."""
    live = [j for j in range(block.width) if j not in scan.texts]
    if not live or not block.height:
        return []
    # As one long series, a thousand columns take no more calls than one.
    columns = block.get_columns()
    texts = pl.concat([columns[j] for j in live], rechunk=True).str.strip_chars()
    numbers = parse_plain(texts, ctx.decimal).to_numpy(writable=True)
    odd = ~(np.abs(numbers) < EXACT_INTEGERS)
    if odd.any() or len(ctx.own_marks) > 1:
        marked = texts.is_in(list(ctx.marks)).fill_null(True).to_numpy()
        numbers[marked], odd[marked] = np.nan, False
        where = np.flatnonzero(marked)
        seen = pl.DataFrame({"column": where // block.height, "mark": texts.gather(where)})
        for k, mark in seen.drop_nulls().unique().iter_rows():
            scan.marks.setdefault(live[k], set()).add(mark)
    odd |= texts.str.contains(LEADING_ZERO).fill_null(False).to_numpy()
    failed = odd.reshape(len(live), -1).any(axis=1)
    rows = slice(scan.n_rows, scan.n_rows + block.height)
    scan.numbers[np.array(live)[~failed], rows] = numbers.reshape(len(live), -1)[~failed]
    return [j for j, bad in zip(live, failed, strict=True) if bad]


def _without_footer(blocks: Iterator[pl.DataFrame], ctx: Context) -> Iterator[pl.DataFrame]:
    last = next(blocks, None)
    if last is None:
        return
    for block in blocks:
        if block.height < 10:  # a footer is judged beside the rows above it
            last = last.vstack(block)
        else:
            yield last
            last = block
    for _ in range(0 if ctx.options.keep_rows else 10):
        if last.height < 3 or last.width < 2:
            break
        cells = [(cell or "").strip() for cell in last.row(-1)]
        filled = [(j, cell) for j, cell in enumerate(cells) if cell] or [(0, "")]
        words = [(j, cell) for j, cell in filled if not is_number(cell)]
        j, label = words[0] if len(words) == 1 and last.height > 10 else filled[0]
        footer = bool(_TOTAL.fullmatch(label))
        if ctx.expected is None and last.height > 10:  # among few rows these may well be data
            note = last.width > 2 and j == 0 and is_note(cells)
            footer = footer or note or bool(_AVERAGE.fullmatch(label))
        if not footer or (last.to_series(j).str.strip_chars() == label).sum() > 1:
            break
        ctx.warn(
            "footer-skipped",
            f"The row {show(label)} at the end looks like totals or a note, and was left out. "
            "Set `keep_rows=true` if it is data.",
        )
        last = last.head(-1)
    yield last


def _without_margins(cells: dict[str, Cells], layout: Layout, ctx: Context) -> dict[str, Cells]:
    """Leave out columns with no name and no value, such as a delimiter at each line's end makes."""
    unnamed = [name for name, blank in zip(cells, layout.blank, strict=True) if blank]
    if not layout.header:
        # Here a column is known by its place, and rows to predict may all lack a value.
        fits = ctx.expected is not None and ctx.expected.layouts(len(cells))
        unnamed = [] if fits else unnamed[-1:]
    empty = [name for name in unnamed if name not in ctx.marks_seen and cells[name].gaps().all()]
    if empty:
        ctx.warn("empty-column", f"Left out, with no name and no values: {listing(empty)}.")
    return {name: column for name, column in cells.items() if name not in empty}


def _report_sums(cells: dict[str, Cells], n_rows: int, ctx: Context) -> None:
    if n_rows < 5:
        return
    with np.errstate(over="ignore", invalid="ignore"):
        sums = [
            name
            for name, column in cells.items()
            if column.numbers is not None
            and abs(column.numbers[-1]) > np.abs(column.numbers[:4]).max() > 0
            and np.isclose(np.nansum(column.numbers[:-1]), column.numbers[-1], rtol=1e-6, atol=0)
        ]
    if len(sums) > 1:
        ctx.warn(
            "totals-row",
            f"Row {n_rows - 1} is the sum of the rows above it in {listing(sums)}. "
            "If it holds totals, remove it and upload again.",
        )
