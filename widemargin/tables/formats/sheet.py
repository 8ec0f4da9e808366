"""xlsx workbooks. A sheet is read as text cells, so that it has a layout like any CSV file."""

import zipfile
from pathlib import Path

import polars as pl

from widemargin.errors import InvalidInput
from widemargin.tables.formats.grid import SAMPLE_ROWS, Block, Record, TextGrid, empty_rows
from widemargin.tables.formats.isolation import decode
from widemargin.tables.formats.source import Source, no_rows
from widemargin.tables.formats.unpacking import chunks, refusing_damage
from widemargin.tables.limits import Limits
from widemargin.tables.names import listing, show

SIGNATURE = r"PK\x03\x04"

_CELL_BYTES = 32  # what the reader allocates for each cell of a sheet's bounding box
_LEAST_MEMORY = 160 << 20
_MEMORY_PER_BYTE = 40  # of XML, at the very most
_REFERENCE = r"""\sr\s*=\s*["'][A-Za-z]+[0-9]+(?:[^<>]{0,50}/>)?"""  # with its end, if it is empty


def parse(path: Path, source: Source) -> TextGrid:
    with refusing_damage("an xlsx workbook"):
        memory = _check_size(path, source.limits)
    source.reserve(memory // 4)
    found, frame = decode(path, source, _LEAST_MEMORY + memory, wanted=source.options.sheet)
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
    if cells := found["formulas"]:
        detail = f"The formulas in {listing(cells)} have no stored value, and were read as gaps."
        source.notes.add("formulas-empty", f"{detail} Open the file in a spreadsheet, and save it.")
    lines = (~empty_rows(frame)).arg_true() + 1
    sample = [
        Record(line, [(cell or "").strip() for cell in frame.row(line - 1)], line + 1)
        for line in lines.filter(lines > (source.options.skip_rows or 0)).head(SAMPLE_ROWS)
    ]
    return TextGrid(
        sample, lambda line, _: iter([Block(frame[line - 1 :], {})]), lambda _: frame.height
    )


def _check_size(path: Path, limits: Limits) -> int:
    """Count the unpacked bytes, and the cells up to the furthest one: two far apart suffice to
    make the reader allocate gigabytes. Returns the memory that reading it may take."""
    size = cells = 0
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            whole, filled, values, tail = (0, 0), (0, 0), 0, b""
            with archive.open(member) as source:
                for chunk in chunks(source, limits, size):
                    size += len(chunk)
                    text, tail = (tail + chunk).decode("latin-1"), chunk[-64:]
                    found = pl.Series([text]).str.extract_all(_REFERENCE).explode().drop_nulls()
                    whole = _extent(found, whole)
                    limits.check_bytes(whole[0] * whole[1] * _CELL_BYTES)
                    found = found.filter(~found.str.ends_with("/>"))
                    filled, values = _extent(found, filled), values + len(found)
            limits.check_gaps(filled[0] * filled[1], values)
            cells += filled[0] * filled[1]
    return _MEMORY_PER_BYTE * size + 4 * _CELL_BYTES * cells


def _extent(references: pl.Series, least: tuple[int, int]) -> tuple[int, int]:
    """The height and the width that reach them all."""
    if references.is_empty():
        return least
    rows = references.str.extract(r"([0-9]+)").cast(pl.Int64)
    letters = references.str.extract(r"([A-Za-z]+)[0-9]").unique()
    return max(least[0], rows.to_numpy().max().item()), max(least[1], *map(_column_number, letters))


def _column_number(letters: str) -> int:
    return sum((ord(c) - 64) * 26**power for power, c in enumerate(letters.upper()[:-9:-1]))
