"""xlsx workbooks. A sheet is read as text cells, so that it has a layout like any CSV file."""

import zipfile
from pathlib import Path

import polars as pl

from app.errors import InvalidInput
from app.tables.formats.grid import SAMPLE_ROWS, Block, Grid, Record, empty_rows
from app.tables.formats.isolation import decode
from app.tables.formats.source import Source, no_rows
from app.tables.formats.unpacking import chunks, refusing_damage
from app.tables.limits import Limits
from app.tables.names import listing, show

SIGNATURE = r"PK\x03\x04"

_CELL_BYTES = 32  # what the reader allocates for each cell of a sheet's bounding box
_REFERENCE = r"""\sr\s*=\s*["'][A-Za-z]+[0-9]+"""


def parse(path: Path, source: Source) -> Grid:
    with refusing_damage("an xlsx workbook"):
        _check_size(path, source.limits)
    found, frame = decode(path, source)
    names = listing(found["names"])
    if not found["choices"]:
        detail = f"There is no sheet {show(source.options.sheet)}. Choose from {names}."
        raise InvalidInput("unknown-sheet", detail)
    if "sheet" not in found:
        raise no_rows()
    source.found["sheet"] = found["sheet"]
    if len(found["choices"]) > 1:
        detail = f"Of the sheets {names}, {show(found['sheet'])} was read. `sheet` picks another."
        source.notes.add("sheet-guessed", detail)
    lines = (~empty_rows(frame)).arg_true() + 1
    sample = [
        Record(line, [(cell or "").strip() for cell in frame.row(line - 1)], line + 1)
        for line in lines.filter(lines > (source.options.skip_rows or 0)).head(SAMPLE_ROWS)
    ]
    return Grid(
        sample, lambda line, _: iter([Block(frame[line - 1 :], {})]), lambda _: frame.height
    )


def _check_size(path: Path, limits: Limits) -> None:
    """Count the unpacked bytes, and the cells up to the furthest one: two far apart suffice to
    make the reader allocate gigabytes."""
    size = 0
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            height, width, tail = 0, 0, b""
            with archive.open(member) as source:
                for chunk in chunks(source, limits, size):
                    size += len(chunk)
                    text, tail = (tail + chunk).decode("latin-1"), chunk[-64:]
                    found = pl.Series([text]).str.extract_all(_REFERENCE).explode().drop_nulls()
                    if found.is_empty():
                        continue
                    rows = found.str.extract(r"([0-9]+)$").cast(pl.Int64)
                    letters = found.str.extract(r"([A-Za-z]+)[0-9]").unique()
                    height = max(height, rows.to_numpy().max().item())
                    width = max(width, *map(_column_number, letters))
                    limits.check_bytes(height * width * _CELL_BYTES)


def _column_number(letters: str) -> int:
    return sum((ord(c) - 64) * 26**power for power, c in enumerate(letters.upper()[:-9:-1]))
