"""CSV and its relatives.

polars splits the blocks that are regular. It pads a short line in silence and knows no line
numbers, so any other block goes to the standard library's reader, which is slower and exact.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from widemargin.errors import InvalidInput
from widemargin.tables.formats.grid import SAMPLE_CELLS, SAMPLE_ROWS, Block, Record, TextGrid
from widemargin.tables.formats.source import BLOCK, Source, go_to, next_block
from widemargin.tables.formats.unpacking import count_lines
from widemargin.tables.limits import LONGEST, too_long

SIGNATURE = ""

_OTHER_LINES = 100  # that a table may have above and below its rows
_MOST_RAGGED = 1000  # that are gathered before they are judged

csv.field_size_limit(LONGEST)


def parse(path: Path, source: Source) -> TextGrid:
    first = (source.options.skip_rows or 0) + 1
    with source.text(path) as text:
        lines, size = count_lines(
            text, r"[ \t;,|]*\w", first + _OTHER_LINES, source.limits, quotes=True
        )
        go_to(text, first)
        sample = _sample(text, first, source)
    return TextGrid(
        sample,
        lambda line, width: _blocks(path, line, width, source),
        lambda width: min(lines, size // width + 1),
    )


def _empty_run(source: Source) -> re.Pattern[str]:
    delimiter = re.escape(source.found["delimiter"])
    quoted = rf'|(?<![^{delimiter}\n])""(?=[{delimiter}\n])' if source.found["quotes"] else ""
    return re.compile(rf"(?:[\n {delimiter}]++|\s{quoted})*+")


def _is_empty(block: str, source: Source) -> bool:
    return _empty_run(source).fullmatch(block) is not None


def _records(block: str, text: TextIO, line: int, source: Source) -> Iterator[tuple[Record, int]]:
    """Each with the number of rows that it stands for, since a run of empty ones is one step.

    Blank lines have no cells. A quoted value may run on past the block, into the `text`.
    """
    delimiter, quotes = source.found["delimiter"], source.found["quotes"]
    buffer, empty_run = io.StringIO(block), _empty_run(source)

    def lines() -> Iterator[str]:
        for each in chain(buffer, iter(text.readline, "")):
            if len(each) > BLOCK:  # before it becomes an object for each of its cells
                source.limits.check_columns(each.count(delimiter) + 1)
            yield (
                each.replace("\t", " ").strip() if delimiter == " " else each.rstrip(" \n")
            ) + "\n"

    reader = csv.reader(
        lines(),
        delimiter=delimiter,
        quotechar='"' if quotes else None,
        skipinitialspace=True,
        strict=True,
    )
    start, at = line, 0
    try:
        for cells in reader:
            end, quoted = line + reader.line_num, block.startswith('"', at)
            record = Record(start, [cell.strip() for cell in cells], end, quoted)
            yield record, 1
            start, at = record.end, buffer.tell()
            if not any(record.cells) and (found := empty_run.match(block, at)):
                run = block[at : block.rfind("\n", at, found.end()) + 1]
                filled = run.rstrip(None if delimiter == " " else " \n")
                empty = filled.count("\n") + bool(filled)
                for kind, count in (([""], empty), ([], run.count("\n") - empty)):
                    if count:
                        yield Record(start, kind, start + count), count
                        start, line = start + count, line + count
                at = buffer.seek(at + len(run))
            if at == len(block):
                return
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"The quoted value that starts on line {start}") from None
        raise InvalidInput(
            "broken-line",
            f"Line {start} cannot be split into values ({error}). Close each quote right before "
            "the delimiter, and double any quote inside a quoted value. If quotes are just "
            "characters in this file, set `quotes=false`.",
        ) from None


def _sample(text: TextIO, line: int, source: Source) -> list[Record]:
    records, n_cells, empty = [], 0, 0
    while block := next_block(text, BLOCK // 8):
        for record, count in _records(block, text, line, source):
            line = record.end
            if any(record.cells):
                records.append(record)
                n_cells += len(record.cells)
            elif record.cells:
                source.check_empty_rows(empty := empty + count, len(records))
            if len(records) >= SAMPLE_ROWS or (n_cells > SAMPLE_CELLS and len(records) > 5):
                return records
    return records


def _blocks(path: Path, line: int, width: int, source: Source) -> Iterator[Block]:
    """Blank lines at the end of the file are no rows."""
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    nothing = pl.DataFrame(schema=schema)

    def gathered(rows: dict[int, list[str]], ragged: dict[int, Record], span: int) -> Block:
        frame = pl.DataFrame([*rows.values()], schema=schema, orient="row") if rows else nothing
        return Block(frame, ragged, [*rows], span)

    with source.text(path) as text:
        go_to(text, line)
        blank = 0
        while block := next_block(text, min(max(BLOCK, 4096 * width), 8 * BLOCK)):
            breaks = block.count("\n")
            frame = None if blank else _split_regular(block, breaks, schema, source)
            if frame is not None:
                line += breaks
                yield Block(frame, {})
                continue
            rows, ragged, span = dict[int, list[str]](), dict[int, Record](), 0
            for record, count in _records(block, text, line, source):
                line = record.end
                if not record.cells:
                    blank += count
                    continue
                span, blank = span + blank + count, 0
                if not any(record.cells):
                    continue
                if len(record.cells) == width:
                    rows[span - 1] = record.cells
                    continue
                ragged[span - 1] = record
                if len(ragged) == _MOST_RAGGED:
                    yield gathered(rows, ragged, span)
                    rows, ragged, span = {}, {}, 0
            if span:
                yield gathered(rows, ragged, span)


def _split_regular(
    block: str, breaks: int, schema: dict[str, type[pl.String]], source: Source
) -> pl.DataFrame | None:
    """The block's cells, provided that every line is a full row and quotes only wrap values."""
    delimiter, quoted = source.found["delimiter"], source.found["quotes"] and '"' in block
    if quoted and (delimiter == " " or block.count('"') % 2):
        return None
    # polars would pad each short line to the full width, and a lone empty cell may be no row.
    if breaks * max(2, len(schema)) > len(block) + 1 or _is_empty(block, source):
        return None
    if len(schema) == 1 and (quoted or re.search(r"\n\s", f"\n{block}")):
        return None
    if delimiter == " ":
        single = pl.Series([block]).str.replace_all(r"[ \t]{2,}|\t", " ")
        block = single.str.replace_all(r"(?m)^ | $", "").item()
    try:
        frame = pl.read_csv(
            content := block.encode(),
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
    elif breaks + (not block.endswith("\n")) != frame.height:
        return None
    count = np.count_nonzero(np.frombuffer(content, np.uint8) == ord(delimiter))
    return frame if count - inside == frame.height * (frame.width - 1) else None
