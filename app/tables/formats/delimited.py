"""CSV and its relatives.

polars splits the blocks that are regular. It pads a short line in silence and knows no line
numbers, so any other block goes to the standard library's reader, which is slower and exact.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl

from app.errors import InvalidInput
from app.tables.formats.grid import SAMPLE_CELLS, SAMPLE_ROWS, Block, Grid, Record
from app.tables.formats.source import BLOCK, Source, go_to, next_block
from app.tables.formats.unpacking import count_lines

SIGNATURE = ""

_OTHER_LINES = 100  # that a table may have above and below its rows

csv.field_size_limit(1 << 24)


def parse(path: Path, source: Source) -> Grid:
    first = (source.options.skip_rows or 0) + 1
    with source.text(path) as text:
        lines, size = count_lines(text, r"[ \t;,|]*\w", first + _OTHER_LINES, source.limits)
        go_to(text, first)
        sample = _sample(text, first, source)
    return Grid(
        sample,
        lambda line, width: _blocks(path, line, width, source),
        lambda width: min(lines, size // width + 1),
    )


def _records(lines: Iterable[str], line: int, source: Source) -> Iterator[Record]:
    delimiter, quotes = source.found["delimiter"], source.found["quotes"]
    if delimiter == " ":
        lines = (each.replace("\t", " ").strip() + "\n" for each in lines)
    else:
        lines = (each.rstrip(" \n") + "\n" for each in lines)
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quotechar='"' if quotes else None,
        skipinitialspace=True,
        strict=True,
    )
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
            "the delimiter, and double any quote inside a quoted value. If quotes are just "
            "characters in this file, set `quotes=false`.",
        ) from None


def _sample(lines: Iterable[str], line: int, source: Source) -> list[Record]:
    def checked() -> Iterator[str]:
        for each in lines:  # before a line becomes an object for each of its cells
            if len(each) > BLOCK:
                source.limits.check_columns(each.count(source.found["delimiter"]) + 1)
            yield each

    records, n_cells = [], 0
    for record in islice(_records(checked(), line, source), 1_000_000):
        if any(record.cells):
            records.append(record)
            n_cells += len(record.cells)
        if len(records) >= SAMPLE_ROWS or (n_cells > SAMPLE_CELLS and len(records) > 5):
            break
    return records


def _blocks(path: Path, line: int, width: int, source: Source) -> Iterator[Block]:
    """Blank lines at the end of the file are no rows."""
    schema, nothing = dict.fromkeys(map(str, range(width)), pl.String), [None] * width
    with source.text(path) as text:
        go_to(text, line)
        blank = 0
        while block := next_block(text, min(max(BLOCK, 4096 * width), 8 * BLOCK)):
            end = line + block.count("\n") + (not block.endswith("\n"))
            frame = None if blank else _split_regular(block, schema, source)
            if frame is not None:
                line = end
                yield Block(frame, {})
                continue
            rows, ragged = list[list[str] | list[None]](), {}
            # A quoted value may run on past the block.
            for record in _records(
                chain(io.StringIO(block), iter(text.readline, "")), line, source
            ):
                line, blank = record.end, blank + (not record.cells)
                if record.cells:
                    source.limits.check_bytes(8 * width * blank)
                    rows += [nothing] * blank
                    blank = 0
                    if len(record.cells) != width and any(record.cells):
                        ragged[len(rows)] = record
                    rows.append(record.cells if len(record.cells) == width else nothing)
                if line >= end:
                    break
            yield Block(pl.DataFrame(rows, schema=schema, orient="row"), ragged)


def _split_regular(
    block: str, schema: dict[str, type[pl.String]], source: Source
) -> pl.DataFrame | None:
    """The block's cells, provided that every line is a full row and quotes only wrap values."""
    delimiter, quoted = source.found["delimiter"], source.found["quotes"] and '"' in block
    if (quoted and (delimiter == " " or block.count('"') % 2)) or len(schema) == 1:
        return None
    if delimiter == " ":
        single = pl.Series([block]).str.replace_all(r"[ \t]{2,}|\t", " ")
        block = single.str.replace_all(r"(?m)^ | $", "").item()
    try:
        frame = pl.read_csv(
            block.encode(),
            has_header=False,
            separator=delimiter,
            schema=schema,
            quote_char='"' if quoted else None,
        )
    except pl.exceptions.PolarsError:
        return None
    inside = 0
    if quoted:
        cells = pl.concat(frame.get_columns())
        if cells.str.contains(r'^\s*"').any():
            return None
        inside = int(cells.str.count_matches(delimiter, literal=True).sum())
    elif block.count("\n", 0, -1) + 1 != frame.height:
        return None
    return frame if block.count(delimiter) - inside == frame.height * (frame.width - 1) else None
