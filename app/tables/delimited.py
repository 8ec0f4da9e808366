"""CSV and its relatives.

polars splits the blocks that are regular. It pads a short line in silence and knows no line
numbers, so any other block goes to the standard library's reader, which is slower and exact.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

import polars as pl

from app.errors import InvalidInput
from app.tables.context import Context
from app.tables.grid import build_table, is_note
from app.tables.layout import (
    SAMPLE_CELLS,
    SAMPLE_ROWS,
    Layout,
    Record,
    find_layout,
    ragged,
    usual_width,
)
from app.tables.names import counted, show
from app.tables.spelling import is_number
from app.tables.table import Table
from app.tables.unpacking import BLOCK, count_lines, next_block, refuse_excess_rows

_DELIMITERS = "\t;,| "  # in a tie the earlier wins: commas are often inside values, spaces more so
_MOST_NOTES = 10
_TWO_INTEGERS = re.compile(r"(?:-?[0-9]++,[0-9]++\s*+)++")


def read_delimited(text: TextIO, ctx: Context) -> Table:
    n_lines, size = count_lines(text)
    skip = ctx.options.skip_rows or 0
    _go_to(text, skip + 1)
    head = next_block(text, 1 << 18)
    delimiter = ctx.found["delimiter"] = ctx.options.delimiter or _guess_delimiter(head, ctx)
    _go_to(text, skip + 1)
    records = _sample(text, delimiter, skip + 1, ctx)
    layout = find_layout(records, ctx, lambda: _cells_with_commas(text, delimiter))
    if n_lines > ctx.limits.rows:
        text.seek(0)
        refuse_excess_rows(text, r"[ \t;,|]*\w", layout.first_line + _MOST_NOTES, ctx.limits)
    most_rows = min(n_lines, size // len(layout.names) + 1)
    return build_table(lambda: _blocks(text, delimiter, layout, ctx), layout, most_rows, ctx)


def _go_to(text: TextIO, line: int) -> None:
    text.seek(0)
    for _ in range(line - 1):
        if not text.readline():
            break


def _records(lines: Iterable[str], delimiter: str, line: int) -> Iterator[Record]:
    if delimiter == " ":
        lines = (each.replace("\t", " ").strip() + "\n" for each in lines)
    else:
        lines = (each.rstrip(" \n") + "\n" for each in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = line
    try:
        for cells in reader:
            record = Record(start, [cell.strip() for cell in cells], line + reader.line_num)
            start = record.end
            yield record
    except csv.Error as error:
        raise InvalidInput(
            "broken-line",
            f"Line {start} cannot be split into values ({error}). Close each quote right before "
            "the delimiter, and double any quote inside a quoted value.",
        ) from None


def _sample(lines: Iterable[str], delimiter: str, line: int, ctx: Context) -> list[Record]:
    def checked() -> Iterator[str]:
        for each in lines:  # before a line becomes an object for each of its cells
            ctx.limits.check_columns(each.count(delimiter) + 1 if len(each) > BLOCK else 0)
            yield each

    records, n_cells = [], 0
    for record in islice(_records(checked(), delimiter, line), 1_000_000):
        if any(record.cells):
            records.append(record)
            n_cells += len(record.cells)
        if len(records) >= SAMPLE_ROWS or (n_cells > SAMPLE_CELLS and len(records) > 5):
            break
    return records


def _cells_with_commas(text: TextIO, delimiter: str) -> list[str]:
    """The first of them from here on."""
    while block := next_block(text):
        if "," in block and re.search(r",[0-9]", block):
            cells = block.replace("\n", delimiter).split(delimiter)
            return [cell.strip('" \t') for cell in cells if "," in cell][:SAMPLE_CELLS]
    return []


def _guess_delimiter(head: str, ctx: Context) -> str:
    if declared := re.match(r"sep=([\t;,|])\n", head):
        return declared[1]
    if ctx.expected and ctx.expected.used == (head.partition("\n")[0].strip(),):
        return "\t"  # one column, whose values may hold commas and spaces
    if ctx.expected and len(ctx.expected.used) == 1 and _TWO_INTEGERS.fullmatch(head):
        ctx.warn(
            "decimal-guessed",
            f"{show(head.split()[0])} was read as two columns. If it is one number, set "
            "`delimiter=semicolon`. If it is two, `delimiter=comma` says so.",
        )
    scores = {",": 0.0}
    for delimiter in _DELIMITERS:
        # Quotes are taken out here, so that a broken one is reported with the right delimiter.
        lines = re.sub(r'"[^"]*"', "q", head[:BLOCK]).replace('"', "").split("\n", SAMPLE_ROWS)
        split = (
            line.split(None if delimiter == " " else delimiter) for line in lines[:-1] or lines
        )
        records = [Record(0, cells, 0) for cells in split if "".join(cells).strip()]
        width, count = usual_width(records)
        if width < 2:
            continue
        scores[delimiter] = count / len(records)
        if delimiter == " ":
            others = max(score for other, score in scores.items() if other != " ")
            cells = [cell for record in records for cell in record.cells]
            decimal_commas = all(is_number(c) and c[-1] != "," for c in cells if "," in c)
            scores[" "] *= others < 0.5 or (decimal_commas and others == scores[","])
            phrases = len(records[0].cells) == 1 and not any(map(is_number, cells))
            scores[" "] *= 0 if phrases else 1.01
        elif delimiter == ",":
            scores[","] *= 0.9  # decimal commas can be more regular than the lines with a title
    return max(scores, key=lambda delimiter: scores[delimiter])


def _blocks(text: TextIO, delimiter: str, layout: Layout, ctx: Context) -> Iterator[pl.DataFrame]:
    width, line = len(layout.names), layout.first_line
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    _go_to(text, line)
    notes: list[Record] = []
    empty: list[int] = []
    n_empty = n_inside = 0
    while block := next_block(text, min(max(BLOCK, 4096 * width), 8 * BLOCK)):
        end = line + block.count("\n") + (not block.endswith("\n"))
        frame = None if notes else _split_regular(block, delimiter, schema)
        if frame is not None:
            line, n_inside = end, n_empty
            yield frame
            continue
        rows = []
        # A quoted value may run on past the block.
        lines = chain(io.StringIO(block), iter(text.readline, ""))
        for record in _records(lines, delimiter, line):
            line = record.end
            if not any(record.cells):
                empty, n_empty = empty or [record.line], n_empty + 1
                n_inside = n_empty if record.cells else n_inside  # blank lines may end a file
            elif len(record.cells) == width and not notes:
                rows.append(record.cells)
                n_inside = n_empty
            elif is_note(record.cells) and len(notes) < _MOST_NOTES and not ctx.options.keep_rows:
                notes.append(record)
            else:
                culprit = notes[0] if notes else record
                raise ragged(culprit.line, len(culprit.cells), width)
            if line >= end:
                break
        yield pl.DataFrame(rows, schema=schema, orient="row")
    if n_inside:
        detail = f"Skipped {counted(n_inside, 'empty row')}, the first on line {empty[0]}."
        ctx.notices["empty-rows"] = [detail]  # set, since the blocks may be read twice
    if notes:
        detail = f"Line {notes[0].line} ({show(notes[0].cells[0])}) and the rest were left out."
        ctx.notices["note-skipped"] = [detail + " They look like notes under the table."]


def _split_regular(
    block: str, delimiter: str, schema: dict[str, type[pl.String]]
) -> pl.DataFrame | None:
    """The block's cells, provided that every line is a full row and quotes only wrap values."""
    quoted = '"' in block
    if quoted and (delimiter == " " or block.count('"') % 2):
        return None
    if delimiter == " ":
        single = pl.Series([block]).str.replace_all(r"[ \t]{2,}|\t", " ")
        block = single.str.replace_all(r"(?m)^ | $", "").item()
    try:
        frame = pl.read_csv(block.encode(), has_header=False, separator=delimiter, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    inside = 0
    if quoted:
        cells = pl.concat(frame.get_columns())
        if cells.str.contains(r'^\s*"').any():
            return None
        inside = int(cells.str.count_matches(delimiter, literal=True).sum())
    if block.count(delimiter) - inside != frame.height * (frame.width - 1):
        return None
    unsure = frame.filter(frame.to_series().str.strip_chars().fill_null("") == "")
    return None if unsure.height and empty_rows(unsure).any() else frame


def empty_rows(frame: pl.DataFrame) -> pl.Series:
    return frame.select(
        pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    ).to_series()
